"""Seeded sequences of every kind of change, ours and libhdf5's in turn. A twin that only libhdf5 changes is the model.

H5MATRIX_SEEDS=A:B runs other seeds."""

import json
import os
import random
import shutil
from functools import partial

import h5py
import hdf5plugin
import numpy as np
import pytest
from h5py import h5d, h5l, h5p
from libhdf5 import FORMATS, Snapshot, check_with_old, create, link_count, share_messages

SEEDS = range(*map(int, os.environ.get("H5MATRIX_SEEDS", "0:14").split(":")))
# Only attributes are shared: libhdf5 by itself damages a file if it resizes or deletes datasets that share messages.
KINDS = [
    (oldest, is_ordered, partial(share_messages, kinds=0x1000) if settings is share_messages else settings)
    for oldest, is_ordered, settings in FORMATS.values()
]
TYPES = ["<f8", "<f8", "<f4", ">f8", "<f2", "<i4", ">i2", "u1", "<i8"]
FILTERS = [
    {},
    {},
    {"compression": 1},
    {"compression": 4, "shuffle": True},
    {"shuffle": True},
    {"fletcher32": True},
    {"compression": 1, "fletcher32": True},
]
# libhdf5 1.10 has none of these.
PLUG_INS = [
    {"compression": "lzf", "shuffle": True},
    hdf5plugin.Bitshuffle(cname="none"),
    {"compression": "lzf"},
    hdf5plugin.Zstd(),
    hdf5plugin.LZ4(),
    hdf5plugin.Blosc(),
    hdf5plugin.Bitshuffle(),
]
# In the new format, each of the chunked ones has an index of its own.
STORAGES = ["contiguous", "compact", "single", "implicit", "fixed", "bounded", "rows", "rows", "rows", "all axes"]


def objects(file):
    """Each object under each of its paths."""
    found = [("", file["/"])]
    for path, item in found:
        names = sorted(item.id) if isinstance(item, h5py.Group) else []
        hard = (name for name in names if item.id.links.get_info(name).type == h5l.TYPE_HARD)
        found += [(f"{path}/{name.decode()}", item[name]) for name in hard]
    return found


def state(file):
    items = Snapshot(file["/"]).items
    # Where messages are shared, libhdf5 tracks the order of attributes without being asked.
    for item in items.values():
        if isinstance(item, dict):
            item["attributes"].sort()
    return items, {path: link_count(item) for path, item in objects(file)}


