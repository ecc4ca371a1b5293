"""The inputs of the suite `changes`: the values that are written, and the files that are changed."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np

SEED = 7
BAND_ROWS = 4096


def write_noise(path: Path, scale: float) -> None:
    """Values that hardly compress are the worst case for the size of a file."""
    with h5py.File(path, "w") as file:
        file["data"] = np.random.default_rng(SEED).random((math.ceil(40_000 * max(scale, 1)), 16))


def write_empty_group(path: Path, _: float, libver: str) -> None:
    with h5py.File(path, "w", libver=libver) as file:
        file.create_group("g0")


def write_two_groups(path: Path, scale: float) -> None:
    """Only the last row of the large dataset between the groups is written, so the rest is a hole in the file."""
    with h5py.File(path, "w", libver="earliest") as file:
        file["g0/first"] = np.eye(4)
        file.create_dataset("data", (math.ceil(500_000 * scale), 1000), "<f8")[-1] = 1
        file["g1/first"] = np.eye(4)


def write_many_chunks(path: Path, scale: float, libver: str) -> None:
    """Each row is a chunk. The oldest format indexes them by a B-tree, and the latest by an extensible array."""
    values = np.random.default_rng(SEED).random((math.ceil(1_000_000 * scale), 4))
    with h5py.File(path, "w", libver=libver) as file:
        dataset = file.create_dataset("data", values.shape, "<f8", chunks=(1, 4), maxshape=(None, 4))
        # libhdf5 takes kilobytes for each chunk that one call touches.
        for first in range(0, len(values), BAND_ROWS):
            dataset[first : first + BAND_ROWS] = values[first : first + BAND_ROWS]


AUTHORS: dict[str, Callable[[Path, float], None]] = {
    "noise": write_noise,
    "two-groups": write_two_groups,
    **{f"empty-group-{libver}": partial(write_empty_group, libver=libver) for libver in ("earliest", "latest")},
    **{f"many-chunks-{libver}": partial(write_many_chunks, libver=libver) for libver in ("earliest", "latest")},
}
