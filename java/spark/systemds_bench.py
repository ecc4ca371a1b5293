"""Times SystemDS on Spark as it reads and sums one matrix in each format. `./gradlew systemdsBench` runs it.

The formats take turns in one script, which times itself. A wrong sum fails the run. A missed goal does not.
"""

import argparse
import math
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np

COLS = 128
WARM_UP = 3
ROUNDS = 7
# CSV is many times slower, and has no goal.
CSV_ROUNDS = 2
GOAL = 1.2
JVM = "--add-modules=jdk.incubator.vector"
# What SystemDS writes comes with a .mtd file, which gives the non-zeros.
FORMATS = {
    "binary": ("x.bin", 'format="binary"'),
    "HDF5 from SystemDS": ("x.h5", 'format="hdf5", dataset="X"'),
    "HDF5 from h5py": ("plain.h5", 'format="hdf5", dataset="X"'),
    "HDF5 from h5py with gzip": ("gzip.h5", 'format="hdf5", dataset="X"'),
    "CSV": ("x.csv", 'format="csv"'),
}


def submit(agent: Path, engine: Path, folder: Path, script: str) -> str:
    (folder / "script.dml").write_text(script)
    settings = {
        "spark.master": "local-cluster[2,1,2048]",
        "spark.driver.memory": "1g",
        "spark.executor.memory": "2g",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.task.maxFailures": "1",
        "spark.ui.enabled": "false",
        "spark.log.level": "WARN",
    }
    command: list[str | Path] = [Path(os.environ["SPARK_HOME"], "bin", "spark-submit")]
    command += [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
    command += ["--driver-java-options", f"{JVM} -javaagent:{agent}", "--driver-class-path", agent, "--jars", agent]
    command += [engine, "-f", "script.dml", "-exec", "spark"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    # A script that fails exits with 0.
    if done.returncode or "Error" in done.stdout:
        raise SystemExit(done.stderr[-4000:] + done.stdout)
    return done.stdout


def write_readings(folder: Path, rows: int) -> float:
    """Sensor-like columns with two decimals. Gives their sum."""
    random = np.random.default_rng(7)
    values = np.round(random.uniform(20, 500, COLS) + 4 * random.standard_normal((rows, COLS)), 2)
    with h5py.File(folder / "plain.h5", "w") as plain, h5py.File(folder / "gzip.h5", "w") as packed:
        plain["X"] = values
        packed.create_dataset("X", data=values, chunks=(min(rows, 1024), COLS), compression=1, shuffle=True)
    return float(values.sum())


def timed_sum(name: str) -> str:
    """The empty loops end SystemDS's blocks, within which it would reorder the statements."""
    file, how = FORMATS[name]
    steps = [
        "start = time()",
        f'total = sum(read("{file}", {how}))',
        f'print("{name};" + total + ";" + (time() - start))',
    ]
    return "".join(f"{step}\nwhile (FALSE) {{}}\n" for step in steps)


def mebibytes(path: Path) -> float:
    return sum(file.stat().st_size for file in (path.glob("part*") if path.is_dir() else [path])) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", type=Path, help="h5matrix-systemds.jar")
    parser.add_argument("engine", type=Path, help="SystemDS.jar")
    parser.add_argument("rows", type=int)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as temporary:
        folder = Path(temporary)
        expected = write_readings(folder, given.rows)
        writes = [f'write(X, "{file}", {how})\n' for file, how in FORMATS.values() if file.startswith("x.")]
        submit(given.agent, given.engine, folder, 'X = read("plain.h5", format="hdf5")\n' + "".join(writes))
        turns = [name for name in FORMATS if name != "CSV"] * (WARM_UP + ROUNDS) + ["CSV"] * (1 + CSV_ROUNDS)
        output = submit(given.agent, given.engine, folder, "".join(map(timed_sum, turns)))
        sizes = {name: mebibytes(folder / file) for name, (file, _) in FORMATS.items()}

    times: dict[str, list[float]] = {name: [] for name in FORMATS}
    for name, total, nanoseconds in (line.split(";") for line in output.splitlines() if line.count(";") == 2):
        if not math.isclose(float(total), expected, rel_tol=1e-9):
            raise SystemExit(f"wrong result: {name} sums to {total} instead of {expected}")
        times[name].append(float(nanoseconds) / 1e9)
    medians = {name: statistics.median(own[1 if name == "CSV" else WARM_UP :]) for name, own in times.items()}
    print(f"sum of {given.rows} x {COLS} doubles, on two executors, {os.cpu_count()} cores")
    for name, seconds in medians.items():
        ratio = seconds / medians["binary"]
        has_goal = name.startswith("HDF5") and "gzip" not in name
        verdict = f"; at most {GOAL}: {'holds' if ratio <= GOAL else 'MISSED'}" if has_goal else ""
        print(f"{name}, {sizes[name]:.0f} MiB: {seconds:.2f} s, {ratio:.2f} times the binary format's{verdict}")


if __name__ == "__main__":
    main()
