"""The circuit that a model keeps. It plans for each job, and reuses what it planned before."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from netpoly.arrays import FloatArray, IntArray, int_array
from netpoly.circuit import Job, Pass, Result
from netpoly.circuit.checks import check_job
from netpoly.circuit.tape import Tape
from netpoly.circuit.task import SAFE_WEIGHT, blank_result
from netpoly.compile.course import Course, Past
from netpoly.compile.plan import Demand, Plan, Stage
from netpoly.compile.routes.boolean import node_circuit
from netpoly.compile.routes.bounding import Bounding
from netpoly.compile.workshop import Workshop
from netpoly.errors import LimitExceeded
from netpoly.graph import Evidence, Graph
from netpoly.graph.tables import Tables
from netpoly.settings import Settings

if TYPE_CHECKING:
    from netpoly.circuit.executors.sliced.standby import Standby
    from netpoly.circuit.nodes import NodeCircuit
    from netpoly.compile.node_list import NodeList


class PlannedCircuit:
    """Runs any job on a graph, by whichever route and executor should end soonest.

    Args:
        order: An elimination order of `tables`, to use in place of a search.
        nodes: A circuit for all of `tables`, to use in place of compiling one.

    Attributes:
        pasts: By digest, how the jobs that can tie were first planned, while that could change.
            Circuits of one model share it, since they come and go.
    """

    def __init__(
        self,
        graph: Graph,
        settings: Settings | None = None,
        order: IntArray | None = None,
        nodes: NodeCircuit | None = None,
    ) -> None:
        self.graph = graph
        self.settings = settings or Settings()
        self._order = order
        self._nodes = nodes if self.settings.compiler in ("auto", "ddnnf") else None
        self.pasts: dict[int, Past] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the executors out of a copy or a pickle: they hold addresses of this process."""
        return type(self), (self.graph, self.settings, self._order, self._nodes)

    def run(self, job: Job, bounding: Bounding | None = None, spent: float = 0.0) -> Result:
        """Make a pass, or raise LimitExceeded before allocating more than the memory budget.

        Args:
            bounding: The job's own, in which the best so far is left if the pass is cut short.
            spent: The work that its question has taken so far, which a hopeless one cannot repeat.
        """
        sizes, slots = self.graph.sizes, len(self.graph.parameters)
        check_job(job, sizes, slots)
        if len(job.evidence) == 0:
            return blank_result(job, sizes, slots)
        if job.kind == Pass.MARGINALS and not len(job.targets):  # which can free its tensors
            log_value = self.run(replace(job, kind=Pass.VALUE), spent=spent).log_value
            return Result(log_value, np.empty((len(log_value), 0)))
        if job.traits.is_summed and job.weights is not None and (unit := _unit(job.weights)) != 1:
            found = self.run(replace(job, weights=job.weights / unit), spent=spent)
            return replace(found, states=unit * found.states, parameters=unit * found.parameters)
        standby = self.standbys.get(job.kind)
        if standby and self._workshop.is_plain(job):
            is_as_ever = not (self.pasts and job.can_tie and job.digest() in self.pasts)
            if is_as_ever and (result := standby.run(job, self.graph.parameters)):
                return result
        course = self._course(job, spent)
        self._workshop.structure.jobs += 1
        course.bounding = bounding
        return course.run(job)

    def bounding(self, job: Job, projects: bool = False) -> Bounding:
        """Return a new search for the assignment of a job of one row."""
        return Bounding(job, lambda: self._workshop.bench(job, Stage.OWN), projects)

    def within(self, work: float) -> PlannedCircuit:
        """Return the same circuit with at most about this work for a pass."""
        if work >= self.settings.max_work:
            return self
        rounded = 2.0 ** (math.floor(2 * math.log2(work)) / 2)  # so that like limits share plans
        settings = replace(self.settings, max_work=rounded)
        twin = PlannedCircuit(self.graph, settings, self._order, self._nodes)
        twin.pasts = self.pasts
        return twin

    def plan(self, job: Job | None = None) -> Plan:
        """Return the plan that `run` would follow next; by default, for all marginals."""
        job = job or self._any_marginals
        course = self._course(job)
        for stage in course.stages[:-1]:
            plan = course.plan(self._workshop.bench(job, stage))
            if plan.expected or len(job.evidence) > 1:
                break
        return plan

    def demand(self, job: Job | None = None) -> Demand:
        """Return what a job's first row asks of tables; by default, that of all marginals."""
        job = job or self._any_marginals
        stage = Stage.OWN if len(job.evidence) == 1 else Stage.SHARED
        return self._workshop.bench(job, stage).demand

    def work(self, job: Job) -> float:
        """Return the multiply-adds of one row by tables, or infinity if they do not fit."""
        return self.demand(job).work_within(self.settings)

    def tape(self, job: Job) -> Tape:
        """Return a tape with no indicators whose value is that of a job of one row.

        Its tables are pruned and sliced by the hard evidence. The tape's own `indicators` are
        empty, so soft evidence is the caller's to put in the graph.
        """
        bench = self._workshop.bench(job, Stage.OWN)
        tape = bench.order.tape(int_array(), bench.task.maximized)
        return replace(tape, tables=replace(tape.tables, parameters=self.graph.parameters))

    def state_bounds(self, job: Job) -> FloatArray:
        """Return a log bound on a job's MAP with each state of its targets, all unobserved."""
        from netpoly.circuit.mixed_pass import state_bounds

        bench = self._workshop.bench(job, Stage.OWN)
        task, evidence = bench.task, bench.job.evidence
        read = [*task.job.targets.tolist(), *evidence.variables.tolist(), *evidence.soft]
        self.settings.require_memory(40 * bench.order.shape.work, "bounds on all states need")
        return state_bounds(
            bench.order.tape(int_array([*dict.fromkeys(read)]), task.maximized), task
        )

    def node_list(self, observable: IntArray, most_terms: int) -> NodeList:
        """Return the sums of products that give the value at any evidence on some variables."""
        from netpoly.compile.node_list import node_list

        job = Job(Pass.VALUE, Evidence(observable, np.zeros((1, len(observable)), np.int16)))
        return node_list(self._workshop.bench(job, Stage.SHARED), most_terms)

    @cached_property
    def standbys(self) -> dict[Pass, Standby]:
        """By kind of pass, the short way for single rows. It is filled in as they become ready."""
        return self._workshop.structure.standbys

    @cached_property
    def tables(self) -> Tables:
        """The whole graph, flattened."""
        return replace(self._workshop.structure.whole.tables, parameters=self.graph.parameters)

    @property
    def order(self) -> IntArray:
        """The elimination order of all of `tables`, to store."""
        return self._workshop.bench(self._any_marginals, Stage.WHOLE).order.variables

    def nodes(self, usual: Job | None = None) -> NodeCircuit | None:
        """Return the d-DNNF circuit of all of `tables`, to store; None if another route serves.

        Args:
            usual: A program's own question. Saving then costs about what answering that does.

        Raises:
            LimitExceeded: No route fits.
        """
        bench = self._workshop.bench(self._any_marginals, Stage.OWN)
        if self._nodes is not None or self.settings.compiler == "ddnnf":
            return self._nodes or node_circuit(bench, math.inf)
        if self.settings.compiler == "bdd" or bench.demand.work_within(self.settings) < math.inf:
            return None
        if usual is not None:
            (course := self._course(usual)).run(usual)
            with suppress(LimitExceeded):
                if (winner := course.winner) and winner.route in ("ddnnf", "bdd"):
                    return node_circuit(bench, winner.budget)
            return None
        if not bench.is_logical:
            raise LimitExceeded(bench.demand.refusal(self.settings))
        return node_circuit(bench, math.inf)

    @cached_property
    def _workshop(self) -> Workshop:
        return Workshop(self.graph, self.settings, self._order, self._nodes)

    @property
    def _any_marginals(self) -> Job:
        return Job(Pass.MARGINALS, Evidence.single(), np.arange(len(self.graph.sizes)))

    def _course(self, job: Job, spent: float = 0.0) -> Course:
        """A job that can tie takes the course that it took at first, to get the same answer."""
        if not job.can_tie:
            return Course(self._workshop, job, spent=spent)
        course = Course(self._workshop, job, self.pasts.get(digest := job.digest()))
        if not course.is_settled(job):
            self.pasts[digest] = course.past
        return course


def _unit(weights: FloatArray) -> float:
    """Return what to divide weights by, so that one over its row's value is still in range."""
    largest = float(weights.max())
    return largest if 0 < largest < 1 / SAFE_WEIGHT or SAFE_WEIGHT < largest < math.inf else 1.0
