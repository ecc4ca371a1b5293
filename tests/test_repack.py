"""A repacked file has the storage that was asked for, and libhdf5 and each ecosystem find all else unchanged."""

import itertools
import random
import shutil
import subprocess

import h5ad
import h5py
import hdf5plugin
import hdf5storage
import judge_matlab
import judge_netcdf
import netCDF4
import numpy as np
import pytest
from debian_readers import output_of
from h5py import h5d, h5p
from libhdf5 import FORMATS, call, check_with_old, create, snapshot
from old_libhdf5 import old_h5dump, run_h5dump
from systems import symlink
from test_copy import X, fill_with_everything
from test_remote import serving


def content(path):
    """All that libhdf5 finds, without the storage."""
    items = snapshot(path)
    for item in items.values():
        if isinstance(item, dict) and item.pop("storage", None):
            item["shape"] = item["shape"][:2]
    return items


def storage(path):
    found = {}

    def note(name, item):
        if isinstance(item, h5py.Dataset):
            creation = item.id.get_create_plist()
            found[name] = item.chunks, [creation.get_filter(i)[0] for i in range(creation.get_nfilters())]

    with h5py.File(path) as file:
        file.visititems(note)
    return found


def written_chunks(dataset):
    offsets = set()
    dataset.id.chunk_iter(lambda chunk: offsets.add(chunk.chunk_offset))
    return offsets


