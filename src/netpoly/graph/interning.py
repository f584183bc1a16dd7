"""Finding equal rows of words by hashing, in kernels."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from netpoly import costs
from netpoly.arrays import Buffer
from netpoly.native.machine_code import Kernel
from netpoly.native.vectors import inlined

_CACHED_PLACES = 2**16
_MULTIPLIER = 0x2545F4914F6CDD1D
_LOW_63_BITS = 2**63 - 1


def mixed(seed: int, word: int) -> int:
    """Return a hash of one more word. It is the same whether or not products wrap around."""
    product = (seed ^ word ^ word >> 29) * _MULTIPLIER & _LOW_63_BITS
    return product ^ product >> 31


def new_table(rows: int) -> NDArray[np.int32]:
    """Return an empty table for up to so many rows. Its length is a power of two."""
    return np.zeros(1 << (rows + rows // 4).bit_length(), np.int32)


@inlined
def _hashed(rows: Buffer, width: int, row: int) -> int:
    code = 0
    for word in range(width):
        code = mixed(code, rows[row * width + word])
    return code


@inlined
def intern_row(table: Buffer, mask: int, rows: Buffer, width: int, row: int) -> int:
    """Return the number of the first row that equals this one: its own, if it is new."""
    place = _hashed(rows, width, row) & mask
    while table[place]:
        other: int = table[place] - 1
        word = 0
        while word < width and rows[other * width + word] == rows[row * width + word]:
            word += 1
        if word == width:
            return other
        place = (place + 1) & mask
    table[place] = row + 1
    return row


def intern_block(
    table: Buffer, mask: int, rows: Buffer, width: int, made: int, count: int, kinds: Buffer
) -> int:
    """Intern the `count` rows after the `made` ones, and return how many are made then.

    `kinds` gets their numbers, but for the rows that are negative there, which are left out.
    """
    if width == 2:  # the commonest, and loops of a known length take half of the time
        return _intern_block(table, mask, rows, 2, made, count, kinds)
    return _intern_block(table, mask, rows, width, made, count, kinds)


@inlined
def _intern_block(
    table: Buffer, mask: int, rows: Buffer, width: int, made: int, count: int, kinds: Buffer
) -> int:
    """What the rows will look at is first brought to the cache, by reads that need not wait."""
    start, fetched = made, count if mask > _CACHED_PLACES else 0
    for row in range(fetched):
        if kinds[row] >= 0:
            kinds[row] = table[_hashed(rows, width, start + row) & mask]
    for row in range(fetched):
        if kinds[row] >= 0:
            kinds[row] = rows[max(kinds[row] - 1, 0) * width] & 1
    for row in range(count):
        if kinds[row] >= 0:
            for word in range(width):
                rows[made * width + word] = rows[(start + row) * width + word]
            kinds[row] = intern_row(table, mask, rows, width, made)
            made += kinds[row] == made
    return made


def number_rows(
    table: Buffer, mask: int, rows: Buffer, width: int, count: int, kinds: Buffer
) -> float:
    """Move the distinct rows to the front, note each row's new place, and return their number."""
    made = 0
    for row in range(count):
        for word in range(width):
            rows[made * width + word] = rows[row * width + word]
        kinds[row] = intern_row(table, mask, rows, width, made)
        made += kinds[row] == made
    return made


_number_rows = Kernel(number_rows, compile_seconds=0.5)


def distinct_rows(rows: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return one row of each kind, and the kind of every row. The argument is overwritten."""
    table, kinds = new_table(len(rows)), np.empty(len(rows), np.int32)
    seconds = costs.INTERPRETED_STEP_SECONDS * rows.size
    made = _number_rows.run(seconds, table, len(table) - 1, rows, rows.shape[1], len(rows), kinds)
    return rows[: int(made)].copy(), kinds
