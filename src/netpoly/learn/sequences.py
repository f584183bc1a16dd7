"""Dynamic networks as learning problems: sequences are unrolled, or followed step by step."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from netpoly import costs, limits
from netpoly.arrays import IntArray
from netpoly.errors import NAMES_SHOWN, InputError, suggestion
from netpoly.graph import UNOBSERVED, Evidence
from netpoly.graph.walks import reached
from netpoly.learn.data.origins import Origin
from netpoly.learn.data.tables import open_examples
from netpoly.learn.likelihood.problem import Group, Problem
from netpoly.learn.likelihood.stepwise import StepwiseTerms
from netpoly.learn.networks import NetworkTask
from netpoly.learn.task import SharedTable, Summary
from netpoly.network import Definition
from netpoly.network.sequences import read_sequences
from netpoly.network.unrolling import template_slots, unroll
from netpoly.query.stepping import carried, carried_states, distinct_steps
from netpoly.rows import Rows
from netpoly.settings import Settings


class SequenceTask(NetworkTask):
    """A dynamic network, and a table with a row for each step.

    The parameters are those of its distinct tables, which every step shares.
    """

    def __init__(
        self,
        definition: Definition,
        rows: Rows,
        weights: str | None,
        fixed: Sequence[str],
        column: str | None,
        settings: Settings,
        is_learning: bool,
    ) -> None:
        self._settings, self._is_learning = settings, is_learning
        self._timeline = timeline = definition.require_timeline()
        table = open_examples(rows, definition.vocabulary(), weights, keep_others=True)
        tables = [t for name in fixed for t in timeline.repeated.get(name, {0: name}).values()]
        super().__init__(definition, table, weights, tables)
        self._sequences = read_sequences(self.definition, table, column)

    def problem(self) -> Problem:
        found, timeline = self._sequences, self._timeline
        kinds = timeline.static, timeline.repeated, timeline.final
        self._hidden = [
            name
            for names, states in zip(kinds, (found.static, found.steps, found.final), strict=True)
            for name, column in zip(names, states.T, strict=True)
            if (column == UNOBSERVED).all()
        ]
        weight, alike = float(found.weights.sum()), list(self._similar_lengths())
        if weight and self._is_quicker_by_steps(alike):
            terms = StepwiseTerms(self.definition, found, self._hidden, self.table, self._settings)
            return Problem(self.parameters(), [], weight, [terms], terms.hidden_sizes)
        return Problem(self.parameters(), list(map(self._group, alike)), weight)

    def shared_table(self) -> SharedTable:
        raise InputError("sequences are learned on one machine; leave out the scheduler")

    def typical_groups(self) -> Sequence[Group]:
        """The model's own example is a sequence of the mean length."""
        unrolled = unroll(self.definition, round(float(self._sequences.lengths.mean())))
        slots = template_slots(self.definition, unrolled)
        return [Group(unrolled.lower_open().graph, slots, Evidence.single(), np.ones(1))]

    def summary(self) -> Summary:
        summary = super().summary()
        summary.notes += [
            f"the column {header!r} names nothing in the model{suggestion(header, self._hidden)}"
            "; steps are in the order of the rows"
            for header in self._sequences.unused[:NAMES_SHOWN]
        ]
        return summary

    def _is_quicker_by_steps(self, alike: list[IntArray]) -> bool:
        """Unrolling is kept where it can prune hidden variables, or cut the chain at seen ones."""
        network, found, timeline = self.definition, self._sequences, self._timeline
        handed_on = [name for name, _ in carried(network, distinct_steps(network)[-1], ())]
        seen = [name for name in (*timeline.static, *timeline.repeated) if name not in self._hidden]
        causes = reached(seen, lambda name: [timeline.source(p)[0] for p in network.parents(name)])
        hidden, carries = set(self._hidden), carried_states(network, ())
        if timeline.final or hidden.isdisjoint(handed_on) or not hidden.issubset(causes):
            return False
        needed = 48 * carries * int(found.lengths.max())
        if carries > limits.MAX_CARRIED_STATES or needed > self._settings.memory_budget:
            return False
        by_node, by_entry = costs.UNROLLING_WORK
        unrolling = by_node * len(timeline.repeated) + by_entry * len(network.parameters)
        by_sequence, by_step = costs.STEPWISE_LEARNING_WORK
        stepping = by_sequence * len(found.lengths) + (by_step + carries**2) * len(found.steps)
        share = 1.0 if self._is_learning else costs.STEPWISE_SCORING_SHARE
        return bool(
            share * stepping < unrolling * sum(found.lengths[chosen].max() for chosen in alike)
        )

    def _similar_lengths(self) -> Iterator[IntArray]:
        """Yield sequences that can share a graph, on which the shorter ones end early.

        Past its end, a sequence's tables are switched off. That cannot be done for a decision,
        which has none, or if a variable depends on the last step.
        """
        lengths = self._sequences.lengths
        is_exact = self.definition.decisions or self._timeline.final
        kinds = lengths if is_exact else np.ceil(np.log(lengths) / np.log(costs.LENGTH_RATIO))
        for kind in np.unique(kinds):
            yield np.flatnonzero(kinds == kind)

    def _group(self, chosen: IntArray) -> Group:
        found, timeline = self._sequences, self._timeline
        steps = int(found.lengths[chosen].max())
        unrolled = unroll(self.definition, steps)
        names, firsts = list(unrolled.variables), found.rows[found.offsets[chosen]]
        sources = [*timeline.static, *list(timeline.repeated) * steps, *timeline.final]
        return Group(
            unrolled.lower_open().graph,
            template_slots(self.definition, unrolled),
            found.evidence(chosen, steps),
            found.weights[chosen],
            {variable: name for variable, name in enumerate(sources) if name in self._hidden},
            lambda row: Origin("this sequence", self.table.position(int(firsts[row]))),
            lambda v, state: (names[v], unrolled.variables[names[v]].states[state]),
            prune_by_row=bool(np.ptp(found.lengths[chosen])),
        )
