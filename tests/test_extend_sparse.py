"""Rows are added to CSR groups, and CSR rows to anything, with anndata, SciPy and h5py as the judges."""

import os

import anndata
import h5py
import numpy as np
import pytest
import scipy.sparse
from driving import WriterError
from libhdf5 import check_with_old
from probing import assert_values, at

SEEDS = range(*map(int, os.environ.get("H5MATRIX_SEEDS", "0:4").split(":")))
X = np.array([[1.0, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4]])
MORE = np.array([[0, 0, 0, 5.0], [6, 7, 0, 0]])


def csr(values):
    matrix = scipy.sparse.csr_matrix(values)
    return [matrix.shape, matrix.indptr.tolist(), matrix.indices.tolist(), matrix.data.tolist()]


def by_anndata(path, values=X, libver="earliest", **storage):
    with h5py.File(path, "w", libver=libver) as file:
        anndata.io.write_elem(file, "X", scipy.sparse.csr_matrix(values), dataset_kwargs=storage)


def by_hand(path, attributes=None, most=None, **changes):
    matrix = scipy.sparse.csr_matrix(X)
    with h5py.File(path, "w") as file:
        group = file.create_group("X")
        group.attrs.update(attributes or {"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": X.shape})
        for name, values in (
            {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr} | changes
        ).items():
            group.create_dataset(name, data=values, maxshape=((most or {}).get(name),), chunks=(3,))


def anndata_appends(path, values, name="X"):
    with h5py.File(path, "a") as file:
        anndata.io.sparse_dataset(file[name]).append(scipy.sparse.csr_matrix(values))


def check(path, *blocks, name="X"):
    expected = np.vstack(blocks)
    with h5py.File(path) as file:
        loaded = anndata.io.sparse_dataset(file[name]).to_memory()
        assert len(file[name]["data"]) == len(file[name]["indices"]) >= loaded.indptr[-1]
    np.testing.assert_array_equal(loaded.toarray(), expected)
    assert_values(at(path, name), expected)
    check_with_old(path)


def extend(out, path, *blocks):
    out.open(path)
    out.extend("/X")
    for block in blocks:
        out.append_csr("/X", csr(block))
    out.commit()


@pytest.mark.parametrize("libver", ["earliest", "v110"])
@pytest.mark.parametrize("storage", [{}, {"compression": "gzip", "shuffle": True}, {"compression": "lzf"}])
def test_anndata_and_we_take_turns(out, target, libver, storage):
    by_anndata(target, X.astype("f4"), libver, **storage)
    extend(out, target, MORE)
    anndata_appends(target, X)
    out.open(target)
    out.extend("/X")
    out.append_rows("/X", MORE)
    out.commit()
    with h5py.File(target) as file:
        loaded = anndata.io.read_elem(file["X"])
    assert loaded.dtype == "f4" and loaded.has_canonical_format
    np.testing.assert_array_equal(loaded.toarray(), np.vstack([X, MORE, X, MORE]))


def test_a_group_of_h5sparse_keeps_its_form_and_can_be_extended_after_anndata(out, target):
    by_hand(target, {"h5sparse_format": np.bytes_("csr"), "h5sparse_shape": X.shape})
    extend(out, target, MORE)
    with h5py.File(target, "a") as file:
        assert file["X"].attrs["h5sparse_shape"].tolist() == [5, 4] and "shape" not in file["X"].attrs
        file["X"].attrs["h5sparse_format"] = "csr"
    anndata_appends(target, X)
    extend(out, target, MORE)
    check(target, X, MORE, X, MORE)


@pytest.mark.parametrize("options", [{}, {"gzip": 1}, {"pack": True}, {"max_shape": [None, 4]}])
@pytest.mark.parametrize("first", [X, X[:0], X[1:2]], ids=["some", "no rows", "no entries"])
def test_what_we_write_can_be_extended_at_once_and_later(out, target, first, options):
    out.create(target)
    out.write("/X", first, sparse=True, **options)
    out.extend("/X")
    out.append_csr("/X", csr(MORE))
    out.commit()
    anndata_appends(target, X)
    extend(out, target, MORE)
    check(target, first, MORE, X, MORE)
    with h5py.File(target) as file:
        assert file["X/indptr"].dtype == ("i8" if "max_shape" in options else "i4")


def test_a_copy_can_be_extended_before_it_is_committed(out, source, target):
    by_anndata(source, compression="gzip")
    out.create(target)
    out.copy(source, "/X", "/X")
    out.extend("/X")
    out.append_rows("/X", MORE)
    out.commit()
    check(target, X, MORE)


