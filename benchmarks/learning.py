"""The speed of learning parameters, beside pyAgrum, hand-written NumPy and ProbLog."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum
from threadpoolctl import threadpool_limits

import netpoly
from benchmarks.harness import NETPOLY, Report, run_process, timed
from benchmarks.networks import network_files, sampled_rows
from benchmarks.races import Race, summary

_OBSERVED = 0.7
_ROWS = 10_000
_PASSES = 50
_PROBLOG_LIMIT = 20  # CPU seconds

_OFFICE = """
0.3::stress(P) :- person(P).
0.4::influences(P,Q) :- friend(P,Q).
0.2::smokes(P) :- person(P).
0.7::smokes(P) :- stress(P).
0.8::smokes(P) :- friend(Q,P), influences(Q,P), smokes(Q).
0.1::coughs(P) :- person(P).
0.6::coughs(P) :- smokes(P).
person(1). person(2). person(3). person(4). person(5).
friend(1,2). friend(2,3). friend(1,4). friend(3,5). friend(4,5).
"""
_METHOD = (
    f"EM's time is that of a row in one pass, from a whole `fit` of {_ROWS:,} rows, with reading "
    f"and planning. On alarm it makes {_PASSES} passes with 30% of the cells missing, and pyAgrum "
    "makes five on the first 200 rows. The tree has 30 hidden variables, each with an observed "
    "child, and gets ten passes. NumPy is its E-step written out as matrix products. "
    "The program has 7 learnable clauses and 1,000 examples of 15 "
    "atoms, 70% observed, and is timed as a whole process. `problog lfi` compiles to d-DNNF here: "
    "with SDDs its iterations are faster, but it takes 10 MB an example."
)


def measure(data: Path, quick: bool) -> list[Report]:
    races = chain(_beside_pyagrum(data, quick), _beside_numpy(quick), _beside_problog(quick))
    return [summary("Learning parameters", _METHOD, races)]


def _pyagrum_seconds(network: netpoly.Network, frame: pd.DataFrame, passes: int) -> float:
    converted = network.to_pyagrum()
    learner = pyagrum.BNLearner(frame.astype(object).fillna("?"), converted, ["?"])
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(1e-6)
    learner.useEMWithDiffCriterion(1e-300)
    learner.EMsetMaxIter(passes)
    seconds, _ = timed(lambda: learner.learnParameters(converted.dag()))
    return seconds / learner.EMnbrIterations()


def _beside_pyagrum(data: Path, quick: bool) -> Iterator[Race]:
    alarm, few = netpoly.load(network_files(data)["alarm"], threads=1), 20 if quick else 200
    frame = sampled_rows(alarm, _ROWS, _OBSERVED)
    seconds, _ = timed(partial(alarm.fit, frame, "em", init="random", tol=0, max_iter=_PASSES), 3)
    theirs = _pyagrum_seconds(alarm, frame[:few], 5) / few
    yield Race("EM on alarm", "pyAgrum", "alarm", seconds / _PASSES / _ROWS, theirs)


def _evidence_text(rows: int) -> str:
    """Return examples of the office program in which stress, smokes and coughs are often seen."""
    atoms = [
        f"{name}({person})" for name in ("stress", "smokes", "coughs") for person in range(1, 6)
    ]
    frame = netpoly.Program(_OFFICE).sample(rows, atoms, seed=0).to_frame()
    seen = np.random.default_rng(0).random(frame.shape) < _OBSERVED
    examples = [
        "".join(f"evidence({a},{v}).\n" for a, v, s in zip(frame, row, kept, strict=True) if s)
        for row, kept in zip(frame.to_numpy(dtype=object), seen, strict=True)
    ]
    return "---\n".join(examples)


def _beside_numpy(quick: bool) -> Iterator[Race]:
    rows, passes = 1000 if quick else _ROWS, 10
    for states in (48,) if quick else (16, 48, 128):
        rng, tree = np.random.default_rng(states), netpoly.Network(threads=1)
        for i in range(30):
            parents = [f"h{rng.integers(i)}"] if i else []
            tree.add(
                f"h{i}", range(states), rng.dirichlet([1] * states, (states,) * bool(i)), parents
            )
            tree.add(f"x{i}", range(4), rng.dirichlet([0.5] * 4, states), [f"h{i}"])
        drawn = tree.sample(rows, [f"x{i}" for i in range(30)])
        with threadpool_limits(1):
            peer, counts = timed(partial(_numpy_counts, tree, drawn.codes.T), 2)
        once = tree.fit(drawn.to_frame(), "em", max_iter=1, tol=0).model.table("h1")
        np.testing.assert_allclose(once, counts["h1"] / counts["h1"].sum(1, keepdims=True), 1e-6)
        ours = timed(partial(tree.fit, drawn.to_frame(), "em", max_iter=passes, tol=0))[0] / passes
        yield Race("EM on a tree", "NumPy", f"{states} states", ours / rows, peer / rows)


def _numpy_counts(tree: netpoly.Network, cells: np.ndarray) -> dict[str, np.ndarray]:
    below = [tree.table(f"x{i}").T[column] for i, column in enumerate(cells)]
    parents = {i: int(tree.parents(f"h{i}")[0][1:]) for i in range(1, len(cells))}
    messages, counts = {}, {}
    for i, parent in reversed(parents.items()):
        messages[i] = below[i] @ tree.table(f"h{i}").T
        below[parent] *= messages[i]
    posteriors = [below[0] * tree.table("h0") / (below[0] @ tree.table("h0"))[:, None]]
    for i, parent in parents.items():
        above, table = posteriors[parent] / messages[i], tree.table(f"h{i}")
        counts[f"h{i}"] = table * (above.T @ below[i])
        posteriors.append(above @ table * below[i])
    return counts | {f"x{i}": p.T @ np.eye(4)[cells[i]] for i, p in enumerate(posteriors)}


def _beside_problog(quick: bool) -> Iterator[Race]:
    rows, limit = (100, 2) if quick else (1000, _PROBLOG_LIMIT)
    with tempfile.TemporaryDirectory() as folder:
        program, evidence, learned = (Path(folder, n) for n in ("a.pl", "a.ev", "learned.pl"))
        lines = [f"t(_){line[3:]}" if "::" in line else line for line in _OFFICE.splitlines()]
        program.write_text("\n".join(lines))
        evidence.write_text(_evidence_text(rows))
        lfi = [sys.executable, "-m", "problog", "lfi", program, evidence]
        peer = run_process([*lfi, "-O", learned, "-k", "ddnnf"], limit)
        theirs = None if peer.status > 0 else peer.cpu_seconds
        for method in ("auto", "em"):
            command = [*NETPOLY, "learn", program, evidence, "--method", method, "--threads", "1"]
            run = min((run_process(command) for _ in range(3)), key=lambda run: run.cpu_seconds)
            job, ours = f"a program, `--method {method}`", None if run.status else run.cpu_seconds
            yield Race(job, "ProbLog", "office", ours, theirs, stopped=peer.status < 0)
