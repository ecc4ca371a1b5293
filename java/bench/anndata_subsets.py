"""anndata's part in the suite `subsets`: it writes the input, is the rival, and judges every result."""

import zlib
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py_request import Request
from pattern_inputs import GENES, SEED, expression, scaled
from scipy import sparse

CELLS, ENTRIES_IN_A_ROW, NEIGHBOURS, KINDS = 50_000, 1000, 15, 40


def write_atlas(path: Path, scale: float) -> None:
    """At scale 1, X has 50 million entries."""
    import anndata  # Takes a second, and most inputs do not need it.
    import pandas as pd

    cells, random = scaled(CELLS, scale), np.random.default_rng(SEED)
    kinds = pd.Categorical.from_codes(random.integers(0, KINDS, cells), [f"kind {code}" for code in range(KINDS)])
    obs = pd.DataFrame({"kind": kinds, "depth": random.random(cells, "f4")}, [f"cell {row}" for row in range(cells)])
    var = pd.DataFrame({"is_variable": random.random(GENES) < 0.1}, [f"gene {col}" for col in range(GENES)])
    data = anndata.AnnData(expression(cells, ENTRIES_IN_A_ROW), obs, var)
    data.obsm["X_pca"], data.varm["PCs"] = random.random((cells, 50), "f4"), random.random((GENES, 50), "f4")
    data.obsp["distances"] = sparse.random(cells, cells, min(1, NEIGHBOURS / cells), "csr", "f4", random)
    data.uns["kind_colors"] = np.array([f"#{code:06x}" for code in range(KINDS)], object)
    data.write_h5ad(path, compression="gzip")


def write_half(file: Path, path: Path, is_sorted: bool) -> None:
    with h5py.File(file) as opened:
        cells = opened["X"].attrs["shape"][0]
    rows = np.random.default_rng(SEED).permutation(cells)[: cells // 2].astype("<i8")
    (np.sort(rows) if is_sorted else rows).tofile(path)


def selected(request: Request) -> Any:
    import anndata

    rows = np.fromfile(request.fields["order"], "<i8")
    cols = np.arange(0, GENES, int(request.fields["step"])) if "step" in request.fields else slice(None)
    return anndata.read_h5ad(request.fields["source"])[rows, cols].copy()


def subset(request: Request) -> None:
    import anndata  # noqa: F401  (so that the import is not timed)

    storage = {"compression": "gzip", "compression_opts": int(request.fields["gzip"])}
    request.timed(lambda: selected(request).write_h5ad(request.fields["target"], **storage))


def fingerprint(value: Any) -> str:
    if sparse.issparse(value):
        value.sort_indices()
        return " ".join(
            [value.format, *map(fingerprint, [value.data, value.indices.astype("i8"), value.indptr.astype("i8")])]
        )
    if isinstance(value, np.ndarray):
        content = repr(value.tolist()).encode() if value.dtype == object else np.ascontiguousarray(value).data
        return f"{value.dtype} {value.shape} {zlib.crc32(content)}"
    if hasattr(value, "columns"):
        return f"{value.dtypes.to_dict()!r} {zlib.crc32(value.to_csv().encode())}"
    return repr({name: fingerprint(value[name]) for name in sorted(value)})


def inspect_subset(request: Request) -> None:
    """Not timed: a checksum of all values, types and names of the AnnData in `file`, or else of the right subset."""
    import anndata

    data = anndata.read_h5ad(request.fields["file"]) if "file" in request.fields else selected(request)
    parts = "X", "obs", "var", "obsm", "varm", "obsp", "varp", "layers", "uns"
    request.digest_lines(fingerprint(getattr(data, part)) for part in parts)


OPERATIONS = (subset, inspect_subset)