def test_a_sparse_stream_goes_on_through_checkpoints_and_moves(out, target):
    out.open(target)
    out.stream("/X", [None, [4]], sparse=True, gzip=1)
    out.checkpoint()
    check(target, X[:0])
    out.append_csr("/X", csr(X))
    out.rename("/X", "/log/X")
    out.checkpoint()
    check(target, X, name="log/X")
    out.extend("/log/X")
    out.append_rows("/log/X", MORE)
    out.append_csr("/X", csr(X))
    out.checkpoint()
    check(target, X, MORE, X, name="log/X")
    out.append_csr("/X", csr(X))
    out.delete("/log")
    out.checkpoint()
    with pytest.raises(WriterError, match="Closed.*deleted"):
        out.append_csr("/X", csr(X))
    out.commit()


def test_a_sparse_stream_needs_the_rows_that_it_declares(out, target):
    for rows in 3, 4:
        out.create(target)
        out.stream("/X", [rows, [4]], sparse=True)
        out.append_csr("/X", csr(X))
        with pytest.raises(WriterError, match=f"/X: 5 rows are more than the {rows} that were declared"):
            out.append_rows("/X", MORE)
        if rows == 3:
            out.commit()
    out.checkpoint()
    out.drop_handles()
    out.checkpoint()
    with pytest.raises(WriterError, match="/X: only 3 of the 4 rows were given"):
        out.commit()
    check(target, X)


@pytest.mark.parametrize("spare", [1, 3, 20])
def test_entries_beyond_the_last_pointer_are_overwritten(out, target, spare):
    by_hand(target, data=[1.0, 2, 3, 4] + [9] * spare, indices=[0, 2, 1, 3] + [0] * spare)
    extend(out, target, MORE[:1], MORE[1:])
    extend(out, target, X)
    check(target, X, MORE, X)


def test_a_last_pointer_that_is_too_low_does_not_cost_earlier_rows_their_entries(out, target):
    by_hand(target, indptr=[0, 2, 2, 0])
    out.open(target)
    with pytest.raises(WriterError, match="Corrupt.*/X/indptr: the last pointer is 0, but an earlier one is 2"):
        out.extend("/X")
    out.abort()


def test_values_that_are_the_indices_too_take_no_rows(out, target):
    by_hand(target)
    with h5py.File(target, "a") as file:
        del file["X/data"]
        file["X/data"] = file["X/indices"]
    out.open(target)
    with pytest.raises(WriterError, match="/X: two of its arrays are one dataset"):
        out.extend("/X")
    out.abort()


@pytest.mark.parametrize(
    ("changes", "rows", "message"),
    [
        ({"data": np.array([1, 2, 3, 4], "u1")}, [[1, 0, 0, 0], [0, 300, 0, 0]], "/X/data: the value 300"),
        ({"data": np.array([1, 2, 3, 4], ">i4")}, [[0.5, 0, 0, 0]], "/X/data: the value 0.5"),
        ({"indptr": np.array([0, 2, 2, 4], "i1")}, np.ones((31, 4)), "/X: the pointer 128 does not fit 8-bit"),
        ({"most": {"data": 7}}, [[1, 1, 1, 1]], "/X/data: 8 rows are more than the 7"),
        ({"most": {"indptr": 6}}, np.zeros((3, 4)), "/X/indptr: 7 rows are more than the 6"),
        ({}, [[1, 2, 3]], "does not hold rows of 4 cells"),
    ],
)
def test_rows_that_are_refused_add_nothing(out, target, changes, rows, message):
    by_hand(target, **changes)
    out.open(target)
    out.extend("/X")
    for call, block in (out.append_csr, csr(rows)), (out.append_rows, np.array(rows, float)):
        with pytest.raises(WriterError, match=message):
            call("/X", block)
    out.append_csr("/X", csr(MORE))
    out.commit()
    assert_values(at(target, "X"), np.vstack([X, MORE]))


def test_a_column_that_the_indices_cannot_hold_is_refused(out, target):
    by_hand(target, {"encoding-type": "csr_matrix", "shape": [3, 300]}, indices=np.array([0, 2, 1, 3], "u1"))
    out.open(target)
    out.extend("/X")
    with pytest.raises(WriterError, match="the column 256 does not fit 8-bit"):
        out.append_rows("/X", np.eye(300)[255:257])
    out.append_rows("/X", np.eye(300)[255:256])
    out.commit()
    check(target, np.pad(X, [(0, 0), (0, 296)]), np.eye(300)[255:256])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"attributes": {"encoding-type": "csc_matrix", "shape": [4, 3]}}, "only AnnData's CSR groups.*as CSR"),
        ({"attributes": {"encoding-type": "csr_matrix", "shape": [3, -4]}}, "Corrupt.*counts of rows and columns"),
        ({"attributes": {"encoding-type": "csr_matrix"}}, "Corrupt.*counts of rows and columns"),
        ({"most": {"indptr": 4}}, "/X/indptr: this array cannot grow; to add rows"),
        ({"indptr": [0.0, 2, 2, 4]}, "/X/indptr: an array of .*float"),
        ({"indptr": [0, 2, 4]}, "3 pointers, but 3 rows need 4"),
        ({"indptr": [0, 2, 2, 5]}, "pointer 3 is 5, outside the 4 entries"),
        ({"indptr": [0, 2, 2, -1]}, "/X/indptr: the value -1"),
        ({"data": [1.0, 2, 3]}, "3 values, but 4 indices"),
    ],
)
def test_groups_that_take_no_rows_are_refused(out, target, changes, message):
    by_hand(target, **changes)
    before = target.read_bytes()
    out.open(target)
    with pytest.raises(WriterError, match=message):
        out.extend("/X")
    with pytest.raises(WriterError, match="/X: a sparse matrix takes no tiles"):
        out.update("/X")
    out.commit()
    assert target.read_bytes() == before


