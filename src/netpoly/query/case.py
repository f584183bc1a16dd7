"""One question put to a model: its names resolved, its evidence encoded, its circuit at hand."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from netpoly.arrays import FloatArray, IntArray, int_array
from netpoly.circuit import Job, Pass, Result
from netpoly.errors import ImpossibleEvidence, InputError
from netpoly.graph import Evidence, Graph, Lowered, Scope, Source
from netpoly.graph.labels import Axis, by_label
from netpoly.graph.states import state_index
from netpoly.query.names import ByName
from netpoly.settings import Settings

if TYPE_CHECKING:
    from netpoly.compile.planner import PlannedCircuit

Item = TypeVar("Item")
Planner: TypeAlias = Callable[[Graph, Settings], "PlannedCircuit"]


def _planned(graph: Graph, settings: Settings) -> PlannedCircuit:
    """The planner is a tenth of start-up, and many programs are answered without a graph."""
    from netpoly.compile.planner import PlannedCircuit

    return PlannedCircuit(graph, settings)


class Circuits:
    """The circuits of one model under some settings, each made on first use.

    Attributes:
        planner: Makes the circuit of a graph. A saved circuit puts its stored plans here.
        pasts: As in `PlannedCircuit`.
        shortcut: The model's source when it was last asked, its `Shortcut`, and its parameters.
        splits: The groups in which a lowering's query proved best answered.
        direct: What is kept of a lowering's marginals without its graph.
    """

    def __init__(self, settings: Settings | None = None, planner: Planner = _planned) -> None:
        self.settings, self.planner = settings or Settings(), planner
        self.splits: WeakKeyDictionary[Lowered, list[list[str]]] = WeakKeyDictionary()
        self.shortcut: tuple[object, Any, Any] = None, None, None
        self.pasts: dict[int, Any] = {}
        self.direct: WeakKeyDictionary[Lowered, Any] = WeakKeyDictionary()
        self._made: WeakKeyDictionary[Lowered, PlannedCircuit] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        """A deep copy or a pickle starts empty: circuits hold addresses of this process."""
        return Circuits, (self.settings, self.planner)

    def of(self, lowered: Lowered) -> PlannedCircuit:
        """Return the circuit of a lowering."""
        if (circuit := self._made.get(lowered)) is None:
            circuit = self._made[lowered] = self.planner(lowered.graph, self.settings)
            circuit.pasts = self.pasts
        return circuit


class AnyOf(NamedTuple):
    """Evidence that a variable is in one of some states. It stands among the likelihoods."""

    states: tuple[object, ...]


class Inquiry(NamedTuple):
    """A question in the user's own spelling, apart from any model.

    Attributes:
        columns: Further names, which the rows of a table may observe.
        worlds: As in `Scope`; likewise `parameters`.
        is_batch: Whether the `columns` are a table's, whose rows may make decisions.
    """

    query: tuple[str, ...] | None = None
    evidence: Sequence[tuple[str, object]] = ()
    soft: Sequence[tuple[str, object]] = ()
    do: Sequence[tuple[str, object]] = ()
    columns: Sequence[str] = ()
    worlds: bool = False
    parameters: bool = False
    is_batch: bool = False

    @property
    def scope(self) -> Scope:
        """The part of a model that it touches."""
        observed = (*[name for name, _ in (*self.evidence, *self.soft)], *self.columns)
        do = tuple([(name, str(state)) for name, state in self.do])
        worlds, by_row = self.worlds or self.parameters, tuple(self.columns) * self.is_batch
        return Scope(self.query, observed, do, worlds, self.parameters, by_row)

    def put(self, source: Source, circuits: Circuits) -> Case:
        """Lower a model for the question, and resolve it."""
        return self.resolve(source.lower(self.scope), circuits)

    def resolve(self, lowered: Lowered, circuits: Circuits) -> Case:
        """Check the names, states and likelihoods against a model."""
        observed: dict[str, int] = {}
        for written, state in (*lowered.evidence.items(), *self.evidence):
            name = lowered.resolve(written)
            states = lowered.states(name)
            index = state_index(name, states, state)
            if observed.setdefault(name, index) != index:
                raise ImpossibleEvidence(
                    f"impossible evidence: {name}={states[observed[name]]} "
                    f"conflicts with {name}={states[index]}",
                    conflict={name: states[index]},
                )
        soft: dict[str, FloatArray] = {}
        for written, weights in self.soft:
            name = lowered.resolve(written)
            checked = _likelihood(name, lowered.states(name), weights)
            soft[name] = soft.get(name, 1.0) * checked
        query, columns = lowered.answers(self.query, list(observed)), self.columns
        return Case(lowered, circuits, query, observed, soft, list(map(lowered.resolve, columns)))


@dataclass(frozen=True, eq=False)
class Case:
    """What every query starts from. All names are keys of `lowered.variables`.

    Attributes:
        query: The names to report.
        observed: The state of each observed name, the model's own evidence included.
        soft: A likelihood for each state of some names.
        columns: The names that the rows of a table observe.
        spent: The work that has gone into the question's other graphs and diagrams.
    """

    lowered: Lowered
    circuits: Circuits
    query: list[str]
    observed: dict[str, int]
    soft: dict[str, FloatArray]
    columns: list[str]
    spent: float = 0.0

    @property
    def circuit(self) -> PlannedCircuit:
        """The circuit of the whole question. A program's graph is made when this is first read."""
        return self.circuits.of(self.lowered)

    @cached_property
    def evidence(self) -> Evidence:
        """The hard and soft evidence, as one encoded row."""
        return self._encode(self.observed, self.soft)

    @property
    def findings(self) -> list[str]:
        """The names that have hard or soft evidence."""
        return list(dict.fromkeys([*self.observed, *self.soft]))

    @property
    def sums_to_one(self) -> bool:
        """Whether having no evidence has probability exactly 1, as in all but a Markov network."""
        return len(self.lowered.graph.distributions) > 1

    def variables(self, names: Collection[str]) -> IntArray:
        """Return the graph variables of some names."""
        return np.fromiter(map(self.lowered.variables.__getitem__, names), np.int64, len(names))

    def states(self, names: Sequence[str]) -> ByName[tuple[str, ...]]:
        """Return the states of each of some names."""
        return self.by_name(names, map(self.lowered.states, names))

    def by_name(self, names: Iterable[str], values: Iterable[Item]) -> ByName[Item]:
        """Return a value for each of some names, as results hold them."""
        return ByName(zip(names, values, strict=True), self.lowered.spell)

    def event(self, states: Iterable[tuple[str, object]]) -> dict[str, int]:
        """Return the states that a query asks for, resolved."""
        event: dict[str, int] = {}
        for written, state in states:
            name = self.lowered.resolve(written)
            index = state_index(name, self.lowered.states(name), state)
            if event.setdefault(name, index) != index:
                raise InputError(f"the query gives {name!r} two states")
        return event

    def about(self, names: list[str]) -> Case:
        """Return the case for only some of its query."""
        if names == self.query:
            return self
        return replace(self, lowered=self.lowered.about(names), query=names)

    def run(self, job: Job, circuit: PlannedCircuit | None = None) -> Result:
        """Run a job whose first row is the case's evidence, or raise ImpossibleEvidence."""
        result = (circuit or self.circuit).run(job)
        if result.log_value[0] == -np.inf:
            self.refuse_impossible()
        return result

    def log_evidence(self) -> float:
        """Return the log-probability of the evidence, or raise ImpossibleEvidence."""
        return float(self.run(Job(Pass.VALUE, self.evidence)).log_value[0])

    def refuse_impossible(self) -> NoReturn:
        """Raise ImpossibleEvidence, naming a conflict from which no observation can be dropped."""
        names = self.findings
        if not names or self._is_impossible([]):
            raise ImpossibleEvidence("impossible evidence: the model gives every world weight 0")
        culprits = self._conflict(names)
        conflict = {name: self.describe(name) for name in culprits}
        listed = ", ".join(f"{name}={state}" for name, state in conflict.items())
        verb = "has probability 0" if len(conflict) == 1 else "cannot hold together"
        raise ImpossibleEvidence(f"impossible evidence: {listed} {verb}", conflict=conflict)

    def _conflict(self, names: list[str]) -> list[str]:
        """Search only among the findings that are not plainly needed: each costs a few passes."""
        last = bisect_left(
            range(len(names) - 1), True, key=lambda i: self._is_impossible(names[: i + 1])
        )
        needed = [*self._needed_against(names[:last], names[last]), names[last]]
        found = set(needed)
        if not self._is_impossible(needed):
            others = [name for name in names[:last] if name not in found]
            found.update(minimal_conflict(others, lambda some: self._is_impossible(some + needed)))
        return [name for name in names if name in found]

    def _needed_against(self, names: list[str], denied: str) -> list[str]:
        """Return those of some findings without which they allow another, if that is cheap."""
        from netpoly.query.withdrawal import Withdrawals

        withdrawals = Withdrawals(self.circuit, self.evidence_of(names), self.variables(names))
        without = withdrawals.by_derivatives(self.variables([denied]))
        if without is None:
            return []
        allowed = self.soft.get(denied, np.ones(without.states.shape[1])) > 0
        if denied in self.observed:
            allowed &= np.arange(len(allowed)) == self.observed[denied]
        return list(compress(names, without.states @ allowed > 0))

    def _is_impossible(self, names: list[str]) -> bool:
        job = Job(Pass.VALUE, self.evidence_of(names))
        return bool(self.circuit.run(job).log_value[0] == -np.inf)

    def evidence_of(self, names: list[str]) -> Evidence:
        """Return the row with only some of the findings."""
        observed = {name: self.observed[name] for name in names if name in self.observed}
        return self._encode(
            observed, {name: self.soft[name] for name in names if name in self.soft}
        )

    def _encode(self, observed: dict[str, int], soft: dict[str, FloatArray]) -> Evidence:
        states = np.array([list(observed.values())], np.int16)
        likelihoods = {self.lowered.variables[name]: row[None] for name, row in soft.items()}
        return Evidence(self.variables(observed), states, likelihoods)

    def allowed(self, name: str) -> list[str]:
        """Return the states that a name's likelihoods leave, if they do no more than rule out."""
        weights = self.soft[name].tolist()
        is_set = set(weights) == {0, 1}
        return list(compress(self.lowered.states(name), weights)) if is_set else []

    def describe(self, name: str) -> str:
        """Return the words for the evidence on a name."""
        parts = [self.lowered.states(name)[self.observed[name]]] if name in self.observed else []
        if name in self.soft:
            weights = ",".join(f"{weight:g}" for weight in self.soft[name])
            parts.append(" or ".join(self.allowed(name)) or f"soft({weights})")
        return " and ".join(parts)


