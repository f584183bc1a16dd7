"""The numbers of states of the hidden variables of a graph that is given."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from netpoly.errors import InputError, check_number
from netpoly.graph import UNOBSERVED
from netpoly.learn.data.tables import open_examples, row_weights
from netpoly.learn.options import Options
from netpoly.learn.structure import latent
from netpoly.learn.structure.fitting import Fitter
from netpoly.learn.structure.missing import Found
from netpoly.learn.structure.sample import Sample
from netpoly.learn.structure.scores import SMOOTHING, Criterion
from netpoly.network import Definition
from netpoly.rows import Rows
from netpoly.settings import Settings

_ROUNDS = 6
_PASSES = 30
_GAIN = 1.0


def with_best_states(
    network: Definition,
    names: Collection[str],
    rows: Rows,
    weights: str | None,
    seed: int,
    settings: Settings,
) -> Definition:
    """Return a network of uniform tables, fitted with the best numbers of states for some names.

    Each in turn is searched with all else that is unobserved drawn, and then EM fits the whole.
    """
    check_number("seed", seed)
    for name in names:
        if not network.children[name]:
            raise InputError(f"the hidden variable {name!r} has no children to tell its states by")
    sample, rng = _sample(network, rows, weights), np.random.default_rng(seed)
    dag = [tuple(map(sample.names.index, network.parents(name))) for name in sample.names]
    criterion = Criterion("jeffreys", sample.weight)

    def refitted(sample: Sample, start: Definition, options: Options) -> tuple[float, Found]:
        fitter = Fitter(start, sample, settings)
        values = fitter.fit(SMOOTHING, options).values
        return fitter.score(criterion, values), Found(sample, sample, dag, fitter.tables(values))

    score, found = refitted(sample, network, Options("ib", "random", 1, seed, _PASSES))
    for done in range(_ROUNDS):
        settings.progress("hidden states", done, _ROUNDS)
        trial = latent.redrawn(found, rng, settings)
        for name in names:
            trial = latent.resized(trial, sample.names.index(name), rng)
        start = trial.network()
        new, trial = refitted(trial.sample, start, Options("em", max_iter=_PASSES))
        if new < score + _GAIN:
            break
        score, found = new, trial
    return found.network()


def _sample(network: Definition, rows: Rows, weights: str | None) -> Sample:
    states = network.vocabulary()
    batch = open_examples(rows, states, weights).read(network.lower())
    codes = np.full((len(states), len(batch.evidence)), UNOBSERVED, dtype=np.int16)
    codes[batch.evidence.variables] = batch.evidence.states.T
    sample = Sample(tuple(states), tuple(states.values()), codes, row_weights(batch))
    if not sample.weight:
        raise InputError("there are no examples: the data has no rows, or none with a weight")
    return sample.weighted(sample.weights)
