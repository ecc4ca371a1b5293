"""Exports keep or change the element type as asked, and take ranges. Each source's own reader says what is right."""

import anndata
import h5py
import hdf5storage
import netCDF4
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from anndata.io import read_elem, write_elem
from numpy.lib.recfunctions import structured_to_unstructured

TYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"]


def limits(dtype):
    if dtype == "bool":
        return np.array([[True, False, True], [False, False, True]])
    info = np.finfo(dtype) if dtype.startswith("float") else np.iinfo(dtype)
    small = 0.1 if dtype.startswith("float") else 1
    return np.array([[info.min, 0, info.max], [small, info.max - 3, 0]], dtype)


def same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.fixture
def export(h5matrix, source):
    """Exports from the source without a warning, and gives the file."""

    def run(path, suffix, *options):
        out = source.with_name("out" + suffix)
        assert h5matrix("export", source, path, out, *options).stderr == ""
        return out

    return run


@pytest.fixture
def stored(export):
    """The array in its own type, which .npy and .h5 must agree on."""

    def run(path, *options):
        array = np.load(export(path, ".npy", "--type", "stored", *options))
        with h5py.File(export(path, ".h5", "--type", "stored", *options)) as file:
            same(file["data"][()], array)
        return array

    return run


@pytest.mark.parametrize("dtype", TYPES)
def test_the_limits_of_each_type_are_kept(export, stored, source, dtype):
    values = limits(dtype)
    with h5py.File(source, "w") as file:
        file["dense"] = values.astype(values.dtype.newbyteorder(">"))
        write_elem(file, "csc", scipy.sparse.csc_matrix(values))
    for path in "dense", "csc":
        same(stored(path), values)
        with h5py.File(export(path, ".h5", "--type", "stored", "--sparse", "--pack", "--transpose")) as file:
            same(read_elem(file["data"]).toarray(), values.T)
    same(np.loadtxt(export("dense", ".csv", "--type", "stored"), dtype, delimiter=","), values)
    entries = export("csc", ".mtx", "--type", dtype).read_text().splitlines()
    assert ("real" if dtype.startswith("float") else "integer") in entries[0]
    same(np.loadtxt(entries[3:], dtype, usecols=2), values.T[values.T != 0])


def test_half_floats_stay_so_where_the_format_has_them(export, source):
    halves = np.array([[65504, 6e-8], [np.nan, -0.0], [-np.inf, 0.1]], "f2")
    pd.DataFrame(halves).to_hdf(source, key="frame")
    with h5py.File(source, "a") as file:
        file["big"] = halves.astype(">f2")
        file["records"] = np.array([(*row, 1) for row in halves], "f2,f2,f4")
    for path, *options in ["big"], ["big", "--pack"], ["frame"], ["records", "--cols", ":2"]:
        with h5py.File(export(path, ".h5", "--type", "stored", *options)) as file:
            same(file["data"][()], halves)
    same(anndata.read_h5ad(export("big", ".h5ad")).X, halves)
    same(np.load(export("big", ".npy", "--type", "stored")), halves)
    with h5py.File(export("big", ".h5", "--type", "stored", "--sparse")) as file:
        same(read_elem(file["data"]).toarray(), halves.astype("f4"))
    with h5py.File(export("records", ".h5", "--type", "stored")) as file:
        same(file["data"][:, :2], halves.astype("f4"))


def test_other_numbers_get_a_type_that_holds_them(stored, source):
    with h5py.File(source, "w") as file:
        file["long"] = np.array([0.5], np.longdouble)
        file.create_dataset("enum", data=[1, 0], dtype=h5py.enum_dtype({"A": 0, "B": 1}, "u2"))
        file["r"] = np.array([1, -(2**31)], "i4")
        file["r"].attrs["rhdf5-NA.OK"] = 1
        write_elem(file, "nullable", pd.array([7, None], "Int16"))
    same(stored("long"), np.array([0.5]))
    same(stored("enum"), np.array([1, 0], "u2"))
    same(stored("r"), np.array([[1], [np.nan]]))
    same(stored("nullable"), np.array([[7], [np.nan]], "f4"))


