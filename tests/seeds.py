"""Writes the fuzz targets' first inputs, one folder for each target: seeds.py FOLDER"""

import gzip
import os
import shutil
import struct
import sys
import warnings
from pathlib import Path
from typing import Any

# This must come before netCDF4, whose plug-ins, built for another libhdf5, would be taken instead.
import hdf5plugin

# isort: split
import anndata
import blosc2
import cooler
import fixtures
import h5io
import h5py
import hdf5storage
import libhdf5
import loompy
import mudata
import netCDF4
import numpy as np
import octave_files
import pandas as pd
import scipy.sparse
from h5py import h5p, h5t
from importing import mtx, npy

# In the order of fuzz/src/filter.rs.
FILTERS = [1, 2, 3, 4, 5, 6, 307, 32000, 32001, 32004, 32008, 32013, 32015, 32026]

# The numbers are those of the settings in fuzz/src/import.rs.
TEXTS_WITH_OPTIONS = [
    ((1, 0, 0), b"n,when,ok,text\n1,2024-02-29,true,a\nNA,2024-03-01T10:00:00Z,FALSE,\n"),
    ((1, 17, 3), b"id,x\ncaf\xe9,1.5\nb,18446744073709551615\n"),
    ((8, 9, 11), b"1.000,5;-2\n3;4,25e1\n"),
    ((6, 14, 13), b"a title\n\n 1  -99\n?  4\n"),
    ((21, 19, 22), b"1,0,3\n4\n,,\n"),
    ((2, 26, 0), "\ufeffa\tb\n9007199254740993\t2\n".encode("utf-16-le")),
]


def filter_settings() -> list[dict[str, Any]]:
    blosc = [hdf5plugin.Blosc(name, 5, shuffle) for name in ("blosclz", "lz4", "zlib", "zstd") for shuffle in (0, 1, 2)]
    plugins = [hdf5plugin.Bitshuffle(cname=name) for name in ("none", "lz4", "zstd")]
    plugins += [hdf5plugin.BZip2(), hdf5plugin.LZ4(), hdf5plugin.LZ4(256), hdf5plugin.Zstd()]
    plugins += [hdf5plugin.Blosc2(name, 5, step) for name in ("blosclz", "lz4", "zstd") for step in (1, 2, 3)]
    # h5py has no szip on Windows.
    szip_methods = ("nn", "ec") if "szip" in h5py.filters.encode else ()
    return [
        *map(dict, [*blosc, hdf5plugin.Blosc("snappy"), *plugins]),
        *({"compression": "szip", "compression_opts": (method, 8)} for method in szip_methods),
        *({"compression": name} for name in ("gzip", "lzf")),
        {"shuffle": True},
        {"fletcher32": True},
        {"scaleoffset": 2},
    ]


