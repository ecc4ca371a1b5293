"""Peers take turns at their work, and every result is checked."""

import random
import statistics
import tempfile
import time
from bisect import bisect_left
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from .judge import Judge
from .peers import FLOOR, Programs
from .process import Fields, Process
from .work import SEED, Work

# A warm-up has three turns, or one if that is slow; quick work gets more, for the sake of the JVM's compiler.
WARM_UP_TURNS, MOST_WARM_UP_TURNS = 3, 30
SHORTEST_WARM_UP_SECONDS, LONGEST_WARM_UP_SECONDS = 0.4, 1.5
# Slow work sits out some rounds, so that its timed turns take about this long in all.
BUDGET_MILLISECONDS, FEWEST_ROUNDS = 4000, 3
HEAP_STEP_MEBIBYTES = 8


@dataclass
class Entry:
    """One peer at one work, and what has been measured of it."""

    peer: str
    work: Work
    label: str = ""
    way: str | None = None
    times: list[float] = field(default_factory=list)
    answers: list[Fields] = field(default_factory=list)
    failure: str | None = None
    wrong: str | None = None
    file_bytes: int | None = None
    # Of a first turn in a fresh process.
    cold_milliseconds: float | None = None
    resident_growth: int | None = None
    result_bytes: int | None = None
    heap_peak: int | None = None

    @property
    def out(self) -> bool:
        return bool(self.failure or self.wrong)

    @property
    def milliseconds(self) -> float | None:
        return statistics.median(self.times) if self.times and not self.out else None

    @property
    def cpu_milliseconds(self) -> float | None:
        return self.median(lambda answer: milliseconds(answer, "cpu"))

    def count(self, name: str) -> float | None:
        """The median of one of the contest's counts."""
        return statistics.median(int(answer[name]) for answer in self.answers) if self.milliseconds else None

    def idle_milliseconds(self, threads: int) -> float | None:
        """How long the threads had nothing to do, summed over them."""
        return self.median(lambda answer: threads * milliseconds(answer) - milliseconds(answer, "cpu"))

    def median(self, of: Callable[[Fields], float]) -> float | None:
        measured = self.answers and "cpu" in self.answers[0] and not self.out
        return statistics.median(map(of, self.answers)) if measured else None


def size_of(path: Path) -> int:
    return sum(part.stat().st_size for part in (path.glob("[!.]*") if path.is_dir() else [path]))