def minimal_conflict(
    candidates: list[Item], is_impossible: Callable[[list[Item]], bool]
) -> list[Item]:
    """Return an impossible part of some impossible candidates, with none to spare (QuickXplain)."""

    def narrow(assumed: list[Item], suspects: list[Item]) -> list[Item]:
        if len(suspects) <= 1:
            return suspects
        first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        if is_impossible(assumed + first):
            return narrow(assumed, first)
        from_second = narrow(assumed + first, second)
        if is_impossible(assumed + from_second):
            return from_second
        return narrow(assumed + from_second, first) + from_second

    return narrow([], candidates)


def _likelihood(name: str, states: Sequence[str], weights: Any) -> FloatArray:
    if isinstance(weights, AnyOf):
        allowed = [state_index(name, states, state) for state in weights.states]
        return np.isin(np.arange(len(states)), allowed).astype(np.float64)
    weights = by_label(weights, [Axis(name, states)], f"soft evidence on {name!r}")
    expected = f"soft evidence on {name!r} needs {len(states)} numbers, for {', '.join(states)}"
    try:
        likelihood = np.array(weights, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{expected}; got {weights!r}") from None
    if likelihood.shape != (len(states),):
        raise InputError(f"{expected}; got {likelihood.size}")
    if not (np.isfinite(likelihood) & (likelihood >= 0)).all():
        raise InputError(f"soft evidence on {name!r} must be finite and not negative")
    return likelihood


def with_case(case: Case, rows: Evidence) -> Evidence:
    """Return a table's rows with the evidence that a case gives for all of them.

    The table's columns come first. A row that contradicts the case becomes impossible.
    """
    if not case.observed and not case.soft:
        return rows
    shared, present = case.evidence, set(rows.variables.tolist())
    soft, added = dict(shared.soft), {}
    for variable, state in zip(shared.variables.tolist(), shared.states[0].tolist(), strict=True):
        if variable in present:
            indicator = np.eye(1, case.lowered.graph.sizes[variable], state)
            soft[variable] = soft.get(variable, 1.0) * indicator
        else:
            added[variable] = state
    states = np.empty((len(rows), len(present) + len(added)), dtype=np.int16, order="F")
    states[:, : len(present)] = rows.states
    states[:, len(present) :] = list(added.values())
    return Evidence(np.concatenate([rows.variables, int_array(list(added))]), states, soft)
