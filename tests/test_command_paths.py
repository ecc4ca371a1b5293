"""ls and dump from a path, rm and mv."""

import json

import anndata
import h5py
import hdf5storage
import judge_matlab
import netCDF4
import numpy as np
import pandas as pd
import pytest
import scipy.sparse


@pytest.fixture
def source(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["far/away"] = [7]
        file["far/twin"] = file["far/away"]
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.update({"a/x": [1, 2], "a/deep/y": [3], "b": [4], "soft": h5py.SoftLink("/a/x")})
        file.update(broken=h5py.SoftLink("/none"), outside=h5py.ExternalLink("other.h5", "/far"))
    return tmp_path / "in.h5"


def words(done):
    return [line.split() for line in done.stdout.splitlines()]


def test_ls_starts_at_a_group_a_dataset_or_a_link(h5matrix, source):
    assert words(h5matrix("ls", source, "a/")) == [["deep", "Group"], ["x", "Dataset", "{2}"]]
    assert [line[0] for line in words(h5matrix("ls", "-r", source, "a"))] == ["/a", "/a/deep", "/a/deep/y", "/a/x"]
    assert words(h5matrix("ls", source, "/a/x")) == [["x", "Dataset", "{2}"]]
    assert words(h5matrix("ls", source, "soft")) == [["soft", "Dataset", "{2}"]]
    assert words(h5matrix("ls", source, "broken")) == [["broken", "Soft", "Link", "{/none}"]]
    assert words(h5matrix("ls", source, "outside"))[1] == ["twin", "Dataset,", "same", "as", "/outside/away"]
    assert words(h5matrix("ls", source.with_name("other.h5"), "*")) == [["away", "Dataset", "{1}"]]
    assert h5matrix("ls", "-rv", source, "/").stdout == h5matrix("ls", "-rv", source).stdout
    assert '/a holds "deep", "x"' in h5matrix("ls", source, "a/typo", status=1).stderr


def test_dump_prints_the_part_of_the_whole_that_is_at_the_path(h5matrix, source):
    def dump(*path, status=0):
        return list(map(json.loads, h5matrix("dump", "--json", source, *path, status=status).stdout.splitlines()))

    assert dump("a") == [line for line in dump() if line["path"].startswith("/a")]
    assert [(line["path"], line["values"]) for line in dump("soft")] == [("/soft", [1, 2])]
    assert [line["path"] for line in dump("outside")] == ["/outside", "/outside/away", "/outside/twin"]
    assert [(line["kind"], "error" in line) for line in dump("broken", status=1)] == [("soft-link", True)]


def test_dump_shows_tables_only_with_a_path(h5matrix, target):
    frame = pd.DataFrame({"n": [2**63 - 1, 0], "kind": pd.Categorical(["日本", None])}, ["ann", "bo"])
    frame.assign(day=pd.to_datetime(["2024-02-29", None])).to_hdf(target, key="pandas", format="table")
    with h5py.File(target, "a") as file:
        anndata.io.write_elem(file, "frame", frame)
        file["records"] = np.array([(b"", 0.1), (b"bo", 2)], [("name", "S3"), ("size", "f4")])
        file["records"].attrs["unit"] = 5
        file["long"] = np.rec.fromarrays([np.arange(70_000)], names="n")
        file["none"] = np.zeros(0, [("n", "i1")])
        file["references"] = np.array([(file.ref,)], [("to", h5py.ref_dtype)])
    assert h5matrix("dump", target, "frame").stdout.splitlines()[:4] == [
        "/frame: group, table of 2 rows and 2 columns",
        "                         n  kind",
        "  ann  9223372036854775807  日本",
        "  bo                     0  <NA>",
    ]
    assert words(h5matrix("dump", target, "pandas"))[2][2:] == ["日本", "2024-02-29", "00:00:00"]
    shown = words(h5matrix("dump", "--limit", 1, target, "records"))
    assert shown[1:4] == [["name", "size"], ["0", '""', "0.1"], ["and", "1", "more"]] and shown[-1] == ["5"]
    assert words(h5matrix("dump", target, "long"))[2:] == [[str(row)] * 2 for row in range(70_000)]
    assert words(h5matrix("dump", target, "none"))[1:] == [["n"]]
    assert "{to: -> /}" in h5matrix("dump", target, "references").stdout
    whole, as_tables = (h5matrix("dump", "--limit", 2, target, *path).stdout for path in [[], ["/"]])
    assert "table of" not in whole and "/frame/n:" in whole
    assert as_tables.count("table of") == 5 and "/frame/n:" not in as_tables


def test_rm_and_mv_change_only_what_they_name(h5matrix, source):
    h5matrix("rm", source, "soft", "a/deep")
    h5matrix("mv", source, "b", "/new/group/c")
    h5matrix("mv", source, "/a/x", "new/")
    assert "option `replace`" in h5matrix("mv", source, "new/x", "new/group/c", status=1).stderr
    h5matrix("mv", "--replace", source, "new/x", "broken")
    with h5py.File(source) as file:
        names = []
        file.visit(names.append)
        assert names == ["a", "broken", "new", "new/group", "new/group/c"] and "soft" not in file
        assert (list(file["broken"]), list(file["new/group/c"])) == ([1, 2], [4])


def test_a_refusal_changes_and_creates_nothing(h5matrix, source, target):
    before = source.read_bytes()
    for arguments, status, cause in [
        (["rm", source, "b", "typo"], 1, "typo: no such object"),
        (["rm", source, "/"], 1, "the root cannot be deleted"),
        (["rm", source, "*"], 2, "only for reading"),
        (["rm", source, "outside/away"], 1, "link out of this file"),
        (["mv", source, "a", "a/deep/a"], 1, "into itself"),
        (["mv", "--replace", source, "soft", "a/x"], 1, "which it would destroy"),
        (["mv", source, "b", ""], 1, "the path has no name; end it with one"),
        (["rm", target, "b"], 1, "no such file"),
        (["mv", target, "b", "c"], 1, "no such file"),
    ]:
        stderr = h5matrix(*arguments, status=status).stderr
        assert cause in stderr and "warning" not in stderr
    assert source.read_bytes() == before and not target.exists()


def test_names_go_with_their_matrix(h5matrix, tmp_path, target):
    (tmp_path / "in.csv").write_text(",a,b\nann,1,2\n")
    h5matrix("import", tmp_path / "in.csv", target, "x")
    h5matrix("mv", target, "x", "group/y")
    assert words(h5matrix("info", target, "*"))[-2:] == [["a", "b"], ["ann", "1.0", "2.0"]]
    h5matrix("rm", target, "group/y")
    with h5py.File(target) as file:
        assert (list(file), list(file["group"])) == (["group"], [])


def test_anndata_and_netcdf_stay_loadable(h5matrix, tmp_path):
    cells, grid = tmp_path / "cells.h5ad", tmp_path / "grid.nc"
    anndata.AnnData(np.eye(2), pd.DataFrame({"a": [1, 2], "b": [3, 4]}, ["x", "y"])).write_h5ad(cells)
    h5matrix("rm", cells, "obs/a")
    h5matrix("mv", cells, "X", "layers/old")
    h5matrix("rm", cells, "obs", status=1)
    data = anndata.read_h5ad(cells)
    assert (data.X, list(data.obs), data.layers["old"].tolist()) == (None, ["b"], np.eye(2).tolist())
    with netCDF4.Dataset(grid, "w") as file:
        file.createDimension("x", 2)
        for name in "ab":
            file.createVariable(name, "i4", "x")[:] = [1, 2]
    h5matrix("rm", grid, "a")
    h5matrix("mv", grid, "b", "group/c")
    h5matrix("rm", grid, "x", status=1)
    with netCDF4.Dataset(grid) as file:
        assert (file.variables, file["group/c"].dimensions, list(file["group/c"][:])) == ({}, ("x",), [1, 2])


def test_a_dimension_is_not_taken_for_the_variable_of_its_name(h5matrix, tmp_path):
    grid, other = tmp_path / "grid.nc", tmp_path / "other.nc"
    for path, value in (grid, 1), (other, 2):
        with netCDF4.Dataset(path, "w") as file:
            for name in "xy":
                file.createDimension(name, 2)
            for name in "ax":
                file.createVariable(name, "i4", "y")[:] = value
    assert "2 of 2 values differ" in h5matrix("diff", grid, other, "x", status=1).stdout
    before = grid.read_bytes()
    for line in ["rm", grid, "x"], ["mv", grid, "x", "z"], ["mv", "--replace", grid, "a", "x"]:
        assert 'use "_nc4_non_coord_x"' in h5matrix(*line, status=1).stderr
    assert grid.read_bytes() == before
    h5matrix("mv", grid, "_nc4_non_coord_x", "b")
    h5matrix("rm", grid, "x")
    with netCDF4.Dataset(grid) as file:
        assert (list(file.dimensions), list(file.variables), list(file["b"][:])) == (["y"], ["a", "b"], [1, 1])


def test_matlab_loads_what_is_left(h5matrix, tmp_path):
    path, one = tmp_path / "fit.mat", np.ones((1, 1))
    fit = {"gone": one, "old": 2 * one, "out": 3 * one}
    hdf5storage.savemat(str(path), {"fit": fit, "cell": [one], "A": one}, store_python_metadata=False)
    h5matrix("rm", path, "fit/gone")
    h5matrix("mv", path, "fit/old", "fit/new")
    h5matrix("mv", path, "fit/out", "/")
    h5matrix("mv", path, "A", "B")
    for arguments, cause in [
        (["rm", "fit/new"], "last field"),
        (["rm", "#refs#"], "contents of cells"),
        (["mv", "B", "two words"], "no MATLAB name"),
        (["mv", "B", "group/B"], "MATLAB would not load it"),
    ]:
        assert cause in h5matrix(arguments[0], path, *arguments[1:], status=1).stderr
    loaded = hdf5storage.loadmat(str(path))
    assert sorted(loaded) == ["B", "cell", "fit", "out"] and loaded["fit"].dtype.names == ("new",)
    assert (loaded["fit"]["new"].item(), loaded["out"]) == (2, 3)
    with h5py.File(path) as file:
        assert [field.tobytes() for field in file["fit"].attrs["MATLAB_fields"]] == [b"new"]
    with h5py.File(tmp_path / "eye.h5", "w") as file:
        file["eye"] = np.eye(2)
    h5matrix("export", "--sparse", tmp_path / "eye.h5", "eye", path)
    assert "part of a MATLAB variable" in h5matrix("rm", path, "data/ir", status=1).stderr
    h5matrix("mv", path, "data", "S")
    judge_matlab.assert_loads(path, {"S": scipy.sparse.csc_matrix(np.eye(2))})
