"""Structural EM: draw the missing cells from the model so far, search on those rows, repeat."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.graph import UNOBSERVED
from netpoly.learn.options import Options
from netpoly.learn.structure.completion import completed, with_copies
from netpoly.learn.structure.fitting import Fitter, counted_tables, network_of, normalised
from netpoly.learn.structure.sample import Dag, Sample
from netpoly.learn.structure.scores import SMOOTHING
from netpoly.learn.structure.search import Searcher
from netpoly.network import Definition

_ROUNDS = 8
_FINALISTS = 3
_PASSES = 3


class Found(NamedTuple):
    """A graph with tables that nearly fit, for some rows; and those rows completed."""

    sample: Sample
    complete: Sample
    dag: Dag
    tables: Sequence[FloatArray]

    def network(self) -> Definition:
        """Return the graph with its tables."""
        return network_of(self.sample, self.dag, self.tables)


def find_graph(sample: Sample, searcher: Searcher, rng: np.random.Generator) -> Found:
    """Return the best graph over a sample's own variables."""
    if sample.is_complete.all():
        dag = searcher.graph(sample, rng)
        return Found(sample, sample, dag, counted_tables(sample, dag))
    copies, settings = with_copies(sample, ~sample.is_complete), searcher.settings
    columns = zip(sample.codes - UNOBSERVED, sample.sizes.tolist(), strict=True)
    alone = [
        np.bincount(codes, sample.weights, size + 1)[1:].astype(float) for codes, size in columns
    ]
    found = Found(sample, sample, [()] * len(alone), list(map(normalised, alone)))
    finalists: dict[tuple[tuple[int, ...], ...], Found] = {}
    for done in range(_ROUNDS):
        settings.progress("structural EM", done, _ROUNDS)
        complete = completed(copies, found.dag, found.network(), rng, settings)
        start = found.dag if done else None
        dag = searcher.graph(complete, rng, start, brief=done != _ROUNDS - _FINALISTS)
        found = Found(sample, complete, dag, counted_tables(complete, dag))
        if done >= _ROUNDS - _FINALISTS:
            finalists[tuple(dag)] = found
    if len(finalists) == 1:
        return found
    verdicts = (judged(each, searcher, _PASSES) for each in finalists.values())
    return max(verdicts, key=lambda verdict: verdict.score).found


class Verdict(NamedTuple):
    """A graph with fitted tables, and how they do on just the observed cells."""

    found: Found
    score: float
    log_likelihood: float


def judged(found: Found, searcher: Searcher, passes: int) -> Verdict:
    """Score a graph after some passes of EM."""
    fitter = Fitter(found.network(), found.sample, searcher.settings)
    outcome = fitter.fit(SMOOTHING, Options("em", max_iter=passes))
    score = fitter.score(searcher.criterion, outcome.values)
    fitted = found._replace(tables=fitter.tables(outcome.values))
    return Verdict(fitted, score, outcome.log_likelihood or 0.0)
