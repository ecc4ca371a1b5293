"""Has libhdf5 write the benchmark's inputs: inputs.py FOLDER SCALE NAME...

Each file holds a matrix of 32768 * SCALE rows and 1024 columns at /data. The values are seeded, so every machine gets
the same. A file that exists is kept.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np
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
    for name, array in arrays.items():
        file.create_dataset(f"data/{name}", data=array, compression="gzip")
    file["data"].attrs["encoding-type"] = "csr_matrix"
    file["data"].attrs["encoding-version"] = "0.1.0"
    file["data"].attrs["shape"] = matrix.shape


def write_small_matrices(file: h5py.File, values: Values) -> None:
    for number in range(SMALL_MATRICES * values.shape[0] // ROWS):
        file[f"data/m{number:06}"] = values.random.standard_normal((16, 16))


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
    "csr-gzip": write_csr,
    "many-small": write_small_matrices,
}


def main(folder: Path, scale: float, names: list[str]) -> None:
    for name in names:
        finished, unfinished = folder / f"{name}.h5", folder / f"{name}.unfinished"
        if not finished.exists():
            print(f"Writing {finished}", flush=True)
            folder.mkdir(parents=True, exist_ok=True)
            with h5py.File(unfinished, "w", libver="earliest") as file:
                AUTHORS[name](file, Values(int(ROWS * scale)))
            unfinished.replace(finished)


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
