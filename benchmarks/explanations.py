"""The MPE of competition instances that are mostly too wide for tables, beside toulbar2."""

from __future__ import annotations

import json
import math
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.harness import NETPOLY, Report, run_process, shown
from benchmarks.networks import uncompressed
from benchmarks.races import Race, log, losses, ratios

_SECONDS = 10
_START_UP = 0.3
_SCRIPT = """
import json, sys
import pytoulbar2
problem = pytoulbar2.CFN(resolution=7, verbose=-1)
problem.Read(sys.argv[1])
numbers = list(map(int, sys.argv[3:]))
for variable, state in zip(numbers[::2], numbers[1::2]):
    problem.Assign(variable, state)
found = problem.Solve(timeLimit=int(sys.argv[2]))
print(json.dumps([found and list(found[0]), problem.Option.limited]))
"""


class _Result(NamedTuple):
    """The seconds to a proof, our log-probability less toulbar2's, and what our bound leaves."""

    race: Race
    gain: float
    gap: float


def _log_probability(words: list[str], world: list[int]) -> float:
    """Score a world on a UAI file's own numbers, which toulbar2 rounds."""
    numbers = iter(words[1:])
    sizes = [int(next(numbers)) for _ in range(int(next(numbers)))]
    count, total = int(next(numbers)), 0.0
    for scope in [[int(next(numbers)) for _ in range(int(next(numbers)))] for _ in range(count)]:
        values, entry = [next(numbers) for _ in range(int(next(numbers)))], 0
        for variable in scope:
            entry = entry * sizes[variable] + world[variable]
        total += math.log(float(values[entry])) if float(values[entry]) else -math.inf
    return total


def _result(instance: dict[str, str], folder: Path, scratch: Path) -> _Result:
    plain = uncompressed(folder / instance["model"], scratch)
    evidence = [folder / instance[key] for key in ("evidence",) if key in instance]
    options = [f"--time-limit={_SECONDS}", *(f"--evidence={path}" for path in evidence)]
    ours = run_process([*NETPOLY, "mpe", plain, "--json", "--max-memory=4G", *options])
    best = json.loads(ours.output)
    observed = [word for path in evidence for word in path.read_text().split()[1:]]
    peer = run_process([sys.executable, "-c", _SCRIPT, plain, str(_SECONDS), *observed])
    world, was_stopped = json.loads(peer.output.splitlines()[-1])
    theirs = _log_probability(plain.read_text().split(), world) if world else -math.inf
    seconds = ours.cpu_seconds if best["exact"] else None
    peer_seconds = None if was_stopped else peer.cpu_seconds
    gain = round(best["log_probability"] - theirs, 3) + 0.0
    gap = best["log_bound"] - best["log_probability"]
    name = instance["name"]
    log(name, seconds, peer_seconds, gain, gap)
    return _Result(Race(_family(name), "toulbar2", name, seconds, peer_seconds), gain, gap)


def _family(name: str) -> str:
    return "protein side chains" if name.startswith("pdb") else re.sub(r"_\d+$", "", name)


def measure(data: Path, quick: bool) -> list[Report]:
    folder = data / "hard"
    instances = [i for i in json.loads((folder / "index.json").read_text()) if i["task"] == "MPE"]
    with tempfile.TemporaryDirectory() as scratch:
        chosen = instances[2::6] if quick else instances
        return [_report([_result(instance, folder, Path(scratch)) for instance in chosen])]


def _report(results: list[_Result]) -> Report:
    both = [result.race for result in results if result.race.ratio]
    allowed = geometric_mean((race.theirs + _START_UP) / race.ours for race in both)
    report = Report(
        "Hard explanations",
        f"Time until the MPE is proved, by `netpoly mpe FILE --time-limit {_SECONDS}` and by a "
        "script that calls toulbar2 with the same limit, each as a whole process, on competition "
        "instances that are mostly too wide for tables. Ratios are for those that both prove. "
        "toulbar2 wins on the easy ones, where netpoly's time is mostly start-up and reading: with "
        f"{_START_UP} s added to its times, the mean ratio would be {shown(allowed)}. `gain` is "
        "the log-probability of our answer less that of its answer, and `gap` the most that our "
        "bound leaves open.",
        (
            *("family", "instances", "netpoly proves", "toulbar2 proves"),
            *("ratio", "worst", "best", "toulbar2 wins on", "gain", "gap"),
        ),
    )
    for family in dict.fromkeys(result.race.job for result in results):
        own = [result for result in results if result.race.job == family]
        report.rows.append(_row(family, own))
        if dots := [result.race.ratio for result in own if result.race.ratio]:
            report.plotted[family] = dots
    report.rows.append(_row("all", results))
    return report


def _row(family: str, results: list[_Result]) -> list[object]:
    races, gains, gaps = zip(*results, strict=True)
    proved = sum(bool(race.ours) for race in races), sum(bool(race.theirs) for race in races)
    return [family, len(races), *proved, *ratios(races), losses(races), _span(gains), max(gaps)]


def _span(values: Sequence[float]) -> str:
    low, high = shown(min(values)), shown(max(values))
    return low if low == high else f"{low} to {high}"
