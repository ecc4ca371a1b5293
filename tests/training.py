"""Writes one matrix in many forms, for tests/interop to read in shuffled batches. Its argument is the folder."""

import sys
from pathlib import Path

import anndata.io
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

folder, random = Path(sys.argv[1]), np.random.default_rng(1)
# Rows differ in their share of non-zeros, and some have none.
x = random.integers(1, 100, (3000, 24)) * (random.random((3000, 24)) < random.random((3000, 1)) ** 2)
x.astype("<f8").tofile(folder / "values")

with h5py.File(folder / "forms.h5", "w") as file:
    file["plain"] = x.astype(">i2")
    file["halves"] = x.astype("f2")
    file["columns"] = x.T.astype("f8")
    file["records"] = np.rec.fromarrays(x.T, [(f"c{col}", ["f4", "i8"][col % 2]) for col in range(24)])
    file.create_dataset("chunked", data=x, dtype="f4", chunks=(10, 7), compression=1)
    file.create_dataset("tall", data=x, dtype="f4", chunks=(3000, 2), compression=1)
    file.create_dataset("cube", data=x.reshape(3000, 4, 6), dtype="u1", chunks=(400, 3, 3), compression=1)
    for matrix in sparse.csr_matrix(x, dtype="f4"), sparse.csc_matrix(x, dtype="f4"):
        anndata.io.write_elem(file, matrix.format, matrix, dataset_kwargs={"chunks": (64,), "compression": 1})
    file["large"] = 2**62 + np.arange(100).reshape(100, 1)
    file.create_dataset("vast", (2**40, 2**10), "f4", chunks=(1, 8))
    file.create_dataset("noise", data=random.random((2000, 100)), chunks=(10, 100), compression=1)
    file.create_dataset("damaged", data=x, chunks=(10, 24), compression=1).id.write_direct_chunk((1500, 0), b"torn")

frame = pd.DataFrame({f"c{col}": x[:, col].astype(["f8", "i4"][col % 2]) for col in range(24)})
frame.to_hdf(folder / "frame.h5", key="X")
