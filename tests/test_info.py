"""What info says about matrices, judged by h5py, NumPy and SciPy."""

import json
from fractions import Fraction

import anndata
import h5ad
import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import scipy.sparse


@pytest.fixture
def info(h5matrix):
    def run(*arguments, status=0):
        lines = h5matrix("info", "--json", *arguments, status=status).stdout.splitlines()
        return {line["path"]: line for line in map(json.loads, lines)}

    return run


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    path = tmp_path_factory.mktemp("info") / "cells.h5ad"
    data = anndata.AnnData(h5ad.sparse(h5ad.CELLS, h5ad.GENES), h5ad.frame("cell", h5ad.CELLS).drop(columns="remark"))
    data.layers["counts"] = h5ad.sparse(h5ad.CELLS, h5ad.GENES, "csc", "u2")
    data.obsm["pca"] = np.ones((h5ad.CELLS, 2))
    data.write_h5ad(path, compression="gzip")
    return path


def statistics(values):
    """With a mean that is rounded once."""
    numbers = [value for value in values.ravel().tolist() if value == value]
    return {
        "non_zeros": np.count_nonzero(values),
        "nans": values.size - len(numbers),
        "min": min(numbers, default=None),
        "max": max(numbers, default=None),
        "mean": float(sum(map(Fraction, numbers)) / len(numbers)) if numbers else None,
    }


def assert_has(line, **expected):
    assert {key: line[key] for key in expected} == expected, line["path"]


def write_sparse(group, matrix):
    group.attrs.update({"encoding-type": matrix.format + "_matrix", "encoding-version": "0.1.0", "shape": matrix.shape})
    group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)


def test_storage_is_described_as_h5py_does(h5matrix, info, source):
    with h5py.File(source, "w") as file:
        values = np.arange(600, dtype=">i2").reshape(10, 3, 20) % 5
        cube = file.create_dataset("a/cube", data=values, chunks=(4, 3, 8), compression=6, shuffle=True)
        file["text"], file["waves"], file["link"] = "words", np.ones(3, complex), h5py.SoftLink("/a")
        file["people"] = np.zeros(4, [("name", "S3"), ("age", "u1")])
        stored = cube.id.get_storage_size()
    lines = info(source)
    assert list(lines) == ["/a/cube", "/people"]
    cube = lines["/a/cube"]
    assert_has(cube, shape=[10, 60], type="int16", convention="plain", sparse=False, main=True, row_names=False)
    assert_has(cube, stored_shape=[10, 3, 20], chunks=[4, 3, 8], stored_bytes=stored, compression_ratio=1200 / stored)
    assert [(one["name"], one["parameters"]) for one in cube["filters"]] == [("shuffle", [2]), ("deflate", [6])]
    assert_has(lines["/people"], kind="table", shape=[4, 2], sparse=False, main=False, stored_bytes=16)
    assert "corner" not in cube and list(info(source, "link/")) == ["/link/cube"]
    assert info(source, "*")["/a/cube"]["corner"]["values"] == values.reshape(10, 60)[:6, :6].tolist()
    printed = h5matrix("info", source).stdout
    assert "/a/cube: 10 x 60 int16, dense, plain (*)\n" in printed and printed.endswith("'*' means /a/cube.\n")
    assert "shape 10 x 3 x 20, chunks of 4 x 3 x 8, shuffle, gzip 6" in printed
    assert "not numbers" in h5matrix("info", source, "text", status=1).stderr
    assert "no such object" in h5matrix("info", source, "typo", status=1).stderr


def test_the_star_means_what_it_does_to_export(h5matrix, info, source):
    with h5py.File(source, "w") as file:
        file["people"] = np.array([(b"Ann", 31)], [("name", "S3"), ("age", "u1")])
    assert info(source, "*")["/people"]["main"] and h5matrix("export", source, "*", "-").stdout == "Ann,31\n"
    with h5py.File(source, "a") as file:
        file.update(a=[1], b=[2])
    assert not any(line["main"] for line in info(source).values())
    assert h5matrix("info", source, "*", status=1).stderr == h5matrix("export", source, "*", "-", status=1).stderr


