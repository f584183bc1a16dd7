"""How many states a hidden variable has: split those that pay for it, and merge the others."""

from __future__ import annotations

import numpy as np

from netpoly import limits
from netpoly.arrays import FloatArray
from netpoly.learn.structure.mixture import Guess, Mixture

_PASSES, _TRIAL_PASSES = 40, 12
_ENOUGH = 2e-4  # nats per case in a pass
_MEMBER = 0.05  # the least posterior at which a row has a say in splitting a state
_MERGERS_TRIED = 3
_FIRST_STATES = 4
_PATIENCE = 2
_GAIN = 1.0
_LEAST_WORK = 3e9  # entries, after which no further round starts: some seconds
_WORK_PER_CELL = 4000


def best_states(mixture: Mixture, start: FloatArray | None, rng: np.random.Generator) -> Guess:
    """Return the best fit found from some counts or from random ones. It may have one state."""
    most = min(
        limits.MAX_LEARNED_STATES, limits.MAX_LEARNED_TABLE // np.diff(mixture.offsets).max()
    )
    budget = mixture.work[0] + max(_LEAST_WORK, _WORK_PER_CELL * mixture.size)
    if start is None:
        start = random_counts(mixture, min(_FIRST_STATES, most), rng)
    best, failures = without_spare_states(mixture, fitted(mixture, start)), 0
    while failures < _PATIENCE and mixture.work[0] < budget:
        trial = without_spare_states(mixture, fitted(mixture, _split(mixture, best, most, rng)))
        failures = 0 if trial.score > best.score + _GAIN * best.states else failures + 1
        best = trial if trial.score > best.score else best
    return best


def random_counts(mixture: Mixture, states: int, rng: np.random.Generator) -> FloatArray:
    """Return the count of each cell, shared at random among some states."""
    totals = mixture.totals()
    return np.asarray(totals[:, None] * rng.dirichlet(np.ones(states), len(totals)))


def fitted(mixture: Mixture, counts: FloatArray, passes: int = _PASSES) -> Guess:
    """Run EM from some counts until it slows down."""
    return mixture.step(counts, passes, _ENOUGH * mixture.weights.sum())


def _split(mixture: Mixture, guess: Guess, most: int, rng: np.random.Generator) -> FloatArray:
    """Return counts with each state split that gains by it on its own rows, and at least one."""
    halves, gains = [], []
    for counts, shares in zip(guess.counts.T, guess.posteriors.T, strict=True):
        rows = np.flatnonzero(shares > _MEMBER)
        part = mixture.part(rows, shares[rows])
        noise = rng.uniform(0.25, 0.75, len(counts))
        two = fitted(part, np.column_stack([counts * noise, counts * (1 - noise)]), _TRIAL_PASSES)
        gains.append(two.score - part.log_marginal(two.counts.sum(axis=1, keepdims=True)))
        ratios = (two.counts + 1e-9) / (two.counts + 1e-9).sum(axis=1, keepdims=True)
        halves.append(counts[:, None] * ratios)
    count = max(sum(gain > 0 for gain in gains), 1 + guess.states // 8)
    chosen = np.argsort(gains)[::-1][: max(0, min(count, most - guess.states))].tolist()
    return np.hstack(
        [np.delete(guess.counts, chosen, axis=1), *(halves[state] for state in chosen)]
    )


def without_spare_states(mixture: Mixture, guess: Guess) -> Guess:
    """Merge states for as long as that raises the score."""
    for _ in range(guess.states - 1):
        trials = (
            fitted(mixture, merged(guess.counts, *pair), _TRIAL_PASSES)
            for _, pair in mergers(mixture, guess)[:_MERGERS_TRIED]
        )
        if (better := next((trial for trial in trials if trial.score > guess.score), None)) is None:
            break
        guess = better
    return guess


def merged(counts: FloatArray, kept: int, gone: int) -> FloatArray:
    """Return some counts with one state added to another."""
    counts = counts.copy()
    counts[:, kept] += counts[:, gone]
    return np.delete(counts, gone, axis=1)


def mergers(mixture: Mixture, guess: Guess) -> list[tuple[float, tuple[int, int]]]:
    """Return each state with the one that shares most of its rows, and what merging them would
    gain before any refit; the best first."""
    posteriors, weights = guess.posteriors.T, mixture.weights
    shared = (posteriors * weights) @ posteriors.T
    np.fill_diagonal(shared, -1)
    pairs = {(min(pair), max(pair)) for pair in enumerate(shared.argmax(axis=1).tolist())}

    def entropy(shares: FloatArray) -> float:
        return -float((weights * shares * np.log(np.maximum(shares, 1e-300))).sum())

    def gain(pair: list[int]) -> float:
        counts = guess.counts[:, pair]
        joined = mixture.log_marginal(counts.sum(axis=1, keepdims=True)) - mixture.log_marginal(
            counts
        )
        return joined + entropy(posteriors[pair].sum(axis=0)) - entropy(posteriors[pair])

    return sorted(((gain(list(pair)), pair) for pair in pairs), reverse=True)
