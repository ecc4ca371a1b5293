"""anndata must load a file that is built from arrays, added to, or changed, unless the change was refused."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from driving import Driver, WriterError
from h5ad import CELLS, GENES, assert_same, example, load, save, sparse

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def out(target):
    """Its warnings go to a file beside the target."""
    with target.with_suffix(".log").open("wb") as log, Driver(log=log) as driver:
        yield driver


def warnings_about(target):
    return target.with_suffix(".log").read_text()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return save(example(sparse(CELLS, GENES)), tmp_path_factory.mktemp("anndata") / "original.h5ad")


@pytest.fixture
def data(out, original, target):
    """What the file that `out` has open holds."""
    target.write_bytes(original.read_bytes())
    out.open(target)
    return load(target)


def spelled(value):
    if isinstance(value, pd.DataFrame):
        index = None if isinstance(value.index, pd.RangeIndex) else value.index.to_numpy()
        return {"index": index, "columns": [[name, column.to_numpy()] for name, column in value.items()]}
    if scipy.sparse.issparse(value):
        return {value.format: [value.shape, value.indptr.tolist(), value.indices.tolist(), value.data.tolist()]}
    return value


def assert_commits(out, target, expected):
    out.commit_without_sync()
    assert_same(load(target), expected)
    assert not warnings_about(target)


@pytest.mark.parametrize("x", [np.eye(3, 2, dtype="f4"), sparse(3, 2, "csr", "f8"), sparse(3, 2, "csc", "i4"), None])
def test_from_arrays(out, target, x):
    obs = pd.DataFrame({"depth": np.int32([1, 2, 3]), "tissue": ["a", "b", "é"]}, ["x", "y", "z"])
    out.create(target)
    out.anndata_create("/", {"shape": [3, 2], "obs": spelled(obs)}, gzip=1)
    if x is not None:
        out.anndata_part("X", spelled(x))
    assert_commits(out, target, anndata.AnnData(x, obs, pd.DataFrame(index=["0", "1"])))


def test_a_table_of_the_wrong_length_starts_nothing(out, target):
    out.create(target)
    with pytest.raises(WriterError, match="/var: it has 3 rows, but the shape needs 2"):
        out.anndata_create("/", {"shape": [3, 2], "var": spelled(pd.DataFrame({"a": [1, 2, 3]}))})
    with pytest.raises(WriterError, match="this is not an AnnData"):
        out.anndata_part("X", np.eye(3, 2))
    out.commit_without_sync()
    with h5py.File(target) as file:
        assert not list(file) and not file.attrs


def test_adding_parts(out, data, target, original):
    table = pd.DataFrame({"p": [0.5, 0.25]}, ["a", "b"])
    parts = {
        "obsm/X_umap": np.ones((CELLS, 2), "f4"),
        "varm/cube": np.ones((GENES, 2, 2), "u1"),
        "obsp/graph": sparse(CELLS, CELLS, "csr", "f8"),
        "varp/near": sparse(GENES, GENES, "csc", "i4"),
        "layers/scaled": np.ones((CELLS, GENES), bool),
        "uns/title": "pbmc",
        "uns/genes": np.array(["A", "B"], object),
        "uns/table": table,
        "obsm/scores": named(data.obs_names),
    }
    for name, value in parts.items():
        out.anndata_part(name, spelled(value))
        mapping, key = name.split("/")
        getattr(data, mapping)[key] = value
    out.anndata_part("uns/umap/params/a", np.array(0.5), gzip=1)
    out.anndata_part("layers/copy", {"file": original, "path": "layers/counts"})
    out.anndata_column("/obs", ["leiden", np.arange(CELLS, dtype="i4")])
    with pytest.raises(WriterError, match="/obsm/X_pca: the name is taken"):
        out.anndata_part("obsm/X_pca", np.ones((CELLS, 1)))
    out.anndata_part("obsm/X_pca", np.ones((CELLS, 1)), replace=True)
    data.uns["umap"], data.layers["copy"] = {"params": {"a": 0.5}}, data.layers["counts"]
    data.obs["leiden"], data.obsm["X_pca"] = np.arange(CELLS, dtype="i4"), np.ones((CELLS, 1))
    assert_commits(out, target, data)


def named(names):
    return pd.DataFrame({"p": np.arange(len(names))}, list(names))


@pytest.mark.parametrize("is_stored", [False, True])
def test_frames_in_obsm_have_the_names_of_obs(out, target, is_stored):
    data = anndata.AnnData(None, named("abc"), pd.DataFrame(index=["0", "1"]))
    out.create(target)
    out.anndata_create("/", {"shape": [3, 2], "obs": spelled(data.obs)})
    out.anndata_part("obsm/scores", spelled(named("abc")), gzip=1)
    out.anndata_part("uns/other", spelled(named("acb")))
    if is_stored:
        out.commit_without_sync()
        out.open(target)
    with pytest.raises(WriterError, match="/obsm/other: its index does not have the names of obs"):
        out.anndata_part("obsm/other", spelled(named("acb")))
    with pytest.raises(WriterError, match="/obs: the data frame obsm/scores has other names"):
        out.anndata_part("obs", spelled(named("acb")), replace=True)
    out.set_replace(True)
    for new_path, cause in ("/obsm/other", "the names of obs"), ("/obs", "obsm/scores has other names"):
        with pytest.raises(WriterError, match=cause):
            out.rename("/uns/other", new_path)
    out.rename("/obsm/scores", "/uns/other")
    out.anndata_part("obs", spelled(named("abc")))
    out.rename("/uns/other", "/obsm/scores")
    out.anndata_part("varm/ranks", spelled(pd.DataFrame({"p": [0, 1]})))
    data.obsm["scores"], data.varm["ranks"] = named("abc"), named("01")
    assert_commits(out, target, data)


def test_a_nullable_index_is_not_mixed_with_a_plain_one(out, source, target):
    obs = named("abc").set_axis(pd.Index(list("abc"), "string"))
    data = load(save(anndata.AnnData(np.eye(3), obs, obsm={"scores": obs}), source))
    out.create(target)
    out.anndata_of("/", {"file": source, "path": "X", "rows": [2, 0]})
    for name in "obs", "obsm/scores":
        with pytest.raises(WriterError, match="must have a mask on its index if obs or var has one"):
            out.anndata_part(name, spelled(named("ca")), replace=True)
    assert_commits(out, target, data[[2, 0]].copy())


def test_other_names_from_plain_calls_are_noticed(out, source, target):
    data = anndata.AnnData(None, named("ab"), obsm={"scores": named("ab")}, uns={"other": named("ba")})
    out.create(target)
    out.anndata_of("/", {"file": save(data, source), "path": "/"}, max_shape=[None, 0])
    for name in "cd":
        out.anndata_cells("/obs", spelled(named(name)))
        out.anndata_cells("/obsm/scores", spelled(named(name)))
        out.checkpoint_without_sync()
    out.anndata_cells("/obs", spelled(named("e")))
    out.anndata_cells("/obsm/scores", spelled(named("f")))
    with pytest.raises(WriterError, match="nothing was committed.*scores: its index does not have the names of obs"):
        out.commit_without_sync()
    assert list(load(target).obsm["scores"].index) == list("abcd")

    target.write_bytes(source.read_bytes())
    out.open(target)
    out.set_replace(True)
    out.copy(source, "/uns/other", "/obs")
    out.commit_without_sync()
    assert "scores: its index does not have the names of obs, so anndata will not load" in warnings_about(target)
    with pytest.raises(ValueError, match="does not match"):
        load(target)


@pytest.mark.parametrize("has_none", [False, True])
def test_raw_from_arrays(out, target, has_none):
    data = anndata.AnnData(np.eye(3, 2))
    with h5py.File(save(data, target), "a") as file:
        file.pop("raw", None)
        if has_none:
            anndata.io.write_elem(file, "raw", None)
    out.open(target)
    with pytest.raises(WriterError, match="no raw; writing raw/X makes one"):
        out.anndata_part("raw/var", spelled(named("ghij")))
    with pytest.raises(WriterError, match="obs has 3 rows"):
        out.anndata_part("raw/X", np.eye(4))
    with pytest.raises(WriterError, match="could not load it as /raw/varm/x"):
        out.rename("/X", "/raw/varm/x")
    out.anndata_part("raw/X", spelled(sparse(3, 4, dtype="f8")))
    out.checkpoint_without_sync()
    data.raw = anndata.AnnData(sparse(3, 4, dtype="f8"))
    assert_same(load(target), data)
    out.anndata_part("raw/var", spelled(named("ghij")), replace=True)
    out.anndata_part("raw/varm/ranks", spelled(named("ghij")))
    data.raw = anndata.AnnData(data.raw.X, var=named("ghij"), varm={"ranks": named("ghij")})
    assert_commits(out, target, data)


def test_raw_without_its_mark_keeps_its_parts(out, target, original):
    target.write_bytes(original.read_bytes())
    with h5py.File(target, "a") as file:
        file["raw"].attrs.clear()
    out.open(target)
    with pytest.raises(WriterError, match="/raw/X: it is a part of raw"):
        out.delete("/raw/X")


def test_an_entry_of_uns_grows_as_a_whole(out, data, target):
    out.extend("/uns/fit/more/graph/data")
    out.append_rows("/uns/fit/more/graph/data", np.ones(1))
    with pytest.raises(WriterError, match="/uns/fit/more/graph: nothing was committed.*its indices have the shape"):
        out.commit_without_sync()
    assert_same(load(target), data)


def test_a_frame_outside_of_an_anndata_stays_readable(out, target):
    table = named("ab").assign(q=[0.5, 1.5], r=[True, False])
    with h5py.File(target, "w") as file:
        anndata.io.write_elem(file, "people", table)
    out.open(target)
    out.delete("/people/p")
    out.rename("/people/q", "/people/s")
    with pytest.raises(WriterError, match="it is the index"):
        out.delete("/people/_index")
    with pytest.raises(WriterError, match="anndata needs the attribute"):
        out.delete_attribute("/people", "column-order")
    out.commit_without_sync()
    with h5py.File(target) as file:
        assert_same(anndata.io.read_elem(file["people"]), table.drop(columns="p").rename(columns={"q": "s"}))


def test_parts_that_do_not_fit_are_refused(out, data, target):
    for name, value, cause in [
        ("obsm/short", np.ones((CELLS - 1, 2)), r"/obsm/short: it has the shape \[22, 2\], but obs has 23 rows"),
        ("varp/wide", sparse(GENES, CELLS), "but var has 11 rows"),
        ("layers/flat", np.ones(CELLS), "but var has 11 rows"),
        ("raw/X", np.ones((CELLS, GENES)), "but raw/var has 14 rows"),
        ("X", np.ones((CELLS, GENES, 1)), "must have two axes"),
        ("obs", np.ones(CELLS), "must be a data frame"),
        ("obs", pd.DataFrame({"a": [1]}), "but obs has 23 rows"),
        ("obsm/names", named(data.obs_names[::-1]), "the names of obs"),
        ("obsp/frame", named(data.obs_names), "a data frame can be obs or var"),
        ("obs/new", np.ones(CELLS), "add_column"),
        ("results", np.ones(2), "a part is X, or has a name in uns"),
        ("obsm/a/b", np.ones(CELLS), "a part is X"),
        ("uns/fit/more/graph/data", np.ones(2), '"graph" is not a dictionary'),
        ("uns/new/deep", "zero \0 byte", "zero byte"),
    ]:
        with pytest.raises(WriterError, match=cause):
            out.anndata_part(name, spelled(value), replace=True)
    out.attribute("/X", "checked", np.array(True))
    assert_commits(out, target, data)


def test_deleting_and_moving_keep_the_order_of_columns(out, data, target):
    for path in (
        "/obs/kind",
        "/uns/fit/more/table/note",
        "/obsm/X_pca",
        "/raw",
        "/varp",
        *(f"/var/{c}" for c in data.var),
    ):
        out.delete(path)
    out.rename("/obs/half", "/obs/renamed")
    out.rename("/obs/keep", "/obs/keep")
    out.rename("/obs/reads", "/uns/kept/reads")
    out.rename("/obsm/table/odd", "/obs/moved")
    out.rename("/obsm/table", "/obsm/frame")
    out.rename("/X", "/layers/old")
    out.rename("/layers/dense", "/X")
    table = data.obsm.pop("table")
    data.uns["kept"], data.obs["moved"] = {"reads": data.obs.pop("reads").to_numpy()}, table.pop("odd")
    data.obs, data.var = data.obs.drop(columns="kind").rename(columns={"half": "renamed"}), data.var[[]]
    del data.uns["fit"]["more"]["table"]["note"], data.obsm["X_pca"], data.raw, data.varp["linked"]
    data.obsm["frame"], data.layers["old"], x = table, data.X, data.layers.pop("dense")
    del data.X
    data.X = x
    assert_commits(out, target, data)


def test_what_anndata_needs_stays(out, data, target):
    needed = ["/obs", "/var/gene_id", "/X/indptr", "/obs/kind/codes", "/obs/maybe/mask", "/raw/X", "/raw/var"]
    for path in [*needed, "/obsm/table/cell_id", "/uns/fit/more/graph/data"]:
        for call in ["delete", path], ["rename", path, "/uns/moved"]:
            with pytest.raises(WriterError, match=f"InvalidArgument: .*target.h5: {path}: .*; .*replace"):
                out.call(*call)
    for path, name in ("/", "encoding-type"), ("/X", "shape"), ("/obs", "column-order"), ("/obs/kind", "ordered"):
        with pytest.raises(WriterError, match=f'anndata needs the attribute "{name}"'):
            out.delete_attribute(path, name)
    out.set_replace(True)
    for path, new_path, cause in [
        ("/obsm/X_pca", "/varm/X_pca", "but var has 11 rows"),
        ("/obsm", "/varm", "but var has 11 rows"),
        ("/obsm/X_pca", "/obs/X_pca", "the index has 23 rows"),
        ("/obs/score", "/var/score", "the index has 11 rows"),
        ("/obs/score", "/score", "but any in uns"),
        ("/obs/score", "/X/data", "within the csr_matrix"),
        ("/obs/score", "/obsm/a/b", "no such part"),
        ("/uns/fit", "/layers/fit", "no array"),
        ("/obs/kind", "/obsm/kind", "a categorical can only be a column"),
        ("/obs/maybe", "/obsm/maybe", "can only be a column"),
        ("/obs/note", "/obs/cell_id", "that is the index"),
        ("/obsm/table", "/uns", "must be a dictionary"),
        ("/raw", "/obsm", "must be a dictionary"),
    ]:
        with pytest.raises(WriterError, match=f"anndata could not load it as {new_path}: .*{cause}"):
            out.rename(path, new_path)
    out.attribute("/X", "own", np.array(1))
    out.delete_attribute("/X", "own")
    assert_commits(out, target, data)


@pytest.mark.parametrize("x", [np.eye(3, 2), sparse(3, 2, dtype="f8")])
def test_cells_are_added_to_all_parts_together(out, source, target, x):
    obs, more = pd.DataFrame({"n": [1, 2, 3]}, ["a", "b", "c"]), pd.DataFrame({"n": [4]}, ["d"])
    data = anndata.AnnData(x, obs, obsm={"X_pca": np.eye(3, 4)})
    out.create(target)
    out.anndata_of("/", {"file": save(data, source), "path": "X"}, max_shape=[None, 2])
    out.commit_without_sync()
    out.open(target)
    out.extend("/X")
    out.append_rows("/X", np.ones((1, 2)))
    with pytest.raises(WriterError, match=r"/X: nothing was committed.*shape \[4, 2\], but obs has 3 rows"):
        out.checkpoint_without_sync()
    out.anndata_cells("/obs", spelled(more))
    with pytest.raises(WriterError, match=r"/obsm: nothing was committed.*X_pca: .*but obs has 4 rows"):
        out.checkpoint_without_sync()
    assert_same(load(target), data)
    out.extend("/obsm/X_pca")
    out.append_rows("/obsm/X_pca", np.ones((1, 4)))
    out.checkpoint_without_sync()
    last = anndata.AnnData(type(x)(np.ones((1, 2))) if scipy.sparse.issparse(x) else np.ones((1, 2)), more)
    last.obsm["X_pca"] = np.ones((1, 4))
    out.append_rows("/X", np.ones((1, 2)))
    with pytest.raises(WriterError, match="nothing was committed"):
        out.commit_without_sync()
    assert_same(load(target), anndata.concat([data, last]))
    assert "anndata will" not in warnings_about(target)


def test_obs_is_replaced_while_x_grows(out, target):
    x, obs = sparse(5, 2, dtype="f8"), pd.DataFrame({"n": [1, 2, 3, 4, 5]}, list("abcde"))
    out.open(save(anndata.AnnData(x[:3], obs[:3]), target))
    out.extend("/X")
    out.append_rows("/X", x[3:].toarray())
    out.anndata_part("obs", spelled(obs), replace=True)
    assert_commits(out, target, anndata.AnnData(x, obs))


@pytest.mark.parametrize(
    ("path", "warning"),
    [
        ("/obs/extra", '/obs: anndata will not show "extra"'),
        (
            "/obs/score",
            '/obs: column "score": it has the shape [2], but the index has 23 rows',
        ),
        ("/obsm/extra", "/obsm: extra: it has the shape [2], but obs has 23 rows, so anndata will not load"),
        ("/X/data", "/X: its indices have the shape"),
        ("/obs", "/obs: it is not a data frame"),
        ("/results", "/results: anndata takes no other objects"),
        ("/uns/extra", None),
    ],
)
def test_plain_writes_are_made_with_a_warning(out, data, target, path, warning):
    out.write(path, np.ones(2), replace=True)
    out.commit_without_sync()
    with h5py.File(target) as file:
        assert file[path][...].tolist() == [1, 1]
    warnings = warnings_about(target)
    assert (warning in warnings) if warning else not warnings, warnings
