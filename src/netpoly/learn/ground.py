"""Examples over a ground program, and their lowering to groups."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from netpoly.arrays import FloatArray, IntArray, StateArray
from netpoly.learn.problem import Origin, numbered_row
from netpoly.logic.ground_program import GroundProgram


@dataclass(frozen=True, eq=False)
class GroundExamples:
    """Rows that observe atoms of one ground program.

    Attributes:
        first_slots: For each distribution of the program, the problem's slot for choosing no head,
            which those of the heads follow; or LOCAL.
        atoms: The distinct atoms that have a column.
        states: Shape (rows, atoms): 0 for false, 1 for true, or UNOBSERVED.
    """

    ground: GroundProgram
    first_slots: IntArray
    atoms: IntArray
    states: StateArray
    weights: FloatArray
    origin: Callable[[int], Origin] = numbered_row
