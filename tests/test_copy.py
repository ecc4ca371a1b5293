"""libhdf5 finds in a copy what it finds in the original."""

import contextlib
import ctypes
import random
import re

import h5py
import hdf5plugin
import netCDF4
import numpy as np
import pytest
from driving import WriterError
from h5py import h5d, h5p, h5s, h5t
from libhdf5 import FORMATS, LIBRARY, address, call, check_with_old, create, link_count, snapshot

X = np.arange(1200.0).reshape(100, 12)
TEXT = h5py.string_dtype()
NAMES = np.array([f"name {i}" * (i % 3) for i in range(50)], TEXT)


def compact():
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_layout(h5d.COMPACT)
    return creation


def fill_with_everything(top, is_ordered):
    x = top.create_dataset("x", data=X, chunks=(7, 5), compression=4, shuffle=True, fletcher32=True)
    top.create_dataset("growing", data=X, chunks=(9, 12), maxshape=(None, 12), fillvalue=-1).resize(130, axis=0)
    top.create_dataset("unwritten", (5,), "i2", fillvalue=7)
    top.create_dataset("compact", data=X[:2].astype(">f4"), dcpl=compact())
    top["scalar"], top["null"], top["empty"] = 1, h5py.Empty("f4"), np.zeros((0, 3))

    top["names"] = NAMES
    top.create_dataset("compact names", data=NAMES, dcpl=compact())
    top.create_dataset("deflated names", data=NAMES, chunks=(16,), compression=1)
    top.create_dataset("lzf names", data=NAMES, chunks=(16,), compression="lzf")
    top.create_dataset("filled names", (8,), TEXT, chunks=(8,), maxshape=(40,), fillvalue="nothing")[3] = "something"
    top.create_dataset("ragged", (3,), h5py.vlen_dtype("i4"))[:2] = [np.arange(5), np.arange(70_000)]
    records = np.dtype([("a", "u1"), ("text", TEXT), ("b", "f8"), ("pair", TEXT, (2,)), ("c", "i2")], align=True)
    top["records"] = np.array([(1, "one", 1.5, ["a", "b"], -1), (2, "", 2.5, ["", "cd"], -2)], records)

    top["type"] = np.dtype([("n", "i4"), ("text", TEXT)])
    top["type"].attrs.create("of itself", np.array((1, "a"), top["type"].dtype), dtype=top["type"])
    top.create_dataset("a typed", (2,), top["type"])[0] = (5, "five")
    x.attrs.create("typed", np.array((2, "b"), top["type"].dtype), dtype=top["type"])

    below = top.create_group("below", track_order=is_ordered)
    for i in reversed(range(40)):
        below[f"größe {i}"] = x
        below.attrs[f"a{i}"] = NAMES[:i]
    below["up"], below["self"] = top, below
    below["soft"], top["external"] = h5py.SoftLink("../x"), h5py.ExternalLink("other.h5", "/y")
    top.create_dataset("labelled", data=1, track_order=True).attrs["big"] = np.arange(20_000)


@pytest.mark.parametrize("old", ["old", "1.10", "1.10 ordered", "old user block", "old 4-byte", "1.8 shared ordered"])
@pytest.mark.parametrize("new", [None, "old ranks", "1.10 user block", "1.8 4-byte ordered", "old shared"])
def test_everything_is_kept(h5matrix, source, target, old, new):
    with create(source, *FORMATS[old]) as file:
        fill_with_everything(file.create_group("top", track_order=FORMATS[old][1]), FORMATS[old][1])
    if new:
        create(target, *FORMATS[new]).close()
    assert h5matrix("copy", source, "/top", target, "/copy").stderr == ""
    assert snapshot(target, "/copy") == snapshot(source, "/top")
    with h5py.File(target, "r+") as file:
        copy = file["copy"]
        assert [link_count(copy[name]) for name in [".", "x", "below", "type"]] == [2, 41, 2, 4]
        del copy["lzf names"], copy["external"]
    check_with_old(target)
    with h5py.File(target, "r+") as file:
        copy = file["copy"]
        copy["growing"].resize(200, axis=0)
        copy["filled names"].resize((40,))
        copy["growing"][100:], copy["names"][1], copy["filled names"][20] = X, "changed", "more"
        assert copy["filled names"][19:21].tolist() == [b"nothing", b"more"]
        assert np.array_equal(copy["growing"], np.vstack([X, X]))
        for name in list(copy):
            del copy[name]


