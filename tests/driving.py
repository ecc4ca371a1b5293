"""Calls the Rust `Writer` from Python, through the program in tests/driver."""

import functools
import json
import os
import subprocess
from pathlib import Path
from typing import IO, Any

import numpy as np


class WriterError(Exception):
    """A call failed. The text starts with the error's kind."""


class DriverDied(Exception):
    """The process ended before it answered."""


@functools.cache
def build_programs() -> dict[str, str]:
    """Builds as `cargo test --workspace` does, so that the two share their work. Child processes inherit the paths."""
    if "H5MATRIX_PROGRAMS" in os.environ:
        return dict(json.loads(os.environ["H5MATRIX_PROGRAMS"]))
    build = "cargo build --workspace --bin h5matrix-driver --example probe --example rewrite".split()
    build += ["--message-format", "json"]
    output = subprocess.run(build, cwd=Path(__file__).parent, check=True, stdout=subprocess.PIPE, text=True).stdout
    built = filter(None, (json.loads(line).get("executable") for line in output.splitlines()))
    paths = {Path(path).stem: path for path in built}
    os.environ["H5MATRIX_PROGRAMS"] = json.dumps(paths)
    return paths


def program(name: str) -> str:
    return build_programs()[name]


def encode(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value)
    dtype = "str" if value.dtype.kind in "UO" else value.dtype.name
    return {"dtype": dtype, "shape": value.shape, "values": np.ravel(value).tolist()}


class Driver:
    """One process. Its methods are the calls that tests/driver knows; values are numpy's."""

    def __init__(self, environment: dict[str, str] | None = None, log: IO[bytes] | None = None) -> None:
        self.process = subprocess.Popen(
            [program("h5matrix-driver")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            encoding="utf-8",
            env=environment,
        )

    def __enter__(self) -> "Driver":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def __getattr__(self, name: str) -> Any:
        return functools.partial(self.call, name)

    def call(self, *request: Any, **options: Any) -> None:
        assert self.process.stdin and self.process.stdout
        print(json.dumps([*request, options], default=encode), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise DriverDied(self.process.wait())
        if error := json.loads(answer):
            raise WriterError(": ".join(error))
