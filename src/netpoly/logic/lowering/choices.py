"""The slots of a program's distributions, and the variables of its ground choices."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from netpoly import costs, limits
from netpoly.errors import LimitExceeded
from netpoly.graph import ZERO
from netpoly.logic.ground_program import GroundProgram
from netpoly.logic.lowering.net import FALSE, Cube, Net, Selection, Test

IMPOSSIBLE = -1
"""The outcome of a choice in a state that its variable cannot take while the choice fires."""


def outcome_probabilities(heads: Sequence[Fraction | float]) -> list[float]:
    """Return the probability of choosing no head and of each head, summing to one."""
    if len(heads) == 1 and type(head := heads[0]) is float and head <= 1:
        return [1 - head, head]
    if len(heads) == 1 and type(head) is Fraction:
        numerator, denominator = head.as_integer_ratio()
        denominator = max(numerator, denominator)
        return [(denominator - numerator) / denominator, numerator / denominator]
    if all(isinstance(head, Fraction) for head in heads):
        rest = float(1 - sum(heads))
    else:
        rest = math.fsum([1.0, *(-float(head) for head in heads)])
        if len(heads) > 1 and rest < sys.float_info.epsilon:  # the rounding of 0.1 + 0.2 + 0.7
            rest = min(rest, 0.0)
    total = 1 - min(rest, 0.0)
    return [max(rest, 0.0), *(float(head) / total for head in heads)]


class Site(NamedTuple):
    """Where `guard` holds, a ground choice has the outcome `outcomes[state]` of `variable`."""

    variable: int
    outcomes: tuple[int, ...]
    guard: Cube


class Choices:
    """Gives ground choices their variables.

    With `worlds`, every outcome of every distribution has a slot of its own, in order.
    Without, slots are made as needed and impossible outcomes are left out.
    """

    def __init__(self, net: Net, program: GroundProgram, *, worlds: bool) -> None:
        self.net = net
        self.program = program
        self.worlds = worlds
        self.sites: dict[int, Site] = {}
        self.starts: list[int] = []
        self._slots: dict[int, tuple[int, ...]] = {}
        if worlds and program.distributions:
            for distribution in program.distributions:
                self.starts.append(len(net.parameters))
                net.parameters.extend(outcome_probabilities(distribution.probabilities))
            self.starts.append(len(net.parameters))

    def slots(self, distribution: int) -> tuple[int, ...]:
        """Return the slot of each outcome of a distribution."""
        slots = self._slots.get(distribution)
        if slots is None:
            written = self.program.distributions[distribution]
            if len(written.probabilities) >= limits.MAX_STATES:
                raise LimitExceeded(
                    f"a clause has {len(written.probabilities):,} heads, over the limit of "
                    f"{limits.MAX_STATES - 1:,}",
                    written.position,
                )
            if self.worlds:
                slots = tuple(range(self.starts[distribution], self.starts[distribution + 1]))
            else:
                slots = tuple(map(self.net.slot, outcome_probabilities(written.probabilities)))
            self._slots[distribution] = slots
        return slots

    def add(self, choice: int, guard: Cube = ()) -> None:
        """Give a choice a variable of its own, which picks a head only where `guard` holds."""
        slots = self.slots(self.program.choices[choice].distribution)
        if len(guard) > 1 and math.prod(self.net.sizes[v] for v, _ in guard) > costs.GUARD_CELLS:
            # Two at a time, so that guards share their beginnings. The rest is inlined again.
            guard = (reduce(lambda *pair: self.net.conjoin(pair), guard),)
        # No head comes last, so that the variable of a single head can stand for its atom.
        outcomes = [outcome for outcome in range(1, len(slots)) if slots[outcome] != ZERO]
        if guard or slots[0] != ZERO:
            outcomes.append(0)
        variable = self.net.add(
            len(outcomes), Selection(guard, tuple([slots[o] for o in outcomes]))
        )
        self.sites[choice] = Site(variable, tuple(outcomes), guard)

    def guard(self, choice: int, test: Test) -> None:
        """With `worlds`, make a choice that has no guard yet fire only where a test holds."""
        variable, outcomes, _ = self.sites[choice]
        guard = self.net.cube([self.net.apart_from(variable, test)])
        if guard is None:
            never = self.net.add(2)
            self.net.equate(never, FALSE)
            guard = ((never, 1),)
        slots = self.slots(self.program.choices[choice].distribution)
        self.net.definitions[variable] = Selection(guard, tuple([slots[o] for o in outcomes]))
        self.sites[choice] = Site(variable, outcomes, guard)

    def chose(self, choice: int, outcome: int) -> Test:
        """Return the test that a choice with a variable of its own has some outcome."""
        variable, outcomes, _ = self.sites[choice]
        if outcomes[outcome - 1 : outcome] == (outcome,):  # as in a clause with no impossible head
            return self.net.test(variable, 1 << outcome - 1)
        if outcome not in outcomes:
            return FALSE
        return self.net.test(variable, 1 << outcomes.index(outcome))
