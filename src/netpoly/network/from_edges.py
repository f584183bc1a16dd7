"""A network from nothing but its edges and a table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np

from netpoly.errors import InputError, suggestion
from netpoly.network import Conditional, Definition, Variable
from netpoly.network.checks import check_state_count, check_table_size
from netpoly.network.column_states import lookalike_notes, missing_notes, states_of
from netpoly.rows import Rows, open_table
from netpoly.rows.margins import refuse_margins

Edges: TypeAlias = Iterable[str | Sequence[object]]
"""Pairs of parent and child, and lone names."""

Hidden: TypeAlias = Mapping[str, int | Sequence[object] | Literal["auto"]]
"""For each variable with no column, its number of states, their names, or "auto" to learn them."""

_FIRST_GUESS = 3


def from_edges(edges: Edges, rows: Rows, hidden: Hidden) -> tuple[Definition, list[str]]:
    """Return a network with uniform tables and the columns' states, and notes for the user."""
    parents = _parents(edges)
    for name in hidden:
        if name not in parents:
            raise InputError(
                f"the hidden variable {name!r} is on no edge{suggestion(name, parents)}"
            )
    table = open_table(rows, dict.fromkeys(parents, ()))
    censuses = table.census()
    if any(name in c.cells or 1 in c.cells.values() for name, c in censuses.items()):
        refuse_margins(table, table.whole()[0], table.leftmost())  # else no row stands out
    notes = missing_notes({name: cells for name, cells in censuses.items() if name not in hidden})
    states = {name: found for name, c in censuses.items() if (found := states_of(name, c, notes))}
    for name, declared in hidden.items():
        if name in states:
            raise InputError(f"{name!r} is declared hidden, but the data has values for it")
        states[name] = _hidden_states(name, declared)
    for name in parents:
        if name not in states:
            hint = suggestion(name, table.ignored) or "; if it is hidden, declare that"
            raise InputError(f"the data has no values for {name!r}{hint}")
    nodes = []
    for name, own in parents.items():
        shape = tuple(len(states[member]) for member in (*own, name))
        check_table_size(f"the table of {name!r}", shape)
        nodes.append(Conditional(name, tuple(own), np.full(shape, 1 / shape[-1])))
    notes += lookalike_notes({name: states[name] for name in parents if name not in hidden})
    return Definition([Variable(name, states[name]) for name in parents], nodes), notes


def _parents(edges: Iterable[str | Sequence[object]]) -> dict[str, dict[str, None]]:
    parents: dict[str, dict[str, None]] = {}
    for edge in edges:
        names = [str(name) for name in edge] if isinstance(edge, list | tuple) else [str(edge)]
        if len(names) not in (1, 2):
            raise InputError(f"an edge is a pair of a parent and its child, not {edge!r}")
        for name in names:
            parents.setdefault(name, {})
        parents[names[-1]].update(dict.fromkeys(names[:-1]))
    if not parents:
        raise InputError("there are no edges")
    return parents


def _hidden_states(name: str, declared: int | Sequence[object]) -> tuple[str, ...]:
    if isinstance(declared, str) and declared == "auto":
        return numbered_states(_FIRST_GUESS)
    if isinstance(declared, list | tuple):
        return tuple(map(str, declared))
    if not isinstance(declared, int | np.integer) or declared < 1:
        raise InputError(f"the hidden variable {name!r} needs 1 state or more, not {declared!r}")
    check_state_count(name, int(declared))
    return numbered_states(int(declared))


def numbered_states(count: int) -> tuple[str, ...]:
    """Return the names of a hidden variable's states."""
    return tuple(f"s{state}" for state in range(count))
