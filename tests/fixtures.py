"""Has libhdf5 write small files that cover the format: fixtures.py FOLDER"""

import os
import sys
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5f, h5p, h5s, h5t


def ramp(*shape: int, dtype: str = "<f8") -> Any:
    return (np.arange(np.prod(shape)) * 13 % 101 - 50).astype(dtype).reshape(shape)


def create(
    file: h5py.File, name: str, type_id: Any, shape: tuple[int, ...], creation: Any = None, most: Any = None
) -> Any:
    return h5d.create(file.id, name.encode(), type_id, h5s.create_simple(shape, most), creation)


def indexes(file: h5py.File) -> None:
    """Every layout, and in the new format every chunk index, whole and with holes."""
    limits = {"fixed": (11, 9), "extensible": (11, None), "btree": (None, None)}
    for suffix, filters in {"": {}, "_gzip": {"compression": "gzip", "shuffle": True}}.items():
        file.create_dataset(f"single{suffix}", data=ramp(7, 8), chunks=(7, 8), **filters)
        for name, most in limits.items():
            dataset = file.create_dataset(
                name + suffix, data=ramp(7, 8, dtype=">i4"), chunks=(2, 3), maxshape=most, **filters
            )
            dataset.attrs["stored_size"] = dataset.id.get_storage_size()
            holes = file.create_dataset(
                f"{name}_holes{suffix}", (7, 8), "f4", chunks=(2, 3), maxshape=most, fillvalue=-1, **filters
            )
            holes[3:5, 2:7] = 6
    early, compact = h5p.create(h5p.DATASET_CREATE), h5p.create(h5p.DATASET_CREATE)
    early.set_chunk((2, 3))
    early.set_alloc_time(h5d.ALLOC_TIME_EARLY)
    h5py.Dataset(create(file, "implicit", h5t.STD_I16LE, (7, 8), early, (11, 12)))[...] = ramp(7, 8)
    compact.set_layout(h5d.COMPACT)
    file.create_dataset("compact", data=ramp(3, 4), dcpl=compact)
    file.create_dataset("unwritten", (3, 4), "i2", fillvalue=7)
    file["scalar"], file["no_rows"] = 2.5, np.zeros((0, 3))
    shrunk = file.create_dataset("shrunk", data=ramp(9, 9), chunks=(4, 4), maxshape=(None, 9))
    shrunk.resize((5, 6))
    masked = file.create_dataset("masked", data=ramp(4, 2), chunks=(2, 2), compression="gzip", fletcher32=True)
    masked.id.write_direct_chunk((2, 0), ramp(2, 2).tobytes(), filter_mask=3)


def large_indexes(file: h5py.File) -> None:
    """Trees of several levels, and arrays with pages and secondary blocks, some never written."""
    for name, most in {"fixed": (3000, 3), "extensible": (None, 3), "btree": (None, None)}.items():
        file.create_dataset(name, data=ramp(3000, 3, dtype="i1"), chunks=(1, 1), maxshape=most)
    for name, longest in {"paged_fixed": 400_000, "paged_extensible": None}.items():
        far = file.create_dataset(name, (400_000,), "u1", chunks=(1,), maxshape=(longest,), compression="gzip")
        far[[2, 5000, 140_000, 399_999]] = [1, 2, 3, 4]


