"""What is kept between jobs: a graph's structure, apart from the numbers of any one model."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from netpoly.arrays import IntArray
from netpoly.circuit import Job, Pass
from netpoly.circuit.executors import sliced
from netpoly.circuit.executors.sliced.standby import Standby
from netpoly.circuit.task import Entries
from netpoly.compile.bench import Bench
from netpoly.compile.part import Part
from netpoly.compile.plan import Stage
from netpoly.compile.restricted import fixed_states, roots_of
from netpoly.costs import FEW_PLAIN_ROWS
from netpoly.graph import Graph
from netpoly.graph.flatten import flatten
from netpoly.memo import Memo
from netpoly.settings import Settings

if TYPE_CHECKING:
    from netpoly.circuit.nodes import NodeCircuit


class Structure:
    """What graphs share that differ only in their parameters.

    Attributes:
        standbys: By kind of pass, the short way for a few rows, once one has gone the long way.
        jobs: How many have been run.
    """

    def __init__(self, graph: Graph, settings: Settings, order: IntArray | None) -> None:
        self.whole = Part(flatten(graph), len(graph.sizes), settings, order=order)
        self.parts: Memo[Part] = Memo()
        self.is_stored = order is not None
        self.standbys: dict[Pass, Standby] = {}
        self.jobs = 0


class Workshop:
    """A structure with one graph's numbers, and perhaps a node circuit of all of it."""

    def __init__(
        self, graph: Graph, settings: Settings, order: IntArray | None, nodes: NodeCircuit | None
    ) -> None:
        self.graph, self.settings, self.nodes = graph, settings, nodes
        key = settings, None if order is None else order.tobytes()
        self.structure: Structure = graph.derived.get(
            key, lambda: Structure(graph, settings, order)
        )
        self._entries: WeakKeyDictionary[Part, Entries] = WeakKeyDictionary()

    def bench(self, job: Job, stage: Stage) -> Bench:
        """Set a job up on the part of the model that a stage uses."""
        part = self._part(job, stage)
        if (entries := self._entries.get(part)) is None:
            entries = self._entries[part] = Entries(part.tables, self.graph.parameters)
        bench = Bench(
            part.translate(job), part, entries, self.settings, stage, self.graph.is_program
        )
        if stage == Stage.WHOLE and self.nodes is not None:
            suits = job.allows_folding or not self.nodes.folded
            bench.nodes = self.nodes if suits and not bench.late.any() else None
        return bench

    def is_plain(self, job: Job) -> bool:
        """Return whether a job is of the sort that a standby runs."""
        evidence, traits = job.evidence, job.traits
        most = 1 if job.can_tie else FEW_PLAIN_ROWS
        if len(evidence) > most or evidence.soft or job.parameters is not None or job.maximize:
            return False
        is_mpe = traits.picks and not traits.draws and len(job.targets) == len(self.graph.sizes)
        return is_mpe or not (traits.picks or traits.reads_slots)

    def stand_by(self, bench: Bench, budget: float) -> None:
        """Let later jobs go the short way that are like one which the sliced executor may run."""
        job, standbys, order = bench.job, self.structure.standbys, bench.order
        known = standbys.get(job.kind)
        is_model = self.is_plain(job) and len(job.evidence) == 1
        if is_model and not (known and (known.order is order or job.can_tie)):
            for kind in (job.kind,) if job.can_tie else (Pass.VALUE, Pass.MARGINALS):
                task = bench.task._replace(job=replace(job, kind=kind))
                standbys[kind] = sliced.EXECUTOR.standby(task, order, budget, bench.resources)

    def _part(self, job: Job, stage: Stage) -> Part:
        whole, named = self.structure.whole, len(self.graph.sizes)
        if stage == Stage.WHOLE or (stage == Stage.SHARED and not self.settings.simplify):
            return whole
        fixed, roots = fixed_states(job) if stage >= Stage.OWN else {}, roots_of(job)
        if not fixed and (roots is None or len(roots) == named):
            return whole
        return self.structure.parts.get(
            (None if roots is None else roots.tobytes(), tuple(fixed.items())),
            lambda: Part(whole.tables, named, self.settings, roots, fixed),
        )