@pytest.mark.parametrize("old", ["old user block", "old 4-byte", "1.8 shared ordered"])
@pytest.mark.parametrize(
    "options", ["", "--gzip 1 --shuffle --fletcher32", "--chunks 11x7", "--chunks 3 --no-filters", "--contiguous"]
)
def test_everything_is_kept(h5matrix, source, target, old, options):
    with create(source, *FORMATS[old]) as file:
        fill_with_everything(top := file.create_group("top", track_order=FORMATS[old][1]), FORMATS[old][1])
        del top["lzf names"], top["external"]
        # libhdf5 cannot follow its own references where addresses have four bytes.
        if "4-byte" not in old:
            top["references"] = np.array([top["x"].ref, top.ref] * 100, h5py.ref_dtype)
            top.create_dataset("regions", (200,), h5py.regionref_dtype)[7] = top["x"].regionref[2:5, 1]
            top["scale"] = np.arange(100.0)
            top["scale"].make_scale()
            top["x"].dims[0].attach_scale(top["scale"])
        call("H5Oset_comment", top["x"].id, b"a comment")
        user_block = b"kept" * (file.userblock_size // 4)
    with source.open("r+b") as raw:
        raw.write(user_block)
    h5matrix("repack", source, target, *options.split())
    assert (content(target) == content(source)) if options else (snapshot(target) == snapshot(source))
    assert target.read_bytes().startswith(user_block)
    if program := old_h5dump():
        assert 'COMMENT "a comment"' in run_h5dump(program, target)
    with h5py.File(target, "r+") as file:
        top = file["top"]
        top["growing"].resize(200, axis=0)
        top["filled names"].resize((40,))
        top["growing"][150:], top["names"][1], top["filled names"][20], top["unwritten"][0] = X[:50], "new", "more", 1
        assert top["filled names"][7:21].tolist() == [b"nothing"] * 13 + [b"more"]
        assert np.array_equal(top["growing"], np.vstack([X, np.full((50, 12), -1), X[:50]]))
        assert top["unwritten"][:].tolist() == [1, 7, 7, 7, 7]
        for name in list(top):
            del top[name]


@pytest.fixture
def assorted(source):
    with h5py.File(source, "w") as file:
        file["plain"], file["tiny"], file["scalar"], file["empty"] = X, X[:3, :3], 1, np.zeros((0, 3))
        file["group/vector"] = X.ravel()
        file.create_dataset("group/packed", data=X, chunks=(7, 5), compression=9, shuffle=True, fletcher32=True)
        file.create_dataset("log", data=X, chunks=(9, 12), maxshape=(None, 12), compression=1)
    return storage(source)


PACKED, PLAIN, LOG, VECTOR = "group/packed", "plain", "log", "group/vector"


@pytest.mark.parametrize(
    ("options", "changes", "warning"),
    [
        ("--gzip 4", {PLAIN: ((100, 12), [1]), VECTOR: ((1200,), [1])}, ""),
        ("--lz4 --only group", {VECTOR: ((1200,), [32004]), PACKED: ((7, 5), [2, 32004, 3])}, ""),
        ("--zstd 1 --no-filters --only /group/packed", {PACKED: ((7, 5), [32015])}, ""),
        ("--shuffle --only log --only tiny", {LOG: ((9, 12), [2, 1]), "tiny": ((3, 3), [2])}, ""),
        ("--fletcher32 --only log --only scalar", {LOG: ((9, 12), [1, 3])}, "/scalar: a scalar or empty"),
        ("--no-filters", {LOG: ((9, 12), []), PACKED: ((7, 5), [])}, ""),
        ("--contiguous", {LOG: ((9, 12), []), PACKED: (None, [])}, "/log: only chunks let a dataset grow"),
        ("--chunks 500", {VECTOR: ((500,), [])}, ""),
        ("--chunks 2x2x2", {}, "no dataset has the rank 3"),
        (
            "--chunks 500x4",
            {PLAIN: ((100, 4), []), "tiny": ((3, 3), []), LOG: ((500, 4), [1]), PACKED: ((100, 4), [2, 1, 3])},
            "",
        ),
    ],
)
def test_each_option_changes_only_its_part(h5matrix, assorted, source, target, options, changes, warning):
    done = h5matrix("repack", source, target, *options.split())
    assert warning in done.stderr and len(done.stderr.splitlines()) == bool(warning)
    assert storage(target) == assorted | changes
    assert content(target) == content(source)
    assert [line.split()[:2] for line in done.stdout.splitlines()] == [
        ["before:", str(source.stat().st_size)],
        ["after:", str(target.stat().st_size)],
    ]
    if "--lz4" not in options and "--zstd" not in options and shutil.which("h5diff"):
        assert subprocess.run(["h5diff", source, target], capture_output=True).returncode == 0


def test_filters_that_cannot_be_written(h5matrix, source, target):
    with h5py.File(source, "w") as file:
        for name in ["a", "b"]:
            file.create_dataset(name, data=X, chunks=(9, 12), compression="lzf", shuffle=True)
        file.create_dataset("scaled", data=X.astype("i4"), chunks=(9, 12), scaleoffset=0, compression=2)
        file.create_dataset("unknown", data=X, chunks=(9, 12), **hdf5plugin.SZ(absolute=0.1))
    warnings = h5matrix("repack", source, target, "--chunks", "5x5").stderr
    assert "/a and 1 more: the filter lzf cannot be written, so gzip takes its place" in warnings
    assert "/scaled: the filter scaleoffset" in warnings and "/unknown: filter 32017 (sz) is not supported" in warnings
    changed = {"a": ((5, 5), [2, 1]), "b": ((5, 5), [2, 1]), "scaled": ((5, 5), [1])}
    assert storage(target) == storage(source) | changed and content(target) == content(source)
    assert "lzf" not in h5matrix("repack", source, target, "--gzip", 1).stderr


def test_chunks_that_are_as_asked_are_not_decoded(h5matrix, source, target):
    with h5py.File(source, "w") as file:
        file.create_dataset("x", (9,), "u1", chunks=(3,), compression=4).id.write_direct_chunk((3,), b"damaged")
    for options in [[], ["--gzip", 4, "--chunks", 3]]:
        h5matrix("repack", source, target, *options)
        with h5py.File(target) as file:
            assert file["x"].id.read_direct_chunk((3,)) == (0, b"damaged")
    before = target.read_bytes()
    assert "/x: chunk 1 at byte" in h5matrix("repack", source, target, "--gzip", 5, status=1).stderr
    assert target.read_bytes() == before and sorted(target.parent.iterdir()) == [source, target]


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_any_chunks_become_any_others_and_gaps_stay(h5matrix, source, target, rank):
    chance = random.Random(rank)
    with h5py.File(source, "w") as file:
        for number in range(12):
            shape, chunks = ([chance.randint(1, most) for _ in range(rank)] for most in (17, 9))
            options = {"chunks": tuple(chunks), "maxshape": (None,) * rank, "fillvalue": number % 2}
            dataset = file.create_dataset(str(number), shape, ">i2", compression=number % 3 or None, **options)
            for _ in range(number % 4):
                dataset[tuple(slice(start := chance.randrange(extent), start + 3) for extent in shape)] = number - 5
    new = (4, 3, 5)[:rank]
    h5matrix("repack", source, target, "--chunks", ",".join(map(str, new)))
    assert content(target) == content(source)
    with h5py.File(source) as before, h5py.File(target) as after:
        for name, old in before.items():
            met = set()
            for corner in written_chunks(old):
                axes = zip(corner, old.chunks, old.shape, new, strict=True)
                starts = (range(at - at % step, min(at + chunk, extent), step) for at, chunk, extent, step in axes)
                met.update(itertools.product(*starts))
            assert written_chunks(after[name]) == met


def test_a_vast_dataset_costs_what_was_written(h5matrix, source, target):
    with h5py.File(source, "w") as file:
        x = file.create_dataset("x", (1 << 30, 1 << 30), "u1", chunks=(2, 2), fillvalue=9)
        x[5, 5], x[-1, 77] = 1, 2
    h5matrix("repack", source, target, "--chunks", "8x8", "--gzip", 1)
    with h5py.File(target) as file:
        assert (file["x"][5, 4:7].tolist(), file["x"][-1, 77], len(written_chunks(file["x"]))) == ([9, 1, 9], 2, 2)
    assert "its disk has" in h5matrix("repack", source, target, "--contiguous", status=1).stderr


def test_a_column_that_crosses_very_many_new_chunks_is_refused_before_they_are_listed(h5matrix, source, target):
    with h5py.File(source, "w") as file:
        file.create_dataset("x", (1 << 16, 1 << 24), "u1", chunks=(1 << 16, 1), compression="gzip")[:, 0] = 1
    refusal = h5matrix("repack", source, target, "--chunks", f"1x{1 << 24}", "--max-metadata-bytes", 100_000, status=1)
    assert "the plan of the copy would take more than" in refusal.stderr


@pytest.mark.parametrize("is_partial", [False, True])
def test_columns_become_rows_and_back_beyond_one_tile(h5matrix, source, target, is_partial):
    # Large elements make 32 MB of few cells.
    values = np.arange(200 * 101).reshape(200, 101).astype("S1600")
    with h5py.File(source, "w") as file:
        x = file.create_dataset("x", values.shape, values.dtype, chunks=(200, 1), **hdf5plugin.LZ4())
        if is_partial:
            x[:, 3], x[:, 90] = values[:, 3], values[:, 90]
            values = x[...]
        else:
            x[...] = values
    for arguments in [(source, target, "--chunks", "3x101"), (target, source, "--chunks", "200x2")]:
        h5matrix("repack", *arguments)
        with h5py.File(arguments[1]) as file:
            assert np.array_equal(file["x"], values)
    h5matrix("repack", source, target, "--contiguous")
    with h5py.File(target) as file:
        assert np.array_equal(file["x"], values)


def test_gaps_get_the_fill_value_in_contiguous_storage(h5matrix, source, target):
    early = h5p.create(h5p.DATASET_CREATE)
    early.set_alloc_time(h5d.ALLOC_TIME_EARLY)
    with h5py.File(source, "w") as file:
        for name, fill in [("zero", 0), ("seven", 7), ("text", "none")]:
            dtype = h5py.string_dtype() if name == "text" else "i4"
            file.create_dataset(name, (50, 9), dtype, chunks=(4, 4), fillvalue=fill)[20, 5] = fill * 2 or 1
        file.create_dataset("early", data=X, chunks=(9, 9), dcpl=early)
    h5matrix("repack", source, target, "--contiguous")
    # libhdf5 reads a variable-length fill value only from a file that it may write to.
    with h5py.File(source, "r+") as before, h5py.File(target) as after:
        for name, old in before.items():
            assert np.array_equal(after[name], old) and after[name].chunks is None
    check_with_old(target)


def test_virtual_and_external_storage_stay(h5matrix, source, target, tmp_path):
    with h5py.File(source, "w") as file:
        file["x"] = X
        file.create_dataset("external", data=X, external=str(tmp_path / "raw.bin"))
        layout = h5py.VirtualLayout(X.shape, X.dtype)
        layout[:] = h5py.VirtualSource(".", "x", X.shape)
        file.create_virtual_dataset("virtual", layout)
    h5matrix("repack", source, target, "--gzip", 1)
    assert content(target) == content(source)
    with h5py.File(target) as file:
        assert file["external"].external and file["virtual"].virtual_sources()[0].dset_name == "x"


def test_in_place_reclaims_space_and_keeps_permissions(h5matrix, source, tmp_path):
    fcntl = pytest.importorskip("fcntl", reason="needs Unix's flock and permissions")
    with h5py.File(source, "w") as file:
        file["gone"], file["kept"] = np.zeros(100_000), X
        del file["gone"]
    source.chmod(0o640)
    symlink(link := tmp_path / "link.h5", source)
    before, expected = source.read_bytes(), snapshot(source)
    with source.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another writer has it open" in h5matrix("repack", source, source, status=1).stderr
    assert source.read_bytes() == before
    h5matrix("repack", source, link)
    assert source.stat().st_size < 20_000 and source.stat().st_mode & 0o777 == 0o640 and link.is_symlink()
    assert snapshot(source) == expected


def test_a_swmr_writer_keeps_its_file(h5matrix, source):
    with h5py.File(source, "w", libver="latest") as file:
        file.create_dataset("log", data=X, maxshape=(None, 12))
        file.swmr_mode = True
        assert "marked as open for writing; if" in h5matrix("repack", source, source, status=1).stderr


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--contiguous --gzip 1", 2, "cannot be used with"),
        ("--gzip 1 --only /missing", 1, "/missing: no such object"),
        ("--chunks 5 --only /plain", 1, "/plain: the chunk shape [5] does not suit its shape [100, 12]"),
        ("--chunks 1000000000x12", 1, "/log: chunks of the shape [1000000000, 12] exceed 2 GiB"),
    ],
)
def test_refusals(h5matrix, assorted, source, target, options, status, message):
    assert message in h5matrix("repack", source, target, *options.split(), status=status).stderr
    assert list(source.parent.iterdir()) == [source]


