"""BIF, as bnlearn, JavaBayes, aGrUM and pgmpy write it."""

from __future__ import annotations

import json
import re
from itertools import product

from netpoly.files import PathLike
from netpoly.formats.networks.blocks import (
    COMMENT,
    PROPERTY,
    TEXT,
    BlockReader,
    ProbabilityBlock,
    quote,
    read_variable,
    skip_block,
    unquote,
)
from netpoly.formats.networks.draft import parse_point
from netpoly.formats.networks.scanner import CURLY_QUOTES, Scanner
from netpoly.formats.networks.writing import IDENTIFIER, format_point, format_rows, table_rows
from netpoly.network import Definition, Variable

_HEADER = re.compile(rf"(?i:(network|variable|probability))\b({TEXT})\{{")
_BARE = re.compile(rf'(?:(?!/[/*])[^\s,;|"{CURLY_QUOTES}(){{}}\[\]])+')


def read(path: PathLike) -> Definition:
    """Read a network."""
    scanner = Scanner(path)
    scanner.blank(COMMENT, "/")
    with scanner.draft.reading():
        tables = BlockReader(scanner)
        for block in _read_declarations(scanner):
            tables.read(block)
        return scanner.draft.finish()


def _read_declarations(scanner: Scanner) -> list[ProbabilityBlock]:
    blocks = []
    while scanner.more():
        header = scanner.take(_HEADER)
        if not header:
            raise scanner.unexpected("a network, variable or probability block")
        keyword, subject = header[1].lower(), header[2].strip()
        if keyword == "probability":
            blocks.append(skip_block(scanner, subject))
        elif keyword == "variable":
            _read_variable(scanner, unquote(subject))
        else:
            scanner.draft.name = unquote(subject)
            while scanner.inside_block():
                if not scanner.take(PROPERTY):
                    raise scanner.unexpected("a property or '}'")
    return blocks


def _read_variable(scanner: Scanner, name: str) -> None:
    expected = "'type discrete [ n ] { states };' in variable", "a property or '}' in variable"
    states, statements = read_variable(scanner, name, PROPERTY, expected)
    pairs = (unquote(match[1].strip()).partition("=") for match in statements)
    properties = {key.strip().lower(): value.strip() for key, _, value in pairs}
    label = _read_label(properties["label"]) if "label" in properties else None
    position = parse_point(properties["position"]) if "position" in properties else None
    scanner.draft.declare(Variable(name, states, label, position))


def _read_label(value: str) -> str | None:
    try:
        label: str = json.loads(value) if value.startswith('"') else value
        label.encode()
    except ValueError:
        label = unquote(value)
    return label or None


def write(definition: Definition) -> str:
    """Return a network in bnlearn's dialect, with quotes only around names that need them."""
    title = definition.name if _BARE.fullmatch(definition.name) else "unknown"
    lines = [f"network {title} {{" if IDENTIFIER.fullmatch(title) else f'network "{title}" {{', "}"]
    for name, states, label, position, _ in definition.variables.values():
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
    return name if _BARE.fullmatch(name) else quote("BIF", name)


def _quote_label(label: str) -> str:
    """Return a JSON string in which no other reader can see the end of a string or a block."""
    escaped = re.sub(r'["\\;{}\x00-\x1f]', lambda match: f"\\u{ord(match[0]):04x}", label)
    return f'"{escaped}"'
