"""The command on URLs: against a real S3 server, and over TLS. The tests in rust/remote have the faulty servers."""

import io
import shlex
import shutil
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import h5py
import numpy as np
import pytest
from systems import only

X = np.random.default_rng(1).standard_normal((600, 500))
ASSUMED_ROLE = b"""<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>id</AccessKeyId><SecretAccessKey>key</SecretAccessKey><SessionToken>session</SessionToken>
<Expiration>2200-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"""


def file_with(fill):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        fill(file)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def counts():
    return file_with(lambda file: file.create_dataset("X", data=X, chunks=(50, 100)))


@pytest.fixture
def run(command, tmp_path):
    """Runs the command with only the given variables, so that none of the user's keys or endpoints is used."""

    def run(variables, *arguments, status=0):
        line = [command, *map(str, arguments)]
        done = subprocess.run(
            line, capture_output=True, encoding="utf-8", timeout=120, env=only(variables), cwd=tmp_path
        )
        assert done.returncode == status, done.stderr
        assert status or not done.stderr
        return done.stderr if status else done.stdout

    return run


def every_subcommand_reads(run, variables, url, folder, counts):
    (folder / "local.h5").write_bytes(counts)
    for subcommand in (["ls", "-v"], ["dump", "--json", "--limit=9"]):
        assert run(variables, *subcommand, url) == run({}, *subcommand, "local.h5")
    run(variables, "export", url, "/X", "x.npy")
    run(variables, "copy", "--replace", url, "/X", "copy.h5", "/Y")
    with h5py.File(folder / "copy.h5") as copy:
        assert np.array_equal(copy["Y"], X) and np.array_equal(np.load(folder / "x.npy"), X)


def reads_with_keys_without_them_and_presigned(run, s3, folder, counts):
    key = "a folder/größe +%20#&=.h5"
    for bucket in ("private", "public"):
        s3.put(bucket, key, counts)
    every_subcommand_reads(run, s3.environment, f"s3://private/{key}", folder, counts)
    every_subcommand_reads(run, {"AWS_ENDPOINT_URL_S3": s3.endpoint}, f"s3://public/{key}", folder, counts)
    every_subcommand_reads(run, {}, s3.presigned("private", key), folder, counts)


def imports_what_a_url_holds(run, s3, folder):
    np.save(folder / "x.npy", X)
    s3.put("private", "x.npy", (folder / "x.npy").read_bytes())
    run(s3.environment, "import", "s3://private/x.npy", "imported.h5", "/X")
    run({}, "import", s3.presigned("private", "x.npy"), "imported.h5", "/X", "--append")
    with h5py.File(folder / "imported.h5") as file:
        assert np.array_equal(file["X"], np.vstack([X, X]))


def refusals_say_why_and_show_no_secret(run, s3, counts):
    url = "s3://private/closed.h5"
    s3.put("private", "closed.h5", counts)
    refused = f"h5matrix: {url}: the server answered 403 Forbidden"
    assert run({"AWS_ENDPOINT_URL": s3.endpoint}, "ls", url, status=1).startswith(f"{refused} to an anonymous request")
    assert run(s3.environment | {"AWS_SECRET_ACCESS_KEY": "wrong"}, "ls", url, status=1) == f"{refused}\n"
    assert "no such file" in run(s3.environment, "ls", "s3://private/missing.h5", status=1)
    forged = s3.presigned("private", "other.h5").replace("other", "closed")
    message = run({}, "ls", forged, status=1)
    assert message == f"h5matrix: {s3.endpoint}/private/closed.h5: the server answered 403 Forbidden\n"


def links_lead_to_objects_beside_the_file(run, s3, folder, counts):
    name = "parts/a?b #1%20.h5"

    def fill(file):
        file["linked"] = h5py.ExternalLink(name, "/X")
        file["above"] = h5py.ExternalLink("../above.h5", "/X")
        layout = h5py.VirtualLayout(X.shape, X.dtype)
        layout[:] = h5py.VirtualSource("counts.h5", "X", X.shape)
        file.create_virtual_dataset("virtual", layout)

    s3.put("public", "set/main.h5", file_with(fill))
    for key in (f"set/{name}", "set/counts.h5", "above.h5"):
        s3.put("public", key, counts)
    for url in ("s3://public/set/main.h5", s3.presigned("public", "set/main.h5")):
        allowed = "/" if url.startswith("s3") else "/public"
        for path, *options in (["/linked"], ["/virtual"], ["/above", "--allow-folder", allowed]):
            run(s3.environment, "export", url, path, "x.npy", *options)
            assert np.array_equal(np.load(folder / "x.npy"), X)
        assert "folder" in run(s3.environment, "export", url, "/above", "x.npy", status=1)


def the_examples_of_the_manual_run(run, s3, folder, counts):
    s3.put("private", "counts.h5", counts)
    code = "".join((Path(__file__).parents[1] / "docs/remote.md").read_text().split("```")[1::2])
    with serving(counts) as url:
        code = code.replace("https://example.org", url).replace("s3://bucket", "s3://private")
        for example in (shlex.split(line) for line in code.splitlines() if line.startswith("h5matrix ")):
            assert any(word.startswith((url, "s3://private/")) for word in example)
            run(s3.environment, *example[1:])
    assert np.array_equal(np.load(folder / "part.npy"), X[:100])


