import os
import subprocess
import sys
from pathlib import Path

# On Windows a writer keeps libhdf5 out for as long as it is open, and the tests judge files between its checkpoints.
# libhdf5 reads this when it is loaded. The Java tests have it meet our lock there.
if sys.platform == "win32":
    os.environ["HDF5_USE_FILE_LOCKING"] = "FALSE"

# This must come before any test imports netCDF4, whose plug-ins, built for another libhdf5, would be taken instead.
import hdf5plugin  # noqa: F401
import pytest
import s3_server
from driving import Driver, build_programs
from importing import Importer

ROOT = Path(__file__).resolve().parents[1]


def pytest_xdist_setupnodes():
    """On macOS, each run of Cargo copies the programs anew, so one worker's could remove what another starts."""
    build_programs()


@pytest.fixture(scope="session")
def command():
    """The path of the built command."""
    return os.environ.get(
        "H5MATRIX_COMMAND", str(ROOT / "build/native" / ("h5matrix.exe" if sys.platform == "win32" else "h5matrix"))
    )


@pytest.fixture(scope="session")
def h5matrix(command):
    """Runs the command, checks its exit status, and gives the finished process."""

    def run(*arguments, status=0):
        done = subprocess.run([command, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=120)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def out():
    """The Rust `Writer`, in a process of its own."""
    with Driver() as driver:
        yield driver


@pytest.fixture
def load(command, tmp_path):
    """Runs `import` on some bytes."""
    return Importer(command, tmp_path)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source.h5"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target.h5"


@pytest.fixture(scope="session")
def fixtures(tmp_path_factory):
    """The folder with the files of fixtures.py. Tests only read them."""
    folder = tmp_path_factory.mktemp("fixtures")
    subprocess.run([sys.executable, ROOT / "tests/fixtures.py", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def faulty(tmp_path_factory):
    """Starts a writer with faults.c preloaded."""
    if sys.platform != "linux":
        pytest.skip("faults are injected through Linux's LD_PRELOAD")
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("faults.c"), "-ldl"], check=True)
    return lambda **settings: Driver(os.environ | {"LD_PRELOAD": str(library)} | settings)


@pytest.fixture(scope="session")
def s3():
    """A real S3 server on loopback."""
    if checks := s3_server.missing():
        pytest.skip(checks)
    with s3_server.running() as server:
        yield server
