"""libhdf5 reads the files that we added to, and goes on adding to them and deleting from them."""

import ctypes
import os
import random
import struct

import h5py
import hdf5storage
import netCDF4
import numpy as np
import pytest
from driving import Driver, WriterError
from h5py import h5f, h5p
from libhdf5 import FORMATS, address, call, check_with_old, create, link_count, snapshot
from systems import needs_locking_libhdf5, symlink

X = np.arange(600.0).reshape(200, 3)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.h5"


def populate(path, kind, members=3):
    with create(path, *FORMATS[kind]) as file:
        group = file.create_group("g", track_order=FORMATS[kind][1])
        for i in reversed(range(members)):
            group[f"m{i}"] = np.arange(i % 5 + 1)
            group.attrs[f"a{i % 20}"] = i % 3
        group["soft"] = h5py.SoftLink("/g")
        file["x"] = X
        file["x"].attrs["unit"] = "m"


def add(writer, where):
    writer.write(f"{where}/new", X, chunks=[2, 2], gzip=1)
    writer.attribute(f"{where}/new", "unit", np.array("kg"))
    writer.write(f"{where}/größe/names", np.array(["a", "bc"]))
    writer.soft_link(f"{where}/link", "new")


def add_with_libhdf5(group, is_ordered):
    group.create_dataset("new", data=X, chunks=(2, 2), compression=1).attrs["unit"] = "kg"
    group.create_group("größe", track_order=is_ordered)["names"] = ["a", "bc"]
    group["link"] = h5py.SoftLink("new")


def churn(path, where):
    """Has libhdf5 grow a group and a dataset's index, and then empty the group in random order."""
    with h5py.File(path, "r+") as file:
        group = file[where]
        for i in range(300):
            group[f"later {i}"] = group["new"]
        group["new"][...] = -X
    with h5py.File(path, "r+") as file:
        group = file[where]
        assert np.array_equal(group["later 7"], -X)
        names = list(group)
        random.Random(1).shuffle(names)
        for name in names:
            del group[name]
        assert len(group) == 0


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(("where", "members"), [("/", 3), ("/g", 0), ("/g", 6), ("/g", 300)])
def test_the_result_is_what_libhdf5_would_make(out, path, kind, where, members):
    populate(path, kind, members)
    twin, before, inode = path.with_name("twin.h5"), path.read_bytes(), path.stat().st_ino
    twin.write_bytes(before)
    with h5py.File(twin, "r+") as file:
        add_with_libhdf5(file[where], FORMATS[kind][1])
        user_block = file.userblock_size
    out.append(path)
    add(out, where)
    out.commit()
    assert snapshot(path) == snapshot(twin)
    after = path.read_bytes()
    assert path.stat().st_ino == inode and after[:user_block] == before[:user_block]
    assert sum(old != new for old, new in zip(before, after, strict=False)) < 2048
    check_with_old(path)
    churn(path, where)
    check_with_old(path)


@pytest.mark.parametrize("kind", ["old ranks", "1.10", "1.10 ordered"])
def test_a_group_with_deep_indexes(out, path, kind):
    populate(path, kind)
    names = [f"{i} {'n' * (i % 400)}" for i in range(4000)] + ["huge" * 2000, "longer than a header" * 4000]
    out.append(path)
    add(out, "/g")
    for name in names:
        out.soft_link(f"/g/{name}", "/x")
    out.commit()
    with h5py.File(path) as file:
        assert list(file["g"])[7:] == names if FORMATS[kind][1] else set(file["g"]) > set(names)
        assert all(name in file["g"] for name in names)
    churn(path, "/g")


