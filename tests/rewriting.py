"""Writes every dataset and attribute again from its type and values: rewriting.py H5MATRIX FOLDER...

Each HDF5 file below the folders must then give the same `dump --json`, and look the same to libhdf5 2.x, as far as that
can read the original. libhdf5 1.x must dump it if it dumps the original. Prints each fault, and then the counts.
"""

import json
import multiprocessing
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  (registers the filters)
import numpy as np
from driving import program
from h5py import h5r
from libhdf5 import address, selected
from old_libhdf5 import old_h5dump, run_h5dump

MOST_ELEMENTS = 20_000
# A path, with the name of an attribute or None.
Place = tuple[str, str | None]


def dump(command: str, path: Path) -> dict[Place, dict[str, Any]]:
    done = subprocess.run([command, "dump", "--json", "--limit", str(MOST_ELEMENTS), path], capture_output=True)
    found: dict[Place, dict[str, Any]] = {}
    for entry in map(json.loads, done.stdout.splitlines()):
        found |= {(entry["path"], name): each for name, each in entry.pop("attributes", {}).items()}
        found[entry["path"], None] = entry
    return found


def plain(value: Any, file: h5py.File, paths: dict[int, str]) -> Any:
    """What a `Value` keeps of it: floats as doubles, and text as UTF-8."""
    if isinstance(value, h5py.Reference):
        region = isinstance(value, h5py.RegionReference) and value and selected(h5r.get_region(value, file.id))
        return (paths.get(address(file[value])), region) if value else None
    if isinstance(value, str):
        value = value.encode(errors="surrogateescape")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if not isinstance(value, np.ndarray | np.generic):
        return value
    if value.dtype.names:
        return [plain(value[name], file, paths) for name in value.dtype.names]
    if value.dtype.kind in "OS":
        return [plain(each, file, paths) for each in value.flat]
    if value.dtype.kind in "fc":
        return np.where(np.isnan(value), np.nan, value).astype(complex).tobytes()
    return value.tobytes()


class View:
    """A file as libhdf5 sees it."""

    def __init__(self, path: Path, places: list[Place]) -> None:
        self.file = h5py.File(path)
        self.paths = {address(self.file[at]): at for at, name in places if name is None and at in self.file}

    def handle(self, path: str, name: str | None) -> Any:
        return self.file[path].id if name is None else self.file[path].attrs.get_id(name)

    def datatype(self, place: Place) -> Any:
        handle = self.handle(*place)
        return handle if isinstance(handle, h5py.h5t.TypeID) else handle.get_type()

    def values(self, place: Place) -> Any:
        path, name = place
        value = self.file[path][()] if name is None else self.file[path].attrs[name]
        return self.handle(*place).shape, plain(value, self.file, self.paths)


def compare_views(paths: list[Path], objects: list[Place], places: list[Place], results: Connection) -> None:
    old, new = (View(path, objects) for path in paths)
    for place in places:
        for aspect in View.datatype, View.values:
            try:
                expected = aspect(old, place)
            except Exception:
                break
            try:
                results.send((place, aspect.__name__, None if aspect(new, place) == expected else "another"))
            except Exception as error:
                results.send((place, aspect.__name__, repr(error)))


def views(paths: list[Path], objects: list[Place], places: list[Place]) -> Iterator[tuple[Place, str, str | None]]:
    """libhdf5 gets a process of its own, since some public files make it crash."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["rewriting"])
    results, sender = context.Pipe(duplex=False)
    process = context.Process(target=compare_views, args=(paths, objects, places, sender))
    process.start()
    sender.close()
    try:
        while True:
            yield results.recv()
    except EOFError:
        process.join()
    if process.exitcode:
        yield ("/", None), "process", f"status {process.exitcode}"


def old_dumps(path: Path) -> bool:
    try:
        run_h5dump(old_h5dump() or "true", path)
    except RuntimeError:
        return False
    return True


def check(command: str, source: Path, target: Path) -> tuple[Counter[str], list[str]]:
    """Gives the counts and the faults of one file."""
    before = dump(command, source)
    if not before:
        return Counter(["files that cannot be opened"]), []
    done = subprocess.run([program("rewrite"), source, target, str(MOST_ELEMENTS)], capture_output=True, text=True)
    if done.returncode:
        return Counter(), [done.stderr]
    notes = {(path, name): reason for path, name, reason in map(json.loads, done.stdout.splitlines())}
    counts, faults, after = Counter(["files", *notes.values()]), [], dump(command, target)
    whole = []
    for place, old in before.items():
        new = after.get(place, {})
        if notes.get(place) == "shortened":
            new["shape"] = old["shape"]
        elif place in notes:
            continue
        elif "type" in old or old.get("kind") == "datatype":
            whole.append(place)
            counts["attributes" if place[1] is not None else old["kind"] + "s"] += 1
        if new != old:
            faults.append(f"{place}: dumps {str(new)[:200]}, not {str(old)[:200]}")
    objects = [place for place, old in before.items() if old.get("kind") in ("group", "dataset", "datatype")]
    for place, aspect, fault in views([source, target], objects, whole):
        counts[f"libhdf5 compared {aspect}"] += 1
        faults += [f"{place}: libhdf5 gives {fault} {aspect}"] if fault else []
    if not old_dumps(target) and old_dumps(source):
        faults.append("libhdf5 1.x cannot dump it")
    return counts, faults


def check_folders(command: str, folders: list[Path]) -> tuple[Counter[str], list[str]]:
    sources = sorted(path for folder in folders for path in folder.rglob("*") if path.is_file() and h5py.is_hdf5(path))
    program("rewrite")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(multiprocessing.cpu_count()) as pool:
        targets = [Path(scratch, f"{number}.h5") for number in range(len(sources))]
        results = list(pool.map(check, [command] * len(sources), sources, targets))
    faults = [f"{source}: {fault}" for source, (_, own) in zip(sources, results, strict=True) for fault in own]
    return sum((counts for counts, _ in results), Counter()), faults


if __name__ == "__main__":
    totals, all_faults = check_folders(sys.argv[1], [Path(folder) for folder in sys.argv[2:]])
    print(*all_faults, *(f"{count:7} {what}" for what, count in sorted(totals.items())), sep="\n")
    sys.exit(bool(all_faults))
