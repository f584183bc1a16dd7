"""Whether the texts of a column are any states."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from netpoly.graph.intervals import intervals_of
from netpoly.network.column_states import MOSTLY, is_quantity

FEW_TEXTS, MOST_TEXTS = 20, 256
FEWEST_IDENTIFIERS = 8

_CASES_PER_TEXT = 4
_FIGURES = re.compile(r"[\d,.]")


def why_no_states(texts: Sequence[str], cases: float) -> str | None:
    """Return what a column with these distinct texts is, if they would be of no use as states."""
    count = len(texts)
    is_rare = count > FEW_TEXTS and count * _CASES_PER_TEXT > cases
    are_many = count > MOST_TEXTS or is_rare or count >= max(cases, FEWEST_IDENTIFIERS)
    if sum(map(is_quantity, texts)) >= MOSTLY * count and (are_many or _is_one_scale(texts)):
        return "dates, codes or amounts that are not plain numbers"
    if not are_many:
        return None
    return "free text" if sum(text.count(" ") for text in texts) >= 2 * count else "an identifier"


def _is_one_scale(texts: Sequence[str]) -> bool:
    """Return whether many texts differ only in their figures, so that new rows will bring more."""
    if len(texts) <= FEW_TEXTS or intervals_of(tuple(texts)):
        return False
    [(unit, count)] = Counter(_FIGURES.sub("", text) for text in texts).most_common(1)
    return bool(unit) and count >= MOSTLY * len(texts)
