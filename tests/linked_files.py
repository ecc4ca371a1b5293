"""Writes a file in the latest format, and one that leads to it. Its argument is the folder."""

import sys
from pathlib import Path

import h5py
import numpy as np

folder = Path(sys.argv[1])
with h5py.File(folder / "data.h5", "w", libver="latest") as file:
    file.create_dataset("x", data=np.ones((10, 2)), chunks=(4, 2), maxshape=(None, 2), compression=1)

with h5py.File(folder / "view.h5", "w") as file:
    layout = h5py.VirtualLayout((10, 2), "f8")
    layout[:] = h5py.VirtualSource("data.h5", "x", (10, 2))[:10]
    file.create_virtual_dataset("virtual", layout)
    file["link"] = h5py.ExternalLink("data.h5", "x")
