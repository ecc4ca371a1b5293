"""CF attributes in files without netCDF's marks, and the variable that `*` means. netCDF4-python judges."""

import h5py
import netCDF4
import numpy as np
import pytest
from probing import as_matrix, assert_values, at, probe

pytestmark = pytest.mark.filterwarnings("ignore")

SHORTS = np.int16([[-32767, -99, 0], [4, 50, 200]])
FLOATS = np.float32([[-9999.9, 0.5, 9.96921e36], [4, 50, 200]])
VARIABLES = {
    "fill": (FLOATS, {"_FillValue": np.float32(-9999.9)}),
    "fill_in_a_vector": (FLOATS, {"_FillValue": np.float32([-9999.9])}),
    "fill_of_another_type": (FLOATS, {"_FillValue": -9999.9}),
    "missing": (SHORTS, {"missing_value": np.int16([-99, 4])}),
    "offset": (SHORTS, {"add_offset": np.float32(273.15)}),
    "packed": (SHORTS, {"scale_factor": 0.01, "add_offset": 1.0, "_FillValue": np.int16(-99)}),
    "range": (SHORTS, {"valid_range": np.int16([0, 50])}),
    "least": (FLOATS, {"valid_min": np.float32(0)}),
    "greatest": (np.uint8([[0, 1, 255], [4, 50, 200]]), {"valid_max": np.uint8(100)}),
    "unsigned": (SHORTS, {"_Unsigned": np.bytes_("true")}),
}


def add_grid(group, variables, has_scales=True):
    scales = [group.create_dataset("lat", data=[10.0, 20.0]), group.create_dataset("lon", data=np.int32([1, 2, 3]))]
    for name, (values, attributes) in variables.items():
        group.create_dataset(name, data=values).attrs.update(attributes)
        for axis, scale in zip(group[name].dims, scales if has_scales else [], strict=False):
            scale.make_scale()
            axis.attach_scale(scale)


def test_scales_and_attributes_need_no_marks(source):
    with h5py.File(source, "w") as file:
        add_grid(file.create_group("Grid"), VARIABLES | {"bare": (SHORTS, {"units": "m"})})
        file["Grid/lat"].attrs["_FillValue"] = 20.0
    found = probe(source)
    with netCDF4.Dataset(source) as file:
        for name in [*VARIABLES, "lat"]:
            assert_values(found[f"/Grid/{name}"], file["Grid"][name][...])
    assert (found["/Grid/fill"]["convention"], found["/Grid/fill"]["col_names"]) == ("netCDF", ["1", "2", "3"])
    assert_values(found["/Grid/bare"], SHORTS)


def test_without_scales_the_caller_must_name_netcdf(source, h5matrix, tmp_path):
    variables = VARIABLES | {"bare": (SHORTS, {}), "scalar": (np.int16(3), {"scale_factor": 0.5})}
    with h5py.File(source, "w") as file:
        add_grid(file, variables, has_scales=False)
    found = probe(source)
    with netCDF4.Dataset(source) as file:
        for name, (stored, _) in variables.items():
            assert_values(found[f"/{name}"], stored)
            h5matrix("export", "--convention", "netcdf", source, name, tmp_path / "out.npy")
            np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), as_matrix(file[name][...]), strict=True)


@pytest.mark.parametrize("names", ["x_row_names", ".x_dimnames/1"])
def test_names_are_no_dimensions(source, out, names):
    with h5py.File(source, "w") as file:
        file["x"], file[names] = FLOATS, ["a", "b"]
        file[names].make_scale()
        file["x"].dims[0].attach_scale(file[names])
        file["x"].attrs["_FillValue"] = np.float32(4)
    assert_values(at(source, "*"), FLOATS)
    out.open(source)
    out.update("/x")
    out.write_tile("/x", [0, 0], {"shape": [1, 1], "values": [None]})
    out.commit()
    found = at(source, "x")
    assert (found["values"][0], found["values"][3], found["row_names"]) == ("NaN", 4, ["a", "b"])


