"""`infer --approximate` on competition instances, beside pyAgrum's approximate engines."""

from __future__ import annotations

import gzip
import json
import math
import re
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import netpoly
from benchmarks.harness import NETPOLY, Report, in_child, run_process
from benchmarks.races import log
from netpoly.circuit import Job, Pass
from netpoly.cli.evidence_files import read_findings
from netpoly.query.approximate.problem import ReducedTables

_SECONDS = 5
_QUICK = ("linkage_16", "BN_69")
_SAMPLERS = ("GibbsSampling", "WeightedSampling")
_LOOPY = "LoopyBeliefPropagation"


class _Result(NamedTuple):
    """How one instance went. `width` and `error` are of log10 Pr(e), and None if it is exact.

    Attributes:
        errors: Hellinger errors of netpoly, loopy propagation and the two samplers.
    """

    name: str
    seconds: float
    holds: bool
    width: float | None
    error: float | None
    errors: list[float | None]


def _published(path: Path) -> list[np.ndarray]:
    words = iter(gzip.decompress(path.read_bytes()).split()[2:])
    return [np.array([float(next(words)) for _ in range(int(size))]) for size in words]


def _hellinger(found: list[Any] | None, published: list[np.ndarray]) -> float | None:
    if found is None or not all(abs(sum(own) - 1) < 1e-3 for own in found):  # all weights underflow
        return None
    pairs = zip(found, published, strict=True)
    mean = float(np.mean([np.linalg.norm(np.sqrt(a) - np.sqrt(b)) for a, b in pairs])) / 2**0.5
    return round(mean, 4)


def _by_pyagrum(engine_name: str, folder: Path, entry: dict[str, Any]) -> list[Any]:
    """A table that is conditional stays one, and any other becomes an observed child."""
    import pyagrum

    model = netpoly.load(folder / entry["model"])
    path = entry.get("evidence")
    case = model.case(None, read_findings(str(folder / path), model, model.domains) if path else [])
    job = Job(Pass.MARGINALS, case.evidence, case.variables(case.query))
    problem, network, observed = ReducedTables(case.circuit.tables, job), pyagrum.BayesNet(), {}
    tables = problem.tables
    for variable, size in enumerate(tables.sizes.tolist()):
        network.add(pyagrum.LabelizedVariable(f"v{variable}", "", size))
        network.cpt(variable).fillWith(1 / size)
    for table in map(tables.table, range(len(tables))):
        numbers, scope = tables.parameters[table.slots], [*table.scope]
        if not table.conditional:
            numbers = np.stack([1 - numbers / numbers.max(), numbers / numbers.max()], axis=-1)
            scope.append(network.add(pyagrum.LabelizedVariable(f"t{len(observed)}", "", 2)))
            observed[scope[-1]] = 1
        for parent in scope[-2::-1]:
            network.addArc(parent, scope[-1])
        network.cpt(scope[-1]).fillWith(numbers.ravel().tolist())
    engine = getattr(pyagrum, engine_name)(network)
    engine.setEvidence(observed)
    engine.setMaxTime(_SECONDS)
    if engine_name in _SAMPLERS:  # which would otherwise stop at once
        engine.setEpsilon(0)
        engine.setMinEpsilonRate(0)
    engine.makeInference()
    return [engine.posterior(target).tolist() for target in problem.targets.tolist()]


def _holds(found: dict[str, Any], log10: float, published: dict[str, np.ndarray]) -> bool:
    """Published numbers have six digits."""
    low, high = found["log_evidence_bounds"]
    slack = 10 ** math.floor(math.log10(abs(log10) or 1) - 5)
    truth = (log10 - slack) * math.log(10), (log10 + slack) * math.log(10)
    holds = (low is None or low <= truth[1]) and truth[0] <= high
    for name, probabilities in published.items():
        lows, highs = np.transpose([*found["bounds"][name].values()])
        holds &= bool(((lows - 1e-5 <= probabilities) & (probabilities <= highs + 1e-5)).all())
    return holds


def _result(folder: Path, entry: dict[str, Any]) -> _Result:
    evidence = ["--evidence", folder / entry["evidence"]] if "evidence" in entry else []
    options = ["--approximate", "--time-limit", str(_SECONDS), "--max-memory", "32M", "--json"]
    done = run_process([*NETPOLY, "infer", folder / entry["model"], *evidence, *options])
    found, published, errors = json.loads(done.output), {}, [None] * 4
    if "marginals" in entry:
        every = _published(folder / entry["marginals"])
        published = {name: every[int(name)] for name in found["marginals"]}
        engines = (_LOOPY,) if found["exact"] else (_LOOPY, *_SAMPLERS)
        answers = [
            [[*table.values()] for table in found["marginals"].values()],
            *(in_child(partial(_by_pyagrum, e, folder, entry), 2 * _SECONDS) for e in engines),
        ]
        errors[: len(answers)] = [_hellinger(each, [*published.values()]) for each in answers]
    low, high = found["log_evidence_bounds"]
    width = math.inf if low is None else round((high - low) / math.log(10), 3)
    error = round(abs(found["log_evidence"] / math.log(10) - entry["log10"]), 3)
    holds = _holds(found, entry["log10"], published)
    inexact = (None, None) if found["exact"] else (width, error)
    log(entry["name"], done.cpu_seconds, "holds" if holds else "FAILS", *inexact, *errors)
    return _Result(entry["name"], done.cpu_seconds, holds, *inexact, errors)


def measure(data: Path, quick: bool) -> list[Report]:
    folder = data / "hard"
    entries = [
        entry
        for entry in json.loads((folder / "index.json").read_text())
        if entry["task"] in ("PR", "MAR") and (entry["name"] in _QUICK or not quick)
    ]
    return [_report([_result(folder, entry) for entry in entries])]


def _report(results: list[_Result]) -> Report:
    failed = ", ".join(result.name for result in results if not result.holds)
    lost = ", ".join(result.name for result in results if _is_lost(*result.errors))
    report = Report(
        "Approximate posteriors",
        f"`netpoly infer FILE --approximate --time-limit {_SECONDS} --max-memory 32M` as a whole "
        f"process, on {len(results)} PR and MAR instances of the UAI 2014 competition. The "
        "published Pr(e) and all marginals, which have six digits, lie within its bounds on "
        f"{f'all but {failed}' if failed else 'every one'}. Each cell has the worst of its row's "
        "instances. `width` and `error` are of log10 Pr(e), which pyAgrum does not give. The last "
        "four columns are mean Hellinger errors of the marginals: ours, and those of pyAgrum's "
        f"engines in {_SECONDS} s, with a potential as an observed child. Its samplers ran where "
        "we are not exact. A dash is no answer, or none published. pyAgrum comes closer than "
        f"netpoly on {lost or 'no instance'}.",
        (
            *("family", "instances", "seconds", "width", "error"),
            *("netpoly", "loopy BP", "Gibbs", "weighted"),
        ),
    )
    families: dict[str, list[list[float | None]]] = {}
    for name, seconds, _, width, error, errors in results:
        family = "answered exactly" if width is None else re.sub(r"_\d+$", "", name)
        families.setdefault(family, []).append([seconds, width, error, *errors])
    for family, rows in families.items():
        known = (
            [cell for cell in column if cell is not None] for column in zip(*rows, strict=True)
        )
        report.rows.append([family, len(rows), *(max(cells, default=None) for cells in known)])
    return report


def _is_lost(ours: float | None, *theirs: float | None) -> bool:
    return any(error is not None and (ours is None or error < ours) for error in theirs)