def test_a_real_s3_server(run, s3, tmp_path, counts):
    # These are one test, since each of pytest's processes would start a server of its own.
    reads_with_keys_without_them_and_presigned(run, s3, tmp_path, counts)
    refusals_say_why_and_show_no_secret(run, s3, counts)
    links_lead_to_objects_beside_the_file(run, s3, tmp_path, counts)
    imports_what_a_url_holds(run, s3, tmp_path)
    the_examples_of_the_manual_run(run, s3, tmp_path, counts)


@contextmanager
def serving(data, tls=None, location=None, needs=None):
    """Serves the data at any path, or redirects to the location. It refuses a request that lacks a needed header."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(200 if "WebIdentityToken=hush" in self.path else 403)
            self.send_header("Content-Length", len(ASSUMED_ROLE))
            self.end_headers()
            self.wfile.write(ASSUMED_ROLE)

        def do_GET(self):
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            part = data[first : last + 1]
            is_allowed = all(self.headers[name] == value for name, value in (needs or {}).items())
            self.send_response(302 if location else 206 if is_allowed else 401)
            self.send_header("Location", location)
            self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(data)}")
            self.send_header("Content-Length", len(part))
            self.end_headers()
            self.wfile.write(part)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.listen(128)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def tls(tmp_path):
    """A server's side of TLS. Its certificate is certificate.pem in the test's folder."""
    if sys.platform != "linux" or not shutil.which("openssl"):
        pytest.skip("needs openssl, and a system that heeds SSL_CERT_FILE")
    make = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"""
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    return context


def test_a_role_is_assumed_with_a_web_identity(run, tls, tmp_path, counts):
    with serving(counts, tls, needs={"x-amz-security-token": "session"}) as url:
        variables = {"SSL_CERT_FILE": "certificate.pem", "AWS_ENDPOINT_URL": url, "AWS_ENDPOINT_URL_STS": url}
        variables |= {"AWS_ROLE_ARN": "role", "AWS_WEB_IDENTITY_TOKEN_FILE": "token"}
        failure = "h5matrix: s3://bucket/x.h5: no credentials could be obtained:"
        assert run(variables, "ls", "s3://bucket/x.h5", status=1).startswith(f"{failure} a token cannot be read")
        (tmp_path / "token").write_text("wrong")
        assert run(variables, "ls", "s3://bucket/x.h5", status=1) == f"{failure} the server answered 403 Forbidden\n"
        (tmp_path / "token").write_text("hush")
        assert run(variables, "ls", "s3://bucket/x.h5").startswith("X")


def test_https_checks_the_certificate_and_is_never_left_for_http(run, tls, tmp_path, counts):
    trusting = {"SSL_CERT_FILE": "certificate.pem"}
    with serving(counts, tls) as url:
        every_subcommand_reads(run, trusting, f"{url}/x.h5", tmp_path, counts)
        message = run({}, "ls", f"{url}/x.h5?hush", status=1)
        assert message == f"h5matrix: {url}/x.h5: TLS failed: invalid peer certificate: UnknownIssuer\n"
    with serving(counts) as plain, serving(b"", tls, location=plain) as url:
        assert "from https to http" in run(trusting, "ls", url, status=1)
        # Plain HTTP needs no certificates at all.
        assert run({"SSL_CERT_FILE": "missing.pem"}, "ls", plain).startswith("X")


def test_headers_are_sent_and_never_shown(run, counts):
    with serving(counts, needs={"X-Key": "a: b", "X-Other": "c"}) as url:
        assert run({}, "ls", "--header", "X-Key: a: b", "--header=X-Other:c", "--timeout=99", url).startswith("X")
        assert "401" in run({}, "ls", url, status=1)
        assert run({}, "ls", "--header", "hush", url, status=1) == "h5matrix: --header takes 'Name: value'\n"


@pytest.mark.parametrize("url", ["s3://bucket/x.h5", "http://me:hush@127.0.0.1/x.h5?hush"])
def test_a_url_in_the_wrong_place_is_refused_and_not_shown(run, url, tmp_path):
    for line in (["export", "in.h5", "/X", url], ["copy", "in.h5", "/X", url, "/X"]):
        assert run({}, *line, status=2) == "error: OUT cannot be a URL; write a local file, and upload that\n"
    for line in [
        "URL",
        "info in.h5 URL",
        "ls in.h5 URL",
        "ls in.h5 /X URL",
        "dump in.h5 URL",
        "export in.h5 URL out.csv",
        "import in.csv out.h5 URL",
        "copy in.h5 URL out.h5 /X",
        "copy in.h5 /X out.h5 URL",
        "rm in.h5 /X URL",
        "mv in.h5 URL /X",
        "mv in.h5 /X URL",
        "repack in.h5 out.h5 --only URL",
        "diff in.h5 out.h5 URL",
        "diff in.h5 out.h5 /X URL",
    ]:
        message = run({}, *(url if word == "URL" else word for word in line.split()), status=2)
        assert "'<URL>'" in message and "://" not in message
    assert not any(tmp_path.iterdir())
