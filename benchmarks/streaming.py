"""`netpoly infer --data` beside reading and writing alone, and its memory as the table grows."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

import netpoly
from benchmarks.harness import NETPOLY, Process, Report, run_process, timed

OBSERVED = 0.3
_GROUP_ROWS = 2**14


def partial_cases(model: netpoly.Network, rows: int, seed: int = 0) -> pa.Table:
    """Return cases drawn from a network, with a random part of the cells observed."""
    rng = np.random.default_rng(seed)
    drawn: dict[str, np.ndarray] = {}
    for name in model.source.order:
        sums = model.table(name).cumsum(axis=-1)[tuple(drawn[p] for p in model.parents(name))]
        drawn[name] = (rng.random((rows, 1)) * sums[..., -1:] >= sums).sum(axis=1, dtype=np.int16)
    return pa.table(
        {
            name: pa.DictionaryArray.from_arrays(
                pa.array(codes, mask=rng.random(rows) >= OBSERVED), model.states(name)
            )
            for name, codes in drawn.items()
        }
    )


def _save(cases: pa.Table, path: Path) -> None:
    (parquet.write_table if path.suffix == ".parquet" else csv.write_csv)(cases, path)


def _infer(network: Path, cases: Path, output: Path) -> Process:
    arguments = ["infer", network, "--data", cases, "-o", output, "--threads", "1"]
    process = run_process([*_FRESH, *NETPOLY, *arguments], cpu_limit=120)
    if process.status:
        raise RuntimeError(f"infer --data on {cases} ended with status {process.status}")
    return process._replace(peak_bytes=1024 * int(process.output))


# A child's peak memory starts from its parent's, so a small process starts it and reports it.
_FRESH = (
    sys.executable,
    "-c",
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)",
)


def _input_and_output(cases: Path, output: Path) -> float:
    """Return the CPU seconds that Arrow takes to read the cases and write the same result."""
    if cases.suffix == ".parquet":
        reading, _ = timed(lambda: parquet.read_table(cases, use_threads=False))
        result = parquet.read_table(output)
        options = {"use_dictionary": False, "write_statistics": False}
        writing, _ = timed(lambda: parquet.write_table(result, output, _GROUP_ROWS, **options))
    else:
        reading, _ = timed(lambda: csv.read_csv(cases, csv.ReadOptions(use_threads=False)))
        result = csv.read_csv(output)
        writing, _ = timed(lambda: csv.write_csv(result, output))
    return reading + writing


def measure(data: Path, quick: bool) -> list[Report]:
    report = Report(
        "Streaming a table",
        "`netpoly infer alarm.bif --data ROWS -o OUT` for all marginals, with 30% of the cells "
        "observed, as a whole process on one thread, in CPU seconds. Reading and writing alone is "
        "pyarrow reading ROWS and writing the same result with the same options, without start-up.",
        ["format", "rows", "netpoly", "reading and writing alone", "ratio", "peak MiB"],
    )
    network = next((data / "networks").glob("alarm.bif*"))
    cases = partial_cases(netpoly.load(network), 200_000 if quick else 1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        for suffix in (".parquet", ".csv"):
            source, output = Path(folder, f"rows{suffix}"), Path(folder, f"out{suffix}")
            for rows in (100_000, len(cases)):
                _save(cases[:rows], source)
                if not report.rows:
                    _infer(network, source, output)  # fills the cache of kernels
                run = _infer(network, source, output)
                alone = _input_and_output(source, output)
                figures = run.cpu_seconds, alone, run.cpu_seconds / alone, run.peak_bytes / 2**20
                report.rows.append([suffix[1:], rows, *figures])
    return [report]
