"""Influence diagrams, against sums and maxima over the whole joint table."""

import numpy as np
import pytest

import netpoly
from netpoly import ImpossibleEvidence, InputError, Network, costs
from netpoly.graph.walks import reached
from netpoly.network import Decision
from netpoly.query.decisions import histories
from netpoly.query.decisions.relevance import Arcs
from tests.networks.samples import random_diagram, weight_of
from tests.support import DATA, EXAMPLES, needs_shared, run, run_json

PICNIC = EXAMPLES / "picnic.xdsl"


def tabulated(source, evidence=(), soft=()):
    """The weight of each world under the findings, and its utility."""
    names = list(source.variables)
    weights, values = np.zeros((2, *source.shape(names)))
    chance = [node for node in source.nodes.values() if not isinstance(node, Decision)]
    for states in np.ndindex(weights.shape):
        world = dict(zip(names, states, strict=True))
        if all(source.variables[n].states[world[n]] == s for n, s in dict(evidence).items()):
            factors = [weight_of(node, world, source) for node in chance]
            weights[states] = np.prod(factors + [w[world[n]] for n, w in dict(soft).items()])
        values[states] = sum(
            u.values[tuple(world[p] for p in u.parents)] for u in source.utilities.values()
        )
    return weights, values


def best_value(source, evidence=(), soft=(), told=()):
    """Sum out what is never seen, then go back through the decisions and what each first sees."""
    weights, values = tabulated(source, evidence, soft)
    names, seen = list(source.variables), []
    for decision in source.decisions:
        extra = [name for name, first in dict(told).items() if first == decision]
        seen += [
            n for n in dict.fromkeys([*source.parents(decision), *extra, decision]) if n not in seen
        ]
    totals = weights * values
    for name in reversed(seen + [name for name in names if name not in seen]):
        is_free = name in source.decisions and name not in dict(evidence)
        reduce = np.max if is_free else np.sum
        weights, totals = (reduce(a, names.index(name), keepdims=True) for a in (weights, totals))
    return totals.item() / weights.item() if weights.item() else None


def value_of_following(source, policy, evidence=(), soft=()):
    weights, values = tabulated(source, evidence, soft)
    for states in np.argwhere(weights):
        world = {n: v.states[s] for (n, v), s in zip(source.variables.items(), states, strict=True)}
        for decision, rows in policy.items():
            (row,) = [row for row in rows if row["given"].items() <= world.items()]
            weights[tuple(states)] *= row["choice"] == world[decision]
    return (weights * values).sum() / weights.sum()


def unaffected(source, made=()):
    def parents(name):
        return () if name in made else source.parents(name)

    free = set(source.decisions) - set(made)
    return [n for n in source.variables if n not in made and free.isdisjoint(reached([n], parents))]


@pytest.mark.parametrize("seed", range(60))
def test_the_policy_is_the_best_and_is_worth_what_it_says(seed):
    rng = np.random.default_rng(seed)
    source = random_diagram(rng, decisions=seed % 4, smallest=1 + bool(seed % 5))
    evidence = {
        d: rng.choice(source.variables[d].states) for d in source.decisions if rng.random() < 0.2
    }
    soft = {}
    for name in unaffected(source, set(evidence)):
        if (draw := rng.random()) < 0.2:
            evidence[name] = rng.choice(source.variables[name].states)
        elif draw < 0.4:
            soft[name] = rng.random(len(source.variables[name].states))
    network = Network(source, executor=["numpy", "auto"][seed % 2])
    if (expected := best_value(source, evidence, soft)) is None:
        with pytest.raises(ImpossibleEvidence):
            network.decide(evidence, soft)
        return
    best = network.decide(evidence, soft)
    assert list(best.policy) == [name for name in source.decisions if name not in evidence]
    assert best.expected_utility == pytest.approx(expected, abs=1e-10)
    assert value_of_following(source, best.policy, evidence, soft) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(30))
