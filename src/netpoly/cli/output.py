"""What commands print: results on standard output, messages and progress on standard error."""

from __future__ import annotations

import json
import math
import os
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

import netpoly
from netpoly.display.text import as_text
from netpoly.progress import GAP, Progress, silent

if TYPE_CHECKING:
    import rich.progress


_BAR_WIDTH = 24
_EIGHTHS = " ▏▎▍▌▋▊▉"
_QUIET_SECONDS = 0.5  # a quicker job shows no progress, and does not pay for importing the display
# These run many batches, each of which reports its own "rows" and would make the bar jump.
_BATCHED_STAGES = ("table", "sampling", "joint table", "searching")
_DISPLAY = "netpoly.progress"


class Bar(NamedTuple):
    """A number that a terminal also draws, as a share of `full`."""

    value: float
    full: float = 1.0


def print_line(line: str) -> None:
    """Print a line as it is."""
    _clear_progress()
    click.echo(line)


def print_json(result: Mapping[str, object]) -> None:
    """Print one JSON object. Infinities and NaN become null, and arrays become lists."""
    try:  # which spares a long result a walk in Python
        line = json.dumps(result, allow_nan=False)
    except (TypeError, ValueError):
        line = json.dumps(_plain(result))
    print_line(line)


def print_written(path: str, as_json: bool) -> None:
    """Say in JSON, if that is asked for, which file was written."""
    if as_json:
        print_json({"output": path, "bytes": Path(path).stat().st_size})


def print_fields(fields: Mapping[str, object]) -> None:
    """Print a line of `name: value` for each field, with spaces for a name's underscores."""
    for name, value in fields.items():
        print_line(f"{text(name).replace('_', ' ')}: {text(value)}")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table and then an empty line, or nothing if there are no rows."""
    body = list(rows)
    if not body:
        return
    # Laid out by hand: importing a table library would add a quarter to a small command's time.
    cells = [[text(cell) for cell in row] for row in (columns, *body)]
    widths = [max(map(_cells_wide, column)) for column in zip(*cells, strict=True)]
    heading, *lines = (
        "".join(
            c + " " * (width + 2 - _cells_wide(c)) for c, width in zip(row, widths, strict=True)
        )
        for row in cells
    )
    if sys.stdout.isatty():
        heading = (
            heading if os.environ.get("NO_COLOR") else click.style(heading.rstrip(), bold=True)
        )
        lines = [line + _bar(row) for line, row in zip(lines, body, strict=True)]
    print_line("".join(f"{line.rstrip()}\n" for line in (heading, *lines)))


def print_distributions(heading: str, tables: Mapping[str, Mapping[str, float]]) -> None:
    """Print a probability for each state of some variables."""
    print_table(
        ("variable", "state", heading),
        ((name, state, Bar(p)) for name, table in tables.items() for state, p in table.items()),
    )


def print_joint(table: netpoly.Joint) -> None:
    """Print a number for each setting of some variables."""
    columns, rows = table.listing()
    is_probability = table.quantity == "probability"
    print_table(columns, ((*row[:-1], Bar(row[-1]) if is_probability else row[-1]) for row in rows))


def print_explanation(
    best: netpoly.Explanation, as_json: bool, more: Mapping[str, object] | None = None
) -> None:
    """Print the result of `mpe` or `map`. `more` are further keys for its JSON."""
    if not best.exact:
        note("the search was cut short: this is the best setting found, not a proven maximum")
    found = best.to_dict()
    if as_json:
        print_json({**found, **(more or {})})
        return
    print_table(*best.listing())
    print_table(
        ("choice", "probability", "line", "clause"),
        (
            (c["head"] or f"not {'; '.join(c['heads'])}", c["probability"], c["line"], c["clause"])
            for c in best.choices
        ),
    )
    shown = ("log_probability", "above", *(() if best.exact else ("exact", "log_bound")))
    print_fields({key: found[key] for key in shown if key in found})


def note(message: str) -> None:
    """Say something on standard error."""
    _clear_progress()
    click.echo(f"netpoly: {text(message)}", err=True)


def text(value: object) -> str:
    """Return a value as people read it. Control characters are spelt out, never obeyed."""
    return as_text(value.value if isinstance(value, Bar) else value)


def progress() -> Progress:
    """Return the running command's progress display, which is silent unless on a terminal."""
    if not sys.stderr.isatty():
        return silent
    context = click.get_current_context()
    if _DISPLAY not in context.meta:
        context.meta[_DISPLAY] = _Display()
        context.call_on_close(context.meta[_DISPLAY].clear)
    display: Progress = context.meta[_DISPLAY]
    return display


class _Display:
    """One bar for the current stage, which leaves nothing behind."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._is_batched = False
        self._bars: rich.progress.Progress | None = None

    def __call__(self, stage: str, done: float, total: float | None) -> None:
        self._is_batched |= stage in _BATCHED_STAGES
        if time.monotonic() - self._start < _QUIET_SECONDS or (
            self._is_batched and stage == "rows"
        ):
            return
        if self._bars is None:
            self._bars = _started_bars()
        label = "closing the gap" if stage == GAP else text(stage)
        count = f"{done:.4g}" if stage == GAP else f"{done:,.0f}"
        tasks, done = self._bars.tasks, 0 if stage == GAP else done  # a gap may be infinite
        if tasks and tasks[0].description == label:
            self._bars.update(tasks[0].id, completed=done, total=total, count=count)
            return
        for task in tasks:
            self._bars.remove_task(task.id)
        self._bars.add_task(label, completed=int(done), total=total, count=count)

    def clear(self) -> None:
        if self._bars is not None:
            self._bars.stop()
            self._bars = None


def _started_bars() -> rich.progress.Progress:
    from rich import progress as widgets
    from rich.console import Console

    bars = widgets.Progress(
        widgets.TextColumn("{task.description}", markup=False),
        widgets.BarColumn(),
        widgets.TaskProgressColumn(text_format_no_percentage="{task.fields[count]}"),
        widgets.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bars.start()
    return bars


def _clear_progress() -> None:
    context = click.get_current_context(silent=True)
    if context is not None and _DISPLAY in context.meta:
        context.meta[_DISPLAY].clear()


def _cells_wide(written: str) -> int:
    if written.isascii():
        return len(written)
    from rich.cells import cell_len

    return cell_len(written)


def _bar(row: Sequence[object]) -> str:
    shares = [abs(c.value) / c.full for c in row if isinstance(c, Bar) and c.full > 0]
    whole, eighths = divmod(round(8 * _BAR_WIDTH * min(1.0, *shares)) if shares else 0, 8)
    if not sys.stdout.encoding.lower().startswith("utf"):
        return "#" * whole
    return "█" * whole + _EIGHTHS[eighths].strip()


def _plain(value: object) -> object:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return _plain(value.tolist()) if hasattr(value, "tolist") else value
