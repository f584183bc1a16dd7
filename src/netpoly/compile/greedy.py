"""A likely world, found with no copy of the tables: for when nothing better fits in memory."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from netpoly.arrays import FloatArray, StateArray, offsets_of
from netpoly.circuit.task import Task, likelihoods


class GreedyWorld:
    """Sets each variable in turn to the state with which its tables can be greatest.

    Zeros are followed after each choice, but none is taken back, so it may find no possible world.
    """

    def __init__(self, task: Task) -> None:
        self._tables = tables = task.entries.tables
        self._parameters, variables = task.entries.parameters, np.arange(len(tables.sizes))
        self._starts = offsets_of(tables.sizes)
        self._likelihoods = likelihoods(task.job.evidence, variables, tables.sizes)[0]
        self._is_left = self._likelihoods > 0
        owners = np.repeat(np.arange(len(tables)), np.diff(tables.scope_offsets))
        self._readers = owners[np.argsort(tables.scopes, stable=True)]
        self._first_readers = offsets_of(np.bincount(tables.scopes, minlength=len(variables)))
        self._follow_zeros(range(len(tables)))

    @property
    def log_bound(self) -> float:
        """No world that is left is greater. Once all is set, it is that world's value."""
        entries = [self._entries(table)[1].max() for table in range(len(self._tables))]
        own = np.maximum.reduceat(self._likelihoods * self._is_left, self._starts[:-1])
        with np.errstate(divide="ignore"):
            return float(np.log(entries).sum() + np.log(own).sum())

    @property
    def states(self) -> StateArray:
        """Each variable's first state that is left."""
        variables = range(len(self._tables.sizes))
        return np.array([self._is_left[self._span(v)].argmax() for v in variables], np.int16)

    def settle(self) -> None:
        """Give every variable a state."""
        for variable in range(len(self._tables.sizes)):
            self._choose(variable)
            self._follow_zeros(self._tables_of(variable))

    def climb(self) -> bool:
        """Choose each state again given the others, and return whether any changed."""
        before = self._is_left.copy()
        for variable in range(len(self._tables.sizes)):
            self._is_left[self._span(variable)] = True
            self._choose(variable)
        return not np.array_equal(before, self._is_left)

    def _span(self, variable: int) -> slice:
        return slice(*self._starts[variable : variable + 2])

    def _tables_of(self, variable: int) -> list[int]:
        first, last = self._first_readers[variable : variable + 2]
        return list(self._readers[first:last].tolist())

    def _entries(self, table: int) -> tuple[tuple[int, ...], FloatArray]:
        """Return a table's scope, and its entries with 0 at the states that are ruled out."""
        scope, slots, _ = self._tables.table(table)
        entries = np.asarray(self._parameters[slots])
        for axis, variable in enumerate(scope):
            np.moveaxis(entries, axis, 0)[~self._is_left[self._span(variable)]] = 0.0
        return scope, entries

    def _choose(self, variable: int) -> None:
        span = self._span(variable)
        with np.errstate(divide="ignore"):
            scores = np.log(self._likelihoods[span] * self._is_left[span])
            for scope, entries in map(self._entries, self._tables_of(variable)):
                scores += np.log(_greatest(entries, scope.index(variable)))
        self._is_left[span] = np.arange(len(scores)) == scores.argmax()

    def _follow_zeros(self, tables: Iterable[int]) -> None:
        waiting = set(tables)
        while waiting:
            scope, entries = self._entries(waiting.pop())
            for axis, variable in enumerate(scope):
                is_left, span = _greatest(entries, axis) > 0, self._span(variable)
                if is_left.any() and (is_left != self._is_left[span]).any():
                    self._is_left[span] = is_left
                    waiting.update(self._tables_of(variable))


def _greatest(entries: FloatArray, axis: int) -> FloatArray:
    greatest: FloatArray = entries.max(axis=tuple(set(range(entries.ndim)) - {axis}))
    return greatest
