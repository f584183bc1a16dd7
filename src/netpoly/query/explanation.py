"""Most probable explanations, marginal MAP and max-marginals."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar, get_args

import numpy as np

from netpoly import costs
from netpoly.anytime import Clock
from netpoly.arrays import FloatArray, IntArray, StateArray, ranges
from netpoly.circuit import Job, Pass
from netpoly.errors import ImpossibleEvidence, InputError, LimitExceeded, check_choice, warn
from netpoly.graph import UNOBSERVED, Evidence
from netpoly.query.branching import Best
from netpoly.query.case import Case, with_case
from netpoly.query.joint import Joint, family_of, probe, require_room, settings_of, table_over
from netpoly.query.posterior import by_state
from netpoly.query.search import best_in_time, best_setting, best_settings
from netpoly.query.tabular import ByState, Listing, Tabular
from netpoly.query.thresholds import decide_maximum, is_tied

Via: TypeAlias = Literal["circuit", "maxsat"]
Item = TypeVar("Item")

_NAMES_AT_ONCE = 256


@dataclass(frozen=True)
class Explanation(Tabular):
    """A most probable setting of some variables.

    Attributes:
        assignment: The state of each variable.
        log_probability: ln Pr(assignment, e); for the MPE of a program, that of its `choices`.
        log_bound: No setting is more probable than this. It is `log_probability` unless a time
            limit or Ctrl-C stopped the search.
        above: Whether the probability is greater than the threshold, if one was given. If it is,
            the assignment is a witness.
        world: What else the explanation says: a program's `choices`.

    >>> from netpoly import Program
    >>> best = Program("0.25::a. b :- a.").mpe({"b": True}, query="a")
    >>> best.assignment, round(best.log_probability, 3), best.exact
    ({'a': 'true'}, -1.386, True)
    """

    assignment: dict[str, str]
    log_probability: float
    log_bound: float
    above: bool | None = None
    world: dict[str, Any] = field(default_factory=dict)
    headline = ("log_probability", "exact", "above")

    @property
    def exact(self) -> bool:
        """Whether the assignment is proved to be a most probable one."""
        return self.log_bound == self.log_probability

    @property
    def choices(self) -> list[dict[str, Any]]:
        """The choices that fire in the MPE of a program, each with its `clause` and `head`."""
        return list(self.world.get("choices", ()))

    def listing(self) -> Listing:
        return Listing(("variable", "state"), list(self.assignment.items()))

    def to_dict(self) -> dict[str, Any]:
        """Return what `netpoly mpe --json` and `netpoly map --json` print."""
        keys = ("log_probability", "above", "exact", "log_bound")
        fields = {key: value for key in keys if (value := getattr(self, key)) is not None}
        return {**fields, "assignment": dict(self.assignment), **self.world}


@dataclass(frozen=True)
class MaxMarginals(ByState):
    """A mapping from each asked variable to the log-probability of the best world with each state.

    Attributes:
        states: The same as a dict.
        families: If asked for, the same for each setting of a variable and its parents.

    >>> from netpoly import Program
    >>> round(Program("0.25::a.").max_marginals("a")["a"]["true"], 3)
    -1.386
    """

    states: dict[str, dict[str, float]]
    families: dict[str, Joint]
    quantity = "log_probability"

    @property
    def _by_name(self) -> dict[str, dict[str, float]]:
        return self.states

    def to_dict(self) -> dict[str, Any]:
        """Return the keys that `--max-marginals` and `--families` add to `netpoly mpe --json`."""
        families = {name: table.entries() for name, table in self.families.items()}
        return {"max_marginals": dict(self.states), **({"families": families} if families else {})}


def prepared(prepare: Callable[[], Item], clock: Clock) -> Item:
    """Ground or lower a model. No answer comes sooner, so that may run a little over the limit."""
    with clock.part(grace=costs.PREPARING_SECONDS):
        return prepare()
    if clock.interrupted:
        raise KeyboardInterrupt
    raise LimitExceeded("the time limit came before the program was grounded and lowered")


def world_variables(case: Case) -> IntArray:
    """Return the variables over which an MPE ranges."""
    lowered = case.lowered
    variables = np.arange(len(lowered.graph.sizes))
    return np.delete(variables, lowered.auxiliary) if lowered.auxiliary else variables


def most_probable_explanation(
    case: Case, via: Via = "circuit", above: Fraction | None = None, clock: Clock | None = None
) -> Explanation:
    """Return the most probable world, as the states that it gives to the case's query."""
    check_choice("route", via, get_args(Via))
    asked = case
    if via == "circuit" and clock and (relaxed := case.lowered.relaxed()):
        from netpoly.query.cycles import best_world

        case, best = best_world(case, relaxed, clock)
        if above is not None and is_tied(best, above):  # which only the true worlds can decide
            case, best = asked, _best(asked, world_variables, clock)
    elif via == "circuit":
        best = _best(case, world_variables, clock)
    elif clock and clock.seconds_left < math.inf:
        raise InputError("the MaxSAT solver has no answer until it ends, so it takes no time limit")
    else:
        from netpoly.cnf.explanation import solve_explanation

        states, log_value = solve_explanation(case.lowered, case.evidence)
        best = Best(states[world_variables(case)], log_value, log_value)
    _require_found(asked, best, clock)
    targets, verdict = world_variables(case), None
    if above is not None:
        best, verdict = decide_maximum(case, targets, best, above)
    world = np.zeros(len(case.lowered.graph.sizes), dtype=np.int16)
    world[targets] = best.states
    assignment = _named(case, world[case.variables(case.query)])
    details = case.lowered.describe_world(world)
    return Explanation(assignment, best.log_value, best.log_bound, verdict, details)


