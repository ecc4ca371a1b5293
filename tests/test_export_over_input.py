"""An export never destroys anything of what it reads."""

import os

import h5py
import numpy as np
import pytest
import scipy.sparse
from anndata.io import read_elem, write_elem
from systems import symlink

VALUES = np.array([[1.0, 0], [0, 4]])


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def refused(h5matrix, tmp_path):
    """Checks that an export fails with the message, and leaves every file as it was."""

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def run(message, *arguments):
        before = contents()
        assert message in h5matrix("export", *arguments, status=1).stderr
        assert contents() == before

    return run


def write(name, members, **options):
    with h5py.File(name, "w", **options) as file:
        for path, value in members.items():
            file[path] = value


def exported(name):
    with h5py.File(name) as file:
        assert list(file) == ["data"]
        return file["data"][()]


def test_other_datasets_are_kept_under_any_name_for_the_file(refused, tmp_path):
    write("f.h5", {"a": VALUES, "b": [1]})
    os.mkdir("folder")
    symlink("symbolic.h5", "f.h5")
    symlink("here", ".")
    for suffix in ".h5", ".npy", ".csv", ".mtx":
        os.link("f.h5", "hard" + suffix)
    names = ["f.h5", "./f.h5", "folder/../f.h5", tmp_path / "f.h5", "symbolic.h5", "here/f.h5", "hard.h5"]
    for name in [*names, "hard.npy", "hard.csv", "hard.mtx"]:
        message = "the matrix is read from this file, and replacing it would lose /b"
        refused(f"{name}: {message}", "f.h5", "/a", name)
        refused(message, name, "/a", "f.h5")
        refused(message, name, "/a", name)


@pytest.mark.parametrize(
    ("add", "loss"),
    [
        (lambda file: file.create_group("g/empty"), "/g/empty"),
        (lambda file: file.update(alias=h5py.SoftLink("/g/a")), "/alias"),
        (lambda file: file.update(other=h5py.ExternalLink("x.h5", "/")), "/other"),
        (lambda file: file.update(second=file["g/a"]), "/second"),
        (lambda file: file.update(type=np.dtype("f4")), "/type"),
        (lambda file: file.attrs.create("unit", "m"), 'the attribute "unit" of /'),
        (lambda file: file["g"].attrs.create("unit", "m"), 'the attribute "unit" of /g'),
        (lambda file: file["g/a"].attrs.create("shape", "round"), 'the attribute "shape" of /g/a'),
    ],
)
def test_anything_else_in_the_file_is_kept(refused, add, loss):
    with h5py.File("f.h5", "w") as file:
        file["g/a"] = VALUES
        add(file)
    refused(f"would lose {loss};", "f.h5", "/g/a", "f.h5")


def test_a_user_block_names_and_digits_are_kept(refused, h5matrix):
    write("f.h5", {"a": VALUES}, userblock_size=512)
    refused("would lose its user block", "f.h5", "a", "f.h5")
    write("f.h5", {"a": np.rec.fromarrays(VALUES)})
    refused("would lose the names of the members of /a", "f.h5", "a", "f.h5")
    write("f.h5", {"a": np.array([0, 1], h5py.enum_dtype({"off": 0, "on": 1}))})
    refused("would lose the names of the values of /a", "f.h5", "a", "f.h5")
    write("f.h5", {"a": [[2**60 + 1]]})
    refused(f"would lose the last digits of integers such as {2**60 + 1}", "f.h5", "a", "f.h5")
    h5matrix("export", "f.h5", "a", "f.h5", "--pack")
    assert exported("f.h5").tolist() == [[2**60 + 1]]


@pytest.mark.parametrize("path", ["/g/a", "g//./a/", "*", "/link"])
def test_a_file_of_only_the_matrix_is_replaced(h5matrix, path):
    write("f.h5", {"g/a": VALUES > 0} | ({"link": h5py.SoftLink("g/a")} if path == "/link" else {}))
    symlink("symbolic.h5", "f.h5")
    h5matrix("export", "f.h5", path, "symbolic.h5")
    assert np.array_equal(exported("f.h5"), VALUES > 0)


def test_a_file_with_the_ending_of_another_format_is_replaced(h5matrix):
    write("f.npy", {"a": VALUES})
    h5matrix("export", "f.npy", "a", "f.npy")
    assert np.array_equal(np.load("f.npy"), VALUES)


def test_the_parts_of_a_sparse_matrix_are_no_loss(h5matrix, refused):
    with h5py.File("f.h5", "w") as file:
        write_elem(file, "X", scipy.sparse.csc_matrix(VALUES))
    h5matrix("export", "f.h5", "X", "f.h5", "--sparse")
    h5matrix("export", "f.h5", "data", "f.h5", "--sparse", "--pack")
    refused("would lose", "f.h5", "data/data", "f.h5")
    with h5py.File("f.h5", "r+") as file:
        assert np.array_equal(read_elem(file["data"]).toarray(), VALUES)
        file["data/names"] = ["a", "b"]
    refused("would lose /data/names", "f.h5", "data", "f.h5")


def test_the_files_that_a_matrix_is_read_from_are_kept(refused, h5matrix):
    write("target.h5", {"a": VALUES})
    write("middle.h5", {"a": h5py.ExternalLink("target.h5", "/a")})
    VALUES.tofile("raw.npy")
    with h5py.File("f.h5", "w") as file:
        file["link"] = h5py.ExternalLink("middle.h5", "/a")
        layout = h5py.VirtualLayout((2, 2), "f8")
        layout[:] = h5py.VirtualSource("middle.h5", "a", (2, 2))
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("raw", (2, 2), "f8", external=[("raw.npy", 0, 32)])
    message = "f.h5 reads the matrix from this file"
    for name in "middle.h5", "target.h5":
        refused(f"{name}: {message}", "f.h5", "link", name)
        refused(f"{name}: {message}", "f.h5", "virtual", name)
    refused(f"raw.npy: {message}", "f.h5", "raw", "raw.npy")
    h5matrix("export", "f.h5", "raw", "target.h5")
    assert np.array_equal(exported("target.h5"), VALUES)


def test_a_link_and_its_target_are_replaced_where_nothing_breaks(refused, h5matrix):
    write("f.h5", {"link": h5py.ExternalLink("target.h5", "/data")})
    write("target.h5", {"data": VALUES, "b": [1]})
    refused("would lose /b", "f.h5", "link", "target.h5")
    write("target.h5", {"data": VALUES})
    h5matrix("export", "f.h5", "link", "target.h5", "--gzip", 1)
    with h5py.File("f.h5") as file:
        assert file["link"].compression == "gzip"
    h5matrix("export", "f.h5", "link", "f.h5")
    assert np.array_equal(exported("f.h5"), VALUES)
