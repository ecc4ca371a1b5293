"""Writes sparse matrices that are large enough for many bands: untidy_sparse.py FOLDER

Each group in untidy.h5 has unsorted and repeated indices, stored zeros and empty lines, and `dense` is what SciPy
makes of them. In `wild`, index 200000 is out of range.
"""

import sys
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.sparse

SHAPE, ENTRIES = (700, 300), 240_000


def store(file: Any, name: str, order: str, shape: Any, arrays: Any, **storage: Any) -> Any:
    group = file.create_group(name)
    group.attrs.update({"encoding-type": f"{order}_matrix", "encoding-version": "0.1.0", "shape": shape})
    for array, values in zip(("data", "indices", "indptr"), arrays, strict=True):
        group.create_dataset(array, data=values, maxshape=(None,) if storage else None, **storage)
    return group


def main(folder: Path) -> None:
    random = np.random.default_rng(3)
    rows, cols = (random.random(ENTRIES) ** 3 * 230).astype("i4") * 3, random.integers(0, SHAPE[1], ENTRIES)
    values = random.integers(-2, 3, ENTRIES).astype("i2")
    with h5py.File(folder / "untidy.h5", "w") as file:
        file["dense"] = scipy.sparse.coo_matrix((values, (rows, cols)), SHAPE).toarray()
        for order, lines, indices, count in ("csr", rows, cols, SHAPE[0]), ("csc", cols, rows, SHAPE[1]):
            by_line = np.argsort(lines, kind="stable")
            arrays = values[by_line], indices[by_line], np.searchsorted(lines[by_line], np.arange(count + 1))
            store(file, order, order, SHAPE, arrays)
            store(file, f"{order}-gzip", order, SHAPE, arrays, chunks=(5000,), compression=1)
        store(file, "wild", "csc", SHAPE, arrays)["indices"][200_000] = SHAPE[0]


if __name__ == "__main__":
    main(Path(sys.argv[1]))