def test_information_from_one_batch_is_that_from_a_solve_each(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    source = random_diagram(rng, decisions=1 + seed % 3, smallest=2)
    evidence = {d: source.variables[d].states[1] for d in source.decisions[: seed % 4 == 1]}
    early, found = unaffected(source, set(evidence)), []
    soft = {name: rng.random(len(source.variables[name].states)) for name in early[: seed % 2]}
    if seed % 5 < 3:  # sum the utilities, whatever it costs
        monkeypatch.setattr(costs, "ROWS_TO_SUM_UTILITIES", 0)
        monkeypatch.setattr(histories, "_work", lambda net, terms, history: len(terms))
    for rows in 0, 10**9:
        monkeypatch.setattr(costs, "ROWS_FOR_A_SOLVE", rows)
        found.append(Network(source).decide(evidence, soft, information=True).information)
    assert found[1] == pytest.approx(found[0], abs=1e-10)
    assert {name for name, gain in found[0].items() if gain} == {
        name for name, gain in found[1].items() if gain
    }


def test_a_decision_lacks_just_what_it_would_read_if_told():
    for seed in range(200):
        source = random_diagram(np.random.default_rng(seed), count=9, decisions=1 + seed % 3)
        arcs, findings = Arcs(source, ()), unaffected(source)[: seed % 4]
        observed, last = findings[:1], arcs.free[-1]
        lacks = arcs.stages(observed, findings, {})[0].lacks
        for name in set(source.variables) - {
            *arcs.knows[last],
            *reached([last], arcs.children.get),
        }:
            assert (name in lacks) == (
                name in arcs.stages(observed, findings, {name: last})[0].reads
            )


@pytest.mark.parametrize("rows", [0, 10**9])
@pytest.mark.parametrize("seed", range(12))
def test_the_value_of_information(seed, rows, monkeypatch):
    monkeypatch.setattr(costs, "ROWS_FOR_A_SOLVE", rows)
    source = random_diagram(np.random.default_rng(seed), count=5, smallest=2)
    first, last = source.decisions
    network, plain = Network(source), best_value(source)
    early = unaffected(source)
    late = [name for name in unaffected(source, {first}) if name != first]
    for before, found in (
        ({**dict.fromkeys(late, last), **dict.fromkeys(early, first)}, {}),
        (dict.fromkeys(late, last), {"before": last}),
    ):
        gains = {name: best_value(source, told={name: d}) - plain for name, d in before.items()}
        information = network.decide(information=True, **found).information
        assert information == pytest.approx(gains, abs=1e-9)
        assert list(information.values()) == sorted(information.values(), reverse=True)


@pytest.mark.parametrize("seed", range(8))
def test_more_utilities_than_a_policy_has_entries(seed):
    rng = np.random.default_rng(seed)
    network = Network(random_diagram(rng, count=5, decisions=1 + seed % 2, smallest=2))
    for number in range(12):
        parents = list(dict.fromkeys([network.decisions[-1], str(rng.choice(network.variables))]))
        network.add_utility(
            f"More{number}", rng.normal(size=network.source.shape(parents)), parents
        )
    source = network.source
    soft = {name: rng.random(len(network.states(name))) for name in unaffected(source)[:1]}
    best = network.decide(soft=soft)
    assert best.expected_utility == pytest.approx(best_value(source, soft=soft))
    assert value_of_following(source, best.policy, soft=soft) == pytest.approx(
        best.expected_utility
    )


def test_a_decision_remembers_what_an_earlier_one_saw():
    network = Network().add("Coin", ["h", "t"], [0.5, 0.5]).add_decision("Look", ["ok"], "Coin")
    network.add_decision("Call", ["h", "t"], "Look").add_utility("Win", np.eye(2), ["Coin", "Call"])
    best = network.decide()
    assert best.expected_utility == pytest.approx(1)
    assert best.policy["Call"] == [{"given": {"Look": "ok", "Coin": s}, "choice": s} for s in "ht"]
    assert best.choice("Call", {"Coin": "t"}) == "t"
    with pytest.raises(InputError, match="depends on 'Coin'"):
        best.choice("Call")


def test_a_huge_penalty_hides_no_small_difference():
    network = Network().add_decision("D", ["ruin", "fair", "better"])
    best = network.add_utility("U", [-1e30, 1, 1 + 1e-9], "D").decide()
    assert (best.choice("D"), best.expected_utility) == (
        "better",
        pytest.approx(1 + 1e-9, abs=1e-14),
    )


def test_a_decision_in_every_step():
    network = Network()
    ageing = [[[0.8, 0.2], [1, 0]], [[0, 1], [1, 0]]]
    network.add("Pump", ["good", "worn"], ageing, ["Pump[t-1]", "Act[t-1]"], initial=[0.5, 0.5])
    network.add_decision("Act", ["run", "mend"], "Pump")
    network.add_utility("Gain", [[10, 0], [4, -5]], ["Pump", "Act"])
    to_come = np.zeros(2)
    for _ in range(25):
        to_come = (network.table("Gain") + np.array(ageing) @ to_come).max(axis=1)
    best = network.unroll(25).decide()
    assert best.expected_utility == pytest.approx(to_come.mean())
    assert [row["choice"] for row in best.policy["Act[3]"]] == ["run", "mend"]


def test_decisions_with_no_order_are_refused_until_one_is_made():
    network = Network().add_decision("A", "xy"[:1]).add_decision("B", ["x", "y"])
    network.add_utility("U", [1, 2], "B")
    with pytest.raises(InputError, match="'A' and 'B' have no order"):
        network.decide()
    assert network.decide({"A": "x"}).choice("B") == "y"


@pytest.mark.parametrize(
    "add",
    [
        lambda n: n.add_utility("U", [1, 2, 3], "Weather"),
        lambda n: n.add_utility("U", [1, np.inf], "Weather"),
        lambda n: n.add_utility("U", [1], "Fun"),
        lambda n: n.add_utility("Weather", 1),
        lambda n: n.add_decision("Fun", ["a"]),
        lambda n: n.add_decision("D", ["a"], "Nothing"),
        lambda n: n.add("X", ["a"], [1], "Fee"),
    ],
)
def test_a_refused_part_leaves_the_diagram_whole(add):
    network = netpoly.load(PICNIC)
    with pytest.raises(InputError):
        add(network)
    assert (len(network.variables), network.utilities) == (4, ("Fee", "Fun"))
    assert network.decide().expected_utility == pytest.approx(71.75)


@pytest.mark.parametrize(
    "command", [["infer"], ["infer", "-e", "Ask=no"], ["mpe"], ["sample", "-n", 1]]
)
def test_an_open_decision_is_refused_and_names_decide(command):
    result = run(command[0], PICNIC, *command[1:])
    assert result.exit_code == 2 and "`decide`" in result.stderr


def test_to_observe_a_decision_is_to_make_it():
    found = run_json("infer", PICNIC, "-e", "Ask=yes", "-e", "Place=hall", "-e", "Forecast=foul")
    assert found["log_evidence"] == pytest.approx(np.log(0.7 * 0.15 + 0.3 * 0.8))
    assert list(found["marginals"]) == ["Weather"]


@pytest.mark.parametrize("option", [["-q", "Fun"], ["-e", "Fun=1"], ["--do", "Fun=1"]])
def test_a_utility_is_no_variable(option):
    result = run("infer", PICNIC, "-e", "Ask=yes", "-e", "Place=hall", *option)
    assert result.exit_code == 2 and "'Fun' is a utility" in result.stderr


def test_a_finding_cannot_come_before_its_cause():
    result = run("decide", PICNIC, "-e", "Forecast=foul")
    assert result.exit_code == 2 and "before the decision 'Ask'" in result.stderr
    found = run_json("decide", PICNIC, "-e", "Forecast=foul", "-e", "Ask=yes")
    assert found["policy"] == {"Place": [{"given": {"Forecast": "foul"}, "choice": "hall"}]}


def test_a_diagram_is_learned_given_its_decisions():
    rows = [{"Weather": "dry", "Ask": "yes", "Forecast": f} for f in ("fair", "fair", "foul")]
    rows += [{"Weather": "wet", "Ask": "no", "Forecast": "none"}]
    fit = netpoly.load(PICNIC).fit(rows)
    assert fit.model.table("Forecast")[0, 0] == pytest.approx([2 / 3, 1 / 3, 0])
    assert fit.log_likelihood == pytest.approx(np.log(0.75**3 * 0.25 * 4 / 27))
    assert fit.model.utilities == ("Fee", "Fun")
    with pytest.raises(InputError, match=r"row 5.*decision 'Ask'"):
        netpoly.load(PICNIC).fit([*rows, {"Weather": "dry", "Forecast": "fair"}])


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "oil_wildcatter.bifxml",
        "venture.xdsl",
        "holmes.xdsl",
        "team.xdsl",
        "CostOfTesting.dne",
        "car_buyer.net",
    ],
)
def test_other_tools_diagrams(name):
    path = DATA / "diagrams" / name
    published = {"oil_wildcatter.bifxml": 22.5, "venture.xdsl": 500}
    expected = published.get(name) or best_value(netpoly.load(path).source)
    assert run_json("decide", path)["expected_utility"] == pytest.approx(expected, abs=1e-9)
