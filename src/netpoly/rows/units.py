"""The currency signs, per cent signs and units that people type beside numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

_SIGN = r"(?:US|AU|CA|NZ|HK|[ACRS])?\$|[\xa2-\xa5\u20a0-\u20c0\u0e3f]"
_CODE = r"USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|BRL|MXN|ZAR|kr\.?|Rs\.?|z\u0142"
_MEASURE = (
    r"[%\u2030]|\xb0 ?[CF]?|[mk]?g|[cmk]?m[23]?|m?l|m?s|h|(?i:kg|oz|ft|mi|ml|mph|km/h|kwh?|[kmgt]b"
    r"|mmhg|bpm|mg/dl|mmol/l|sq ?ft|(?:lb|mile|year|yr|month|week|day|hour|hr|minute|min|sec)s?)"
)
_AMOUNT = re.compile(
    rf"([-+(]?)(?:({_SIGN}|{_CODE}) *+)?([-+(]?\.?\d(?:[\d.,']| \d)*+|-) *+"
    rf"(k\b|(?(2)(?i:k|mn?|bn?)|(?!)))?(\)?) *+(?(2)|({_SIGN}|{_CODE}|{_MEASURE})?)([-)]?)"
)
_DRESSING = re.compile(rf"\n[-+(]?+(?:{_SIGN}|{_CODE}|[\d.,' )]++(?:k|{_SIGN}|{_CODE}|{_MEASURE}))")
_EXPONENTS = {"k": "e3", "m": "e6", "b": "e9"}
_SYNONYMS = {"usd": "$", "us$": "$", "eur": "\u20ac", "gbp": "\xa3", "yr": "year", "hr": "hour"}
_GROUPING_BY_COMMAS = ("$", "\xa3", "\xa5", "\u20b9")
_GROUPED = re.compile(r"[-+(]?[1-9]\d{0,2}(,\d{3})+")
_FRACTION = re.compile(r"[-+]?0?[.,]\d*[1-9]\d*")


def without_units(texts: list[str]) -> list[str]:
    """Return a column's texts with just the number of each amount, unless their scales differ."""
    if not _DRESSING.search("\n" + "\n".join(texts)):
        return texts
    numbers, units = zip(*map(split_unit, texts), strict=True)
    return texts if clash(texts, units) else list(numbers)


def split_unit(text: str) -> tuple[str, str]:
    """Return an amount's number and its unit: `-$5` is `-5` in `$`. Other texts have no unit."""
    if not (match := _AMOUNT.fullmatch(text)):
        return text, ""
    sign, before, figures, scale, closing, after, end = match.groups("")
    if figures == "-":  # which is how accounts show none
        return ("0", _key(before)) if before else (text, "")
    if before in _GROUPING_BY_COMMAS and _GROUPED.fullmatch(figures):
        figures = figures.replace(",", "")
    exponent = _EXPONENTS.get(scale[:1].lower(), "")
    return f"{sign}{figures}{exponent}{closing}{end}", _key(before or after)


def clash(texts: Iterable[str], units: Iterable[str]) -> tuple[str, str] | None:
    """Return two of a column's texts that are on different scales, as `12%` and `0.12` may be."""
    examples: dict[str, str] = {}
    fraction = None
    for text, unit in zip(texts, units, strict=True):
        if unit:
            examples.setdefault(unit, text)
        elif _FRACTION.fullmatch(text):
            fraction = text
    first, second, *_ = [*examples.values(), fraction if "%" in examples else None, None]
    return (first, second) if first and second else None


@lru_cache
def _key(unit: str) -> str:
    key = unit.lower().replace(" ", "").rstrip(".")
    key = key.removesuffix("s") if len(key) > 2 else key
    return _SYNONYMS.get(key, key)
