"""Tables over several variables at once: joint posteriors and family marginals."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from netpoly.arrays import FloatArray, offsets_of
from netpoly.circuit import Job, Pass
from netpoly.compile.planner import PlannedCircuit
from netpoly.errors import InputError
from netpoly.graph import Evidence, Table
from netpoly.query.case import Case, with_case
from netpoly.query.names import ByName
from netpoly.query.tabular import Listing, Tabular

_ROWS_PER_JOB = 2**14
# What an entry takes once it is listed with its states, as printing it does.
_BYTES_PER_ENTRY = 256
_BYTES_PER_STATE = 48


@dataclass(frozen=True, eq=False)
class Joint(Tabular):
    """A number for each setting of some variables: `table["yes", "no"]`.

    Attributes:
        states: The states of each variable, in the order of the axes.
        values: The numbers, with an axis for each variable.
        quantity: What they are: "probability" or "log_probability".

    >>> from netpoly import Program
    >>> result = Program("0.25::a. b :- a.").joint(["a", "b"])
    >>> round(result["true", "true"], 3), result.values.shape
    (0.25, (2, 2))
    """

    states: dict[str, tuple[str, ...]]
    values: FloatArray
    quantity: str = "probability"

    def __getitem__(self, setting: object) -> float:
        return float(self.values[place_of(setting, self.states)])

    def to_dict(self) -> dict[str, Any]:
        """Return `joint`, the `entries`, as `netpoly infer --joint --json` prints it."""
        return {"joint": self.entries()}

    def entries(self) -> list[dict[str, object]]:
        """Return a record for each setting: its `assignment`, and its number under `quantity`."""
        return [
            {"assignment": dict(zip(self.states, setting, strict=True)), self.quantity: value}
            for *setting, value in self.listing().rows
        ]

    def listing(self) -> Listing:
        settings = itertools.product(*self.states.values())
        rows = zip(settings, self.values.ravel().tolist(), strict=True)
        quantity = self.quantity
        while quantity in self.states:
            quantity += "_"
        return Listing((*self.states, quantity), [(*setting, value) for setting, value in rows])


def place_of(setting: object, states: dict[str, tuple[str, ...]]) -> tuple[int, ...]:
    """Return the numbers of one state for each of some variables, or raise KeyError."""
    chosen = setting if isinstance(setting, tuple | list) else [setting]
    if len(chosen) != len(states):
        raise KeyError(f"{setting!r} is not one state for each of {', '.join(states) or 'none'}")
    axes = (ByName(zip(own, itertools.count())) for own in states.values())
    return tuple(own[str(state)] for own, state in zip(axes, chosen, strict=True))


def joint(case: Case) -> Joint:
    """Return the joint posterior of the case's query.

    The variable with most states comes out of a downward pass, in one row for each setting of the
    others, so the circuit stays as narrow as it is for marginals.
    """
    names = case.query
    if not names:
        raise InputError("a joint posterior needs at least one query")
    require_room(case, [names])
    log_evidence = case.log_evidence()
    shape = shape_of(case, names)
    free = shape.index(max(shape))
    others = [name for name in names if name != names[free]]
    blocks = []
    for rows in settings_of(case, others):
        result = case.circuit.run(Job(Pass.MARGINALS, rows, case.variables([names[free]])))
        blocks.append(
            np.exp(result.log_value - log_evidence)[:, None] * np.nan_to_num(result.states)
        )
    values = np.concatenate(blocks).reshape(*shape_of(case, others), shape[free])
    return table_over(case, names, np.moveaxis(values, -1, free))


def family_marginals(case: Case, names: Sequence[str]) -> dict[str, Joint]:
    """Return Pr(u, x | e) for each of some variables and its parents, all from one pass."""
    families = [family_of(case, name) for name in names]
    circuit, slots = probe(case, families)
    result = case.run(Job(Pass.COUNTS, case.evidence), circuit)
    counts = [result.parameters[own] for own in slots]
    return case.by_name(names, map(partial(table_over, case), families, counts))


def family_of(case: Case, name: str) -> list[str]:
    """Return a variable's parents, and then the variable."""
    return [*(p for p in dict.fromkeys(case.lowered.parents(name)) if p != name), name]


def probe(case: Case, scopes: Sequence[Sequence[str]]) -> tuple[PlannedCircuit, list[slice]]:
    """Return the case's circuit times a table of ones over each scope, and each table's slots.

    The polynomial keeps its value, and its derivative in such a slot is the weight of that entry.
    Unlike the model's own parameters, these are there for gates too, and are never tied.
    """
    require_room(case, scopes)
    graph = case.lowered.graph
    shapes = [shape_of(case, scope) for scope in scopes]
    ends = (len(graph.parameters) + offsets_of([math.prod(shape) for shape in shapes])).tolist()
    slots = list(itertools.starmap(slice, itertools.pairwise(ends)))
    tables = [
        Table(
            tuple(case.variables(scope).tolist()),
            np.arange(own.start, own.stop).reshape(shape),
            conditional=False,
        )
        for scope, shape, own in zip(scopes, shapes, slots, strict=True)
    ]
    parameters = np.concatenate([graph.parameters, np.ones(ends[-1] - ends[0])])
    probed = replace(graph, factors=(*graph.factors, *tables), parameters=parameters)
    return PlannedCircuit(probed, case.circuits.settings), slots


def settings_of(case: Case, names: Sequence[str]) -> Iterator[Evidence]:
    """Yield the case's evidence with each setting of some names, the last name fastest."""
    shape = [*shape_of(case, names), 1]  # the spare axis lets there be no names
    total = math.prod(shape)
    for start in range(0, total, _ROWS_PER_JOB):
        case.circuits.settings.progress("joint table", start, total)
        cells = np.unravel_index(np.arange(start, min(start + _ROWS_PER_JOB, total)), shape)
        states = np.array(cells, dtype=np.int16)[:-1].T
        yield with_case(case, Evidence(case.variables(names), states))


def table_over(
    case: Case, names: Sequence[str], values: FloatArray, quantity: str = "probability"
) -> Joint:
    """Return some numbers, in row-major order, as a table over some names."""
    return Joint(case.states(names), values.reshape(shape_of(case, names)), quantity)


def shape_of(case: Case, names: Sequence[str]) -> list[int]:
    """Return how many states each name has."""
    return [len(case.lowered.states(name)) for name in names]


def require_room(case: Case, scopes: Sequence[Sequence[str]]) -> None:
    """Raise LimitExceeded unless tables over some scopes fit in the memory budget."""
    entries = [math.prod(shape_of(case, scope)) for scope in scopes]
    needed = sum(
        count * (_BYTES_PER_ENTRY + _BYTES_PER_STATE * len(scope))
        for count, scope in zip(entries, scopes, strict=True)
    )
    count, scope = max(zip(entries, scopes, strict=True), default=(1, ()))
    table = f"the joint table of {len(scope)} variables has about 10^{math.log10(count):.1f}"
    case.circuits.settings.require_memory(needed, f"{table} entries, and listing needs")
