"""Copies and replacements keep dimension scales true, as netCDF and libhdf5's own H5DS calls see them."""

import itertools

import h5py
import netCDF4
import numpy as np
import pytest
from driving import WriterError
from libhdf5 import address, check_with_old

V = np.arange(12.0).reshape(4, 3)
T = np.array([10.0, 20.0, 30.0, 40.0])
X = np.array([0.5, 1.5, 2.5])
DROPPED = "all of its dimension scales are dropped"


@pytest.fixture
def a(tmp_path):
    """v(t, x) and u(t, n) with an unlimited t, where n has no variable, and a group with a dimension of its own."""
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.title = "the first file"
        for name, length in [("t", None), ("x", 3), ("n", 2)]:
            file.createDimension(name, length)
        file.createVariable("t", "f8", ("t",))[:] = T
        file.createVariable("x", "f8", ("x",))[:] = X
        file.createVariable("v", "f8", ("t", "x"), zlib=True)[:] = V
        file.createVariable("u", "i4", ("t", "n"))[:] = V[:, :2]
        group = file.createGroup("g")
        group.createDimension("y", 2)
        group.createVariable("y", "i2", ("y",))[:] = [7, 8]
        group.createVariable("w", "f4", ("x", "y"))[:] = V[:3, :2]
    return tmp_path / "a.nc"


@pytest.fixture
def b(tmp_path):
    return tmp_path / "b.nc"


def variables(path):
    """The paths of each variable's dimensions, as netCDF finds them. It also reads every value."""
    found = {}
    with netCDF4.Dataset(path) as file:
        groups = [file]
        for group in groups:
            groups.extend(group.groups.values())
            for name, variable in group.variables.items():
                assert variable[...].shape == variable.shape
                paths = [f"{each.group().path}/{each.name}".lstrip("/") for each in variable.get_dims()]
                found[f"{group.path}/{name}".lstrip("/")] = " ".join(paths)
    assert_both_sides_agree(path)
    check_with_old(path)
    return found


def assert_both_sides_agree(path):
    """Each dataset lists a scale exactly if that scale lists it, and all of them have a name in the file."""
    with h5py.File(path) as file:
        datasets, by_users, by_scales = [], [], []
        file.visititems(lambda _, item: datasets.append(item) if isinstance(item, h5py.Dataset) else None)
        for dataset in datasets:
            for axis, scales in enumerate(dataset.attrs.get("DIMENSION_LIST", [])):
                by_users += [(address(dataset), axis, address(file[scale])) for scale in scales]
            for user, axis in dataset.attrs.get("REFERENCE_LIST", []):
                by_scales.append((address(file[user]), axis, address(dataset)))
        assert sorted(by_users) == sorted(by_scales)
        numbers = [each.attrs["_Netcdf4Dimid"] for each in datasets if each.is_scale and "_Netcdf4Dimid" in each.attrs]
        assert len(numbers) == len(set(numbers))


def values(path, name):
    with netCDF4.Dataset(path) as file:
        return file[name][...].tolist()


def test_a_variable_copied_within_its_file_keeps_its_dimensions(h5matrix, a):
    before = variables(a)
    assert h5matrix("copy", a, "/v", a, "/w").stderr == ""
    assert variables(a) == before | {"w": "t x"}
    assert values(a, "w") == values(a, "v") == V.tolist()
    with netCDF4.Dataset(a, "a") as file:
        file["w"][4] = [1, 2, 3]
    assert values(a, "t") == [*T, None]


def test_a_coordinate_variable_copied_within_its_file_is_a_new_dimension(h5matrix, a):
    before = variables(a)
    h5matrix("copy", a, "/x", a, "/z")
    assert variables(a) == before | {"z": "z"}


def test_a_group_copied_within_its_file_has_its_own_dimensions_and_shares_the_others(h5matrix, a):
    before = variables(a)
    assert h5matrix("copy", a, "/g", a, "/h").stderr == ""
    assert variables(a) == before | {"h/y": "h/y", "h/w": "x h/y"}


def test_a_variable_copied_out_of_reach_of_its_dimension_loses_its_attachments(h5matrix, a):
    assert DROPPED in h5matrix("copy", a, "/g/w", a, "/w").stderr
    found = variables(a)
    assert found["g/w"] == "x g/y" and "g/y" not in found["w"]
    assert values(a, "w") == V[:3, :2].tolist()


@pytest.mark.parametrize("order", list(itertools.permutations("vtx")), ids="".join)
def test_one_writer_attaches_what_it_copies_in_any_order(out, a, b, order):
    out.create(b)
    for name in order:
        out.copy(a, name, name)
    out.commit()
    assert variables(b) == {"t": "t", "x": "x", "v": "t x"}
    assert values(b, "v") == V.tolist()


@pytest.mark.parametrize("names", ["v", "vt", "xv"])
def test_attachments_that_cannot_be_resolved_are_dropped_as_a_whole(capfd, a, b, names, request):
    out = request.getfixturevalue("out")
    out.create(b)
    for name in names:
        out.copy(a, name, name)
    out.commit()
    assert f"{b}: /v: {DROPPED}" in capfd.readouterr().err
    assert set(variables(b)) == set(names) and values(b, "v") == V.tolist()
    with h5py.File(b) as file:
        assert not {"DIMENSION_LIST", "_Netcdf4Coordinates"} & set(file["v"].attrs)


