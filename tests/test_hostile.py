"""Small files that ask for vast memory or time are refused at once, also when little memory is to be had."""

import bz2
import os
import pickle
import struct
import subprocess
import sys
import zlib

import h5py
import hdf5plugin  # noqa: F401  (registers the filters)
import numpy as np
import pandas as pd
import pytest
from h5py import h5d, h5p, h5s, h5t


@pytest.fixture
def path(tmp_path):
    return tmp_path / "in.h5"


@pytest.fixture(params=["unlimited", "600000"])
def run(request, command, path):
    """Runs the command under `ulimit -v`. The time limit only tells a hang from slowness."""
    if sys.platform != "linux":
        pytest.skip("only Linux limits the address space")

    def run(*arguments, says=(), status=1, memory=request.param):
        line = ["sh", "-c", f'ulimit -v {memory}; exec "$@"', "sh", command, *arguments]
        done = subprocess.run(line, cwd=path.parent, capture_output=True, errors="replace", timeout=60)
        assert done.returncode == status, done.stderr[-2000:]
        assert all(words in done.stderr for words in says), done.stderr[-2000:]
        assert status == 0 or [each.name for each in path.parent.iterdir()] == ["in.h5"]
        return done.stdout

    return run


def one_chunk(file, length, filters, stream):
    """One element, in a chunk of `length` doubles."""
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_chunk((length,))
    for number, parameters in filters:
        creation.set_filter(number, 1, parameters)
    space = h5s.create_simple((1,), (h5s.UNLIMITED,))
    h5d.create(file.id, b"x", h5t.IEEE_F64LE, space, creation).write_direct_chunk((0,), stream)


def test_a_chunk_that_inflates_enormously(run, path):
    with h5py.File(path, "w") as file:
        one_chunk(file, 2**28, [(307, (9,))], bz2.compress(bytes(2**20)) * 20)
    for arguments in ["export", "in.h5", "x", "out.npy"], ["dump", "in.h5"]:
        run(*arguments, says=["in.h5: /x", "would inflate to 2147483648", "max expansion"])


def test_the_limits_on_chunks_can_be_moved(run, path):
    with h5py.File(path, "w") as file:
        one_chunk(file, 34 << 20, [(1, (1,)), (1, (9,))], zlib.compress(zlib.compress(bytes(272 << 20), 1)))
    dump = ["dump", "--json", "in.h5"]
    run(*dump, "--max-expansion", "1000", says=["max expansion"])
    run(*dump, "--max-chunk-bytes", "1000000", says=["a chunk takes 285212672 bytes", "max chunk bytes"])
    run(*dump, memory=200_000, says=["cannot allocate"])
    assert '"values":[0.0]' in run(*dump, status=0, memory="unlimited").replace(" ", "")


@pytest.mark.parametrize("output", ["out.npy", "out.csv", "out.mtx", "out.h5", "out.h5 --gzip=1", "out.h5 --sparse"])
@pytest.mark.parametrize("shape", [(2**30, 2**29), (2**59, 1)], ids=str)
def test_an_export_of_cells_that_were_never_written(run, path, shape, output):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", shape, "f8", chunks=(100, 1), fillvalue=1, compression="gzip")
    run("export", "in.h5", "x", *output.split())


@pytest.mark.parametrize(
    "dtype", ["u1, (200000000,)u1", "V2000000000", [("n" * 30000, "u1")]], ids=lambda each: str(each)[:20]
)
def test_an_element_that_is_vast_as_a_value(run, path, dtype):
    with h5py.File(path, "w") as file:
        dtype = np.dtype(dtype)
        file.create_dataset("x", (1,), (dtype, (2**20,)) if dtype.itemsize == 1 else dtype)
    # The max expansion would refuse the largest before its value is built.
    run("dump", "in.h5", "--max-expansion", "100000000", says=["in.h5: /x", "memory"])


def test_a_small_number_in_a_vast_element(run, path):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (2,), np.dtype({"names": ["a"], "formats": ["i4"], "itemsize": 2 * 10**9}))
    run("export", "in.h5", "x", "out.npy", says=["in.h5: /x", "would inflate to 2000000000", "max expansion"])


