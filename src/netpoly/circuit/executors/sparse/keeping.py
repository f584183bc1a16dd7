"""Keeps sparse programs, and builds one once the time lost without it has reached its price."""

from __future__ import annotations

import math
import threading
from dataclasses import dataclass, field
from typing import Literal
from weakref import WeakKeyDictionary, ref

import numpy as np

from netpoly import costs
from netpoly.circuit.executors.protocol import Order, Work, multiplies_matrices
from netpoly.circuit.executors.sparse.downward import DIFFERENTIATE, TIDY, Listed, both_passes
from netpoly.circuit.executors.sparse.interpreter import pass_seconds
from netpoly.circuit.executors.sparse.pattern import Pattern
from netpoly.circuit.executors.sparse.program import SparseProgram
from netpoly.circuit.executors.sparse.stream import RANK, WRITE
from netpoly.circuit.executors.sparse.upward import WALK, Upward, building_bytes, expand
from netpoly.circuit.tape.annealing import IS_NEEDED, VARIES
from netpoly.circuit.tape.record import ANNEAL
from netpoly.circuit.task import Task
from netpoly.circuit.threads import Resources
from netpoly.errors import LimitExceeded
from netpoly.memo import Memo

_BUILDERS = (ANNEAL, WALK, DIFFERENTIATE, TIDY, RANK, WRITE)
_PROGRAMS_KEPT = 3
_OLDER_SHARE, _ALL_OLDER_SHARE = 1 / 8, 1 / 2  # of the memory: in one family, and in all
_building = threading.Lock()  # an upward pass is differentiated in place, and so only once


@dataclass
class _Account:
    """The programs of one family, and what is known of the next.

    Attributes:
        wanted: The pattern that would have served the jobs which `lost` some seconds.
        found: Its upward pass; None if that was not sought, and False if it does not fit.
    """

    programs: list[SparseProgram] = field(default_factory=list)
    wanted: Pattern | None = None
    lost: float = 0.0
    found: Upward | Literal[False] | None = None

    def make_room(self, memory: float) -> None:
        """Drop the oldest programs, until a few are left that take a small share of the memory."""
        programs = self.programs[: _PROGRAMS_KEPT - 1]
        while sum(program.memory for program in programs) > _OLDER_SHARE * memory:
            programs.pop()
        self.programs = programs


_accounts: WeakKeyDictionary[SparseProgram, ref[_Account]] = WeakKeyDictionary()
"""Who keeps each program of this process, the oldest first."""


def _shed(room: float) -> None:
    """Drop all but the latest programs that fit in so many bytes, whatever their families."""
    for program, keeper in reversed(list(_accounts.items())):
        if (room := room - program.memory) < 0 and (account := keeper()):
            account.programs = [other for other in account.programs if other is not program]


class _Request:
    """A task, with the program that serves it or else the pattern to build one for."""

    def __init__(self, task: Task, order: Order) -> None:
        self.task, self.order = task, order
        self.pattern = needed = Pattern.of(task)
        kept = task.entries.kept if needed.family.folds else order.kept
        self.account: _Account = kept.get(needed.family, _Account)
        is_batch = len(task.job.evidence) >= costs.BATCH_ROWS  # single rows differ more
        able = (each for each in self.account.programs if each.pattern.covers(needed))
        self.program: SparseProgram | None
        self.program = next((p for p in able if not is_batch or p.pattern.is_near(needed)), None)
        self.lost = 0.0
        self.found: Upward | Literal[False] | None = None
        if self.program is None and (wanted := self.account.wanted):
            joined = wanted.joined(needed)
            if not is_batch or joined.is_near(needed):
                self.pattern, self.lost = joined, self.account.lost
                self.found = self.account.found if wanted.covers(needed) else None

    def note(self) -> None:
        """Make this request's pattern the one that is wanted."""
        account = self.account
        account.wanted, account.lost, account.found = self.pattern, self.lost, self.found

    def terms(self) -> float:
        """Return the terms that a program is likely to have."""
        passes = costs.SPARSE_PASSES if self.task.job.traits.goes_down else 1.0
        if self.found:
            return passes * self.found.terms
        most, least = costs.SPARSE_TERM_SHARES
        share = most + (least - most) * min(2 * self.task.entries.zero_share, 1)
        return passes * share * self.order.shape.work

    def effort(self) -> tuple[int, float]:
        """Return how many trees to try, and the work of annealing each."""
        shape, rows = self.order.shape, len(self.task.job.evidence)
        ahead = costs.LATER_SEARCH_SHARE * pass_seconds(rows, self.terms())[0] / costs.WORK_SECONDS
        work = max(
            costs.SPARSE_ANNEALING * shape.work, costs.SPARSE_TABLE_WORK * shape.tables, ahead
        )
        trees = int(min(max(work / costs.SPARSE_TREE_WORK, 1), costs.MOST_SPARSE_TREES))
        return trees, min(work, costs.SPARSE_TREE_WORK)

    def sparsest(self, memory: float) -> Upward | Literal[False]:
        """Return the upward pass with the fewest terms and nodes, or False if none fits."""
        family, (variables, roles) = self.pattern.family, self.pattern.indicators()
        tables = np.full(len(self.order.tables), VARIES * family.by_row + IS_NEEDED * family.counts)
        weighing = np.append(tables, roles), costs.SPARSE_WRITE_WORK, family.traits.is_summed
        trees, work = self.effort()
        best: Upward | Literal[False] = False
        for seed in range(trees):
            tape = self.order.tape(variables, None)
            if tape.work < math.inf and not self.order.is_jointree:
                tape = tape.annealed(work, seed, *weighing)
            room = memory - (best.memory if best else 0)
            best = min(
                best, expand(tape, self.task.entries, self.pattern, room) or False, key=_work
            )
        return best


