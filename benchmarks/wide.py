"""Exact marginals where greedy orders fail: genetic linkage, and grids with deterministic rows."""

from __future__ import annotations

import gzip
import json
import random
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

import netpoly
from benchmarks.harness import NETPOLY, Report, run_process

_GRID_SIDE = 30
_DETERMINISTIC_ROWS = 0.9


def measure(data: Path, quick: bool) -> list[Report]:
    with tempfile.TemporaryDirectory() as folder:
        return [_linkage(data, quick), _grids(Path(folder), quick)]


def _linkage(data: Path, quick: bool) -> Report:
    report = Report(
        "Genetic linkage",
        "`netpoly infer FILE --json --max-memory 4G` on the linkage instances of the UAI 2014 "
        "competition, as a whole process. `error` is the largest difference from the published "
        "marginals. No peer was run.",
        ["instance", "CPU seconds", "peak MiB", "error"],
    )
    for answers in sorted(data.glob("hard/*/linkage_*.MAR.gz"))[: 2 if quick else None]:
        model = answers.with_name(answers.name.replace(".MAR", ""))
        done = run_process([*NETPOLY, "infer", model, "--json", "--max-memory", "4G"])
        marginals = json.loads(done.output)["marginals"].values()
        ours = [number for own in marginals for number in (len(own), *own.values())]
        published = np.array(gzip.decompress(answers.read_bytes()).split()[2:], dtype=float)
        error = float(np.abs(published - ours).max())
        report.rows.append(
            [model.name.split(".")[0], done.cpu_seconds, done.peak_bytes / 2**20, error]
        )
    return report


def grid_network(side: int, seed: int) -> netpoly.Network:
    """Return a grid with parents above and to the left, most of whose rows are deterministic."""
    rng, network = np.random.default_rng(seed), netpoly.Network()
    for row, column in product(range(side), repeat=2):
        parents = [f"x{r}_{c}" for r, c in ((row - 1, column), (row, column - 1)) if min(r, c) >= 0]
        shape = (2,) * len(parents)
        true = rng.random(shape)
        true = np.where(rng.random(shape) < _DETERMINISTIC_ROWS, true.round(), true)
        network.add(f"x{row}_{column}", ("0", "1"), np.stack([1 - true, true], axis=-1), parents)
    return network


def possible_world(network: netpoly.Network, seed: int) -> dict[str, str]:
    """Return one draw from a grid."""
    draw, world = random.Random(seed), {}
    for name in network.variables:
        row = network.table(name)[tuple(int(world[parent]) for parent in network.parents(name))]
        world[name] = str(int(draw.random() < row[1]))
    return world


def _grids(folder: Path, quick: bool) -> Report:
    report = Report(
        "Grids with deterministic rows",
        f"The whole of `netpoly infer --max-memory 4G` on {_GRID_SIDE} x {_GRID_SIDE} networks in "
        f"which {_DETERMINISTIC_ROWS:.0%} of the rows are deterministic. Tables would need a width "
        f"of {_GRID_SIDE} or more. The worst of the seeds is shown.",
        ("question", "seeds", "CPU seconds", "peak MiB"),
    )
    runs, path = {}, folder / "grid.bif"
    for seed in range(1 if quick else 5):
        network = grid_network(_GRID_SIDE, seed)
        network.save(path)
        findings = [f"-e{name}={state}" for name, state in possible_world(network, seed).items()]
        questions = {
            "all marginals": [],
            "the far corner": ["-q", network.variables[-1]],
            "all marginals, given the far corner": findings[-1:],
            "all marginals, given 20 random cells": random.Random(seed).sample(findings, 20),
        }
        for question, options in questions.items():
            process = run_process([*NETPOLY, "infer", path, "--max-memory", "4G", *options])
            if process.status != 0:
                raise AssertionError(f"status {process.status} on grid {seed}: {question}")
            runs.setdefault(question, []).append(process)
    for question, processes in runs.items():
        seconds = max(process.cpu_seconds for process in processes)
        peak = max(process.peak_bytes for process in processes) // 2**20
        report.rows.append((question, len(processes), seconds, peak))
    return report
