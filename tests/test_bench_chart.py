"""The benchmark's chart shows the times that its table shows."""

import importlib
from pathlib import Path


def test_a_mapped_read_does_not_take_the_place_of_the_plain_one(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "java" / "bench")
    chart = importlib.import_module("harness.chart")
    report = chart.Report(scale=1, rounds=1)

    def add(peer, label, milliseconds):
        report.results.append({"row": "plain-f64", "peer": peer, "label": label, "milliseconds": milliseconds})

    add(chart.H5PY, "", 40)
    add(chart.RUST, "", 20)
    plain = chart.draw(report)
    add(chart.RUST, "mapped", 5)
    assert plain and chart.draw(report) == plain
