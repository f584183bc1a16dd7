"""Reading users' files, and writing ours so that a failure loses nothing."""

from __future__ import annotations

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from netpoly import limits
from netpoly.errors import InputError, LimitExceeded, Position

PathLike: TypeAlias = str | os.PathLike[str]


def extension(path: PathLike) -> str:
    """Return the lower-case extension that names the format: ".bif" for "Alarm.BIF.gz"."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def read_bytes(path: PathLike) -> bytes:
    """Return the content of a file, decompressed if its name ends in ".gz"."""
    position = Position(str(path))
    opener = gzip.open if str(path).lower().endswith(".gz") else open
    try:
        with opener(path, "rb") as file:
            content = file.read(limits.MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read the file: {_reason(error)}", position) from None
    if len(content) > limits.MAX_FILE_BYTES:
        raise LimitExceeded(
            f"the file is over the limit of {limits.MAX_FILE_BYTES} bytes", position
        )
    return content


def read_text(path: PathLike) -> str:
    """Return the text of a file, with its line ends as they are."""
    return read_bytes(path).decode("utf-8-sig")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write, which becomes `path` only if the block succeeds."""
    target = Path(path)
    temporary = target.with_name(f".{os.urandom(6).hex()}.{target.name}")
    try:
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"cannot write the file: {_reason(error)}", Position(str(path))) from None
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Replace a file with UTF-8 text, compressed if its name ends in ".gz"."""
    content = text.encode()
    with replacing(path) as temporary:
        compress = str(path).lower().endswith(".gz")
        temporary.write_bytes(gzip.compress(content, mtime=0) if compress else content)


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
