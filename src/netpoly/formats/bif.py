"""BIF, as bnlearn, JavaBayes, aGrUM and pgmpy write it."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from functools import partial
from itertools import count, product
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray, IntArray
from netpoly.errors import InputError, suggestion
from netpoly.files import PathLike
from netpoly.formats.catalog import Note
from netpoly.formats.draft import parse_count, parse_numbers, parse_point, parse_table, shorten
from netpoly.formats.scanner import Scanner
from netpoly.formats.writing import (
    IDENTIFIER,
    cannot_hold,
    format_point,
    format_rows,
    require_directed,
    table_rows,
)
from netpoly.network import Conditional, Definition, Variable, checks

_STRING = r'"[^"\n]*+"'
_TEXT = rf'(?:[^";{{}}]++|{_STRING})*+'
_COMMENT = rf"{_STRING}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_HEADER = re.compile(rf"(?i:(network|variable|probability))\b({_TEXT})\{{")
_TYPE = re.compile(rf"(?i:type\s++discrete)\s*+(?:\[\s*+(\w++)\s*+\])?\s*+\{{({_TEXT})\}}\s*+;?")
# Real files have properties with no semicolon, which end where a line starts a new statement.
_PROPERTY = re.compile(
    rf"(?i:property)\b((?:[^\";\n]++|{_STRING}|\"|"
    r"\n\s*+(?!(?i:property|type|table|default)\b|[}(]))*+);?"
)
_ENTRY = re.compile(rf"(\(|(?i:table|default)\b)({_TEXT});")
_BODY = re.compile(rf'(?:[^"}}]++|{_STRING}|")*+')
_NAME = re.compile(r'"([^"\n]*+)"|([^\s,|"]++)')
_BARE = re.compile(r'(?:(?!/[/*])[^\s,;|"(){}\[\]])+')


class _Block(NamedTuple):
    """A probability block, which is read once all variables are known."""

    place: int
    header: str
    start: int
    end: int


def read(path: PathLike) -> Definition:
    """Read a network."""
    scanner = Scanner(path)
    if "/" in scanner.text:
        scanner.blank(_COMMENT)
    with scanner.draft.reading():
        tables = _Tables(scanner)
        for block in _read_declarations(scanner):
            tables.read(block)
        return scanner.draft.finish()


def _read_declarations(scanner: Scanner) -> list[_Block]:
    blocks = []
    while scanner.more():
        header = scanner.take(_HEADER)
        if not header:
            raise scanner.unexpected("a network, variable or probability block")
        keyword, subject = header[1].lower(), header[2].strip()
        if keyword == "probability":
            end = _block_end(scanner)
            blocks.append(_Block(header.start(), subject, header.end(), end))
            scanner.offset = end
            scanner.inside_block()
        elif keyword == "variable":
            _read_variable(scanner, _unquote(subject))
        else:
            scanner.draft.name = _unquote(subject)
            while scanner.inside_block():
                if not scanner.take(_PROPERTY):
                    raise scanner.unexpected("a property or '}'")
    return blocks


def _block_end(scanner: Scanner) -> int:
    end = scanner.text.find("}", scanner.offset)
    if end < 0 or scanner.text.find('"', scanner.offset, end) >= 0:
        scanner.take(_BODY)
        return scanner.offset
    return end


def _read_variable(scanner: Scanner, name: str) -> None:
    place, states, properties = scanner.draft.place, None, {}
    while scanner.inside_block():
        if states is None and (match := scanner.take(_TYPE)):
            states = _read_states(name, match[1], match[2])
        elif match := scanner.take(_PROPERTY):
            key, _, value = _unquote(match[1].strip()).partition("=")
            properties[key.strip().lower()] = value.strip()
        else:
            wanted = "a property or '}'" if states else "'type discrete [ n ] { states };'"
            raise scanner.unexpected(f"{wanted} in variable {name!r}")
    scanner.draft.place = place
    label = _read_label(properties["label"]) if "label" in properties else None
    position = parse_point(properties["position"]) if "position" in properties else None
    scanner.draft.declare(Variable(name, tuple(states or ()), label, position))


def _read_states(name: str, size: str | None, listed: str) -> list[str]:
    if size is None:
        return _split(listed, lambda _: "," in listed)
    declared = parse_count(size, "the number of states")
    states = _split(listed, lambda names: len(names) == declared)
    if len(states) != declared:
        raise InputError(f"{name!r} declares {declared} states but lists {len(states)}")
    return states


def _read_label(value: str) -> str | None:
    try:
        label: str = json.loads(value) if value.startswith('"') else value
        label.encode()
    except ValueError:
        label = _unquote(value)
    return label or None


def _unquote(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def _split(text: str, fits: Callable[[list[str]], bool]) -> list[str]:
    """Return a list of names. Unquoted ones hold spaces if reading them that way `fits`."""
    if '"' not in text:
        names = [name.strip() for name in text.split(",")]
        if fits(names):
            return names
    return [quoted or bare for quoted, bare in _NAME.findall(text)]


class _Tables:
    """Reads probability blocks: regular ones in bulk, and the rest statement by statement."""

    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self.draft = scanner.draft
        self.variables = scanner.draft.variables
        self._labels: dict[tuple[tuple[str, ...], ...], list[str]] = {}
        self._numbering: dict[str, dict[str, int]] = {}

    def read(self, block: _Block) -> None:
        self.draft.place = block.place
        child, parents = self._family(block.header)
        shape = self.draft.reserve((*parents, child))
        rows = self._in_bulk(self.scanner.text[block.start : block.end], parents, shape)
        carefully = partial(self._by_statement, block, child, parents, shape)
        if rows is None:
            rows = carefully()[0]
        self.draft.place = block.place
        node = Conditional(child, parents, rows.reshape(shape))
        self.draft.add(node, lambda row: int(carefully()[1][row]))

    def _family(self, header: str) -> tuple[str, tuple[str, ...]]:
        names = []
        if header.startswith("(") and header.endswith(")"):
            listed = header[1:-1] if '"' in header else header[1:-1].replace("|", ",")
            names = _split(listed, lambda names: all(name in self.variables for name in names))
        if not names:
            raise InputError(f"expected 'probability ( X | parents )'; found {shorten(header)}")
        return names[0], tuple(names[1:])

    def _in_bulk(
        self, body: str, parents: tuple[str, ...], shape: tuple[int, ...]
    ) -> FloatArray | None:
        """Return the rows if the body is one `(a, b) p, q;` for each of them and nothing else."""
        before, *parts = body.replace(")", "(").split("(")
        if not parents or before.strip() or len(parts) != 2 * math.prod(shape[:-1]):
            return None
        by_label = dict(zip(map(str.strip, parts[::2]), parts[1::2], strict=True))
        try:
            entries = list(map(by_label.__getitem__, self._row_labels(parents)))
        except KeyError:
            return None
        # Large tables repeat a few rows many times, and converting decimals is the main cost.
        distinct = dict(zip(dict.fromkeys(entries), count()))
        words = " ".join(distinct).replace(",", " ").replace(";", " ; ").split()
        ends = slice(shape[-1], None, shape[-1] + 1)
        if len(words) != len(distinct) * ends.step or set(words[ends]) != {";"}:
            return None
        if not all(entry.partition(";")[2].isspace() for entry in distinct):
            return None
        del words[ends]
        try:
            rows = parse_numbers(words).reshape(-1, shape[-1])
        except InputError:
            return None
        if len(distinct) == len(entries):
            return rows
        return rows.take(list(map(distinct.__getitem__, entries)), axis=0)

    def _row_labels(self, parents: tuple[str, ...]) -> list[str]:
        """Return the usual label of each row, or none if two of them would be alike."""
        states = tuple([self.variables[parent].states for parent in parents])
        if states not in self._labels:
            ambiguous = any("," in "".join(names) for names in states)
            self._labels[states] = [] if ambiguous else list(map(", ".join, product(*states)))
        return self._labels[states]

    def _by_statement(
        self, block: _Block, child: str, parents: tuple[str, ...], shape: tuple[int, ...]
    ) -> tuple[FloatArray, IntArray]:
        """Return the rows, and the offset of the statement that gave each."""
        scanner, size = self.scanner, shape[-1]
        rows = np.empty((math.prod(shape[:-1]), size))
        places = np.zeros(len(rows), dtype=np.int64)
        default = None
        scanner.offset = block.start
        while scanner.inside_block():
            entry = scanner.take(_ENTRY)
            if not entry:
                if scanner.take(_PROPERTY):
                    continue
                raise scanner.unexpected("'(states) numbers;', 'table numbers;' or '}'")
            label, _, numbers = entry[2].rpartition(")") if entry[1] == "(" else ("", "", entry[2])
            words = numbers.replace(",", " ").split()
            keyword = entry[1].lower()
            if keyword == "default" and default is None:
                default = parse_table(words, [size], f"the default row of {child!r}"), entry.start()
            elif keyword == "table" and not places.any():
                rows[:] = parse_table(words, rows.shape[::-1], f"the table of {child!r}").T
                places[:] = entry.start()
            elif keyword == "(" and not places[row := self._row(child, parents, label)]:
                rows[row] = parse_table(words, [size], f"this row of {child!r}")
                places[row] = entry.start()
            else:
                raise InputError(f"duplicate row: {child!r} already has these numbers")
        if default:
            rows[places == 0], places[places == 0] = default
        if not places.all():
            raise self._missing_rows(block, child, parents, places)
        return rows, places

    def _row(self, child: str, parents: tuple[str, ...], label: str) -> int:
        states = _split(label, lambda names: len(names) == len(parents))
        if len(states) != len(parents):
            raise InputError(
                f"a row of {child!r} must name {len(parents)} states, one for each parent, "
                f"and end with ';'; found {shorten(f'({label})')}"
            )
        row = 0
        for parent, state in zip(parents, states, strict=True):
            if parent not in self._numbering:
                self._numbering[parent] = dict(zip(self.variables[parent].states, count()))
            numbers = self._numbering[parent]
            if state not in numbers:
                hint = suggestion(state[:100], numbers)
                raise InputError(f"{parent!r} has no state {shorten(state)}{hint}")
            row = row * len(numbers) + numbers[state]
        return row

    def _missing_rows(
        self, block: _Block, child: str, parents: tuple[str, ...], places: IntArray
    ) -> InputError:
        first = checks.configuration(parents, int(places.argmin()), self.variables)
        cause = f"the table of {child!r} is missing its numbers"
        if parents:
            cause = (
                f"the table of {child!r} is missing {np.count_nonzero(places == 0)} of its "
                f"{len(places)} rows, first the one for {checks.describe_states(first)}"
            )
        if "function" in self.scanner.text[block.start : block.end]:
            cause += "; BIF does not define how 'property function' would fill them in"
        return InputError(cause, self.scanner.position(block.place))


def write(definition: Definition, note: Note) -> str:
    """Return a network in bnlearn's dialect, with quotes only around names that need them."""
    require_directed(definition, "BIF")
    title = definition.name if _BARE.fullmatch(definition.name) else "unknown"
    lines = [f"network {title} {{" if IDENTIFIER.fullmatch(title) else f'network "{title}" {{', "}"]
    for name, states, label, position in definition.variables.values():
        lines.append(f"variable {_quote(name)} {{")
        lines.append(f"  type discrete [ {len(states)} ] {{ {', '.join(map(_quote, states))} }};")
        if label:
            lines.append(f"  property label = {_quote_label(label)};")
        if position:
            lines.append(f"  property position = {format_point(position, ', ')};")
        lines.append("}")
    for name, node in definition.nodes.items():
        rows = format_rows(table_rows(definition, name), ", ")
        if node.parents:
            lines.append(
                f"probability ( {_quote(name)} | {', '.join(map(_quote, node.parents))} ) {{"
            )
            labels = product(*(map(_quote, definition.variables[p].states) for p in node.parents))
            lines += [f"  ({', '.join(k)}) {row};" for k, row in zip(labels, rows, strict=True)]
        else:
            lines += [f"probability ( {_quote(name)} ) {{", f"  table {rows[0]};"]
        lines.append("}")
    return "\n".join([*lines, ""])


def _quote(name: str) -> str:
    if _BARE.fullmatch(name):
        return name
    if re.search(r'["\n\r]', name):
        raise cannot_hold("BIF", name, "it has no escape for a double quote or a line break")
    return f'"{name}"'


def _quote_label(label: str) -> str:
    """Return a JSON string in which no other reader can see the end of a string or a block."""
    escaped = re.sub(r'["\\;{}\x00-\x1f]', lambda match: f"\\u{ord(match[0]):04x}", label)
    return f'"{escaped}"'
