"""Growing programs and published ones, as whole processes, beside ProbLog and release 0.1.0.

If NETPOLY_010 names the `src` folder of that release, it is run too; if not, listed times serve.
"""

from __future__ import annotations

import json
import math
import os
import sys
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

from benchmarks.families import generate
from benchmarks.harness import NETPOLY, Process, Report, run_process

_CPU_LIMIT = 20
_PUBLISHED_LIMIT = 12
_MEMORY = ("--max-memory", "2G")
_OLD = "netpoly_0.1.0"
_OLD_SOURCE = os.environ.get("NETPOLY_010")
_HOPELESS = """
0.3::road(A,B) :- between(1,30,A), between(1,30,B), A =\\= B.
at(1). at(B) :- at(A), road(A,B). query(at(30)).
"""


class Sizes(NamedTuple):
    """About the largest size that ProbLog solves in 10 s, its best compiler there, and our goal."""

    shared: int
    compiler: str
    goal: int


FAMILIES = {
    "grid": Sizes(7, "sdd", 14),
    "hmm": Sizes(96, "ddnnf", 40_000),
    "noisy_or": Sizes(8_192, "sdd", 150_000),
    "facts": Sizes(128_000, "ddnnf", 2_000_000),
    "join": Sizes(32_000, "sdd", 500_000),
    "smokers": Sizes(12, "sdd", 36),
    "graph": Sizes(16, "sdd", 52),
    "pedigree": Sizes(16, "sdd", 128),
}


def measure(data: Path, quick: bool) -> list[Report]:
    """Time all where ProbLog finishes, netpoly alone on far larger programs, and published ones."""
    report = Report(
        "Programs",
        "CPU seconds of `netpoly infer --max-memory 2G`, and of `problog` with the better of its "
        "compilers, each as a whole process. The families are those of `benchmarks/families.py`, "
        "first near the largest size that ProbLog solves in 10 s, where the answers agree to 6 "
        "digits. A dash is no figure, or no answer in time.",
        ["Program", "netpoly", "Peak MiB", "ProbLog", "Ratio", "0.1.0", "Ratio"],
    )
    if _OLD_SOURCE:
        run_process([*NETPOLY, "prepare"], 600, {"PYTHONPATH": _OLD_SOURCE})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "program.pl"
        for family, (shared, compiler, _) in () if quick else FAMILIES.items():
            ours = _family(family, shared, path)
            peers = _problog(path, compiler, ours), _old(path)
            report.rows.append(_row(f"{family} {shared:,}", ours, *peers))
        report.plotted["families (ProbLog)"] = [row[4] for row in report.rows if row[4]]
        _add_small(report, path)
        for family, (_, _, goal) in () if quick else FAMILIES.items():
            report.rows.append(_row(f"{family} {goal:,}", _family(family, goal, path)))
        if not quick:
            path.write_text(_HOPELESS)
            refusal = _infer(path, 3 * _CPU_LIMIT)
            verdict = "refused" if refusal.status > 0 else "not refused"
            report.rows.append(_row(f"paths among 30 places, all joined: {verdict}", refusal))
    if (data / "programs" / "expected.json").exists():
        _add_published(report, data / "programs", quick)
    return [report]


