"""The groups of CSR and CSC arrays that HDF5Array, SeuratDisk, h5io and others write."""

import shutil
from pathlib import Path

import anndata
import h5io
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from probing import assert_values, at, probe

WIDE = np.array([[0, 0, 5, 0], [1, 3, 0, 0], [0, 2, 0, 0]])
SQUARE = WIDE[:, :3]
GENES, CELLS = ["g1", "g2", "g3"], ["c1", "c2", "c3", "c4"]
# sparse_groups.R has written the files from R that are there.
DATA = Path(__file__).with_name("data")


@pytest.fixture
def seurat(tmp_path):
    return shutil.copy(DATA / "cells.h5seurat", tmp_path)


def put(file, name, values, form, arrays=("indptr", "indices", "data"), members=(), **attributes):
    group, matrix = file.create_group(name), scipy.sparse.coo_matrix(values).asformat(form)
    group.update(dict(zip(arrays, [matrix.indptr, matrix.indices, matrix.data], strict=True)) | dict(members))
    group.attrs.update(attributes)
    return group


def names(found):
    return found["row_names"], found["col_names"]


def test_hdf5array():
    found = probe(DATA / "hdf5array_10x.h5")
    assert {path: names(matrix) for path, matrix in found.items()} == {
        "/both": (GENES, CELLS),
        "/genes": (GENES, None),
        "/square": (None, None),
    }
    for path, matrix in found.items():
        assert_values(matrix, SQUARE if path == "/square" else WIDE)
        assert matrix["convention"] == "10x"


def test_h5seurat(seurat):
    components = ["PC_1", "PC_2", "PC_3"]
    expected = {
        "/assays/ADT/data": (np.array([[1, 3, 5, 7], [2, 4, 6, np.nan]]), GENES[:2], CELLS),
        "/assays/RNA/counts": (WIDE, GENES, CELLS),
        "/assays/RNA/data": (2 * WIDE, GENES, CELLS),
        "/assays/RNA/scale.data": (WIDE[1:] / 2, GENES[1:], CELLS),
        "/graphs/nn": (np.vstack([WIDE, [1, 2, 3, 4]]), CELLS, CELLS),
        "/reductions/pca/cell.embeddings": (WIDE.T, CELLS, components),
        "/reductions/pca/feature.loadings": (SQUARE, GENES, components),
    }
    found = probe(seurat)
    assert found.keys() == expected.keys()
    for path, (values, rows, cols) in expected.items():
        assert_values(found[path], values)
        assert (found[path]["convention"], *names(found[path])) == ("h5Seurat", rows, cols)
    main = at(seurat, "*")
    assert_values(main, WIDE)
    assert main["rows"] == [["mean", {"kind": "floats", "values": [0.5, "NaN", 2]}]]
    assert main["cols"] == [
        ["type", {"kind": "categories", "labels": ["B", "T"], "ordered": False, "values": [1, 0, -1, 1]}],
        ["n", {"kind": "integers", "values": [4, None, 6, 7]}],
        ["kept", {"kind": "booleans", "values": [True, False, None, True]}],
    ]
    assert main["cols"] == found["/assays/RNA/scale.data"]["cols"] == found["/reductions/pca/cell.embeddings"]["rows"]


def test_the_frames_of_h5seurat_are_tables(h5matrix, seurat):
    assert "/meta.data: " in h5matrix("info", seurat).stdout
    lines = h5matrix("export", seurat, "/meta.data", "-", "--names").stdout.splitlines()
    assert (lines[0], lines[2].lower(), lines[3]) == (",type,n,kept", "c2,b,,false", "c3,,6,")


