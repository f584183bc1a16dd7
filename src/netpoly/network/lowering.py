"""A network as a graph: one slot for each number, and one distribution for each row."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count, pairwise, takewhile
from typing import TYPE_CHECKING

import numpy as np

from netpoly.arrays import IntArray, int_array
from netpoly.graph import ONE, Factor, Gate, Graph, Literal, Lowered, Table
from netpoly.graph.factors import certain_slots
from netpoly.network.checked import CheckedNetwork
from netpoly.network.checks import configuration
from netpoly.network.nodes import (
    Decision,
    Deterministic,
    Earlier,
    NoisyMax,
    Potential,
    split_causes,
)
from netpoly.network.timeline import at_step

if TYPE_CHECKING:
    from fractions import Fraction


class LoweredNetwork(Lowered):
    """The graph numbers the variables as they were declared, and lists factors parents first.

    Slots are the same under every intervention: those of a forced variable just go unused.

    Attributes:
        auxiliary: The unnamed variables, one for each cause of a noisy-max node. They are no
            part of a world of the network, so an explanation must sum them out.
    """

    def __init__(self, definition: CheckedNetwork, forced: Mapping[str, int]) -> None:
        self.definition = definition
        self.forced = forced
        self.variables = {name: number for number, name in enumerate(definition.variables)}
        self.unset = tuple(name for name in definition.decisions if name not in forced)
        self.evidence = {}
        self.spell = partial(spelt, definition.display_names)
        self._starts: list[int] = definition.starts.tolist()
        self._sizes = list(definition.shape(definition.variables))
        factors = self._lower_potentials() if definition.markov else self._lower_nodes()
        self.auxiliary = tuple(range(len(self.variables), len(self._sizes)))
        self.graph = Graph(
            int_array(self._sizes), tuple(factors), definition.parameters, definition.distributions
        )

    def with_numbers_of(self, definition: CheckedNetwork) -> LoweredNetwork:
        """Return the lowering of a network that differs from this one only in its numbers."""
        twin = object.__new__(LoweredNetwork)
        graph = self.graph.with_parameters(definition.parameters)
        vars(twin).update(vars(self), definition=definition, graph=graph)
        return twin

    def _numbers(self, *names: str) -> tuple[int, ...]:
        return tuple([self.variables[name] for name in names])

    def _lower_potentials(self) -> list[Factor]:
        pairs = zip(self.definition.potentials, self._slots(), strict=True)
        return [Table(self._numbers(*potential.scope), slots, False) for potential, slots in pairs]

    def _slots(self) -> list[IntArray]:
        """Return those of each factor that has parameters."""
        starts = self._starts
        every, spans = (
            np.arange(starts[-1]),
            zip(self.definition.weighted, pairwise(starts), strict=True),
        )
        return [every[start:end].reshape(factor.values.shape) for factor, (start, end) in spans]

    def _lower_nodes(self) -> list[Factor]:
        indices = self.definition.weighted_index
        slots = self._slots()
        factors: list[Factor] = []
        for name in self.definition.order:
            node = self.definition.nodes[name]
            scope = self._numbers(*node.parents, name)
            size = self._sizes[scope[-1]]
            if name in self.forced:
                factors.append(Table(scope[-1:], certain_slots(self.forced[name], size)))
            elif isinstance(node, Decision | Earlier):
                factors.append(Table(scope[-1:], np.full(size, ONE), conditional=False))
            elif isinstance(node, Deterministic):
                factors.append(Table(scope, certain_slots(node.outcomes, size)))
            elif isinstance(node, NoisyMax):
                factors += self._lower_noisy_max(scope, slots[indices[name]], node.absent)
            else:
                factors.append(Table(scope, slots[indices[name]]))
        return factors

    def _lower_noisy_max(
        self, scope: tuple[int, ...], slots: IntArray, absent: Sequence[int]
    ) -> list[Factor]:
        """Draw an effect for each cause; the strongest is the lowest state, hence a conjunction."""
        *parents, child = scope
        size = self._sizes[child]
        sizes = [self._sizes[parent] for parent in parents]
        tables = split_causes(slots, sizes, absent, certain_slots(size - 1, size))
        effects = range(len(self._sizes), len(self._sizes) + len(tables))
        self._sizes += [size] * len(tables)
        scopes = [*zip(parents, effects, strict=False), (effects[-1],)]
        levels = tuple(range(size))
        gate = Gate(child, tuple(Literal(effect, levels) for effect in effects), conjunction=True)
        return [*map(Table, scopes, tables), gate]

    def resolve(self, name: str) -> str:
        # A UAI file's variables are named by numbers, which Python users pass as such.
        return name if name in self.variables else self.definition.resolve(str(name))

    def states(self, name: str) -> tuple[str, ...]:
        return self.definition.variables[name].states

    def answers(self, query: Sequence[str] | None, observed: Sequence[str]) -> list[str]:
        if query is not None:
            return list(dict.fromkeys(key for name in query for key in self._steps_or_one(name)))
        known = set(observed)
        return [n for n in self.variables if n not in known] if known else list(self.variables)

    def _steps_or_one(self, name: str) -> list[str]:
        """Where there is no variable X, it stands for `X[0]`, `X[1]` and so on."""
        if name in self.variables:
            return [name]
        steps = (at_step(name, step) for step in count())
        return list(takewhile(self.variables.__contains__, steps)) or [self.resolve(name)]

    def parents(self, name: str) -> tuple[str, ...]:
        return () if name in self.forced else self.definition.parents(name)

    def describe_parameter(self, slot: int) -> dict[str, object] | None:
        starts, variables = self._starts, self.definition.variables
        if (index := bisect_right(starts, slot) - 1) < 0:
            return None
        factor, entry = self.definition.weighted[index], slot - starts[index]
        if isinstance(factor, Potential):
            return {"potential": index, "given": configuration(factor.scope, entry, variables)}
        if factor.child in self.forced and not factor.tied:
            return None
        states = variables[factor.child].states
        row, state = divmod(entry, len(states))
        condition = self.definition.given(factor, row)
        return {"variable": factor.child, "state": states[state], "given": condition}

    def exact_parameters(self) -> list[Fraction]:
        from fractions import Fraction

        # A double prints as the shortest decimal that names it: the one written, up to 15 digits.
        exact = [Fraction(0), Fraction(1)]
        for factor in self.definition.weighted:
            exact += [Fraction(str(value)) for value in factor.values.ravel().tolist()]
        for start, end in pairwise(self.definition.distributions.tolist()):
            total = sum(exact[start:end])
            if total != 1:
                exact[start:end] = [value / total for value in exact[start:end]]
        return exact


def spelt(display_names: Mapping[str, str], written: str) -> str:
    """Return the name that a display name stands for, and any other text as it is."""
    return display_names.get(written, written)
