"""How good the optima of the Information Bottleneck are, beside those of a single run of EM."""

from __future__ import annotations

import statistics
import tempfile
from pathlib import Path

import numpy as np

import netpoly
from benchmarks import hidden_problems
from benchmarks.harness import Report

_PROBLEMS = ("latent_class", "hierarchy", "noisy_or", "five_rules")
_SEEDS = 5
_ROWS = 1000


def measure(data: Path, quick: bool) -> list[Report]:
    problems, seeds = (_PROBLEMS[-1:], 1) if quick else (_PROBLEMS, _SEEDS)
    gaps = {
        name: np.mean([_gaps(name, seed) for seed in range(seeds)], axis=0) for name in problems
    }
    return [_paragraph(gaps)]


def _paragraph(gaps: dict[str, np.ndarray]) -> Report:
    listed = ", ".join(f"{ib:z.3f} ({em:z.3f}) on `{name}`" for name, (ib, em) in gaps.items())
    return Report(
        "",
        "**With the states given**, `--method ib` ends this far below EM from the true parameters, "
        f"in nats a training row, with EM from one random start in brackets: {listed}. These are "
        f"means over {_SEEDS} seeds of `benchmarks/hidden_problems.py`, with {_ROWS:,} rows.",
    )


def _gaps(problem: str, seed: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in hidden_problems.generate(problem, seed, _ROWS).items():
            Path(folder, name).write_text(text)
        truth, start = (
            netpoly.load(next(Path(folder).glob(f"{name}.*")), threads=1)
            for name in ("truth", "start")
        )
        data = Path(folder, "train.csv")
        bottleneck = start.fit(data, "ib").log_likelihood
        singles = [start.fit(data, "em", init="random", seed=n).log_likelihood for n in range(4)]
        best = truth.fit(data, "em").log_likelihood
    return (best - bottleneck) / _ROWS, (best - statistics.mean(singles)) / _ROWS
