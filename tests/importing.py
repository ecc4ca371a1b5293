"""What the tests of `import` share."""

import gzip
import io
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io


def npy(array: Any, version: Any = None) -> bytes:
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, version, allow_pickle=True)
    return buffer.getvalue()


def mtx(matrix: Any, **options: Any) -> bytes:
    buffer = io.BytesIO()
    scipy.io.mmwrite(buffer, matrix, **options)
    return buffer.getvalue()


class Importer:
    """Imports bytes into `out`, from a file, a gzipped file of several members, or a pipe."""

    def __init__(self, command: str, folder: Path) -> None:
        self.command, self.folder, self.out = command, folder, folder / "out.h5"

    def __call__(
        self,
        content: bytes,
        ending: str,
        path: str,
        *options: str,
        way: str = "file",
        status: int = 0,
        warning: str = "",
    ) -> str:
        source = self.folder / f"in.{ending}{'.gz' * (way == 'gzip')}"
        if way == "gzip":
            content = b"".join(gzip.compress(part, 0) for part in (content[:7], b"", content[7:]))
        if way != "pipe":
            source.write_bytes(content)
        line = [self.command, "import", "-" if way == "pipe" else str(source), str(self.out), path, *options]
        done = subprocess.run(line, input=content if way == "pipe" else b"", capture_output=True, timeout=120)
        source.unlink(missing_ok=True)
        message = done.stderr.decode()
        assert done.returncode == status, message
        assert status or (message.count(warning) == 1 if warning else not message), message
        return message

    def refuses(
        self, content: bytes, ending: str, cause: str, *options: str, path: str = "/bad", way: str = "file"
    ) -> None:
        before = {file: file.read_bytes() for file in self.folder.iterdir()}
        assert cause in self(content, ending, path, *options, way=way, status=1)
        assert {file: file.read_bytes() for file in self.folder.iterdir()} == before
