"""The value of seeing each of many variables, from one batch of rows.

A history is a setting of the decisions and of all that they see. Its posteriors divide its utility
among the states of every other variable, so rolling the histories back values them all at once.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from netpoly import costs
from netpoly.arrays import FloatArray, int_array, offsets_of
from netpoly.circuit import Job, Pass
from netpoly.network import Definition
from netpoly.query.case import Case
from netpoly.query.decisions.chances import ChanceNetwork, Leaves, Term
from netpoly.query.decisions.relevance import Arcs, Stage

_NUMBERS_AT_ONCE = 2**21  # posteriors held for some rows: 16 MiB


def gains_at_once(
    network: Definition,
    arcs: Arcs,
    leaves: Leaves,
    case: Case,
    forced: Mapping[str, int],
    told: Mapping[str, str],
) -> dict[str, float]:
    """Return what seeing each variable before its decision adds, or nothing if solving is quicker.

    The findings must be possible.
    """
    known = (name for decision in arcs.free for name in (*arcs.knows[decision], decision))
    history = [n for n in dict.fromkeys(known) if n not in forced and n not in case.observed]
    count, sizes = math.prod(network.shape(history)), network.shape(told)
    room = min(_NUMBERS_AT_ONCE, case.circuits.settings.memory_budget // 64)
    is_quicker = count * len(leaves.terms) < costs.ROWS_FOR_A_SOLVE * (len(told) - 1)
    if not (told and is_quicker and leaves.is_level and count * sum(sizes) <= room):
        return {}
    blind = [Stage(decision, (), ()) for decision in arcs.free]

    def lowered(own: Leaves) -> tuple[ChanceNetwork, list[Term]]:
        return ChanceNetwork(network, own, blind, case, forced, [*history, *told]), own.terms

    net, terms = lowered(leaves)
    if count * len(terms) > costs.ROWS_TO_SUM_UTILITIES:
        net, terms = min(
            (net, terms), lowered(leaves.summed()), key=lambda way: _work(way[0], way[1], history)
        )
    worths = _worths(net, terms, history, list(told), room // (count * sum(sizes)))
    worths *= math.prod(network.shape(arcs.free))  # each was taken by chance
    starts = offsets_of([*sizes, 1])[:-1]
    gains: dict[str, float] = {}
    for first in set(told.values()):
        table = worths
        for name in reversed(history):
            table = table.max(axis=-2) if name in arcs.free else table.sum(axis=-2)
            if name == first:
                table = np.add.reduceat(table, starts, axis=-1)
        found = zip(told, (table[:-1] - table[-1]).tolist(), strict=True)
        gains |= {name: gain for name, gain in found if told[name] == first}
    return {name: gains[name] for name in told}


def _work(net: ChanceNetwork, terms: Sequence[Term], history: list[str]) -> float:
    """Summing the utilities spares rows, but may join parts of the diagram that were far apart."""
    row = net.crossed(net.rows([]), history).take(slice(1))
    every = np.arange(len(net.numbers))
    return len(terms) * net.circuit.work(Job(Pass.MARGINALS, row, every))


def _worths(
    net: ChanceNetwork, terms: Sequence[Term], history: list[str], names: list[str], at_once: int
) -> FloatArray:
    """Return the utility of each history with each state of some variables, and in all."""
    shape, targets = net.definition.shape(history), int_array([net.numbers[n] for n in names])
    log_evidence = net.circuit.run(Job(Pass.VALUE, net.rows([]))).log_value[0]
    worths = np.zeros((math.prod(shape), sum(net.definition.shape(names)) + 1))
    for start in range(0, len(terms), at_once):
        some = terms[start : start + at_once]
        rows = net.crossed(net.rows(some).take(slice(1, None)), history)
        result = net.circuit.run(Job(Pass.MARGINALS, rows, targets))
        result.states[result.log_value == -np.inf] = 0.0
        shares = np.exp(result.log_value - log_evidence).reshape(len(some), -1)
        shares *= np.array([term.worth for term in some])[:, None]
        worths[:, :-1] += np.einsum("th,ths->hs", shares, result.states.reshape(*shares.shape, -1))
        worths[:, -1] += shares.sum(axis=0)
    return worths.reshape(*shape, -1)
