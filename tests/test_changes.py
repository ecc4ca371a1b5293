"""What a program can rely on when it changes a file: refusals, readers that use libhdf5, and cost."""

import re
import struct
import sys
import threading
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest
from driving import Driver, WriterError
from libhdf5 import FORMATS, check_with_old, create, link_count
from systems import needs_locking_libhdf5

ROWS = np.arange(160.0).reshape(10, 16)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "file.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("log", data=ROWS, maxshape=(None, 16), chunks=(64, 16), compression=1)
    return path


def read(path, name="log"):
    with h5py.File(path) as file:
        return file[name][...]


def test_a_logger_goes_on_after_it_is_killed(tmp_path):
    path = tmp_path / "log.h5"
    for run in range(3):
        with Driver() as out:
            out.open(path)
            out.extend("/log") if run else out.stream("/log", [None, [16]], gzip=4)
            out.append_rows("/log", ROWS + run)
            out.checkpoint()
            out.append_rows("/log", np.zeros((20_000, 16)))
            out.process.kill()
    assert np.array_equal(read(path), np.concatenate([ROWS, ROWS + 1, ROWS + 2]))
    check_with_old(path)


@pytest.mark.parametrize(
    ("call", "name", "message"),
    [
        ("extend", "fixed", "InvalidArgument: .*cannot grow beyond its 10 rows; to add rows, write it again"),
        ("extend", "full", "InvalidArgument: .*cannot grow beyond its 10 rows"),
        ("extend", "scalar", "InvalidArgument: .*no axis"),
        ("extend", "sz", r"Unsupported: .*filter 32017 \(sz\) is not supported"),
        ("update", "virtual", "Unsupported: .*it is virtual"),
        ("update", "external", "Unsupported: .*other files"),
        ("update", "group", "WrongKind: "),
        ("update", "missing", "NotFound: "),
        ("delete", "missing", "NotFound: "),
    ],
)
def test_a_refused_call_changes_nothing(out, path, call, name, message):
    with h5py.File(path, "r+") as file:
        file["fixed"], file["scalar"] = ROWS, 1.0
        file.create_dataset("full", data=ROWS, chunks=True)
        file.create_dataset("sz", data=ROWS, maxshape=(None, 16), **hdf5plugin.SZ(absolute=0.1))
        file.create_virtual_dataset("virtual", h5py.VirtualLayout((2, 2), float))
        file.create_dataset("external", (2,), float, external=[("raw", 0, 16)])
        file.create_group("group")
    before = path.read_bytes()
    out.open(path)
    with pytest.raises(WriterError, match=message) as raised:
        out.call(call, f"/{name}")
    assert f"file.h5: /{name}: " in str(raised.value)
    out.commit()
    assert path.read_bytes() == before


def test_refused_rows_and_tiles_lose_nothing(out, path):
    with h5py.File(path, "r+") as file:
        file.create_dataset("small", (0, 16), "u1", maxshape=(25, 16), chunks=(2, 16))
    out.open(path)
    out.extend("/small")
    out.update("/small")
    out.append_rows("/small", ROWS)
    for call, message in [
        (("append_rows", "/small", ROWS * 2), "Conversion: .*/small: .*256"),
        (("append_rows", "/small", ROWS[:, :3]), "InvalidArgument: .*shape"),
        (("append_rows", "/small", np.zeros((16, 16))), "OutOfRange: .*26 rows are more than the 25"),
        (("write_tile", "/small", [0, 0], ROWS / 2), "Conversion: .*0.5"),
        (("write_tile", "/small", [1, 0], ROWS), "OutOfRange: "),
    ]:
        with pytest.raises(WriterError, match=message):
            out.call(*call)
    out.append_rows("/small", ROWS + 1)
    out.commit()
    assert np.array_equal(read(path, "small"), np.concatenate([ROWS, ROWS + 1]))


