"""The methods that networks and programs share."""

from __future__ import annotations

from netpoly.api.batch import Batch
from netpoly.api.learning import Learning
from netpoly.api.queries import Queries
from netpoly.api.reports import Reports
from netpoly.query.summary import summary


class Model(Queries, Batch, Learning, Reports):
    """A Network or a Program."""

    def info(self) -> dict[str, object]:
        """Return the model's size, and the plan for its marginals. Nothing large is allocated."""
        return summary(self.case())
