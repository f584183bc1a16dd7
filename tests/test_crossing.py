"""Each kind of model under each way of asking: it answers as its plain twin does, or is refused."""

import csv
import io
import math
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import netpoly
from netpoly import Network, Program
from netpoly.display.text import probability
from tests.support import EXAMPLES, local_cluster, run, run_json

pytestmark = pytest.mark.filterwarnings("ignore::netpoly.DataWarning")


def example(name):
    return (EXAMPLES / name).read_text()


def rebuilt(network, made=None):
    """Return an ordinary network with the same tables, in which a decision is a constant."""
    plain, made = Network(), made or {}
    for name in network.source.order:
        states = network.states(name)
        if name in made:
            plain.add(name, states, [float(state == made[name]) for state in states])
        else:
            plain.add(name, states, network.table(name), network.parents(name))
    return plain


def networks(network, made=None):
    return network, rebuilt(network, made)


def programs(text, new="", plain="", **settings):
    """The twin has an ordinary clause in place of the new kind, and runs on tables."""
    assert new in text
    return Program(text, **settings), Program(text.replace(new, plain), compiler="elimination")


def hidden():
    rng = np.random.default_rng(0)
    cause = rng.random(600) < 0.5
    rows = {name: np.where(cause ^ (rng.random(600) < 0.15), "y", "n") for name in "ABCDE"}
    found = netpoly.discover(rows, hidden="auto")
    assert found.hidden
    return networks(found.model)


def clauses():
    found = netpoly.discover(EXAMPLES / "blight.pl", folds="train")
    found.model.save("rules.pl")
    facts = "plot(a). hedge(a,b). soil(a,clay). shaded(a):0.5. old_seed(b):0.4.\n"
    learned = Path("rules.pl").read_text().replace(":- end_lpad.", f"{facts}:- end_lpad.")
    return Program(learned), Program("\n".join([facts, "beside(a,b).", *found.clauses]))


class Kind(NamedTuple):
    """How to make a model and its twin, and a question with every kind of finding."""

    make: object
    query: str
    seen: tuple
    soft: str
    forced: tuple
    made: dict = {}  # noqa: RUF012
    options: tuple = ()


PICNIC = {"Ask": "yes", "Place": "park"}
SAMPLED = {
    "sample(ann)": "true",
    "sample(bob)": "false",
    "sample(cy)": "true",
    "sample(di)": "true",
}
ROUTE = "route(home,work)", ("route(ford,bridge)", "true"), "open(home,ford)"
NEURAL = "nn(net,[X],Y,[0,1])::d(X,Y). 0.3::w. 0.6::z. s :- d(a,1), w. s :- z."
KINDS = {
    "diagram": Kind(
        lambda: networks(netpoly.load(EXAMPLES / "picnic.xdsl"), PICNIC),
        *("Weather", ("Forecast", "fair"), "Weather", ("Place", "park"), PICNIC),
    ),
    "decision program": Kind(
        lambda: programs(
            example("samples.pl"),
            "?::sample(P) :- person(P).",
            "sample(P) :- person(P), P \\= bob.",
        ),
        *("buys(bob)", ("buys(di)", "true"), "buys(ann)", ("buys(cy)", "true"), SAMPLED),
    ),
    "abduction": Kind(
        lambda: programs(
            "abducible leak. 0.6::rain. 0.5::pump. 0.7::wet :- leak, \\+ pump. 0.2::wet :- rain.",
            "abducible leak.",
            "leak.",
        ),
        *("rain", ("wet", "true"), "rain", ("pump", "false"), {"leak": "true"}),
    ),
    "dynamic": Kind(
        lambda: networks(netpoly.load(EXAMPLES / "pump.xdsl").unroll(4)),
        *("Pump[2]", ("Noise[2]", "loud"), "Noise[3]", ("Pump[1]", "good")),
    ),
    "intervals": Kind(
        lambda: networks(netpoly.discover(EXAMPLES / "orchard.csv", "Scab").model),
        *("Scab", ("Age", "18"), "WetHours", ("Sprays", "5")),
    ),
    "hidden": Kind(hidden, "A", ("B", "y"), "C", ("D", "n")),
    "clauses": Kind(
        clauses, "shaded(a)", ("blight(a)", "true"), "shaded(a)", ("old_seed(b)", "false")
    ),
    "cycles": Kind(lambda: programs(example("routes.pl")), *ROUTE, ("road(home,bridge)", "false")),
    "decision diagrams": Kind(
        lambda: programs(example("routes.pl"), compiler="bdd"),
        *(*ROUTE, ("road(home,bridge)", "false"), {}, ("--compiler", "bdd")),
    ),
    "neural": Kind(
        lambda: programs(NEURAL, "nn(net,[X],Y,[0,1])::d(X,Y).", "0.5::d(X,0); 0.5::d(X,1)."),
        *("w", ("s", "true"), "z", ("d(a,1)", "true")),
    ),
    "edited": Kind(
        lambda: networks(
            netpoly.load(EXAMPLES / "garden.bif")
            .without("Aphids")
            .with_edge("Rain", "Slugs")
            .without_edge("Season", "Rain")
        ),
        *("Rain", ("Slugs", "many"), "Lawn", ("Sprinkler", "on")),
    ),
}


