"""Netica's text format."""

from __future__ import annotations

import math
import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from netpoly.arrays import BoolArray, FloatArray, int_array
from netpoly.errors import InputError, warn
from netpoly.files import PathLike
from netpoly.formats.networks import dne_syntax
from netpoly.formats.networks.dne_syntax import Object
from netpoly.formats.networks.draft import (
    Draft,
    parse_count,
    parse_numbers,
    parse_point,
    parse_table,
    shorten,
)
from netpoly.formats.networks.scanner import Scanner
from netpoly.formats.networks.strings import quote
from netpoly.formats.networks.writing import (
    cannot_hold,
    format_point,
    format_rows,
    table_rows,
    utility_rows,
)
from netpoly.network import (
    Conditional,
    Decision,
    Definition,
    Deterministic,
    Node,
    Utility,
    Variable,
    checks,
)
from netpoly.network.nodes import certain

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,29}")
_KEYS = {
    *("kind", "discrete", "states", "statetitles", "numstates", "levels", "parents", "delays"),
    *("probs", "functable", "equation", "evidence", "likelihood", "title", "center"),
}
_CONSTANTS = ("constant", "assume")  # titles, notes and the parameters of equations
_IMPOSSIBLE = "@imposs"  # in a row for parents' states that never occur together
_UNDEFINED = {"@undef", "*", "?", ""}


class _Range(NamedTuple):
    """The numbers that a state stands for."""

    low: float
    high: float
    has_low: bool = True
    has_high: bool = True

    def holds(self, number: float) -> bool:
        at_an_end = (self.has_low and number == self.low) or (self.has_high and number == self.high)
        return at_an_end or self.low < number < self.high

    def __str__(self) -> str:
        low, high = (repr(end).removesuffix(".0") for end in (self.low, self.high))
        if low == high:
            return low
        return f"{'[' if self.has_low else '('}{low}, {high}{']' if self.has_high else ')'}"


def read(path: PathLike) -> Definition:
    """Read a network."""
    scanner = Scanner(path)
    draft = scanner.draft
    with draft.reading():
        networks = dne_syntax.parse(scanner, _KEYS).all("bnet")
        if len(networks) != 1:
            raise InputError(f"expected one 'bnet' in the file; found {len(networks)}")
        draft.name = networks[0].name
        everything = networks[0].all("node")
        nodes = [node for node in everything if _kind(node) not in _CONSTANTS]
        constants = {node.name for node in everything if _kind(node) in _CONSTANTS}
        for node in nodes:
            draft.place = node.place
            _refuse_unsupported(node, constants)
            if _kind(node) != "utility":
                draft.declare(_named(node, tuple(_states(node))))
        for node in nodes:
            draft.place = node.place
            draft.add(_utility(draft, node) if _kind(node) == "utility" else _factor(draft, node))
        definition = draft.finish()
    if found := [node.name for node in nodes if node.fields.keys() & {"evidence", "likelihood"}]:
        note = f"{path}: the findings saved for {', '.join(found)} are not entered"
        warn(f"{note}; give them as evidence")
    return definition


def _kind(node: Object) -> str:
    return node.text("kind").lower() or "nature"


def _is_continuous(node: Object) -> bool:
    return node.text("discrete").upper() == "FALSE"


def _refuse_unsupported(node: Object, constants: set[str]) -> None:
    if _kind(node) not in ("nature", "decision", "utility"):
        cause = "netpoly reads nature, decision and utility nodes"
        raise InputError(f"the {_kind(node)} node {node.name!r} is not supported: {cause}")
    if _is_continuous(node) and "levels" not in node.fields and _kind(node) != "utility":
        raise InputError(
            f"the continuous node {node.name!r} has no levels; discretize it in Netica"
        )
    if any(delay.strip("0.") for delay in node.entries("delays")):
        raise InputError(
            f"the dynamic node {node.name!r} is not supported: a link has a time delay"
        )
    for parent in constants.intersection(node.entries("parents")):
        raise InputError(f"the constant node {parent!r} is not supported as a parent")


