"""netCDF files and dimension scales stay true while they change, as netCDF4 and h5py see them."""

import os

import h5py
import netCDF4
import numpy as np
import pytest
from driving import WriterError
from probing import as_matrix, assert_values, at
from test_dimensions import T, V, a, assert_both_sides_agree, values, variables  # noqa: F401  (`a` is a fixture)

SEEDS = range(*map(int, os.environ.get("H5MATRIX_SEEDS", "0:4").split(":")))
NAN = np.nan
ALL = {"t": "t", "x": "x", "v": "t x", "u": "t n", "g/y": "g/y", "g/w": "x g/y"}


@pytest.fixture
def path(request):
    """The file of test_dimensions.py."""
    return request.getfixturevalue("a")


def doubles(array):
    array = np.asarray(array, float)
    return {"shape": array.shape, "values": [None if np.isnan(value) else value for value in array.ravel().tolist()]}


def read(path, name):
    """What netCDF4 reads, with NaN for what it masks. `matrix()` must agree."""
    with netCDF4.Dataset(path) as file:
        found = file[name][...]
    assert_values(at(path, name), found)
    return as_matrix(found).reshape(found.shape)


def without(*names):
    return {name: dimensions for name, dimensions in ALL.items() if name not in names}


def test_records_are_added_in_turns_with_netcdf(out, path):
    out.open(path)
    out.extend("/v")
    out.append_rows("/v", V[:2])
    out.checkpoint()
    with netCDF4.Dataset(path) as file:
        assert len(file.dimensions["t"]) == 6
    np.testing.assert_array_equal(read(path, "u"), [*V[:, :2], [NAN] * 2, [NAN] * 2])
    out.extend("/t")
    out.append_rows("/t", T[:1])
    out.commit()
    with netCDF4.Dataset(path, "a") as file:
        file["v"][6] = [7, 8, 9]
        file["u"][6] = [1, 2]
    np.testing.assert_array_equal(read(path, "t"), [*T, T[0], NAN, NAN])
    np.testing.assert_array_equal(read(path, "v"), [*V, *V[:2], [7, 8, 9]])
    assert variables(path) == ALL


def test_a_dimension_without_coordinates_and_a_variable_of_its_name(out, target):
    with netCDF4.Dataset(target, "w") as file:
        for name, length in ("t", None), ("x", 2):
            file.createDimension(name, length)
        file.createVariable("x", "i4", ("t", "x"))[0] = [1, 2]
    out.open(target)
    with pytest.raises(WriterError, match="/t: this is a netCDF dimension without a variable"):
        out.extend("/t")
    with pytest.raises(WriterError, match="dimension of .*_nc4_non_coord_x"):
        out.delete("/x")
    out.extend("/x")
    out.append_rows("/x", doubles([[3, NAN]]))
    out.update("/x")
    out.write_tile("/x", [0, 1], doubles([[9]]))
    out.commit()
    with netCDF4.Dataset(target, "a") as file:
        file["x"][len(file.dimensions["t"])] = [5, 6]
    np.testing.assert_array_equal(read(target, "x"), [[1, 9], [3, NAN], [5, 6]])


PACKINGS = [
    ("i2", -999, {"scale_factor": 0.001, "add_offset": 273.15}, [280.1234, 273.15, 250.0], [400, 272.151]),
    (">i2", None, {"scale_factor": np.float32(0.5)}, [1.25, -7.5, 0], [1e9, -16383.5]),
    ("i1", -1, {"_Unsigned": "true"}, [200, 0, 128], [256, -3, 0.5]),
    ("i2", None, {"_Unsigned": "true", "scale_factor": 2.0}, [100_000, 2, 0], [-2]),
    ("i2", None, {"scale_factor": np.int16(10)}, [30, -50, 32760], [40_000]),
    ("f4", -1.0, {"add_offset": 10.0}, [0.5, 11, 1e20], [9, 1e300]),
    ("f8", None, {"missing_value": -9.0, "valid_range": [0.0, 5.0]}, [0, 5, 2.5], [5.5]),
    ("i8", None, {}, [2**53, -1, 0], [0.5]),
]