@pytest.mark.parametrize("options", ["", "--gzip 1 --chunks 30x5"])
def test_a_url_gives_the_same_as_the_file(h5matrix, assorted, source, target, options):
    with serving(source.read_bytes()) as url:
        h5matrix("repack", f"{url}/in.h5", target, *options.split())
    h5matrix("repack", source, source, *options.split())
    assert target.read_bytes() == source.read_bytes()


def test_netcdf_stays_netcdf(h5matrix, tmp_path):
    old, new = tmp_path / "old.nc", tmp_path / "new.nc"
    names = np.array([f"station {i}" for i in range(300)], object)
    with netCDF4.Dataset(old, "w") as file:
        for name, length in [("time", None), ("station", 300), ("x", 12)]:
            file.createDimension(name, length)
        file.createVariable("x", "f8", "x")[:] = X[0]
        file.createVariable("name", str, "station")[:] = names
        file.createVariable("air", "f4", ("time", "x"), fill_value=-1, fletcher32=True)[:] = X
        file.createGroup("below").createVariable("height", "i4", "station")[:] = np.arange(300)
    expected = {
        "x": ("x", "f8", X[0]),
        "name": ("station", "U", names),
        "air": ("time x", "f4", X),
        "below/height": ("station", "i4", np.arange(300)),
    }
    for options in ["--contiguous", "--gzip 2 --shuffle --chunks 40x12"]:
        h5matrix("repack", old, new, *options.split())
        judge_netcdf.assert_loads(new, expected)
        assert content(new) == content(old)
        assert output_of("ncdump", "-n", "same", new) == output_of("ncdump", "-n", "same", old)
    assert storage(new)["name"] == storage(new)["station"] == (None, [])
    with netCDF4.Dataset(new, "a") as file:
        assert file["air"].filters()["complevel"] == file["below/height"].filters()["complevel"] == 2
        file["air"][101] = X[0]
        assert file["air"][100].mask.all()
    assert "netCDF reads LZ4 and Zstandard only with plug-ins" in h5matrix("repack", old, new, "--lz4").stderr


