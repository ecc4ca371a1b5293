"""Recognising a convention neither harms an ordinary file nor hides a source that fails."""

import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import h5py
import numpy as np
import pytest
from probing import assert_values, at
from systems import only

X = np.arange(6.0).reshape(2, 3)
# Objects lie so far apart that each takes a request of its own.
SPREAD = {"alignment_threshold": 1, "alignment_interval": 1 << 18, "meta_block_size": 1}


@pytest.mark.parametrize("link", [h5py.SoftLink("/gone"), h5py.ExternalLink("gone.h5", "/a")])
@pytest.mark.parametrize(
    ("broken", "group"), [("mod", "obs"), ("obs", "mod"), ("row_attrs", "col_attrs"), ("indexes", "pixels")]
)
def test_a_broken_link_with_a_known_name_is_no_mark(source, link, broken, group):
    with h5py.File(source, "w") as file:
        file["matrix"], file[broken] = X, link
        file.create_group(group)
    assert_values(at(source, "*"), X)


@pytest.fixture
def remotely(command, source):
    """Runs the command on the served file, which one request finds replaced. Also gives the count of requests."""
    state = {"requests": 0, "good": 0}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            with source.open("rb") as file:
                file.seek(first)
                part = file.read(last + 1 - first)
            self.send_response(412 if state["requests"] == state["good"] else 206)
            state["requests"] += 1
            self.send_header("ETag", '"1"')
            self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{source.stat().st_size}")
            self.send_header("Content-Length", str(len(part)))
            self.end_headers()
            self.wfile.write(part)

        def log_message(self, *_):
            pass

    def run(name, *arguments, good=-1):
        state.update(requests=0, good=good)
        line = [command, name, f"http://127.0.0.1:{server.server_port}/in.h5", *arguments]
        return subprocess.run(line, capture_output=True, text=True, timeout=120, env=only({})), state["requests"]

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield run
        server.shutdown()


def loom(file):
    file["matrix"], file["row_attrs/Gene"], file["col_attrs/CellID"] = X, ["g", "h"], ["a", "b", "c"]
    return "*"


def octave(file):
    file["x/type"], file["x/value"], file["x"].attrs["OCTAVE_NEW_FORMAT"] = np.bytes_("matrix"), X, np.uint8(1)
    return "/x/value"


@pytest.mark.parametrize("write", [loom, octave])
def test_a_request_that_fails_changes_no_result(source, remotely, write):
    with h5py.File(source, "w", **SPREAD) as file:
        arguments = ["export", write(file), "-", "--names"]
    expected, requests = remotely(*arguments)
    assert expected.returncode == 0 and requests > 2, expected.stderr
    for good in range(1, requests):
        done, _ = remotely(*arguments, good=good)
        assert done.stdout == expected.stdout if done.returncode == 0 else "several" not in done.stderr, good
