"""Loom files as loompy reads them, in the layouts of its three versions and of the programs that write them."""

import json

import anndata
import h5py
import loompy
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from driving import WriterError
from h5ad import load
from probing import assert_values, at, probe

pytestmark = pytest.mark.filterwarnings("ignore")

COUNTS = np.random.default_rng(3).poisson(1, (4, 6)).astype("f4")
GENES, CELLS = ["Actb", "TNF-α", "R&D", "Actb"], [f"run:{number}x" for number in range(6)]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """As velocyto writes it, with the results of an analysis. loompy drops what is not ASCII, unless it is escaped."""
    path = tmp_path_factory.mktemp("loom") / "original.loom"
    rows = {"Gene": ["Actb", "TNF-&#945;", "R&D", "Actb"], "Accession": list("pqrs"), "PCs": COUNTS[:, :3] / 2}
    cols = {"CellID": CELLS, "Cluster": np.arange(6), "kept": COUNTS[0] > 0, "umap": COUNTS.T[:, :2] + 0.5}
    cols["depth"] = COUNTS.sum(0)[:, None]
    layers = {"": COUNTS, "spliced": COUNTS.astype("u2") * 2, "unspliced": COUNTS.astype("u2") + 1}
    loompy.create(str(path), layers, rows, cols, file_attrs={"means": np.ones((2, 2))})
    with loompy.connect(path) as file:
        file.col_graphs["KNN"] = scipy.sparse.eye(6, k=1)
    return path


@pytest.fixture
def path(original, tmp_path):
    (tmp_path / "in.loom").write_bytes(original.read_bytes())
    return tmp_path / "in.loom"


def by_h5py(path, rows, cols):
    with h5py.File(path, "w") as file:
        file["matrix"] = COUNTS
        file.create_group("row_attrs").update(rows)
        file.create_group("col_attrs").update(cols)


def test_matrices_with_their_names_and_attributes(original, h5matrix):
    found = probe(original)
    assert list(found) == ["/col_attrs/umap", "/layers/spliced", "/layers/unspliced", "/matrix", "/row_attrs/PCs"]
    assert at(original, "*") == found["/matrix"]
    with loompy.connect(original, "r") as file:
        assert list(file.ra["Gene"]) == GENES
        for name, layer in file.layers.items():
            matrix = found[f"/layers/{name}" if name else "/matrix"]
            assert_values(matrix, layer[:, :])
            assert (matrix["convention"], matrix["row_names"], matrix["col_names"]) == ("Loom", GENES, CELLS)
        for side, attributes, wide in ("rows", file.ra, "PCs"), ("cols", file.ca, "umap"):
            expected = {name: list(values.ravel()) for name, values in attributes.items() if name != wide}
            assert {name: column["values"] for name, column in found["/matrix"][side]} == expected
        umap, graph = found["/col_attrs/umap"], file.col_graphs["KNN"]
        assert_values(umap, file.ca["umap"])
        assert (umap["row_names"], umap["col_names"], umap["rows"]) == (CELLS, None, found["/matrix"]["cols"])
        assert_values(at(original, "/col_graphs/KNN/b"), graph.col)
    assert found["/row_attrs/PCs"]["row_names"] == GENES
    assert [json.loads(line)["path"] for line in h5matrix("info", "--json", original).stdout.splitlines()] == [*found]


def test_fixed_strings_of_the_first_versions(source):
    spelled = [b"&#946;&#x3B1;&#128512;", b"a&amp;amp;&lt;&gt;&quot;&apos;", b"&&;&#;&#x;&x", b"&"]
    by_h5py(source, {"Gene": np.array(spelled)}, {"CellID": np.arange(6)})
    with h5py.File(source, "a") as file:
        file["col_edges/MKNN/a"] = file["col_edges/MKNN/b"] = file["col_edges/MKNN/w"] = [0]
    with loompy.connect(source, "r", validate=False) as file:
        assert probe(source).keys() == {"/matrix"}
        assert (at(source, "*")["row_names"], at(source, "*")["col_names"]) == (list(file.ra["Gene"]), list("012345"))


def test_from_anndata(source, target, h5matrix):
    obs, var = pd.DataFrame({"n": range(6)}, CELLS), pd.DataFrame(index=list("αbcd"))
    anndata.AnnData(COUNTS.T, obs, var, obsm={"X_pca": COUNTS.T[:, :2]}).write_loom(source, write_obsm_varm=True)
    h5matrix("export", source, "*", target.with_suffix(".h5ad"), "--transpose")
    found = load(target.with_suffix(".h5ad"))
    assert (list(found.obs_names), list(found.var_names), list(found.obs["n"])) == (CELLS, list("αbcd"), [*range(6)])
    np.testing.assert_array_equal(found.obsm["X_pca"], COUNTS.T[:, :2])


