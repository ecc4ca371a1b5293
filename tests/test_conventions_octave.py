"""The variables of Octave's `save -hdf5`. Octave writes the files, and says what each variable's `A(:,:)` is."""

import json
import shutil
from pathlib import Path

import debian_readers
import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from driving import WriterError
from octave_files import add_range, add_variable
from probing import assert_values, at, probe

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
CLASSES = {"double": "float64", "single": "float32", "logical": "bool"} | {name: name for name in INTEGERS}
SHAPES = {
    "scalar": "7",
    "row": "[1 0 3]",
    "column": "[1; 0; 3]",
    "matrix": "[1 2 3; 4 0 6]",
    "cube": "reshape(0:47, 2, 3, 4, 2)",
    "no_rows": "zeros(0, 3)",
    "no_columns": "zeros(2, 0)",
    "no_cube": "zeros(0, 3, 2)",
    "no_pages": "zeros(2, 3, 0)",
}
RANGES = "2:2:10 0:0.1:0.3 1.8:0.05:1.9 10:-3:0 1:-0.1:0 -0:3 -3:-0 0:4.999999999999999 1:0 5:1 1:0:5 3:3 0:NaN".split()
NUMBERS = {
    **{f"{name}_{shape}": f"{name}({values})" for name in CLASSES for shape, values in SHAPES.items()},
    **{f"range_{number}": text for number, text in enumerate([*RANGES, "0.1:0.2:0.3", "1e15:0.125:1e15+1"])},
    "special": "[NaN -Inf; -0 0.1]",
    "diagonal": "eye(2, 3) * 2",
    "single_diagonal": "single(eye(2))",
    "permutation": "eye(3)(:, [2 3 1])",
    "lazy": "find([0 1 1])",
    "null": "[]",
    "sparse_real": "sparse([0 0 4.1; 5 0 0])",
    "sparse_bool": "sparse([0 0 4; 5 0 0] > 0)",
    "sparse_zeros": "sparse(2, 3)",
    "sparse_roomy": "spalloc(3, 2, 5)",
    "sparse_none": "sparse(0, 3)",
    "sparse_bool_none": "sparse(false(2, 0))",
    "shared": "[1 2; 3 4]",
}
OTHERS = {
    "complex scalar": "1i",
    "complex matrix": "[1i 2]",
    "sparse complex matrix": "sparse([1i 0])",
    "string": '"text"',
    "sq_string": "''",
    "function handle": "@(x) x + special",
    "class": 'inline("x")',
    "cell": "{}",
    "scalar struct": "struct()",
}
NESTED = """
s.a = [1 2 3]; s.inner.b = 1:4; s.text = "no"; s.value = 5; s.type.deep = 6; s.dims = 7; s._0 = 8;
c = {[1 2], "no"; sparse([0 3]), {int8(4), struct("x", 5)}};
many = num2cell(1:11);
people(1).age = 30; people(2).age = [40 41];
"""
PARTS = {
    "/s/a": "s.a",
    "/s/inner/b": "s.inner.b",
    "/s/value/value": "s.value",
    "/s/value/type/deep": "s.type.deep",
    "/s/dims": "s.dims",
    "/s/value/_0": "s._0",
    "/c/1": "c{1}",
    "/c/2": "c{2}",
    "/c/4/1": "c{4}{1}",
    "/c/4/2/x": "c{4}{2}.x",
    **{f"/many/{index}": f"many{{{index}}}" for index in range(1, 12)},
    **{f"/people/age/{index}": f"people({index}).age" for index in (1, 2)},
}
# The base, the limit, the step and the count, as Octave 6 and earlier saved them.
OLD_RANGES = {
    "counted": (0, 0.3, 0.1, 4),
    "uncounted": (0, 0.3, 0.1, None),
    "two": (0.1, 0.3, 0.2, None),
    "falling": (1, -0.35, -0.1, None),
    "ones": (1, 5, 0, 5),
    "uncounted_ones": (1, 5, 0, None),
    "scaled": (1e17, 1e17, 1, 3),
    "none": (1, 0, 1, 0),
}
RANDOM_RANGES = """
rand("state", 1);
for k = 1:200
  base = round((rand - 0.5) * 200) / 10 ^ floor(rand * 3);
  step = (round((rand - 0.5) * 40) + 0.5) / 5 ^ floor(rand * 3);
  limit = round((base + step * (1 + floor(rand * 30))) * 1000) / 1000;
  ranges.(sprintf("r%d", k)) = base:step:(limit + eps(limit) * round((rand - 0.5) * 8));
end
ranges.long = -1:1/30000:1;
"""
SCRIPT = """
warning("off", "all");
function tell(file, path, x)
  printf("%s %s %s %d %d %d ", file, path, class(x), issparse(x), size(x(:, :)));
  printf("%s\\n", num2hex(full(double(x(:))))'(:)');
end
function tell_all(file)
  for [x, name] = load(file)
    if (isnumeric(x) || islogical(x)) && isreal(x) tell(file, ["/" name], x); end
  end
end
global shared;
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The folder with Octave's files, and for each file and path the type, whether it is sparse, and the values."""
    if checks := debian_readers.missing("octave"):
        pytest.skip(checks)
    folder = tmp_path_factory.mktemp("octave")
    with h5py.File(folder / "old.h5", "w") as file:
        for name, numbers in OLD_RANGES.items():
            add_range(file, name, "range", *numbers)
        add_variable(file, "vector", "matrix", [1.0, 2.0, 3.0])
        add_variable(file, "wide_bools", "bool matrix", np.array([[1, 0]], ">u4"))
        add_variable(file, "integers", "matrix", np.array([[1, 2, 3]], "u1"))
        add_variable(file, "null", "null_matrix", np.array([0, 0], "i4")).attrs["OCTAVE_EMPTY_MATRIX"] = 1
    lines = [SCRIPT, f'cd("{folder}");', *(f"{name} = {text};" for name, text in NUMBERS.items())]
    lines += ["save -hdf5 all.h5", "save -float-hdf5 floats.h5"]
    lines += [f"other_{number} = {text};" for number, text in enumerate(OTHERS.values())]
    lines += ["save -hdf5 one.h5 double_matrix other_*"]
    lines += [NESTED, "save -hdf5 nested.h5 s c many people", "only.x = {1:3}; save -hdf5 only.h5 only"]
    lines += [f'tell("nested.h5", "{path}", {text});' for path, text in PARTS.items()]
    lines += [RANDOM_RANGES, "save -hdf5 ranges.h5 -struct ranges"]
    lines += ["vast = 1:1e15; endless = 0:1e-320:1; big = [intmax('uint64') 1]; save -hdf5 vast.h5 vast endless big"]
    lines += [f'tell_all("{name}.h5");' for name in ("all", "floats", "ranges")]
    lines += ['if compare_versions(version, "9", "<") tell_all("old.h5"); end']
    (folder / "write.m").write_text("\n".join(lines))
    expected: dict[str, dict[str, tuple[str, bool, np.ndarray]]] = {}
    for line in (debian_readers.output_of("octave", "-qfH", folder / "write.m") or "").splitlines():
        file_name, path, name, is_sparse, rows, cols, digits = line.split(" ")
        values = np.frombuffer(bytes.fromhex(digits), ">f8").reshape(int(cols), int(rows)).T.astype("f8")
        expected.setdefault(file_name, {})[path] = CLASSES[name], is_sparse == "1" and values.size > 0, values
    return folder, expected


