"""The likeliest state of one variable in each row of a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.errors import check_choice, listed, warn
from netpoly.files import PathLike
from netpoly.graph import Source
from netpoly.query.batch import (
    Columnwise,
    Tally,
    case_batches,
    note_ignored,
    row_marginals,
    table_marginals,
)
from netpoly.query.case import Case
from netpoly.rows import CaseTable, Column, Rows, make_frame, open_table, writing_table
from netpoly.rows.cells import values_of
from netpoly.rows.columns import EMPTY, Values
from netpoly.rows.frames import make_series
from netpoly.rows.table import Reading
from netpoly.rows.writing import holds_types

Unknown: TypeAlias = Literal["error", "missing"]
"""What to make of a cell that is no state of its variable."""


def reading(unknown: str, withheld: str | None = None, keep: Sequence[str] = ()) -> Reading:
    """Return how to read the rows that are to be predicted."""
    check_choice("value of unknown", unknown, get_args(Unknown))
    advice = "--unknown missing treats such cells as missing"
    return Reading(withheld, keep, unknown == "missing", advice)


def open_cases(
    source: Source, rows: Rows, target: str, unknown: str, keep: Sequence[str]
) -> CaseTable:
    """Open a table, of which the target's own column is not read."""
    name = source.resolve(target)
    table = open_table(
        rows, source.vocabulary(), asked=[name], reading=reading(unknown, name, keep)
    )
    if table is not rows:
        note_ignored(table)
    return table


def note_unknown(table: CaseTable) -> None:
    """Say how many cells were no states, and so counted as missing."""
    if table.unknown:
        where = listed([f"{count:,} in {name!r}" for name, count in table.unknown.most_common()])
        warn(f"values that the model does not know count as missing: {where}")


def _labels(case: Case, table: CaseTable) -> Sequence[object] | None:
    """Return the target's states as the numbers or booleans that they were, if they were such."""
    return values_of(case.lowered.states(case.query[0]), table.withheld_value())


def _predicted_columns(
    case: Case, posteriors: FloatArray, labels: Sequence[object] | None
) -> dict[str, Values]:
    """Return the likeliest state of each row, and a column for each state's probability."""
    [name] = case.query
    states = case.lowered.states(name)
    likeliest = np.where(np.isnan(posteriors[:, 0]), EMPTY, posteriors.argmax(axis=1))
    headers = [f"{name}={state}" for state in states]
    chances = dict(zip(headers, np.ascontiguousarray(posteriors.T), strict=True))
    if labels is None:
        return {name: Column(states, likeliest), **chances}
    from netpoly.rows.arrow import labelled

    return {name: labelled(labels, likeliest), **chances}


def predictions(case: Case, table: CaseTable, probabilities: bool) -> Any:
    """Return the likeliest states as a series like the table, or a frame with the probabilities."""
    log_evidence, posteriors = table_marginals(case, table)
    note_unknown(table)
    if (tally := Tally.of(log_evidence)).first_impossible is not None:
        first = table.position(tally.first_impossible)
        warn(f"impossible rows have no prediction: {tally.impossible:,}, the first at {first}")
    columns = _predicted_columns(case, posteriors, _labels(case, table))
    if probabilities:
        return make_frame(columns, table.like)
    return make_series(case.query[0], columns[case.query[0]], table.like)


def write_predictions(case: Case, table: CaseTable, path: PathLike | None) -> Tally:
    """Stream a table through the circuit, and write the kept columns and the predictions."""
    labels = _labels(case, table) if holds_types(path) else None
    batches, tally = _batches(case, table, labels), Tally()
    first = next(batches)
    with writing_table(path, list(first[1])) as write:
        for log_evidence, columns in chain([first], batches):
            write(list(columns.values()))
            tally = tally.followed_by(Tally.of(log_evidence))
    note_unknown(table)
    return tally


def _batches(
    case: Case, table: CaseTable, labels: Sequence[object] | None
) -> Iterator[tuple[FloatArray, dict[str, Values]]]:
    for batch in case_batches(case, table, Columnwise(case)):
        log_evidence, posteriors = row_marginals(case, batch.evidence)
        new = _predicted_columns(case, posteriors, labels)
        kept = {f"{name}_actual" if name in new else name: c for name, c in batch.others.items()}
        yield log_evidence, {**kept, **new}
        case.circuits.settings.progress("table", batch.done, 1.0)
