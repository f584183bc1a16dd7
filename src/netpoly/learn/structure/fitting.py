"""A graph over a sample, as a network that the engine fits, scores and completes rows with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.learn.likelihood.examples import LocalExamples
from netpoly.learn.likelihood.expectation import Measure, Request
from netpoly.learn.networks import NetworkTask
from netpoly.learn.options import Options, Outcome
from netpoly.learn.parameters import starts
from netpoly.learn.parameters.priors import Prior, pseudo_counts
from netpoly.learn.structure.sample import Dag, Sample
from netpoly.learn.structure.scores import SMOOTHING, Criterion
from netpoly.network import Conditional, Definition, Variable
from netpoly.rows import Column, Rows
from netpoly.rows.frames import coded_table
from netpoly.settings import Settings

WEIGHTS = "\0weight"


def normalised(counts: FloatArray) -> FloatArray:
    """Return a table of probabilities over the last axis of some counts."""
    smoothed = counts + SMOOTHING
    return np.asarray(smoothed / smoothed.sum(axis=-1, keepdims=True))


def counted_tables(complete: Sample, dag: Dag) -> list[FloatArray]:
    """Return the smoothed table of each family."""
    return [normalised(complete.counts((*parents, child))) for child, parents in enumerate(dag)]


def network_of(sample: Sample, dag: Dag, tables: Sequence[FloatArray]) -> Definition:
    """Return a graph over a sample's variables as a network."""
    names = sample.names
    nodes = [
        Conditional(name, tuple(names[parent] for parent in parents), table)
        for name, parents, table in zip(names, dag, tables, strict=True)
    ]
    return Definition(map(Variable, names, sample.states), nodes)


def table_of(sample: Sample) -> tuple[Rows, str | None]:
    """Return a sample as any learner reads a table, and its column of weights if it needs one."""
    columns = dict(zip(sample.names, map(Column, sample.states, sample.codes), strict=True))
    if (sample.weights == 1).all():
        return coded_table(columns), None
    distinct, codes = np.unique(sample.weights, return_inverse=True)
    return coded_table(
        columns | {WEIGHTS: Column(tuple(map(repr, distinct.tolist())), codes)}
    ), WEIGHTS


class Fitter:
    """One network and the rows of a sample, whose cells may be missing."""

    def __init__(self, network: Definition, sample: Sample, settings: Settings) -> None:
        self.network, self._settings = network, settings
        self.task = NetworkTask(network, *table_of(sample))

    @cached_property
    def examples(self) -> LocalExamples:
        """The rows, compiled."""
        return LocalExamples(self.task.problem(), self._settings)

    def fit(self, prior: Prior, options: Options) -> Outcome:
        """Learn the parameters, from the network's own."""
        examples, parameters = self.examples, self.task.parameters()
        slots = len(parameters.values)
        counts = pseudo_counts(prior, self.task.blocks(), slots, lambda: np.zeros(slots))
        parameters = replace(parameters.with_prior(counts), unset=np.zeros(slots, dtype=np.bool_))
        return starts.fit(parameters, examples, options, self._settings.progress)

    def tables(self, values: FloatArray) -> list[FloatArray]:
        """Return a vector of parameters, or of counts, as a table for each variable."""
        blocks = np.split(values, self.network.starts)[1:-1]
        return [
            b.reshape(n.values.shape) for b, n in zip(blocks, self.network.weighted, strict=True)
        ]

    def score(self, criterion: Criterion, values: FloatArray) -> float:
        """Return the score of the graph, given parameters that fit it.

        It is that of the expected counts, plus the entropy of what is unobserved (Cheeseman and
        Stutz, 1996). Under BIC that is the likelihood of the observed cells, less the penalty.
        """
        [totals] = self.examples.run([Request(Measure.COUNTS, values, np.empty(0))])
        used = totals.counts > 0
        entropy = totals.log_value - totals.counts[used] @ np.log(values[used])
        return float(sum(map(criterion.of_family, self.tables(totals.counts))) + entropy)
