"""Blosc 2 beyond the plugin's usual settings: as PyTables writes it, and as frames that are stored directly."""

import itertools
import struct

import blosc2
import h5py
import hdf5plugin
import numpy as np
import pytest
import tables
from blosc2 import Codec, Filter, SplitMode
from test_filters import mixed


class Unlisted(int):
    """The number of a filter that c-blosc2 has and python-blosc2 does not offer."""

    value = property(int)


def settings(filters=(Filter.SHUFFLE,), meta=0, **others):
    padding = [Filter.NOFILTER] * (6 - len(filters))
    filtering = {"filters": [*padding, *filters], "filters_meta": [0] * 5 + [meta]}
    return {"codec": Codec.LZ4, "clevel": 1, "nthreads": 1, **filtering, **others}


def as_array(values, chunks=None, blocks=None, **options):
    chunks = chunks or values.shape
    return blosc2.asarray(values, chunks=chunks, blocks=blocks or chunks, cparams=settings(**options)).to_cframe()


def as_bytes(values, chunk_length=None, **options):
    options = settings(**{"typesize": values.itemsize, **options})
    return blosc2.SChunk(chunk_length or values.nbytes, values.tobytes(), cparams=options).to_cframe()


def store(file, name, values, frame):
    dataset = file.create_dataset(name, values.shape, values.dtype, chunks=values.shape, **hdf5plugin.Blosc2())
    dataset.id.write_direct_chunk((0,) * values.ndim, frame)


def arrays():
    for shape, chunks, blocks in [
        ((1000,), (300,), (70,)),
        ((30, 40), (30, 40), (7, 40)),
        ((30, 40), (30, 40), (1, 16)),
        ((30, 40), (13, 25), (4, 9)),
        ((30, 40), (32, 64), (32, 48)),
        ((9, 6, 11), (5, 6, 11), (2, 6, 4)),
        ((3, 1, 4, 2, 3, 2, 3, 5), (3, 1, 4, 2, 2, 2, 3, 5), (2, 1, 3, 2, 1, 2, 2, 5)),
    ]:
        for dtype, options in [(">i2", {}), ("<f8", {"clevel": 0}), ("<u4", {"filters": [Filter.DELTA]})]:
            values = mixed(dtype, shape)
            yield values, as_array(values, chunks, blocks, **options)
    values = mixed("<f4", (30, 40))
    yield values, as_bytes(values, 1100)


def filters():
    pipelines = [
        [],
        [Filter.BITSHUFFLE],
        [Filter.DELTA],
        [Filter.DELTA, Filter.SHUFFLE],
        [Filter.SHUFFLE, Filter.BITSHUFFLE],
        [Filter.SHUFFLE, Filter.BYTEDELTA],
        [Filter.SHUFFLE, Unlisted(34)],
    ]
    for size, pipeline, splitting in itertools.product(
        [1, 2, 3, 4, 8, 24], pipelines, [SplitMode.ALWAYS_SPLIT, SplitMode.NEVER_SPLIT]
    ):
        values = np.repeat(mixed("u1", (700,)), size).view(f"V{size}")
        yield values, as_bytes(values, filters=pipeline, splitmode=splitting, blocksize=301 * size)
    values = mixed("<u8", (700,))
    yield values, as_bytes(values, meta=4)
    yield values, as_bytes(values, filters=[Filter.SHUFFLE, Filter.BYTEDELTA], meta=2)
    values = np.arange(1000)
    yield values // 16 * 16, as_bytes(values, filters=[Filter.INT_TRUNC], meta=60)
    values = np.arange(1, 1000, dtype="<f4")
    yield (
        values,
        as_bytes(values * (1 + 2**-20), filters=[Filter.TRUNC_PREC, Filter.SHUFFLE], filters_meta=[0, 0, 0, 0, 10, 0]),
    )


def dictionaries():
    values = np.random.default_rng(5).poisson(3, (200, 100)).astype("<i4")
    for codec in Codec.LZ4, Codec.LZ4HC, Codec.ZSTD:
        frame = as_array(values, blocks=(20, 50), codec=codec, use_dict=True)
        assert frame[header_length(frame) + 31] & 1
        yield values, frame


def special_chunks():
    shape = {"shape": (30, 40), "chunks": (20, 40), "blocks": (7, 9)}
    for dtype in "<f4", "<f8":
        for value, array in [
            (2.5, blosc2.full(fill_value=2.5, dtype=dtype, **shape)),
            (0, blosc2.uninit(dtype=dtype, **shape)),
            (np.nan, blosc2.nans(dtype=dtype, **shape)),
            (0, blosc2.zeros(dtype=dtype, **shape)),
        ]:
            values = np.full((30, 40), value, dtype)
            yield values.copy(), array.to_cframe()
            array[25, 3] = values[25, 3] = 1
            yield values, array.to_cframe()
        for value, kind in [(7, "VALUE"), (0, "UNINIT"), (np.nan, "NAN"), (0, "ZERO")]:
            values = np.full(1000, value, dtype)
            chunks = blosc2.SChunk(300 * values.itemsize, cparams=settings(typesize=values.itemsize))
            chunks.fill_special(1000, blosc2.SpecialValue[kind], values[0] if kind == "VALUE" else None)
            yield values, chunks.to_cframe()


def header_length(frame):
    return struct.unpack_from(">I", frame, 11)[0]


