"""What the tests do differently from one operating system to the next."""

import os
import sys
from pathlib import Path
from typing import Any

import pytest

ON_WINDOWS = sys.platform == "win32"

needs_locking_libhdf5 = pytest.mark.skipif(ON_WINDOWS, reason="on Windows, conftest.py turns libhdf5's locks off")
needs_unix_shell = pytest.mark.skipif(ON_WINDOWS, reason="needs a Unix shell")


def symlink(link: str | Path, target: str | Path) -> None:
    """Skips the test where Windows allows this user no symbolic links."""
    try:
        os.symlink(target, link)
    except OSError:
        if not ON_WINDOWS:
            raise
    if not os.path.islink(link):
        pytest.skip("symbolic links need Windows's developer mode")


def only(variables: dict[str, str]) -> dict[str, str]:
    """An environment of nothing else, except the variable without which Windows has no sockets."""
    return variables | ({"SYSTEMROOT": os.environ["SYSTEMROOT"]} if ON_WINDOWS else {})


def as_csv(frame: Any, **options: Any) -> str:
    """pandas ends lines as the system does, and the command always with a line feed."""
    return str(frame.to_csv(lineterminator="\n", **options))
