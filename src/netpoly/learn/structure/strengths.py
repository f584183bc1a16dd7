"""How often each arc is found again in resampled rows."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netpoly.learn.structure.completion import completed
from netpoly.learn.structure.equivalence import class_marks
from netpoly.learn.structure.families import share_out
from netpoly.learn.structure.missing import Found
from netpoly.learn.structure.search import Searcher
from netpoly.progress import silent


class Strength(NamedTuple):
    """The support for an arc.

    Attributes:
        strength: The share of the resamples whose graph joins the two variables.
        direction: The share of those in which the arc points this way. Where a resample cannot
            tell, it counts half.
    """

    parent: str
    child: str
    strength: float
    direction: float


def arc_strengths(found: Found, searcher: Searcher, count: int, seed: int) -> list[Strength]:
    """Return the support for the graph's arcs and for all others that occur, strongest first."""
    sample, settings = found.sample, searcher.settings
    alone = replace(searcher, settings=replace(settings, threads=1, progress=silent))
    network = found.network()
    cases = round(sample.weight) if not (sample.weights % 1).any() else len(sample)
    marks: dict[int, dict[tuple[int, int], float]] = {}

    def resample(first: int, end: int) -> None:
        for number in range(first, end):
            rng = np.random.default_rng([seed, 1, number])
            if cases == sample.weight:  # each row stands for so many cases
                rows = sample.weighted(rng.multinomial(cases, sample.weights / cases).astype(float))
            else:
                rows = sample.weighted(sample.weights * rng.multinomial(cases, [1 / cases] * cases))
            if not rows.is_complete.all():
                rows = completed(rows, found.dag, network, rng, alone.settings)
            marks[number] = class_marks(alone.graph(rows, rng))
            settings.progress("bootstrap", len(marks), count)

    share_out(resample, count, 1.0, settings.thread_count)
    own = {(p, v) for v, parents in enumerate(found.dag) for p in parents}
    joined = Counter({(min(arc), max(arc)): 0 for arc in own})
    forward: Counter[tuple[int, int]] = Counter()
    for each in marks.values():
        joined.update(each.keys())
        forward.update({pair: round(2 * mark) for pair, mark in each.items()})
    strengths = []
    for pair, times in sorted(joined.items(), key=lambda item: (-item[1], item[0])):
        share = forward[pair] / (2 * times) if times else 0.5
        is_turned = pair[::-1] in own or (pair not in own and share < 0.5)
        parent, child = (sample.names[v] for v in (pair[::-1] if is_turned else pair))
        strengths.append(Strength(parent, child, times / count, 1 - share if is_turned else share))
    return strengths
