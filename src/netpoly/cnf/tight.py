"""An encoding that exploits zeros and equal values: the one that the planner compiles.

- A state that the zeros rule out has no Boolean, and a variable with two states left has one.
- Equal entries of a table merge into prime cubes, and an axis that makes no difference is dropped.
- A cube of zeros is one clause, and a cube of ones is none.
- Each other value of a table has one Boolean P, with a clause `cube -> P` for each of its cubes.
  Nothing makes P false, so its literals weigh `value` and `1 - value`: where it is free it is 1.
"""

from __future__ import annotations

import math
from array import array
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netpoly.arrays import BoolArray, FloatArray, IntArray, int_array, offsets_of
from netpoly.cnf.encodings import NO_LEAF, Encoding, check_literal_count, exactly_one
from netpoly.cnf.formula import Cnf, Weight
from netpoly.graph import ONE, ZERO, Table
from netpoly.graph.tables import Tables

_MIXED = -1
_MOST_SHARED_ENTRIES = 2**16


@dataclass(frozen=True, eq=False)
class TightEncoding(Encoding):
    """Its indicators come before its parameters.

    Attributes:
        sizes: How many states are left to each variable.
        scopes: For each variable itself, and then for each table the variables that it still needs.
        parameter_scopes: For each parameter, the number of its scope.
        clause_scopes: The same for each clause.
    """

    sizes: IntArray
    scopes: list[list[int]]
    parameter_scopes: IntArray
    clause_scopes: IntArray


def fold_equal_values(tables: Tables) -> Tables:
    """Return tables in which each value has one slot: ZERO for 0 and ONE for 1."""
    _, firsts, classes = np.unique(tables.parameters, return_index=True, return_inverse=True)
    return replace(tables, slots=firsts[classes][tables.slots])


def encode_tightly(tables: Tables) -> TightEncoding:
    """Return the tight encoding. It merges equal slots; see `fold_equal_values` for the rest."""
    domains = _possible_states(tables)
    if domains is None:  # no world is possible, which is what one table of a single 0 says
        domains = [np.arange(1) for _ in tables.sizes]
        nothing = Table((), int_array(ZERO), conditional=False)
        tables = Tables.pack(tables.sizes, [nothing], tables.parameters)
    sizes = int_array([len(domain) for domain in domains])
    check_literal_count(int(sizes @ sizes))
    writer = _TightEncoder()
    for first, domain in zip(offsets_of(tables.sizes).tolist(), domains, strict=False):
        writer.add_variable((first + domain).tolist())
    for table in tables:
        writer.add_table(table.scope, _restrict(table, domains))
    return writer.result(sizes, tables.parameters)


