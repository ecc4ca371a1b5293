"""Blosc 2 and ZFP beside h5py with hdf5plugin, which decodes on one thread. The other peers have neither."""

from .contest import Entry
from .peers import H5PY, OURS
from .report import ratio
from .session import Session
from .threads import DEFAULT, ONE

ROWS = ["blosc2-counts", "blosc2-readings", "zfp-accuracy", "zfp-rate"]


def run(session: Session, name: str) -> None:
    work = session.inputs.whole(name)
    works = {DEFAULT: work, ONE: work.but(threads=1)}
    entries = [Entry(peer, works[label], label) for peer in OURS for label in works]
    outcome = session.compare(name, [*entries, Entry(H5PY, work)])
    for peer in session.chosen(OURS):
        for label in works:
            speed = ratio(outcome.time(H5PY), outcome.time(peer, label))
            session.report.figure(name, peer, f"{label}: speed / h5py's", speed, ">=", 1)
