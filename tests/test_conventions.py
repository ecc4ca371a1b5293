"""Records, R, MATLAB, 10x and BIOM as matrices, and how a file's matrices are found."""

from pathlib import Path

import biom
import h5py
import hdf5storage
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import tables
from numpy.lib.recfunctions import structured_to_unstructured
from probing import assert_values, at, probe

COUNTS = scipy.sparse.csc_matrix(np.random.default_rng(1).poisson(0.4, (7, 5)))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "in.h5"


def records(dtype, shape):
    values = np.zeros(shape, dtype)
    leaves = [values[name] for name in values.dtype.names]
    for number, leaf in enumerate(leaves):
        for part in [leaf[name] for name in leaf.dtype.names] if leaf.dtype.names else [leaf]:
            part[...] = np.random.default_rng(number).integers(0, 100, part.shape)
    return values


@pytest.mark.parametrize("storage", [{}, {"chunks": (64,), "compression": "gzip"}])
def test_records_have_a_column_for_each_number(path, storage):
    mixed = [("a", ">i2"), ("b", "<f4", (2, 2)), ("c", [("x", "u1"), ("y", "<f8")]), ("d", "?"), ("e", "<f2")]
    samples = {
        "mixed": records(mixed, 3000),
        "aligned": records(np.dtype(mixed, align=True), 100),
        "doubles": records([("p", "f8"), ("q", "f8"), ("r", "f8")], 700),
        "wide": records([("id", "i8"), ("v", "f4", (600,))], 70),
        "one": records([("only", "i4")], 70),
    }
    with h5py.File(path, "w") as file:
        for name, values in samples.items():
            file.create_dataset(name, data=values, **storage)
    found = probe(path)
    for name, values in samples.items():
        assert_values(found[f"/{name}"], structured_to_unstructured(values, "f8"))
        assert found[f"/{name}"]["int64"] == found[f"/{name}"]["float32"] == found[f"/{name}"]["values"]
    assert found["/mixed"]["col_names"] == ["a", "b[0]", "b[1]", "b[2]", "b[3]", "c.x", "c.y", "d", "e"]
    assert (found["/mixed"]["convention"], found["/mixed"]["row_names"]) == ("compound", None)


def test_records_of_other_ranks_and_arrays(path):
    pair = [("a", "i4"), ("b", "f8")]
    with h5py.File(path, "w") as file:
        file["grid"], file["scalar"], file["none"] = records(pair, (3, 4)), records(pair, ()), records(pair, 0)
        file.create_dataset("unwritten", (9,), pair, chunks=(4,))
        file.create_dataset("arrays", (5,), np.dtype(("f4", (3,))))[...] = np.arange(15).reshape(5, 3)
    found = probe(path)
    assert_values(found["/grid"], structured_to_unstructured(records(pair, (3, 4))).reshape(12, 2))
    assert_values(found["/scalar"], [structured_to_unstructured(records(pair, ()))])
    assert_values(found["/none"], np.zeros((0, 2)))
    assert_values(found["/unwritten"], np.zeros((9, 2)))
    assert_values(found["/arrays"], np.arange(15).reshape(5, 3))


def test_an_indexed_table_of_pytables_is_its_files_only_matrix(path):
    values = records([("a", "i4"), ("b", "f8"), ("c", "?")], 50)
    with tables.open_file(path, "w") as file:
        file.create_table("/", "t", values).cols.a.create_index()
    assert_values(at(path, "*"), structured_to_unstructured(values))


def test_a_chunk_of_records_is_fetched_once(path):
    values = np.random.default_rng(2).random((40_000, 6)).view([(name, "f8") for name in "abcdef"]).ravel()
    with h5py.File(path, "w") as file:
        file.create_dataset("t", data=values, chunks=(10_000,), compression="gzip")
    assert 0.9 < at(path, "t")["fetched"] / path.stat().st_size < 1.1


