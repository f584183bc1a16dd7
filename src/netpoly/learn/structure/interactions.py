"""Triples such as an exclusive or, in which no pair shows anything, so greedy growth never starts.

Counting every pair against all variables finds them. That is done on as many rows and pairs as a
fixed amount of work allows, first for the variables that depend least on any single other one.
"""

from __future__ import annotations

import numpy as np

from netpoly import costs
from netpoly.learn.structure import counting
from netpoly.learn.structure.families import Families, SetCounter
from netpoly.learn.structure.sample import Family, Sample
from netpoly.learn.structure.scores import Criterion

_FEWEST_ROWS = 1000
_ROWS_IN_ALL = 1e6
_HINTS_PER_VARIABLE = 3
_FAR_MORE = 2  # than the pairs tell; otherwise greedy growth finds the triple


def interaction_hints(families: Families, rng: np.random.Generator) -> list[tuple[int, Family]]:
    """Return families whose two parents tell far more together than they do apart."""
    whole, required, count = families.sample, families.constraints.required, len(families)
    if count < 3 or families.constraints.max_parents < 2:
        return []
    sample = _some_rows(whole, max(_FEWEST_ROWS, int(2 * _ROWS_IN_ALL / count**2)), rng)
    bic = Criterion("bic", sample.weight)
    counter, sizes = SetCounter(sample, bic, families.settings), sample.sizes
    pairs, singles, nothing = counter.pair_sums()
    shared = pairs - singles - singles[:, None] + nothing
    np.fill_diagonal(shared, 0)
    each = SetCounter.seconds(len(sample), counting.row_bytes(sample), float(sizes.mean()) ** 2)
    left, hints = costs.INTERACTION_SECONDS / each, []
    waiting = [v for v in np.argsort(-shared.max(axis=1), kind="stable").tolist() if sizes[v] > 1]
    while len(waiting) > 2 and left > 0:
        first = waiting.pop()
        sets = [(first, second) for second in waiting]
        left -= len(sets)
        triples = counter.sums(sets, [0.0] * len(sets))[:, waiting]
        beyond = triples - pairs[np.ix_(waiting, waiting)] - singles[first] + nothing
        by_pairs = shared[first, waiting] + shared[first, waiting][:, None]
        beyond -= by_pairs + _FAR_MORE * (by_pairs + shared[np.ix_(waiting, waiting)])
        free = sizes[waiting] - 1
        beyond -= bic.parameter_cost * (sizes[first] - 1) * free * free[:, None] + np.log(count) * 2
        beyond[np.tril_indices(len(waiting))] = 0
        for place in np.argsort(-beyond, axis=None, kind="stable")[:_HINTS_PER_VARIABLE].tolist():
            if beyond.flat[place] > 0:
                triple = {first, *(waiting[index] for index in divmod(place, len(waiting)))}
                hints += [(v, tuple(sorted({*required[v], *triple} - {v}))) for v in sorted(triple)]
    return [family for family in hints if families.constraints.admits(*family)]


def _some_rows(sample: Sample, most: int, rng: np.random.Generator) -> Sample:
    if len(sample) <= most:
        return sample
    return sample.take(np.sort(rng.choice(len(sample), most, replace=False)))
