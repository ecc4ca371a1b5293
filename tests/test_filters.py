"""libhdf5 writes through every filter, and the command must read the values that libhdf5 reads, bit for bit."""

import itertools
import json
import struct
from functools import partial

import h5py
import hdf5plugin
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t, h5z

SHUFFLE = (h5z.FILTER_SHUFFLE, ())
FLETCHER32 = (h5z.FILTER_FLETCHER32, ())
NBIT = (h5z.FILTER_NBIT, ())
LZF = (h5z.FILTER_LZF, ())
TYPES = ["u1", "<i2", ">u2", "<u4", ">i4", "<i8", "<f4", ">f4", "<f8", ">f8"]


def deflate(level):
    return h5z.FILTER_DEFLATE, (level,)


def require_szip():
    if "szip" not in h5py.filters.encode:
        pytest.skip("this h5py has no szip, as on Windows")


def szip(method, block):
    if "szip" not in h5py.filters.encode:
        return h5z.FILTER_SZIP, ()
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_szip(method, block)
    return h5z.FILTER_SZIP, creation.get_filter(0)[2]


def scale_offset(scaling, factor):
    return h5z.FILTER_SCALEOFFSET, (scaling, factor % 2**32)


def plugin(settings):
    return settings.filter_id, settings.filter_options


