"""Dense groups and attributes are edited in place, at a cost that follows the change, and libhdf5 can go on with them.

H5MATRIX_SEEDS sets how many sequences each seeded test tries.
"""

import ctypes
import itertools
import os
import random
import re
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from content import by_h5matrix, by_libhdf5
from crashes import PAGE, WRITE, read_calls
from driving import WriterError
from h5py import h5, h5a, h5g, h5p
from libhdf5 import FORMATS, LIBRARY, call, check_with_old, create
from old_libhdf5 import old_h5dump, run_h5dump

SEEDS = range(int(os.environ.get("H5MATRIX_SEEDS", 1)))
NEW_STYLE = [kind for kind in FORMATS if not kind.startswith("old") or "ordered" in kind]
# Each two of these have the same hash.
COLLIDING = "c0312498 c0515637 c0038506 c0050849 c0105523 c0123604 c0098386 c0425056".split()
ONE = np.array([1])


def lookup3(data):
    LIBRARY.H5_checksum_lookup3.restype = ctypes.c_uint32
    return LIBRARY.H5_checksum_lookup3(bytes(data), ctypes.c_size_t(len(data)), 0)


def make(path, kind, links=0, attributes=0):
    """The members of /g are hard links to /x, which takes libhdf5 little time."""
    with create(path, *FORMATS[kind]) as file:
        file["x"] = ONE
        group = file.create_group("g", track_order=FORMATS[kind][1])
        for number in range(links):
            group.id.links.create_hard(b"m%d" % number, file.id, b"x")
        for number in range(attributes):
            group.attrs[f"m{number}"] = number


def copy(out, path):
    """Replaces libhdf5's heaps and trees by ours."""
    source = path.rename(path.with_name("source.h5"))
    out.create(path)
    out.copy(source, "/", "/")
    out.commit_without_sync()


def listed(group, what):
    """The names in the order in which they are stored."""
    names, stored = [], {"order": h5.ITER_NATIVE}
    if what == "L":
        group.id.links.iterate(names.append, **stored)
    else:
        h5a.iterate(group.id, names.append, **stored)
    return [name.decode() for name in names]


def by_index(group, what, index, order, places):
    """Asks for each name on its own, which relies on the counts of records in the tree."""
    name, names = ctypes.create_string_buffer(80_000), []
    for place in places:
        numbers = ctypes.c_uint64(place), name, ctypes.c_size_t(len(name)), ctypes.c_int64(0)
        call(f"H5{what}get_name_by_idx", group.id, b".", index, order, *numbers)
        names.append(name.value.decode())
    return names


