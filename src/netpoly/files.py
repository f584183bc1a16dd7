"""Reading users' files, and writing ours so that a failure loses nothing."""

from __future__ import annotations

import codecs
import errno
import gzip
import io
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from netpoly import limits
from netpoly.errors import InputError, LimitExceeded, Position

PathLike: TypeAlias = str | os.PathLike[str]

WESTERN = "cp1252"
ALPHABETIC_PAGES = (WESTERN, *(f"cp{page}" for page in (874, 1250, 1251, *range(1253, 1258))))
EAST_ASIAN_PAGES = ("cp932", "gb18030", "cp949", "big5hkscs")
CODE_PAGES = (*ALPHABETIC_PAGES, *EAST_ASIAN_PAGES)
_SURE = 0.15  # up to this confidence chardet can take a Western word for one of another code page
_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
_BLOCK_BYTES = 2**21
_GZIP_MAGIC = b"\x1f\x8b"
_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/")


def extension(path: PathLike) -> str:
    """Return the lower-case extension that names the format: ".bif" for "Alarm.BIF.gz"."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzip_name(path: PathLike) -> bool:
    """Return whether a file of this name is written compressed."""
    return str(path).lower().endswith(".gz")


@contextmanager
def reading(path: PathLike) -> Iterator[io.BufferedIOBase]:
    """Yield the bytes of a file as a stream, decompressed if they are gzipped."""
    try:
        with Path(path).open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MAGIC) else file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read the file: {_reason(error)}", Position(str(path))) from None


def blocks_of(file: io.BufferedIOBase) -> Iterator[bytes]:
    """Yield a stream in pieces of a few megabytes, which end with a line where they can."""
    while block := file.read(_BLOCK_BYTES):
        yield block + file.readline(_BLOCK_BYTES)


def read_bytes(path: PathLike) -> bytes:
    """Return the content of a file, decompressed if it is gzipped."""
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
    return "".join(decoded([read_bytes(path)], str(path)))


def decoded(blocks: Iterable[bytes], file: str, code_pages: Sequence[str] = ()) -> Iterator[str]:
    """Yield the text of a file in UTF-8, UTF-16 or a Windows code page, block by block.

    `code_pages` are those that the caller can accept. Without them a doubtful text is refused.
    """
    decoder, line = None, 1
    try:
        for block in blocks:
            # Loading the detector takes longer than reading most models, and ASCII needs none.
            if decoder is None and (not block.isascii() or b"\0" in block):
                decoder = codecs.getincrementaldecoder(_encoding(block, file, code_pages))()
            yield decoder.decode(block) if decoder else block.decode()
            line += block.count(b"\n")
        if decoder:
            decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        position = Position(file, line + error.object.count(b"\n", 0, error.start))
        raise InputError(
            "the text is damaged or mixes encodings; save it as UTF-8", position
        ) from None


def _encoding(block: bytes, file: str, code_pages: Sequence[str]) -> str:
    import chardet

    # Only lines beyond ASCII tell code pages apart, and the others would drown them.
    wide = b"\0" in block
    lines = block.splitlines(keepends=True)
    sample = b"".join(line for line in lines if wide or not line.isascii())
    candidates = ["utf-8", "utf-8-sig", *(code_pages or CODE_PAGES), *(_WIDE if wide else ())]
    otherwise = code_pages[0] if code_pages else None
    found = chardet.detect(sample, include_encodings=candidates, no_match_encoding=otherwise)
    encoding = found["encoding"]
    if encoding is None:
        raise InputError("not a text file, or in a rare encoding; save it as UTF-8", Position(file))
    if code_pages or found["confidence"] >= _SURE:
        return encoding
    if sample.decode(encoding, "replace") != sample.decode(WESTERN, "replace"):
        cause = f"cannot tell whether the text is in {encoding} or Windows-1252; save it as UTF-8"
        raise InputError(cause, Position(file))
    return WESTERN


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write, which becomes `path` only if the block succeeds.

    Links are followed, and an earlier file's permissions are kept. A pipe or a device has no
    content to lose and must not be replaced, so it is yielded itself.
    """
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
    temporary = target.with_name(f".{os.urandom(6).hex()}.{target.name[-50:]}")
    temporary.touch(0o600 if existing else 0o666, exist_ok=False)
    try:
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could keep the new name without the content
        if existing:
            with suppress(OSError, AttributeError):  # not every user or system can set owners
                os.chown(temporary, existing.st_uid, existing.st_gid)
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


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
