"""The examples in --help run as they stand, and the completions work."""

import gzip
import os
import re
import shutil
import subprocess
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse
from systems import needs_unix_shell


def write_inputs(folder):
    values = np.arange(100.0).reshape(20, 5) % 7
    with h5py.File(folder / "in.h5", "w") as file:
        file["data"], file["group/more"] = values, np.eye(3)
    shutil.copy(folder / "in.h5", folder / "same.h5")
    obs = pd.DataFrame({"size": range(20), "type": pd.Categorical(["T", "B"] * 10)}, [f"cell{n}" for n in range(20)])
    anndata.AnnData(scipy.sparse.csr_matrix(values), obs).write_h5ad(folder / "cells.h5ad")
    frame = pd.DataFrame(values[:3, :2], ["ann", "bo", "cy"], ["height", "age"])
    frame.to_csv(folder / "in.csv")
    frame.to_csv(folder / "in.tsv", sep="\t")
    (folder / "in.csv.gz").write_bytes(gzip.compress((folder / "in.csv").read_bytes()))
    np.save(folder / "in.npy", frame.to_numpy())
    scipy.io.mmwrite(folder / "in.mtx", scipy.sparse.coo_matrix(values))


def subcommands(h5matrix):
    listed = h5matrix("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [name for name in re.findall(r"^  (\w+)", listed, re.MULTILINE) if name != "help"]


@needs_unix_shell
def test_every_example_runs(command, h5matrix, tmp_path):
    (inputs := tmp_path / "inputs").mkdir()
    write_inputs(inputs)
    (inputs / "h5matrix").symlink_to(Path(command).resolve())
    environment = os.environ | {"PATH": f"{inputs}{os.pathsep}{os.environ['PATH']}"}
    for name in ["", *subcommands(h5matrix)]:
        folder = shutil.copytree(inputs, tmp_path / f"for_{name}", symlinks=True)
        examples = re.findall(r"^  (?:.+ \| )?h5matrix .*", h5matrix(*name.split(), "--help").stdout, re.MULTILINE)
        assert examples, name
        for example in examples:
            done = subprocess.run(["sh", "-ec", example], cwd=folder, env=environment, capture_output=True, timeout=120)
            differs = name == "diff" and done.returncode == 1 and done.stdout
            assert done.returncode == 0 or differs, (example, done.stderr)


def test_help_explains_the_star_and_keeps_the_limits_apart(h5matrix):
    for name in [], ["info"], ["ls"], ["dump"], ["export"]:
        text = h5matrix(*name, "--help").stdout
        before, limits = text.split("\nLimits:\n")
        assert "main" in text and "*" in text and "--max-" in limits and "--max-" not in before


@needs_unix_shell
def test_bash_completes_subcommands_and_options(h5matrix):
    def complete(*words):
        call = (
            f"COMP_WORDS=({' '.join(words)}); COMP_CWORD={len(words) - 1}; _h5matrix h5matrix {words[-1]} {words[-2]}"
        )
        script = f'{h5matrix("completions", "bash").stdout}\n{call}; echo "${{COMPREPLY[@]}}"'
        return subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True).stdout.split()

    assert complete("h5matrix", "inf") == ["info"]
    assert complete("h5matrix", "info", "--st") == ["--stats"]
