"""Has libhdf5 add rows to a file in SWMR mode, step by step: swmr_writer.py FILE

It first makes the file, with five rows in each dataset, and closes it. After that and after each line of its standard
input it prints the number of rows written. The lines are:
  open       opens the file and switches SWMR on
  append N   N times: adds five rows to each dataset, and flushes
  flood      fills the dataset padding/flood with 64 MiB of ones, and flushes
  close      closes the file

A dataset is named INDEX-FILTER-COPY, and its cell (r, c) holds 1 + 4r + c. Those whose chunk index cannot grow have
all their rows from the start, and hold zero in the ones that are not written yet.
"""

import itertools
import sys
from typing import Any

import h5py
import numpy as np

COLS, STEP, MOST_ROWS = 4, 5, 1000
FILTERS: dict[str, dict[str, Any]] = {"plain": {}, "gzip": {"compression": "gzip"}, "checked": {"fletcher32": True}}
INDEXES: dict[str, dict[str, Any]] = {
    "extensible": {"shape": (0, COLS), "maxshape": (None, COLS), "chunks": (3, 2)},
    "btree": {"shape": (0, COLS), "maxshape": (None, None), "chunks": (3, 2)},
    "fixed": {"shape": (0, COLS), "maxshape": (MOST_ROWS, COLS), "chunks": (3, 1)},
    "single": {"shape": (MOST_ROWS, COLS), "chunks": (MOST_ROWS, COLS)},
    "implicit": {"shape": (MOST_ROWS, COLS), "chunks": (3, 2)},
}


def create(file: Any) -> None:
    for index, stored, copy in itertools.product(INDEXES, FILTERS, range(2)):
        settings = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        if index == "implicit":
            settings.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        name = f"{index}-{stored}-{copy}"
        file.create_dataset(name, dtype="i8", dcpl=settings, **INDEXES[index], **FILTERS[stored])
        # This keeps the headers on different pages of a reader's cache, and away from the indexes.
        file[f"padding/{name}"] = np.ones(70_000, "u1")
    file.create_dataset("padding/flood", (64, 1 << 20), "u1", chunks=(1, 1 << 20))


def append(file: Any, datasets: list[Any], rows: int) -> int:
    for dataset in datasets:
        if dataset.shape[0] < rows + STEP:
            dataset.resize(rows + STEP, axis=0)
        dataset[rows : rows + STEP] = 1 + np.arange(rows * COLS, (rows + STEP) * COLS).reshape(STEP, COLS)
    file.flush()
    return rows + STEP


def datasets_of(file: Any) -> list[Any]:
    return [file[name] for name in file if name != "padding"]


def main(path: str) -> None:
    with h5py.File(path, "w", libver="latest") as file:
        create(file)
        rows = append(file, datasets_of(file), 0)
    print(rows, flush=True)
    for line in sys.stdin:
        match line.split():
            case ["open"]:
                file = h5py.File(path, "r+", libver="latest")
                datasets = datasets_of(file)
                file.swmr_mode = True
            case ["append", times]:
                for _ in range(int(times)):
                    rows = append(file, datasets, rows)
            case ["flood"]:
                file["padding/flood"][:] = np.ones((64, 1 << 20), "u1")
                file.flush()
            case ["close"]:
                file.close()
            case _:
                raise ValueError(line)
        print(rows, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
