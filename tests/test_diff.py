"""`diff`: NumPy and h5diff judge which files are equal, and where they are not."""

import os
import re
import shutil
import subprocess

import h5py
import numpy as np
import pytest
import scipy.sparse
from anndata.io import write_elem

TEXT = h5py.string_dtype()


@pytest.fixture
def diff(command, tmp_path):
    """Has each of two functions or dicts fill a file, and gives the lines that `diff` prints for them."""

    def run(a, b, *arguments):
        for name, content in ("a.h5", a), ("b.h5", b):
            with h5py.File(tmp_path / name, "w", track_order=name == "b.h5") as file:
                content(file) if callable(content) else file.update(content)
        return again(*arguments)

    def again(*arguments):
        done = subprocess.run(
            [command, "diff", "a.h5", "b.h5", *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (int(bool(done.stdout)), "")
        return done.stdout.splitlines()

    run.again = again
    return run


def stored(values, **storage):
    return lambda file: file.create_dataset("x", data=values, **storage)


def h5diff_agrees(folder, lines, *options):
    if not shutil.which("h5diff"):
        pytest.skip("h5diff is not on the path")
    done = subprocess.run(["h5diff", *options, "a.h5", "b.h5"], cwd=folder, capture_output=True, text=True)
    counts = [int(re.match(r"/x: (\d+) of", line)[1]) for line in lines]
    return (done.returncode, counts) == (int(bool(lines)), [int(n) for n in re.findall(r"(\d+) diff", done.stdout)])


@pytest.mark.parametrize(
    ("shape", "a", "b"),
    [
        ((700, 500), {}, {"chunks": (64, 33), "compression": "gzip", "compression_opts": 1, "dtype": ">f8"}),
        ((700, 500), {"chunks": (50, 500), "shuffle": True}, {"chunks": (100, 90), "fletcher32": True}),
        ((1500, 1100), {"chunks": (1, 1100)}, {"chunks": (1500, 1)}),
        ((30, 40, 50), {"chunks": (7, 7, 7)}, {"chunks": (30, 1, 9), "maxshape": (None, 40, 50)}),
        ((1, 300_000), {}, {"chunks": (1, 999)}),
    ],
)
def test_storage_does_not_count_and_each_value_does(diff, tmp_path, shape, a, b):
    random = np.random.default_rng(1)
    values = random.integers(0, 99, shape).astype("f8")
    values.flat[::1001] = np.nan
    assert diff(stored(values, **a), stored(values, **b)) == []
    assert h5diff_agrees(tmp_path, [])

    other = values.copy()
    other.flat[random.choice(values.size, 20)] += random.random(20)
    gaps = np.nan_to_num(abs(values - other))
    first, largest = np.argwhere(gaps)[0].tolist(), np.argwhere(gaps == gaps.max())[0].tolist()
    lines = diff(stored(values, **a), stored(other, **b))
    assert lines == [
        f"/x: {np.count_nonzero(gaps)} of {values.size} values differ, first at {first}: "
        f"{values[tuple(first)]} and {other[tuple(first)]}; largest difference {gaps.max()} at {largest}"
    ]
    assert h5diff_agrees(tmp_path, lines)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "g", "i1", "u2", "i8"])
def test_tolerances_are_numpys(diff, dtype):
    random = np.random.default_rng(2)
    a = random.uniform(10, 100, 500).astype(dtype)
    b = (a + random.uniform(-5, 5, 500)).astype(dtype)
    if a.dtype.kind == "f":
        a[:6], b[:6] = [np.nan, np.nan, np.inf, np.inf, 1, 0.0], [np.nan, 1, np.inf, -np.inf, np.inf, -0.0]
    diff({"x": a}, {"x": b})
    for atol, rtol in (0, 0), (2, 0), (0, 1 / 32), (1, 1 / 64):
        count = np.count_nonzero(~np.isclose(a.astype("g"), b.astype("g"), rtol, atol, equal_nan=True))
        assert diff.again("--atol", atol, "--rtol", rtol)[0].startswith(f"/x: {count} of 500 values differ")


def test_wide_numbers_are_not_rounded(diff):
    a = {"i": np.array([2**63 - 1], "i8"), "u": np.array([2**64 - 1], ">u8"), "mixed": [2**53 + 1]}
    assert diff(a, {"i": a["i"] - 1, "u": a["u"] - 1, "mixed": [2.0**53]}, "--ignore-number-types") == [
        f"/i: 1 of 1 values differs, at [0]: {2**63 - 1} and {2**63 - 2}; difference 1.0",
        f"/mixed: 1 of 1 values differs, at [0]: {2**53 + 1} and {2.0**53}; difference 1.0",
        f"/u: 1 of 1 values differs, at [0]: {2**64 - 1} and {2**64 - 2}; difference 1.0",
    ]
    assert diff.again("--ignore-number-types", "--atol", 1) == []
    one = np.ones(1, "g")
    (line,) = diff({"x": one}, {"x": np.nextafter(one, 2)})
    assert float(line.split()[-1]) == np.finfo("g").eps


