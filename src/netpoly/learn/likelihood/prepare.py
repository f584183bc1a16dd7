"""From groups of examples to the least work that gives the same likelihood and counts."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from netpoly import costs
from netpoly.arrays import FloatArray, IntArray, distinct, int_array, offsets_of, ranges
from netpoly.graph import ONE, UNOBSERVED, ZERO, Gate, Graph
from netpoly.graph.factors import with_slots
from netpoly.learn.likelihood.expectation import GraphRows, Request, Totals
from netpoly.learn.likelihood.pieces import Piece, components, prune, side_by_side, slots_used
from netpoly.learn.likelihood.problem import Group
from netpoly.learn.slots import LOCAL


class Counted:
    """The factors whose every use the data shows. Their counts never change."""

    def __init__(self, counts: FloatArray, constants: FloatArray) -> None:
        self._counts = counts[: len(counts) - len(constants)]
        self._used = np.flatnonzero(self._counts)
        self._constant = float((counts[len(self._counts) :] * np.log(constants)).sum())

    def run(self, requests: Sequence[Request]) -> list[Totals]:
        """Answer as an Evaluator does."""
        return [self._answer(request) for request in requests]

    def _answer(self, request: Request) -> Totals:
        with np.errstate(divide="ignore"):
            terms = self._counts[self._used] * np.log(request.parameters[self._used])
        log_value = request.gamma * (float(terms.sum()) + self._constant)
        return Totals(log_value, self._counts, np.zeros(len(request.marginals)), 0.0)


def prepare(groups: Sequence[Group], slot_count: int) -> tuple[Counted, list[GraphRows], IntArray]:
    """Prune, count what is complete, split the rest, and merge equal shapes and equal rows.

    Returns the counted factors, the rest, and the number of states of each hidden variable.
    """
    slots = _Slots(slot_count)
    numberings = [slots.of(group) for group in groups]
    counts = np.zeros(slot_count + len(slots.constants))
    shapes: dict[Hashable, list[Piece]] = {}
    sizes = {name: g.graph.sizes[variable] for g in groups for variable, name in g.hidden.items()}
    hidden_sizes = int_array(list(sizes.values()))
    places = dict(zip(sizes, offsets_of(hidden_sizes).tolist(), strict=False))
    for group, numbering in zip(groups, numberings, strict=True):
        for piece in _pieces(group, numbering, places):
            complete, connected = components(piece)
            for factor in complete:
                np.add.at(counts, slots_used(piece, factor), piece.weights)
            for component in connected:
                shapes.setdefault(component.shape(), []).append(component)
    parts = [slots.part(piece) for piece in _arranged(shapes.values())]
    return Counted(counts, np.array(list(slots.constants))), parts, hidden_sizes


class _Slots:
    """Numbers the problem's slots, and after them each distinct value that is not learned."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.constants: dict[float, int] = {}

    def of(self, group: Group) -> IntArray:
        numbering = group.slots.copy()
        local = np.flatnonzero(numbering == LOCAL)
        numbering[local] = [self._constant(v) for v in group.graph.parameters[local].tolist()]
        numbering[[ZERO, ONE]] = ZERO, ONE
        return numbering

    def _constant(self, value: float) -> int:
        if value in (0, 1):
            return ONE if value else ZERO
        return self.constants.setdefault(value, self.count + len(self.constants))

    def part(self, piece: Piece) -> GraphRows:
        """Give a piece a parameter vector of its own, with just the slots that it uses."""
        slots = [factor.slots for factor in piece.factors if not isinstance(factor, Gate)]
        used = distinct(np.concatenate([[ZERO, ONE], *slots], axis=None))
        numbering = np.empty(used[-1] + 1, dtype=np.int64)
        numbering[used] = np.arange(len(used))
        learned = used < self.count
        values = np.full(len(used), 0.5)  # each pass brings the values of the learned slots
        values[[ZERO, ONE]] = 0, 1
        values[~learned] = np.array(list(self.constants))[used[~learned] - self.count]
        factors = tuple(with_slots(factor, numbering) for factor in piece.factors)
        graph = Graph(int_array(piece.sizes), factors, values, int_array())
        hidden = int_array(list(piece.hidden))
        states = ranges(int_array(list(piece.hidden.values())), graph.sizes[hidden])
        slot_map = np.where(learned, used, LOCAL)
        return GraphRows(graph, slot_map, piece.evidence, piece.weights, hidden, states)


def _pieces(group: Group, numbering: IntArray, places: Mapping[Hashable, int]) -> Iterator[Piece]:
    """Yield a group, pruned. Rows that observe everything come apart, since they need no pass."""
    factors = [with_slots(factor, numbering) for factor in group.graph.factors]
    hidden = {variable: places[name] for variable, name in group.hidden.items()}
    piece = Piece(group.graph.sizes.tolist(), factors, group.evidence, group.weights, hidden)
    if not group.weights.all():
        piece = piece.take(np.flatnonzero(group.weights))
    if not len(piece.weights):
        return
    piece = prune(piece.with_rows(piece.evidence.states, piece.weights), group.prune_by_row)
    piece = piece.restricted(piece.factors)
    complete = (piece.evidence.states != UNOBSERVED).all(axis=1)
    if len(piece.columns) == len(piece.sizes) and complete.any() and not complete.all():
        yield piece.take(np.flatnonzero(complete))
        yield piece.take(np.flatnonzero(~complete))
    else:
        yield piece


def _arranged(shapes: Iterable[list[Piece]]) -> Iterator[Piece]:
    """Yield one piece for each shape, but join those that are too small to be worth a pass each."""
    small: dict[bytes, list[Piece]] = {}
    for instances in shapes:
        states = np.hstack([piece.evidence.states.T for piece in instances]).T
        merged = instances[0].with_rows(states, np.concatenate([p.weights for p in instances]))
        if _cost(merged) > costs.LARGE_PIECE_ENTRIES or costs.PASS_ENTRIES + _cost(merged) < sum(
            map(_cost, instances)
        ):
            yield merged
        else:
            for piece in instances:
                small.setdefault(piece.weights.tobytes(), []).append(piece)
    for pieces in small.values():
        for pack in _packs(pieces):
            joined = side_by_side(pack)
            yield joined.with_rows(joined.evidence.states, joined.weights)


def _cost(piece: Piece) -> int:
    return piece.entries * max(len(piece.weights), costs.LEAST_PASS_ROWS)


def _packs(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    pack: list[Piece] = []
    variables = 0
    for piece in pieces:
        if pack and variables + len(piece.sizes) > costs.PACKED_VARIABLES:
            yield pack
            pack, variables = [], 0
        pack.append(piece)
        variables += len(piece.sizes)
    yield pack