def types(file: h5py.File) -> None:
    for order in "<>":
        for code in ("i1", "u2", "i4", "u8", "f2", "f4", "f8"):
            file[f"{code}_{'little' if order == '<' else 'big'}"] = np.abs(ramp(2, 3)).astype(order + code)
    file["extremes"] = np.array([np.nan, np.inf, -np.inf, -0.0, 5e-324, 1.7e308])
    file["wide_integers"] = np.array([-(2**63), 2**63 - 1])
    file["long_double"] = ramp(5).astype(np.longdouble) / 3
    twelve_bits, bfloat = h5t.STD_I32BE.copy(), h5t.IEEE_F32LE.copy()
    twelve_bits.set_precision(12)
    twelve_bits.set_offset(5)
    bfloat.set_fields(15, 7, 8, 0, 7)
    bfloat.set_precision(16)
    bfloat.set_size(2)
    for name, type_id in {"twelve_bits": twelve_bits, "bfloat": bfloat}.items():
        create(file, name, type_id, (6,)).write(h5s.ALL, h5s.ALL, ramp(6))
    create(file, "bit_field", h5t.STD_B16BE, (2,)).write(h5s.ALL, h5s.ALL, np.array([1, 0x8001], ">u2"), h5t.STD_B16BE)
    file["flags"] = [True, False]
    file.create_dataset("colour", data=[0, 42, 7], dtype=h5py.enum_dtype({"red": 0, "blue": 42}, ">i2"))
    file.create_dataset("text", data=["größe", "", "two\nlines\x1b[31m"], dtype=h5py.string_dtype())
    file["fixed_text"] = np.array([b"ab", b"abcde"])
    file["opaque"] = np.array([b"\x01\x02\xab"], "V3")
    file.create_dataset("arrays", (2,), "(2,3)>i2")[...] = np.arange(12).reshape(2, 2, 3)
    ragged = file.create_dataset("ragged", (4,), h5py.vlen_dtype("i4"), chunks=(3,), compression="gzip")
    for length in range(3):
        ragged[length] = np.arange(length)
    members = [("id", "u1"), ("name", h5py.string_dtype()), ("point", "(3,)>i4"), ("inner", [("a", "i1"), ("b", "f4")])]
    file["record"] = np.array([(1, "first", [1, 2, 3], (0, 0.5)), (2, "second", [4, 5, 6], (1, 1.5))], members)
    file["kind"] = np.dtype("<i2")
    file.create_dataset("of_kind", data=[1, 2], dtype=file["kind"]).attrs.create("also", 3, dtype=file["kind"])
    file.create_dataset("references", (2,), h5py.ref_dtype)[0] = file["record"].ref
    file.create_dataset("region", (1,), h5py.regionref_dtype)[0] = file["f8_big"].regionref[1:2, 0:2]
    file["null"] = h5py.Empty("f4")
    file.create_dataset("vast", (2**30, 2**30), "f8", chunks=(8, 8))
    file.attrs.update(
        scale=2.5, labels=["a", "ü"], nothing=h5py.Empty("i4"), grid=ramp(2, 3), record=file["record"][1:]
    )
    file["flags"].attrs.update({f"k{number}": number for number in range(40)})
    if file.libver[0] != "earliest":
        file["colour"].attrs["huge"] = ramp(9000)
        pairs = np.array([1 + 2j, -3 + 0.5j], "<c16")
        create(file, "complex", h5t.COMPLEX_IEEE_F64LE, (2,)).write(h5s.ALL, h5s.ALL, pairs, h5t.COMPLEX_IEEE_F64LE)


def links(file: h5py.File) -> None:
    file["a/b/x"] = ramp(6, 4)
    file["a/b/again"], file["größe/数据"] = file["a"], file["a/b/x"]
    file["a/b/relative"], file["soft"] = h5py.SoftLink("x"), h5py.SoftLink("/a/b/x")
    file["loop"], file["dangling"] = h5py.SoftLink("/loop"), h5py.SoftLink("/nowhere")
    file["beside"], file["lost"] = h5py.ExternalLink("sizes_8_8_0.h5", "/x"), h5py.ExternalLink("lost.h5", "/x")
    file[b"caf\xe9"], file["bell\x07"] = [1], [2]
    file.create_group("empty")
    ordered = file.create_group("ordered", track_order=True)
    for member in range(300):
        file[f"many/m{member}"] = [member]
    for member in range(20, 0, -1):
        ordered[f"m{member}"] = h5py.SoftLink("/a")


def sizes(address: int, length: int, user_block: int) -> None:
    for suffix, oldest in ("", h5f.LIBVER_EARLIEST), ("_new", h5f.LIBVER_V110):
        creation, access = h5p.create(h5p.FILE_CREATE), h5p.create(h5p.FILE_ACCESS)
        creation.set_sizes(address, length)
        creation.set_userblock(user_block)
        access.set_libver_bounds(oldest, h5f.LIBVER_LATEST)
        name = f"sizes_{address}_{length}_{user_block}{suffix}.h5"
        with h5py.File(h5f.create(name.encode(), h5f.ACC_TRUNC, creation, access)) as file:
            file["x"] = ramp(6, 4)
            file.create_dataset("group/chunked", data=ramp(6, 4), chunks=(2, 2), compression="gzip").attrs["unit"] = "m"


def unlimited(file: h5py.File, name: str, mappings: list[tuple[Any, str, Any]]) -> None:
    """Each mapping is a hyperslab of the virtual dataset, a source in this file, and its dataspace."""
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_fill_value(np.array(-1.0))
    space = h5s.create_simple((0, 4), (h5s.UNLIMITED, 4))
    for hyperslab, source, source_space in mappings:
        space.select_hyperslab(*hyperslab)
        creation.set_virtual(space, b".", source.encode(), source_space)
    h5d.create(file.id, name.encode(), h5t.IEEE_F64LE, space, creation).close()


