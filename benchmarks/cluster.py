"""What an EM iteration costs on a local Dask cluster, beyond the work itself."""

from __future__ import annotations

import tempfile
import time
from functools import partial
from pathlib import Path

import distributed

import netpoly
from benchmarks.harness import Report, timed
from benchmarks.networks import network_files, sampled_rows

_WORKERS = 2
_PARTITIONS = 4
_WARM_ITERATIONS = 3


def _iteration(model: netpoly.Network, rows: Path, count: int, client: object) -> float:
    """Return the wall seconds of an iteration: the difference of two runs leaves out loading."""
    fit = partial(model.fit, rows, method="em", tol=0, client=client)
    fit(max_iter=_WARM_ITERATIONS)
    short, _ = timed(partial(fit, max_iter=_WARM_ITERATIONS), clock=time.perf_counter)
    long, _ = timed(partial(fit, max_iter=_WARM_ITERATIONS + count), clock=time.perf_counter)
    return (long - short) / count


def measure(data: Path, quick: bool) -> list[Report]:
    report = Report(
        "An iteration on a cluster",
        f"Wall milliseconds of one EM iteration on alarm with 30% of the cells observed: embedded "
        f"on one thread, and on a local cluster of {_WORKERS} one-thread workers. Overhead is the "
        "cluster's time less its share of the embedded time.",
        ["rows", "embedded", "cluster", "overhead", "speed-up"],
    )
    model = netpoly.load(network_files(data)["alarm"]).configured(threads=1)
    cluster = distributed.LocalCluster(
        n_workers=_WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, distributed.Client(cluster) as client, tempfile.TemporaryDirectory() as folder:
        for rows in (1000, 100_000) if quick else (1000, 10_000, 100_000, 1_000_000):
            for number in range(_PARTITIONS):
                cases = sampled_rows(model, rows // _PARTITIONS, 0.3, seed=number)
                cases.to_parquet(Path(folder, f"{number}.parquet"))
            count = 10 if quick or rows > 100_000 else 50
            alone, shared = (_iteration(model, Path(folder), count, c) for c in (None, client))
            overhead = shared - alone / _WORKERS
            report.rows.append([rows, 1e3 * alone, 1e3 * shared, 1e3 * overhead, alone / shared])
    return [report]
