"""Sure bounds on marginals, which depend on how far influence reaches and not on a model's size."""

from __future__ import annotations

import numpy as np

from netpoly import costs
from netpoly.anytime import check_time
from netpoly.arrays import BoolArray, FloatArray, IntArray, int_array, offsets_of
from netpoly.compile.minibuckets.partition import strides_of
from netpoly.graph import ONE, Table
from netpoly.graph.tables import Tables
from netpoly.native.machine_code import Kernel
from netpoly.query.approximate import influence

_explore = Kernel(influence.explore, compile_seconds=2)
_MOST_ENTRIES, _MOST_STATES, _MOST_LOG_RANGE = 2**10, 2**6, 230  # so that no product underflows


def is_visitable(tables: Tables, log_entries: FloatArray) -> BoolArray:
    """Return which variables have only small tables, with no zeros."""
    is_fit = _log_ranges(tables, log_entries) < _MOST_LOG_RANGE
    is_fit &= np.diff(tables.entry_offsets) <= _MOST_ENTRIES
    fits: BoolArray = tables.sizes <= _MOST_STATES
    fits[tables.scopes[np.repeat(~is_fit, np.diff(tables.scope_offsets))]] = False
    return fits


class Neighbourhoods:
    """Bounds for some variables, given that the sum of the product of the tables is not 0.

    Attributes:
        bounds: The low and the high of each state of all variables. They hold at any time.
    """

    def __init__(self, tables: Tables, log_entries: FloatArray, targets: IntArray) -> None:
        fits = is_visitable(tables, log_entries)
        self._web, self._targets = _web_of(tables, log_entries, fits), targets[fits[targets]]
        count, states, entries = len(tables.sizes), tables.sizes.sum(), len(log_entries)
        self.bounds: FloatArray = np.tile([0.0, 1.0], (states, 1))
        self._path = influence.Path(
            progress=int_array([0, influence.NONE]),
            places=np.full(count, influence.NONE),
            axes=np.empty(count, np.int64),
            callers=np.empty(count, np.int64),
            givers=np.full(count, influence.NONE),
            budgets=np.empty(count),
            pulls=np.empty(count),
            is_removed=np.zeros(len(tables), np.uint8),
            odds=np.empty(self._web.pair_offsets[-1]),
            lows=np.empty(states),
            highs=np.empty(states),
            row_lows=np.empty(entries),
            row_highs=np.empty(entries),
            found=self.bounds,
        )

    def narrow(self, work: float) -> None:
        """Share some work among the variables. If a clock cuts it short, there is no going on."""
        count, done = len(self._targets), 0.0
        self._path.progress[influence.TARGET], budget = 0, work / max(count, 1)
        while done < count:
            check_time()
            turn = self._targets, count, budget, costs.BUCKET_TURN_WORK
            done = _explore(self._web, self._path, *turn)


def prepare_neighbourhood_kernel() -> None:
    """Bound the one variable of a tiny model."""
    tables = Tables.pack(int_array([2]), [Table((0,), np.full(2, ONE))], np.arange(2.0))
    Neighbourhoods(tables, np.zeros(2), int_array([0])).narrow(0.0)


def _web_of(tables: Tables, log_entries: FloatArray, fits: BoolArray) -> influence.Web:
    sizes, scopes = tables.sizes, tables.scopes
    widths, lengths = np.diff(tables.scope_offsets), np.diff(tables.entry_offsets)
    owners = np.repeat(np.arange(len(tables)), widths)
    per_table, per_entry = costs.VISIT_WORK
    works = per_table + per_entry * lengths[owners] * (widths[owners] + 3 * (sizes[scopes] - 1))
    tops = np.maximum.reduceat(log_entries, tables.entry_offsets[:-1])
    return influence.Web(
        sizes=sizes,
        state_offsets=offsets_of(sizes),
        pair_offsets=offsets_of(sizes**2 * fits),
        member_offsets=offsets_of(np.bincount(scopes, minlength=len(sizes))),
        members=owners[np.argsort(scopes, kind="stable")],
        scope_offsets=tables.scope_offsets,
        scopes=scopes,
        strides=strides_of(sizes[scopes].tolist(), tables.scope_offsets.tolist()),
        entry_offsets=tables.entry_offsets,
        entries=np.exp(log_entries - np.repeat(tops, lengths)),
        pulls=(widths > 1) * (np.tanh(_log_ranges(tables, log_entries) / 2) + 1e-9),
        works=np.where(fits, np.bincount(scopes, works, len(sizes)), np.inf),
    )


def _log_ranges(tables: Tables, log_entries: FloatArray) -> FloatArray:
    starts = tables.entry_offsets[:-1]
    lows = np.maximum(np.minimum.reduceat(log_entries, starts), -1e300)
    ranges: FloatArray = np.abs(np.maximum.reduceat(log_entries, starts) - lows)
    return ranges
