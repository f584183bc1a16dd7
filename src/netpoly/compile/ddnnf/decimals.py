"""A circuit's value in long decimals, by a kernel: Python's would take as long as the search.

A number is some *limbs* of nine digits, the lowest first, times a power of their base.
"""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from netpoly.arrays import Buffer, offsets_of
from netpoly.circuit.nodes import PRODUCT, NodeCircuit
from netpoly.native.machine_code import Kernel

_DIGITS = 9
_BASE = 10**_DIGITS
_SLICE_LIMBS = 2**22  # then Python hears an interrupt


class _Values(NamedTuple):
    """The numbers of a circuit's nodes, each cut to its `most` highest limbs.

    Attributes:
        limbs: Those of node `n`, from `starts[n]` to `starts[n + 1]`. Zero has none.
        columns: The sums for each limb of the next number, before their carries.
    """

    most: int
    leaves: int
    nodes: int
    labels: Buffer
    offsets: Buffer
    children: Buffer
    starts: Buffer
    exponents: Buffer
    limbs: Buffer
    columns: Buffer


def _evaluate(values: _Values, node: int, room: int) -> float:
    """Go on from a node while its limbs are sure to fit in some room. Return the next node."""
    while node < values.nodes and values.starts[node] + values.most <= room:
        first, end = values.offsets[node - values.leaves], values.offsets[node - values.leaves + 1]
        if values.labels[node - values.leaves] == PRODUCT:
            values.columns[0] = 1
            _store(values, node, 1, 0)
            for edge in range(first, end):
                _multiply(values, node, values.children[edge])
        else:
            _add(values, node, first, end)
        node += 1
    return node


def _multiply(values: _Values, node: int, factor: int) -> None:
    starts, limbs, columns = values.starts, values.limbs, values.columns
    length, other_length = starts[node + 1] - starts[node], starts[factor + 1] - starts[factor]
    for place in range(other_length):
        columns[place] = 0
    for place in range(length):
        limb, carry = limbs[starts[node] + place], 0
        for other in range(other_length):
            carry += columns[place + other] + limb * limbs[starts[factor] + other]
            columns[place + other], carry = carry % _BASE, carry // _BASE
        columns[place + other_length] = carry
    _store(values, node, length + other_length, values.exponents[node] + values.exponents[factor])


def _add(values: _Values, node: int, first: int, end: int) -> None:
    starts, exponents, columns = values.starts, values.exponents, values.columns
    low = high = terms = 0
    for edge in range(first, end):
        child = values.children[edge]
        if starts[child] < starts[child + 1]:
            top = exponents[child] + starts[child + 1] - starts[child]
            low = min(low, exponents[child]) if terms else exponents[child]
            high = max(high, top) if terms else top
            terms += 1
    low = max(low, high - values.most)
    for place in range(high - low + 2):
        columns[place] = 0
    for edge in range(first, end):
        child = values.children[edge]
        shift = exponents[child] - low - starts[child]
        for index in range(max(starts[child], -shift), starts[child + 1]):
            columns[index + shift] += values.limbs[index]
    for place in range(high - low + 1):
        columns[place + 1] += columns[place] // _BASE
        columns[place] %= _BASE
    _store(values, node, high - low + 2, low)


def _store(values: _Values, node: int, length: int, exponent: int) -> None:
    while length > 0 and values.columns[length - 1] == 0:
        length -= 1
    cut = max(length - values.most, 0)
    for place in range(length - cut):
        values.limbs[values.starts[node] + place] = values.columns[cut + place]
    values.starts[node + 1] = values.starts[node] + length - cut
    values.exponents[node] = exponent + cut


EVALUATE = Kernel(_evaluate, compile_seconds=2)


def evaluate(circuit: NodeCircuit, leaves: Sequence[Decimal], digits: int) -> Decimal:
    """Return the root, with each node cut to no fewer than some digits.

    No leaf is negative or has more digits than that.
    """
    most, (limbs, exponents) = digits // _DIGITS + 2, zip(*map(_to_limbs, leaves), strict=True)
    starts, powers = np.zeros((2, len(circuit) + 1), np.int64)
    starts[: len(leaves) + 1], powers[: len(leaves)] = offsets_of(list(map(len, limbs))), exponents
    arena = np.array([limb for number in limbs for limb in number], np.int32)
    nodes = circuit.leaves, len(circuit), circuit.labels, circuit.offsets, circuit.children
    values = _Values(most, *nodes, starts, powers, arena, np.zeros(2 * most + 2, np.int64))
    node = circuit.leaves
    while node < len(circuit):
        arena.resize(starts[node] + most + min(_SLICE_LIMBS, most * len(circuit)), refcheck=False)
        node = int(EVALUATE(values, node, len(arena)))
    root = arena[starts[node - 1] : starts[node]].tolist()
    text = "".join(f"{limb:0{_DIGITS}}" for limb in reversed(root))
    return Decimal(f"0{text}e{_DIGITS * int(powers[node - 1])}")


def _to_limbs(number: Decimal) -> tuple[list[int], int]:
    _, digits, power = number.as_tuple()
    exponent, zeros = divmod(int(power), _DIGITS)
    whole, limbs = int("".join(map(str, digits))) * 10**zeros, []
    while whole:
        whole, limb = divmod(whole, _BASE)
        limbs.append(limb)
    return limbs, exponent