@pytest.mark.parametrize("oldest", [h5f.LIBVER_EARLIEST, h5f.LIBVER_V18])
def test_two_byte_addresses(out, path, oldest):
    with create(path, oldest, False, lambda creation: creation.set_sizes(2, 4)) as file:
        file["x"] = [1, 2]
    out.append(path)
    with pytest.raises(WriterError, match="TooLarge: .*outgrow its 2-byte addresses"):
        out.write("/large", np.zeros(9000))
    for i in range(12):
        out.write(f"/{i}", np.array([str(i)]))
    out.commit()
    check_with_old(path)
    with h5py.File(path, "r+") as file:
        file["y"] = 1
        assert len(file) == 14 and file["11"][0] == b"11"


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("owner", ["/", "/g", "/x"])
def test_attributes_of_existing_objects(out, path, kind, owner):
    populate(path, kind, members=30)
    twin, inode = path.with_name("twin.h5"), path.stat().st_ino
    twin.write_bytes(path.read_bytes())
    for values in [{"unit": np.array("s"), "a3": np.int8(9)}, {f"n{i}": np.int8(i) for i in range(12)}]:
        out.append(path)
        with h5py.File(twin, "r+") as file:
            for name, value in values.items():
                out.attribute(owner, name, value)
                file[owner].attrs[name] = value.item() if value.dtype.kind == "U" else value
        out.commit()
        assert snapshot(path) == snapshot(twin)
    out.append(path)
    out.attribute(owner, "big", np.arange(10_000))
    out.commit()
    assert path.stat().st_ino == inode
    check_with_old(path)
    with h5py.File(path, "r+") as file:
        attributes = file[owner].attrs
        assert attributes["big"].tolist() == list(range(10_000))
        attributes.modify("n3", 4)
        attributes["later"] = 1
        for name in list(attributes):
            del attributes[name]
        file["g/later"] = file["x"]
    assert snapshot(path)["./x"]["values"] == snapshot(twin)["./x"]["values"]


@pytest.mark.parametrize("kind", ["old user block", "1.10", "old ordered"])
def test_several_objects_change_in_place(out, path, kind):
    populate(path, kind)
    other_name, alias = path.with_name("other name"), path.with_name("alias")
    os.link(path, other_name)
    symlink(alias, path)
    out.append(alias)
    add(out, "/")
    add(out, "/g/soft/soft")
    out.attribute("/x", "more", np.int8(1))
    out.commit()
    assert other_name.samefile(path) and alias.is_symlink() and len(os.listdir(path.parent)) == 3
    found = snapshot(path)
    assert found["./new"] == found["./g/new"] and len(found["./x"]["attributes"]) == 2
    check_with_old(path)
    churn(path, "/g")


def test_a_switch_across_pages_goes_through_a_copy(out, path):
    with create(path, *FORMATS["1.8"]) as file:
        groups = (file.create_group(str(i)) for i in range(5000))
        name = next(group.name for group in groups if 4080 < address(group) % 4096 < 4088)
    path.chmod(0o640)
    mode = path.stat().st_mode
    before, other_name, alias = path.read_bytes(), path.with_name("other name"), path.with_name("alias")
    os.link(path, other_name)
    symlink(alias, path)
    out.append(alias)
    add(out, name)
    out.commit()
    assert other_name.read_bytes() == before
    assert alias.is_symlink() and path.stat().st_mode == mode and len(os.listdir(path.parent)) == 3
    churn(path, name)


def table_of(path, group):
    """The addresses in the symbol table message, which is the first of a version 1 header."""
    with h5py.File(path) as file:
        start = address(file[group])
    return path.read_bytes()[start + 24 : start + 40]


def test_the_copies_that_entries_keep_of_a_table_stay_true(out, path):
    with create(path, *FORMATS["old"]) as file:
        file["far/away/again"] = file.create_group("a/g")
        file["far/root"] = file
        file.create_group("b/single")
    for group in ["/a/g", "/b/single", "/"]:
        entry = struct.pack("<II", 1, 0) + table_of(path, group)
        assert entry in path.read_bytes()
        out.append(path)
        add(out, group)
        out.commit()
        assert entry[8:] == table_of(path, group)
    assert path.read_bytes()[72:96] == struct.pack("<II", 1, 0) + table_of(path, "/")