def mixed(dtype, shape):
    """Stretches of zeros, rare ones, slow drift, small counts, extremes, noise, and a repeat from far back."""
    dtype, random, count = np.dtype(dtype), np.random.default_rng(1), int(np.prod(shape))
    length = -(-count // 8)
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    stretches = [
        np.zeros(length),
        random.random(length) < 0.1,
        np.abs(random.integers(-2, 3, length).cumsum()) % 100,
        random.poisson(20, length),
        random.choice(np.array([limits.min, limits.max, limits.max, 0], dtype), length),
        *[noise(dtype, length)] * 2,
        np.full(length, 7),
    ]
    return np.concatenate([part.astype(dtype) for part in stretches], dtype=dtype)[:count].reshape(shape)


def noise(dtype, shape):
    values = np.frombuffer(np.random.default_rng(2).bytes(np.dtype(dtype).itemsize * int(np.prod(shape))), dtype).copy()
    values[~np.isfinite(values)] = 1
    return values.reshape(shape)


def write(file, values, chunks, filters, stored_type=None, fill=None):
    """Adds a dataset. Unlike h5py's own options, this takes any filters in any order."""
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_chunk(chunks)
    if fill is not None:
        creation.set_fill_value(np.array(fill, values.dtype))
    for number, parameters in filters:
        if number == h5z.FILTER_SZIP:
            require_szip()
        creation.set_filter(number, h5z.FLAG_OPTIONAL, parameters)
    name = f"{len(file)}-{values.dtype.str}".encode()
    stored_type = stored_type or h5t.py_create(values.dtype)
    h5d.create(file.id, name, stored_type, h5s.create_simple(values.shape), creation).write(h5s.ALL, h5s.ALL, values)


def write_assortment(file, filters):
    """Every type once, with edge chunks; then a large chunk, tiny ones, and data that does not compress."""
    for dtype in TYPES:
        write(file, mixed(dtype, (83, 101)), (37, 67), filters)
    write(file, mixed("<f8", (150_001,)), (150_001,), filters)
    write(file, mixed("<i2", (200,)), (33,), filters)
    write(file, np.concatenate([noise("<u4", 9000), np.zeros(9000, "<u4")]), (4096,), filters)


def write_szip_precisions(file):
    for precision, order, method in itertools.product([1, 5, 9, 12, 17, 24], "<>", ["EC", "NN"]):
        dtype = np.dtype(f"{order}u{1 if precision <= 8 else 2 if precision <= 16 else 4}")
        values = (mixed(dtype, (3, 5000)) % 2**precision).astype(dtype)
        option = getattr(h5z, f"SZIP_{method}_OPTION_MASK")
        write(file, values, (2, 5000), [szip(option, 16)], narrowed(dtype, precision, 0))


def narrowed(dtype, precision, offset):
    stored_type = h5t.py_create(np.dtype(dtype)).copy()
    stored_type.set_precision(precision)
    stored_type.set_offset(offset)
    return stored_type


def write_nbit_integers(file):
    for size, order, kind in itertools.product([1, 2, 4, 8], "<>", "iu"):
        dtype, bits = np.dtype(f"{order}{kind}{size}"), 8 * size
        for precision, offset in [(2, bits - 2), (5, 2), (bits - 1, 0), (bits - 3, 2), (bits, 0)]:
            values = (noise(dtype, (9, 31)) >> (bits - precision)).astype(dtype)
            write(file, values, (4, 13), [NBIT], narrowed(dtype, precision, offset))


def write_nbit_floats(file):
    for base in [h5t.IEEE_F32LE, h5t.IEEE_F32BE]:
        stored_type = base.copy()
        stored_type.set_fields(26, 20, 6, 7, 13)
        stored_type.set_offset(7)
        stored_type.set_precision(20)
        stored_type.set_size(4)
        stored_type.set_ebias(31)
        write(file, np.random.default_rng(3).normal(size=500), (99,), [NBIT, deflate(1)], stored_type)


def write_nbit_compounds(file):
    members = {"small": narrowed("<i2", 11, 3), "whole": h5t.IEEE_F64BE, "large": narrowed(">u4", 17, 9)}
    stored_type = h5t.create(h5t.COMPOUND, 20)
    values = np.zeros(300, [("small", "<i2"), ("whole", "<f8"), ("large", "<u4")])
    for (name, member), offset in zip(members.items(), [17, 0, 9], strict=True):
        stored_type.insert(name.encode(), offset, member)
    values["small"], values["whole"], values["large"] = noise("<i2", 300) >> 5, noise("<f8", 300), np.arange(300) * 401
    write(file, values, (77,), [NBIT], stored_type)


def write_scaled_integers(file):
    for size, order, kind in itertools.product([1, 2, 4, 8], "<>", "iu"):
        dtype = np.dtype(f"{order}{kind}{size}")
        for width, fill in [(0, None), (0, 7), (5, 100), (8 * size, None)]:
            write(file, mixed(dtype, (2000,)), (130,), [scale_offset(h5z.SO_INT, width)], fill=fill)
        write(file, (noise(dtype, 500) >> 3).astype(dtype), (130,), [scale_offset(h5z.SO_INT, 0), deflate(1)])


def write_scaled_floats(file):
    random = np.random.default_rng(4)
    for dtype, digits in itertools.product(["<f4", ">f4", "<f8", ">f8"], [-2, 0, 1, 3, 6, 11, 15, 23, 30]):
        spread = np.repeat([0, 10, 1e3, 1e6, 1e9, 1e17], 200)
        values = ((random.normal(size=spread.size) * spread + 5) / 10.0**digits).astype(dtype)
        values[::17] = fill = -9999 if digits % 2 else 0
        write(file, values, (190,), [scale_offset(h5z.SO_FLOAT_DSCALE, digits)], fill=fill)


def write_uncompressed_blosc(file):
    """The plugin skips the filter rather than write such a frame, but programs that write chunks directly do."""
    values = noise("<u4", 100)
    header = struct.pack("<4B3I", 2, 1, 0x33, values.itemsize, values.nbytes, values.nbytes, 16 + values.nbytes)
    dataset = file.create_dataset("direct", values.shape, values.dtype, chunks=values.shape, **hdf5plugin.Blosc())
    dataset.id.write_direct_chunk((0,), header + values.tobytes())


def write_orders(file):
    for filters in itertools.permutations([SHUFFLE, deflate(4), FLETCHER32]):
        write(file, mixed(">f8", (40, 50)), (17, 23), filters)
    compressors = [deflate(1), LZF, *map(plugin, [hdf5plugin.LZ4(), hdf5plugin.Zstd(), hdf5plugin.BZip2()])]
    for first, second in itertools.product(compressors, repeat=2):
        write(file, mixed("<u4", (4000,)), (500,), [first, second, SHUFFLE, FLETCHER32])
    for last in [szip(h5z.SZIP_NN_OPTION_MASK, 8), plugin(hdf5plugin.Blosc()), plugin(hdf5plugin.Bitshuffle())]:
        write(file, mixed("<i2", (4000,)), (500,), [FLETCHER32, SHUFFLE, last, deflate(9)])
    for filters in itertools.permutations([plugin(hdf5plugin.Blosc2()), FLETCHER32]):
        write(file, mixed("<i2", (40, 50)), (17, 23), filters)


def write_odd_element_sizes(file):
    settings = [hdf5plugin.Bitshuffle(), hdf5plugin.Blosc("lz4", 5, 1), hdf5plugin.Blosc("blosclz", 5, 2)]
    settings.append(hdf5plugin.Blosc2())
    pipelines = [[SHUFFLE, deflate(1)], *([plugin(each)] for each in settings)]
    for size, filters in itertools.product([3, 16, 24, 300], pipelines):
        write(file, mixed("u1", (3000 * size,)).view(f"V{size}"), (1304,), filters)


PIPELINES = {
    "shuffle": [SHUFFLE],
    "fletcher32": [FLETCHER32],
    "lzf": [LZF],
    "shuffle-lzf": [SHUFFLE, LZF],
    **{f"shuffle-deflate-{level}": [SHUFFLE, deflate(level)] for level in [0, 1, 9]},
    **{f"szip-ec-{block}": [szip(h5z.SZIP_EC_OPTION_MASK, block)] for block in [2, 10, 32]},
    **{f"szip-nn-{block}": [szip(h5z.SZIP_NN_OPTION_MASK, block)] for block in [2, 8, 18, 32]},
    **{f"lz4-{block}": [plugin(hdf5plugin.LZ4(block))] for block in [0, 1000]},
    **{f"zstd-{level}": [plugin(hdf5plugin.Zstd(level))] for level in [1, 22]},
    **{f"bzip2-{block}": [plugin(hdf5plugin.BZip2(block))] for block in [1, 9]},
    **{
        f"bitshuffle-{codec}-{block}": [plugin(hdf5plugin.Bitshuffle(block, codec))]
        for codec, block in itertools.product(["none", "lz4", "zstd"], [0, 24])
    },
    **{
        f"blosc-{codec}-{level}-{shuffle}": [plugin(hdf5plugin.Blosc(codec, level, shuffle))]
        for codec in ["blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"]
        for level, shuffle in [(9, 0), (5, 1), (1, 2)]
    },
    **{
        f"blosc2-{codec}-{level}-{step}": [plugin(hdf5plugin.Blosc2(codec, level, step))]
        for codec, level, step in [
            ("blosclz", 5, 1),
            ("blosclz", 0, 1),
            ("lz4", 1, 3),
            ("lz4hc", 3, 2),
            ("zlib", 1, 0),
            ("zstd", 1, 1),
        ]
    },
}
WRITERS = {
    **{name: partial(write_assortment, filters=filters) for name, filters in PIPELINES.items()},
    "blosc-uncompressed": write_uncompressed_blosc,
    "szip-precisions": write_szip_precisions,
    "nbit-integers": write_nbit_integers,
    "nbit-floats": write_nbit_floats,
    "scale-offset-integers": write_scaled_integers,
    "scale-offset-floats": write_scaled_floats,
    "orders": write_orders,
}


def written(folder, writer):
    path = folder / "filtered.h5"
    # In the oldest format, libhdf5 refuses types that leave most of their bits unused.
    with h5py.File(path, "w", libver="v108") as file:
        writer(file)
    return path


def dumped_values(h5matrix, path):
    entries = map(json.loads, h5matrix("dump", "--json", path).stdout.splitlines())
    return {entry["path"]: entry["values"] for entry in entries if entry["kind"] == "dataset"}


def count_fully_filtered(dataset):
    return sum(dataset.id.get_chunk_info(index).filter_mask == 0 for index in range(dataset.id.get_num_chunks()))


@pytest.mark.parametrize("name", WRITERS)
def test_values_are_those_of_libhdf5(h5matrix, tmp_path, name):
    path, exported = written(tmp_path, WRITERS[name]), tmp_path / "out.npy"
    with h5py.File(path) as file:
        # libhdf5 silently skips an optional filter that fails, as Blosc does on tiny chunks.
        assert sum(count_fully_filtered(dataset) > 0 for dataset in file.values()) >= 0.8 * len(file)
        for dataset in file.values():
            expected = dataset[...].astype("<f8")
            h5matrix("export", "--raw", path, dataset.name, exported)
            found = np.load(exported).reshape(expected.shape)
            np.testing.assert_array_equal(found.view("<u8"), expected.view("<u8"), dataset.name)


def as_dumped(values):
    if values.dtype.names:
        return [dict(zip(values.dtype.names, row, strict=True)) for row in values.tolist()]
    return [value.hex() if isinstance(value, bytes) else value for value in values.ravel().tolist()]


@pytest.mark.parametrize(
    "writer", [write_nbit_integers, write_nbit_compounds, write_scaled_integers, write_odd_element_sizes]
)
def test_values_that_doubles_cannot_hold(h5matrix, tmp_path, writer):
    path = written(tmp_path, writer)
    with h5py.File(path) as file:
        assert dumped_values(h5matrix, path) == {each.name: as_dumped(each[...]) for each in file.values()}


def test_nbit_unpacks_nested_types(h5matrix, tmp_path):
    point = h5t.create(h5t.COMPOUND, 7)
    point.insert(b"x", 0, narrowed(">i2", 9, 2))
    point.insert(b"y", 3, narrowed("<u4", 19, 5))
    stored_type = h5t.create(h5t.COMPOUND, 40)
    stored_type.insert(b"counts", 0, h5t.array_create(narrowed("<i2", 11, 1), (3,)))
    stored_type.insert(b"label", 7, h5t.py_create(np.dtype("S5")))
    stored_type.insert(b"points", 14, h5t.array_create(point, (2,)))
    rows = [([-i, i, 1000], f"row{i}", [(-i, 9000 * i), (255, i)]) for i in range(50)]
    values = np.array(rows, [("counts", "<i2", 3), ("label", "S5"), ("points", [("x", "<i2"), ("y", "<u4")], 2)])

    path = written(tmp_path, lambda file: write(file, values, (7,), [NBIT], stored_type))

    [found] = dumped_values(h5matrix, path).values()
    assert found == [
        {"counts": counts, "label": label, "points": [{"x": x, "y": y} for x, y in points]}
        for counts, label, points in rows
    ]


@pytest.mark.parametrize(
    ("storage", "damage", "cause"),
    [
        ({"compression": "gzip"}, lambda chunk: chunk[:-9], "deflate stream ends early"),
        ({"compression": "szip"}, lambda chunk: chunk[:-9], "szip stream ends early"),
        ({"fletcher32": True}, lambda chunk: b"?" + chunk[1:], "Fletcher-32 checksum does not match"),
        (hdf5plugin.SZ(absolute=1), lambda chunk: chunk, "filter 32017 (sz) is not supported"),
    ],
)
def test_a_fault_is_named_with_its_file_and_dataset(h5matrix, tmp_path, storage, damage, cause):
    if "szip" in cause:
        require_szip()
    path, exported = tmp_path / "faulty.h5", tmp_path / "out.npy"
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("counts", data=np.arange(1000), chunks=(1000,), **storage)
        dataset.id.write_direct_chunk((0,), damage(dataset.id.read_direct_chunk((0,))[1]))

    message = h5matrix("export", "--raw", path, "/counts", exported, status=1).stderr

    assert "faulty.h5: /counts: " in message
    assert cause in message
    assert not exported.exists()
