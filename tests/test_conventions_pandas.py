"""pandas writes frames, and their matrices must be the numeric columns of what it reads."""

import datetime
import gzip
import itertools
import pickle
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import tables
from probing import assert_values, at, probe

pytestmark = pytest.mark.filterwarnings("ignore")
both_formats = pytest.mark.parametrize("layout", ["fixed", "table"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "in.h5"


def mixed(rows):
    rng = np.random.default_rng(5)
    days = pd.date_range("2020-02-28", periods=rows, freq="h")
    columns = {
        "a": rng.random(rows),
        "n": rng.integers(-3, 3, rows),
        "text": [f"s{row}" for row in range(rows)],
        "größe €": rng.random(rows),
        "flag": rng.random(rows) < 0.5,
        "day": days,
        "single": rng.random(rows, "f4"),
        "zoned": days.tz_localize("UTC"),
        "m": rng.integers(0, 2**62, rows),
        "span": days - days.min(),
        "byte": rng.integers(0, 255, rows, "u1"),
        "z": np.where(rng.random(rows) < 0.3, np.nan, 0),
    }
    return pd.DataFrame(columns, index=[f"r{row}" for row in range(rows)])


def text(label):
    """As Python prints it, without NumPy's type names."""
    if isinstance(label, tuple):
        return "(" + ", ".join(f"'{part}'" if isinstance(part, str) else text(part) for part in label) + ")"
    return str(label)


def assert_agrees(path, key="df"):
    frame, found = pd.read_hdf(path, key), at(path, key)
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("values" if frame.name is None else frame.name)
    numeric = frame.select_dtypes(["number", "bool"], exclude="timedelta")
    assert_values(found, numeric.to_numpy("f8"))
    assert found["col_names"] == [text(label) for label in numeric.columns]
    assert found["row_names"] == [text(label) for label in numeric.index]
    assert found["convention"] == "pandas"
    return found


@both_formats
@pytest.mark.parametrize("options", [{}, {"complib": "zlib", "complevel": 4}, {"complib": "blosc", "complevel": 5}])
def test_mixed_blocks_come_in_the_frames_order(path, layout, options):
    mixed(5000).to_hdf(path, key="df", format=layout, **options)
    assert assert_agrees(path)["col_names"] == ["a", "n", "größe €", "flag", "single", "m", "byte", "z"]
    assert list(probe(path)) == ["/df"]


@pytest.mark.parametrize("data_columns", [["n", "text", "z"], True])
def test_tables_with_data_columns_and_categories(path, data_columns):
    frame = mixed(50).assign(kind=pd.Categorical(["u", "v"] * 25), level=pd.Categorical([1, 2] * 25))
    for _ in range(2):
        frame.to_hdf(path, key="a/df", format="table", data_columns=data_columns, append=True)
    assert assert_agrees(path, "a/df")["shape"] == [100, 8]
    assert list(probe(path)) == ["/a/df"]


DAYS = pd.to_datetime(["1969-12-31 23:00:01", "2024-02-29 00:00:00", "2200-01-01 12:00:00"])
INDEXES = {
    "range": pd.RangeIndex(3),
    "integers": pd.Index([5, -7, 2**40]),
    "floats": pd.Index([0.5, 2.0, -1.25]),
    "escapes": pd.Index(["back\\slash", "new\nline", "😀."]),
    "days": DAYS,
    "zoned": DAYS.tz_localize("UTC"),
    "multi": pd.MultiIndex.from_tuples([("a", 1), ("b", 2), ("a", 3)], names=["u", None]),
    "multi_days": pd.MultiIndex.from_arrays([DAYS, [0.5, 1.5, 0.5]]),
}


@both_formats
@pytest.mark.parametrize("axis", ["index", "columns"])
@pytest.mark.parametrize("kind", INDEXES)
def test_labels(path, layout, axis, kind):
    frame = pd.DataFrame({"a": [1.5, 2, 3], "n": [4, 5, 6], "b": [7.5, 8, 9]})
    frame.set_axis(INDEXES[kind], axis=axis).to_hdf(path, key="df", format=layout)
    assert_values(assert_agrees(path), frame.to_numpy())


@both_formats
def test_labels_of_several_types(path, layout):
    labels = pd.Index([1, "1", (2, "x"), np.int32(-9), np.float32(2.5), np.str_("s"), datetime.date(2020, 1, 2)])
    frame = pd.DataFrame({number: np.array([number], "if"[number % 2]) for number in range(len(labels))})
    frame.set_axis(labels, axis=1).to_hdf(path, key="df", format=layout)
    found = at(path, "df")
    assert_values(found, frame.to_numpy())
    assert found["col_names"] == [text(label) for label in labels]


@pytest.mark.parametrize(
    ("layout", "index"),
    [
        ("fixed", pd.Index([1, "a", None])),
        ("fixed", pd.Index([True, False, True])),
        ("fixed", pd.Index([2**63, 1, 2], dtype="u8")),
        ("fixed", pd.MultiIndex.from_tuples([("a", 1), (None, 2), ("b", 2)])),
        ("fixed", pd.Index(DAYS.date)),
        ("table", pd.MultiIndex.from_arrays([pd.Categorical(["x", "y", "x"]), [1, 2, 3]])),
        ("table", DAYS.as_unit("s")),
    ],
)
def test_other_indexes(path, layout, index):
    pd.DataFrame({"a": [1.0, 2, 3]}, index=index).to_hdf(path, key="df", format=layout)
    assert_agrees(path)


@both_formats
def test_latin_1_and_durations(path, layout):
    pd.DataFrame({"é": [1.0], "n": [2], "ü": [3.0]}, ["ß"]).to_hdf(path, key="df", format=layout, encoding="latin-1")
    assert_agrees(path)
    pd.DataFrame({"a": [1.0]}, pd.to_timedelta([1500], "ms")).to_hdf(path, key="span", format=layout)
    assert at(path, "span")["row_names"] == ["PT1.5S"]


@pytest.mark.parametrize("labels", ["aab", "aba", "abb"])
def test_repeated_labels(path, labels):
    frame = pd.DataFrame({0: [1.5], 1: [2], 2: [3.5]}).set_axis(list(labels), axis=1)
    frame.astype("f8").to_hdf(path, key="df", format="table")
    assert_agrees(path)
    frame.to_hdf(path, key="blocks", format="table")
    assert_agrees(path, "blocks")


@pytest.mark.parametrize(("layout", "name"), [*itertools.product(["fixed", "table"], [None, "weight."]), ("fixed", 3)])
def test_series(path, layout, name):
    pd.Series([1.5, 0], ["p", "q"], name=name).to_hdf(path, key="df", format=layout)
    assert_agrees(path)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(),
        pd.DataFrame(index=["a", "b"]),
        mixed(3)[:0],
        pd.DataFrame(np.ones((0, 2))),
        pd.Series(dtype="f8"),
    ],
)
def test_empty_frames(path, frame):
    frame.to_hdf(path, key="df")
    assert_agrees(path)


