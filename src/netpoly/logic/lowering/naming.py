"""Atoms as messages name them."""

from __future__ import annotations

from collections.abc import Iterable

from netpoly.errors import Position
from netpoly.logic.ground_program import GroundProgram

_ATOMS_SHOWN = 8


def list_atoms(program: GroundProgram, atoms: Iterable[int]) -> str:
    """Return the first few of some atoms, leaving out those that the user did not write."""
    named = [program.atoms[atom] for atom in atoms if program.atoms[atom] is not None]
    listed = ", ".join(map(str, named[:_ATOMS_SHOWN])) or "a goal"
    more = len(named) - _ATOMS_SHOWN
    return f"{listed} and {more:,} more" if more > 0 else listed


def position_of(program: GroundProgram, atoms: Iterable[int]) -> Position | None:
    """Return where a clause for one of some atoms stands."""
    return next(filter(None, (program.positions[atom] for atom in atoms)), None)
