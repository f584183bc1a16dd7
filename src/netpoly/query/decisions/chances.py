"""An influence diagram as a Bayesian network.

A decision's table is its policy, uniform until it is solved. A utility is a leaf that shows a gain
or a loss with a chance in proportion to its size, so no pass needs signed numbers.
"""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from netpoly.arrays import int_array
from netpoly.compile.planner import PlannedCircuit
from netpoly.graph import UNOBSERVED, Evidence
from netpoly.graph.walks import reached
from netpoly.network import Conditional, Definition, Node, Utility, Variable, checks
from netpoly.network.nodes import certain
from netpoly.query.case import Case
from netpoly.query.decisions.relevance import Stage

OUTCOMES = ("gain", "loss", "neither")

_LEVEL = 1e9  # a posterior loses under 1e-25 to underflow, which is then below rounding
_BYTES_PER_ENTRY = 64  # of a policy: its slots, values and derivatives


class Term(NamedTuple):
    """An outcome of a utility's leaf, and what its probability is worth."""

    utility: str
    outcome: int
    worth: float


class Leaves:
    """A leaf for each utility.

    Attributes:
        is_level: Whether no value is so small beside another that only logarithms would hold it.
    """

    def __init__(self, network: Definition) -> None:
        self.terms: list[Term] = []
        self._taken = network.variables
        self.nodes = {name: self._leaf(utility) for name, utility in network.utilities.items()}
        self.variables = {name: Variable(name, OUTCOMES) for name in self.nodes}
        sizes = abs(np.concatenate([u.values for u in network.utilities.values()], axis=None))
        self.is_level = sizes.max() / _LEVEL <= sizes.min(where=sizes > 0, initial=math.inf)

    def summed(self) -> Leaves:
        """Return leaves with only two terms, on the last link of a chain that mixes all of these.

        Each link copies one leaf, in proportion to its worth, or else the link before.
        """
        twin, worths = copy.copy(self), defaultdict[str, list[float]](lambda: [0.0, 0.0])
        twin.nodes, twin.variables = dict(self.nodes), dict(self.variables)
        for utility, outcome, worth in self.terms:
            worths[utility][outcome] = abs(worth)
        shown, link, total = np.eye(len(OUTCOMES), 2), "", 0.0
        for utility, own in worths.items():
            parents, table = [utility], shown * own
            if link:
                parents, table = [link, utility], table + total * shown[:, None]
            link, total = f"{utility} summed", total + max(own)
            while link in twin.variables or link in self._taken:
                link += "'"
            rest = np.maximum(total - table.sum(axis=-1, keepdims=True), 0.0)
            table = np.concatenate([table, rest], axis=-1) / total
            twin.nodes[link] = Conditional(link, tuple(parents), table)
            twin.variables[link] = Variable(link, OUTCOMES)
        twin.terms = [Term(link, 0, total), Term(link, 1, -total)]
        return twin

    def _leaf(self, utility: Utility) -> Node:
        table = np.zeros((*utility.values.shape, len(OUTCOMES)))
        for outcome, sign in enumerate((1, -1)):
            sizes = np.maximum(sign * utility.values, 0)
            if largest := float(sizes.max()):
                table[..., outcome] = sizes / largest
                self.terms.append(Term(utility.name, outcome, sign * largest))
        table[..., -1] = 1 - table.sum(axis=-1)
        return Conditional(utility.name, utility.parents, table)


class ChanceNetwork:
    """What the utilities, the findings and some `kept` variables depend on, and its circuit."""

    def __init__(
        self,
        network: Definition,
        leaves: Leaves,
        stages: Sequence[Stage],
        case: Case,
        forced: Mapping[str, int],
        kept: Iterable[str] = (),
    ) -> None:
        self._case = case
        variables = {**network.variables, **leaves.variables}
        nodes = {**network.nodes, **leaves.nodes}
        for name, state in forced.items():
            nodes[name] = Conditional(name, (), certain(state, len(variables[name].states)))
        for stage in stages:
            nodes[stage.decision] = self._uniform(network, stage)
        needed = reached([*leaves.nodes, *case.findings, *kept], lambda name: nodes[name].parents)
        self.definition = Definition(
            map(variables.__getitem__, needed), map(nodes.__getitem__, needed)
        )
        lowered = self.definition.lower()
        self.numbers = lowered.variables
        self.circuit = PlannedCircuit(lowered.graph, case.circuits.settings)

    def rows(self, terms: Sequence[Term]) -> Evidence:
        """Return a row with the findings alone, and then one that also observes each term."""
        case, numbers = self._case, self.numbers
        names = dict.fromkeys([*case.observed, *(term.utility for term in terms)])
        columns = {name: column for column, name in enumerate(names)}
        states = np.full((1 + len(terms), len(names)), UNOBSERVED, np.int16)
        states[:, : len(case.observed)] = list(case.observed.values())
        for row, term in enumerate(terms, 1):
            states[row, columns[term.utility]] = term.outcome
        soft = {numbers[name]: weights[None] for name, weights in case.soft.items()}
        return Evidence(int_array([numbers[name] for name in names]), states, soft)

    def crossed(self, rows: Evidence, names: Sequence[str]) -> Evidence:
        """Return each row with every setting of some more variables, the last changing fastest."""
        shape = self.definition.shape(names)
        settings = np.indices(shape, np.int16).reshape(len(shape), -1).T
        cells = [rows.states.repeat(len(settings), axis=0), np.tile(settings, (len(rows), 1))]
        more = int_array([self.numbers[name] for name in names])
        return Evidence(np.append(rows.variables, more), np.hstack(cells), rows.soft)

    def _uniform(self, network: Definition, stage: Stage) -> Node:
        shape = network.shape([*stage.reads, stage.decision])
        what = f"the policy of {stage.decision!r}"
        checks.check_table_size(what, shape)
        needed = math.prod(shape) * (_BYTES_PER_ENTRY + 48 * len(network.utilities))
        self._case.circuits.settings.require_memory(needed, f"{what} needs")
        return Conditional(stage.decision, stage.reads, np.full(shape, 1 / shape[-1]))
