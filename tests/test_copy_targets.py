"""Where a copy's references lead, and what a copy to the root keeps."""

import h5py
import hdf5storage
import numpy as np
import pytest
from driving import WriterError
from libhdf5 import FORMATS, address, check_with_old, create, link_count, snapshot
from systems import symlink
from test_copy import X, fill_with_everything


def add_references(file):
    """The group /holders, whose members and attribute refer to /x in every way."""
    x, holders = file.create_dataset("x", data=X), file.create_group("holders")
    references = np.array([x.ref] * 5, h5py.ref_dtype)
    holders["contiguous"] = holders.attrs["attribute"] = references
    holders.create_dataset("chunked", data=references, chunks=(2,), compression=1)
    holders.create_dataset("ragged", (1,), h5py.vlen_dtype(h5py.ref_dtype))[0] = references
    holders["records"] = np.array([(1, x.ref)], [("n", "i1"), ("to", h5py.ref_dtype)])
    holders["regions"] = np.array([x.regionref[2:4, 1]], h5py.regionref_dtype)


def targets(path, group):
    """The names of the objects that the group's references lead to."""
    with h5py.File(path) as file:
        holders = file[group]
        found = [*holders.attrs["attribute"], *holders["contiguous"], *holders["chunked"], *holders["ragged"][0]]
        found += [holders["records"][0]["to"], region := holders["regions"][0]]
        assert not region or file[region][region].ravel().tolist() == X[2:4, 1].tolist()
        return {file[each].name if each else None for each in found}


@pytest.mark.parametrize("kind", ["old", "1.10 ordered", "old user block"])
@pytest.mark.parametrize("alias", [False, True])
def test_references_keep_their_targets_within_one_file(h5matrix, source, target, kind, alias):
    with create(source, *FORMATS[kind]) as file:
        add_references(file)
    if alias:
        symlink(target, source)
    assert h5matrix("copy", target if alias else source, "/holders", source, "/again").stderr == ""
    assert targets(source, "again") == targets(source, "holders") == {"/x"}
    check_with_old(source)


@pytest.mark.parametrize("kind", [None, "old", "1.10 user block"])
@pytest.mark.parametrize("order", [["x", "holders"], ["holders", "x"]], ids=str)
def test_references_lead_to_what_another_call_copies(out, source, target, kind, order):
    with h5py.File(source, "w") as file:
        add_references(file)
    if kind:
        create(target, *FORMATS[kind]).close()
    (out.append if kind else out.create)(target)
    for name in order:
        out.copy(source, name, f"/new/{name}")
    out.commit()
    assert targets(target, "new/holders") == {"/new/x"}
    check_with_old(target)


def test_equal_addresses_in_two_files_are_different_objects(out, source, target):
    twin = source.with_name("twin.h5")
    with h5py.File(source, "w") as file:
        add_references(file)
    twin.write_bytes(source.read_bytes())
    out.create(target)
    out.copy(source, "holders", "holders")
    out.copy(twin, "x", "x")
    out.commit()
    assert targets(target, "holders") == {None}


def test_a_copy_that_was_replaced_is_no_target(out, source, target):
    with h5py.File(source, "w") as file:
        add_references(file)
    out.create(target)
    out.set_replace(True)
    for name in ["holders", "x", "x"]:
        out.copy(source, name, name)
    out.commit()
    assert targets(target, "holders") == {"/x"}


def test_a_copy_that_failed_is_no_target(out, source, target):
    with h5py.File(source, "w") as file:
        add_references(file)
    out.create(target)
    out.copy(source, "holders", "holders")
    with pytest.raises(WriterError, match="the name is taken"):
        out.copy(source, "x", "holders")
    out.commit()
    assert targets(target, "holders") == {None}


@pytest.mark.parametrize("kind", ["old", "1.10 ordered", "old user block", "1.10 user block", "1.8 shared ordered"])
def test_a_whole_file_is_copied_with_its_attributes_and_user_block(h5matrix, source, target, kind):
    with create(source, *FORMATS[kind]) as file:
        fill_with_everything(file, FORMATS[kind][1])
        file.attrs["title"], file.attrs["itself"] = "all of it", file.ref
        length = file.userblock_size
    user_block = (b"some text" * length)[:length]
    with open(source, "r+b") as raw:
        raw.write(user_block)
    assert h5matrix("copy", source, "/", target, "/").stderr == ""
    assert snapshot(target) == snapshot(source) and target.read_bytes()[:length] == user_block
    with h5py.File(target, "r+") as file:
        assert file.userblock_size == length and link_count(file) == 2
        del file["lzf names"], file["external"]
        file["later"] = X
    check_with_old(target)


