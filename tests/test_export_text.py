"""Exports to text and to streams: names, tables and formulas. pandas, NumPy and SciPy read them back."""

import csv
import gzip
import io
import subprocess

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from anndata.io import write_elem
from systems import as_csv

ODD_NAMES = [
    "a,b",
    'say "hi"',
    "two\nlines",
    " padded ",
    "semi;colon",
    "tab\there",
    "é✓",
    "",
    "NA",
    "007",
    "-5",
    "'tis",
]
FORMULAS = ["=1+1", "+x", "-2+3", "@SUM(A1)", "\tx", "\rx", "'=1+1", "''@"]


@pytest.fixture
def export(command, source):
    """Exports from the source to standard output without a warning, and gives the bytes."""

    def run(path, *options):
        done = subprocess.run([command, "export", source, path, "-", *options], capture_output=True, timeout=120)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    return run


def cells(text, delimiter=","):
    return list(csv.reader(io.StringIO(text.decode(), newline=""), delimiter=delimiter))


def write_named(source, values, rows, cols):
    with h5py.File(source, "w") as file:
        file["x"] = values
        for axis, names in enumerate([rows, cols]):
            scale = file.create_dataset(f"axis{axis}", data=names, dtype=h5py.string_dtype())
            file["x"].dims[axis].attach_scale(scale)


def test_names_and_numbers_are_written_as_pandas_does(export, source):
    frame = pd.DataFrame(np.arange(12).reshape(4, 3) + 0.5, list("abcd"), ["x", "y,z", "2020"])
    write_named(source, frame.to_numpy(), list(frame.index), list(frame.columns))
    with h5py.File(source, "a") as file:
        file["bare"] = frame.to_numpy()
    bare = pd.DataFrame(frame.to_numpy())
    for path, expected in ("x", frame), ("bare", bare):
        for options, part in [
            ("", expected),
            ("--transpose --rows 1: --cols 1:3", expected.T.iloc[1:, 1:3]),
            ("--rows :0", expected.iloc[:0]),
            ("--cols :0", expected.iloc[:, :0]),
        ]:
            text = export(path, "--names", *options.split())
            # Only quotes tell a header of numbers from a row.
            assert cells(text) == cells(as_csv(part).encode()) if path == "bare" else text.decode() == as_csv(part)
    assert export("bare", "--names", "--format", "tsv").startswith(b'""\t"0"\t"1"\t"2"\n0\t0.5\t')
    assert export("x", "--names", "--cols", "2:").startswith(b'"","2020"\na,2.5\n')


