"""Writes files whose metadata is scattered, for the tests of slow sources: `scattered.py FOLDER`.

Elements are reserved and never written, so the files are mostly holes.
"""

import sys
from pathlib import Path

import h5py
import numpy as np

GAP_BYTES = 200_000


def leave_gap(group: h5py.Group, name: str | None = None) -> h5py.Dataset:
    """A dataset whose elements take room in the file."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    return group.create_dataset(name, (GAP_BYTES,), "u1", dcpl=properties, fill_time="never")


def objects(file: h5py.File) -> None:
    """600 datasets in 30 groups, in 5 groups. With the latest format, links and attributes are dense."""
    for number in range(600):
        dataset = leave_gap(file.require_group(f"a{number % 5}/b{number % 30}"), f"d{number}")
        dataset.attrs.update({f"n{index}": float(number) for index in range(10)} | {"name": f"dataset {number}"})


def wide(file: h5py.File) -> None:
    """Long names, so that an old group's heap is not read whole, and a new one's has many blocks."""
    group, target = file.create_group("wide"), file.create_group("target")
    for number in range(6000):
        group[f"{number * 7919 % 6000:0200}"] = target
        if number % 30 == 0:
            leave_gap(file, f"target/gap{number}")


def chunks(file: h5py.File) -> None:
    """Each kind of index that the format has, over chunks of 512 bytes."""
    values = (np.arange(16_384 * 512) % 251).astype("u1").reshape(-1, 512)
    for name, most in {"fixed": values.shape, "extensible": (None, 512), "tree": (None, None)}.items():
        file.create_dataset(name, data=values, chunks=(1, 512), maxshape=most)


def strings(file: h5py.File) -> None:
    """Some 8 MB of heap for each dataset."""
    texts = np.array([f"{number:0400}" for number in range(20_000)], object)
    file.create_dataset("texts", data=texts, dtype=h5py.string_dtype())
    records = np.empty(len(texts), [("number", "i4"), ("text", h5py.string_dtype())])
    records["number"], records["text"] = range(len(texts)), texts
    file["records"] = records


def frame(file: h5py.File) -> None:
    """A data frame of AnnData, whose 100 columns of categories lie far apart."""
    names, group = [f"c{number}" for number in range(100)], file.create_group("frame")
    group.attrs.update({"encoding-type": "dataframe", "_index": "index", "column-order": names})
    group["index"] = np.array([b"a", b"b"])
    for name in names:
        column = group.create_group(name)
        column.attrs.update({"encoding-type": "categorical", "ordered": False})
        column["codes"], column["categories"] = np.array([0, 0], "i1"), np.array([name.encode()])
        leave_gap(file, f"gaps/{name}")


def netcdf(file: h5py.File) -> None:
    """An older netCDF file, in which only other datasets tell that `short` is a variable of length 5."""
    for name, length in {"short": 2, "other": 1, "long": 5, "time": 3}.items():
        # Their headers use up the block of metadata, so that the next one lies far away.
        for number in range(10):
            leave_gap(file, f"gaps/{name}{number}")
        file.create_dataset(name, data=np.ones(length), maxshape=(None,))
    file["time"].make_scale("time")
    file["time"].attrs["_Netcdf4Dimid"] = 0
    for name in ("short", "long"):
        file[name].dims[0].attach_scale(file["time"])


for write in (objects, wide, chunks, strings, frame, netcdf):
    for version in ("earliest", "latest"):
        with h5py.File(Path(sys.argv[1], f"{write.__name__}-{version}"), "w", libver=version) as written:
            write(written)
