"""A parser with valid inputs to start from, and what it must do with any other."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import netpoly

EXAMPLES = Path(__file__).parent.parent / "examples"

Seed = bytes | Callable[[Path], bytes]
"""An input, or a function that makes one with the help of a scratch file."""


class Target(NamedTuple):
    """A parser that reads files of an extension."""

    suffix: str
    parse: Callable[[Path], object]
    seeds: tuple[Seed, ...]

    def corpus(self, folder: Path) -> list[bytes]:
        """Return valid inputs. Files that they need beside them are left in the folder."""
        path = folder / f"input{self.suffix}"
        return [seed if isinstance(seed, bytes) else seed(path) for seed in self.seeds]

    def check(self, content: bytes, folder: Path) -> bool:
        """Return whether an input is accepted. Raise unless it is that, or cleanly refused."""
        path = folder / f"input{self.suffix}"
        path.write_bytes(content)
        try:
            self.parse(path)
        except (netpoly.InputError, netpoly.LimitExceeded) as error:
            if error.position is None:
                raise AssertionError(f"refused with no position: {error}") from error
            return False
        return True


def example(name: str) -> bytes:
    """Return the content of one of the project's examples."""
    return (EXAMPLES / name).read_bytes()


@cache
def example_model(name: str) -> netpoly.Network | netpoly.Program:
    """Return one of the project's examples, loaded."""
    return netpoly.load(EXAMPLES / name)
