"""libhdf5 writes every structure of the format, and the command must show what libhdf5 reads."""

import ctypes
import json
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from h5py import h5d, h5f, h5p, h5s, h5t
from libhdf5 import call
from old_libhdf5 import old_h5dump

FILES = [
    *(
        f"{name}_{version}.h5"
        for name in ("indexes", "large_indexes", "types", "links")
        for version in ("earliest", "latest")
    ),
    *(f"sizes_{sizes}{new}.h5" for sizes in ("8_8_0", "2_2_0", "4_4_512", "4_8_0", "8_4_4096") for new in ("", "_new")),
    "indexes_v110.h5",
    "virtual.h5",
]
WORDS = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def as_json(file, value):
    """One element as the dump spells it."""
    if isinstance(value, h5py.Reference):
        return file[value].name if value else None
    if isinstance(value, np.ndarray):
        return [as_json(file, item) for item in value.ravel()]
    if isinstance(value, np.void):
        return (
            {name: as_json(file, value[name]) for name in value.dtype.names}
            if value.dtype.names
            else bytes(value).hex()
        )
    if isinstance(value, np.complexfloating):
        return [value.real, value.imag]
    if isinstance(value, np.floating):
        return WORDS.get(str(value), float(value))
    if isinstance(value, bytes):
        return value.decode()
    return value if isinstance(value, str) else int(value)


def elements(file, shape, values):
    if shape is None:
        return {"shape": None, "values": []}
    # Going through a million plain numbers one by one would take seconds.
    if shape and values.shape == shape and values.dtype.kind in "iu":
        return {"shape": list(shape), "values": values.ravel().tolist()}
    return {
        "shape": list(shape),
        "values": [as_json(file, values[index] if shape else values) for index in np.ndindex(shape)],
    }


def shown(record):
    return {key: record[key] for key in ("shape", "values")}


def check_dump(h5matrix, path):
    records = [json.loads(line) for line in h5matrix("dump", "--json", "--limit", 400_000, path).stdout.splitlines()]
    with h5py.File(path) as file:
        names = []
        file.id.links.visit(names.append)
        assert {record["path"] for record in records} == {"/", *("/" + name.decode(errors="replace") for name in names)}
        for record in records:
            if record["kind"].endswith("link") or "\ufffd" in record["path"] or record["path"] == "/vast":
                continue
            node = file[record["path"]]
            assert record["kind"] == type(node).__name__.lower()
            if record["kind"] == "dataset":
                assert shown(record) == elements(file, node.shape, node[()]), record["path"]
            wanted = {name: elements(file, node.attrs.get_id(name).shape, node.attrs[name]) for name in node.attrs}
            assert {name: shown(attribute) for name, attribute in record["attributes"].items()} == wanted, record[
                "path"
            ]


@pytest.mark.parametrize("name", FILES)
def test_every_object_has_libhdf5s_values(h5matrix, fixtures, monkeypatch, name):
    monkeypatch.chdir(fixtures)
    check_dump(h5matrix, fixtures / name)


def test_a_user_block_put_in_front_of_a_finished_file(h5matrix, fixtures, tmp_path):
    moved = tmp_path / "moved.h5"
    moved.write_bytes(b"#" * 2048 + (fixtures / "indexes_earliest.h5").read_bytes())
    check_dump(h5matrix, moved)


def test_shared_messages(h5matrix, fixtures, tmp_path):
    """h5py cannot ask for a heap of shared messages, but h5repack can."""
    if not (h5dump := old_h5dump()):
        pytest.skip("needs the h5repack of libhdf5 1.x")
    h5repack = shutil.which("h5repack", path=Path(h5dump).parent)
    shared = [f"--ssize=4:{kind}" for kind in ("dspace", "dtype", "fill", "pline", "attr")]
    subprocess.run(
        [h5repack, "--latest", *shared, fixtures / "indexes_earliest.h5", tmp_path / "shared.h5"], check=True
    )
    assert b"SMTB" in (tmp_path / "shared.h5").read_bytes()
    check_dump(h5matrix, tmp_path / "shared.h5")


def dumped(h5matrix, path, *options, status=0):
    lines = h5matrix("dump", "--json", *options, path, status=status).stdout.splitlines()
    return {record["path"]: record.get("error", record.get("values")) for record in map(json.loads, lines)}


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_metadata_in_a_cache_image(h5matrix, tmp_path, is_rewritten):
    """A new file has nothing at the structures' own addresses, and a rewritten one has what is out of date."""

    class Settings(ctypes.Structure):
        _fields_ = [("version", ctypes.c_int), ("flags", ctypes.c_bool * 2), ("age", ctypes.c_int)]

    path, access = tmp_path / "image.h5", h5p.create(h5p.FILE_ACCESS)
    access.set_libver_bounds(h5f.LIBVER_V110, h5f.LIBVER_V110)
    call("H5Pset_mdc_image_config", access, ctypes.byref(Settings(1, (True, False), -1)))
    if is_rewritten:
        with h5py.File(path, "w", libver="v110") as file:
            file["text"] = "old"
    opened = h5f.open(bytes(path), h5f.ACC_RDWR, access) if is_rewritten else h5f.create(bytes(path), fapl=access)
    with h5py.File(opened) as file:
        file.require_dataset("text", (), h5py.string_dtype())[()] = "new"
        for number in range(30):
            file.create_dataset(f"d{number}", data=np.arange(9) + number, chunks=(2,))
    assert b"MDCI" in path.read_bytes()
    wanted = {f"/d{number}": list(range(number, number + 9)) for number in range(30)}
    assert dumped(h5matrix, path) == {"/": None, "/text": ["new"], **wanted}