@pytest.mark.parametrize(
    "filters",
    [{"shuffle": True}, {"shuffle": True, "compression": "lzf"}, hdf5plugin.Bitshuffle(cname="none")],
    ids=["shuffle", "shuffle and lzf", "bitshuffle"],
)
def test_libhdf5_can_store_our_chunks_again_at_the_same_length(out, path, filters):
    """It keeps the chunk's mask then, so that must be the one which it would have given."""
    noise = np.random.default_rng(0).integers(0, 2**32, (2, 1024)).astype("u4")
    with h5py.File(path, "r+") as file:
        file.create_dataset("noise", (0,), "u4", maxshape=(None,), chunks=(512,), **filters)
    out.open(path)
    out.extend("/noise")
    for rows in np.split(noise[0, :1000], [700, 800]):
        out.append_rows("/noise", rows)
        out.checkpoint_without_sync()
    out.commit()
    assert np.array_equal(read(path, "noise"), noise[0, :1000])
    with h5py.File(path, "r+") as file:
        file["noise"].resize([1024])
        file["noise"][:] = noise[1]
    assert np.array_equal(read(path, "noise"), noise[1])


def test_a_shared_dataspace_changes_for_one_dataset_only(out, path):
    with create(path, *FORMATS["old shared"]) as file:
        for name in "abc":
            file.create_dataset(name, data=ROWS, maxshape=(None, 16))
    out.open(path)
    for name in ["/a", "/c"]:
        out.extend(name)
        out.append_rows(name, ROWS)
    out.commit()
    assert [len(read(path, name)) for name in "abc"] == [20, 10, 20]
    check_with_old(path)


def test_libhdf5_can_add_to_a_header_of_short_messages(out, path):
    with create(path, *FORMATS["old 4-byte addresses"]) as file:
        file.attrs["a"] = 1
    out.open(path)
    out.delete_attribute("/", "a")
    out.commit()
    with h5py.File(path, "r+") as file:
        file["x"], file.attrs["b"] = ROWS, ROWS
    assert np.array_equal(read(path, "x"), ROWS)


def test_a_matrix_can_be_extended_by_the_writer_that_wrote_it(out, path, tmp_path):
    out.open(tmp_path / "new.h5")
    out.write_matrix("/fixed", [path, "/log"])
    out.write_matrix("/log", [path, "/log"], max_shape=[None, 16])
    with pytest.raises(WriterError, match="cannot grow"):
        out.extend("/fixed")
    out.extend("/log")
    out.append_rows("/log", ROWS + 1)
    out.commit()
    assert np.array_equal(read(tmp_path / "new.h5"), np.concatenate([ROWS, ROWS + 1]))


def test_a_damaged_chunk_shape_is_refused(out, path):
    path.write_bytes(path.read_bytes().replace(struct.pack("<3I", 64, 16, 8), struct.pack("<3I", 64, 1 << 22, 8)))
    out.open(path)
    with pytest.raises(WriterError, match="Corrupt: .*/log: its chunks exceed"):
        out.extend("/log")


def test_an_index_key_that_crosses_a_page_needs_no_copy_of_the_file(out, path):
    values = np.arange(20_000) % 100
    with create(path, *FORMATS["old ranks"]) as file:
        dataset = file.create_dataset("x", values.shape, "u1", chunks=(1,))
        for start in range(0, len(values), 1000):
            # This leaves the nodes that follow at odd addresses.
            file[f"odd {start}"] = np.ones(4099, "u1")
            dataset[start : start + 1000] = values[start : start + 1000]
            file.flush()
    content, inode = path.read_bytes(), path.stat().st_ino
    # A leaf has a header of 24 bytes, and 32 for each chunk. Its last key starts with a size and a mask.
    bounds = [leaf.start() + 24 + 32 * leaf[1][0] + 8 for leaf in re.finditer(b"TREE\1\0(.)", content)]
    rows = [struct.unpack_from("<Q", content, at)[0] for at in bounds if at % 4096 > 4088]
    assert len(rows) > 1
    out.open(path)
    out.update("/x")
    for row in rows:
        for at in [0, row]:
            values[at] += 1
            out.write_tile("/x", [at], values[at : at + 1])
        out.checkpoint_without_sync()
        assert path.stat().st_ino == inode
    out.commit()
    assert np.array_equal(read(path, "x"), values)


def test_a_few_cells_of_long_contiguous_rows_cost_little(out, path):
    with h5py.File(path, "r+") as file:
        file.create_dataset("wide", (100, 1_000_003), float)[-1, -1] = 1
    out.open(path)
    out.update("/wide")
    for corner in [[3, 5], [70, 1_000_002]]:
        out.write_tile("/wide", corner, ROWS[1:2, :1])
    out.commit()
    with h5py.File(path) as file:
        assert file["wide"][3, 4:7].tolist() == [0, 16, 0] and file["wide"][70, -2:].tolist() == [0, 16]
    if (counters := Path(f"/proc/{out.process.pid}/io")).exists():
        assert int(counters.read_text().split()[3]) < 1 << 20


