"""`import` of CSV and TSV, judged by pandas, h5py and anndata."""

import csv
import io
import subprocess

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest

NAN = np.nan
FRAME = pd.DataFrame([[1.5, -2, 3e-7], [4, NAN, 6000.25]], index=["Åse", "b, c"], columns=["x", "y z", 'say "w"'])
PLAIN = [[1.5, 2], [3, 4]]
AB, XY = ["a", "b"], ["x", "y"]


@pytest.fixture
def load(h5matrix, tmp_path, target):
    """Imports text as /X of the target, and gives what the command said."""

    def run(text, *options, name="in.csv", status=0):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        if "--append" not in options:
            target.unlink(missing_ok=True)
        said = h5matrix("import", tmp_path / name, target, "/X", *options, status=status).stderr
        assert target.exists() == (status == 0 or "--append" in options)
        return said

    return run


def check(target, values, rows=None, cols=None, dtype="f8"):
    with h5py.File(target) as file:
        x = file["X"]
        np.testing.assert_array_equal(x[...], np.array(values, dtype), strict=True)
        assert [list(axis[0].asstr()) if len(axis) else None for axis in x.dims] == [rows, cols]


@pytest.mark.parametrize(
    ("settings", "encoding"),
    [
        ({}, "utf-8"),
        ({"sep": ";", "lineterminator": "\r\n"}, "utf-8-sig"),
        ({"sep": "\t", "lineterminator": "\r\n"}, "utf-16"),
        ({"sep": "|", "lineterminator": "\r", "na_rep": "NaN"}, "utf-8"),
        ({"quoting": csv.QUOTE_ALL}, "utf-8"),
        ({"quoting": csv.QUOTE_NONNUMERIC, "index_label": "who"}, "utf-8"),
        ({"index_label": False, "na_rep": "NA"}, "utf-8"),
        ({"index_label": False, "sep": "\t", "float_format": "%.18e"}, "utf-8"),
    ],
)
def test_what_pandas_writes_gives_the_frame(load, target, settings, encoding):
    assert load(FRAME.to_csv(**settings).encode(encoding)) == ""
    check(target, FRAME, list(FRAME.index), list(FRAME.columns))


@pytest.mark.parametrize(
    ("text", "values", "rows", "cols"),
    [
        ("1.5,2\n3,4", PLAIN, None, None),
        ('\n 1.5 , "2" \n   \n+3.,\t.4e1\r\n\r\n\n', PLAIN, None, None),
        ("sep=;\r\nx;y\r\n1.5;2\r\n3;4\r\n", PLAIN, None, XY),
        ("x,y,,\n1.5,2,,\n3,4,,\n,,,\n,,,\n", PLAIN, None, XY),
        ("x,y\n1.5,2,\n3,4,\n", PLAIN, None, XY),
        ("1.5;2;\n3;4;\n", PLAIN, None, None),
        ("a,1.5,2\nb,3,4\n", PLAIN, AB, None),
        (", x , y\na, 1.5, 2\n b ,3,4\n", PLAIN, AB, XY),
        (",x,y\n0,1.5,2\n1,3,4\n", PLAIN, ["0", "1"], XY),
        (",x,2020\n007,1.5,2\nNA,3,4\n", PLAIN, ["007", "NA"], ["x", "2020"]),
        (",x,y\nk;1,1.5,2\nk;2,3,4\n", PLAIN, ["k;1", "k;2"], XY),
        (',\'=x," y "\n"a\r\nb",1.5,2\n5" nail,3,4\n', PLAIN, ["a\r\nb", '5" nail'], ["=x", " y "]),
        # R's write.csv, write.table, and write.table without quotes.
        ('"","2020","2021"\n"1",1.5,2\n"2",3,4\n', PLAIN, ["1", "2"], ["2020", "2021"]),
        ('"x"\t"y"\n"7"\t1.5\t2\n"9"\t3\t4\n', PLAIN, ["7", "9"], XY),
        ("x\ty\n1\t1.5\t2\n2\t3\t4\n", PLAIN, ["1", "2"], XY),
        ("x\ty\t\na\t1.5\t2\t\nb\t3\t4\t\n", PLAIN, AB, XY),
        ("x,y,,\na,1.5,2,,\nb,3,4,,\n", PLAIN, AB, XY),
        ("x\na,1\nb,2\n", [[1], [2]], AB, ["x"]),
        ("NA,nan,,Inf\n-Infinity,-NaN,\u22121,1e-400\n", [[NAN, NAN, NAN, np.inf], [-np.inf, NAN, -1, 0]], None, None),
        ("1,2\n,\n3,\n", [[1, 2], [NAN, NAN], [3, NAN]], None, None),
        ('x\n1\n""\n3\n\n', [[1], [NAN], [3]], None, ["x"]),
        ("0,1,2\n3,4,5\n", [[0, 1, 2], [3, 4, 5]], None, None),
        (",9,2\n4,5,6\n7,8,9\n", [[NAN, 9, 2], [4, 5, 6], [7, 8, 9]], None, None),
        ("0,1\n1,0\n", [[0, 1], [1, 0]], None, None),
        ("1,2,3\n4.5,5.5,6.5\n", [[1, 2, 3], [4.5, 5.5, 6.5]], None, None),
        ("x,y\nTrue,2\nFALSE,4\n", [[1, 2], [0, 4]], None, XY),
        ("7", [[7]], None, None),
        ("x,y\n", np.empty((0, 2)), None, XY),
        (",x,y\n", np.empty((0, 2)), [], XY),
    ],
)
def test_forms_that_need_no_option(load, target, text, values, rows, cols):
    load(text)
    check(target, values, rows, cols)


