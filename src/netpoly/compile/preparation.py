"""Compiles every kernel now, rather than when a job first needs it."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from netpoly.arrays import int_array
from netpoly.circuit import Job, Pass
from netpoly.cnf.formula import Cnf
from netpoly.compile.ddnnf.counting import count_models
from netpoly.compile.planner import PlannedCircuit
from netpoly.graph import Choice, Evidence, Gate, Graph, Literal, Table
from netpoly.native.machine_code import always_compiled
from netpoly.settings import Settings

_CAUSES = 5  # enough for the gate to be split, which takes an elimination order
_CLIQUE = 30


def prepare_kernels() -> None:
    """Run a tiny model on every route, with its kernels compiled and cached."""
    causes = [Choice(cause, (2, 3)) for cause in range(_CAUSES)]
    effect = Gate(_CAUSES, tuple(Literal(cause, (0, 1)) for cause in range(_CAUSES)))
    parameters = np.array([0.0, 1.0, 0.75, 0.25])
    graph = Graph(np.full(_CAUSES + 1, 2), (*causes, effect), parameters, int_array([2, 4]))
    with always_compiled():
        count_models(Cnf.of(2, [[1, 2]]))
        programs = Settings(executor="sparse"), Settings(executor="scaled")
        for settings in (*programs, Settings("ddnnf"), Settings("bdd")):
            circuit = PlannedCircuit(graph, settings)
            for kind in (Pass.MARGINALS, Pass.COUNTS, Pass.ASSIGNMENT):
                circuit.run(Job(kind, Evidence.single({_CAUSES: 1}), np.arange(_CAUSES)))
        _prepare_bounding()


def _prepare_bounding() -> None:
    """Search a little for a cut of a complete graph, which no one method settles at once."""
    slots = int_array([[2, 3], [3, 2]])
    factors = [Table(pair, slots, conditional=False) for pair in combinations(range(_CLIQUE), 2)]
    graph = Graph(np.full(_CLIQUE, 2), tuple(factors), np.array([0, 1, 0.5, 1]), int_array())
    job = Job(Pass.ASSIGNMENT, Evidence.single(), np.arange(_CLIQUE))
    PlannedCircuit(graph).bounding(job).prove(3e7)
