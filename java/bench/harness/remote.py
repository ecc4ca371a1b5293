"""Reads over HTTP from slow_store.py, from Java: beside h5py on fsspec, and at ten times the size."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from .contest import Entry
from .large import FACTOR
from .patterns import GROWTH_LIMIT
from .peers import H5PY, JAVA, SCRIPTS
from .process import Fields, Process
from .report import MIB, ratio
from .session import Session
from .work import COLS, SEED, Inputs, Work, listed

MOST_ROUNDS = 5
CELLS = 500_000


def whole(inputs: Inputs) -> Fields:
    return {"bounds": listed([0, inputs.rows, 0, COLS])}


def tile(inputs: Inputs) -> Fields:
    top = min(5000, inputs.rows // 2)
    return {"bounds": listed([top, min(top + 1000, inputs.rows), 100, 200])}


def picked(inputs: Inputs) -> Fields:
    return {"rows": listed(random.Random(SEED).sample(range(int(CELLS * inputs.scale)), 256))}


@dataclass(frozen=True)
class Row:
    input: str
    operation: str
    # The size of the result at scale 1, which decides that of the heap.
    mebibytes: int
    # The goals at scale 1: the most time as a share of h5py's, and the most that is fetched.
    share: float
    megabytes: int
    arguments: Callable[[Inputs], Fields] = lambda inputs: {}
    # Whether the work is in proportion to the scale. If not, it is the same at any scale.
    grows: bool = True

    def work(self, inputs: Inputs, url: str) -> Work:
        file = inputs.file(f"{self.input}.h5")
        reference = {"operation": self.operation, "file": file, **self.arguments(inputs)}
        result = self.mebibytes * (inputs.scale if self.grows else 1)
        url += "/" + quote(Path(file).relative_to(inputs.root).as_posix())
        # The shape says how much memory to touch before each turn.
        return Work(reference | {"url": url, "shape": str(int(result * MIB / 8))}, reference, int(1024 + 1.25 * result))


ROWS = {
    "remote-whole": Row("gzip-autochunk", "remote-slice", 256, 0.2, 135, whole),
    "remote-tile": Row("gzip-autochunk", "remote-slice", 1, 0.8, 6, tile, grows=False),
    "remote-whole-csr": Row("cells-csr", "remote-csr", 120, 0.3, 100),
    "remote-picked-rows": Row("cells-csr", "remote-csr", 1, 0.33, 50, picked, grows=False),
    "remote-names": Row("many-names", "remote-names", 160, 0.4, 75),
    "remote-walk": Row("objects", "remote-walk", 1, 0.25, 60),
}


@contextmanager
def serving(session: Session) -> Iterator[tuple[Session, str]]:
    """Gives a session whose answers hold the server's counts, and the URL of the inputs."""
    with closing(Process([sys.executable, str(SCRIPTS / "slow_store.py"), str(session.inputs.root)], {})) as store:
        if "failure" in (greeting := store.exchange({})):
            raise SystemExit(f"the server {greeting['failure']}")
        rounds = min(session.contest.rounds, MOST_ROUNDS)
        contest = replace(session.contest, rounds=rounds, fewest_rounds=1, counts=lambda: store.exchange({}))
        yield replace(session, contest=contest), greeting["url"]


def report_traffic(session: Session, row: str, entry: Entry, most_megabytes: int | None = None) -> None:
    if entry.peer in session.peers:
        figure, suffix = session.report.figure, f", {entry.label}" if entry.label else ""
        figure(row, entry.peer, f"requests{suffix}", entry.count("requests"))
        figure(row, entry.peer, f"most requests at once{suffix}", entry.count("at_once"))
        megabytes = ratio(entry.count("fetched"), 1e6)
        figure(row, entry.peer, f"MB fetched{suffix}", megabytes, "<=" if most_megabytes else None, most_megabytes)


def run(session: Session, name: str) -> None:
    row = ROWS[name]
    with serving(session) as (served, url):
        ours, theirs = (Entry(peer, row.work(session.inputs, url)) for peer in (JAVA, H5PY))
        outcome = served.compare(name, [ours, theirs], memory=True)
    share = ratio(outcome.time(JAVA), outcome.time(H5PY))
    session.report.figure(name, JAVA, "time / that of h5py on fsspec", share, "<=", row.share)
    report_traffic(session, name, ours, row.megabytes if session.inputs.scale == 1 else None)
    report_traffic(session, name, theirs)


def run_larger(session: Session, name: str) -> None:
    row, title = ROWS[name], f"{name}, scale"
    sizes = session.inputs, session.inputs.at(FACTOR * session.inputs.scale)
    with serving(session) as (served, url):
        small, large = (Entry(JAVA, row.work(inputs, url), f"scale {inputs.scale:g}") for inputs in sizes)
        outcome = served.compare(title, [small, large], memory=True)
    growth = ratio(outcome.between(JAVA, large.label, small.label), FACTOR if row.grows else 1)
    session.report.figure(title, JAVA, f"time per unit of work / that at {small.label}", growth, "<=", GROWTH_LIMIT)
    for entry in small, large:
        report_traffic(session, title, entry)