def test_many_references_to_one_large_region(run, path):
    with h5py.File(path, "w") as file:
        points = file.create_dataset("points", (100_000,), "u1").regionref[np.arange(100_000) % 2 == 0]
        file.attrs.create("regions", [points] * 4000, dtype=h5py.regionref_dtype)
    run("dump", "--limit", "1", "in.h5", says=["in.h5", "regions", "memory"])


def test_paths_that_grow_with_the_square_of_the_depth(run, path):
    with h5py.File(path, "w") as file:
        group = file.id
        for _ in range(1500):
            group = h5py.h5g.create(group, b"n" * 2000)
    run("copy", "in.h5", "/", "out.h5", "/copy", status=0)
    (path.parent / "out.h5").unlink()
    run("export", "in.h5", "*", "out.npy", says=["in.h5"])


def test_a_soft_link_of_very_many_names(run, path):
    with h5py.File(path, "w") as file:
        file["a"], file["x"] = file["/"], h5py.SoftLink("a/" * 30_000 + "a")
    run("export", "in.h5", "x", "out.npy", says=["in.h5: /x", "more than 4096 names"])


def test_many_links_with_one_long_name(run, path):
    with h5py.File(path, "w") as file:
        file["n" * 200_000] = [1]
        for number in range(3000):
            file[f"m{number}"] = file["n" * 200_000]
    content = bytearray(path.read_bytes())
    for node in (at for at in range(0, len(content), 8) if content[at : at + 4] == b"SNOD"):
        for entry in range(content[node + 6]):
            struct.pack_into("<Q", content, node + 8 + 40 * entry, 8)
    path.write_bytes(content)
    run("ls", "in.h5", says=["in.h5: /", "the links", "memory"])


def virtual(file, name, shape, mappings, most=None):
    creation, space = h5p.create(h5p.DATASET_CREATE), h5s.create_simple(shape, most)
    for select, source_file, source, source_space in mappings:
        select(space)
        creation.set_virtual(space, source_file, source, source_space)
    h5d.create(file.id, name, h5t.IEEE_F64LE, space, creation).close()


def test_irregular_mappings_of_very_many_stretches(run, path):
    def two_blocks(space):
        space.select_hyperslab((0, 0), (1, 1), block=(2**23, 1))
        space.select_hyperslab((2**23, 1), (1, 1), block=(2**23, 1), op=h5s.SELECT_OR)

    with h5py.File(path, "w") as file:
        virtual(file, b"x", (2**24, 2), [(two_blocks, b"gone.h5", b"x", h5s.create_simple((2**24,)))] * 20)
    run("dump", "--limit", "1", "in.h5", says=["in.h5: /x", "the virtual mappings", "memory"])


def test_numbered_folders_that_have_gone(run, path):
    """Each block would find the same file by the last part of its name."""

    def every_row(space):
        space.select_hyperslab((0,), (h5s.UNLIMITED,), (1,), (1,))

    with h5py.File(path, "w") as file:
        file["frame"] = [2.5]
        virtual(file, b"x", (0,), [(every_row, b"/gone/%b/in.h5", b"frame", h5s.create_simple((1,)))], (h5s.UNLIMITED,))
    run("export", "in.h5", "x", "out.csv", status=0)
    assert (path.parent / "out.csv").read_text() == "2.5\n"


def test_a_copy_of_chunks_that_share_their_bytes(run, path):
    with h5py.File(path, "w") as file:
        x = file.create_dataset("x", (2000 * 10**5,), "u1", chunks=(10**5,), compression="gzip")
        x.id.write_direct_chunk((0,), bytes(10**5), 1)
        for chunk in range(1, 2000):
            x.id.write_direct_chunk((chunk * 10**5,), b"x", 1)
        first = x.id.get_chunk_info(0).byte_offset
    content = bytearray(path.read_bytes())
    start = 0
    while (node := content.find(b"TREE\x01\x00", start)) >= 0:
        for entry in range(content[node + 6]):
            struct.pack_into("<I", content, node + 24 + 32 * entry, 10**5)
            struct.pack_into("<Q", content, node + 48 + 32 * entry, first)
        start = node + 1
    path.write_bytes(content)
    run("copy", "in.h5", "x", "out.h5", "x", says=["in.h5", "share their storage"])


