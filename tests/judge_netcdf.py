"""netCDF4-python, xarray and ncdump must load netCDF files without a warning, and netCDF must be able to change them.

As a script, it takes a file of tests/interop/src/netcdf.rs, and does the step that the file is named for.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray
from debian_readers import output_of
from old_libhdf5 import old_h5dump, run_h5dump

NAN = np.nan
TYPES = ["float64", "float32", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]


def groups(group: Any) -> Iterator[Any]:
    yield group
    for child in group.groups.values():
        yield from groups(child)


def assert_loads(path: Path, expected: dict[str, tuple[str, str, Any]]) -> None:
    """Each variable has its dimensions, its stored type, and its values with NaN where they are masked."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with netCDF4.Dataset(path) as file:
            found = {f"{group.path}/{name}".lstrip("/") for group in groups(file) for name in group.variables}
            assert found == set(expected)
            for name, (dimensions, dtype, values) in expected.items():
                variable = file[name]
                assert (variable.dimensions, np.dtype(variable.dtype)) == (tuple(dimensions.split()), dtype), name
                read = variable[...] if dtype == "U" else np.ma.filled(np.ma.asarray(variable[...], float), NAN)
                np.testing.assert_array_equal(read, values, name)
            paths = [group.path for group in groups(file)]
        for group in paths:
            xarray.load_dataset(path, group=group)
    output_of("ncdump", "-s", path)
    if program := old_h5dump():
        run_h5dump(program, path)


def written() -> dict[str, tuple[str, str, Any]]:
    return {name: ("lat lon", name, np.arange(6).reshape(2, 3)) for name in TYPES} | {
        "time": ("time", "float64", [0.5, 1.5, 2.5]),
        "lat": ("lat", "float32", [45, 50.5]),
        "lon": ("lat", "int32", [7, 8]),
        "flag": ("lat", "int8", [1, 0]),
        "scalar": ("", "float64", 2.5),
        "bytes": ("lat", "uint8", [0, 255]),
        "air": ("time lat", "float32", [[280, NAN], [281, 282], [NAN, 283]]),
        "short": ("time", "int16", [4, NAN, NAN]),
        "packed": ("time", "int16", [100.5, NAN, 99]),
        "streamed": ("lon lat", "int32", [[1, 2], [3, NAN], [5, 6]]),
        "tiled": ("lat lon", "float64", [[NAN, 1, 2], [NAN, NAN, NAN]]),
        "by_time": ("lat time", "int32", [[0, 1, 2], [3, 4, 5]]),
        "label": ("time", "U", ["a", "größer", "c"]),
        "words": ("lat lon", "U", [["a", "b", "c"], ["d", "", "f"]]),
        "model/station": ("station", "U", ["north", "south"]),
        "model/run/bias": ("station lat", "float64", [[1, 2], [3, 4]]),
    }


def judge_written(path: Path) -> None:
    expected = written()
    assert_loads(path, expected)
    with netCDF4.Dataset(path) as file:
        lengths = {name: (len(dimension), dimension.isunlimited()) for name, dimension in file.dimensions.items()}
        assert list(lengths.items()) == [("time", (3, True)), ("lat", (2, False)), ("lon", (3, False))]
        assert list(file.ncattrs()) == ["title", "nothing", "keywords", "version", "none"]
        assert (file.title, file.nothing, file.keywords, file.version) == ("Größe", "", ["a", "b"], 3)
        assert file["air"].__dict__ == {"_FillValue": -999, "units": "K"}
        assert file["lon"].units == "m" and file["model"].source == "test"
    with xarray.open_dataset(path) as dataset:
        np.testing.assert_array_equal(dataset.air.sel(lat=50.5), [NAN, 282, 283])
    if header := output_of("ncdump", "-h", path):
        for line in ["time = UNLIMITED ; // (3 currently)", '\t\tair:units = "K"', "air:_FillValue = -999.f"]:
            assert line in header, header

    with netCDF4.Dataset(path, "a") as file:
        file["time"][3:5] = [3.5, 4.5]
        file["air"][4] = [1, 2]
        file["label"][4] = "e"
        # netCDF misreads a variable that is shorter than an unlimited dimension other than its first.
        file["by_time"][:, 4] = np.ma.masked
        file["air"].units = "kelvin"
        file.createDimension("lev", 2)
        file.createVariable("lev", "i4", "lev")[:] = [850, 500]
        file["model"].createVariable("more", "f4", ("lev", "station"))[:] = [[1, 2], [3, 4]]
    for name, (dimensions, dtype, values) in expected.items():
        if "time" in dimensions:
            widths = [(0, 2 * (dimension == "time")) for dimension in dimensions.split()]
            padded = np.pad(np.array(values, object), widths, constant_values="" if dtype == "U" else NAN)
            expected[name] = (dimensions, dtype, padded.astype(dtype if dtype == "U" else float))
    expected["time"][2][3:], expected["air"][2][4], expected["label"][2][4] = [3.5, 4.5], [1, 2], "e"
    more = {"lev": ("lev", "int32", [850, 500]), "model/more": ("lev station", "float32", [[1, 2], [3, 4]])}
    assert_loads(path, expected | more)


