"""The inputs of the suites `patterns` and `remote`, as h5py, anndata and pandas write them. inputs.py calls these.

Values are small whole numbers, so that sums of them are exact in any order. The scale multiplies the longest axis.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

SEED = 7
FAST_GZIP = 1
RECORD = np.dtype([("id", "i8"), ("x", "f8"), ("y", "f4"), ("flag", "u1"), ("z", "f4"), ("group", "i2")])
GENES = 30_000

Author = Callable[[Path, float], None]


def digits(shape: tuple[int, ...], least: int = 0) -> NDArray[np.uint8]:
    return np.random.default_rng(SEED).integers(least, least + 16, shape, np.uint8)


def scaled(count: int, scale: float) -> int:
    return math.ceil(count * scale)


def dataset(shape: tuple[int, ...], dtype: Any, chunks: tuple[int | None, ...] | bool = False) -> Author:
    """Chunks are compressed. `True` lets h5py choose their shape, and `None` stands for a whole axis."""

    def write(path: Path, scale: float) -> None:
        extents = tuple(scaled(extent, scale) if extent == max(shape) else extent for extent in shape)
        storage: dict[str, Any] = {"compression": FAST_GZIP} if chunks else {}
        if isinstance(chunks, tuple):
            storage["chunks"] = tuple(min(own or whole, whole) for own, whole in zip(chunks, extents, strict=True))
        with h5py.File(path, "w") as file:
            file.create_dataset("data", data=digits(extents).astype(dtype), **storage)

    return write


def write_sparse(path: Path, matrix: Any, **storage: Any) -> None:
    from anndata.io import write_elem  # Takes a second, and most inputs do not need it.

    with h5py.File(path, "w") as file:
        write_elem(file, "data", matrix, dataset_kwargs=storage)


def expression(rows: int, entries_in_a_row: int) -> Any:
    """CSR whose rows have about this many entries, in columns that are random steps apart."""
    random, longest = np.random.default_rng(SEED), 3 * entries_in_a_row // 2
    lengths = random.integers(entries_in_a_row // 2, longest + 1, rows)
    pointers = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    indices = np.empty(pointers[-1], np.int32)
    for first in range(0, rows, 4096):
        own = lengths[first : first + 4096, None]
        steps = random.integers(1, GENES // own, (len(own), longest), np.int32, endpoint=True)
        # Each row starts anywhere and wraps around, so that all columns are used alike.
        cols = (steps.cumsum(axis=1) + random.integers(0, GENES, own.shape)) % GENES
        indices[pointers[first] : pointers[first + len(own)]] = cols[np.arange(longest) < own]
    matrix = sparse.csr_matrix((digits(indices.shape, 1).astype("f4"), indices, pointers), (rows, GENES))
    matrix.sort_indices()
    return matrix


def cells(form: str) -> Author:
    return lambda path, scale: write_sparse(path, expression(scaled(500_000, scale), 20).asformat(form))


def write_training_csr(path: Path, scale: float) -> None:
    write_sparse(path, expression(scaled(40_000, scale), 700), compression=FAST_GZIP)


def write_names(path: Path, scale: float) -> None:
    """An AnnData file with a barcode for each row. /data is a second name of /X."""
    from anndata import AnnData
    from pandas import DataFrame, Index

    barcodes = Index([f"GATTACAGGCTTAACC-{row}" for row in range(scaled(1_000_000, scale))], dtype=object)
    AnnData(sparse.csr_matrix((len(barcodes), 100), dtype="f4"), DataFrame(index=barcodes)).write_h5ad(path)
    with h5py.File(path, "a") as file:
        file["data"] = file["X"]


def write_frame(path: Path, scale: float) -> None:
    """Columns of floats and of integers take turns, so pandas stores two blocks that interleave."""
    from pandas import DataFrame, concat

    frame = DataFrame(digits((200, scaled(20_000, scale)))).add_prefix("c")
    blocks = [frame.iloc[:, 0::2].astype("f8"), frame.iloc[:, 1::2].astype("i4")]
    concat(blocks, axis=1)[frame.columns].copy().to_hdf(path, key="data", mode="w")


def write_attributes(path: Path, scale: float) -> None:
    """Each element of the dataset is also an attribute of it."""
    values = np.random.default_rng(SEED).random(scaled(5000, scale))
    with h5py.File(path, "w") as file:
        owner, scalar = file.create_dataset("data", data=values).id, h5py.h5s.create(h5py.h5s.SCALAR)
        for number, value in enumerate(values):
            h5py.h5a.create(owner, f"a{number}".encode(), h5py.h5t.IEEE_F64LE, scalar).write(np.array(value))


def write_objects(path: Path, scale: float) -> None:
    """Datasets of 80 KB in 20 groups, so that their headers lie far apart."""
    values = digits((100, 100)).astype("f8")
    with h5py.File(path, "w") as file:
        groups = [file.create_group(f"group{number}") for number in range(20)]
        for number in range(scaled(2000, scale)):
            groups[number % len(groups)].create_dataset(f"m{number}", data=values).attrs["number"] = float(number)


AUTHORS: dict[str, Author] = {
    "row-chunks": dataset((8192, 1024), "f4", (256, None)),
    "auto-chunks": dataset((8192, 1024), "f4", True),
    "column-chunks": dataset((200_000, 200), "f4", (None, 1)),
    "vector": dataset((1_000_000,), "f8", (1 << 17,)),
    "cube": dataset((365, 90, 180), "f4", (30, 30, 30)),
    "narrow": dataset((2_000_000, 3), "f8"),
    "one-column": dataset((10_000_000, 1), "u1"),
    "one-row": dataset((1, 10_000_000), "u1"),
    "records": dataset((2_000_000,), RECORD),
    "table": dataset((100_000, 200), "u1"),
    "training-dense": dataset((81_920, 1024), "f4", (256, None)),
    "training-csr": write_training_csr,
    "cells-csr": cells("csr"),
    "cells-csc": cells("csc"),
    "many-names": write_names,
    "wide-frame": write_frame,
    "attributes": write_attributes,
    "objects": write_objects,
}
