"""Groups of variables that one hidden cause explains better than their arcs do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.learn.structure.families import SetCounter
from netpoly.learn.structure.mixture import Mixture
from netpoly.learn.structure.sample import Dag, Family, Sample
from netpoly.learn.structure.scores import Criterion
from netpoly.learn.structure.state_search import best_states
from netpoly.settings import Settings

FEWEST_CHILDREN = 3
_GROWTH = 1.5


class Group(NamedTuple):
    """Some variables, the counts of a hidden class above them, and what that gains."""

    members: Family
    counts: FloatArray
    gain: float


def class_above(complete: Sample, dag: Dag, members: Family, rng: np.random.Generator) -> Group:
    """Fit a hidden class in place of the arcs among some variables."""
    rows = complete.only(members).merged()
    mixture = Mixture(rows, (), dict.fromkeys(range(len(members)), ()))
    guess = best_states(mixture, None, rng)
    families = [
        (*(parent for parent in dag[child] if parent in members), child) for child in members
    ]
    judge = Criterion("jeffreys", complete.weight)
    gain = guess.score - sum(judge.of_family(complete.counts(family)) for family in families)
    return Group(members, guess.counts, gain if guess.states > 1 else 0.0)


def best_groups(
    complete: Sample, dag: Dag, among: Family, rng: np.random.Generator, settings: Settings
) -> tuple[list[Group], Group]:
    """Return disjoint clusters of some variables that gain most in all; and the group of them all.

    A cluster is skipped if it adds little to one that was tried, and is soon added to.
    """
    best: dict[Family, list[Group]] = {(variable,): [] for variable in among}
    tried = dict.fromkeys(best, 1)
    merges = list(_clusters(_shared_information(complete, among, settings), among))
    above = {part: len(whole) for whole, *parts in merges for part in parts}
    for done, (members, *parts) in enumerate(merges):
        settings.progress("hidden causes", done, len(merges))
        best[members] = [group for part in parts for group in best.pop(part)]
        tried[members], size = max(map(tried.pop, parts)), len(members)
        is_distinct = (
            size >= _GROWTH**2 * tried[members] or above.get(members, np.inf) >= _GROWTH * size
        )
        if size >= FEWEST_CHILDREN and is_distinct:
            group, tried[members] = class_above(complete, dag, members, rng), size
            if group.gain > sum(part.gain for part in best[members]):
                best[members] = [group]
    return best[members], group


def _shared_information(complete: Sample, among: Family, settings: Settings) -> FloatArray:
    """Return the mutual information of each pair, as a share of their joint entropy."""
    rows = complete.only(among)
    counter = SetCounter(rows, Criterion("bic", rows.weight), settings)
    pairs, singles, nothing = counter.pair_sums()
    return np.asarray(
        (pairs - singles - singles[:, None] + nothing) / np.maximum(nothing - pairs, 1e-9)
    )


def _clusters(
    likeness: FloatArray, names: Sequence[int]
) -> Iterator[tuple[Family, Family, Family]]:
    """Join the two most alike clusters, by the mean of their pairs. Yield each with its parts."""
    clusters: list[Family] = [(name,) for name in names]
    np.fill_diagonal(likeness, -np.inf)
    for _ in names[1:]:
        kept, gone = divmod(int(likeness.argmax()), len(names))
        parts = clusters[kept], clusters[gone]
        clusters[kept] = tuple(sorted(parts[0] + parts[1]))
        mean = (len(parts[0]) * likeness[kept] + len(parts[1]) * likeness[gone]) / len(
            clusters[kept]
        )
        likeness[kept] = likeness[:, kept] = mean
        likeness[gone] = likeness[:, gone] = -np.inf
        yield clusters[kept], *parts
