"""Naming a convention on the command line, and the suspicions of info."""

import io
import json

import anndata
import debian_readers
import h5py
import numpy as np
import pandas as pd
import pytest

NA = -(2**31)
SHAPES = {"scalar": (), "vector": (3,), "matrix": (2, 3), "cube": (2, 3, 4)}


@pytest.fixture(scope="module")
def unmarked(tmp_path_factory):
    path = tmp_path_factory.mktemp("named") / "unmarked.h5"
    with h5py.File(path, "w") as file:
        file["na"], file["low"] = np.array([[1, NA]], ">i4"), np.array([[NA + 1, 0]], "i4")
        file["float"], file["long"] = np.array([NA], "f8"), np.array([NA], "i8")
        file["people"] = np.array([(b"ann", 1, 31), (b"bo", 2, NA)], [("name", "S3"), ("id", "i4"), ("age", "i4")])
        file["numbers"] = np.array([(-1e30, NA)], [("x", "f8"), ("n", "i4")])
        file["marked"] = np.array([NA], "i4")
        file["marked"].attrs["rhdf5-NA.OK"] = 1
        file["matlab"] = np.array([[1.0, 2.0]])
        file["matlab"].attrs["MATLAB_class"] = np.bytes_("double")
        for name in "scale_factor", "add_offset", "_FillValue", "missing_value", "units":
            file[name] = np.array([[2, 4]], "i2")
            file[name].attrs[name] = np.int16(2)
        # The NA of these lies beyond a brief look.
        late = np.zeros((300, 300), "i4")
        file.create_dataset("growing", data=late, chunks=(50, 50), maxshape=(None, None), compression=4)
        late[-1, -1] = NA
        file.create_dataset("late", data=late, chunks=(50, 50), compression=4)
        records = np.zeros(late.size, [("name", "S1"), ("n", "i4")])
        records["n"] = late.ravel()
        file.create_dataset("late_records", data=records, chunks=(5000,), compression=4)
        anndata.io.write_elem(file, "frame", pd.DataFrame({"n": np.array([1, NA], "i4")}, ["a", "b"]))
    return path


def exported(h5matrix, *arguments):
    done = h5matrix("export", *arguments[:2], "-", *arguments[2:])
    return pd.read_csv(io.StringIO(done.stdout), header=None).to_numpy(), done.stderr


def suspicions(h5matrix, *arguments):
    lines = map(json.loads, h5matrix("info", "--json", *arguments).stdout.splitlines())
    return {line["path"][1:]: line["suspicion"]["convention"] for line in lines if line["suspicion"]}


def test_info_suspects_what_a_named_convention_would_change(h5matrix, unmarked):
    certain = dict.fromkeys(["na", "people", "numbers", "frame"], "r")
    certain |= dict.fromkeys(["scale_factor", "add_offset", "_FillValue", "missing_value"], "netcdf")
    assert suspicions(h5matrix, unmarked) == certain | {"growing": "r"}
    assert suspicions(h5matrix, "--stats", unmarked) == certain | {"late": "r", "late_records": "r"}
    assert suspicions(h5matrix, "--stats", "--convention", "r", unmarked) == {}
    assert 'column "age" holds -2147483648, which is NA in R; to read it so, use --convention r' in (
        h5matrix("info", unmarked, "people").stdout
    )
    for path, convention in certain.items():
        plain, named = (h5matrix("export", unmarked, path, "-", *it) for it in ([], ["--convention", convention]))
        assert plain.stdout != named.stdout and not named.stderr, path


def test_a_look_skips_a_vast_chunk_and_is_not_stopped_by_a_damaged_one(h5matrix, source):
    with h5py.File(source, "w") as file:
        file.create_dataset("vast", (10**7,), "i4", chunks=(10**7,), fillvalue=NA)
        file.create_dataset("damaged", (4,), "i4", compression=4).id.write_direct_chunk((0,), b"junk")
        file["sound"] = np.array([NA], "i4")
    assert suspicions(h5matrix, source) == {"sound": "r"}


def test_the_convention_holds_in_tables_and_behind_links(h5matrix, unmarked):
    assert "<NA>" in h5matrix("dump", "--convention", "R", unmarked, "people").stdout
    with h5py.File(linking := unmarked.with_name("linking.h5"), "w") as file:
        file["link"] = h5py.ExternalLink(unmarked.name, "na")
    assert np.array_equal(exported(h5matrix, linking, "link", "--convention", "r")[0], [[1, np.nan]], equal_nan=True)


def test_matlab_and_octave_reverse_the_axes_as_octave_does(h5matrix, source):
    with h5py.File(source, "w") as file:
        file.update({name: np.arange(np.prod(shape), dtype="f8").reshape(shape) for name, shape in SHAPES.items()})
    script = f'load("-hdf5", "{source}"); ' + " ".join(f"disp(mat2str({name}(:,:)));" for name in SHAPES)
    loaded = debian_readers.output_of("octave", "--no-history", "--norc", "--quiet", "--eval", script)
    for number, (name, shape) in enumerate(SHAPES.items()):
        stored = np.arange(np.prod(shape)).reshape(-1, shape[-1] if shape else 1)
        assert np.array_equal(exported(h5matrix, source, name, "--convention", "matlab")[0], stored.T)
        values = exported(h5matrix, source, name, "--convention", "octave")[0]
        assert np.array_equal(values, stored if name == "vector" else stored.T)
        if loaded:
            rows = loaded.splitlines()[number].strip("[]").split(";")
            assert np.array_equal(values, [[float(cell) for cell in row.split()] for row in rows])


def test_a_name_is_never_ignored_in_silence(h5matrix, unmarked):
    for path in "na", "people":
        refusal = h5matrix("export", unmarked, path, "-", "--convention", "loom", status=1).stderr
        assert "no marks of the convention Loom" in refusal and "matlab, octave, netcdf, r, keras" in refusal
    values, warning = exported(h5matrix, unmarked, "matlab", "--convention", "netcdf")
    assert values.shape == (2, 1) and "the marks of MATLAB come first" in warning
    assert "no rule for this" in exported(h5matrix, unmarked, "numbers", "--convention", "matlab")[1]
    for path, convention in {"frame": "AnnData", "matlab": "matlab", "na": "plain"}.items():
        assert not exported(h5matrix, unmarked, path, "--convention", convention)[1]


def test_contradictions_are_wrong_usage(h5matrix, unmarked):
    assert "netcdf, r" in h5matrix("info", unmarked, "--convention", "cf", status=2).stderr
    assert "--raw" in h5matrix("export", unmarked, "na", "-", "--raw", "--convention", "r", status=2).stderr
    assert "--json" in h5matrix("dump", unmarked, "na", "--json", "--convention", "r", status=2).stderr
