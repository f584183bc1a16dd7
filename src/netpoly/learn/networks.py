"""Networks as learning problems: every table row is a distribution, and every entry is free."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from netpoly.arrays import BoolArray
from netpoly.errors import InputError, listed, suggestion
from netpoly.graph import FIRST_SLOT, ONE, UNOBSERVED, Evidence, Table
from netpoly.graph.labels import Axis
from netpoly.learn.data.tables import (
    column_notes,
    filled_columns,
    open_examples,
    row_origin,
    row_weights,
)
from netpoly.learn.likelihood.problem import Group, Problem
from netpoly.learn.parameters.keeping import slots_of, tables_say_something, tying_slots
from netpoly.learn.parameters.priors import Block
from netpoly.learn.slots import Parameters
from netpoly.learn.task import LearningTask, SharedTable, Summary
from netpoly.network import Definition, NoisyMax, Potential
from netpoly.network.checks import describe_states
from netpoly.network.lowering import LoweredNetwork
from netpoly.network.sequences import with_decisions
from netpoly.rows import CaseTable, Rows

if TYPE_CHECKING:
    from netpoly.learn.likelihood.ground import GroundExamples


class NetworkTask(LearningTask):
    """A network and a table of cases. The tables of the `fixed` variables are not learned.

    Attributes:
        definition: The network, with uniform tables in place of its placeholders.
    """

    def __init__(
        self, definition: Definition, rows: Rows, weights: str | None, fixed: Sequence[str] = ()
    ) -> None:
        fixed = [definition.display_names.get(name, name) for name in fixed]
        _check_fixed(definition, fixed)
        self._fixed, self._blank = set(fixed), definition.placeholders
        self.definition = (
            definition.with_parameters(definition.parameters) if self._blank else definition
        )
        self.table = open_examples(rows, definition.vocabulary(), weights)
        self._hidden: list[str] = []

    def problem(self) -> Problem:
        problem = _read(self.definition, self.table)
        self._hidden = list(map(str, problem.groups[0].hidden.values()))
        return problem

    def shared_table(self) -> SharedTable:
        survey, read = partial(_filled, self.definition), partial(_read, self.definition)
        return SharedTable(self.table, survey, self._settle, read)

    def _settle(self, filled: BoolArray) -> None:
        observed = {*compress(self.table.names, filled), *self.definition.decisions}
        self._hidden = [name for name in self.definition.variables if name not in observed]

    def ground_examples(self) -> Sequence[GroundExamples]:
        raise InputError("the method 'rib' is for programs; for a network use 'ib' or 'em'")

    def parameters(self) -> Parameters:
        parameters = table_parameters(self.definition)
        free = parameters.free & ~slots_of(self.definition, self._fixed)
        unset = self.blank_slots() | tying_slots(self.definition, self._hidden)
        return replace(parameters, free=free, unset=unset & free)

    def says_something(self, parameters: Parameters) -> bool:
        return tables_say_something(self.definition, parameters)

    def blank_slots(self) -> BoolArray:
        return slots_of(self.definition, self._blank)

    def typical_groups(self) -> Sequence[Group]:
        graph = self.definition.lower_open().graph
        return [Group(graph, np.arange(len(graph.parameters)), Evidence.single(), np.ones(1))]

    def blocks(self) -> list[Block]:
        definition = self.definition
        fixed = {definition.weighted_index.get(name) for name in self._fixed}
        return [
            _block(definition, node.child, index)
            for index, node in enumerate(definition.weighted)
            if not isinstance(node, Potential) and index not in fixed
        ]

    def summary(self) -> Summary:
        notes = column_notes(self.table, self._hidden)
        if self._fixed and _is_uniform(self.definition):
            notes.append(
                "the model has no numbers of its own, so these fixed tables stay uniform: "
                + listed(sorted(self._fixed))
            )
        return Summary(hidden=self._hidden, notes=notes)

    def labels(self) -> dict[str, list[str]]:
        entries = list(map(self._entry, np.flatnonzero(self.parameters().free).tolist()))
        return {key: [entry[key] for entry in entries] for key in ("variable", "given", "state")}

    def name_distributions(self, slots: BoolArray) -> list[str]:
        starts = self.definition.distributions[:-1]
        entries = map(self._entry, starts[slots[starts]].tolist())
        return [" | ".join(filter(None, (e["variable"], e["given"]))) for e in entries]

    @cached_property
    def _names(self) -> LoweredNetwork:
        return LoweredNetwork(self.definition, {})

    def _entry(self, slot: int) -> dict[str, str]:
        entry: Any = self._names.describe_parameter(slot)
        return {**entry, "given": describe_states(entry["given"])}


def _is_uniform(definition: Definition) -> bool:
    return not any(np.ptp(table.values) for table in definition.weighted)


def _check_fixed(definition: Definition, fixed: Sequence[str]) -> None:
    for name in fixed:
        if name not in definition.variables:
            hint = suggestion(name, definition.variables)
            raise InputError(f"cannot fix {name!r}: there is no such variable{hint}")
        if name in definition.placeholders:
            raise InputError(f"cannot fix {name!r}: its table has no numbers to keep")
    indices = definition.weighted_index
    if fixed and set(indices.values()) <= set(map(indices.get, fixed)):
        raise InputError("every table is fixed, so there is nothing to learn")


def _block(definition: Definition, name: str, index: int) -> Block:
    node = definition.weighted[index]
    *parents, own = (
        Axis(member, definition.variables[member].states)
        for member in (*definition.parents(name), name)
    )
    if isinstance(node, NoisyMax):
        parents = [Axis("row", tuple(map(str, range(len(node.values)))))]
    return Block(name, int(definition.starts[index]), node.values.shape, (*parents, own))


def table_parameters(definition: Definition) -> Parameters:
    """Return a network's numbers, all of them free."""
    count = len(definition.parameters)
    return Parameters(
        definition.distributions,
        definition.parameters,
        free=np.arange(count) >= FIRST_SLOT,
        unset=np.zeros(count, dtype=np.bool_),
        prior=np.zeros(count),
    )


def _filled(definition: Definition, table: CaseTable) -> BoolArray:
    return filled_columns(table, definition.lower_open())


def _read(definition: Definition, table: CaseTable, filled: BoolArray | None = None) -> Problem:
    """For a share, `filled` says which columns have a value somewhere in the whole table."""
    lowered = definition.lower_open()
    batch = table.read(lowered)
    evidence, weights, graph = batch.evidence, row_weights(batch), lowered.graph
    seen = (evidence.states != UNOBSERVED).any(axis=0) if filled is None else filled
    observed = set(evidence.variables[seen].tolist())
    names = list(definition.variables)
    evidence = with_decisions(definition, table, evidence)
    observed |= {lowered.variables[name] for name in definition.decisions}
    if definition.markov:  # a variable that lies in no potential still counts in the sum
        ones = [Table((v,), np.full(size, ONE), False) for v, size in enumerate(graph.sizes)]
        graph = replace(graph, factors=(*graph.factors, *ones))
    group = Group(
        graph,
        np.arange(len(graph.parameters)),
        evidence,
        weights,
        {variable: name for variable, name in enumerate(names) if variable not in observed},
        row_origin(table),
        lambda variable, state: (names[variable], lowered.states(names[variable])[state]),
    )
    return Problem(table_parameters(definition), [group], float(weights.sum()))
