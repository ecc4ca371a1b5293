"""Integers that a double cannot hold stay exact, or are rounded with a warning."""

import json

import anndata
import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from anndata.io import read_elem, write_elem
from driving import WriterError
from probing import at

SIGNED = np.array([[2**60 + 1, 2**60 + 2], [2**60 + 3, 0], [-(2**63), 2**63 - 1], [1 - 2**63, -(2**53) - 1]])
UNSIGNED = np.array([[2**64 - 1, 2**63 + 1], [2**53 + 1, 0], [2**64 - 3, 1]], "u8")
NEIGHBOURS = np.array([[2**60 + 1], [2**60 + 2], [2**60 + 3]])


def plain(path, values, **storage):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=values, **storage)


def big_endian(path, values):
    plain(path, values.astype(values.dtype.newbyteorder(">")), chunks=(2, 1), compression="gzip")


def element(path, value):
    with h5py.File(path, "w") as file:
        write_elem(file, "x", value)


def records(path, values):
    plain(path, np.rec.fromarrays(values.T))


def virtual(path, values):
    with h5py.File(path, "w") as file:
        layout = h5py.VirtualLayout(values.shape, values.dtype)
        layout[:] = h5py.VirtualSource(file.create_dataset("source", data=values))
        file.create_virtual_dataset("x", layout)


def netcdf(path, values):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("row", None)
        file.createDimension("column", values.shape[1])
        file.createVariable("x", values.dtype, ("row", "column"))[:] = values


def frame(values):
    return pd.DataFrame(values).rename(columns="c{}".format, index=str)


SOURCES = {
    "plain": plain,
    "big-endian": big_endian,
    "csr": lambda path, values: element(path, scipy.sparse.csr_matrix(values)),
    "csc": lambda path, values: element(path, scipy.sparse.csc_matrix(values)),
    "records": records,
    "virtual": virtual,
    "netcdf": netcdf,
    "anndata frame": lambda path, values: element(path, frame(values)),
    "nullable": lambda path, values: element(path, frame(values).convert_dtypes()),
    "pandas fixed": lambda path, values: frame(values).to_hdf(path, key="x"),
    "pandas table": lambda path, values: frame(values).to_hdf(path, key="x", format="table"),
}


@pytest.fixture
def source(tmp_path):
    return tmp_path / "in.h5"


@pytest.fixture
def result(tmp_path):
    return tmp_path / "out.h5"


def load(path, name="data"):
    with h5py.File(path) as file:
        return read_elem(file[name]).toarray() if isinstance(file[name], h5py.Group) else file[name][()]


def assert_one_warning(done):
    assert done.stderr.startswith("h5matrix: warning: ") and len(done.stderr.splitlines()) == 1, done.stderr
    assert "in.h5: /x: integers beyond 2^53" in done.stderr and "rounded to float64" in done.stderr


@pytest.mark.parametrize("values", [NEIGHBOURS, SIGNED, UNSIGNED], ids=["neighbours", "signed", "unsigned"])
@pytest.mark.parametrize("kind", SOURCES)
def test_packing_is_exact_and_a_plain_export_warns(h5matrix, source, result, kind, values):
    SOURCES[kind](source, values)
    for flags in [], ["--sparse"]:
        done = h5matrix("export", source, "x", result, "--pack", *flags)
        np.testing.assert_array_equal(load(result), values, strict=True)
        assert f"is stored as {values.dtype} " in done.stdout and not done.stderr

        assert_one_warning(h5matrix("export", source, "x", result, *flags))
        np.testing.assert_array_equal(load(result), values.astype("f8"), strict=True)


