"""The E-step of long sequences, forward and backward through the circuits of one step."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from netpoly.arrays import FloatArray, IntArray, int_array, offsets_of
from netpoly.graph import ZERO
from netpoly.learn.data.origins import Origin, impossible_example
from netpoly.learn.likelihood.expectation import Measure, Request, Totals, add_totals
from netpoly.network import Definition
from netpoly.network.sequences import Sequences
from netpoly.network.unrolling import template_slots
from netpoly.query.following import Passage, Span, backward, forward, spans_of
from netpoly.query.stepping import Numbers, Step, distinct_steps
from netpoly.rows import CaseTable
from netpoly.settings import Settings


class StepwiseTerms:
    """The likelihood of some sequences, in a network with no variable after its steps.

    Attributes:
        hidden_sizes: The number of states of each of the `hidden` variables.
    """

    has_hidden = True

    def __init__(
        self,
        network: Definition,
        found: Sequences,
        hidden: Sequence[str],
        table: CaseTable,
        settings: Settings,
    ) -> None:
        self._found, self._table = found, table
        self.hidden_sizes = int_array(network.shape(hidden))
        steps = [Step(network, number, (), settings) for number in distinct_steps(network)]
        self._slots = {step: template_slots(network, step.definition) for step in steps}
        bounds = pairwise(offsets_of(self.hidden_sizes))
        places = {name: np.arange(*own) for name, own in zip(hidden, bounds, strict=True)}
        self._hidden: dict[Step, dict[int, IntArray]] = {
            step: {step.own[name]: own for name, own in places.items() if name in step.own}
            for step in steps
        }
        cells = np.split(found.steps, found.offsets[1:-1])
        self._spans = {
            number: list(spans_of(steps, found.static[number], cells[number]))
            for number in np.flatnonzero(found.weights).tolist()
        }

    def run(self, requests: Sequence[Request]) -> list[Totals]:
        """Answer each request, over all the sequences."""
        return [add_totals([self._totals(n, each) for n in self._spans]) for each in requests]

    def refuse_impossible(self, values: FloatArray) -> None:
        """Name the first step that cannot follow those before it, if there is one."""
        request = Request(Measure.VALUE, values, np.empty(0))
        for number in self._spans:
            gains = np.concatenate([each.gains for each in forward(self._at(number, request))])
            if not (is_possible := gains > -np.inf).all():
                row = self._found.rows[self._found.offsets[number] + is_possible.argmin()]
                where = self._table.position(int(row))
                raise impossible_example(Origin("the sequence up to this step", where), {})

    def _at(self, number: int, request: Request) -> Iterator[Span]:
        """Yield a sequence's spans with a request's numbers in them."""
        gamma = request.gamma
        for step, cells, _ in self._spans[number]:
            hidden = self._hidden[step].items() if gamma != 1 else ()
            soft = {v: request.marginals[None, places] ** (1 - gamma) for v, places in hidden}
            parameters = request.parameters[self._slots[step]] ** gamma
            parameters[ZERO] = 0.0
            yield Span(step, cells, Numbers(parameters, soft))

    def _totals(self, number: int, request: Request) -> Totals:
        passages, weight = list(forward(self._at(number, request))), self._found.weights[number]
        counts, states = np.zeros(len(request.parameters)), np.zeros(len(request.marginals))
        log_value, entropy = float(sum(each.gains.sum() for each in passages)), 0.0
        if not log_value > -math.inf:
            return Totals(-math.inf, counts, states, 0.0)
        for passage in backward(passages) if request.measure is not Measure.VALUE else ():
            entropy += self._add(passage, request, counts, states)
        return Totals(weight * log_value, weight * counts, weight * states, weight * entropy)

    def _add(
        self, passage: Passage, request: Request, counts: FloatArray, states: FloatArray
    ) -> float:
        """Add some steps to the sums, and return their entropy if that is asked for."""
        step = passage.span.step
        is_counted = request.measure is Measure.COUNTS
        hidden = {} if is_counted and request.gamma == 1 else self._hidden[step]
        targets, places = int_array(list(hidden)), np.concatenate([int_array(), *hidden.values()])
        if is_counted:
            uses, sums = passage.counts(targets)
            np.add.at(counts, self._slots[step], uses)
            states[places] += sums
            return 0.0
        posteriors = passage.posteriors(targets)
        states[places] += posteriors.sum(axis=0)
        return -float((posteriors * np.log(np.maximum(posteriors, 1e-300))).sum())
