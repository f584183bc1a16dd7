"""The `netpoly` process, also as `python -m netpoly`."""

import gc
import os


def run() -> None:
    """Run the command line. Start-up is most of a small job's time, so it is trimmed here."""
    # Our own threads share the rows; a pool for linear algebra would only be started and stopped.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what a streamed table frees, so the peak would creep up.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    from netpoly.cli.main import main

    try:
        main(prog_name="netpoly")
    finally:
        gc.freeze()  # which spares the interpreter a last search for cycles


if __name__ == "__main__":
    run()
