"""Times h5matrix beside its peers, from open to close, in one run, and checks that their results agree.

A peer is a process. For each line of its input (an operation and its arguments, separated by tabs) it does the work
once and answers with a line of three numbers: the nanoseconds taken, the bytes of the result, and the CRC-32 of the
result as little-endian doubles in row order, or of CSR's doubles, 32-bit indices and pointers. A new row is an
entry in `rows`; a new peer is an entry in `peers`.

Times are medians of rounds in which the peers take turns, on JVMs whose heap is touched beforehand. Memory is measured
apart, in fresh processes with an untouched heap: the growth is the peak resident size of one that does the work once,
less that of one that does nothing. The rows that read CSR run with a Java heap of 128 MiB.

The row `packed` has no peers. It runs rust/bench, for the size, products and memory of packed matrices, and
`h5matrix export --pack`.
"""

# This process imports nothing large, because a child's peak size starts from its parent's.
import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
WARM_UP_ROUNDS = 3
MIB = 1 << 20
ROWS, COLS = 32768, 1024
PACKED = "packed"
PACKED_INPUTS = ["gzip-readings", "gzip-counts", "plain-sparse"]


@dataclass(frozen=True)
class Row:
    input: str
    operation: str = "read"
    arguments: tuple[str, ...] = ()
    heap_mebibytes: int = 1024

    def request(self, folder: Path) -> str:
        return "\t".join([self.operation, str(folder / f"{self.input}.h5"), *self.arguments])


@dataclass(frozen=True)
class Peer:
    name: str
    for_time: list[str]
    for_memory: list[str]


@dataclass(frozen=True)
class Answer:
    nanoseconds: int
    result_bytes: int
    checksum: int


def rows(scale: float) -> dict[str, Row]:
    whole = ["plain-f64", "plain-f32", "gzip-readings", "gzip-counts", "gzip-autochunk"]
    small_matrices = 10000 * int(ROWS * scale) // ROWS
    return {name: Row(name) for name in whole} | {
        "many-small": Row("many-small", "read-many", (str(small_matrices),)),
        "plain-sparse": Row("plain-sparse", "read-csr", heap_mebibytes=128),
        "csr-gzip": Row("csr-gzip", "read-csr", heap_mebibytes=128),
    }


def peers(java: str, heap: int) -> list[Peer]:
    """Ours comes first. Gradle gives the class path in CLASSPATH."""
    jvm = [java, f"-Xmx{heap}m", "-XX:+UseG1GC", "--enable-native-access=ALL-UNNAMED"]
    touched = [*jvm, f"-Xms{heap}m", "-XX:+AlwaysPreTouch"]
    ours = "io.h5matrix.bench.H5matrixPeer"
    h5py = [sys.executable, str(HERE / "h5py_peer.py")]
    return [Peer("h5matrix (Java)", [*touched, ours], [*jvm, ours]), Peer("h5py", h5py, h5py)]


class Process:
    def __init__(self, command: list[str]) -> None:
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        self.peak_bytes: int | None = None

    def ask(self, request: str) -> Answer:
        assert self.child.stdout
        print(request, file=self.child.stdin, flush=True)
        line = self.child.stdout.readline()
        if not line:
            sys.exit(f"a peer ended without answering {request!r}")
        return Answer(*map(int, line.split()))

    def finish(self) -> None:
        assert self.child.stdin
        self.child.stdin.close()
        if sys.platform == "win32":
            self.child.wait()
        else:
            _, status, usage = os.wait4(self.child.pid, 0)
            self.child.returncode = os.waitstatus_to_exitcode(status)
            self.peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@contextmanager
def running(command: list[str]) -> Iterator[Process]:
    process = Process(command)
    try:
        yield process
    finally:
        process.finish()


def median_milliseconds(contenders: list[Peer], request: str, rounds: int) -> list[float]:
    with ExitStack() as stack:
        processes = [stack.enter_context(running(peer.for_time)) for peer in contenders]
        answers = [[process.ask(request) for process in processes] for _ in range(WARM_UP_ROUNDS + rounds)]
    if len({(answer.result_bytes, answer.checksum) for turn in answers for answer in turn}) > 1:
        sys.exit(f"the results of {request!r} differ: {answers}")
    timed = zip(*answers[WARM_UP_ROUNDS:], strict=True)
    return [statistics.median(answer.nanoseconds for answer in of_peer) / 1e6 for of_peer in timed]


def memory_columns(peer: Peer, request: str) -> str:
    with running(peer.for_memory) as idle:
        pass
    with running(peer.for_memory) as busy:
        answer = busy.ask(request)
    if idle.peak_bytes is None or busy.peak_bytes is None:
        return f"{'unknown':>12}"
    growth = busy.peak_bytes - idle.peak_bytes
    return f"{growth / MIB:12.1f}{(growth - answer.result_bytes) / MIB:15.1f}"


def measure_packing(programs: Path, folder: Path, scale: float, rounds: int) -> None:
    subprocess.run([programs / "h5matrix-bench", "--runs", str(rounds), folder, "packed"], check=True)
    if sys.platform == "linux":
        subprocess.run([programs / "h5matrix-bench", folder, "packed-memory"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name in PACKED_INPUTS:
            packed = Path(scratch, "packed.h5")
            export = [str(programs / "h5matrix"), "export", "--pack", str(folder / f"{name}.h5"), "/data", str(packed)]
            subprocess.run(export, check=True, stdout=subprocess.DEVNULL)
            share = 100 * packed.stat().st_size / (8 * int(ROWS * scale) * COLS)
            print(f"{name:16}{'export --pack size / dense size':36}{share:10.2f} %", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    all_rows = [*rows(1), PACKED]
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(all_rows)} (default: all)")
    parser.add_argument("--inputs", type=Path, required=True, help="the folder of inputs; missing ones are written")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows of the inputs that are written")
    parser.add_argument("--rounds", type=int, default=11, help="timed rounds (default: 11)")
    parser.add_argument("--java", default="java", help="the JVM to run")
    parser.add_argument("--programs", type=Path, required=True, help="the folder of h5matrix and h5matrix-bench")
    options = parser.parse_args()
    known = rows(options.scale)
    if unknown := set(options.rows) - set(all_rows):
        parser.error(f"no row {', '.join(sorted(unknown))}; there are {', '.join(all_rows)}")
    if options.rounds < 1 or options.scale <= 0:
        parser.error("--rounds and --scale must be positive")
    wanted = options.rows or all_rows
    chosen = {name: known[name] for name in wanted if name != PACKED}
    folder = options.inputs if options.scale == 1 else options.inputs / f"scale-{options.scale:g}"
    names = [row.input for row in chosen.values()] + (PACKED_INPUTS if PACKED in wanted else [])
    subprocess.run([sys.executable, HERE / "inputs.py", folder, str(options.scale), *names], check=True)

    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, medians of {options.rounds} rounds")
    if chosen:
        print(f"{'row':16}{'peer':18}{'ms':>9}{'time / ours':>13}{'MiB growth':>12}{'beyond result':>15}")
    for name, row in chosen.items():
        request = row.request(folder)
        contenders = peers(options.java, int(row.heap_mebibytes * max(options.scale, 1)))
        times = median_milliseconds(contenders, request, options.rounds)
        for peer, time in zip(contenders, times, strict=True):
            memory = memory_columns(peer, request)
            print(f"{name:16}{peer.name:18}{time:9.1f}{time / times[0]:13.2f}{memory}", flush=True)
    if PACKED in wanted:
        sys.stdout.flush()
        measure_packing(options.programs, folder, options.scale, options.rounds)


if __name__ == "__main__":
    main()