def test_chunks_are_not_recompressed(h5matrix, source, target):
    with h5py.File(source, "w", libver="latest") as file:
        file.create_dataset("blosc2", data=X, chunks=(30, 12), **hdf5plugin.Blosc2())
        unknown = file.create_dataset("unknown", (9,), "u1", chunks=(3,), compression=300, allow_unknown_filter=True)
        unknown.id.write_direct_chunk((0,), b"whatever", 0)
        unknown.id.write_direct_chunk((6,), b"abc", 1)
    h5matrix("copy", source, "/", target, "/copy")
    with h5py.File(source) as before, h5py.File(target) as after:
        for name, corners in [("blosc2", [(0, 0), (90, 0)]), ("unknown", [(0,), (6,)])]:
            old, new = before[name].id, after["copy"][name].id
            assert old.get_num_chunks() == new.get_num_chunks()
            assert all(old.read_direct_chunk(corner) == new.read_direct_chunk(corner) for corner in corners)
        assert np.array_equal(after["copy/blosc2"], X)


def test_edge_chunks_without_filters(h5matrix, source, target):
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_chunk((30, 5))
    call("H5Pset_chunk_opts", creation, 2)
    with h5py.File(source, "w", libver="latest") as file:
        file.create_dataset("x", data=X, chunks=(30, 5), compression=4, dcpl=creation)
    h5matrix("copy", source, "x", target, "x")
    assert snapshot(target) == snapshot(source)


@pytest.mark.parametrize("kind", ["old", "old 4-byte"])
def test_references_are_remapped_or_null(h5matrix, source, target, kind):
    with h5py.File(source, "w") as file:
        outside, top = file.create_dataset("outside", data=X), file.create_group("top")
        x = top.create_dataset("x", data=X)
        objects = np.array([x.ref, top.ref, outside.ref, h5py.Reference()], h5py.ref_dtype)
        top.create_dataset("objects", data=objects, chunks=(3,), compression=1)
        top["regions"] = np.array([x.regionref[2:9:3, 1], outside.regionref[0]], h5py.regionref_dtype)
        x.attrs["objects"] = objects[:2]
    create(target, *FORMATS[kind]).close()
    warnings = h5matrix("copy", source, "/top", target, "/copy").stderr.splitlines()
    message = "1 of its references lead outside the copy, and are null in it"
    assert warnings == [f"h5matrix: warning: {source}: /top/{name}: {message}" for name in ["objects", "regions"]]
    if kind == "old 4-byte":
        # h5py misreads such references even where it wrote them itself, so they are widened again.
        narrow = target.rename(target.with_name("narrow.h5"))
        h5matrix("copy", narrow, "/copy", target, "/copy")
    assert snapshot(target, "/copy") == snapshot(source, "/top")
    with h5py.File(target) as file:
        assert [bool(each) for each in file["copy/objects"]] == [True, True, False, False]
        assert file["copy/x"][file["copy/regions"][0]].ravel().tolist() == X[2:9:3, 1].tolist()


@pytest.mark.parametrize("kind", ["old", "old 4-byte"])
def test_revised_references_and_a_reference_as_fill_value(h5matrix, source, target, kind):
    datatype = ctypes.c_int64.in_dll(LIBRARY, "H5T_STD_REF_g")
    references, default = (ctypes.c_uint64 * 8 * 5)(), ctypes.c_int64(0)
    with h5py.File(source, "w") as file:
        x = file.create_dataset("top/x", data=X)
        x.attrs["unit"] = 3
        region = x.id.get_space()
        region.select_hyperslab((1, 2), (3, 4))
        call("H5Rcreate_object", file.id, b"top/x", default, references[0])
        call("H5Rcreate_region", file.id, b"top/x", region, default, references[1])
        call("H5Rcreate_attr", file.id, b"top/x", b"unit", default, references[2])
        call("H5Rcreate_object", file.id, b"/", default, references[3])
        stored = h5t.TypeReferenceID(datatype.value)
        stored.locked = True
        dataset = h5d.create(file.id, b"top/references", stored, h5s.create_simple((5,)))
        call("H5Dwrite", dataset, datatype, default, default, default, references)
        creation = h5p.create(h5p.DATASET_CREATE)
        call("H5Pset_fill_value", creation, h5t.STD_REF_OBJ, ctypes.byref(ctypes.c_uint64(address(x))))
        h5d.create(file.id, b"top/filled", h5t.STD_REF_OBJ, h5s.create_simple((2,)), creation)
        for reference in references[:4]:
            call("H5Rdestroy", reference)
    create(target, *FORMATS[kind]).close()
    assert "/top/references: 1 of its references" in h5matrix("copy", source, "/top", target, "/copy").stderr
    with h5py.File(target) as file:
        assert kind == "old 4-byte" or file[file["copy/filled"][1]].name == "/copy/x"
        dataset = file["copy/references"].id
        call("H5Dread", dataset, datatype, default, default, default, references)
        for reference in references[:3]:
            assert h5py.Dataset(h5d.DatasetID(call("H5Ropen_object", reference, default, default))).name == "/copy/x"
        region = h5s.SpaceID(call("H5Ropen_region", references[1], default, default))
        assert region.get_select_bounds() == ((1, 2), (3, 5))
        assert h5py.h5a.AttrID(call("H5Ropen_attr", references[2], default, default)).name == b"unit"
        assert not any(references[3]) and not any(references[4])
        for reference in references[:3]:
            call("H5Rdestroy", reference)


