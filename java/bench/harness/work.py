"""The requests that peers are given, and the inputs behind them."""

import errno
import os
import random
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from .peers import SCRIPTS
from .process import Fields

ROWS, COLS = 32768, 1024
BAND_ROWS = 128
SEED = 7


def listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers))


def copy_with_holes(source: str, target: Path) -> None:
    with open(source, "rb", buffering=0) as old, target.open("wb") as new:
        position = 0
        try:
            while True:
                position = new.seek(old.seek(position, os.SEEK_DATA))
                position += new.write(old.read(1 << 20))
        except OSError as error:
            if error.errno != errno.ENXIO:  # No data follows.
                raise
        new.truncate(old.seek(0, os.SEEK_END))


@dataclass(frozen=True)
class Work:
    request: Fields
    # The request to which libhdf5 answers with the checksum of the right result. For a change, it makes the right file.
    reference: Fields
    heap_mebibytes: int
    # The file of which the target starts as a copy.
    start: str | None = None

    @property
    def writes(self) -> bool:
        return "source" in self.request

    def prepare(self, target: Path) -> Fields:
        """Gives the request for one turn."""
        if self.start:
            copy_with_holes(self.start, target)
        return self.request | {"target": str(target)}

    def but(self, **fields: object) -> "Work":
        """The same result, reached in another way."""
        return replace(self, request=self.request | {name: str(value) for name, value in fields.items()})


@dataclass(frozen=True)
class Inputs:
    root: Path
    scale: float

    @property
    def folder(self) -> Path:
        return self.root if self.scale == 1 else self.root / f"scale-{self.scale:g}"

    @property
    def rows(self) -> int:
        return int(ROWS * self.scale)

    def at(self, scale: float) -> "Inputs":
        return Inputs(self.root, scale)

    def file(self, name: str) -> str:
        if not (self.folder / name).exists():
            subprocess.run([sys.executable, SCRIPTS / "inputs.py", self.folder, str(self.scale), name], check=True)
        return str(self.folder / name)

    def work(self, request: Fields, reference: Fields) -> Work:
        # Room for a few copies, so that no peer is held up by its collector.
        heap = int(min(256 + 1792 * self.scale, 1536 + 512 * self.scale))
        return Work(request | {"shape": listed([self.rows, COLS])}, reference, heap)

    def reading(self, name: str, operation: str, **arguments: str) -> Work:
        request = {"operation": operation, "file": self.file(f"{name}.h5"), **arguments}
        # From these a peer knows which of its ways are worth a try.
        if not name.startswith(("plain", "many")):
            request["chunked"] = ""
        if name not in ("plain-f64", "plain-sparse", "gzip-readings"):
            request["narrow"] = ""
        return self.work(request, request)

    def whole(self, name: str, operation: str = "read") -> Work:
        work = self.reading(name, operation, extents=self.file(f"{name}.extents"))
        return replace(work, reference={"operation": "inspect", "file": work.request["file"]})

    def csr(self, name: str) -> Work:
        return self.reading(name, "read-csr")

    def random_rows(self, name: str, count: int) -> Work:
        rows = random.Random(SEED).sample(range(self.rows), min(count, self.rows))
        return self.reading(name, "read-rows", rows=listed(rows))

    def many_small(self) -> Work:
        return self.reading("many-small", "read-many", count=str(10000 * self.rows // ROWS))

    def tiles(self, name: str, side: int, corners: Iterable[tuple[int, int]]) -> Work:
        flat = listed(number for corner in corners for number in corner)
        return self.reading(name, "read-tiles", side=str(side), corners=flat, extents=self.file(f"{name}.extents"))

    def random_tiles(self, name: str, side: int, count: int) -> Work:
        draw = random.Random(SEED).randint
        return self.tiles(name, side, [(draw(0, self.rows - side), draw(0, COLS - side)) for _ in range(count)])

    def writing(self, name: str) -> Work:
        request = {"operation": "write", "source": self.file(f"{name}.f64")}
        if name.startswith("gzip"):
            request |= {"gzip": "4", "chunks": listed([BAND_ROWS, COLS])}
        return self.work(request, {"operation": "inspect", "file": self.file(f"{name}.h5")})
