"""Where compiled kernels are kept. Importing this module does not import Numba."""

from __future__ import annotations

import os
import sys
import zlib
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parent.parent
_SHARED_SOURCES = ("native/*.py",)


@cache
def cache_directory(sources: tuple[str, ...]) -> Path:
    """Return the folder for kernels made from the files that match some patterns in the package.

    Numba notices a change only in the file of a kernel's entry point, and would run stale code
    after a change to a function that it calls. So the folder is named after all of the sources.
    """
    import platformdirs

    checksum = zlib.crc32(f"{_ROOT} {sys.version}".encode())
    for pattern in (*_SHARED_SOURCES, *sources):
        for path in sorted(_ROOT.glob(pattern)):
            checksum = zlib.crc32(path.read_bytes(), checksum)
    base = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("netpoly")
    return Path(base) / f"kernels-{checksum:08x}"


def is_cached(sources: tuple[str, ...]) -> bool:
    """Return whether kernels made from these sources were compiled before."""
    return any(cache_directory(sources).glob("*/*.nbc"))
