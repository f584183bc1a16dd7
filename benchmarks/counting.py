"""Model counting beside Ganak."""

from __future__ import annotations

import json
import math
import sys
import tempfile
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path

from benchmarks import formulas
from benchmarks.harness import Report, run_process, timed
from benchmarks.races import Race, summary
from netpoly.cnf.formula import Cnf
from netpoly.compile.ddnnf.counting import count_models
from netpoly.formats.boolean.dimacs import read_cnf, write_cnf

_CPU_LIMIT = 10
_SEED = 11

_GENERATED = {
    "circuits": {
        "parity": partial(formulas.circuit, 70, 350, 4, _SEED),
        "projected": partial(formulas.circuit, 90, 450, 4, _SEED, True),
        "multiplier": partial(formulas.multiplier, 10, _SEED),
    },
    "delivery plans": {
        "8 steps": partial(formulas.delivery_plans, 4, 2, 3, 8, _SEED),
        "30 steps": partial(formulas.delivery_plans, 4, 1, 2, 30, _SEED),
    },
    "encoded networks": {
        "12 x 12 grid": partial(formulas.grid_network, 12, 0.5, _SEED),
        "18 x 18 grid": partial(formulas.grid_network, 18, 0.75, _SEED),
        "diagnosis": partial(formulas.diagnosis, 90, 45, _SEED),
    },
    "puzzles and random 3-CNF": {
        "independent sets": partial(formulas.independent_sets, 14),
        "10 queens": partial(formulas.queens, 10),
        "sparse 3-CNF": partial(formulas.random_3cnf, 60, 120, _SEED),
        "dense 3-CNF": partial(formulas.random_3cnf, 130, 494, _SEED),
    },
}
_METHOD = (
    "Time from clauses in memory to their count, with any weights and projection. Each tool has a "
    f"process of its own and {_CPU_LIMIT} s, and the counts must agree. The published files were "
    "at hand during design. The others come from `benchmarks/formulas.py`, with a seed that was "
    "not. Ganak wins where simplifying leaves next to nothing: netpoly simplifies in Python, and "
    "takes 0.04 s to load its kernels."
)


def measure(data: Path, quick: bool) -> list[Report]:
    with tempfile.TemporaryDirectory() as folder:
        races = (_race(*each) for each in _formula_files(data, Path(folder), quick))
        return [summary("Counting formulas", _METHOD, races)]


def _formula_files(data: Path, folder: Path, quick: bool) -> Iterator[tuple[str, str, Path]]:
    for family, makers in [*_GENERATED.items()][: 1 if quick else None]:
        for name, make in [*makers.items()][: 2 if quick else None]:
            write_cnf(folder / "formula.cnf", make())
            yield family, name, folder / "formula.cnf"
    paths = [data / "cnf" / f"{name}.cnf" for name in ("bmc-ibm-2", "logistics.a")]
    for path in [*paths, *sorted(data.glob("hard/count/*.cnf*"))][: 1 if quick else None]:
        if path.exists():
            name = path.name.partition(".cnf")[0]
            family = (
                "the 2022 competition" if name.startswith("mc2022") else "other published files"
            )
            yield family, name.removeprefix("mc2022_"), path


def _race(family: str, name: str, path: Path) -> Race:
    ours, peer = (_run_counter(tool, path) for tool in _COUNTERS)
    if ours and peer and not _agree(ours["count"], peer["count"], read_cnf(path).weights is None):
        raise AssertionError(f"the counts of {name} differ: {ours} and {peer}")
    theirs = peer["seconds"] if peer else _CPU_LIMIT
    return Race(family, "Ganak", name, ours and ours["seconds"], theirs, stopped=not peer)


def _agree(ours: str, theirs: str, exactly: bool) -> bool:
    return ours == theirs if exactly else math.isclose(Decimal(ours), Decimal(theirs))


def _run_counter(tool: str, path: Path) -> dict | None:
    command = [sys.executable, "-m", "benchmarks.counting", tool, path]
    process = run_process(command, _CPU_LIMIT + 1)  # a second is for start-up
    if process.status > 0:
        raise RuntimeError(f"{tool} failed on {path} with status {process.status}")
    return None if process.status else json.loads(process.output.splitlines()[-1])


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


def _time_one_counter(tool: str, path: str) -> None:
    count, formula = _COUNTERS[tool], read_cnf(path)
    count(Cnf.of(2, [[1, 2]]))  # imports are not timed
    seconds, models = timed(partial(count, formula))
    print(json.dumps({"count": str(models), "seconds": seconds}))


if __name__ == "__main__":
    _time_one_counter(*sys.argv[1:])
