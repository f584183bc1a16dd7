"""How long jobs tell a caller where they are."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float, float | None], None]
"""Called with the name of a stage, how much of it is done, and its total if that is known."""

GAP = "gap"
"""The stage of work that closes in on an answer. Its number is the distance between the bounds."""


def silent(stage: str, done: float, total: float | None) -> None:
    """Report nothing."""
