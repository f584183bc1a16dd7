"""What a kind of model must provide for every query to work on it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

from netpoly.arrays import StateArray
from netpoly.graph.factors import Graph

if TYPE_CHECKING:
    from fractions import Fraction

    from netpoly.graph.netlist import Netlist


class Scope(NamedTuple):
    """The part of a model that a question touches, in the user's own spelling.

    Attributes:
        query: Variables, atoms or goals; None for the model's default.
        observed: The names that evidence, hard or soft, may mention.
        do: Interventions, as pairs of name and state.
        worlds: Whether the job looks at single worlds or at parameters (MPE, sampled choices,
            derivatives, counts). If not, only the joint distribution of the names must be right,
            and lowering may drop guards, merge choices and compute new parameters.
        parameters: With `worlds`, whether every parameter of the model must have a slot, in the
            model's one order, and not only those on which the names depend.
        by_row: The columns of a table of cases. A decision among them is made by each row.
    """

    query: tuple[str, ...] | None = None
    observed: tuple[str, ...] = ()
    do: tuple[tuple[str, str], ...] = ()
    worlds: bool = False
    parameters: bool = False
    by_row: tuple[str, ...] = ()


class Lowered(ABC):
    """A graph with the model's names on it.

    Attributes:
        variables: A distinct graph variable for each name. The graph may have unnamed ones too.
        evidence: The states, by name, that the model itself observes.
        auxiliary: Unnamed variables that are no part of a world, which an explanation sums out.
        unset: The decisions that are not forced, which weigh 1 in every state.
        is_separable: Whether some of the query may have a graph of its own, which `about` gives.
        lowering_work: What making `graph` costs, if `netlist` is a way round it; else 0.
        spent_work: What a program's graph and its first order have taken, once it is made.
        rule_count: The ground rules of a program, by which its memory is judged.
        spell: Turns a name as a user writes it into a key. Results keep it, so it holds no model.
    """

    graph: Graph
    variables: Mapping[str, int]
    evidence: Mapping[str, str]
    auxiliary: tuple[int, ...] = ()
    unset: tuple[str, ...] = ()
    is_separable = False
    lowering_work = 0.0
    spent_work = 0.0
    rule_count = 0
    spell: Callable[[str], str] = str

    @cached_property
    def named(self) -> dict[int, tuple[int, str]]:
        """For each graph variable that has a name, its place in `variables` and that name."""
        return {v: (place, name) for place, (name, v) in enumerate(self.variables.items())}

    @abstractmethod
    def resolve(self, name: str) -> str:
        """Return the key of `variables` that the user means, or raise InputError."""

    @abstractmethod
    def states(self, name: str) -> tuple[str, ...]:
        """Return the names of the graph variable's states, in order."""

    @abstractmethod
    def answers(self, query: Sequence[str] | None, observed: Sequence[str]) -> list[str]:
        """Return the keys to report for a query, or by default when `observed` keys are known."""

    @abstractmethod
    def parents(self, name: str) -> tuple[str, ...]:
        """Return the keys on which a variable directly depends."""

    @abstractmethod
    def describe_parameter(self, slot: int) -> dict[str, object] | None:
        """Return the keys that name a parameter in JSON, or None if users cannot set it."""

    @abstractmethod
    def exact_parameters(self) -> list[Fraction]:
        """Return the value of every slot as a fraction, from the decimals as written."""

    def describe_world(self, assignment: StateArray) -> dict[str, object]:
        """Return what an explanation says beyond its named variables: a program's `choices`."""
        return {}

    def netlist(self) -> tuple[Netlist, Mapping[str, int]]:
        """Return the model as gates, with the literal that holds in each name's first state."""
        raise NotImplementedError

    def undefined(self, signal: int) -> Exception:
        """Return the error for a world in which a signal of `netlist` is neither true nor false."""
        raise NotImplementedError

    def apart(self) -> Lowered:
        """Return a lowering in which, with no evidence, only each name's own marginal is right."""
        return self

    def relaxed(self) -> Lowered | None:
        """Return, if cycles make `graph` costly, a lowering with its worlds and some false ones."""
        return None

    def tightened(self, assignment: StateArray) -> Lowered | None:
        """Return a relaxed lowering without a false world, or None if the world is a true one."""
        return None

    def restricted(self, observed: Mapping[str, int]) -> Lowered:
        """Return a relaxed lowering with no false worlds, but only some of the true ones."""
        return self

    def about(self, keys: Sequence[str]) -> Lowered:
        """Return a lowering with the same evidence for only some of the query's keys."""
        return self

    def evidence_needs(self, keys: Sequence[str]) -> bool:
        """Return whether the evidence alone needs about as large a graph as the query's keys."""
        return False

    def query_groups(self, keys: list[str]) -> list[list[str]]:
        """Return a query's keys in groups that are plainly far cheaper to answer apart."""
        return [keys]


class Source(Protocol):
    """A network or a program."""

    @property
    def goals(self) -> tuple[str, ...]:
        """What the model itself asks for."""

    def lower(self, scope: Scope) -> Lowered:
        """Return a graph that covers the scope.

        Circuits are cached by the identity of the result, so return the same object again
        whenever it serves.
        """

    def resolve(self, name: str) -> str:
        """Return one variable or ground goal in the model's own spelling. Nothing is lowered."""

    def vocabulary(self) -> Mapping[str, tuple[str, ...]]:
        """Return what a table's column may be called, with its states.

        A key such as "edge(_)" stands for every atom of a predicate with arguments.
        """