def test_a_scale_copied_alone_lists_no_users(h5matrix, a, b):
    assert "2 of the datasets that this dimension scale is attached to" in h5matrix("copy", a, "/t", b, "/t").stderr
    assert variables(b) == {"t": "t"}


def test_copied_dimensions_are_numbered_apart_from_those_of_the_file(out, a, b):
    with netCDF4.Dataset(b, "w") as file:
        file.createDimension("p", 5)
        file.createDimension("q", 6)
        file.createVariable("r", "f8", ("p", "q"))[:] = 1
    out.append(b)
    for name in "vxt":
        out.copy(a, name, name)
    out.copy(a, "/", "/all")
    out.commit()
    found = variables(b)
    assert (found["r"], found["v"], found["all/v"], found["all/g/w"]) == ("p q", "t x", "all/t all/x", "all/x all/g/y")
    with netCDF4.Dataset(b, "a") as file:
        file.createDimension("later", 7)
        file.createVariable("s", "i1", ("later", "x"))
    assert variables(b) == found | {"s": "later x"}


def test_a_coordinate_variable_of_two_axes_follows_its_second_dimension(out, a, b):
    with netCDF4.Dataset(a, "a") as file:
        file.createDimension("station", 5)
        file.createVariable("station", "i4", ("station", "x"))[:] = 1
        file.createVariable("height", "i4", ("station",))[:] = 2
    with netCDF4.Dataset(b, "w") as file:
        for name in "pqr":
            file.createDimension(name, 9)
    out.append(b)
    for name in ["height", "station", "x"]:
        out.copy(a, name, name)
    out.commit()
    assert variables(b) == {"height": "station", "station": "station x", "x": "x"}


@pytest.mark.parametrize("name", ["t", "x", "v", "n", "g/y"])
def test_a_replacement_keeps_the_attachments(out, a, name):
    before = variables(a)
    new = {"t": T, "x": X, "v": V, "n": X[:2], "g/y": X[:2]}[name] + 1
    out.append(a)
    out.write(name, new, replace=True)
    out.commit()
    assert variables(a) == before | ({"n": "n"} if name == "n" else {})
    assert values(a, name) == new.tolist()
    with netCDF4.Dataset(a, "a") as file:
        file["t"][4], file["v"][4] = 50, [1, 2, 3]
    assert values(a, "v")[4] == [1, 2, 3]


def test_a_coordinate_variable_can_be_replaced_by_strings(out, a):
    before = variables(a)
    out.append(a)
    out.write("x", np.array(["left", "middle", "right"]), replace=True)
    out.commit()
    assert variables(a) == before and values(a, "x") == ["left", "middle", "right"]


def test_a_coordinate_variable_can_be_replaced_by_a_copy(h5matrix, a, b):
    before = variables(a)
    with netCDF4.Dataset(b, "w") as file:
        file.createDimension("other", 3)
        file.createVariable("other", "i4", ("other",))[:] = [4, 5, 6]
    h5matrix("copy", "--replace", b, "/other", a, "/x")
    assert variables(a) == before and values(a, "x") == [4, 5, 6]


def test_a_dimension_changes_its_length_together_with_its_variables(out, a):
    before = variables(a)
    out.append(a)
    out.write("g/w", V[:3], replace=True)
    out.write("g/y", X, replace=True)
    out.commit()
    assert variables(a) == before and values(a, "g/w") == V[:3].tolist()


@pytest.mark.parametrize("new", [T, V], ids=["length", "rank"])
def test_a_scale_that_would_not_fit_its_users_is_refused(out, a, new):
    before = a.read_bytes()
    out.append(a)
    out.write("x", new, replace=True)
    with pytest.raises(WriterError, match=r"a\.nc: /(v|g/w): its dimension scale of length 3 would be replaced"):
        out.commit()
    assert a.read_bytes() == before


def test_a_variable_replaced_by_another_shape_loses_its_attachments(capfd, a, request):
    out = request.getfixturevalue("out")
    out.append(a)
    out.write("v", np.zeros((5, 7)), replace=True)
    out.commit()
    assert "/v: the dimension scales of the dataset that it replaces do not fit it" in capfd.readouterr().err
    found = variables(a)
    assert found["v"].count("phony_dim") == 2 and found["u"] == "t n"


def test_a_replaced_group_is_no_longer_listed_by_the_scales_that_it_used(out, a):
    out.append(a)
    out.write("g", np.array(1), replace=True)
    out.commit()
    assert variables(a) == {"t": "t", "x": "x", "v": "t x", "u": "t n", "g": ""}


def test_a_whole_file_is_copied(h5matrix, a, b):
    assert h5matrix("copy", a, "/", b, "/").stderr == ""
    assert list(variables(b).items()) == list(variables(a).items())
    with netCDF4.Dataset(b, "a") as file:
        assert file.title == "the first file" and file.dimensions["t"].isunlimited()
        file.createVariable("later", "f8", ("t", "n"))[:] = 1
    assert variables(b)["later"] == "t n"


