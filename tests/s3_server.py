"""Runs a real S3 server, MinIO, on loopback with fixed keys. The bucket `private` needs them, and `public` does not.

Run alone, this prints the endpoint or why there is none, and serves until its standard input closes.
"""

import hashlib
import hmac
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import quote, urlencode

ACCESS_KEY, SECRET_KEY, REGION = "h5matrix-test", "h5matrix-test-secret", "us-east-1"
PROGRAM = shutil.which("minio", path=Path(__file__).resolve().parents[1] / "build/minio/bin") or shutil.which("minio")
# This is the server's whole environment, so nothing of the user's can send it to another machine.
SETTINGS = {
    "MINIO_ROOT_USER": ACCESS_KEY,
    "MINIO_ROOT_PASSWORD": SECRET_KEY,
    "MINIO_UPDATE": "off",
    "MINIO_CALLHOME_ENABLE": "off",
    "MINIO_BROWSER": "off",
    # Otherwise it reserves buffers by the size of the machine's memory.
    "MINIO_CI_CD": "on",
}
OPEN_TO_READ = {
    "Version": "2012-10-17",
    "Statement": [
        {
            "Effect": "Allow",
            "Principal": {"AWS": ["*"]},
            "Action": ["s3:GetObject", "s3:ListBucket"],
            "Resource": ["arn:aws:s3:::public", "arn:aws:s3:::public/*"],
        }
    ],
}


def missing() -> str | None:
    """What cannot be checked without MinIO, or an error where H5MATRIX_STRICT forbids skipping."""
    if PROGRAM:
        return None
    checks = "the checks against an S3 server (micromamba create -p ./build/minio -c conda-forge minio-server)"
    if os.environ.get("H5MATRIX_STRICT"):
        raise RuntimeError(f"H5MATRIX_STRICT forbids skipping {checks}")
    return checks


class Server:
    def __init__(self, port: int):
        self.address = f"127.0.0.1:{port}"
        self.endpoint = f"http://{self.address}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        }

    def put(self, bucket: str, key: str, data: bytes) -> None:
        self._put(f"/{bucket}/{key}", data)

    def presigned(self, bucket: str, key: str) -> str:
        """A URL that allows GET, and nothing else, without keys."""
        return self.endpoint + self._signed("GET", f"/{bucket}/{key}")

    def _signed(self, method: str, path: str, **parameters: str) -> str:
        """The path with a query that signs it, by AWS's Signature Version 4."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope = f"{now[:8]}/{REGION}/s3/aws4_request"
        parameters |= {
            "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
            "X-Amz-Credential": f"{ACCESS_KEY}/{scope}",
            "X-Amz-Date": now,
            "X-Amz-Expires": "3600",
            "X-Amz-SignedHeaders": "host",
        }
        query = urlencode(sorted(parameters.items()))
        request = f"{method}\n{quote(path)}\n{query}\nhost:{self.address}\n\nhost\nUNSIGNED-PAYLOAD"
        statement = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
        signature = f"AWS4{SECRET_KEY}".encode()
        for part in [*scope.split("/"), statement]:
            signature = hmac.digest(signature, part.encode(), "sha256")
        return f"{quote(path)}?{query}&X-Amz-Signature={signature.hex()}"

    def _send(self, method: str, target: str, data: bytes = b"") -> None:
        with closing(HTTPConnection(self.address, timeout=60)) as connection:
            connection.request(method, target, data)
            reply = connection.getresponse()
            if reply.status >= 300:
                raise HTTPException(f"{method} {target}: {reply.status} {reply.read()!r}")

    def _put(self, path: str, data: bytes = b"", **parameters: str) -> None:
        self._send("PUT", self._signed("PUT", path, **parameters), data)

    def _comes_up(self, process: subprocess.Popen[bytes]) -> bool:
        deadline = time.monotonic() + 120
        while process.poll() is None and time.monotonic() < deadline:
            try:
                self._send("GET", "/minio/health/cluster")
                return True
            except (OSError, HTTPException):
                time.sleep(0.05)
        return False


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running() -> Iterator[Server]:
    assert PROGRAM, missing()
    # Another process may take the port before MinIO does, which then ends.
    for _ in range(3):
        server = Server(_free_port())
        with tempfile.TemporaryDirectory(prefix="minio") as folder, tempfile.TemporaryFile() as log:
            line = [PROGRAM, "server", "--quiet", "--address", server.address, f"{folder}/data"]
            environment = SETTINGS | {"HOME": folder}
            with subprocess.Popen(line, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
                try:
                    if server._comes_up(process):
                        server._put("/private")
                        server._put("/public")
                        server._put("/public", json.dumps(OPEN_TO_READ).encode(), policy="")
                        yield server
                        return
                finally:
                    process.kill()
            log.seek(0)
            output = log.read().decode(errors="replace")
    raise RuntimeError(f"MinIO did not start: {output}")


if __name__ == "__main__":
    if checks := missing():
        print(f"SKIPPED: {checks}")
    else:
        with running() as started:
            print(started.endpoint, flush=True)
            sys.stdin.read()
