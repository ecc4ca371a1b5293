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
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  (registers the filters)
import numpy as np
from driving import program
from h5py import h5r, h5t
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
    value = np.asarray(value)
    if value.dtype.names:
        return [plain(value[name], file, paths) for name in value.dtype.names]
    if value.dtype.kind in "OS":
        return [plain(each, file, paths) for each in value.flat]
    if value.dtype.kind in "fc":
        return np.where(np.isnan(value), np.nan, value).astype(complex).tobytes()
    return value.tobytes()


def describe(datatype: Any) -> Any:
    """Types compare as libhdf5 compares them, except that no reader cares which bytes a string is made of."""
    if isinstance(datatype, h5t.TypeStringID) and datatype.is_variable_str():
        return datatype.get_cset(), datatype.get_strpad()
    return datatype.encode()


def are_equal(old: Any, new: Any) -> bool:
    return bool(h5t.decode(old) == h5t.decode(new) if isinstance(old, bytes) and isinstance(new, bytes) else old == new)


def has_regions_in_a_sequence(datatype: Any, is_in_sequence: bool = False) -> bool:
    """h5py reads these into memory that it has not cleared, and frees what it finds there, which can crash it."""
    if isinstance(datatype, h5t.TypeCompoundID):
        members = map(datatype.get_member_type, range(datatype.get_nmembers()))
        return any(has_regions_in_a_sequence(member, is_in_sequence) for member in members)
    if isinstance(datatype, h5t.TypeVlenID | h5t.TypeArrayID):
        return has_regions_in_a_sequence(datatype.get_super(), is_in_sequence or isinstance(datatype, h5t.TypeVlenID))
    return is_in_sequence and datatype == h5t.STD_REF_DSETREG


def look(path: Path, objects: list[str], places: list[tuple[Place, str]], results: Connection) -> None:
    """Sends each of these types and values that libhdf5 can read."""
    with suppress(OSError), h5py.File(path) as file, np.errstate(all="ignore"):
        paths = {}
        for at in objects:
            with suppress(Exception):
                paths[address(file[at])] = at
        for (at, name), aspect in places:
            with suppress(Exception):
                handle = file[at].id if name is None else file[at].attrs.get_id(name)
                if aspect == "types":
                    found = describe(handle if isinstance(handle, h5t.TypeID) else handle.get_type())
                elif has_regions_in_a_sequence(handle.get_type()):
                    continue
                else:
                    found = handle.shape, plain(file[at][()] if name is None else file[at].attrs[name], file, paths)
                results.send((((at, name), aspect), found))


def view(path: Path, objects: list[str], places: list[tuple[Place, str]]) -> dict[tuple[Place, str], Any]:
    """libhdf5 gets a process of its own, since some public files make it crash."""
    if sys.platform == "win32":
        context = multiprocessing.get_context("spawn")
    else:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["h5py", "hdf5plugin", "concurrent.futures.thread", "json", "ctypes"])
    results, sender = context.Pipe(duplex=False)
    context.Process(target=look, args=(path, objects, places, sender)).start()
    sender.close()
    found = {}
    with results, suppress(EOFError):
        while True:
            key, found[key] = results.recv()
    return found


def old_dumps(path: Path, options: list[str]) -> bool:
    try:
        if program := old_h5dump():
            run_h5dump(program, *options, path)
    except RuntimeError:
        return False
    return True


def check(command: str, source: Path, target: Path) -> tuple[Counter[str], list[str]]:
    """Gives the counts and the faults of one file."""
    before = dump(command, source)
    if not before:
        return Counter(["files that cannot be opened"]), []
    target.parent.mkdir()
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
    objects = [path for (path, _), old in before.items() if old.get("kind") in ("group", "dataset", "datatype")]
    expected = view(source, objects, [(place, aspect) for place in whole for aspect in ("types", "values")])
    found = view(target, objects, list(expected))
    for key, seen in expected.items():
        counts[f"{key[1]} that libhdf5 compared"] += 1
        faults += [] if are_equal(seen, found.get(key)) else [f"{key[0]}: libhdf5 gives other {key[1]}"]
    # h5dump takes minutes to print a few megabytes of compounds.
    options = ["--header"] if target.stat().st_size > 1 << 18 else []
    is_for_old = not any("standard reference" in old.get("type", "") for old in before.values())
    if is_for_old and not old_dumps(target, options) and old_dumps(source, options):
        faults.append("libhdf5 1.x cannot dump it")
    return counts, faults


def check_folders(command: str, folders: list[Path]) -> tuple[Counter[str], list[str]]:
    sources = sorted(path for folder in folders for path in folder.rglob("*") if path.is_file() and h5py.is_hdf5(path))
    program("rewrite")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(multiprocessing.cpu_count()) as pool:
        targets = [Path(scratch, str(number), source.name) for number, source in enumerate(sources)]
        results = list(pool.map(check, [command] * len(sources), sources, targets))
    faults = [f"{source}: {fault}" for source, (_, own) in zip(sources, results, strict=True) for fault in own]
    return sum((counts for counts, _ in results), Counter()), faults


if __name__ == "__main__":
    totals, all_faults = check_folders(sys.argv[1], [Path(folder) for folder in sys.argv[2:]])
    print(*all_faults, *(f"{count:7} {what}" for what, count in sorted(totals.items())), sep="\n")
    sys.exit(bool(all_faults))
