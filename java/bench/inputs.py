"""Has libhdf5 write the benchmark's inputs: inputs.py FOLDER SCALE FILE...

NAME.h5 holds a matrix of 32768 * SCALE rows and 1024 columns at /data. The values are seeded, so every machine gets
the same. Two other kinds of file are made from it: NAME.f64 has its cells as bare doubles, for the peers to write, and
NAME.extents says where its chunks lie, for the floors. A file that exists is kept.

pattern_inputs.py has matrices of other shapes. For those, NAME.order is a permutation of the rows, as 64-bit integers.
change_inputs.py has the files that are changed. anndata_subsets.py has atlas.h5, half of whose rows are listed in
atlas.sorted and atlas.shuffled.
"""

import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anndata_subsets
import change_inputs
import h5py
import hdf5plugin
import numpy as np
import pattern_inputs
from numpy.typing import NDArray

SEED = 7
ROWS = 32768
COLS = 1024
SMALL_MATRICES = 10000
BANDS = (128, COLS)


class Values:
    """The kinds of matrix. The order of the draws is part of the values."""

    def __init__(self, rows: int) -> None:
        self.shape = (rows, COLS)
        self.random = np.random.default_rng(SEED)

    def noise(self) -> NDArray[Any]:
        return self.random.standard_normal(self.shape)

    def readings(self) -> NDArray[Any]:
        """Two decimals, scattered about a level of each column's own."""
        levels = self.random.uniform(20, 500, COLS)
        matrix: NDArray[Any] = (self.noise() * 4 + levels).round(2)
        return matrix

    def counts(self) -> NDArray[Any]:
        rates = self.random.gamma(0.6, 8, COLS)
        return self.random.poisson(rates, self.shape).astype("<i4")

    def mask(self, share: float) -> NDArray[Any]:
        return self.random.random(self.shape) < share

    def mostly_zeros(self) -> NDArray[Any]:
        filled = self.mask(0.01)
        matrix: NDArray[Any] = filled * np.ceil(20 * self.random.random(self.shape))
        return matrix


def write_csr(file: h5py.File, values: Values) -> None:
    """A sparse matrix in AnnData's layout."""
    matrix = values.counts() * values.mask(0.15)
    rows, cols = matrix.nonzero()
    arrays = {
        "data": matrix[rows, cols].astype("<f4"),
        "indices": cols.astype("<i4"),
        "indptr": np.searchsorted(rows, np.arange(len(matrix) + 1)).astype("<i4"),
    }
    group = file.create_group("data")
    group.attrs["encoding-type"] = "csr_matrix"
    group.attrs["encoding-version"] = "0.1.0"
    group.attrs["shape"] = matrix.shape
    for name, array in arrays.items():
        group.create_dataset(name, data=array, compression="gzip")


def write_small_matrices(file: h5py.File, values: Values) -> None:
    group = file.create_group("data")
    for number in range(SMALL_MATRICES * values.shape[0] // ROWS):
        group[f"m{number:06}"] = values.random.standard_normal((16, 16))


Author = Callable[[h5py.File, Values], None]


def dataset(kind: Callable[[Values], NDArray[Any]], **storage: Any) -> Author:
    def write(file: h5py.File, values: Values) -> None:
        file.create_dataset("data", data=kind(values), **storage)

    return write


AUTHORS: dict[str, Author] = {
    "plain-f64": dataset(Values.noise),
    "plain-f32": dataset(Values.noise, dtype="<f4"),
    "plain-sparse": dataset(Values.mostly_zeros),
    "gzip-readings": dataset(Values.readings, chunks=BANDS, shuffle=True, compression=4),
    "gzip-counts": dataset(Values.counts, chunks=BANDS, compression=4),
    "gzip-autochunk": dataset(Values.noise, dtype="<f4", shuffle=True, compression=4),
    "lz4-bitshuffle": dataset(Values.counts, chunks=BANDS, **hdf5plugin.Bitshuffle()),
    "blosc2-counts": dataset(Values.counts, chunks=BANDS, **hdf5plugin.Blosc2()),
    "blosc2-readings": dataset(Values.readings, chunks=BANDS, **hdf5plugin.Blosc2("zstd", 1)),
    "zfp-accuracy": dataset(Values.readings, chunks=BANDS, **hdf5plugin.Zfp(accuracy=0.005)),
    "zfp-rate": dataset(Values.readings, dtype="<f4", chunks=BANDS, **hdf5plugin.Zfp(rate=8)),
    "csr-gzip": write_csr,
    "many-small": write_small_matrices,
}


def write_doubles(dataset: h5py.Dataset, path: Path) -> None:
    with path.open("wb") as file:
        for first in range(0, len(dataset), 8 * BANDS[0]):
            file.write(dataset.astype("<f8")[first : first + 8 * BANDS[0]].data)


def write_extents(dataset: h5py.Dataset, path: Path) -> None:
    """A line for each chunk, or for the whole: address, stored bytes, plain bytes, first row and column, and shape."""
    shape = dataset.chunks or dataset.shape
    plain = math.prod(shape) * dataset.dtype.itemsize
    lines: list[tuple[int, ...]] = []
    if dataset.chunks:
        dataset.id.chunk_iter(lambda chunk: lines.append((chunk.byte_offset, chunk.size, plain, *chunk.chunk_offset)))
    else:
        lines.append((dataset.id.get_offset(), plain, plain, 0, 0))
    path.write_text("".join(" ".join(map(str, (*line, *shape))) + "\n" for line in lines))


def write_order(matrix: h5py.Dataset | h5py.Group, path: Path) -> None:
    rows = len(matrix) if isinstance(matrix, h5py.Dataset) else matrix.attrs["shape"][0]
    np.random.default_rng(SEED).permutation(rows).astype("<i8").tofile(path)


MADE_FROM_A_MATRIX = {".f64": write_doubles, ".extents": write_extents, ".order": write_order}


def make(path: Path, scale: float) -> Path:
    if path.exists():
        return path
    unfinished = path.with_name(f"{path.name}.unfinished")
    if path.suffix == ".h5":
        print(f"Writing {path}", flush=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        if author := (pattern_inputs.AUTHORS | change_inputs.AUTHORS | {"atlas": anndata_subsets.write_atlas}).get(
            path.stem
        ):
            author(unfinished, scale)
        else:
            with h5py.File(unfinished, "w", libver="earliest") as file:
                AUTHORS[path.stem](file, Values(int(ROWS * scale)))
    elif path.suffix in (".sorted", ".shuffled"):
        anndata_subsets.write_half(make(path.with_suffix(".h5"), scale), unfinished, path.suffix == ".sorted")
    else:
        with h5py.File(make(path.with_suffix(".h5"), scale)) as file:
            MADE_FROM_A_MATRIX[path.suffix](file["data"], unfinished)
    # Or the kernel would write it out during the measurements.
    with unfinished.open("r+b") as written:
        os.fsync(written.fileno())
    return unfinished.replace(path)


if __name__ == "__main__":
    for name in sys.argv[3:]:
        make(Path(sys.argv[1], name), float(sys.argv[2]))
