"""Wherever a commit is cut short, the file has all of it or none, and both libraries can go on with it.

Each kind of commit runs once, and crashes.py rebuilds the states that a crash could leave. libhdf5 and h5matrix read
each, and the costlier judges get a seeded sample. H5MATRIX_SWEEP=full tries every state and gives it to every judge.
"""

import bisect
import contextlib
import functools
import hashlib
import itertools
import os
import random
import sys
from collections import Counter

import h5py
import numpy as np
import pytest
from commit_kinds import KINDS, rows
from content import by_h5matrix, by_libhdf5
from crashes import SYNC, Crashes, read_calls
from driving import WriterError
from old_libhdf5 import old_h5dump, run_h5dump

IS_FULL = os.environ.get("H5MATRIX_SWEEP") == "full"
CASES = [(name, form) for name, kind in KINDS.items() for form in (["own"] if kind.make else kind.formats)]


def at_the_ends(content, is_wanted):
    """The first and last two of the wanted paths, which bounds the work on a file with many objects."""
    paths = sorted(path for path, (_, _, body) in content.items() if is_wanted(body))
    return sorted({*paths[:2], *paths[-2:]})


def has_numbers(body):
    return len(body) == 2 and isinstance(body[1], int) and len(body[0]) > 0


def has_members(body):
    return all(isinstance(member, str) for member in body)