def described(h5matrix, *arguments):
    return {line["path"]: line for line in map(json.loads, h5matrix("info", "--json", *arguments).stdout.splitlines())}


@pytest.mark.parametrize("name", ["all.h5", "floats.h5", "nested.h5", "ranges.h5", "old.h5"])
def test_variables_are_listed_and_read_as_octave_loads_them(h5matrix, saved, name):
    if name == "old.h5" and name not in saved[1]:
        pytest.skip("Octave 9 and later load old ranges wrongly")
    file, expected = saved[0] / name, saved[1][name]
    found, summaries = probe(file), described(h5matrix, file)
    assert found.keys() == summaries.keys() == expected.keys()
    for path, (kind, is_sparse, values) in expected.items():
        assert_values(found[path], values)
        signs = np.signbit([float(value) for value in found[path]["values"]])
        assert np.array_equal(signs[values.ravel() == 0], np.signbit(values[values == 0])), path
        assert (found[path]["convention"], found[path]["sparse"], summaries[path]["type"]) == (
            "Octave",
            is_sparse,
            kind,
        )


def test_the_value_of_a_variable_stands_for_it(h5matrix, saved, tmp_path):
    file, names = saved[0] / "all.h5", ["int8_scalar", "double_cube", "double_no_rows", "range_0", "sparse_real"]
    for path, found in probe(file, *(f"/{name}/value" for name in names)).items():
        assert_values(found, saved[1]["all.h5"][path.removesuffix("/value")][2])
    assert_values(at(saved[0] / "one.h5", "/other_3/value"), list(b"text"))
    assert "increment" not in h5matrix("info", file, "/range_0/value").stdout
    assert_values(at(file, "/sparse_real/value/data"), [5, 4.1])
    h5matrix("export", "--raw", file, "/double_matrix/value", tmp_path / "raw.npy")
    assert np.load(tmp_path / "raw.npy").tolist() == [[1, 4], [2, 0], [3, 6]]


