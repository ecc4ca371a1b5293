"""Elements that are arrays, as h5py reads them, and the bfloat16 of Keras, as ml_dtypes does."""

import ctypes
import json

import h5py
import libhdf5
import ml_dtypes
import netCDF4
import numpy as np
import pytest
from driving import WriterError
from h5py import h5d, h5p, h5s, h5t
from probing import assert_values, at, probe

COLOURS = h5py.enum_dtype({"red": 0, "green": 1}, "i1")


def add(file, name, shape, dtype, **storage):
    """Gives the numbers that were written."""
    dataset = file.create_dataset(name, shape, np.dtype(dtype), **storage)
    like = dataset[...]
    values = np.random.default_rng(len(file)).integers(0, 2 if like.dtype.char in "b?" else 100, like.shape)
    dataset.id.write(h5s.ALL, h5s.ALL, values := values.astype(like.dtype), dataset.id.get_type())
    return values


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_the_axes_of_an_element_follow_the_datasets(source, libver):
    with h5py.File(source, "w", libver=libver) as file:
        add(file, "image", (20, 7), ("u1", (3,)))
        add(file, "tiles", (20, 7), (">i2", (3,)), chunks=(6, 4), compression="gzip", shuffle=True)
        add(file, "growing", (9, 5, 2), ("f4", (2, 3)), chunks=(2, 2, 1), maxshape=(9, None, 2))
        add(file, "unlimited", (9, 5), ("f2", (2,)), chunks=(2, 3), maxshape=(None, None))
        add(file, "one_chunk", (9, 5), ("f8", (1,)), chunks=(9, 5))
        add(file, "vector", (9,), ("i4", (2, 2)), chunks=(4,), compression="lzf")
        add(file, "nested", (3, 2), (("i4", (2,)), (3,)))
        add(file, "enums", (3, 2), (COLOURS, (4,)))
        add(file, "flags", (3, 2), ("?", (4,)))
        file.create_dataset("holes", (8, 6), np.dtype(("u2", (3,))), chunks=(2, 2))[3, 3] = [1, 2, 3]
        file.create_dataset("none", (0, 6), np.dtype(("u2", (3,))))
        expected = {dataset.name: dataset[...] for dataset in file.values()}
    found = probe(source)
    assert set(found) == set(expected)
    for name, values in expected.items():
        assert_values(found[name], values)


@pytest.mark.parametrize("fill", [[7, 7, 7], [1, 0, 3]])
def test_fill_values_and_virtual_datasets(source, h5matrix, fill):
    pixel = h5t.array_create(h5t.STD_I32LE, (3,))
    with h5py.File(source, "w") as file:
        add(file, "part", (2, 4), ("i2", (3,)))
        chunked, virtual = h5p.create(h5p.DATASET_CREATE), h5p.create(h5p.DATASET_CREATE)
        chunked.set_chunk((2, 2))
        space = h5s.create_simple((5, 4))
        space.select_hyperslab((1, 0), (2, 4))
        virtual.set_virtual(space, b".", b"part", h5s.create_simple((2, 4)))
        for name, creation in {b"chunked": chunked, b"virtual": virtual}.items():
            # h5py cannot give an array as a fill value.
            handles = ctypes.c_int64(creation.id), ctypes.c_int64(pixel.id)
            assert libhdf5.LIBRARY.H5Pset_fill_value(*handles, (ctypes.c_int32 * 3)(*fill)) == 0
            h5d.create(file.id, name, pixel, h5s.create_simple((5, 4)), creation)
        file["chunked"][3, 3] = [4, 5, 6]
        expected = {name: file[name][...] for name in ["chunked", "virtual"]}
    for name, values in expected.items():
        assert list(values[0, 0]) == fill
        assert_values(at(source, name), values)
        found = json.loads(h5matrix("info", "--json", "--stats", source, name).stdout)
        assert found["mean"] == pytest.approx(values.mean())