@cache
def models(name):
    return KINDS[name].make()


class Crossing:
    """One kind, saved as `m.npc`, with a table `rows.csv` and the twin's answers to its rows."""

    def __init__(self, name):
        self.kind = kind = KINDS[name]
        self.model, self.twin = models(name)
        self.model.save("m.npc")
        with Path("rows.csv").open("w", newline="") as file:
            csv.writer(file).writerows([kind.seen[:1], kind.seen[1:], ["NA"]])
        self.given = {"soft": {kind.soft: [1, 3]}, "do": dict([kind.forced])}
        self.seen = dict([kind.seen])
        self.plain = [self.twin.infer(kind.query, row, **self.given) for row in (self.seen, {})]

    def command(self, name, *more, is_batch=False):
        kind = self.kind
        seen = [*kind.made.items(), *[kind.seen] * (not is_batch)]
        return [
            *(name, "m.npc", "-q", kind.query, "--threads", 2, *kind.options, *more),
            *(word for finding in seen for word in ("-e", "=".join(finding))),
            *("--soft", f"{kind.soft}=1,3", "--do", "=".join(kind.forced)),
            *("--data", "rows.csv") * is_batch,
        ]

    def check(self, found):
        assert found["log_evidence"] == pytest.approx(self.plain[0].log_evidence)
        assert found["marginals"] == {self.kind.query: pytest.approx(self.posterior)}

    @property
    def posterior(self):
        return dict(self.plain[0][self.kind.query])

    @property
    def rows(self):
        return np.array([[p.log_evidence, *p[self.kind.query].values()] for p in self.plain])


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=KINDS)
def crossing(request):
    with warnings.catch_warnings(action="ignore", category=netpoly.DataWarning):
        return Crossing(request.param)


@pytest.fixture(scope="module")
def scheduler():
    with local_cluster(1) as cluster:
        yield cluster.scheduler_address


