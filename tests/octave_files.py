"""Writes Octave's layout with h5py, for what today's Octave does not write."""

from typing import Any

import h5py
import numpy as np


def add_variable(group: h5py.Group, name: str, type_name: str, value: Any) -> h5py.Group:
    """A dictionary becomes a group of datasets."""
    variable = group.create_group(name)
    variable.attrs["OCTAVE_NEW_FORMAT"] = np.uint8(1)
    variable["type"] = np.array(type_name, f"S{len(type_name) + 1}")
    if isinstance(value, dict):
        variable.create_group("value").update(value)
    else:
        variable["value"] = value
    return variable


def add_range(
    group: h5py.Group, name: str, type_name: str, base: float, limit: float, step: float, count: int | None
) -> None:
    record = np.array((base, limit, step), [(member, "f8") for member in ("base", "limit", "increment")])
    variable = add_variable(group, name, type_name, record)
    if count is not None:
        variable["value"].attrs["OCTAVE_RANGE_NELEM"] = count


def write_seed(path: str) -> None:
    with h5py.File(path, "w") as file:
        add_range(file, "range", "double_range", 0, 0.3, 0.1, 4)
        add_variable(file, "none", "bool matrix", [0, 3]).attrs["OCTAVE_EMPTY_MATRIX"] = np.uint8(1)
        cell = add_variable(file, "cell", "cell", {"dims": [2, 1]})["value"]
        add_variable(cell, "_0", "int16 matrix", np.ones((3, 2), "i2"))
        sparse = {"nr": 2, "nc": 2, "nz": 1, "cidx": [[0], [1], [1]], "ridx": [[1]], "data": [[5.0]]}
        add_variable(cell, "_1", "sparse matrix", sparse)
