"""netCDF4-python writes variables, and their matrices must be what it reads, bit for bit."""

import itertools

import h5py
import netCDF4
import numpy as np
import pytest
from probing import as_matrix, assert_values, at, probe

pytestmark = pytest.mark.filterwarnings("ignore")
TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "in.nc"


def samples(dtype):
    if dtype[0] == "f":
        special = [np.nan, np.inf, 0.1, -1e30]
    else:
        special = [np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max - 2, np.iinfo(dtype).max // 3]
    return np.array([*special, netCDF4.default_fillvals[dtype], *range(0, 120, 3)], dtype)


def add(file, dtype, attributes, **options):
    values, attributes = samples(dtype), dict(attributes)
    if "x" not in file.dimensions:
        file.createDimension("x", len(values))
    name = f"v{len(file.variables)}"
    variable = file.createVariable(name, dtype, "x", fill_value=attributes.pop("_FillValue", None), **options)
    variable.set_auto_maskandscale(False)
    variable[:] = values
    variable.setncatts(attributes)


def assert_all_agree(path, loader_path=None):
    def variables(group):
        yield from ((f"{group.path.rstrip('/')}/{name}", variable) for name, variable in group.variables.items())
        for child in group.groups.values():
            yield from variables(child)

    found = probe(path)
    with netCDF4.Dataset(loader_path or path) as file:
        assert set(found) == {name for name, _ in variables(file)}
        for name, variable in variables(file):
            print(variable)
            assert_values(found[name], variable[...])
            assert found[name]["convention"] == "netCDF"
            if isinstance(singles := found[name]["float32"], list):
                expected = np.ma.filled(np.ma.asarray(variable[...]).astype("f4"), np.nan).ravel()
                np.testing.assert_array_equal([float(value) for value in singles], expected)
    return found


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("unsigned", [{}, {"_Unsigned": "true"}])
def test_masks(path, dtype, unsigned):
    own = np.dtype(dtype).type
    with netCDF4.Dataset(path, "w") as file:
        for attributes in [
            {},
            {"_FillValue": own(6)},
            {"_FillValue": samples(dtype)[0]},
            {"_FillValue": samples(dtype)[1], "missing_value": own(0)},
            {"missing_value": own([3, 9, 1])},
            {"missing_value": own(range(100, 0, -2))},
            {"missing_value": 9.0},
            {"missing_value": [9.0, 0.1]},
            {"missing_value": 2**40 + 1},
            {"missing_value": "9"},
            {"valid_range": own([6, 90]), "valid_min": own(30)},
            {"valid_range": np.array([6, -3]).astype(dtype)},
            {"valid_range": own([6, 9, 12]), "valid_max": own(30)},
            {"valid_min": 6.5, "valid_max": 60},
            {"valid_min": -1},
        ]:
            add(file, dtype, attributes | unsigned)
        add(file, dtype, {"missing_value": own(3)} | unsigned, endian="big", zlib=True, chunksizes=[8])
    assert_all_agree(path)


@pytest.mark.parametrize("dtype", TYPES)
def test_scaling_has_numpys_types(path, dtype):
    scales = [None, np.float32(0.1), 0.1, np.int16(-300), np.uint8(3), np.float32(1), 1.0, np.array([2.0, 3.0])]
    offsets = [None, np.float32(273.15), 273.15, np.int32(7), np.uint64(2**63), np.float32(0)]
    with netCDF4.Dataset(path, "w") as file:
        for scale, offset, unsigned in itertools.product(scales, offsets, [None, "true"]):
            attributes = {"scale_factor": scale, "add_offset": offset, "_Unsigned": unsigned}
            add(file, dtype, {name: value for name, value in attributes.items() if value is not None})
    assert_all_agree(path)


def test_conversion_ignores_what_is_masked(path):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("x", 2)
        file.createVariable("huge_fill", "f8", "x", fill_value=1e300)[0] = 2
        file.createVariable("large", "i8", "x")[:] = [2**62 + 1, -5]
        for name, scale in [("whole", 2.0), ("halves", 0.5), ("vast", 1e300)]:
            file.createVariable(name, "i2", "x")[:] = [1, 2]
            file[name].scale_factor = scale
    found = assert_all_agree(path)
    assert found["/huge_fill"]["float32"] == [2, "NaN"]
    assert "the value NaN does not fit int64" in found["/huge_fill"]["int64"]["error"]
    assert (found["/large"]["int64"], found["/whole"]["int64"]) == ([2**62 + 1, -5], [2, 4])
    assert "the value 0.5 does not fit int64" in found["/halves"]["int64"]["error"]
    assert "does not fit float32" in found["/vast"]["float32"]["error"]


def write_structure(path):
    rng = np.random.default_rng(4)
    with netCDF4.Dataset(path, "w") as file:
        for name, length in {"time": None, "member": None, "x": 4, "y": 3, "unused": None}.items():
            file.createDimension(name, length)
        file.createVariable("time", "f8", "time")[:] = [1, 2]
        file.createVariable("x", "f4", "y")[:] = [5, 6, 7]
        file.createVariable("y", "f4", ("y", "time"))[:] = np.ones((3, 3))
        file.createVariable("short", "i2", ("time", "x"), zlib=True)[:3] = rng.integers(0, 9, (3, 4))
        file["short"].scale_factor = 0.5
        file.createVariable("both", "f4", ("time", "x", "member", "y"))[:2, :, :2] = rng.random((2, 4, 2, 3))
        file.createVariable("inner", "f4", ("x", "member", "time"))[:, :3, :4] = rng.random((4, 3, 4))
        file.createVariable("never", "f4", ("time", "member"))
        file.createVariable("none", "f4", ("unused", "x"))
        file.createVariable("scalar", "i4")
        file.createVariable("packed_scalar", "i2")[...] = 3
        file["packed_scalar"].add_offset = 0.25
        file.createVariable("/a/b/longest", "i4", ("time", "member"))[:7, :5] = rng.integers(0, 9, (7, 5))
        file.createGroup("c").createDimension("time", None)
        file.createVariable("/c/own_time", "f8", "time")[:] = [1]
        cloud = file.createEnumType("u1", "cloud_type", {"clear": 0, "rain": 1, "missing": 255})
        file.createVariable("cloud", cloud, "x", fill_value=255)[:2] = [1, 0]
        file.createDimension("long", 3000)
        file.createVariable("large", "i2", ("long", "y"), fill_value=3)[:] = rng.integers(0, 9, (3000, 3))


def padded(path):
    """The library misplaces the values of variables that are short on an inner axis, so h5py reads these."""
    with netCDF4.Dataset(path) as file, h5py.File(path) as stored:
        for name in ["y", "both", "inner"]:
            expected = np.full(file[name].shape, np.nan)
            expected[tuple(map(slice, stored[name].shape))] = stored[name][...]
            yield name, expected


@pytest.mark.parametrize("is_old", [False, True])
def test_groups_dimensions_and_scalars(path, tmp_path, is_old):
    write_structure(path)
    # The reference is a copy in which those variables have their full length.
    whole = tmp_path / "whole.nc"
    whole.write_bytes(path.read_bytes())
    with h5py.File(whole, "a") as file:
        for name, values in list(padded(path)):
            file[name].resize(values.shape)
            file[name][...] = values
    if is_old:
        with h5py.File(path, "a") as file:
            del file.attrs["_NCProperties"]
    found = assert_all_agree(path, whole)
    assert [found[name]["shape"] for name in ["/time", "/both", "/c/own_time"]] == [[7, 1], [7, 60], [1, 1]]
    assert_values(at(path, "x"), [5, 6, 7])
    assert "WrongType: file: /member: this is a netCDF dimension without a variable" in at(path, "member")["error"]


def test_classic_model_through_the_command(path, h5matrix, tmp_path):
    with netCDF4.Dataset(path, "w", format="NETCDF4_CLASSIC") as file:
        add(file, "i2", {"scale_factor": np.float32(0.01), "_FillValue": np.int16(3)})
    for flags, is_decoded in [((), True), (["--raw"], False)]:
        h5matrix("export", *flags, path, "v0" if flags else "*", tmp_path / "out.npy")
        with netCDF4.Dataset(path) as file:
            file.set_auto_maskandscale(is_decoded)
            np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), as_matrix(file["v0"][:]))


def test_the_attributes_mean_nothing_in_other_files(path):
    with h5py.File(path, "w") as file:
        file["vector"], file["scalar"] = np.int16([-32767, 4]), np.int16(4)
        for dataset in file.values():
            dataset.attrs.update(scale_factor=2.0, _FillValue=np.int16(4))
    found = probe(path)
    assert_values(found["/vector"], [-32767, 4])
    assert_values(found["/scalar"], 4)
