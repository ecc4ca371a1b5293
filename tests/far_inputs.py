"""Writes the file that the tests of requests in flight read: far_inputs.py FOLDER"""

import sys
from pathlib import Path

import h5py
import numpy as np


def encoded(group: h5py.Group, kind: str, version: str) -> h5py.Group:
    group.attrs.update({"encoding-type": kind, "encoding-version": version})
    return group


def write(file: h5py.File) -> None:
    rng = np.random.default_rng(1)
    dense = rng.integers(0, 1 << 24, (4096, 512)).astype("f4")
    file["plain"] = dense
    file.create_dataset("gzip", data=dense, chunks=(64, 128), compression=1)
    file.create_dataset("one-chunk", data=dense[:1024], chunks=(1024, 512), compression=1)
    file.create_dataset("texts", data=[f"text {i}" for i in range(3000)], chunks=(100,), compression=1)

    # Two bands of entries, and many pages of pointers.
    rows, entries = 300_000, 8
    csr = encoded(file.create_group("csr"), "csr_matrix", "0.1.0")
    csr.attrs["shape"] = rows, 16
    indices = 2 * np.tile(np.arange(entries), rows) + rng.integers(0, 2, rows * entries)
    csr.create_dataset("indptr", data=entries * np.arange(rows + 1, dtype="i4"), chunks=(5000,))
    csr.create_dataset("indices", data=indices.astype("i2"), chunks=(20_000,))
    csr.create_dataset("data", data=rng.integers(1, 100, rows * entries, dtype="i2"), chunks=(20_000,))

    frame = encoded(file.create_group("frame"), "dataframe", "0.2.0")
    names = [f"c{i}" for i in range(24)]
    frame.attrs.update({"_index": "index", "column-order": names})
    for number, name in enumerate([*names, "index"]):
        column = frame.create_dataset(name, data=dense[:, number], chunks=(512,) if number % 2 else None)
        encoded(column, "array", "0.2.0")

    layout = h5py.VirtualLayout((16 * 64, 512), "f4")
    for part in range(16):
        source = h5py.VirtualSource(".", "plain", dense.shape)
        layout[64 * part : 64 * part + 64] = source[256 * part : 256 * part + 64]
    file.create_virtual_dataset("virtual", layout)


if __name__ == "__main__":
    with h5py.File(Path(sys.argv[1]) / "far.h5", "w") as out:
        write(out)
