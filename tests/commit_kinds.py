"""The kinds of commit that test_crashes.py sweeps.

Each is a generator that makes changes, and yields the name of the call that commits them. Its decorator lists how
libhdf5 prepares the file. Each step of that starts on a page of its own, as the objects of a large file do.
"""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.sparse
from crashes import PAGE
from driving import Driver
from libhdf5 import FORMATS, address, call, create, set_ranks

Step = Callable[[Any], object]
Commits = Iterator[str]


def small_nodes(creation: Any) -> None:
    set_ranks(creation)
    creation.set_userblock(512)


SWEPT_FORMATS = {"old": (h5py.h5f.LIBVER_EARLIEST, False, small_nodes), "new": FORMATS["1.10"]}


@dataclass(frozen=True)
class Kind:
    change: Callable[[Driver], Commits]
    steps: tuple[Step, ...]
    # Where in a page each step starts.
    offset: int = 0
    formats: tuple[str, ...] = tuple(SWEPT_FORMATS)
    # Makes the file in place of the steps, in a format of its own.
    make: Callable[[Path], object] | None = None
    # What the file's own library reads from it.
    load: Callable[[Path], object] | None = None
    opens: str = "open"
    # How many times another file gets the destination's name.
    renames: int = 0
    # Whether it makes so many calls that even the full sweep takes a sample.
    is_large: bool = False
    # Whether libhdf5 can see some objects old and others new.
    is_in_parts: bool = False

    def prepare(self, path: Path, form: str) -> None:
        if self.make:
            self.make(path)
            return
        create(path, *SWEPT_FORMATS[form]).close()
        for step in self.steps:
            with h5py.File(path, "r+") as file:
                call("H5Fincrement_filesize", file.id, ctypes.c_uint64((self.offset - path.stat().st_size) % PAGE))
                step(file)


KINDS: dict[str, Kind] = {}


def kind(*steps: Step, **settings: Any) -> Callable[[Callable[[Driver], Commits]], None]:
    return lambda change: KINDS.update({change.__name__: Kind(change, steps, **settings)})


def rows(count: int, seed: int = 0, cols: int = 4) -> Any:
    return np.random.default_rng([count, seed]).integers(1, 10**6, (count, cols)).astype("f8")


def dataset(name: str, count: int = 3, cols: int = 4, **storage: Any) -> Step:
    return lambda file: file.create_dataset(name, data=rows(count, 99, cols), **storage)


def log(name: str, count: int, height: int, **storage: Any) -> Step:
    return dataset(name, count, 4, **{"chunks": (height, 4), "maxshape": (None, 4), "fillvalue": -1} | storage)


def group(name: str, members: int = 2, **settings: Any) -> Step:
    def step(file: Any) -> None:
        made = file.create_group(name, **settings)
        made.attrs["unit"] = "m"
        for number in range(members):
            made[f"m{number:02}"] = [number]

    return step


def compact(file: Any) -> None:
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_layout(h5py.h5d.COMPACT)
    file.create_dataset("x", data=rows(200, cols=3), dcpl=creation)


def extend(out: Driver, path: str, *counts: int) -> Commits:
    out.extend(path)
    for seed, count in enumerate(counts):
        out.append_rows(path, rows(count, seed))
        yield "checkpoint"


def update(out: Driver, path: str, *tiles: tuple[int, int]) -> Commits:
    """A tile is its first row and its height."""
    out.update(path)
    for seed, (top, height) in enumerate(tiles):
        out.write_tile(path, [top, 1], rows(height, seed, 2))
        yield "checkpoint"


def add(out: Driver, *paths: str) -> None:
    for path in paths:
        out.write(path, rows(2), replace=True)


@kind(group("g"), opens="append")
def add_to_one_group(out: Driver) -> Commits:
    add(out, "/g/new", "/g/m00")
    yield "commit"


