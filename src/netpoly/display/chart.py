"""Curves on two axes, in the pixels that templates/learning.html paints."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

_LEFT, _RIGHT, _TOP, _BOTTOM = 66, 504, 12, 252  # of the plot, within a picture of 520 by 296
_TICKS = 5
_FLAT = 1e-6  # a smaller relative range is rounding, and is drawn as a level line
_MOST_DOTS = 60


class Curve(NamedTuple):
    """Points in order. The `main` curve is drawn bold, over the others."""

    name: str
    points: Sequence[tuple[float, float]]
    main: bool = True


class Chart(NamedTuple):
    """Curves in pixels, and each axis's ticks as a pixel and a label."""

    title: str
    caption: str
    x_label: str
    curves: list[Curve]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    most_dots: int = _MOST_DOTS


def chart(title: str, caption: str, x_label: str, curves: Sequence[Curve]) -> Chart | None:
    """Fit axes around the finite points of some curves. Return None if there are none."""
    finite = [
        curve._replace(points=points)
        for curve in sorted(curves, key=lambda curve: curve.main)
        if (points := [point for point in curve.points if math.isfinite(point[1])])
    ]
    if not finite:
        return None
    xs, ys = zip(*(point for curve in finite for point in curve.points), strict=True)
    across, x_ticks = _axis(xs, _LEFT, _RIGHT)
    down, y_ticks = _axis(ys, _BOTTOM, _TOP)
    placed = [c._replace(points=[(across(x), down(y)) for x, y in c.points]) for c in finite]
    return Chart(title, caption, x_label, placed, x_ticks, y_ticks)


def _axis(
    values: Sequence[float], start: float, end: float
) -> tuple[Callable[[float], float], list[tuple[float, str]]]:
    """Return the map from values to pixels, and ticks at round numbers."""
    low, high = min(values), max(values)
    if high - low <= _FLAT * max(abs(low), 1):
        low, high = low - (low != 0), high + 1
    rough = (high - low) / _TICKS
    if all(isinstance(value, int) for value in values):
        rough = max(rough, 1)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first, last = math.floor(low / step + _FLAT), math.ceil(high / step - _FLAT)
    decimals = max(0, -math.floor(math.log10(step)))

    def pixel(value: float) -> float:
        return round(start + (end - start) * (value / step - first) / (last - first), 1)

    ticks = [number * step for number in range(first, last + 1)]
    return pixel, [(pixel(tick), f"{tick:,.{decimals}f}") for tick in ticks]