def _row(name: str, ours: Process, *peers: float | None) -> list[object]:
    seconds = ours.cpu_seconds
    beside = [cell for peer in peers or (None, None) for cell in (peer, peer and peer / seconds)]
    return [name, seconds, ours.peak_bytes // 2**20, *beside]


def _add_small(report: Report, path: Path) -> None:
    """Sum up the families at sizes where start-up is most of the time."""
    pairs = []
    for family, (shared, compiler, _) in FAMILIES.items():
        ours = _family(family, max(4, shared // 16), path)
        if theirs := _problog(path, compiler, ours):
            pairs.append((ours.cpu_seconds, theirs))
    if ratios := [theirs / own for own, theirs in pairs]:
        own, theirs = map(geometric_mean, zip(*pairs, strict=True))
        losses = sum(ratio < 1 for ratio in ratios)
        name = f"the mean of these at a sixteenth of the size, where ProbLog wins on {losses}"
        report.rows.append([name, own, None, theirs, theirs / own, None, None])
        report.plotted["small sizes (ProbLog)"] = ratios


def _add_published(report: Report, folder: Path, quick: bool) -> None:
    """Run the programs that some system answers in time, and check the answers that are listed."""
    listed = dict(
        [*json.loads((folder / "expected.json").read_text()).items()][:: 10 if quick else 1]
    )
    problog, tddlog, old = (_listed_times(listed, peer) for peer in ("problog", "tddlog", _OLD))
    refused = [name for name, entry in listed.items() if entry.get(_OLD) == "refused"]
    tried = {n: _checked(folder / n, listed[n]) for n in (problog | tddlog | old).keys() | refused}
    ours = {name: seconds for name, seconds in tried.items() if seconds}
    if _OLD_SOURCE:
        rerun = {name: _old(folder / name) for name, seconds in old.items() if seconds > 0.7}
        old = {name: seconds for name, seconds in rerun.items() if seconds}
    for label, times, before in ("ProbLog", problog, 0), ("0.1.0", old, 2):
        if slow := _over_a_second(ours, times):
            own, theirs = (geometric_mean(each[name] for name in slow) for each in (ours, times))
            cells = [*[None] * before, theirs, theirs / own, *[None] * (2 - before)]
            name = f"the {len(slow)} published that take {label} over a second"
            report.rows.append([name, own, None, *cells])
            report.plotted[f"published, over 1 s ({label})"] = [times[n] / ours[n] for n in slow]
    slowest = max(ours, key=ours.__getitem__)
    report.rows.append([f"the slowest published, {Path(slowest).stem}", ours[slowest], *[None] * 5])
    missed = "".join(f", not {Path(name).stem}" for name in sorted(tried.keys() - ours.keys()))
    report.method += (
        f"\n\nOf the {len(tried)} programs from aspmc, tddlog, cplint and ProbLog's tutorial that "
        f"another system answers within {_PUBLISHED_LIMIT} s, or that 0.1.0 refused, netpoly "
        f"answers {len(ours)} in that time, each as listed{missed}. Their rows are geometric "
        f"means. The times there of ProbLog{'' if _OLD_SOURCE else ' and of 0.1.0'} were not "
        "measured in this run, but are those listed with the programs."
    )
    if ratios := {name: tddlog[name] / ours[name] for name in _over_a_second(ours, tddlog)}:
        quicker = sum(tddlog[name] < min(ours[name], 1) for name in ours.keys() & tddlog)
        losses = [Path(name).stem for name in sorted(ratios) if ratios[name] < 1]
        report.method += (
            " By the times that its author published from another machine, tddlog takes "
            f"{geometric_mean(ratios.values()):.2g} times as long on the {len(ratios)} that take "
            f"it over a second, and wins on {', '.join(losses) or 'none'} of those. It wins on "
            f"{quicker} quicker ones."
        )


def _listed_times(listed: Mapping[str, Any], peer: str) -> dict[str, float]:
    times = {name: entry.get(peer) for name, entry in listed.items()}
    return {n: t for n, t in times.items() if isinstance(t, float) and t <= _PUBLISHED_LIMIT}


def _over_a_second(ours: Mapping[str, float], theirs: Mapping[str, float]) -> list[str]:
    return [name for name in ours if theirs.get(name, 0) > 1]


def _infer(path: Path, limit: int, environment: dict[str, str] | None = None) -> Process:
    return run_process([*NETPOLY, "infer", path, "--json", *_MEMORY], limit, environment)


def _checked(path: Path, entry: dict[str, Any]) -> float | None:
    process = _infer(path, _PUBLISHED_LIMIT)
    if process.status != 0:
        return None
    marginals = json.loads(process.output)["marginals"]
    for atom, probability in entry.get("answers", {}).items():
        found = marginals.get(atom, {"true": 0.0})["true"]
        if not math.isclose(found, probability, rel_tol=1e-6, abs_tol=entry.get("tolerance", 1e-8)):
            raise RuntimeError(f"{path.name} gives {found} for {atom}, and not {probability}")
    return process.cpu_seconds


def _family(family: str, size: int, path: Path) -> Process:
    path.write_text(generate(family, size))
    process = _infer(path, _CPU_LIMIT)
    if process.status != 0:
        raise RuntimeError(f"netpoly failed on {family} {size} with status {process.status}")
    return process


def _old(path: Path) -> float | None:
    if not _OLD_SOURCE:
        return None
    process = _infer(path, _CPU_LIMIT, {"PYTHONPATH": _OLD_SOURCE})
    return None if process.status else process.cpu_seconds


def _problog(path: Path, compiler: str, ours: Process) -> float | None:
    if find_spec("problog") is None:
        return None
    theirs = run_process([sys.executable, "-m", "problog", path, "-k", compiler], _CPU_LIMIT)
    if theirs.status != 0:
        return None
    marginals = json.loads(ours.output)["marginals"]
    for line in theirs.output.splitlines():
        atom, probability = line.strip().rsplit(":", 1)
        if not math.isclose(marginals[atom]["true"], float(probability), abs_tol=1e-6):
            raise RuntimeError(f"the answers for {atom} differ: ProbLog has {probability}")
    return theirs.cpu_seconds