def author_existing(path: Path, model: Any) -> None:
    with netCDF4.Dataset(path, "w", format=model) as file:
        file.createDimension("time", None)
        file.createDimension("x", 2)
        file.createDimension("y", 3)
        file.createVariable("y", "f8", "y")[:] = [1, 2, 3]
        file.createVariable("old", "f4", ("time", "x"))[:] = [[1, 2]]
        file.createVariable("other", "i4", "y")[:] = [1, 2, 3]


def judge_existing(path: Path) -> None:
    expected: dict[str, tuple[str, str, Any]] = {
        "time": ("time", "int32", [10, 20]),
        "x": ("x", "float64", [0.5, 1.5]),
        "y": ("y", "int16", [4, 5, 6]),
        "z": ("z", "float64", [9]),
        "old": ("time x", "float32", [[1, 2], [NAN, NAN]]),
        "new": ("time x z", "float64", [[[1], [2]], [[3], [4]]]),
        "other": ("x", "int32", [8, 9]),
        "rerun": ("rerun_row rerun_col", "float32", [[1], [2]]),
    }
    assert_loads(path, expected)
    with netCDF4.Dataset(path, "a") as file:
        file.createDimension("w", 1)
        file.createVariable("last", "i2", ("z", "w"))[:] = 5
    assert_loads(path, expected | {"last": ("z w", "int16", [[5]])})


def author_cube(path: Path) -> None:
    """Each variable has 1000 * time + 100 * lev + 10 * lat + lon, and lacks the cell (1, 1, 1, 1)."""
    with netCDF4.Dataset(path, "w") as file:
        for name, length in {"time": None, "lev": 3, "lat": 4, "lon": 5}.items():
            file.createDimension(name, length)
        file.createVariable("time", "i8", "time")[:] = 2**60 + np.arange(6)
        file.createVariable("lev", str, "lev")[:] = np.array(["low", "middle", "high"], object)
        file.createVariable("lat", "f4", "lat")[:] = [0.1, 10, 20.5, 30]
        file["lat"].units = "degrees_north"
        values = np.ma.masked_equal(np.tensordot([1000, 100, 10, 1], np.indices((6, 3, 4, 5)), 1), 1111)
        for name, records in {"full": 6, "short": 4}.items():
            variable = file.createVariable(
                name, "i2", list(file.dimensions), "zlib", chunksizes=(2, 2, 3, 2), fill_value=-1
            )
            variable.setncatts({"scale_factor": np.float32(0.5), "add_offset": np.float32(-10), "units": "K"})
            variable.setncatts({"grid_mapping": "crs", "flags": np.array([1, 2], "u1"), "empty": ""})
            variable[:] = values[:records]
        file.createVariable("covariance", "f8", ("lat", "lat"))[:] = np.arange(16).reshape(4, 4)
        file.createVariable("lon", "f8", ("lon", "lat"))[:] = np.arange(20).reshape(5, 4)