def test_a_virtual_dataset_is_filled_whatever_its_fill_time(h5matrix, tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["source"] = [1, 2, 3]
        creation, space = h5p.create(h5p.DATASET_CREATE), h5s.create_simple((5,))
        creation.set_fill_value(np.array(7))
        creation.set_fill_time(h5d.FILL_TIME_NEVER)
        space.select_hyperslab((0,), (3,))
        creation.set_virtual(space, b".", b"source", h5s.create_simple((3,)))
        h5d.create(file.id, b"virtual", h5t.STD_I64LE, space, creation).close()
    check_dump(h5matrix, tmp_path / "x.h5")
    assert dumped(h5matrix, tmp_path / "x.h5")["/virtual"] == [1, 2, 3, 7, 7]


def write_virtual(path, source, dtype):
    with h5py.File(path, "w") as file:
        layout = h5py.VirtualLayout(source.shape, dtype)
        layout[...] = h5py.VirtualSource(file.create_dataset("source", data=source))
        file.create_virtual_dataset("virtual", layout)


@pytest.mark.parametrize(
    ("source", "dtype"),
    [
        (np.array([b"a", b"bcd"]), "S8"),
        (np.array([b"a", b"bcd"], "S8"), "S3"),
        (np.array([b"a", b"bcd"], h5py.string_dtype("ascii")), h5py.string_dtype()),
        (np.array([0.1, -2.5, np.inf]), ">f2"),
        (np.array([(1, 2, [3, 4]), (5, 6, [7, 8])], "i4,f4,2u1"), [("f2", ">i4", 2), ("f0", "f8")]),
    ],
)
def test_a_virtual_source_of_another_type(h5matrix, tmp_path, source, dtype):
    write_virtual(tmp_path / "x.h5", source, dtype)
    check_dump(h5matrix, tmp_path / "x.h5")


def test_a_virtual_enum_keeps_its_sources_names(h5matrix, tmp_path):
    source = np.array([0, 1, 1], h5py.enum_dtype({"a": 0, "b": 1}))
    write_virtual(tmp_path / "x.h5", source, h5py.enum_dtype({"a": 1, "b": -300}, ">i2"))
    with h5py.File(tmp_path / "x.h5") as file:
        # Left to itself, h5py asks for plain integers, and gets the source's.
        virtual, wanted = file["virtual"].id, np.zeros(3, ">i2")
        virtual.read(h5s.ALL, h5s.ALL, wanted, mtype=virtual.get_type())
    assert dumped(h5matrix, tmp_path / "x.h5")["/virtual"] == wanted.tolist() == [1, -300, -300]


@pytest.mark.parametrize(
    ("source", "dtype", "cause"),
    [
        (np.array([b"abcd"]), "S3", "a string does not fit 3 bytes"),
        (np.array([1e6]), "f2", "the value 1000000 does not fit 16 bits"),
        (np.array([1], h5py.enum_dtype({"a": 1})), h5py.enum_dtype({"b": 1}), "no name in common for the value 1"),
    ],
)
def test_a_virtual_source_loses_nothing_silently(h5matrix, tmp_path, source, dtype, cause):
    write_virtual(tmp_path / "x.h5", source, dtype)
    assert cause in dumped(h5matrix, tmp_path / "x.h5", status=1)["/virtual"]


def test_external_storage_in_many_parts_with_room_to_grow(command, tmp_path):
    resource = pytest.importorskip("resource")
    np.arange(300, dtype="<u2").tofile(tmp_path / "raw")
    parts = [("raw", 2 * number, 2) for number in reversed(range(300))]
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("x", (300,), "<u2", external=[*parts, ("not yet", 0, h5f.UNLIMITED)])
    subprocess.run(
        [command, "export", tmp_path / "x.h5", "x", tmp_path / "x.npy"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
        check=True,
    )
    assert np.load(tmp_path / "x.npy").ravel().tolist() == list(reversed(range(300)))


def test_many_elements_share_a_long_fill_value(h5matrix, tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("x", (200,), h5py.string_dtype(), fillvalue="a" * 100_000, chunks=(2,))[1] = "b"
    assert dumped(h5matrix, tmp_path / "x.h5")["/x"] == ["a" * 100_000, "b", *["a" * 100_000] * 198]


@pytest.mark.parametrize("limit", [1, 2999, 3001, 47_123, 105_000])
def test_a_dump_ends_anywhere_in_narrow_chunks(h5matrix, tmp_path, limit):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("x", data=np.arange(105_000).reshape(5, 7, 3000), chunks=(5, 4, 1))
    assert dumped(h5matrix, tmp_path / "x.h5", "--limit", limit)["/x"] == list(range(limit))


def test_long_doubles_are_rounded_as_numpy_rounds_them(h5matrix, tmp_path):
    random = np.random.default_rng(1)
    values = np.ldexp(random.standard_normal(5000).astype(np.longdouble) / 3, random.integers(-1000, 1000, 5000))
    values[:6] = [0, -0.0, np.inf, -np.inf, np.nan, np.longdouble(5e-324) * 1.5]
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["x"] = values.reshape(-1, 5)
    h5matrix("export", tmp_path / "in.h5", "x", tmp_path / "out.npy")
    assert np.load(tmp_path / "out.npy").tobytes() == values.astype("f8").tobytes()