def test_other_types_are_refused_by_name(saved):
    found = probe(saved[0] / "one.h5", *(f"/other_{number}" for number in range(len(OTHERS))))
    for number, name in enumerate(OTHERS):
        assert (
            f'WrongType: file: /other_{number}: the Octave type "{name}" is not' in found[f"/other_{number}"]["error"]
        )
    assert_values(at(saved[0] / "one.h5", "*"), [[1, 2, 3], [4, 0, 6]])


def test_parts_have_both_spellings(h5matrix, saved):
    file = saved[0] / "nested.h5"
    for path in "/c/4/2/x", "c/value/_3/value/_1/value/x", "/c/_3/2/x/value":
        assert_values(at(file, path), 5)
    for path, (_, _, values) in saved[1]["nested.h5"].items():
        assert_values(at(file, path), values)
    assert at(file, "/c")["error"].endswith('it holds "1", "2", "3", "4"')
    assert at(file, "/s")["error"].endswith('"a", "dims", "inner", "text", "value/type", "value/value"')
    for path in "/c/0", "/c/5", "/s/1", "/s/a/b":
        assert at(file, path)["error"].startswith("NotFound")
    assert list(described(h5matrix, file, "/c/4")) == ["/c/4/1", "/c/4/2/x"]
    assert list(described(h5matrix, saved[0] / "only.h5", "*")) == ["/only/x/1"]
    for path in "*", "/only/x/1", "/only/value/x/value/_0/value":
        assert h5matrix("export", saved[0] / "only.h5", path, "-").stdout == "1,2,3\n"


def test_a_vast_range_costs_what_is_read(h5matrix, saved):
    file, end = saved[0] / "vast.h5", 10**15
    assert described(h5matrix, file, "/vast")["/vast"]["shape"] == [1, end]
    last = h5matrix("export", file, "/vast", "-", "--cols", f"{end - 2}:{end}", "--type", "int64").stdout
    assert last == f"{end - 1},{end}\n"
    assert "max expansion" in h5matrix("info", "--stats", file, "/vast", status=1).stderr
    assert at(file, "/vast")["error"].startswith("TooLarge")
    assert "has no end" in at(file, "/endless")["error"]


