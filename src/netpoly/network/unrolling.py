"""A dynamic network written out for some steps, as an ordinary one whose steps share tables."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral

import numpy as np

from netpoly import limits
from netpoly.arrays import IntArray, int_array, ranges
from netpoly.collector import paused
from netpoly.errors import LimitExceeded, wrong_kind
from netpoly.graph import ONE, ZERO
from netpoly.network.definition import Definition
from netpoly.network.nodes import Conditional, Node, NoisyMax, Part, Utility, Variable
from netpoly.network.timeline import Timeline, at_step

_GAP = 150  # between the drawings of two steps


def unroll(network: Definition, steps: int | None) -> Definition:
    """Return the static variables, then those of each step in turn, then the final ones."""
    timeline = network.require_timeline()
    if steps is None or isinstance(steps, bool) or not isinstance(steps, Integral) or steps < 1:
        raise wrong_kind("the number of steps", "a whole number, 1 or more", steps)
    _check_size(network, timeline, steps)
    with paused():
        return _unrolled(network, timeline, steps)


def _unrolled(network: Definition, timeline: Timeline, steps: int) -> Definition:
    copier = Copier(network)
    places = [
        *((name, 0) for name in timeline.static),
        *((name, step) for step in range(steps) for name in timeline.repeated),
        *((name, steps - 1) for name in timeline.final),
    ]
    parts: list[Part] = [copier.node(name, step) for name, step in places]
    for utility in network.utilities.values():
        parts += copier.utilities(utility, steps)
    unrolled = Definition([copier.variable(*place) for place in places], parts, network.name)
    for name in list(unrolled.placeholders)[:1]:  # a refusal names the first
        unrolled.placeholders[name] = next(filter(None, network.placeholders.values()), None)
    return unrolled


def template_slots(network: Definition, unrolled: Definition) -> IntArray:
    """Return, for each slot of an unrolled network, the dynamic network's slot that it copies."""
    first = {id(f.values): s for f, s in zip(network.weighted, network.starts, strict=False)}
    starts = int_array([first[id(factor.values)] for factor in unrolled.weighted])
    return np.concatenate([[ZERO, ONE], ranges(starts, np.diff(unrolled.starts))])


def _check_size(network: Definition, timeline: Timeline, steps: int) -> None:
    nodes = (network.nodes[name] for name in timeline.repeated)
    entries = sum(node.values.size for node in nodes if isinstance(node, Conditional | NoisyMax))
    for each, what, limit in (
        (len(timeline.repeated), "variables", limits.MAX_UNROLLED_VARIABLES),
        (entries, "table entries", limits.MAX_NETWORK_ENTRIES),
    ):
        if each * steps > limit:
            raise LimitExceeded(
                f"{steps} steps have {each * steps} {what}, over the limit of {limit}"
            )


class Copier:
    """Makes the parts that a dynamic network has at any one step."""

    def __init__(self, network: Definition) -> None:
        self._network, self._timeline = network, network.require_timeline()
        variables = (network.variables[name] for name in self._timeline.repeated)
        across = [variable.position[0] for variable in variables if variable.position] or [0]
        self._width = max(across) - min(across) + _GAP

    def name(self, parent: str, step: int) -> str:
        """Return the unrolled name of a variable or a stand-in, as seen from a step."""
        source, lag = self._timeline.source(parent)
        return at_step(source, step - lag) if source in self._timeline.repeated else source

    def variable(self, name: str, step: int) -> Variable:
        """Return a variable at a step."""
        _, states, label, position, repeats = self._network.variables[name]
        label = at_step(label, step) if label and repeats else label
        return Variable(self.name(name, step), states, label, self._moved(position, step))

    def node(self, name: str, step: int) -> Node:
        """Return a variable's node at a step. An early decision sees only the steps there are."""
        timeline = self._timeline
        repeats = name in timeline.repeated
        node = self._network.nodes[timeline.table_at(name, step) if repeats else name]
        parents = tuple([self.name(p, step) for p in node.parents if timeline.source(p)[1] <= step])
        if repeats and isinstance(node, Conditional | NoisyMax):
            return node._replace(child=at_step(name, step), parents=parents, tied=True)
        return node._replace(child=self.name(name, step), parents=parents)

    def utilities(self, utility: Utility, steps: int) -> Iterator[Utility]:
        """Yield a utility for each step that has its parents, or once if none of them repeats."""
        name, parents, values, label, position = utility
        if not any(self._network.variables[parent].repeats for parent in parents):
            yield utility
            return
        for step in range(self._timeline.longest_lag(parents), steps):
            yield Utility(
                at_step(name, step),
                tuple([self.name(parent, step) for parent in parents]),
                values,
                label and at_step(label, step),
                self._moved(position, step),
            )

    def _moved(self, position: tuple[float, float] | None, step: int) -> tuple[float, float] | None:
        return position and (position[0] + step * self._width, position[1])