@pytest.mark.parametrize(("libver", "kind"), [("latest", "old"), ("earliest", "old"), ("latest", "old 4-byte")])
def test_external_and_virtual_storage(h5matrix, source, target, libver, kind):
    with h5py.File(source.with_name("part.h5"), "w") as file:
        file["y"] = -X
    with h5py.File(source, "w", libver=libver) as file:
        raw = [(source.with_name("first"), 16, 800), (source.with_name("rest"), 0, h5py.h5f.UNLIMITED)]
        file.create_dataset("top/external", data=X, external=raw)
        file["top/x"] = X
        layout = h5py.VirtualLayout((310, 12), "f8")
        layout[:100] = layout[200:300] = h5py.VirtualSource(".", "/top/x", X.shape)
        layout[100:200] = h5py.VirtualSource("part.h5", "y", X.shape)
        file.create_virtual_dataset("top/virtual", layout, fillvalue=9)
    create(target, *FORMATS[kind]).close()
    assert h5matrix("copy", source, "/top", target, "/100%").stderr == ""
    assert snapshot(target, "/100%") == snapshot(source, "/top")
    check_with_old(target)
    assert 'its source "/top/x" is not copied' in h5matrix("copy", source, "/top/virtual", target, "/alone").stderr


def test_a_committed_type_from_outside_stays_shared(h5matrix, source, target):
    with h5py.File(source, "w") as file:
        file["type"] = np.dtype("i2")
        for name in "ab":
            file.create_dataset(f"top/{name}", data=[1], dtype=file["type"])
    h5matrix("copy", source, "/top", target, "/copy")
    with h5py.File(target) as file:
        a, b = (h5py.Datatype(file["copy"][name].id.get_type()) for name in "ab")
        assert address(a) == address(b) and link_count(a) == 2


def test_a_file_is_copied_into_itself(h5matrix, source):
    with h5py.File(source, "w") as file:
        fill_with_everything(file.create_group("top"), False)
    before = snapshot(source, "/top")
    h5matrix("copy", source, "/top", source, "/top/below/copy")
    assert snapshot(source, "/top/below/copy") == before


def test_a_copy_can_be_added_to_before_the_commit(out, source, target):
    with h5py.File(source, "w") as file:
        fill_with_everything(file.create_group("top"), False)
    for start, name in [(out.create, "first"), (out.append, "second")]:
        start(target)
        out.copy(source, "/top", name)
        out.write(f"{name}/below/up/more", X)
        out.write(f"{name}/below/größe 3", X, replace=True)
        out.attribute(f"{name}/names", "big", np.arange(9000))
        out.commit()
        with h5py.File(target) as file:
            assert np.array_equal(file[name]["more"], X) and link_count(file[name]["x"]) == 40
            assert file[name]["names"].attrs["big"][-1] == 8999


def test_netcdf_opens_a_copied_group(h5matrix, source, target):
    with netCDF4.Dataset(source, "w") as file:
        group = file.createGroup("g")
        group.createDimension("time", None)
        group.createVariable("v", "f4", ["time"], zlib=True)[:] = [1, 2]
    netCDF4.Dataset(target, "w").close()
    h5matrix("copy", source, "/g", target, "/h")
    with netCDF4.Dataset(target, "a") as file:
        file["h/v"][2] = 3
        assert file["h/v"].dimensions == ("time",) and file["h/v"][:].tolist() == [1, 2, 3]