@kind(group("g"), group("h", track_order=True), opens="append")
def add_to_several_groups(out: Driver) -> Commits:
    add(out, "/new", "/g/m00", "/h/deep/new")
    out.write("/g/chunked", rows(20), chunks=[10, 4], gzip=1)
    yield "commit"


@kind(group("g", 13))
def split_and_empty_nodes_of_a_group(out: Driver) -> Commits:
    add(out, *(f"/g/m05{letter}" for letter in "abcdef"))
    yield "checkpoint"
    for name in ["m03", "m04", "m05", "m05a", "m05b", "m05c", "m05d", "m05e"]:
        out.delete(f"/g/{name}")
    yield "checkpoint"


@kind(group("g", 4))
def split_the_root_of_a_group(out: Driver) -> Commits:
    add(out, *(f"/g/a long name that outgrows the heap {number}" for number in range(7)))
    yield "checkpoint"


def dense_group_with_attributes(file: Any) -> None:
    """The leaf that indexes the order of the links is full."""
    made = file.create_group("g", track_order=True)
    made.update({f"m{number:02}": file["x"] for number in range(33)})
    made.attrs.update({f"a{number}": number for number in range(9)})


@kind(dataset("x"), dense_group_with_attributes)
def edit_dense_links_and_attributes(out: Driver) -> Commits:
    """The heaps first gain a block and a huge object, and then objects in that block."""
    add(out, "/g/m05")
    out.hard_link("/g/new", "/x")
    out.attribute("/g", "a3", np.arange(600))
    yield "checkpoint"
    out.rename("/g/m01", "/g/moved")
    for number in range(10, 20):
        out.delete(f"/g/m{number}")
    out.attribute("/g", "a3", np.arange(601))
    out.delete_attribute("/g", "a4")
    yield "checkpoint"


@kind(group("g"), group("h"), dataset("x"))
def delete_move_and_link(out: Driver) -> Commits:
    out.rename("/g/m00", "/h/moved")
    out.hard_link("/g/second", "/x")
    yield "checkpoint"
    out.delete("/g")
    yield "checkpoint"


@kind(group("g", 1), dataset("x"))
def attributes(out: Driver) -> Commits:
    out.attribute("/x", "scale", np.array(1.5))
    yield "checkpoint"
    out.attribute("/x", "scale", np.array(2.5))
    out.delete_attribute("/g", "unit")
    for number in range(10):
        out.attribute("/", f"a{number}", np.array(f"text {number}"))
    yield "checkpoint"


def dense_group(file: Any) -> None:
    """In the old format, only a group that tracks its order can be dense. One more name splits its indexes."""
    made = file.create_group("g", track_order=file.userblock_size > 0)
    made["m00"] = [0]
    for number in range(1, 44):
        made[f"m{number:02}"] = h5py.SoftLink("/g/m00")


@kind(dense_group)
def change_a_dense_group(out: Driver) -> Commits:
    """The heap gets a new block, which the second commit fills in place."""
    add(out, "/g/a", "/g/b", "/g/c")
    yield "checkpoint"
    out.rename("/g/a", "/g/d")
    for number in range(20, 40):
        out.delete(f"/g/m{number}")
    yield "checkpoint"


def dense_attributes(file: Any) -> None:
    file.create_dataset("x", data=rows(2), track_order=True).attrs.update({f"a{n:02}": n for n in range(29)})


@kind(dense_attributes)
def change_dense_attributes(out: Driver) -> Commits:
    out.attribute("/x", "huge", np.arange(600))
    out.attribute("/x", "b", np.array(1))
    yield "checkpoint"
    out.attribute("/x", "a20", np.array(-1))
    out.delete_attribute("/x", "a21")
    yield "checkpoint"


@kind(log("log", 5, 200))
def extend_plain(out: Driver) -> Commits:
    """The tail is filled in place across a page, and then becomes full."""
    yield from extend(out, "/log", 2, 150, 50)


