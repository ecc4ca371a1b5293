"""Runs the readers of MATLAB's and netCDF's files that Debian has. Run alone, it says which are missing."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

PACKAGES = {
    "matdump": "matio-tools",
    "ncdump": "netcdf-bin",
    "octave": "octave",
    "Rscript": "r-cran-hdf5r and r-bioc-hdf5array",
}
# Many machines have R without these.
PROBES = {"Rscript": ["-e", "find.package(c('hdf5r', 'HDF5Array'))"]}


@functools.cache
def is_installed(program: str) -> bool:
    if not (path := shutil.which(program)):
        return False
    return program not in PROBES or subprocess.run([path, *PROBES[program]], capture_output=True).returncode == 0


def missing(program: str) -> str | None:
    """What cannot be checked without the program, or an error where H5MATRIX_STRICT forbids skipping."""
    checks = f"the checks against {program}: it or its packages are missing (on Debian: {PACKAGES[program]})"
    if is_installed(program):
        return None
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
