"""A learning problem, whatever the kind of model: one parameter vector, and groups of examples."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from netpoly.arrays import FloatArray, IntArray, int_array
from netpoly.graph import Evidence, Graph
from netpoly.learn.data.origins import Origin, numbered_row
from netpoly.learn.likelihood.expectation import Evaluator
from netpoly.learn.slots import LOCAL, Parameters


@dataclass(frozen=True, eq=False)
class Group:
    """Examples that share a graph. Each row adds its weight times log f to the likelihood.

    Attributes:
        graph: Every factor defines a variable, and choices are guarded.
        slots: For each slot of the graph, the slot of the problem's parameters, or LOCAL.
        evidence: Hard evidence only.
        weights: One for each row, not negative.
        hidden: The variables that no row observes and that the bottleneck acts on, each with a
            name. Those of one name, in any group, share their marginal.
        origin: Names the example behind a row.
        describe: Returns the names of a variable and of one of its states.
        prune_by_row: Whether a row counts only the factors that its own observations depend on.
    """

    graph: Graph
    slots: IntArray
    evidence: Evidence
    weights: FloatArray
    hidden: Mapping[int, Hashable] = field(default_factory=dict)
    origin: Callable[[int], Origin] = numbered_row
    describe: Callable[[int, int], tuple[str, str]] | None = None
    prune_by_row: bool = False

    def graph_at(self, values: FloatArray) -> Graph:
        """Return the graph with some values of the problem's parameters in it."""
        parameters = np.where(self.slots == LOCAL, self.graph.parameters, values[self.slots])
        return self.graph.with_parameters(parameters)


class Terms(Evaluator, Protocol):
    """Terms of the likelihood that know their examples.

    Attributes:
        has_hidden: Whether some observation depends on a hidden variable.
    """

    has_hidden: bool

    def refuse_impossible(self, values: FloatArray) -> None:
        """Raise ImpossibleEvidence, naming an example, if one has probability 0."""


@dataclass(frozen=True, eq=False)
class Problem:
    """What a learner is given.

    Attributes:
        examples: The total weight of the user's examples, each of which may be several rows.
            Tolerances are in nats per example.
        formulas: Further terms of the likelihood, which are evaluated in a way of their own.
        hidden_sizes: Those of the hidden variables of such terms, if there are no groups.
    """

    parameters: Parameters
    groups: Sequence[Group]
    examples: float
    formulas: Sequence[Terms] = ()
    hidden_sizes: IntArray = field(default_factory=int_array)
