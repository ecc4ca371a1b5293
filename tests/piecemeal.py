"""Writes the files that tests/interop reads out of order. Its argument is the folder."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

with h5py.File(Path(sys.argv[1]) / "cells.h5ad", "w", libver="earliest") as file:
    file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
    file.create_dataset("X", (5000, 1), "f4").attrs.update({f"a{number}": number for number in range(300)})
    for name, labels in [("obs", [f"cell {row}" * (row % 9) for row in range(5000)]), ("var", ["gene"])]:
        frame = file.create_group(name)
        frame.attrs.update({"encoding-type": "dataframe", "_index": "_index", "column-order": []})
        frame.create_dataset("_index", data=labels, dtype=h5py.string_dtype())

path, random = Path(sys.argv[1]) / "frames.h5", np.random.default_rng(1)
frames = {
    name: pd.DataFrame({f"c{i}": random.integers(0, 99, rows).astype(["f8", "i4", "f4"][i % 3]) for i in range(cols)})
    for name, rows, cols in [("wide", 1000, 600), ("narrow", 300, 7), ("columns", 70_000, 9)]
}
for name in ["wide", "narrow"]:
    frames[name].to_hdf(path, key=name)
with h5py.File(path, "a") as file:
    group = file.create_group("columns")
    group.attrs.update({"encoding-type": "dataframe", "_index": "_index", "column-order": list(frames["columns"])})
    group.create_dataset("_index", (70_000,), "S1")
    for name, column in frames["columns"].items():
        group.create_dataset(name, data=column, chunks=(9000,), compression=1)
    for name, frame in frames.items():
        file[f"expected/{name}"] = frame.to_numpy("f8")
    group, names = file.create_group("unwritten"), [f"c{i}" for i in range(100)]
    group.attrs.update({"encoding-type": "dataframe", "_index": "_index", "column-order": names})
    for name in ["_index", *names]:
        group.create_dataset(name, (2**32 - 1,), "f8")