@pytest.mark.parametrize("types", ["?,?", "?,u1", "i1,u1", "i2,f4", "i4,f4", "u4,i8"])
def test_columns_have_the_type_that_numpy_gives_them_together(stored, source, types):
    records = np.array([(1, 0), (0, 1)], types)
    frame = pd.DataFrame(records, index=["a", "b"])
    frame.to_hdf(source, key="fixed")
    frame.to_hdf(source, key="table", format="table")
    with h5py.File(source, "a") as file:
        file["records"] = records
        write_elem(file, "frame", frame)
    for path in "records", "frame", "fixed", "table":
        same(stored(path), structured_to_unstructured(records))
        same(stored(path, "--cols", ":1"), records["f0"][:, None])


def test_netcdf_variables_have_the_type_of_their_scaled_values(stored, source):
    with netCDF4.Dataset(source, "w") as file:
        file.createDimension("x", 2)
        file.createVariable("whole", "i8", "x")[:] = [2**62 + 1, -1]
        file.createVariable("unwritten", "i2", "x")[0] = 5
        file.createVariable("masked", "i4", "x", fill_value=-9)[:] = [5, 6]
        scaled = file.createVariable("scaled", "i2", "x")
        scaled.scale_factor = np.float32(0.5)
        scaled[:] = [1.5, 2]
    same(stored("whole"), np.array([[2**62 + 1], [-1]]))
    same(stored("unwritten"), np.array([[5], [np.nan]], "f4"))
    same(stored("masked"), np.array([[5.0], [6]]))
    same(stored("scaled"), np.array([[1.5], [2]], "f4"))


def test_matlab_arrays_have_their_class(stored, source):
    arrays = {"flags": limits("bool"), "singles": limits("float32"), "none": np.zeros((0, 3), "u2")}
    hdf5storage.savemat(str(source), arrays, appendmat=False, store_python_metadata=False)
    for name, values in arrays.items():
        same(stored(name), values)


def test_stored_keeps_the_rank_of_whole_rows(stored, source):
    cube, many = np.arange(24, dtype="i2").reshape(4, 2, 3), np.ones((1,) * 31 + (2,), "u1")
    with h5py.File(source, "w") as file:
        file["cube"], file["vector"], file["scalar"], file["many"] = cube, cube.ravel(), np.float32(2), many
    same(stored("cube"), cube)
    same(stored("cube", "--rows", "1:3"), cube[1:3])
    same(stored("cube", "--rows", "4:"), cube[4:])
    same(stored("cube", "--cols", "1:"), cube.reshape(4, 6)[:, 1:])
    same(stored("cube", "--transpose", "--rows", ":2"), cube.reshape(4, 6).T[:2])
    same(stored("vector"), cube.ravel())
    same(stored("scalar"), np.array(2, "f4"))
    same(stored("many"), many)


def test_a_named_type_refuses_what_it_cannot_hold(h5matrix, export, source):
    with h5py.File(source, "w") as file:
        file["x"] = [[0.1, 1], [300, 2]]
    same(np.load(export("x", ".npy", "--type", "float32")), np.array([[0.1, 1], [300, 2]], "f4"))
    same(np.load(export("x", ".npy", "--type", "uint8", "--cols", "1:2")), np.array([[1], [2]], "u1"))
    for suffix in ".npy", ".h5", ".h5ad", ".mat", ".nc":
        out = source.with_name("refused" + suffix)
        message = h5matrix("export", source, "x", out, "--type", "uint8", "--rows", "1:", status=1).stderr
        assert "300 does not fit uint8" in message and not out.exists()
    assert "outside the 2 rows" in h5matrix("export", source, "x", out, "--rows", "1:3", status=1).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "x.npy --rows 3",
        "x.npy --rows 3:2",
        "x.npy --cols=-1:",
        "x.npy --rows 0:4:2",
        "x.npy --type float16",
        "x.mtx --sparse",
        "x.nc --sparse",
        "x.mat --pack",
        "x.h5ad --pack",
    ],
)
def test_options_that_make_no_sense_are_wrong_usage(h5matrix, source, arguments):
    assert h5matrix("export", source, "x", *arguments.split(), status=2).stderr


