"""The h5py peer's part in the suite `patterns`: what users of h5py, anndata and pandas would write.

Each operation imports what it needs before it is timed. One that judges a result gets `loaded`, and then works on the
whole dataset in memory, which is the quickest way to the same values.
"""

from collections.abc import Callable
from typing import Any

import h5py
import numpy as np
from h5py_request import Array, Request
from numpy.lib.recfunctions import structured_to_unstructured
from scipy import sparse

BAND_ROWS = 4096


def order(request: Request) -> Array:
    return np.fromfile(request.fields["order"], "<i8")


def in_parts(request: Request, part: Callable[[Any, int], Any]) -> None:
    def parts(dataset: h5py.Dataset) -> list[Array]:
        cells = dataset[...] if "loaded" in request.fields else dataset
        return [np.asarray(part(cells, number), np.float64) for number in range(int(request.fields["count"]))]

    request.digest(request.read(parts))


def slice_rows(request: Request) -> None:
    in_parts(request, lambda cells, row: cells[row])


def slice_cols(request: Request) -> None:
    in_parts(request, lambda cube, col: cube[:, col // cube.shape[2], col % cube.shape[2]])


def select_batches(request: Request) -> None:
    rows, height = order(request), int(request.fields["height"])

    def batch(cells: Any, number: int) -> Any:
        # h5py takes indices only in rising order.
        rising, places = np.unique(rows[number * height :][:height], return_inverse=True)
        return cells[rising][places]

    in_parts(request, batch)


def read_shuffled(request: Request) -> None:
    rows = order(request)
    request.digest([request.read(lambda dataset: dataset[...][rows].astype(np.float64, copy=False))])


def read_names(request: Request) -> None:
    from anndata.io import read_elem

    rows = order(request)

    def names(matrix: h5py.Group) -> Any:
        stored: Any = read_elem(matrix.file["obs/_index"])
        return stored[rows]

    request.digest_lines(request.read(names))


def select_cols(request: Request) -> None:
    from anndata.io import sparse_dataset

    cols = np.array(request.numbers("cols"))

    def select(group: h5py.Group) -> Any:
        picked: Any = sparse_dataset(group)[:, cols]
        return picked.astype(np.float64)

    request.digest_csr(request.read(select).sorted_indices())


def read_table(request: Request) -> None:
    def doubles(dataset: h5py.Dataset) -> Any:
        cells = dataset[...]
        return structured_to_unstructured(cells, np.float64) if cells.dtype.names else cells.astype(np.float64)

    request.digest([request.read(doubles)])


def read_columns(request: Request) -> None:
    def columns(dataset: h5py.Dataset) -> list[Array]:
        records = dataset[...]
        return [np.ascontiguousarray(records[name]) for name in records.dtype.names]

    request.digest(request.read(columns))


def read_frame(request: Request) -> None:
    import pandas
    import tables  # noqa: F401  (pandas would import it while it is timed)

    request.digest([request.timed(lambda: pandas.read_hdf(request.fields["file"]).to_numpy(np.float64))])


def read_transposed(request: Request) -> None:
    request.digest([request.read(lambda cube: cube[...].reshape(len(cube), -1).T.astype(np.float64, order="C"))])


def read_csc(request: Request) -> None:
    request.digest_csr(request.read(lambda dataset: sparse.csc_matrix(dataset[...], dtype=np.float64)))


def read_attributes(request: Request) -> None:
    in_parts(request, lambda dataset, number: dataset.attrs[f"a{number}"])


def whole(stored: Any) -> Any:
    from anndata.io import read_elem

    return stored[...] if isinstance(stored, h5py.Dataset) else read_elem(stored)


def read_packed(request: Request) -> None:
    """Only judges: the product with a vector that counts from 1 to 7 again and again."""
    matrix = request.read(whole)
    request.digest([matrix @ (1.0 + np.arange(matrix.shape[1]) % 7)])


def probe_rows(request: Request) -> None:
    """Only judges: the number that Patterns.java takes from each row of an epoch."""

    def probes(stored: Any) -> Any:
        if isinstance(stored, h5py.Group):
            csr = whole(stored)
            return np.diff(csr.indptr) + csr.indices[csr.indptr[:-1]] + csr.data[csr.indptr[1:] - 1]
        cols = np.arange(len(stored)) % stored.shape[1]
        bands = (np.s_[first : first + BAND_ROWS] for first in range(0, len(stored), BAND_ROWS))
        return 1 + np.concatenate([np.take_along_axis(stored[band], cols[band, None], 1) for band in bands])

    request.digest([request.read(probes)])


OPERATIONS = (
    *(slice_rows, slice_cols, select_batches, select_cols, read_shuffled, read_names, read_table, read_frame),
    *(read_transposed, read_csc, read_attributes, read_packed, probe_rows, read_columns),
)
