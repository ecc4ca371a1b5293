"""libhdf5, through h5py, as a peer of the benchmark. bench.py describes the protocol."""

import sys
import time
import zlib
from collections.abc import Callable
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  (registers the filters)
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Result = list[NDArray[Any]]


def doubles(dataset: h5py.Dataset) -> NDArray[Any]:
    matrix: NDArray[Any] = (dataset if dataset.dtype == np.float64 else dataset.astype(np.float64))[...]
    return matrix


def read(path: str) -> Result:
    with h5py.File(path) as file:
        return [doubles(file["data"])]


def read_many(path: str, count: str) -> Result:
    with h5py.File(path) as file:
        return [doubles(file[f"/data/m{number:06}"]) for number in range(int(count))]


def read_csr(path: str) -> Result:
    with h5py.File(path) as file:
        stored = file["data"]
        if isinstance(stored, h5py.Dataset):
            matrix = sparse.csr_array(doubles(stored))
        else:
            arrays = (doubles(stored["data"]), stored["indices"][...], stored["indptr"][...])
            matrix = sparse.csr_array(arrays, shape=tuple(stored.attrs["shape"]))
    return [matrix.data, matrix.indices, matrix.indptr]


OPERATIONS: dict[str, Callable[..., Result]] = {"read": read, "read-many": read_many, "read-csr": read_csr}


def answer(operation: str, *arguments: str) -> str:
    start = time.perf_counter_ns()
    result = OPERATIONS[operation](*arguments)
    elapsed = time.perf_counter_ns() - start
    checksum = 0
    for matrix in result:
        checksum = zlib.crc32(matrix.astype(matrix.dtype.newbyteorder("<"), copy=False).data, checksum)
    return f"{elapsed} {sum(matrix.nbytes for matrix in result)} {checksum}"


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        print(answer(*line.decode().rstrip("\r\n").split("\t")), flush=True)
