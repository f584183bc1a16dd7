"""The choice of a plan. Nothing here or in a route's `offer` reads or changes any other state."""

from __future__ import annotations

from netpoly import costs
from netpoly.circuit import Job
from netpoly.compile.plan import Plan, Record, Shapes, Situation, Stage
from netpoly.compile.routes import bdd, boolean, bounding, conditioning, tables
from netpoly.settings import Settings

ROUTES = (tables.offer, bounding.offer, bdd.offer, boolean.offer, conditioning.offer)
"""Each yields the attempts that it would make in a situation. The earlier route wins a tie."""


def choose(job: Job, shapes: Shapes, settings: Settings, record: Record) -> Plan:
    """Return every route's attempts at a job, the quickest first."""
    if record.stage == Stage.THOROUGH and not (shapes.is_logical or shapes.is_boundable):
        return Plan(())  # its first search was thorough already
    situation = Situation(job, shapes, settings, record)
    offers = [attempt for offer in ROUTES for attempt in offer(situation)]
    return Plan(tuple(sorted(offers, key=lambda attempt: attempt.seconds)))


def stages(job: Job, settings: Settings, record: Record, is_stored: bool) -> list[Stage]:
    """Return the stages through which a job goes.

    Args:
        is_stored: Whether the whole model's order came with it.
    """
    is_single = len(job.evidence) == 1
    if settings.compiler == "ddnnf":
        is_due = record.jobs >= costs.JOBS_TO_COMPILE_WHOLE and settings.simplify
        is_whole = is_due and job.allows_folding and not job.traits.draws
    elif settings.compiler == "bdd":
        is_whole = False
    else:  # a kernel prunes and slices a single row faster than Python could
        is_planned = is_stored or record.jobs > 1 or job.can_tie
        is_whole = is_single and is_planned and tables.can_shrink(job, settings, record)
    return [
        *[Stage.WHOLE] * (is_whole or record.has_nodes),
        *[Stage.SHARED] * (not is_single or not settings.simplify),
        Stage.OWN,
        Stage.THOROUGH,
    ]