def test_a_copied_mat_file_loads(h5matrix, tmp_path):
    source, target = tmp_path / "source.mat", tmp_path / "target.mat"
    hdf5storage.savemat(str(source), {"A": X, "cell": np.array([X[0], "text"], object)})
    h5matrix("copy", source, "/", target, "/")
    loaded = hdf5storage.loadmat(str(target))
    assert np.array_equal(loaded["A"], X) and loaded["cell"][1] == "text"
    assert target.read_bytes().startswith(b"MATLAB 7.3")


def test_the_cells_of_a_mat_file_are_not_replaced_by_those_of_another(h5matrix, tmp_path):
    for name in "ab":
        hdf5storage.savemat(str(tmp_path / f"{name}.mat"), {name: np.array([X[0], name], object)})
    refusal = h5matrix("copy", "--replace", tmp_path / "b.mat", "/", tmp_path / "a.mat", "/", status=1).stderr
    assert 'both are MAT files with a group "#refs#", which "a" may need' in refusal


def test_a_group_becomes_the_root(h5matrix, source, target):
    with create(source, *FORMATS["old user block"]) as file:
        fill_with_everything(file.create_group("top"), False)
    h5matrix("copy", source, "/top", target, "/")
    assert snapshot(target) == snapshot(source, "/top")
    with h5py.File(target) as file:
        assert file.userblock_size == 0


@pytest.mark.parametrize("kind", ["old", "1.10 ordered"])
def test_a_whole_file_is_merged_into_another(h5matrix, source, target, kind):
    with create(source, *FORMATS["old user block"]) as file:
        add_references(file)
        file["holders/top"], file.attrs["title"], file.attrs["version"] = file, "source", 1
        file["outside"] = h5py.ExternalLink("source.h5", "/x")
    with create(target, *FORMATS[kind]) as file:
        file["kept"], file.attrs["version"] = [1], 1
    assert "its user block is left out" in h5matrix("copy", source, "/", target, "/").stderr
    assert targets(target, "holders") == {"/x"}
    check_with_old(target)
    with h5py.File(target) as file:
        assert sorted(file) == ["holders", "kept", "outside", "x"] and np.array_equal(file["outside"], X)
        assert dict(file.attrs) == {"title": "source", "version": 1}
        assert address(file["holders/top"]) == address(file) and link_count(file) == 2


@pytest.mark.parametrize("clash", ["name", "attribute"])
def test_a_merge_takes_no_name_unless_it_may(h5matrix, source, target, clash):
    for path, value in [(source, 1), (target, 2)]:
        with h5py.File(path, "w") as file:
            (file if clash == "name" else file.attrs)["both"] = value
    before = target.read_bytes()
    assert f'the {clash} "both" is taken' in h5matrix("copy", source, "/", target, "/", status=1).stderr
    assert target.read_bytes() == before
    h5matrix("copy", "--replace", source, "/", target, "/")
    assert snapshot(target) == snapshot(source)


def test_a_new_file_takes_more_before_and_after_a_whole_file(out, source, target):
    with h5py.File(source, "w") as file:
        add_references(file)
    out.create(target)
    out.write("/before", X)
    with pytest.raises(WriterError, match="only a group can be copied to the root"):
        out.copy(source, "/x", "/")
    out.copy(source, "/", "/")
    out.write("/holders/after", X)
    out.attribute("/", "note", np.array(3))
    out.commit()
    assert targets(target, "holders") == {"/x"}
    check_with_old(target)
    with h5py.File(target) as file:
        assert np.array_equal(file["before"], X) and np.array_equal(file["holders/after"], X)
        assert file.attrs["note"] == 3


def test_a_failed_copy_of_a_whole_file_leaves_the_writer_as_it_was(out, source, target):
    with create(source, *FORMATS["1.10 user block"]) as file:
        file["x"] = X
        damaged = file.userblock_size + address(file["x"]) + 20
    content = bytearray(source.read_bytes())
    content[damaged] ^= 0xFF
    source.write_bytes(content)
    out.create(target)
    with pytest.raises(WriterError, match="source.h5"):
        out.copy(source, "/", "/")
    out.write("/y", X)
    out.commit()
    with h5py.File(target) as file:
        assert list(file) == ["y"] and file.userblock_size == 0
