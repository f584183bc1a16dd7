"""What is timed on networks, and on which inputs."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import netpoly
from benchmarks.growth import shapes
from benchmarks.growth.survey import Call, Family, commands, run_command

_ROWS = 100
_OBSERVED = 0.3
_FORMATS = ("bif", "xml", "net", "dne", "dsc", "xdsl", "uai", "npc")


@dataclass
class Given:
    """A model that has answered nothing, and things to ask it. Its files have the same names."""

    model: Any
    evidence: dict[str, str]
    complete: pd.DataFrame
    rows: pd.DataFrame
    last: str


def _given(model: Any, rows: int, formats: tuple[str, ...] = ("xdsl",)) -> Given:
    """A third of the variables are observed, the last among them and the first three not."""
    names, twin = model.variables, _rebuilt(model, formats)
    codes = twin.sample(rows).codes
    hidden = np.random.default_rng(0).random(codes.shape) > _OBSERVED
    complete, partial_rows = (_frame(model, each) for each in (codes, np.where(hidden, -1, codes)))
    seen = range(len(names) - 1, 2, -3)
    evidence = {names[v]: model.states(names[v])[codes[0, v]] for v in seen}
    Path("case.json").write_text(json.dumps(evidence))
    complete.to_csv("complete.csv", index=False)
    partial_rows.to_csv("rows.csv", index=False)
    partial_rows.to_parquet("rows.parquet")
    return Given(model, evidence, complete, partial_rows, names[-1])


def _rebuilt(model: Any, formats: tuple[str, ...]) -> Any:
    for extension in formats:
        model.configured().save(f"model.{extension}")
    return netpoly.load(f"model.{formats[0]}", threads=1)


def _frame(model: Any, codes: np.ndarray) -> pd.DataFrame:
    columns = zip(model.variables, codes.T, strict=True)
    return pd.DataFrame({v: pd.Categorical.from_codes(own, model.states(v)) for v, own in columns})


def _of(shape: shapes.Shape, size: int, formats: tuple[str, ...] = ("xdsl",)) -> Given:
    given = _given(shape(size), _ROWS, formats)
    given.model = shape(size)
    return given


def _long(rows: int) -> Given:
    given = _given(shapes.grid(24), rows)
    given.model = shapes.grid(24)
    return given


def _ignored(size: int) -> Given:
    """As many columns that the model lacks as it has variables."""
    given = _of(shapes.chain, size)
    extra = pd.DataFrame(0, given.rows.index, [f"W{v}" for v in range(size)])
    given.rows = pd.concat([given.rows, extra], axis=1)
    given.rows.to_csv("rows.csv", index=False)
    return given


def _raw(rows: int) -> pd.DataFrame:
    """A table as people have it: measurements, words, a name for each row, and some gaps."""
    rng = np.random.default_rng(0)
    codes = shapes.grid(12).sample(rows).codes
    table = pd.DataFrame(codes + rng.normal(0, 0.3, codes.shape)).add_prefix("V")
    table["V0"], table["Name"] = np.array(["no", "yes"])[codes[:, 0]], table.index.map("n{}".format)
    table["V5"] = table["V5"].mask(rng.random(rows) < 0.1)
    return table


def _classes(rows: int) -> Given:
    """The leaves of a star, whose centre is hidden."""
    given = _given(shapes.star(12), rows)
    given.rows = given.complete.drop(columns="V0")
    return given


def _steps(steps: int = 300, states: int = 2, sensors: int = 2) -> Given:
    """Readings in one sequence, and in sequences of ten steps."""
    readings = np.random.default_rng(0).choice(["s0", "s1"], (steps, sensors))
    rows, model = pd.DataFrame(readings).add_prefix("O"), shapes.hidden_chain(states, sensors)
    rows.to_csv("rows.csv", index=False)
    model.configured().save("model.xdsl")
    return Given(model, {}, rows.assign(Run=np.arange(steps) // 10), rows, "O0")


def _diagram(shape: shapes.Shape, size: int) -> Any:
    shape(size).save("model.xdsl")
    return shape(size)


_ANY_CASE: dict[str, Call] = {
    "infer": lambda x: x.model.infer().to_dict(),
    "infer, evidence": lambda x: x.model.infer(None, x.evidence).to_frame(),
    "infer, soft": lambda x: x.model.infer(
        soft={name: 1 + np.arange(len(x.model.states(name))) for name in x.evidence}
    ),
    "retract": lambda x: x.model.retract(x.evidence).to_dict(),
    "joint": lambda x: x.model.joint(["V0", "V2"], x.evidence).to_dict(),
    "influence": lambda x: x.model.influence("V0", x.evidence).to_dict(),
    "diagnose": lambda x: x.model.diagnose("V0", x.evidence).to_dict(),
    "mpe": lambda x: x.model.mpe(x.evidence).to_dict(),
    "map": lambda x: x.model.map(["V0", "V2"], x.evidence).to_dict(),
    "max_marginals": lambda x: x.model.max_marginals(None, x.evidence).to_dict(),
    "above": lambda x: x.model.above(0.5, {"V0": "s0"}, x.evidence),
    "decider": lambda x: x.model.decider(0.5, {"V0": "s0"}, x.evidence).run(100, 0),
    "sample, evidence": lambda x: x.model.sample(_ROWS, None, x.evidence).to_frame(),
    "d_separated": lambda x: x.model.d_separated("V0", "V2", list(x.evidence)),
    "markov_blanket": lambda x: x.model.markov_blanket("V0"),
    "info": lambda x: x.model.info(),
    "draw": lambda x: x.model.draw("V0", x.evidence).svg,
    "report": lambda x: x.model.report("out.html", "V0", x.evidence),
}
_CASE = _ANY_CASE | {
    "infer, do": lambda x: x.model.infer(do=x.evidence),
    "sensitivity": lambda x: x.model.sensitivity({"V0": "s0"}, x.evidence).to_dict(),
    "changes": lambda x: x.model.sensitivity({"V0": "s0"}, x.evidence).changes(0.5),
}
_TABLES: dict[str, Call] = {
    "families": lambda x: x.model.families(None, x.evidence),
    "arc_strengths": lambda x: x.model.arc_strengths(None, x.evidence).to_dict(),
    "table, children": lambda x: [(x.model.table(v), x.model.children(v)) for v in x.evidence],
    "markov_blanket, each": lambda x: [x.model.markov_blanket(v) for v in x.evidence],
    "add, states": lambda x: [
        x.model.add(f"{v}'", states := x.model.states(v), np.eye(len(states)), v)
        for v in x.evidence
    ],
    "labelled_table": lambda x: x.model.labelled_table(x.last).to_frame(),
    "with_table": lambda x: x.model.with_table(x.last, x.model.table(x.last)),
    "without_edge": lambda x: x.model.without_edge(x.model.parents(x.last)[0], x.last),
    "without": lambda x: x.model.without(x.last),
}
_ANY_ROWS: dict[str, Call] = {
    "infer_many": lambda x: x.model.infer_many(x.rows).to_frame(),
    "predict": lambda x: x.model.predict(x.rows, "V0", probabilities=True),
    "mpe_many": lambda x: x.model.mpe_many(x.rows).to_frame(),
    "sample": lambda x: x.model.sample(len(x.rows)).to_frame(),
    "score": lambda x: x.model.score(x.rows),
}
_MANY = _ANY_ROWS | {
    "gradients": lambda x: x.model.gradients(x.rows),
    "score, target": lambda x: x.model.score(x.complete, target="V0"),
    "fit, complete": lambda x: x.model.fit(x.complete),
    "fit, em": lambda x: x.model.fit(x.rows, "em", max_iter=5, tol=0).to_dict(),
}
_FILES: dict[str, Call] = {
    **{f"load {e}": partial(lambda e, x: netpoly.load(f"model.{e}"), e) for e in _FORMATS},
    **{
        f"save {e}": partial(lambda e, x: x.model.save(f"out.{e}"), e)
        for e in (*_FORMATS, "pl", "cnf", "wcnf")
    },
    "pyagrum": lambda x: netpoly.Network.from_pyagrum(x.model.to_pyagrum()),
    "pgmpy": lambda x: netpoly.Network.from_pgmpy(x.model.to_pgmpy()),
    "from_edges": lambda x: netpoly.Network.from_edges(x.model.edges, x.complete),
}
_DISCOVERY: dict[str, Call] = {
    "discover": lambda x: netpoly.discover(x.complete, threads=1),
    "discover, tree": lambda x: netpoly.discover(x.complete, structure="tree", threads=1),
    "discover, tan": lambda x: netpoly.discover(x.complete, "V0", structure="tan", threads=1),
    "discover, target": lambda x: netpoly.discover(x.complete, "V0", threads=1),
    **commands("discover complete.csv --threads 1 -o out.bif"),
}
_RAW: dict[str, Call] = {
    "discover": lambda table: netpoly.discover(table, threads=1),
    "discover, target, cv": lambda table: netpoly.discover(table, "V0", cv=3, threads=1),
    "discover, bootstrap": lambda table: netpoly.discover(table, bootstrap=3, threads=1),
}
_HIDDEN: dict[str, Call] = {
    "fit, ib": lambda x: x.model.fit(x.rows, "ib", restarts=1),
    "discover, hidden": lambda x: netpoly.discover(x.rows, hidden="auto", threads=1),
}
_CASE_COMMANDS = commands(
    "infer model.xdsl --evidence case.json",
    "infer model.xdsl --families --json",
    "mpe model.xdsl --max-marginals",
    "map model.xdsl -q V0",
    "sensitivity model.xdsl -q V0=s0 --evidence case.json --target 0.5",
    "diagnose model.xdsl -q V0 --evidence case.json",
    "show model.xdsl",
    "info model.xdsl",
    "report model.xdsl -o out.html",
    "compile model.xdsl -o out.npc",
    "convert model.xdsl out.bif",
)
_ROW_COMMANDS = commands(
    "infer model.xdsl --threads 1 --data rows.csv -o out.csv",
    "infer model.xdsl --threads 1 --data rows.parquet -o out.parquet",
    "mpe model.xdsl --threads 1 --data rows.csv",
    "predict model.xdsl --threads 1 --data rows.csv -q V0",
    "learn model.xdsl rows.csv --threads 1 --max-iter 5 --tol 0",
    "score model.xdsl complete.csv --threads 1 --cv 3 --target V0",
) | {"$ sample": lambda x: run_command(f"sample model.xdsl --threads 1 -n {len(x.rows)}")}
_DICTS: dict[str, Call] = {
    "infer_many, dicts": lambda x: x.model.infer_many([x.evidence] * len(x.rows), "V0")
}
_TIME: dict[str, Call] = {
    "track": lambda x: x.model.track(x.rows),
    "track, smooth": lambda x: x.model.track(x.rows, smooth=True),
    "unroll": lambda x: x.model.unroll(len(x.rows)).infer(),
    "fit": lambda x: x.model.fit(x.rows, "em", max_iter=5, tol=0),
    "fit, sequences": lambda x: x.model.fit(x.complete, "em", sequence="Run", max_iter=5, tol=0),
    **commands("track model.xdsl rows.csv"),
}
_DECISIONS: dict[str, Call] = {
    "decide": lambda model: model.decide().to_dict(),
    **commands("decide model.xdsl"),
}
_INFORMATION: dict[str, Call] = {
    "decide, information": lambda model: model.decide(information=True)
}
_SEARCHED = {name: (_CASE | _MANY)[name] for name in ("max_marginals", "mpe_many")}
_UNSEARCHED = {name: call for name, call in (_CASE | _MANY).items() if name not in _SEARCHED}
_ASKED = _CASE | _TABLES | _MANY | _DICTS
_ALL = _ASKED | _FILES | _CASE_COMMANDS | _ROW_COMMANDS
_ALL["with_edge"] = lambda x: x.model.with_edge("V1", x.last)
_IGNORING = {name: (_MANY | _ROW_COMMANDS)[name] for name in ("infer_many", "fit, em")}
_IGNORING |= commands("predict model.xdsl --threads 1 --data rows.csv -q V0")

FAMILIES = (
    Family("chain", 500, partial(_of, shapes.chain, formats=_FORMATS), _ALL),
    Family("star", 500, partial(_of, shapes.star, formats=_FORMATS), _ASKED | _FILES),
    Family("grid", 400, partial(_of, shapes.grid), _ASKED),
    Family("scattered", 500, partial(_of, shapes.scattered), _ASKED),
    Family("noisy-or", 400, partial(_of, shapes.noisy_or), _UNSEARCHED),
    Family("few causes", 20, partial(_of, shapes.noisy_or), _SEARCHED),
    Family("states", 50, partial(_of, shapes.many_states, formats=_FORMATS), _ASKED | _FILES, 2),
    Family("markov", 500, partial(_of, shapes.markov, formats=("npc",)), _ANY_CASE | _ANY_ROWS),
    Family("rows", 20_000, _long, _MANY | _DICTS | _ROW_COMMANDS | _DISCOVERY),
    Family("ignored", 400, _ignored, _IGNORING),
    Family("columns", 40, lambda size: _given(shapes.grid(size), 2000), _DISCOVERY, 2),
    Family("raw rows", 3000, _raw, _RAW),
    Family("classes", 1000, _classes, _HIDDEN),
    Family("steps", 2000, _steps, _TIME),
    Family("sensors", 10, lambda size: _steps(sensors=size), _TIME),
    Family("step states", 25, lambda size: _steps(states=size), _TIME, 2),
    Family("decisions", 25, partial(_diagram, shapes.many_decisions), _DECISIONS),
    Family("utilities", 200, partial(_diagram, shapes.many_utilities), _DECISIONS),
    Family("information", 20, partial(_diagram, shapes.many_utilities), _INFORMATION, 2),
)
