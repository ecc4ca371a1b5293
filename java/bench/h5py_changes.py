"""h5py's part in the suite `changes`, whose operations harness/changes.py describes."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import h5py
import numpy as np
from h5py_request import Array, Request

BAND_ROWS = 1024


def blocks_of(request: Request) -> Array:
    shape = (int(request.fields["count"]), *request.numbers("shape"))
    return np.fromfile(request.fields["source"], "<f8", int(np.prod(shape))).reshape(shape)


def append(dataset: h5py.Dataset, rows: int, block: Array) -> None:
    dataset.resize(rows + len(block), axis=0)
    dataset[rows:] = block


def log(request: Request) -> None:
    blocks, steps = blocks_of(request), []
    height, cols = blocks.shape[1:]
    storage: dict[str, object] = {"chunks": request.numbers("chunks"), "maxshape": (None, cols)}
    if "gzip" in request.fields:
        storage |= {"shuffle": True, "compression": int(request.fields["gzip"])}

    def work() -> None:
        with h5py.File(request.fields["target"], "w") as file:
            dataset = file.create_dataset("data", (0, cols), "<f8", **storage)
            for number, block in enumerate(blocks):
                start = time.perf_counter_ns()
                append(dataset, number * height, block)
                file.flush()
                steps.append(time.perf_counter_ns() - start)

    request.timed(work)
    request.answer["steps"] = ",".join(map(str, steps))


def commit_each(request: Request, change: Callable[[h5py.File, int, Array], None]) -> None:
    blocks, untimed = blocks_of(request), int(request.fields["untimed"])

    def commit(first: int, end: int) -> None:
        for number in range(first, end):
            with h5py.File(request.fields["target"], "r+") as file:
                change(file, number, blocks[number])

    commit(0, untimed)
    request.timed(lambda: commit(untimed, len(blocks)))


def add(request: Request) -> None:
    def change(file: h5py.File, number: int, block: Array) -> None:
        for group in range(int(request.fields["groups"])):
            file[f"g{group}/m{number:06}"] = block

    commit_each(request, change)


def extend(request: Request) -> None:
    def change(file: h5py.File, _: int, block: Array) -> None:
        dataset = file["data"]
        append(dataset, len(dataset), block)

    commit_each(request, change)


def update(request: Request) -> None:
    row, col = request.numbers("corner")

    def change(file: h5py.File, _: int, block: Array) -> None:
        file["data"][row : row + block.shape[0], col : col + block.shape[1]] = block

    commit_each(request, change)


def survey(request: Request) -> None:
    """Not timed: a checksum of what all objects are, and of every `stride`th band of each dataset, from its end."""
    lines = []

    def bands(item: Any) -> Iterator[Array]:
        if isinstance(item, h5py.Group):
            for name in sorted(item):
                lines.append(f"{item.name} {name}")
                yield from bands(item[name])
        else:
            lines.append(f"{item.dtype} {item.shape} {item.maxshape} {item.compression}")
            for end in range(len(item), 0, -BAND_ROWS * int(request.fields["stride"])):
                yield item[max(0, end - BAND_ROWS) : end]

    with h5py.File(request.fields["file"]) as file:
        request.digest(bands(file))
    of_cells = request.answer["checksum"]
    request.digest_lines([*lines, str(of_cells)])


OPERATIONS = (log, add, extend, update, survey)
