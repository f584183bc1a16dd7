"""Posteriors, explanations and samples for many rows at once, on a folder of networks."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum

import netpoly
from benchmarks import peers
from benchmarks.harness import Report, timed
from benchmarks.networks import findings, leaves_of, network_files, sampled_rows
from benchmarks.races import Race, summary

_ROWS = 100
_OBSERVED = 0.3
_PEER_SECONDS = 0.3
_PGMPY_VARIABLES = 100
_SAMPLED_CELLS = 1_000_000
_QUICK = ("alarm", "water")

_METHOD = (
    "Time a row, from a pandas frame of categoricals, on the bnlearn networks; best of three "
    f"calls. Rows are forward samples with a random {_OBSERVED:.0%} of the cells observed. A long "
    f"table has up to 100,000 of them, and the other jobs get {_ROWS}. The job that observes only "
    f"the leaves gets fresh rows, after {2 * _ROWS} others. A peer does up to {_ROWS} such rows, "
    f"and has no answer if one takes over {peers.LIMIT} s. pyAgrum is the faster of "
    "LazyPropagation and ShaferShenoyInference. pgmpy is VariableElimination with one query a "
    f"variable, on the networks of under {_PGMPY_VARIABLES} variables. The answers must agree."
)


def measure(data: Path, quick: bool) -> list[Report]:
    paths = {
        name: path for name, path in network_files(data).items() if name in _QUICK or not quick
    }
    races = (race for name, path in paths.items() for race in _races(name, path))
    return [summary("Tables of cases", _METHOD, races)]


def _races(name: str, path: Path) -> Iterator[Race]:
    network = netpoly.load(path, threads=1)
    converted, everything = network.to_pyagrum(), list(network.variables)
    frame = sampled_rows(network, _ROWS, _OBSERVED)

    def by_pyagrum(rows: pd.DataFrame, targets: list[str], seconds: float) -> float | None:
        peer = peers.pyagrum_posteriors(converted, findings(rows), targets, seconds)
        return _checked(network, rows, peer)

    theirs, short = by_pyagrum(frame, everything, 3 * _PEER_SECONDS), _seconds(network, frame)
    count = int(np.clip(10 ** round(math.log10(0.3 / short)), _ROWS, 100_000))
    long = _seconds(network, sampled_rows(network, count, _OBSERVED))
    yield Race("all marginals, a long table", "pyAgrum", name, long, theirs)
    if len(everything) < _PGMPY_VARIABLES:
        make = partial(peers.pgmpy_posteriors, network)
        slow = _checked(network, frame, peers.run_peer(make, findings(frame), _PEER_SECONDS))
        yield Race("all marginals, a long table", "pgmpy", name, long, slow)
    yield Race(f"all marginals, {_ROWS} rows", "pyAgrum", name, short, theirs)

    at_leaves = sampled_rows(network, 3 * _ROWS, 1.0)[leaves_of(network)]
    ours, theirs = None, by_pyagrum(at_leaves[:_ROWS], everything, _PEER_SECONDS)
    if theirs:
        network.infer_many(at_leaves[_ROWS:])
        ours = _seconds(network, at_leaves[:_ROWS])
    yield Race("all marginals, given the leaves", "pyAgrum", name, ours, theirs)

    target = [everything[len(everything) // 2]]
    theirs = by_pyagrum(frame, target, _PEER_SECONDS)
    yield Race("one marginal", "pyAgrum", name, _seconds(network, frame, target), theirs)
    yield Race("`mpe_many`", "toulbar2, without loading", name, *_explaining(network, frame))
    yield Race("`sample`", "pyAgrum", name, *_sampling(network, converted))


def _checked(network: netpoly.Network, rows: pd.DataFrame, peer: peers.Peer | None) -> float | None:
    if peer is None:
        return None
    peers.check_posteriors(network, findings(rows), peer)
    return peer.seconds


def _seconds(network: netpoly.Network, rows: pd.DataFrame, query: list[str] | None = None) -> float:
    return timed(partial(network.infer_many, rows, query), repeats=3)[0] / len(rows)


def _explaining(network: netpoly.Network, rows: pd.DataFrame) -> tuple[float, float]:
    seconds, best = timed(partial(network.mpe_many, rows), repeats=3)
    peer = peers.toulbar2_explanations(network, findings(rows), 2 * _PEER_SECONDS)
    np.testing.assert_allclose(best.log_probability[: len(peer.answers)], peer.answers, atol=1e-3)
    return seconds / len(rows), peer.seconds


def _sampling(network: netpoly.Network, converted: object) -> tuple[float, float]:
    """Both leave their rows in memory, as numbers of states."""
    count = _SAMPLED_CELLS // len(network.variables)
    ours, _ = timed(partial(network.sample, count), repeats=3)
    theirs, _ = timed(partial(pyagrum.BNDatabaseGenerator(converted).drawSamples, count))
    return ours / count, theirs / count
