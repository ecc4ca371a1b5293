"""The command's `repack`, `diff` and `import`, beside the programs that it stands in for.

Each turn is a whole process, from start to exit. A peak is an upper bound, since a child's starts from that of this
process.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from .peers import SCRIPTS
from .report import MIB, cell, ratio
from .session import Session
from .work import Inputs

OURS = "the command"
LEVEL, OTHER_LEVEL = "4", "1"
# zlib's fastest level, h5py's default and zlib's own.
REPACK_LEVELS = ["1", LEVEL, "6"]
CSV_BYTES = 256 * MIB
MOST_ROUNDS, FACTOR, MOST_MEBIBYTES = 3, 10, 256
PYTHON = [sys.executable, str(SCRIPTS / "command_jobs.py")]


@dataclass(frozen=True)
class Job:
    row: str
    ours: list[str]
    rival: str
    theirs: list[str]
    # How many times as fast as the rival ours should be.
    goal: float
    # Succeeds if the file that ours wrote is right. For `diff`, the exit codes of the two are the check.
    check: list[str] | None = None


@dataclass
class Turns:
    milliseconds: list[float] = field(default_factory=list)
    peak_mebibytes: float = 0
    file_mebibytes: float | None = None
    failure: str | None = None

    @property
    def time(self) -> float | None:
        return median(self.milliseconds) if self.milliseconds and not self.failure else None

    def take(self, command: list[str]) -> None:
        if not shutil.which(command[0]):
            self.failure = f"{command[0]} is not on the path"
            return
        with tempfile.TemporaryFile() as log:
            start = time.perf_counter()
            child = subprocess.Popen(command, stdout=log, stderr=log)
            _, status, usage = os.wait4(child.pid, 0)
            self.milliseconds.append(1000 * (time.perf_counter() - start))
            child.returncode = os.waitstatus_to_exitcode(status)
            # macOS counts in bytes, and Linux in KiB.
            self.peak_mebibytes = max(
                self.peak_mebibytes, usage.ru_maxrss / (MIB if sys.platform == "darwin" else 1024)
            )
            if child.returncode:
                log.seek(0)
                self.failure = f"ended with status {child.returncode}: {log.read(600).decode(errors='replace')}"


def made(inputs: Inputs, name: str, job: str, *arguments: object) -> str:
    path = inputs.folder / name
    if not path.exists():
        inputs.folder.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        subprocess.run([*PYTHON, job, str(unfinished), *map(str, arguments)], check=True)
        unfinished.rename(path)
    return str(path)


def repacking(plain: str, out: str, level: str) -> Job:
    return Job(
        f"repack to gzip {level}",
        ["repack", plain, out, "--gzip", level],
        "h5repack",
        ["h5repack", "-f", f"GZIP={level}", plain, out],
        5,
        [*PYTHON, "check_repacked", plain, out, level],
    )


def jobs(inputs: Inputs, out: str) -> list[Job]:
    levels = ["0", LEVEL, OTHER_LEVEL]
    plain, a, b = (made(inputs, f"command-gzip{level}.h5", "make_matrix", inputs.rows, level) for level in levels)
    csv = made(inputs, "command.csv", "make_csv", int(CSV_BYTES * inputs.scale))
    return [
        *(repacking(plain, out, level) for level in ([LEVEL] if inputs.scale > 1 else REPACK_LEVELS)),
        Job("diff of gzip files", ["diff", a, b], "h5diff", ["h5diff", a, b], 3),
        Job(
            "import of CSV",
            ["import", csv, out, "/data"],
            "pandas with h5py",
            [*PYTHON, "import_csv", csv, out],
            4,
            [*PYTHON, "check_csv", csv, out],
        ),
    ]


def measure(session: Session, job: Job, out: Path, rounds: int, with_rival: bool) -> dict[str, Turns]:
    commands = {OURS: [str(session.contest.programs.folder / "h5matrix"), *job.ours]}
    commands |= {job.rival: job.theirs} if with_rival else {}
    turns = {peer: Turns() for peer in commands}
    for number in range(rounds):
        for peer, own in turns.items():
            if not own.failure:
                own.take(commands[peer])
            if out.exists():
                own.file_mebibytes = out.stat().st_size / MIB
            if job.check and (peer, number, own.failure) == (OURS, 0, None):
                checked = subprocess.run(job.check, capture_output=True, encoding="utf-8")
                own.failure = f"WRONG: {checked.stderr}" if checked.returncode else None
            out.unlink(missing_ok=True)
    return turns


def show(session: Session, row: str, turns: dict[str, Turns]) -> None:
    print(f"\n{row:44}{''.join(f'{column:>9}' for column in ['ms', '/ first', 'rounds', 'peak MiB', 'file MiB'])}")
    for peer, own in turns.items():
        cells = [cell(own.time), cell(ratio(own.time, turns[OURS].time), 2), cell(len(own.milliseconds), 0)]
        cells += [cell(own.peak_mebibytes), cell(own.file_mebibytes)]
        print(f"  {peer:42}{own.failure or ''.join(cells)}".rstrip(), flush=True)
        session.report.results.append({"row": row, "peer": peer, "label": "", **vars(own), "milliseconds": own.time})
    ours = turns[OURS]
    if ours.failure:
        session.report.faults.append(f"{row}: {ours.failure}")
    peak = None if ours.failure else ours.peak_mebibytes
    session.report.figure(row, OURS, "peak MiB, whole process", peak, "<", MOST_MEBIBYTES)


def run(session: Session, is_larger: bool = False) -> None:
    inputs = session.inputs.at(FACTOR * session.inputs.scale) if is_larger else session.inputs
    rounds = 1 if is_larger else min(session.contest.rounds, MOST_ROUNDS)
    session.contest.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=session.contest.scratch, prefix="written-") as folder:
        out = Path(folder, "out.h5")
        for job in jobs(inputs, str(out)):
            turns = measure(session, job, out, rounds, with_rival=not is_larger)
            show(session, f"{job.row}, scale {inputs.scale:g}" if is_larger else job.row, turns)
            if not is_larger:
                times = ratio(turns[job.rival].time, turns[OURS].time)
                session.report.figure(job.row, OURS, f"times as fast as {job.rival}", times, ">=", job.goal)
