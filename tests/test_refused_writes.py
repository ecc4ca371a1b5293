"""A call that is refused adds nothing, and the rest of the file can still be committed."""

import h5py
import numpy as np
import pytest
from driving import WriterError
from h5py import h5f
from libhdf5 import create

HALVES = np.array([[0, 0.5], [1, 0]])

REFUSED_OPTIONS = [
    ({"lz4": True, "pack": True}, "packing uses deflate"),
    ({"zstd": 3, "pack": True}, "packing uses deflate"),
    ({"gzip": 10}, "the gzip level is 10"),
    ({"zstd": 0}, "the zstd level is 0"),
    ({"stored_as": "uint8"}, "0.5 does not fit uint8"),
    ({"stored_as": "uint8", "pack": True}, "0.5 does not fit uint8"),
]


@pytest.fixture(params=["create", "append"])
def path(request, out, tmp_path):
    """The file that `out` is writing, which has `/before`."""
    path = tmp_path / "out.h5"
    if request.param == "create":
        out.create(path)
        out.write("/before", HALVES)
    else:
        with h5py.File(path, "w") as file:
            file["before"] = HALVES
        out.append(path)
    return path


def commit_and_check(out, path):
    out.write("/after", HALVES)
    out.commit()
    with h5py.File(path) as file:
        assert sorted(file) == ["after", "before"] and not file["before"].attrs
        assert np.array_equal(file["before"], HALVES) and np.array_equal(file["after"], HALVES)


@pytest.mark.parametrize("form", [{}, {"sparse": True}], ids=["dense", "sparse"])
@pytest.mark.parametrize("call", ["write", "write_matrix"])
def test_bad_options_and_values(out, path, call, form):
    with h5py.File(path.with_name("in.h5"), "w") as file:
        file["x"] = HALVES
    values = HALVES if call == "write" else [path.with_name("in.h5"), "x"]
    for options, message in REFUSED_OPTIONS:
        for name in "/new/x", "/before":
            with pytest.raises(WriterError, match=message):
                out.call(call, name, values, replace=True, **form, **options)
    for name in "/before", "/before/x", "/", "/new/\0":
        with pytest.raises(WriterError, match="AlreadyExists|InvalidArgument"):
            out.call(call, name, values, **form)
    commit_and_check(out, path)


@pytest.mark.parametrize("form", [{}, {"sparse": True}, {"gzip": 1}], ids=["dense", "sparse", "chunked"])
def test_a_matrix_that_fails_at_its_end(out, path, form):
    with h5py.File(path.with_name("in.h5"), "w") as file:
        x = file.create_dataset("x", (12_000, 1000), "f4", chunks=(100, 1000))
        x[:100], x[-1, -1] = 1, np.nan
    with pytest.raises(WriterError, match="NaN does not fit int64"):
        out.write_matrix("/new/x", [path.with_name("in.h5"), "x"], stored_as="int64", **form)
    commit_and_check(out, path)


def test_the_other_calls(out, path):
    strings = np.array(["a", "b"])
    for call, arguments, options in [
        ("write", ("/new/x", np.zeros(3)), {"sparse": True}),
        ("write", ("/new/x", HALVES), {"chunks": [0, 1]}),
        ("write", ("/new/x", HALVES), {"max_shape": [1, 1]}),
        ("write", ("/new/x", HALVES), {"max_shape": [2**64 - 1, 2]}),
        ("write", ("/new/x", strings), {"gzip": 10}),
        ("write", ("/new/x", strings), {"sparse": True}),
        ("write", ("/new/x", np.array(["a", "b\0c"])), {}),
        ("tiles", ("/new/x", [2, 2]), {"sparse": True}),
        ("tiles", ("/new/x", [2**40, 2**40]), {}),
        ("attribute", ("/new/x", "a", HALVES), {}),
        ("attribute", ("/before", "", HALVES), {}),
        ("attribute", ("/before", "a" * 70_000, HALVES), {}),
        ("group", ("/before/x",), {}),
        ("soft_link", ("/new/x", ""), {}),
    ]:
        with pytest.raises(WriterError):
            out.call(call, *arguments, **options)
    commit_and_check(out, path)


def test_a_shape_that_the_file_cannot_hold_is_refused_before_the_commit(out, tmp_path):
    path = tmp_path / "small.h5"
    with create(path, h5f.LIBVER_EARLIEST, False, lambda creation: creation.set_sizes(4, 4)) as file:
        file["before"] = HALVES
    out.append(path)
    with pytest.raises(WriterError, match="does not fit this file's 4-byte lengths"):
        out.tiles("/new/x", [2**33, 2], gzip=1)
    with pytest.raises(WriterError, match="does not fit this file's 4-byte lengths"):
        out.write("/new/x", HALVES, max_shape=[2**33, 2])
    commit_and_check(out, path)