def _named(node: Object, states: tuple[str, ...] = ()) -> Variable:
    label = node.text("title")
    centers = (view.fields["center"] for view in node.all("visual") if "center" in view.fields)
    position = next((parse_point(center.text) for center in centers), None)
    return Variable(node.name, states, None if label in ("", node.name) else label, position)


def _states(node: Object) -> list[str]:
    """Return the states' own names; or else their titles, their numbers, or Netica's defaults."""
    if states := node.entries("states"):
        return states
    titles = node.entries("statetitles")
    states = list(map(str, _ranges(node)))
    if not states:
        size = parse_count(node.text("numstates") or str(len(titles)), "the number of states")
        checks.check_state_count(node.name, size)
        states = [f"state{number}" for number in range(size)]
    titled = [title or state for title, state in zip(titles, states, strict=False)]
    titled += states[len(titled) :]
    return titled if len(set(titled)) == len(states) else states


def _ranges(node: Object) -> list[_Range]:
    """Return a number for each state of a discrete node, or an interval for a continuous one."""
    words = node.entries("levels")
    levels = [] if _UNDEFINED.intersection(words) else parse_numbers(words).tolist()
    if not _is_continuous(node):
        return [_Range(level, level) for level in levels]
    ends = [sorted(pair) for pair in pairwise(levels)]
    # A threshold belongs to the interval above it, unless it is a state of its own.
    elsewhere = {low for low, high in ends if low == high} | {-math.inf, math.inf}
    top = max(levels, default=0)
    return [
        _Range(low, high, low == high or low not in elsewhere, high == top and top not in elsewhere)
        for low, high in ends
    ]


def _table(draft: Draft, node: Object, *keys: str) -> tuple[str, list[str]]:
    """Return the first of some fields that a node has, and its entries."""
    key = next((key for key in keys if key in node.fields), None)
    if key is None:
        hint = "; convert its equation to one in Netica" if "equation" in node.fields else ""
        raise InputError(f"the table of {node.name!r} is missing{hint}")
    draft.place, words = node.fields[key].place, node.entries(key)
    if _UNDEFINED.intersection(words):
        raise InputError(f"the table of {node.name!r} has entries that are not defined")
    return key, words


def _utility(draft: Draft, node: Object) -> Utility:
    """An entry is a number or, in a discrete node, a state that has one as its level."""
    _, words = _table(draft, node, "functable")
    levels = [] if _is_continuous(node) else node.entries("levels")
    numbers = {f"#{number}": level for number, level in enumerate(levels)} | {_IMPOSSIBLE: "0"}
    numbers |= zip(node.entries("states"), levels, strict=False)
    parents = tuple(node.entries("parents"))
    return draft.utility(_named(node), parents, [numbers.get(word, word) for word in words])


def _factor(draft: Draft, node: Object) -> Node:
    name, parents = node.name, tuple(node.entries("parents"))
    if _kind(node) == "decision":  # its table is the policy that Netica last found
        return Decision(name, parents)
    shape = draft.reserve((*parents, name))
    key, words = _table(draft, node, "probs", "functable")
    if key == "probs":
        return Conditional(name, parents, _probabilities(name, words, shape))
    if len(words) != math.prod(shape[:-1]):
        needed = f"where {math.prod(shape[:-1])} are needed"
        raise InputError(f"the function of {name!r} has {len(words)} values {needed}")
    outcomes = int_array(_outcomes(node, shape[-1], words)).reshape(shape[:-1])
    if (outcomes >= 0).all():
        return Deterministic(name, parents, outcomes)
    rows = np.where(outcomes[..., np.newaxis] < 0, 1 / shape[-1], certain(outcomes, shape[-1]))
    return Conditional(name, parents, rows)


