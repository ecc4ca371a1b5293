"""Runs Python scripts for the Rust and Java tests, which would otherwise spend most of their time importing h5py.

Each line on standard input is one request, with tabs between its parts: LOG SCRIPT ARGUMENT...
The script runs in a forked process, so nothing of it outlives the request. All that it prints goes to the file LOG, and
the answer on standard output is a line with its exit status. The server ends with its input.
"""

import gc
import os
import runpy
import signal
import sys
from pathlib import Path

import h5py  # noqa: F401  (imported once, for all scripts)
import hdf5plugin  # noqa: F401

# Only tells a hang from slowness.
PATIENCE_SECONDS = 300


def serve() -> list[str] | None:
    """Returns a request in each forked process, and None in the server once its input ends."""
    while line := sys.stdin.readline():
        request = line.rstrip("\n").split("\t")
        # It takes a second to import, with pandas and SciPy, so it waits for the first script that names it.
        if b"anndata" in Path(request[1]).read_bytes():
            import anndata  # noqa: F401
        # Collecting the modules at each exit would copy all their pages.
        gc.freeze()
        if not (child := os.fork()):
            return request
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    return None


def run(log: str, script: str, *arguments: str) -> None:
    signal.alarm(PATIENCE_SECONDS)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(log, os.O_WRONLY), 1)
    os.dup2(1, 2)
    sys.argv = [script, *arguments]
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__" and (request := serve()):
    run(*request)