@dataclass(frozen=True)
class Contest:
    programs: Programs
    judge: Judge
    scratch: Path
    rounds: int
    budget_milliseconds: int = BUDGET_MILLISECONDS
    fewest_rounds: int = FEWEST_ROUNDS
    # Gives what a server has counted since the last turn.
    counts: Callable[[], Fields] = dict

    def run(self, entries: list[Entry]) -> None:
        with ExitStack() as stack:
            started = {
                key: stack.enter_context(closing(self.programs.start(*key)))
                for key in {(entry.peer, entry.work.heap_mebibytes) for entry in entries}
            }
            playing = [(entry, started[entry.peer, entry.work.heap_mebibytes]) for entry in entries]
            for process in started.values():
                process.ask({"operation": "none"})  # No start-up may overlap a turn.
            warm_ups = [self.choose_way(entry, process) for entry, process in playing]
            order, shuffle = list(zip(playing, warm_ups, strict=True)), random.Random(SEED).shuffle
            for done in range(1, self.rounds + 1):
                shuffle(order)  # Or one peer would always find the caches and free pages that another leaves.
                for (entry, process), warm_up in order:
                    # A warm-up may have been one cold turn.
                    quota = self.quota(min([warm_up, *entry.times]))
                    if not entry.out and len(entry.times) < done * quota // self.rounds:
                        self.touch_free_memory(entry)
                        answer = self.turn(entry, process, read_back=done == self.rounds)
                        entry.answers.append(answer)
                        entry.times.append(milliseconds(answer))

    def touch_free_memory(self, entry: Entry) -> None:
        """A virtual machine may hand free pages back to its host, and their next touch then dwarfs the work."""
        self.judge.h5py.ask({"operation": "touch", "shape": entry.work.request["shape"]})

    def run_fresh(self, entry: Entry, touch_heap: bool = False) -> None:
        """One turn in a new process. A JVM's heap counts towards the memory unless it is touched beforehand."""
        if not entry.out:
            with closing(self.programs.start(entry.peer, entry.work.heap_mebibytes, touch_heap)) as process:
                answer = self.turn(entry, process, read_back=not entry.times)
            if not entry.out:
                entry.cold_milliseconds = milliseconds(answer)
                entry.result_bytes, entry.resident_growth, entry.heap_peak = (
                    int(answer[name]) if name in answer else None for name in ("bytes", "resident", "heap")
                )

    def least_heap(self, entry: Entry, too_little_mebibytes: int) -> int:
        """The smallest -Xmx, in MiB, with which a fresh JVM does the work."""

        def suffices(steps: int) -> bool:
            trial = Entry(entry.peer, entry.work, way=entry.way)
            with closing(self.programs.start(entry.peer, steps * HEAP_STEP_MEBIBYTES, touch_heap=False)) as process:
                self.turn(trial, process)
            return not trial.out

        # The answer is mostly near the low end, so strides double from there before the bisection.
        low, stride = too_little_mebibytes // HEAP_STEP_MEBIBYTES, 2
        enough = entry.work.heap_mebibytes // HEAP_STEP_MEBIBYTES
        while low + stride < enough and not suffices(low + stride):
            low, stride = low + stride, 2 * stride
        return HEAP_STEP_MEBIBYTES * bisect_left(range(enough), True, low + 1, min(low + stride, enough), key=suffices)

    def quota(self, turn_milliseconds: float) -> int:
        return min(self.rounds, max(self.fewest_rounds, int(self.budget_milliseconds / turn_milliseconds)))

    def choose_way(self, entry: Entry, process: Process) -> float:
        """Warms up each of the peer's ways, keeps the fastest, and gives its time."""
        fastest, ways = self.warm_up(entry, process)
        best = ways[0] if ways else None
        for way in ways[1:]:
            entry.way = way
            if (taken := self.warm_up(entry, process)[0]) < fastest:
                fastest, best = taken, way
        entry.way = best
        return fastest

    def warm_up(self, entry: Entry, process: Process) -> tuple[float, list[str]]:
        start, fastest, answer = time.monotonic(), float("inf"), Fields()
        for done in range(MOST_WARM_UP_TURNS):
            enough = LONGEST_WARM_UP_SECONDS if done < WARM_UP_TURNS else SHORTEST_WARM_UP_SECONDS
            if entry.out or time.monotonic() - start > enough:
                break
            answer = self.turn(entry, process)
            fastest = min(fastest, milliseconds(answer))
        return fastest, answer["ways"].split(";") if "ways" in answer else []

    def turn(self, entry: Entry, process: Process, read_back: bool = False) -> Fields:
        work = entry.work
        with tempfile.TemporaryDirectory(dir=self.scratch, prefix="written-") as folder:
            target = Path(folder, "out.h5")
            request = work.prepare(target) | ({"way": entry.way} if entry.way else {})
            answer = process.ask(request)
            process.settle()
            answer = self.counts() | answer
            if "failure" in answer:
                entry.failure = answer["failure"]
            elif work.writes and entry.peer == FLOOR:
                entry.file_bytes = int(answer["written"])
            elif work.writes:
                entry.file_bytes = size_of(target)
                entry.wrong = self.judge.fault_of_file(work, target) if read_back else None
            elif entry.peer != FLOOR or "checksum" in answer:
                entry.wrong = self.judge.fault_of_result(work, answer)
        return answer


def milliseconds(answer: Fields, name: str = "nanoseconds") -> float:
    return float(answer.get(name, "inf")) / 1e6
