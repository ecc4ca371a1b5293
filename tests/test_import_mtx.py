"""`import` from Matrix Market, as SciPy reads it."""

import io

import anndata
import h5py
import numpy as np
import scipy.io
import scipy.sparse
from importing import mtx

RANDOM = np.random.default_rng(0)


def text(banner, *lines):
    return "\n".join([f"%%MatrixMarket matrix {banner}", *lines]).encode()


def assert_as_scipy(load, path, content):
    expected = scipy.io.mmread(io.BytesIO(content), spmatrix=False)
    with h5py.File(load.out) as file:
        if scipy.sparse.issparse(expected):
            found, expected = anndata.io.read_elem(file[path]), expected.tocsr()
            assert np.array_equal(found.indptr, expected.indptr) and np.array_equal(found.indices, expected.indices)
            assert np.array_equal(found.data, expected.data)
        else:
            found = file[path][:]
            assert np.array_equal(found, expected)
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)


def test_every_form_field_and_symmetry(load):
    whole = RANDOM.integers(-(2**61), 2**61, (6, 6)) * (RANDOM.random((6, 6)) < 0.4)
    contents = [mtx(scipy.sparse.coo_array(np.array([[2**64 - 1, 0]], "u8")))]
    for x in whole, whole / 7e15:
        for symmetry, y in ("general", x[:, :4]), ("symmetric", x + x.T), ("skew-symmetric", x - x.T):
            contents += [mtx(y, symmetry=symmetry), mtx(scipy.sparse.coo_array(y), symmetry=symmetry)]
            contents += [mtx(scipy.sparse.coo_array(y), symmetry=symmetry, field="pattern")] * (x is whole)
    for number, content in enumerate(contents):
        load(content, "mtx", str(number), way=["file", "gzip", "pipe"][number % 3])
        assert_as_scipy(load, str(number), content)


def test_many_entries_in_any_order_with_repeats_and_zeros(load):
    cells = RANDOM.integers(1, [900, 700, 9], (300_000, 3)) - [0, 0, 1]
    lines = [f"{row} {col} {value}" for row, col, value in cells.tolist()]
    content = text("coordinate integer general", f"300000 700 {len(lines)}", *lines)
    load(content, "mtx", "/X")
    assert_as_scipy(load, "/X", content)
    lines[250_000] = "1 701 1"
    content = text("coordinate integer general", f"900 700 {len(lines)}", *lines)
    load.refuses(content, "mtx", 'line 250003: the column is "701", and must be a whole number from 1 to 700')


def test_files_as_other_programs_write_them(load):
    lines = [
        "%" + "long " * 2000,
        "",
        "  2\t3  4 ",
        "+1 1 1.5D+01",
        "% note",
        "",
        "2 3\t-.25d0 ",
        "1 2 inf",
        "2 1 3",
        "",
    ]
    content = b"\xef\xbb\xbf" + text("Coordinate REAL General", *lines, "").replace(b"\n", b"\r\n")
    load(content, "txt", "/real")
    load(text("array integer general", "3 1", "9007199254740993.0", "1e18", "-0"), "mtx", "/whole")
    load(text("array real general", "1 1", "9007199254740993"), "mtx", "/exact", "--type=int64")
    load(text("array real general", "0 4"), "mtx", "/none")
    load(text("array real skew-symmetric", "1 1"), "mtx", "/zero")
    load(text("coordinate real general", "0 0 0"), "mtx", "/empty")
    load(text("coordinate pattern general", "2 4000000000 1", "2 4000000000"), "mtx", "/wide", "--type=bool")
    with h5py.File(load.out) as file:
        assert anndata.io.read_elem(file["real"]).toarray().tolist() == [[15, np.inf, 0], [3, 0, -0.25]]
        assert file["whole"][:, 0].tolist() == [2**53 + 1, 10**18, 0] and file["exact"][0, 0] == 2**53 + 1
        assert (file["none"].shape, anndata.io.read_elem(file["empty"]).shape) == ((0, 4), (0, 0))
        assert file["zero"][:].tolist() == [[0]]
        assert (file["wide/indices"][0], file["wide/data"].dtype) == (3_999_999_999, bool)


def test_a_fault_is_named_with_its_line(load):
    real, integer = "coordinate real general", "coordinate integer general"
    for content, cause in [
        (b"1 1 1\n", "line 1: Matrix Market starts with"),
        (text("coordinate real"), "line 1: the banner needs four words"),
        (text("coordinate complex general", "1 1 0"), "line 1: complex"),
        (text(real, "%"), "ends before the line with the size"),
        (text(real, "%", "2 2"), 'line 3: "2 2" is not the counts of rows, columns and entries'),
        (text("array real symmetric", "2 3"), "line 2: a matrix with symmetry is square"),
        (text(real, "2 2 1", "1 1 1", "", "2 2 2"), "line 5: there are more entries than the 1 of line 2"),
        (text(real, "2 2 1", "0 1 1"), 'line 3: the row is "0"'),
        (text(real, "2 2 1", "1 1"), 'line 3: "1 1" is not a row, a column and a value'),
        (text(real, "2 2 1", "1 1 1,5"), 'line 3: "1,5" is not a number'),
        (text(real, "2 2 1", "1 1 1e999"), 'line 3: "1e999" does not fit float64'),
        (text(integer, "2 2 1", "1 1 1.5"), 'line 3: "1.5" does not fit int64'),
        (text(integer, "2 2 1", f"1 1 {2**63}"), "does not fit int64"),
        (text(integer, "2 2 2", f"1 1 {2**62}", f"1 1 {2**62}"), "the sum of the entries"),
        (text("coordinate real skew-symmetric", "2 2 1", "2 2 1"), "line 3: the diagonal"),
        (text("array real general", "2 1", "1 2"), 'line 3: "1 2" is not one value'),
        (text(real, f"9 9 {10**18}", "1 1 1"), "the file ends after 1"),
        (text(real, f"{10**15} {10**15} 1", "1 1 1"), "exceeds the 4294967295 rows and columns"),
        (text("array real general", f"{10**8} {10**8}", "1"), "the file ends after 1"),
    ]:
        load.refuses(content, "mtx", cause)