def printed_rows(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.stderr
    return np.array([*csv.reader(io.StringIO(result.stdout))][1:])


def test_one_case(crossing):
    kind, model = crossing.kind, crossing.model
    crossing.check(model.infer(kind.query, kind.made | crossing.seen, **crossing.given).to_dict())
    crossing.check(run_json(*crossing.command("infer")))
    crossing.check(run_json(*crossing.command("infer", "--approximate")))


def test_the_best_setting_in_a_time_limit(crossing):
    twin, query, given = crossing.twin, crossing.kind.query, crossing.given
    best = {"mpe": twin.mpe(crossing.seen, **given, query=query)}
    best["map"] = twin.map(query, crossing.seen, **given)
    for name, expected in best.items():
        found = run_json(*crossing.command(name, "--time-limit", 60))
        assert found["exact"]
        assert found["log_probability"] == pytest.approx(expected.log_probability)


def test_a_batch_here_and_on_a_cluster(crossing, scheduler):
    kind, expected = crossing.kind, pytest.approx(crossing.rows)
    model = crossing.model.configured(threads=2)
    found = model.infer_many("rows.csv", kind.query, kind.made, **crossing.given)
    assert np.column_stack([found.log_evidence, found.probabilities]) == expected
    for more in ((), ("--scheduler", scheduler)):
        printed = printed_rows(*crossing.command("infer", *more, is_batch=True))
        assert printed.astype(float) == expected
    predicted = printed_rows(*crossing.command("predict", is_batch=True))
    assert predicted[:, 1:].astype(float) == pytest.approx(crossing.rows[:, 1:])


def test_a_page_and_a_drawing(crossing):
    kind = crossing.kind
    picture = crossing.model.draw(kind.query, kind.made | crossing.seen, **crossing.given)
    assert run_json(*crossing.command("report", "-o", "page.html"))["bytes"]
    for text in (picture.svg, Path("page.html").read_text()):
        assert f">{probability(next(iter(crossing.posterior.values())))}<" in text


def test_the_rows_of_a_table_make_a_diagrams_decisions(scheduler):
    model = netpoly.load(EXAMPLES / "picnic.xdsl")
    rows = [
        {"Ask": "yes", "Forecast": "foul", "Weather": None},
        {"Ask": "no", "Forecast": None, "Weather": "dry"},
        {"Ask": "yes", "Forecast": "fair", "Weather": "wet"},
    ]
    place = {"Place": "hall"}
    twins = [(rebuilt(model, {"Ask": row["Ask"]} | place), row) for row in rows]
    plain = [twin.infer("Weather", row) for twin, row in twins]
    for client in (None, scheduler):
        found = model.infer_many(rows, "Weather", place, client=client)
        assert found.log_evidence == pytest.approx([each.log_evidence for each in plain])
        assert found["Weather"][:, 0] == pytest.approx([each["Weather"]["dry"] for each in plain])
    best = model.mpe_many(rows, evidence=place).log_probability
    assert best == pytest.approx([twin.mpe(row).log_probability for twin, row in twins])
    assert model.predict(rows, "Weather", place).tolist() == ["wet", "dry", "dry"]
    whole = [row | place for row in rows]
    score = model.score(whole, target="Weather")
    assert score.accuracy == 0.5
    assert score.log_likelihood == pytest.approx(sum(each.log_evidence for each in plain))
    assert model.score(whole * 2, cv=2).examples == 6
    for ask in (model.infer_many, model.mpe_many, model.gradients):
        with pytest.raises(netpoly.InputError, match=r"row 4.*'Place' is not set: every row"):
            ask([*whole, rows[0] | {"Place": None}])


def test_a_decision_program_is_drawn_under_its_best_strategy():
    model, bought = Program(example("samples.pl")), {"buys(ann)": True}
    best = {name: row["choice"] for name, [row] in model.decide(bought).policy.items()}
    picture = model.draw(evidence=iter(bought.items()))
    chance = model.infer("buys(di)", best | bought)["buys(di)"]["true"]
    assert f">{probability(chance)}<" in picture.svg
    assert run("report", EXAMPLES / "samples.pl", "-o", "page.html").exit_code == 0
    assert "under the best policy" in Path("page.html").read_text()


def test_an_unrolled_network_is_learned_by_the_command_as_in_python():
    Path("rows.csv").write_text("Noise[0],Noise[1]\nloud,loud\nquiet,loud\nquiet,quiet\n")
    fit = netpoly.load(EXAMPLES / "pump.xdsl").unroll(2).fit("rows.csv", prior=1)
    found = run_json("learn", EXAMPLES / "pump.xdsl", "rows.csv", "--steps", 2, "--prior", 1)
    assert found["log_likelihood"] == pytest.approx(fit.log_likelihood)


def grid(side):
    network, rng = Network(), np.random.default_rng(0)
    for i in range(side * side):
        parents = [f"x{j}" for j in (i - side, i - 1) if j >= 0 and (i % side or j < i - 1)]
        network.add(f"x{i}", ["on", "off"], rng.dirichlet([2, 2], [2] * len(parents)), parents)
    return network


def test_a_model_too_wide_for_its_memory():
    twin, given = grid(16), {"soft": {"x254": [1, 3]}, "do": {"x222": "on"}}
    twin.save("m.npc")
    words = "m.npc -q x238 -e x255=on --soft x254=1,3 --do x222=on --threads 2 --max-memory 200K"
    words, seen = words.split(), {"x255": "on"}
    refused = run("infer", *words)
    assert (refused.exit_code, "--approximate" in refused.stderr) == (4, True)
    found = run_json("infer", *words, "--approximate", "--time-limit", 0.3)
    exact = twin.infer("x238", seen, **given)
    assert not found["exact"]
    assert is_between(exact["x238"]["on"], *found["bounds"]["x238"]["on"])
    assert is_between(exact.log_evidence, *found["log_evidence_bounds"])
    for name, best in ("mpe", twin.mpe(seen, **given)), ("map", twin.map("x238", seen, **given)):
        found = run_json(name, *words, "--time-limit", 0.3)
        assert is_between(best.log_probability, found["log_probability"], found["log_bound"])


def is_between(number, low, high):
    return (-math.inf if low is None else low) - 1e-9 <= number <= high + 1e-9


REFUSED = {
    "infer picnic.xdsl --data Ask.csv": "the decision 'Place' is not set",
    "infer picnic.xdsl -e Place=hall --soft Ask=1,2 --data Weather.csv": "'Ask' is not set",
    "predict picnic.xdsl -e Place=hall --data Ask.csv -q Ask": "the decision 'Ask' is not set",
    "convert picnic.xdsl out.pl -e Ask=yes": "no decisions or utilities as a program",
    "infer samples.pl -q buys(di) --data sample(ann).csv": "a column cannot set sample(ann)",
    "infer leak.pl -q rain --data frost.csv": "a column cannot set frost",
    "report leak.pl -q puddle -o out.html": "let `abduce` choose it",
    "learn samples.pl sample(ann).csv": "decisions or abducibles cannot be learned",
    "convert leak.pl out.bif": "decisions or abducibles cannot become a network",
    "infer pump.xdsl --data Noise.csv": "give the number of steps",
    "learn pump.xdsl Noise.csv --scheduler SCHEDULER": "sequences are learned on one machine",
    "learn damp.pl --scheduler SCHEDULER": "a cluster needs the examples as a table",
    "convert routes.pl out.bif": "a network cannot hold the cycle",
    "infer neural.pl -q s": "nn(...) has no probabilities of its own",
    "infer garden.bif --data Rain.csv --approximate": "cannot go with --approximate",
    "mpe garden.bif --data Rain.csv --time-limit 1": "is for one case",
    "score garden.bif Rain.csv --target Rain --scheduler SCHEDULER": "with no scheduler",
    "convert garden.bif out.npc --do Rain=yes": "cannot hold interventions",
    "ground routes.pl --soft open(home,ford)=1,2": "cannot state soft evidence",
}
CELLS = {"Ask": "yes", "Weather": "dry", "Noise": "loud", "Rain": "yes"}


@pytest.mark.parametrize("line", REFUSED)
def test_what_does_not_go_together_is_refused_by_name(line, scheduler):
    Path("neural.pl").write_text(NEURAL)
    words = line.replace("SCHEDULER", scheduler).split()
    for name in (word.removesuffix(".csv") for word in words if word.endswith(".csv")):
        Path(f"{name}.csv").write_text(f"{name}\n{CELLS.get(name, 'true')}\n")
    result = run(*(EXAMPLES / word if (EXAMPLES / word).exists() else word for word in words))
    assert result.exit_code == 2
    assert REFUSED[line] in result.stderr
