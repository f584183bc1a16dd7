"""Learning parameters and clauses from mega-examples: cross-validated areas, and times."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks.harness import NETPOLY, Process, Report, run_process

_CPU_LIMIT = 240


def _each_held_out(folds: Sequence[object]) -> list[tuple[str, str]]:
    return [(",".join(str(f) for f in folds if f != held), str(held)) for held in folds]


_HALVES = [("train", "test"), ("test", "train")]
_AREAS = ["ai", "graphics", "language", "systems", "theory"]
_SETS = {
    "mach": ("mach/mach_par.pl", _HALVES),
    "registration": ("registration/registration.pl", _HALVES),
    "shop": ("shop/shop.pl", _HALVES[:1]),
    "shopsample": ("shop/shopsample.pl.gz", _HALVES),
    "bongard": ("bongard/bongard.pl", _HALVES),
    "mutagenesis": ("mutagenesis/muta.pl.gz", _each_held_out(range(1, 11))),
    "UW-CSE": ("uwcse/uwcselearn.pl.gz", _each_held_out(_AREAS)),
    "Cora": ("cora/coralearn.pl.gz", _each_held_out(range(1, 6))[:1]),
    "IMDB": ("imdb/imdb.pl.gz", _each_held_out(range(1, 6))),
}
_WITH_CLAUSES = [name for name in _SETS if name != "IMDB"]
_LIFTCOVER = {
    "bongard": "0.905, 0.852, 0.8 s",
    "mutagenesis": "0.876, 0.933, 2.5 s",
    "IMDB": "0.997, 0.871, 4.9 s",
    "UW-CSE": "0.973, 0.402, 3.7 s",
}
HELD_OUT = ("AUC-ROC", "AUC-PR", "log-likelihood", "seconds")
_COLUMNS = ("set", "learned", "folds", *HELD_OUT, "peak MB", "LIFTCOVER")
_METHOD = (
    "cplint's sets, unchanged and with default options: parameters by `netpoly learn`, and clauses "
    "by `netpoly discover`. Figures are means over some or all of a set's own folds, each held "
    "out in turn and scored by `netpoly score`. Times are of the whole process that learns. A "
    "log-likelihood is -inf where a fold learned a parameter of exactly 0 or 1 that its test data "
    "contradicts. cplint was not run here. LIFTCOVER's AUC-ROC, AUC-PR and time are from an "
    "earlier run on SWI-Prolog 9.2.9, with its beam corrected to keep the best clauses. That run "
    "had one split of bongard, only the folds ai and graphics of UW-CSE, and `max_iter` 3 on IMDB."
)


class Trial(NamedTuple):
    """A process that learned, its result, and the score of what it learned on held-out data."""

    process: Process
    fit: dict[str, Any]
    score: dict[str, Any]


def measure(data: Path, quick: bool) -> list[Report]:
    report = Report("Relational learning", _METHOD, _COLUMNS)
    for command, names in ("learn", _WITH_CLAUSES), ("discover", _LIFTCOVER):
        for name in ["bongard"] if quick else names:
            report.rows.append(_row(command, name, data / "learning"))
    return [report]


def _row(command: str, name: str, folder: Path) -> list[object]:
    file, splits = _SETS[name]
    examples = [folder / file] if command == "discover" else []  # which `learn` keeps in its output
    trials = [
        trial([command, folder / file, "--folds", train], [*examples, "--folds", test])
        for train, test in splits
    ]
    peak = max(each.process.peak_bytes for each in trials) // 10**6
    learned, peer = ("parameters", None) if command == "learn" else ("clauses", _LIFTCOVER[name])
    return [name, learned, len(trials), *held_out(trials), peak, peer]


def run_netpoly(*arguments: str | Path) -> tuple[Process, dict[str, Any]]:
    process = run_process([*NETPOLY, *arguments, "--threads", "1", "--json"], _CPU_LIMIT)
    if process.status:
        raise RuntimeError(f"netpoly {' '.join(map(str, arguments))} ended with {process.status}")
    return process, json.loads(process.output)


def trial(learning: Sequence[str | Path], scoring: Sequence[str | Path]) -> Trial:
    """Run a command that learns, and then `score` on its output, with these arguments."""
    with tempfile.TemporaryDirectory() as folder:
        learned = Path(folder) / "learned.pl"
        process, fit = run_netpoly(*learning, "-o", learned)
        return Trial(process, fit, run_netpoly("score", learned, *scoring)[1])


def mean_of(results: Sequence[dict[str, Any]], key: str) -> float | None:
    values = [result[key] for result in results if result[key] is not None]
    return fmean(values) if values else None


def held_out(trials: Sequence[Trial]) -> list[object]:
    """Return the means that `HELD_OUT` names."""
    scores = [each.score for each in trials]
    likelihoods = [score["log_likelihood"] for score in scores]
    return [
        mean_of(scores, "auc_roc"),
        mean_of(scores, "auc_pr"),
        "-inf" if None in likelihoods else fmean(likelihoods),
        fmean(each.process.cpu_seconds for each in trials),
    ]
