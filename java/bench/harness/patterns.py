"""The ways in which programs go through a matrix, from Java: each beside its rival, and at ten times the size."""

import math
import random
from dataclasses import dataclass, field, replace

from .contest import Entry
from .large import FACTOR
from .peers import H5PY, JAVA
from .report import MIB, ratio
from .session import Outcome, Session
from .work import SEED, Inputs, Work, listed

# There are many rows, so each gets less time than one of the main table.
MOST_ROUNDS, BUDGET_MILLISECONDS = 7, 700
# Work whose first turn takes longer than this gets no other. A cold start is then a small part of its time.
SLOW_MILLISECONDS = 15_000
# The most that the time for each unit of work may grow at ten times the size.
GROWTH_LIMIT = 1.5


@dataclass(frozen=True)
class Job:
    input: str
    operation: str
    # The size of the result at scale 1, which decides that of the heap.
    mebibytes: int
    # Numbers that grow with the scale, and others that do not. Either way, the work is in proportion to the scale.
    growing: dict[str, int] = field(default_factory=dict)
    fixed: dict[str, object] = field(default_factory=dict)
    # The operation with which h5py gives the right result, if that is another one.
    judged_by: str | None = None
    is_shuffled: bool = False

    def work(self, inputs: Inputs) -> Work:
        numbers = {name: math.ceil(number * inputs.scale) for name, number in self.growing.items()}
        request = {name: str(value) for name, value in (numbers | self.fixed).items()}
        request |= {"operation": self.operation, "file": inputs.file(f"{self.input}.h5")}
        if self.is_shuffled:
            request["order"] = inputs.file(f"{self.input}.order")
        reference = request | {"operation": self.judged_by or self.operation, "loaded": ""}
        result = self.mebibytes * inputs.scale
        if self.operation == "write":
            shape = [numbers["rows"], int(request["cols"])]
            request |= {"source": inputs.file(f"{self.input}.f64"), "chunks": listed([shape[0], 1])}
        else:
            # Of a read's shape, only the number of cells is used: to touch that much memory before each turn.
            shape = [int(result * MIB / 8)]
        return Work(request | {"shape": listed(shape)}, reference, int(1024 + 1.25 * result))


@dataclass(frozen=True)
class Row:
    job: Job
    # The most time that ours may take, as a share of its rival's.
    goal: float
    # The library that the h5py peer uses for the job, or else what we call a job of our own that is the rival.
    rival: str = "h5py"
    own_rival: Job | None = None


def training(form: str) -> Row:
    """The matrix takes ten times the bound in a window's form."""
    epoch = Job(f"training-{form}", f"train-{form}", 0, {"bound": 32 * MIB}, {"height": 64}, "probe-rows")
    return Row(epoch, 1.5, "a pass in order", replace(epoch, operation=f"pass-{form}"))


