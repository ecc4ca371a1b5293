"""Finds the h5dump of libhdf5 1.x, the second judge beside h5py's 2.x. Run alone, it says whether there is one."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

BUILT_IN_FILTERS = {1, 2, 3, 4, 5, 6}
MISSING = "the checks against libhdf5 1.x: no h5dump of that version is on the PATH (Debian's hdf5-tools has one)"


@functools.cache
def old_h5dump() -> str | None:
    """The program's path. Without one, None, or an error where H5MATRIX_STRICT forbids skipping."""
    for folder in os.get_exec_path():
        program = shutil.which("h5dump", path=folder)
        if program and "Version 1." in run_h5dump(program, "--version"):
            return program
    if os.environ.get("H5MATRIX_STRICT"):
        raise RuntimeError(f"H5MATRIX_STRICT forbids skipping {MISSING}")
    return None


def run_h5dump(program: str, *arguments: str | Path) -> str:
    done = subprocess.run([program, *arguments], capture_output=True, text=True, errors="replace")
    if done.returncode or "error" in done.stderr:
        raise RuntimeError(f"h5dump {' '.join(map(str, arguments))}: {done.stderr}")
    return done.stdout


if __name__ == "__main__" and not old_h5dump():
    print(f"SKIPPED: {MISSING}")
