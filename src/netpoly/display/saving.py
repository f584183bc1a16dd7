"""Where a page may be written."""

from __future__ import annotations

from pathlib import Path

from netpoly.errors import InputError, Position
from netpoly.files import PathLike, extension


def check_page_path(path: PathLike) -> None:
    """Refuse, before any work, a missing folder or the name of a model or of other data."""
    if extension(path) not in (".html", ".htm", ""):
        raise InputError("a report is an HTML page; end its name in .html", Position(str(path)))
    if not Path(path).absolute().parent.is_dir():
        raise InputError("cannot write the file: there is no such folder", Position(str(path)))
