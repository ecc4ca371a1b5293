"""A peer as a process.

Requests and answers are lines of `name=value` fields with tabs between them. A request has an `operation` and its
arguments, as work.py makes them. The peer prepares, does the work once, and answers with these:

    nanoseconds   from open to close
    checksum      CRC-32 of the cells as little-endian doubles in row order; for CSR, of the values as doubles and the
                  indices and pointers as 32-bit integers; for names, of their lines in UTF-8
    bytes         the size of the result
    ways          the ways it has to do the work, with semicolons between them; `way` in a request chooses one
    steps         of a log, the nanoseconds that each checkpoint took, with commas between them
    heap          from a JVM, its peak use of the heap
    failure       instead of all those, why it cannot

Just before and just after the timed part it answers `paused=` and waits for a line. On Linux the driver then adds:

    cpu           the nanoseconds that all its threads ran in between
    resident      the bytes by which its resident size peaked above that at the start
    output        the bytes that it passed to system calls that write or copy, if the kernel counts them
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

Fields = dict[str, str]


class Process:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.log = tempfile.TemporaryFile()
        self.child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            encoding="utf-8",
            env={**os.environ, **environment},
        )

    def ask(self, request: Mapping[str, str]) -> Fields:
        if "paused" not in (answer := self.exchange(request)):
            return answer
        before = self.usage(reset_peak=True)
        if "paused" not in (answer := self.exchange({})):
            return answer
        used = {name: str(after - before[name]) for name, after in self.usage().items()}
        return self.exchange({}) | used

    def exchange(self, request: Mapping[str, str]) -> Fields:
        assert self.child.stdout
        with suppress(BrokenPipeError):
            print("\t".join(f"{name}={value}" for name, value in request.items()), file=self.child.stdin, flush=True)
        if line := self.child.stdout.readline():
            return dict(field.split("=", 1) for field in line.rstrip("\n").split("\t"))
        status = self.child.wait()
        self.log.seek(0)
        last_words = self.log.read()[-600:].decode(errors="replace").split()
        return {"failure": " ".join([f"ended with status {status}:", *last_words])}

    def usage(self, reset_peak: bool = False) -> dict[str, int]:
        if sys.platform != "linux":
            return {}
        folder, clock = Path("/proc", str(self.child.pid)), ctypes.c_int()
        if reset_peak:
            (folder / "clear_refs").write_text("5")
        ctypes.CDLL(None).clock_getcpuclockid(self.child.pid, ctypes.byref(clock))
        peak = int((folder / "status").read_text().split("VmHWM:")[1].split()[0])
        used = {"cpu": time.clock_gettime_ns(clock.value), "resident": 1024 * peak}
        with suppress(OSError):
            used["output"] = int((folder / "io").read_text().split("wchar:")[1].split()[0])
        return used

    def settle(self) -> None:
        """Waits up to a second until a JVM's compiler and collector no longer take a core from the next peer."""
        for _ in range(200 if sys.platform == "linux" and self.child.poll() is None else 0):
            before = self.usage()["cpu"]
            time.sleep(0.005)
            if self.usage()["cpu"] - before < 250_000:
                break

    def close(self) -> None:
        self.child.communicate()
        self.log.close()
