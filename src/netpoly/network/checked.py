"""A whole network, checked and unchanging."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Self

import numpy as np

from netpoly.arrays import FloatArray, IntArray, offsets_of
from netpoly.errors import InputError, Position, listed, suggestion
from netpoly.graph import FIRST_SLOT
from netpoly.network import checks
from netpoly.network.checks import InvalidPart
from netpoly.network.nodes import (
    Conditional,
    Decision,
    Deterministic,
    Earlier,
    Node,
    NoisyMax,
    Part,
    Potential,
    Utility,
    Variable,
    Weighted,
    certain,
    split_causes,
    tabulate_noisy_max,
)
from netpoly.network.timeline import Timeline, timeline_of

_STRUCTURE = (
    *("name", "markov", "variables", "order", "starts", "distributions", "weighted_index"),
    *("decisions", "utilities", "timeline", "steps", "_origin"),
)


class CheckedNetwork:
    """A Bayesian network, with one node for each variable, or a Markov network, with potentials.

    With decisions or utilities it is an influence diagram, and with a timeline a dynamic network.

    Attributes:
        variables: By name, in the order of declaration, which is also the graph's numbering.
        nodes: By child, in the same order. Empty in a Markov network.
        order: The names, parents first.
        decisions: The names of the variables that are decisions, parents first.
        utilities: By name. They add up.
        timeline: What `network.timeline` describes; None unless the network is dynamic.
        steps: How many steps a dynamic network's file asks for, if any.
        weighted: The factors that hold parameters, in the order of their slots. Of the nodes that
            are tied together, only the first.
        weighted_index: The place in `weighted` of the parameters of each node that has any.
        starts: The first slot of each of those, and then the number of slots.
        parameters: The value of each slot, rows rescaled, as in `Graph.parameters`.
        distributions: Where the rows start, as in `Graph.distributions`.
        placeholders: The variables whose tables are blank, with their places in a file. They are
            uniform in `parameters`, and the network can only be learned.
    """

    def __init__(
        self,
        variables: Iterable[Variable] = (),
        factors: Iterable[Part] = (),
        name: str = "",
        markov: bool = False,
        steps: int | None = None,
    ) -> None:
        self.name = name
        self.steps = steps
        self.markov = markov
        declared: dict[str, Variable] = {}
        for variable in variables:
            checks.check_variable(variable, declared)
            declared[variable.name] = variable
        self.variables: Mapping[str, Variable] = declared
        self.nodes, self.potentials, self.utilities = self._sort(factors)
        self.order = tuple(declared) if markov else checks.parents_first(self.nodes)
        self.decisions = tuple(n for n in self.order if isinstance(self.nodes.get(n), Decision))
        self.timeline = None if markov else timeline_of(declared, self.nodes, self.order)
        self.weighted, self.weighted_index = self._share()
        blank = list(map(checks.is_placeholder, self.weighted))
        self.placeholders: dict[str, Position | None] = {
            name: None for name, index in self.weighted_index.items() if blank[index]
        }
        usable = list(map(checks.filled, self.weighted)) if self.placeholders else self.weighted
        values, rows = checks.rescaled(usable, declared)
        self.starts = offsets_of([factor.values.size for factor in self.weighted]) + FIRST_SLOT
        self.parameters = _after_constants(values)
        self.distributions: IntArray = rows + FIRST_SLOT
        self._origin = self
        self._written: FloatArray

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        variables = tuple(self.variables.values())
        return type(self), (variables, self.factors, self.name, self.markov, self.steps)

    def _sort(
        self, factors: Iterable[Part]
    ) -> tuple[Mapping[str, Node], tuple[Potential, ...], Mapping[str, Utility]]:
        nodes: dict[str, Node] = {}
        utilities: dict[str, Utility] = {}
        potentials = []
        for factor in factors:
            if isinstance(factor, Potential) != self.markov:
                raise InvalidPart("a network has either potentials or tables, not both", factor)
            checks.check_shape(factor, self.variables)
            if isinstance(factor, Potential):
                potentials.append(factor)
            elif isinstance(factor, Utility):
                checks.check_utility(factor, self.variables, utilities)
                utilities[factor.name] = factor
            elif nodes.setdefault(factor.child, factor) is not factor:
                raise InvalidPart(f"duplicate table: {factor.child!r} has two", factor)
        if self.markov:
            return {}, tuple(potentials), {}
        for name, variable in self.variables.items():
            if name not in nodes:
                raise InvalidPart(f"the table of {name!r} is missing", variable)
        return {name: nodes[name] for name in self.variables}, (), utilities

    def _share(self) -> tuple[tuple[Weighted, ...], dict[str, int]]:
        weighted: list[Weighted] = list(self.potentials)
        indices: dict[str, int] = {}
        tied: dict[int, int] = {}
        for name, node in self.nodes.items():
            if isinstance(node, Conditional | NoisyMax):
                fresh = len(weighted)
                indices[name] = tied.setdefault(id(node.values), fresh) if node.tied else fresh
                if indices[name] == fresh:
                    weighted.append(node)
        return tuple(weighted), indices

    @property
    def factors(self) -> tuple[Part, ...]:
        """The nodes and utilities, or the potentials."""
        return (*self.nodes.values(), *self.utilities.values(), *self.potentials)

    @property
    def is_diagram(self) -> bool:
        """Whether it is an influence diagram."""
        return bool(self.decisions or self.utilities)

    @property
    def has_ties(self) -> bool:
        """Whether some nodes share their parameters, as the steps of an unrolled network do."""
        return len(self.weighted_index) > len(self.weighted)

    def with_nodes(self, nodes: Iterable[Node]) -> Self:
        """Return the network with other nodes for some of its variables, and all else kept."""
        parts = [*{**self.nodes, **{n.child: n for n in nodes}}.values(), *self.utilities.values()]
        return type(self)(self.variables.values(), parts, self.name, steps=self.steps)

    def require_plain(self, holder: str, diagrams: bool = False) -> None:
        """Refuse a dynamic network and, unless the holder takes `diagrams`, one of those."""
        if self.timeline:
            raise InputError(
                f"netpoly writes no dynamic network as {holder}; use .xdsl or .npc, "
                "or unroll it first, with --steps T or unroll(T)"
            )
        if self.is_diagram and not diagrams:
            raise InputError(
                f"netpoly writes no decisions or utilities as {holder}; "
                "use .xdsl, .net, .xml, .dne or .npc"
            )

    def require_timeline(self) -> Timeline:
        """Return the timeline, or refuse a network that is not dynamic."""
        if self.timeline is None:
            raise InputError(
                "the network is not dynamic, so it has no steps: no parent is like X[t-1]"
            )
        return self.timeline

    def variable(self, name: str) -> Variable:
        """Return a variable, or raise InputError with the nearest name."""
        try:
            return self.variables[name]
        except KeyError:
            if name in self.utilities:
                raise InputError(f"{name!r} is a utility, and has no states") from None
            hint = suggestion(str(name), self.variables)
            raise InputError(f"unknown variable {name!r}{hint}") from None

    def name_of(self, written: str) -> str:
        """Return the variable or utility that has a name or, failing that, a display name."""
        if written in self.variables or written in self.utilities:
            return written
        if written in self.display_names:
            return self.display_names[written]
        if alike := [name for name, each in self.variables.items() if each.label == written]:
            raise InputError(f"{written!r} is the display name of {listed(alike)}; name one")
        hint = suggestion(written, [*self.display_names, *self.variables])
        raise InputError(f"unknown variable {written!r}{hint}")

    def resolve(self, name: str) -> str:
        """Return the variable that has a name or a display name."""
        return self.variable(self.name_of(name)).name

    @cached_property
    def display_names(self) -> dict[str, str]:
        """The variable that each display name stands for, where that is in no doubt."""
        labels = {name: each.label for name, each in self.variables.items() if each.label}
        uses = Counter([*labels.values(), *self.variables])
        return {label: name for name, label in labels.items() if uses[label] == 1}

    def vocabulary(self) -> Mapping[str, tuple[str, ...]]:
        """Return the states of each variable: what the columns of a table may hold."""
        return self._states

    @cached_property
    def _states(self) -> dict[str, tuple[str, ...]]:
        names = filter(self.timeline.has, self.variables) if self.timeline else self.variables
        return {name: self.variables[name].states for name in names}

    def parents(self, name: str) -> tuple[str, ...]:
        """Return the parents of a variable or a utility. In a Markov network there are none."""
        if name in self.utilities:
            return self.utilities[name].parents
        self.variable(name)
        return () if self.markov else self.nodes[name].parents

    @cached_property
    def children(self) -> Mapping[str, list[str]]:
        """For each variable, the variables and then the utilities of which it is a parent."""
        children: dict[str, list[str]] = {name: [] for name in self.variables}
        for name in (*self.variables, *self.utilities):
            for parent in self.parents(name):
                children[parent].append(name)
        return children

    def given(self, node: Conditional | NoisyMax, row: int) -> dict[str, str]:
        """Return the parents' states that a row is for. A noisy-max's leak has none."""
        if isinstance(node, Conditional):
            return checks.configuration(node.parents, row, self.variables)
        return dict(self._causes[node.child][row])

    @cached_property
    def _causes(self) -> dict[str, list[dict[str, str]]]:
        noisy = (factor for factor in self.weighted if isinstance(factor, NoisyMax))
        return {node.child: checks.causes(node, self.variables) for node in noisy}

    def shape(self, names: Iterable[str]) -> tuple[int, ...]:
        """Return the number of states of each of some variables."""
        return tuple([len(self.variables[name].states) for name in names])

    def require_numbers(self, names: Iterable[str] | None = None) -> None:
        """Refuse a placeholder among the tables of some variables, by default all."""
        for name in self.placeholders if names is None else names:
            if name in self.placeholders:
                values = self.weighted[self.weighted_index[name]].values
                raise InputError(
                    f"the table of {name!r} is a placeholder, of which each row sums to "
                    f"{int(values.item(0)) * values.shape[-1]}; fill it in, or learn it from data",
                    self.placeholders[name],
                )

    def rows(self, name: str) -> FloatArray:
        """Return the rescaled values of a Conditional or a NoisyMax, read-only."""
        self.require_numbers([name])
        index = self.weighted_index[name]
        values = self.parameters[self.starts[index] : self.starts[index + 1]]
        return values.reshape(self.weighted[index].values.shape)

    def table(self, name: str) -> FloatArray:
        """Return a variable's full table, with an axis for each parent and then its own.

        That of a utility has only the parents' axes.
        """
        if name in self.utilities:
            return np.broadcast_to(self.utilities[name].values, self.shape(self.parents(name)))
        size = len(self.variable(name).states)
        if self.markov:
            raise InputError("a Markov network has potentials, not a table for each variable")
        node = self.nodes[name]
        if isinstance(node, Conditional):
            return self.rows(name)
        if isinstance(node, Deterministic):
            return certain(node.outcomes, size).astype(np.float64)
        if isinstance(node, Decision | Earlier):
            kind = "a decision" if isinstance(node, Decision) else "an earlier step's value"
            raise InputError(f"{name!r} is {kind}, and has no table")
        sizes = self.shape(node.parents)
        checks.check_table_size(f"the noisy-max node {name!r}, written out,", (*sizes, size))
        no_effect = certain(size - 1, size)
        return tabulate_noisy_max(split_causes(self.rows(name), sizes, node.absent, no_effect))

    def tabulated(self) -> Self:
        """Return the same distribution with a full table in place of each noisy-max node."""
        if not any(isinstance(node, NoisyMax) for node in self.nodes.values()):
            return self
        return self.with_nodes(
            Conditional(name, node.parents, self.table(name))
            for name, node in self.nodes.items()
            if isinstance(node, NoisyMax)
        )

    def with_parameters(self, parameters: FloatArray) -> Self:
        """Return the same structure with the values of another vector like `parameters`.

        It shares this network's lowerings and plans, so its first query is as quick as any.
        """
        if parameters.shape != self.parameters.shape:
            raise InputError(f"expected {len(self.parameters)} parameters, got {parameters.size}")
        twin = object.__new__(type(self))
        written, rows = np.array(parameters, dtype=np.float64), self.distributions
        vars(twin).update({k: vars(self)[k] for k in _STRUCTURE}, placeholders={}, _written=written)
        if len(rows) > 1 and written.min() >= 0:
            sums = np.add.reduceat(written, rows[:-1])
            if checks.is_near_one(sums).all():
                totals = sums.repeat(rows[1:] - rows[:-1])
                twin.parameters = _after_constants(written[FIRST_SLOT:] / totals)
                return twin
        # The full check finds the fault, or rescales counts.
        twin = type(self)(self.variables.values(), twin.factors, self.name, self.markov, self.steps)
        twin._origin = self._origin
        return twin

    # `with_parameters` leaves the factors to be made when they are first read, which no query does.

    @cached_property
    def weighted(self) -> tuple[Weighted, ...]:
        blocks = zip(self._origin.weighted, np.split(self._written, self.starts)[1:], strict=False)
        return tuple(old._replace(values=new.reshape(old.values.shape)) for old, new in blocks)

    @cached_property
    def nodes(self) -> Mapping[str, Node]:
        return {
            name: node._replace(values=self.weighted[self.weighted_index[name]].values)
            if isinstance(node, Conditional | NoisyMax)
            else node
            for name, node in self._origin.nodes.items()
        }

    @cached_property
    def potentials(self) -> tuple[Potential, ...]:
        return tuple(factor for factor in self.weighted if isinstance(factor, Potential))


def _after_constants(values: FloatArray) -> FloatArray:
    parameters = np.concatenate([[0.0, 1.0], values])
    parameters.flags.writeable = False
    return parameters
