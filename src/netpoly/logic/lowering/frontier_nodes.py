"""The nodes of a frontier diagram, and the kernel that leads from one layer of them to the next.

A node has a field of bits for each atom of the frontier, packed into a few words. It is 0 if the
atom is *founded*, that is, reached from a clause without a body. Otherwise it has the top bit, and
a bit for each atom of the frontier through which it can still be founded. An atom is *closed* once
all of its own clauses are read, and its bit is then cleared everywhere. So the top bit alone means
false.

Where the atoms are guessed, a node is rejected as soon as a guess is wrong. Where only one matters,
the *target*, none is guessed. It stays in view, and a node forgets what cannot change its fate.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from netpoly import costs
from netpoly.arrays import Buffer, int_array, offsets_of
from netpoly.graph.interning import intern_block, new_table
from netpoly.logic.lowering.diagram import REJECT
from netpoly.logic.lowering.net import LoopRule
from netpoly.native.machine_code import Kernel

_WORD_BITS = 63  # a word is never negative, so plain Python and the kernel shift it alike
_SET, _DERIVE, _CLOSE, _STRAND, _SETTLE, _EXCUSE = range(6)
_NO_BODY = -1
_BLOCK = 256

_Step: TypeAlias = tuple[int, int, int]
"""One of those actions, the column of its atom, and a value or the column of a body."""


class Move(NamedTuple):
    """What a layer does besides reading its variable.

    Attributes:
        spent: The atoms that stay in view, but that no later clause has in its body.
        has_exits: Whether a later clause has no body.
    """

    entering: Sequence[int] = ()
    closed: Sequence[int] = ()
    leaving: Sequence[int] = ()
    spent: Sequence[int] = ()
    has_exits: bool = True


class _Packing(NamedTuple):
    """Where each column's field is.

    Attributes:
        ones: The lowest bit of every field of a word.
        sources: By word, the top bits of the atoms that later clauses read.
    """

    words: int
    false: int
    ones: int
    guesses: int
    word_of: Buffer
    shift_of: Buffer
    sources: Buffer


class _Transition(NamedTuple):
    """State `s` takes the `steps` from `offsets[s]` to `offsets[s + 1]`, three numbers each."""

    nodes: int
    states: int
    offsets: Buffer
    steps: Buffer
    before: Buffer
    after: Buffer
    successors: Buffer
    table: Buffer
    table_mask: int


class _Block(NamedTuple):
    """Nodes that take each step together. Word `w` of node `n` is `words[w * _BLOCK + n]`.

    Attributes:
        kinds: By node, REJECT once it cannot accept. `own` and `other` hold a field for each.
    """

    words: Buffer
    kinds: Buffer
    own: Buffer
    other: Buffer


def advance(packing: _Packing, move: _Transition, block: _Block) -> float:
    """Find the successors of all nodes, and return how many distinct ones there are."""
    words, states, steps, kinds = packing.words, move.states, move.steps, block.kinds
    before, after, successors, held = move.before, move.after, move.successors, block.words
    made = 0
    for first in range(0, move.nodes, _BLOCK):
        count = min(_BLOCK, move.nodes - first)
        for state in range(states):
            for word in range(words):
                for node in range(count):
                    held[word * _BLOCK + node] = before[(first + node) * words + word]
            for node in range(count):
                kinds[node] = 0
            for step in range(3 * move.offsets[state], 3 * move.offsets[state + 1], 3):
                _take(packing, block, count, steps[step], steps[step + 1], steps[step + 2])
            for word in range(words):
                for node in range(count):
                    after[(made + node) * words + word] = held[word * _BLOCK + node]
            made = intern_block(move.table, move.table_mask, after, words, made, count, kinds)
            for node in range(count):
                successors[(first + node) * states + state] = kinds[node]
    return made


def _take(
    packing: _Packing, block: _Block, count: int, action: int, column: int, operand: int
) -> None:
    """Change some nodes by one step."""
    false, own, other = packing.false, block.own, block.other
    if action == _SET:
        _fill(own, count, operand)
    elif action == _DERIVE:
        _derive(packing, block, count, column, operand)
    elif action == _CLOSE:
        _close(packing, block, count, column)
    elif action == _STRAND:
        _strand(packing, block, count)
    elif action == _SETTLE:  # an atom that the target waits for settles it, whatever else follows
        _read(packing, block, count, column, own)
        for node in range(count):
            other[node] = own[node] & (false - 1) or 2 * false - 1
        _clear(packing, block, count, other)
    else:
        _excuse(packing, block, count, column)
    if action in (_SET, _SETTLE, _EXCUSE):
        _write(packing, block, count, column, own)


def _derive(packing: _Packing, block: _Block, count: int, head: int, body: int) -> None:
    """Whatever can be founded through a head is now founded as its body is."""
    false, ones = packing.false, packing.ones
    words, kinds, own, sources = block.words, block.kinds, block.own, block.other
    if body == _NO_BODY:
        _fill(sources, count, 0)
    else:
        _read(packing, block, count, body, sources)
    if packing.guesses:
        _read(packing, block, count, head, own)
        for node in range(count):
            kinds[node] |= REJECT * ((sources[node] != false) & (own[node] == false))
    for start in range(0, packing.words * _BLOCK, _BLOCK):
        for node in range(count):
            word, source = words[start + node], sources[node]
            through = word >> head & ones
            founded = word & ~(through * (2 * false - 1))
            words[start + node] = word | through * source if source else founded


def _close(packing: _Packing, block: _Block, count: int, column: int) -> None:
    """An atom that was guessed true must not be left to wait for itself alone."""
    kinds, own, unfounded = block.kinds, block.own, packing.false | 1 << column
    if packing.guesses:
        _read(packing, block, count, column, own)
        for node in range(count):
            kinds[node] |= REJECT * (own[node] == unfounded)
    _fill(own, count, 1 << column)
    _clear(packing, block, count, own)


def _strand(packing: _Packing, block: _Block, count: int) -> None:
    """With no exit left and no founded atom to read, all the rest are false."""
    words, cleared = block.words, block.own
    _fill(cleared, count, packing.false - 1)
    for word in range(packing.words):
        sources = packing.sources[word]
        for node in range(count):
            cleared[node] *= sources & ~words[word * _BLOCK + node] == 0
    _clear(packing, block, count, cleared)


def _excuse(packing: _Packing, block: _Block, count: int, column: int) -> None:
    """Count an atom as founded that helps no other: those that it waits for are guessed true."""
    words, own, helped = block.words, block.own, block.other
    awaited = (packing.false - 1) & ~(1 << column)
    _read(packing, block, count, column, own)
    _fill(helped, count, 0)
    for word in range(packing.words):
        others = packing.ones ^ (word == packing.word_of[column]) << packing.shift_of[column]
        for node in range(count):
            helped[node] |= words[word * _BLOCK + node] >> column & others
    for node in range(count):
        own[node] *= (own[node] & awaited == 0) | (helped[node] != 0)


def _fill(fields: Buffer, count: int, value: int) -> None:
    for node in range(count):
        fields[node] = value


def _read(packing: _Packing, block: _Block, count: int, column: int, fields: Buffer) -> None:
    words, start = block.words, packing.word_of[column] * _BLOCK
    shift, whole = packing.shift_of[column], 2 * packing.false - 1
    for node in range(count):
        fields[node] = words[start + node] >> shift & whole


def _write(packing: _Packing, block: _Block, count: int, column: int, fields: Buffer) -> None:
    words, start = block.words, packing.word_of[column] * _BLOCK
    shift, whole = packing.shift_of[column], 2 * packing.false - 1
    for node in range(count):
        words[start + node] = words[start + node] & ~(whole << shift) | fields[node] << shift


def _clear(packing: _Packing, block: _Block, count: int, bits: Buffer) -> None:
    """Clear some bits, which each node has for itself, in all of its fields."""
    words, ones = block.words, packing.ones
    for start in range(0, packing.words * _BLOCK, _BLOCK):
        for node in range(count):
            words[start + node] &= ~(ones * bits[node])


_advance = Kernel(advance, compile_seconds=3)


class Frontier:
    """The distinct nodes of the current layer, for at most `width` atoms in view."""

    def __init__(self, width: int, target: int | None) -> None:
        fields = _WORD_BITS // (width + 1)
        word_of, places = np.divmod(np.arange(width), fields)
        ones = sum(1 << place * (width + 1) for place in range(fields))
        words, shifts = int(word_of[-1]) + 1, places * (width + 1)
        sources = np.zeros(words, np.int64)
        self._packing = _Packing(words, 1 << width, ones, target is None, word_of, shifts, sources)
        self._target = target
        self._nodes = np.zeros((1, words), np.int64)
        held = np.empty(words * _BLOCK, np.int64)
        self._block = _Block(held, *np.empty((3, _BLOCK), np.int64))
        self._columns: dict[int, int] = {}
        self._free = list(range(width))

    @property
    def words(self) -> int:
        """The size of the layer."""
        return self._nodes.size

    def guess(self, move: Move) -> NDArray[np.int32]:
        """Bring one atom into view, and return each node's successors if it is true and false."""
        ((_, column, pending),) = self._enter(move.entering)
        return self._move([[(_SET, column, v)] for v in (pending, self._packing.false)], move)

    def read(self, clauses: Sequence[LoopRule], size: int, move: Move) -> NDArray[np.int32]:
        """Return each node's successors in each state of the variable that some clauses test."""
        first, columns = self._enter(move.entering), self._columns
        steps = [
            ((_DERIVE, columns[head], columns[body[0]] if body else _NO_BODY), mask)
            for head, body, (_, mask) in clauses
        ]
        by_state = [[step for step, mask in steps if mask >> state & 1] for state in range(size)]
        return self._move([first + own for own in by_state], move)

    def verdict(self) -> NDArray[np.int32]:
        """Return the last layer, which reads the target. No other atom is in view by then."""
        is_founded = ~self._nodes.any(axis=1, keepdims=True)
        return np.where(is_founded == [True, False], 0, REJECT).astype(np.int32)

    def _enter(self, atoms: Iterable[int]) -> list[_Step]:
        columns = [self._columns.setdefault(atom, heapq.heappop(self._free)) for atom in atoms]
        return [(_SET, column, self._packing.false | 1 << column) for column in columns]

    def _ending(self, move: Move) -> list[_Step]:
        columns, packing = self._columns, self._packing
        steps = [(_CLOSE, columns[atom], 0) for atom in move.closed]
        for atom in move.leaving:
            steps.append((_SET, columns[atom], 0))
            heapq.heappush(self._free, columns.pop(atom))
        if self._target is None:
            return steps + [(_EXCUSE, columns[atom], 0) for atom in move.spent]
        steps += [(_SET, columns[atom], 0) for atom in move.spent if atom != self._target]
        if not move.has_exits:
            packing.sources[:] = 0
            for column in (columns[atom] for atom in columns.keys() - set(move.spent)):
                packing.sources[packing.word_of[column]] |= (
                    packing.false << packing.shift_of[column]
                )
            steps.append((_STRAND, 0, 0))
        if self._target in columns:
            steps.append((_SETTLE, columns[self._target], 0))
        return steps

    def _move(self, by_state: list[list[_Step]], move: Move) -> NDArray[np.int32]:
        last = self._ending(move)
        offsets = offsets_of([len(own) + len(last) for own in by_state])
        steps = int_array([step for own in by_state for step in own + last])
        count, words = self._nodes.shape
        successors = np.empty((count, len(by_state)), np.int32)
        after, table = np.empty((successors.size, words), np.int64), new_table(successors.size)
        arrays = offsets, steps, self._nodes, after, successors, table
        transition = _Transition(count, len(by_state), *arrays, len(table) - 1)
        seconds = costs.INTERPRETED_STEP_SECONDS * (after.size + count * len(steps))
        self._nodes = after[: int(_advance.run(seconds, self._packing, transition, self._block))]
        return successors
