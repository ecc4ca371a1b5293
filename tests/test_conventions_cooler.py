"""cooler writes the maps, and judges what we read of them."""

import json
import shutil

import cooler
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from driving import WriterError
from probing import assert_values, at, probe

BINS = cooler.binnify(pd.Series({"chr1": 305, "chr2": 170, "chrM": 4}), 10)


def pixels(seed, is_upper=True, width=1000):
    """Some rows are empty, and some have no entry on the diagonal."""
    counts = np.tril(np.random.default_rng(seed).poisson(0.5, (len(BINS), len(BINS))), width)
    counts[[0, 7, 8]] = 0
    counts[2, -1] = 9
    rows, cols = np.nonzero(np.triu(counts) if is_upper else counts)
    return pd.DataFrame({"bin1_id": rows, "bin2_id": cols, "count": counts[rows, cols]})


def judged(path, group="/"):
    return cooler.Cooler(f"{path}::{group}").matrix(balance=False)[:]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("cooler") / "map.cool"
    cooler.create_cooler(str(path), BINS.assign(weight=[np.nan, *range(1, len(BINS))]), pixels(1))
    return path


@pytest.fixture
def path(original, tmp_path):
    return shutil.copy(original, tmp_path / "map.cool")


def test_both_triangles_with_names_and_annotations(original):
    found = probe(original)
    assert list(found) == ["/"]
    found = found["/"]
    assert_values(found, judged(original))
    assert (found["convention"], found["sparse"]) == ("cooler", True)
    assert found["row_names"] == found["col_names"] == [f"{c}:{s}-{e}" for c, s, e in BINS.to_numpy()]
    assert found["rows"] == found["cols"]
    assert [name for name, _ in found["rows"]] == ["chrom", "start", "end", "weight"]
    columns = dict(found["rows"])
    assert [columns["chrom"]["labels"][code] for code in columns["chrom"]["values"]] == list(BINS["chrom"])
    assert (columns["end"]["values"], columns["weight"]["values"][:2]) == (list(BINS["end"]), ["NaN", 1])


def test_variants_in_one_file(path):
    cooler.create_cooler(
        f"{path}::square", BINS, pixels(2, is_upper=False), symmetric_upper=False, triucheck=False, mode="a"
    )
    floats = pixels(3).assign(count=lambda it: it["count"] / 8)
    cooler.create_cooler(f"{path}::floats", BINS, floats, dtypes={"count": float}, mode="a")
    cooler.create_cooler(f"{path}::empty", BINS, pixels(4)[:0], mode="a")
    cooler.create_cooler(f"{path}::old/banded", BINS, pixels(5, width=3), mode="a")
    with h5py.File(path, "r+") as file:
        old = file["old/banded"]
        del old.attrs["storage-mode"], old.attrs["format"]
        old["bins/chrom"] = old["bins"].pop("chrom")[:].tolist()
    found = probe(path)
    assert sorted(found) == ["/", "/empty", "/floats", "/old/banded", "/square"]
    for group, matrix in found.items():
        assert_values(matrix, judged(path, group))
        assert matrix["row_names"][-1] == "chrM:0-4"
    assert_values(at(path, "*"), judged(path))


def test_resolutions_and_cells(original, tmp_path):
    mcool, legacy, scool = tmp_path / "map.mcool", tmp_path / "legacy.mcool", tmp_path / "cells.scool"
    cooler.zoomify_cooler(str(original), str(mcool), [10, 50], chunksize=10_000)
    cooler.fileops.cp(f"{mcool}::resolutions/50", f"{legacy}::0")
    cooler.create_scool(str(scool), BINS, {"a": pixels(6), "b": pixels(7)})
    for file in mcool, legacy, scool:
        found = probe(file)
        assert sorted(found) == sorted(cooler.fileops.list_coolers(str(file)))
        for group, matrix in found.items():
            assert_values(matrix, judged(file, group))
            assert matrix["col_names"][-1] == "chrM:0-4"
    assert '"/resolutions/10", "/resolutions/50"' in at(mcool, "*")["error"]
    assert_values(at(legacy, "*"), judged(legacy, "0"))


def test_jobs(h5matrix, original, tmp_path):
    whole = judged(original)
    for rows, cols in [((20, 30), (3, 12)), ((3, 12), (20, 30)), ((5, 40), (10, 20)), ((4, 4), (0, 9))]:
        part = ["--rows", "{}:{}".format(*rows), "--cols", "{}:{}".format(*cols)]
        h5matrix("export", original, "*", tmp_path / "part.npy", *part)
        np.testing.assert_array_equal(np.load(tmp_path / "part.npy"), whole[slice(*rows), slice(*cols)])
    h5matrix("export", original, "*", tmp_path / "all.mtx")
    np.testing.assert_array_equal(scipy.io.mmread(tmp_path / "all.mtx").toarray(), whole)
    for name, options in [("a.h5ad", []), ("a.mat", []), ("a.h5", ["--sparse"]), ("b.h5", ["--pack"])]:
        h5matrix("export", original, "*", tmp_path / name, *options)
        assert_values(at(tmp_path / name, "*"), whole)
    info = json.loads(h5matrix("info", "--json", "--stats", original).stdout)
    assert (info["non_zeros"], info["max"], info["mean"]) == (np.count_nonzero(whole), whole.max(), whole.mean())


@pytest.mark.parametrize(
    ("name", "position", "value", "message"),
    [
        ("pixels/bin2_id", 40, 0, "index 40 is 0, below the diagonal in row"),
        ("pixels/bin2_id", 40, 49, "index 40 is 49, outside the 49 columns"),
        ("pixels/bin2_id", 40, -1, "index 40 is -1"),
        ("indexes/bin1_offset", 20, 10**6, "pointer 20 is 1000000"),
        ("nbins", None, 50, "there are 50 pointers, but 50 rows need 51"),
        ("storage-mode", None, "symmetric-lower", 'the storage mode "symmetric-lower"'),
        ("pixels/count", None, None, "count"),
    ],
)
def test_faults_are_refused(path, name, position, value, message):
    with h5py.File(path, "r+") as file:
        if value is None:
            del file[name]
        elif position is None:
            file.attrs[name] = value
        else:
            file[name][position] = value
    assert message in at(path, "*")["error"]


def test_a_map_takes_no_rows(out, path):
    out.append(path)
    with pytest.raises(WriterError, match="not a dataset, nor a group of CSR arrays"):
        out.extend("/")
