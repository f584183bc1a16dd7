"""Folders in which a log says which files are the table: the rest hold deleted or unfinished rows.

Delta Lake's log is replayed. The other kinds are recognised, so that they can be refused.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

from netpoly import files
from netpoly.errors import InputError, Position

Keys: TypeAlias = tuple[tuple[str, str], ...]
"""Columns that have one value throughout a file, and are not stored in it."""

_Action: TypeAlias = dict[str, Any]

_DELTA_LOG = "_delta_log"
_UNREAD = {
    "metadata/*.metadata.json*": "an Iceberg table",
    ".hoodie": "a Hudi table",
    "manifest/manifest-list-*": "a Paimon table",
    "_versions/*.manifest": "a Lance table",
    "_spark_metadata": "the output of a Spark stream",
}
_WAY_OUT = "read it with its own library and pass the frame, or export it as plain Parquet"
_COMMIT = re.compile(r"(\d{20})\.json")
_CHECKPOINT = re.compile(r"(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet")
_ACTIONS = ("protocol", "metaData", "add", "sidecar")
# Features that leave the rows of a file as they are, or whose use is checked where it would show.
_KNOWN_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
}


def current_files(folder: Path) -> dict[Path, Keys] | None:
    """Return the files of the logged table whose top this folder is, or None if it is no such."""
    if (folder / _DELTA_LOG).is_dir():
        try:
            return _replay(folder)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OSError) as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else error
            cause = f"cannot read the log of this Delta Lake table: {reason}"
            raise InputError(cause, Position(str(folder))) from None
    for mark, kind in _UNREAD.items():
        if any(folder.glob(mark)):
            raise _unread(kind, folder)
    return None


def refuse_if_logged(file: Path) -> None:
    """Raise InputError for a file whose name shows that a database keeps its table's log."""
    if file.match("ducklake-*.parquet"):
        raise _unread("a DuckLake table", file.parent)


def _unread(kind: str, folder: Path) -> InputError:
    cause = f"this is {kind}, whose files may hold deleted rows; {_WAY_OUT}"
    return InputError(cause, Position(str(folder)))


def _replay(folder: Path) -> dict[Path, Keys]:
    added: dict[str, _Action] = {}
    latest: dict[str, _Action] = {"protocol": {}, "metaData": {}, "sidecar": {}}
    for actions in _versions(folder / _DELTA_LOG):
        # The actions of one version are in no order, and may remove a file to add it again.
        for action in actions:
            if action.get("remove"):
                added.pop(unquote(action["remove"]["path"]), None)
        for action in actions:
            latest.update((kind, action[kind]) for kind in list(latest) if action.get(kind))
            if action.get("add"):
                added[unquote(action["add"]["path"])] = action["add"]
    if feature := next(_unread_features(latest, added), None):
        cause = f"this Delta Lake table uses {feature}, which netpoly does not read; {_WAY_OUT}"
        raise InputError(cause, Position(str(folder)))
    return {folder / path: _keys(add) for path, add in added.items()}


def _keys(add: _Action) -> Keys:
    keys = dict(add["partitionValues"] or {})
    if not all(isinstance(v, str | None) and isinstance(k, str) for k, v in keys.items()):
        raise ValueError(f"the partition values of {add['path']} are not texts")
    return tuple((key, value or "") for key, value in keys.items())


def _unread_features(latest: dict[str, _Action], added: dict[str, _Action]) -> Iterator[str]:
    if (version := latest["protocol"]["minReaderVersion"]) > 3:
        yield f"reader version {version}"
    yield from sorted(set(latest["protocol"].get("readerFeatures") or ()) - _KNOWN_FEATURES)
    configuration = dict(latest["metaData"].get("configuration") or {})
    if configuration.get("delta.columnMapping.mode", "none") != "none":
        yield "column mapping"
    if latest["sidecar"]:
        yield "checkpoints with sidecar files"
    if any(add.get("deletionVector") for add in added.values()):
        yield "deletion vectors"
    if any(re.match(r"/|\w+:/", path) or ".." in path.split("/") for path in added):
        yield "files outside its folder"


def _versions(log: Path) -> Iterator[list[_Action]]:
    """Yield the actions of the last whole checkpoint, and then those of each later commit."""
    commits: dict[int, Path] = {}
    checkpoints: dict[tuple[int, int], list[Path]] = {}
    newest = 0
    for path in log.iterdir():
        if path.name[:20].isdecimal():
            newest = max(newest, int(path.name[:20]))
        if match := _COMMIT.fullmatch(path.name):
            commits[int(match[1])] = path
        elif match := _CHECKPOINT.fullmatch(path.name):
            checkpoints.setdefault((int(match[1]), int(match[2] or 1)), []).append(path)
    whole = [key for key, parts in checkpoints.items() if len(parts) == key[1]]
    start = max(whole, default=(-1, 0))
    for part in checkpoints.get(start, ()):
        yield _checkpoint(part)
    for version in range(start[0] + 1, newest + 1):
        if version not in commits:
            raise ValueError(f"version {version} is missing")
        yield list(_commit(commits[version]))


def _commit(path: Path) -> Iterator[_Action]:
    for number, line in enumerate(files.read_bytes(path).splitlines(), start=1):
        try:
            if line.strip():
                yield json.loads(line)
        except ValueError as error:
            cause = f"cannot read the log of this Delta Lake table: {getattr(error, 'msg', error)}"
            raise InputError(cause, Position(str(path), number)) from None


def _checkpoint(path: Path) -> list[_Action]:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        columns = [name for name in _ACTIONS if name in file.schema_arrow.names]
        return list(file.read(columns).to_pylist())
