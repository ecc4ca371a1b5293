"""`*` is the signal that nexusformat would plot."""

import json

import h5py
import numpy as np
import pytest
from nexusformat.nexus import NXdata, NXentry, NXfield, NXroot, nxload
from probing import as_matrix, assert_values, at

COUNTS = np.arange(24).reshape(2, 3, 4)


def group(parent, name, kind, **attributes):
    made = parent.create_group(name)
    made.attrs.update(NX_class=np.bytes_(kind), **attributes)
    return made


def data(parent, name="data", **attributes):
    made = group(parent, name, "NXdata", **attributes)
    made["axis"], made["counts"], made["errors"] = [1.0, 2.0], COUNTS + len(name), COUNTS / 2
    return made


def defaults(file):
    data(group(file, "a", "NXentry"), signal="errors")
    entry, file.attrs["default"] = group(file, "b", "NXentry", default=np.bytes_("second")), "b"
    data(entry, "first", signal="errors")
    data(entry, "second", signal="counts")


def subentry(file):
    entry, file.attrs["default"] = group(file, "entry", "NXentry", default="part"), "entry"
    data(entry, signal="errors")
    data(group(entry, "part", "NXsubentry", default="inner"), "inner", signal="counts")


def marked(mark):
    def write(file):
        fields = data(group(file, "entry", "NXentry"))
        fields["counts"].attrs["signal"], fields["axis"].attrs["signal"] = mark, 2

    return write


def only_field(file):
    entry = group(file, "entry", "NXentry", default="gone")
    group(entry, "data", "NXdata")["counts"], entry["duration"] = COUNTS, 5.0


def linked(link):
    def write(file):
        entry = group(file, "entry", "NXentry")
        entry["a_detector/frames"] = COUNTS
        data(entry, signal="frames")["frames"] = link(entry["a_detector/frames"])

    return write


def external_entry(file):
    file["scan"], file.attrs["default"] = h5py.ExternalLink("frames.h5", "/entry"), "scan"


LAYOUTS = {
    "defaults": defaults,
    "subentry": subentry,
    "no entry": lambda file: data(file, signal="counts"),
    "marked with a number": marked(1),
    "marked with text": marked(np.bytes_("1")),
    "only field": only_field,
    "hard link": linked(lambda frames: frames),
    "soft link": linked(lambda frames: h5py.SoftLink(frames.name)),
    "external link": linked(lambda _: h5py.ExternalLink("frames.h5", "/entry/data/counts")),
    "external entry": external_entry,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_signal_is_nexusformats(source, h5matrix, tmp_path, layout):
    with h5py.File(tmp_path / "frames.h5", "w") as file:
        data(group(file, "entry", "NXentry", default="data"), signal="counts")
    with h5py.File(source, "w") as file:
        LAYOUTS[layout](file)
    h5matrix("export", source, "*", tmp_path / "out.npy")
    # nexusformat cannot follow a default into another file.
    judged = tmp_path / "frames.h5" if layout == "external entry" else source
    expected = nxload(judged).plottable_data.nxsignal.nxvalue
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), as_matrix(expected), strict=True)
    assert json.loads(h5matrix("info", "--json", source, "*").stdout)["shape"] == [2, 12]


def test_a_file_of_nexusformat(source):
    root = NXroot(NXentry(NXdata(NXfield(COUNTS, name="counts")), other=NXdata(NXfield([1, 2], name="y"))))
    root["entry/other"].set_default()
    root.save(source)
    assert_values(at(source, "*"), [1, 2])


def test_the_signal_is_marked_where_it_is_listed(source, h5matrix):
    with h5py.File(source, "w") as file:
        LAYOUTS["soft link"](file)
    listed = map(json.loads, h5matrix("info", "--json", source).stdout.splitlines())
    assert [entry["path"] for entry in listed if entry["main"]] == ["/entry/a_detector/frames"]


def cycle(file):
    entry, file.attrs["default"] = group(file, "entry", "NXentry", default="again"), "entry"
    entry["again"] = entry
    data(entry, signal="counts")


def ordinary(file):
    file["g/a"], file["g/b"], file.attrs["default"], file["g"].attrs["signal"] = [1], [2], "g", "a"


def two_entries(file):
    for name in "ab":
        data(group(file, name, "NXentry"), signal="counts")


def axis_alone(file):
    group(file, "data", "NXdata", signal="gone")["axis"], file["duration"] = [1, 2], 5.0


@pytest.mark.parametrize("write", [cycle, ordinary, two_entries, axis_alone, lambda file: data(file, signal="gone")])
def test_nothing_is_guessed(source, write):
    with h5py.File(source, "w") as file:
        write(file)
    assert "several matrices" in at(source, "*")["error"]


def test_a_missing_file_is_named(source, h5matrix):
    with h5py.File(source, "w") as file:
        LAYOUTS["external link"](file)
    assert "frames.h5" in h5matrix("export", source, "*", "-", status=1).stderr


@pytest.mark.parametrize("place", ["entry", "top", "root"])
def test_an_axis_does_not_stand_for_a_signal_in_another_file(source, h5matrix, tmp_path, place):
    with h5py.File(source, "w") as file:
        parent = group(file, "entry", "NXentry") if place == "entry" else file
        fields = file if place == "root" else parent.create_group("data")
        fields.attrs.update(NX_class="NXdata", signal="frames")
        fields["axis"], fields["frames"] = [1, 2], h5py.ExternalLink("frames.h5", "/frames")
    assert "frames.h5" in h5matrix("export", source, "*", "-", status=1).stderr
    with h5py.File(tmp_path / "frames.h5", "w") as file:
        file["frames"] = [7, 8]
    assert h5matrix("export", source, "*", "-").stdout == "7\n8\n"
    assert "7" in h5matrix("dump", source, "*").stdout
    assert not json.loads(h5matrix("info", "--json", source).stdout)["main"]


def test_a_signal_of_text_leaves_the_only_matrix(source):
    with h5py.File(source, "w") as file:
        group(file, "data", "NXdata", signal="labels").update(labels=["a", "b"], x=[1, 2])
    assert_values(at(source, "*"), [1, 2])
