"""What is timed on programs, and on which inputs."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

import netpoly
from benchmarks.growth import texts
from benchmarks.growth.survey import Call, Family, commands, run_command

_ROWS = 100


@dataclass
class Given:
    """A program that has answered nothing, and things to ask it. Its files have the same names."""

    model: netpoly.Program
    evidence: dict[str, bool]
    rows: pd.DataFrame


def _written(text: str) -> netpoly.Program:
    Path("model.pl").write_text(text)
    return netpoly.Program.from_file("model.pl", threads=1)


def _of(shape: Callable[[int], str], size: int, count: int = _ROWS) -> Given:
    """One sample of `seen/1` is the evidence, and more are the rows."""
    rows = _written(shape(size)).sample(count, "seen(_)").to_frame().filter(like="seen")
    evidence = {name: str(state).lower() == "true" for name, state in rows.iloc[0].items()}
    Path("case.json").write_text(json.dumps(evidence))
    rows.to_csv("rows.csv", index=False)
    return Given(_written(shape(size)), evidence, rows)


def _read(shape: Callable[[int], str], size: int) -> netpoly.Program:
    return _written(shape(size))


_CASE: dict[str, Call] = {
    "load": lambda x: netpoly.load("model.pl"),
    "infer": lambda x: x.model.infer().to_dict(),
    "infer, all": lambda x: x.model.infer("seen(_)").to_dict(),
    "infer, evidence": lambda x: x.model.infer(None, x.evidence).to_frame(),
    "infer, all hidden": lambda x: x.model.infer("hidden(_)", x.evidence).to_frame(),
    "infer, soft": lambda x: x.model.infer(soft=dict.fromkeys(x.evidence, (1, 2))),
    "infer, do": lambda x: x.model.infer("hidden(_)", do=x.evidence),
    "retract": lambda x: x.model.retract(x.evidence).to_dict(),
    "joint": lambda x: x.model.joint(["goal", "hidden(1)"], x.evidence).to_dict(),
    "influence": lambda x: x.model.influence("goal", x.evidence).to_dict(),
    "diagnose": lambda x: x.model.diagnose("goal", x.evidence).to_dict(),
    "mpe": lambda x: x.model.mpe(x.evidence).to_dict(),
    "map": lambda x: x.model.map(["hidden(1)", "hidden(2)"], x.evidence).to_dict(),
    "max_marginals": lambda x: x.model.max_marginals(None, x.evidence).to_dict(),
    "above": lambda x: x.model.above(0.5, "goal", x.evidence),
    "sample, evidence": lambda x: x.model.sample(_ROWS, None, x.evidence).to_frame(),
    "sensitivity": lambda x: x.model.sensitivity("goal", x.evidence).to_dict(),
    "changes": lambda x: x.model.sensitivity("goal", x.evidence).changes(0.5),
    "ground": lambda x: x.model.ground(None, x.evidence),
    "info": lambda x: x.model.info(),
    "draw": lambda x: x.model.draw("goal", x.evidence).svg,
    "report": lambda x: x.model.report("out.html", "goal", x.evidence),
    **{
        f"save {e}": partial(lambda e, x: x.model.save(f"out.{e}", x.evidence), e)
        for e in ("cnf", "wcnf")
    },
    **commands(
        "infer model.pl --evidence case.json",
        "compile model.pl -o out.npc",
    ),
}
_MANY: dict[str, Call] = {
    "infer_many": lambda x: x.model.infer_many(x.rows).to_frame(),
    "predict": lambda x: x.model.predict(x.rows, "goal", probabilities=True),
    "mpe_many": lambda x: x.model.mpe_many(x.rows).to_frame(),
    "sample": lambda x: x.model.sample(len(x.rows), "seen(_)").to_frame(),
    "score": lambda x: x.model.score(x.rows),
    "gradients": lambda x: x.model.gradients(x.rows),
    "fit": lambda x: x.model.fit(x.rows, "em", max_iter=5, tol=0).to_dict(),
    "$ sample": lambda x: run_command(f"sample model.pl --threads 1 -n {len(x.rows)}"),
    **commands(
        "infer model.pl --threads 1 --data rows.csv -o out.csv",
        "learn model.pl rows.csv --threads 1 --method em --max-iter 5 --tol 0 -o out.pl",
    ),
}
_INFER: dict[str, Call] = {"infer": lambda model: model.infer().to_dict()}
_RELATIONAL: dict[str, Call] = {
    "fit": lambda model: model.fit(max_iter=5, tol=0),
    "score": lambda model: model.score(),
    **commands("discover model.pl --threads 1 -o out.pl"),
}

FAMILIES = (
    Family("markov.pl", 250, partial(_of, texts.markov), _CASE | _MANY),
    Family("people.pl", 250, partial(_of, texts.people), _CASE | _MANY),
    Family("ground.pl", 250, partial(_of, texts.ground_rules), _CASE | _MANY),
    Family("ring.pl", 40, partial(_of, texts.ring), _CASE | _MANY),
    Family("rows.pl", 20_000, partial(_of, texts.markov, 12), _MANY),
    Family("select.pl", 500, partial(_read, texts.selection), _INFER),
    Family("lists.pl", 1000, partial(_read, texts.lists), _INFER),
    Family("count.pl", 30, partial(_read, texts.counting), _INFER, 2),
    Family("decide.pl", 100, partial(_read, texts.decisions), commands("decide model.pl")),
    Family("abduce.pl", 100, partial(_read, texts.abduction), commands("abduce model.pl -q goal")),
    Family("houses.pl", 200, partial(_read, partial(texts.houses, 10)), _RELATIONAL),
    Family("rooms.pl", 200, partial(_read, partial(texts.houses, count=5)), _RELATIONAL),
)