@pytest.mark.parametrize(
    ("text", "place", "options", "values", "rows", "cols"),
    [
        ("x;y\n1,5;2\n3;4\n", (2, 1), "--decimal ,", PLAIN, None, XY),
        ("1,5;2,0\n3,0;4,0\n", (1, 1), "--decimal ,", PLAIN, None, None),
        ('"1,5","2,0"\n"3,0",4\n', (1, 1), "--decimal ,", PLAIN, None, None),
        ("x\n1,5\n2,5\n", (2, 1), "--decimal ,", [[1.5], [2.5]], None, ["x"]),
        ("1,5\n2,05\n", (2, 1), "--decimal ,", [[1.5], [2.05]], None, None),
        ("1,5\n2\n", (2, 2), "--decimal ,", [[1.5], [2]], None, None),
        ('x,y\n1,"1,234.5"\n', (2, 2), "--thousands ,", [[1, 1234.5]], None, XY),
        ("x;y\n1;1.234,5\n", (2, 2), "--thousands .", [[1, 1234.5]], None, XY),
        ("x;y\n1;1.234\n", (2, 2), "--thousands .", [[1, 1234]], None, XY),
        ("x;y\n1;1.234\n", (2, 2), "--decimal .", [[1, 1.234]], None, XY),
        ("x;y\n1;1\xa0234,5\n", (2, 2), "--thousands space --decimal ,", [[1, 1234.5]], None, XY),
        ("Report\n\nx,y\n1.5,2\n3,4\n", (1, 1), "--skip-lines 2", PLAIN, None, XY),
        ("Report,,\n,,\n,x,y\na,1.5,2\nb,3,4\n", (1, 1), "--skip-lines 2", PLAIN, AB, XY),
        ("Report\n1.5,2\n3,4\n", (2, 1), "--skip-lines 1", PLAIN, None, None),
        ("Report, final\nx,y\n1.5,2\n3,4\n", (2, 1), "--skip-lines 1", PLAIN, None, XY),
        (",0,1\n0,1.5,2\n1,3,4\n", (1, 2), "--has-header", PLAIN, ["0", "1"], ["0", "1"]),
        ("0,1\n1.5,2\n3,4\n", (1, 1), "--has-header", PLAIN, None, ["0", "1"]),
        ("0,1\n1.5,2\n", (1, 1), "--no-header", [[0, 1], [1.5, 2]], None, None),
        (",9,2\n0,1.5,2\n1,3,4\n", (1, 2), "--has-header", PLAIN, ["0", "1"], ["9", "2"]),
        ("2019,2020\n1.5,2\n3,4\n", (1, 1), "--has-header", PLAIN, None, ["2019", "2020"]),
        ("town,2019,2020\na,1.5,2\nb,3,4\n", (1, 2), "--has-header", PLAIN, AB, ["2019", "2020"]),
        ("x,2020\n1.5,2\n3,4\n", (1, 1), "--has-header", PLAIN, None, ["x", "2020"]),
        ("x,y\n7,1.5,2\n9,3,4\n", (2, 1), "--row-names", PLAIN, ["7", "9"], XY),
        ("zip,x,y\n01,1.5,2\n20,3,4\n", (2, 1), "--row-names", PLAIN, ["01", "20"], XY),
        ("k,x,y\n1,1.5,2\nb,3,4\n", (3, 1), "--row-names", PLAIN, ["1", "b"], XY),
        ("x,y\na,1,\nb,2,\n", (2, 3), "--keep-empty", [[1, NAN], [2, NAN]], AB, XY),
        ("1,2\n3\n", (2, 2), "--pad-rows", [[1, 2], [3, NAN]], None, None),
        ("1\n2,3,4\n", (2, 2), "--pad-rows", [[1, NAN, NAN], [2, 3, 4]], None, None),
        ("1\n\n3\n", (2, 1), "--keep-empty", [[1], [NAN], [3]], None, None),
        ("1\n\n3\n", (2, 1), "--skip-empty", [[1], [3]], None, None),
        (" 1.5  2\n3 4 \n", (1, 1), "--delimiter space", PLAIN, None, None),
        ("x,y\nn/a,2\n", (2, 1), "--missing n/a", [[NAN, 2]], None, XY),
        (b"x,\xe9\n1.5,2\n3,4\n", (1, 2), "--encoding windows-1252", PLAIN, None, ["x", "é"]),
        ("0.5,9007199254740993\n", (1, 2), "--type float64", [[0.5, 2**53]], None, None),
    ],
)
def test_a_doubt_names_its_place_and_the_option_that_settles_it(load, target, text, place, options, values, rows, cols):
    said = load(text, status=1).replace('"', "")
    assert "in.csv: line {}, column {}: ".format(*place) in said
    assert options in said
    load(text, *options.split())
    check(target, values, rows, cols)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", [], "no rows"),
        ("1,2\n", ["--skip-lines", "5"], "nothing is left"),
        ("1,2,oops\n4,5,6\n", [], 'line 1, column 3: "oops" is text'),
        ("x,y\n12 kg,2\n13 kg,3\n", [], 'line 2, column 1: "12 kg" is not a number'),
        (',x\n"a\nb",1\nc,#DIV/0!\n', [], "line 4, column 2"),
        ("x,y\n1,2\n1,234,5\n", [], 'line 3, column 3: "5" lies beyond'),
        (',x\n"a,1\nb,2\n"c",3\n', [], "line 2, column 1: the quote"),
        ("x,y\n1,1e999\n", [], "too large for float64"),
        ("1,2.5\n", ["--type", "int32"], 'line 1, column 2: "2.5" does not fit int32'),
        ("1,1.00000000000000000001\n", ["--type", "int32"], "does not fit"),
        ("1,256\n", ["--type", "uint8"], "does not fit uint8"),
        ("1,,3\n", ["--type", "int8"], "a missing value does not fit"),
        ("1;1,5\n", ["--thousands", ","], "--decimal ,"),
        ("x,y\n".encode("utf-16-le"), [], "--encoding utf-16le"),
        ("x;y\na;1,5\n", ["--table"], "line 2, column 2"),
    ],
)
def test_faults(load, text, options, message):
    assert message in load(text, *options, status=1)


