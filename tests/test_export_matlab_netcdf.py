"""`export` to .mat and .nc, judged by the readers of each."""

import anndata
import h5py
import judge_matlab
import judge_netcdf
import netCDF4
import numpy as np
import pandas as pd
import scipy.sparse


def test_names_and_sparseness_of_anndata(h5matrix, tmp_path):
    x = scipy.sparse.csr_matrix(np.arange(20).reshape(5, 4) % 3 / 2, dtype="float32")
    frames = [pd.DataFrame(index=list(names)) for names in ["abcde", "wxyz"]]
    anndata.AnnData(x, *frames).write_h5ad(tmp_path / "in.h5ad")
    for name in ["out.mat", "out.nc"]:
        assert not h5matrix("export", tmp_path / "in.h5ad", "X", tmp_path / name, "--rows", "1:4").stderr
    judge_matlab.assert_loads(tmp_path / "out.mat", {"data": x[1:4].astype(float)})
    expected = {
        "data": ("data_row data_col", "float32", x[1:4].toarray()),
        "data_row": ("data_row", "U", list("bcd")),
        "data_col": ("data_col", "U", list("wxyz")),
    }
    judge_netcdf.assert_loads(tmp_path / "out.nc", expected)


def test_coordinates_name_the_rows_of_an_anndata(h5matrix, tmp_path):
    with netCDF4.Dataset(tmp_path / "in.nc", "w") as file:
        for name, values in {"time": [0, 6, 12], "lat": [45, 50]}.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "i4", name)[:] = values
        file.createVariable("air", "f4", ("time", "lat"))[:] = 1
    h5matrix("export", tmp_path / "in.nc", "air", tmp_path / "out.h5ad", "--transpose", "--cols", "1:3")
    loaded = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert list(loaded.obs_names) == ["45", "50"] and list(loaded.var_names) == ["6", "12"]


def test_an_integer_that_netcdf_would_mask_is_warned_of(h5matrix, source, tmp_path):
    with h5py.File(source, "w") as file:
        file["x"] = np.array([[1, 65535]], "u2")
    assert "will read as missing" in h5matrix("export", source, "x", tmp_path / "out.nc").stderr
    assert not h5matrix("export", source, "x", tmp_path / "out.nc", "--type", "int32").stderr


def test_a_packed_variable(h5matrix, tmp_path):
    air = np.ma.masked_equal([[279.5, 280], [0, 281], [282, 283]], 0)
    with netCDF4.Dataset(tmp_path / "in.nc", "w") as file:
        for name, values in {"time": [0, 6, 12], "lat": [45, 50]}.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "i4", name)[:] = values
        variable = file.createVariable("air", "i2", ("time", "lat"), fill_value=-1)
        variable.setncatts({"scale_factor": 0.5, "add_offset": 200.0})
        variable[:] = air
    for name in ["out.mat", "out.nc"]:
        assert not h5matrix("export", tmp_path / "in.nc", "air", tmp_path / name, "--rows", "1:3", "--gzip", 1).stderr
    judge_matlab.assert_loads(tmp_path / "out.mat", {"data": air[1:].filled(np.nan)})
    expected = {
        "data": ("time lat", "int16", air[1:].filled(np.nan)),
        "time": ("time", "int32", [6, 12]),
        "lat": ("lat", "int32", [45, 50]),
    }
    judge_netcdf.assert_loads(tmp_path / "out.nc", expected)


def test_integers_that_a_sparse_double_rounds_are_warned_of(h5matrix, tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["x"] = [[0, 2**60 + 1]]
    assert "rounded" in h5matrix("export", tmp_path / "in.h5", "x", tmp_path / "out.mat", "--sparse").stderr
    assert not h5matrix("export", tmp_path / "in.h5", "x", tmp_path / "out.mat").stderr
    judge_matlab.assert_loads(tmp_path / "out.mat", {"data": np.array([[0, 2**60 + 1]])})
