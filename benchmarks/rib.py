"""The relational Information Bottleneck: beside EM, and its bias where EM cannot run."""

from __future__ import annotations

import re
import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import NETPOLY, Report, run_process
from benchmarks.relational import HELD_OUT, held_out, mean_of, run_netpoly, trial

_METHODS = {
    "EM": ["--method", "em"],
    "IB": ["--method", "ib"],
    "RIB alone": ["--method", "rib", "--no-polish"],
    "RIB, then EM": ["--method", "rib"],
}
_RIB_FOLDS = 5


def measure(data: Path, quick: bool) -> list[Report]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        return [_rib_beside_em(data / "learning/rib", scratch, quick), _too_wide(scratch, quick)]


def _split(source: Path, scratch: Path, held: int) -> tuple[Path, Path]:
    """Write the training and test part of a .kb file, each with its declarations."""
    models = re.findall(r"begin\(model\(.*?end\(model\(\w+\)\)\.", source.read_text(), re.DOTALL)
    paths = scratch / "train.kb", scratch / "test.kb"
    for path, is_test in zip(paths, (False, True), strict=True):
        part = [model for i, model in enumerate(models) if (i % _RIB_FOLDS == held) == is_test]
        path.write_text("\n".join(part) + "\n")
        shutil.copyfile(source.with_suffix(".l"), path.with_suffix(".l"))
    return paths


def _rib_beside_em(folder: Path, scratch: Path, quick: bool) -> Report:
    report = Report(
        "RIB beside EM",
        f"The examples that come with RIB, in {_RIB_FOLDS} folds that take every fifth model. "
        "hmml2 has no negative examples.",
        ["set", "method", "training log-likelihood", *HELD_OUT],
    )
    for name in ("sp1", "sp1npn", "hmml2")[: 1 if quick else None]:
        for method, options in _METHODS.items():
            trials = []
            for held in range(1 if quick else _RIB_FOLDS):
                train, test = _split(folder / f"{name}.kb", scratch, held)
                trials.append(trial(["learn", folder / f"{name}.cpl", train, *options], [test]))
            training = mean_of([each.fit for each in trials], "log_likelihood")
            report.rows.append([name, method, training, *held_out(trials)])
    return report


def contagion(people: int, rows: int, seed: int = 0) -> tuple[str, str]:
    """Return a program too wide to compile, and a table drawn from it with half the cells empty.

    Each person falls ill alone with probability 0.1, or catches it from each of three earlier
    people with probability 0.25.
    """
    rng = np.random.default_rng(seed)
    lines = ["t(_)::ill(X) :- person(X).", "t(_)::ill(X) :- meets(X,Y), ill(Y)."]
    ill = rng.random((rows, people)) < 0.1
    for person in range(people):
        lines.append(f"person({person}).")
        for other in rng.choice(person, min(person, 3), replace=False).tolist() if person else []:
            lines.append(f"meets({person},{other}).")
            ill[:, person] |= ill[:, other] & (rng.random(rows) < 0.25)
    cells = np.where(rng.random(ill.shape) < 0.5, "", np.where(ill, "true", "false"))
    table = [[f"ill({person})" for person in range(people)], *cells.tolist()]
    return "\n".join(lines) + "\n", "".join(",".join(row) + "\n" for row in table)


def _too_wide(scratch: Path, quick: bool) -> Report:
    report = Report(
        "RIB on a program too wide to compile",
        "An illness starts in a person with probability 0.1, and passes along each of three random "
        "contacts with probability 0.25. There are 20 rows with half of their cells empty. Exact "
        "EM has 1 GB and 30 s of CPU. The difference from the true values is RIB's bias. Its "
        "time includes finding that the likelihood cannot be computed.",
        ["people", "exact EM", "RIB: starts", "RIB: passes on", "steps", "CPU s", "peak MB"],
    )
    model, table = scratch / "contagion.pl", scratch / "contagion.csv"
    people = 200 if quick else 4000
    for path, text in zip((model, table), contagion(people, 20), strict=True):
        path.write_text(text)
    learn = ["learn", model, table, "--max-memory", "1G", "--method"]
    exact = run_process([*NETPOLY, *learn, "em"], 30)
    outcome = {0: "learned", 4: "refused"}.get(exact.status, "out of time")
    process, fit = run_netpoly(*learn, "rib", "--no-polish")
    (starts,), (passes,) = fit["parameters"]
    cost = [fit["iterations"], process.cpu_seconds, process.peak_bytes // 10**6]
    report.rows.append([people, outcome, starts, passes, *cost])
    return report
