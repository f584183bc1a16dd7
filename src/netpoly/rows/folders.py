"""Which files of a folder, or of a glob's matches, are the partitions of a table.

A file is read, or is plainly no table, or is refused: none is left out on a guess.
"""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from netpoly import files
from netpoly.errors import InputError, Position
from netpoly.files.extensions import MODEL_EXTENSIONS
from netpoly.rows.lakes import Keys, current_files, refuse_if_logged

PARQUET = (".parquet", ".pq", ".parq")
ARROW = (".feather", ".ftr", ".arrow", ".arrows", ".ipc")
WORKBOOKS = (".xlsx", ".xlsm")
TABLES = (".csv", ".tsv", ".tab", *PARQUET, *ARROW, *WORKBOOKS)

_PATTERN = re.compile(r"[*?[]")
_BOOKKEEPING = (".", "_", "~$")  # hidden files, Spark's markers and Excel's locks
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_PERHAPS_TABLES = ("", ".txt", ".part", ".dat", ".data", ".psv")
_NO_TABLES = re.compile(
    r"(readme|licen[cs]e|notes?|changelog|makefile|requirements|manifest|metadata|schema"
    r"|datapackage|dataset_info|thumbs|(md5|sha\d+)sums)(\..*)?"
    r"|.*\.(md|rst|html?|pdf|docx?|pptx?|png|jpe?g|svg|dot"  # documents
    r"|py|r|rmd|ipynb|sh|sql|ya?ml|toml|ini|cfg|log|crc|md5|sha\d+"  # code and its traces
    r"|evid|edges|lmap)(\.gz)?"  # what goes with a model
)
_MODELS = set(MODEL_EXTENSIONS) - {".xml"}  # which may as well hold rows


def files_of(named: files.PathLike) -> dict[Path, Keys]:
    """Return the files that a path names, in their natural order, each with its keys."""
    path, search = files.path_of(named), _FolderWalk()
    if path.is_dir():
        found = search.below(path, len(path.parts))
        cause = "the folder holds no CSV, TSV, Parquet, Arrow or xlsx file"
    elif _PATTERN.search(str(path)) and not os.path.lexists(path):
        found = search.matching(path)
        cause = "no file matches this pattern"
    else:
        return {path: ()}
    if not found:
        raise InputError(cause, Position(str(path)))
    for file in found:
        refuse_if_logged(file)
    ordered = sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))
    return {file: found[file] for file in ordered}


class _FolderWalk:
    """One listing. `root` counts the leading parts of a path, whose names are no keys."""

    def __init__(self) -> None:
        self._current = cache(current_files)
        self._visited: set[Path] = set()

    def matching(self, pattern: Path) -> dict[Path, Keys]:
        root = next(depth for depth, part in enumerate(pattern.parts) if _PATTERN.search(part))
        found: dict[Path, Keys] = {}
        for match in map(Path, sorted(glob.glob(str(pattern), recursive=True))):  # noqa: PTH207  may be absolute
            unasked = (part for part in match.parts[root:] if part not in pattern.parts)
            if any(map(_is_bookkeeping, unasked)):
                continue
            if match.is_dir():
                found |= self.below(match, root)
            elif (logged := self._logged(match.parent)) is None:
                found[match] = _keys_of(match.parts[root:-1])
            elif (file := _absolute(match)) in logged:
                found[match] = logged[file]
        return found

    def below(self, folder: Path, root: int) -> dict[Path, Keys]:
        if folder.resolve() in self._visited:  # by a link, or by another match
            return {}
        self._visited.add(folder.resolve())
        if (logged := self._logged(folder)) is not None:
            top = _absolute(folder)
            inside = (file for file in logged if file.is_relative_to(top))
            return {folder / file.relative_to(top): logged[file] for file in inside}
        try:
            entries = sorted(path for path in folder.iterdir() if not _is_bookkeeping(path.name))
        except OSError as error:
            cause = f"cannot read the folder: {error.strerror}"
            raise InputError(cause, Position(str(folder))) from None
        partitions = _partitions([path for path in entries if not path.is_dir()])
        found = dict.fromkeys(partitions, _keys_of(folder.parts[root:]))
        for inner in filter(Path.is_dir, entries):
            found |= self.below(inner, root)
        return found

    def _logged(self, folder: Path) -> dict[Path, Keys] | None:
        """Return the files of the logged table that a folder is, or lies in."""
        above = (_absolute(folder), *_absolute(folder).parents)
        return next((found for found in map(self._current, above) if found is not None), None)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  a linked file keeps the name in its log


def _is_bookkeeping(name: str) -> bool:
    return name.startswith(_BOOKKEEPING) and not (name.startswith("_") and "=" in name)


def _partitions(paths: Sequence[Path]) -> list[Path]:
    """Return those of one folder's files that hold rows."""
    way_out = "move it away, start its name with _, or name the files with a glob"
    by_stem: dict[str, Path] = {}
    for path in paths:
        extension = files.extension(path)
        if extension in _MODELS or (
            extension not in TABLES and _NO_TABLES.fullmatch(path.name.lower())
        ):
            continue
        numbered = extension[1:].isdecimal()
        if extension not in (*TABLES, *_PERHAPS_TABLES) and not numbered:
            cause = f"this file lies among the partitions, but {extension} is no format of tables"
            raise InputError(f"{cause}; {way_out}", Position(str(path)))
        name = Path(files.unpacked_name(path))
        if (twin := by_stem.setdefault(name.name if numbered else name.stem, path)) != path:
            cause = f"this file may be a copy of {twin.name}, whose rows would count twice"
            raise InputError(f"{cause}; {way_out}", Position(str(path)))
    return list(by_stem.values())


def _keys_of(folders: Sequence[str]) -> Keys:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return tuple((unquote(k), "" if value == _HIVE_NULL else unquote(value)) for k, value in pairs)
