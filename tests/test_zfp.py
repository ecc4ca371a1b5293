"""H5Z-ZFP writes in every mode, and the command must read the bits that libhdf5 reads, lossy or not."""

import itertools
import json
import struct

import h5py
import hdf5plugin
import numpy as np
import pytest
from driving import WriterError
from hdf5plugin import Zfp

TYPES = ["i4", "i8", "f4", "f8"]
# Every rank, with partial blocks and edge chunks. The filter leaves out a chunk's axes of length 1.
LAYOUTS = [
    ((150,), (67,)),
    ((3, 40), (1, 18)),
    ((21, 30), (9, 14)),
    ((9, 2, 17), (8, 1, 16)),
    ((9, 7, 11), (5, 6, 7)),
    ((6, 5, 2, 7, 9), (5, 2, 1, 7, 6)),
]
MODES = {
    "default": Zfp(),
    "reversible": Zfp(reversible=True),
    # Blocks of more than 2048 bits need the long header.
    **{f"rate-{rate}": Zfp(rate=rate) for rate in [0.75, 3.3, 9, 70]},
    **{f"precision-{precision}": Zfp(precision=precision) for precision in [1, 11, 40]},
    **{f"accuracy-{accuracy}": Zfp(accuracy=accuracy) for accuracy in [1e-310, 1e-3, 50, 1e300]},
    "expert-padded": Zfp(minbits=90, maxbits=700, maxprec=20, minexp=-9),
    "expert-cut": Zfp(minbits=1, maxbits=41, maxprec=64, minexp=-1074),
    "expert-reversible-cut": Zfp(minbits=1, maxbits=150, maxprec=30, minexp=-1075),
}
SMOOTH = np.sin(np.arange(600.0) / 9).reshape(30, 20)