def test_what_is_no_matrix_is_refused_and_not_listed(path):
    with h5py.File(path, "w") as file:
        file["complex"], file["text"], file["g/x"] = [1j], ["a"], [[1, 2]]
        file["labelled"] = np.zeros(2, [("x", "f8"), ("name", "S4")])
    found = probe(path, "complex", "text", "labelled", "g", "absent")
    assert "WrongType: file: /complex: complex numbers" in found["complex"]["error"]
    assert "WrongType: file: /text: the elements are not numbers" in found["text"]["error"]
    assert 'the member "name" is not a number' in found["labelled"]["error"]
    assert '/g holds "x"' in found["g"]["error"]
    assert found["absent"]["error"].startswith("NotFound")
    assert list(probe(path)) == ["/g/x"]
    for only in probe(path, "", "*").values():
        assert_values(only, [[1, 2]])
        assert (only["convention"], only["row_names"], only["col_names"], only["rows"]) == ("plain", None, None, [])


def test_a_damaged_matrix_hides_no_other(path):
    with h5py.File(path, "w") as file:
        file.create_group("a").attrs.update({"encoding-type": "csr_matrix", "shape": [2, 2]})
        file["b"] = [1.0]
    found = probe(path)
    assert "/a/indptr: no such object" in found["/a"]["error"]
    assert_values(found["/b"], [1.0])
    assert 'name one of "/a", "/b"' in at(path, "*")["error"]


def test_r_has_its_na_in_signed_integers(path, h5matrix, tmp_path):
    with h5py.File(path, "w") as file:
        for dtype in ["<i4", ">i4", "<i8", "<i2"]:
            least = np.iinfo(dtype).min
            file[dtype] = np.array([[least, least + 1], [0, 7]], dtype)
            file[dtype].attrs["rhdf5-NA.OK"] = np.array([1], "i4")
        file["unmarked"] = np.array([-(2**31)], "i4")
        file["exact"] = np.array([2**62 + 1])
        file["exact"].attrs["rhdf5-NA.OK"] = np.array([1], "i4")
    found = probe(path)
    for dtype in ["<i4", ">i4", "<i8"]:
        assert_values(found[f"/{dtype}"], [[np.nan, np.iinfo(dtype).min + 1], [0, 7]])
        assert found[f"/{dtype}"]["float32"][::3] == ["NaN", 7]
        assert "the value NaN does not fit int64" in found[f"/{dtype}"]["int64"]["error"]
    assert_values(found["/<i2"], [[-32768, -32767], [0, 7]])
    assert_values(found["/unmarked"], [-(2**31)])
    assert (found["/exact"]["int64"], found["/exact"]["convention"]) == ([2**62 + 1], "R")
    for flags, first in [((), np.nan), (["--raw"], -(2**31))]:
        h5matrix("export", *flags, path, "<i4", tmp_path / "out.npy")
        np.testing.assert_equal(np.load(tmp_path / "out.npy")[0, 0], first)


def test_a_file_that_r_wrote():
    found = probe(Path(__file__).parent / "data/rhdf5.h5")
    assert_values(found["/counts"], np.transpose([[1, 3, 0], [np.nan, -2147483647, 6]]))
    assert_values(found["/reals"], [0.5, np.nan, np.nan, np.inf])
    assert_values(found["/flags"], [1, np.nan, 0])


def test_matlab_arrays_are_those_that_its_loader_gives(tmp_path):
    path, cube = tmp_path / "in.mat", np.arange(120.0).reshape(2, 3, 4, 5)
    arrays = {
        "cube": cube,
        "large": np.random.default_rng(3).random((130, 70)),
        "row": np.int16([[1, 2, 3]]),
        "single": np.float32([[1.5], [2.5]]),
        "logical": np.eye(2, 3, dtype=bool),
        "empty": np.zeros((0, 3)),
        "empty3": np.zeros((4, 2, 0), "u1"),
    }
    others = {"text": "abc", "cell": [1.0, "a"], "struct": {"field": np.ones((1, 2))}, "complex": np.array([[1j]])}
    hdf5storage.savemat(str(path), arrays | others, store_python_metadata=False)
    found, loaded = probe(path), hdf5storage.loadmat(str(path))
    assert set(found) == {f"/{name}" for name in [*arrays, "struct/field"]}
    for name in arrays:
        rows, *others = loaded[name].shape
        assert_values(found[f"/{name}"], loaded[name].reshape((rows, np.prod(others)), order="F"))
        assert found[f"/{name}"]["convention"] == "MATLAB"
    with h5py.File(path, "a") as file:
        file["object"] = np.uint32([[1, 2]])
        file["object"].attrs.update(MATLAB_class=np.bytes_("datetime"), MATLAB_object_decode=3)
    refusals = {"text": '"char"', "cell": '"cell"', "struct": '"struct"', "complex": "complex", "object": '"datetime"'}
    for name, refused in probe(path, *refusals).items():
        assert refused["error"].startswith(f"WrongType: file: /{name}: ") and refusals[name] in refused["error"]


