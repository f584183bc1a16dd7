"""A ground program as a netlist, rule for rule."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from operator import itemgetter

import numpy as np

from netpoly.arrays import IntArray, offsets_of, ranges
from netpoly.graph import FIRST_SLOT
from netpoly.graph.netlist import AND, OR, Netlist
from netpoly.logic.ground_program import CERTAIN, GroundProgram
from netpoly.logic.lowering.choices import outcome_probabilities


def netlist_of(program: GroundProgram) -> Netlist:
    """Return a netlist whose signals are the atoms, then the rules, then the choices' outcomes."""
    heads, chosen, outcomes = (_column(program.rules, place) for place in (0, 2, 3))
    bodies = list(map(itemgetter(1), program.rules))
    atoms, rules = len(program.atoms), len(heads)
    weights = [outcome_probabilities(each.probabilities) for each in program.distributions]
    drawn = _column(program.choices, 0)
    counts = np.fromiter(map(len, weights), np.int64, len(weights))
    sizes = counts[drawn]
    values = np.fromiter(chain([0.0, 1.0], chain.from_iterable(weights)), np.float64)
    slots = FIRST_SLOT + ranges(offsets_of(counts)[drawn], sizes)

    # A rule reads its choice and then its body. An impossible outcome is a disjunction of nothing.
    is_drawn = chosen != CERTAIN
    lengths = np.fromiter(map(len, bodies), np.int64, rules)
    literals = np.fromiter(chain.from_iterable(bodies), np.int64)
    starts = offsets_of(lengths + is_drawn)
    read = np.empty(starts[-1], np.int64)
    read[ranges(starts[:-1] + is_drawn, lengths)] = _literals(literals)
    places = offsets_of(sizes)[chosen[is_drawn]] + outcomes[is_drawn]
    read[starts[:-1][is_drawn]] = 2 * (atoms + rules + places)

    is_possible = values[slots] > 0
    kinds = np.where(is_possible, np.cumsum(is_possible) - 1, OR)
    widths = np.bincount(heads, minlength=atoms), np.diff(starts), np.zeros_like(kinds)
    return Netlist(
        sizes=np.diff(offsets_of(is_possible)[offsets_of(sizes)]),
        slots=slots[is_possible],
        parameters=values,
        is_counted=np.zeros(len(sizes), np.bool_),
        kinds=np.concatenate([np.full(atoms, OR), np.full(rules, AND), kinds]),
        offsets=offsets_of(np.concatenate(widths)),
        inputs=np.append(2 * (atoms + np.argsort(heads, kind="stable")), read),
    )


def _column(records: Sequence[tuple[object, ...]], place: int) -> IntArray:
    return np.fromiter(map(itemgetter(place), records), np.int64, len(records))


def _literals(of_rules: IntArray) -> IntArray:
    return np.where(of_rules >= 0, 2 * of_rules, 2 * ~of_rules + 1)
