"""Makes AnnData with every kind of part, and compares two as strictly as anndata can tell them apart."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
import scipy.sparse

CELLS, GENES = 23, 11


def sparse(rows: int, cols: int, layout: str = "csr", dtype: str = "f4") -> Any:
    values = np.random.default_rng(rows + cols).integers(-20, 10, (rows, cols)).clip(0).astype(dtype)
    return scipy.sparse.csr_matrix(values).asformat(layout)


def frame(prefix: str, count: int) -> Any:
    def cycle(*values: Any) -> list[Any]:
        return [values[index % len(values)] for index in range(count)]

    columns = {
        "score": np.array(cycle(0.5, np.nan, -2.0), "f4"),
        "half": np.array(cycle(0.25, 3), "f2"),
        "reads": np.array(cycle(2**63 + 1, 0), "u8"),
        "kind": pd.Categorical(cycle("b", None, "ä", "c", "b"), ["ä", "unused", "b", "c"], ordered=True),
        f"{prefix}_batch": pd.Categorical(np.array(cycle(10, 20, 30), "i2")),
        "single": pd.Categorical(cycle("one")),
        "odd": pd.Categorical(cycle(0.5, 1.5)),
        "keep": cycle(True, False),
        "maybe": pd.array(cycle(7, None, 0), "Int16"),
        "never": pd.array(cycle(1), "UInt8"),
        "perhaps": pd.array(cycle(None, True, False), "boolean"),
        "note": [f"nöte {index}" for index in range(count)],
        "remark": pd.array([None, *map(str, range(1, count))], "string"),
    }
    return pd.DataFrame(columns, index=pd.Index([f"{prefix}{index}" for index in range(count)], name=f"{prefix}_id"))


def example(x: Any) -> Any:
    random = np.random.default_rng(7).random
    data = anndata.AnnData(x, frame("cell", CELLS), frame("gene", GENES))
    data.raw = anndata.AnnData(sparse(CELLS, 14, dtype="i4"), var=frame("raw", 14), varm={"loadings": random((14, 2))})
    data.layers.update(
        dense=random((CELLS, GENES)),
        half=random((CELLS, GENES)).astype("f2"),
        counts=sparse(CELLS, GENES, "csc", "u2"),
        flags=sparse(CELLS, GENES, dtype="?"),
    )
    data.obsm.update(
        X_pca=random((CELLS, 3)).astype("f4"),
        table=data.obs.copy(),
        cube=(100 * random((CELLS, 2, 3))).astype("i1"),
        waves=(random((CELLS, 2)) + 1j).astype("c8"),
        words=np.array([[f"a{index}", "ü"] for index in range(CELLS)], object),
        mask=random((CELLS, 2)) < 0.5,
        nothing=np.zeros((CELLS, 0)),
        sparse=sparse(CELLS, 5, "csc"),
    )
    data.varm["PCs"] = random((GENES, 3))
    data.obsp["distances"], data.varp["linked"] = sparse(CELLS, CELLS, dtype="f8"), random((GENES, GENES))
    data.obsp["distances"].data[::3] = data.layers["counts"].data[::4] = 0
    data.uns.update(
        kind_colors=np.array(["red", "grey", "green", "blue"], object),
        cell_batch_colors=np.array(["#1", "#2", "#3"], object),
        gene_batch_colors=np.array(["too", "few"], object),
        odd_colors=random((2, 3)),
        single_colors="black",
        fit={"seed": 7, "name": "pca", "nothing": None, "more": {"graph": sparse(3, 3), "table": frame("t", 4)}},
        ranks=np.array([(1.5, "x"), (2.5, "y")], [("score", "f8"), ("name", object)]),
    )
    return data


def save(data: Any, path: Path, **options: Any) -> Path:
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(path, convert_strings_to_categoricals=False, **options)
    return path


def load(path: Path | str) -> Any:
    """Fails on any warning, except that names repeat."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".* names are not unique")
        return anndata.read_h5ad(path)


def assert_same(found: Any, expected: Any, where: str = "") -> None:
    if isinstance(expected, anndata.AnnData | anndata.Raw):
        parts = [
            "X",
            "var",
            "varm",
            *(["obs", "obsm", "obsp", "varp", "layers", "uns", "raw"] * hasattr(expected, "obs")),
        ]
        for part in parts:
            assert_same(getattr(found, part), getattr(expected, part), f"{where}/{part}")
    elif isinstance(expected, Mapping):
        assert sorted(found) == sorted(expected), where
        for name in expected:
            assert_same(found[name], expected[name], f"{where}/{name}")
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, check_exact=True, check_column_type=False, obj=where)
    elif scipy.sparse.issparse(expected):
        assert (found.format, found.dtype, found.shape) == (expected.format, expected.dtype, expected.shape), where
        entries = expected.copy()
        entries.sum_duplicates()
        for array in "indptr", "indices", "data":
            np.testing.assert_array_equal(getattr(found, array), getattr(entries, array), f"{where}/{array}")
    elif isinstance(expected, np.ndarray):
        # anndata loads any array of strings that it has written as objects.
        texts = expected.astype(object) if expected.dtype.kind == "U" else expected
        np.testing.assert_array_equal(found, texts, where, strict=True)
    else:
        assert not isinstance(found, np.ndarray) and found == expected, where