def test_variants_of_h5seurat(seurat):
    with h5py.File(seurat, "r+") as file:
        del file["assays/RNA/counts"], file["assays/RNA/data"].attrs["dims"], file["meta.data"]
        file["meta.data"] = np.array([(1,), (0,), (2,), (1,)], [("kept", "i4")])
        file["meta.data"].attrs["logicals"] = ["kept"]
        for form in "csr", "csc":
            put(file, f"assays/{form}/data", WIDE.T, form, dims=WIDE.shape, **{"encoding-type": f"{form}_matrix"})
        put(file, "assays/wrong/data", WIDE, "csc", dims=[3, 5])
    found = probe(seurat, "*", "/assays/csr/data", "/assays/csc/data", "/assays/wrong/data")
    assert_values(found["*"], 2 * WIDE)
    assert found["*"]["cols"] == [["kept", {"kind": "booleans", "values": [True, False, None, True]}]]
    assert_values(found["/assays/csr/data"], WIDE)
    assert_values(found["/assays/csc/data"], WIDE)
    assert "there are 5 pointers, but 5 columns need 6" in found["/assays/wrong/data"]["error"]
    with h5py.File(seurat, "r+") as file:
        del file.attrs["active.assay"]
    assert_values(at(seurat, "/assays/RNA/scale.data"), WIDE[1:].T / 2)


def test_h5seurat_takes_no_rows(h5matrix, seurat, tmp_path):
    (tmp_path / "row.csv").write_text("1,2\n")
    for path, message in [("/assays/RNA/scale.data", "h5Seurat"), ("/assays/RNA/counts", "CSR")]:
        assert message in h5matrix("import", tmp_path / "row.csv", seurat, path, "--append", status=1).stderr


def test_h5io(tmp_path):
    path, kinds = tmp_path / "in.h5", ["csr_matrix", "csc_matrix", "csr_array", "csc_array"]
    h5io.write_hdf5(path, scipy.sparse.csr_matrix(WIDE > 0))
    assert_values(at(path, "*"), WIDE > 0)

    both = [[getattr(scipy.sparse, kind)(values) for kind in kinds] for values in (WIDE, SQUARE, WIDE)]
    h5io.write_hdf5(path, {"x": both, "vector": scipy.sparse.csr_array(WIDE[1])}, overwrite=True)
    with h5py.File(path, "r+") as file:
        for group in file["h5io/key_x/idx_2"].values():
            del group["shape"]
    found, judged = probe(path), h5io.read_hdf5(path)
    assert_values(found.pop("/h5io/key_vector"), WIDE[1])
    for outer, inner in np.ndindex(3, 4):
        matrix = found.pop(f"/h5io/key_x/idx_{outer}/idx_{inner}")
        assert_values(matrix, judged["x"][outer][inner])
        assert matrix["convention"] == "h5io"
    assert not found


def test_other_marked_groups(tmp_path):
    shape, none = {"shape": np.array([3, 3], "u4")}, np.array([], "S1")
    with h5py.File(tmp_path / "in.h5", "w") as file:
        for form, order in [("csr", "row"), ("csc", "col")]:
            put(file, f"alabaster_{form}", SQUARE, form, members=shape | {"names/0": GENES}, layout=form.upper())
            members = shape | {"storage_order": [order], "row_names": GENES, "col_names": none}
            arrays = "idxptr", "index", "val"
            put(file, f"bpcells_{form}", SQUARE, form, arrays, members, version="unpacked-uint-matrix-v2")
            put(file, f"npz_{form}", SQUARE, form, members=shape | {"format": np.bytes_(form)})
            put(file, f"attributes_{form}", SQUARE, form, shape=[3, 3], format=form)
        put(file, "nwb", SQUARE, "csr", shape=[3, 3], neurodata_type="CSRMatrix")
        gaps = put(file, "gaps", SQUARE, "csr", members=shape, layout="CSR")
        gaps["data"].attrs["missing-value-placeholder"] = 5
    found = probe(tmp_path / "in.h5")
    assert "missing-value-placeholder" in found.pop("/gaps")["error"]
    assert len(found) == 9
    for path, matrix in found.items():
        assert_values(matrix, SQUARE)
        assert names(matrix) == (GENES if path.startswith(("/alabaster", "/bpcells")) else None, None)