@pytest.mark.parametrize("cases", [arrays, filters, dictionaries, special_chunks])
def test_frames_that_are_stored_directly(h5matrix, tmp_path, cases):
    with h5py.File(tmp_path / "frames.h5", "w") as frames, h5py.File(tmp_path / "plain.h5", "w") as plain:
        for number, (values, frame) in enumerate(cases()):
            store(frames, str(number), values, frame)
            plain[str(number)] = values
    assert h5matrix("diff", tmp_path / "frames.h5", tmp_path / "plain.h5").stdout == ""


def write_with_pytables(path, compression):
    with tables.open_file(path, "w") as file:
        for number, width in enumerate([1, 40]):
            rows = np.zeros(2500, [("id", "<i4"), ("values", "<f8", (width,)), ("label", "S5")])
            rows["id"], rows["values"], rows["label"] = range(2500), mixed("<f8", (2500, width)), b"label"
            file.create_table("/", f"table{number}", obj=rows, filters=compression, chunkshape=(1000,))
        cube = mixed("<f4", (20, 33, 50))
        file.create_carray("/", "cube", obj=cube, filters=compression, chunkshape=(7, 33, 21), byteorder="big")
        file.create_earray("/", "log", obj=mixed("<i8", (45, 100)), filters=compression, chunkshape=(10, 100))


@pytest.mark.parametrize(("library", "shuffle"), [("blosc2", "shuffle"), ("blosc2:zstd", "bitshuffle")])
def test_pytables(h5matrix, tmp_path, library, shuffle):
    path, plain = tmp_path / "tables.h5", tmp_path / "plain.h5"
    write_with_pytables(path, tables.Filters(1, library, **{"shuffle": False, shuffle: True}))
    write_with_pytables(plain, None)
    assert "blosc2" in h5matrix("info", path, "/log").stdout
    assert h5matrix("diff", path, plain).stdout == ""


def test_pytables_reads_what_is_changed_and_repacked(h5matrix, out, tmp_path):
    path, repacked, rows = tmp_path / "tables.h5", tmp_path / "repacked.h5", np.arange(3000).reshape(30, 100)
    write_with_pytables(path, tables.Filters(1, "blosc2"))
    out.open(path)
    out.update("/log")
    out.write_tile("/log", [8, 10], rows[:3, :4])
    out.extend("/log")
    out.append_rows("/log", rows)
    out.commit()
    h5matrix("repack", "--gzip", 1, path, repacked)

    expected = np.vstack([mixed("<i8", (45, 100)), rows])
    expected[8:11, 10:14] = rows[:3, :4]
    for each, filter_number in (path, hdf5plugin.BLOSC2_ID), (repacked, h5py.h5z.FILTER_DEFLATE):
        with tables.open_file(each) as file:
            assert np.array_equal(file.root.log[5:70, 3:], expected[5:70, 3:])
        with h5py.File(each) as file:
            assert np.array_equal(file["log"], expected)
            assert file["log"].id.get_create_plist().get_filter(0)[0] == filter_number


def changed(frame, at, byte):
    return frame[:at] + bytes([byte]) + frame[at + 1 :]


SQUARES = (np.arange(1200).reshape(30, 40) // 50).astype("<f4") ** 2
FRAME = as_array(SQUARES)
WHOLE = {"filters": [], "splitmode": SplitMode.NEVER_SPLIT}
FAULTS = {
    "Blosc 2 stream ends early": lambda: FRAME[:-1],
    "Blosc 2 stream is not a frame": lambda: blosc2.compress2(SQUARES),
    "has the shape [40, 30] instead of [30, 40]": lambda: as_array(SQUARES.reshape(40, 30)),
    "holds more than the chunk does": lambda: as_array(SQUARES.astype("<f8")),
    "holds 2400 bytes instead of 4800": lambda: as_bytes(SQUARES[:15]),
    "far more padding than data": lambda: as_array(SQUARES, (30, 4000)),
    "Blosc 2 frame version 9 is not supported": lambda: changed(FRAME, 25, 0x19),
    "Blosc 2 format version 9 is not supported": lambda: changed(FRAME, header_length(FRAME), 9),
    "blocks of variable length are not supported": lambda: changed(FRAME, header_length(FRAME) + 30, 1),
    "Blosc 2 codec 32 (ndlz) is not supported": lambda: as_array(
        SQUARES.astype("u1"), codec=Codec.NDLZ, codec_meta=4, **WHOLE
    ),
    "Blosc 2 codec 35 (zfp) is not supported": lambda: as_array(SQUARES, codec=Codec.ZFP_RATE, codec_meta=25, **WHOLE),
    "Blosc 2 codec 5 (blizz) is not supported": lambda: changed(FRAME, header_length(FRAME) + 2, 5 << 5 | 5),
    "Blosc 2 filter 32 (ndcell) is not supported": lambda: changed(FRAME, header_length(FRAME) + 16, 32),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(h5matrix, tmp_path, cause):
    with h5py.File(tmp_path / "faulty.h5", "w") as file:
        store(file, "x", SQUARES, FAULTS[cause]())
    assert cause in h5matrix("export", tmp_path / "faulty.h5", "/x", "-", status=1).stderr


def test_long_elements_on_several_axes_are_refused(h5matrix, tmp_path):
    """The plugin cannot read them either, and in hdf5plugin 4.3 it stores only some bytes of each."""
    values = mixed("u1", (6, 3000)).view("V300")
    with h5py.File(tmp_path / "long.h5", "w") as file:
        file.create_dataset("x", data=values, chunks=values.shape, **hdf5plugin.Blosc2())
    done = h5matrix("repack", "--gzip", 1, tmp_path / "long.h5", tmp_path / "out.h5", status=1)
    assert "elements of more than 255 bytes" in done.stderr
