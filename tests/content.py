"""What a file holds, in one form for libhdf5 and h5matrix: each object's link count, attributes, and members or
elements, by its path. The other half is tests/driver/src/content.rs."""

import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from driving import Driver
from libhdf5 import link_count

Content = dict[str, Any]


def plain(value: Any) -> list[Any]:
    """Only texts and finite numbers."""
    values = [each.decode() if isinstance(each, bytes) else each for each in np.ravel(value).tolist()]
    return [each for each in values if isinstance(each, str) or isinstance(each, int | float) and np.isfinite(each)]


def elements(dataset: Any) -> Any:
    if dataset.dtype.kind in "OS":
        return plain(dataset[()])
    bits = np.ravel(dataset[()]).astype("<f8").view(">u8")
    return int((bits * np.arange(1, 2 * bits.size, 2, dtype="u8")).sum())


def by_libhdf5(path: Path) -> Content:
    content, pending = {}, ["/"]
    with h5py.File(path) as file:
        for name in pending:
            item = file[name]
            body: list[Any]
            if isinstance(item, h5py.Dataset):
                body = [list(item.shape), elements(item)]
            else:
                body = sorted(item)
                hard = [member for member in body if item.id.links.get_info(member.encode()).type == h5py.h5l.TYPE_HARD]
                pending += [f"{name.rstrip('/')}/{member}" for member in hard]
            count = h5py.h5a.get_num_attrs(item.id)
            attributes = {key: plain(value) for key, value in item.attrs.items()} if count else {}
            content[name] = [link_count(item), attributes, body]
    return content


def by_h5matrix(driver: Driver, path: Path, scratch: Path) -> Content:
    driver.save_content(path, scratch)
    return dict(json.loads(scratch.read_text(encoding="utf-8")))