@pytest.mark.parametrize(("kind", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_text_stays_what_it_is_and_no_formula(export, source, kind, delimiter):
    names, expected = ODD_NAMES + FORMULAS, ODD_NAMES + ["'" + text for text in FORMULAS]
    write_named(source, -np.eye(len(names)), names, names)
    with h5py.File(source, "a") as file:
        write_elem(file, "frame", pd.DataFrame({"=a": names, "b": pd.Categorical(names)}, index=names))
    header, *rows = cells(export("x", "--names", "--format", kind), delimiter)
    assert header[1:] == [row[0] for row in rows] == expected and rows[0][1] == "-1"
    table = cells(export("frame", "--names", "--format", kind), delimiter)
    assert table == [["", "'=a", "b"], *([text] * 3 for text in expected)]


@pytest.mark.parametrize("shape", [(9000, 5), (2, 40_000)])
def test_pieces_join_up_in_every_format(h5matrix, source, shape):
    values = np.random.default_rng(1).integers(-2, 3, shape) / 4
    rows, cols = ([f"n{index}" for index in range(extent)] for extent in shape)
    write_named(source, values, rows, cols)
    for name, *options in ["x.tsv.gz", "--names"], ["x.npy.gz"], ["x.mtx"], ["x.mtx.gz", "--gzip", 1]:
        h5matrix("export", source, "x", source.with_name(name), *options)
    text, array, entries = (gzip.decompress(source.with_name(f"x.{n}.gz").read_bytes()) for n in ("tsv", "npy", "mtx"))
    header, *lines = cells(text, "\t")
    assert header[1:] == cols and [line[0] for line in lines] == rows
    np.testing.assert_array_equal(np.array([line[1:] for line in lines], float), values)
    np.testing.assert_array_equal(np.load(io.BytesIO(array)), values)
    np.testing.assert_array_equal(scipy.io.mmread(io.BytesIO(entries), spmatrix=False).toarray(), values)
    assert entries == source.with_name("x.mtx").read_bytes()


def test_standard_output_takes_any_format_and_may_close(command, export, h5matrix, source):
    values = scipy.sparse.random_array((300, 400), density=0.1, format="csc", rng=1)
    with h5py.File(source, "w") as file:
        write_elem(file, "x", values)
    assert (scipy.io.mmread(io.BytesIO(export("x", "--format", "mtx")), spmatrix=False) != values).nnz == 0
    with h5py.File(io.BytesIO(export("x", "--format", "h5", "--pack"))) as file:
        np.testing.assert_array_equal(file["data"], values.toarray())
    nothing = export("x", "--rows", ":0", "--gzip", "1")
    assert nothing and gzip.decompress(nothing) == b""
    arguments = [command, "export", source, "x", "-"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr and process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    for wrong in "x.npy --names", "x.nc --names", "x.h5.gz", "x.gz", "x.csv --gzip 1", "x.csv.gz --shuffle":
        assert h5matrix("export", source, "x", *wrong.split(), status=2).stderr


def test_an_anndata_frame_has_all_its_columns(export, h5matrix, source):
    columns = {
        "depth": np.array([1, 0.1, np.nan], "f4"),
        "id": [2**62 + 1, -1, 0],
        "donor": ["a", "b,c", "d"],
        "kind": pd.Categorical(["T", None, "B"]),
        "batch": pd.Categorical([3, 1, 3]),
        "count": pd.array([7, None, 2], "Int16"),
        "passed": [True, False, True],
    }
    obs = pd.DataFrame(columns, index=["c1", "c2", "c3"])
    anndata.AnnData(np.eye(3), obs.copy()).write_h5ad(source)
    assert export("obs", "--names").decode() == as_csv(obs)
    assert export("obs").decode() == as_csv(obs, header=False, index=False)
    assert export("obs", "--names", "--rows", "1:", "--cols", "2:4").decode() == as_csv(obs.iloc[1:, 2:4])
    assert export("obs", "--cols", "3:4") == b'T\n""\nB\n'
    assert export("obs", "--cols", "4:", "--type", "float32") == b"3,7.0,1.0\n1,,0.0\n3,2.0,1.0\n"
    assert 'column "id"' in h5matrix("export", source, "obs", "-", "--type", "int8", "--cols", "1:", status=1).stderr
    for name, *options in ["x.npy"], ["x.mtx"], ["x.h5"], ["x.mat"], ["x.csv", "--transpose"]:
        warnings = h5matrix("export", source, "obs", source.with_name(name), *options).stderr
        assert 'left out: "donor", "kind", "batch"' in warnings
    assert "another file" in h5matrix("export", source, "obs", source, "--format", "csv", status=1).stderr


@pytest.mark.filterwarnings("ignore::pandas.errors.PerformanceWarning")
@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_a_pandas_frame_has_its_dates(export, source, layout):
    columns = {
        "day": pd.to_datetime(["2024-02-29", None, "1969-12-31"]),
        "time": pd.to_datetime(["2024-02-29 12:00:00.000", "1960-01-01 00:00:00.250", None]),
        "zoned": pd.to_datetime(["2024-02-29", "2024-03-01", "2024-03-02"], utc=True),
        "span": pd.to_timedelta(["1 days 02:03:04", "-1s", None]),
        "town": ["Oslo", None, "Lima"],
        "x": [1.0, 2.5, np.nan],
    }
    frame = pd.DataFrame(columns, index=pd.date_range("2020-01-01", periods=3))
    frame.to_hdf(source, key="frame", format=layout)
    assert export("frame", "--names").decode() == as_csv(frame)


def test_records_are_a_matrix_as_long_as_they_are_numbers(export, h5matrix, source):
    colour = h5py.enum_dtype({"red": 4, "blue": 9}, "u1")
    with h5py.File(source, "w") as file:
        file["people"] = np.array([(b"ann", 31), (b"bo", 47)], [("name", "S3"), ("age", "u1")])
    assert export("*", "--names") == b",name,age\n0,ann,31\n1,bo,47\n"
    assert "not a number" in h5matrix("export", source, "people", source.with_name("x.npy"), status=1).stderr
    with h5py.File(source, "a") as file:
        file["numbers"] = np.array([(3, 0.1, True)], [("n", "i8"), ("x", "f4"), ("ok", "?")])
        file["enums"] = np.array([(9, 1.0)], [("colour", colour), ("x", "f8")])
        file["complex"] = [1j]
    assert export("numbers") == b"3,0.10000000149011612,1\n"
    assert export("numbers", "--names") == b",n,x,ok\n0,3,0.10000000149011612,1\n"
    assert export("numbers", "--type", "stored") == b"3,0.1,True\n"
    assert (export("enums"), export("enums", "--names")) == (b"9,1\n", b",colour,x\n0,blue,1.0\n")
    assert "complex" in h5matrix("export", source, "complex", "-", status=1).stderr


@pytest.mark.filterwarnings("ignore::pandas.errors.PerformanceWarning")
def test_a_column_that_no_table_holds_is_left_out_with_a_warning(h5matrix, source):
    pd.DataFrame({"x": [1.5], "lists": [[1, 2]], "town": ["Oslo"]}).to_hdf(source, key="frame")
    done = h5matrix("export", source, "frame", "-")
    assert done.stdout == "1.5,Oslo\n" and '"lists"' in done.stderr and "left out" in done.stderr


@pytest.mark.parametrize("kind", ["csv", "tsv"])
@pytest.mark.parametrize("names", [ODD_NAMES + FORMULAS, ["007", "1.0", "NA", "-5"]])
def test_names_come_back_through_import(h5matrix, source, target, kind, names):
    write_named(source, np.eye(len(names)), names, names)
    h5matrix("export", source, "x", source.with_suffix(f".{kind}.gz"), "--names")
    h5matrix("import", source.with_suffix(f".{kind}.gz"), target, "x")
    with h5py.File(target) as file:
        assert [list(axis[0].asstr()) for axis in file["x"].dims] == [names, names]


@pytest.mark.parametrize("named_axes", [[], [0], [1]])
@pytest.mark.parametrize("part", [":", "1:2"])
def test_numbers_stand_for_missing_names_and_come_back_as_names(h5matrix, source, target, named_axes, part):
    frame = pd.DataFrame(np.eye(3), *(list("abc" if axis in named_axes else "012") for axis in range(2)))
    with h5py.File(source, "w") as file:
        file["x"], file["names"] = frame.to_numpy(), list("abc")
        for axis in named_axes:
            file["x"].dims[axis].attach_scale(file["names"])
    h5matrix("export", source, "x", source.with_suffix(".csv"), "--names", "--rows", part, "--cols", part)
    assert not h5matrix("import", source.with_suffix(".csv"), target, "x").stderr
    with h5py.File(target) as file:
        found = pd.DataFrame(file["x"][...], *(list(axis[0].asstr()) for axis in file["x"].dims))
    pd.testing.assert_frame_equal(found, frame if part == ":" else frame.iloc[1:2, 1:2])
