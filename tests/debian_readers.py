"""Runs the readers of MATLAB's and netCDF's files that Debian has. Run alone, it says which are missing."""

import os
import shutil
import subprocess
from pathlib import Path

PACKAGES = {"matdump": "matio-tools", "ncdump": "netcdf-bin", "octave": "octave", "Rscript": "r-base-core"}


def missing(program: str) -> str | None:
    """What cannot be checked without the program, or an error where H5MATRIX_STRICT forbids skipping."""
    if shutil.which(program):
        return None
    checks = f"the checks against {program}, which is not on the PATH (Debian's {PACKAGES[program]} has it)"
    if os.environ.get("H5MATRIX_STRICT"):
        raise RuntimeError(f"H5MATRIX_STRICT forbids skipping {checks}")
    return checks


def output_of(program: str, *arguments: str | Path) -> str | None:
    """None without the program. Anything on its standard error counts as a failure."""
    if missing(program):
        return None
    # hdf5plugin and netCDF4 point libhdf5 to plug-ins that were built for their own.
    environment = {name: value for name, value in os.environ.items() if name != "HDF5_PLUGIN_PATH"}
    done = subprocess.run([program, *arguments], capture_output=True, text=True, errors="replace", env=environment)
    if done.returncode or done.stderr:
        raise RuntimeError(f"{program} {' '.join(map(str, arguments))}: {done.stderr}")
    return done.stdout


if __name__ == "__main__":
    for checks in filter(None, map(missing, PACKAGES)):
        print(f"SKIPPED: {checks}")
