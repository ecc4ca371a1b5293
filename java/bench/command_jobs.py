"""The Python side of the suite `command`: its inputs, the import by pandas, and the checks of results.

Run it as `command_jobs.py JOB ARGUMENT...`. A check that fails ends with a message and the status 1.
"""

import io
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

COLS, CHUNK_ROWS, DIFFERENT_CHUNKS = 1024, 128, 8
CSV_COLS, CSV_BLOCK_ROWS = 100, 1000


def readings(rows: int, cols: int) -> NDArray[np.float64]:
    """Values with two decimals, as an instrument gives them."""
    return np.round(np.random.default_rng(7).normal(20, 5, (rows, cols)), 2)


def make_matrix(path: str, rows: str, level: str) -> None:
    """A few chunks repeat, so that each is compressed only once. The level 0 means no filter."""
    blocks = [block.tobytes() for block in np.split(readings(DIFFERENT_CHUNKS * CHUNK_ROWS, COLS), DIFFERENT_CHUNKS)]
    storage: dict[str, Any] = {}
    if int(level):
        blocks, storage = [zlib.compress(block, int(level)) for block in blocks], {"compression": int(level)}
    with h5py.File(path, "w") as file:
        data = file.create_dataset("data", (int(rows), COLS), "<f8", chunks=(CHUNK_ROWS, COLS), **storage)
        for number, row in enumerate(range(0, int(rows), CHUNK_ROWS)):
            data.id.write_direct_chunk((row, 0), blocks[number % DIFFERENT_CHUNKS])


def csv_block() -> bytes:
    text = io.BytesIO()
    np.savetxt(text, np.random.default_rng(7).normal(20, 5, (CSV_BLOCK_ROWS, CSV_COLS)), "%.6f", ",")
    return text.getvalue()


def make_csv(path: str, size: str) -> None:
    block = csv_block()
    with open(path, "wb") as file:
        file.writelines(block for _ in range(-(-int(size) // len(block))))


def import_csv(source: str, target: str) -> None:
    import pandas

    with h5py.File(target, "w") as file:
        file["data"] = pandas.read_csv(source, header=None).to_numpy()


def check_csv(source: str, target: str) -> None:
    """NumPy's reading of the block must be in every block of rows."""
    block = csv_block()
    expected, blocks = np.loadtxt(io.BytesIO(block), delimiter=","), Path(source).stat().st_size // len(block)
    with h5py.File(target) as file:
        data, starts = file["data"], range(0, blocks * CSV_BLOCK_ROWS, CSV_BLOCK_ROWS)
        if data.shape != (blocks * CSV_BLOCK_ROWS, CSV_COLS):
            sys.exit(f"the shape is {data.shape}")
        if not all(np.array_equal(data[start : start + CSV_BLOCK_ROWS], expected) for start in starts):
            sys.exit("the values are not those of the text")


def check_repacked(source: str, target: str, level: str) -> None:
    with h5py.File(source) as old, h5py.File(target) as new:
        a, b = old["data"], new["data"]
        if (b.shape, b.dtype, b.chunks, b.compression_opts) != (a.shape, a.dtype, a.chunks, int(level)):
            sys.exit(f"it is stored as {b}, in chunks of {b.chunks} at level {b.compression_opts}")
        if not all(np.array_equal(a[chunk], b[chunk]) for chunk in a.iter_chunks()):
            sys.exit("the values have changed")


JOBS: list[Callable[..., None]] = [make_matrix, make_csv, import_csv, check_csv, check_repacked]

if __name__ == "__main__":
    {job.__name__: job for job in JOBS}[sys.argv[1]](*sys.argv[2:])
