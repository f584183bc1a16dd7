"""For each route, executor and short way, a job that it does best, and what `auto` makes of it."""

from __future__ import annotations

import math
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial, partialmethod
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import netpoly
from benchmarks.growth.shapes import chain
from benchmarks.harness import Report, in_child
from benchmarks.networks import findings, network_files, sampled_rows
from netpoly.circuit.executors.sliced.standby import Standby
from netpoly.compile import choice
from netpoly.compile.preparation import prepare_kernels
from netpoly.compile.routes import bounding, tables
from netpoly.query import direct
from netpoly.query.shortcut import Shortcut

_LIMIT_SECONDS = 1.0
_REPEATS = 3

_TABLES = {"compiler": "elimination"}
_NO_SHORTCUT = {"netpoly.Model._shortcut": lambda *_: (None, None)}
_PLANNED = _NO_SHORTCUT | {"netpoly.compile.workshop.Workshop.stand_by": lambda *_: None}
_LOWERED = {"netpoly.query.direct._budgets": lambda *_: ()}

_WAYS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "auto": ({}, {}),
    "NumPy": (_TABLES | {"executor": "numpy"}, _PLANNED),
    "sparse": (_TABLES | {"executor": "sparse"}, _PLANNED),
    "scaled": (_TABLES | {"executor": "scaled"}, _PLANNED),
    "sliced": (_TABLES | {"executor": "sliced"}, _PLANNED),
    "nodes of a tape": (_TABLES | {"executor": "nodes"}, _PLANNED),
    "standby": (_TABLES, _NO_SHORTCUT),
    "shortcut": (_TABLES, {}),
    "tables": (_TABLES, {"netpoly.compile.choice.ROUTES": (tables.offer,)}),
    "conditioning": (_TABLES, {}),
    "jointree": ({"compiler": "jointree"}, {}),
    "bounding": ({}, {"netpoly.compile.choice.ROUTES": (bounding.offer,)}),
    "d-DNNF": ({"compiler": "ddnnf"}, {}),
    "diagrams": ({"compiler": "bdd"}, _LOWERED),
    "direct diagrams": ({"compiler": "bdd"}, {}),
    "MaxSAT": ({}, {"netpoly.Model.mpe": partialmethod(netpoly.Model.mpe, via="maxsat")}),
}
"""The settings that force each way, and what is replaced to keep the others out of it."""

_NAMES = {"numpy": "NumPy", "ddnnf": "d-DNNF", "bdd": "diagrams"}


class _Job(NamedTuple):
    """The first of the `ways` is the one that the job is for."""

    title: str
    model: netpoly.Model
    call: Callable[[Any], object]
    ways: tuple[str, ...]


def measure(data: Path, quick: bool) -> list[Report]:
    report = Report(
        "Routes",
        "Each way of computing, on a job that suits it: CPU seconds in Python on one thread, from "
        f"a model that has answered nothing, the least of {_REPEATS}. Kernels are loaded, except "
        f"in the first row. A dash means that every other way took over {_LIMIT_SECONDS:.0f} s or "
        "was refused. MaxSAT runs only when asked for. So do a jointree and the nodes of a tape, "
        "which are for teaching and win nowhere.",
        ("way", "job", "seconds", "best other way", "seconds", "`auto` chose", "seconds"),
    )
    for job in _jobs(data):
        repeats = 1 if quick else _REPEATS
        (own, _), *others = (_best(job, way, repeats) for way in job.ways)
        seconds, other = min(zip((seconds for seconds, _ in others), job.ways[1:], strict=True))
        auto, chosen = _best(job, "auto", repeats)
        rival = (other, seconds) if seconds < math.inf else (None, None)
        report.rows.append((job.ways[0], job.title, own, *rival, chosen, auto))
    return [report]


