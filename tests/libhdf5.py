"""Has libhdf5 make the kinds of file that we add to and copy from, and say what a file holds."""

import ctypes
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  (registers the filters)
import numpy as np
from h5py import h5f, h5g, h5o, h5p, h5r, h5s, h5t
from old_libhdf5 import old_h5dump, run_h5dump

# Symbols are looked up in what a module links to, which gives the calls that h5py does not wrap. Windows needs the
# library itself.
LIBRARY = ctypes.CDLL(str(Path(h5p.__file__).with_name("hdf5.dll")) if sys.platform == "win32" else h5p.__file__)


def call(name: str, *arguments: Any) -> int:
    function = getattr(LIBRARY, name)
    function.restype = ctypes.c_int64 if name.startswith("H5Ropen") else ctypes.c_int
    result = function(*(ctypes.c_int64(each.id) if hasattr(each, "id") else each for each in arguments))
    assert result >= 0, name
    return int(result)


def set_ranks(creation: Any) -> None:
    call("H5Pset_sym_k", creation, 2, 1)
    call("H5Pset_istore_k", creation, 3)


def share_messages(creation: Any, kinds: int = 0x182A) -> None:
    call("H5Pset_shared_mesg_nindexes", creation, 1)
    call("H5Pset_shared_mesg_index", creation, 0, kinds, 1)


# The oldest format that libhdf5 may use, whether it tracks creation order, and what else it is told.
FORMATS: dict[str, tuple[int, bool, Callable[[Any], object] | None]] = {
    "old": (h5f.LIBVER_EARLIEST, False, None),
    "1.8": (h5f.LIBVER_V18, False, None),
    "1.10": (h5f.LIBVER_V110, False, None),
    "old ordered": (h5f.LIBVER_EARLIEST, True, None),
    "1.10 ordered": (h5f.LIBVER_V110, True, None),
    "old user block": (h5f.LIBVER_EARLIEST, False, lambda creation: creation.set_userblock(512)),
    "1.10 user block": (h5f.LIBVER_V110, False, lambda creation: creation.set_userblock(2048)),
    "old 4-byte": (h5f.LIBVER_EARLIEST, False, lambda creation: creation.set_sizes(4, 4)),
    "old 4-byte addresses": (h5f.LIBVER_EARLIEST, False, lambda creation: creation.set_sizes(4, 8)),
    "1.8 4-byte ordered": (h5f.LIBVER_V18, True, lambda creation: creation.set_sizes(4, 4)),
    "old ranks": (h5f.LIBVER_EARLIEST, False, set_ranks),
    "1.8 ranks": (h5f.LIBVER_V18, False, set_ranks),
    "old shared": (h5f.LIBVER_EARLIEST, False, share_messages),
    "1.8 shared ordered": (h5f.LIBVER_V18, True, share_messages),
}


def create(path: Path, oldest: int, is_ordered: bool, settings: Callable[[Any], object] | None) -> h5py.File:
    creation, access = h5p.create(h5p.FILE_CREATE), h5p.create(h5p.FILE_ACCESS)
    access.set_libver_bounds(oldest, h5f.LIBVER_V110)
    if is_ordered:
        creation.set_link_creation_order(h5p.CRT_ORDER_TRACKED | h5p.CRT_ORDER_INDEXED)
        creation.set_attr_creation_order(h5p.CRT_ORDER_TRACKED | h5p.CRT_ORDER_INDEXED)
    if settings:
        settings(creation)
    return h5py.File(h5f.create(bytes(path), fcpl=creation, fapl=access))


def check_with_old(path: Path) -> None:
    if program := old_h5dump():
        run_h5dump(program, path)


def address(item: Any) -> int:
    return int(h5g.get_objinfo(item.id).objno[0])


def link_count(item: Any) -> int:
    return int(h5o.get_info(item.id).rc)


def selected(space: Any) -> Any:
    kind = space.get_select_type()
    if kind == h5s.SEL_HYPERSLABS:
        return space.get_select_hyper_blocklist().tolist()
    return space.get_select_elem_pointlist().tolist() if kind == h5s.SEL_POINTS else kind


class Snapshot:
    """Everything at and below an object, by paths relative to it, in a form that is equal for a faithful copy.
    A reference to anything else counts as null."""

    def __init__(self, top: Any) -> None:
        self.file, self.paths = top.file, {address(top): "."}
        self.items: dict[str, Any] = {}
        objects = [(".", top)]
        for path, item in objects:
            for name in item.id if isinstance(item, h5py.Group) else []:
                below = f"{path}/{name.decode(errors='backslashreplace')}"
                if item.id.links.get_info(name).type != h5py.h5l.TYPE_HARD:
                    self.items[below] = item.id.links.get_val(name)
                elif address(member := item[name]) in self.paths:
                    self.items[below] = self.paths[address(member)]
                else:
                    self.paths[address(member)] = below
                    objects.append((below, member))
        for path, item in objects:
            self.items[path] = self.describe(item)

    def describe(self, item: Any) -> dict[str, Any]:
        attributes = [
            (name, self.datatype(item.attrs.get_id(name)), self.read(item.attrs, name)) for name in item.attrs
        ]
        found: dict[str, Any] = {"attributes": attributes}
        if isinstance(item, h5py.Group):
            return found | {"members": list(item)}
        if isinstance(item, h5py.Datatype):
            return found | {"type": item.dtype}
        creation = item.id.get_create_plist()
        # Where lengths have four bytes, libhdf5 gives an unlimited axis as the largest of them.
        most = [None if extent == 2**32 - 1 else extent for extent in item.maxshape or ()]
        return found | {
            "type": self.datatype(item.id),
            "shape": (item.shape, most, item.chunks),
            "storage": (creation.get_layout(), [creation.get_filter(i)[:3] for i in range(creation.get_nfilters())]),
            "values": self.read(item, ()),
        }

    def datatype(self, owner: Any) -> Any:
        stored = owner.get_type()
        committed = stored.committed() and self.paths.get(h5g.get_objinfo(stored).objno[0], True)
        return stored.get_class(), committed, stored.get_class() != h5t.COMPOUND or stored.get_nmembers()

    def read(self, source: Any, key: Any) -> Any:
        return self.plain(source[key])

    def plain(self, value: Any) -> Any:
        if isinstance(value, h5py.Reference):
            path = self.paths.get(address(self.file[value])) if value else None
            if path and isinstance(value, h5py.RegionReference):
                return path, selected(h5r.get_region(value, self.file.id))
            return path
        if isinstance(value, np.ndarray | np.void) and value.dtype.names:
            return [(name, self.plain(value[name])) for name in value.dtype.names]
        if isinstance(value, np.ndarray) and value.dtype.hasobject:
            return value.shape, [self.plain(each) for each in value.flat]
        if isinstance(value, np.ndarray | np.generic):
            small = value.size <= 8 and value.dtype.kind in "iub"
            return value.dtype.str, value.shape, value.tolist() if small else hashlib.sha1(value.tobytes()).hexdigest()
        return value


def snapshot(path: Path, top: str = "/") -> dict[str, Any]:
    with h5py.File(path) as file:
        return Snapshot(file[top]).items
