"""hdf5storage, mat73 and matio must load MAT files with equal values, classes and sizes, and without a warning.

As a script, it judges the file of tests/interop/src/matlab.rs.
"""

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
from debian_readers import output_of
from old_libhdf5 import old_h5dump, run_h5dump

TYPES = ["float64", "float32", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
# matio calls logicals bytes, with a flag.
CLASSES = {"float64": "double", "float32": "single", "bool": "uint8"}


class Refusing(logging.Handler):
    """mat73 logs what it cannot load, and goes on."""

    def emit(self, record: logging.LogRecord) -> None:
        raise AssertionError(record.getMessage())


def assert_loads(path: Path, expected: dict[str, Any]) -> None:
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
    assert_matio_loads(path, expected)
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
            shape, kind = value.shape, CLASSES.get(value.dtype.name, value.dtype.name)
            if value.ndim == 2 and value.size:
                np.testing.assert_allclose(np.loadtxt(printed, ndmin=2), value, rtol=1e-5, err_msg=name)
        assert listed[name] == ("x".join(map(str, shape)), f"mx{kind.upper()}_CLASS"), name


def main(path: Path) -> None:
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
    assert_loads(path, expected)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
