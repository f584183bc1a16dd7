"""Atoms as messages name them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from netpoly.errors import InputError, Position, listed
from netpoly.logic.ground_program import GroundProgram


def list_atoms(program: GroundProgram, atoms: Iterable[int]) -> str:
    """Return the first few of some atoms, leaving out those that the user did not write."""
    names = (program.atoms[atom] for atom in atoms)
    return listed([str(name) for name in names if name is not None]) or "a goal"


def position_of(program: GroundProgram, atoms: Iterable[int]) -> Position | None:
    """Return where a clause for one of some atoms stands."""
    return next(filter(None, (program.positions[atom] for atom in atoms)), None)


def undefined_error(program: GroundProgram, atoms: Sequence[int]) -> InputError:
    """Return the error for a world that leaves some atoms undefined."""
    return InputError(
        f"a cycle through negation leaves {list_atoms(program, atoms)} undefined "
        "(neither true nor false) in a world of positive probability",
        position_of(program, atoms),
    )
