"""How far each executor is from what the machine can do."""

from __future__ import annotations

from pathlib import Path

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features

import netpoly
from benchmarks.harness import Report, timed
from benchmarks.networks import network_files
from netpoly.circuit import Job, Pass
from netpoly.graph import Evidence
from netpoly.native import vectors

_WIDTH = 64 if get_host_cpu_features().get("avx512f") else 32  # eight sums, to hide their latency
_splat = vectors.splatter(_WIDTH)
_CASES = (
    ("sparse", "alarm", 50_000),
    ("sparse", "hailfinder", 10_000),
    ("sliced", "barley", 1),
    ("sliced", "diabetes", 1),
    ("sliced", "link", 1),
    ("sliced", "munin1", 1),
    ("numpy", "barley", 1),
    ("nodes", "hailfinder", 2_000),
)


def _multiply_adds(memory: np.ndarray, steps: int) -> float:
    factor = _splat(memory[0])
    total = vectors.load(memory, 0, factor)
    for _ in range(steps):
        total = vectors.add(factor, vectors.multiply(total, factor))
    vectors.store(memory, _WIDTH, total)
    return 0.0


def _peaks() -> tuple[float, float]:
    """Return one core's multiply-adds a second in registers, and its bytes a second from memory."""
    steps, memory = 20_000_000, np.random.default_rng(0).random(2 * _WIDTH)
    kernel = numba.cfunc("float64(CPointer(float64), int64)")(_multiply_adds).ctypes
    pointer = memory.ctypes.data_as(kernel.argtypes[0])
    seconds, _ = timed(lambda: kernel(pointer, steps), repeats=4)
    source, target = np.ones(2**26), np.ones(2**26)
    copying, _ = timed(lambda: np.copyto(target, source), repeats=3)
    return steps * _WIDTH / seconds, 2 * source.nbytes / copying


def _executor_row(
    executor: str, path: Path, rows: int, peak: float, bandwidth: float
) -> list[object]:
    case = netpoly.load(
        path, compiler="elimination", executor=executor, threads=1, simplify=False
    ).case()
    nothing = Evidence(
        np.empty(0, np.int64),
        np.empty((rows, 0), np.int16),
        {v: np.ones((rows, size)) for v, size in enumerate(case.lowered.graph.sizes.tolist())},
    )
    job = Job(Pass.COUNTS, nothing, case.variables(case.query))
    seconds, _ = timed(lambda: case.circuit.run(job), repeats=4)
    demand = case.circuit.demand()
    rate, traffic = 3 * demand.shape.work * rows / seconds, 2.5 * demand.memory * rows / seconds
    name = path.name.split(".")[0]
    return [
        executor,
        name,
        demand.memory / 2**20,
        rate / 1e9,
        100 * rate / peak,
        traffic / bandwidth,
    ]


def measure(data: Path, quick: bool) -> list[Report]:
    files = network_files(data)
    peak, bandwidth = _peaks()
    distance = Report(
        "Distance to the hardware",
        f"One core peaks at {peak / 1e9:.0f} G multiply-adds a second in registers, and copies "
        f"memory at {bandwidth / 1e9:.0f} GB/s (read plus write). Each executor makes the upward "
        "pass and the full downward one, with no evidence and no shortcuts: three times a plan's "
        "work. `traffic` counts each tensor written once and read twice, and each adjoint written "
        "and read once, as a multiple of that bandwidth; above 1 it came from a cache. "
        "A contraction "
        "loads two operands for each multiply-add and sums only a few terms, so loads and loop "
        "set-up bound it long before arithmetic does.",
        ["executor", "network", "MiB a row", "G multiply-adds/s", "% of peak", "traffic"],
    )
    for executor, name, rows in _CASES[:: 2 if quick else 1]:
        distance.rows.append(_executor_row(executor, files[name], rows, peak, bandwidth))
    return [distance]