@pytest.mark.parametrize("suffix", [".npy", ".csv", ".mtx", ".h5"])
def test_each_format_warns_once_and_only_of_rounding(h5matrix, source, suffix):
    values = np.zeros((3000, 1000), "i8")
    values[::500, 7], values[1, :3] = 2**53, [-(2**63), 2**62 + 2**10, 2**53 + 2]
    plain(source, values, chunks=(100, 1000))
    assert not h5matrix("export", source, "x", source.with_name("out" + suffix)).stderr
    values[[1500, 2999], 9] = -(2**53) - 1
    plain(source, values, chunks=(100, 1000))
    done = h5matrix("export", source, "x", source.with_name("out" + suffix))
    assert_one_warning(done)
    assert "such as -9007199254740993," in done.stderr


def test_large_floats_and_missing_values_are_no_rounding(h5matrix, source, result):
    plain(source, [[1e300, 2.0**60]])
    assert not h5matrix("export", source, "x", result).stderr
    netcdf(source, np.ma.masked_equal([[5], [0]], 0))
    assert not h5matrix("export", source, "x", result).stderr
    np.testing.assert_array_equal(load(result), [[5], [np.nan]])
    element(source, pd.arrays.IntegerArray(np.array([5, 2**60 + 1]), np.array([False, True])))
    assert not h5matrix("export", source, "x", result, "--pack").stderr
    np.testing.assert_array_equal(load(result), np.array([[5], [np.nan]], "f4"), strict=True)


def test_netcdf_masks_only_the_very_value(h5matrix, source, result):
    with netCDF4.Dataset(source, "w") as file:
        file.createDimension("row", 4)
        x = file.createVariable("x", "i8", ("row",), fill_value=2**60 + 1)
        x.valid_max = 2**60 + 3
        x[:] = 2**60 + np.arange(1, 5)
    with netCDF4.Dataset(source) as file:
        missing = file["x"][:].mask
    assert_one_warning(h5matrix("export", source, "x", result))
    assert np.isnan(load(result)).ravel().tolist() == missing.tolist() == [True, False, False, True]


@pytest.mark.parametrize("other", [[0.5, 1.0], [np.nan, 1.0], np.array([2**64 - 1, 1], "u8")])
def test_packing_warns_where_no_type_holds_every_value(h5matrix, source, result, other):
    table = pd.DataFrame({"id": [2**60 + 1, -1], "other": other})
    table.to_hdf(source, key="x")
    assert_one_warning(h5matrix("export", source, "x", result, "--pack"))
    np.testing.assert_array_equal(load(result), table.to_numpy("f8"), strict=True)


def test_packing_finds_one_late_value_among_columns_of_several_types(h5matrix, source, result):
    table = pd.DataFrame({"id": np.arange(1_500_000), "whole": 3.0, "small": np.uint8(200)})
    table.loc[len(table) - 1, "id"] = 2**53 + 1
    table.to_hdf(source, key="x")
    assert not h5matrix("export", source, "x", result, "--pack").stderr
    np.testing.assert_array_equal(load(result), table.astype("i8").to_numpy(), strict=True)


def test_repeated_entries_add_up_before_they_become_doubles(h5matrix, source, result):
    def repeated(values):
        element(source, scipy.sparse.csr_matrix((np.array(values), [1, 0, 1, 1], [0, 4]), (1, 2)))

    repeated([2**60 + 1, 7, -(2**60), 2])
    h5matrix("export", source, "x", result)
    assert load(result).tolist() == [[7, 3]]

    repeated([2**53, 7, 1, 1])
    assert not h5matrix("export", source, "x", result).stderr
    assert load(result).tolist() == [[7, 2**53 + 2]]

    repeated([2**53, 7, 1, 2])
    assert_one_warning(h5matrix("export", source, "x", result))
    h5matrix("export", source, "x", result, "--pack")
    assert load(result).tolist() == [[7, 2**53 + 3]]

    repeated([2**62] * 4)
    assert not h5matrix("export", source, "x", result).stderr
    assert load(result).tolist() == [[2**62, 3 * 2**62]]


