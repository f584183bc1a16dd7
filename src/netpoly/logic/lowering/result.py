"""What lowering returns: a graph, and where the ground program's parts are in it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from netpoly.arrays import StateArray
from netpoly.graph import ONE, Graph, Literal
from netpoly.logic.ground_program import Distribution
from netpoly.logic.lowering.choices import outcome_probabilities

STATES = ("true", "false")
"""The states of an atom's variable, in order."""


class Draw(NamedTuple):
    """Where every literal of `guard` is true, a choice fires with outcome `outcomes[state]`.

    Choices whose bodies exclude each other may share their variable.
    """

    variable: int
    outcomes: tuple[int, ...]
    guard: tuple[Literal, ...]


@dataclass(frozen=True, eq=False)
class GroundGraph:
    """A lowered ground program. Only `graph` and `variables` have a meaning without `worlds`.

    Attributes:
        variables: For each wanted atom, a variable of its own with the states STATES.
        choices: The ground choices that can fire.
        masks: For the atoms that share a variable instead, a bit for each state in which they hold.
        sweep_work: What went into the sweeps of its cycles.
    """

    graph: Graph
    variables: Mapping[int, int]
    choices: Mapping[int, Draw]
    distributions: Sequence[Distribution]
    masks: Mapping[int, int] = field(default_factory=dict)
    sweep_work: float = 0.0

    def slots(self, distribution: int) -> range:
        """Return the slot of each outcome of a distribution: no head, then the heads."""
        return range(*self.graph.distributions[distribution : distribution + 2].tolist())

    def outcome_of(self, slot: int) -> tuple[int, int] | None:
        """Return the distribution and outcome that a slot holds, or None for a constant."""
        if slot <= ONE:
            return None
        distribution = int(np.searchsorted(self.graph.distributions, slot, side="right")) - 1
        return distribution, slot - int(self.graph.distributions[distribution])

    def exact_parameters(self) -> list[Fraction]:
        """Return the value of every slot as a fraction, a float counting as its decimals."""
        parameters = [Fraction(0), Fraction(1)]
        for distribution in self.distributions:
            heads = [Fraction(str(p)) for p in distribution.probabilities]
            is_exhaustive = outcome_probabilities(distribution.probabilities)[0] == 0
            total = sum(heads, Fraction(0)) if is_exhaustive else Fraction(1)
            parameters += [1 - sum(heads) / total, *(p / total for p in heads)]
        return parameters

    def fired(self, assignment: StateArray | Sequence[int]) -> dict[int, int]:
        """Return the outcome of each choice that fires, given a state for every variable."""
        return {
            choice: draw.outcomes[assignment[draw.variable]]
            for choice, draw in sorted(self.choices.items())
            if all(literal.levels[assignment[literal.variable]] for literal in draw.guard)
        }
