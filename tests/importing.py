"""What the tests of `import` share."""

import gzip
import io
import subprocess

import numpy as np
import scipy.io


def npy(array, version=None):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, version, allow_pickle=True)
    return buffer.getvalue()


def mtx(matrix, **options):
    buffer = io.BytesIO()
    scipy.io.mmwrite(buffer, matrix, **options)
    return buffer.getvalue()


class Importer:
    """Imports bytes into `out`, from a file, a gzipped file of several members, or a pipe."""

    def __init__(self, command, folder):
        self.command, self.folder, self.out = command, folder, folder / "out.h5"

    def __call__(self, content, ending, path, *options, way="file", status=0, warning=None):
        source = self.folder / f"in.{ending}{'.gz' * (way == 'gzip')}"
        if way == "gzip":
            content = b"".join(gzip.compress(part, 0) for part in (content[:7], b"", content[7:]))
        if way != "pipe":
            source.write_bytes(content)
        line = [self.command, "import", "-" if way == "pipe" else source, self.out, path, *options]
        done = subprocess.run(line, input=content if way == "pipe" else b"", capture_output=True, timeout=120)
        source.unlink(missing_ok=True)
        message = done.stderr.decode()
        assert done.returncode == status, message
        assert status or (message.count(warning) == 1 if warning else not message), message
        return message

    def refuses(self, content, ending, cause, *options, path="/bad", way="file"):
        before = {file: file.read_bytes() for file in self.folder.iterdir()}
        assert cause in self(content, ending, path, *options, way=way, status=1)
        assert {file: file.read_bytes() for file in self.folder.iterdir()} == before
