"""Hugin's NET language, as Hugin, SamIam, bnlearn, aGrUM and pgmpy write it."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.errors import InputError
from netpoly.files import PathLike
from netpoly.formats.networks.draft import Draft, parse_point, parse_table, shorten
from netpoly.formats.networks.scanner import Scanner
from netpoly.formats.networks.strings import STRING, quote, unquote
from netpoly.formats.networks.writing import (
    IDENTIFIER,
    cannot_hold,
    format_point,
    format_rows,
    table_rows,
    utility_rows,
)
from netpoly.network import Conditional, Decision, Definition, Utility, Variable

_WORD = r'[^\s"(){}|;=]++'
_COMMENT = rf"{STRING}|%[^\n]*"
_NET = re.compile(r"(?i:net)\s*+\{")
_CLASS = re.compile(rf"(?i:class)\s++({_WORD})\s*+\{{")
_NODE = re.compile(rf"(?i:(?:discrete\s++)?(node|decision|utility))\s++({_WORD})\s*+\{{")
_OTHER_NODE = re.compile(
    r"(?i:(?:discrete\s++)?(continuous|function|instance|temporal)\s++"
    rf"(?:node\s++)?)({_WORD})"
)
_POTENTIAL = re.compile(r"(?i:potential)\s*+\(([^(){}|]*+)(?:\|([^(){}|]*+))?\)\s*+\{")
_ATTRIBUTE = re.compile(rf'({_WORD})\s*+=((?:[^";{{}}=]++|(?<=[<>!=])=|==|{STRING})*+);')
_ITEM = re.compile(rf'{STRING}|[^\s"(),]++')


class _Value(NamedTuple):
    text: str
    place: int


_Attributes = dict[str, _Value]


class _Other(NamedTuple):
    """A decision or a utility, which may go without a potential."""

    is_utility: bool
    variable: Variable
    place: int


def read(path: PathLike) -> Definition:
    """Read a network, or a class that has no instances of other classes."""
    scanner = Scanner(path)
    scanner.blank(_COMMENT, "%")
    draft = scanner.draft
    with draft.reading():
        scanner.more()
        wrapper = scanner.take(_CLASS)
        draft.name = wrapper[1] if wrapper else ""
        potentials = []
        others: dict[str, _Other] = {}
        while scanner.inside_block() if wrapper else scanner.more():
            if match := scanner.take(_NODE):
                _declare(draft, match[1].lower(), match[2], _read_attributes(scanner), others)
            elif match := scanner.take(_POTENTIAL):
                potentials.append((match, _read_attributes(scanner)))
            elif scanner.take(_NET):
                draft.name = _text(_read_attributes(scanner), "name")
            elif not (wrapper and scanner.take(_ATTRIBUTE)):
                raise _unsupported(scanner)
        if scanner.more():
            if scanner.take(_CLASS):
                raise InputError("this is a second class; netpoly reads one, with no instances")
            raise scanner.unexpected("the end of the file after one class")
        for header, attributes in potentials:
            _add_potential(draft, header, attributes, others)
        defined = {header[1].strip() for header, _ in potentials}
        for name in (name for name in others if name not in defined):
            draft.place = others[name].place
            _add_other(draft, others[name], (), {})
        return draft.finish()


def _unsupported(scanner: Scanner) -> InputError:
    if match := scanner.take(_OTHER_NODE):
        return InputError(
            f"the {match[1].lower()} node {match[2]!r} is not supported: "
            "netpoly reads discrete chance nodes, decisions and utilities"
        )
    return scanner.unexpected("a net, node or potential block")


def _read_attributes(scanner: Scanner) -> _Attributes:
    place, attributes = scanner.draft.place, {}
    while scanner.inside_block():
        match = scanner.take(_ATTRIBUTE)
        if not match:
            raise scanner.unexpected("'name = value;' or '}'")
        key = match[1].lower()
        if key in attributes and key in ("states", "data"):
            raise InputError(f"duplicate attribute {key!r}")
        attributes[key] = _Value(match[2], match.start())
    scanner.draft.place = place
    return attributes


def _items(attributes: _Attributes, key: str) -> list[str]:
    found = _ITEM.findall(attributes[key].text) if key in attributes else []
    return [unquote(item) for item in found]


def _text(attributes: _Attributes, key: str) -> str:
    return "".join(_items(attributes, key))


def _declare(
    draft: Draft, kind: str, name: str, attributes: _Attributes, others: dict[str, _Other]
) -> None:
    if name in others:
        raise InputError(f"duplicate variable: {name!r} is declared twice")
    states = _items(attributes, "states")
    if not any(states):
        states = _unlabelled_states(attributes, len(states))
    label = _text(attributes, "label")
    position = parse_point(attributes["position"].text) if "position" in attributes else None
    variable = Variable(name, tuple(states), None if label in ("", name) else label, position)
    if kind != "utility":
        draft.declare(variable)
    if kind != "node":
        others[name] = _Other(kind == "utility", variable, draft.place)


def _unlabelled_states(attributes: _Attributes, size: int) -> list[str]:
    """Return names for the states of a numeric or Boolean node, which Hugin leaves empty."""
    subtype, values = _text(attributes, "subtype"), _items(attributes, "state_values")
    if subtype == "boolean":
        return ["false", "true"]
    if subtype == "interval":
        values = [f"{low} - {high}" for low, high in pairwise(values)]
    return values or [str(state) for state in range(size)]


def _add_potential(
    draft: Draft, header: re.Match[str], attributes: _Attributes, others: dict[str, _Other]
) -> None:
    draft.place = header.start()
    children, parents = header[1].split(), tuple((header[2] or "").replace(",", " ").split())
    if len(children) != 1:
        raise InputError(f"a potential needs one node before '|'; found {shorten(header[1])}")
    child = children[0]
    if child in others:
        _add_other(draft, others[child], parents, attributes)
        return
    shape = draft.reserve((*parents, child))
    words = _data(draft, child, attributes)
    # The language defines a potential with an empty body as all ones.
    what = f"the table of {child!r}"
    values = np.ones(shape) if words is None else parse_table(words, shape, what)
    draft.add(Conditional(child, parents, values, counts=True))


def _add_other(
    draft: Draft, other: _Other, parents: tuple[str, ...], attributes: _Attributes
) -> None:
    """A decision's data are a policy to start from, and a utility with none is all zeros."""
    name, _, label, position, _ = other.variable
    if not other.is_utility:
        draft.add(Decision(name, parents))
    elif (words := _data(draft, name, attributes)) is None:
        draft.add(Utility(name, parents, np.zeros(draft.reserve(parents)), label, position))
    else:
        draft.add(draft.utility(other.variable, parents, words))