def virtual(file: h5py.File) -> None:
    own = h5py.VirtualSource(file.create_dataset("own", data=ramp(10, 12), chunks=(3, 5), compression="gzip"))
    own.path, beside = ".", h5py.VirtualSource("sizes_8_8_0.h5", "x", (6, 4))
    plans: dict[str, Any] = {
        "tiles": ((14, 17), "f8", [(np.s_[:10, :12], own), (np.s_[7:13, 13:], beside)]),
        "interleaved": ((12, 2, 8), "f8", [(np.s_[::2, 0, 1::2], beside), (np.s_[1::2, 1, :5], own[2:8, 1:11:2])]),
        "reshaped": ((4, 30), "f8", [(np.s_[:, :], own)]),
        "converted": ((6, 4), ">i2", [(np.s_[:, :], beside)]),
        "nested": ((5, 9), "f4", [(np.s_[:, :], h5py.VirtualSource(".", "tiles", (14, 17))[6:11, 8:])]),
    }
    for name, (shape, dtype, mappings) in plans.items():
        layout = h5py.VirtualLayout(shape, dtype)
        for place, source in mappings:
            layout[place] = source
        file.create_virtual_dataset(name, layout, fillvalue=-1)

    file.create_dataset("log", data=ramp(7, 4), maxshape=(None, 4))
    whole_log = h5s.create_simple((0, 4), (h5s.UNLIMITED, 4))
    whole_log.select_hyperslab((0, 0), (1, 1), (1, 1), (h5s.UNLIMITED, 4))
    unlimited(file, "growing", [(((1, 0), (h5s.UNLIMITED, 1), (5, 1), (3, 4)), "log", whole_log)])
    for number in range(3):
        file[f"part{number}"] = ramp(2, 4) + number
    unlimited(file, "numbered", [(((0, 0), (h5s.UNLIMITED, 1), (3, 1), (2, 4)), "part%b", h5s.create_simple((2, 4)))])

    Path("raw.bin").write_bytes(b"header" + ramp(6, 4).tobytes())
    file.create_dataset("external", (6, 4), "<f8", external=[("raw.bin", 106, 92), ("raw.bin", 6, h5f.UNLIMITED)])
    for name in [*plans, "growing", "numbered"]:
        file[f"as_libhdf5_reads/{name}"] = file[name][()]


def reaching_out(file: h5py.File) -> None:
    file["link"] = h5py.ExternalLink("../sizes_8_8_0.h5", "/x")
    file.create_dataset("raw", (6, 4), "<f8", external=[(Path("raw.bin").resolve(), 6, 192)])
    sources = {
        "virtual": ((6, 4), "../sizes_8_8_0.h5", "x"),
        "half_missing": ((1, 4), "gone.h5", "x"),
        "cycle": ((6, 4), ".", "cycle"),
    }
    for name, (shape, source, path) in sources.items():
        layout = h5py.VirtualLayout((max(shape[0], 2), 4), "f8")
        layout[: shape[0]] = h5py.VirtualSource(source, path, shape)
        file.create_virtual_dataset(name, layout, fillvalue=9)
    file["level0"] = ramp(1, 4)
    for level in range(1, 8):
        layout = h5py.VirtualLayout((1, 4), "f8")
        for _ in range(12):
            layout[:] = h5py.VirtualSource(".", f"level{level - 1}", (1, 4))
        file.create_virtual_dataset(f"level{level}", layout)


def write_all() -> None:
    """Writes into the current folder, where libhdf5 also looks for external storage."""
    for address, length, user_block in (8, 8, 0), (2, 2, 0), (4, 4, 512), (4, 8, 0), (8, 4, 4096):
        sizes(address, length, user_block)
    for version in "earliest", "latest":
        for fill in indexes, large_indexes, types, links:
            with h5py.File(f"{fill.__name__}_{version}.h5", "w", libver=version) as file:
                fill(file)
    with h5py.File("indexes_v110.h5", "w", libver=("v110", "v110")) as file:
        indexes(file)
    with h5py.File("virtual.h5", "w") as file:
        virtual(file)
    Path("inner").mkdir()
    with h5py.File("inner/reaching_out.h5", "w", libver="latest") as file:
        reaching_out(file)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    write_all()
