"""Held-out likelihoods on real tables, with and without hidden variables."""

from __future__ import annotations

import warnings
from functools import partial
from pathlib import Path

import netpoly
from benchmarks.harness import Report, shown, timed

Outcome = tuple[float, float]
"""The log-likelihood of a test row, and the seconds of the search."""


def measure(data: Path, quick: bool) -> list[Report]:
    warnings.simplefilter("ignore")
    names, folder = ("nltcs",) if quick else ("nltcs", "plants", "dna"), data / "tables"
    return [_paragraph({n: [_outcome(folder, n, how) for how in (None, "auto")] for n in names})]


def _outcome(folder: Path, name: str, hidden: str | None) -> Outcome:
    train, test = (folder / f"{name}_{part}.csv.gz" for part in ("train", "test"))
    seconds, found = timed(partial(netpoly.discover, train, hidden=hidden, threads=1))
    score = found.model.score(test)
    return score.log_likelihood / score.examples, seconds


def _paragraph(outcomes: dict[str, list[Outcome]]) -> Report:
    listed = ", ".join(
        f"from {plain:.3f} ({shown(quick)} s) to {hidden:.3f} ({shown(slow)} s) on {name}"
        for name, ((plain, quick), (hidden, slow)) in outcomes.items()
    )
    return Report(
        "",
        f"**In real tables**, `discover --hidden auto` takes the log-likelihood of a test row "
        f"{listed}. These are the usual splits of three density-estimation benchmarks. The test "
        "rows of nltcs were seen while the method was designed.",
    )