@pytest.mark.parametrize("shape", [(), (4,), (4, 5)])
def test_the_stored_type_has_the_shape_of_h5py(source, h5matrix, tmp_path, shape):
    with h5py.File(source, "w") as file:
        values = add(file, "m", shape, ("u2", (2, 3, 2)))
    for flags in [], ["--raw"]:
        h5matrix("export", *flags, "--type", "stored", source, "*", tmp_path / "out.npy")
        np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), values, strict=True)
    for ending in "h5", "nc", "mat":
        h5matrix("export", "--type", "stored", source, "m", tmp_path / f"out.{ending}")
    with h5py.File(tmp_path / "out.h5") as plain, netCDF4.Dataset(tmp_path / "out.nc") as variables:
        np.testing.assert_array_equal(plain["data"], values, strict=True)
        np.testing.assert_array_equal(variables["data"][...], values, strict=True)
    # A scalar is one row.
    rows = values if shape else values[None]
    with h5py.File(tmp_path / "out.mat") as matlab:
        np.testing.assert_array_equal(matlab["data"][...].T, rows, strict=True)
    assert_values(at(source, "m"), rows)


def test_other_arrays_are_refused(source):
    with h5py.File(source, "w") as file:
        for name, entry in {"text": "S2", "complex": "c8", "records": [("a", "i4")]}.items():
            file.create_dataset(name, (2, 2), np.dtype((entry, (3,))))
        file.create_dataset("vast", (2**31, 2**31), np.dtype(("u1", (4,))), chunks=(1, 1))
    found = probe(source, "text", "complex", "records", "vast")
    assert [entry["error"].split(":")[0] for entry in found.values()] == ["WrongType"] * 3 + ["TooLarge"]


def add_weights(file, name, values, dtype="bfloat16", **storage):
    file.create_dataset(name, data=values, **storage).attrs.update({"dtype": dtype} if dtype else {})


def test_every_bfloat16_is_exact(source, h5matrix, tmp_path):
    values = np.arange(1 << 16, dtype="u2").view(ml_dtypes.bfloat16).reshape(16, 64, 64)
    with h5py.File(source, "w") as file:
        add_weights(file, "layers/conv/vars/0", values)
    h5matrix("export", "--type", "stored", source, "*", tmp_path / "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy").view("u4"), values.astype("f4").view("u4"), strict=True)
    assert "float32" in h5matrix("info", source).stdout
    assert "not numbers" in h5matrix("export", "--raw", source, "layers/conv/vars/0", "-", status=1).stderr


def test_only_bfloat16_is_taken_for_it(source, h5matrix):
    values = np.array([[1.5, -np.inf, 0], [np.nan, 1e-40, 3]], ml_dtypes.bfloat16)
    with h5py.File(source, "w") as file:
        add_weights(file, "kernel", values, chunks=(1, 2), compression="gzip")
        add_weights(file, "scalar", values[0, 0], np.bytes_("bfloat16"))
        add_weights(file, "legacy", values[0], None)
        add_weights(file, "other", values, "float16")
        add_weights(file, "bytes", values.astype(ml_dtypes.float8_e4m3fn))
    found = probe(source)
    assert list(found) == ["/kernel", "/scalar"]
    assert_values(found["/kernel"], values.astype("f4"))
    assert_values(found["/scalar"], 1.5)
    assert h5matrix("export", "--convention", "keras", source, "legacy", "-").stdout == "1.5\n-Infinity\n0\n"


def test_naming_keras_leaves_other_weights_readable(source, h5matrix):
    with h5py.File(source, "w") as file:
        file["bias"] = [5.0]
    done = h5matrix("export", "--convention", "keras", source, "bias", "-")
    assert done.stdout == "5\n" and "no rule for this" in done.stderr


@pytest.mark.parametrize("kind", ["arrays", "bfloat16"])
def test_they_take_no_changes_and_give_way(source, out, h5matrix, tmp_path, kind):
    with h5py.File(source, "w") as file:
        if kind == "arrays":
            add(file, "m", (2, 1), ("f4", (2,)), maxshape=(None, 1))
        else:
            add_weights(file, "m", np.ones((2, 2), ml_dtypes.bfloat16), maxshape=(None, 2))
        file["bias"] = [5.0]
    assert_values(at(source, "*"), [5])
    assert h5matrix("export", "--raw", source, "*", "-").stdout == "5\n"
    assert h5matrix("export", source, "*", "-").stderr.count('* means "/bias", although the file also holds "/m"') == 1
    assert not h5matrix("info", source).stderr
    before = source.read_bytes()
    (tmp_path / "rows.csv").write_text("1,2\n")
    assert (
        "m: numbers cannot be written"
        in h5matrix("import", "--append", tmp_path / "rows.csv", source, "m", status=1).stderr
    )
    out.open(source)
    for call in out.extend, out.update:
        with pytest.raises(WriterError, match=r"WrongType.*/m"):
            call("/m")
    out.abort()
    assert source.read_bytes() == before