def test_a_tsv_is_never_divided_at_commas(load):
    assert "--decimal ," in load("1,5\n2,5\n", name="in.tsv", status=1)


def test_what_is_left_out_or_rounded_gives_a_warning(load, target):
    assert 'last row is called "Total"' in load(",x\na,1\nTotal,1\n")
    said = load("1,2,\n,,\n")
    assert "column 3 is empty" in said
    assert "empty rows at the end" in said
    load("1,2,\n,,\n", "--keep-empty")
    check(target, [[1, 2, NAN], [NAN] * 3])
    assert "line 1, column 2" in load("1,9007199254740993,3\n", "--append")


def test_types(load, target):
    for values, dtype in [([[2**53 + 1, -(2**63)]], "i8"), ([[2**64 - 1, 0]], "u8"), ([[True, False]], "?")]:
        load(pd.DataFrame(values, dtype=dtype).to_csv(header=False, index=False))
        check(target, values, dtype=dtype)
    load("12.0,-1.2e1,1.000000000000000000e+02\n", "--type", "int8")
    check(target, [[12, -12, 100]], dtype="i1")
    # Rounded to a double first, this would be a tie that goes down.
    load("1.00000005960464477539062501,-9999\n", "--type", "float32", "--missing", "-9999")
    check(target, [[1 + 2**-23, NAN]], dtype="f4")


def test_a_missing_number_matches_in_any_spelling(load, target):
    text = "x,y\n-9999.0,1e20\n-9.999e3,-9998\n"
    load(text, "--missing", "-9999", "--missing", "1.0E+20")
    check(target, pd.read_csv(io.StringIO(text), na_values=["-9999", "1.0E+20"]), None, XY)
    load(f"{2**63 - 1},{2**63 - 2}\n", "--missing", str(2**63 - 1), "--type", "float64")
    check(target, [[NAN, 2**63]])


