"""Telling at a glance that a program's graph cannot be planned in the time that is left.

No clock stops a search for an order, and among hubs that gates join in all ways it is slow.
"""

from __future__ import annotations

import numpy as np

from netpoly import costs
from netpoly.anytime import time_left
from netpoly.arrays import int_array
from netpoly.errors import LimitExceeded
from netpoly.graph import Graph
from netpoly.graph.factors import scope_of


def require_plannable(graph: Graph) -> Graph:
    """Return a graph, or raise LimitExceeded if planning it may outlast the running clock."""
    scopes = list(map(scope_of, graph.factors))
    lengths = int_array(list(map(len, scopes)))
    members = int_array([variable for scope in scopes for variable in scope])
    is_hub = np.bincount(members) > costs.HUB_FACTORS
    hubs = np.bincount(np.repeat(np.arange(len(scopes)), lengths), is_hub[members], len(scopes))
    work = costs.TANGLED_WORK * int(lengths[hubs > 1].sum())
    if is_hub.sum() > costs.FEW_HUBS and work * costs.WORK_SECONDS > time_left():
        raise LimitExceeded("its gates are too tangled to be planned in time")
    return graph
