"""From an uncompressed file to a checked network, beside pyAgrum."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyagrum

import netpoly
from benchmarks.harness import timed
from benchmarks.networks import uncompressed
from benchmarks.races import Race

_NETWORKS = ("alarm", "munin", "pathfinder", "diabetes")
_WRITTEN = (".net", ".bifxml", ".xdsl", ".uai")


def races(name: str, source: Path) -> Iterator[Race]:
    """Read a BIF file, and the same network as netpoly writes it in four more formats."""
    if name not in _NETWORKS:
        return
    with tempfile.TemporaryDirectory() as scratch:
        original = uncompressed(source, Path(scratch))
        network, paths = netpoly.load(original), [*map(original.with_suffix, _WRITTEN)]
        with warnings.catch_warnings(action="ignore"):  # that UAI holds no names
            for path in paths:
                network.save(path)
        for path in original, *paths:
            ours, _ = timed(partial(netpoly.load, path), repeats=3)
            theirs, _ = timed(partial(pyagrum.loadBN, str(path)), repeats=3)
            yield Race("`load`, five formats", "pyAgrum", path.name, ours, theirs)
