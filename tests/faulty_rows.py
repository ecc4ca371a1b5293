"""Has libhdf5 write matrices that each have a fault in row 25 alone, or in its chunk: faulty_rows.py FOLDER

They are in faulty.h5, have 40 rows and 3 columns, and apart from the fault cell (r, c) holds 1 + 3r + c.
"""

import sys
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.sparse

SOUND = 1.0 + np.arange(120).reshape(40, 3)
WITH_NAN = np.where(SOUND == SOUND[25, 1], np.nan, SOUND)


def damage(dataset: Any, *corner: int) -> None:
    dataset.id.write_direct_chunk(corner, b"no deflate stream")


def sparse(file: Any, name: str, order: str, values: Any, chunk: int) -> Any:
    matrix, group = getattr(scipy.sparse, f"{order}_matrix")(values), file.create_group(name)
    group.attrs.update({"encoding-type": f"{order}_matrix", "encoding-version": "0.1.0", "shape": values.shape})
    for array in "data", "indices", "indptr":
        group.create_dataset(array, data=getattr(matrix, array), chunks=(chunk,), maxshape=(None,), compression="gzip")
    return group


def main(folder: Path) -> None:
    with h5py.File(folder / "faulty.h5", "w") as file:
        file["nan-contiguous"] = WITH_NAN
        file.create_dataset("nan-one-chunk", data=WITH_NAN, chunks=(40, 3), compression="gzip")
        file.create_dataset("nan-chunks", data=WITH_NAN, chunks=(7, 2))
        file["nan-records"] = np.rec.fromarrays(WITH_NAN.T, dtype="f8,f8,f8")
        layout = h5py.VirtualLayout((40, 3), "f8")
        layout[:] = h5py.VirtualSource(".", "nan-one-chunk", (40, 3))
        file.create_virtual_dataset("nan-virtual", layout)
        sparse(file, "nan-csr", "csr", WITH_NAN, 40)
        sparse(file, "nan-csc", "csc", WITH_NAN, 40)

        damage(file.create_dataset("damaged-chunk", data=SOUND, chunks=(5, 3), compression="gzip"), 25, 0)
        damage(sparse(file, "damaged-csr", "csr", SOUND, 3)["data"], 75)
        damage(sparse(file, "damaged-csc", "csc", SOUND, 5)["data"], 65)
        damage(sparse(file, "damaged-pointers", "csr", SOUND, 5)["indptr"], 25)
        sparse(file, "wild-index", "csr", SOUND, 40)["indices"][76] = 3
        sparse(file, "wild-pointer", "csr", SOUND, 40)["indptr"][25] = -1
        sparse(file, "high-pointer", "csr", SOUND, 40)["indptr"][25] = 82

        long = np.ones(20_000)
        long[-1] = np.nan
        file.create_dataset("long", data=long, chunks=long.shape, compression="gzip")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
