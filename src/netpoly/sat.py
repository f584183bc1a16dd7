"""What every use of a PySAT solver shares."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def solving(solver: Any) -> Iterator[Any]:
    """Lend a solver and then free it. Ctrl-C within it comes out as KeyboardInterrupt."""
    import pysolvers  # type: ignore[import-not-found]

    with solver:
        try:
            yield solver
        except pysolvers.error:
            raise KeyboardInterrupt from None
