"""Has anndata, pandas and h5py judge the tables that tests/interop/src/tables.rs has written beside their sources."""

import shutil
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from anndata.io import read_elem
from pandas.testing import assert_frame_equal

PICKED = [7, 2, 2, 11, 0]


def same(ours: Any, expected: Any) -> None:
    assert_frame_equal(ours, expected, check_exact=True)


def judge_frames(folder: Path, out: h5py.File) -> None:
    obs: Any = anndata.read_h5ad(folder / "cells.h5ad").obs
    same(read_elem(out["whole"]), obs)
    same(read_elem(out["picked"]), obs.iloc[PICKED])
    same(read_elem(out["none"]), obs.iloc[:0])
    same(read_elem(out["streamed"]), pd.concat([obs] * 3))
    same(read_elem(out["names_only"]), pd.DataFrame(index=["g0", "g1"]))
    grown = pd.Categorical(["b", "a", "c", None, "a", "d"], ["a", "b", "c", "d"])
    same(read_elem(out["grown"]), pd.DataFrame({"kind": grown, "a/b": np.arange(6, dtype="u1")}, list("012345")))
    with h5py.File(folder / "frames.h5") as file:
        same(read_elem(file["growing"]), pd.concat([obs] * 2))

    added = obs.assign(i1=np.float32(0.5), cluster=pd.Categorical([3, 1] * 6, [3, 1], ordered=True))
    same(anndata.read_h5ad(folder / "added.h5ad").obs, added)

    for key in "fixed/plain", "table/plain", "fixed/empty", "table/texts", "table/latin":
        expected: Any = pd.read_hdf(folder / "pandas.h5", key)
        expected = expected.astype({name: "string" for name in ["text", "note"] if name in expected})
        assert_frame_equal(read_elem(out[key]), expected, check_exact=True, check_index_type=len(expected) > 0)


def judge_records(folder: Path, out: h5py.File) -> None:
    plain: Any = pd.read_hdf(folder / "pandas.h5", "fixed/plain")
    same(pd.DataFrame.from_records(out["plain_records"][...], index="index").rename_axis(None), plain)
    assert out["plain_records"].dtype == plain.to_records().dtype
    reset: Any = pd.read_hdf(folder / "pandas.h5", "fixed/reset")
    same(pd.DataFrame(out["reset"][...]), reset.reset_index())
    assert h5py.check_enum_dtype(out["answers"].dtype["kind"]) == {"FALSE": 1, "TRUE": 2}

    with h5py.File(folder / "records.h5") as file:
        mixed, flat = file["mixed"][...], out["flat"][...]
    assert all(np.array_equal(mixed[5000:][name], mixed[:7][name]) for name in mixed.dtype.names)
    assert h5py.check_enum_dtype(flat.dtype["color"]) == {"green": 0, "red": 1}
    assert np.array_equal(flat["color"], mixed["color"][:5000] == 7)
    for name in "id", "half", "name", "code", "ok":
        assert flat[name].tolist() == mixed[name][:5000].tolist()
    assert np.array_equal(flat["at.y"], mixed["at"]["y"][:5000])
    assert np.array_equal(flat["pair[1]"], mixed["pair"][:5000, 1])


def judge_times(folder: Path, out: h5py.File) -> None:
    dated: Any = pd.read_hdf(folder / "pandas.h5", "table/dated")
    found = pd.DataFrame.from_records(out["dated"][...], index="when")
    for name in out["dated"].attrs["utc-columns"]:
        found[name] = found[name].dt.tz_localize("UTC")
    same(found, pd.concat([dated.drop(columns="wave")] * 2))
    assert out["no_times"][...].dtype == out["dated"].dtype and out["no_times"].shape == (0,)
    assert out["times"].dtype == np.dtype([("day", "M8[s]"), ("at", "M8[ms]"), ("span", "m8[s]")])
    with h5py.File(folder / "records.h5") as file:
        for name in out["times"].dtype.names:
            np.testing.assert_array_equal(out["times"][name], file["times"][name])
        np.testing.assert_array_equal(file["days"]["day"], file["times"]["day"], strict=True)


if __name__ == "__main__":
    warnings.simplefilter("error")
    where = Path(sys.argv[1])
    with h5py.File(where / "out.h5") as written:
        judge_frames(where, written)
        judge_records(where, written)
        judge_times(where, written)
    if h5dump := shutil.which("h5dump"):
        subprocess.run([h5dump, where / "out.h5"], check=True, stdout=subprocess.DEVNULL)
