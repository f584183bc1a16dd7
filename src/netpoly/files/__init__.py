"""Reading users' files, and writing ours so that a failure loses nothing."""

from __future__ import annotations

import codecs
import errno
import gzip
import io
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeAlias

from netpoly import limits
from netpoly.errors import (
    NAME_ENCODING,
    PRESUMED_CHARSET,
    InputError,
    LimitExceeded,
    Position,
    warn,
    wrong_kind,
)
from netpoly.files import compression
from netpoly.files.overwriting import note_input, note_output
from netpoly.files.temporaries import temporary_path

PathLike: TypeAlias = str | os.PathLike[str]

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CHARSET: ContextVar[str | None] = ContextVar("charset", default=None)
_BLOCK_BYTES = 2**21
_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/")


def extension(path: PathLike) -> str:
    """Return the lower-case extension that names the format: ".bif" for "Alarm.BIF.gz"."""
    return Path(unpacked_name(path)).suffix.lower()


def unpacked_name(path: PathLike) -> str:
    """Return a file's name without the extension of its compression."""
    file = path_of(path)
    return file.stem if file.suffix.lower() in compression.SUFFIXES else file.name


def path_of(path: PathLike) -> Path:
    """Return a path, or refuse what is none, such as an open file or a file's content."""
    if not isinstance(path, str | os.PathLike):
        raise wrong_kind("a file", "named by its path", path)
    try:
        Path(path).lstat()  # so that no later look at it can raise
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) in (None, errno.ENAMETOOLONG, errno.EACCES):
            first, *more = str(path).replace("\0", "\\0").splitlines()
            cause = "a file's path is needed, and not its content" if more else _reason(error)
            raise InputError(f"cannot open the file: {cause}", Position(first[:255])) from None
    return Path(path)


def is_gzip_name(path: PathLike) -> bool:
    """Return whether a file of this name is written compressed."""
    return str(path).lower().endswith(".gz")


@contextmanager
def reading(path: PathLike) -> Iterator[io.BufferedIOBase]:
    """Yield the bytes of a file as a stream, decompressed if need be."""
    note_input(path)
    try:
        with path_of(path).open("rb") as file:
            yield compression.unpacked(file, str(path))
    except OSError as error:
        raise InputError(f"cannot read the file: {_reason(error)}", Position(str(path))) from None


def blocks_of(file: io.BufferedIOBase) -> Iterator[bytes]:
    """Yield a stream in pieces of a few megabytes, which end with a line where they can."""
    while block := file.read(_BLOCK_BYTES):
        yield block + file.readline(_BLOCK_BYTES)


def read_bytes(path: PathLike) -> bytes:
    """Return the content of a file, decompressed if need be."""
    content = io.BytesIO()
    with reading(path) as file:
        for block in blocks_of(file):
            content.write(block)
            if content.tell() > limits.MAX_FILE_BYTES:
                cause = f"the file is over the limit of {limits.MAX_FILE_BYTES} bytes"
                raise LimitExceeded(cause, Position(str(path)))
    return content.getvalue()


def read_text(path: PathLike) -> str:
    """Return the text of a file, with its line ends as they are."""
    return "".join(decoded([read_bytes(path)], str(path), named_charset()))


def is_charset(name: str) -> bool:
    """Return whether Python knows a text encoding by this name."""
    try:
        return bool("a".encode(name))
    except (LookupError, ValueError):
        return False


@contextmanager
def using_charset(name: str | None) -> Iterator[None]:
    """Within the block, read text that is not Unicode in this encoding. None changes nothing."""
    if name is not None and not is_charset(str(name)):
        raise InputError(f"unknown charset {name!r}; name one such as cp1250, cp932 or latin-1")
    token = _CHARSET.set(name or named_charset())
    try:
        yield
    finally:
        _CHARSET.reset(token)


def named_charset() -> str | None:
    """Return the encoding that `using_charset` has named, for a file that is read later."""
    return _CHARSET.get()


