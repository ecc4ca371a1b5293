"""Whatever goes wrong while a file is added to or replaced, it holds its old content or its new."""

import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
from driving import Driver, DriverDied, WriterError
from libhdf5 import FORMATS, check_with_old, create, snapshot

X = np.arange(3000.0).reshape(1000, 3)


@pytest.fixture(scope="session")
def faulty(tmp_path_factory):
    """Starts a writer with faults.c preloaded."""
    if sys.platform != "linux":
        pytest.skip("faults are injected through Linux's LD_PRELOAD")
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("faults.c"), "-ldl"], check=True)
    return lambda **settings: Driver(os.environ | {"LD_PRELOAD": str(library)} | settings)


def change(writer, path, groups):
    writer.append(path)
    for group in groups:
        writer.write(f"{group}/x", X, replace=True)
        writer.write(f"{group}/chunked", X, chunks=[500, 3], gzip=1, replace=True)
        writer.attribute(f"{group}/x", "unit", np.array("m"))
    writer.commit()


@pytest.mark.parametrize("fault", ["fail", "full", "kill", "tear"])
@pytest.mark.parametrize("groups", [["/"], ["/g"], ["/", "/g"]], ids=str)
@pytest.mark.parametrize("kind", ["old user block", "1.10 ordered"])
def test_each_write_goes_wrong_in_turn(out, faulty, tmp_path, kind, groups, fault):
    path = tmp_path / "file.h5"
    with create(path, *FORMATS[kind]) as file:
        for name in "abcdefghijx":
            file[f"g/{name}"] = [1]
        file["x"] = [2]
    original, old = path.read_bytes(), snapshot(path)
    change(out, path, groups)
    complete, new = path.read_bytes(), snapshot(path)
    outcomes = []
    for call in itertools.count(1):
        path.write_bytes(original)
        with faulty(FAULT=fault, FAULT_AT=str(call)) as writer:
            try:
                change(writer, path, groups)
                allowed = [new]
            except DriverDied:
                allowed = [old, new]
            except WriterError as error:
                assert "file.h5: " in str(error)
                allowed = [new if "the change is made" in str(error) else old]
        if allowed == [new] and path.read_bytes() == complete and call > 16:
            break
        found = snapshot(path)
        outcomes.append(found == new)
        assert found in allowed, call
        if fault == "fail" and call < 5:
            assert path.read_bytes() == original
        if fault in ("fail", "full"):
            assert os.listdir(tmp_path) == ["file.h5"]
        check_with_old(path)
        change(out, path, groups)
        assert snapshot(path) == new
        with h5py.File(path, "r+") as file:
            file["later"] = file["g/later"] = X
    assert outcomes == sorted(outcomes) and outcomes.count(False) >= 7


def replace(writer, path):
    writer.create(path)
    writer.write("/plain", X)
    writer.write("/chunked", X, chunks=[250, 3], gzip=1)
    writer.attribute("/plain", "unit", np.array("m"))
    writer.commit()


@pytest.mark.parametrize("fault", ["fail", "full", "kill", "tear"])
@pytest.mark.parametrize("old", [None, b"the old file"])
def test_each_write_of_a_new_file_goes_wrong_in_turn(out, faulty, tmp_path, old, fault):
    path = tmp_path / "file.h5"
    replace(out, path)
    new = path.read_bytes()
    for call in itertools.count(1):
        for leftover in tmp_path.iterdir():
            leftover.unlink()
        if old:
            path.write_bytes(old)
        with faulty(FAULT=fault, FAULT_AT=str(call)) as writer:
            try:
                replace(writer, path)
                break
            except DriverDied:
                allowed = [old, new]
            except WriterError as error:
                assert "file.h5: " in str(error) and (fault != "full" or "No space left" in str(error))
                writer.drop()
                assert os.listdir(tmp_path) == (["file.h5"] if old else [])
                allowed = [old]
        assert (path.read_bytes() if path.exists() else None) in allowed, call
    assert call > 3 and path.read_bytes() == new and os.listdir(tmp_path) == ["file.h5"]


def test_a_file_system_without_locks(faulty, tmp_path):
    path = tmp_path / "file.h5"
    h5py.File(path, "w").close()
    with faulty(FAULT="fail", FAULT_AT="0", NO_LOCKS="1") as writer, h5py.File(path):
        change(writer, path, ["/"])
    assert "./chunked" in snapshot(path)


@pytest.mark.parametrize("kind", ["old", "1.10 ordered"])
def test_a_reader_sees_no_error_during_1000_appends(out, tmp_path, kind):
    path = tmp_path / "file.h5"
    with create(path, *FORMATS[kind]) as file:
        file.create_group("g")
    with Driver() as reader, ThreadPoolExecutor() as pool:
        reading = pool.submit(reader.read_until, path, "/999")
        try:
            for i in range(1000):
                groups = ["/g", "/g/new", "/"] if i % 100 == 50 else [["/", "/g", "/g/new"][i % 3]]
                out.append(path)
                for group in groups:
                    out.write(f"{group}/{i}", np.full(10, i))
                    if i % 7 == 0:
                        out.attribute(group, f"a{i % 11}", np.array(str(i)))
                out.commit_without_sync()
            reading.result(timeout=60)
        finally:
            reader.process.kill()
    check_with_old(path)
    with h5py.File(path) as file:
        assert len(file) + len(file["g"]) + len(file["g/new"]) == 1022