def test_the_type_of_numbers_counts_unless_it_is_ignored(diff):
    lines = diff({"x": np.array([0.5, 2], "f4")}, {"x": [0.5, 2]})
    assert lines == ["/x: types differ: IEEE 32-bit little-endian float and IEEE 64-bit little-endian float"]
    assert diff.again("--ignore-number-types") == []
    assert "1 of 1" in diff({"x": np.array([0.1], "f4")}, {"x": [0.1]}, "--ignore-number-types")[0]


def everything(file, variant=0, change=None):
    """Values of every class. The variants differ only in storage, and `change` names one that gets another value."""
    if variant:
        file.attrs["shifts the heap"] = "x" * 100
        del file.attrs["shifts the heap"]
    groups = {name: file.create_group(name) for name in ["gh", "hg"][variant]}
    plain = file.create_dataset("plain", data=np.arange(9))
    fields = [("n", "<>"[variant] + "i2"), ("at", "f8", (2,)), ("name", TEXT)]
    lists = np.empty(2, h5py.vlen_dtype("i4"))
    lists[:] = [np.arange(3, dtype="i4"), np.arange(1 + (change == "lists"), dtype="i4")]
    values = {
        "text": np.array(["é", "ab" + "c" * (change == "text")], TEXT),
        "fixed": np.array([b"a", b"\xfe" if change == "fixed" else b"\xff"], f"S{3 + variant}"),
        "records": np.array([(1, (2, 3 + (change == "records")), "x")], np.dtype(fields, align=bool(variant))),
        "lists": lists,
        "enum": np.array([0, change == "enum"], h5py.enum_dtype({"a": 0, "b": 1}, "<>"[variant] + "i4")),
        "complex": np.array([1j, np.nan, change == "complex"], "c8"),
        "opaque": np.void(b"ab" if change == "opaque" else b"aa"),
        "pointers": np.array([groups["h" if change == "pointers" else "g"].ref, h5py.Reference()], h5py.ref_dtype),
        "regions": np.array([plain.regionref[: 3 + (change == "regions")]], h5py.regionref_dtype),
        "null": h5py.Empty("f4"),
        "none": np.zeros((0, 3)),
    }
    for name, value in values.items():
        file[name] = plain.attrs[name] = value
    file["type"] = np.dtype("u2")
    file.create_dataset("typed", data=[1], dtype=file["type"] if variant else "u2")
    file["g/root"], file["soft"], file["far"] = file, h5py.SoftLink("/gone"), h5py.ExternalLink("gone.h5", "/x")


def test_values_of_every_class(diff):
    assert diff(everything, lambda file: everything(file, 1)) == []
    for change, shown in {
        "text": '"ab" and "abc"',
        "fixed": r'"\xff" and "\xfe"',
        "records": "3.0 and 4.0 in .at[1]",
        "lists": "a list of 1 and a list of 2",
        "enum": "0 and 1",
        "complex": "0.0 and 1.0 in .r",
        "opaque": "6161 and 6162",
        "pointers": "a reference to /g and a reference to /h",
        "regions": "a region of /plain",
    }.items():
        lines = diff(everything, lambda file, change=change: everything(file, 1, change))
        assert {line.rsplit(": ", 2)[0] for line in lines} == {f"/{change}", f'/plain: attribute "{change}"'}
        assert all(shown in line for line in lines)


def test_members_links_shapes_and_types(diff):
    def a(file):
        file.update({"a/deep": 1, "kind/x": 1, "link": h5py.SoftLink("/a"), "shape": [1], "type": "1", "u": 1})
        file["v"], file["w"], file.attrs["note"] = file["u"], np.zeros(1, [("p", "i1"), ("q", "i1")]), 1

    b = {"b\n": 1, "kind": 1, "link": h5py.SoftLink("/b"), "shape": 1, "type": 1, "u": 1, "v": 1}
    assert diff(a, b | {"w": np.ones(1, [("q", "i1")])}) == [
        '/: attribute "note": only in a.h5',
        "/a: only in a.h5",
        r"/b\n: only in b.h5",
        "/kind: kinds differ: a group and a dataset",
        "/link: links differ: a soft link to /a and a soft link to /b",
        "/shape: shapes differ: [1] and scalar",
        "/type: types differ: variable-length null-terminated UTF-8 string and 64-bit little-endian integer",
        "/v: links differ: a hard link to /u and an object of its own",
        '/w: types differ: the members ["p", "q"] and the members ["q"]',
        "/w: 1 of 1 values differs, at [0]: 0 and 1 in .q; difference 1.0",
    ]


