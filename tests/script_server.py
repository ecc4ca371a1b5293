"""Runs Python scripts for the Rust and Java tests, which would otherwise spend most of their time importing h5py.

Each line on standard input is one request, with tabs between its parts: LOG SCRIPT ARGUMENT...
All that the script prints goes to the file LOG, and the answer on standard output is a line with its exit status. The
server ends with its input.

On Linux the script runs in a forked process, so nothing of it outlives the request. Windows cannot fork, and on macOS
it is not safe, so there the script runs in the server, which closes its files afterwards.
"""

import faulthandler
import gc
import os
import runpy
import signal
import sys
import traceback
import warnings
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401  (imported once, for all scripts)

# Only tells a hang from slowness.
PATIENCE_SECONDS = 300


def serve() -> list[str] | None:
    """Returns a request in each forked process, and None in the server once its input ends."""
    while line := sys.stdin.readline():
        request = line.rstrip("\n").split("\t")
        if sys.platform != "linux":
            print(run_here(*request), flush=True)
            continue
        # It takes a second to import, with pandas and SciPy, so it waits for the first script that names it.
        if b"anndata" in Path(request[1]).read_bytes():
            import anndata  # noqa: F401
        # Collecting the modules at each exit would copy all their pages.
        gc.freeze()
        if not (child := os.fork()):
            signal.alarm(PATIENCE_SECONDS)
            return request
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    return None


def run(log: str, script: str, *arguments: str) -> None:
    for stream, name, mode in (0, os.devnull, os.O_RDONLY), (1, log, os.O_WRONLY):
        opened = os.open(name, mode)
        os.dup2(opened, stream)
        os.close(opened)
    os.dup2(1, 2)
    sys.argv = [script, *arguments]
    runpy.run_path(script, run_name="__main__")


def run_here(*request: str) -> int:
    """Gives the exit status."""
    streams, folder = [os.dup(stream) for stream in range(3)], os.getcwd()
    faulthandler.dump_traceback_later(PATIENCE_SECONDS, exit=True)
    try:
        with warnings.catch_warnings():
            run(*request)
        return 0
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return 0
        traceback.print_exc()
        return 1
    finally:
        gc.collect()
        for file in h5py.h5f.get_obj_ids(types=h5py.h5f.OBJ_FILE):
            h5py.File(file).close()
        faulthandler.cancel_dump_traceback_later()
        os.chdir(folder)
        sys.stdout.flush()
        sys.stderr.flush()
        for stream, kept in enumerate(streams):
            os.dup2(kept, stream)
            os.close(kept)


if __name__ == "__main__" and (request := serve()):
    run(*request)
