"""How Pr(q | e) depends on each parameter, when the rest of its row co-varies in proportion."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.circuit import Job, Pass
from netpoly.errors import check_number, wrong_kind
from netpoly.graph import FIRST_SLOT, ONE, Evidence
from netpoly.query.case import Case
from netpoly.query.covariation import Covariation
from netpoly.query.tabular import Listing, Tabular

_ROUNDING = 1e-12
_STEEP = 1e-4  # as a share of the steepest derivative
_PRECISION = 1e-8  # of a suggested change, relative to its size


@dataclass(frozen=True, eq=False)
class Sensitivity(Tabular):
    """The probability of one state given the evidence, and its derivative in every parameter.

    Attributes:
        derivatives: By slot of the graph.
        partials: The derivatives of Pr(q, e) and of Pr(not q, e) in each slot alone, over Pr(e).
        sides: Two rows of evidence: with q, and with not q.
    """

    probability: float
    derivatives: FloatArray
    partials: FloatArray
    sides: Evidence
    case: Case
    headline = ("probability",)

    def __repr__(self) -> str:
        return f"Sensitivity(probability={self.probability!r})"

    @cached_property
    def parameters(self) -> list[dict[str, Any]]:
        """Each parameter's description with its `value` and `derivative`, steepest first."""
        return self.steepest(len(self.derivatives))

    def steepest(self, count: int) -> list[dict[str, Any]]:
        """Return the first few `parameters`, without describing the others.

        Args:
            count: How many.

        Returns:
            Each one's description, `value` and `derivative`.

        Raises:
            InputError: The count is not a whole number.

        >>> from netpoly import Program
        >>> result = Program("0.25::a. 0.5::b. c :- a, b.").sensitivity("c")
        >>> [entry["head"] for entry in result.steepest(1)]
        ['a']
        """
        check_number("the count", count)
        return list(islice(filter(None, map(self._describe, self._ranked_slots())), count))

    def changes(self, target: float) -> list[dict[str, Any]]:
        """Return the parameters that can each bring the probability to `target`, nearest first.

        Args:
            target: A probability.

        Returns:
            For each the keys of `parameters`, `new_value`, `change` and its `slot` in the graph.

        Raises:
            InputError: The target is not from 0 to 1.

        >>> from netpoly import Program
        >>> result = Program("0.25::a. 0.5::b. c :- a, b.").sensitivity("c")
        >>> [(entry["head"], round(entry["new_value"], 3)) for entry in result.changes(0.4)]
        [('a', 0.8)]
        """
        if not (isinstance(target, Real) and 0 <= float(target) <= 1):
            raise wrong_kind("the target", "a probability from 0 to 1", target)
        graph = self.case.lowered.graph
        new = graph.parameters.copy()
        if abs(target - self.probability) > _ROUNDING * min(target, 1 - target):
            new = self._linear_solutions(target)
            shared = np.flatnonzero(Covariation.of(graph).users > 1).tolist()
            if tied := list(filter(self._describe, shared)):
                from netpoly.query.tied import TiedSearch

                new[tied] = list(TiedSearch(self.case, self.sides, target).solutions(tied))
        moves = new - graph.parameters
        nearest_first = np.argsort(np.abs(moves), kind="stable")[: np.isfinite(moves).sum()]
        return [
            {**entry, "new_value": float(new[slot]), "change": float(moves[slot]), "slot": slot}
            for slot in nearest_first.tolist()
            if (entry := self._describe(slot))
        ]

    def to_dict(self, target: float | None = None, top: int | None = None) -> dict[str, Any]:
        """Return what `netpoly sensitivity --json` prints.

        Args:
            target: Add the `changes` that bring the probability to this.
            top: List only so many.

        Returns:
            `probability`, `parameters` and perhaps `changes`.

        Raises:
            InputError: The target is not from 0 to 1, or `top` is not a whole number.

        >>> from netpoly import Program
        >>> result = Program("0.25::a. 0.5::b. c :- a, b.").sensitivity("c")
        >>> list(result.to_dict(target=0.4, top=1))
        ['probability', 'parameters', 'changes']
        """
        parameters = self.steepest(len(self.derivatives) if top is None else top)
        found = {"probability": self.probability, "parameters": parameters}
        return found if target is None else {**found, "changes": self.changes(target)[:top]}

    def listing(self) -> Listing:
        rows = [(parameter_label(p), p["value"], p["derivative"]) for p in self.parameters]
        return Listing(("parameter", "value", "derivative"), rows)

    def _ranked_slots(self) -> Iterator[int]:
        """Yield the slots from the steepest down. Few are steep, and often only those are read."""
        steepness = np.abs(self.derivatives)
        is_steep = steepness > _STEEP * steepness.max()
        for part in (is_steep, ~is_steep):
            slots = np.flatnonzero(part)
            yield from slots[np.argsort(-steepness[slots], kind="stable")].tolist()

    def _describe(self, slot: int) -> dict[str, Any] | None:
        description = self.case.lowered.describe_parameter(slot) if slot > ONE else None
        if description is None:
            return None
        value = float(self.case.lowered.graph.parameters[slot])
        return {**description, "value": value, "derivative": float(self.derivatives[slot])}

    def _linear_solutions(self, target: float) -> FloatArray:
        """Solve for every parameter that enters linearly. NaN marks one that cannot get there."""
        graph = self.case.lowered.graph
        rows = Covariation.of(graph)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            with_q, without_q = map(rows.follow, self.partials.copy())
            move = (target - self.probability) / ((1 - target) * with_q - target * without_q)
            # Both sides vanish, whatever the target, where a move makes the evidence impossible.
            possible = 1 + move * (with_q + without_q) > 1e3 * _ROUNDING
            new = np.clip(graph.parameters + move, 0.0, np.where(rows.in_row, 1.0, np.inf))
            # A move is lost if it leaves the range, or is too small to show beside the value.
            kept = np.abs(new - graph.parameters - move) <= _PRECISION * np.abs(move)
        matters = np.abs(self.derivatives) > _ROUNDING * self.partials.min(axis=0)
        return np.where(possible & kept & matters & np.isfinite(move), new, np.nan)


