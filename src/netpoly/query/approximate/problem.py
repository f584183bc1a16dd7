"""A question as plain tables with the evidence in them."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from netpoly.anytime import check_time
from netpoly.arrays import FloatArray, int_array, offsets_of, ranges
from netpoly.circuit import Job, Result
from netpoly.compile.restricted import Restricted, fixed_states, roots_of
from netpoly.errors import ImpossibleEvidence
from netpoly.graph import Evidence
from netpoly.graph.tables import Tables
from netpoly.query.approximate.intervals import Bracket, rounding
from netpoly.query.approximate.orders import ancestral_order

NO_WORLD = "impossible evidence: every world that agrees with it has weight 0"
_ROW_ROUNDING = 1e-14


class ReducedTables:
    """The tables that a job of marginals needs. Their product sums to Pr(e).

    Attributes:
        targets: The job's targets that are not observed, in the numbering of `tables`.
        cells: Where their states lie among those of all variables, side by side.
    """

    def __init__(self, whole: Tables, job: Job) -> None:
        whole = whole if len(whole.defined) else _with_direction(whole)
        self._job, self._part = job, Restricted(whole, roots_of(job), fixed_states(job))
        own = self._part.translate(job)
        self.tables = tables = _with_likelihoods(self._part.tables, own.evidence)
        self.targets = own.targets
        self.cells = ranges(offsets_of(tables.sizes)[own.targets], tables.sizes[own.targets])
        is_probability = (
            len(whole.defined) == len(whole) == len(whole.sizes) and not own.evidence.soft
        )
        self._log_ceiling = 0.0 if is_probability else math.inf
        with np.errstate(divide="ignore"):
            self.log_entries: FloatArray = np.log(tables.parameters[tables.slots])

    def restore(self, values: FloatArray) -> FloatArray:
        """Return numbers for the states of `targets`, with the observed targets' among them."""
        states: FloatArray = self._part.restore(self._job, Result(np.zeros(1), values[None])).states
        return states.ravel()

    def at_a_glance(self) -> Bracket:
        """Return what the tables say one by one: their means, geometric means and maxima.

        Raises:
            ImpossibleEvidence: A table is all zeros.
        """
        tables, logs, starts = self.tables, self.log_entries, self.tables.entry_offsets[:-1]
        lengths, tops = np.diff(tables.entry_offsets), np.maximum.reduceat(logs, starts)
        high = float(tops[tables.children < 0].sum()) + tables.log_undefined_states
        if high == -math.inf:
            raise ImpossibleEvidence(NO_WORLD)
        worlds, scaled = np.log(tables.sizes).sum(), np.exp(logs - np.repeat(tops, lengths))
        low = float(worlds + (np.add.reduceat(logs, starts) / lengths).sum())
        guess = float(worlds + (tops + np.log(np.add.reduceat(scaled, starts) / lengths)).sum())
        low, high = low - rounding(low), min(high + rounding(high), self._log_ceiling)
        return Bracket.unknown(tables.sizes[self.targets], min(guess, high), low, high)

    def log_weight_of_a_world(self, work: float, memory: float) -> float:
        """Return that of the first that a search for the MPE finds with some work, or else -inf.

        Raises:
            ImpossibleEvidence: The search shows that there is none.
        """
        from netpoly.compile.bounding.search import start_search

        tables, sizes = self.tables, self.tables.sizes
        values, likelihoods = tables.parameters[tables.slots], np.ones(sizes.sum())
        search = start_search(tables, values, likelihoods, sizes > 0, memory)
        while search and search.log_range[0] == -math.inf and search.work < work:
            if search.is_done:
                raise ImpossibleEvidence(NO_WORLD)
            check_time()
            search.step()
        return search.log_range[0] if search else -math.inf


def _with_direction(tables: Tables) -> Tables:
    """Take potentials whose rows sum to one as conditional: many networks are saved that way."""
    lasts = np.append(tables.scopes, -1)[tables.scope_offsets[1:] - 1]
    rows = replace(tables, children=np.where(np.diff(tables.scope_offsets) > 0, lasts, -1))
    sums = np.add.reduceat(tables.parameters[tables.slots], rows.row_offsets[:-1])
    errors = np.maximum.reduceat(np.abs(sums - 1), rows.first_rows[:-1])
    children = np.where(errors < _ROW_ROUNDING, rows.children, -1)
    children[replace(tables, children=children).defining[children] != np.arange(len(tables))] = -1
    if (children < 0).all():
        return tables
    families = ancestral_order(replace(tables, children=children))
    children[np.isin(children, [v for each in families if each.cyclic for v in each.nodes])] = -1
    return replace(tables, children=children)


def _with_likelihoods(tables: Tables, evidence: Evidence) -> Tables:
    """Add a table for each variable with soft evidence. Only such a one still has hard evidence."""
    if not evidence.soft:
        return tables
    rows = {variable: table[0] for variable, table in evidence.soft.items()}
    for variable, state in evidence.observed():
        rows[variable] = rows[variable] * (np.arange(len(rows[variable])) == state)
    variables, weights = int_array(list(rows)), np.concatenate(list(rows.values()))
    scope_ends, entry_ends = np.arange(1, len(rows) + 1), np.cumsum(tables.sizes[variables])
    return replace(
        tables,
        scope_offsets=np.append(tables.scope_offsets, len(tables.scopes) + scope_ends),
        scopes=np.append(tables.scopes, variables),
        entry_offsets=np.append(tables.entry_offsets, len(tables.slots) + entry_ends),
        slots=np.append(tables.slots, len(tables.parameters) + np.arange(len(weights))),
        children=np.append(tables.children, np.full(len(rows), -1)),
        parameters=np.append(tables.parameters, weights),
    )