class Model:
    """The links and attributes of /g in the order of their creation, which either library changes."""

    def __init__(self, path, is_ordered, chance, count):
        self.path, self.is_ordered, self.chance, self.serial = path, is_ordered, chance, itertools.count()
        self.links = {f"m{number}": None for number in range(count)}
        self.attributes = {f"m{number}": [number] for number in range(count)}

    def name(self, taken):
        if self.chance.random() < 0.1 and (free := [name for name in COLLIDING if name not in taken]):
            return self.chance.choice(free)
        length = self.chance.choices([0, 300, 2500, 3990, 5000], [100, 10, 1, 1, 1])[0]
        return f"n{next(self.serial)}" + "x" * self.chance.randint(max(0, length - 60), length)

    def changes(self, count, growth):
        """Gives our calls. Values are zeros in part, which must not pass for free space."""
        for _ in range(count):
            members = self.chance.choice([self.links, self.attributes])
            if members and self.chance.random() > growth:
                old = self.chance.choice(list(members))
                value = members.pop(old)
                if self.chance.random() < 0.7:
                    yield ("delete", f"/g/{old}") if members is self.links else ("delete_attribute", "/g", old)
                    continue
                if members is self.links:
                    members[new := self.name([old, *members])] = value
                    yield "rename", f"/g/{old}", f"/g/{new}"
                    continue
                new = old
            else:
                new = self.name(members)
            if members is self.attributes:
                members[new] = [next(self.serial)] + [0] * self.chance.choices([0, 40, 700], [30, 5, 1])[0]
                yield "attribute", "/g", new, np.array(members[new])
            else:
                members[new] = self.chance.choice([None, "/x"])
                yield ("soft_link", f"/g/{new}", "/x") if members[new] else ("hard_link", f"/g/{new}", "/x")

    def change_with_h5matrix(self, out, count, growth):
        out.open(self.path)
        for change in self.changes(count, growth):
            out.call(*change)
            if self.chance.random() < 8 / (count + 8):
                out.checkpoint_without_sync()
        out.commit_without_sync()

    def change_with_libhdf5(self, count, growth):
        with h5py.File(self.path, "r+") as file:
            for name, *arguments in self.changes(count, growth):
                match name, *arguments:
                    case "delete", path:
                        del file[path]
                    case "rename", path, new_path:
                        file.move(path, new_path)
                    case "soft_link" | "hard_link", path, target:
                        file[path] = h5py.SoftLink(target) if name == "soft_link" else file[target]
                    case "delete_attribute", path, key:
                        del file[path].attrs[key]
                    case "attribute", path, key, value:
                        file[path].attrs[key] = value

    def add_with_old_libhdf5(self):
        if old_h5dump():
            names = [f"old{number}" for number in range(50)]
            run_h5dump(Path(old_h5dump()).with_name("h5mkgrp"), self.path, *(f"/g/{name}" for name in names))
            self.links |= dict.fromkeys(names)

    def some(self, members):
        return self.chance.sample(list(members.items()), min(len(members), 300))

    def check(self):
        with h5py.File(self.path) as file:
            group = file["g"]
            for name, target in self.some(self.links):
                assert getattr(group.get(name, getlink=True), "path", None) == target
            for name, value in self.some(self.attributes):
                assert np.ravel(group.attrs[name]).tolist() == value
            assert (len(group), h5a.get_num_attrs(group.id)) == (len(self.links), len(self.attributes))
            for what, names in ("L", list(self.links)), ("A", list(self.attributes)):
                indexed = listed(group, what)
                assert sorted(indexed) == sorted(names)
                places = self.chance.sample(range(len(names)), min(len(names), 12))
                found = by_index(group, what, h5.INDEX_NAME, h5.ITER_NATIVE, places)
                assert found == [indexed[place] for place in places]
                if self.is_ordered:
                    assert list(group if what == "L" else group.attrs) == names
                    found = by_index(group, what, h5.INDEX_CRT_ORDER, h5.ITER_INC, places)
                    assert found == [names[place] for place in places]

    def take_apart(self):
        """libhdf5 removes all members, and so turns the storage compact, or else removes the whole group."""
        with h5py.File(self.path, "r+") as file:
            if self.chance.random() < 0.7:
                for members, names in (file["g"], self.links), (file["g"].attrs, self.attributes):
                    for name in self.chance.sample(list(names), len(names)):
                        del members[name]
                    assert len(members) == 0
            del file["g"]
            file["later"] = np.arange(20_000)
        assert by_libhdf5(self.path)["/x"][0] == 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [*NEW_STYLE, "ours", "ours ordered"])
def test_both_libraries_take_turns(out, target, kind, seed):
    chance, form = random.Random(f"{kind} {seed}"), kind.replace("ours", "1.10")
    model = Model(target, FORMATS[form][1], chance, chance.choice([0, 7, 40, 150]))
    make(target, form, len(model.links), len(model.attributes))
    if "ours" in kind:
        copy(out, target)
    for growth in 0.9, 0.6, 0.1, 0.7:
        model.change_with_h5matrix(out, chance.choice([3, 40, 150]), growth)
        model.check()
        model.change_with_libhdf5(chance.choice([0, 5, 80]), chance.choice([0.2, 0.8]))
    model.add_with_old_libhdf5()
    model.change_with_h5matrix(out, 10, 0.8)
    model.check()
    check_with_old(target)
    assert by_h5matrix(out, target, target.with_name("content")) == by_libhdf5(target)
    model.take_apart()


def test_the_colliding_names_collide():
    hashes = [lookup3(name.encode()) for name in COLLIDING]
    assert hashes[::2] == hashes[1::2]


