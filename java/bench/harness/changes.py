"""Files that change: the time of checkpoints and commits, the bytes that they write, and the size of the file.

Each operation cuts `count` blocks of `shape` from the doubles in `source`, and puts them in the file `target`.

    log      appends each block to the new dataset /data, and makes a checkpoint
    add      writes each block as a dataset m000000, m000001 and so on into each of `groups` groups /g0, /g1 and so on
    extend   appends each block to /data
    update   writes each block at `corner` of /data

The last three open the file and commit for each block. The first `untimed` commits do not count.
"""

import math
import statistics
from dataclasses import replace

from .contest import Entry
from .peers import H5PY, OURS
from .process import Fields
from .report import ratio
from .session import Outcome, Session
from .work import Inputs, Work, listed

MOST_ROUNDS, BUDGET_MILLISECONDS, HEAP_MEBIBYTES = 5, 1500, 256
PEERS = [*OURS, H5PY]
CHECKPOINTS, SYNCED_CHECKPOINTS, COMMITS = 4000, 200, 5000
LOGGED, LOG_CHUNKS, TILE = (10, 16), (256, 16), (100, 100)
DEFAULT_CHUNKS = "default chunks"
# libhdf5 needs seconds for all of a million chunks or of 4 GB, so it compares one band in so many.
SPARSE_STRIDE = 16
# The most that the time of a checkpoint may grow, and the most that one small commit may write.
GROWTH_LIMIT, MOST_KILOBYTES = 1.5, 100


def change(inputs: Inputs, operation: str, shape: tuple[int, int], start: str | None, **fields: object) -> Work:
    request = {"operation": operation, "source": inputs.file("noise.f64"), "shape": listed(shape)}
    request |= {name: str(value) for name, value in ({"count": 1, "untimed": 0, "stride": 1} | fields).items()}
    return Work(request, request, HEAP_MEBIBYTES, start and inputs.file(f"{start}.h5"))


def scaled(session: Session, count: int) -> int:
    """Never so few that a tenth is empty."""
    return max(10, math.ceil(count * session.inputs.scale))


def compare(session: Session, row: str, entries: list[Entry]) -> Outcome:
    rounds = min(session.contest.rounds, MOST_ROUNDS)
    contest = replace(session.contest, rounds=rounds, budget_milliseconds=BUDGET_MILLISECONDS, fewest_rounds=1)
    return replace(session, contest=contest).compare(row, entries)


def megabytes(entry: Entry | None) -> float | None:
    return ratio(entry.file_bytes, 1e6) if entry else None


def growth(answer: Fields) -> float:
    """The first tenth would flatter a JVM."""
    steps = [int(step) for step in answer["steps"].split(",")]
    tenth = len(steps) // 10
    return statistics.median(steps[-tenth:]) / statistics.median(steps[tenth : 2 * tenth])


def run_log(session: Session, row: str, **storage: object) -> None:
    count, figure = scaled(session, CHECKPOINTS), session.report.figure
    work = change(session.inputs, "log", LOGGED, None, count=count, chunks=listed(LOG_CHUNKS), **storage)
    by_default = replace(work, request={name: value for name, value in work.request.items() if name != "chunks"})
    entries = [*(Entry(peer, work) for peer in PEERS), *(Entry(peer, by_default, DEFAULT_CHUNKS) for peer in OURS)]
    outcome = compare(session, row, entries)
    most_megabytes = 2.5 * count * math.prod(LOGGED) * 8 / 1e6 + 2
    for label in "", DEFAULT_CHUNKS:
        title = ", ".join(filter(None, [row, label]))
        for peer in session.chosen(OURS):
            entry, time = outcome.find(peer, label), outcome.time(peer, label)
            figure(title, peer, "file MB", megabytes(entry), "<=", most_megabytes)
            grown = statistics.median(map(growth, entry.answers)) if entry else None
            figure(title, peer, "time in the last tenth / in the second", grown, "<=", GROWTH_LIMIT)
            figure(title, peer, "time / h5py's", ratio(time, outcome.time(H5PY)), "<=", 1)
            figure(title, peer, "ms for each checkpoint", ratio(time, count))


def run_synced_log(session: Session) -> None:
    row, count = "log, sync", scaled(session, SYNCED_CHECKPOINTS)
    work = change(session.inputs, "log", LOGGED, None, count=count, chunks=listed(LOG_CHUNKS)).but(sync="")
    outcome = compare(session, row, [Entry(peer, work) for peer in OURS])
    for peer in session.chosen(OURS):
        session.report.figure(row, peer, "ms for each checkpoint", ratio(outcome.time(peer), count))


def run_commits(session: Session, row: str, start: str) -> None:
    count = scaled(session, COMMITS)
    work = change(session.inputs, "add", (1, 16), start, count=count, groups=1)
    outcome = compare(session, row, [Entry(peer, work) for peer in PEERS])
    for peer in session.chosen(OURS):
        entry = outcome.find(peer)
        session.report.figure(row, peer, "file MB", megabytes(entry), "<=", 30 * count / COMMITS)
        session.report.figure(row, peer, "time / h5py's", ratio(outcome.time(peer), outcome.time(H5PY)))


def run_one_commit(session: Session, row: str, work: Work, most_kilobytes: int | None = None) -> None:
    outcome = compare(session, row, [Entry(peer, work) for peer in PEERS])
    for peer in session.chosen(OURS):
        answers = entry.answers if (entry := outcome.find(peer)) else []
        written = max((int(answer["output"]) / 1000 for answer in answers if "output" in answer), default=None)
        session.report.figure(row, peer, "KB written", written, "<" if most_kilobytes else None, most_kilobytes)
        session.report.figure(row, peer, "time / h5py's", ratio(outcome.time(peer), outcome.time(H5PY)))


def run(session: Session) -> None:
    inputs = session.inputs
    run_log(session, "log")
    run_log(session, "log, gzip", gzip=4)
    run_commits(session, "commits, oldest format", "empty-group-earliest")
    run_commits(session, "commits, latest format", "empty-group-latest")

    two_groups = change(inputs, "add", (1, 16), "two-groups", groups=2, stride=SPARSE_STRIDE)
    run_one_commit(session, "two groups", two_groups, MOST_KILOBYTES)
    for row, start, earlier, most_kilobytes in (
        ("one row, B-tree", "many-chunks-earliest", 0, MOST_KILOBYTES),
        ("one row, array, first commit", "many-chunks-latest", 0, None),
        ("one row, array, second commit", "many-chunks-latest", 1, MOST_KILOBYTES),
    ):
        work = change(inputs, "extend", (1, 4), start, count=earlier + 1, untimed=earlier, stride=SPARSE_STRIDE)
        run_one_commit(session, row, work, most_kilobytes)

    # At scale 1 the tile lies across two chunks, and within the last band, which is always compared.
    corner = listed([max(0, inputs.rows - 200), 12])
    for row, start in ("one tile, chunked", "gzip-readings"), ("one tile, contiguous", "plain-f64"):
        run_one_commit(session, row, change(inputs, "update", TILE, start, corner=corner, stride=SPARSE_STRIDE))

    # This comes last, because the disk's work would spill into other turns.
    if session.thorough:
        run_synced_log(session)
