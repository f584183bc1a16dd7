"""Kernels over *rows*: `words` integers for each signal of a netlist, with a bit for each world.

They draw a choice by comparing random bits with its probability's binary digits, and take the rules
by components. A cycle is repeated from nothing until no bit changes, and one through negation by
the alternating fixed point.
"""

from __future__ import annotations

from typing import NamedTuple

from netpoly.arrays import Buffer
from netpoly.graph.netlist import OR

DIGITS = 64
"""The binary digits of a chance that count. A word of worlds seldom needs more than ten."""

SOLVED, PAUSED = -1, -2
ROWS, _COMPONENT, _FRONT, _WAITING = range(4)
_UPDATE_ROWS = 12  # the rest of a gate's update takes as long as reading so many


class Outcomes(NamedTuple):
    """The outcomes of some draws, draw after draw.

    Attributes:
        rows: The row of each.
        rests: The row of the last outcome of its draw, which keeps the worlds that are left.
        chances: Its probability in the worlds that the earlier outcomes leave.
    """

    length: int
    words: int
    rows: Buffer
    rests: Buffer
    chances: Buffer
    undecided: Buffer


def draw(outcomes: Outcomes, bits: Buffer, start: int, random: Buffer, supply: int) -> float:
    """Fill the rows of outcomes. Return the one at which to go on, if the random words run low."""
    words, used = outcomes.words, 0
    for outcome in range(start, outcomes.length):
        if used + DIGITS * words > supply:
            return outcome
        row, rest = outcomes.rows[outcome] * words, outcomes.rests[outcome] * words
        if outcome == 0 or outcomes.rests[outcome] != outcomes.rests[outcome - 1]:
            _fill(bits, rest, words, -1)
        if row != rest:
            used = _take(outcomes, bits, row, rest, outcomes.chances[outcome], random, used)
    return outcomes.length


def _take(
    outcomes: Outcomes, bits: Buffer, row: int, rest: int, chance: float, random: Buffer, used: int
) -> int:
    """Move each world from `rest` to `row` with some chance, and return the random words used.

    Each world compares a uniform number with the chance, digit by digit, until they differ.
    """
    words, undecided = outcomes.words, outcomes.undecided
    for word in range(words):
        bits[row + word], undecided[word] = 0, bits[rest + word]
    for _ in range(DIGITS):
        chance *= 2.0
        digit, left = -int(chance >= 1.0), 0
        chance += digit
        for word in range(words):
            differs = undecided[word] & random[used + word]
            bits[row + word] |= differs & digit
            undecided[word] ^= differs
            left |= undecided[word]
        used += words
        if left == 0 or chance == 0.0:
            break
    for word in range(words):
        bits[rest + word] ^= bits[row + word]
    return used


class Gates(NamedTuple):
    """The gates of a netlist by strong component, each component after those that it reads.

    A gate that is negated on its own cycle has two more rows: what the negations read, and then
    what they read before that.

    Attributes:
        borders: Where each component starts in the `schedule`; likewise `negated_borders`.
        first_assumed: The first of those further rows, which are in the order of `negated`.
        readers: The gates of its own component that read each signal, from `reader_offsets`.
        progress: Zeros at first. It has the ROWS read, and where to go on.
    """

    components: int
    words: int
    first_assumed: int
    schedule: Buffer
    borders: Buffer
    negated: Buffer
    negated_borders: Buffer
    kinds: Buffer
    offsets: Buffer
    inputs: Buffer
    reader_offsets: Buffer
    readers: Buffer
    queue: Buffer
    is_queued: Buffer
    conjunction: Buffer
    progress: Buffer


def solve(gates: Gates, bits: Buffer, pause: int) -> float:
    """Go on filling the rows of gates with each world's well-founded model.

    Return SOLVED, a signal that some world leaves undefined, or PAUSED once `pause` ROWS are met.
    """
    progress = gates.progress
    for component in range(progress[_COMPONENT], gates.components):
        progress[_COMPONENT] = component
        if gates.borders[component + 1] - gates.borders[component] == 1:
            _update(gates, bits, gates.schedule[gates.borders[component]])
            continue
        result = _alternate(gates, bits, component, pause)
        if result != SOLVED:
            return result
    return SOLVED


def _alternate(gates: Gates, bits: Buffer, component: int, pause: int) -> int:
    """Let negations read the last least model, which is too small and too large by turns."""
    words = gates.words
    first, end = gates.negated_borders[component], gates.negated_borders[component + 1]
    if gates.progress[_WAITING] == 0:
        _fill(bits, (gates.first_assumed + 2 * first) * words, 2 * (end - first) * words, 0)
    result, moved = 0, 1
    while result != SOLVED and moved != 0:
        _least_model(gates, bits, gates.borders[component], gates.borders[component + 1], pause)
        if gates.progress[_WAITING]:
            return PAUSED
        result, moved = SOLVED, 0
        for place in range(first, end):
            row, assumed = gates.negated[place] * words, (gates.first_assumed + 2 * place) * words
            for word in range(words):
                found, last = bits[row + word], bits[assumed + word]
                if found != last:
                    result = gates.negated[place]
                moved |= found ^ bits[assumed + words + word]
                bits[assumed + word], bits[assumed + words + word] = found, last
    return result


def _least_model(gates: Gates, bits: Buffer, first: int, end: int, pause: int) -> None:
    """Start a cycle from nothing, and update the readers of what changes until nothing does."""
    queue, is_queued, progress, size = gates.queue, gates.is_queued, gates.progress, end - first
    front, waiting = progress[_FRONT], progress[_WAITING]
    if waiting == 0:
        front, waiting = 0, size
        for place in range(size):
            signal = queue[place] = gates.schedule[first + place]
            is_queued[signal] = 1
            _fill(bits, signal * gates.words, gates.words, 0)
    while waiting and progress[ROWS] < pause:
        signal = queue[front]
        front, waiting = front + 1 if front + 1 < size else 0, waiting - 1
        is_queued[signal] = 0
        if not _update(gates, bits, signal):
            continue
        for at in range(gates.reader_offsets[signal], gates.reader_offsets[signal + 1]):
            reader, back = gates.readers[at], front + waiting
            if not is_queued[reader]:
                queue[back if back < size else back - size], is_queued[reader] = reader, 1
                waiting += 1
    progress[_FRONT], progress[_WAITING] = front, waiting


def _update(gates: Gates, bits: Buffer, signal: int) -> int:
    """Work out a gate's row from its inputs. Return 0 if it stays as it was."""
    words, conjunction = gates.words, gates.conjunction
    inverted = -int(gates.kinds[signal] == OR)
    gates.progress[ROWS] += _UPDATE_ROWS + gates.offsets[signal + 1] - gates.offsets[signal]
    _fill(conjunction, 0, words, -1)
    for at in range(gates.offsets[signal], gates.offsets[signal + 1]):
        row, flip = (gates.inputs[at] >> 1) * words, -(gates.inputs[at] & 1) ^ inverted
        for word in range(words):
            conjunction[word] &= bits[row + word] ^ flip
    row, changed = signal * words, 0
    for word in range(words):
        changed |= bits[row + word] ^ conjunction[word] ^ inverted
        bits[row + word] = conjunction[word] ^ inverted
    return changed


def _fill(bits: Buffer, first: int, count: int, value: int) -> None:
    for at in range(first, first + count):
        bits[at] = value