def go_on_with_libhdf5(path, content):
    """Splits and removes nodes of every tree, and frees space that it then uses again."""
    with h5py.File(path, "r+") as file:
        for dataset in map(file.get, at_the_ends(content, has_numbers)):
            count = len(dataset)
            dataset[count // 3] = 5
            dataset.attrs["later"] = np.arange(30)
            for name in [name for name in dataset.attrs if "a0" <= name < "a2"]:
                del dataset.attrs[name]
            if dataset.maxshape[0] != count:
                most = min(dataset.maxshape[0] or sys.maxsize, count + 14 * min(dataset.chunks[0], 10))
                for length in most, count // 3, count + 1:
                    known = len(dataset)
                    dataset.resize(length, axis=0)
                    dataset[known:] = length
                    file.flush()
        for group in map(file.get, at_the_ends(content, has_members)):
            added = [f"{start}{number}" for start in ["a", "m02", "m07", "z"] for number in range(3)]
            for name in added:
                group[name] = h5py.SoftLink("/")
            for name in [*added, *(name for name in group if "m02" <= name < "m09" and name not in added)]:
                del group[name]
            group.require_dataset("later", (3, 4), "f8")[:] = rows(3)


def delete_with_libhdf5(path, name):
    with h5py.File(path, "r+") as file:
        del file[name]
        for number in range(4):
            file[f"in the freed space {number}"] = rows(4**number)


def go_on_with_h5matrix(out, path, content):
    out.open(path)
    for name in at_the_ends(content, has_numbers):
        row = np.full([1, *content[name][2][0][1:]], 6.0)
        out.update(name)
        out.write_tile(name, [0] * row.ndim, row)
        if "/obs" in content:
            # One part of an AnnData cannot grow alone.
            continue
        try:
            out.extend(name)
        except WriterError as error:
            assert "cannot grow" in str(error)
        else:
            out.append_rows(name, row)
    for name in at_the_ends(content, has_members):
        out.write(f"{name}/m05 and more", rows(1))
    out.commit()
    out.drop_handles()


class Sweep:
    """One kind of commit in one format. Version n is the file after n of its commits."""

    def __init__(self, name, form, folder, faulty):
        self.kind, self.faulty, self.chance = KINDS[name], faulty, random.Random(f"{name} {form}")
        self.path, self.record, self.scratch = folder / "alone/file.h5", folder / "record", folder / "content"
        self.path.parent.mkdir()
        self.kind.prepare(self.path, form)
        self.record.write_bytes(b"")
        self.out = faulty(RECORD=str(self.record), WATCHED=str(self.path))
        self.versions, self.returns, self.synced = [self.get()], [0], [True]
        for commit in self.run(self.out):
            self.versions.append(self.get())
            self.returns.append(len(read_calls(self.record)))
            self.synced.append("without_sync" not in commit)
        self.calls, self.counts, self.seen = read_calls(self.record), Counter(), {}
        self.contents = [self.agreed(version) for version in self.versions]
        self.outcome = functools.cache(self.outcome)

    def run(self, out):
        out.call(self.kind.opens, self.path)
        for commit in self.kind.change(out):
            out.call(commit)
            yield commit
        out.drop()
        out.drop_handles()

    def get(self):
        return self.path.read_bytes() if self.path.exists() else None

    def put(self, state):
        self.path.unlink(missing_ok=True)
        if state is not None:
            self.path.write_bytes(state)

    def views(self, state):
        """What h5matrix and libhdf5 see."""
        self.put(state)
        return ({}, {}) if state is None else (by_h5matrix(self.out, self.path, self.scratch), by_libhdf5(self.path))

    def agreed(self, state):
        ours, theirs = self.views(state)
        assert ours == theirs
        return ours

    def some(self, items, count):
        items, count = list(items), 1 if self.kind.is_large else count
        return items if IS_FULL else self.chance.sample(items, min(count, len(items)))

    def crashes(self, start, calls, most):
        usual, full = (1, 6) if self.kind.is_large else (most, sys.maxsize)
        return Crashes(start, calls, self.chance, full if IS_FULL else usual)

    def states(self, calls):
        """Each state, with the versions that it may show."""
        kills = self.crashes(self.versions[0], calls, sys.maxsize).kills()
        for state in kills:
            yield state, self.allowed(state.position)
        for state in self.crashes(self.versions[0], calls, 4).power_losses():
            allowed = self.allowed(state.position)
            # A commit without a sync is safe once the next one has begun to wait for the disk.
            last_sync = max((at for at, call in enumerate(calls[: state.position]) if call.kind == SYNC), default=0)
            if self.synced[allowed[0]] or last_sync >= self.returns[allowed[0]]:
                yield state, allowed

    def allowed(self, position):
        returned = bisect.bisect_right(self.returns, position) - 1
        return [returned] if position == self.returns[returned] else [returned, returned + 1]

    def read(self, state, allowed):
        """Gives the version that h5matrix sees, and whether libhdf5 sees only a part of it."""
        key = state and hashlib.sha1(state).digest()
        if key not in self.seen:
            ours, theirs = self.views(state)
            assert ours in self.contents, differences(ours, self.contents[allowed[-1]])
            version = self.contents.index(ours)
            if theirs != ours:
                assert self.kind.is_in_parts, differences(theirs, ours)
                assert_objects_whole(theirs, self.contents)
            self.seen[key] = version, theirs != ours
        assert self.seen[key][0] in allowed
        return self.seen[key]

    def outcome(self, judge, version):
        return judge(self.versions[version], version)

    def dump(self, state, _):
        self.put(state)
        return old_h5dump() and run_h5dump(old_h5dump(), self.path), self.kind.load and self.kind.load(self.path)

    def take_over(self, state, _):
        """libhdf5 changes the file, which our writer must then leave as it is. Both go on, and libhdf5 deletes."""
        self.put(state)
        go_on_with_libhdf5(self.path, by_libhdf5(self.path))
        changed = self.get()
        content = self.agreed(changed)
        self.out.open(self.path)
        self.out.drop()
        assert self.get() == changed
        go_on_with_h5matrix(self.out, self.path, content)
        go_on_with_libhdf5(self.path, content)
        delete_with_libhdf5(self.path, min(set(content["/"][2]) - {"later"}))
        return content, self.agreed(self.get())

    def resume(self, state, version):
        """Our writer recovers the file and goes on."""
        self.put(state)
        go_on_with_h5matrix(self.out, self.path, self.contents[version])
        return self.agreed(self.get())

    def recover(self, state, version):
        """Gives the calls that the recovery makes."""
        self.put(state)
        self.record.write_bytes(b"")
        self.out.open(self.path)
        self.out.drop()
        calls = read_calls(self.record)
        assert self.read(self.get(), [version]) == (version, False)
        return calls

    def examine(self, state, allowed):
        """The costlier judges. Each must get from the state what it gets from the version that the state shows."""
        version, is_partial = self.read(state, allowed)
        if state is None:
            return
        self.counts["examined"] += 1
        dumped, taken_over = self.dump(state, version), self.take_over(state, version)
        if is_partial:
            assert dumped[1] in [self.outcome(self.dump, each)[1] for each in (0, 1)]
            old, new = (self.outcome(self.take_over, each) for each in (0, 1))
            for found, *expected in zip(taken_over, old, new, strict=True):
                assert_objects_whole(found, expected)
        else:
            assert dumped == self.outcome(self.dump, version)
            assert taken_over == self.outcome(self.take_over, version)
        assert self.resume(state, version) == self.outcome(self.resume, version)

        crashes = self.crashes(state, self.recover(state, version), 2)
        again = {crash.content: crash for crash in itertools.chain(crashes.kills(), crashes.power_losses())}
        fresh = [crash for crash in again.values() if hashlib.sha1(crash.content).digest() not in self.seen]
        for crash in self.chance.sample(fresh, min(len(fresh), 4 if IS_FULL else 2)):
            with noting(f"and {crash.cause} after {crash.position} calls of the recovery"):
                self.counts["in a recovery"] += 1
                self.read(crash.content, [version])
                self.recover(crash.content, version)

    def fail(self, fault, call):
        """Has one call fail, and checks that the file is as the error says."""
        self.put(self.versions[0])
        version = 0
        with self.faulty(FAULT=fault, FAULT_AT=str(call)) as out:
            try:
                for _ in self.run(out):
                    version += 1
            except WriterError as error:
                assert "file.h5: " in str(error) and (fault != "full" or "No space left" in str(error))
                version += "the change is made" in str(error)
                self.counts["failures"] += 1
        state = self.get()
        assert os.listdir(self.path.parent) == (["file.h5"] if state else [])
        if fault == "fail" and call == 1:
            assert state == self.versions[0]
        assert self.read(state, [version]) == (version, False) or fault == "full"


def differences(found, expected):
    return {
        path: (found.get(path), expected.get(path))
        for path in found | expected
        if found.get(path) != expected.get(path)
    }


def assert_objects_whole(content, versions):
    """Also, each object has as many names as its count says, or libhdf5 could free it while a name is left."""
    assert all(any(item == version.get(path) for version in versions) for path, item in content.items())
    names_and_counts = [{path: item[0] for path, item in each.items()} for each in [content, *versions]]
    assert names_and_counts[0] in names_and_counts[1:]


@contextlib.contextmanager
def noting(circumstance):
    try:
        yield
    except Exception as error:
        raise AssertionError(circumstance) from error


@pytest.fixture
def sweep(name, form, tmp_path, faulty):
    sweep = Sweep(name, form, tmp_path, faulty)
    with sweep.out:
        yield sweep


@pytest.mark.parametrize(("name", "form"), CASES)
def test_each_state_has_all_of_a_commit_or_none(sweep, record_property):
    assert all(old != new for old, new in itertools.pairwise(sweep.contents))
    assert len({call.named for call in sweep.calls}) == 1 + sweep.kind.renames
    found = {}
    for state, allowed in sweep.states(sweep.calls):
        circumstance = f"{state.cause} after {state.position} calls"
        with noting(circumstance):
            sweep.read(state.content, allowed)
        found[state.content] = circumstance, allowed
    assert all(version in found for version in sweep.versions[1:]), "the record lacks a call"

    partial = [state for state, (_, allowed) in found.items() if sweep.read(state, allowed)[1]]
    assert bool(partial) == sweep.kind.is_in_parts
    # A state that has not yet changed the old part of the file has little to show.
    touched = [state for state in found if not any(old and state and state.startswith(old) for old in sweep.versions)]
    for state in dict.fromkeys(sweep.some(partial, 1) + sweep.some(found if IS_FULL else touched, 3)):
        with noting(found[state][0]):
            sweep.examine(state, found[state][1])

    calls = range(1, 1 + sum(call.is_first for call in sweep.calls), 73 if sweep.kind.is_large else 1)
    for fault, call in sweep.some(itertools.product(["fail", "full"], calls), 8):
        with noting(f"fault '{fault}' at call {call}"):
            sweep.fail(fault, call)
    record_property("counts", dict(sweep.counts, states=len(found), read=len(sweep.seen)))


@pytest.mark.parametrize(("name", "form"), [("delete_move_and_link", "old")])
def test_the_sweep_finds_any_sync_that_is_missing(sweep):
    syncs = [at for at, call in enumerate(sweep.calls[: sweep.returns[1]]) if call.kind == SYNC]
    assert len(syncs) == 7
    for at in syncs:
        # A sync of another file keeps the positions of the calls.
        calls = [call._replace(file=0) if number == at else call for number, call in enumerate(sweep.calls)]
        with pytest.raises((AssertionError, WriterError, KeyError, OSError, RuntimeError)):
            for state in Crashes(sweep.versions[0], calls[: sweep.returns[1]], sweep.chance, 100).power_losses():
                if state.position > at:
                    sweep.read(state.content, sweep.allowed(state.position))


@pytest.mark.parametrize(("name", "form"), [("start_a_new_file", "own")])
def test_a_synced_commit_keeps_the_name_that_an_earlier_writer_did_not_sync(sweep):
    sweep.put(None)
    sweep.record.write_bytes(b"")
    for name, commit in ("/a", "commit_without_sync"), ("/b", "commit"):
        sweep.out.open(sweep.path)
        sweep.out.write(name, rows(1))
        sweep.out.call(commit)
    calls, expected = read_calls(sweep.record), sweep.agreed(sweep.get())
    last = [state for state in Crashes(None, calls, sweep.chance, 100).power_losses() if state.position == len(calls)]
    assert last and all(sweep.agreed(state.content) == expected for state in last)


@pytest.mark.parametrize(("name", "form"), [("extend_plain", "old")])
def test_a_recovery_takes_back_the_rows_beyond_the_shape(sweep):
    for state in Crashes(sweep.versions[0], sweep.calls, sweep.chance, 100).kills():
        sweep.recover(state.content, sweep.read(state.content, sweep.allowed(state.position))[0])
        with h5py.File(sweep.path, "r+") as file:
            count = len(file["log"])
            file["log"].resize(400, axis=0)
            assert (file["log"][count:] == -1).all()