def _data(draft: Draft, name: str, attributes: _Attributes) -> list[str] | None:
    """Return the numbers of a potential, or None if its body is empty."""
    if not attributes:
        return None
    if "data" not in attributes:
        raise InputError(
            f"the potential of {name!r} has no 'data'; if an expression defines it, "
            "generate the table in Hugin and save it"
        )
    text, draft.place = attributes["data"]
    return text.replace("(", " ").replace(")", " ").split()


def write(definition: Definition) -> str:
    """Return a network as NET."""
    lines = ["net", "{"]
    if definition.name:
        lines.append(f"    name = {quote(definition.name)};")
    return "\n".join([*lines, "}", *statements(definition), ""])


def statements(definition: Definition) -> list[str]:
    """Return the lines of the nodes and potentials."""
    lines = []
    for name, variable in definition.variables.items():
        lines += _declaration("decision" if name in definition.decisions else "node", variable)
    for utility in definition.utilities.values():
        lines += _declaration("utility", utility)
    for name in (*definition.nodes, *definition.utilities):
        parents = definition.parents(name)
        lines += [
            f"potential ({name} | {' '.join(parents)})" if parents else f"potential ({name})",
            "{",
        ]
        if payoff := definition.utilities.get(name):
            lines.append(_nested(utility_rows(payoff), payoff.values.shape[:-1]))
        elif name not in definition.decisions:
            lines.append(_nested(table_rows(definition, name), definition.shape(parents)))
        lines.append("}")
    return lines


def _declaration(kind: str, named: Variable | Utility) -> list[str]:
    if not IDENTIFIER.fullmatch(named.name):
        rule = "a node's name is letters, digits and underscores, with no digit first"
        raise cannot_hold("NET", named.name, rule)
    lines = [f"{kind} {named.name}", "{"]
    if isinstance(named, Variable):
        lines.append(f"    states = ({' '.join(map(quote, named.states))});")
    if named.label:
        lines.append(f"    label = {quote(named.label)};")
    if named.position:
        lines.append(f"    position = {format_point(named.position, ' ')};")
    return [*lines, "}"]


def _nested(rows: FloatArray, shape: tuple[int, ...]) -> str:
    groups = [f"({row})" for row in format_rows(rows)]
    for size in reversed(shape):
        starts = range(0, len(groups), size)
        groups = ["(" + "\n        ".join(groups[at : at + size]) + ")" for at in starts]
    return f"    data = {groups[0]};"