def marginal_map(
    case: Case, above: Fraction | None = None, clock: Clock | None = None
) -> Explanation:
    """Return the most probable setting of the case's query, with all else summed out."""
    may_guess = clock and clock.seconds_left < math.inf and above is None
    if clock and may_guess and (relaxed := case.lowered.relaxed()):
        from netpoly.query.cycles import likely_setting

        best = likely_setting(case, relaxed, clock)
    else:
        best = _best(case, _asked_variables, clock)
    _require_found(case, best, clock)
    verdict = None
    if above is not None:
        best, verdict = decide_maximum(case, _asked_variables(case), best, above)
    return Explanation(_named(case, best.states), best.log_value, best.log_bound, verdict)


def max_marginals(case: Case, families: bool = False) -> MaxMarginals:
    """Return the max-marginals of the case's query and, if asked, of their families."""
    names = case.query
    scopes = {name: family_of(case, name) for name in names} if families else {}
    tables = _searched_tables if case.lowered.auxiliary else _derived_tables
    states, by_family = tables(case, names, list(scopes.values()))
    joints = map(partial(table_over, case, quantity="log_probability"), scopes.values(), by_family)
    return MaxMarginals(by_state(case, names, states), case.by_name(scopes, joints))


def _derived_tables(
    case: Case, names: Sequence[str], scopes: Sequence[Sequence[str]]
) -> tuple[FloatArray, list[FloatArray]]:
    """Read everything off one downward pass of the maximizer circuit."""
    circuit, slots = probe(case, scopes) if scopes else (case.circuit, [])
    job = Job(Pass.DERIVATIVES, case.evidence, case.variables(names), maximize=True)
    result = case.run(job, circuit)
    log_best = result.log_value[0]
    with np.errstate(divide="ignore"):
        log_indicators = np.log(np.concatenate([[], *(_indicators(case, n) for n in names)]))
    states = log_best + result.states[0] + log_indicators
    return states, [log_best + result.parameters[0, own] for own in slots]


def _searched_tables(
    case: Case, names: Sequence[str], scopes: Sequence[Sequence[str]]
) -> tuple[FloatArray, list[FloatArray]]:
    """Maximise in a row for each entry: with variables to sum out, no maximizer circuit exists."""
    require_room(case, scopes)
    case.log_evidence()
    targets = world_variables(case)

    def table(scope: Sequence[str]) -> FloatArray:
        batches = settings_of(case, scope)
        return np.concatenate([best_settings(case.circuit, rows, targets)[1] for rows in batches])

    best = best_setting(case.circuit, case.evidence, targets)
    starts = range(0, len(names), _NAMES_AT_ONCE)
    parts = (_beside_best(case, names[at : at + _NAMES_AT_ONCE], best) for at in starts)
    return np.concatenate([[], *parts]), list(map(table, scopes))


def _beside_best(case: Case, names: Sequence[str], best: Best) -> FloatArray:
    """Return some max-marginals. The best world gives its own, and the evidence rules some out."""
    targets, variables = world_variables(case), case.variables(names)
    sizes = case.lowered.graph.sizes[variables]
    owners, states = np.repeat(np.arange(len(names)), sizes), ranges(np.zeros_like(sizes), sizes)
    is_best = states == best.states[np.searchsorted(targets, variables)][owners]
    is_open = ~is_best & (np.concatenate([_indicators(case, name) for name in names]) > 0)
    columns, places = np.unique(owners[is_open], return_inverse=True)
    rows = np.full((len(places), len(columns)), UNOBSERVED, np.int16)
    rows[np.arange(len(places)), places] = states[is_open]
    evidence = with_case(case, Evidence(variables[columns], rows))
    log_values: FloatArray = np.where(is_best, best.log_value, -np.inf)
    log_values[is_open] = best_settings(case.circuit, evidence, targets)[1]
    return log_values


def _indicators(case: Case, name: str) -> FloatArray:
    states = np.arange(len(case.lowered.states(name)))
    allowed: FloatArray = (states == case.observed.get(name, states)).astype(np.float64)
    return allowed * case.soft.get(name, 1.0)


def _asked_variables(case: Case) -> IntArray:
    return case.variables(case.query)


def _best(case: Case, variables: Callable[[Case], IntArray], clock: Clock | None) -> Best:
    """With no clock, Ctrl-C is left to the caller."""
    if clock is None:
        return best_setting(case.circuit, case.evidence, variables(case))
    targets = prepared(partial(variables, case), clock)
    return best_in_time(case.circuit, case.evidence, targets, clock)


def _require_found(case: Case, best: Best, clock: Clock | None) -> None:
    """Raise an error if there is no setting, and else warn of what it lacks."""
    clock = clock or Clock()
    if best.log_value == -math.inf == best.log_bound:
        seconds = min(costs.BLAMING_SECONDS, clock.seconds_left + costs.BLAMING_SECONDS / 5)
        with Clock(seconds), suppress(LimitExceeded):  # its passes may not fit
            case.refuse_impossible()
        raise ImpossibleEvidence("impossible evidence: every world that agrees has weight 0")
    if best.log_value == -math.inf:
        if clock.interrupted:
            raise KeyboardInterrupt
        raise LimitExceeded("the time limit came before any possible setting was found")
    if clock.interrupted:
        warn("interrupted by Ctrl-C")
    if not best.is_scored:
        warn(
            "the other variables could not be summed out in time, so the log-probability is that "
            "of one world with this setting, and the setting's own is higher"
        )


def _named(case: Case, states: StateArray) -> dict[str, str]:
    pairs = zip(case.query, states.tolist(), strict=True)
    return case.by_name(case.query, (case.lowered.states(name)[state] for name, state in pairs))