def _work(upward: Upward | Literal[False]) -> float:
    return upward.terms + costs.SPARSE_WRITE_WORK * upward.nodes if upward else math.inf


def work_of(task: Task, order: Order, is_scaled: bool) -> Work:
    """Return a program's terms, or a guess at them with the time that building would take."""
    request, shape = _Request(task, order), order.shape
    if request.found is False or shape.work == math.inf:
        return Work(math.inf, math.inf)
    share = costs.SPARSE_MATRIX_SHARE if multiplies_matrices(task, order) and not is_scaled else 1
    if program := request.program:
        terms = math.inf if program.underflows and not is_scaled else share * program.stream.terms
        return Work(terms, terms)
    terms = most = request.terms()
    work = costs.SPARSE_BUILD_WORK * (terms + costs.SPARSE_LEAST_TERMS)
    if request.found is None:
        (trees, annealing), most = request.effort(), costs.SPARSE_PASSES * shape.work
        work += trees * (annealing + costs.SPARSE_TRY_WORK * (shape.work + terms))
    setup = costs.WORK_SECONDS * work
    delays = [kernel.delay for kernel in _BUILDERS]
    if order.seconds and len(task.job.evidence) >= costs.BATCH_ROWS:  # linking serves all models
        delays = [max(delay - costs.LINK_SECONDS, 0.0) for delay in delays]
    setup += min(sum(delays), setup * costs.INTERPRETER_FACTOR)
    return Work(share * terms, share * most, max(setup - request.lost, 0.0))


def survey(task: Task, order: Order, memory: float) -> None:
    """Write out the upward pass of a task's program, unless that is done."""
    with _building:
        request = _Request(task, order)
        if request.found is None and request.program is None:
            request.found = request.sparsest(memory)
            request.note()


def note_loss(task: Task, order: Order, seconds: float) -> None:
    """Count lost time towards the price of a task's program."""
    with _building:
        request = _Request(task, order)
        if request.program is None:
            request.lost += seconds
            request.note()


def program_for(task: Task, order: Order, memory: float) -> SparseProgram | None:
    """Return a task's program, built now if need be; None if it would not fit."""
    kept = task.entries.kept if task.job.allows_folding else order.kept
    recent: list[ref[SparseProgram]] = kept.get(__name__, Memo).get(task.job.outline, list)
    if recent and (last := recent[0]()) and last.pattern.admits(task):
        return last
    if program := _Request(task, order).program:
        recent[:] = [ref(program)]  # only its account keeps it
        return program
    survey(task, order, memory)
    with _building:
        request, sizes = _Request(task, order), order.tables.sizes
        if not (upward := request.found):
            return request.program
        account = request.account
        account.found, account.lost = None, 0.0
        account.make_room(memory)
        needed = building_bytes(upward.pattern, upward.terms, upward.nodes)
        _shed(min(memory - needed, _ALL_OLDER_SHARE * memory))
        program = SparseProgram(both_passes(upward, sizes), upward.pattern, sizes)
        account.programs = [program, *account.programs]
        _accounts[program] = ref(account)
        return program


def sums_for(task: Task, order: Order, resources: Resources) -> Listed:
    """Return the nodes of a task's program, or raise LimitExceeded if they do not fit."""
    request = _Request(task, order)
    request.pattern = Pattern.of(task)
    if not (upward := request.sparsest(resources.memory)):
        raise LimitExceeded("over the memory limit: the model's sparse program is too large")
    return both_passes(upward, order.tables.sizes)
