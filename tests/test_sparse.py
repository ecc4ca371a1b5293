"""Sparse groups in both directions, with SciPy and AnnData as the judges."""

import anndata
import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse


def store(path, encoding, shape, **arrays):
    with h5py.File(path, "w") as file:
        group = file.create_group("x")
        group.attrs.update({"encoding-type": encoding, "encoding-version": "0.1.0", "shape": shape})
        for name, values in arrays.items():
            group.create_dataset(name, data=values, compression="gzip")
    return path


def untidy(random, order, shape, entries):
    """Unsorted and repeated indices, stored zeros, and repeats that cancel."""
    lines, length = shape if order == "csr" else shape[::-1]
    pointers = np.sort(np.append(random.integers(0, entries + 1, lines - 1), [0, entries]))
    return random.integers(-2, 3, entries), random.integers(0, length, entries), pointers


@pytest.mark.parametrize("order", ["csr", "csc"])
@pytest.mark.parametrize(
    ("shape", "entries", "index_type"),
    [((5, 7), 20, "u1"), ((300, 200), 40_000, ">i4"), ((1, 9), 0, "u8"), ((2000, 1500), 2_500_000, "i8")],
)
def test_untidy_storage_reads_as_scipy_sums_it(h5matrix, tmp_path, order, shape, entries, index_type):
    values, indices, pointers = untidy(np.random.default_rng(entries), order, shape, entries)
    arrays = {"data": values.astype("i1"), "indices": indices.astype(index_type), "indptr": pointers.astype(index_type)}
    source = store(tmp_path / "in.h5", f"{order}_matrix", shape, **arrays)
    expected = getattr(scipy.sparse, f"{order}_matrix")((values, indices, pointers), shape).toarray()

    h5matrix("export", source, "x", tmp_path / "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)
    h5matrix("export", source, "x", tmp_path / "out.mtx", "--transpose")
    listed = scipy.io.mmread(tmp_path / "out.mtx")
    assert listed.nnz == np.count_nonzero(expected)
    np.testing.assert_array_equal(listed.toarray(), expected.T)

    h5matrix("export", source, "x", tmp_path / "out.h5", "--sparse", "--pack")
    with h5py.File(tmp_path / "out.h5") as file:
        loaded = anndata.io.read_elem(file["data"])
    assert (loaded.format, loaded.dtype, loaded.nnz) == (order, "int8", np.count_nonzero(expected))
    assert loaded.has_canonical_format
    np.testing.assert_array_equal(loaded.toarray(), expected)


@pytest.mark.parametrize("shape", [(40, 30), (0, 4), (4, 0), (3000, 700)])
def test_anndata_loads_a_dense_matrix_written_as_sparse(h5matrix, tmp_path, shape):
    random = np.random.default_rng(1)
    values = random.choice([0, 0, 0, -0.0, 0.1, np.nan], shape)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["x"] = values
    h5matrix("export", tmp_path / "in.h5", "x", tmp_path / "out.h5", "--sparse")
    with h5py.File(tmp_path / "out.h5") as file:
        loaded = anndata.io.read_elem(file["data"])
    assert (loaded.format, loaded.nnz) == ("csr", np.count_nonzero(values))
    np.testing.assert_array_equal(loaded.toarray(), values, strict=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"indptr": [0, 2, 1, 3]}, "/x/indptr: pointer 2 is 1, less than the 2 before it"),
        ({"indptr": [0, 1, 2, 4]}, "/x/indptr: pointer 3 is 4, outside the 3 entries"),
        ({"indptr": [0, -1, 2, 3]}, "/x/indptr: pointer 1 is -1, outside the 3 entries"),
        ({"indptr": np.array([0, 1, 2**64 - 1, 3], "u8")}, "/x/indptr: pointer 2 is 18446744073709551615, outside"),
        ({"indptr": [1, 1, 2, 3]}, "/x/indptr: pointer 0 is 1 instead of 0"),
        ({"indptr": [0, 1, 3]}, "/x/indptr: there are 3 pointers, but 3 rows need 4"),
        ({"indices": [0, 4, 1]}, "/x/indices: index 1 is 4, outside the 4 columns"),
        ({"indices": [0, 1, -1]}, "/x/indices: index 2 is -1, outside the 4 columns"),
        ({"indices": [2**32, 1, 1]}, "/x/indices: index 0 is 4294967296, outside the 4 columns"),
        ({"indices": [0, 1.5, 1]}, "/x/indices: index 1 is 1.5, outside the 4 columns"),
        ({"data": [1.0, 2.0]}, "/x/data: there are 2 values, but /x/indices has 3 indices"),
        ({"data": [b"a", b"b", b"c"]}, "/x/data: the elements are not numbers"),
    ],
)
def test_broken_arrays_are_named_with_the_position(h5matrix, tmp_path, change, message):
    arrays = {"data": [1.0, 2.0, 3.0], "indices": [0, 3, 1], "indptr": [0, 1, 2, 3]} | change
    source = store(tmp_path / "in.h5", "csr_matrix", (3, 4), **arrays)
    for out, flags in ("out.npy", []), ("out.mtx", []), ("out.h5", ["--sparse"]):
        assert f"in.h5: {message}" in h5matrix("export", source, "x", tmp_path / out, *flags, status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.h5"]