@pytest.mark.parametrize(("dtype", "fill", "attributes", "good", "bad"), PACKINGS)
def test_values_are_stored_as_netcdf4_stores_them(out, target, dtype, fill, attributes, good, bad):
    rows = np.array([good, [NAN, good[0], NAN]] * 3, float)
    with netCDF4.Dataset(target, "w") as file:
        for name, length in ("t", None), ("x", 3):
            file.createDimension(name, length)
        storage = {"fill_value": fill, "chunksizes": (2, 2), "endian": "big" if ">" in dtype else "native"}
        for name in "ours", "theirs":
            file.createVariable(name, dtype, ("t", "x"), **storage).setncatts(attributes)
        file["theirs"][:] = np.ma.array(np.nan_to_num(rows, nan=good[0]), mask=np.isnan(rows))
    out.open(target)
    out.extend("/ours")
    out.append_rows("/ours", doubles(rows[::-1]))
    out.checkpoint()
    np.testing.assert_array_equal(read(target, "ours"), read(target, "theirs")[::-1])
    out.update("/ours")
    for value in bad:
        with pytest.raises(WriterError, match="Conversion.*/ours: the value"):
            out.append_rows("/ours", doubles([good, [value] * 3]))
        with pytest.raises(WriterError, match="Conversion.*/ours: the value"):
            out.write_tile("/ours", [0, 0], doubles([[value]]))
    out.write_tile("/ours", [0, 0], doubles(rows))
    out.commit()
    np.testing.assert_array_equal(read(target, "ours"), read(target, "theirs"))
    np.testing.assert_allclose(read(target, "ours"), rows, atol=0.25)


def test_packing_counts_in_an_older_file_and_before_it_is_committed(out, path):
    with h5py.File(path, "a") as file:
        del file.attrs["_NCProperties"]
        file["u"].attrs["add_offset"] = 100.0
    out.open(path)
    out.attribute("/v", "scale_factor", np.array(2.0))
    for name, row in ("/u", [101, NAN]), ("/v", [2, NAN, 6]):
        out.extend(name)
        out.append_rows(name, doubles([row]))
    out.append_csr("/u", [[1, 2], [0, 1], [1], [5.0]])
    out.commit()
    np.testing.assert_array_equal(read(path, "u")[4:], [[101, NAN], [0, 5]])
    with h5py.File(path) as file:
        np.testing.assert_array_equal(file["v"][4], [1, NAN, 3])


def test_the_other_conventions_of_datasets(capfd, target, request):
    out = request.getfixturevalue("out")
    with h5py.File(target, "w") as file:
        for name, attributes in {
            "r": {"rhdf5-NA.OK": 1},
            "plain": {"scale_factor": 2.0},
            "matlab": {"MATLAB_class": np.bytes_("int32")},
            "empty": {"MATLAB_class": np.bytes_("double"), "MATLAB_empty": 1},
        }.items():
            file.create_dataset(name, data=[0, 3], dtype="i4", maxshape=(None,)).attrs.update(attributes)
    out.open(target)
    for name, row in ("r", NAN), ("plain", 4):
        out.extend(name)
        out.append_rows(name, doubles([row]))
    with pytest.raises(WriterError, match="an empty MATLAB array"):
        out.update("empty")
    assert not capfd.readouterr().err
    out.update("matlab")
    assert "MATLAB sees the axes in reverse order" in capfd.readouterr().err
    out.commit()
    assert_values(at(target, "r"), np.array([0, 3, NAN]))
    assert_values(at(target, "plain"), np.array([0, 3, 4]))


def netcdf_goes_on(path, expected):
    assert variables(path) == expected
    with netCDF4.Dataset(path, "a") as file:
        file.createDimension("new", 2)
        file.createVariable("added", "f4", tuple(file.dimensions))
    assert variables(path).keys() == {*expected, "added"}


@pytest.mark.parametrize("checkpoints", [False, True])
@pytest.mark.parametrize("names", [["v"], ["u", "n"], ["g"], ["g/w", "v", "x"], ["v", "u", "t"]], ids="-".join)
def test_variables_and_then_their_dimensions_are_deleted(out, path, names, checkpoints):
    out.open(path)
    for name in names:
        out.delete(name)
        if checkpoints:
            out.checkpoint_without_sync()
            assert_both_sides_agree(path)
    out.commit()
    netcdf_goes_on(path, without(*names, *(["g/y", "g/w"] if "g" in names else [])))