def test_references_and_writers_follow_a_move(out, path):
    with h5py.File(path, "r+") as file:
        file.attrs["reference"] = file["log"].ref
    out.open(path)
    out.extend("/log")
    out.append_rows("/log", ROWS)
    out.rename("/log", "/old/log")
    out.hard_link("/again", "/old/log")
    with pytest.raises(WriterError, match="InvalidArgument: .*into itself"):
        out.rename("/old", "/old/older/old")
    out.checkpoint()
    out.append_rows("/log", ROWS)
    out.checkpoint()
    with h5py.File(path) as file:
        log = file[file.attrs["reference"]]
        assert log == file["again"] == file["old/log"] and len(log) == 30 and link_count(log) == 2
    out.delete("/old")
    out.delete("/again")
    out.checkpoint()
    with pytest.raises(WriterError, match="Closed: .*deleted"):
        out.append_rows("/log", ROWS)


@needs_locking_libhdf5
def test_a_checkpoint_waits_for_a_reader_and_loses_nothing(out, path):
    out.open(path)
    out.extend("/log")
    out.set_lock_timeout(0.01)
    with h5py.File(path) as reader:
        out.append_rows("/log", ROWS + 1)
        with pytest.raises(WriterError, match="Locked: .*file.h5: .*has the file open"):
            out.checkpoint()
        assert np.array_equal(reader["log"], ROWS)
        out.set_lock_timeout(100)
        checkpoint = threading.Thread(target=out.checkpoint)
        checkpoint.start()
    checkpoint.join()
    assert np.array_equal(read(path), np.concatenate([ROWS, ROWS + 1]))


@needs_locking_libhdf5
def test_writers_exclude_each_other_between_checkpoints(out, path):
    out.open(path)
    out.group("/g")
    out.checkpoint()
    with pytest.raises(BlockingIOError):
        h5py.File(path, "r+")
    with Driver() as second:
        # macOS has only the lock that the writer shares with readers, which `create` cannot tell from theirs.
        for start in ["open", "append"] + ["create"] * (sys.platform != "darwin"):
            with pytest.raises(WriterError, match="Locked: .*another writer"):
                second.call(start, path)


def test_of_two_writers_that_start_the_same_file_one_fails(out, tmp_path):
    path = tmp_path / "new.h5"
    with Driver() as second:
        for writer, name in [(out, "/first"), (second, "/second")]:
            writer.open(path)
            writer.write(name, ROWS)
        out.commit()
        with pytest.raises(WriterError, match="new.h5"):
            second.commit()
    assert np.array_equal(read(path, "first"), ROWS)


@pytest.mark.parametrize("options", [{}, {"gzip": 1, "shuffle": True}], ids=["plain", "gzip"])
def test_a_log_takes_little_more_than_its_rows(out, tmp_path, options):
    path, rows = tmp_path / "log.h5", np.random.default_rng(0).integers(2**45, size=(600, 10, 16))
    for run in np.split(rows, 3):
        is_new = not path.exists()
        out.open(path)
        out.stream("/log", [None, [16]], chunks=[512, 16], **options) if is_new else out.extend("/log")
        for block in run:
            out.append_rows("/log", block)
            out.checkpoint_without_sync()
        out.commit()
    assert np.array_equal(read(path), rows.reshape(-1, 16)) and path.stat().st_size < 1.4 * rows.nbytes


@pytest.mark.parametrize("storage", [{}, {"chunks": (100, 100), "compression": 1}], ids=["contiguous", "chunked"])
def test_a_tile_that_is_rewritten_again_and_again_reuses_its_space(out, path, storage):
    numbers = np.random.default_rng(0)
    values = numbers.integers(2**45, size=(300, 300))
    with h5py.File(path, "r+") as file:
        file.create_dataset("grid", data=values, **storage)
    size = path.stat().st_size
    for _ in range(40):
        values[90:110, 150:170] = tile = numbers.integers(2**45, size=(20, 20))
        out.open(path)
        out.update("/grid")
        out.write_tile("/grid", [90, 150], tile)
        out.commit_without_sync()
    assert np.array_equal(read(path, "grid"), values) and path.stat().st_size < 3 * size
