"""What `discover` returns for a program."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from netpoly.learn.options import Outcome, Step
from netpoly.learn.results import Fit
from netpoly.learn.rules.search import Search
from netpoly.learn.rules.trials import Fitted
from netpoly.learn.task import Summary

Program = TypeVar("Program")


class Rules(Fit[Program]):
    """Clauses that were found in mega-examples. It has all that a `Fit` has, and its `model`.

    Attributes:
        clauses: The learned clauses, in cplint's syntax.
        iterations: The levels of the beams that were searched.

    >>> import netpoly
    >>> text = ":- sc. output(wet/0). input_cw(rain/0). modeh(*,wet). modeb(*,rain). "
    >>> text += "".join(f"rain({n}). wet({n}). neg(wet({n + 9})). " for n in range(9))
    >>> netpoly.discover(netpoly.Program(text)).clauses
    ['wet:0.947368 :- rain.']
    """

    def __init__(self, search: Search, best: Fitted, read: Callable[[str], Program]) -> None:
        task, examples = search.task(best.clauses, best.objective), search.examples
        summary = Summary(
            objective=best.objective,
            examples=len(examples.labelled),
            hidden=search.hidden(best.clauses),
            details=examples.details(best.underivable),
            notes=[*examples.notes, *search.notes()],
        )
        values = task.parameters().values
        outcome = Outcome(
            values,
            best.log_likelihood,
            "em",
            search.levels,
            not search.interrupted,
            [Step(search.levels, best.log_likelihood)],
            np.zeros(len(values), dtype=np.bool_),
            search.interrupted,
        )
        text = search.writer.program(best.clauses)
        super().__init__(task, summary, outcome, len(examples.labelled), lambda _: read(text))
        self.clauses = [search.writer.clause(*each) for each in best.clauses.items()]

    def __repr__(self) -> str:
        return f"<Rules: {len(self.clauses)} clauses, log-likelihood {self.log_likelihood:.6g}>"

    def to_dict(self) -> dict[str, Any]:
        """Return what `netpoly discover --json` prints."""
        return {"clauses": self.clauses, **super().to_dict()}
