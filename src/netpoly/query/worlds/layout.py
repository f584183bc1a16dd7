"""A netlist as the records that the kernels of worlds read."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from netpoly.arrays import FloatArray, IntArray, distinct, offsets_of
from netpoly.compile.bdd.walk import Walked
from netpoly.graph.netlist import Netlist
from netpoly.query.worlds import kernels
from netpoly.query.worlds.findings import Finding


def outcomes_of(
    netlist: Netlist,
    weights: FloatArray,
    draws: IntArray,
    tests: Sequence[Finding],
    first_row: int,
    words: int,
) -> kernels.Outcomes:
    """Return the possible outcomes of some draws, and of a coin for each test from a row on."""
    signals = np.flatnonzero(netlist.kinds >= 0)
    coins = np.arange(2 * len(tests))
    owners = np.append(netlist.draws[signals], len(netlist.sizes) + coins // 2)
    weights = np.append(weights, [(test.reprieve, 1 - test.reprieve) for test in tests])
    is_drawn = (weights > 0) & (np.isin(owners, draws) | (owners >= len(netlist.sizes)))
    rows = np.append(signals, first_row + coins)[is_drawn]
    owners, weights = owners[is_drawn], weights[is_drawn]
    lasts = np.searchsorted(owners, owners, side="right") - 1
    # What an outcome and the later ones of its draw weigh, in sums over doubling spans.
    left, span, later = weights.copy(), 1, lasts - np.arange(len(lasts))
    while len(longer := np.flatnonzero(later >= span)):
        left[longer] += left[longer + span]
        span *= 2
    scratch = np.empty(words, np.int64)
    return kernels.Outcomes(len(rows), words, rows, rows[lasts], weights / left, scratch)


def gates_of(netlist: Netlist, walked: Walked, words: int) -> kernels.Gates:
    """Return the gates that a walk met, with the negations on each cycle led to further rows."""
    signals, sources = len(netlist.kinds), netlist.inputs >> 1
    is_gate = netlist.kinds[walked.schedule] < 0
    schedule = walked.schedule[is_gate]
    borders = np.flatnonzero(np.diff(walked.components[is_gate], prepend=-1, append=-1))
    components = np.full(signals, -1)
    components[schedule] = np.repeat(np.arange(len(borders[1:])), np.diff(borders))
    readers = np.repeat(np.arange(signals), np.diff(netlist.offsets))
    is_within = (components[readers] >= 0) & (components[readers] == components[sources])
    is_assumed = is_within & (netlist.inputs & 1 == 1)
    negated = distinct(sources[is_assumed])
    negated = negated[np.argsort(components[negated], kind="stable")]
    assumed = np.zeros(signals, np.int64)
    assumed[negated] = signals + 2 * np.arange(len(negated))
    followed = np.flatnonzero(is_within & ~is_assumed)
    return kernels.Gates(
        components=len(borders[1:]),
        words=words,
        first_assumed=signals,
        schedule=schedule,
        borders=borders,
        negated=negated,
        negated_borders=np.searchsorted(components[negated], np.arange(len(borders))),
        kinds=netlist.kinds,
        offsets=netlist.offsets,
        inputs=np.where(is_assumed, 2 * assumed[sources] + 1, netlist.inputs),
        reader_offsets=offsets_of(np.bincount(sources[followed], minlength=signals)),
        readers=readers[followed[np.argsort(sources[followed], kind="stable")]],
        queue=np.empty(len(schedule), np.int64),
        is_queued=np.zeros(signals, np.int64),
        conjunction=np.empty(words, np.int64),
        progress=np.zeros(4, np.int64),
    )
