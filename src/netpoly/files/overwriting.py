"""Keeps a command from writing over what it reads, or from writing two outputs to one file.

Whatever reads or writes a user's file says so here, and whichever of the two comes second is
refused. An output that is announced beforehand is thus refused before any work. Outside `guarded`
nothing is checked: Python code may well load a model and save it in the same place.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from netpoly.errors import InputError, Position

_STANDARD_OUTPUT = 1


class _Uses:
    """The names under which files are read and written, by the identity of each file."""

    def __init__(self) -> None:
        self.inputs: dict[Hashable, str] = {}
        self.outputs: dict[Hashable, str] = {}
        self.updated: set[Hashable] = set()
        self.printed = _identity(_STANDARD_OUTPUT)

    def check(self, file: Hashable) -> None:
        if file in self.inputs and file in self.outputs and file not in self.updated:
            read, written = self.inputs[file], self.outputs[file]
            alias = "" if Path(read) == Path(written) else f" (as {read})"
            cause = f"this file is an input{alias}, and would be lost; write to another"
            raise InputError(cause, Position(written))


_uses: ContextVar[_Uses | None] = ContextVar("uses", default=None)


@contextmanager
def guarded() -> Iterator[None]:
    """Treat the block as one command."""
    token = _uses.set(_Uses())
    try:
        yield
    finally:
        _uses.reset(token)


def note_input(path: str | os.PathLike[str]) -> None:
    """Record that a file is read, now or later."""
    if (uses := _uses.get()) and (file := _identity(path)):
        if file == uses.printed:
            cause = "this file is an input, and standard output goes to it; write to another"
            raise InputError(cause, Position(str(path)))
        uses.inputs.setdefault(file, str(path))
        uses.check(file)


def note_output(path: str | os.PathLike[str], *, is_new: bool = False) -> None:
    """Record that a file is written. Unless `is_new`, it may have been announced by this name."""
    if (uses := _uses.get()) and (file := _destination(path)):
        other = uses.outputs.get(file)
        if other is not None and (is_new or Path(other) != Path(path)):
            cause = f"another output goes to this file (as {other}); give each its own"
            raise InputError(cause, Position(str(path)))
        uses.outputs[file] = str(path)
        uses.check(file)


def allow_update(source: str | os.PathLike[str], target: str | os.PathLike[str]) -> None:
    """Let one output replace one input, if they are the same file."""
    if (uses := _uses.get()) and (file := _identity(source)) == _identity(target):
        uses.updated.add(file)


def refuse_replacing(rows: Iterable[Path], path: str | os.PathLike[str] | None) -> None:
    """Keep a result off the files of the rows that it is for, outside a command too."""
    if path is not None and (file := _identity(path)) and file in map(_identity, rows):
        cause = "the result would replace the rows that it is for; write another file"
        raise InputError(cause, Position(str(path)))


def _identity(path: str | os.PathLike[str] | int) -> Hashable:
    """Return what all names of a file share, or None for a pipe, a device or a missing file."""
    with suppress(OSError, ValueError):
        status = os.stat(path)  # noqa: PTH116  may be a descriptor
        if stat.S_ISREG(status.st_mode):
            # Some network drives number no file.
            return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(str(path))
    return None


def _destination(path: str | os.PathLike[str]) -> Hashable:
    if os.path.exists(path):  # noqa: PTH110  which, unlike Path's, never raises
        return _identity(path)
    return os.path.normcase(os.path.realpath(path))


def require_folder(path: str | os.PathLike[str]) -> None:
    """Refuse, before any work, a file that has no folder to be written in."""
    if not Path(path).absolute().parent.is_dir():
        raise InputError("cannot write the file: there is no such folder", Position(str(path)))
