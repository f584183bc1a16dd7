"""Ranking the tests for a query, beside three ways to do it with pyAgrum."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pyagrum

import netpoly
from benchmarks.harness import timed
from benchmarks.networks import cases_at_leaves
from benchmarks.races import Race

TARGETS = {"pathfinder": "Fault", "hepar2": "Cirrhosis", "alarm": "INTUBATION"}
_EARLIER, _CASES = 30, 5


def races(name: str, path: Path) -> Iterator[Race]:
    """Take medians of a few cases, before and after netpoly has compiled a program for them."""
    for size in (0, 5) if name in TARGETS else ():
        network, target = netpoly.load(path, threads=1), TARGETS[name]
        cases, converted = cases_at_leaves(network, _EARLIER + _CASES, size), network.to_pyagrum()
        ours, results = zip(
            *(timed(partial(network.diagnose, target, case)) for case in cases), strict=True
        )
        later = zip(cases[_EARLIER:], results[_EARLIER:], strict=True)
        theirs = median(_pyagrum(converted, target, case, found.tests) for case, found in later)
        label = f"{name}, {size} findings"
        yield Race("`diagnose`, at first", "pyAgrum", label, median(ours[:_CASES]), theirs)
        yield Race("`diagnose`, later", "pyAgrum", label, median(ours[_EARLIER:]), theirs)


def _pyagrum(converted: object, target: str, case: dict[str, str], tests: list[Any]) -> float:
    """Return the seconds of the quickest way. `jointMutualInformation` ignores findings."""
    names, nats, times = [t.variable for t in tests], [t.information for t in tests], []
    for way in (_by_states, _by_joints, *([] if case else [_by_pairs])):
        engine = pyagrum.LazyPropagation(converted)
        engine.setNumberOfThreads(1)
        engine.setEvidence(case)
        seconds, bits = timed(partial(way, engine, target, names))
        np.testing.assert_allclose(nats, np.log(2) * np.array(bits), atol=1e-8)
        times.append(seconds)
    return min(times)


def _by_states(engine: Any, target: str, tests: list[str]) -> list[float]:
    shares, entropies = engine.posterior(target).tolist(), np.array([*map(engine.H, tests)])
    engine.addEvidence(target, 0)
    for state in np.flatnonzero(shares).tolist():
        engine.chgEvidence(target, state)
        entropies -= shares[state] * np.array([*map(engine.H, tests)])
    return entropies.tolist()


def _by_joints(engine: Any, target: str, tests: list[str]) -> list[float]:
    engine.eraseAllTargets()
    for test in tests:
        engine.addJointTarget({target, test})
    joints = [engine.jointPosterior({target, test}) for test in tests]
    return [
        joint.sumOut([target]).entropy() + joint.sumIn([target]).entropy() - joint.entropy()
        for joint in joints
    ]


def _by_pairs(engine: Any, target: str, tests: list[str]) -> list[float]:
    return [engine.jointMutualInformation([target, test]) for test in tests]
