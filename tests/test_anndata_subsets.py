"""An AnnData that is written from a matrix must be what anndata makes of the same rows and columns."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from driving import WriterError
from h5ad import CELLS, GENES, assert_same, example, load, save, sparse

# `load` turns warnings into errors for what we write.
pytestmark = pytest.mark.filterwarnings("ignore")
FORMS = {"csr": sparse(CELLS, GENES), "csc": sparse(CELLS, GENES, "csc", "i8"), "dense": sparse(CELLS, GENES).toarray()}
ROWS, COLS = [20, 1, 1, 6], [9, 0, 3]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("anndata")
    paths = {name: save(example(x), folder / name, compression="gzip") for name, x in FORMS.items()}
    return {name: (path, load(path)) for name, path in paths.items()}


def written(out, target, source, path="X", rows=None, cols=None, transposed=False, **options):
    def spelled(picks):
        return {"start": picks.start, "end": picks.stop} if isinstance(picks, slice) else picks

    out.create(target)
    matrix = {"file": source, "path": path, "rows": spelled(rows), "cols": spelled(cols), "transposed": transposed}
    out.anndata_of("/", matrix, **options)
    out.commit_without_sync()
    return load(target)


def subset(data, rows, cols):
    return data[slice(None) if rows is None else rows, slice(None) if cols is None else cols].copy()


def draw(random, extent):
    count = int(random.integers(1, extent))
    order = random.permutation(extent)[:count].tolist()
    repeats = random.integers(0, extent, 2 * count).tolist()
    return [None, slice(count // 2, count), sorted(order), order, repeats][random.integers(5)]


@pytest.mark.parametrize("seed", range(8))
def test_random_subsets(out, target, files, seed):
    random = np.random.default_rng(seed)
    (source, data), rows, cols = files[list(FORMS)[seed % 3]], draw(random, CELLS), draw(random, GENES)
    expected, transposed = subset(data, rows, cols), seed % 4 == 3
    found = written(out, target, source, "X", rows, cols, transposed, **({"gzip": 1} if seed % 2 else {}))
    assert_same(found, expected.T if transposed else expected)


@pytest.mark.parametrize(
    ("form", "rows", "cols", "options"),
    [
        ("csr", slice(3, 3), None, {}),
        ("csr", [4], slice(0, 0), {}),
        ("csc", slice(0, 0), COLS, {"gzip": 1}),
        ("dense", ROWS, slice(2, 2), {"gzip": 1}),
        ("dense", slice(0, 0), None, {"max_shape": [None, GENES]}),
    ],
)
def test_empty_subsets(out, target, files, form, rows, cols, options):
    source, data = files[form]
    assert_same(written(out, target, source, "X", rows, cols, **options), subset(data, rows, cols))


@pytest.mark.parametrize("cols", [None, [2, 0, 2, 1]])
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_stored_zeros_stay_and_repeated_entries_add_up(out, source, target, cols, compression):
    x = scipy.sparse.csr_matrix(([0.0, 2, 5, -5, 0, 0, 1], [2, 0, 1, 1, 0, 0, 2], [0, 2, 4, 4, 7]), (4, 3))
    x.indptr, x.indices = x.indptr.astype("i8"), x.indices.astype("i8")
    found = written(out, target, save(anndata.AnnData(x), source, compression=compression), "X", [3, 1, 2, 0], cols)
    assert_same(found, subset(load(source), [3, 1, 2, 0], cols))
    assert 0 in found.X.data


def test_shuffled_rows_that_exceed_the_memory_for_them(out, source, target):
    """X and the embedding exceed a run of 16 MiB, and the cube a band of 32 MiB."""
    random = np.random.default_rng(5)
    x = scipy.sparse.csr_matrix(np.tril(random.integers(1, 9, (1900, 1900))).astype("f8"))
    data = anndata.AnnData(x, obsm={"wide": x[:, :1200].toarray(), "cube": x[:, :1200].toarray()[..., None] * [1, 2]})
    rows = random.integers(0, 1900, 2000).tolist()
    with h5py.File(source, "w") as file:
        anndata.io.write_elem(file, "/", data, dataset_kwargs={"shuffle": True})
    assert_same(written(out, target, source, rows=rows), subset(data, rows, None))
    assert sorted(target.parent.iterdir()) == [source, target]


def test_a_file_without_x_is_subset_by_its_own_path(out, source, target, h5matrix):
    data = load(save(example(None), source))
    assert_same(written(out, target, source, "/", ROWS, COLS), subset(data, ROWS, COLS))
    out.create(target)
    with pytest.raises(WriterError, match="NotFound: .*source.h5: /: this AnnData has no X"):
        out.write_matrix("/data", [source, "/"])
    out.abort()
    data.layers = {}
    exported = target.with_suffix(".h5ad")
    h5matrix("export", "--rows", "2:9", save(data, source), "/", exported)
    assert_same(load(exported), subset(data, slice(2, 9), None))


@pytest.mark.parametrize("layer", ["counts", "half"])
def test_a_layer_of_a_file_without_x_becomes_x(out, source, target, layer):
    expected = subset(load(save(example(None), source)), ROWS, COLS)
    found = written(out, target, source, f"layers/{layer}", ROWS, COLS)
    assert_same(found.X, expected.layers[layer])
    del found.X
    assert_same(found, expected)


def test_raw_brings_its_own_genes(out, target, files):
    source, data = files["dense"]
    assert_same(written(out, target, source, "raw/X", ROWS, [13, 2]), subset(data.raw.to_adata(), ROWS, [13, 2]))


def test_filters_apply_to_all_parts_and_the_type_to_x(out, target, files):
    source, data = files["dense"]
    expected = subset(data, ROWS, None)
    found = written(out, target, source, rows=ROWS, gzip=2, stored_as="int8", sparse=True)
    assert_same(found.X, sparse(CELLS, GENES, dtype="i1")[ROWS])
    assert_same(found.layers, expected.layers)
    with h5py.File(target) as file:
        assert {file[path].compression_opts for path in ["X/data", "obs/score", "obsm/cube", "raw/X/indices"]} == {2}


def test_an_anndata_within_a_file(out, source, target, files):
    data = files["csr"][1]
    out.create(source)
    out.anndata_of("/mod/rna", {"file": files["csr"][0], "path": "X"})
    out.commit_without_sync()
    with h5py.File(source) as file:
        assert_same(anndata.io.read_elem(file["mod/rna"]), subset(data, None, None))
    assert_same(written(out, target, source, "mod/rna/X", ROWS), subset(subset(data, None, None), ROWS, None))


def write_sparse(group, matrix, **attributes):
    group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
    group.attrs.update(attributes)


def test_a_file_of_0_7(out, source, target):
    with h5py.File(source, "w") as file:
        write_sparse(file.create_group("X"), sparse(3, 2), shape=(3, 2), **{"encoding-type": "csr_matrix"})
        file["X"].attrs["encoding-version"] = "0.1.0"
        for name in "obs", "uns/table":
            file[f"{name}/_index"], file[f"{name}/kind"] = ["a", "b", "c"], np.int8([1, -1, 0])
            file[f"{name}/__categories/kind"] = ["low", "high"]
            file[f"{name}/__categories/kind"].attrs["ordered"] = True
            file[f"{name}/kind"].attrs["categories"] = file[f"{name}/__categories/kind"].ref
        file["var/_index"], file["obsm/X_pca"], file["uns/kind_colors"] = ["g", "h"], np.eye(3, 2), ["red", "blue"]
        file["uns/fit/name"], file["uns/fit/rounds"], file["uns/fit/loss"] = "pca", 3, [0.5, 0.25]
        for name, order in {"obs": ["kind"], "uns/table": ["kind"], "var": []}.items():
            encoding = {"encoding-type": "dataframe", "encoding-version": "0.1.0", "column-order": order}
            file[name].attrs.update(encoding, _index="_index")
    assert_same(written(out, target, source, rows=[1, 0]), subset(anndata.read_h5ad(source), [1, 0], None))


def test_a_file_before_0_7(out, source, target):
    obs = np.array([("a", 1, 0.5), ("b", -1, 1), ("c", 0, 2)], [("index", "S3"), ("kind", "i1"), ("score", "f4")])
    with h5py.File(source, "w") as file:
        file["X"], file["obs"] = np.eye(3, 2, dtype="f4"), obs
        file["var"] = np.array([("g", 5), ("h", 0)], [("index", "S1"), ("count", "i2")])
        file["obsm"] = np.arange(15.0).view([("X_pca", "f8", (3,)), ("X_umap", "f8", (2,))])
        file["uns/kind_categories"], file["uns/kind_colors"] = np.bytes_(["low", "high"]), np.bytes_(["red", "blue"])
        file["uns/neighbors/params/method"], file["uns/tags"] = np.bytes_(["umap"]), np.bytes_(["x", "y"])
        for name, shape in {"raw.X": (3, 4), "uns/neighbors/distances": (3, 3), "uns/other": (2, 5)}.items():
            write_sparse(file.create_group(name), sparse(*shape), h5sparse_format="csr", h5sparse_shape=shape)
        file["raw.var"] = np.array([(name,) for name in "ghij"], [("index", "S1")])
        file["raw.varm"] = np.arange(8.0).view([("PCs", "f8", (2,))])
    assert_same(written(out, target, source, rows=[1, 0], cols=[1]), subset(anndata.read_h5ad(source), [1, 0], [1]))


def test_what_cannot_be_subset_is_named(capfd, request, source, target):
    out, data = request.getfixturevalue("out"), anndata.AnnData(np.eye(3))
    with h5py.File(save(data, source), "a") as file:
        file.create_group("obsm/ragged").attrs.update({"encoding-type": "awkward-array", "length": 3})
    assert_same(written(out, target, source, rows=[2]), subset(data, [2], None))
    assert "/obsm/ragged is left out of" in capfd.readouterr().err
    data.layers["waves"] = sparse(3, 3, dtype="c8")
    with pytest.raises(WriterError, match="source.h5: /layers/waves: complex numbers"):
        written(out, target, save(data, source))


def test_strings_in_several_bands_and_awkward_names(out, source, target):
    names = pd.Index([f"c{index}" for index in range(5000)], name="id")
    obs = pd.DataFrame({"id": names, "a/b": np.arange(5000), "wave": np.arange(5000) + 1j}, names)
    data = anndata.AnnData(np.zeros((5000, 1), "f2"), obs)
    data.obsm["words"] = np.arange(150_000).astype(str).astype(object).reshape(5000, 30)
    rows = np.random.default_rng(3).permutation(5000).tolist()
    assert_same(written(out, target, save(data, source), rows=rows), subset(data, rows, None))


def test_a_failure_leaves_the_old_anndata(out, source, target, files):
    with h5py.File(save(anndata.AnnData(np.eye(3)), source), "a") as file:
        file["varp/short"] = np.eye(3, 2)
    target.write_bytes(files["csr"][0].read_bytes())
    out.open(target)
    with pytest.raises(WriterError, match="AlreadyExists.* is taken"):
        out.anndata_of("/", {"file": files["csc"][0], "path": "X"})
    with pytest.raises(WriterError, match=r"source.h5: /varp/short: its shape \[3, 2\] does not fit the 3 rows"):
        out.anndata_of("/", {"file": source, "path": "X"}, replace=True)
    out.checkpoint_without_sync()
    assert_same(load(target), files["csr"][1])
    out.anndata_of("/", {"file": target, "path": "X", "rows": ROWS}, replace=True)
    out.commit_without_sync()
    assert_same(load(target), subset(files["csr"][1], ROWS, None))


def test_a_plain_matrix_gets_numbers_for_names(out, source, target):
    values = np.arange(20, dtype="u2").reshape(5, 4)
    with h5py.File(source, "w") as file:
        file["data"] = values
    assert_same(written(out, target, source, "data", [4, 2]), anndata.AnnData(values[[4, 2]]))


def test_10x_keeps_its_names_and_features(out, source, target):
    counts, genes, cells = sparse(4, 3, "csc", "i4"), ["A", "B", "C", "D"], ["AC-1", "AG-1", "AT-1"]
    with h5py.File(source, "w") as file:
        write_sparse(file.create_group("matrix"), counts)
        file["matrix"].update({"shape": np.int32([4, 3]), "barcodes": np.bytes_(cells)})
        file["matrix"].update({"features/name": np.bytes_(genes), "features/id": np.bytes_(["e1", "e2", "e3", "e4"])})
    found = written(out, target, source, "*", [3, 1], transposed=True)
    assert_same(found.X, counts[[3, 1]].T)
    assert (list(found.obs_names), list(found.var_names), list(found.var["id"])) == (cells, ["D", "B"], ["e4", "e2"])


@pytest.mark.parametrize("index", [["x", "y"], [10, 20], pd.to_datetime(["2024-02-29 12:00", "2024-03-01 12:00"])])
def test_a_pandas_frame_has_its_labels_as_text(out, source, target, index):
    table = pd.DataFrame(np.eye(2, dtype="f4"), index, ["a", "b"])
    table.to_hdf(source, key="table")
    assert_same(written(out, target, source, "table").to_df(), table.set_axis(table.index.astype(str)))


def test_an_embedding_has_its_cells(out, target, files):
    source, data = files["csr"]
    found = written(out, target, source, "obsm/X_pca", ROWS)
    assert_same(found.X, data.obsm["X_pca"][ROWS])
    assert_same(found.obs[["score", "kind"]], data.obs[["score", "kind"]].iloc[ROWS])
    assert list(found.var_names) == ["0", "1", "2"]