def test_matlab_stays_matlab(h5matrix, assorted, source, tmp_path):
    old, new = tmp_path / "old.mat", tmp_path / "new.mat"
    cell = np.array([X, "some text", np.zeros((0, 3))], object)
    hdf5storage.savemat(str(old), {"cell": cell}, store_python_metadata=False, compress=False)
    h5matrix("repack", old, new, "--gzip", 3, "--chunks", 1)
    assert repr(hdf5storage.loadmat(str(new))) == repr(hdf5storage.loadmat(str(old))) and content(new) == content(old)
    h5matrix("export", source, "/plain", old)
    h5matrix("repack", old, new, "--gzip", 3, "--shuffle")
    assert storage(new)["data"][1] == [2, 1] and new.read_bytes()[:512] == old.read_bytes()[:512]
    judge_matlab.assert_loads(new, {"data": X})
    assert "MATLAB cannot read LZ4 or Zstandard" in h5matrix("repack", old, new, "--zstd", 1, status=1).stderr


def test_anndata_stays_anndata(h5matrix, tmp_path):
    old, new = (
        h5ad.save(h5ad.example(h5ad.sparse(h5ad.CELLS, h5ad.GENES)), tmp_path / "old.h5ad"),
        tmp_path / "new.h5ad",
    )
    for options in ["--gzip 1 --shuffle --fletcher32 --chunks 64", "--contiguous", "--zstd 1"]:
        warnings = h5matrix("repack", old, new, *options.split()).stderr
        h5ad.assert_same(h5ad.load(new), h5ad.load(old))
        assert ("import hdf5plugin" in warnings) == ("zstd" in options)