@kind(log("log", 5, 64, compression="gzip", shuffle=True, fletcher32=True))
def extend_gzip(out: Driver) -> Commits:
    """The tail loses its filters, is filled in place, becomes full, and leaves its space to a later one."""
    yield from extend(out, "/log", 2, 30, 30, 64)


@kind(log("log", 5, 200, shuffle=True))
def extend_shuffled(out: Driver) -> Commits:
    yield from extend(out, "/log", 2, 195)


@kind(log("log", 5, 1))
def split_the_root_of_an_index(out: Driver) -> Commits:
    yield from extend(out, "/log", 58, 3)


@kind(log("log", 61, 1))
def change_the_middle_and_the_end_of_an_index(out: Driver) -> Commits:
    yield from extend(out, "/log", 70)
    yield from update(out, "/log", (66, 1))


@kind(log("a", 5, 2, maxshape=(40, 4)), log("b", 5, 2, maxshape=(None, None)), log("c", 5, 64, compression="gzip"))
def extend_several_datasets(out: Driver) -> Commits:
    """In the new format, each has another kind of index to convert."""
    for seed in range(2):
        for path in "/a", "/b", "/c":
            out.extend(path)
            out.append_rows(path, rows(2, seed))
        yield "checkpoint"


@kind(log("log", 5, 64, compression="gzip"))
def sync_after_checkpoints_without_sync(out: Driver) -> Commits:
    for number, _ in enumerate(extend(out, "/log", 2, 70, 3)):
        yield "checkpoint" if number == 2 else "checkpoint_without_sync"


@kind(dataset("x", 256, chunks=(64, 4)))
def update_chunks_and_reuse_their_space(out: Driver) -> Commits:
    yield from update(out, "/x", (60, 10), (120, 10))


@kind(dataset("x", 30, chunks=(8, 2), compression="gzip"))
def update_compressed_chunks(out: Driver) -> Commits:
    yield from update(out, "/x", (6, 4))


@kind(dataset("x", 300, 3))
def update_a_little_contiguous_storage(out: Driver) -> Commits:
    yield from update(out, "/x", (1, 1), (75, 20))


@kind(dataset("x", 1600))
def update_much_contiguous_storage(out: Driver) -> Commits:
    yield from update(out, "/x", (400, 300))


@kind(compact)
def update_compact_storage(out: Driver) -> Commits:
    yield from update(out, "/x", (1, 1), (0, 200))


@kind(make=lambda path: None, renames=1)
def start_a_new_file(out: Driver) -> Commits:
    out.stream("/log", [None, [4]], chunks=[64, 4], gzip=1)
    for seed in range(2):
        out.append_rows("/log", rows(3, seed))
        yield "checkpoint"


@kind(dataset("x"), opens="create", renames=1)
def replace_a_file(out: Driver) -> Commits:
    add(out, "/y")
    yield "commit"


def room_in_page(item: Any) -> int:
    return int(PAGE - (item.file.userblock_size + address(item)) % PAGE)


def log_across_pages(file: Any) -> None:
    log("log", 5, 2)(file)
    assert room_in_page(file["log"]) == 8


@kind(log_across_pages, offset=PAGE - 8, renames=1)
def change_a_header_that_crosses_a_page(out: Driver) -> Commits:
    """The first commit copies the file and leaves a relay, through which the second goes."""
    for number, commit in enumerate(extend(out, "/log", 2, 3)):
        out.attribute("/log", f"a{number}", np.array(number))
        yield commit


MANY = [f"/uns/d{number:03}" for number in range(150)]


def many_datasets(file: Any) -> None:
    """A header that crosses a page would have the file copied, so it is left aside."""
    for path in MANY:
        file[path] = [1.0]
        if room_in_page(file[path]) < 64:
            file.move(path, f"{path} aside")
            file[path] = [1.0]


@kind(group("a", 1), many_datasets, group("z", 1), formats=("new",), is_large=True, is_in_parts=True)
def switch_several_pages(out: Driver) -> Commits:
    for path in MANY:
        out.attribute(path, "a", np.array(1))
    out.rename("/a/m00", "/z/moved")
    out.hard_link("/a/second", MANY[-1])
    yield "checkpoint"


