"""`netpoly infer --data` beside reading and writing alone, and its memory as the table grows."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, parquet

import netpoly
from benchmarks.harness import NETPOLY, Process, Report, run_process, shown, timed
from benchmarks.networks import network_files, sampled_rows

_GROUP_ROWS = 2**14
_WRITERS = {"Parquet": parquet.write_table, "CSV": csv.write_csv}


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
    network, rows, figures = network_files(data)["alarm"], 50_000 if quick else 500_000, []
    cases = pa.Table.from_pandas(sampled_rows(netpoly.load(network), rows, 0.3))
    with tempfile.TemporaryDirectory() as folder:
        for kind, write in _WRITERS.items():
            source, output = (Path(folder, f"{stem}.{kind.lower()}") for stem in ("rows", "out"))
            runs = []
            for part in cases[: rows // 10], cases:
                write(part, source)
                runs.append(_infer(network, source, output))
            seconds, (small, large) = runs[1].cpu_seconds, (run.peak_bytes >> 20 for run in runs)
            figures.append(
                f"{shown(seconds)} s with {kind} ({seconds / _input_and_output(source, output):.1f}"
                f" times pyarrow's reading and writing alone) and {large} MiB ({small} MiB on a "
                "tenth of the rows)"
            )
    method = f"**From file to file**, `netpoly infer alarm.bif --data` on {rows:,} such rows takes "
    return [Report("", method + ", or ".join(figures) + ".")]