def test_a_frame_that_claims_very_many_columns(run, path):
    pd.DataFrame({"a": [1.0], "b": [2]}).to_hdf(path, key="frame")
    with h5py.File(path, "r+") as file:
        del file["frame/axis0"]
        file.create_dataset("frame/axis0", (2**28,), "i8")
    run("export", "in.h5", "frame", "out.npy", says=["in.h5: /frame", "the names of the columns"])


def test_blocks_that_share_their_labels(run, path):
    pd.DataFrame({"a": [1.0], "b": [2]}).to_hdf(path, key="frame")
    with h5py.File(path, "r+") as file:
        frame = file["frame"]
        items = file.create_dataset("items", (2**17,), "i8")
        values = file.create_dataset("values", (1, 2**17), "f8")
        for number in range(2, 300):
            frame[f"block{number}_items"], frame[f"block{number}_values"] = items, values
        frame.attrs["nblocks"] = 300
    run("export", "in.h5", "frame", "out.npy", says=["in.h5: /frame", "far more columns than the frame"])


def test_a_block_that_is_listed_very_often(run, path):
    pd.DataFrame({"a": [1.0], "b": [2]}).to_hdf(path, key="frame", format="table")
    with h5py.File(path, "r+") as file:
        file["frame"].attrs["values_cols"] = np.bytes_(pickle.dumps(["values_block_0"] * 10_000, 0))
    run("export", "in.h5", "frame", "out.npy", says=["in.h5: /frame", "lists it twice"])


def test_rows_without_cells_that_would_all_get_names(run, path):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (2**36, 0), "f8")
    run("export", "in.h5", "x", "out.h5ad", says=["in.h5: /x", "max expansion"])


def add_frames(group, cells, genes):
    for name, rows in ("obs", cells), ("var", genes):
        frame = group.create_group(name)
        frame["_index"] = np.arange(rows).astype("S4")
        frame.attrs.update({"_index": "_index", "column-order": [], "encoding-type": "dataframe"})


@pytest.mark.parametrize(("dtype", "shape"), [(("f8", (2,)), (2, 4)), ([("a", "f8"), ("b", "f8")], (4, 2))], ids=str)
def test_an_x_whose_matrix_is_larger_than_its_dataset(run, path, dtype, shape):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (2, 2), np.dtype(dtype))
        add_frames(file, *shape)
    run("export", "in.h5", "X", "out.h5ad", says=["in.h5: /X", "its shape [2, 2] does not fit the 4 rows"])


@pytest.mark.parametrize("run", ["400000"], indirect=True)
def test_very_deep_dictionaries_in_uns(run, path):
    with h5py.File(path, "w") as file:
        file["X"] = [[1.0]]
        add_frames(file, 1, 1)
        group = file.create_group("uns").id
        for _ in range(150):
            group = h5py.h5g.create(group, b"n" * 60_000)
    run("export", "in.h5", "X", "out.h5ad", says=["in.h5", "bytes of memory"])


@pytest.mark.parametrize("run", ["400000"], indirect=True)
def test_very_deep_containers_of_modalities(run, path):
    with h5py.File(path, "w") as file:
        modality, group = file.create_group("modality"), file["/"]
        modality["X"] = [[1.0]]
        add_frames(file, 1, 1)
        for _ in range(40):
            modalities = group.create_group("mod")
            for number in range(20):
                modalities[f"m{number}"] = modality
            group = modalities.create_group("a" * 60_000)
            group["obs"], group["var"] = file["obs"], file["var"]
    run("export", "in.h5", "*", "out.npy", says=["in.h5", "bytes of memory"])


@pytest.mark.parametrize("options", [[], ["--table"]], ids=str)
@pytest.mark.parametrize("run", ["2000000"], indirect=True)
def test_empty_rows_under_a_very_wide_header(run, path, options):
    path.write_text(",".join(f"c{number}" for number in range(20_000)) + "\n" + ",\n" * 200_000 + "1," * 19_999 + "1\n")
    run("import", "--format", "csv", *options, "in.h5", "out.h5", "x", says=["padding the rows"])


def test_an_export_of_very_long_rows_that_were_never_written(run, path):
    with h5py.File(path, "w") as file:
        file.create_dataset("dense", (2**30, 2**29), "f8", chunks=(100, 1))
        sparse = file.create_group("sparse")
        sparse.attrs.update({"encoding-type": "csr_matrix", "shape": [2**30, 2**20]})
        for name, length in ("data", 0), ("indices", 0), ("indptr", 2**30 + 1):
            sparse.create_dataset(name, (length,), "i4")
    for name in "dense", "sparse":
        run("export", "in.h5", name, "out.csv.gz", says=[f"in.h5: /{name}", "max expansion"])