class _TightEncoder:
    """An encoding as it grows: all variables first, then the tables."""

    def __init__(self) -> None:
        self.indicators: list[list[int]] = []
        self.state_literals: list[Sequence[int]] = []
        self._patterns: dict[Hashable, _Pattern] = {}
        self.slots: list[int] = []
        self.scopes: list[list[int]] = []
        self.parameter_scopes: list[int] = []
        self.clause_scopes: list[int] = []
        self.literals, self.lengths = array("q"), array("q")
        self._tables: list[_Pattern] = []
        self._named, self._firsts, self._literal_count = array("q"), array("q"), 0

    def add_variable(self, states: list[int]) -> None:
        boolean = len(self.indicators) + 1
        if len(states) == 2:
            self.indicators.append(states)
            self.state_literals.append([-boolean, boolean])
        else:
            self.indicators += [[NO_LEAF, state] for state in states]
            self.state_literals.append(range(boolean, boolean + len(states)))
            for clause in exactly_one(range(boolean, boolean + len(states))):
                self.literals.extend(clause)
                self.lengths.append(len(clause))
        self._end_scope([len(self.scopes)])

    def add_table(self, scope: Sequence[int], entries: IntArray) -> None:
        """Tables that are alike, as gates and clauses are, share the work of finding cubes."""
        key = (entries.shape, entries.tobytes()) if entries.size <= _MOST_SHARED_ENTRIES else None
        pattern = self._patterns.get(key) or _pattern(entries)
        if key:
            self._patterns[key] = pattern
        needed = [scope[axis] for axis in pattern.axes]
        first = len(self.indicators) + len(self.slots) + 1
        self._literal_count += len(pattern.places)
        check_literal_count(len(self.literals) + self._literal_count)
        self._tables.append(pattern)
        self._firsts.append(len(self._named))
        for variable in needed:
            self._named.extend(self.state_literals[variable])
        self._named.extend(range(first, first + len(pattern.slots)))
        self.lengths += pattern.lengths
        self.slots += pattern.slots
        self._end_scope(needed)

    def result(self, sizes: IntArray, parameters: FloatArray) -> TightEncoding:
        weights: dict[int, Weight] = {}
        for boolean, value in enumerate(parameters[self.slots].tolist(), len(self.indicators) + 1):
            weights[boolean], weights[-boolean] = value, 1 - value
        slots = int_array([NO_LEAF] * len(self.indicators) + self.slots)
        return TightEncoding(
            formula=Cnf(len(slots), offsets_of(self.lengths), self._all_literals(), weights),
            indicators=int_array(self.indicators + [[NO_LEAF] * 2] * len(self.slots)).reshape(
                -1, 2
            ),
            slots=slots,
            sizes=sizes,
            scopes=self.scopes,
            parameter_scopes=int_array(self.parameter_scopes),
            clause_scopes=int_array(self.clause_scopes),
        )

    def _all_literals(self) -> IntArray:
        """Fill in the patterns of all tables at once, each with the literals that it names."""
        patterns = self._tables
        places = np.repeat(int_array(self._firsts), [len(each.places) for each in patterns])
        places += np.concatenate([np.empty(0, np.int32), *(each.places for each in patterns)])
        literals = int_array(self._named)[places]
        del places
        literals *= np.concatenate([np.empty(0, np.int8), *(each.signs for each in patterns)])
        return np.append(int_array(self.literals), literals)

    def _end_scope(self, scope: list[int]) -> None:
        """Make this the scope of the parameters and clauses that have none yet."""
        number = [len(self.scopes)]
        self.scopes.append(scope)
        self.parameter_scopes += number * (len(self.slots) - len(self.parameter_scopes))
        self.clause_scopes += number * (len(self.lengths) - len(self.clause_scopes))


def _possible_states(tables: Tables) -> list[IntArray] | None:
    """Return the states that arc consistency leaves to each variable; None if one has none."""
    domains = [np.arange(size) for size in tables.sizes.tolist()]
    zeros = np.diff(offsets_of(tables.slots == ZERO)[tables.entry_offsets]).tolist()
    scopes, offsets = tables.scopes.tolist(), tables.scope_offsets.tolist()
    queue = deque(index for index, count in enumerate(zeros) if count)
    queued = set(queue)
    watchers: list[list[int]] = [[] for _ in domains]
    for index in queue:
        for variable in scopes[offsets[index] : offsets[index + 1]]:
            watchers[variable].append(index)
    while queue:
        index = queue.popleft()
        lengths = [len(domains[v]) for v in scopes[offsets[index] : offsets[index + 1]]]
        if zeros[index] * max(lengths, default=1) < math.prod(lengths):  # no state's slice is full
            queued.remove(index)
            continue
        table = tables.table(index)
        allowed = _restrict(table, domains) != ZERO
        if not allowed.any():
            return None
        for axis, variable in enumerate(table.scope):
            supported = allowed.swapaxes(0, axis).reshape(allowed.shape[axis], -1).any(axis=1)
            if not supported.all():
                domains[variable] = domains[variable][supported]
                queue.extend(other for other in watchers[variable] if other not in queued)
                queued.update(watchers[variable])
        queued.remove(index)
    return domains


