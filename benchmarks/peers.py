"""Posteriors by pyAgrum and pgmpy, and explanations by toulbar2, timed a case at a time."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pyagrum
import pytoulbar2

import netpoly
from benchmarks.harness import in_child, timed

with warnings.catch_warnings(action="ignore"):  # about its own deprecations
    from pgmpy.inference import VariableElimination

LIMIT = 3  # CPU seconds for a peer's first answer
_TRIAL_SECONDS = 0.05
_IMPOSSIBLE = 1e5  # a cost for toulbar2

Case = dict[str, str]
Answer = Callable[[Case], Any]


class Peer(NamedTuple):
    """A peer's CPU seconds a case, and its answers to the cases that it did."""

    seconds: float
    answers: list[Any]


def run_peer(make: Callable[[], Answer], cases: Sequence[Case], seconds: float) -> Peer | None:
    """Answer cases until they or the seconds run out. None if the peer fails, or passes its limit.

    The first case may build a junction tree, so it counts only if there is time for no other.
    """

    def run() -> Peer:
        answer, runs, spent = make(), [], 0.0
        while len(runs) < len(cases) and spent < seconds:
            runs.append(timed(partial(answer, cases[len(runs)]), clock=time.thread_time))
            spent += runs[-1][0] * (len(runs) > 1 or runs[0][0] > LIMIT / 6)
        times, answers = zip(*runs, strict=True)
        return Peer(fmean(times[1:] or times), list(answers))

    return in_child(run, LIMIT + round(seconds))


def pyagrum_posteriors(
    converted: object, cases: Sequence[Case], targets: list[str], seconds: float
) -> Peer | None:
    """Run the engine that wins a short trial, unless that trial was already long enough."""
    engines = (pyagrum.LazyPropagation, pyagrum.ShaferShenoyInference)
    makers = [partial(_pyagrum, engine, converted, targets) for engine in engines]
    trials = [(trial, make) for make in makers if (trial := run_peer(make, cases, _TRIAL_SECONDS))]
    if not trials:
        return None
    trial, make = min(trials, key=lambda pair: pair[0].seconds)
    is_enough = len(trial.answers) == len(cases) or trial.seconds > seconds
    return trial if is_enough else run_peer(make, cases, seconds) or trial


def _pyagrum(engine_class: type, converted: object, targets: list[str]) -> Answer:
    def new_engine() -> Any:
        engine = engine_class(converted)
        engine.setNumberOfThreads(1)
        if len(targets) == 1:
            engine.addTarget(targets[0])
        return engine

    kept = new_engine()

    def answer(case: Case) -> dict[str, np.ndarray]:
        engine = kept if case else new_engine()  # which would only repeat its last answer
        engine.setEvidence(case)
        engine.makeInference()
        return {name: engine.posterior(name).toarray() for name in targets if name not in case}

    return answer


def pyagrum_joint(converted: object, pair: list[str]) -> Answer:
    engine = pyagrum.LazyPropagation(converted)
    engine.setNumberOfThreads(1)
    engine.addJointTarget(set(pair))

    def answer(case: Case) -> np.ndarray:
        engine.setEvidence(case)
        return engine.jointPosterior(set(pair)).reorganize(pair[::-1]).toarray()

    return answer


def pgmpy_posteriors(network: netpoly.Network) -> Answer:
    engine = VariableElimination(network.to_pgmpy())
    return lambda case: {
        name: engine.query([name], case, show_progress=False).values
        for name in network.variables
        if name not in case
    }


def pgmpy_map(network: netpoly.Network, query: list[str]) -> Answer:
    return partial(VariableElimination(network.to_pgmpy()).map_query, query, show_progress=False)


def check_posteriors(network: netpoly.Network, cases: Sequence[Case], peer: Peer) -> None:
    """Raise an error unless netpoly gives the peer's answers."""
    ours = network.infer_many(list(cases[: len(peer.answers)]))
    for name in network.variables:
        if rows := [row for row, answer in enumerate(peer.answers) if name in answer]:
            theirs = [peer.answers[row][name] for row in rows]
            np.testing.assert_allclose(ours[name][rows], theirs, atol=1e-6, err_msg=name)


def toulbar2_explanations(network: netpoly.Network, cases: Sequence[Case], seconds: float) -> Peer:
    """Find the MPE's log-probability for some cases. Each loads the network, which is not timed."""
    numbers = {name: number for number, name in enumerate(network.variables)}
    with np.errstate(divide="ignore"):
        functions = [
            (
                [numbers[member] for member in (*network.parents(name), name)],
                np.minimum(-np.log(network.table(name)), _IMPOSSIBLE).ravel().tolist(),
            )
            for name in network.variables
        ]

    def load() -> pytoulbar2.CFN:
        problem = pytoulbar2.CFN(ubinit=_IMPOSSIBLE, resolution=7, verbose=-1)
        for name, number in numbers.items():
            problem.AddVariable(f"v{number}", range(len(network.states(name))))
        for scope, costs in functions:
            problem.AddFunction(scope, costs)
        return problem

    def solve(problem: pytoulbar2.CFN, case: Case) -> float:
        for name, state in case.items():
            problem.Assign(numbers[name], network.states(name).index(state))
        return -problem.Solve()[1]

    runs, end = [], time.process_time() + seconds
    while len(runs) < len(cases) and time.process_time() < end:
        runs.append(timed(partial(solve, load(), cases[len(runs)])))
    times, values = zip(*runs, strict=True)
    return Peer(fmean(times), list(values))
