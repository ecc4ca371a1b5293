"""Has h5py, anndata and pandas write tables of every kind into a folder, for tests/interop/src/tables.rs."""

import sys
import warnings
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from anndata.io import write_elem

ROWS = 12
NUMBERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]


def numbers() -> dict[str, Any]:
    """Each type with its extremes."""
    limits = {code: np.finfo(code) if code[0] == "f" else np.iinfo(code) for code in NUMBERS}
    columns = {code: np.array([limit.min, limit.max, *range(2, ROWS)], code) for code, limit in limits.items()}
    return columns | {"flag": np.arange(ROWS) % 3 == 0}


def annotations() -> pd.DataFrame:
    others = {
        "text": [f"größe {row}" for row in range(ROWS)],
        "maybe_u2": pd.array([1, None, 65535] * 4, "UInt16"),
        "maybe_flag": pd.array([True, False, None] * 4, "boolean"),
        "maybe_text": pd.array(["a", "", None] * 4, "string"),
        "size": pd.Categorical(["S", None, "L"] * 4, ["S", "M", "L"], ordered=True),
        "batch": pd.Categorical([30, 10, 10] * 4, pd.Index([30, 10], dtype="i2")),
        "dose": pd.Categorical([0.5, 2.0, None] * 4),
    }
    return pd.DataFrame(numbers() | others, index=pd.Index([f"cell{row}" for row in range(ROWS)], name="barcode"))


def write_anndata(folder: Path) -> None:
    anndata.settings.allow_write_nullable_strings = True
    cells = anndata.AnnData(np.zeros((ROWS, 2), "f4"), annotations(), pd.DataFrame(index=["g0", "g1"]))
    cells.write_h5ad(folder / "cells.h5ad", convert_strings_to_categoricals=False)
    with h5py.File(folder / "frames.h5", "w") as file:
        write_elem(file, "growing", annotations(), dataset_kwargs={"maxshape": (None,), "compression": "gzip"})
        write_elem(file, "faulty", annotations()[["i1", "size", "u1"]].assign(wave=1j))
        file["faulty/size/codes"][5] = 9
        del file["faulty/u1"]
        file["faulty/u1"] = np.zeros(3, "u1")
    with h5py.File(folder / "old.h5ad", "w") as file:
        file["obs"] = np.array([(b"a", 1, 0.5), (b"b", 0, 2)], [("index", "S1"), ("kind", "i1"), ("size", "f4")])
        file["var"] = np.array([(b"g",)], [("index", "S1")])
        file["uns/kind_categories"] = np.array([b"x", b"y"])


def write_records(folder: Path) -> None:
    color = h5py.enum_dtype({"red": 7, "green": -2}, "i2")
    members: list[Any] = [("id", ">i4"), ("half", "f2"), ("name", h5py.string_dtype()), ("code", "S3"), ("ok", "?")]
    members += [("color", color), ("at", [("x", "u1"), ("y", "f8")]), ("pair", "i2", 2)]
    rows = [
        (n, n % 9, f"né{n}", b"abc"[: n % 4], n % 2, [7, -2][n % 2], (n % 256, n / 2), (n, -n)) for n in range(5000)
    ]
    with h5py.File(folder / "records.h5", "w") as file:
        file.create_dataset("mixed", data=np.array(rows, members), chunks=(300,), compression="gzip", maxshape=(None,))
        file["unnamed"] = np.array([(7,), (0,)], [("color", color)])
        file["opaque"] = np.zeros((2, 3), [("n", "u2"), ("blob", "V3")])
        codes = {"day": ">M8[D]", "at": "<M8[ms]", "span": "<m8[h]", "month": "<M8[M]"}
        times = np.zeros(2, [(name, h5py.opaque_dtype(np.dtype(code))) for name, code in codes.items()])
        times["day"], times["at"], times["span"] = ["1970-01-03", "NaT"], [5, -5], [1, -1]
        file["times"] = times
        file.create_dataset("days", data=np.zeros(0, [("day", times.dtype["day"])]), maxshape=(None,))
        file.create_dataset("unwritten", (1000,), [("n", "i4"), ("x", ">f4")], chunks=(10,))


def write_pandas(folder: Path) -> None:
    times = pd.Series(pd.to_datetime(["1970-01-02", None, "1969-12-31"] * 4))
    plain = pd.DataFrame(numbers() | {"other_f8": np.arange(ROWS) / 4, "last_i2": np.arange(ROWS, dtype="i2")})
    dated = pd.DataFrame(
        {"naive": times, "zoned": times.dt.tz_localize("UTC"), "span": times - times[0], "n": 1, "wave": 1j}
    ).set_axis(pd.date_range("1970-01-01", periods=ROWS, freq="s", name="when"))
    texts = annotations()[["text", "size", "batch", "i4"]].assign(note=["a", np.nan, "é"] * 4)
    texts["batch"] = texts["batch"].cat.rename_categories([30, 10])
    path = folder / "pandas.h5"
    for form in "fixed", "table":
        plain.to_hdf(path, key=f"{form}/plain", format=form)
        dated.to_hdf(path, key=f"{form}/dated", format=form)
        plain["f4"].to_hdf(path, key=f"{form}/series", format=form)
        plain.set_index(["i1", "flag"]).to_hdf(path, key=f"{form}/multi", format=form)
    store: Any = pd.HDFStore(path)
    with store:
        store.append("table/by_columns", plain[["f8"]], axes=[1])
    plain[["i1"]].reset_index()[::2].to_hdf(path, key="fixed/reset")
    plain[:0].to_hdf(path, key="fixed/empty")
    texts[["text", "i4", "note"]].assign(objects=[None, 1, "x"] * 4).to_hdf(path, key="fixed/texts")
    texts["note"].astype("string").to_hdf(path, key="fixed/notes")
    texts.to_hdf(path, key="table/texts", format="table")
    texts.to_hdf(path, key="table/latin", format="table", data_columns=True, encoding="latin-1", nan_rep="?")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for write in write_anndata, write_records, write_pandas:
        write(Path(sys.argv[1]))
