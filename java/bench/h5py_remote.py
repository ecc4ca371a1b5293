"""The h5py peer's part in the suite `remote`: h5py and anndata on a file object of fsspec.

A request without a `url` reads the local `file`, to judge a result.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import h5py
import numpy as np
from h5py_request import Request

T = TypeVar("T")
BLOCK_SIZES = {"fsspec, blocks of 1 MiB": 1 << 20, "fsspec, blocks of 8 MiB": 8 << 20}


def in_file(request: Request, reading: Callable[[h5py.File], T]) -> T:
    from fsspec.implementations.http import HTTPFileSystem

    if "url" not in request.fields:
        with h5py.File(request.fields["file"]) as local:
            return reading(local)
    store, block_size = HTTPFileSystem(), request.way(BLOCK_SIZES)

    def work() -> T:
        with (
            store.open(request.fields["url"], cache_type="blockcache", block_size=block_size) as stream,
            h5py.File(stream) as file,
        ):
            return reading(file)

    return request.timed(work)


def remote_slice(request: Request) -> None:
    top, bottom, left, right = request.numbers("bounds")
    request.digest([in_file(request, lambda file: file["data"][top:bottom, left:right].astype(np.float64))])


def remote_csr(request: Request) -> None:
    from anndata.io import read_elem, sparse_dataset

    rows = np.array(request.numbers("rows")) if "rows" in request.fields else None

    def csr(file: h5py.File) -> Any:
        stored: Any = read_elem(file["data"]) if rows is None else sparse_dataset(file["data"])[rows]
        return stored.astype(np.float64)

    request.digest_csr(in_file(request, csr))


def remote_names(request: Request) -> None:
    from anndata.io import read_elem

    names: Any = in_file(request, lambda file: read_elem(file["obs/_index"]))
    request.digest_lines(names)


def remote_walk(request: Request) -> None:
    def numbers(file: h5py.File) -> list[float]:
        return [dataset.attrs["number"] for group in file.values() for dataset in group.values()]

    request.digest([np.array(in_file(request, numbers))])


OPERATIONS = (remote_slice, remote_csr, remote_names, remote_walk)