@pytest.mark.parametrize("seed", SEEDS)
def test_trees_gain_and_lose_levels(out, target, seed):
    make(target, "1.10 ordered", 9, 9)
    model, depths = Model(target, True, random.Random(seed), 9), []
    for count, growth in (2400, 1), (500, 0.5), (3000, 0), (300, 1):
        model.change_with_h5matrix(out, count, growth)
        model.check()
        # The header of the index of link names has the depth after its sizes.
        content = target.read_bytes()
        depths.append(content[content.index(b"BTHD\0\5") + 12])
    assert depths[0] == 2 > depths[2]
    model.take_apart()


def test_a_heap_outgrows_the_direct_blocks_of_its_root(out, target):
    """Each library adds indirect blocks, and goes on in those of the other."""
    make(target, "1.10", 9)
    names = [f"m{number}" for number in range(9)]
    for turn in range(6):
        added = [f"{turn} {number} ".ljust(3000, "x") for number in range(130)]
        if turn % 3 == 1:
            with h5py.File(target, "r+") as file:
                file["g"].update({name: file["x"] for name in added})
                for name in added[100:]:
                    del file["g"][name]
            names += added[:100]
            continue
        out.open(target)
        for number, name in enumerate(added):
            out.hard_link(f"/g/{name}", "/x")
            if number % 9 == 0:
                out.checkpoint_without_sync()
        out.commit_without_sync()
        names += added
    model = Model(target, False, random.Random(1), 0)
    model.links = dict.fromkeys(names)
    model.check()
    check_with_old(target)
    model.take_apart()


def growth_per_checkpoint(out, path, count, change):
    size, inodes = path.stat().st_size, []
    out.open(path)
    for number in range(count):
        change(number)
        out.checkpoint_without_sync()
        inodes.append(path.stat().st_ino)
    out.drop()
    assert len(set(inodes)) == 1
    return (path.stat().st_size - size) / count


@pytest.mark.parametrize("kind", ["1.10", "1.10 ordered"])
def test_each_new_member_takes_little_space(out, target, kind):
    make(target, kind)
    assert growth_per_checkpoint(out, target, 150, lambda number: out.write(f"/g/{number}", np.ones(16))) < 1500
    with h5py.File(target) as file:
        assert sorted(map(int, file["g"])) == list(range(150))


@pytest.mark.parametrize("kind", ["old", "1.10", "1.10 ordered"])
@pytest.mark.parametrize(("present", "is_new"), [(3, False), (300, False), (300, True)])
def test_each_attribute_takes_little_space(out, target, kind, present, is_new):
    def change(number):
        out.attribute("/g", f"n{number if is_new else number % 2}", np.array(number))

    make(target, kind, attributes=present)
    assert growth_per_checkpoint(out, target, 150, change) < (200 if present == 3 else 1100)
    with h5py.File(target) as file:
        attributes = dict(file["g"].attrs)
    expected = {f"n{number if is_new else number % 2}": number for number in range(150)}
    assert attributes == expected | {f"m{number}": number for number in range(present)}
    check_with_old(target)


@pytest.mark.parametrize("is_ours", [False, True])
def test_one_change_to_a_large_group_writes_a_few_kilobytes(out, faulty, target, is_ours):
    count, record = int(os.environ.get("H5MATRIX_MEMBERS", 10_000)), target.with_name("record")
    make(target, "1.10 ordered", count)
    if is_ours:
        copy(out, target)
    written = []
    for change in [
        ("soft_link", "/g/first", "/x"),
        ("soft_link", "/g/second", "/x"),
        ("delete", "/g/m5"),
        ("rename", "/g/m777", "/g/moved"),
    ]:
        record.write_bytes(b"")
        with faulty(RECORD=str(record), WATCHED=str(target)) as writer:
            writer.open(target)
            writer.call(*change)
            writer.commit()
        written.append(sum(len(call.data) for call in read_calls(record) if call.kind == WRITE))
    # In libhdf5's heap, the first addition starts a block of our own.
    assert written[0] < (12_000 if is_ours else 80_000) and max(written[1:]) < 20_000
    with h5py.File(target) as file:
        assert list(file["g"])[-3:] == ["first", "second", "moved"] and len(file["g"]) == count + 1