def _jobs(data: Path) -> Iterator[_Job]:
    """Yield the jobs. Kernels are loaded only after the first."""
    files = network_files(data)
    alarm, pigs, barley = (netpoly.load(files[name]) for name in ("alarm", "pigs", "barley"))
    infer, mpe = (lambda model: model.infer()), (lambda model: model.mpe())
    netpoly.load(files["asia"]).infer()  # imports are not timed
    yield _Job("alarm, a first question", alarm, infer, ("NumPy", "sliced", "d-DNNF"))
    prepare_kernels()

    def batch(network: netpoly.Network, rows: int) -> Callable[[Any], object]:
        frame = sampled_rows(network, rows, 0.3)
        return lambda model: model.infer_many(frame)

    def in_turn(model: netpoly.Model, **options: Any) -> None:
        for case in cases:
            model.infer("BP", case, **options)

    cases = findings(sampled_rows(alarm, 2000, 0.3).drop(columns="PAP"))
    others = "nodes of a tape", "d-DNNF"
    yield _Job("alarm, 40,000 rows", alarm, batch(alarm, 40_000), ("sparse", "sliced", *others))
    yield _Job("pigs, 500 rows", pigs, batch(pigs, 500), ("sliced", "sparse", *others))
    long = chain(4000)
    yield _Job("a chain of 4,000, 2,000 rows", long, batch(long, 2000), ("scaled", "sliced"))
    yield _Job("alarm, 2,000 questions", alarm, in_turn, ("shortcut", "standby", "sliced"))
    forced = partial(in_turn, do={"PAP": "LOW"})
    yield _Job("the same with `do`", alarm, forced, ("standby", "sliced", "sparse"))
    small = barley.configured(max_memory="16M")
    yield _Job("barley in 16 MiB", small, infer, ("conditioning", "tables", "d-DNNF"))

    protein = netpoly.load(data / "hard/protein/pdb1aac.uai.gz")
    yield _Job("MPE of the protein 1aac", protein, mpe, ("bounding", "tables", "MaxSAT", "d-DNNF"))
    plans = netpoly.load(data / "hard/uai2014-PR/logistics.a.cnf.uai.gz")
    yield _Job("marginals of logistics.a", plans, infer, ("d-DNNF", "tables", "diagrams"))
    game = netpoly.load(next(data.glob("programs/**/mastermind8_5_8.pl*")))
    others = "diagrams", "d-DNNF", "tables"
    yield _Job("a program of Mastermind", game, infer, ("direct diagrams", *others))
    yield _Job("1,000 of its worlds", game, lambda model: model.sample(1000), others)
    yield _Job("MPE of logistics.a", plans, mpe, ("MaxSAT", "bounding", "d-DNNF", "tables"))
    yield _Job("barley, 100 rows", barley, batch(barley, 100), ("jointree", "sliced"))


def _best(job: _Job, way: str, repeats: int) -> tuple[float, str]:
    """Return the least seconds of a way, infinite if it fails, and what gave most answers."""
    runs = []
    while len(runs) < repeats and (run := in_child(partial(_timed, job, way), 60)):
        runs.append(run)
    if not runs and way in ("auto", job.ways[0]):
        raise AssertionError(f"{way} gave no answer to: {job.title}")
    return min(runs, default=(math.inf, ""))


def _timed(job: _Job, way: str) -> tuple[float, str]:
    """It leaves the library changed, and so runs in a process of its own."""
    settings, replacements = _WAYS[way]
    for name, replacement in replacements.items():
        patch(name, replacement).start()
    answers, model = _counted_answers(), job.model.configured(threads=1, **settings)
    signal.setitimer(signal.ITIMER_PROF, 0 if way in ("auto", job.ways[0]) else _LIMIT_SECONDS)
    start = time.process_time()
    job.call(model)
    return time.process_time() - start, max(answers, key=answers.get, default="")


def _counted_answers() -> Counter[str]:
    """Return a tally that from now on counts the answers of each way."""
    answers: Counter[str] = Counter()

    def counted(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            result = function(*arguments)
            if result is not None and not np.isnan(getattr(result, "log_value", [0.0])[0]):
                answers[_NAMES.get(name, name)] += 1
            return result

        return call

    def offer(route: Callable[..., Any], situation: Any) -> Iterator[Any]:
        for attempt in route(situation):
            name = attempt.executor if attempt.route == "tables" else attempt.route
            yield attempt._replace(run=counted(name, attempt.run))

    choice.ROUTES = tuple(partial(offer, route) for route in choice.ROUTES)
    Standby.run = counted("standby", Standby.run)
    Shortcut.infer = counted("shortcut", Shortcut.infer)
    direct._Question.answer = counted("direct diagrams", direct._Question.answer)
    return answers