def test_many_blocks_from_a_pipe_are_exact_and_faults_know_their_line(command, load, target):
    random = np.random.default_rng(1)
    values = random.standard_normal((12_000, 5)) * 10.0 ** random.integers(-30, 30, (12_000, 5))
    frame = pd.DataFrame(values, index=[f'row\r\n"{at}",' for at in range(len(values))], columns=list("abcde"))
    text = frame.to_csv(lineterminator="\r\n")
    subprocess.run([command, "import", "-", target, "/X"], input=text.encode(), check=True, timeout=120)
    check(target, values, list(frame.index), list("abcde"))
    before = target.read_bytes()
    assert "line 24002, column 3" in load(text + "last,1,x,3,4,5\r\n", "--append", status=1)
    assert target.read_bytes() == before


def test_empty_rows_count_by_what_follows_them_in_any_block(load, target):
    gap = (" " * 1000 + ",\n") * 700
    load("1,2\n" + gap + "3,4\n" + gap)
    check(target, [[1, 2], *[[NAN, NAN]] * 700, [3, 4]])


def test_rows_that_are_longer_than_a_block(load, target):
    values = np.random.default_rng(2).standard_normal((3, 30_000))
    load(pd.DataFrame(values).to_csv(header=False, index=False))
    check(target, values)


def test_a_stored_header_of_numbers_needs_no_option_again(load, target):
    load(",2019,2020\na,1.5,2\n", "--has-header")
    load(",2019,2020\nb,3,4\n", "--append")
    check(target, PLAIN, AB, ["2019", "2020"])


def test_a_table_with_row_names_is_a_frame(load, target):
    text = "who,town,zip,age,height,member\nann,Oslo,007,31,1.5,True\nbo,'=1+1,120,,2,False\n"
    assert "--table" in load(text, status=1)
    load(text, "--table", "--row-names")
    load("who,town,zip,age,height,member\ncy,7,8,9,,True\n", "--table", "--row-names", "--append")
    with h5py.File(target) as file:
        found = anndata.io.read_elem(file["X"])
    assert (found.index.name, list(found.index)) == ("who", ["ann", "bo", "cy"])
    assert found[["town", "zip"]].to_numpy().tolist() == [["Oslo", "007"], ["=1+1", "120"], ["7", "8"]]
    expected = {"age": pd.array([31, None, 9]), "height": [1.5, 2, NAN], "member": [True, False, True]}
    pd.testing.assert_frame_equal(found[list(expected)], pd.DataFrame(expected, index=found.index))


def test_what_export_writes_comes_back(h5matrix, load, source, target):
    obs = pd.DataFrame(
        {"kind": pd.Categorical(["=a", "b, c"]), "age": pd.array([None, 2**53 + 1]), "size": [1.0, 2.0]},
        index=["007", "-x"],
    )
    anndata.AnnData(np.array(PLAIN), obs, pd.DataFrame(index=["2019", "NA"])).write_h5ad(source)
    for path, options in [("/X", []), ("/obs", ["--table"])]:
        text = h5matrix("export", source, path, "-", "--names").stdout
        assert load(text, *options) == ""
        assert h5matrix("export", target, "/X", "-", "--names").stdout == text


def test_rows_are_added_to_stored_categories(load, target):
    frame = pd.DataFrame({"kind": pd.Categorical(["b", "7"])}, index=AB)
    with h5py.File(target, "w") as file:
        anndata.io.write_elem(file, "X", frame, dataset_kwargs={"maxshape": (None,)})
    load(",kind\nc,7\nd,8\ne,\n", "--table", "--append")
    with h5py.File(target) as file:
        found = anndata.io.read_elem(file["X"])["kind"]
    assert (list(found.cat.categories), list(found.cat.codes)) == (["7", "b", "8"], [1, 0, 0, 2, -1])


def test_the_last_row_of_a_table_counts_for_its_types(load, target):
    text = "count,ratio,code,note\n" + f"1,2,3,{'n' * 200}\n" * 4000 + "9007199254740993,NA,x,\n"
    load(text, "--table")
    with h5py.File(target) as file:
        found = pd.DataFrame(file["X"][...])
    expected = pd.read_csv(io.StringIO(text))
    pd.testing.assert_frame_equal(found[["count", "ratio"]], expected[["count", "ratio"]])
    assert list(found["code"].str.decode("utf-8")) == list(expected["code"])
