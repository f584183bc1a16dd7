"""A tensor tape written out with a node for each of its products and sums."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from netpoly import limits
from netpoly.arrays import IntArray, int_array, offsets_of
from netpoly.circuit.nodes.passes import NodeCircuit
from netpoly.circuit.nodes.structure import PRODUCT
from netpoly.errors import LimitExceeded

if TYPE_CHECKING:
    from netpoly.circuit.tape import Tape

_BYTES_PER_MULTIPLICATION = 120  # two nodes and four edges, as they are built and then run


def expand(tape: Tape, max_memory: int | None = None) -> NodeCircuit:
    """Return the circuit of a tape, with indicators for all variables, even those it has none for.

    Each variable is summed out in a layer of its own, so every sum node decides a variable.
    """
    most = limits.MAX_EXPANDED_WORK
    if max_memory is not None:
        most = min(most, max_memory // _BYTES_PER_MULTIPLICATION)
    if tape.work > most:
        raise LimitExceeded(
            f"a node circuit would need {tape.work:,.0f} products; "
            f"the limit of its size or memory allows {most:,}"
        )
    tables = tape.tables
    sizes, firsts = tables.sizes.tolist(), offsets_of(tables.sizes)
    slots, slot_leaves = np.unique(tables.slots, return_inverse=True)
    layers = _Layers(firsts[-1] + len(slots))
    indicators = [firsts[variable] + np.arange(size) for variable, size in enumerate(sizes)]
    lacking = set(range(len(sizes))) - set(tape.indicators.tolist())
    tensors = [firsts[-1] + slot_leaves[tape.leaf_entries(table)] for table in range(len(tables))]
    tensors += [indicators[variable] for variable in tape.indicators] + [int_array()]

    def spread(nodes: IntArray, scope: tuple[int, ...], union: tuple[int, ...]) -> IntArray:
        return np.reshape(
            nodes, [sizes[variable] if variable in scope else 1 for variable in union]
        )

    for result, left, right, union, _ in tape.contractions:
        dropped = [variable for variable in union if variable not in tape.scopes[result]]
        operands = [tensor for tensor in (left, right) if tensor != tape.one]
        factors = [spread(tensors[tensor], tape.scopes[tensor], union) for tensor in operands]
        factors += [spread(indicators[v], (v,), union) for v in dropped if v in lacking]
        nodes = factors[0]
        if len(factors) > 1:
            nodes = layers.add(PRODUCT, np.stack(np.broadcast_arrays(*factors), axis=-1))
        for variable in reversed(dropped):
            nodes = layers.add(variable, np.moveaxis(nodes, union.index(variable), -1))
        tensors.append(nodes)
    roots = [tensors[root].item() for root in tape.roots]
    layers.add(PRODUCT, int_array(roots + [firsts[v] for v in sorted(lacking) if sizes[v] == 1]))
    return NodeCircuit(
        sizes=tables.sizes,
        labels=np.repeat(np.array(layers.labels, dtype=np.int32), layers.counts),
        offsets=offsets_of(np.repeat(layers.widths, layers.counts)),
        children=np.concatenate(layers.children, dtype=np.int32),
        slots=slots,
        parameters=tables.parameters,
    )


class _Layers:
    """Inner nodes, in layers whose nodes share a label and a number of children."""

    def __init__(self, leaves: int) -> None:
        self.nodes = leaves
        self.labels: list[int] = []
        self.counts: list[int] = []
        self.widths: list[int] = []
        self.children: list[IntArray] = []

    def add(self, label: int, children: IntArray) -> IntArray:
        """Return a tensor of new nodes, whose children lie along the last axis."""
        *shape, width = children.shape
        count = int(np.prod(shape))
        self.labels.append(label)
        self.counts.append(count)
        self.widths.append(width)
        self.children.append(children.ravel())
        self.nodes += count
        return np.arange(self.nodes - count, self.nodes).reshape(shape)