@both_formats
def test_chunks_are_fetched_once(path, layout):
    rng = np.random.default_rng(6)
    frame = pd.DataFrame({name: rng.random(30_000, "f8" if name in "ace" else "f4") for name in "abcdef"})
    frame.to_hdf(path, key="df", format=layout, complib="zlib", complevel=1, index=False)
    assert 0.5 < assert_agrees(path)["fetched"] / path.stat().st_size < 1.1


def test_refusals(path):
    pd.DataFrame({"a": pd.Series([1, 2], dtype=object)}).to_hdf(path, key="objects")
    pd.DataFrame({"a": [1j], "b": [1.0]}).to_hdf(path, key="complex")
    pd.DataFrame({"a": ["x"]}).to_hdf(path, key="text", format="table")
    found = probe(path, "objects", "complex", "text")
    assert "/objects: it has no numeric columns, but Python objects in a pickle" in found["objects"]["error"]
    assert "/complex: complex numbers" in found["complex"]["error"]
    assert "/text: it has no numeric columns" in found["text"]["error"]
    assert probe(path) == {}


def with_pickled_index(path, pickled):
    pd.DataFrame({"a": [1.0]}).to_hdf(path, key="df")
    with tables.open_file(path, "a") as file:
        file.remove_node("/df/axis1")
        file.create_vlarray("/df", "axis1", tables.UInt8Atom()).append(np.frombuffer(pickled, "u1"))
    found = at(path, "df")
    assert_values(found, [1.0])
    return found["row_names"]


@pytest.mark.parametrize("protocol", range(6))
def test_every_pickle_protocol(path, protocol):
    word = "é\\u€\n"
    label = (word, word, -(2**70), 300, 70_000, -1, 2.5, True, None, (1, (2, 3)), np.int16(-4), np.uint8(200))
    index = np.empty(1, object)
    index[0] = label
    assert with_pickled_index(path, pickle.dumps(index, protocol)) == [text(label)]


def test_pickles_of_python_2_and_of_calls(path):
    assert with_pickled_index(path, b"(lp1\n(S'a\\xc3\\xa9\\'\\n'\np2\nL5L\nU\x01bta.") == ["('aé'\n', 5, 'b')"]
    assert with_pickled_index(path, b"(lcbuiltins\nlen\n(Vabc\ntRa.") == ["len('abc',)"]


@pytest.mark.parametrize(
    ("pickled", "message"),
    [
        (b"]q\x00h\x00a.", "nested more than 16 deep"),
        (b"])" + b"\x85" * 500_000 + b"a.", "nested more than 16 deep"),
        (b"]N" + b"q\x000(h\x00h\x00h\x00h\x00h\x00h\x00h\x00h\x00t" * 14 + b"a.", "pickled labels would take more"),
        (b"\x8d" + b"\xff" * 8, "ends early"),
        (b"]a.", "the stack is empty"),
        (b"]NaNa.", "it has 2 labels, but 1 are needed"),
    ],
    ids=["cycle", "deep", "shared", "length", "stack", "count"],
)
def test_bad_pickles_spare_the_values(path, pickled, message):
    error = with_pickled_index(path, pickled)["error"]
    assert "/df/axis1: " in error and message in error


