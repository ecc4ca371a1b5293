"""Writes a small file of each ecosystem, mostly with its own library, such as anndata: ecosystem_files.py FOLDER"""

import os
import shutil
import sys
import warnings
from pathlib import Path

import seeds

# isort: split
import h5py
import numpy as np
import scipy.sparse

X = np.array([[1.0, 0, 2], [0, 3, 0]])


def add_arrays(group: h5py.Group, matrix: scipy.sparse.csr_matrix) -> None:
    group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)


def by_layout() -> None:
    """The files whose producers are not installed."""
    with h5py.File("anndata_0.6.h5", "w") as file:
        file["X"], file["uns/kind_categories"] = X, [b"u", b"v"]
        file["obs"] = np.array([("a", 1), ("b", 0)], [("index", "S1"), ("kind", "i1")])
        file["var"] = np.array([("p",), ("q",), ("r",)], [("index", "S1")])
        file["obsm"] = np.ones(2, [("X_pca", "f4", (2,))])
    with h5py.File("biom.h5", "w") as file:
        file.attrs["shape"] = X.shape
        for axis, x, ids in ("observation", X, [b"a", b"b"]), ("sample", X.T, [b"p", b"q", b"r"]):
            add_arrays(file.create_group(f"{axis}/matrix"), scipy.sparse.csr_matrix(x))
            file[f"{axis}/ids"], file[f"{axis}/metadata/depth"] = ids, range(len(ids))
    with h5py.File("two_genomes.h5", "w") as file:
        for genome in "human", "mouse":
            add_arrays(file.create_group(genome), scipy.sparse.csr_matrix(X.T))
            file[genome].update(shape=X.shape, genes=[b"a", b"b"], barcodes=[b"p", b"q", b"r"])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    data = Path(__file__).resolve().with_name("data")
    os.chdir(sys.argv[1])
    seeds.conventions()
    by_layout()
    for name in "cells.h5seurat", "hdf5array_10x.h5":
        shutil.copy(data / name, ".")