def test_changes_are_stored_as_they_are_read(source, out):
    with h5py.File(source, "w") as file:
        add_grid(file, VARIABLES)
    out.open(source)
    for name in "/fill", "/offset":
        out.update(name)
        out.write_tile(name, [1, 0], {"shape": [1, 2], "values": [None, 274.15]})
    out.commit()
    with netCDF4.Dataset(source) as file:
        for name in "fill", "offset":
            np.testing.assert_allclose(as_matrix(file[name][...])[1, :2], [np.nan, 274.15], rtol=1e-6)


def write_climate(path, group="/"):
    with netCDF4.Dataset(path, "w") as file:
        for name, length in {"time": None, "x": 3, "nv": 2, "letters": 4}.items():
            file.createDimension(name, length)
        variables = {
            "time": (["time"], {"climatology": "seasons"}),
            "seasons": (["time", "nv"], {}),
            "x": (["x"], {"bounds": "x_bounds", "formula_terms": "a: weight b:depth"}),
            "x_bounds": (["x", "nv"], {}),
            "crs": ([], {}),
            "unused_crs": ([], {"grid_mapping_name": "mercator"}),
            "height": ([], {}),
            "lat": (["x"], {"coordinates": "lat lon", "bounds": "/corners"}),
            "corners": (["x", "nv"], {}),
            **{name: (["x"], {}) for name in ["lon", "weight", "depth", "cell_area", "loose"]},
        }
        for name, (dimensions, attributes) in variables.items():
            file.createVariable(name, "i4", dimensions).setncatts(attributes)
        file["time"][:], file["x"][:], file.coordinates = [0, 6], [1, 2, 3], "loose"
        file.createVariable("label", "S1", ["x", "letters"])
        file.createVariable("note", str, ["x"])
        area = file.createVariable(f"{group}area", "f4", ["time", "x"], fill_value=4)
        area[:] = [[1, 2, 3], [4, 5, 6]]
        area.coordinates = f"area {'../' * (group != '/')}lat  height label absent"
        area.setncatts({"grid_mapping": "crs: lat lon", "cell_measures": "area: cell_area"})


@pytest.mark.parametrize("group", ["/", "/model/"])
def test_the_main_variable_is_the_one_besides_the_coordinates(source, h5matrix, group):
    write_climate(source, group)
    found = at(source, "*")
    with netCDF4.Dataset(source) as file:
        assert_values(found, file[f"{group}area"][...])
    assert (found["row_names"], found["col_names"]) == (["0", "6"], ["1", "2", "3"])
    assert f'"{group}area"' in h5matrix("info", "--json", source, "*").stdout
    with netCDF4.Dataset(source, "a") as file:
        file.createVariable("quality", "i1", ["time", "x"])
        file[f"{group}area"].ancillary_variables = "quality"
    assert "several matrices" in at(source, "*")["error"]


def test_the_main_variable_of_other_files(source):
    with h5py.File(source, "w") as file:
        add_grid(file, {"rain": VARIABLES["fill"]})
    assert at(source, "*") == at(source, "rain")
    with h5py.File(source, "a") as file:
        file["other"] = [1]
    assert "several matrices" in at(source, "*")["error"]
    with netCDF4.Dataset(source, "w") as file:
        file.createDimension("x", 2)
        file.createVariable("x", "i4", "x")[:] = [1, 2]
    assert_values(at(source, "*"), [1, 2])


@pytest.mark.parametrize("count", [32, 33])
def test_the_search_for_the_main_variable_ends_early(source, count):
    with netCDF4.Dataset(source, "w") as file:
        names = [file.createVariable(f"c{number}", "i4").name for number in range(count)]
        file.createVariable("rain", "f4").coordinates = " ".join(names)
    assert ("error" in at(source, "*")) == (count > 32)
