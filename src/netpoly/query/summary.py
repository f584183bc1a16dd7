"""A model's size, and the plan for its marginals."""

from __future__ import annotations

import math

from netpoly.circuit import Job, Pass
from netpoly.graph import ONE
from netpoly.query.case import Case


def summary(case: Case) -> dict[str, object]:
    """Return the facts that `netpoly info` shows. A figure too large to work out is infinite."""
    graph, settings = case.lowered.graph, case.circuit.settings
    plan = case.circuit.plan(Job(Pass.MARGINALS, case.evidence, case.variables(case.query)))
    return {
        "variables": len(graph.sizes) - len(case.lowered.auxiliary),
        "factors": len(graph.factors),
        "parameters": len(graph.parameters) - ONE - 1,
        "width": plan.width,
        "largest_table": _whole(plan.largest_table),
        "work": _whole(plan.cutset.work if plan.cutset else plan.work),
        "memory": _whole(plan.cutset.memory if plan.cutset else plan.memory),
        "max_memory": settings.memory_budget,
        "compiler": settings.compiler,
        "route": plan.route,
        "reason": plan.reason(),
    }


def _whole(number: float) -> float:
    return int(number) if number < math.inf else number
