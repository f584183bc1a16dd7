"""Gradients of the log-likelihood of rows in the parameters, for an outside optimiser."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netpoly.arrays import FloatArray, IntArray
from netpoly.circuit import Job, Pass
from netpoly.errors import InputError, wrong_kind
from netpoly.graph import FIRST_SLOT, Lowered
from netpoly.learn.likelihood.expectation import e_step
from netpoly.query.batch import case_batches
from netpoly.query.case import Case, with_case
from netpoly.query.sensitivity import parameter_label
from netpoly.query.tabular import Listing, Tabular
from netpoly.rows import CaseTable


@dataclass(frozen=True, eq=False)
class Gradients(Tabular):
    """Derivatives of ln Pr(row), each in one parameter with all others held still.

    Attributes:
        log_likelihood: Of each row. An impossible row has minus infinity, and no gradient.
        total: Shape (parameters,): the sum over the possible rows.
        rows: Shape (rows, parameters), NaN in an impossible row; None unless asked for.
        values: The parameters at which they were taken.

    >>> from netpoly import Program
    >>> found = Program("0.25::a.").gradients([{"a": True}])
    >>> found.parameters[1]["head"], found.total.round(3).tolist()
    ('a', [0.0, 4.0])
    """

    log_likelihood: FloatArray
    total: FloatArray
    rows: FloatArray | None
    values: FloatArray
    lowered: Lowered = field(repr=False)

    @property
    def distributions(self) -> IntArray:
        """Where each run of parameters that sums to one starts, and where the last one ends."""
        return self.lowered.graph.distributions - FIRST_SLOT

    @cached_property
    def parameters(self) -> list[dict[str, object] | None]:
        """What each parameter is; None for one such as a clause's chance of choosing no head."""
        return [self.lowered.describe_parameter(FIRST_SLOT + i) for i in range(len(self.values))]

    def listing(self) -> Listing:
        entries = zip(self.parameters, self.values.tolist(), self.total.tolist(), strict=True)
        rows = [(parameter_label(entry), *numbers) for entry, *numbers in entries if entry]
        return Listing(("parameter", "value", "gradient"), rows)

    def to_dict(self) -> dict[str, Any]:
        """Return `parameters`, and as lists the other attributes that have a value."""
        keys = ("log_likelihood", "total", "rows", "values", "distributions")
        arrays = {key: array.tolist() for key in keys if (array := getattr(self, key)) is not None}
        return {**arrays, "parameters": self.parameters}


def gradients(
    case: Case, table: CaseTable, values: ArrayLike | None = None, by_row: bool = False
) -> Gradients:
    """Differentiate at the model's own parameters, or at `values`, which need not be normalised."""
    own = case.lowered.graph.parameters
    replaced = None if values is None else np.concatenate([own[:FIRST_SLOT], _checked(values, own)])
    parameters = own if replaced is None else replaced
    # A count is its parameter times the derivative, so it tells nothing where that may vanish.
    by_counts = not by_row and bool((parameters[FIRST_SLOT:] > 1e-100).all())
    kind = Pass.COUNTS if by_counts else Pass.DERIVATIVES
    total = np.zeros(len(parameters) - FIRST_SLOT)
    logs, rows = [np.empty(0)], [np.empty((0, len(total)))]
    for batch in (with_case(case, b.evidence) for b in case_batches(case, table, case.lowered)):
        if by_row:
            count = sum(map(len, logs)) + len(batch)
            needs = f"gradients for each of {count:,} rows need"
            case.circuits.settings.require_memory(2 * 8 * count * len(total), needs)
        for _, result in e_step(case.circuit, Job(kind, batch, parameters=replaced), len(own)):
            logs.append(result.log_value)
            if by_counts:
                total += result.parameters[FIRST_SLOT:] / parameters[FIRST_SLOT:]
                continue
            with np.errstate(over="ignore"):
                slopes = np.exp(result.parameters[:, FIRST_SLOT:])
            total += slopes[result.log_value > -np.inf].sum(axis=0)
            rows += [slopes] if by_row else []
    each = np.concatenate(rows) if by_row else None
    return Gradients(
        np.concatenate(logs), total, each, parameters[FIRST_SLOT:].copy(), case.lowered
    )


def _checked(values: ArrayLike, own: FloatArray) -> FloatArray:
    try:
        vector = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise wrong_kind("values", "a number for each parameter", values) from None
    if vector.shape != own[FIRST_SLOT:].shape:
        raise InputError(
            f"expected {len(own) - FIRST_SLOT} parameters, got the shape {vector.shape}"
        )
    if not (np.isfinite(vector) & (vector >= 0)).all():
        raise InputError("parameters must be finite and not negative")
    return vector
