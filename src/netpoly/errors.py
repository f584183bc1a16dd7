"""The exceptions that users see, each with its exit status."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import filterfalse
from typing import Any, ClassVar, NamedTuple

NAMES_SHOWN = 8
PRESUMED_CHARSET = "Windows-1252"
NAME_ENCODING = "name its encoding with --charset (charset= in Python)"
_CODE_PAGES = (
    *(f"cp{number}" for number in (1250, 1251, *range(1253, 1259), 874, 932, 936, 949, 950, 866)),
    *("koi8_u", "iso8859_2", "iso8859_5", "iso8859_7", "euc_jp", "mac_cyrillic"),
)


class Position(NamedTuple):
    """A place in a user's file. Lines and columns count from 1."""

    file: str
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part is not None)


class Error(Exception):
    """The base of every error that netpoly raises on purpose."""

    exit_status: ClassVar[int] = 2

    def __init__(self, cause: str, position: Position | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.position = position

    def __str__(self) -> str:
        return f"{self.position}: {self.cause}" if self.position else self.cause


class InputError(Error):
    """A file, name or option is wrong."""


class ImpossibleEvidence(Error):
    """The evidence has probability zero. `conflict` holds observations that cannot all be true."""

    exit_status = 3

    def __init__(
        self,
        cause: str,
        position: Position | None = None,
        conflict: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(cause, position)
        self.conflict = dict(conflict or {})


class LimitExceeded(Error):
    """A job is over a limit. The message says "limit", which one, and what was needed."""

    exit_status = 4


class DataWarning(UserWarning):
    """Something in a file or table was left out, or read in a way that may surprise."""


_HELD_NOTES: ContextVar[list[str] | None] = ContextVar("notes", default=None)


@contextmanager
def held_notes() -> Iterator[list[str]]:
    """Gather the notes in a list, in place of issuing them."""
    notes: list[str] = []
    token = _HELD_NOTES.set(notes)
    try:
        yield notes
    finally:
        _HELD_NOTES.reset(token)


def warn(*notes: str) -> None:
    """Issue notes as warnings, at the line of the caller's that led here."""
    if (held := _HELD_NOTES.get()) is not None:
        held += notes
        return
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("netpoly."):
        level, frame = level + 1, frame.f_back
    for note in notes:
        warnings.warn(note, DataWarning, stacklevel=level)


def misreading(name: str, known: Iterable[str]) -> str:
    """Return a hint if some texts have a word of `name` only in another code page, or ""."""
    texts = "" if name.isascii() else "\n".join(filterfalse(str.isascii, known))
    stored = texts.encode(PRESUMED_CHARSET, "ignore")
    if texts and len(stored) == len(texts) and (missing := _words(name) - _words(texts)):
        for page in _CODE_PAGES:
            if found := missing & _words(stored.decode(page, "replace")):
                cause = f"a file has {min(found)!r} if read in {page}, and not {PRESUMED_CHARSET}"
                return f"; {cause}, so {NAME_ENCODING}"
    return ""


def _words(text: str) -> set[str]:
    return set(filterfalse(str.isascii, re.findall(r"\w+", text.lower())))


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" for the known name nearest to `name`, a `misreading`, or ""."""
    from difflib import get_close_matches

    by_folded = {option.casefold(): option for option in known}
    if hint := misreading(name, by_folded.values()):
        return hint
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def wrong_kind(what: str, expected: str, value: object) -> InputError:
    """Return the error for an argument that is not what it should be."""
    return InputError(f"{what} must be {expected}, not {value!r:.60}")


def check_choice(what: str, value: object, known: Sequence[object]) -> None:
    """Refuse an option that is not one of those known."""
    if value not in known:
        names = list(map(str, known))
        hint = suggestion(str(value), names)
        raise InputError(f"unknown {what} {value!r}; choose from {', '.join(names)}{hint}")


def check_number(what: str, value: Any, least: int = 0, *, whole: bool = True) -> None:
    """Refuse what is no number, or no whole one, or is too small."""
    if not hasattr(value, "__index__" if whole else "__float__"):
        raise wrong_kind(what, "a whole number" if whole else "a number", value)
    if not value >= least:
        raise wrong_kind(what, f"at least {least}" if least else "0 or more", value)


def missing_extra(purpose: str, extra: str) -> InputError:
    """Return the error for a feature whose optional dependency is not installed."""
    from importlib.metadata import requires

    # Naming the packages themselves works wherever netpoly was installed from.
    marked = (line.partition(";") for line in requires("netpoly") or ())
    packages = " ".join(f'"{package.strip()}"' for package, _, mark in marked if extra in mark)
    return InputError(f"{purpose} needs the extra netpoly[{extra}]; run: pip install {packages}")


def listed(names: Sequence[str], separator: str = ", ") -> str:
    """Return the first few of some names, for a message."""
    more = len(names) - NAMES_SHOWN
    shown = [name if len(name) <= 60 else f"{name[:57]}..." for name in names[:NAMES_SHOWN]]
    return separator.join(shown) + (f" and {more:,} more" if more > 0 else "")
