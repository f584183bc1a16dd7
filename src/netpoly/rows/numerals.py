"""Numbers as people and spreadsheets write them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.graph.intervals import NUMBER
from netpoly.rows import units

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+|\d+,(?!\d{3}$)\d+)(e[+-]?\d{1,4})?", re.A | re.I)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d\d)*(,\d{3})+(\.\d*)?", re.ASCII)
_POINTED = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})++(,\d+)?", re.ASCII)
_SPACED = re.compile(r"[+-]?[1-9]\d{0,2}([ ']\d{3})++([.,]\d+)?", re.ASCII)
_OWED = re.compile(r"\((\d[\d.,' ]*+)\)|(\d[\d.,' ]*+)-", re.ASCII)
# The following are sought in a whole column at once, with a line for each text.
_DRESSED = re.compile(r"\d(?:[ ']\d|[)-]$)", re.ASCII | re.MULTILINE)
_DECIMAL_POINT = re.compile(rf"^(?!{_POINTED.pattern}$)[\d+,-]*+\.", re.ASCII | re.MULTILINE)
_NO_DECIMALS = re.compile(r",(?!\d{3}$)\d++$|\.\d{3}(?:,\d|\.\d{3}$)", re.ASCII | re.MULTILINE)
_HUNDREDS = re.compile(r"^[+-]?[1-9]\d\d$", re.ASCII | re.MULTILINE)
_PADDED = re.compile(r"\.\d\d0$", re.ASCII | re.MULTILINE)


def number_of(text: str) -> Decimal | None:
    """Return the number that a text spells, with a decimal point or an unambiguous comma."""
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def numbers_of(texts: Sequence[str]) -> FloatArray:
    """Return the number that each text of a column spells, or NaN.

    `1,250` is NaN, unless other cells show whether their commas mark decimals or thousands.
    `1.250` has decimals, unless they show that it has not. `$5` and `5%` are 5, unless the
    column mixes units.
    """
    lines = "\n".join(texts)
    if "_" not in lines and not _points_mark_thousands(lines):
        with suppress(ValueError):
            return np.array([text or "nan" for text in texts], dtype=np.float64)
    texts = units.without_units(_plain(texts))
    if _DRESSED.search("\n".join(texts)):
        texts = list(map(_undressed, texts))
    if _points_mark_thousands("\n".join(texts)):
        texts = [text.replace(".", "") if _POINTED.fullmatch(text) else text for text in texts]
        texts = [text.replace(",", ".") for text in texts]
    commas = [text for text in texts if "," in text]
    if any(map(_NUMBER.fullmatch, commas)):
        texts = [text.replace(",", ".") for text in texts]
    elif commas and any(map(_shows_thousands, texts)):
        texts = [text.replace(",", "") if _GROUPED.fullmatch(text) else text for text in texts]
    return np.array([text if NUMBER.fullmatch(text) else "nan" for text in texts], dtype=np.float64)


def may_have_thousands(text: str) -> bool:
    """Return whether a text is like `1,250`, which is either of two numbers."""
    text = units.split_unit(*_plain([text]))[0]
    return _GROUPED.fullmatch(text) is not None and not _shows_thousands(text)


def unit_of(text: str) -> str:
    """Return the currency or other unit of an amount, or "" if it has none."""
    return units.split_unit(*_plain([text]))[1]


def mixed_units(texts: Sequence[str]) -> tuple[str, str] | None:
    """Return two amounts of a column that are on different scales."""
    return units.clash(_plain(texts), map(unit_of, texts))


def _plain(texts: Sequence[str]) -> list[str]:
    return [(text if text.isascii() else _narrowed(text)).strip() for text in texts]


def _shows_thousands(text: str) -> bool:
    return ("." in text or text.count(",") > 1) and bool(NUMBER.fullmatch(text.replace(",", "")))


def _narrowed(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")


def _undressed(text: str) -> str:
    """Return `(5)` and `5-`, as accounts have them, as -5; and `1 250` and `1'250` as 1250."""
    if owed := _OWED.fullmatch(text):
        text = f"-{owed[1] or owed[2]}"
    return re.sub("[ ']", "", text) if _SPACED.fullmatch(text) else text


def _points_mark_thousands(lines: str) -> bool:
    """Return whether every point in a column's numbers could, and something shows that they do.

    That is a decimal comma, two points in a number, or `950` beside `1.250`: decimals that are
    padded with zeros would be so in both.
    """
    if "." not in lines or _DECIMAL_POINT.search(lines):
        return False
    return bool(_NO_DECIMALS.search(lines) or (_PADDED.search(lines) and _HUNDREDS.search(lines)))