class Model:
    def __init__(self, seed, folder, driver):
        self.random, self.numbers, self.out = random.Random(seed), np.random.default_rng(seed), driver
        self.path, self.twin_path, self.scratch = (folder / f"{name}.h5" for name in ["file", "twin", "scratch"])
        oldest, self.is_ordered, settings = KINDS[seed % len(KINDS)]
        for path in [self.path, self.twin_path]:
            create(path, oldest, self.is_ordered, settings).close()
        self.oldest, self.has_plug_ins = ["earliest", "v108", "v110"][oldest], seed % 3 == 2
        self.names = (f"{self.random.choice('amz')}{number}" for number in range(10**6))
        # The twin's datasets, by the path with which our row and tile writers were opened.
        self.rows, self.tiles = {}, {}

    def open(self, path):
        return h5py.File(path, "r+", libver=(self.oldest, "v110"))

    def pick(self, kind, accepts=lambda item: True):
        found = [(path, item) for path, item in objects(self.twin) if isinstance(item, kind) and accepts(item)]
        return self.random.choice(found) if found else (None, None)

    def new_path(self):
        return f"{self.pick(h5py.Group)[0]}/{next(self.names)}"

    def values(self, shape):
        return self.numbers.integers(0, self.random.choice([1, 3, 100, 100]), shape).astype(float)

    def shape(self):
        rank = self.random.randint(1, 3)
        return self.random.choices([1, 2, 7, 30, 70][: 6 - rank], k=rank)

    def chunks(self, shape):
        return [self.random.choice([1, 3, 16, 200])] + [self.random.randint(-(-n // 3), n) for n in shape[1:]]

    def rectangle(self, shape):
        starts = [self.random.choice([0, self.random.randrange(extent)]) for extent in shape]
        ends = [self.random.choice([n, self.random.randint(at + 1, n)]) for at, n in zip(starts, shape, strict=True)]
        return starts, tuple(map(slice, starts, ends)), self.values(np.subtract(ends, starts))

    def more_rows(self, dataset):
        room = 10**6 if dataset.maxshape[0] is None else dataset.maxshape[0] - len(dataset)
        count = self.random.choice([0, 1, 1, 2, 5, 16, 150])
        return self.values([min(count, room), *dataset.shape[1:]])

    # What libhdf5 does to each of `files`.

    def make_dataset(self, files):
        path, shape, storage = self.new_path(), self.shape(), self.random.choice(STORAGES)
        dtype, fill = self.random.choice(TYPES), self.random.choice([None, 7])
        options, chunks = {}, np.minimum(self.chunks(shape), shape)
        if storage not in ["contiguous", "compact", "implicit"]:
            exact = [{"scaleoffset": 0}, {"scaleoffset": 0, "compression": 1}] * (dtype == "<i4")
            options = dict(self.random.choice(FILTERS + exact + PLUG_INS * self.has_plug_ins))
        most = {"bounded": [shape[0] + 300, *shape[1:]], "rows": [None, *shape[1:]], "all axes": [None] * len(shape)}
        if storage in most:
            options |= {"maxshape": tuple(most[storage]), "chunks": tuple(self.chunks(shape))}
        elif storage not in ["contiguous", "compact"]:
            options["chunks"] = tuple(shape if storage == "single" else chunks)
        _, part, values = self.rectangle(shape)
        if storage == "contiguous" and fill is None and self.random.random() < 0.7:
            part, values = ..., self.values(shape)
        elif storage == "contiguous":
            # Without a fill value, libhdf5 leaves whatever the space held before.
            fill = fill or 0
        is_written = part is ... or self.random.random() < 0.85
        for file in files:
            creation = h5p.create(h5p.DATASET_CREATE)
            if storage == "implicit":
                creation.set_alloc_time(h5d.ALLOC_TIME_EARLY)
            elif storage == "compact" and np.prod(shape) < 5000:
                creation.set_layout(h5d.COMPACT)
            dataset = file.create_dataset(path, shape, dtype, fillvalue=fill, dcpl=creation, **options)
            if is_written:
                dataset[part] = values

    def resize(self, files):
        path, dataset = self.pick(h5py.Dataset, lambda dataset: dataset.chunks and dataset.maxshape != dataset.shape)
        if path:
            limits = zip(dataset.shape, dataset.maxshape, strict=True)
            shape = [
                extent if extent == most else self.random.randint(0, min(extent + 9, most or 999))
                for extent, most in limits
            ]
            for file in files:
                file[path].resize([shape[0], *(max(extent, 1) for extent in shape[1:])])

    def assign(self, files):
        path, dataset = self.pick(h5py.Dataset, lambda dataset: dataset.size)
        if path:
            _, part, values = self.rectangle(dataset.shape)
            for file in files:
                file[path][part] = values

    # What either does. We do it to our file if `files` has only the twin.

    def group(self, files):
        path = self.new_path()
        for file in files:
            file.create_group(path, track_order=self.is_ordered)
        return "group", path

    def hard_link(self, files):
        (target, _), path = self.pick(h5py.Dataset), self.new_path()
        for file in files if target else []:
            file[path] = file[target]
        return target and ("hard_link", path, target)

    def soft_links(self, files):
        group = self.pick(h5py.Group)[0]
        for _ in range(self.random.choice([1, 12, 60])):
            path = f"{group}/{next(self.names)}"
            for file in files:
                file[path] = h5py.SoftLink("nowhere")
            if len(files) == 1:
                self.out.soft_link(path, "nowhere")

    def members(self):
        path, group = self.pick(h5py.Group, len)
        return [f"{path}/{name}" for name in group or []]

    def delete(self, files):
        members = self.members()
        for path in self.random.sample(members, self.random.choice([1, len(members) // 2]) if members else 0):
            self.rows, self.tiles = {}, {}
            for file in files:
                del file[path]
            if len(files) == 1:
                self.out.delete(path)

    def move(self, files):
        path, new_path = self.random.choice(self.members() or [""]), self.new_path()
        if not new_path.startswith(f"{path}/"):
            for file in files:
                file.move(path, new_path)
            return "rename", path, new_path

    def attribute(self, files):
        path, name = self.pick(h5py.HLObject)[0] or "/", f"a{self.random.randrange(14)}"
        value = self.values([self.random.choice([1, 1, 40])])
        for file in files:
            file[path].attrs.pop(name, None)
            file[path].attrs[name] = value
        return "attribute", path, name, value

    def delete_attribute(self, files):
        path, item = self.pick(h5py.HLObject, lambda item: len(item.attrs))
        if item is not None:
            name = self.random.choice(list(item.attrs))
            for file in files:
                del file[path or "/"].attrs[name]
            return "delete_attribute", path or "/", name

    # What only we do.

    def start_dataset(self, _):
        path, shape = self.new_path(), self.shape()
        chunks, gzip = self.chunks(shape), self.random.choice([{}, {"gzip": 1}])
        storage = {"chunks": tuple(chunks), "compression": gzip.get("gzip"), "maxshape": (None, *shape[1:])}
        if self.random.random() < 0.5:
            self.rows[path] = self.twin.create_dataset(path, (0, *shape[1:]), float, **storage)
            self.out.stream(path, [None, shape[1:]], chunks=chunks, **gzip)
        elif self.random.random() < 0.5:
            self.tiles[path] = self.twin.create_dataset(path, shape, float, **storage)
            self.out.tiles(path, shape, chunks=chunks, max_shape=storage["maxshape"], **gzip)
        else:
            self.out.write(path, self.twin.create_dataset(path, data=self.values(shape))[...])

    def extend(self, _):
        if not self.rows or self.random.random() < 0.4:
            path, dataset = self.pick(h5py.Dataset, lambda dataset: dataset.maxshape[0] != len(dataset))
            if not path:
                return
            self.out.extend(path)
            self.rows[path] = dataset
        path, dataset = self.random.choice(list(self.rows.items()))
        rows, start = self.more_rows(dataset), len(dataset)
        dataset.resize(start + len(rows), 0)
        dataset[start:] = rows
        self.out.append_rows(path, rows)

    def update(self, _):
        if not self.tiles or self.random.random() < 0.5:
            path, dataset = self.pick(h5py.Dataset, lambda dataset: dataset.size)
            if not path:
                return
            self.out.update(path)
            self.tiles[path] = dataset
        path, dataset = self.random.choice(list(self.tiles.items()))
        corner, part, values = self.rectangle(dataset.shape)
        dataset[part] = values
        self.out.write_tile(path, corner, values)

    def either(self):
        return [self.group, self.hard_link, self.soft_links, self.delete, self.move, self.delete_attribute]

    def their_turn(self, steps):
        changes = self.either() + [self.make_dataset, self.resize, self.assign, self.attribute] * 3
        with self.open(self.path) as file, self.open(self.twin_path) as self.twin:
            for change in steps or self.random.choices(changes, k=12):
                change([self.twin, file])

    def our_turn(self):
        changes = self.either() + [self.start_dataset, self.attribute] * 2 + [self.extend, self.update] * 8
        self.random.choice([self.out.open, self.out.append])(self.path)
        self.rows, self.tiles = {}, {}
        with self.open(self.twin_path) as self.twin:
            for _ in range(8):
                self.change(changes)
                self.out.checkpoint_without_sync()
                if self.random.random() < 0.2:
                    self.compare(self.twin)
            if is_kept := self.random.random() < 0.8:
                self.change(changes)
                self.out.commit_without_sync()
        if not is_kept:
            self.rows, self.tiles = {}, {}
            with self.open(shutil.copy(self.twin_path, self.scratch)) as self.twin:
                self.change(changes)
            self.out.abort()
        self.out.drop_handles()
        with h5py.File(self.twin_path) as twin:
            self.compare(twin)

    def change(self, changes):
        for change in self.random.choices(changes, k=self.random.choice([1, 1, 2, 6])):
            if call := change([self.twin]):
                self.out.call(*call)

    def compare(self, twin):
        with h5py.File(self.path) as file:
            found, expected = state(file), state(twin)
        assert found[0].keys() == expected[0].keys() and found[1] == expected[1]
        for path, item in expected[0].items():
            assert found[0][path] == item, path


@pytest.mark.parametrize("seed", SEEDS)
def test_the_file_stays_equal_to_its_twin(out, h5matrix, tmp_path, seed):
    model = Model(seed, tmp_path, out)
    model.their_turn([model.group] * 2 + [model.make_dataset] * 8)
    for _ in range(3):
        model.our_turn()
        model.their_turn(None)
    model.our_turn()
    if not model.has_plug_ins:
        check_with_old(model.path)
    dumped = map(json.loads, h5matrix("dump", "--json", model.path).stdout.splitlines())
    with h5py.File(model.twin_path) as twin:
        for item in dumped:
            assert item["kind"] != "dataset" or item["values"] == twin[item["path"]][...].ravel().tolist(), item["path"]
    # libhdf5 checks much of a structure only when it frees it.
    with model.open(model.path) as file:
        file.clear()