def filtered(file: h5py.File, streams: Path) -> None:
    """Writes a dataset through each filter, and its chunk as an input of the filter target."""
    values = np.concatenate([np.zeros(64), np.arange(192) ** 2 % 100])
    for dtype in "u1", ">i2", "<f4", "<f8":
        for settings in filter_settings():
            file.create_dataset(str(len(file)), data=values.astype(dtype), chunks=(256,), **settings)
    modes: list[dict[str, Any]] = [{"rate": 3}, {"precision": 12}, {"accuracy": 0.1}, {"reversible": True}, {}]
    for number, shape in enumerate([(256,), (16, 16), (2, 16, 8), (2, 4, 2, 16)] * len(modes)):
        data = values.astype(["<f4", "<f8", "<i4", "<i8"][(number + number // 4) % 4]).reshape(shape)
        file.create_dataset(str(len(file)), data=data, chunks=shape, **hdf5plugin.Zfp(**modes[number // 4]))
    twelve_bits = h5t.STD_I16BE.copy()
    twelve_bits.set_precision(12)
    record = h5t.create(h5t.COMPOUND, 8)
    record.insert(b"pair", 0, h5t.array_create(twelve_bits, (2,)))
    record.insert(b"text", 4, h5t.py_create(np.dtype("S3")))
    for type_id in twelve_bits, record:
        creation = h5p.create(h5p.DATASET_CREATE)
        creation.set_chunk((32,))
        creation.set_filter(5)
        dataset = fixtures.create(file, str(len(file)), type_id, (32,), creation)
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.arange(256, dtype="u1") % 8, type_id)
    for name, dataset in file.items():
        number, _, parameters, _ = dataset.id.get_create_plist().get_filter(0)
        length = dataset.size * dataset.id.get_type().get_size()
        head = struct.pack(f"<BBH{len(parameters)}I", FILTERS.index(number), len(parameters), length, *parameters)
        skipped, stream = dataset.id.read_direct_chunk((0,) * dataset.ndim)
        if not skipped:
            (streams / name).write_bytes(head + stream)


def blosc2_frames(streams: Path) -> None:
    """Inputs of the filter target with what the plugin never writes: several chunks, dictionaries, and more filters."""
    values = (np.arange(4000) ** 2 % 23).astype("<f4").reshape(10, 20, 20)
    small, tiled = values[:5, :7, :9].copy(), {"chunks": (3, 7, 5), "blocks": (2, 4, 5)}
    steps = [blosc2.Filter.DELTA, blosc2.Filter.SHUFFLE, blosc2.Filter.BYTEDELTA]
    arrays = [
        blosc2.asarray(small, **tiled, cparams={"filters": steps, "filters_meta": [0] * 3, "nthreads": 1}),
        blosc2.full(small.shape, 2.5, "<f4", **tiled),
        blosc2.nans(small.shape, "<f4", **tiled),
        *(
            blosc2.asarray(values, blocks=(4, 20, 20), cparams={"codec": codec, "use_dict": True, "nthreads": 1})
            for codec in (blosc2.Codec.LZ4, blosc2.Codec.ZSTD)
        ),
    ]
    for number, array in enumerate(arrays):
        head = struct.pack("<BBH", FILTERS.index(32026), 0, array.size * values.itemsize)
        (streams / f"frame{number}").write_bytes(head + array.to_cframe())


def conventions() -> None:
    x = fixtures.ramp(4, 3).clip(0)
    frame = pd.DataFrame({"a": x[:, 0], "n": [1, 2, 3, 4], "kind": pd.Categorical(list("uvuw"))}, index=list("pqrs"))
    anndata.AnnData(scipy.sparse.csr_matrix(x), frame, layers={"dense": x}).write_h5ad(Path("anndata.h5"))
    with mudata.set_options(pull_on_update=False):
        mudata.MuData({"rna": anndata.AnnData(x)}).write("mudata.h5")
    loompy.create("loom.h5", {"": x, "other": x}, {"Gene": ["&#945;", *"bcd"], "pcs": x}, {"CellID": list("xyz")})
    frame.to_hdf("pandas_table.h5", key="frame", format="table")
    frame.drop(columns="kind").set_index("n", append=True).assign(i=1).to_hdf("pandas_fixed.h5", key="frame")
    pd.Series([1.5, 2], pd.to_datetime(["2024-02-29", None])).to_hdf("pandas_pickled.h5", key="series")
    pd.DataFrame({1: ["a", None], 2.5: [True, 7]}).to_hdf("pandas_pickled.h5", key="objects")
    octave_files.write_seed("octave.h5")
    with h5py.File("r.h5", "w") as from_r:
        logical = h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, "u1")
        from_r["frame"] = np.array([(1, 0), (2, 2)], [("n", "i4"), ("ok", logical)])
        from_r["m"], from_r[".m_dimnames/1"] = np.array([[0, 1, 2]], logical), [7, 8, 9]
        from_r[".m_dimnames/1"].make_scale("dimnames")
        from_r["m"].dims[0].attach_scale(from_r[".m_dimnames/1"])
    hdf5storage.savemat("matlab.mat", {"x": x, "none": np.zeros((0, 3)), "s": {"flags": x > 0}})
    with netCDF4.Dataset("netcdf.nc", "w") as file:
        file.createDimension("time", None)
        file.createDimension("x", 3)
        file.createVariable("time", "f8", ("time",))[:] = range(6)
        packed = file.createVariable("packed", "i2", ("time", "x"), fill_value=-1)
        packed.setncatts({"scale_factor": 0.5, "add_offset": 1.0, "valid_range": np.array([-99, 99], "i2")})
        packed[:4] = x
    with h5py.File("nexus.h5", "w") as file:
        file.attrs["default"] = "data"
        file.create_group("data").attrs.update(NX_class="NXdata", signal="image")
        file.create_dataset("data/image", (4, 2), np.dtype(("u1", (3,))), chunks=(3, 1))[:, 0] = x
        file.create_dataset("weights", data=np.float16(x).view("V2")).attrs["dtype"] = "bfloat16"
    bins = cooler.binnify(pd.Series({"a": 25, "b": 10}), 10)
    cooler.create_cooler("contacts.cool", bins, {"bin1_id": [0, 0, 2], "bin2_id": [0, 3, 2], "count": [5, 2, 7]})
    h5io.write_hdf5("h5io.h5", {"x": scipy.sparse.csr_matrix(x)})


def files_to_import() -> list[bytes]:
    x = np.arange(16).reshape(4, 4) % 5 * 11
    arrays = [x, np.asfortranarray(x.reshape(2, 4, 2) / 3, ">f4"), x.astype("g"), x * 1j, np.array(True)]
    files = [*map(npy, arrays), npy(np.ones(3, [("a", "u1"), ("b", [("c", "f2", (2,))])]), (3, 0))]
    for symmetry, y in ("general", x / 7), ("symmetric", x + x.T), ("skew-symmetric", x - x.T):
        files += [mtx(y, symmetry=symmetry), mtx(scipy.sparse.coo_array(y), symmetry=symmetry)]
    files += [
        b"1,2.5,NA\n-3,,4e2\n",
        b'\xef\xbb\xbf"a";"b ""c"""\r\n"r 1";1;2\r\n"r\n2";3;4\r\n',
        b"\ta\tb\nr\t1\t2\n\n",
    ]
    return [*files, gzip.compress(files[1], mtime=0), gzip.compress(files[7], mtime=0)]


def without_times(path: Path, form: str) -> h5py.File:
    oldest, is_ordered, settings = libhdf5.FORMATS[form]

    def adjust(creation: Any) -> None:
        creation.set_obj_track_times(False)
        if settings:
            settings(creation)

    return libhdf5.create(path, oldest, is_ordered, adjust)


def originals(folder: Path) -> None:
    """Small files for the change target, without times, so that the same damage hits the same bytes each time."""
    x, noise = fixtures.ramp(7, 4), np.random.default_rng(0).random((9, 32))
    growing: dict[str, Any] = {"maxshape": (None, 4), "chunks": (2, 3)}
    datasets: list[dict[str, Any]] = [
        {"data": x, **growing},
        {"data": x.astype(">i2"), "maxshape": (None, None), "chunks": (1, 2), "shuffle": True, "fillvalue": 3},
        {"data": x, "maxshape": (30, 4), "chunks": (2, 3), "compression": "gzip", "fletcher32": True},
        {"data": noise, "maxshape": (None, 32), "chunks": (5, 32), "compression": "gzip"},
        {"data": x, "chunks": x.shape, "compression": "lzf"},
        {"data": noise},
        {"shape": (7, 4), "dtype": "f4", "fillvalue": 2},
        {"data": np.array([(1, "one")] * 3, [("n", "u1"), ("text", h5py.string_dtype())]), "maxshape": (None,)},
    ]
    for form in "old ranks", "1.10 user block":
        for number, settings in enumerate(datasets):
            with without_times(folder / f"{form} {number}.h5", form) as file:
                file.create_dataset("x", **settings).attrs["unit"] = "m"
                file["beside"] = x
    for form in "old", "old ranks", "1.8 4-byte ordered", "1.10", "old shared":
        with without_times(folder / f"{form} names.h5", form) as file:
            file.create_group("g", track_order="ordered" in form)
            file["g/x"], file["scale"] = [1, 2], [3, 4]
            file["g"].update({f"soft{number}": h5py.SoftLink("/g/x") for number in range(10)}, again=file["scale"])
            del file["g/soft3"]
            file["g/x"].attrs.update({f"k{number}": number for number in range(10)})
            file["g/x"].dims[0].attach_scale(file["scale"])
    for name in "anndata.h5", "netcdf.nc", "matlab.mat", "loom.h5":
        shutil.copy(name, folder)


def one_object_each(path: Path) -> None:
    """A fuzzer's changes to a small file are more likely to matter."""
    with h5py.File(path) as file:
        for number, name in enumerate(file):
            if isinstance(file.get(name, getlink=True), h5py.HardLink) and not name.startswith(("many", "as_lib")):
                with h5py.File(f"{path.stem}_{number}.h5", "w", libver=file.libver) as own:
                    file.copy(name, own)


def write_all(folder: Path) -> None:
    for target in "file", "change", "originals", "recovery", "filter", "deflate", "sparse", "packed", "import":
        (folder / target).mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    for number in range(40):
        (folder / "sparse" / str(number)).write_bytes(random.bytes(300))
        (folder / "packed" / str(number)).write_bytes(random.bytes(2000))
        (folder / "recovery" / str(number)).write_bytes(random.bytes(2 + 6 * (number % 3)))
    for number in range(100):
        # Several steps, of which some will suit their objects, and in every other input some damage.
        records = [bytes([255]) + random.bytes(5) for _ in range(6)] + [bytes(1) + random.bytes(5)] * (number % 2)
        (folder / "change" / str(number)).write_bytes(bytes([number]) + random.bytes(1) + b"".join(records))
    for kind in range(6):
        for name, start in {"planes": [3, 4, 0, 40], "words": [129, 0, 1, 0]}.items():
            (folder / "deflate" / f"{name}{kind}").write_bytes(bytes([*start, kind, 14, 255, 1, 6, 4, 7, 90]))
    for number, content in enumerate(files_to_import()):
        (folder / "import" / str(number)).write_bytes(bytes([0, 0, 0, number]) + content)
    for number, (option, text) in enumerate(TEXTS_WITH_OPTIONS):
        (folder / "import" / f"option{number}").write_bytes(bytes([*option, number]) + text)

    os.chdir(folder / "file")
    fixtures.write_all()
    shutil.rmtree("inner")
    conventions()
    originals(folder / "originals")
    for name in "cells.h5seurat", "hdf5array_10x.h5":
        shutil.copy(Path(__file__).with_name("data") / name, ".")
    for name in "old shared", "1.8 shared ordered":
        with libhdf5.create(Path(f"{name}.h5"), *libhdf5.FORMATS[name]) as file:
            for number in range(10):
                file.create_dataset(str(number), data=[1.5], compression="gzip").attrs["unit"] = "m"
    with h5py.File("filters.h5", "w") as file:
        filtered(file, folder / "filter")
    blosc2_frames(folder / "filter")
    for path in [*Path().glob("indexes_*"), *Path().glob("types_*"), Path("filters.h5")]:
        one_object_each(path)
    for path in Path(__file__).with_name("released").glob("*/*.h5"):
        shutil.copy(path, f"released_{path.parent.name}_{path.name}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write_all(Path(sys.argv[1]).resolve())
