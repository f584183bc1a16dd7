"""The best policies of an influence diagram, by backward induction over one circuit.

Observing a utility's leaf, the derivative in an entry of a policy is what that choice brings in
that situation. One job thus solves a decision, from the last to the first.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray, IntArray, int_array
from netpoly.circuit import Job, Pass
from netpoly.errors import InputError
from netpoly.graph import Evidence
from netpoly.network import Definition, checks
from netpoly.network.nodes import certain
from netpoly.query.case import Case
from netpoly.query.decisions.chances import OUTCOMES, ChanceNetwork, Leaves, Term
from netpoly.query.decisions.histories import gains_at_once
from netpoly.query.decisions.relevance import Arcs, Stage
from netpoly.query.decisions.strategy import TIE, Policy, Strategy, require_summable
from netpoly.query.names import ByName

_NUMBERS_AT_ONCE = 2**22  # derivatives held for some rows: 32 MiB


def decide(
    network: Definition,
    case: Case,
    forced: Mapping[str, int],
    information: bool | Sequence[str] = False,
    before: str | None = None,
) -> Strategy:
    """Solve a diagram, given a case over its open lowering, in which some variables are forced."""
    if not network.utilities:
        raise InputError("there is nothing to decide by: the network has no utility")
    require_summable(float(abs(each.values).max()) for each in network.utilities.values())
    arcs = Arcs(network, forced)
    if arcs.last_cause(case.findings):
        name = next(name for name in case.findings if arcs.last_cause([name]))
        if name in arcs.free:
            raise InputError(f"the decision {name!r} can be set to one state, or left to decide")
        raise InputError(
            f"{name!r} cannot be known before the decision {arcs.last_cause([name])!r}, on which "
            "it depends; set that too, or leave the finding out"
        )
    told = _to_value(network, arcs, case, forced, information, before)
    leaves, stages = Leaves(network), arcs.stages(case.observed, case.findings, {})
    solution = _Solver(network, leaves, stages, case, forced).solve()
    gains = gains_at_once(network, arcs, leaves, case, forced, told)
    for name, first in () if gains else told.items():
        better = solution
        if any(name in stage.lacks for stage in stages[: len(stages) - arcs.free.index(first)]):
            informed = arcs.stages(case.observed, case.findings, {name: first})
            better = _Solver(network, leaves, informed, case, forced).solve()
        gains[name] = better.expected_utility - solution.expected_utility
    gains = {name: gain if gain > TIE * solution.at_stake else 0.0 for name, gain in gains.items()}
    known = {**forced, **case.observed}
    policies = {name: _policy(network, *solution.choices[name], known) for name in arcs.free}
    return Strategy(
        solution.expected_utility,
        ByName(policies, case.lowered.spell),
        case.circuits.settings,
        ByName(sorted(gains.items(), key=lambda item: -item[1])) if information else None,
    )


def _to_value(
    network: Definition,
    arcs: Arcs,
    case: Case,
    forced: Collection[str],
    information: bool | Sequence[str],
    before: str | None,
) -> dict[str, str]:
    """Return the variables whose value is asked for, each with the first decision to see it."""
    if before is not None and not information:
        raise InputError("`before` says when information comes; ask for its value too")
    if before is not None and (before := network.name_of(before)) not in arcs.free:
        raise InputError(f"{before!r} is no decision that is left to make")
    told: dict[str, str] = {}
    if isinstance(information, bool):
        fixed = {*network.decisions, *forced, *case.observed}
        names = [name for name in network.variables if information and name not in fixed]
    else:
        names = list(map(case.lowered.resolve, information))
    for name in names:
        cause = arcs.last_cause([name])
        later = arcs.free[arcs.free.index(cause) + 1 :] if cause else arcs.free
        if name in network.decisions:
            raise InputError(f"{name!r} is a decision, and not something to find out")
        if later and before in (None, *later):
            told[name] = before or later[0]
        elif information is not True:
            reason = f"it depends on {cause!r}" if cause else "none is left to make"
            raise InputError(f"{name!r} cannot be seen before {before or 'a decision'}: {reason}")
    return told


class _Solution(NamedTuple):
    """`choices` has each decision's stage, best choices and utilities, over what it reads."""

    expected_utility: float
    at_stake: float
    choices: dict[str, tuple[Stage, IntArray, FloatArray]]


