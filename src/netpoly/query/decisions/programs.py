"""The best setting of a program's decisions, as a search over the circuit of its utilities.

A setting is a row of evidence, and is worth the goals' marginals times their values. Each goal
reads only some decisions, so one batch of rows fills a table for every goal, and the best sum of
those tables is an MPE. Where a goal reads too many for that, the search is one for a MAP.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from netpoly import costs
from netpoly.arrays import FloatArray, IntArray, int_array, offsets_of
from netpoly.circuit import Job, Pass
from netpoly.compile.planner import PlannedCircuit
from netpoly.errors import LimitExceeded
from netpoly.graph import Evidence, Graph, Table
from netpoly.query.batch import row_marginals
from netpoly.query.case import Case, with_case
from netpoly.query.decisions.strategy import TIE, Abduction, Policy, Strategy, require_summable
from netpoly.query.search import best_setting
from netpoly.query.splitting import parts

if TYPE_CHECKING:
    from netpoly.logic.decisions import Problem

_NUMBERS_AT_ONCE = 2**22  # marginals held for some rows: 32 MiB
_LOG_RANGE = 500  # of a potential's entries: as much as doubles hold, for the finest differences
_WIDEST_SPAN = 1e9  # of the utilities in a search for a MAP, which has some twelve digits
_TRUE, _FALSE = 0, 1

Scope = tuple[int, ...]


def decide(case: Case, problem: Problem) -> Strategy:
    """Return the best decisions, given a case that asks for the goals and has their switches."""
    value, truths = _Search(case, problem).run()
    policies = (Policy(("true", "false"), {}, int_array(not holds)) for holds in truths.values())
    return Strategy(value, case.by_name(truths, policies), case.circuits.settings)


def abduce(case: Case, problem: Problem) -> Abduction:
    """Return the same for a problem whose one utility is a goal to explain."""
    value, truths = _Search(case, problem).run()
    return Abduction([name for name, holds in truths.items() if holds], value)


class _Search:
    """A setting has a number for each decision: 0 for false and 1 for true, or that of a head."""

    def __init__(self, case: Case, problem: Problem) -> None:
        self._case, self._problem = case, problem
        self._sizes = int_array([max(len(own), 2) for own in problem.switches])
        self._is_switch = np.array([len(own) == 1 for own in problem.switches], np.bool_)
        columns = {name: column for column, name in enumerate(case.query)}
        self._columns = int_array([columns[payoff.goal] for payoff in problem.payoffs])
        require_summable(payoff.value for payoff in problem.payoffs)
        self._values = np.array([payoff.value for payoff in problem.payoffs])

    def run(self) -> tuple[float, dict[str, bool]]:
        """Return the best value, and the truth of every decision's atoms."""
        groups = self._groups()
        digits, radices = _digits(list(groups), self._sizes)
        rows = math.prod(radices)
        if rows <= costs.FEW_DECISION_ROWS or self._affords(rows, groups):
            tables = self._tables(groups, digits, radices)
            best = self._best_of({scope: table[..., 0] for scope, table in tables.items()})
            best, value = self._without_idle(best, partial(_looked_up, tables))
        else:
            best, value = self._without_idle(self._by_map(), self._totals)
            self._require_told_apart(value)
        truths: dict[str, bool] = {}
        for names, switches in zip(self._problem.names, self._truths(best[None]), strict=True):
            for name, holds in zip(names, switches[0].tolist(), strict=True):
                truths[name] = truths.get(name, False) or holds
        return value, truths

    def _groups(self) -> dict[Scope, list[int]]:
        """Return the payoffs by the decisions that they read, or by a larger such set."""
        payoffs = self._problem.payoffs
        groups: dict[frozenset[int], list[int]] = {}
        holders: dict[int, list[frozenset[int]]] = defaultdict(list)
        reads = [self._problem.conditioning, *(payoff.decisions for payoff in payoffs)]
        for number in sorted(range(len(reads)), key=lambda number: -len(reads[number])):
            own = reads[number]
            known = holders[min(own)] if own else groups
            scope = next((scope for scope in known if own <= scope), None)
            if scope is None:
                scope, groups[own] = own, []
                for decision in own:
                    holders[decision].append(own)
            groups[scope] += [number - 1] * (number > 0)
        return {tuple(sorted(scope)): members for scope, members in groups.items()}

    def _affords(self, rows: int, groups: Iterable[Scope]) -> bool:
        """Say whether tables are the better way: the only one, if evidence reads a decision."""
        settings = self._case.circuits.settings
        entries = sum(math.prod(self._sizes[list(scope)].tolist()) for scope in groups)
        if 64 * entries > settings.memory_budget:
            return False
        work = sum(
            min(
                part.circuit.work(Job(Pass.VALUE, part.evidence, part.variables(part.query))),
                costs.EASY_WORK,
            )
            for part in parts(self._case)
        )
        most = settings.max_work if self._problem.conditioning else costs.DECISION_TABLE_WORK
        return rows * (work + costs.CELL_WORK * len(self._case.columns)) <= most

    def _truths(self, settings: IntArray) -> list[np.ndarray]:
        """Return for each decision which of its atoms hold, of shape (rows, atoms)."""
        return [
            np.equal.outer(chosen, [1] if len(own) == 1 else range(len(own)))
            for chosen, own in zip(settings.T, self._problem.switches, strict=True)
        ]

    def _worth(self, settings: IntArray) -> FloatArray:
        """Return what each payoff brings in each setting, and then 0, or NaN if impossible."""
        truths = np.hstack([np.empty((len(settings), 0), np.bool_), *self._truths(settings)])
        states = np.where(truths, np.int16(_TRUE), np.int16(_FALSE))
        log_values, marginals = row_marginals(self._case, Evidence(int_array(), states))
        worth: FloatArray = marginals[:, 2 * self._columns + _TRUE] * self._values
        return np.column_stack([worth, np.where(log_values > -np.inf, 0, np.nan)])

    def _totals(self, settings: IntArray) -> FloatArray:
        """Return what each setting is worth, and what is at stake in it."""
        batches = self._batches(len(settings))
        return np.concatenate([_summed(self._worth(settings[rows])) for rows in batches])

    def _batches(self, rows: int) -> Iterator[IntArray]:
        step = max(1, _NUMBERS_AT_ONCE // (len(self._columns) + len(self._case.columns) + 1))
        for start in range(0, rows, step):
            self._case.circuits.settings.progress("searching", start, rows)
            yield np.arange(start, min(start + step, rows))

    def _tables(
        self, groups: dict[Scope, list[int]], digits: IntArray, radices: list[int]
    ) -> dict[Scope, FloatArray]:
        """Return the totals of each group of payoffs, for each setting of its decisions."""
        tables = {scope: np.empty((*self._sizes[list(scope)], 2)) for scope in groups}
        for rows in self._batches(math.prod(radices)):
            numerals = np.array(np.unravel_index(rows, radices)).T
            settings = np.minimum(numerals[:, digits], self._sizes - 1)
            worth = self._worth(settings)
            for scope, members in groups.items():
                totals = _summed(worth[:, [*members, -1]])
                if scope:
                    tables[scope][tuple(settings.T[list(scope)])] = totals
                else:
                    tables[scope][...] = totals[0]
        return tables

    def _best_of(self, tables: dict[Scope, FloatArray]) -> IntArray:
        if any(np.isnan(table).all() for table in tables.values()):
            self._case.refuse_impossible()
        best = np.zeros(len(self._sizes), np.int64)
        if len(tables) > 1:
            return _best_sum(tables, self._sizes, self._case)
        for scope, table in tables.items():
            top = np.nanmax(table)
            ties = np.argwhere(table >= top - TIE * abs(top))
            is_switch = self._is_switch[list(scope)]
            ties = ties[::-1] if is_switch.all() else ties  # the earlier decisions true first
            best[list(scope)] = ties[(ties @ is_switch).argmin()]
        return best

    def _by_map(self) -> IntArray:
        """Add a chain of variables whose last is true with a chance that grows as the utility."""
        case = self._case
        if self._problem.conditioning:
            raise LimitExceeded(
                "there are too many settings of the decisions to try, and no shorter search is "
                "exact, because the evidence depends on them; set some of the decisions"
            )
        graph = case.lowered.graph
        goals = case.variables(case.query)[self._columns]
        judged = _with_verdict(graph, goals.tolist(), self._values)
        verdict = Evidence(int_array([len(judged.sizes) - 1]), np.full((1, 1), _TRUE, np.int16))
        circuit = PlannedCircuit(judged, case.circuits.settings)
        found = best_setting(circuit, with_case(case, verdict), case.variables(case.columns))
        starts = offsets_of([len(own) for own in self._problem.switches])[1:-1]
        truths = np.split(found.states == _TRUE, starts)
        return int_array([own[0] if len(own) == 1 else own.argmax() for own in truths])

    def _require_told_apart(self, value: float) -> None:
        sizes = abs(self._values)
        if sizes.sum() > _WIDEST_SPAN * max(abs(value), sizes.min(initial=math.inf)):
            raise LimitExceeded(
                "there are too many settings of the decisions to try, and no shorter search is "
                f"exact, because a utility of size {sizes.max():g} drowns the others; "
                "make it smaller, or set some of the decisions"
            )

    def _without_idle(
        self, best: IntArray, totals_of: Callable[[IntArray], FloatArray]
    ) -> tuple[IntArray, float]:
        """Make false each decision that brings nothing, and return what the rest are worth."""
        value, at_stake = totals_of(best[None])[0]
        if np.isnan(value):
            self._case.refuse_impossible()
        least = value - TIE * at_stake
        while len(made := np.flatnonzero((best == 1) & self._is_switch)):
            trials = np.where(np.equal.outer(made, np.arange(len(best))), 0, best)
            idle = made[totals_of(trials)[:, 0] >= least]
            if not len(idle):
                break
            trials = np.array([best, best])
            trials[0, idle], trials[1, idle[0]] = 0, 0
            values = totals_of(trials)[:, 0]
            taken = 0 if values[0] >= least else 1
            best, value = trials[taken], values[taken]
        return best, float(value)


def _summed(worth: FloatArray) -> FloatArray:
    return np.column_stack([worth.sum(axis=1), abs(worth).sum(axis=1)])


def _looked_up(tables: dict[Scope, FloatArray], settings: IntArray) -> FloatArray:
    """Return the totals of some settings, with no further pass."""
    parts = (table[tuple(settings.T[list(scope)])] for scope, table in tables.items())
    return sum(parts, np.zeros((len(settings), 2)))


def _digits(scopes: Sequence[Scope], sizes: IntArray) -> tuple[IntArray, list[int]]:
    """Give each decision a digit of the rows' numbers, and those of one scope different ones.

    Returns the digits and their radices. Digit 0, of radix 1, is for decisions that nothing reads.
    """
    neighbours: dict[int, set[int]] = defaultdict(set)
    for scope in scopes:
        for decision in scope:
            neighbours[decision].update(scope)
    digits, radices = np.zeros_like(sizes), [1]
    for decision, near in neighbours.items():
        taken = set(digits[list(near)].tolist())
        digit = digits[decision] = next(d for d in itertools.count(1) if d not in taken)
        radices += [1] * (digit == len(radices))
        radices[digit] = max(radices[digit], int(sizes[decision]))
    return digits, radices


def _best_sum(tables: dict[Scope, FloatArray], sizes: IntArray, case: Case) -> IntArray:
    """Return the setting with the greatest sum.

    A huge penalty drowns the other differences. But no entry is in the best setting that loses more
    than a known setting does in all, so the search is repeated without those.
    """
    losses = {scope: np.nanmax(table) - table for scope, table in tables.items()}
    while True:
        worst = max(map(np.nanmax, losses.values()))
        best = _least_loss(losses, worst / _LOG_RANGE or 1.0, sizes, case)
        lost = sum(table[tuple(best[list(scope)])] for scope, table in losses.items())
        if not 0 < lost < worst / _LOG_RANGE:
            return best
        losses = {scope: np.where(each > lost, np.nan, each) for scope, each in losses.items()}


def _least_loss(
    tables: dict[Scope, FloatArray], unit: float, sizes: IntArray, case: Case
) -> IntArray:
    """Return the MPE of the losses' negative exponentials."""
    weights = [np.nan_to_num(np.exp(-table / unit)) for table in tables.values()]
    starts = (offsets_of([table.size for table in weights]) + 2).tolist()
    factors = tuple(
        Table(scope, start + np.arange(table.size).reshape(table.shape), conditional=False)
        for scope, table, start in zip(tables, weights, starts, strict=False)
    )
    graph = Graph(sizes, factors, np.concatenate([[0, 1], *weights], axis=None), int_array())
    job = Job(Pass.ASSIGNMENT, Evidence.single(), np.arange(len(sizes)))
    return int_array(PlannedCircuit(graph, case.circuits.settings).run(job).assignment[0])


def _with_verdict(graph: Graph, goals: Sequence[int], values: FloatArray) -> Graph:
    """Each new variable copies one goal, in proportion to its value, or else the one before.

    A goal of negative value is negated. So the last is true with a chance that is a constant plus
    the expected utility, over the sum of the values' sizes.
    """
    factors, blocks = list(graph.factors), [graph.parameters]
    first, start, total = len(graph.sizes), len(graph.parameters), 0.0
    for link, (goal, value) in enumerate(zip(goals, values.tolist(), strict=True), first):
        copied = abs(value) * (np.eye(2) if value > 0 else np.eye(2)[::-1])
        table = copied + total * np.eye(2)[:, None] if total else copied
        scope = (link - 1, goal, link) if total else (goal, link)
        factors.append(Table(scope, start + np.arange(table.size).reshape(table.shape)))
        total, start = total + abs(value), start + table.size
        blocks.append(table.ravel() / total)
    sizes = np.concatenate([graph.sizes, np.full(len(goals), 2)])
    return replace(graph, sizes=sizes, factors=tuple(factors), parameters=np.concatenate(blocks))
