"""Whole processes: `netpoly infer` beside a script that asks pyAgrum the same."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.harness import NETPOLY, Process, run_process
from benchmarks.networks import uncompressed
from benchmarks.races import Race

_LIMIT = 5  # CPU seconds
_ENGINES = ("LazyPropagation", "ShaferShenoyInference")
_SCRIPT = """
import json, sys
import pyagrum
network = pyagrum.loadBN(sys.argv[1])
engine = getattr(pyagrum, sys.argv[2])(network)
engine.makeInference()
print(json.dumps({name: engine.posterior(name).tolist() for name in network.names()}))
"""


def races(name: str, path: Path) -> Iterator[Race]:
    """Time all marginals with no evidence, in wall seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        plain = uncompressed(path, Path(scratch))
        command = [*NETPOLY, "infer", plain, "--json"]
        first = run_process(command, 120, {"NETPOLY_CACHE_DIR": f"{scratch}/cache"})
        ours = _best([command])
        peer = _best([[sys.executable, "-c", _SCRIPT, plain, engine] for engine in _ENGINES])
    assert ours is not None and first.status == 0, name
    marginals = json.loads(ours.output)["marginals"]
    for variable, expected in json.loads(peer.output).items() if peer else ():
        # pyAgrum reads single precision, and does not rescale rows.
        np.testing.assert_allclose(list(marginals[variable].values()), expected, atol=1e-3)
    theirs = peer and peer.wall_seconds
    yield Race("a whole process", "pyAgrum", name, ours.wall_seconds, theirs)
    yield Race("a first run", "pyAgrum", name, first.wall_seconds, theirs)


def _best(commands: Sequence[Sequence[str | Path]]) -> Process | None:
    """Run each command, and the quickest twice more unless it is slow. None if all fail."""
    tried = [(run_process(command, _LIMIT), command) for command in commands]
    if not (ended := [pair for pair in tried if pair[0].status == 0]):
        return None
    first, command = min(ended, key=lambda pair: pair[0].wall_seconds)
    again = [run_process(command, _LIMIT) for _ in range(2 if first.wall_seconds < 1 else 0)]
    return min([first, *again], key=lambda run: run.wall_seconds)