def judge_extracts(path: Path) -> None:
    """xarray's own selections from the cube beside them."""
    with warnings.catch_warnings():
        # It warns of the variable that has a dimension twice.
        warnings.simplefilter("ignore")
        cube = xarray.load_dataset(path.with_name("cube.nc"), drop_variables=["covariance", "lon"])
        warnings.simplefilter("error")
        level = cube.full.isel(lev=1)
        expected = {
            "whole": cube.short,
            "rows": cube.full.isel(time=[4, 0, 1]),
            "aligned": cube.full.isel(lev=slice(1, 3)),
            "level": level.isel(lat=slice(1, 3)).transpose("lon", "time", "lat"),
            "record": level.isel(time=1),
            "doubles": level,
        }
        for group, variable in expected.items():
            del variable.attrs["grid_mapping"]
            found = xarray.load_dataset(path, group=group).data
            xarray.testing.assert_identical(found, variable.rename("data"))
            assert found.encoding["dtype"] == ("float64" if group == "doubles" else "int16"), group
            variable.attrs["grid_mapping"] = "crs"
        ragged = xarray.load_dataset(path, group="ragged").data
        np.testing.assert_array_equal(ragged, cube.full.isel(lon=0).values.reshape(6, 12)[:, 3:6])
        assert (ragged.dims, list(ragged.lev)) == (("time", "data_col"), ["low", "middle", "middle"])
        corner = xarray.load_dataset(path, group="corner").data
        np.testing.assert_array_equal(corner, [[1, 2], [5, 6]])
        assert (list(corner.lat), list(corner.lat_1)) == ([np.float32(0.1), 10], [10, 20.5])
    with netCDF4.Dataset(path) as file:
        assert file["rows"].dimensions["time"].isunlimited()
    output_of("ncdump", path)


def author_grid(path: Path) -> None:
    """A projected grid, whose variable lies in a group below all that it names."""
    with netCDF4.Dataset(path, "w") as file:
        for name, length in {"time": None, "y": 3, "x": 4, "nv": 2}.items():
            file.createDimension(name, length)
        variables = {
            "time": ("time", {"units": "days since 2000-01-01", "bounds": "time_bnds"}),
            "time_bnds": ("time nv", {}),
            "y": ("y", {}),
            "x": ("x", {}),
            "lat": ("y x", {"bounds": "/lat_bnds"}),
            "lat_bnds": ("y x nv", {}),
            "height": ("", {"units": "m", "bounds": "absent"}),
            "flags": ("time y x", {}),
            "model/air": ("time y x", {"coordinates": "lat absent height station", "grid_mapping": "crs: x y"}),
        }
        for name, (dimensions, attributes) in variables.items():
            variable = file.createVariable(name, "f8", dimensions.split())
            shape = [len(file.dimensions[dimension]) or 3 for dimension in dimensions.split()]
            variable[...] = np.arange(1, np.prod(shape) + 1).reshape(shape)
            variable.setncatts(attributes)
        file["model/air"].ancillary_variables = "flags"
        file.createVariable("crs", "S1").grid_mapping_name = "mercator"
        file.createVariable("station", "S1", ("x", "nv"))[:] = np.array(list("a1b2c3d4"), "S1").reshape(4, 2)


