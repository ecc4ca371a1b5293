"""The command on files that libhdf5 has open for writing, here in the test's own process."""

import shutil

import h5py
import numpy as np
import pytest

MARKED = "the file is marked as open for writing"


@pytest.mark.parametrize("swmr", [False, True])
def test_a_marked_file_is_read_with_one_warning(h5matrix, tmp_path, swmr):
    path, out = tmp_path / "live.h5", tmp_path / "out.npy"
    with h5py.File(path, "w", libver="latest") as file:
        x = file.create_dataset("x", (1000,), "f8", chunks=(100,))
        if swmr:
            file.swmr_mode = True
        x[:100] = 1
        file.flush()
        for arguments in ("ls", "-v", path), ("dump", path), ("export", path, "x", out):
            (warning,) = h5matrix(*arguments).stderr.splitlines()
            assert warning.startswith(f"h5matrix: warning: {path}: {MARKED}")
            assert ("SWMR" in warning) == swmr
        np.testing.assert_array_equal(np.load(out)[:, 0], x)
    assert h5matrix("ls", path).stderr == ""


def test_a_file_whose_writer_died_is_read_with_a_warning_where_libhdf5_refuses(h5matrix, tmp_path):
    left, out = tmp_path / "left.h5", tmp_path / "out.npy"
    with h5py.File(tmp_path / "live.h5", "w", libver="latest") as file:
        x = file.create_dataset("x", (1000,), "f8", chunks=(100,))
        x[:100] = 1
        file.flush()
        x[100:] = 1
        shutil.copy(file.filename, left)
    with pytest.raises(OSError, match="already open for write"):
        h5py.File(left)
    assert f"{left}: {MARKED}, so values may be missing" in h5matrix("export", left, "x", out).stderr
    np.testing.assert_array_equal(np.load(out)[:, 0], np.arange(1000) < 100)
    assert MARKED in h5matrix("copy", left, "x", tmp_path / "copy.h5", "x").stderr


def test_a_growing_virtual_source_is_read_and_warned_of_once(h5matrix, tmp_path):
    layout = h5py.VirtualLayout((1,), "f8", maxshape=(None,))
    layout[: h5py.h5s.UNLIMITED] = h5py.VirtualSource("live.h5", "x", (1,), maxshape=(None,))[: h5py.h5s.UNLIMITED]
    with h5py.File(tmp_path / "view.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    with h5py.File(tmp_path / "live.h5", "w", libver="latest") as file:
        x = file.create_dataset("x", data=np.arange(10.0), maxshape=(None,))
        file.swmr_mode = True
        file.flush()
        (warning,) = h5matrix("export", tmp_path / "view.h5", "x", tmp_path / "out.npy").stderr.splitlines()
        assert warning.startswith(f"h5matrix: warning: live.h5: {MARKED}")
        np.testing.assert_array_equal(np.load(tmp_path / "out.npy")[:, 0], x)


def test_a_chunk_that_is_being_filled_may_end_beyond_the_file(h5matrix, tmp_path):
    path = tmp_path / "live.h5"
    with h5py.File(path, "w", libver="latest", rdcc_nbytes=0) as file:
        x = file.create_dataset("x", (0,), "f8", maxshape=(None,), chunks=(1 << 16,), fill_time="never")
        file.swmr_mode = True
        x.resize(((1 << 16) + 10,))
        x[:] = np.arange(len(x))
        x.flush()
        last = x.id.get_chunk_info(1)
        assert last.byte_offset + last.size > path.stat().st_size
        h5matrix("export", path, "x", tmp_path / "out.npy")
        np.testing.assert_array_equal(np.load(tmp_path / "out.npy")[:, 0], x)