def test_what_netcdf_could_not_open_is_refused_and_loses_nothing(out, path):
    with netCDF4.Dataset(path, "a") as file:
        file["g"].createGroup("h").createVariable("z", "i1", ("y",))
        file.createDimension("station", 2)
        file.createDimension("letter", 4)
        file.createVariable("station", "i1", ("station", "letter"))
    before = variables(path)
    out.open(path)
    out.write("/x", np.arange(3.0), replace=True)
    for call, message in [
        (("delete", "/x"), "/x: it is a netCDF dimension of .*v.*w.*delete those first"),
        (("delete", "/n"), "dimension of .*u"),
        (("delete", "/letter"), "dimension of .*station"),
        (("rename", "/x", "/g/x"), "dimension of .*v.*would not look at /g/x"),
        (("rename", "/t", "/new/t"), "would not look at /new/t"),
        (("rename", "/g/w", "/w"), "it has a dimension for which netCDF would not look from /w"),
        (("rename", "/g/h", "/h"), "z has a dimension"),
        (("hard_link", "/w", "/g/w"), "it has a dimension"),
        (("hard_link", "/time", "/t"), "cannot have a second name"),
        (("hard_link", "/g/h/loop", "/g"), "lies in itself"),
        (("delete_attribute", "/t", "CLASS"), "a dimension scale needs it"),
        (("delete_attribute", "/t", "REFERENCE_LIST"), "a dimension scale needs it"),
        (("delete_attribute", "/n", "NAME"), "a dimension scale needs it"),
        (("delete_attribute", "/letter", "_Netcdf4Dimid"), "a dimension scale needs it"),
    ]:
        with pytest.raises(WriterError, match=message):
            out.call(*call)
    out.commit()
    assert values(path, "x") == [0, 1, 2]
    netcdf_goes_on(path, before)


@pytest.mark.parametrize("checkpoints", [False, True])
def test_moves_and_links_within_reach(out, path, checkpoints):
    out.open(path)
    for call in [
        ("write", "/t", T + 1, {"replace": True}),
        ("rename", "/t", "/time"),
        ("rename", "/g/y", "/y"),
        ("rename", "/g/w", "/w"),
        ("rename", "/u", "/g/deep/u"),
        ("rename", "/n", "/g/n"),
        ("rename", "/g", "/h/g"),
        ("hard_link", "/h/v", "/v"),
        ("delete", "/v"),
    ]:
        out.call(*call)
        if checkpoints:
            out.checkpoint_without_sync()
    out.commit()
    expected = {"time": "time", "x": "x", "y": "y", "w": "x y", "h/v": "time x", "h/g/deep/u": "time h/g/n"}
    netcdf_goes_on(path, expected)
    assert values(path, "time") == (T + 1).tolist()


def test_a_dataset_in_the_place_of_a_deleted_one_inherits_nothing(out, path):
    out.open(path)
    out.delete("/v")
    out.write("/v", V)
    out.commit()
    assert_both_sides_agree(path)
    with h5py.File(path) as file:
        assert not file["v"].attrs


def test_the_classic_model_keeps_its_numbers_without_gaps(out, target):
    with netCDF4.Dataset(target, "w", format="NETCDF4_CLASSIC") as file:
        for length, name in enumerate("pqr", 2):
            file.createDimension(name, length)
        file.createVariable("v", "f4", ("r", "q"))[:] = V
    out.open(target)
    with pytest.raises(WriterError, match="classic model"):
        out.rename("/p", "/g/p")
    out.delete("/p")
    out.commit()
    netcdf_goes_on(target, {"v": "r q"})


def test_a_variable_keeps_the_number_of_a_dimension_that_cannot_be_read(out, target):
    with h5py.File(target, "w") as file:
        file["v"] = np.eye(4)
        file["v"].attrs["_Netcdf4Coordinates"] = np.int32([0, 1])
        for axis, name in enumerate("tx"):
            file.create_dataset(name, data=T).make_scale(name)
            file[name].attrs["_Netcdf4Dimid"] = np.int32(axis)
            file["v"].dims[axis].attach_scale(file[name])
        file["x"].attrs["damaged"] = 1
    content = bytearray(target.read_bytes())
    # The version of the attribute's message.
    content[content.index(b"damaged") - 8] = 9
    target.write_bytes(content)
    out.open(target)
    out.write("/t", T + 1, replace=True)
    out.commit()
    with h5py.File(target) as file:
        assert file["v"].attrs["_Netcdf4Coordinates"].tolist() == [0, 1]
        assert np.array_equal(file["v"].dims[0][0], T + 1)