@pytest.mark.parametrize("kind", ["old", "1.10 ordered"])
def test_replace_counts_links_as_libhdf5_does(out, path, kind):
    with create(path, *FORMATS[kind]) as file:
        file["type"], file["kept"], file["twice"] = np.dtype("i2"), [1], [2]
        file["job/deep/kept"], file["job/twice"], file["second"] = file["kept"], file["twice"], file["twice"]
        file.create_dataset("job/typed", (2,), file["type"]).attrs.create("a", 1, dtype=file["type"])
        file["kept"].attrs.create("a", 1, dtype=file["type"])
        file["dangling"] = h5py.SoftLink("/nowhere")
    out.append(path)
    for name in ["/job", "/dangling"]:
        with pytest.raises(WriterError, match=f"AlreadyExists: .*{name}: the name is taken"):
            out.write(name, X)
    out.write("/job/twice", X, replace=True)
    out.write("/job", X, replace=True)
    out.attribute("/kept", "a", np.int8(1))
    out.set_replace(True)
    out.group("/dangling")
    out.soft_link("/second", "/kept")
    out.group("/fresh/gone")
    out.write("/results/first", X)
    out.group("/results")
    out.copy(path, "/twice", "/fresh")
    out.commit()
    check_with_old(path)
    with h5py.File(path) as file:
        assert np.array_equal(file["job"], X) and file["second"] == file["kept"] and file["fresh"][0] == 2
        assert list(file["results"]) == ["first"]
        assert {name: link_count(file[name]) for name in file} == dict.fromkeys(file, 1)


def test_a_job_runs_again_in_place(out, path):
    out.create(path)
    out.commit()
    inode = path.stat().st_ino
    for run in range(3):
        out.append(path)
        out.write("/result", X + run, replace=True)
        out.commit()
    with h5py.File(path) as file:
        assert np.array_equal(file["result"], X + 2) and path.stat().st_ino == inode


def test_paths_that_lead_nowhere_are_refused(out, path):
    with h5py.File(path, "w") as file:
        file["outside"] = h5py.ExternalLink("other.h5", "/")
        file["dangling"], file["loop"], file["x"] = h5py.SoftLink("/a/b"), h5py.SoftLink("loop"), 1
    before = path.read_bytes()
    out.append(path)
    for name, message in [
        ("outside", "out of this file"),
        ("dangling", "not exist"),
        ("loop", "cycle"),
        ("x", "group"),
    ]:
        with pytest.raises(WriterError, match=f"file.h5: /{name}/new: .*{message}"):
            out.write(f"/{name}/new", X)
    out.commit()
    assert path.read_bytes() == before


@pytest.mark.parametrize("ending", ["abort", "drop"])
def test_without_a_commit_the_file_is_as_it_was(out, path, ending):
    populate(path, "old")
    before = path.read_bytes() + b"a trailer"
    path.write_bytes(before)
    out.append(path)
    add(out, "/")
    out.call(ending)
    assert path.read_bytes() == before
    out.append(path)
    add(out, "/")
    out.commit()
    assert b"a trailer" in path.read_bytes() and "./new" in snapshot(path)


def with_cache_image(path):
    access = h5p.create(h5p.FILE_ACCESS)
    access.set_libver_bounds(h5f.LIBVER_V110, h5f.LIBVER_V110)
    call("H5Pset_mdc_image_config", access, ctypes.create_string_buffer(struct.pack("i??i", 1, True, False, -1)))
    return h5py.File(h5f.create(bytes(path), fapl=access))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: h5py.File(path, "w", fs_strategy="page"), "paged file space"),
        (lambda path: h5py.File(path, "w", fs_strategy="fsm", fs_persist=True), "persistent free-space tracking"),
        (with_cache_image, "a metadata cache image"),
    ],
)
def test_files_that_cannot_be_kept_consistent_are_refused(out, path, make, cause):
    with make(path) as file:
        file["x"] = X
    before = path.read_bytes()
    with pytest.raises(WriterError, match=f"Unsupported: .*file.h5: .*{cause}"):
        out.append(path)
    assert path.read_bytes() == before


