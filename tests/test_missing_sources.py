"""Virtual datasets whose sources are missing, judged by libhdf5."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t
from systems import symlink

FILL = "--fill-missing-sources"
PART = np.arange(1, 7).reshape(2, 3)


def stack(file, name, sources, fill):
    """Each source is its first row, its file and its dataset."""
    layout = h5py.VirtualLayout((8, 3), "i4")
    for row, *names in sources:
        layout[row : row + 2] = h5py.VirtualSource(*names, PART.shape)
    file.create_virtual_dataset(name, layout, fillvalue=fill)


def growing(file, name, mappings):
    """Each mapping takes every fourth row from its first: from one source, or a row from each of a numbered series."""
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_fill_value(np.array(-5, "i4"))
    space = h5s.create_simple((1, 3), (h5s.UNLIMITED, 3))
    for row, source in mappings:
        space.select_hyperslab((row, 0), (h5s.UNLIMITED, 1), (4, 1), (1, 3))
        origin = h5s.create_simple((2, 3), (h5s.UNLIMITED, 3))
        origin.select_hyperslab((0, 0), (1, 1), block=(1 if b"%b" in source else h5s.UNLIMITED, 3))
        creation.set_virtual(space, source, b"x", origin)
    h5d.create(file.id, name, h5t.STD_I32LE, space, creation).close()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("virtual") / "run"
    folder.mkdir()
    for name in "a.h5", "n0.h5", "n1.h5", "n3.h5", "../above.h5":
        with h5py.File(folder / name, "w") as file:
            file.create_dataset("x", data=PART, maxshape=(None, 3))
            file["dangling"], file["cycle"] = h5py.SoftLink("/nowhere"), h5py.SoftLink("/cycle")
            file.create_group("group")
    (folder / "cut.h5").write_bytes((folder / "a.h5").read_bytes()[:1000])
    (folder / "text.h5").write_text("1,2,3")
    symlink(folder / "loop.h5", "loop.h5")
    with h5py.File(folder / "main.h5", "w") as file:
        stack(file, "partly", [(0, "a.h5", "x"), (2, "gone.h5", "x"), (4, "a.h5", "absent"), (6, "n1.h5", "x")], -1)
        stack(file, "wholly", [(0, "gone.h5", "x"), (2, ".", "absent"), (4, "a.h5", "dangling")], 7)
        stack(file, "overlapping", [(0, "a.h5", "x"), (1, "gone.h5", "x"), (2, "a.h5/below.h5", "x")], 3)
        stack(file, "moved", [(0, "/detector/a.h5", "x"), (2, "/detector/gone.h5", "x")], 4)
        layout = h5py.VirtualLayout((11, 3), "f8")
        layout[:8] = h5py.VirtualSource(".", "partly", (8, 3))
        layout[8:10] = h5py.VirtualSource("gone.h5", "x", PART.shape)
        file.create_virtual_dataset("nested", layout, fillvalue=0.5)
        growing(file, b"unlimited", [(0, b"a.h5"), (2, b"gone.h5")])
        growing(file, b"numbered", [(0, b"n%b.h5"), (3, b"gone%b.h5")])
        growing(file, b"nothing", [(0, b"gone.h5")])
        for name in "cut", "text", "loop", "../above", "refused", "broken":
            stack(file, name.strip("./"), [(0, name + ".h5", "x")], 1)
        for name in "cycle", "group":
            stack(file, name, [(0, "a.h5", name)], 1)
    return folder


def dumped(h5matrix, file, name, *options):
    done = h5matrix("dump", "--json", file, name, *options)
    line = json.loads(done.stdout)
    return np.reshape(line["values"], line["shape"]), done.stderr.splitlines()


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        ("partly", ['"x" in "gone.h5"', '"absent" in "a.h5"']),
        ("wholly", ['"x" in "gone.h5"', '"absent" in "."', '"dangling" in "a.h5"']),
        ("overlapping", ["gone.h5", "below.h5"]),
        ("moved", ["/detector/gone.h5"]),
        ("nested", ["/partly: ", "/partly: "]),
        ("unlimited", ["gone.h5"]),
        ("numbered", ["gone0.h5"]),
        ("nothing", ["gone.h5"]),
    ],
)
def test_the_option_gives_what_libhdf5_gives(h5matrix, folder, name, missing):
    refusal = h5matrix("export", folder / "main.h5", name, "-", status=1).stderr
    assert FILL in refusal and missing[0] in refusal
    values, warnings = dumped(h5matrix, folder / "main.h5", name, FILL)
    with h5py.File(folder / "main.h5") as file:
        assert np.array_equal(values, file[name][...])
    assert all(part in line and "fill value" in line for part, line in zip(missing, warnings, strict=True))


def test_a_slice_warns_only_of_its_own_sources(h5matrix, folder):
    done = h5matrix("export", folder / "main.h5", "partly", "-", FILL, "--rows", "1:3", "--cols", "1:")
    assert done.stdout == "5,6\n-1,-1\n" and len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize("name", ["cut", "text", "loop", "above", "cycle", "group"])
def test_a_source_that_is_there_but_unreadable_stays_an_error(h5matrix, folder, name):
    refusal = h5matrix("export", folder / "main.h5", name, "-", FILL, status=1).stderr
    assert "virtual source" in refusal and "fill value" not in refusal


def test_the_warnings_are_bounded(h5matrix, source):
    with h5py.File(source, "w") as file:
        layout = h5py.VirtualLayout((150, 1), "u1")
        for row in range(150):
            layout[row] = h5py.VirtualSource(f"{row}.h5", "x", (1,))
        file.create_virtual_dataset("x", layout, fillvalue=9)
    values, warnings = dumped(h5matrix, source, "x", FILL)
    assert (values == 9).all() and len(warnings) == 101 and "more than 100" in warnings[-1]


def test_only_not_found_means_missing_on_a_server(h5matrix, folder):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = folder.parent / self.path.lstrip("/")
            data = path.read_bytes() if os.path.isfile(path) else b""
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            part = data[first : last + 1]
            self.send_response({"refused": 403, "broken": 500}.get(path.stem, 206 if data else 404))
            self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(data)}")
            self.send_header("Content-Length", str(len(part)))
            self.end_headers()
            self.wfile.write(part)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, h5py.File(folder / "main.h5") as file:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/run/main.h5"
        try:
            for name in "partly", "nested", "unlimited", "numbered", "moved":
                values, warnings = dumped(h5matrix, url, name, FILL, "--allow-folder", "/detector")
                assert np.array_equal(values, file[name][...]) and warnings
            for name, cause in {"refused": "403", "broken": "500", "above": "allow its", "moved": "allow its"}.items():
                assert cause in h5matrix("export", url, name, "-", FILL, "--retries", "0", status=1).stderr
        finally:
            server.shutdown()
