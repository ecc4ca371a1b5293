"""libhdf5's side of interop/src/any_type.rs: any_type.py FILE runs the function that the file's stem names."""

import ctypes
import sys
import warnings
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5ds, h5f, h5t
from libhdf5 import call, check_with_old, create, link_count, selected

RECORD = np.dtype([("id", "u1"), ("name", h5py.string_dtype()), ("point", "(2,)>i2")])


def records(count: int) -> list[Any]:
    return [(n % 256, f"é{n}".encode(), [n % 99, -1]) for n in range(count)]


def listed(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return type(value)(map(listed, value)) if isinstance(value, list | tuple) else value


def constructors(path: Path) -> None:
    check_with_old(path)
    expected: dict[str, tuple[Any, Any]] = {
        "half": ("<f2", [np.float16(0.1), 3]),
        "big": (">f8", [0.1, -2]),
        "flag": ("?", [True, False]),
        "colour": ("i1", [7, -1]),
        "bits": ("<u2", [0x8001, 0]),
        "fixed": ("S4", ["grö".encode(), b""]),
        "spaced": ("S4", [b"a b", b""]),
        "opaque": ("V2", [b"\1\2", b"\0\xff"]),
        "complex": ("<c8", [1 - 2j, 0.5j]),
        "ragged": ("O", [[1, 2, 3], []]),
        "record": (RECORD, records(2)),
    }
    with h5py.File(path) as file:
        for name, (dtype, values) in expected.items():
            for found in file[name][()], file.attrs[name]:
                assert (found.dtype, listed(found)) == (np.dtype(dtype), values), (name, found)
        assert h5py.check_enum_dtype(file["colour"].dtype) == {"red": -1, "blue": 7}
        assert file["kind"].id == file["colour"].id.get_type() and file["kind"].attrs["note"] == "committed"
        assert [h5py.check_string_dtype(file[name].dtype).encoding for name in ("fixed", "spaced")] == [
            "utf-8",
            "ascii",
        ]
        assert file["bits"].id.get_type() == h5t.STD_B16LE
        assert file["bfloat"].id.get_type().get_fields() == (15, 7, 8, 0, 7)
        assert file["bfloat"].astype("f8")[()].tolist() == [1.5, np.inf]
        assert (file["scalar"][()], file["none"].shape) == (b"one", (3, 0))
        assert (file["null"][()], file["null"].attrs["null"]) == (h5py.Empty("f4"), h5py.Empty("i4"))
        for name in "bands", "chunked_bands":
            assert file[name][()].tolist() == np.arange(2400).astype("S").reshape(800, 3).tolist()
        half = np.array([[0.1, 2], [-3, 1000]], "f2")
        assert file["x_half"].dtype == ">f2" and (file["x_half"][()] == half).all()
        assert file["x_sparse/data"].dtype == "<f2" and (file["x_sparse/data"][()] == half.ravel()).all()
        assert file["x_sparse/indices"].dtype.kind == "i"
        assert file["x_rows"].astype("f8")[()].tolist() == [[0.10009765625, 2], [-3, 1000]]


def start_growing(file: h5py.File) -> None:
    with file:
        file.create_dataset("theirs", (0,), RECORD, maxshape=(None,), chunks=(64,), compression="gzip", shuffle=True)
        text = h5py.string_dtype()
        file.create_dataset("names", data=[["x", "y"]], dtype=text, maxshape=(None, 2), chunks=(3, 1), fillvalue="-")
        file.create_dataset("long_double", (0,), np.longdouble, maxshape=(None,))


def growing_new(path: Path) -> None:
    start_growing(create(path, h5f.LIBVER_V110, False, None))


def growing_small_addresses(path: Path) -> None:
    start_growing(create(path, h5f.LIBVER_EARLIEST, False, lambda creation: creation.set_sizes(4, 8)))


def grown(path: Path) -> None:
    check_with_old(path)
    with h5py.File(path, "a") as file:
        assert listed(file["ours"][()]) == listed(file["theirs"][()]) == records(300)
        assert file["whole"][()].tolist() == [b"0", b"1"]
        assert file["long_double"][0] == np.longdouble(2**62) + 1
        names = file["names"]
        names.resize((7, 2))
        names[4:6] = "b"
        rows = [["x", "y"], ["a", "0"], ["a", "100"], ["a", "200"], ["b", "b"], ["b", "b"], ["-", "-"]]
        assert names.asstr()[()].tolist() == rows


def three_bits(path: Path) -> None:
    with h5py.File(path, "w", libver=("v108", "v108")) as file:
        narrow = h5t.STD_I32LE.copy()
        narrow.set_precision(3)
        h5py.h5d.create(file.id, b"x", narrow, h5py.h5s.create_simple((2,)))
        file["x"][:] = [3, -4]


def three_bits_again(path: Path) -> None:
    check_with_old(path)
    with h5py.File(path) as file:
        for found in file["copied"][()], file["numbers"][()], file.attrs["new"], file["stored"].attrs["later"]:
            assert found.tolist() == [3, -4]


def fill_values(path: Path) -> None:
    check_with_old(path)
    with h5py.File(path, "a") as file:
        for name, (given, value) in {
            "contiguous": (np.s_[:3, :2], 0),
            "chunked": (np.s_[:3, :2], 0),
            "whole": (np.s_[:3, :3], 1),
            "rows": (np.s_[:3, :3], 1),
            "values": (np.s_[:3, :3], 1),
        }.items():
            if file[name].shape != (5, 5):
                file[name].resize((5, 5))
            expected = np.full((5, 5), -9)
            expected[given] = value
            assert file[name].fillvalue == -9 and (file[name][()] == expected).all(), name
        file["text"].resize((3,))
        file["text"][1] = "b"
        assert file["text"].asstr()[()].tolist() == ["a", "b", "n/a"]


def references(path: Path) -> None:
    check_with_old(path)
    with h5py.File(path) as file:
        *named, deleted, root, null = file["all"][()]
        assert [file[each].name for each in named] == ["/stored", "/earlier", "/a/later", "/a", "/parts", "/moved"]
        assert all(link_count(file[each]) == 1 for each in named)
        assert (file[deleted][0], file[root].name, bool(null), "deleted" in file) == (5, "/", False, False)
        parts = [file[each][each].ravel().tolist() for each in file["parts"][()]]
        assert parts == [[3, 4], [2, 1], [1, 2, 3, 4]], parts


def revised_references(path: Path) -> None:
    with h5py.File(path) as file:
        dataset, default = file["revised"].id, ctypes.c_int64(0)
        elements = (ctypes.c_char * 64 * 3)()
        call("H5Dread", dataset, dataset.get_type(), default, default, default, elements)
        assert h5py.h5i.wrap_identifier(call("H5Ropen_object", elements[0], default, default)) == file["stored"].id
        region = h5py.h5s.SpaceID(call("H5Ropen_region", elements[1], default, default))
        assert selected(region) == [[[1, 0], [1, 1]]]
        assert h5py.h5a.AttrID(call("H5Ropen_attr", elements[2], default, default)).name == b"unit"
        for element in elements:
            call("H5Rdestroy", element)


def exact(path: Path) -> None:
    """Writes what a double or UTF-8 cannot hold, and compares its copy if that is there."""
    third = np.longdouble(1) / 3
    members: list[Any] = [("fixed", "S4"), ("text", h5py.string_dtype("ascii")), ("wide", np.longdouble)]
    rows = np.array([(b"caf\xe9", b"\xff\xfe", third), ("é".encode(), b"plain", 0.5)], members)
    with h5py.File(path, "a") as file:
        if "again" not in file:
            file["rows"] = file.attrs["rows"] = rows
            return
        for found in file["again"][()], file.attrs["again"]:
            texts = [
                text if isinstance(text, bytes) else text.encode(errors="surrogateescape") for text in found["text"]
            ]
            assert (found["fixed"].tolist(), texts) == (rows["fixed"].tolist(), rows["text"].tolist())
            assert found.dtype == rows.dtype and (found["wide"] == rows["wide"]).all()
        assert file["bfloat_kept"].id.get_type() == file["bfloat"].id.get_type()
        assert file["bfloat_kept"].astype("f8")[()].tolist() == [[1.5, 2.0**127]]


def structure(path: Path) -> None:
    check_with_old(path)
    assert path.read_bytes()[:1024] == b"u" * 600 + bytes(424)
    with h5py.File(path.with_name("linking.h5")) as file:
        assert (file["new/z"].shape, file["y"][1]) == ((2, 3), 20)
    with h5py.File(path, "a") as file:
        assert file.userblock_size == 1024 and list(file) == ["z", "y", "x", "copy", "new"]
        assert list(file["y"].attrs)[:2] == ["b", "a"]
        for name, scales in {"z": ["/y", "/x"], "copy": ["/y", "/x"], "new": ["/y"]}.items():
            assert [[scale.name for scale in axis.values()] for axis in file[name].dims] == [[each] for each in scales]
            assert all(h5ds.is_attached(file[name].id, file[scale].id, axis) for axis, scale in enumerate(scales))
        assert file["z"].dims[0].keys() == ["height"]
        assert [len(file[scale].attrs["REFERENCE_LIST"]) for scale in "yx"] == [3, 2]
        file["z"].dims[0].detach_scale(file["y"])


if __name__ == "__main__":
    warnings.simplefilter("error")
    globals()[Path(sys.argv[1]).stem](Path(sys.argv[1]))