class _Solver:
    def __init__(
        self,
        network: Definition,
        leaves: Leaves,
        stages: Sequence[Stage],
        case: Case,
        forced: Mapping[str, int],
    ) -> None:
        self._case, self._terms, self._is_level = case, leaves.terms, leaves.is_level
        self._stages = [stage for stage in stages if stage.utilities]
        self._idle = {
            each.decision: (each, int_array(0), np.zeros(network.shape([each.decision])))
            for each in stages
            if not each.utilities
        }
        self._net = ChanceNetwork(network, leaves, self._stages, case, forced)
        self._circuit = self._net.circuit
        self._parameters = self._circuit.graph.parameters

    def solve(self) -> _Solution:
        """The pass of the first decision has a row for every term, so it gives the total too."""
        choices, stages = dict(self._idle), self._stages
        for stage in stages:
            own = set(stage.utilities)
            terms = [term for term in self._terms if stage is stages[-1] or term.utility in own]
            best, utilities, log_values = self._choose(stage, terms)
            choices[stage.decision] = stage, best, utilities
        if not stages:
            log_values = self._circuit.run(Job(Pass.VALUE, self._net.rows(self._terms))).log_value
        if log_values[0] == -np.inf:
            self._case.refuse_impossible()
        shares = np.exp(log_values[1:] - log_values[0]) * [term.worth for term in self._terms]
        return _Solution(math.fsum(shares), float(abs(shares).sum()), choices)

    def _choose(
        self, stage: Stage, terms: Sequence[Term]
    ) -> tuple[IntArray, FloatArray, FloatArray]:
        """Put a decision's best policy in place. Of equal choices, the first is taken.

        Returns the choices, what each is worth, and the log value that each row now has.
        """
        model, affected = self._net.definition, set(stage.utilities)
        index = model.weighted_index[stage.decision]
        slots, shape = slice(*model.starts[index : index + 2]), model.weighted[index].values.shape
        if self._is_level and math.prod(shape) < len(terms):
            logs = self._by_entry(stage, shape, terms)
        else:
            logs = self._by_term(self._net.rows(terms), slots)
        is_possible = logs[0] > -np.inf
        chances = np.exp(logs[1:] - np.where(is_possible, logs[0], 0))
        worths = np.array([term.worth * (term.utility in affected) for term in terms])
        utilities, at_stake = ((w @ chances).reshape(shape) for w in (worths, abs(worths)))
        margins = TIE * at_stake
        is_best = utilities + margins >= (utilities - margins).max(axis=-1, keepdims=True)
        best = np.asarray(is_best.argmax(axis=-1))
        self._parameters = self._parameters.copy()
        self._parameters[slots] = policy = certain(best, shape[-1]).ravel()
        taken = logs[:, policy == 1]
        top = np.nan_to_num(taken.max(axis=1), neginf=0)
        with np.errstate(divide="ignore"):
            log_values = top + np.log(np.exp(taken - top[:, None]).sum(axis=1))
        return best, np.where(is_possible.reshape(shape), utilities, np.nan), log_values

    def _by_entry(self, stage: Stage, shape: tuple[int, ...], terms: Sequence[Term]) -> FloatArray:
        """Return what `_by_term` would, from a row for each entry of a uniform policy."""
        numbers = self._net.numbers
        rows = self._net.crossed(self._net.rows([]), [*stage.reads, stage.decision])
        places = {name: n for n, name in enumerate(dict.fromkeys(t.utility for t in terms))}
        leaves = int_array([numbers[name] for name in places])
        result = self._circuit.run(Job(Pass.MARGINALS, rows, leaves, parameters=self._parameters))
        columns = [len(OUTCOMES) * places[term.utility] + term.outcome for term in terms]
        chances = np.vstack([np.ones(len(rows)), np.nan_to_num(result.states.T[columns])])
        with np.errstate(divide="ignore"):
            logs: FloatArray = np.log(chances * shape[-1]) + result.log_value
        return logs

    def _by_term(self, rows: Evidence, slots: slice) -> FloatArray:
        """Return log df/dx for each row and each of some slots, all of which are above 0."""
        step, blocks = max(1, _NUMBERS_AT_ONCE // len(self._parameters)), []
        for start in range(0, len(rows), step):
            some = rows.take(slice(start, start + step))
            result = self._circuit.run(Job(Pass.DERIVATIVES, some, parameters=self._parameters))
            log_values = result.log_value[:, None]
            logs = result.parameters[:, slots] + log_values
            blocks.append(np.where(log_values > -np.inf, logs, -np.inf))
        return np.concatenate(blocks)


def _policy(
    network: Definition,
    stage: Stage,
    best: IntArray,
    utilities: FloatArray,
    known: Mapping[str, int],
) -> Policy:
    """A situation names the decision's parents, and what else it remembers that matters."""
    decision, reads, *_ = stage
    names = list(dict.fromkeys([*network.parents(decision), *reads]))
    checks.check_table_size(f"the policy of {decision!r}", [1] * (len(names) + 1))
    given = {name: network.variables[name].states for name in names}
    given |= {name: (given[name][known[name]],) for name in names if name in known}
    axes = [reads.index(name) for name in names if name in reads]
    shape = [len(given[name]) if name in reads else 1 for name in names]
    return Policy(
        network.variables[decision].states,
        given,
        best.transpose(axes).reshape(shape),
        utilities.transpose([*axes, len(axes)]).reshape([*shape, -1]),
    )
