"""Where a page or a picture may be written."""

from __future__ import annotations

from collections.abc import Sequence

from netpoly.errors import InputError, Position
from netpoly.files import PathLike, extension
from netpoly.files.overwriting import require_folder

PAGE_EXTENSIONS = (".html", ".htm", "")
PICTURE_EXTENSIONS = (".svg", ".dot", ".gv")


def check_page_path(path: PathLike, extensions: Sequence[str] = PAGE_EXTENSIONS) -> None:
    """Refuse, before any work, a missing folder or the name of a model or of other data."""
    if extension(path) not in extensions:
        usual = " or ".join(each for each in (".html", ".svg", ".dot") if each in extensions)
        raise InputError(
            f"a report cannot take this name; end its name in {usual}", Position(str(path))
        )
    require_folder(path)