def varied(dtype, shape):
    """Stretches of zeros, a wave, small counts, rare spikes and random bits. Floats get tiny and special ones too."""
    dtype, random, count = np.dtype(dtype), np.random.default_rng(1), int(np.prod(shape))
    length = -(-count // 5)
    stretches = [
        np.zeros(length),
        np.sin(np.arange(length) / 9) * 1e6,
        random.poisson(20, length),
        (random.random(length) < 0.05) * -3e8,
        np.frombuffer(random.bytes(length * dtype.itemsize), dtype),
    ]
    values = np.concatenate([stretch.astype(dtype) for stretch in stretches])[:count]
    if dtype.kind == "f":
        values[length // 2 : length] = np.finfo(dtype).smallest_subnormal * 2.0 ** (np.arange(length // 2, length) % 90)
        values[-4:] = [np.nan, np.inf, -np.inf, -0.0]
    return values.reshape(shape)


def is_filtered(dataset):
    return all(dataset.id.get_chunk_info(index).filter_mask == 0 for index in range(dataset.id.get_num_chunks()))


def check_bits(h5matrix, path, target):
    """Repacking without filters passes every type on as its bytes, for all datasets at once."""
    h5matrix("repack", path, target, "--no-filters")
    with h5py.File(path) as expected, h5py.File(target) as found:
        for name, dataset in expected.items():
            assert is_filtered(dataset) and found[name].id.get_create_plist().get_nfilters() == 0, name
            assert found[name][...].tobytes() == dataset[...].tobytes(), name


def parameters_of(dataset):
    return dataset.id.get_create_plist().get_filter_by_id(hdf5plugin.ZFP_ID)[1]


@pytest.mark.parametrize("mode", MODES)
def test_bits_are_those_of_libhdf5(h5matrix, source, target, mode):
    with h5py.File(source, "w") as file:
        for dtype, (shape, chunks) in itertools.product(TYPES, LAYOUTS):
            file.create_dataset(f"{dtype} {chunks}", data=varied(dtype, shape), chunks=chunks, **MODES[mode])
    check_bits(h5matrix, source, target)


def test_other_filters_may_follow(h5matrix, source, target):
    with h5py.File(source, "w") as file:
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_chunk((7, 9))
        creation.set_filter(hdf5plugin.ZFP_ID, 0, Zfp(accuracy=1e-4).filter_options)
        creation.set_deflate(1)
        creation.set_fletcher32()
        file.create_dataset("x", data=SMOOTH, dcpl=creation)
    check_bits(h5matrix, source, target)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_file_from_a_big_endian_machine(h5matrix, source, target, dtype):
    """Such a machine writes the same streams, but takes the header's bytes for big-endian numbers."""
    values = (SMOOTH * 1000).astype(dtype)
    with h5py.File(source, "w") as file:
        dataset = file.create_dataset("x", data=values.view(f">{dtype}"), chunks=(7, 9), **Zfp())
        header = np.array(parameters_of(dataset)[1:], "<u4")
    source.write_bytes(source.read_bytes().replace(header.tobytes(), header.byteswap().tobytes()))
    check_bits(h5matrix, source, target)
    with h5py.File(target) as file:
        np.testing.assert_allclose(file["x"], values, atol=20 if values.dtype.kind == "i" else 1e-3)


def test_streams_in_words_of_64_bits(h5matrix, source, target):
    """Programs that compress chunks themselves use ZFP as it is usually built, which pads its streams."""
    with h5py.File(source, "w") as file:
        dataset = file.create_dataset("x", data=SMOOTH, chunks=SMOOTH.shape, **Zfp(precision=9))
        stream = dataset.id.read_direct_chunk((0, 0))[1]
        assert len(stream) % 8
        dataset.id.write_direct_chunk((0, 0), stream + bytes(-len(stream) % 8))
    check_bits(h5matrix, source, target)


def test_chunks_that_the_filter_skips(h5matrix, source, target):
    """The parameters of such a dataset are not a header, which matters only to a chunk that passed through it."""
    with h5py.File(source, "w") as file:
        assert not is_filtered(file.create_dataset("x", data=np.arange(50), chunks=(1,), **Zfp(rate=4)))
    assert json.loads(h5matrix("dump", "--json", source, "/x").stdout)["values"] == list(range(50))


@pytest.mark.parametrize("mode", ["rate-9", "rate-70", "accuracy-0.001", "reversible"])
def test_a_stream_without_its_last_byte_is_refused(h5matrix, source, tmp_path, mode):
    with h5py.File(source, "w") as file:
        dataset = file.create_dataset("x", data=SMOOTH, chunks=SMOOTH.shape, **MODES[mode])
        dataset.id.write_direct_chunk((0, 0), dataset.id.read_direct_chunk((0, 0))[1][:-1])
    assert "ZFP stream ends early" in h5matrix("export", source, "/x", tmp_path / "out.npy", status=1).stderr


def test_a_header_of_another_shape_is_refused(h5matrix, source, tmp_path):
    with h5py.File(source, "w") as file:
        parameters = parameters_of(file.create_dataset("x", data=np.zeros(64), chunks=(64,), **Zfp(rate=8)))
    content, old = source.read_bytes(), struct.pack("<2I", *parameters[1:3])
    for change, cause in [(-16, "holds 504 bytes instead of 512"), (16, "ZFP stream holds more than the chunk does")]:
        source.write_bytes(content.replace(old, struct.pack("<2I", parameters[1], parameters[2] + change)))
        assert cause in h5matrix("export", source, "/x", tmp_path / "out.npy", status=1).stderr


@pytest.fixture
def lossy(source):
    """The values that libhdf5 reads from `/x` in `source`."""
    with h5py.File(source, "w") as file:
        file.create_dataset("x", data=SMOOTH, chunks=(8, 12), maxshape=(None, 20), **Zfp(rate=5))
    with h5py.File(source) as file:
        assert not np.array_equal(file["x"], SMOOTH)
        return file["x"][...]


@pytest.mark.usefixtures("lossy")
def test_listings_name_the_filter(h5matrix, source):
    assert "chunks of 8 x 12, zfp" in h5matrix("info", source).stdout
    assert "zfp-32013" in h5matrix("ls", "-v", source).stdout


@pytest.mark.parametrize("options", ["", "--chunks 5x5", "--fletcher32"])
def test_repacking_loses_nothing_more(h5matrix, source, target, lossy, options):
    warnings = h5matrix("repack", source, target, *options.split()).stderr
    assert ("the filter zfp cannot be written, so gzip takes its place" in warnings) == bool(options)
    with h5py.File(target) as file:
        assert np.array_equal(file["x"], lossy)


def test_copying_keeps_the_streams(h5matrix, source, target, lossy):
    h5matrix("copy", source, "/x", target, "/x")
    with h5py.File(target) as file:
        assert is_filtered(file["x"]) and parameters_of(file["x"]) and np.array_equal(file["x"], lossy)


def test_changes_are_exact_and_leave_other_cells_alone(out, source, lossy):
    rows = np.arange(600.0).reshape(30, 20) ** 2 % 1009
    out.open(source)
    out.update("/x")
    out.write_tile("/x", [6, 10], rows[:3, :4])
    out.extend("/x")
    out.append_rows("/x", rows)
    out.commit()
    lossy[6:9, 10:14] = rows[:3, :4]
    with h5py.File(source) as file:
        assert np.array_equal(file["x"], np.vstack([lossy, rows]))


@pytest.mark.parametrize("call", ["extend", "update"])
def test_a_rate_that_keeps_the_length_cannot_be_changed(out, source, call):
    """libhdf5 would later compress a chunk of ours in place, and leave it marked as not compressed."""
    with h5py.File(source, "w") as file:
        file.create_dataset("x", data=SMOOTH, dtype="f4", chunks=(8, 12), maxshape=(None, 20), **Zfp(rate=32))
    out.open(source)
    with pytest.raises(WriterError, match=r"Unsupported: .*filter 32013 \(zfp\) has a rate that"):
        out.call(call, "/x")