@pytest.mark.parametrize("present", [2, 20])
def test_creation_numbers_start_over_when_they_run_out(out, target, present):
    make(target, "1.10 ordered", attributes=present)
    content = bytearray(target.read_bytes())
    header = next(
        each
        for each in checked_structures(content, b"OHDR")
        if b"\0\3%c\0" % present in content[each.start : each.stop]
    )
    # This is the counter of the attribute info message.
    struct.pack_into("<H", content, content.index(b"\0\3%c\0" % present, header.start) + 2, 0xFFFC)
    seal(content, header)
    target.write_bytes(content)
    growth_per_checkpoint(out, target, 6, lambda number: out.attribute("/g", "m0", np.array(number)))
    with h5py.File(target, "r+") as file:
        file["g"].attrs["last"] = 1
        assert list(file["g"].attrs) == [*(f"m{number}" for number in range(1, present)), "m0", "last"]
        assert file["g"].attrs["m0"] == 5


def test_a_heap_with_filters_is_rebuilt_once(out, target):
    with create(target, *FORMATS["1.10"]) as file:
        creation = h5p.create(h5p.GROUP_CREATE)
        call("H5Pset_deflate", creation, 6)
        group = h5py.Group(h5g.create(file.id, b"g", gcpl=creation))
        group.update({f"m{number}": h5py.SoftLink("/") for number in range(500)})
    assert growth_per_checkpoint(out, target, 50, lambda number: out.soft_link(f"/g/{number}", "/")) < 1500
    with h5py.File(target, "r+") as file:
        file["g/last"] = ONE
        assert len(list(file["g"])) == 551


def test_a_heap_whose_header_crosses_a_page_is_rebuilt_once(out, target):
    make(target, "1.10", 8)
    with h5py.File(target, "r+") as file:
        call("H5Fincrement_filesize", file.id, ctypes.c_uint64((-60 - target.stat().st_size) % PAGE))
        file["g/m8"] = file["x"]
    assert target.read_bytes().index(b"FRHP") % PAGE == PAGE - 60
    growth_per_checkpoint(out, target, 5, lambda number: out.soft_link(f"/g/{number}", "/x"))
    assert target.read_bytes().count(b"FRHP") == 2 and len(by_libhdf5(target)["/g"][2]) == 14


def seal(content, checked):
    struct.pack_into("<I", content, checked.stop, lookup3(content[checked.start : checked.stop]))


def checked_structures(content, signatures):
    """The ranges that a checksum follows."""
    for found in re.finditer(signatures, content):
        start = found.start()
        for end in range(start + 6, min(start + 700, len(content) - 4)):
            if lookup3(content[start:end]) == struct.unpack_from("<I", content, end)[0]:
                yield range(start, end)
                break


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_heaps_and_trees_give_errors(out, target, seed):
    chance, errors = random.Random(seed), 0
    make(target, "1.10 ordered", 60, 30)
    out.open(target)
    out.attribute("/g", "huge", np.zeros(600))
    out.soft_link("/g/ours", "/x")
    out.commit_without_sync()
    intact = target.read_bytes()
    structures = list(checked_structures(intact, b"FRHP|FHIB|BTHD|BTIN|BTLF"))
    structures += [each for each in structures if intact[each.start : each.start + 4] == b"FRHP"] * 4
    for _ in range(100):
        content, checked = bytearray(intact), chance.choice(structures)
        at, width = chance.choice(checked[4:]), chance.choice([1, 1, 2, 8])
        other = chance.choice(structures).start
        value = chance.choice([0, 1, 2**64 - 1, 2**64 - 2, other, content[at] + 1, chance.getrandbits(64)])
        content[at : at + width] = value.to_bytes(8, "little")[:width]
        seal(content, checked)
        target.write_bytes(content)
        try:
            out.open(target)
            for number in range(0, 30, 3):
                out.delete(f"/g/m{number}")
                out.delete_attribute("/g", f"m{number}")
            out.soft_link("/g/" + "n" * 3000, "/x")
            out.attribute("/g", "huge", np.ones(600))
            out.attribute("/g", "small", ONE)
            out.commit_without_sync()
        except WriterError as error:
            assert "target.h5: " in str(error)
            errors += 1
            out.drop()
    assert errors > 10