def judge_located(path: Path) -> None:
    """Each group has xarray's own selection from the grid, and xarray finds all that the attributes name."""
    source = path.with_name("grid.nc")
    grid = xarray.load_dataset(source, decode_cf=False).drop_vars("flags")
    grid["air"] = xarray.load_dataset(source, group="model", decode_cf=False).air
    points = {name: xarray.Variable("air_col", indices) for name, indices in {"y": [2, 0, 1], "x": [3, 0, 2]}.items()}
    selections = {
        "part": grid.isel(time=[2, 0], y=slice(1, 3)),
        "turned": grid.isel(time=1, x=[3, 1]),
        "points": grid.isel(points),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for group, expected in selections.items():
            found = xarray.load_dataset(path, group=group, decode_cf=False)
            assert set(found.variables) - {"again", "later"} == set(expected.variables), group
            for name, variable in expected.variables.items():
                assert found.variables[name].transpose(*variable.dims).equals(variable), (group, name)
            assert (found.time.bounds, found.lat.bounds) == ("time_bnds", "lat_bnds")
            assert (found.height.attrs, found.crs.grid_mapping_name) == ({"units": "m"}, "mercator")
            listed = {"part": "", "turned": "time ", "points": "y x "}[group] + "lat height station"
            for name in {"air", "again", "later"} & set(found.variables):
                assert found[name].attrs == {"coordinates": listed, "grid_mapping": "crs: x y"}, (group, name)
            decoded = xarray.load_dataset(path, group=group, decode_coords="all")
            assert set(decoded.data_vars) <= {"air", "again", "later"}, group
    output_of("ncdump", path)


def judge_shared(path: Path) -> None:
    same = ("lev lat", "int16", [[0, 10, 20], [100, 110, 120]])
    expected: dict[str, tuple[str, str, Any]] = {
        "lev": ("lev", "U", ["low", "middle"]),
        "lat": ("lat", "float64", [float(np.float32(0.1)), 10, 20.5]),
        "time": ("", "int64", 2**60),
        "rerun": ("rerun_row rerun_col", "float64", [[0, 1]]),
    }
    assert_loads(path, expected | dict.fromkeys(["first", "pending", "committed", "changing"], same))


def judge_filled(path: Path) -> None:
    masked = {"whole": "int16", "tiled": "int16", "extended": "uint32"}
    expected: dict[str, tuple[str, str, Any]] = {name: ("x", dtype, [1, NAN]) for name, dtype in masked.items()}
    assert_loads(path, expected | {"complete": ("x", "int16", [1, 2]), "largest": ("x", "uint16", [1, NAN])})
    dataset = xarray.load_dataset(path)
    for name in masked:
        np.testing.assert_array_equal(dataset[name], [1, NAN], name)
    assert (dataset.complete.dtype, dataset.largest.dtype) == ("int16", "uint16")


def take_turn(path: Path) -> None:
    """Adds a record, and a dimension in the newest group, which has the highest number."""
    with netCDF4.Dataset(path, "a") as file:
        record = len(file.dimensions["time"])
        file["time"][record], file["2m-température (°C)"][record], file["note"][record] = record, 1.5, "theirs"
        group = file[f"höhe {record // 2}/in.ner"]
        group.createDimension("w", 3)
        group.createVariable("theirs", "i2", ("w", "z"))[:] = 7
    turns = record // 2 + 1
    expected: dict[str, tuple[str, str, Any]] = {
        "time": ("time", "int32", range(2 * turns)),
        "2m-température (°C)": ("time", "float64", [0.5, 1.5] * turns),
        "note": ("time", "U", ["ours", "theirs"] * turns),
        "title": ("", "U", "größer"),
    }
    for turn in range(turns):
        expected[f"höhe {turn}/in.ner/v"] = ("x+y z", "int32", [[turn], [1]])
        expected[f"höhe {turn}/in.ner/theirs"] = ("w z", "int16", [[7]] * 3)
    assert_loads(path, expected)
    with netCDF4.Dataset(path) as file:
        numbers = [dimension._dimid for group in groups(file) for dimension in group.dimensions.values()]
        assert sorted(numbers) == list(range(1 + 3 * turns))


def judge_mixed(path: Path) -> None:
    values = {"before/v": [3], "copied/v": [1, 2], "after/v": [4, 5, 6]}
    assert_loads(path, {name: ("x", "int32", cells) for name, cells in values.items()})
    with netCDF4.Dataset(path) as file:
        assert len({dimension._dimid for group in groups(file) for dimension in group.dimensions.values()}) == 3


STEPS = {
    "mixed": judge_mixed,
    "written": judge_written,
    "cube": author_cube,
    "extracts": judge_extracts,
    "grid": author_grid,
    "located": judge_located,
    "shared": judge_shared,
    "filled": judge_filled,
    "turns": take_turn,
}

if __name__ == "__main__":
    path = Path(sys.argv[1])
    if path.stem in ("NETCDF4", "NETCDF4_CLASSIC"):
        judge_existing(path) if path.exists() else author_existing(path, path.stem)
    else:
        STEPS[path.stem](path)
