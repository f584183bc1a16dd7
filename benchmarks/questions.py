"""One question at a time, in Python and as a whole process, on a folder of networks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

import netpoly
from benchmarks import diagnosis, peers, processes, reading
from benchmarks.harness import Report, Value, timed
from benchmarks.networks import findings, network_files, sampled_rows
from benchmarks.races import Race, summary

_CASES = 100
_PEER_SECONDS = 0.25
_MAP_NETWORKS = ("alarm", "hepar2", "win95pts", "hailfinder")
_MAP_VARIABLES = 20
_QUICK = ("alarm", "water")

_METHOD = (
    "Time a call, on the networks and cases of the table above; best of three rounds. A first call "
    "is on a network that was just loaded, with its planning, and the peer gets a new engine. "
    "`joint` is over a variable and one of its parents. `diagnose` ranks all tests, with no "
    "findings or five, beside the quickest of three ways in pyAgrum; `later` is after thirty other "
    "cases. A whole process is `netpoly infer FILE --json` beside a script with pyAgrum's faster "
    "engine, in wall time from start to exit, and a first run has an empty kernel cache. On a "
    "small network that time is nearly all start-up. The answers must agree."
)


def measure(data: Path, quick: bool) -> list[Report]:
    paths = {
        name: path for name, path in network_files(data).items() if name in _QUICK or not quick
    }
    kinds = (_posteriors, _map, diagnosis.races, reading.races, processes.races)
    races = chain.from_iterable(kind(name, path) for kind in kinds for name, path in paths.items())
    return [summary("Single questions and whole processes", _METHOD, races)]


def _seconds(ask: Callable[[peers.Case], object], cases: list[peers.Case]) -> float:
    return timed(lambda: [ask(case) for case in cases], repeats=3)[0] / len(cases)


def _first(path: Path, ask: Callable[[Any], Value]) -> tuple[float, Value]:
    """Time a question, with its planning, on networks that have only just been loaded."""
    runs = (timed(partial(ask, netpoly.load(path, threads=1))) for _ in range(3))
    return min(runs, key=lambda run: run[0])


def _posteriors(name: str, path: Path) -> Iterator[Race]:
    network = netpoly.load(path, threads=1)
    converted, everything = network.to_pyagrum(), list(network.variables)
    observed = findings(sampled_rows(network, _CASES, 0.3))
    jobs = (
        ("a first `infer`, no evidence", [{}] * 20, _first(path, lambda new: new.infer())[0]),
        ("`infer` in a loop", observed, _seconds(partial(network.infer, None), observed)),
    )
    for job, cases, ours in jobs:
        if peer := peers.pyagrum_posteriors(converted, cases, everything, _PEER_SECONDS):
            peers.check_posteriors(network, cases, peer)
        yield Race(job, "pyAgrum", name, ours, peer and peer.seconds)

    child = next(variable for variable in reversed(everything) if network.parents(variable))
    pair = [network.parents(child)[0], child]
    cases = [{key: state for key, state in case.items() if key not in pair} for case in observed]
    ours = _seconds(partial(network.joint, pair), cases)
    if peer := peers.run_peer(partial(peers.pyagrum_joint, converted, pair), cases, _PEER_SECONDS):
        np.testing.assert_allclose(network.joint(pair, cases[0]).values, peer.answers[0], atol=1e-6)
    yield Race("`joint` in a loop", "pyAgrum", name, ours, peer and peer.seconds)


def _map(name: str, path: Path) -> Iterator[Race]:
    if name not in _MAP_NETWORKS:
        return
    network = netpoly.load(path, threads=1)
    [case] = findings(sampled_rows(network, 1, 0.1, seed=1))
    free = [variable for variable in network.variables if variable not in case]
    query = np.random.default_rng(2).choice(free, _MAP_VARIABLES, replace=False).tolist()
    ours, best = _first(path, lambda new: new.map(query, case))
    if peer := peers.run_peer(partial(peers.pgmpy_map, network, query), [case], _PEER_SECONDS):
        theirs = network.infer([], case | peer.answers[0]).log_evidence
        assert math.isclose(theirs, best.log_probability, abs_tol=1e-6), name
    job = f"a first `map` of {_MAP_VARIABLES} variables"
    yield Race(job, "pgmpy", name, ours, peer and peer.seconds)
