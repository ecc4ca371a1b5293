"""Writers that fail, lack locks or have a reader beside them. test_crashes.py sweeps each kind of commit."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from driving import Driver, DriverDied, WriterError
from libhdf5 import FORMATS, check_with_old, create, snapshot

X = np.arange(3000.0).reshape(1000, 3)


def replace(writer, path):
    writer.create(path)
    writer.write("/plain", X)
    writer.write("/chunked", X, chunks=[250, 3], gzip=1)
    writer.attribute("/plain", "unit", np.array("m"))
    writer.commit()


@pytest.mark.parametrize("fault", ["fail", "full", "kill"])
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
    with faulty(NO_LOCKS="1") as writer, h5py.File(path):
        writer.append(path)
        writer.write("/x", X)
        writer.commit()
    assert "./x" in snapshot(path)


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
