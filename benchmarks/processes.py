"""Whole processes: `netpoly infer` beside a script that asks pyAgrum the same."""

from __future__ import annotations

import gzip
import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.harness import NETPOLY, Process, Report, run_process
from benchmarks.networks import network_files

_LIMIT = 15  # CPU seconds
_QUICK = ("alarm", "pigs", "munin")
_SCRIPT = """
import json, sys
import pyagrum
network = pyagrum.loadBN(sys.argv[1])
engine = getattr(pyagrum, sys.argv[2])(network)
engine.makeInference()
print(json.dumps({name: engine.posterior(name).tolist() for name in network.names()}))
"""


def _best(command: Sequence[str | Path]) -> Process | None:
    """Return the quickest of up to three runs, or None if the first fails."""
    runs = [run_process(command, _LIMIT)]
    while len(runs) < 3 and runs[0].status == 0 and runs[0].wall_seconds < 2:
        runs.append(run_process(command, _LIMIT))
    return min(runs, key=lambda run: run.wall_seconds) if runs[0].status == 0 else None


def _row(name: str, path: Path, scratch: Path) -> list[object]:
    plain = scratch / f"{name}.bif"  # pyAgrum reads no gzip
    plain.write_bytes(
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    )
    command = [*NETPOLY, "infer", plain, "--json"]
    first = run_process(command, 120, {"NETPOLY_CACHE_DIR": str(scratch / f"cache-{name}")})
    ours = _best(command)
    assert ours is not None and first.status == 0, name
    engines = ("LazyPropagation", "ShaferShenoyInference")
    runs = [_best([sys.executable, "-c", _SCRIPT, plain, engine]) for engine in engines]
    peer = min(filter(None, runs), key=lambda run: run.wall_seconds, default=None)
    if peer is None:
        return [name, ours.wall_seconds, first.wall_seconds, None, None, None]
    marginals = json.loads(ours.output)["marginals"]
    for variable, expected in json.loads(peer.output).items():
        np.testing.assert_allclose(list(marginals[variable].values()), expected, atol=1e-3)
    seconds = ours.wall_seconds, first.wall_seconds, peer.wall_seconds
    return [name, *seconds, seconds[2] / seconds[0], seconds[2] / seconds[1]]


def measure(data: Path, quick: bool) -> list[Report]:
    report = Report(
        "Whole processes",
        "Wall seconds of `netpoly infer FILE --json`, from start to exit, for all marginals with "
        "no evidence; best of three. `first run` is one run with an empty kernel cache. "
        "pyAgrum is a "
        "script with the faster of its two engines. Answers agree to 1e-3 (pyAgrum reads single "
        "precision and does not rescale rows). "
        f"A dash: it failed, or needed over {_LIMIT} s of CPU.",
        ["network", "seconds", "first run", "pyAgrum", "x pyAgrum", "x, first run"],
    )
    with tempfile.TemporaryDirectory() as scratch:
        for name, path in network_files(data).items():
            if name in _QUICK or not quick:
                report.rows.append(_row(name, path, Path(scratch)))
    return [report]