def _restrict(table: Table, domains: list[IntArray]) -> IntArray:
    """Return a table's entries on the possible states."""
    entries = table.slots
    for axis, variable in enumerate(table.scope):
        if len(domains[variable]) < entries.shape[axis]:
            entries = entries.take(domains[variable], axis)
    return entries


class _Pattern(NamedTuple):
    """A table's clauses. `places` count through the states of `axes`, and then through `slots`."""

    axes: list[int]
    slots: list[int]
    places: NDArray[np.int32]
    signs: NDArray[np.int8]
    lengths: array[int]


def _pattern(entries: IntArray) -> _Pattern:
    """Return the clauses for some entries, without the axes that make no difference."""
    axes: list[int] = []
    for axis in range(entries.ndim):
        first = entries.take([0], axis=len(axes))
        if (entries == first).all():
            entries = first.squeeze(len(axes))
        else:
            axes.append(axis)
    values, _ = np.unique(entries[entries > ONE], return_counts=True)  # which spares `numpy.ma`
    starts = 1 + offsets_of([*entries.shape, len(values)])
    *states, booleans = (np.arange(*span) for span in pairwise(starts.tolist()))
    literals, lengths = array("q"), array("q")
    for block in _table_clauses(entries, states, values, booleans):
        check_literal_count(len(literals) + int(np.count_nonzero(block)))
        literals.frombytes(block[block != 0].tobytes())
        lengths.frombytes((block != 0).sum(axis=1, dtype=np.int64).tobytes())
    signed = int_array(literals)
    places, signs = (np.abs(signed) - 1).astype(np.int32), np.sign(signed).astype(np.int8)
    return _Pattern(axes, values.tolist(), places, signs, lengths)


def _table_clauses(
    entries: IntArray, state_literals: list[IntArray], values: IntArray, booleans: IntArray
) -> Iterator[IntArray]:
    """Yield blocks with a clause in each row, padded with 0. `booleans` stand for `values`."""
    for cubes, wanted in _prime_cubes(entries, entries != ONE):
        axes = [axis for axis, length in enumerate(cubes.shape) if length > 1]
        cubes, wanted = cubes.squeeze(), wanted.squeeze()
        literals = [state_literals[axis] for axis in axes]
        if axes and len(literals[-1]) > 2:
            # A row that leaves the child one state implies it, in one clause.
            zeros = cubes == ZERO
            rows = np.count_nonzero(zeros & wanted, axis=-1) == len(literals[-1]) - 1
            yield _ruling_out(rows, literals[:-1], np.where(zeros[rows], 0, literals[-1]))
            wanted = wanted & ~(zeros & rows[..., None])
        implied = np.append(0, booleans)[np.searchsorted(values, cubes[wanted], side="right")]
        yield _ruling_out(wanted, literals, implied[:, None])


def _ruling_out(cells: BoolArray, state_literals: list[IntArray], unless: IntArray) -> IntArray:
    """Return for each true cell the clause: not all of its states, or some literal of `unless`."""
    states = np.argwhere(cells).T
    columns = [-literals[axis] for literals, axis in zip(state_literals, states, strict=True)]
    return np.column_stack([*columns, unless])


def _prime_cubes(entries: IntArray, wanted: BoolArray) -> Iterator[tuple[IntArray, BoolArray]]:
    """Cover the wanted entries with cubes of one value, each widened along every axis that it can.

    Yields tables in which the widened axes have length 1, each with the cells that are cubes.
    """
    pending = [(entries, np.asarray(wanted), 0)]
    while pending:
        cubes, wanted, start = pending.pop()
        for axis in range(start, cubes.ndim):
            uniform = cubes.min(axis, keepdims=True) == cubes.max(axis, keepdims=True)
            widened = uniform & wanted.any(axis, keepdims=True)
            if widened.any():
                pending.append(
                    (np.where(uniform, cubes.take([0], axis), _MIXED), widened, axis + 1)
                )
                wanted = wanted & ~uniform
        if wanted.any():
            yield cubes, wanted
