"""Has libhdf5 write datasets for the Rust and Java tests to read: author.py MANIFEST

Each line of the manifest is a JSON object for one dataset:
  file, path   where it goes; a file named again is added to
  dtype        the stored type, in numpy's spelling (">i2")
  shape        a list of extents
  values       a file of little-endian elements in row order, of type `source` (by default `dtype`)
  libver       optional: the oldest format version to use for the file
  storage      optional: keyword arguments of h5py's create_dataset
"""

import json
import sys
from pathlib import Path
from typing import Any

import h5py
import numpy as np


def write(entry: dict[str, Any]) -> None:
    source = np.dtype(entry.get("source", entry["dtype"])).newbyteorder("<")
    values = np.fromfile(entry["values"], source).reshape(entry["shape"]).astype(entry["dtype"])
    storage = {key: tuple(v) if isinstance(v, list) else v for key, v in entry.get("storage", {}).items()}
    with h5py.File(entry["file"], "a", libver=(entry.get("libver", "earliest"), "latest")) as file:
        file.create_dataset(entry["path"], data=values, **storage)


if __name__ == "__main__":
    for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines():
        write(json.loads(line))
