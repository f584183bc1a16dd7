"""Growing programs, as whole processes, beside ProbLog."""

from __future__ import annotations

import json
import math
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from benchmarks.families import generate
from benchmarks.harness import NETPOLY, Process, Report, run_process

_CPU_LIMIT = 20


class Sizes(NamedTuple):
    """About the largest size that ProbLog solves in 10 s, its best compiler there, and our goal."""

    shared: int
    compiler: str
    goal: int


FAMILIES = {
    "grid": Sizes(7, "sdd", 14),
    "hmm": Sizes(96, "ddnnf", 5_000),
    "noisy_or": Sizes(8_192, "sdd", 50_000),
    "facts": Sizes(128_000, "ddnnf", 500_000),
    "join": Sizes(32_000, "sdd", 100_000),
    "smokers": Sizes(12, "sdd", 20),
    "graph": Sizes(16, "sdd", 32),
    "pedigree": Sizes(16, "sdd", 128),
}


def measure(data: Path, quick: bool) -> list[Report]:
    """Time both systems where ProbLog finishes, and netpoly alone on far larger programs."""
    beside = Report(
        "Programs beside ProbLog",
        "CPU seconds of `netpoly infer` and of `problog` with the better of its compilers, each as "
        "a whole process, on the programs of `benchmarks/families.py`. The sizes are near the "
        "largest that ProbLog solves in 10 s. Both give the same answers to 6 digits.",
        ["Family", "Size", "netpoly", "ProbLog", "ProbLog / netpoly"],
    )
    alone = Report(
        "Larger programs",
        "`netpoly infer` as a whole process. The last column is the time over that at half the "
        "size: 2 is linear.",
        ["Family", "Size", "CPU seconds", "Peak MiB", "Growth on doubling"],
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "program.pl"
        for family, (shared, compiler, goal) in FAMILIES.items():
            if quick:
                shared, goal = max(4, shared // 16), shared
            beside.rows.append([family, shared, *_beside(family, shared, compiler, path)])
            half, whole = (_netpoly(family, size, path) for size in (goal // 2, goal))
            growth = whole.cpu_seconds / half.cpu_seconds
            alone.rows.append([family, goal, whole.cpu_seconds, whole.peak_bytes // 2**20, growth])
    return [beside, alone]


def _netpoly(family: str, size: int, path: Path) -> Process:
    path.write_text(generate(family, size))
    process = run_process([*NETPOLY, "infer", path, "--json"], _CPU_LIMIT)
    if process.status != 0:
        raise RuntimeError(f"netpoly failed on {family} {size} with status {process.status}")
    return process


def _beside(family: str, size: int, compiler: str, path: Path) -> list[float | None]:
    _netpoly(family, size, path)  # so that no timing includes compiling a kernel
    ours = _netpoly(family, size, path)
    if find_spec("problog") is None:
        return [ours.cpu_seconds, None, None]
    theirs = run_process([sys.executable, "-m", "problog", path, "-k", compiler], _CPU_LIMIT)
    if theirs.status != 0:
        return [ours.cpu_seconds, None, None]
    marginals = json.loads(ours.output)["marginals"]
    for line in theirs.output.splitlines():
        atom, probability = line.strip().rsplit(":", 1)
        if not math.isclose(marginals[atom]["true"], float(probability), abs_tol=1e-6):
            raise RuntimeError(f"the answers for {atom} differ on {family} {size}")
    return [ours.cpu_seconds, theirs.cpu_seconds, theirs.cpu_seconds / ours.cpu_seconds]