@pytest.mark.parametrize("arguments", ["info --stats in.h5 x", "export in.h5 x out.mtx", "export in.h5 x out.csv.gz"])
def test_a_virtual_dataset_whose_source_was_never_written(run, path, arguments):
    with h5py.File(path, "w") as file:
        shape = file.create_dataset("source", (2**40, 2**10), "f8", chunks=(100, 10)).shape
        virtual(file, b"x", shape, [(h5s.SpaceID.select_all, b".", b"source", h5s.create_simple(shape))])
    run(*arguments.split(), says=["in.h5: /x", "max expansion"])


def test_the_files_of_virtual_sources_count_towards_a_pass(command, path):
    shape = (2**31, 2**7)
    with h5py.File(path.parent / "source.h5", "w") as file:
        file.create_dataset("x", shape, "f8", chunks=(100, 10))
        file["ballast"] = np.zeros(2**12)
    with h5py.File(path, "w") as file:
        virtual(file, b"x", shape, [(h5s.SpaceID.select_all, b"source.h5", b"x", h5s.create_simple(shape))])
    line = [command, "export", "--max-expansion", str(2**26), path, "x", "-"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as export:
        assert export.stdout is not None
        start = export.stdout.read(4)
        export.kill()
    assert start == b"0,0,"


@pytest.mark.parametrize(
    ("weight", "part", "cause"),
    [
        ("path", "row_attrs", "the open objects"),
        ("header", "row_attrs", "the open objects"),
        ("type", "row_attrs", "the open objects"),
        ("path", "row_graphs", "the paths of the graphs"),
    ],
)
@pytest.mark.parametrize("run", ["400000"], indirect=True)
def test_very_many_links_to_a_heavy_member(run, path, weight, part, cause):
    with h5py.File(path, "w") as file:
        file["type"] = np.dtype([(f"{number}{'n' * 1000}", "u1") for number in range(60)])
        member = file.create_dataset("member", (1,), file["type"] if weight == "type" else "f8")
        member.attrs.update({name: np.zeros(60_000, "u1") for name in "abc" if weight == "header"})
        # No argument can be that long, so a NeXus default leads there.
        file.attrs["default"] = name = "n" * (200_000 if weight == "path" else 1)
        loom = file.create_group(name)
        loom.attrs.update({"NX_class": "NXdata", "signal": "matrix"})
        loom["matrix"] = [[1.0]]
        groups = {each: loom.create_group(each).id for each in ("row_attrs", "col_attrs", "row_graphs")}
        for number in range(8000):
            groups[part].links.create_hard(b"%d" % number, file.id, b"member")
    run("export", "in.h5", "*", "out.h5ad", says=["in.h5", cause])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the address space")
def test_a_table_that_repeats_a_very_long_label(command, path):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (20_000,), [("a", h5py.enum_dtype({"n" * 60_000: 0}, "i1"))])
    line = ["sh", "-c", 'ulimit -v 400000; "$@" | head -n 3', "sh", command, "dump", path, "x"]
    assert subprocess.run(line, capture_output=True, timeout=60).stdout.endswith(b" " + b"n" * 60_000 + b"\n")


def test_a_read_goes_on_without_threads(command, path):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=np.ones((100, 3000)), chunks=(10, 3000), compression="gzip")
    line = [command, "export", path, "x", path.with_suffix(".npy")]
    subprocess.run(line, env=os.environ | {"RUST_MIN_STACK": str(2**60)}, check=True)
    assert np.load(path.with_suffix(".npy")).sum() == 300_000


def test_the_limit_on_types(run, path):
    dtype = np.dtype("<i4")
    for _ in range(33):
        dtype = np.dtype([("a", dtype)])
    with h5py.File(path, "w") as file:
        file["x"] = np.array([7], "<i4").view(dtype)
    run("export", "in.h5", "x", "out.csv", says=["in.h5: /x", "more than 32 deep"])
    run("export", "--max-type-depth", "33", "in.h5", "x", "out.csv", status=0)
    assert float((path.parent / "out.csv").read_text()) == 7
