"""Writes the files that tests/interop reads out of order. Its argument is the folder."""

import sys
from pathlib import Path

import h5py

with h5py.File(Path(sys.argv[1]) / "cells.h5ad", "w", libver="earliest") as file:
    file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
    file.create_dataset("X", (5000, 1), "f4").attrs.update({f"a{number}": number for number in range(300)})
    for name, labels in [("obs", [f"cell {row}" * (row % 9) for row in range(5000)]), ("var", ["gene"])]:
        frame = file.create_group(name)
        frame.attrs.update({"encoding-type": "dataframe", "_index": "_index", "column-order": []})
        frame.create_dataset("_index", data=labels, dtype=h5py.string_dtype())
