"""HTML for a notebook's cell. It has no style sheet, script or id, so nothing reaches outside."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from netpoly.display.rendering import fragment

if TYPE_CHECKING:
    from netpoly.display.layout import Drawing

ROWS_SHOWN = 40
_COLUMNS_SHOWN = 24


def table(
    columns: Sequence[str] = (),
    rows: Sequence[Sequence[object]] = (),
    facts: Mapping[str, object] | None = None,
    *,
    total: int | None = None,
) -> str:
    """Return the first rows of `total`, and some facts. A column of probabilities gets bars."""
    return fragment(
        "notebook_table.html",
        columns=columns[:_COLUMNS_SHOWN],
        rows=[row[:_COLUMNS_SHOWN] for row in rows[:ROWS_SHOWN]],
        more_rows=max(0, (total or len(rows)) - ROWS_SHOWN),
        more_columns=max(0, len(columns) - _COLUMNS_SHOWN),
        facts=facts or {},
    )


def figure(drawing: Drawing, caption: str) -> str:
    """Return a drawing over its caption."""
    return fragment("notebook_figure.html", drawing=drawing, caption=caption)
