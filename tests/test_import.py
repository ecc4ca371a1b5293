"""What `import` does for every format: inputs, storage, adding rows, and leaving OUT alone after a fault."""

import gzip

import anndata
import h5py
import netCDF4
import numpy as np
import pytest
import scipy.sparse
from importing import mtx, npy

X = np.arange(12.0).reshape(4, 3) % 5


def test_creates_or_adds_with_the_storage_that_is_asked_for(load):
    load.out.touch()
    load(npy(X), "npy", "/a/b/X", "--gzip=4", "--shuffle", "--fletcher32", "--chunks=2x3", "--type=int16")
    load(npy(X), "dat", "/a/plain")
    load(npy(X), "npy", "/sparse", "--sparse", way="gzip")
    load.refuses(npy(X), "npy", "out.h5: /a/plain: the name is taken; give another, or --append", path="/a/plain")
    load(npy(X + 1), "npy", "/a/plain", "--replace", way="pipe")
    with h5py.File(load.out) as file:
        x = file["a/b/X"]
        assert (x.compression_opts, x.shuffle, x.fletcher32, x.chunks, x.dtype) == (4, True, True, (2, 3), "i2")
        assert np.array_equal(x, X) and np.array_equal(file["a/plain"], X + 1)
        assert np.array_equal(anndata.io.read_elem(file["sparse"]).toarray(), X)
        # Chunks leave room for more rows, and still keep a small file small.
        assert file["a/plain"].chunks[0] > 500 and file["sparse/data"].chunks[0] > 500
    assert load.out.stat().st_size < 200_000


@pytest.mark.parametrize("options", [[], ["--gzip=1", "--chunks=3x2"], ["--sparse"]])
def test_any_format_adds_rows_to_what_any_other_wrote(load, options):
    coordinates = mtx(scipy.sparse.coo_array(X))
    parts = [(npy(X), "npy"), (coordinates, "mtx"), (npy(np.asfortranarray(X.astype(">i2"))), "npy"), (mtx(X), "mtx")]
    for content, ending in [*parts, (npy(X[:0]), "npy")]:
        load(content, ending, "/X", "--append", *options)
    load(coordinates, "mtx", "/S")
    load(npy(X), "npy", "/S", "--append", way="pipe")
    load.refuses(npy(X.T), "npy", "out.h5: /X: it", "--append", path="/X")
    load.refuses(npy(X.T), "npy", "it has 3 columns, and the input has 4", "--append", path="/S")
    load.refuses(npy(X), "npy", "and not float32", "--append", "--type=float32", path="/X")
    with h5py.File(load.out) as file:
        x = anndata.io.read_elem(file["X"]).toarray() if "--sparse" in options else file["X"][:]
        assert x.dtype == X.dtype and np.array_equal(x, np.vstack([X] * 4))
        assert np.array_equal(anndata.io.read_elem(file["S"]).toarray(), np.vstack([X] * 2))


def test_adds_rows_to_what_other_programs_wrote(load):
    with h5py.File(load.out, "w", libver="latest") as file:
        file.create_dataset("single", data=X, dtype="f4", maxshape=(None, 3), chunks=(3, 2), fillvalue=9)
        file.create_dataset("vector", data=[1], dtype="u1", maxshape=(None,), compression="lzf")
        file.create_dataset("complex", data=[1j], maxshape=(None,))
        file["fixed"] = X
    load(npy(X), "npy", "/single", "--append")
    load(npy(X / 10), "npy", "/single", "--append", warning="/single: some values were rounded")
    load(npy(X / 10), "npy", "/single", "--append", "--type=float32")
    load(npy(X[:, :1]), "npy", "/vector", "--append")
    load(npy(np.array([2j])), "npy", "/complex", "--append")
    load.refuses(npy(np.array([7, 300])), "npy", "300 does not fit uint8", "--append", path="/vector")
    load.refuses(npy(np.array([2j])), "npy", "cannot be stored as", "--append", path="/vector")
    load.refuses(npy(np.array(1)), "npy", "does not hold rows", "--append", path="/vector")
    load.refuses(npy(X), "npy", "cannot grow", "--append", path="/fixed")
    with h5py.File(load.out) as file:
        assert np.array_equal(file["single"], np.vstack([X, X, X / 10, X / 10]).astype("f4"))
        assert list(file["vector"]) == [1, *X[:, 0]] and list(file["complex"]) == [1j, 2j]


def test_adds_records_to_netcdf_and_leaves_an_anndata_whole(load):
    with netCDF4.Dataset(load.out, "w") as file:
        file.createDimension("time", None)
        file.createDimension("x", 3)
        packed = file.createVariable("packed", "i2", ("time", "x"), fill_value=-1)
        packed.scale_factor = 0.5
        packed[:] = X
    load(npy(np.array([[1.5, np.nan, 2]])), "npy", "/packed", "--append")
    for _ in "created", "extended":
        load(b"a,1,2\n", "csv", "/named", "--append", warning="the names of its rows are not kept")
    with netCDF4.Dataset(load.out) as file:
        assert file["packed"][:].tolist() == [*X.tolist(), [1.5, None, 2]]
        assert file["named"][:].tolist() == [[1, 2]] * 2
    anndata.AnnData(scipy.sparse.csr_matrix(X)).write_h5ad(load.out)
    load.refuses(npy(X), "npy", "obs", "--append", path="/X")


def test_a_bad_file_changes_nothing(load):
    # The fault comes after many chunks have been written.
    tall = npy(np.ones((40_000, 128)))
    lines = b"%%MatrixMarket matrix coordinate real general\n2 128 3\n1 1 1\n2 2 2\n"
    damaged = bytearray(gzip.compress(npy(X)))
    damaged[-6] ^= 1
    for _ in "OUT is missing", "OUT exists":
        load.refuses(tall[:-1], "npy", "standard input: the array needs", "--append", path="/X", way="pipe")
        load.refuses(lines, "mtx", "in.mtx: line 2 announces 3 entries", "--append", path="/X")
        load.refuses(bytes(damaged), "npy.gz", "the gzip stream is damaged")
        load.refuses(gzip.compress(npy(X))[:-3], "npy.gz", "the gzip stream ends early")
        load(npy(np.ones((3, 128))), "npy", "/X", "--append")
    load.refuses(b"PK\3\4", "npz", "zip archive")
    load.refuses(load.out.read_bytes(), "h5", "an HDF5 file already")
    load.refuses(b"1,2\n", "csv", "not a .npy file", "--format=npy")
    load.out.write_text("notes")
    load.refuses(npy(X), "npy", "out.h5: ")


def test_an_unknown_ending_and_impossible_options_are_wrong_usage(load):
    assert "the ending .xls does not tell the format" in load(b"1,2\n", "xls", "/X", status=2)
    assert "do not apply" in load(npy(X), "npy", "/X", "--has-header", status=2)
    for option in "--decimal", "--thousands", "--delimiter", "--encoding":
        assert option in load(b"1,2\n", "csv", "/X", option, "x", status=2)
    assert not load.out.exists()
