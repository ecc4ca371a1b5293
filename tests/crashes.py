"""Rebuilds, from the calls that faults.c has recorded, the states in which a crash could have left a file.

A kill leaves every call up to some point. A loss of power leaves all that was synced, and any part of the rest. A write
reaches the disk in pages, each whole or not at all. A rename is certain only once the folder is synced.
"""

import itertools
import random
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

PAGE = 4096
WRITE, SET_LENGTH, SYNC, SYNC_FOLDER = range(4)
ENTRY = struct.Struct("5Q")
# With more changes than this since the last sync, only some of their subsets are tried.
MOST_COMBINED = 6
# So few states are never sampled, which covers every part of a switch of two pages.
ALWAYS_TRIED = 3


class Call(NamedTuple):
    """Files are known by their inodes, and `named` is the one with the destination's name, or 0."""

    kind: int
    file: int
    named: int
    offset: int
    data: bytes
    is_first: bool


class State(NamedTuple):
    """`content` is None if there is no file. The crash comes when `position` calls are made."""

    content: bytes | None
    position: int
    cause: str


def read_calls(record: Path) -> list[Call]:
    """A write is cut into pages, of which `is_first` marks the first."""
    calls = []
    with record.open("rb") as entries:
        while entry := entries.read(ENTRY.size):
            kind, file, named, offset, length = ENTRY.unpack(entry)
            data, starts = entries.read(length), [0, *range(PAGE - offset % PAGE, length, PAGE)]
            for start, end in itertools.pairwise([*starts, length]):
                calls.append(Call(kind, file, named, offset + start, data[start:end], start == 0))
    return calls


def changed(content: bytes, changes: Iterable[Call]) -> bytes:
    result = bytearray(content)
    for change in changes:
        result += bytes(max(0, change.offset - len(result)))
        result[change.offset : change.offset + len(change.data) if change.kind == WRITE else None] = change.data
    return bytes(result)


class Crashes:
    """`start` is the destination's content before the calls. At most `most` states of each sort come from the calls
    between two syncs, chosen by `chance`."""

    def __init__(self, start: bytes | None, calls: list[Call], chance: random.Random, most: int) -> None:
        self.calls, self.chance, self.most = calls, chance, most
        self.first = calls[0].named if calls else 1
        self.start = start or b""

    def kills(self) -> Iterator[State]:
        files = defaultdict(bytes, {self.first: self.start})
        for _, run in itertools.groupby(enumerate(self.calls), lambda each: each[1].kind >= SYNC):
            calls = dict(run)
            chosen = {max(calls), *self.some(list(calls))}
            for number, call in calls.items():
                if call.kind < SYNC:
                    files[call.file] = changed(files[call.file], [call])
                if number in chosen:
                    yield State(files[call.named] if call.named else None, number + 1, "a kill")

    def power_losses(self) -> Iterator[State]:
        """Whatever an earlier moment can leave, the last moment before the next sync can leave too."""
        synced, pending = defaultdict(bytes, {self.first: self.start}), defaultdict[int, list[Call]](list)
        names = {self.first}
        for position, call in enumerate([*self.calls, None]):
            if call and call.kind < SYNC:
                pending[call.file].append(call)
                continue
            names |= {call.named} if call else set()
            for file in sorted(names, key=lambda file: file != self.first):
                for kept in self.subsets(len(pending[file])):
                    content = changed(synced[file], (pending[file][number] for number in kept)) if file else None
                    yield State(content, position, f"a loss of power that keeps {kept} of {len(pending[file])}")
            if call and call.kind == SYNC:
                synced[call.file] = changed(synced[call.file], pending.pop(call.file, []))
            elif call:
                names = {call.named}

    def subsets(self, count: int) -> list[list[int]]:
        """All subsets of a few changes. Of many: each alone, all but each, and as many again by chance."""
        every = range(count)
        if count <= MOST_COMBINED:
            subsets = [list(kept) for size in range(1, count + 1) for kept in itertools.combinations(every, size)]
        else:
            subsets = [[one] for one in every] + [[other for other in every if other != one] for one in every]
            subsets += [[one for one in every if self.chance.random() < 0.5] for _ in every]
        return [[], *(subsets[number] for number in self.some(list(range(len(subsets)))))]

    def some(self, numbers: list[int]) -> list[int]:
        return (
            numbers if len(numbers) <= max(self.most, ALWAYS_TRIED) else sorted(self.chance.sample(numbers, self.most))
        )
