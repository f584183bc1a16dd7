"""Influence diagrams beside pyAgrum, and decision programs beside ProbLog."""

from __future__ import annotations

import copy
import math
import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import netpoly
from benchmarks.harness import Report, in_child, timed
from benchmarks.networks import leaves_of, network_files
from benchmarks.races import Race, summary

_CPU_LIMIT = 30
_FILES = ("oil_wildcatter.bifxml", "car_buyer.net", "mildew3.net")
_NETWORKS = ("alarm", "insurance", "hepar2", "hailfinder", "win95pts", "pathfinder", "andes")
_METHOD = (
    "Time from a diagram in memory, or a program's text, to the best decisions and their expected "
    "utility, planning included; best of up to three. A bnlearn network becomes a diagram by three "
    "decisions in a row, each of which sees two more leaves. The pump is run or mended at each "
    "step, and its state is seen or only heard. The programs market to people in a ring (`viral`), "
    "or open sites along a road (`cover`). pyAgrum is ShaferShenoyLIMIDInference with no "
    "forgetting, and wins on diagrams of a few variables, where netpoly's time is all planning. "
    "ProbLog is `dtproblog` with its exhaustive search on SDDs, whose time doubles with each "
    "decision. The values must agree."
)


def measure(data: Path, quick: bool) -> list[Report]:
    return [summary("Decisions", _METHOD, [*_diagrams(data, quick), *_programs(quick)])]


def _diagrams(data: Path, quick: bool) -> Iterator[Race]:
    for job, name, diagram in _diagram_cases(data, quick):
        fresh = [netpoly.Network(copy.deepcopy(diagram.source), threads=1) for _ in range(3)]
        ours = min(timed(each.decide)[0] for each in fresh)
        theirs = _peer_seconds(partial(_pyagrum, diagram), diagram.decide().expected_utility)
        yield Race(job, "pyAgrum", name, ours, theirs)


def _peer_seconds(solve: Callable[[], tuple[float, float]], expected: float) -> float | None:
    if (found := in_child(solve, _CPU_LIMIT)) is None:
        return None
    if not math.isclose(found[1], expected, rel_tol=1e-6, abs_tol=1e-6):
        raise RuntimeError(f"the values differ: {expected} and the peer's {found[1]}")
    return found[0]


def _diagram_cases(data: Path, quick: bool) -> Iterator[tuple[str, str, Any]]:
    for name in _FILES:
        if (path := data / "diagrams" / name).exists():
            yield "textbook diagrams", path.stem, netpoly.load(path, threads=1)
    paths = network_files(data)
    for name in _NETWORKS[: 1 if quick else None]:
        if name in paths:
            diagram = _with_decisions(netpoly.load(paths[name], threads=1))
            yield "networks with three decisions", name, diagram
    for steps, is_seen in ((30, True), (7, False)):
        name = f"{'seen' if is_seen else 'heard'}, {steps} steps"
        yield "a pump over time", name, _pump(is_seen).unroll(steps)


def _with_decisions(network: Any) -> Any:
    rng, leaves = np.random.default_rng(0), leaves_of(network)
    seen = rng.permutation(leaves)[:6].reshape(3, 2).tolist()
    inner = rng.permutation([name for name in network.variables if name not in leaves])[:3]
    for number, (tests, cause) in enumerate(zip(seen, inner.tolist(), strict=True)):
        parents = [*tests, *[f"D{number - 1}"] * (number > 0)]
        network.add_decision(f"D{number}", ["a", "b", "c"], parents)
        values = rng.normal(0, 10, (3, len(network.states(cause))))
        network.add_utility(f"U{number}", values, [f"D{number}", cause])
    return network


def _pump(is_seen: bool) -> netpoly.Network:
    ageing = [[[0.8, 0.2], [0.95, 0.05]], [[0.05, 0.95], [0.9, 0.1]]]
    network = netpoly.Network(threads=1)
    network.add("Pump", ["good", "worn"], ageing, ["Pump[t-1]", "Act[t-1]"], initial=[0.5, 0.5])
    network.add("Noise", ["quiet", "loud"], [[0.9, 0.1], [0.25, 0.75]], "Pump")
    network.add_decision("Act", ["run", "mend"], "Pump" if is_seen else "Noise")
    return network.add_utility("Gain", [[10, 0], [2, -5]], ["Pump", "Act"])


def _pyagrum(diagram: netpoly.Network) -> tuple[float, float]:
    import pyagrum

    model = diagram.to_pyagrum()

    def solve() -> float:
        engine = pyagrum.ShaferShenoyLIMIDInference(model)
        engine.addNoForgettingAssumption(list(diagram.decisions))
        engine.makeInference()
        return float(engine.MEU()["mean"])

    pyagrum.setNumberOfThreads(1)
    return _best_of(solve, 3)


def _best_of(solve: Callable[[], float], repeats: int) -> tuple[float, float]:
    first = timed(solve, clock=time.thread_time)
    return first if first[0] > 1 else min(first, timed(solve, repeats - 1, time.thread_time))


def _programs(quick: bool) -> Iterator[Race]:
    sizes = ((_viral, 4), (_viral, 8), (_cover, 8), (_viral, 10), (_cover, 12))
    timed(partial(_decided, _viral(8)), 5)  # which loads the modules and kernels
    for make, size in sizes[: 2 if quick else None]:
        name, text = f"{make.__name__.lstrip('_')} {size}", make(size)
        ours, value = timed(partial(_decided, text), 2)
        theirs = _peer_seconds(partial(_problog, text), value)
        yield Race("programs of 4 to 12 decisions", "ProbLog", name, ours, theirs)


def _viral(people: int) -> str:
    rng = random.Random(0)
    pairs = {(i, (i + 1) % people) for i in range(people)}
    pairs |= {tuple(rng.sample(range(people), 2)) for _ in range(people // 2)}  # type: ignore[misc]
    lines = [f"person({i})." for i in range(people)]
    lines += [f"trusts({a},{b}). trusts({b},{a})." for a, b in sorted(pairs)]
    return (
        "\n".join(lines)
        + """
        ?::marketed(P) :- person(P).
        0.2::by_marketing(_). 0.3::by_trust(_,_).
        buys(X) :- marketed(X), by_marketing(X).
        buys(X) :- trusts(X,Y), buys(Y), by_trust(X,Y).
        utility(buys(P), 5) :- person(P).
        utility(marketed(P), -2) :- person(P).
    """
    )


def _cover(sites: int) -> str:
    return f"""
        site(N) :- between(1, {sites}, N).
        ?::open(N) :- site(N).
        0.7::reaches(_,_).
        served(N) :- between(-1, 1, D), M is N + D, open(M), reaches(M, N).
        utility(open(N), -1.2) :- site(N).
        utility(served(N), 1) :- site(N).
    """


def _decided(text: str) -> float:
    return netpoly.Program(text, threads=1).decide().expected_utility


def _problog(text: str) -> tuple[float, float]:
    from problog.program import PrologString
    from problog.tasks.dtproblog import dtproblog

    def solve() -> float:
        return float(dtproblog(PrologString(text), search="exhaustive", koption="sdd")[1])

    return _best_of(solve, 2)
