"""A model as independent draws and the gates that read them: what decision diagrams are built from.

A *signal* is an outcome of a draw or a gate. A *literal* is twice a signal, plus one if negated.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from netpoly.arrays import BoolArray, FloatArray, IntArray, int_array, offsets_of

AND, OR = -1, -2


@dataclass(frozen=True, eq=False)
class Netlist:
    """Gates may form cycles without negation, which mean their least fixed point.

    Attributes:
        sizes: The number of outcomes of each draw.
        slots: The weight of every outcome, draw after draw, as a slot of `parameters`.
        is_counted: By draw, whether its weights matter even where no gate heeds it. Those of the
            others sum to one.
        kinds: By signal: AND, OR, or the place of an outcome in `slots`.
        inputs: The literals that signal `s` reads, from `offsets[s]` to `offsets[s + 1]`.
    """

    sizes: IntArray
    slots: IntArray
    parameters: FloatArray
    is_counted: BoolArray
    kinds: IntArray
    offsets: IntArray
    inputs: IntArray

    @cached_property
    def first_outcomes(self) -> IntArray:
        """Where each draw starts in `slots`, and then where the last one ends."""
        return offsets_of(self.sizes)

    @cached_property
    def widest(self) -> int:
        """The most inputs of a gate, and at least one."""
        return int(np.diff(self.offsets).max(initial=1))

    @cached_property
    def draws(self) -> IntArray:
        """By signal, the draw of which it is an outcome, or -1."""
        owners = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return np.append(owners, [-1, -1])[self.kinds]

    def with_likelihoods(self, literals: IntArray, weights: FloatArray) -> tuple[Netlist, IntArray]:
        """Weigh the worlds in which each literal holds and fails, by a row of `weights`.

        Each gets a draw of two outcomes. The returned literals say that the draws agree with them.
        """
        added = np.arange(weights.size)
        longer = replace(
            self,
            sizes=np.append(self.sizes, np.full(len(literals), 2)),
            slots=np.append(self.slots, len(self.parameters) + added),
            parameters=np.append(self.parameters, weights),
            is_counted=np.append(self.is_counted, np.ones(len(literals), np.bool_)),
            kinds=np.append(self.kinds, len(self.slots) + added),
            offsets=np.append(self.offsets, np.full(weights.size, len(self.inputs))),
        )
        denied = np.column_stack([literals ^ 1, literals]).ravel()
        pairs = np.column_stack([2 * (len(self.kinds) + added), denied])
        longer, conflicts = longer.with_conjunctions(pairs)
        return longer, conflicts ^ 1

    def assuming(self, literals: IntArray) -> Netlist:
        """Return gates that agree with these wherever some literals hold.

        The facts among those, which are at most two gates above the draws, are read as constants.
        """
        signals, read = len(self.kinds), self.inputs >> 1
        readers, is_derived = np.repeat(np.arange(signals), np.diff(self.offsets)), self.kinds < 0
        for _ in range(2):
            is_derived = np.bincount(readers[is_derived[read]], minlength=signals) > 0
        facts = literals[~is_derived[literals >> 1]]
        longer, (true,) = self.with_conjunctions([[]])
        meanings = np.arange(2 * signals)
        meanings[facts], meanings[facts ^ 1] = true, true ^ 1
        return replace(longer, inputs=meanings[self.inputs])

    def with_conjunctions(self, literals: ArrayLike) -> tuple[Netlist, IntArray]:
        """Add a gate for each row of some literals, and return their own literals too."""
        rows = int_array(literals)
        added = np.arange(len(rows))
        longer = replace(
            self,
            kinds=np.append(self.kinds, np.full(len(rows), AND)),
            offsets=np.append(self.offsets, len(self.inputs) + rows.shape[1] * (added + 1)),
            inputs=np.append(self.inputs, rows),
        )
        return longer, 2 * (len(self.kinds) + added)
