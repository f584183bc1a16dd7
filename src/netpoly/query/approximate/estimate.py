"""The result of `infer(..., approximate=True)`."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from netpoly.query.approximate.intervals import CONFIDENCE, Bracket
from netpoly.query.names import ByName
from netpoly.query.posterior import Posterior, StateColumns
from netpoly.query.tabular import Listing


class Estimate(Posterior):
    """A `Posterior` whose `marginals` and `log_evidence` are estimates, unless it is `exact`.

    Attributes:
        exact: Whether an exact answer fitted the time and memory. All bounds are then the values.
        confidence: The least probability that all bounds hold together: 1 if exact, else 0.999.
        log_evidence_bounds: The least and the most that the log-probability of the evidence is.
        bounds: The same for each state's probability, as `bounds["X"]["x"]`.
        draws: How many independent draws were made.
        effective_draws: About how many draws from the posterior itself would tell as much.
        interrupted: Whether Ctrl-C came before the time limit.

    >>> from netpoly import Program
    >>> result = Program("0.25::rain.").infer("rain", approximate=True)
    >>> result.exact, result.bounds["rain"][True]
    (True, (0.25, 0.25))
    """

    headline = ("exact", "confidence", "log_evidence", "log_evidence_low", "log_evidence_high")

    def __init__(
        self, states: ByName[tuple[str, ...]], found: Bracket, interrupted: bool = False
    ) -> None:
        super().__init__(StateColumns(states), found.values, found.log_evidence)
        self._lows, self._highs = found.lows, found.highs
        self.exact, self.confidence = found.is_exact, 1.0 if found.is_exact else CONFIDENCE
        self.log_evidence_low, self.log_evidence_high = found.log_low, found.log_high
        self.log_evidence_bounds = found.log_low, found.log_high
        self.draws, self.effective_draws = found.draws, found.effective_draws
        self.interrupted = interrupted

    @cached_property
    def bounds(self) -> dict[str, dict[str, tuple[float, float]]]:
        """The least and the most that each probability is, made when it is first read."""
        states, ends = self._columns.states, iter(self._ends())
        tables = (ByName(zip(names, ends, strict=False)) for names in states.values())
        return ByName(zip(states, tables, strict=True), states.spell)

    def __repr__(self) -> str:
        return (
            f"Estimate(exact={self.exact}, marginals={self.marginals!r}, log_evidence="
            f"{self.log_evidence!r}, log_evidence_bounds={self.log_evidence_bounds!r})"
        )

    def listing(self) -> Listing:
        """Return each state's `estimate` with its bounds, `low` and `high`."""
        rows = zip(super().listing().rows, self._ends(), strict=True)
        columns = ("variable", "state", "estimate", "low", "high")
        return Listing(columns, [(*row, *ends) for row, ends in rows])

    def to_dict(self) -> dict[str, Any]:
        """Return what `netpoly infer --approximate --json` prints."""
        bounds = {
            name: {state: list(ends) for state, ends in table.items()}
            for name, table in self.bounds.items()
        }
        return super().to_dict() | {
            "exact": self.exact,
            "confidence": self.confidence,
            "log_evidence_bounds": list(self.log_evidence_bounds),
            "bounds": bounds,
            "draws": self.draws,
            "effective_draws": self.effective_draws,
        }

    def _ends(self) -> list[tuple[float, float]]:
        return list(zip(self._lows.tolist(), self._highs.tolist(), strict=True))
