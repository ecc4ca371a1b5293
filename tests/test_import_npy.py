"""`import` from .npy, which NumPy writes."""

import h5py
import numpy as np
import pytest
from importing import npy
from old_libhdf5 import old_h5dump, run_h5dump

# h5py itself mistakes the byte order of ">G".
NUMBERS = ["<G", *(order + code for code in "i2 i4 i8 u2 u4 u8 f2 f4 f8 g c8 c16".split() for order in "<>")]


def assert_holds(path, arrays):
    with h5py.File(path) as file:
        for name, array in arrays.items():
            assert (file[name].dtype, file[name].shape) == (array.dtype, array.shape), name
            assert np.array_equal(file[name][...], array), name
    if program := old_h5dump():
        run_h5dump(program, "-H", path)


def test_keeps_every_numeric_type(load):
    arrays = {}
    for number, dtype in enumerate(map(np.dtype, ["?", "i1", "u1", *NUMBERS])):
        values = np.arange(6).reshape(2, 3).astype(dtype)
        if dtype.kind in "iu":
            values[1, 1:] = np.iinfo(dtype).min, np.iinfo(dtype).max
        elif dtype.kind != "b":
            values /= 3 + 1j if dtype.kind == "c" else 3
        arrays[str(number)] = np.asfortranarray(values) if number % 3 else values
        load(npy(arrays[str(number)], (number % 3 + 1, 0)), "npy", str(number))
    assert_holds(load.out, arrays)


@pytest.mark.parametrize("way", ["file", "gzip", "pipe"])
def test_keeps_every_rank_and_order(load, way):
    arrays = {}
    for shape in (), (0,), (5,), (0, 3), (3, 0), (1, 1), (2, 3, 4), (2, 1, 3, 0), (3, 2, 1, 2, 2):
        for order in "CF":
            arrays[f"{shape}{order}"] = np.arange(np.prod(shape), dtype="i4").reshape(shape).copy(order)
    for name, array in arrays.items():
        load(npy(array), "npy", name, *["--gzip=1"] * (way == "gzip"), way=way)
    assert_holds(load.out, arrays)


def test_arrays_of_several_tiles(load):
    x = np.arange(2100 * 2100.0).reshape(2100, 2100)
    load(npy(np.asfortranarray(x)), "npy", "/X", way="pipe")
    load(npy(x), "npy", "/X", "--append", way="pipe")
    with h5py.File(load.out) as file:
        assert np.array_equal(file["X"][:2100], x) and np.array_equal(file["X"][2100:], x)


def test_keeps_records(load):
    inner = [("flag", "?"), ("pair", ">f4", (2,))]
    fields = [("größe 'a\\\n", "u1"), (("title", "名"), "f8"), ("inner", inner), ("text", "S3"), ("z", "c8")]
    records = np.zeros(3, np.dtype(fields, align=True))
    records["名"], records["text"], records["inner"]["pair"] = [1, 2, 3], b"ab", 0.5
    load(npy(records, (3, 0)), "npy", "/r")
    load(npy(records, (3, 0)), "npy", "/r", "--append")
    with h5py.File(load.out) as file:
        assert file["r"].dtype.names == records.dtype.names and file["r"].dtype.itemsize == records.dtype.itemsize
        for name in records.dtype.names or ():
            assert np.array_equal(file["r"][:][name], np.tile(records[name], 2))


def test_converts_only_when_asked(load):
    third = np.longdouble(1) / 3
    load(npy(np.array([third])), "npy", "/third", "--type=float32")
    # On Windows, and on macOS for ARM, a long double is a double.
    large = 2 ** min(62, np.finfo("g").nmant) + 1
    load(npy(np.array([large], "g")), "npy", "/large", "--type=int64")
    load(npy(np.array([0, 1, 7], "u1").view("?")), "npy", "/truth", "--type=int8")
    expected = {"third": np.array([third], "f4"), "large": np.array([large]), "truth": np.array([0, 1, 1], "i1")}
    assert_holds(load.out, expected)
    load.refuses(npy(np.array([0.5])), "npy", "0.5 does not fit int32", "--type=int32")
    load.refuses(npy(np.array([1j])), "npy", "cannot be stored as", "--type=float64")
    load.refuses(npy(np.ones(3)), "npy", "only a matrix can be sparse", "--sparse")


def header(text):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode()


def test_reads_the_header_of_python_2(load):
    load(header("{u'shape': (1L, 2L), 'fortran_order': False, \"descr\": u'<u1'}\n") + b"\1\2", "npy", "/old")
    assert_holds(load.out, {"old": np.array([[1, 2]], "u1")})


@pytest.mark.parametrize("way", ["file", "pipe"])
def test_says_what_it_cannot_take(load, way):
    good = npy(np.ones(2))
    claims = "{'descr': '<f8', 'fortran_order': %s, 'shape': %s}"
    for content, cause in [
        (npy(np.array([{}])), "Python objects"),
        (npy(np.array(["a"])), 'strings ("<U1")'),
        (npy(np.zeros(1, [("when", "M8[s]")])), 'field "when": it holds dates'),
        (good[:-1], "needs 16 bytes, and there are only 15"),
        (good * 2, "more bytes follow"),
        (good[:40], "the header ends early"),
        (good.replace(b"Y\1", b"Y\4"), "version 4.0"),
        (header("[" * 5000), "not a Python dictionary"),
        (header(claims % (False, (-1,))), "not a Python dictionary"),
        (header(claims % (False, (10**8, 10**8))), "there are only 0"),
        (header(claims % (True, (10**8, 10**8))), "there are only 0"),
        (header(claims % (False, (10**18, 10**18))), "too many elements"),
    ]:
        load.refuses(content, "npy", cause, way=way)