def test_deep_nesting(h5matrix, source, target):
    with h5py.File(source, "w") as file:
        file["/".join(["g"] * 5000) + "/x"] = 7
    h5matrix("copy", source, "/g", target, "/g")
    with h5py.File(target) as file:
        assert file["/".join(["g"] * 5000) + "/x"][()] == 7


def test_the_command_refuses_and_leaves_out_as_it_was(h5matrix, source, target):
    with h5py.File(source, "w") as file:
        file["g/a"], file["g/names"] = X, NAMES
    assert "-p makes it" in h5matrix("copy", source, "/g", target, "/a/b", status=1).stderr
    assert not target.exists()
    h5matrix("copy", "-p", source, "/g", target, "/a/b")
    before = target.read_bytes()
    assert "/a/b: the name is taken" in h5matrix("copy", source, "/g", target, "/a/b", status=1).stderr
    assert "/h: no such object" in h5matrix("copy", source, "/h", target, "/c", status=1).stderr
    source.write_bytes(source.read_bytes().replace(b"GCOL", b"????"))
    complaint = h5matrix("copy", "--replace", source, "/g", target, "/a/b", status=1).stderr
    assert f"{target}: /a/b: copying: {source}: /g/names: global heap collection" in complaint
    assert target.read_bytes() == before
    h5matrix("copy", "--replace", source, "/g/a", target, "/a/b")
    with h5py.File(target) as file:
        assert np.array_equal(file["a/b"], X)


def test_a_series_of_copies_lists_as_libhdf5s_own(h5matrix, source, target):
    with h5py.File(source, "w") as file:
        file["type"] = h5py.vlen_dtype("i4")
        for group in [file, file.create_group("flat"), file.create_group("nested/flat")]:
            group["simple"], group["compound"] = X, np.zeros(2, "S20,>i4")
            group.create_dataset("compact", data=X[0], dcpl=compact())
            group.create_dataset("compressed", data=X, chunks=(2, 12), compression=1)
            group.create_dataset("typed", (2,), file["type"])[0] = [1, 2]
        file.create_group("empty")
        copies = [(name, name) for name in file]
    copies += [("flat/simple", "flat/again"), ("flat", "flat/flat"), ("typed", "A/B/typed"), ("nested", "A/C/nested")]
    twin = target.with_name("twin.h5")
    with h5py.File(source) as file, h5py.File(twin, "w") as expected:
        for old, new in copies:
            h5matrix("copy", "-p", source, old, target, new)
            file.copy(old, expected, new)

    def listing(path):
        lines = re.sub(r"shared-\d+:\d+", "shared", h5matrix("ls", "-r", "-v", path).stdout).splitlines()
        return [line for line in lines if not line.lstrip().startswith(("Opened", "Location", "Storage", "Modified"))]

    assert listing(target) == listing(twin) and len(listing(twin)) > 100
    assert snapshot(target) == snapshot(twin)


@pytest.mark.parametrize("kind", ["old", "old 4-byte"])
def test_damage_gives_errors_and_a_failed_addition_changes_nothing(out, source, target, kind):
    with create(source, *FORMATS[kind]) as file:
        fill_with_everything(file.create_group("top"), False)
        file["top/x"].attrs["reference"] = file["top/x"].ref
    intact, chance, failures = source.read_bytes(), random.Random(4), 0
    starts = [found.start() for found in re.finditer(b"\x89HDF|TREE|SNOD|HEAP|GCOL", intact)]
    with h5py.File(source) as file:
        starts += [address(file["top"][name]) for name in file["top"] if name != "external"]
    for _ in range(400):
        damaged = bytearray(intact)
        for _ in range(3):
            damaged[min(chance.choice(starts) + chance.randrange(200), len(intact) - 1)] = chance.choice([0, 1, 9, 255])
        source.write_bytes(damaged)
        out.create(target)
        with contextlib.suppress(WriterError):
            out.copy(source, "/top", "/copy")
        out.abort()
        try:
            out.append(source)
            out.write("/top/below", X, replace=True)
            out.attribute("/top/x", "big", np.arange(9000))
            out.commit_without_sync()
        except WriterError as error:
            out.drop()
            failures += 1
            assert "source.h5: " in str(error) and source.read_bytes() == damaged
    assert 0 < failures < 400
