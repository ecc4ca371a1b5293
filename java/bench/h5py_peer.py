"""libhdf5, through h5py, as a peer of the benchmark, and as its judge. harness/process.py describes the protocol."""

import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import anndata_subsets
import h5py
import h5py_changes
import h5py_patterns
import h5py_remote
import hdf5plugin  # noqa: F401  (registers the filters)
import numpy as np
from h5py_request import Array, Request
from scipy import sparse

BAND_ROWS = 1024


def widened_by_libhdf5(dataset: h5py.Dataset) -> Any:
    return (dataset if dataset.dtype == np.float64 else dataset.astype(np.float64))[...]


def widened_by_numpy(dataset: h5py.Dataset) -> Any:
    return dataset[...].astype(np.float64, copy=False)


WIDENING = {"libhdf5 widens": widened_by_libhdf5, "NumPy widens": widened_by_numpy}


def read(request: Request) -> None:
    request.digest([request.read(request.way(WIDENING) if "narrow" in request.fields else widened_by_libhdf5)])


def read_floats(request: Request) -> None:
    request.digest([request.read(lambda dataset: dataset[...])])


def read_into(request: Request) -> None:
    cells = np.ones(request.numbers("shape"))
    request.read(lambda dataset: dataset.read_direct(cells))
    request.digest([cells])


def read_many(request: Request) -> None:
    def low_level(group: h5py.Group, name: str) -> Array:
        dataset = h5py.h5d.open(group.id, name.encode())
        cells = np.empty(dataset.shape)
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, cells, h5py.h5t.NATIVE_DOUBLE)
        return cells

    numbers = range(int(request.fields["count"]))
    request.digest(request.read(lambda group: [low_level(group, f"m{number:06}") for number in numbers]))


def read_csr(request: Request) -> None:
    doubles = request.way(WIDENING) if "narrow" in request.fields else widened_by_libhdf5

    def csr(stored: Any) -> Any:
        if isinstance(stored, h5py.Dataset):
            return sparse.csr_array(doubles(stored))
        arrays = (doubles(stored["data"]), stored["indices"][...], stored["indptr"][...])
        form = sparse.csc_array if stored.attrs["encoding-type"] == "csc_matrix" else sparse.csr_array
        return form(arrays, shape=tuple(stored.attrs["shape"])).tocsr()

    request.digest_csr(request.read(csr))


def read_rows(request: Request) -> None:
    from anndata.io import sparse_dataset  # Takes a second, and only this needs it.

    rows = np.array(request.numbers("rows"))

    def as_given(group: h5py.Group) -> Any:
        return sparse_dataset(group)[rows]

    def in_order(group: h5py.Group) -> Any:
        ordered, places = np.unique(rows, return_inverse=True)
        backed: Any = sparse_dataset(group)[ordered]
        return backed[places]

    select, options = request.way(
        {
            "backed anndata, rows sorted": (in_order, {}),
            "backed anndata, 64 MiB of chunk cache": (as_given, {"rdcc_nbytes": 64 << 20, "rdcc_nslots": 100003}),
        }
    )
    request.digest_csr(request.read(lambda group: select(group).astype(np.float64), **options))


def read_tiles(request: Request) -> None:
    corners, side = request.numbers("corners"), int(request.fields["side"])
    tiles = [np.s_[row : row + side, col : col + side] for row, col in zip(corners[::2], corners[1::2], strict=True)]
    request.digest(request.read(lambda dataset: [dataset.astype(np.float64)[tile] for tile in tiles]))


def write(request: Request) -> None:
    cells = np.fromfile(request.fields["source"], "<f8").reshape(request.numbers("shape"))
    storage: dict[str, object] = {"chunks": request.numbers("chunks")} if "chunks" in request.fields else {}
    if "gzip" in request.fields:
        storage |= {"shuffle": True, "compression": int(request.fields["gzip"])}

    def work() -> None:
        with h5py.File(request.fields["target"], "w") as file:
            file.create_dataset("data", data=cells, **storage)

    request.timed(work)


def inspect(request: Request) -> None:
    """Not timed: the checksum of a file in little memory, and how it is stored."""
    path = Path(request.fields["file"])
    if path.is_dir():
        # Stock SystemDS writes parts, which are one file when joined.
        parts, path = sorted(path.glob("[!.]*")), path.with_suffix(".joined")
        with path.open("wb") as joined:
            for part in parts:
                with part.open("rb") as source:
                    shutil.copyfileobj(source, joined)

    def bands(cells: Any) -> Iterable[Array]:
        nonzeros = 0
        # libhdf5 takes a microsecond for each cell to join column chunks into rows.
        by_columns = getattr(cells, "chunks", None) == (len(cells), 1)
        height = 16 * BAND_ROWS if by_columns else BAND_ROWS
        for rows in (np.s_[first : first + height] for first in range(0, len(cells), height)):
            band = np.stack([cells[rows, col] for col in range(cells.shape[1])], 1) if by_columns else cells[rows]
            nonzeros += int(np.count_nonzero(band))
            yield band
        request.answer |= {"shape": ",".join(map(str, cells.shape)), "nonzeros": nonzeros}

    if path.suffix == ".npy":
        request.digest(bands(np.load(path, mmap_mode="r")))
        return
    with h5py.File(path) as file:
        has_filters = file["data"].id.get_create_plist().get_nfilters() > 0
    # Through its chunk cache, libhdf5 would read each tall chunk whole for every band.
    with h5py.File(path, rdcc_nbytes=None if has_filters else 0) as file:
        dataset = file["data"]
        request.digest(bands(dataset))
        request.answer["type"] = dataset.dtype.str
        if dataset.chunks:
            request.answer["chunks"] = ",".join(map(str, dataset.chunks))
        if dataset.compression == "gzip" and dataset.shuffle:
            request.answer["gzip"] = dataset.compression_opts


def touch(request: Request) -> None:
    """Not timed: touches and frees memory for a matrix, and for two more if they are small."""
    cells = int(np.prod(request.numbers("shape")))
    request.answer["touched"] = np.ones(cells + min(2 * cells, 64 << 20)).nbytes


OPERATIONS: dict[str, Callable[[Request], None]] = {
    operation.__name__.replace("_", "-"): operation
    for operation in (read, read_floats, read_into, read_many, read_csr, read_rows, read_tiles, write, inspect, touch)
    + h5py_patterns.OPERATIONS
    + h5py_remote.OPERATIONS
    + h5py_changes.OPERATIONS
    + anndata_subsets.OPERATIONS
}

if __name__ == "__main__":
    while line := sys.stdin.buffer.readline():
        request = Request(line.decode())
        try:
            OPERATIONS[request.fields["operation"]](request)
        except Exception as error:
            request.answer = {"failure": " ".join(repr(error).split())}
        print("\t".join(f"{name}={value}" for name, value in request.answer.items()), flush=True)