def test_matlab_sparse_is_not_transposed(path, h5matrix, tmp_path):
    with h5py.File(path, "w") as file:
        file["a/jc"], file["a/ir"] = COUNTS.indptr.astype("u8"), COUNTS.indices.astype("u8")
        file["a/data"], file["zeros/jc"] = COUNTS.data.astype("f8"), np.zeros(4, "u8")
        for group in file.values():
            group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(7))
    found = probe(path)
    assert [(name, matrix["sparse"]) for name, matrix in found.items()] == [("/a", True), ("/zeros", True)]
    assert_values(found["/a"], COUNTS)
    assert_values(found["/zeros"], np.zeros((7, 3)))
    h5matrix("export", path, "a", tmp_path / "out.mtx")
    np.testing.assert_array_equal(scipy.io.mmread(tmp_path / "out.mtx").toarray(), COUNTS.toarray())


def names(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def write_10x(group, features):
    group.update(data=COUNTS.data, indices=COUNTS.indices, indptr=COUNTS.indptr, shape=np.int32(COUNTS.shape))
    group["barcodes"] = np.bytes_(names("AAC-", 5))
    group.update({name: np.bytes_(values) for name, values in features.items()})


@pytest.mark.parametrize("version", [2, 3])
def test_10x_is_features_by_barcodes(path, version):
    name, ids, symbols = ("GRCh38", "genes", "gene_names") if version == 2 else ("matrix", "id", "name")
    folder = "" if version == 2 else "features/"
    with h5py.File(path, "w") as file:
        write_10x(file.create_group(name), {folder + ids: names("ENSG", 7), folder + symbols: names("Gene", 7)})
        file[f"{name}/{folder}_all_tag_keys"], file["library_sizes"] = [b"genome"], [1, 2]
    found = at(path, "*")
    assert_values(found, COUNTS)
    assert (found["convention"], found["sparse"], found["cols"]) == ("10x", True, [])
    assert (found["row_names"], found["col_names"]) == (names("Gene", 7), names("AAC-", 5))
    columns = {name: column["values"] for name, column in found["rows"]}
    assert columns == {ids: names("ENSG", 7), symbols: names("Gene", 7)}
    assert set(probe(path)) == {f"/{name}", "/library_sizes"}


def test_10x_with_two_genomes_or_bad_names(path):
    with h5py.File(path, "w") as file:
        write_10x(file.create_group("hg19"), {})
        write_10x(file.create_group("mm10"), {"gene_names": names("Gene", 6)})
    assert 'name one of "/hg19", "/mm10"' in at(path, "")["error"]
    found = probe(path)
    assert found["/hg19"]["row_names"] is None
    assert "/mm10/gene_names: the shape is [6], but 7 entries are needed" in found["/mm10"]["row_names"]["error"]
    assert_values(found["/mm10"], COUNTS)


def test_biom_is_observations_by_samples_on_both_sides(path):
    with h5py.File(path, "w") as file:
        depths = [{"depth": number} for number in range(5)]
        biom.Table(COUNTS, names("Otü", 7), names("S", 5), sample_metadata=depths).to_hdf5(file, "a test")
    table, found = biom.load_table(path), probe(path)
    assert list(found) == ["/observation/matrix", "/sample/matrix"]
    for matrix in [*found.values(), at(path, "*")]:
        assert_values(matrix, table.matrix_data)
        assert (matrix["row_names"], matrix["col_names"]) == (list(table.ids("observation")), list(table.ids()))
        assert (matrix["convention"], matrix["sparse"]) == ("BIOM", True)
