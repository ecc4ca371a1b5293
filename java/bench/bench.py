"""Times h5matrix beside its peers, from open to close, in one run, and has libhdf5 check every result.

Each peer is a process, and they take turns. A peer with several ways to do a row tries each while it warms up, and the
fastest is timed and named. JVMs have a heap that is touched beforehand. Results are doubles, except that jHDF's keep
the stored type. Nobody syncs a write; each goes to a new path, and libhdf5 reads back the last. A floor is libdeflate
alone or the bare system call, on all cores and in warm memory.

    ms, / first   the median time, and its ratio to the first line's
    rounds        the timed turns; work that takes seconds sits out some rounds, evenly spread
    cpu ms        the median time that all threads of the process ran (Linux)
    cold ms       the first turn of a fresh process, whose heap is untouched; one sample
    peak MiB      how much that turn raised the peak resident size, native memory and mapped files included (Linux)
    - result      the same, less the size of the result
    heap MiB      the peak use of the JVM's heap in that turn, garbage included

The run fails if a result of ours is wrong. A missed goal does not fail it.
"""

# This process imports nothing large, because a child's peak size starts from its parent's.
import argparse
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from harness import (
    changes,
    chart,
    codecs,
    command,
    large,
    packing,
    patterns,
    remote,
    subsets,
    systemds,
    table,
    threads,
    tiles,
)
from harness.contest import Contest
from harness.judge import Judge
from harness.peers import H5PY, TITLES, Programs
from harness.report import Report
from harness.session import Session
from harness.work import Inputs

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "build" / "bench"
SUITES: dict[str, Callable[[Session], None]] = {
    **{name: partial(table.run, name=name) for name in table.ROWS},
    **{name: partial(codecs.run, name=name) for name in codecs.ROWS},
    "tiles": tiles.run,
    "threads": threads.run,
    "small": threads.run_small,
    "packed": packing.run,
    "systemds": systemds.run,
    "changes": changes.run,
    "subsets": subsets.run,
    "command": command.run,
    **{name: partial(remote.run, name=name) for name in remote.ROWS},
    **{name: partial(patterns.run, name=name) for name in patterns.ROWS},
}
# These make and read inputs of ten times the rows.
LARGER_PATTERNS = {f"{name}-scale": partial(patterns.run_larger, name=name) for name in patterns.ROWS}
LARGER_REMOTE = {f"{name}-scale": partial(remote.run_larger, name=name) for name in remote.ROWS}
SLOW_SUITES: dict[str, Callable[[Session], None]] = {
    "scale": large.run_times,
    "streaming": large.run_streaming,
    "command-scale": partial(command.run, is_larger=True),
    **LARGER_PATTERNS,
    **LARGER_REMOTE,
}
GROUPS = {
    "table": list(table.ROWS),
    "codecs": codecs.ROWS,
    "patterns": list(patterns.ROWS),
    "patterns-scale": list(LARGER_PATTERNS),
    "remote": list(remote.ROWS),
    "remote-scale": list(LARGER_REMOTE),
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add(
        "suites",
        nargs="*",
        metavar="SUITE",
        help=f"by default {', '.join(SUITES)}; 'table' is the first {len(table.ROWS)}, "
        f"'codecs' the next {len(codecs.ROWS)}, 'remote' those that start so, "
        f"and 'patterns' the last {len(patterns.ROWS)}; scale, streaming, command-scale, patterns-scale, "
        "remote-scale and each of their rows, such as epoch-scale, run only when named, at ten times the scale",
    )
    add("--peers", type=lambda names: names.split(","), default=list(TITLES), help=f"some of {','.join(TITLES)}")
    add("--quick", action="store_true", help="only warm times: no memory, cold starts or cost of a sync")
    add("--rounds", type=int, default=11, help="timed rounds (default: 11)")
    add("--scale", type=float, default=1, help="multiplies the rows of the inputs (default: 1)")
    add("--inputs", type=Path, default=FOLDER, help="the folder of inputs and written files; missing ones are made")
    add("--json", type=Path, default=FOLDER / "results.json", help="where all results go; the chart goes beside it")
    add("--update-chart", action="store_true", help="also writes the chart to docs/benchmark.svg")
    add("--library", type=Path, help="a native library for Java to load instead of the jar's")
    options = parser.parse_args()
    for given, known in (options.suites, [*SUITES, *SLOW_SUITES, *GROUPS]), (options.peers, list(TITLES)):
        if unknown := set(given) - set(known):
            parser.error(f"no {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    if options.rounds < 1 or options.scale < 1 / 256:
        parser.error("--rounds must be positive, and --scale at least 1/256, which is one chunk")
    if not (FOLDER / "programs.json").exists():
        parser.error("the peers are not built; run ./gradlew :bench:prepare")
    return options


def main() -> None:
    options = parse()
    names = [name for given in options.suites or SUITES for name in GROUPS.get(given, [given])]
    programs = Programs.load(FOLDER / "programs.json", options.library)
    inputs, report = Inputs(options.inputs.resolve(), options.scale), Report(options.scale, options.rounds)
    with closing(programs.start(H5PY)) as h5py:
        contest = Contest(programs, Judge(h5py), inputs.root, options.rounds)
        session = Session(inputs, contest, report, options.peers, not options.quick)
        for name in dict.fromkeys(names):
            (SUITES | SLOW_SUITES)[name](session)
    report.finish(options.json)
    if report.faults:
        sys.exit("\n".join(["h5matrix failed:", *report.faults]))
    if svg := chart.draw(report):
        options.json.with_suffix(".svg").write_text(svg, encoding="utf-8")
        if options.update_chart:
            (ROOT / "docs" / "benchmark.svg").write_text(svg, encoding="utf-8")
    elif options.update_chart:
        sys.exit("the chart needs a row of the table, with h5py and another peer")


if __name__ == "__main__":
    main()
