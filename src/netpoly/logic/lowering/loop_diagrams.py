"""Cycles as potentials, by way of layered diagrams. Equal cycles are worked out once."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from functools import partial
from math import prod

from netpoly import costs
from netpoly.logic.lowering.diagram import (
    Layer,
    Potential,
    add_potentials,
    marginals_of,
    potentials_of,
)
from netpoly.logic.lowering.frontier import frontier_diagram
from netpoly.logic.lowering.net import CONSTANT, Loop, LoopRule, Net, Selection, parents_of
from netpoly.logic.lowering.truth_table import truth_table_diagram
from netpoly.logic.lowering.unfolding import is_linear
from netpoly.memo import Memo


class LoopDiagrams:
    """Remembers the last few shapes of cycle, such as those of the slices of a model of time.

    Attributes:
        works: What each sweep and each search for its order has cost.
    """

    def __init__(self, net: Net, memory: int) -> None:
        self._net, self._memory = net, memory
        self.works: list[float] = []
        self._layers: Memo[list[Layer]] = Memo()
        self._potentials: Memo[list[Potential]] = Memo()

    def add(
        self,
        loop: Loop,
        live: Container[int],
        private: Callable[[int], list[float] | None],
        apart: bool,
    ) -> bool:
        """Give a loop's live atoms their distribution, and return whether that was feasible.

        With `apart`, each may get just its own.
        """
        net = self._net
        variables = list(dict.fromkeys([CONSTANT, *loop.variables, *parents_of(loop)]))
        numbers = {variable: number for number, variable in enumerate(variables)}
        shape = Loop(
            tuple(map(numbers.__getitem__, loop.variables)),
            tuple([LoopRule(h, body, (numbers[v], mask)) for h, body, (v, mask) in loop.clauses]),
        )
        sizes = tuple([net.sizes[variable] for variable in variables])
        weights = {numbers[v]: tuple(own) for v in parents_of(loop) if (own := private(v))}
        weights |= {numbers[v]: (1.0, 1.0) for v in loop.variables if v not in live}
        weights[CONSTANT] = (1.0,)
        outputs = tuple([atom for atom, variable in enumerate(loop.variables) if variable in live])
        sweep = shape, sizes, outputs
        layers = self._layers.get(sweep, lambda: self._diagram(*sweep) or [])
        if not layers:
            return False
        is_closed = all(numbers[variable] in weights for variable in parents_of(loop))
        if apart and is_closed and (marginals := marginals_of(layers, weights)):
            for number, sides in marginals.items():
                net.definitions[variables[number]] = Selection((), tuple(map(net.slot, sides)))
            return True
        key = sweep, tuple(weights.items())
        potentials = self._potentials.get(
            key, lambda: potentials_of(layers, weights, self._memory) or []
        )
        if potentials:
            add_potentials(net, potentials, variables)
            for variable in loop.variables:
                net.definitions[variable] = None
        return bool(potentials)

    def _diagram(
        self, loop: Loop, sizes: Sequence[int], outputs: Sequence[int]
    ) -> list[Layer] | None:
        table = partial(truth_table_diagram, loop, sizes, outputs, self._memory)
        if not is_linear(loop.clauses):
            return table()
        is_alone = len(outputs) == 1 and all(outputs[0] not in c.body for c in loop.clauses)
        target = outputs[0] if is_alone else None
        sweep = partial(frontier_diagram, loop, sizes, target, self.works.append)
        inputs = [sizes[variable] for variable in parents_of(loop)]
        is_shared = len(loop.clauses) > costs.CLAUSES_PER_SHARED_INPUT * len(inputs)
        if is_shared and prod(inputs) <= costs.MOST_TRUTH_CASES:
            brief = min(costs.SWEEP_BYTES_PER_CASE * prod(inputs), self._memory)
            return sweep(brief) or table() or sweep(self._memory)
        return sweep(self._memory) or table()
