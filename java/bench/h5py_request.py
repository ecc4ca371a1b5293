"""One turn of the h5py peer. harness/process.py describes the protocol."""

import sys
import time
import zlib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import h5py
from numpy.typing import NDArray

Array = NDArray[Any]
T = TypeVar("T")


def pause() -> None:
    print("paused=", flush=True)
    sys.stdin.buffer.readline()


class Request:
    def __init__(self, line: str) -> None:
        self.fields = dict(field.split("=", 1) for field in line.rstrip("\r\n").split("\t"))
        self.answer: dict[str, object] = {}

    def numbers(self, name: str) -> tuple[int, ...]:
        return tuple(map(int, self.fields[name].split(",")))

    def way(self, ways: dict[str, T]) -> T:
        self.answer["ways"] = ";".join(ways)
        return ways[self.fields.get("way", next(iter(ways)))]

    def timed(self, work: Callable[[], T]) -> T:
        pause()
        start = time.perf_counter_ns()
        result = work()
        self.answer["nanoseconds"] = time.perf_counter_ns() - start
        pause()
        return result

    def read(self, reading: Callable[[Any], T], **options: Any) -> T:
        def work() -> T:
            with h5py.File(self.fields["file"], **options) as file:
                return reading(file["data"])

        return self.timed(work)

    def digest(self, cells: Iterable[Array], positions: Iterable[Array] = ()) -> None:
        checksum = size = 0
        for arrays, encoding in (cells, "<f8"), (positions, "<i4"):
            for array in arrays:
                size += array.nbytes
                flat = array.reshape(-1)
                for start in range(0, len(flat), 1 << 16):
                    checksum = zlib.crc32(flat[start : start + (1 << 16)].astype(encoding, copy=False).data, checksum)
        self.answer |= {"bytes": size, "checksum": checksum}

    def digest_csr(self, matrix: Any) -> None:
        self.digest([matrix.data], [matrix.indices, matrix.indptr])

    def digest_lines(self, lines: Iterable[str]) -> None:
        text = "".join(f"{line}\n" for line in lines).encode()
        self.answer |= {"bytes": len(text), "checksum": zlib.crc32(text)}
