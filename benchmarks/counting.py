"""Model counting beside Ganak, and grids that are too wide for tables."""

from __future__ import annotations

import json
import math
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from decimal import Decimal
from itertools import product
from pathlib import Path

import numpy as np

import netpoly
from benchmarks import formulas
from benchmarks.harness import NETPOLY, Report, run_process
from netpoly.cnf.formula import Cnf
from netpoly.compile.ddnnf.counting import count_models
from netpoly.formats.boolean.dimacs import read_cnf, write_cnf

_CPU_LIMIT = 10
_SEED = 11
_GRID_SIDE = 30
_DETERMINISTIC_ROWS = 0.9

_GENERATED = {
    "circuit with 4 parity constraints": lambda: formulas.circuit(70, 350, 4, _SEED),
    "the same kind, projected on its inputs": lambda: formulas.circuit(90, 450, 4, _SEED, True),
    "two bits of a 10-bit multiplier": lambda: formulas.multiplier(10, _SEED),
    "delivery plans of 8 steps": lambda: formulas.delivery_plans(4, 2, 3, 8, _SEED),
    "delivery plans of 30 steps": lambda: formulas.delivery_plans(4, 1, 2, 30, _SEED),
    "12 x 12 network, 50% deterministic": lambda: formulas.grid_network(12, 0.5, _SEED),
    "18 x 18 network, 75% deterministic": lambda: formulas.grid_network(18, 0.75, _SEED),
    "diagnosis with 45 findings": lambda: formulas.diagnosis(90, 45, _SEED),
    "independent sets of a 14 x 14 grid": lambda: formulas.independent_sets(14),
    "10 queens": lambda: formulas.queens(10),
    "random 3-CNF, ratio 2.0": lambda: formulas.random_3cnf(60, 120, _SEED),
    "random 3-CNF, ratio 3.8": lambda: formulas.random_3cnf(130, 494, _SEED),
}


def measure(data: Path, quick: bool) -> list[Report]:
    with tempfile.TemporaryDirectory() as folder:
        return [_counting(data, Path(folder), quick), _grids(Path(folder), quick)]


def _counting(data: Path, folder: Path, quick: bool) -> Report:
    report = Report(
        "Counting formulas",
        "CPU seconds from clauses in memory to their count, with any weights and projection, each "
        f"tool in a process of its own with a limit of {_CPU_LIMIT} s (a dash is over it). The "
        "counts must agree. The last column is the whole of `netpoly count --max-memory 4G`. The "
        "named files were at hand during design. The others come from `benchmarks/formulas.py`, "
        "with a seed that was not. Ganak wins where simplifying leaves next to nothing: netpoly "
        "simplifies in Python, and takes 0.04 s to load its kernels.",
        ("formula", "variables", "clauses", "netpoly", "pyganak", "ratio", "whole command"),
    )
    for name, path in _formula_files(data, folder, quick):
        formula = read_cnf(path)
        runs = [_run_counter(tool, path) for tool in _COUNTERS]
        if all(runs) and not _agree(*(run["count"] for run in runs), formula.weights is None):
            raise AssertionError(f"the counts of {name} differ: {runs}")
        ours, peer = (run and run["seconds"] for run in runs)
        ratio = ours and (peer / ours if peer else f"over {_CPU_LIMIT / ours:.0f}")
        whole = run_process([*NETPOLY, "count", path, "--max-memory", "4G"], _CPU_LIMIT)
        seconds = whole.cpu_seconds if whole.status == 0 else None
        report.rows.append((name, formula.variables, len(formula), ours, peer, ratio, seconds))
    return report


def _agree(ours: str, theirs: str, exactly: bool) -> bool:
    return ours == theirs if exactly else math.isclose(Decimal(ours), Decimal(theirs))


def _formula_files(data: Path, folder: Path, quick: bool) -> Iterator[tuple[str, Path]]:
    for name in list(_GENERATED)[: 1 if quick else None]:
        write_cnf(folder / "formula.cnf", _GENERATED[name]())
        yield name, folder / "formula.cnf"
    paths = [data / "cnf" / f"{name}.cnf" for name in ("bmc-ibm-2", "logistics.a")]
    for path in [*paths, *sorted(data.glob("hard/count/*.cnf*"))][: 1 if quick else None]:
        if path.exists():
            yield path.name.partition(".cnf")[0], path


def _run_counter(tool: str, path: Path) -> dict | None:
    process = run_process([sys.executable, "-m", "benchmarks.counting", tool, path], _CPU_LIMIT)
    return json.loads(process.output.splitlines()[-1]) if process.status == 0 else None


def _count_by_ganak(formula: Cnf) -> int | float:
    import pyganak

    counter = pyganak.Counter() if formula.weights is None else pyganak.WeightedCounter()
    counter.new_vars(formula.variables)
    counter.add_clauses(formula.clauses())
    for literal, weight in (formula.weights or {}).items():
        counter.set_lit_weight(literal, float(weight))
    if formula.shown is not None:
        counter.set_sampling_set(sorted(formula.shown))
    return counter.count()


_COUNTERS = {"netpoly": count_models, "pyganak": _count_by_ganak}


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


def _time_one_counter(tool: str, path: str) -> None:
    count, formula = _COUNTERS[tool], read_cnf(path)
    count(Cnf.of(2, [[1, 2]]))  # imports are not timed
    start = time.process_time()
    models = count(formula)
    seconds = time.process_time() - start
    print(json.dumps({"count": str(models), "seconds": seconds}))


if __name__ == "__main__":
    _time_one_counter(*sys.argv[1:])
