"""hdf5storage, mat73 and matio must load MAT files with equal values, classes and sizes, and without a warning.

As a script, it takes a file of tests/interop/src/matlab.rs, and does the step that the file is named for.
"""

import ctypes
import ctypes.util
import logging
import re
import sys
import warnings
from pathlib import Path
from typing import Any

import hdf5storage
import mat73
import numpy as np
import scipy.sparse
from debian_readers import missing, output_of
from old_libhdf5 import old_h5dump, run_h5dump

TYPES = ["float64", "float32", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
# matio calls logicals bytes, with a flag.
CLASSES = {"float64": "double", "float32": "single", "bool": "uint8"}


class Refusing(logging.Handler):
    """mat73 logs what it cannot load, and goes on."""

    def emit(self, record: logging.LogRecord) -> None:
        raise AssertionError(record.getMessage())


def assert_loads(path: Path, expected: dict[str, Any], not_for_matio: str = "") -> None:
    """The values are strings, sparse matrices, or arrays of MATLAB's size."""
    logging.getLogger().addHandler(refusing := Refusing(logging.WARNING))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            by_mat73 = mat73.loadmat(path)
            dense = [name for name, value in expected.items() if not scipy.sparse.issparse(value)]
            by_hdf5storage = hdf5storage.loadmat(str(path), variable_names=dense, appendmat=False)
    finally:
        logging.getLogger().removeHandler(refusing)
    assert sorted(by_mat73) == sorted(expected)
    for name, value in expected.items():
        if isinstance(value, str):
            assert "".join(np.ravel(by_hdf5storage[name])) == value, name
            # mat73 takes each unit of UTF-16 for a character.
            assert by_mat73[name].encode("utf-16", "surrogatepass") == value.encode("utf-16"), name
        elif scipy.sparse.issparse(value):
            assert scipy.sparse.issparse(by_mat73[name]), name
            np.testing.assert_array_equal(by_mat73[name].toarray(), value.toarray(), name)
        else:
            np.testing.assert_array_equal(by_hdf5storage[name], value, name, strict=True)
            # mat73 drops the dimensions of length 1, and gives None for an empty array.
            if value.size:
                np.testing.assert_array_equal(np.ravel(by_mat73[name]), value.ravel(), name)
    assert_matio_loads(path, {name: value for name, value in expected.items() if name != not_for_matio})
    if program := old_h5dump():
        run_h5dump(program, path)


def assert_matio_loads(path: Path, expected: dict[str, Any]) -> None:
    if (table := output_of("matdump", "-f", "whos", path)) is None:
        return
    listed = {name: (size, kind) for name, size, _, kind in map(str.split, filter(None, table.splitlines()[1:]))}
    for name, value in expected.items():
        printed = (output_of("matdump", "-d", path, name) or "").splitlines()
        if isinstance(value, str):
            shape, kind = (min(len(value), 1), len(value.encode("utf-16-le")) // 2), "char"
        elif scipy.sparse.issparse(value):
            shape, kind = value.shape, "sparse"
            assert any("(logical)" in line for line in printed) == (value.dtype == bool), name
            entries = re.findall(r"\((\d+),(\d+)\) +(\S+)", "\n".join(printed))
            assert {(int(i) - 1, int(j) - 1): float(cell) for i, j, cell in entries} == dict(value.todok().items()), (
                name
            )
        else:
            shape, kind = value.shape, CLASSES.get(value.real.dtype.name, value.real.dtype.name)
            if value.ndim == 2 and value.size:
                lines = [line.replace(" + ", "+").replace("+-", "-").replace("i", "j") for line in printed]
                cells = np.loadtxt(lines, complex, ndmin=2) if np.iscomplexobj(value) else np.loadtxt(printed, ndmin=2)
                np.testing.assert_allclose(cells, value, rtol=1e-5, err_msg=name)
        assert listed[name] == ("x".join(map(str, shape)), f"mx{kind.upper()}_CLASS"), name


def author_with_matio(path: Path) -> None:
    """The header has a text of the program's own."""
    matio, pointer = ctypes.CDLL(ctypes.util.find_library("matio")), ctypes.c_void_p
    matio.Mat_CreateVer.restype = matio.Mat_VarCreate.restype = pointer
    version, double_class, double_type = 0x0200, 6, 9
    file = pointer(matio.Mat_CreateVer(bytes(path), b"Results of a simulation", version))
    for name in [b"kept", b"replaced"]:
        shape, values = (ctypes.c_size_t * 2)(1, 2), (ctypes.c_double * 2)(1, 2)
        variable = pointer(matio.Mat_VarCreate(name, double_class, double_type, 2, shape, values, 0))
        assert matio.Mat_VarWrite(file, variable, 0) == 0
        matio.Mat_VarFree(variable)
    assert matio.Mat_Close(file) == 0


def author_or_judge_foreign(path: Path) -> None:
    kept = np.array([[1.0, 2.0]])
    if path.exists():
        added = {"replaced": scipy.sparse.csc_matrix([[0, 2.0]]), "added": np.array([[7]], "uint8"), "text": "new"}
        # matio does not know the class of what hdf5storage writes.
        assert_loads(path, added | {"kept": kept}, not_for_matio="kept" if path.stem == "hdf5storage" else "")
    elif path.stem == "hdf5storage":
        variables = {"kept": kept, "replaced": np.array([kept, "a cell"], object)}
        hdf5storage.savemat(str(path), variables, store_python_metadata=False)
    elif not missing("matdump"):
        author_with_matio(path)


def judge_written(path: Path) -> None:
    grid = np.arange(6).reshape(2, 3)
    holes = np.array([[0, 1.5, 0, 0], [0, 0, 0, 0], [-2, 3, 0, 0]])
    expected: dict[str, Any] = {name: grid.astype(name) for name in TYPES} | {
        "logical": grid % 2 == 1,
        "made_logical": grid % 2 == 1,
        "made_single": grid.astype("float32"),
        "scalar": np.array([[2.5]]),
        "vector": np.array([[1], [2], [3]], "int32"),
        "cube": np.arange(24.0).reshape(2, 3, 4),
        "flat_cube": grid.astype("int32"),
        "empty": np.zeros((0, 3), "float32"),
        "empty_cube": np.zeros((2, 0, 4), "int16"),
        "empty_logical": np.zeros((0, 0), bool),
        "complex": np.arange(24.0).reshape(2, 3, 4) * (1 - 1j),
        "complex_single": (grid + (grid + 1) * 1j).astype("complex64"),
        "complex_scalar": np.array([[1 - 2j]]),
        "text": "Größe: 5 µm",
        "beyond_bmp": "a\U0001f600b",
        "no_text": "",
        "streamed": (np.arange(600) % 7).reshape(30, 20).astype("int16"),
        "streamed_logical": grid % 2 == 1,
        "no_rows": np.zeros((0, 20), "int16"),
        "replaced": np.array([[1.0]]),
        "added": np.array([[7]], "uint8"),
    }
    for name in ["from_csr", "from_csc", "from_dense", "streamed_sparse"]:
        expected[name] = scipy.sparse.csc_matrix(holes)
    expected["sparse_logical"] = scipy.sparse.csc_matrix(holes != 0)
    expected["sparse_zeros"] = scipy.sparse.csc_matrix((3, 2))
    expected["sparse_no_rows"] = scipy.sparse.csc_matrix((0, 4))
    expected["sparse_no_cols"] = scipy.sparse.csc_matrix((3, 0))
    expected["sparse_false"] = scipy.sparse.csc_matrix((3, 2), dtype=bool)
    assert_loads(path, expected)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    judge_written(path) if path.stem == "out" else author_or_judge_foreign(path)