@pytest.mark.parametrize("libver", ["earliest", "v110"])
def test_plain_scales_are_detached(out, target, libver):
    with h5py.File(target, "w", libver=libver) as file:
        for name in "axes/rows", "axes/other", "cols", "lost":
            file.create_dataset(name, data=T).make_scale(name)
        for name in "pqrs":
            file[name] = np.eye(4)
            for axis, scale in (0, "axes/rows"), (0, "axes/other"), (1, "cols"):
                file[name].dims[axis].attach_scale(file[scale])
        file["p"].dims[1].attach_scale(file["lost"])
        del file["lost"]
        file["takes_its_space"] = T
    out.open(target)
    out.delete("/p")
    out.checkpoint()
    assert_both_sides_agree(target)
    out.delete_attribute("/q", "DIMENSION_LIST")
    out.hard_link("/twin", "/r")
    out.delete("/r")
    out.checkpoint()
    assert_both_sides_agree(target)
    out.delete("/cols")
    out.rename("/axes/rows", "/elsewhere/rows")
    out.delete("/axes")
    out.commit()
    with h5py.File(target, "a") as file:
        assert [[scale.name for scale in axis.values()] for axis in file["twin"].dims] == [["/elsewhere/rows"], []]
        file["s"].dims[0].detach_scale(file["elsewhere/rows"])
        file["q"].dims[1].attach_scale(file["elsewhere/rows"])
        assert np.array_equal(file["takes_its_space"], T)
    assert_both_sides_agree(target)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mixed_sequence(out, target, seed):
    random, model, names = np.random.default_rng(seed), {}, (f"v{number}" for number in range(1000))
    with netCDF4.Dataset(target, "w") as file:
        for name, length in ("t", None), ("x", 3):
            file.createDimension(name, length)
        file.createVariable("x", "f4", ("x",))[:] = V[0]
        file.createGroup("g")

    def rows(count):
        return random.integers(-50, 50, (count, 3)) / 2

    for _ in range(4):
        with netCDF4.Dataset(target, "a") as file:
            for name in list(model)[::2]:
                file[name][len(model[name])] = (row := rows(1))[0]
                model[name] = np.vstack([model[name], row])
            for group in "", "g/", "":
                name, storage = group + next(names), {"zlib": bool(random.integers(2)), "chunksizes": (4, 2)}
                variable = file.createVariable(name, random.choice(["i2", "f4"]), ("t", "x"), fill_value=999, **storage)
                variable.scale_factor = 0.5
                variable[:2] = model[name] = rows(2)
        out.open(target)
        for step in random.integers(0, 7, 12):
            name = str(random.choice(list(model)))
            if step < 2:
                block = np.where(random.random(3) < 0.2, NAN, rows(random.integers(1, 7)))
                out.extend(name)
                out.append_rows(name, doubles(block))
                model[name] = np.vstack([model[name], block])
            elif step == 2:
                model[name][-2:, 1:] = rows(2)[:, 1:]
                out.update(name)
                out.write_tile(name, [len(model[name]) - 2, 1], model[name][-2:, 1:])
            elif step == 3 and len(model) > 1:
                out.delete(name)
                del model[name]
            elif step == 4:
                out.rename(name, new := random.choice(["", "g/"]) + next(names))
                model[new] = model.pop(name)
            else:
                out.checkpoint_without_sync()
        out.commit_without_sync()
        assert_both_sides_agree(target)
    assert variables(target) == {"x": "x"} | dict.fromkeys(model, "t x")
    length = max(map(len, model.values()))
    for name, stored in model.items():
        padded = np.pad(stored, [(0, length - len(stored)), (0, 0)], constant_values=NAN)
        np.testing.assert_array_equal(read(target, name), padded)