def test_the_orientation_of_an_unmarked_group_is_not_guessed(h5matrix, tmp_path):
    path = tmp_path / "in.h5"
    with h5py.File(path, "w") as file:
        for form in "csr", "csc":
            put(file, f"member_{form}", WIDE, form, members={"shape": WIDE.shape})
            put(file, f"attribute_{form}", WIDE, form, shape=WIDE.shape)
            put(file, f"square_{form}", SQUARE, form, members={"shape": SQUARE.shape})
        put(file, "misfit", WIDE, "csr", shape=[7, 8])
        put(file, "shapeless", WIDE, "csr")
        from_one = put(file, "from_one", WIDE, "csc", shape=WIDE.shape)
        for name in "indptr", "indices":
            from_one[name][:] += 1
    found = probe(path)
    for form, convention in [("csr", "anndata"), ("csc", "10x")]:
        assert_values(found.pop(f"/member_{form}"), WIDE)
        assert_values(found.pop(f"/attribute_{form}"), WIDE)
        assert "nothing says whether it is CSR or CSC" in at(path, f"/square_{form}")["error"]
        h5matrix("export", path, f"/square_{form}", tmp_path / "x.npy", "--convention", convention)
        np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), SQUARE)
    ordinary = "misfit", "shapeless", "from_one", "square_csr", "square_csc"
    arrays = {f"/{group}/{name}" for group in ordinary for name in ("data", "indices", "indptr")}
    assert found.keys() == arrays | {"/square_csr/shape", "/square_csc/shape"}


def test_a_square_group_is_not_claimed_by_a_slight_likeness(tmp_path):
    path, shape = tmp_path / "in.h5", {"shape": np.array(SQUARE.shape, "i4")}
    with h5py.File(path, "w") as file:
        put(file, "narrow", SQUARE, "csr", members=shape)
        put(file, "dims", SQUARE, "csr", dims=shape["shape"])
        put(file, "graph", SQUARE, "csr", members=shape | {"features": WIDE})
        put(file, "stated", SQUARE, "csr", members=shape | {"genes": GENES}, format="csr")
        put(file, "oblong", WIDE, "csr", dims=WIDE.shape)
    for group in "narrow", "dims", "graph":
        assert "nothing says whether it is CSR or CSC" in at(path, group)["error"]
    assert_values(at(path, "stated"), SQUARE)
    assert_values(at(path, "oblong"), WIDE)


def test_an_unmarked_group_does_not_hide_other_matrices(tmp_path):
    path = tmp_path / "in.h5"
    with h5py.File(path, "w") as file:
        put(file, "named", WIDE, "csr", members={"terms": CELLS}, shape=WIDE.shape)
        put(file, "train", WIDE, "csr", members={"labels": [0, 1, 0]}, shape=WIDE.shape)
        put(file, "train/test", WIDE, "csr", shape=WIDE.shape)
    members = {f"/train/{name}" for name in ("data", "indices", "indptr", "labels", "test")}
    assert probe(path).keys() == {"/named", "/train"} | members


def test_h5seurat_that_was_converted_from_anndata(h5matrix, seurat):
    """SeuratDisk copies `obs`, and then moves its index to `cell.names`."""
    columns = {"type": pd.Categorical(["B", "T", None, "T"]), "n": pd.array([4, None, 6, 7], "Int64")}
    with h5py.File(seurat, "r+") as file:
        del file["meta.data"]
        anndata.io.write_elem(file, "meta.data", pd.DataFrame(columns, index=CELLS))
        frame = file["meta.data"]
        frame.attrs["colnames"] = frame.attrs["column-order"]
        del frame["_index"]
    lines = h5matrix("export", seurat, "/meta.data", "-", "--names").stdout.splitlines()
    assert lines == [",type,n", "c1,B,4", "c2,T,", "c3,,6", "c4,T,7"]
    assert dict(at(seurat, "*")["cols"])["n"] == {"kind": "integers", "values": [4, None, 6, 7]}
