"""What a second thread gains on large work, and what the pool costs small work."""

from .contest import Entry
from .peers import JAVA, OURS
from .report import ratio
from .session import Session
from .table import ROWS

GZIP_ROWS = ["gzip-readings", "gzip-counts", "gzip-autochunk", "csr-gzip", "write-gzip-readings"]
ONE, TWO, DEFAULT, WARM = "1 thread", "2 threads", "default threads", "warm array, "
# Two times count as the same within this factor.
NO_COST = 1.05


def run(session: Session) -> None:
    for name in GZIP_ROWS:
        row, work = f"{name}, threads", ROWS[name].work(session.inputs)
        counts = {ONE: 1, TWO: 2}
        entries = [Entry(peer, work.but(threads=counts[label]), label) for peer in OURS for label in counts]
        # The JVM zeroes a new array on one thread, which is not to count as our serial work.
        without_zeroing = work.request["operation"] == "read"
        if without_zeroing:
            entries += [Entry(JAVA, work.but(operation="read-into", threads=counts[n]), WARM + n) for n in counts]
        outcome = session.compare(row, entries)
        for peer in session.chosen(OURS):
            session.report.figure(row, peer, "speed of two / of one", outcome.between(peer, ONE, TWO), ">=", 1.8)
            kind = WARM if peer == JAVA and without_zeroing else ""
            # While one of two threads works alone, the other is idle. Unlike Amdahl's law, this does not count what
            # busy cores lose to each other in caches and memory.
            two = outcome.find(peer, kind + TWO)
            serial = ratio(two.idle_milliseconds(2) if two else None, outcome.time(peer, kind + ONE))
            session.report.figure(row, peer, f"{kind}serial share, %", serial and 100 * serial, "<", 3)


def run_small(session: Session) -> None:
    works = {
        "many-small, pool": session.inputs.many_small(),
        "500 tiles of 4 x 4, pool": session.inputs.random_tiles("gzip-autochunk", 4, 500),
    }
    for row, work in works.items():
        entries = [Entry(peer, *case) for peer in OURS for case in [(work.but(threads=1), ONE), (work, DEFAULT)]]
        outcome = session.compare(row, entries)
        for peer in session.chosen(OURS):
            cost = outcome.between(peer, DEFAULT, ONE)
            session.report.figure(row, peer, "time by default / on one thread", cost, "<=", NO_COST)