def decoded(
    blocks: Iterable[bytes],
    file: str,
    charset: str | None = None,
    presumed: str | None = None,
    taken: set[str] | None = None,
) -> Iterator[str]:
    """Yield the text of a file, block by block.

    Text that is not Unicode is in `charset`. If the user named none, a warning says that it is
    taken as `presumed`, by default Windows-1252, and that is added to `taken`. What joining
    files leaves is dropped: their byte-order marks, and the Ctrl-Z with which Windows' `copy` ends.
    """
    decoder, encoding, line, presumed = None, "", 1, presumed or PRESUMED_CHARSET
    try:
        for block in blocks:
            # Loading the detector takes longer than reading most models, and ASCII needs none.
            if decoder is None and (not block.isascii() or b"\0" in block):
                encoding = _encoding(block, file, charset, presumed)
                if taken is not None and not charset and encoding == presumed:
                    taken.add(encoding)
                decoder = codecs.getincrementaldecoder(encoding)()
            text = decoder.decode(block).replace("\ufeff", "") if decoder else block.decode()
            yield text.removesuffix("\x1a")
            line += block.count(b"\n")
        if decoder:
            decoder.decode(b"", final=True)
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        cause = f"the text is damaged, or not in {encoding}; save it as UTF-8, or {NAME_ENCODING}"
        raise InputError(cause, Position(file, line)) from None


def _encoding(block: bytes, file: str, charset: str | None, presumed: str) -> str:
    import chardet

    # chardet forgives a last character that is cut short, which only a full block may have.
    text = block if len(block) == 2 * _BLOCK_BYTES else block + b"\n\n"
    # It is not asked which code page: from the few accents of a model, it often names a wrong one.
    found = chardet.detect(
        text, max_bytes=len(text), include_encodings=_UNICODE, no_match_encoding=None
    )
    if found["encoding"]:
        return found["encoding"]
    if charset:
        return charset
    if b"\0" in block:
        raise InputError(f"not a text file; if it is one, {NAME_ENCODING}", Position(file))
    warn(f"{file}: not Unicode, so read as {presumed}; if that is wrong, {NAME_ENCODING}")
    return presumed


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write, which becomes `path` only if the block succeeds.

    Links are followed, and an earlier file's permissions are kept. A pipe or a device has no
    content to lose and must not be replaced, so it is yielded itself.
    """
    note_output(path)
    if unpacked_name(path) != Path(path).name and not is_gzip_name(path):
        raise InputError(f"cannot write {Path(path).suffix}; use .gz", Position(str(path)))
    with reporting_write_errors(path):
        target = Path(path).absolute()
        if str(target).startswith(_DESCRIPTORS) or (target.exists() and not target.is_file()):
            if target.is_dir():
                raise OSError(errno.EISDIR, "it is a folder")
            yield target
        else:
            with _beside(Path(os.path.realpath(target))) as temporary:
                yield temporary


@contextmanager
def reporting_write_errors(path: PathLike) -> Iterator[None]:
    """Turn a failure to write into an InputError. A reader that has left a pipe is no fault."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write the file: {_reason(error)}", Position(str(path))) from None


@contextmanager
def _beside(target: Path) -> Iterator[Path]:
    existing = target.stat() if target.exists() else None
    if existing and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    with temporary_path(target.parent, target.name) as temporary:
        temporary.touch(0o600 if existing else 0o666, exist_ok=False)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could keep the new name without the content
        if existing:
            with suppress(OSError, AttributeError):  # not every user or system can set owners
                os.chown(temporary, existing.st_uid, existing.st_gid)
            shutil.copymode(target, temporary)
        temporary.replace(target)


@contextmanager
def writing(path: PathLike) -> Iterator[io.BufferedIOBase]:
    """Yield a stream that replaces a file if the block succeeds, compressed if its name says so."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        if is_gzip_name(path):
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as compressed:
                yield compressed
        else:
            yield file


def write_text(path: PathLike, text: str) -> None:
    """Replace a file with UTF-8 text, compressed if its name ends in ".gz"."""
    with writing(path) as file:
        file.write(text.encode())


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
