"""Fuzz one parser, guided by coverage. It needs `pip install atheris`, and is not part of CI.

usage: python -m fuzz TARGET [libFuzzer options]
       python -m fuzz bif -max_total_time=600
       python -m fuzz bif crash-1a2b3c       # run a saved finding again

A finding is an exception that is not a refusal with a position, a crash, or an input that takes
over 10 seconds. libFuzzer saves it in the working directory.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import atheris

_DEFAULTS = ("-timeout=10", "-max_len=8192", "-rss_limit_mb=4096")
_KERNEL_PACKAGES = ("circuit", "compile", "graph", "native")


def main() -> None:
    # Kernels are compiled from their bytecode, so it must not be instrumented.
    kernels = [f"netpoly.{package}" for package in _KERNEL_PACKAGES]
    with atheris.instrument_imports(include=["netpoly"], exclude=kernels):
        from fuzz.targets import TARGETS

        name, *options = sys.argv[1:] or [""]
        if name not in TARGETS:
            sys.exit(f"{__doc__}\nTARGET is one of: {' '.join(TARGETS)}")
        target, folder = TARGETS[name], Path(tempfile.mkdtemp(prefix="netpoly-fuzz-"))
        corpus = folder / "corpus"
        corpus.mkdir()
        for number, seed in enumerate(target.corpus(folder)):
            (corpus / str(number)).write_bytes(seed)
            target.check(seed, folder)  # imports what the parser needs, instrumented
    inputs = [] if any(not option.startswith("-") for option in options) else [str(corpus)]

    def run(content: bytes) -> None:
        target.check(content, folder)

    atheris.Setup([sys.argv[0], *_DEFAULTS, *options, *inputs], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
