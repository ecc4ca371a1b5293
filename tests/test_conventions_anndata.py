"""anndata judges the matrices, names and annotations of files in each of its encodings."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from probing import assert_values, at, probe

pytestmark = pytest.mark.filterwarnings("ignore")
CELLS, GENES = 9, 6


@pytest.fixture
def path(tmp_path):
    with anndata.settings.override(allow_write_nullable_strings=True):
        yield tmp_path / "in.h5ad"


def sparse(rows, cols, layout="csr"):
    return scipy.sparse.random(rows, cols, 0.4, layout, "f4", random_state=rows + cols)


def frame(prefix, count):
    def cycle(*values):
        return [values[index % len(values)] for index in range(count)]

    columns = {
        "score": cycle(0.5, np.nan, -2.0),
        "reads": cycle(2**60 + 1, 0),
        "kind": pd.Categorical(cycle("b", None, "ä"), ["ä", "unused", "b"], ordered=True),
        "batch": pd.Categorical(cycle(10, 20)),
        "keep": cycle(True, False),
        "maybe": pd.array(cycle(2**60 + 1, None, 0), "Int64"),
        "perhaps": pd.array(cycle(None, True, False), "boolean"),
        "note": [f"note {index}" for index in range(count)],
        "remark": pd.array([None, *map(str, range(1, count))], "string"),
    }
    return pd.DataFrame(columns, index=pd.Index([f"{prefix}{index}" for index in range(count)], name=f"{prefix}_id"))


def example(x):
    rng = np.random.default_rng(7)
    data = anndata.AnnData(x, frame("cell", CELLS), frame("gene", GENES))
    data.raw = anndata.AnnData(sparse(CELLS, 8), var=frame("raw", 8), varm={"loadings": rng.random((8, 2))})
    data.layers.update(dense=rng.random((CELLS, GENES)), counts=sparse(CELLS, GENES, "csc"))
    data.obsm.update(X_pca=rng.random((CELLS, 3)), table=data.obs.copy())
    data.varm["PCs"] = rng.random((GENES, 3))
    data.obsp["distances"], data.varp["linked"] = sparse(CELLS, CELLS), rng.random((GENES, GENES))
    return data


def numeric(frame):
    return frame.select_dtypes(["number", "bool"]).astype("f8")


def assert_describes(names, annotations, frame):
    assert names == (None if frame is None else list(frame.index))
    assert [name for name, _ in annotations] == ([] if frame is None else list(frame))
    for name, found in annotations:
        column = frame[name]
        if isinstance(column.dtype, pd.CategoricalDtype):
            labels, codes = [str(label) for label in column.cat.categories], list(column.cat.codes)
            assert found == {"kind": "categories", "values": codes, "labels": labels, "ordered": column.cat.ordered}
        else:
            kind = {"f": "floats", "i": "integers", "u": "integers", "b": "booleans", "O": "strings"}[column.dtype.kind]
            missing = "NaN" if kind == "floats" else None
            assert found == {"kind": kind, "values": [missing if pd.isna(v) else v for v in column.tolist()]}


def assert_agrees(path, prefix=""):
    """Holds every listed matrix against anndata, and gives them."""
    with h5py.File(path) as file:
        data = anndata.io.read_elem(file[prefix]) if prefix else anndata.read_h5ad(path)
        raw = "raw." if "raw.X" in file else "raw/"
    obs, var = data.obs, data.var
    expected = {} if data.X is None else {"X": (data.X, obs, var)}
    sides = {"layers": (obs, var), "obsm": (obs, None), "varm": (var, None), "obsp": (obs, obs), "varp": (var, var)}
    for holder, frames in sides.items():
        expected |= {f"{holder}/{key}": (value, *frames) for key, value in getattr(data, holder).items() if key}
    if data.raw is not None:
        expected[f"{raw}X"] = data.raw.X, obs, data.raw.var
        expected |= {f"{raw}varm/{key}": (value, data.raw.var, None) for key, value in data.raw.varm.items()}
    found = {name: matrix for name, matrix in probe(path).items() if "/uns/" not in name}
    assert set(found) == {f"{prefix}/{name}" for name in expected}
    for name, (values, rows, cols) in expected.items():
        matrix = found[f"{prefix}/{name}"]
        assert_describes(matrix["row_names"], matrix["rows"], rows)
        if isinstance(values, pd.DataFrame):
            values = numeric(values)
            assert matrix["col_names"] == list(values)
        else:
            assert_describes(matrix["col_names"], matrix["cols"], cols)
        assert_values(matrix, np.asarray(values) if isinstance(values, pd.DataFrame) else values)
        assert (matrix["convention"], matrix["sparse"]) == ("AnnData", scipy.sparse.issparse(values))
    return found


@pytest.mark.parametrize("x", [sparse(CELLS, GENES), sparse(CELLS, GENES, "csc"), np.eye(CELLS, GENES)])
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_every_matrix_with_its_frames(path, x, compression):
    example(x).write_h5ad(path, compression=compression, convert_strings_to_categoricals=False)
    assert len(assert_agrees(path)) == 10
    main = at(path, "*")
    assert_values(main, x)
    assert 'NotFound: file: /X: no annotation "no such name"; the columns have "score", ' in main["unknown"]["error"]


def test_anndata_inside_a_file(path):
    with h5py.File(path, "w") as file:
        anndata.io.write_elem(file, "mod/rna", example(np.eye(CELLS, GENES)))
    assert_agrees(path, "/mod/rna")


def test_columns_are_matrices(path):
    data = example(None)
    data.write_h5ad(path, convert_strings_to_categoricals=False)
    found = probe(path, "obs", "obs/kind", "obs/maybe", "obs/perhaps", "obs/remark")
    assert_values(found["obs"], numeric(data.obs).to_numpy())
    assert_values(found["obs/kind"], data.obs.kind.cat.codes.replace(-1, np.nan).to_numpy())
    for name in ["maybe", "perhaps"]:
        assert_values(found[f"obs/{name}"], data.obs[name].astype("f8").to_numpy())
        assert found[f"obs/{name}"]["row_names"] == list(data.obs_names)
        assert "the value NaN does not fit int64" in found[f"obs/{name}"]["int64"]["error"]
    assert "not numbers" in found["obs/remark"]["error"]


def test_masks_with_chunks_and_ranks_of_their_own(path):
    values = np.random.default_rng(8).integers(2**60, 2**61, (20_000, 3))
    with h5py.File(path, "w") as file:
        for name, mask in {"some": values % 3 == 0, "none": values < 0, "short": values[1:] < 0}.items():
            file.create_dataset(f"{name}/values", data=values, chunks=(7000, 2), compression="gzip")
            file.create_dataset(f"{name}/mask", data=mask, chunks=(900, 3), compression="gzip")
            file[name].attrs["encoding-type"] = "nullable-integer"
    found = probe(path)
    assert_values(found["/some"], np.ma.array(values, mask=values % 3 == 0))
    assert found["/none"]["int64"] == values.ravel().tolist()
    assert "the mask has [19999, 3]" in found["/short"]["error"]


def test_the_nullable_strings_of_pandas_3(path):
    example(np.eye(CELLS, GENES)).write_h5ad(path)
    with h5py.File(path, "a") as file:
        del file["obsm/table"]
        for name in ["obs/cell_id", "obs/kind/categories"]:
            anndata.io.write_elem(file, name, pd.array(file[name].asstr()[...], "string"))
            assert file[name].attrs["encoding-type"] == "nullable-string-array"
    assert_agrees(path)


def test_bad_frames_spare_the_values(path):
    example(np.eye(CELLS, GENES)).write_h5ad(path)
    with h5py.File(path, "a") as file:
        del file["var/gene_id"]
        file["obs/kind/codes"][0] = 3
    found = at(path, "X")
    assert_values(found, np.eye(CELLS, GENES))
    assert "/var/gene_id: no such object" in found["col_names"]["error"]
    assert "/obs/kind/codes: the code 3 is outside the 3 categories" in dict(found["rows"])["kind"]["error"]
    assert dict(found["rows"])["keep"]["kind"] == "booleans"


def write_sparse(group, matrix, **attributes):
    group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
    group.attrs.update(attributes)


def test_the_encoding_of_0_7(path):
    with h5py.File(path, "w") as file:
        write_sparse(file.create_group("X"), sparse(3, 2), shape=(3, 2), **{"encoding-type": "csr_matrix"})
        file["X"].attrs["encoding-version"] = "0.1.0"
        file["obs/_index"], file["var/_index"], file["obs/kind"] = ["a", "b", "c"], ["g", "h"], np.int8([1, -1, 0])
        file["obs/__categories/kind"] = ["low", "high"]
        file["obs/__categories/kind"].attrs["ordered"] = True
        file["obs/kind"].attrs["categories"] = file["obs/__categories/kind"].ref
        for name, order in {"obs": ["kind"], "var": []}.items():
            encoding = {"encoding-type": "dataframe", "encoding-version": "0.1.0", "column-order": order}
            file[name].attrs.update(encoding, _index="_index")
    assert_agrees(path)
    assert_values(at(path, "obs/kind"), [1, np.nan, 0])


def test_the_records_before_0_7(path):
    obs = np.array([("a", 1, 7, 0.5), ("b", -1, 8, 1), ("c", 0, 9, 2)], "S3,i1,i8,f4")
    obs.dtype.names = "index", "kind", "n", "score"
    with h5py.File(path, "w") as file:
        file["X"], file["obs"] = np.eye(3, 2, dtype="f4"), obs
        file["var"] = np.array([("g", 5), ("h", 0)], [("index", "S1"), ("kind", "i2")])
        file["obsm"] = np.arange(15.0).view([("X_pca", "f8", (3,)), ("X_umap", "f8", (2,))])
        file["uns/kind_categories"] = np.bytes_(["low", "high"])
        write_sparse(file.create_group("raw.X"), sparse(3, 4), h5sparse_format="csr", h5sparse_shape=(3, 4))
        file["raw.var"] = np.array([(name,) for name in "ghij"], [("index", "S1")])
    assert len(assert_agrees(path)) == 4
    found = probe(path, "obs", "obs/kind", "obsm/absent")
    assert_values(found["obs"], [[7, 0.5], [8, 1], [9, 2]])
    assert (found["obs"]["row_names"], found["obs"]["col_names"]) == (["a", "b", "c"], ["n", "score"])
    assert_values(found["obs/kind"], [1, np.nan, 0])
    assert 'the members are "X_pca", "X_umap"' in found["obsm/absent"]["error"]