def test_anndata_has_names_tables_and_a_main_matrix(h5matrix, info, cells):
    data, lines = anndata.read_h5ad(cells), info("--stats", cells)
    assert list(lines) == ["/X", "/layers/counts", "/obs", "/obsm/pca", "/var"]
    assert [path for path, line in lines.items() if line["main"]] == ["/X"]
    for path, matrix in {"/X": data.X, "/layers/counts": data.layers["counts"]}.items():
        assert_has(lines[path], sparse=True, sparse_format=matrix.format, sparse_entries=matrix.nnz, col_names=True)
        assert_has(lines[path], shape=list(matrix.shape), type=matrix.dtype.name, **statistics(matrix.toarray()))
    assert_has(lines["/obsm/pca"], convention="AnnData", row_names=True, col_names=False)
    assert_has(lines["/obs"], kind="table", shape=list(data.obs.shape), row_names=True)
    corner = info(cells, "X")["/X"]["corner"]
    assert_has(corner | {"path": "X"}, rows=list(data.obs_names[:6]), values=data.X[:6, :6].toarray().tolist())
    assert info(cells, "obs")["/obs"]["corner"]["values"][1] == ["NaN", 3.0, 0, None, 20, "one"]
    assert_has(info("--stats", cells, "obs/maybe")["/obs/maybe"], **statistics(data.obs.maybe.astype("f8").to_numpy()))
    shown = [line.split() for line in h5matrix("info", cells, "*").stdout.split("\n\n")[1].splitlines()]
    assert shown[0] == [*data.var_names[:6], "..."] and shown[-1] == ["..."]
    assert shown[1] == ["cell0", *map(str, data.X[0, :6].toarray()[0]), "..."]


def test_statistics_are_exact(info, source):
    random, largest = np.random.default_rng(5), np.finfo("f8").max
    arrays = {
        "int64": np.array([2**63 - 1, 2**63 - 2, -(2**63) + 1], "i8"),
        "uint64": np.array([2**64 - 1, 2**64 - 2] * 9, ">u8"),
        "bool": np.array([True, False, True]),
        "half": np.array([0.1, -3, np.nan], "f2"),
        "overflow": np.full(20, largest),
        "cancelling": np.array([1e300, 1, -1e300, 1e-300, -0.0]),
        "drifting": np.full((300, 7), 0.1, "f4"),
        "ties": np.array([1, 1 + 2**-52]),
        "other_ties": np.array([-1 - 2**-52, -1 - 2**-51]),
        "subnormal": np.array([5e-324, 1e-323, 2e-308, 0]),
        "only_nan": np.full((2, 2), np.nan),
        "scalar": np.array(-4.5),
        "no_rows": np.zeros((0, 3)),
        "no_columns": np.zeros((3, 0), "i4"),
    }
    arrays |= {f"random{scale}": random.normal(size=37) * 10.0**scale for scale in range(-320, 300, 31)}
    many = random.normal(size=(300, 200))
    with h5py.File(source, "w") as file:
        file.update(arrays | {"up": [1, np.inf], "both": [-np.inf, np.inf]})
        for name, chunks in {"tiles": (70, 64), "columns": (300, 1)}.items():
            file.create_dataset(name, data=many, chunks=chunks, compression=1)
        for fill in 0, 9:
            file.create_dataset(f"holes{fill}", (40, 40), "i2", chunks=(8, 8), fillvalue=fill)[3:12, 5] = 4
            arrays[f"holes{fill}"] = file[f"holes{fill}"][()]
    lines, of_many = info("--stats", source), statistics(many)
    for name, values in arrays.items():
        assert_has(lines["/" + name], **statistics(values))
    assert_has(lines["/tiles"], **of_many)
    assert_has(lines["/columns"], **of_many)
    assert_has(lines["/up"], min=1, max="Infinity", mean="Infinity")
    assert_has(lines["/both"], min="-Infinity", mean="NaN", nans=0)


def test_statistics_cost_only_what_is_stored(info, source):
    untidy = scipy.sparse.csr_matrix((np.array([100, 100, 0, 5, -5], "i1"), [1, 1, 0, 2, 2], [0, 3, 5]), (2, 3))
    large = scipy.sparse.random(2000, 1000, 0.2, "csc", "i4", np.random.default_rng(1))
    with h5py.File(source, "w") as file:
        write_sparse(file.create_group("untidy"), untidy)
        write_sparse(file.create_group("large"), large)
        write_sparse(file.create_group("full"), scipy.sparse.csr_matrix([[2.0, 4.0]]))
        write_sparse(file.create_group("wide"), scipy.sparse.csr_matrix(([3.0], ([5], [7])), (1000, 2**31 - 1)))
        file.create_dataset("vast", (10**7, 10**7), "f4", chunks=(100, 100))[5000, 6] = -2
        file.create_dataset("tall", (10**6, 100), "u1", chunks=(1000, 100))[::333_333, 1] = [1, 2, 3, 4]
    lines = info("--stats", source)
    assert_has(lines["/untidy"], **statistics(untidy.astype("i8").toarray()))
    mean = float(Fraction(int(large.sum(dtype="i8")), 2_000_000))
    assert_has(lines["/large"], non_zeros=large.count_nonzero(), min=large.min(), max=large.max(), mean=mean)
    assert_has(lines["/full"], min=2, mean=3)
    assert_has(lines["/wide"], non_zeros=1, min=0, max=3, mean=3 / (1000 * (2**31 - 1)))
    assert_has(lines["/vast"], non_zeros=1, min=-2, max=0, mean=-2 / 10**14)
    assert_has(lines["/tall"], non_zeros=4, min=0, max=4, mean=10 / 10**8)


