"""The `netpoly` process, also as `python -m netpoly`."""

import gc
import io
import os
import sys


def run() -> None:
    """Run the command line. Start-up is most of a small job's time, so it is trimmed here."""
    # Our own threads share the rows; a pool for linear algebra would only be started and stopped.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what a streamed table frees, so the peak would creep up.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    _prepare_streams()
    try:
        from netpoly.cli.main import main

        main(prog_name="netpoly")
    except KeyboardInterrupt:  # before click listens for it
        sys.exit("Aborted!")
    finally:
        _drop_unwritten()
        gc.freeze()  # which spares the interpreter a last search for cycles


def _prepare_streams() -> None:
    if sys.stdout is None:  # it was closed, so that writing should fail as it does in C
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # for what its encoding lacks


def _drop_unwritten() -> None:
    """A failed write has been reported. Python would try it again at exit, and complain."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


if __name__ == "__main__":
    run()
