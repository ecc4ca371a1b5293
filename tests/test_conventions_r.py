"""R's NA and dimnames, in files that hdf5r, rhdf5 and HDF5Array write."""

import shutil

import anndata
import debian_readers
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from probing import assert_values, at, probe

NA, NAN = -(2**31), np.nan
LOGICAL = h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, "u1")
AS_R = "--convention", "r"

SCRIPT = """
setwd(commandArgs(TRUE))
options(warn = -1)
suppressMessages(library(HDF5Array))
frame <- data.frame(i = c(1L, NA, 3L), l = c(TRUE, NA, FALSE), f = factor(c("c", NA, "a"), c("a", "b", "c")))
frame$b <- bit64::as.integer64(c(NA, 5, 6))
file <- hdf5r::H5File$new("hdf5r.h5", "w")
file[["frame"]] <- frame
for (name in names(frame)) file[[name]] <- frame[[name]]
file[["flags"]] <- matrix(c(TRUE, NA, FALSE, FALSE, TRUE, NA), 2)
file$close_all()
rhdf5::h5write(frame[c("i", "f")], "rhdf5.h5", "frame")

square <- matrix(c(1:3, NA), 2, dimnames = list(gene = c("g", "h"), cell = c("c", "d")))
done <- writeHDF5Array(square, "names.h5", "square", with.dimnames = TRUE)
cube <- array(1:24, 2:4, list(c("a", "b"), NULL, c("w", "x", "y", "z")))
done <- writeHDF5Array(cube, "names.h5", "cube", with.dimnames = TRUE)
rhdf5::h5write(matrix(1:6 / 2, 2), "names.h5", "elsewhere")
h5writeDimnames(list(c("p", "q"), c(7, 8.5, 9)), "names.h5", "elsewhere", group = "labels")
rhdf5::h5write(matrix(1:6 / 2, 2), "only.h5", "m")
h5writeDimnames(list(NULL, 7:9), "only.h5", "m")
"""


@pytest.fixture(scope="module")
def from_r(tmp_path_factory):
    if checks := debian_readers.missing("Rscript"):
        pytest.skip(checks)
    folder = tmp_path_factory.mktemp("r")
    (folder / "write.R").write_text(SCRIPT)
    debian_readers.output_of("Rscript", folder / "write.R", folder)
    return folder


@pytest.fixture
def lines(h5matrix):
    def run(file, path, *options):
        done = h5matrix("export", file, path, "-", *options)
        assert not done.stderr
        return done.stdout.splitlines()

    return run


@pytest.fixture
def values(h5matrix, tmp_path):
    def run(file, path, *options):
        h5matrix("export", file, path, tmp_path / "out.npy", *options)
        result = np.load(tmp_path / "out.npy")
        (tmp_path / "out.npy").unlink()
        return result

    return run


def test_logicals_need_no_name(from_r, values):
    found = probe(from_r / "hdf5r.h5")
    assert_values(found["/flags"], [[1, NAN], [0, 0], [1, NAN]])
    assert_values(found["/l"], [1, NAN, 0])
    assert_values(found["/i"], [1, NA, 3])
    assert found["/flags"]["convention"] == "R"
    np.testing.assert_equal(values(from_r / "hdf5r.h5", "frame", "--cols", "0:2"), [[1, 1], [NA, NAN], [3, 0]])
    np.testing.assert_equal(values(from_r / "hdf5r.h5", "l", "--raw"), [[1], [2], [0]])


def test_integers_and_factors_where_r_is_named(from_r, values, lines):
    expected = np.array([[1, 1, 3, NAN], [NAN, NAN, NAN, 5], [3, 0, 1, 6]])
    np.testing.assert_equal(values(from_r / "hdf5r.h5", "frame", *AS_R), expected)
    for name, column in zip("ilfb", expected.T, strict=True):
        np.testing.assert_equal(values(from_r / "hdf5r.h5", name, *AS_R)[:, 0], column)
    assert lines(from_r / "hdf5r.h5", "frame", "--names", *AS_R)[1:] == ["0,1,True,c,", "1,,,,5", "2,3,False,a,6"]
    np.testing.assert_equal(values(from_r / "rhdf5.h5", "frame", *AS_R), expected[:, [0, 2]])


def test_the_na_of_a_factor_is_never_its_last_level(from_r, h5matrix):
    done = h5matrix("export", from_r / "hdf5r.h5", "frame", "-", "--names")
    assert done.stdout.splitlines()[2] == f"1,{NA},,,5"
    assert "no name for the value 255" in done.stderr


@pytest.mark.parametrize("ending", ["csv", "mtx", "h5", "h5ad", "mat", "nc"])
def test_every_format_gets_nan(from_r, h5matrix, tmp_path, ending):
    target = tmp_path / f"out.{ending}"
    h5matrix("export", from_r / "hdf5r.h5", "flags", target, "--type", "stored")
    expected = [[1, NAN], [0, 0], [1, NAN]]
    if ending == "csv":
        np.testing.assert_equal(pd.read_csv(target, header=None).to_numpy(), expected)
    elif ending == "mtx":
        np.testing.assert_equal(scipy.sparse.coo_array(scipy.io.mmread(target)).toarray(), expected)
    else:
        assert_values(at(target, "*"), expected)


