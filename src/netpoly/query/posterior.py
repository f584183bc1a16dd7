"""Posterior marginals of one case."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, repeat
from typing import Any, ClassVar

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.circuit import Job, Pass
from netpoly.query.case import Case
from netpoly.query.direct import after_direct, direct_marginals
from netpoly.query.names import ByName
from netpoly.query.one_side import from_one_side
from netpoly.query.splitting import side_by_side
from netpoly.query.tabular import ByState


class StateColumns:
    """The states of some variables, and where each one's start when they lie side by side."""

    def __init__(self, states: ByName[tuple[str, ...]]) -> None:
        self.states = states
        *starts, self.width = accumulate(map(len, states.values()), initial=0)
        self.starts = dict(zip(states, starts, strict=True))


class Posterior(ByState):
    """A mapping from each asked variable to the probabilities of its states.

    Attributes:
        marginals: The same as a dict.
        log_evidence: The log-probability of the evidence.

    >>> from netpoly import Program
    >>> result = Program("0.25::edge(a,b).").infer("edge(a,b)")
    >>> result["edge(a, b)"][True]
    0.25
    >>> result.to_dict()["marginals"]
    {'edge(a,b)': {'true': 0.25, 'false': 0.75}}
    """

    headline: ClassVar[tuple[str, ...]] = ("log_evidence",)

    def __init__(
        self,
        columns: StateColumns,
        values: FloatArray,
        log_evidence: float,
        left_out: tuple[str, ...] = (),
    ) -> None:
        self._columns, self._values, self._left_out = columns, values, left_out
        self.log_evidence = log_evidence

    @cached_property
    def marginals(self) -> dict[str, dict[str, float]]:
        """The probabilities as a dict of dicts, made when it is first read."""
        marginals = _by_state(self._columns.states, self._values)
        for name in self._left_out:
            del marginals[name]
        return marginals

    def __getitem__(self, name: str) -> dict[str, float]:
        start = self._columns.starts.get(name)
        if start is None or "marginals" in vars(self) or name in self._left_out:
            return super().__getitem__(name)
        states = self._columns.states[name]
        return ByName(zip(states, self._values[start : start + len(states)].tolist(), strict=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Posterior) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return f"Posterior(marginals={self.marginals!r}, log_evidence={self.log_evidence!r})"

    @property
    def _by_name(self) -> dict[str, dict[str, float]]:
        return self.marginals

    def to_dict(self) -> dict[str, Any]:
        """Return `log_evidence` and `marginals`, as `netpoly infer --json` prints them."""
        return {"log_evidence": self.log_evidence, "marginals": dict(self.marginals)}


def posterior(case: Case) -> Posterior:
    """Return the marginals of the case's query, or raise ImpossibleEvidence."""
    return posterior_of(case, case.query, *exact_marginals(case))


def exact_marginals(case: Case) -> tuple[float, FloatArray]:
    """Return the log-evidence, and the posteriors of the case's query side by side."""
    return direct_marginals(case) or side_by_side(after_direct(case), _marginals)


def _marginals(case: Case) -> tuple[float, FloatArray]:
    job = Job(Pass.MARGINALS, case.evidence, case.variables(case.query))
    if (sides := from_one_side(case, job)) is not None:
        return 0.0, sides
    result = case.circuit.run(job, spent=case.spent + case.lowered.spent_work)
    if result.log_value[0] == -np.inf:
        case.refuse_impossible()
    is_certain = not case.observed and not case.soft and case.sums_to_one
    return 0.0 if is_certain else float(result.log_value[0]), result.states[0]


def posterior_of(
    case: Case, names: Sequence[str], log_evidence: float, values: FloatArray
) -> Posterior:
    """Return the posterior whose probabilities lie side by side."""
    return Posterior(StateColumns(case.states(names)), values, log_evidence)


def by_state(case: Case, names: Sequence[str], values: FloatArray) -> dict[str, dict[str, float]]:
    """Name some numbers that stand for the states of some variables, laid side by side."""
    return _by_state(case.states(names), values)


def _by_state(states: ByName[tuple[str, ...]], values: FloatArray) -> ByName[dict[str, float]]:
    tables = map(zip, states.values(), repeat(iter(values.tolist())))  # each takes what it needs
    return ByName(zip(states, map(dict, tables), strict=True), states.spell)