@pytest.mark.parametrize("form", [{}, {"sparse": True}], ids=["dense", "sparse"])
@pytest.mark.parametrize("kind", ["plain", "csr"])
def test_a_matrix_is_converted_straight_to_the_stored_type(out, source, result, kind, form):
    # As a double this would become a tie between two floats, and then the wrong one.
    above_a_tie = np.array([[2**60 + 2**36 + 1]])
    out.create(result)
    for name, values in {"int64": SIGNED, "uint64": UNSIGNED, "float32": above_a_tie}.items():
        SOURCES[kind](source, values)
        out.write_matrix(name, [source, "x"], stored_as=name, **form)
    with pytest.raises(WriterError, match=f"the value {above_a_tie[0, 0]} does not fit int32"):
        out.write_matrix("int32", [source, "x"], stored_as="int32", **form)
    out.commit()
    np.testing.assert_array_equal(load(result, "int64"), SIGNED, strict=True)
    np.testing.assert_array_equal(load(result, "uint64"), UNSIGNED, strict=True)
    assert load(result, "float32").tolist() == [[2**60 + 2**37]]


@pytest.mark.parametrize("form", [{}, {"sparse": True}], ids=["dense", "sparse"])
def test_arrays_are_packed_exactly(out, result, form):
    cases = {
        "int64": SIGNED,
        "uint64": UNSIGNED,
        "uint32": np.array([[2**32 - 1]], "u8"),
        "int32": np.array([[-(2**31), 2**31 - 1]]),
    }
    out.create(result)
    for name, values in cases.items():
        out.write(name, values, pack=True, **form)
    out.commit()
    for name, values in cases.items():
        np.testing.assert_array_equal(load(result, name), values.astype(name), strict=True)


def test_packing_judges_shuffle_by_the_integers_themselves(out, result):
    # These differ only in the bits that a double drops, and unshuffled their bytes compress worse.
    out.create(result)
    out.write("x", 2**62 + np.random.default_rng(1).integers(0, 256, 50_000), pack=True)
    out.commit()
    with h5py.File(result) as file:
        assert file["x"].shuffle


def test_attributes_and_the_dump_are_exact(h5matrix, out, result):
    out.create(result)
    for values in SIGNED, UNSIGNED:
        out.write(values.dtype.name, values)
        out.attribute(values.dtype.name, "same", values)
    out.commit()
    text = h5matrix("dump", result).stdout
    dumped = [json.loads(line) for line in h5matrix("dump", "--json", result).stdout.splitlines()[1:]]
    for values, record in zip([SIGNED, UNSIGNED], dumped, strict=True):
        with h5py.File(result) as file:
            np.testing.assert_array_equal(file[values.dtype.name].attrs["same"], values, strict=True)
        assert record["values"] == record["attributes"]["same"]["values"] == values.ravel().tolist()
        assert all(text.count(f": {row[0]}, {row[1]}\n") == 2 for row in values)


def test_annotations_categories_and_names_are_exact(source):
    signed, unsigned = SIGNED[:3, 0], UNSIGNED[:, 0]
    obs = pd.DataFrame(
        {
            "signed": signed,
            "unsigned": unsigned,
            "masked": pd.arrays.IntegerArray(unsigned, np.array([True, False, True])),
            "signed categories": pd.Categorical(signed),
            "unsigned categories": pd.Categorical(unsigned),
        },
        index=list("abc"),
    )
    anndata.AnnData(np.eye(3), obs).write_h5ad(source)
    with h5py.File(source, "r+") as file:
        del file["obs/_index"]
        file["obs/_index"] = unsigned
    found = at(source, "/X")
    assert found["row_names"] == [str(value) for value in unsigned]
    rows = dict(found["rows"])
    assert rows["signed"] == {"kind": "integers", "values": signed.tolist()}
    assert rows["masked"] == {"kind": "integers", "values": [None, 2**53 + 1, None]}
    assert "the value 18446744073709551615 does not fit int64" in rows["unsigned"]["error"]
    for name in "signed categories", "unsigned categories":
        assert rows[name]["labels"] == [str(label) for label in obs[name].cat.categories]