def test_dimnames_belong_to_the_reversed_axes(from_r, lines):
    found = probe(from_r / "names.h5")
    names = {path: (matrix["row_names"], matrix["col_names"]) for path, matrix in found.items()}
    assert names == {
        "/square": (["c", "d"], ["g", "h"]),
        "/cube": (["w", "x", "y", "z"], None),
        "/elsewhere": (["7", "8.5", "9"], ["p", "q"]),
    }
    assert_values(found["/square"], [[1, 2], [3, NAN]])
    only = at(from_r / "only.h5", "*")
    assert (only["row_names"], only["col_names"], only["convention"]) == (["7", "8", "9"], None, "plain")
    assert lines(from_r / "names.h5", "square", "--names")[0].endswith(",g,h")


def test_dimnames_survive_export_and_moving(from_r, h5matrix, source, target):
    shutil.copy(from_r / "names.h5", source)
    h5matrix("mv", source, "square", "moved")
    h5matrix("export", source, "moved", target, "--names")
    for found in at(source, "moved"), at(target, "*"):
        assert (found["row_names"], found["col_names"]) == (["c", "d"], ["g", "h"])
    with h5py.File(target) as file:
        assert file["data"].dims[0].keys() == ["cell"]


@pytest.mark.parametrize(
    ("place", "shape", "names"),
    [("other", (2, 3), (["a", "b"], None)), ("m_row_names", (2, 2), (["a", "b"], None)), ("v", (3, 3), (None, None))],
    ids=["ordinary", "ours", "misfit"],
)
def test_other_scales_that_are_called_dimnames(source, place, shape, names):
    with h5py.File(source, "w") as file:
        file["m"], file[place] = np.ones(shape), ["a", "b"]
        file[place].make_scale("dimnames")
        file["m"].dims[0].attach_scale(file[place])
    found = at(source, "m")
    assert (found["row_names"], found["col_names"]) == names


@pytest.fixture
def cells(source):
    """An AnnData as R leaves it, with NA among the sparse values and in `obs`."""
    obs = pd.DataFrame({"ok": [1, 2, 0], "n": np.int32([NA, 1, 2]), "s": ["a", "NA", "b"]}, list("pqr"))
    anndata.AnnData(scipy.sparse.csr_matrix(np.int32([[1, 0], [0, 2], [1, 1]])), obs).write_h5ad(source)
    with h5py.File(source, "a") as file:
        for path in "X/data", "obs/ok":
            old = file.pop(path)
            file.create_dataset(path, data=old[:], dtype=LOGICAL).attrs.update(old.attrs)
        file["obs/s"].attrs["as.na"] = 1
    return source


def test_anndata(cells, values, lines, h5matrix, tmp_path):
    assert_values(at(cells, "X"), [[1, 0], [0, NAN], [1, 1]])
    np.testing.assert_equal(values(cells, "X", "--cols", "1:2", "--type", "float32"), [[0], [NAN], [1]])
    np.testing.assert_equal(values(cells, "obs", *AS_R), [[1, NAN], [NAN, 1], [0, 2]])
    assert lines(cells, "obs", "--names")[1:] == [f"p,True,{NA},a", "q,,1,", "r,False,2,b"]
    h5matrix("export", cells, "X", tmp_path / "out.h5ad", "--rows", "0:2", *AS_R)
    copy = anndata.read_h5ad(tmp_path / "out.h5ad")
    np.testing.assert_equal(copy.X.toarray(), [[1, 0], [0, NAN]])
    assert (copy.obs["ok"].tolist(), copy.obs["n"].tolist()) == ([True, pd.NA], [pd.NA, 1])


def test_a_sum_with_na_is_na(cells, values):
    with h5py.File(cells, "a") as file:
        del file["X/data"]
        file["X/data"], file["X/indices"][:] = [2**62, 3, -(2**63), 2**62], [0, 1, 1, 1]
    np.testing.assert_equal(values(cells, "X", *AS_R), [[2.0**62, 0], [0, 3], [0, NAN]])


def test_added_rows_store_na(from_r, h5matrix, source, tmp_path):
    shutil.copy(from_r / "hdf5r.h5", source)
    with h5py.File(source, "a") as file:
        file.create_dataset("log", data=np.array([(1, 0)], [("n", "i4"), ("ok", LOGICAL)]), maxshape=(None,))
    np.save(tmp_path / "rows.npy", [[NAN, 1]])
    np.save(tmp_path / "wrong.npy", [[2, 1]])
    (tmp_path / "log.csv").write_text("n,ok\n2,\n3,True\n")
    h5matrix("import", tmp_path / "rows.npy", source, "flags", "--append")
    assert "the value 2" in h5matrix("import", tmp_path / "wrong.npy", source, "flags", "--append", status=1).stderr
    h5matrix("import", tmp_path / "log.csv", source, "log", "--append", "--table")
    script = f'f <- hdf5r::H5File$new("{source}", "r"); cat(f[["flags"]][, 4], f[["log"]][]$ok)'
    assert debian_readers.output_of("Rscript", "-e", script) == "NA TRUE FALSE NA TRUE"