SHUFFLED = Job("row-chunks", "read-shuffled", 64, is_shuffled=True)
EPOCH = replace(SHUFFLED, operation="shuffled-blocks", fixed={"height": 64}, judged_by=SHUFFLED.operation)
ACROSS = Job("cells-csc", "csr-blocks", 120, fixed={"height": 4096}, judged_by="read-csr")
PICKED = listed(random.Random(SEED).sample(range(30_000), 2000))
ROWS = {
    "row-by-row": Row(Job("row-chunks", "slice-rows", 16, {"count": 2048}), 0.67),
    "row-by-row-auto": Row(Job("auto-chunks", "slice-rows", 16, {"count": 2048}), 0.67),
    "cell-by-cell": Row(Job("vector", "slice-rows", 1, {"count": 5000}), 0.5),
    "time-steps": Row(Job("cube", "slice-rows", 46, {"count": 365}), 0.5),
    "time-series": Row(Job("cube", "slice-cols", 1, fixed={"count": 180}), 0.5),
    "mini-batches": Row(Job("row-chunks", "select-batches", 25, {"count": 100}, {"height": 32}, is_shuffled=True), 0.1),
    "epoch": Row(EPOCH, 2, "one read", SHUFFLED),
    "shuffled-names": Row(Job("many-names", "read-names", 160, is_shuffled=True), 0.67, "anndata"),
    "shuffled-narrow": Row(Job("narrow", "read-shuffled", 64, is_shuffled=True), 1),
    "picked-columns": Row(Job("cells-csr", "select-cols", 10, fixed={"cols": PICKED}), 0.5, "anndata"),
    "blocks-across": Row(ACROSS, 2, "one read", replace(ACROSS, operation="read-csr")),
    "pack-sparse": Row(Job("cells-csr", "read-packed", 60), 5, "a CSR read", Job("cells-csr", "read-csr", 120)),
    "column-chunks": Row(Job("column-chunks", "read-table", 306), 0.33),
    "transposed-cube": Row(Job("cube", "read-transposed", 46), 0.5),
    "column-to-csc": Row(Job("one-column", "read-csc", 108), 0.5),
    "records": Row(Job("records", "read-table", 92), 0.5),
    "record-columns": Row(Job("records", "read-columns", 52), 1),
    "wide-frame": Row(Job("wide-frame", "read-frame", 31), 0.67, "pandas"),
    "attributes": Row(Job("attributes", "read-attributes", 1, {"count": 5000}, judged_by="inspect"), 0.2),
    "training-dense": training("dense"),
    "training-csr": training("csr"),
    "write-column-chunks": Row(Job("table", "write", 153, {"rows": 100_000}, {"cols": 200}, "inspect"), 1),
    "pack-one-row": Row(Job("one-row", "read-packed", 80), 2, "one column", Job("one-column", "read-packed", 80)),
}


def measure(session: Session, row: str, entries: list[Entry], fresh: list[Entry], fewest_rounds: int = 1) -> Outcome:
    """As `Session.compare`, but the turns in `fresh` processes come first, so that slow work needs no more."""
    entries = [entry for entry in entries if entry.peer in session.peers]
    rounds = min(session.contest.rounds, MOST_ROUNDS)
    contest = replace(
        session.contest, rounds=rounds, budget_milliseconds=BUDGET_MILLISECONDS, fewest_rounds=fewest_rounds
    )
    for entry in fresh:
        if session.thorough and entry.peer in session.peers:
            # A memory bound is about what lies off the heap.
            contest.run_fresh(entry, touch_heap="bound" in entry.work.request)
        if entry.cold_milliseconds and entry.cold_milliseconds > SLOW_MILLISECONDS:
            entry.times.append(entry.cold_milliseconds)
    contest.run([entry for entry in entries if not entry.times and not entry.out])
    session.report.show(row, entries)
    return Outcome(entries)


def report_bound(session: Session, row: str, entry: Entry) -> None:
    if "bound" in entry.work.request and entry.resident_growth:
        share = ratio(entry.resident_growth, int(entry.work.request["bound"]))
        session.report.figure(row, JAVA, "peak memory off the heap / the bound", share)


def run(session: Session, name: str) -> None:
    row = ROWS[name]
    ours = Entry(JAVA, row.job.work(session.inputs))
    if row.own_rival:
        rival = Entry(JAVA, row.own_rival.work(session.inputs), row.rival)
    else:
        rival = Entry(H5PY, ours.work, "" if row.rival == H5PY else row.rival)
    outcome = measure(session, name, [ours, rival], [ours, rival])
    share = ratio(outcome.time(JAVA), outcome.time(rival.peer, rival.label))
    session.report.figure(name, JAVA, f"time / that of {row.rival}", share, "<=", row.goal)
    report_bound(session, name, ours)


def run_larger(session: Session, name: str) -> None:
    sizes = session.inputs, session.inputs.at(FACTOR * session.inputs.scale)
    small, large = (Entry(JAVA, ROWS[name].job.work(inputs), f"scale {inputs.scale:g}") for inputs in sizes)
    row = f"{name}, scale"
    # One turn alone may fall on memory that a virtual machine has handed back to its host.
    outcome = measure(session, row, [small, large], [large], fewest_rounds=3)
    growth = ratio(outcome.between(JAVA, large.label, small.label), FACTOR)
    session.report.figure(row, JAVA, f"time per unit of work / that at {small.label}", growth, "<=", GROWTH_LIMIT)
    report_bound(session, row, large)
