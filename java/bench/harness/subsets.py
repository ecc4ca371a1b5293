"""Subsets of an AnnData: from one .h5ad with gzip to another, beside anndata's read, subset and write.

The operation `subset` writes the rows that the file `order` lists, as 64-bit integers, of `source` to `target`. With
`step`, it takes only every `step`th gene.
"""

from dataclasses import replace

from .contest import Entry
from .peers import H5PY, OURS
from .report import MIB, ratio
from .session import Session
from .work import COLS, ROWS, Work, listed

MOST_ROUNDS, HEAP_MEBIBYTES = 3, 64
MOST_TIME, MOST_MEBIBYTES = 0.25, 256
JOBS = {
    "subset, sorted cells": ("sorted", {}),
    "subset, shuffled cells": ("shuffled", {}),
    "subset, cells and genes": ("sorted", {"step": "2"}),
}


def run(session: Session) -> None:
    rounds, inputs = min(session.contest.rounds, MOST_ROUNDS), session.inputs
    session = replace(session, contest=replace(session.contest, rounds=rounds, fewest_rounds=1))
    for row, (order, fields) in JOBS.items():
        request = {"operation": "subset", "source": inputs.file("atlas.h5"), "gzip": "4", **fields}
        request |= {"order": inputs.file(f"atlas.{order}"), "shape": listed([int(ROWS * inputs.scale), COLS])}
        work = Work(request, request, HEAP_MEBIBYTES)
        outcome = session.compare(row, [*(Entry(peer, work) for peer in OURS), Entry(H5PY, work, "anndata")], True)
        for peer in session.chosen(OURS):
            entry, share = outcome.find(peer), ratio(outcome.time(peer), outcome.time(H5PY, "anndata"))
            session.report.figure(row, peer, "time / anndata's", share, "<=", MOST_TIME)
            if session.thorough:
                peak = ratio(entry.resident_growth, MIB) if entry else None
                session.report.figure(row, peer, "peak MiB", peak, "<", MOST_MEBIBYTES)