def test_the_factors_and_records_of_r(source, target, h5matrix):
    factor = np.array([1, 2, 2, 1, 1, 2], h5py.enum_dtype({"B": 1, "T": 2}, "u1"))
    scores = np.rec.fromarrays([COUNTS[0], np.arange(6)], names=["Sox2_(3g)", "-1"])
    names = np.array(CELLS, h5py.string_dtype("ascii"))
    by_h5py(source, {"gene_names": list("abcd")}, {"cell_names": names, "ident": factor, "RegulonsAUC": scores})
    found = probe(source)
    ident = dict(found["/matrix"]["cols"])["ident"]
    assert (ident["labels"], ident["values"]) == (["B", "T"], list(factor - 1))
    records = found["/col_attrs/RegulonsAUC"]
    assert (records["row_names"], records["col_names"]) == (CELLS, ["Sox2_(3g)", "-1"])
    h5matrix("export", source, "*", target.with_suffix(".h5ad"), "--transpose", "--rows", "2:")
    expected = pd.DataFrame(scores, CELLS)[2:]
    pd.testing.assert_frame_equal(load(target.with_suffix(".h5ad")).obsm["RegulonsAUC"], expected)


@pytest.mark.parametrize("names", [{}, {"_index": CELLS}, {"_index": CELLS[::-1], "CellID": CELLS}])
def test_other_names_or_none(source, target, h5matrix, names):
    scores = np.rec.fromarrays([COUNTS[0]], names=["a"])
    by_h5py(source, {}, {"n": np.arange(6), "scores": scores, "words": [["a", "b"]] * 6, **names})
    done = h5matrix("export", source, "*", target.with_suffix(".h5ad"), "--transpose", "--rows", "1:")
    found = load(target.with_suffix(".h5ad"))
    assert (list(found.obs["n"]), list(found.obsm)) == ([1, 2, 3, 4, 5], ["scores"])
    assert list(found.obs_names) == (CELLS[1:] if names else list("01234"))
    assert "/col_attrs/words is left out" in done.stderr


@pytest.mark.parametrize("is_transposed", [False, True])
def test_export_to_anndata(original, tmp_path, h5matrix, is_transposed):
    options = ["--rows", "1:3", "--cols", "1:4", *["--transpose", "--sparse"] * is_transposed]
    warnings = h5matrix("export", original, "*", tmp_path / "out.h5ad", *options).stderr
    assert "/col_graphs/KNN is left out" in warnings and ("obs has the genes" in warnings) != is_transposed
    whole = anndata.io.read_loom(original, X_name="", sparse=False)
    found, expected = load(tmp_path / "out.h5ad"), (whole if is_transposed else whole.T)[1:3, 1:4]
    assert (list(found.obs_names), list(found.var_names)) == (list(expected.obs_names), list(expected.var_names))
    for part in "layers", "obsm", "varm":
        assert getattr(found, part).keys() == getattr(expected, part).keys()
    assert scipy.sparse.issparse(found.layers["spliced"]) == is_transposed
    for name, matrix in [(None, found.X), *found.layers.items()]:
        values = matrix.toarray() if is_transposed else matrix
        np.testing.assert_array_equal(values, expected.layers[name] if name else expected.X, strict=True)
    for name, matrix in {**found.obsm, **found.varm}.items():
        np.testing.assert_array_equal(matrix, {**expected.obsm, **expected.varm}[name], strict=True)


def test_faults_and_look_alikes(source, target, h5matrix):
    by_h5py(source, {"Gene": list("abc")}, {"umap": np.ones((5, 2))})
    found = at(source, "*")
    assert_values(found, COUNTS)
    assert "/row_attrs/Gene: the shape is [3], but 4 entries" in found["row_names"]["error"]
    with h5py.File(source, "a") as file:
        del file["row_attrs/Gene"]
    refusal = h5matrix("export", source, "*", target.with_suffix(".h5ad"), status=1).stderr
    assert "/col_attrs/umap: its shape [5, 2] does not fit 4 genes and 6 cells" in refusal
    with h5py.File(source, "a") as file:
        del file["row_attrs"]
        file["row_attrs"] = [1, 2]
    assert {matrix["convention"] for matrix in probe(source).values()} == {"plain"}


def test_changes_keep_it_loadable(path, out, h5matrix, tmp_path):
    out.open(path)
    for name in "/matrix", "/layers/spliced", "/col_attrs/Cluster":
        with pytest.raises(WriterError, match=f"{name}: the matrices and attributes of a Loom file share"):
            out.extend(name)
    with pytest.raises(WriterError, match="/row_attrs: a Loom file cannot do without it"):
        out.delete("/row_attrs")
    with pytest.raises(WriterError, match="/matrix: a Loom file cannot do without it"):
        out.rename("/matrix", "/layers/old")
    out.rename("/layers/spliced", "/layers/mature")
    out.commit_without_sync()
    pd.DataFrame(COUNTS + 0.5, list("abcd"), CELLS).to_csv(tmp_path / "new.csv")
    assert "names in row_attrs" in h5matrix("import", tmp_path / "new.csv", path, "/layers/new", "--append").stderr
    with loompy.connect(path, "r") as file:
        assert sorted(file.layers.keys()) == ["", "mature", "new", "unspliced"]
        np.testing.assert_array_equal(file.layers["new"][:, :], COUNTS + 0.5)
    done = h5matrix("mv", path, "/row_attrs/PCs", "/col_attrs/PCs")
    assert "/col_attrs/PCs: it is no dataset that fits 4 genes and 6 cells" in done.stderr
