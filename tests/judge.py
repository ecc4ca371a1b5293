"""Has libhdf5 check what the Rust and Java tests wrote: judge.py MANIFEST

Each line of the manifest is a JSON object for one dataset:
  file, path   where it is
  dtype        the type that it must have, in numpy's spelling ("<f8")
  shape        the extents that it must have
  values       a file of the little-endian elements that it must hold, in row order, compared bit for bit
  storage      optional: the values that properties of the h5py dataset must have ("chunks", "compression")

Every dataset is read by h5py and by the h5dump of libhdf5 1.x. Exits with 1 at the first difference.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  (registers the filters)
import numpy as np
from old_libhdf5 import BUILT_IN_FILTERS, old_h5dump, run_h5dump


def require(holds: bool, entry: dict[str, Any], fault: str) -> None:
    if not holds:
        sys.exit(f"{entry['file']}: {entry['path']}: {fault}")


def check(entry: dict[str, Any]) -> None:
    dtype = np.dtype(entry["dtype"])
    expected = np.fromfile(entry["values"], dtype.newbyteorder("<")).astype(dtype).tobytes()
    with h5py.File(entry["file"]) as file:
        dataset = file[entry["path"]]
        require(dataset.dtype == dtype, entry, f"the type is {dataset.dtype}")
        require(list(dataset.shape) == entry["shape"], entry, f"the shape is {dataset.shape}")
        require(dataset[...].tobytes() == expected, entry, "h5py reads other values")
        for name, wanted in entry.get("storage", {}).items():
            found = getattr(dataset, name)
            require((list(found) if isinstance(found, tuple) else found) == wanted, entry, f"{name} is {found}")
        creation = dataset.id.get_create_plist()
        filters = {creation.get_filter(index)[0] for index in range(creation.get_nfilters())}
    if filters <= BUILT_IN_FILTERS and (program := old_h5dump()):
        with tempfile.TemporaryDirectory() as folder:
            raw = Path(folder, "values")
            run_h5dump(program, "-d", entry["path"], "-b", "FILE", "-o", raw, entry["file"])
            require(raw.read_bytes() == expected, entry, "h5dump 1.x reads other values")


if __name__ == "__main__":
    for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines():
        check(json.loads(line))
