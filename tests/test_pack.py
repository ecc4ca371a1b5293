"""Packing on disk: libhdf5, with no plug-in, must read back the same bits, from the narrowest type."""

import h5py
import numpy as np
import pytest
import scipy.sparse
from anndata.io import write_elem
from old_libhdf5 import old_h5dump, run_h5dump


def bits(*patterns):
    return np.array(patterns, "u8").view("f8")


# What a matrix holds beside small whole numbers, and the type that this leads to.
CASES = [
    ([127, -128], "int8"),
    ([255], "uint8"),
    ([255, -1], "int16"),
    ([-32768, 32767], "int16"),
    ([65535], "uint16"),
    ([65536], "float32"),
    ([0.5], "float32"),
    ([-0.0], "float32"),
    ([np.nan, np.inf, -np.inf], "float32"),
    ([2.0**-149, 2.0**53], "float32"),
    (bits(0xFFF8_1234_0000_0000), "float32"),
    ([2**24 + 1, -(2**31)], "int32"),
    ([2**32 - 1], "uint32"),
    ([2**32 - 1, -1], "float64"),
    ([2**24 + 1, np.nan], "float64"),
    ([2**53 - 1, 2**53, 2**53 + 2], "float64"),
    ([0.1], "float64"),
    ([5e-324], "float64"),
    ([1e300], "float64"),
    (bits(0x7FF8_0000_0000_0001), "float64"),
    (bits(0x7FF4_0000_0000_0000), "float64"),
]


def pack(h5matrix, folder, values, *flags):
    with h5py.File(folder / "in.h5", "w") as file:
        file["x"] = values
    printed = h5matrix("export", folder / "in.h5", "x", folder / "out.h5", "--pack", *flags).stdout
    return h5py.File(folder / "out.h5"), printed


@pytest.mark.parametrize("seed", range(len(CASES)))
def test_every_bit_comes_back_from_the_narrowest_type(h5matrix, tmp_path, seed):
    (odd_ones, dtype), random = CASES[seed], np.random.default_rng(seed)
    shape = [(65534, 3), (65535, 5), (65536, 20), (7, 9), (3, 200_000)][seed % 5]
    values = random.integers(0, 100, shape).astype("f8")
    values.flat[random.choice(values.size, len(odd_ones), replace=False)] = np.asarray(odd_ones, "f8")
    file, printed = pack(h5matrix, tmp_path, values)
    with file:
        data = file["data"]
        assert (data.dtype.name, data.compression) == (dtype, "gzip")
        assert data[()].astype("f8").tobytes() == values.tobytes()
    assert printed.startswith(f"/data is stored as {dtype} ")


def test_chunks_of_zeros_are_left_out_but_not_those_of_negative_zeros(h5matrix, tmp_path):
    values = np.zeros((4096, 1024))
    values[5, 5], values[4000, 7] = 3, -0.0
    file, _ = pack(h5matrix, tmp_path, values)
    with file:
        assert file["data"].id.get_num_chunks() == 2
        assert file["data"][()].astype("f8").tobytes() == values.tobytes()
    if program := old_h5dump():
        run_h5dump(program, "-d", "/data", "-b", "NATIVE", "-o", tmp_path / "raw", tmp_path / "out.h5")
        assert (tmp_path / "raw").read_bytes() == values.astype("f4").tobytes()


@pytest.mark.parametrize("form", ["csr", "csc"])
def test_a_vast_sparse_matrix_is_packed_without_visiting_its_zeros(h5matrix, tmp_path, form):
    rows, cols, values = [0, 70_000, 70_001, 199_999], [5, 29_999, 30_000, 99_999], [3.0, -300.0, 7.0, 1.0]
    with h5py.File(tmp_path / "in.h5", "w") as file:
        write_elem(file, "x", scipy.sparse.coo_matrix((values, (rows, cols))).asformat(form))
    h5matrix("export", tmp_path / "in.h5", "x", tmp_path / "out.h5", "--pack")
    with h5py.File(tmp_path / "out.h5") as file:
        data = file["data"]
        assert (data.shape, data.dtype.name) == ((200_000, 100_000), "int16")
        assert [data[at] for at in zip(rows, cols, strict=True)] == values
        assert data.id.get_num_chunks() <= 4
        assert [np.count_nonzero(data[row]) for row in rows] == [1] * 4


def test_shuffle_is_used_only_where_it_helps(h5matrix, tmp_path):
    random = np.random.default_rng(1)
    readings = np.round(random.uniform(20, 500, 200) + 4 * random.standard_normal((2000, 200)), 2)
    for values, is_shuffled in (readings, False), (random.standard_normal((2000, 200)), True):
        file, _ = pack(h5matrix, tmp_path, values)
        with file:
            assert file["data"].shuffle == is_shuffled
            assert file["data"][()].tobytes() == values.tobytes()