def test_exports_keep_the_class(h5matrix, saved, tmp_path):
    for name, kind in ("logical_scalar", "?"), ("logical_cube", "?"), ("int16_no_rows", "i2"), ("special", "f8"):
        h5matrix("export", saved[0] / "floats.h5", name, tmp_path / "out.npy", "--type", "stored")
        expected = saved[1]["floats.h5"][f"/{name}"][2].astype(kind)
        np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected, strict=True)
    h5matrix("export", saved[0] / "vast.h5", "big", tmp_path / "out.npy", "--type", "stored")
    assert np.load(tmp_path / "out.npy").tolist() == [[2**64 - 1, 1]]
    for name in "range_1", "sparse_bool", "logical_scalar", "uint8_cube":
        expected = saved[1]["all.h5"][f"/{name}"][2]
        for ending in "h5", "h5ad", "mat", "nc":
            h5matrix("export", saved[0] / "all.h5", name, tmp_path / f"out.{ending}")
            assert_values(at(tmp_path / f"out.{ending}", "*"), expected)
        h5matrix("export", saved[0] / "all.h5", name, tmp_path / "out.mtx")
        assert np.array_equal(scipy.sparse.coo_array(scipy.io.mmread(tmp_path / "out.mtx")).toarray(), expected)


def test_variables_are_not_changed(out, saved, tmp_path):
    path = Path(shutil.copy(saved[0] / "all.h5", tmp_path))
    out.open(path)
    for name in "/double_matrix", "/double_matrix/value", "/double_no_rows/value", "/sparse_real/value":
        for call in out.extend, out.update:
            with pytest.raises(WriterError, match="Unsupported: .*an Octave variable cannot be changed"):
                call(name)


def test_an_ordinary_group_with_a_type_and_a_value_is_left_alone(source):
    with h5py.File(source, "w") as file:
        del add_variable(file, "x", "matrix", [[1, 2, 3]]).attrs["OCTAVE_NEW_FORMAT"]
        file["x/dims"], file["value"] = [4], [5, 6]
    found = probe(source)
    assert {path: (x["convention"], x["shape"]) for path, x in found.items()} == {
        "/value": ("plain", [2, 1]),
        "/x/dims": ("plain", [1, 1]),
        "/x/value": ("plain", [1, 3]),
    }


def test_damaged_variables_are_listed_with_their_faults(source):
    sparse = {"nr": 2, "nc": 2, "nz": 1, "cidx": [[0], [1], [1]], "ridx": [[1]], "data": [[5.0]]}
    with h5py.File(source, "w") as file:
        del add_variable(file, "no_type", "matrix", 1)["type"]
        del add_variable(file, "no_value", "matrix", 1)["value"]
        add_variable(file, "text", "matrix", "text")
        add_variable(file, "flat_struct", "scalar struct", 1)
        add_variable(file, "long_scalar", "scalar", [1, 2])
        add_variable(file, "fractions", "int8 matrix", [[0.5]])
        add_variable(file, "full", "matrix", [2, 3]).attrs["OCTAVE_EMPTY_MATRIX"] = 1
        add_variable(file, "no_record", "double_range", [1, 5, 1])
        add_range(file, "miscounted", "double_range", 1, 5, 1, 4)
        add_range(file, "nan", "range", np.nan, 5, 1, 4)
        add_range(file, "infinite", "range", 1, np.inf, 1, None)
        for name, change in {"columns": {"nc": 3}, "entries": {"nz": 2}, "index": {"ridx": [[2]]}}.items():
            add_variable(file, name, "sparse matrix", sparse | change)
        # Old versions keep room for one entry in a matrix of zeros.
        add_variable(file, "sound", "sparse matrix", sparse | {"cidx": np.zeros((3, 1), "i4"), "ridx": [[77]]})
    found = probe(source)
    assert_values(found.pop("/sound"), np.zeros((2, 2)))
    faults = {
        "/no_type": "the Octave variable is damaged",
        "/no_value": "the Octave variable is damaged",
        "/text": "the Octave variable is damaged: /text/value",
        "/flat_struct": "not a group",
        "/long_scalar": "scalar has 2 values",
        "/fractions": "stored as floats",
        "/full": "has the dimensions [2, 3]",
        "/no_record": "not one record",
        "/miscounted": "has 5 elements, but OCTAVE_RANGE_NELEM is 4",
        "/nan": "not finite",
        "/infinite": "has no end",
        "/columns": "3 columns need 4",
        "/entries": "states 2 entries, but stores 1",
        "/index": "/index/value/ridx",
    }
    assert found.keys() == faults.keys()
    for path, fault in faults.items():
        assert fault in found[path]["error"]