def test_what_is_no_whole_hdf5_file_is_refused(out, path):
    with pytest.raises(WriterError, match="FileNotFound"):
        out.append(path)
    populate(path, "old")
    for content, kind in [(path.read_bytes()[:-1], "Truncated"), (b"text", "NotHdf5")]:
        path.write_bytes(content)
        with pytest.raises(WriterError, match=kind):
            out.append(path)
        assert path.read_bytes() == content


@needs_locking_libhdf5
def test_one_writer_at_a_time(out, path):
    populate(path, "1.10")
    out.append(path)
    with pytest.raises(BlockingIOError):
        h5py.File(path, "r+")
    with Driver() as second:
        for start in ["append", "create"]:
            with pytest.raises(WriterError, match="Locked: .*file.h5: the file is locked"):
                second.call(start, path)
    out.abort()
    with h5py.File(path, "r+"), pytest.raises(WriterError, match="the file is locked"):
        out.append(path)
    with h5py.File(path, "r+", locking=False), pytest.raises(WriterError, match="marked as open for writing"):
        out.append(path)
    out.append(path)


def test_a_file_that_was_replaced_meanwhile_is_not_committed_to(out, path):
    populate(path, "old")
    out.append(path)
    add(out, "/")
    path.unlink()
    populate(path, "old")
    with pytest.raises(WriterError, match="Locked: .*changed or replaced"):
        out.commit()


def test_matlab_file(out, tmp_path):
    path = tmp_path / "file.mat"
    hdf5storage.savemat(str(path), {"a": X, "s": {"cell": [1.0, "two"]}}, store_python_metadata=False)
    header = path.read_bytes()[:512]
    out.append(path)
    out.write("/b", X.T)
    out.attribute("/b", "MATLAB_class", np.array("double"))
    out.copy(path, "/a", "/c")
    out.commit()
    assert path.read_bytes()[:512] == header
    check_with_old(path)
    hdf5storage.savemat(str(path), {"d": X}, store_python_metadata=False)
    loaded = hdf5storage.loadmat(str(path))
    assert "s" in loaded
    assert all(np.array_equal(loaded[name], X) for name in "abcd")


@pytest.mark.parametrize("variables", [1, 20])
def test_netcdf_file(out, tmp_path, variables):
    path = tmp_path / "file.nc"
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("time", None)
        for i in range(variables):
            file.createVariable(f"v{i}", "f4", ["time"])[:] = [1, 2]
    out.append(path)
    out.write("/matrix", X)
    out.write("/results/fit", X, gzip=1)
    out.attribute("/results", "method", np.array("least squares"))
    out.attribute("/", "history", np.array("fitted"))
    out.commit()
    check_with_old(path)
    with netCDF4.Dataset(path, "a") as file:
        file["v0"][2] = 3
        file.createVariable("later", "i4", ["time"])[:] = [4, 5, 6]
    with netCDF4.Dataset(path) as file:
        assert list(file.variables)[-2:] == ["matrix", "later"] and file["v0"][:].tolist() == [1, 2, 3]
        assert np.array_equal(file["matrix"][:], X) and np.array_equal(file["results/fit"][:], X)
        assert (file.history, file["results"].method) == ("fitted", "least squares")


@pytest.mark.parametrize("kind", ["old", "1.10"])
def test_the_cost_does_not_follow_the_size_of_the_file(out, path, kind):
    with create(path, *FORMATS[kind]) as file:
        file.create_dataset("large", (2 << 30,), "u1", fill_time="never")[-1] = 1
    before = path.stat()
    out.append(path)
    out.write("/small", X)
    out.commit()
    after = path.stat()
    assert before.st_size > 2 << 30 and after.st_ino == before.st_ino and after.st_size - before.st_size < 16 << 10
    assert np.array_equal(h5py.File(path)["small"], X)
