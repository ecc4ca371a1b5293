"""Writes pandas3.h5.gz, which is kept because the tests have pandas 2. Run it with pandas 3.1 or later."""

import gzip
from pathlib import Path
from typing import Any

import pandas as pd

numbers = pd.DataFrame({"a": [1.5, 2, 3], "n": [4, 5, 6]})
coded = numbers.set_axis(pd.CategoricalIndex([30, None, 20], [20, 10, 30], name="k"))
coded = coded.set_axis(pd.CategoricalIndex(["y", "x"]), axis=1)
texts = pd.DataFrame({"s": ["x", "nan", None], "t": ["nan", "y", "z"]}, pd.Index([None, "nan", "w"]))
store: Any = pd.HDFStore("pandas3.h5", "w")
with store:
    store.put("coded_fixed", coded, track_times=False)
    store.put("coded_table", coded, format="table", index=False, track_times=False)
    store.put("texts_fixed", texts, track_times=False)
    store.put("texts_table", texts, format="table", index=False, data_columns=True, track_times=False)
Path("pandas3.h5.gz").write_bytes(gzip.compress(Path("pandas3.h5").read_bytes(), mtime=0))
Path("pandas3.h5").unlink()