def test_unreadable_column_labels(path):
    for key, second in [("one", ["x"]), ("two", [2])]:
        pd.DataFrame({"a": [1.5], "b": second}).to_hdf(path, key=key, format="table")
        with h5py.File(path, "a") as file:
            file[key].attrs["non_index_axes"] = np.bytes_("(lp0\nt.")
    found = probe(path)
    assert_values(found["/one"], [1.5])
    for error in [found["/one"]["col_names"]["error"], found["/two"]["error"]]:
        assert 'attribute "non_index_axes": pickle at byte 6: a mark is missing' in error


@pytest.fixture
def lines(h5matrix):
    return lambda path, key: h5matrix("export", path, key, "-", "--names").stdout.splitlines()


def by_columns(path, *frames):
    with pd.HDFStore(path) as store:
        for frame in frames:
            store.append("df", frame, axes=[1])


@pytest.mark.parametrize("kind", ["range", "escapes", "days"])
def test_a_table_by_columns(path, kind):
    frame = pd.DataFrame({"a": [1.5, 2, 3], "n": [4, 5, 6]}, INDEXES[kind])
    by_columns(path, frame, frame.set_axis(["p", "q"], axis=1) * 2)
    assert assert_agrees(path)["shape"] == [3, 4]


def test_strings_by_columns(path, lines, h5matrix):
    by_columns(path, pd.DataFrame({"p": ["a", None, "c"], "q": ["d", "e", "f"]}, pd.Index([7, 8, 9], name="k")))
    assert lines(path, "df") == [",p,q", "7,a,d", "8,,e", "9,c,f"]
    assert h5matrix("export", path, "df", "-", "--rows", "2:3", "--cols", "1:2").stdout.split()[-1] == "f"


def test_a_multi_index_by_columns_is_refused(path):
    by_columns(path, pd.DataFrame({"a": [1.0, 2]}, pd.MultiIndex.from_arrays([[1, 2], [3, 4]])))
    assert "/df: a frame with a MultiIndex that is stored by columns" in at(path, "df")["error"]


def test_a_data_column_may_be_called_columns(path):
    pd.DataFrame({"columns": [1.0, 2, 3], "n": [4, 5, 6]}).to_hdf(path, key="df", format="table", data_columns=True)
    assert_agrees(path)


@pytest.mark.parametrize("data_columns", [None, True])
@pytest.mark.parametrize(
    ("nan_rep", "rows"),
    [(None, ["0,,?", "1,,z", "2,?,"]), ("?", ["0,nan,", "1,,z", "2,,nan"]), ("", ["0,nan,?", "1,,z", "2,?,nan"])],
)
def test_nan_rep(path, lines, nan_rep, rows, data_columns):
    frame = pd.DataFrame({"s": ["nan", None, "?"], "c": pd.Categorical(["?", "z", "nan"])})
    frame.to_hdf(path, key="df", format="table", nan_rep=nan_rep, data_columns=data_columns)
    assert lines(path, "df") == [",s,c", *rows]


def test_nan_rep_in_a_level(path):
    index = pd.MultiIndex.from_arrays([["nan", None, "x"], [1, 2, 3]])
    pd.DataFrame({"a": [1.0, 2, 3]}, index).to_hdf(path, key="df", format="table", nan_rep="?")
    assert assert_agrees(path)["row_names"] == ["('nan', 1)", "(nan, 2)", "('x', 3)"]


@pytest.fixture
def pandas_3(path):
    path.write_bytes(gzip.decompress((Path(__file__).parent / "data/pandas3.h5.gz").read_bytes()))
    return path


@both_formats
def test_pandas_3(pandas_3, lines, layout):
    found = at(pandas_3, f"coded_{layout}")
    assert_values(found, [[1.5, 4], [2, 5], [3, 6]])
    assert (found["row_names"], found["col_names"]) == (["30", "nan", "20"], ["y", "x"])
    assert lines(pandas_3, f"texts_{layout}") == [",s,t", ",x,nan", "nan,nan,y", "w,,z"]


@pytest.mark.parametrize(
    ("key", "damage", "message"),
    [
        ("coded_fixed", lambda group: group.pop("axis1_categories"), "axis1_categories: no such object"),
        ("coded_fixed", lambda group: group["axis1"].write_direct(np.int8([0, 1, 3])), "code 3 is outside the 3"),
        ("coded_fixed", lambda group: group["axis1_categories"].attrs.create("kind", "category"), "of their own"),
        ("coded_table", lambda group: group.pop("meta"), "code 2 is outside the 0"),
    ],
)
def test_damaged_categories_never_give_codes(pandas_3, key, damage, message):
    with h5py.File(pandas_3, "a") as file:
        damage(file[key])
    assert message in at(pandas_3, key)["row_names"]["error"]