@kind(many_datasets, formats=("old",), opens="append", renames=1, is_large=True)
def only_add_to_very_many_objects(out: Driver) -> Commits:
    """The file is copied, so that libhdf5 too sees all or nothing."""
    for path in MANY:
        out.attribute(path, "a", np.array(1))
    yield "commit"


def make_netcdf(path: Path) -> None:
    import netCDF4

    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("time")
        file.createDimension("x", 4)
        file.createVariable("x", "f8", ("x",))[:] = range(4)
        file.createVariable("time", "f8", ("time",))[:] = range(3)
        file.createVariable("v", "f8", ("time", "x"), zlib=True)[:] = rows(3)


def load_netcdf(path: Path) -> object:
    import netCDF4

    with netCDF4.Dataset(path) as file:
        return {name: (each.dimensions, each[:].tolist(), each.ncattrs()) for name, each in file.variables.items()}


@kind(make=make_netcdf, load=load_netcdf)
def extend_netcdf_records(out: Driver) -> Commits:
    out.extend("/time")
    out.append_rows("/time", np.array([3.0, 4.0]))
    out.attribute("/v", "units", np.array("K"))
    yield from extend(out, "/v", 2)


@kind(make=make_netcdf, load=load_netcdf)
def delete_and_move_netcdf_variables(out: Driver) -> Commits:
    out.delete("/v")
    out.rename("/time", "/hour")
    yield "checkpoint"


def make_anndata(path: Path) -> None:
    cells = pd.DataFrame({"size": [1.0, 2.0, 3.0]}, index=pd.Index(["a", "b", "c"], dtype=object))
    matrix = scipy.sparse.csr_matrix(rows(3))
    data = anndata.AnnData(matrix, cells, layers={"counts": rows(3, 1)}, uns={"own": matrix})
    data.write_h5ad(path, compression="gzip")


def load_anndata(path: Path) -> object:
    data = anndata.read_h5ad(path)
    layers = {name: layer.tolist() for name, layer in data.layers.items() if name}
    return data.X.toarray().tolist(), data.obs.to_dict(), layers, data.uns["own"].toarray().tolist()


@kind(make=make_anndata, load=load_anndata)
def change_anndata(out: Driver) -> Commits:
    out.rename("/layers/counts", "/layers/raw")
    out.update("/X/data")
    out.write_tile("/X/data", [2], np.array([7.0, 8.0]))
    out.update("/obs/size")
    out.write_tile("/obs/size", [1], np.array([9.0]))
    yield "checkpoint"


def make_csr(path: Path) -> None:
    with h5py.File(path, "w") as file:
        anndata.io.write_elem(file, "X", scipy.sparse.csr_matrix(rows(3)), dataset_kwargs={"compression": "gzip"})


def load_csr(path: Path) -> object:
    with h5py.File(path) as file:
        return anndata.io.read_elem(file["X"]).toarray().tolist()


@kind(make=make_csr, load=load_csr)
def extend_a_csr_group(out: Driver) -> Commits:
    yield from extend(out, "/X", 2, 1)


def make_large_anndata(path: Path) -> None:
    """A page of other headers lies between those of one CSR group."""
    make_anndata(path)
    with h5py.File(path, "r+") as file:
        many_datasets(file)
        for name in sorted(set(file["uns"]) - {"own"}):
            file["uns"][name].attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
        file.copy("uns/own/indptr", "uns/pointers")
        del file["uns/own/indptr"]
        file.move("uns/pointers", "uns/own/indptr")


@kind(make=make_large_anndata, load=load_anndata, is_large=True, is_in_parts=True)
def extend_a_csr_group_in_a_switch_of_several_pages(out: Driver) -> Commits:
    for path in MANY:
        out.attribute(path, "a", np.array(1))
    yield from extend(out, "/uns/own", 2)
