"""Four searches for a hidden class and its number of states, at equal cost."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Report
from benchmarks.hidden_problems import generate
from netpoly.learn.parameters.bottleneck import GAMMAS, PASSES_PER_STAGE, SMOOTHING
from netpoly.learn.structure.mixture import Guess, Mixture
from netpoly.learn.structure.sample import Sample
from netpoly.learn.structure.state_search import (
    best_states,
    fitted,
    merged,
    mergers,
    random_counts,
    without_spare_states,
)

_SPARES_PER_STAGE = 6

Search = Callable[[Mixture, np.random.Generator], Iterator[Guess]]


def splitting(mixture: Mixture, rng: np.random.Generator) -> Iterator[Guess]:
    """What netpoly does."""
    while True:
        yield best_states(mixture, None, rng)


def continuation(mixture: Mixture, rng: np.random.Generator) -> Iterator[Guess]:
    """After Elidan and Friedman: raise gamma, keeping one spare state, and make another whenever
    every merger would lose. A spare that stays unused is merged and tried elsewhere."""
    while True:
        counts = random_counts(mixture, 2, rng)
        for gamma in np.repeat(GAMMAS, _SPARES_PER_STAGE):
            guess = _tempered(mixture, counts, gamma, rng)
            gain, pair = mergers(mixture, guess)[0]
            counts = merged(guess.counts, *pair) if gain > 0 else guess.counts
            shares = counts[: mixture.own].sum(axis=0)
            state = rng.choice(len(shares), p=shares / shares.sum())
            spare = counts[:, state] * rng.uniform(0.1, 0.9, len(counts))
            counts = np.column_stack([counts, spare])
            counts[:, state] -= spare
        yield without_spare_states(mixture, fitted(mixture, counts))


def _tempered(
    mixture: Mixture, counts: np.ndarray, gamma: float, rng: np.random.Generator
) -> Guess:
    counts = counts * rng.uniform(0.75, 1.25, counts.shape)
    for _ in range(PASSES_PER_STAGE):
        shares = counts[: mixture.own].sum(axis=0) / counts[: mixture.own].sum()
        logs = gamma * mixture.logs_of(counts)
        logs[: mixture.own] += (1 - gamma) * np.log(
            (1 - SMOOTHING) * shares + SMOOTHING / len(shares)
        )
        counts, odds, total = mixture.expect(logs)
    return Guess(counts, odds, total, -np.inf)


def pruning(mixture: Mixture, rng: np.random.Generator) -> Iterator[Guess]:
    """EM from 32 random states, which are then merged."""
    while True:
        yield without_spare_states(mixture, fitted(mixture, random_counts(mixture, 32, rng)))


def restarts(mixture: Mixture, rng: np.random.Generator) -> Iterator[Guess]:
    """EM from a random start for each of a ladder of sizes, and then again near the best."""
    tried = []
    for states in (2, 4, 8, 12, 16, 24, 32, 48, 64):
        tried.append(fitted(mixture, random_counts(mixture, states, rng)))
        yield tried[-1]
    while True:
        states = max(tried, key=lambda guess: guess.score).states
        states = max(2, round(states * rng.uniform(0.8, 1.25)))
        tried.append(fitted(mixture, random_counts(mixture, states, rng)))
        yield tried[-1]


SEARCHES: dict[str, Search] = {
    "split and merge": splitting,
    "bottleneck": continuation,
    "merge from 32": pruning,
    "restarts": restarts,
}


def _mixtures(train: pd.DataFrame, test: pd.DataFrame) -> list[Mixture]:
    both = pd.concat([train, test]).astype("category")
    states = tuple(tuple(map(str, both[name].cat.categories)) for name in both)
    codes = np.array([both[name].cat.codes for name in both], dtype=np.int16)
    whole = Sample(tuple(both), states, codes, np.ones(len(both)))
    halves = (whole.take(rows).merged() for rows in np.split(np.arange(len(both)), [len(train)]))
    return [Mixture(rows, (), dict.fromkeys(range(len(states)), ())) for rows in halves]


def _compare(train: Mixture, test: Mixture, seed: int) -> list[tuple[float, float, int]]:
    """Give each search the work of one run of the bottleneck, or of netpoly's if that is more."""
    runs, results = [], []
    for search in SEARCHES.values():
        guesses, train.work[0] = search(train, np.random.default_rng(seed)), 0
        runs.append((guesses, next(guesses), train.work[0]))
    budget = max(work for _, _, work in runs[:2])
    for guesses, best, spent in runs:
        train.work[0] = spent
        while train.work[0] < 0.9 * budget:
            best = max(best, next(guesses), key=lambda guess: guess.score)
        held_out = test.expect(train.logs_of(best.counts))[2] / test.weights.sum()
        results.append((best.score / train.weights.sum(), held_out, best.states))
    return results


def _problems(data: Path, quick: bool) -> Iterator[tuple[str, int, pd.DataFrame, pd.DataFrame]]:
    for seed in range(1 if quick else 6):
        files = generate("latent_class", seed)
        yield (
            "16 classes",
            seed,
            *(pd.read_csv(io.StringIO(files[f"{p}.csv"])) for p in ("train", "test")),
        )
    for name in () if quick else ("nltcs", "dna"):
        paths = [data / "tables" / f"{name}_{part}.csv.gz" for part in ("train", "test")]
        if paths[0].exists():
            for seed in range(3):
                yield name, seed, *map(pd.read_csv, paths)


def measure(data: Path, quick: bool) -> list[Report]:
    found: dict[str, list[list[tuple[float, float, int]]]] = {}
    for name, seed, train, test in _problems(data, quick):
        found.setdefault(name, []).append(_compare(*_mixtures(train, test), seed))
    return [_report({name: np.mean(runs, axis=0) for name, runs in found.items()})]


def _report(means: dict[str, np.ndarray]) -> Report:
    report = Report(
        "Hidden variables",
        "One hidden class lies above all the columns, and each search must find its number of "
        "states. `split and merge` is what netpoly does. `bottleneck` is our reading of Elidan and "
        "Friedman's (2005) growth of states along the Information Bottleneck's continuation. Each "
        "gets the work in E-steps of one run of the costlier of those two, and keeps its best "
        "score. A cell has that score (the estimated marginal likelihood) and the likelihood of "
        "the test rows, in nats a row, and then the states, as means over seeds. `16 classes` is "
        "generated, with 1,000 rows and 20 columns.",
        ("table", *SEARCHES),
    )
    for name, searches in means.items():
        report.rows.append([name, *("{:.3f}, {:.3f}, {:.1f}".format(*own) for own in searches)])
    return report
