"""What a second thread gains in batches and in EM. It needs two idle cores."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import netpoly
from benchmarks.harness import Report, timed
from benchmarks.networks import network_files, sampled_rows

_BATCHES = {"alarm": 500_000, "hepar2": 300_000, "andes": 4000, "munin": 1000}
_EM_ROWS = 100_000

Job = Callable[[netpoly.Network, pd.DataFrame], np.ndarray]


def measure(data: Path, quick: bool) -> list[Report]:
    files, divisor = network_files(data), 20 if quick else 1
    gains = {
        name: _gain(_posteriors, files[name], rows // divisor, 0.3)
        for name, rows in _BATCHES.items()
    }
    return [_paragraph(gains, _gain(_parameters, files["alarm"], _EM_ROWS // divisor, 0.7))]


def _paragraph(gains: dict[str, float], learning: float) -> Report:
    listed = ", ".join(f"{gain:.2f} on {name}" for name, gain in gains.items())
    return Report(
        "",
        f"**A second thread** divides the wall time of a long table by {listed}, and that of ten "
        f"iterations of EM on {_EM_ROWS:,} rows of alarm by {learning:.2f}.",
    )


def _posteriors(network: netpoly.Network, rows: pd.DataFrame) -> np.ndarray:
    return network.infer_many(rows).probabilities


def _parameters(network: netpoly.Network, rows: pd.DataFrame) -> np.ndarray:
    return network.fit(rows, "em", init="random", tol=0, max_iter=10).model.source.parameters


def _gain(job: Job, path: Path, count: int, observed: float) -> float:
    network = netpoly.load(path)
    rows = sampled_rows(network, count, observed)
    job(netpoly.load(path), rows)  # so that both sides find the same kernels loaded
    (one, first), (two, second) = (
        timed(partial(job, network.configured(threads=threads), rows), 3, time.perf_counter)
        for threads in (1, 2)
    )
    np.testing.assert_allclose(first, second, rtol=1e-9, atol=1e-12)
    return one / two
