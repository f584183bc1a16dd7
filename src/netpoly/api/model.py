"""The methods that networks and programs share."""

from __future__ import annotations

from netpoly.api.batch import Batch
from netpoly.api.learning import Learning
from netpoly.api.queries import Queries
from netpoly.api.reports import Reports


class Model(Queries, Batch, Learning, Reports):
    """A Network or a Program."""
