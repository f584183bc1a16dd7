"""A frame's row as evidence, whose columns and cells are read as those of a table are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from netpoly.api.arguments import RowCells
from netpoly.errors import listed, warn
from netpoly.graph import UNOBSERVED
from netpoly.rows.cells import BAD, match_state
from netpoly.rows.header import Names
from netpoly.rows.misspelling import Absent


def findings_of(
    row: RowCells, domains: Mapping[str, tuple[str, ...]], asked: Sequence[str]
) -> list[tuple[str, Any]]:
    """Return the cells that belong to variables. A column that looks misspelt is refused."""
    names, others = Names(domains), [each for each in row.header if each not in domains]
    known = {each: each for each in row.header if each in domains}
    if others:
        known = {row.header[index]: name for name, index in names.columns(row.header).items()}
        if not known:
            raise names.nothing_named(row.header)
    cells = dict(row)
    if ignored := [each for each in others if each not in known]:
        absent = Absent(domains, known.values(), asked)
        for column in ignored:
            absent.refuse_misspelt(column, ([str(cells[column])] if column in cells else []).copy)
        warn(f"columns that name nothing in the model: {listed(list(map(repr, ignored)))}")
    findings = []
    for name, cell in ((known[column], cell) for column, cell in row if column in known):
        state = match_state(cell, domains[name]) if isinstance(cell, str) else BAD
        if state != UNOBSERVED:
            findings.append((name, cell if state == BAD else domains[name][state]))
    return findings
