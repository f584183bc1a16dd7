"""Writes docs/benchmarks.md and its plots. A benchmark replaces only its own part."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import Report

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
PARTS = (
    "batches",
    "streaming",
    "threads",
    "questions",
    "explanations",
    "approximate",
    "counting",
    "programs",
    "decisions",
    "learning",
    "structure",
    "hidden_states",
    "real_tables",
    "optima",
    "relational",
    "layers",
    "growth",
    "routes",
)
"""The modules that make the page, in its order."""

_MARK = re.compile(r"^<!-- (\w+) -->\n", re.MULTILINE)
_PACKAGES = ("numpy", "numba", "pyagrum", "pgmpy", "problog", "pytoulbar2", "pyganak", "pysdd")
_GAIN, _LOSS = "#2b6cb0", "#c53030"

_INTRODUCTION = """\
# Benchmarks

A **ratio** is a peer's time over netpoly's in the same run: above 1 is netpoly's gain, and below 1
its loss. A row that sums up several cases has netpoly's median time, the geometric mean of the
ratios, and the worst and best of them. They leave out the cases that the peer did not answer, as in
"22 of 24"; one that it alone answers is its win. "over" marks a peer that was stopped. In a plot,
each dot is a case.

Unless a topic says otherwise, times are CPU time, calls in Python get one thread, and the kernels
were compiled beforehand. The machines are shared virtual ones, so times move by about 20%.
Python {python}; {packages}.

Each part ends with its name and its machine. `scripts/benchmark DATA NAME` runs it and prints every
case, and `--write` puts it on this page. DATA does not ship with netpoly. It holds `networks/` (the
24 discrete networks of the bnlearn repository), `hard/` and `cnf/` (competition instances),
`programs/`, `diagrams/`, `tables/` and `learning/` (cplint's data sets). Five more names print
tables for developers: `wide`, `studying`, `rib`, `cluster` and `hardware`.

"""


def update_page(name: str, reports: Sequence[Report]) -> None:
    """Put one benchmark's text, table and plot on the page."""
    [report] = reports
    part = report.markdown().rstrip()
    if report.plotted:
        path = PAGE.parent / "plots" / f"{name}.svg"
        plot(report.plotted, path)
        part += f"\n\n![{report.title}: the ratio on each case](plots/{path.name})"
    part += "\n\n" if report.rows else " "
    part += f"*`{name}`, on {_processor()}, {os.cpu_count()} cores.*"
    _, *pieces = _MARK.split(PAGE.read_text())
    parts = dict(zip(pieces[::2], pieces[1::2], strict=True)) | {name: part}
    introduction = _INTRODUCTION.format(
        python=platform.python_version(),
        packages=", ".join(f"{package} {version(package)}" for package in _PACKAGES),
    )
    body = [f"<!-- {key} -->\n{parts[key].rstrip()}\n" for key in PARTS if key in parts]
    PAGE.write_text(introduction + "\n".join(body))


def _processor() -> str:
    described = Path("/proc/cpuinfo")
    text = described.read_text() if described.exists() else ""
    model = re.search(r"model name\s*: (.*)", text)
    return (model[1] if model else platform.processor()) + (" with AVX-512" * ("avx512f" in text))


def plot(lines: Mapping[str, Sequence[float]], path: Path) -> None:
    """Draw each line's ratios as dots on a logarithmic axis, with the losses in red."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullLocator

    dots = [(ratio, row) for row, ratios in enumerate(lines.values()) for ratio in ratios]
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "netpoly", "font.size": 9}):
        figure = Figure(figsize=(7.5, 0.24 * len(lines) + 0.6), layout="constrained")
        axes = figure.subplots()
        axes.axvline(1, color="0.3", linewidth=1)
        for color, is_loss in (_GAIN, False), (_LOSS, True):
            if own := [dot for dot in dots if (dot[0] < 1) == is_loss]:
                axes.plot(*zip(*own, strict=True), "o", color=color, alpha=0.6, markeredgewidth=0)
        axes.set(xscale="log", ylim=(len(lines) - 0.4, -0.6), xlabel="peer's time over netpoly's")
        low, high = axes.get_xlim()
        axes.set_xlim(min(low, 0.5), max(high, 12))
        axes.set_yticks(range(len(lines)), [label.replace("`", "") for label in lines])
        axes.xaxis.set(major_formatter="{x:,g}x", minor_locator=NullLocator())
        axes.grid(color="0.9")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        path.parent.mkdir(exist_ok=True)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