def test_unwritten_parts_are_fill_values_and_take_no_time(diff):
    def huge(fill, chunks=None, cells=()):
        def write(file):
            dataset = file.create_dataset("x", (10**9, 10**9), "i2", chunks=chunks, fillvalue=fill)
            for cell, value in cells:
                dataset[cell] = value

        return write

    far = (10**9 - 1, 12345)
    assert diff(huge(7), huge(7, (10, 10), [(far, 7)])) == []
    assert diff(huge(0, (3, 50), [((0, 0), 0)]), huge(0, (10, 10), [(far, 5)])) == [
        f"/x: 1 of {10**18} values differs, at {list(far)}: 0 and 5; difference 5.0"
    ]
    assert diff(huge(1, (9, 9), [((0, 0), 2)]), huge(2)) == [
        f"/x: {10**18 - 1} of {10**18} values differ, first at [0, 1]: 1 and 2; largest difference 1.0 at [0, 1]"
    ]
    assert diff(lambda file: file.create_dataset("x", (5, 4), "f8", fillvalue=1), {"x": np.ones((5, 4))}) == []


def test_what_cannot_be_read_is_not_equal_even_to_itself(diff):
    def damaged(file):
        file.create_dataset("x", (9,), "f8", compression="gzip").id.write_direct_chunk((0,), b"no deflate stream")
        file["y"] = file.filename.endswith("a.h5")

    unreadable, other = diff(damaged, damaged)
    assert unreadable.startswith("/x: cannot be read: a.h5: /x: chunk 0") and other.startswith("/y: values differ")


def test_two_objects_are_compared_with_what_they_refer_to(diff):
    def scaled(name, last):
        def write(file):
            file[name], file[f"{name}_rows"], file[f"{name}_other"] = [1, 2], [5, last], [0, 0]
            for user in name, f"{name}_other":
                file[user].dims[0].attach_scale(file[f"{name}_rows"])

        return write

    assert diff(scaled("x", 6), scaled("y", 6), "x", "y") == []
    assert diff(scaled("x", 6), scaled("y", 7), "x", "y") == [
        "/x_rows: 1 of 2 values differs, at [1]: 6 and 7; difference 1.0"
    ]


def test_a_sparse_matrix_equals_its_other_forms(diff):
    def forms(values):
        def write(file):
            write_elem(file, "csr", scipy.sparse.csr_matrix(values))
            write_elem(file, "csc", scipy.sparse.csc_matrix(values))
            file["dense"] = values

        return write

    values = scipy.sparse.random(40, 30, 0.1, random_state=3).toarray()
    values[[2, 9], [8, 1]] = 0, 3
    other = values.copy()
    other[[2, 9], [8, 1]] = 1, 0
    pairs = [("csr", "csc"), ("csc", "csc"), ("dense", "csr"), ("csc", "dense")]
    diff(forms(values), forms(values))
    assert [diff.again(*pair) for pair in pairs] == [[]] * 4
    diff(forms(values), forms(other))
    for pair in pairs:
        (line,) = diff.again(*pair)
        assert re.fullmatch(r".*: 2 of 1200 values differ, first at \[2, 8\]: 0.* and 1.0; .* 3.0 at \[9, 1\]", line)
    # A tolerance is for the values, and does not let them move.
    lines = diff(forms(np.array([[9.0, 0]])), forms(np.array([[0, 9.0]])), "--atol", 2)
    assert {"/csr/indices", "/csc/indptr"} <= {line.split(":")[0] for line in lines}


def test_files_equal_their_copies(h5matrix, fixtures, tmp_path):
    for source in sorted(fixtures.glob("*.h5"))[::8]:
        h5matrix("copy", source, "/", tmp_path / source.name, "/")
        h5matrix("diff", source, tmp_path / source.name)


def test_exit_codes(diff, command, h5matrix, tmp_path):
    diff({"x": 1}, {"x": 2})
    a, b = tmp_path / "a.h5", tmp_path / "b.h5"
    assert "gone" in h5matrix("diff", a, b, "/gone", status=1).stderr
    assert "0 or more" in h5matrix("diff", a, b, "--atol", "nan", status=2).stderr
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([command, "diff", a, b], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")
