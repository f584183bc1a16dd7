"""The MPE of competition instances that are mostly too wide for tables, beside toulbar2."""

from __future__ import annotations

import gzip
import json
import math
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import NETPOLY, Report, run_process

_SECONDS = 10
_START_UP = 0.3
_SCRIPT = """
import json, sys, time
import pytoulbar2
problem = pytoulbar2.CFN(resolution=7, verbose=-1)
problem.Read(sys.argv[1])
numbers = list(map(int, sys.argv[3:]))
for variable, state in zip(numbers[::2], numbers[1::2]):
    problem.Assign(variable, state)
start = time.process_time()
found = problem.Solve(timeLimit=int(sys.argv[2]))
print(json.dumps([found and list(found[0]), time.process_time() - start]))
"""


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


def _row(instance: dict[str, str], folder: Path, plain: Path) -> list[object]:
    plain.write_bytes(gzip.decompress((folder / instance["model"]).read_bytes()))
    evidence = [folder / instance[key] for key in ("evidence",) if key in instance]
    options = [f"--time-limit={_SECONDS}", *(f"--evidence={path}" for path in evidence)]
    ours = run_process([*NETPOLY, "mpe", plain, "--json", "--max-memory=4G", *options])
    best = json.loads(ours.output)
    observed = [word for path in evidence for word in path.read_text().split()[1:]]
    peer = run_process([sys.executable, "-c", _SCRIPT, plain, str(_SECONDS), *observed])
    world, solving = json.loads(peer.output.splitlines()[-1])
    theirs = _log_probability(plain.read_text().split(), world) if world else -math.inf
    seconds = ours.cpu_seconds if best["exact"] else None
    peer_seconds = peer.cpu_seconds if solving < 0.95 * _SECONDS else None
    ratio = peer_seconds / seconds if seconds and peer_seconds else None
    gain = round(best["log_probability"] - theirs, 3) + 0.0
    gap = best["log_bound"] - best["log_probability"]
    return [instance["name"], seconds, peer_seconds, ratio, gain, gap]


def measure(data: Path, quick: bool) -> list[Report]:
    report = Report(
        "Hard explanations",
        f"CPU seconds until the MPE is proved, by `netpoly mpe FILE --time-limit {_SECONDS}` and "
        "by a script that calls toulbar2 with the same limit, each as a whole process. A dash: not "
        "proved. `gain` is our log-probability less that of its answer, and `gap` what our bound "
        f"leaves. The last row adds {_START_UP} s to its times, for our start-up and reading.",
        ["instance", "netpoly", "toulbar2", "ratio", "gain", "gap"],
    )
    folder = data / "hard"
    instances = [i for i in json.loads((folder / "index.json").read_text()) if i["task"] == "MPE"]
    with tempfile.TemporaryDirectory() as scratch:
        for instance in instances[2::6] if quick else instances:
            report.rows.append(_row(instance, folder, Path(scratch) / "model.uai"))
    both = [row for row in report.rows if row[3]]
    for name, allowance in (("geometric mean", 0.0), ("with the allowance", _START_UP)):
        mean = statistics.geometric_mean((row[2] + allowance) / row[1] for row in both)
        report.rows.append([name, None, None, mean, None, None])
    return [report]