def sensitivity(case: Case, name: str, state: int) -> Sensitivity:
    """Differentiate Pr(name = state | e) in all parameters, in two passes up and two down."""
    evidence = case.evidence
    holds = np.arange(len(case.lowered.states(name))) == state
    weights = np.array([holds, ~holds], dtype=np.float64) * case.soft.get(name, 1.0)
    soft = {**evidence.soft, case.lowered.variables[name]: weights}
    sides = Evidence(evidence.variables, np.repeat(evidence.states, 2, axis=0), soft)
    result = case.circuit.run(Job(Pass.DERIVATIVES, sides))
    log_evidence = np.logaddexp(*result.log_value)
    if log_evidence == -math.inf:
        case.refuse_impossible()
    log_shares = result.log_value - log_evidence
    share, rest = np.exp(log_shares).tolist()
    graph = case.lowered.graph
    with np.errstate(over="ignore", invalid="ignore"):
        partials = result.parameters
        partials += log_shares[:, None]
        np.exp(partials, out=partials, where=partials > -np.inf)  # exp(-inf) is slow
        np.maximum(partials, 0.0, out=partials)
        if log_shares.min() == -math.inf:  # that side has no logarithm, but it has derivatives
            empty = int(log_shares.argmin())
            whole = np.exp(case.circuit.run(Job(Pass.DERIVATIVES, evidence)).parameters[0])
            difference = whole - partials[1 - empty]
            partials[empty] = np.where(difference > _ROUNDING * whole, difference, 0.0)
        partials[:, :FIRST_SLOT] = 0.0
        derivatives = Covariation.of(graph).follow(np.array([rest, -share]) @ partials)
    return Sensitivity(share, derivatives, partials, sides, case)


def parameter_label(entry: dict[str, Any]) -> str:
    """Return a parameter's description as one line for people."""
    if "clause" in entry:
        instance = f" for {entry['instance']}" if "instance" in entry else ""
        return f"{entry['head']}{instance}, line {entry['line']}: {entry['clause']}"
    given = ", ".join(f"{name}={state}" for name, state in entry["given"].items())
    if "potential" in entry:
        return f"potential {entry['potential']} at {given}"
    return f"{entry['variable']}={entry['state']}" + (f" | {given}" if given else "")