@pytest.mark.parametrize("row_shape", [(4,), (2, 2), ()])
def test_sparse_rows_go_into_a_dense_dataset(out, target, row_shape):
    cols = int(np.prod(row_shape))
    with h5py.File(target, "w") as file:
        first = X[:, :cols].reshape(3, *row_shape)
        file.create_dataset("X", data=first, dtype="i2", maxshape=(None, *row_shape), fillvalue=9)
    out.open(target)
    out.extend("/X")
    for block, message in (np.ones((1, 5)), "does not hold rows"), (np.full((1, cols), 1e6), "does not fit int16"):
        with pytest.raises(WriterError, match=message):
            out.append_csr("/X", csr(block))
    out.append_csr("/X", csr(MORE[:, :cols]))
    out.commit()
    with h5py.File(target) as file:
        np.testing.assert_array_equal(file["X"], np.vstack([X, MORE])[:, :cols].reshape(5, *row_shape))


@pytest.mark.parametrize("options", [{}, {"sparse": True}])
def test_rows_without_columns_are_counted(out, target, options):
    out.create(target)
    out.stream("/X", [None, [0]], **options)
    out.append_csr("/X", csr(X[:, :0]))
    out.append_rows("/X", MORE[:, :0])
    out.commit()
    assert at(target, "X")["shape"] == [5, 0]


def test_only_uns_of_an_anndata_grows_on_its_own(capfd, target, request):
    out = request.getfixturevalue("out")
    anndata.AnnData(scipy.sparse.csr_matrix(X), uns={"own": scipy.sparse.csr_matrix(X)}).write_h5ad(target)
    out.open(target)
    out.extend("/uns/own")
    out.append_rows("/uns/own", MORE)
    out.commit()
    assert anndata.read_h5ad(target).uns["own"].shape == (5, 4) and not capfd.readouterr().err
    with pytest.raises(WriterError, match="/X: nothing was committed"):
        extend(out, target, MORE)
    check(target, X)


def test_the_cost_of_a_checkpoint_follows_its_rows(out, target):
    first = scipy.sparse.random(4000, 100, density=0.5, rng=1)
    by_anndata(target, first, compression="gzip")
    out.open(target)
    out.extend("/X")
    sizes = []
    for _ in range(21):
        out.append_rows("/X", np.eye(100)[:1])
        out.checkpoint_without_sync()
        sizes.append(target.stat().st_size)
    out.commit()
    assert sizes[-1] - sizes[0] < 20 * 1000
    with h5py.File(target) as file:
        assert anndata.io.read_elem(file["X"]).nnz == first.nnz + 21


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mixed_sequence(out, target, seed):
    random = np.random.default_rng(seed)

    def block():
        shape = (random.choice([0, 1, 3, 120]), 30)
        return random.integers(1, 100, shape) * (random.random(shape) < random.choice([0, 0.1, 0.9])) * 1.0

    blocks = [np.eye(30)]
    if seed % 2:
        by_anndata(target, blocks[0], random.choice(["earliest", "v110"]), compression="gzip", chunks=(29,))
    else:
        out.create(target)
        out.write("/X", blocks[0], sparse=True, **random.choice([{}, {"pack": True}, {"max_shape": [None, 30]}]))
        out.commit()
    for _ in range(4):
        saved = len(blocks)
        out.open(target)
        out.extend("/X")
        for step in random.integers(0, 6, 10):
            if step < 4:
                blocks.append(block())
                out.append_csr("/X", csr(blocks[-1])) if step % 2 else out.append_rows("/X", blocks[-1])
            elif step == 4:
                out.checkpoint_without_sync()
                saved = len(blocks)
            else:
                out.drop_handles()
                out.extend("/X")
        if random.random() < 0.3:
            out.abort()
            del blocks[saved:]
        else:
            out.commit_without_sync()
        blocks.append(block())
        anndata_appends(target, blocks[-1])
    check(target, *blocks)