def test_unwritten_cells_count_in_one_step_whatever_their_value(info, source, target):
    fills = {"i1": -1, "i8": -(2**63), ">u8": 2**64 - 1, "f4": 0.5, "f8": np.nan}
    with h5py.File(source, "w") as file:
        for dtype, fill in fills.items():
            for name, shape in {"tall": (10**8, 10**3), "vast": (10**9, 10**9)}.items():
                values = file.create_dataset(f"{name}{dtype}", shape, dtype, chunks=(10, 10), fillvalue=fill)
                values[5, 6], values[-1, -1] = 2, 0
        file.create_dataset("blank", (10**11,), "i2", fillvalue=3)
        file.create_dataset("full", data=[1, 2, 3], chunks=(2,), fillvalue=9)
        layout = h5py.VirtualLayout((10,), "i2")
        layout[:6] = h5py.VirtualSource(".", "blank", (10**11,))[:6]
        file.create_virtual_dataset("virtual", layout, fillvalue=8)
    lines = info("--stats", source)
    for name, cells in {"tall": 10**11, "vast": 10**18}.items():
        assert_has(lines[f"/{name}f8"], non_zeros=cells - 1, nans=cells - 2, min=0, max=2, mean=1)
        for dtype, fill in list(fills.items())[:-1]:
            mean = float((Fraction(fill) * (cells - 2) + 2) / cells)
            assert_has(lines[f"/{name}{dtype}"], non_zeros=cells - 1, min=min(fill, 0), max=max(fill, 2), mean=mean)
    assert_has(lines["/blank"], non_zeros=10**11, min=3, max=3, mean=3)
    assert_has(lines["/full"], max=3, mean=2)
    assert_has(lines["/virtual"], min=3, max=8, mean=5)
    with netCDF4.Dataset(target, "w") as file:
        file.createDimension("x", 10**6)
        file.createDimension("y", 10**5)
        file.createVariable("v", "i4", ("x", "y"), chunksizes=(10, 10))[3, 4] = 7
    assert_has(info("--stats", target)["/v"], nans=10**11 - 1, min=7, mean=7)


def test_conventions_apply_to_the_values(info, source, target):
    with netCDF4.Dataset(source, "w") as file:
        file.createDimension("x", 3)
        file.createVariable("unwritten", "i4", "x")[:2] = [1, 5]
        packed = file.createVariable("packed", "i2", "x", fill_value=-1)
        packed.scale_factor, packed[:] = 0.5, np.ma.array([1.5, 0, 2], mask=[0, 1, 0])
    lines = info("--stats", source)
    assert_has(lines["/packed"], stored_type="int16", type="float64", **statistics(np.array([1.5, np.nan, 2])))
    assert_has(lines["/unwritten"], main=False, **statistics(np.array([1, 5, np.nan])))
    assert info(source, "unwritten")["/unwritten"]["corner"]["values"] == [[1], [5], ["NaN"]]
    pd.DataFrame({"a": [1, 2], "word": ["x", "y"], "b": [0.5, 0]}).to_hdf(target, key="frame", format="table")
    frame = info("--stats", target, "*")["/frame"]
    assert_has(frame, shape=[2, 2], table_columns=3, **statistics(np.array([1, 2, 0.5, 0])))
    assert frame["corner"] == {"rows": ["0", "1"], "cols": ["a", "word", "b"], "values": [[1, "x", 0.5], [2, "y", 0]]}


def test_values_are_read_only_on_request_and_a_fault_hides_nothing_else(info, source):
    with h5py.File(source, "w") as file:
        file.create_dataset("damaged", (4, 4), "f8", chunks=(4, 4), compression=1).id.write_direct_chunk((0, 0), b"no")
        file.create_group("incomplete").attrs["encoding-type"] = "csr_matrix"
        file["sound"] = [1, 2]
    assert ["error" in line for line in info(source, status=1).values()] == [False, True, False]
    lines = info("--stats", source, status=1)
    assert "deflate" in lines["/damaged"]["error"] and lines["/damaged"]["shape"] == [4, 4]
    assert (lines["/incomplete"]["kind"], lines["/sound"]["mean"]) == ("unknown", 1.5)


def test_control_characters_are_escaped(h5matrix, source):
    evil = "\x1b]0;title\x07\n\x9b\u202e"
    with h5py.File(source, "w") as file:
        file[evil] = np.array([(evil.encode(),)], [(evil, "S20")])
        file[evil + "matrix"] = np.zeros(1, [(evil, "i1")])
    for arguments in ["info", source], ["info", source, evil], ["info", "--json", source, evil], ["dump", source, "/"]:
        printed = h5matrix(*arguments).stdout
        assert printed.replace("\n", "").isprintable() and "title" in printed
