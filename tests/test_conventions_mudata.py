"""MuData files as mudata reads them, and the changes that it would not survive."""

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import pytest
from driving import WriterError
from h5ad import assert_same, load, sparse
from probing import assert_values, at, probe

pytestmark = pytest.mark.filterwarnings("ignore")


def modality(cells, genes):
    obs = pd.DataFrame({"depth": np.arange(len(cells))}, list(cells))
    data = anndata.AnnData(sparse(len(cells), len(genes)), obs, pd.DataFrame(index=list(genes)))
    data.raw = anndata.AnnData(sparse(len(cells), 2), var=pd.DataFrame(index=["r1", "r2"]))
    data.layers["dense"], data.obsm["X_pca"] = data.X.toarray() + 1, np.ones((len(cells), 2))
    return data


def container(axis=0):
    cells, genes = {0: ("cde", "xy"), 1: ("ef", "vw"), -1: ("cde", "vw")}[axis]
    data = mudata.MuData({"rna": modality("abcd", "uvw"), "adt": modality(cells, genes)}, axis=axis)
    data.obs["score"] = np.arange(data.n_obs) / 2
    data.obsm["X_mofa"], data.varm["LFs"] = np.ones((data.n_obs, 2)), np.ones((data.n_vars, 2))
    data.obsp["near"] = sparse(data.n_obs, data.n_obs)
    return data


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("mudata") / "original.h5mu"
    container().write(path)
    return path


@pytest.fixture
def path(original, tmp_path):
    (tmp_path / "in.h5mu").write_bytes(original.read_bytes())
    return tmp_path / "in.h5mu"


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_every_matrix_has_its_names(source, axis):
    container(axis).write(source)
    data, found = mudata.read_h5mu(source), probe(source)
    expected = {
        "/obsm/X_mofa": (data.obsm["X_mofa"], data.obs_names, None),
        "/varm/LFs": (data.varm["LFs"], data.var_names, None),
        "/obsp/near": (data.obsp["near"], data.obs_names, data.obs_names),
    }
    for name, own in data.mod.items():
        expected[f"/mod/{name}/X"] = own.X, own.obs_names, own.var_names
        expected[f"/mod/{name}/layers/dense"] = own.layers["dense"], own.obs_names, own.var_names
        expected[f"/mod/{name}/raw/X"] = own.raw.X, own.obs_names, own.raw.var_names
        expected[f"/mod/{name}/obsm/X_pca"] = own.obsm["X_pca"], own.obs_names, None
    assert found.keys() == expected.keys()
    for name, (values, rows, cols) in expected.items():
        assert_values(found[name], values)
        assert (found[name]["row_names"], found[name]["col_names"]) == (list(rows), cols if cols is None else [*cols])
    assert dict(found["/obsm/X_mofa"]["rows"])["score"]["values"] == list(data.obs["score"])
    assert dict(found["/mod/rna/X"]["rows"])["depth"]["values"] == [0, 1, 2, 3]
    short = probe(source, "/mod/rna", "*", "/obsmap/adt")
    assert short["/mod/rna"] == found["/mod/rna/X"]
    assert 'several matrices, so name one of "/mod/rna/X", "/mod/adt/X"' in short["*"]["error"]
    assert_values(short["/obsmap/adt"], data.obsmap["adt"])


def test_one_modality_and_nesting(source, original, h5matrix):
    mudata.MuData({"rna": modality("ab", "uv")}).write(source)
    assert at(source, "*") == at(source, "/mod/rna/X")
    assert "/mod/rna/X" in h5matrix("info", source, "*").stdout
    with h5py.File(source, "a") as file, h5py.File(original) as inner:
        inner.copy("/", file["mod"], "inner")
        file["mod/inner/mod/loop"] = file["/"]
        del file.attrs["encoding-type"], file["mod/rna/X"]
    found = probe(source, "*", "/mod/rna", "/mod/inner/mod/adt", "/mod/inner/obsp/near")
    assert 'one of "/mod/inner/mod/rna/X", "/mod/inner/mod/adt/X", or' in found["*"]["error"]
    assert "has no X" in found["/mod/rna"]["error"]
    assert found["/mod/inner/mod/adt"]["row_names"] == list("cde")
    assert found["/mod/inner/obsp/near"]["col_names"] == list("abcde")
    assert not [name for name in probe(source) if "map" in name]


def test_subset_of_a_modality(original, tmp_path, h5matrix):
    done = h5matrix("export", original, "/mod/rna", tmp_path / "rna.h5ad", "--rows", "1:3", "--cols", "1:")
    assert not done.stderr
    assert_same(load(tmp_path / "rna.h5ad"), mudata.read_h5ad(original, "rna")[1:3, 1:].copy())


def test_changes_that_the_container_would_not_follow_are_refused(path, original, out):
    out.open(path)
    for name in "/mod/rna/X", "/mod/adt/layers/dense", "/obsm/X_mofa", "/obsmap/rna":
        with pytest.raises(WriterError, match="a MuData lists the rows of all its modalities"):
            out.extend(name)
    for name in "/mod", "/mod/adt", "/varmap", "/obsmap/rna":
        with pytest.raises(WriterError, match=f"{name}: a MuData lists the rows of each modality"):
            out.delete(name)
    for old, new, cause in [
        ("/mod/adt", "/mod/protein", "rows of each modality"),
        ("/mod/rna/raw", "/mod/raw", "rows of each modality"),
        ("/mod/rna/X", "/X", "a MuData has no such part"),
        ("/mod/rna/obsm/X_pca", "/obsm/X_pca", "obs has 5 rows"),
        ("/mod/rna/X", "/mod/rna/counts", "no other objects beside X"),
        ("/obs", "/uns/obs", "cannot load the file without it"),
        ("/mod/rna/var", "/uns/var", "cannot load the file without it"),
    ]:
        with pytest.raises(WriterError, match=cause):
            out.rename(old, new)
    out.commit_without_sync()
    assert path.read_bytes() == original.read_bytes()


@pytest.mark.filterwarnings("error:The HDF5 file was not created")
def test_other_changes_load_or_warn(path, h5matrix, tmp_path):
    np.save(tmp_path / "new.npy", np.ones((5, 3)))
    for arguments in [
        ("rm", path, "/mod/rna/raw"),
        ("rm", path, "/obs/score"),
        ("mv", path, "/mod/adt/layers/dense", "/mod/adt/layers/plus"),
        ("mv", path, "/obsm/X_mofa", "/obsm/X_old"),
        ("import", tmp_path / "new.npy", path, "/obsm/X_new", "--append"),
    ]:
        assert not h5matrix(*arguments).stderr
    data = mudata.read_h5mu(path)
    assert (data["rna"].raw, list(data["adt"].layers), "score" in data.obs) == (None, ["plus"], False)
    assert {"X_old", "X_new"} < data.obsm.keys()
    for name, warning in ("/varm/bad", "mudata will not load"), ("/mod/new/X", "/mod/new: the MuData's own obs"):
        np.save(tmp_path / "new.npy", np.ones((9, 3)))
        assert warning in h5matrix("import", tmp_path / "new.npy", path, name, "--append").stderr
