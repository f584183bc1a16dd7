"""Mutual information: what a test would tell of a variable, and what a parent tells of a child."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from netpoly.arrays import FloatArray, offsets_of
from netpoly.circuit import Job, Pass
from netpoly.costs import FEW_PLAIN_ROWS
from netpoly.graph import UNOBSERVED, Evidence
from netpoly.query.case import Case, with_case
from netpoly.query.joint import Joint, shape_of
from netpoly.query.splitting import side_by_side
from netpoly.query.tabular import Listing, Tabular

_NOISE = 1e-26  # nats between two distributions that differ only by rounding
_TINY = 1e-300
_POSTERIORS_AT_ONCE = 2**20


class Arc(NamedTuple):
    """An arc, and the nats that its parent tells of its child beyond the child's other parents."""

    parent: str
    child: str
    information: float


@dataclass(frozen=True)
class ArcStrengths(Tabular):
    """The `arcs`, the strongest first, each with its `parent`, `child` and `information`.

    >>> from netpoly import Program
    >>> [(parent, child, nats)] = Program("0.5::a. b :- a.").arc_strengths(["a", "b"]).arcs
    >>> parent, child, round(nats, 3)
    ('a', 'b', 0.693)
    """

    arcs: list[Arc]

    def listing(self) -> Listing:
        return Listing(Arc._fields, list(self.arcs))

    def to_dict(self) -> dict[str, Any]:
        """Return `arcs`, as `netpoly show --strengths --json` prints them."""
        return {"arcs": [arc._asdict() for arc in self.arcs]}


def arc_strengths(families: Mapping[str, Joint]) -> ArcStrengths:
    """Return I(parent; child | its other parents) for each arc into some families."""
    arcs = []
    for child, family in families.items():
        joint = family.values
        for axis, parent in enumerate(list(family.states)[:-1]):
            terms = _divergences(_rows_of(joint), _rows_of(joint.sum(axis=axis, keepdims=True)))
            nats = (joint.sum(axis=-1, keepdims=True) * terms).sum()
            arcs.append(Arc(parent, child, float(nats * (nats > _NOISE))))
    return ArcStrengths(sorted(arcs, key=lambda arc: -arc.information))


def information_about(case: Case, name: str, shares: FloatArray) -> FloatArray:
    """Return I(name; Y | e) for each Y of the query. `shares` are Pr(name | e)."""
    if not case.query:
        return np.empty(0)
    _, terms = side_by_side(case, partial(_by_state, name, shares))
    nats = np.add.reduceat(terms, offsets_of(shape_of(case, case.query))[:-1])
    return np.where(nats > _NOISE, nats, 0.0)


def entropy(probabilities: FloatArray) -> float:
    """Return the nats of uncertainty in a distribution."""
    possible = probabilities[probabilities > 0]
    return max(0.0, float(-possible @ np.log(possible)))


def _by_state(name: str, shares: FloatArray, case: Case) -> tuple[None, FloatArray]:
    """Return what each state of the query adds, from a row for each possible state of `name`."""
    own, targets = case.variables([name]), case.variables(case.query)
    possible, terms = np.flatnonzero(shares), np.zeros(case.lowered.graph.sizes[targets].sum())
    step = max(1, _POSTERIORS_AT_ONCE // len(terms))
    for start in range(0, len(possible) if len(possible) > 1 else 0, step):
        states = possible[start : start + step]
        # The first row has the evidence alone. A batch's last observes every test, and is not read:
        # it lets the program that is compiled for this case serve those with other findings.
        count = 1 + len(states)
        cells = np.full((count + (count > FEW_PLAIN_ROWS), 1 + len(targets)), UNOBSERVED, np.int16)
        cells[1:count, 0], cells[count:] = states, 0
        rows = with_case(case, Evidence(np.append(own, targets), cells))
        found = case.circuit.run(Job(Pass.MARGINALS, rows, targets)).states
        terms += shares[states] @ _divergences(found[1:count], found[0])
    return None, terms


def _rows_of(joint: FloatArray) -> FloatArray:
    totals = joint.sum(axis=-1, keepdims=True)
    return joint / np.where(totals > 0, totals, 1.0)


def _divergences(after: FloatArray, before: FloatArray) -> FloatArray:
    """Return p log(p/q) - p + q. Over a distribution that sums to KL(p, q), with no cancelling."""
    ratios = after / np.maximum(before, _TINY)
    return before * (ratios * np.log(np.maximum(ratios, _TINY)) - (ratios - 1))
