"""Finding a network's arcs, beside pyAgrum, PyBNesian and pgmpy."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import netpoly
from benchmarks.harness import Report, in_child, timed
from benchmarks.networks import network_files
from netpoly.learn.structure.equivalence import class_marks
from netpoly.learn.structure.sample import Sample
from netpoly.learn.structure.scores import Criterion

Edges = list[tuple[str, str]]
ROWS = 20_000
NETWORKS = ("child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes")
PEER_SECONDS = 15
_PGMPY_COLUMNS = 30


class _Found(NamedTuple):
    seconds: float
    bic: int
    wrong_pairs: int


def _ours(frame: pd.DataFrame) -> tuple[float, Edges]:
    return timed(lambda: netpoly.discover(frame, threads=1).edges)


def _pyagrum(frame: pd.DataFrame) -> tuple[float, Edges]:
    import pyagrum

    with tempfile.TemporaryDirectory() as scratch:
        frame.apply(lambda column: column.cat.codes).to_csv(f"{scratch}/rows.csv", index=False)
        learner = pyagrum.BNLearner(f"{scratch}/rows.csv")
    learner.setNumberOfThreads(1)
    learner.useGreedyHillClimbing().useScoreBIC().useNoPrior()
    seconds, dag = timed(learner.learnDAG)
    return seconds, [(learner.nameFromId(a), learner.nameFromId(b)) for a, b in dag.arcs()]


def _pybnesian(frame: pd.DataFrame) -> tuple[float, Edges]:
    import pybnesian

    options = {"bn_type": pybnesian.DiscreteBNType(), "score": "bic", "operators": ["arcs"]}
    return timed(lambda: pybnesian.hc(frame, **options).arcs())


def _pgmpy(frame: pd.DataFrame) -> tuple[float, Edges]:
    from pgmpy.estimators import HillClimbSearch

    climb = partial(HillClimbSearch(frame).estimate, scoring_method="bic-d", show_progress=False)
    return timed(lambda: list(climb().edges()))


PEERS: dict[str, Callable[[pd.DataFrame], tuple[float, Edges]]] = {
    "pyAgrum": _pyagrum,
    "PyBNesian": _pybnesian,
    "pgmpy": _pgmpy,
}


def _rows(network: netpoly.Network, count: int) -> pd.DataFrame:
    frame = network.sample(count, seed=1).to_frame()
    frame = frame[np.random.default_rng(1).permutation(list(frame)).tolist()]
    return frame.apply(lambda column: column.cat.remove_unused_categories())


def _quality(frame: pd.DataFrame, edges: Edges, truth: Edges) -> tuple[int, int]:
    """Return BIC less the true graph's, and the pairs on which the two classes differ."""
    names = list(frame)
    codes = np.array([frame[name].cat.codes for name in names], dtype=np.int16)
    states = tuple(tuple(frame[name].cat.categories) for name in names)
    sample, bic = (
        Sample(tuple(names), states, codes, np.ones(len(frame))),
        Criterion("bic", len(frame)),
    )
    dags = [
        [tuple(names.index(p) for p, c in arcs if c == x) for x in names] for arcs in (edges, truth)
    ]
    found, true = (
        sum(bic.of_family(sample.counts((*own, v))) for v, own in enumerate(d)) for d in dags
    )
    ours, theirs = map(class_marks, dags)
    distance = sum(ours.get(pair) != theirs.get(pair) for pair in {*ours, *theirs})
    return round(found - true), distance


def measure(data: Path, quick: bool) -> list[Report]:
    warnings.simplefilter("ignore")
    names = NETWORKS[2:3] if quick else NETWORKS
    return [_report({name: _searches(network_files(data)[name]) for name in names})]


def _searches(path: Path) -> dict[str, _Found]:
    """Return what netpoly finds, and each peer that ends in time."""
    network = netpoly.load(path)
    frame, truth = _rows(network, ROWS), list(network.edges)
    _ours(frame.iloc[:2000, :16])  # which loads the kernels
    runs = {"netpoly": _ours(frame)}
    for peer, search in PEERS.items():
        is_hopeless = peer == "pgmpy" and frame.shape[1] > _PGMPY_COLUMNS
        if not is_hopeless and (run := in_child(partial(search, frame), PEER_SECONDS)):
            runs[peer] = run
    return {name: _Found(run[0], *_quality(frame, run[1], truth)) for name, run in runs.items()}


def _report(results: dict[str, dict[str, _Found]]) -> Report:
    report = Report(
        "Finding a structure",
        f"{ROWS:,} samples of each network, with their columns shuffled. netpoly's time is all of "
        "`discover` on a frame, with fitting the tables. A peer's is its hill climbing with BIC "
        f"alone, and its column has the ratio. A dash: not done in {PEER_SECONDS} s, or not run, "
        f"as pgmpy past {_PGMPY_COLUMNS} columns. `BIC` is less that of the true graph, so more is "
        "better. `wrong pairs` are marked otherwise than in the true graph's equivalence class. "
        "Each is followed by the best of the peers'.",
        ("network", "seconds", *PEERS, "BIC", "best peer", "wrong pairs", "best peer"),
        plotted={peer: [] for peer in PEERS},
    )
    for name, found in results.items():
        ours = found.pop("netpoly")
        ratios = {peer: theirs.seconds / ours.seconds for peer, theirs in found.items()}
        bic = max((theirs.bic for theirs in found.values()), default=None)
        wrong = min((theirs.wrong_pairs for theirs in found.values()), default=None)
        quality = ours.bic, bic, ours.wrong_pairs, wrong
        report.rows.append([name, ours.seconds, *map(ratios.get, PEERS), *quality])
        for peer, ratio in ratios.items():
            report.plotted[peer].append(ratio)
    return report
