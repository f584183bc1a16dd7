"""Studying a model: its sensitivity, changing a table, and clicking on its page."""

from __future__ import annotations

import json
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import netpoly
from benchmarks.diagnosis import TARGETS
from benchmarks.harness import Report, timed
from benchmarks.networks import cases_at_leaves, findings, network_files, sampled_rows
from tests.report.browser import CHROMIUM, CLICKING, measured

_FINDINGS, _CLICKS = 5, 20
_TIMING = """
function measure(frame, index) {
  const page = open(frame);
  const time = (click) => {
    const start = performance.now();
    page.click(...click);
    frame.contentDocument.body.getBoundingClientRect();
    return performance.now() - start;
  };
  // Five clicks observe, withdraw, and end by observing.
  return CLICKS[index].map((click) => Array(5).fill(click).map(time));
}
"""

Loaders = dict[str, Callable[[], Any]]


def measure(data: Path, quick: bool) -> list[Report]:
    paths = {
        name: path for name, path in network_files(data).items() if name == "alarm" or not quick
    }
    every = {name: partial(netpoly.load, path, threads=1) for name, path in paths.items()}
    few = {name: load for name, load in every.items() if name in TARGETS}
    return [_sensitivity(every), _editing(few), *([_clicking(few)] if CHROMIUM else [])]


def _sensitivity(load: Loaders) -> Report:
    report = Report(
        "Sensitivity to every parameter",
        "CPU time of `sensitivity`, which gives all derivatives and here names the steepest ten, "
        "over that of one `infer` of all marginals with no evidence and `simplify=False`. Both "
        "run on the sliced executor, already planned.",
        ("network", "parameters", "sensitivity, ms", "inference, ms", "inferences"),
    )
    for name, loaded in load.items():
        network = loaded().configured(executor="sliced")
        [evidence] = findings(sampled_rows(network, 1, 0.1, seed=1))
        asked = next(variable for variable in network.variables if variable not in evidence)
        query = {asked: max(table := network.infer(asked, evidence)[asked], key=table.get)}
        plain, _ = timed(network.configured(simplify=False).infer, repeats=4)
        ours, _ = timed(
            lambda n=network, q=query, e=evidence: n.sensitivity(q, e).steepest(10), repeats=4
        )
        count = len(network.source.parameters) - 2
        report.rows.append((name, count, 1e3 * ours, 1e3 * plain, ours / plain))
    mean = statistics.geometric_mean(row[-1] for row in report.rows)
    report.rows.append(("geometric mean", None, None, None, mean))
    return report


def _editing(load: Loaders) -> Report:
    report = Report(
        "The first query after an edit",
        "CPU time of all marginals for one case, as the median of 50: on a network that has "
        "answered before, and on one that `with_table` has just made from it with new numbers. "
        "Each is timed right after such an edit.",
        ("network", "kept, µs", "first after the edit, µs", "times as long", "the edit, µs"),
    )
    for name, loaded in load.items():
        network, target, rng = loaded(), TARGETS[name], np.random.default_rng(0)
        [case], shape, rows = (
            cases_at_leaves(network, 1, _FINDINGS),
            network.table(target).shape,
            [],
        )
        for _ in range(50):
            table = rng.dirichlet(np.ones(shape[-1]), shape[:-1])
            network.infer(None, case)
            network.with_table(target, table)  # so that both queries find the same caches
            kept, _ = timed(partial(network.infer, None, case))
            editing, edited = timed(partial(network.with_table, target, table))
            rows.append((kept, timed(partial(edited.infer, None, case))[0], editing))
        kept, first, editing = (1e6 * np.median(rows, axis=0)).tolist()
        report.rows.append((name, kept, first, first / kept, editing))
    return report


def _clicking(load: Loaders) -> Report:
    report = Report(
        "Clicks on a page",
        "Wall time in headless Chromium from a click until the page is laid out again, with every "
        f"posterior new. Up to {_CLICKS} findings are entered in turn, each by five clicks that "
        "observe and withdraw it, once the browser has started. No peer has such a page.",
        ("network", "page, kB", "median, ms", "slowest, ms"),
    )
    pages, clicks = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name, loaded in load.items():
            network, path = loaded(), Path(folder) / "page.html"
            network.report(path, TARGETS[name])
            pages.append(path.read_text(encoding="utf-8"))
            [case] = cases_at_leaves(network, 1, _CLICKS)
            clicks.append([[test, network.states(test).index(s)] for test, s in case.items()])
        # The first round of pages runs while the browser is still starting, and is not counted.
        script = f"const CLICKS = {json.dumps(clicks * 2)};{CLICKING}{_TIMING}"
        rounds = measured(pages * 2, script, Path(folder))
    for name, page, times in zip(load, pages, rounds[len(pages) :], strict=True):
        figures = map(float, (np.median(times), np.max(times)))
        report.rows.append((name, len(page.encode()) // 1000, *figures))
    return report
