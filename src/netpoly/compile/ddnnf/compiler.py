"""From a formula to smooth d-DNNF: preparing the clauses, and running the search in slices."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from netpoly import limits
from netpoly.arrays import BoolArray, IntArray, offsets_of
from netpoly.circuit.nodes import SUM, NodeCircuit, pack_nodes
from netpoly.cnf.formula import Cnf
from netpoly.compile.ddnnf import search
from netpoly.compile.ddnnf.components import CLAUSE
from netpoly.compile.ddnnf.listing import list_items, renumber
from netpoly.compile.ddnnf.outline import Outline
from netpoly.compile.ddnnf.propagation import NONE, TRAIL, WORK, entail
from netpoly.compile.ddnnf.workspace import OutOfMemory, Workspace, new_solver
from netpoly.costs import INTERPRETED_STEP_SECONDS, LOAD_SECONDS
from netpoly.errors import LimitExceeded
from netpoly.native.arguments import Bound
from netpoly.native.machine_code import Kernel
from netpoly.progress import Progress
from netpoly.settings import Settings, format_size

_BYTES_PER_VARIABLE, _BYTES_PER_LITERAL = 1000, 100  # at the peak of preparing a formula
_INTERPRETED_SLICE = 10_000
_COMPILED_SLICE = 5_000_000  # about a tenth of a second, so that an interrupt is soon heard
_resume = Kernel(search.resume, compile_seconds=3)
_entail = Kernel(entail, compile_seconds=1.5)


class Budget(NamedTuple):
    """What a compilation may spend. A unit of work is a visit to one clause or variable."""

    work: float | None
    max_memory: int | None
    progress: Progress

    @property
    def memory(self) -> int:
        """The most bytes to use."""
        return min(Settings(max_memory=self.max_memory).memory_budget, limits.MAX_SEARCH_BYTES)


class _Clauses(NamedTuple):
    """A formula after unit propagation, in the literals of the kernels. `kept` is by clause."""

    offsets: IntArray
    literals: IntArray
    units: IntArray
    kept: BoolArray


class OutOfSteps(LimitExceeded):
    """A search has used up its work, and can go on with more."""


class Compilation:
    """One search along one outline.

    Args:
        outline: That of a model, or how to find one from the offsets and variables of clauses.
        left_out: A row for each variable: whether the circuit can do without it where it is false,
            where it is true, and where it is free.
        outputs: By clause, the variable from 0 whose gate it is part of, or NONE. See `Items`.

    Attributes:
        is_narrow: Whether the search follows its tree strictly.
    """

    def __init__(
        self,
        formula: Cnf,
        outline: Outline | Callable[[IntArray, IntArray], Outline],
        left_out: BoolArray,
        budget: Budget,
        outputs: IntArray | None = None,
    ) -> None:
        variables = self._variables = formula.variables
        needed = _BYTES_PER_VARIABLE * variables + _BYTES_PER_LITERAL * len(formula.literals)
        if needed > budget.memory:
            raise LimitExceeded(f"compiling to d-DNNF is over {_memory_limit(budget, needed)}")
        clauses = _simplify(formula)
        self._status = search.UNSATISFIABLE if clauses is None else search.NEEDS_ROOM
        self.is_narrow = True
        if clauses is None:
            return
        offsets, literals, units, kept = clauses
        if isinstance(outline, Outline):
            outline = outline._replace(clause_homes=outline.clause_homes[kept])
        else:
            outline = outline(offsets, literals >> 1)
        self.is_narrow = any(outline.boundaries)
        is_open = np.bincount(units >> 1, minlength=variables) == 0
        outputs = np.full(len(offsets) - 1, NONE) if outputs is None else outputs[kept]
        order, items = list_items(outline, offsets, literals, outputs, is_open)
        is_clause, lengths = items.kinds == CLAUSE, np.diff(items.starts)
        solver = new_solver(
            variables,
            offsets_of(lengths[is_clause]),
            items.literals[np.repeat(is_clause, lengths)],
            renumber(units, order),
        )
        hidden = hidden_variables(formula)
        self._workspace = Workspace(
            solver, items, order, outline.priorities, left_out | hidden[:, None], hidden
        )

    @property
    def bytes(self) -> int:
        """The memory of a search that is out of steps."""
        return self._workspace.bytes

    def count_from(self, steps: int) -> None:
        """Take it that so many steps are spent."""
        if self._status != search.UNSATISFIABLE:
            self._workspace.search.solver.counters[WORK] = steps

    def finish(self, budget: Budget) -> NodeCircuit:
        """Return the circuit. After OutOfSteps, and only then, this may be called again."""
        while self._status in (search.PAUSED, search.NEEDS_ROOM):
            self._status = self._slice(budget)
        is_false = self._status == search.UNSATISFIABLE
        return _false(self._variables) if is_false else self._workspace.circuit()

    def _slice(self, budget: Budget) -> int:
        workspace, needs_room = self._workspace, self._status == search.NEEDS_ROOM
        counters = workspace.search.solver.counters
        if budget.work is not None and counters[WORK] >= budget.work:
            raise OutOfSteps(_over(workspace, f"the work limit of {int(budget.work):,} steps"))
        if needs_room:
            try:
                workspace.make_room(budget.memory)
            except OutOfMemory as error:
                limit = _memory_limit(budget, error.args[0])
                raise LimitExceeded(_over(workspace, limit)) from None
            self._state = Bound(workspace.search)
        compiled = _resume.pays(_INTERPRETED_SLICE * INTERPRETED_STEP_SECONDS)
        until = int(counters[WORK]) + (_COMPILED_SLICE if compiled else _INTERPRETED_SLICE)
        until = until if budget.work is None else int(min(until, np.ceil(budget.work)))
        status = int((_resume if compiled else _resume.interpret)(self._state, until, needs_room))
        if status != search.PAUSED:
            del self._state  # which would keep the arrays alive
        budget.progress("compiling", float(counters[WORK]), budget.work)
        return status


class TwoStages(ABC):
    """A search that is reconsidered once, if it is not over after some steps.

    Budgets decide only where it pauses, so any series of them gives the same circuit.

    Args:
        steps: None for never.
        price: The steps that reconsidering counts for.
    """

    def __init__(self, first: Compilation, steps: int | None, price: int = 0) -> None:
        self._search, self._steps, self._price = first, steps, price

    @property
    def bytes(self) -> int:
        """The memory of a search that is out of steps."""
        return self._search.bytes

    def finish(self, budget: Budget) -> NodeCircuit:
        """Return the circuit. After OutOfSteps, and only then, this may be called again."""
        if (steps := self._steps) is not None:
            if budget.work is not None and budget.work <= steps + self._price:
                return self._search.finish(budget._replace(work=min(budget.work, steps)))
            with suppress(OutOfSteps):
                return self._search.finish(budget._replace(work=steps))
            self._search, self._steps = self._reconsider(budget) or self._search, None
            self._search.count_from(steps + self._price)
        return self._search.finish(budget)

    @abstractmethod
    def _reconsider(self, budget: Budget) -> Compilation | None:
        """Return a better search, if there is one."""


def is_search_compiled() -> bool:
    """Return whether the kernel of the search is loaded or on disk."""
    return _resume.delay <= LOAD_SECONDS


def hidden_variables(formula: Cnf) -> BoolArray:
    """Return which variables, from 0, a formula is not projected on."""
    hidden = np.full(formula.variables, formula.shown is not None)
    hidden[[variable - 1 for variable in formula.shown or ()]] = False
    return hidden


def _memory_limit(budget: Budget, needed: int) -> str:
    return (
        f"the memory limit of {format_size(budget.memory)}: it needs {format_size(needed)} or more"
    )


def _over(workspace: Workspace, limit: str) -> str:
    steps, counters = workspace.search.solver.counters[WORK], workspace.search.counters
    return (
        f"compiling to d-DNNF is over {limit}. It stopped after "
        f"{steps:,} steps and {counters[search.DECISIONS]:,} decisions, "
        f"with {counters[search.NODES]:,} nodes in {format_size(workspace.bytes)}"
    )


def _false(variables: int) -> NodeCircuit:
    return NodeCircuit(np.full(variables, 2), **pack_nodes([(SUM, [])]))


def _simplify(formula: Cnf) -> _Clauses | None:
    """Drop repeated literals and tautologies, and propagate units. None if that refutes it."""
    codes = 2 * (np.abs(formula.literals) - 1) + (formula.literals > 0)
    owners = np.repeat(np.arange(len(formula)), np.diff(formula.offsets))
    pairs = np.sort(owners << 32 | codes)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    owners, literals = pairs >> 32, pairs & 0xFFFFFFFF
    lengths = np.bincount(owners, minlength=len(formula))
    units = literals[lengths[owners] == 1]
    if (lengths == 0).any() or np.isin(units ^ 1, units).any():
        return None
    satisfied = lengths == 1
    satisfied[owners[1:][np.diff(pairs >> 1) == 0]] = True
    kept = ~satisfied[owners]
    solver = new_solver(formula.variables, offsets_of(lengths[~satisfied]), literals[kept], units)
    if _entail.run(len(literals) * INTERPRETED_STEP_SECONDS, solver) != NONE:
        return None
    satisfied[owners[solver.values[literals] > 0]] = True
    kept = ~satisfied[owners] & (solver.values[literals] == 0)
    lengths = np.bincount(owners[kept], minlength=len(formula))[~satisfied]
    units = solver.trail[: solver.counters[TRAIL]].astype(np.int64)
    return _Clauses(offsets_of(lengths), literals[kept], units, ~satisfied)