def _probabilities(name: str, words: list[str], shape: tuple[int, ...]) -> FloatArray:
    """A word #k stands for a whole row, which is certain of state k."""
    size, what = shape[-1], f"the table of {name!r}"
    numbers = ["0" if word == _IMPOSSIBLE else word for word in words if word[0] != "#"]
    states = [parse_count(word[1:], "the number of a state") for word in words if word[0] == "#"]
    if not states:
        values = parse_table(numbers, shape, what).reshape(-1, size)
        is_written: BoolArray = np.ones(len(values), dtype=np.bool_)
    else:
        is_state = np.array([word[0] == "#" for word in words])
        ends = np.where(is_state, size, 1).cumsum()
        if ends[-1] != math.prod(shape) or (ends[is_state] % size).any() or max(states) >= size:
            raise InputError(f"{what} needs {math.prod(shape[:-1])} rows of {size} states")
        values, rows = np.zeros((ends[-1] // size, size)), ends[is_state] // size - 1
        values[rows, states] = 1
        is_written = values.sum(axis=1) == 0
        values[is_written] = parse_numbers(numbers).reshape(-1, size)
    if _IMPOSSIBLE in words:
        marks = np.reshape([word == _IMPOSSIBLE for word in words if word[0] != "#"], (-1, size))
        values[np.flatnonzero(is_written)[marks.all(axis=1)]] = 1 / size
    return values.reshape(shape)


def _outcomes(node: Object, size: int, words: list[str]) -> list[int]:
    """Return the states that are given by name, as #k or by a value; and -1 where impossible."""
    numbers = {state: number for number, state in enumerate(node.entries("states"))}
    numbers |= {f"#{number}": number for number in range(size)} | {_IMPOSSIBLE: -1}
    ranges = _ranges(node)[:size]
    for word in dict.fromkeys(words):
        if word not in numbers:
            value = parse_numbers([word])[0] if re.match(r"[-+.\d]|INF", word) else math.nan
            found = next((n for n, each in enumerate(ranges) if each.holds(value)), None)
            if found is None:
                raise InputError(f"{node.name!r} has no state for {shorten(word)}")
            numbers[word] = found
    return [numbers[word] for word in words]


def write(definition: Definition) -> str:
    """Return a network as Netica's text, parents first."""
    title = definition.name if _NAME.fullmatch(definition.name) else "unknown"
    lines = ["// ~->[DNET-1]->~", "", f"bnet {title} {{"]
    for name in (*definition.order, *definition.utilities):
        if not _NAME.fullmatch(name):
            rule = "a node's name is at most 30 letters, digits and underscores, a letter first"
            raise cannot_hold("DNE", name, rule)
        fields = [f"\t{statement};" for statement in _statements(definition, name)]
        lines += ["", f"node {name} {{", *fields, "\t};"]
    return "\n".join([*lines, "};", ""])


def _statements(definition: Definition, name: str) -> list[str]:
    parents = f"parents = ({', '.join(definition.parents(name))})"
    named = definition.utilities.get(name) or definition.variables[name]
    if isinstance(named, Utility):
        statements = ["kind = UTILITY", "discrete = FALSE", "chance = DETERMIN", parents]
        statements.append(_numbers("functable", utility_rows(named)))
    else:
        statements = _variable_statements(definition, named, parents)
    if named.label:
        statements.append(f"title = {quote(named.label)}")
    if named.position:
        statements.append(f"visual V1 {{center = {format_point(named.position, ', ')};}}")
    return statements


def _variable_statements(definition: Definition, variable: Variable, parents: str) -> list[str]:
    states, node = variable.states, definition.nodes[variable.name]
    is_function = isinstance(node, Deterministic | Decision)
    statements = [f"kind = {'DECISION' if isinstance(node, Decision) else 'NATURE'}"]
    statements += ["discrete = TRUE", f"chance = {'DETERMIN' if is_function else 'CHANCE'}"]
    if all(map(_NAME.fullmatch, states)):
        statements.append(f"states = ({', '.join(states)})")
    else:
        statements.append(f"numstates = {len(states)}")
        statements.append(f"statetitles = ({', '.join(map(quote, states))})")
        states = tuple(f"#{number}" for number in range(len(states)))
    statements.append(parents)
    if isinstance(node, Deterministic):
        statements.append(f"functable = ({', '.join(states[s] for s in node.outcomes.flat)})")
    elif not is_function:
        statements.append(_numbers("probs", table_rows(definition, variable.name)))
    return statements


def _numbers(field: str, rows: FloatArray) -> str:
    listed = ",\n\t\t ".join(format_rows(rows, ", "))
    return f"{field} =\n\t\t({listed})"
