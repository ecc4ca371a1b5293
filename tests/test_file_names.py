"""File names that are not ASCII, or not even UTF-8, on the command line and inside files."""

import os
import sys

import h5py
import numpy as np
import pytest

VALUES = np.arange(6.0).reshape(2, 3)
# The file systems of macOS take only UTF-8.
NAMES = [b"donn\xc3\xa9es"] + [b"donn\xe9es"] * (sys.platform == "linux")


@pytest.fixture(params=NAMES)
def name(request, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    return request.param


def test_the_command_takes_any_name(h5matrix, tmp_path, name):
    folder = tmp_path / os.fsdecode(name)
    folder.mkdir()
    source, exported, copied = (folder / os.fsdecode(name + ending) for ending in (b".h5", b"-2.h5", b"-3.h5"))
    with h5py.File(source, "w") as file:
        file["x"] = VALUES
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file.id.links.create_external(b"x", os.fsencode(source), b"x")
    h5matrix("export", source, "x", exported)
    h5matrix("copy", exported, "data", copied, "data")
    h5matrix("copy", "--allow-folder", folder, tmp_path / "link.h5", "x", copied, "more")
    with h5py.File(copied) as file:
        np.testing.assert_array_equal([file["data"], file["more"]], [VALUES, VALUES])
    assert set(folder.iterdir()) == {source, exported, copied}


def test_links_sources_and_external_storage_lead_to_any_name(h5matrix, tmp_path, name, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The second is how an error spells the first, and must not be taken for it.
    for stem, values in {name.decode(errors="replace").encode(): -VALUES, name: VALUES}.items():
        values.tofile(os.fsdecode(stem + b".raw"))
        with h5py.File(stem + b".h5", "w") as file:
            file["x"] = values
    with h5py.File("in.h5", "w") as file:
        file.id.links.create_external(b"linked", name + b".h5", b"x")
        space = h5py.h5s.create_simple(VALUES.shape)
        external, virtual = (h5py.h5p.create(h5py.h5p.DATASET_CREATE) for _ in range(2))
        external.set_external(name + b".raw", 0, VALUES.nbytes)
        virtual.set_virtual(space, name + b".h5", b"x", space)
        for path, settings in (b"external", external), (b"virtual", virtual):
            h5py.h5d.create(file.id, path, h5py.h5t.IEEE_F64LE, space, settings)
    for path in "linked", "external", "virtual":
        h5matrix("export", "in.h5", path, "out.npy")
        np.testing.assert_array_equal(np.load("out.npy"), VALUES)
        h5matrix("copy", "in.h5", path, "copy.h5", path)
        with h5py.File("copy.h5") as file:
            np.testing.assert_array_equal(file[path], VALUES)
