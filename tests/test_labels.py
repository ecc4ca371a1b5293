"""libhdf5 reads, and goes on changing, the attributes, strings, groups and links that we write."""

import h5py
import numpy as np
import pytest
from driving import WriterError
from libhdf5 import check_with_old

TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64".split()


@pytest.fixture
def path(tmp_path, out):
    out.create(tmp_path / "out.h5")
    return tmp_path / "out.h5"


@pytest.mark.parametrize("owner", ["/", "/g", "/g/x"])
def test_attributes_of_every_type_and_rank(out, path, owner):
    values = {
        f"{dtype} {shape}": np.arange(int(np.prod(shape))).reshape(shape).astype(dtype)
        for dtype in TYPES
        for shape in [(), (3,), (0,), (2, 3, 4)]
    }
    values |= {"größe": np.array([["a", ""], ["ü", "long" * 5000]]), "none": np.array([], str)}
    out.write("/g/x", np.ones(3))
    out.attribute(owner, "text", np.int8(1))
    for name, value in (values | {"text": np.array("naïve")}).items():
        out.attribute(owner, name, value)
    out.commit()
    check_with_old(path)
    with h5py.File(path) as file:
        found = dict(file[owner].attrs)
    assert found.pop("text") == "naïve"
    assert found.keys() == values.keys()
    for name, value in values.items():
        assert found[name].tolist() == value.tolist()
        assert found[name].dtype == (object if value.dtype.kind == "U" else value.dtype)


@pytest.mark.parametrize("owner", ["/", "/x"])
@pytest.mark.parametrize("others", [0, 3, 40, 3000])
def test_attributes_over_64_kib_stay_changeable(out, path, owner, others):
    values = {f"a{i}": np.arange(i % 600) for i in range(others)} | {"big": np.arange(20_000.0)}
    out.write("/x", np.ones(3))
    for name, value in values.items():
        out.attribute(owner, name, value)
    out.commit()
    check_with_old(path)
    with h5py.File(path, "r+") as file:
        attributes = file[owner].attrs
        for i in range(others + 1):
            values[f"b{i}"] = attributes[f"b{i}"] = np.arange(i % 700)
        for name in list(values)[::2]:
            del attributes[name], values[name]
    with h5py.File(path, "r+") as file:
        attributes = file[owner].attrs
        assert {name: value.tolist() for name, value in attributes.items()} == {
            n: v.tolist() for n, v in values.items()
        }
        for name in values:
            del attributes[name]
        assert len(attributes) == 0


@pytest.mark.parametrize("count", [0, 1, 70_000])
@pytest.mark.parametrize("options", [{}, {"gzip": 4, "shuffle": True, "fletcher32": True, "chunks": [999]}])
def test_strings(out, path, count, options):
    names = [f"gène {i}" if i % 7 else "" for i in range(count)]
    out.write("/names", np.array(names, str), **options)
    out.commit()
    check_with_old(path)
    with h5py.File(path, "r+") as file:
        assert h5py.check_string_dtype(file["names"].dtype) == ("utf-8", None)
        assert file["names"].asstr()[:].tolist() == names
        file["names"][:1] = "changed"
    with h5py.File(path) as file:
        assert file["names"].asstr()[:].tolist() == ["changed", *names[1:]][:count]


@pytest.mark.parametrize("compression", [{"lz4": True}, {"zstd": 3}, {"gzip": 1}, {}])
def test_others_extend_a_dataset(out, path, compression):
    x = np.arange(6000.0).reshape(1000, 6)
    out.write("/x", x[:700], max_shape=[None, 6], chunks=[3, 4], **compression)
    out.commit()
    with h5py.File(path, "r+") as file:
        file["x"].resize(1000, axis=0)
        file["x"][700:] = x[700:]
    with h5py.File(path) as file:
        assert np.array_equal(file["x"], x)


def test_groups_and_soft_links(out, path):
    out.group("/a/empty")
    out.write("/a/x", np.arange(3))
    out.soft_link("/a/near", "x")
    out.soft_link("/b/far", "/a/x")
    out.soft_link("/dangling", "/nowhere")
    out.commit()
    check_with_old(path)
    with h5py.File(path) as file:
        assert len(file["a/empty"]) == 0
        assert file["a/near"] == file["b/far"] == file["a/x"]
        assert file.get("dangling", getlink=True).path == "/nowhere"


def test_bad_calls_are_refused_and_leave_the_writer_usable(out, path):
    out.write("/x", np.arange(3))
    for call, message in [
        (("group", "/x"), "AlreadyExists: .*out.h5: /x: the name is taken"),
        (("group", "/x/y"), "AlreadyExists: .*/x is not a group"),
        (("soft_link", "/l", ""), "InvalidArgument: .*target"),
        (("attribute", "/y", "a", np.int8(1)), "NotFound: .*/y: no such object"),
        (("attribute", "/x", "", np.int8(1)), "InvalidArgument: .*name"),
        (("write", "/s", np.array(["a", "b\0c"])), "InvalidArgument: .*element 1: the text holds a zero byte"),
    ]:
        with pytest.raises(WriterError, match=message):
            out.call(*call)
    out.commit()
    with h5py.File(path) as file:
        assert list(file) == ["x"] and not file["x"].attrs