def test_a_part_or_a_narrower_type_does_not_replace_its_source(h5matrix, source):
    with h5py.File(source, "w") as file:
        file["data"] = [[0.1, 1], [300, 2]]
    before = source.read_bytes()
    assert "left out" in h5matrix("export", source, "data", source, "--rows", "1:", status=1).stderr
    assert "digits of float64" in h5matrix("export", source, "data", source, "--type", "float32", status=1).stderr
    assert source.read_bytes() == before


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["int64", "uint8", "float32"])
def test_each_ecosystem_loads_the_stored_type(export, source, dtype):
    values = np.array([[1, 0, 2], [0, 3, 4]], dtype)
    with h5py.File(source, "w") as file:
        file["x"] = values
    for options, expected in (
        ((), values),
        (("--cols", "1:", "--gzip", 1, "--type", "float64"), values[:, 1:].astype("f8")),
    ):
        same(anndata.read_h5ad(export("x", ".h5ad", *options)).X, expected)
        same(hdf5storage.loadmat(str(export("x", ".mat", *options)))["data"], expected)
        with netCDF4.Dataset(export("x", ".nc", *options)) as file:
            same(file["data"][...].filled(), expected)


@pytest.mark.filterwarnings("error")
def test_matlab_and_netcdf_keep_the_rank_of_a_plain_dataset(export, source):
    cube = np.arange(24, dtype="i2").reshape(4, 2, 3)
    with h5py.File(source, "w") as file:
        file["cube"], file["flags"], file["vector"], file["scalar"] = cube, cube % 5 == 0, cube.ravel(), np.float32(2)
    for path, options, expected in [
        ("cube", ("--rows", "1:"), cube[1:]),
        ("cube", ("--gzip", 1), cube),
        ("cube", ("--transpose",), cube.reshape(4, 6).T),
        ("vector", (), cube.ravel()),
        ("scalar", (), np.array(2, "f4")),
    ]:
        in_matlab = expected if expected.ndim > 1 else expected.reshape(-1, 1)
        same(hdf5storage.loadmat(str(export(path, ".mat", *options)))["data"], in_matlab)
        with netCDF4.Dataset(export(path, ".nc", *options)) as file:
            same(np.asarray(file["data"][...]), expected)
    same(hdf5storage.loadmat(str(export("flags", ".mat")))["data"], cube % 5 == 0)


@pytest.mark.filterwarnings("error")
def test_a_part_of_anndata_keeps_its_names_and_stays_sparse(export, source):
    counts = scipy.sparse.csr_matrix(np.random.default_rng(1).poisson(0.6, (6, 5)).astype("f4"))
    obs = pd.DataFrame({"depth": np.arange(6, dtype="i2")}, index=list("abcdef"))
    anndata.AnnData(counts, obs, pd.DataFrame(index=list("vwxyz"))).write_h5ad(source)
    ranges, expected = ("--rows", "2:5", "--cols", ":3"), counts[2:5, :3].toarray()
    part = anndata.read_h5ad(export("X", ".h5ad", *ranges))
    same(part.X.toarray(), expected)
    pd.testing.assert_frame_equal(part.obs, obs[2:5])
    assert list(part.var_names) == ["v", "w", "x"]
    with h5py.File(export("X", ".mat", *ranges)) as file:
        arrays = tuple(file["data"][name][()] for name in ("data", "ir", "jc"))
        same(scipy.sparse.csc_matrix(arrays, (file["data"].attrs["MATLAB_sparse"], 3)).toarray(), expected.astype("f8"))


@pytest.mark.filterwarnings("error")
def test_a_part_of_a_netcdf_variable_keeps_its_dimensions(export, source):
    with netCDF4.Dataset(source, "w") as file:
        for name, values in {"time": [10, 20, 30], "station": [7, 8]}.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "i4", name)[:] = values
        file.createVariable("rain", "f4", ("time", "station"))[:] = np.arange(6).reshape(3, 2)
    with netCDF4.Dataset(export("rain", ".nc", "--rows", "1:", "--cols", "1:")) as file:
        assert file["data"].dimensions == ("time", "station")
        same(file["data"][...].filled(), np.array([[3], [5]], "f4"))
        assert (file["time"][:].tolist(), file["station"][:].tolist()) == ([20, 30], [8])
