"""Plain datasets and sparse groups have names of rows and columns, which follow them. h5py and anndata judge."""

import anndata
import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
from anndata.io import read_elem
from old_libhdf5 import old_h5dump, run_h5dump
from systems import as_csv

FRAME = pd.DataFrame([[1.5, 0.5], [2.5, 3.5], [4.5, 5.5]], ["a", "é", "c"], ["x", "y"])


@pytest.fixture
def named(h5matrix, source, target):
    """A file with FRAME at /data, and its names."""
    FRAME.to_hdf(source, key="frame")
    h5matrix("export", source, "frame", target, "--names")
    return target


def check(file, path):
    """The dataset has the names beside it, and they serve nothing else."""
    for axis, (suffix, names) in enumerate({"_row_names": FRAME.index, "_col_names": FRAME.columns}.items()):
        (scale,) = file[path].dims[axis].values()
        assert scale.name == path + suffix and list(scale.asstr()) == list(names)
        assert [(file[user].name, at) for user, at in scale.attrs["REFERENCE_LIST"]] == [(path, axis)]


def test_other_programs_see_the_names_and_we_see_one_plain_matrix(h5matrix, named):
    with h5py.File(named) as file:
        check(file, "/data")
    with netCDF4.Dataset(named) as file:
        assert list(file[file["data"].dimensions[0]][:]) == list(FRAME.index)
    if program := old_h5dump():
        run_h5dump(program, named)
    assert h5matrix("export", named, "*", "-", "--names").stdout == as_csv(FRAME)


def test_names_alone_start_no_search_for_the_dimensions_of_netcdf(h5matrix, named):
    # Under netCDF's rules, its default fill value is missing.
    with h5py.File(named, "a") as file:
        file["data"][0, 0] = netCDF4.default_fillvals["f8"]
        file["x"] = [1, 2]
        file["x"].attrs["_Netcdf4Dimid"] = 0
    assert h5matrix("export", named, "data", "-").stdout.startswith("9.9")
    with h5py.File(named, "a") as file:
        file["data"].dims[1].attach_scale(file["x"])
    assert h5matrix("export", named, "data", "-").stdout.startswith("NaN")


def test_a_sparse_group_holds_its_names(h5matrix, named, source):
    h5matrix("export", named, "data", source, "--names", "--sparse", "--transpose", "--gzip", 1)
    with h5py.File(source) as file:
        np.testing.assert_array_equal(read_elem(file["data"]).toarray(), FRAME.T)
        assert list(file) == ["data"] and list(file["data/row_names"].asstr()) == ["x", "y"]
    assert h5matrix("export", source, "*", "-", "--names", "--transpose").stdout == as_csv(FRAME)


def test_scales_of_h5py_are_names_if_they_are_strings_that_fit(h5matrix, source):
    with h5py.File(source, "w") as file:
        file["x"], file["cube"] = FRAME.to_numpy(), np.ones((3, 2, 1))
        file["depth"], file["axes/ids"], file["short"] = [1, 2, 3], np.array([b"p", b"q", b"r"]), ["only"]
        file["axes/ids"].make_scale("sample")
        for path, axis, scale in ("x", 0, "depth"), ("x", 0, "axes/ids"), ("x", 1, "short"), ("cube", 0, "axes/ids"):
            file[path].dims[axis].attach_scale(file[scale])
    done = h5matrix("export", source, "x", "-", "--names", "--rows", "1:")
    assert done.stdout == '"","0","1"\nq,2.5,3.5\nr,4.5,5.5\n' and "1 names for 2 columns" in done.stderr
    h5matrix("export", source, "cube", source.with_suffix(".h5ad"))
    names = anndata.read_h5ad(source.with_suffix(".h5ad")).obs_names
    assert (names.name, list(names)) == ("sample", ["p", "q", "r"])
    with h5py.File(source, "a") as file:
        del file["axes/ids"]
    assert h5matrix("export", source, "cube", "-", "--names", "--rows", ":1").stdout == '"","0","1"\n0,1,1\n'


def test_names_follow_copies_moves_and_deletions(h5matrix, named, tmp_path):
    other = tmp_path / "other.h5"
    for arguments in (
        ("copy", named, "data", named, "twin"),
        ("copy", named, "twin", other, "/a"),
        ("copy", named, "data", other, "/a", "--replace"),
        ("mv", named, "data", "/deep/moved"),
    ):
        assert not h5matrix(*arguments).stderr
    with h5py.File(named) as file, h5py.File(other) as copy:
        check(file, "/twin")
        check(file, "/deep/moved")
        check(copy, "/a")
    assert not h5matrix("rm", named, "twin").stderr
    with h5py.File(named, "a") as file:
        assert list(file) == ["deep"]
        file["bare"] = FRAME.to_numpy()
        file["bare"].dims[0].attach_scale(file["deep/moved_row_names"])
        file["plain"] = FRAME.to_numpy()
    h5matrix("rm", named, "deep/moved")
    h5matrix("copy", named, "plain", other, "/a", "--replace")
    with h5py.File(named) as file, h5py.File(other) as copy:
        assert list(file["deep"]) == ["moved_row_names"]
        assert list(copy) == ["a"] and not copy["a"].attrs


def test_names_stay_out_of_the_aligned_parts_of_anndata(h5matrix, named, tmp_path):
    cells = tmp_path / "cells.h5ad"
    anndata.AnnData(np.eye(3)).write_h5ad(cells)
    assert "dropped" in h5matrix("copy", named, "data", cells, "/obsm/data").stderr
    with h5py.File(cells) as file:
        assert list(file["obsm"]) == ["data"]