def test_plain_dimension_scales_keep_what_can_be_kept(out, tmp_path):
    source, target = tmp_path / "source.h5", tmp_path / "target.h5"
    with h5py.File(source, "w") as file:
        file["data"], file["seconds"], file["hours"] = V, T, T / 3600
        for name in ["seconds", "hours"]:
            file[name].make_scale(name)
            file["data"].dims[0].attach_scale(file[name])
    out.create(target)
    out.copy(source, "/data", "/values/data")
    out.copy(source, "/hours", "/axes/hours")
    out.commit()
    assert_both_sides_agree(target)
    with h5py.File(target, "r+") as file:
        axes = file["values/data"].dims
        assert [scale.name for scale in axes[0].values()] == ["/axes/hours"] and len(axes[1]) == 0
        axes[0].detach_scale(file["axes/hours"])
        assert "REFERENCE_LIST" not in file["axes/hours"].attrs


def test_a_scale_without_a_number_is_numbered_among_those_of_netcdf(h5matrix, a, source):
    with h5py.File(source, "w") as file:
        file.create_dataset("z", data=np.arange(7)).make_scale("z")
    h5matrix("copy", source, "/z", a, "/z")
    assert variables(a)["z"] == "z" and values(a, "z") == list(range(7))


def test_a_coordinate_variable_of_two_axes_can_be_replaced_by_a_copy(h5matrix, a, b):
    with netCDF4.Dataset(a, "a") as file:
        file.createDimension("station", 5)
        file.createVariable("station", "i4", ("station", "x"))[:] = 1
        file.createVariable("height", "i4", ("station",))[:] = 2
    b.write_bytes(a.read_bytes())
    before = variables(a)
    h5matrix("copy", "--replace", b, "/station", a, "/station")
    assert variables(a) == before


def test_a_coordinate_variable_can_be_replaced_by_one_of_its_variables(h5matrix, a):
    with netCDF4.Dataset(a, "a") as file:
        file.createVariable("q", "i4", ("x",))[:] = [4, 5, 6]
    before = variables(a)
    h5matrix("copy", "--replace", a, "/q", a, "/x")
    assert variables(a) == before and values(a, "x") == [4, 5, 6]


def test_a_copy_with_other_dimensions_does_not_take_those_of_what_it_replaces(h5matrix, a, b):
    for path, order in [(a, ("lat", "lon")), (b, ("lon", "lat"))]:
        with netCDF4.Dataset(path, "w") as file:
            for name in order:
                file.createDimension(name, 3)
            file.createVariable("v", "f8", order)[:] = V[:3]
    assert DROPPED in h5matrix("copy", "--replace", b, "/v", a, "/v").stderr
    with h5py.File(a) as file:
        assert "DIMENSION_LIST" not in file["v"].attrs
    assert_both_sides_agree(a)


@pytest.fixture
def classic(b):
    with netCDF4.Dataset(b, "w", format="NETCDF4_CLASSIC") as file:
        file.createDimension("p", 2)
        file.createVariable("p", "f8", ("p",))[:] = [1, 2]
    return b


@pytest.mark.parametrize("name, model", [("g/y", "NETCDF4_CLASSIC"), ("g", "NETCDF4"), ("/", "NETCDF4")])
def test_a_classic_file_takes_dimensions(h5matrix, a, classic, name, model):
    h5matrix("copy", a, name, classic, name.removeprefix("g/"))
    assert {"p", "y" if name == "g/y" else "g/y"} <= set(variables(classic))
    with netCDF4.Dataset(classic) as file:
        assert file.data_model == model


def test_a_classic_file_merged_into_another_does_not_hide_its_groups(h5matrix, a, classic):
    before = variables(a)
    h5matrix("copy", classic, "/", a, "/")
    assert variables(a) == before | {"p": "p"}


def test_variables_of_an_unlimited_dimension_may_differ_in_length(out, a):
    before = variables(a)
    out.append(a)
    out.write("u", np.ones((6, 2)), replace=True)
    for length in [3, 5]:
        out.write("t", np.arange(length), replace=True)
    out.commit()
    assert variables(a) == before and values(a, "t") == [0, 1, 2, 3, 4, None]


def test_a_copy_that_cannot_grow_warns_when_it_replaces_one_that_can(h5matrix, a, source):
    with h5py.File(source, "w") as file:
        file["t"] = T
    assert "/t: it has no unlimited axis" in h5matrix("copy", "--replace", source, "/t", a, "/t").stderr


def test_a_dimension_that_would_move_out_of_reach_is_not_replaced(out, a):
    with h5py.File(a, "r+") as file:
        file["g/alias"] = file["x"]
    out.append(a)
    out.write("x", X, replace=True)
    with pytest.raises(WriterError, match="/v: its dimension would keep only the name /g/alias"):
        out.commit()


def test_a_dimension_that_hides_another_is_warned_of(h5matrix, a):
    assert "/g/w: its dimension /x is hidden by /g/x" in h5matrix("copy", a, "/t", a, "/g/x").stderr
