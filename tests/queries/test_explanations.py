import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly import costs
from netpoly.compile.routes.bounding import Bounding
from netpoly.query import branching
from tests.logic.worlds import Worlds, program_text, random_program
from tests.queries.models import engines, examples, garden, numbers
from tests.support import DATA, EXAMPLES, needs_shared


def check_best(example, best, names, combine=np.add):
    table = example.joint(names, combine)
    assert list(best.assignment) == names
    assert best.exact
    assert math.exp(best.log_probability) == pytest.approx(table.max(), rel=1e-9)
    assert table[numbers(best.assignment)] == pytest.approx(table.max(), rel=1e-9)


@engines
def test_mpe_and_map_equal_enumeration(engine):
    for example in examples(25, engine):
        check_best(example, example.model.mpe(**example.given), example.case.query, np.maximum)
        names = example.some(example.rng.integers(5))
        check_best(example, example.model.map(names, **example.given), names)


def test_mpe_by_maxsat_equals_enumeration():
    for example in examples(40):
        best = example.model.mpe(**example.given, via="maxsat")
        check_best(example, best, example.case.query, np.maximum)


@engines
@pytest.mark.parametrize("frame_rows", [1, 512])
def test_branch_and_bound_equals_enumeration(engine, frame_rows, monkeypatch):
    monkeypatch.setattr(costs, "SMALL_MAP_WORK", -1)
    monkeypatch.setattr(Bounding, "is_possible", False)
    monkeypatch.setattr(branching, "_FRAME_ROWS", frame_rows)
    for example in examples(16, engine, variables=8):
        names = example.some(example.rng.integers(1, 7))
        check_best(example, example.model.map(names, **example.given, time_limit=600), names)


def hidden_class(features=40):
    """MAP over the features needs a table over all of them, unless it is searched."""
    rng, network = np.random.default_rng(0), netpoly.Network()
    network.add("Class", range(3), [0.3, 0.3, 0.4])
    tables = rng.dirichlet([1, 1], size=(features, 3))
    for number, table in enumerate(tables):
        network.add(f"F{number}", ["a", "b"], table, ["Class"])
    return network, tables


def test_map_is_searched_where_elimination_does_not_fit():
    network, tables = hidden_class()
    best = network.configured(max_memory="16M").map(network.variables[1:])
    chosen = tables[np.arange(40), :, ["ab".index(s) for s in best.assignment.values()]]
    assert best.exact
    assert math.exp(best.log_probability) == pytest.approx(chosen.prod(axis=0) @ [0.3, 0.3, 0.4])
    assert best.log_probability >= network.mpe().log_probability


def test_a_time_limit_gives_a_labelled_setting_and_a_bound():
    network, _ = hidden_class()
    names = network.variables[1:]
    early, best = network.map(names, time_limit=0), network.map(names)
    assert not early.exact
    assert early.log_probability <= best.log_probability <= early.log_bound
    score = network.infer([], early.assignment).log_evidence
    assert score == pytest.approx(early.log_probability)
    with pytest.raises(netpoly.LimitExceeded, match="time limit"):
        network.map(names, time_limit=0, above=math.exp(best.log_probability))


@engines
def test_max_marginals_equal_enumeration(engine):
    for example in examples(20, engine):
        found = example.model.max_marginals(example.names, **example.given, families=True)
        for name in example.names:
            states = np.exp(list(found[name].values()))
            assert_allclose(states, example.joint([name], np.maximum), rtol=1e-9)
            family = found.families[name]
            expected = example.joint(list(family.states), np.maximum)
            assert_allclose(np.exp(family.values), expected, rtol=1e-9)


def test_the_causes_inside_a_noisy_max_are_summed_out():
    noisy = netpoly.load(EXAMPLES / "fever.xdsl")
    full = netpoly.Network(noisy.source.tabulated())
    assert noisy.case().lowered.auxiliary
    for name in noisy.variables:
        seen = {name: noisy.states(name)[0]}
        expected = full.mpe(seen).log_probability
        assert noisy.mpe(seen).log_probability == pytest.approx(expected)
        assert noisy.mpe(seen, via="maxsat").log_probability == pytest.approx(expected)
        assert noisy.mpe_many([seen]).log_probability == pytest.approx([expected])
    ours, theirs = (model.max_marginals(families=True) for model in (noisy, full))
    for name in noisy.variables:
        assert ours[name] == pytest.approx(theirs[name])
        assert_allclose(ours.families[name].values, theirs.families[name].values)


@pytest.mark.parametrize(("causes", "prior"), [(9, 0.6), (9, 0.2), (120, 0.2)])
def test_search_explains_a_noisy_or_within_little_work(causes, prior):
    rng = np.random.default_rng(causes)
    priors, strengths = rng.uniform(0.01, prior, causes), rng.uniform(0.1, 0.5, causes)
    network = netpoly.Network().configured(executor="numpy")
    for number, p in enumerate(priors):
        network.add(f"C{number}", ["y", "n"], [p, 1 - p])
    effects = {f"C{number}": {"y": q} for number, q in enumerate(strengths)}
    network.add_noisy_max("F", ["y", "n"], effects, leak=0.01)
    if causes < 10:
        present = (np.arange(2**causes)[:, None] >> np.arange(causes)) % 2 == 1
    else:  # a second rare cause costs a factor of four, and here cannot gain as much
        present = np.eye(causes + 1, causes, dtype=bool)
    fever = 1 - 0.99 * np.where(present, 1 - strengths, 1).prod(axis=1)
    expected = 3 * (np.where(present, priors, 1 - priors).prod(axis=1) * fever).max()
    case = network.case(evidence={"F": "y"}, soft={"F": [3, 1]})
    incumbent = branching.Incumbent(np.zeros(causes + 1, np.int16))
    branching.Branching(case.circuit, case.evidence, np.arange(causes + 1), incumbent).advance(5e8)
    best = incumbent.best()
    assert best.log_value == best.log_bound == pytest.approx(math.log(expected))


def test_each_row_of_a_table_gets_its_own_explanation():
    model = garden()
    rows = [{"Lawn": "wet", "Rain": "no"}, {"Rain": "yes"}, {"Lawn": "dry"}]
    filled = model.mpe_many(rows, evidence={"Sprinkler": "off"})
    assert filled.log_probability[0] == -math.inf
    assert [filled[name][0] for name in ("Lawn", "Rain", "Soil")] == ["wet", "no", None]
    for index in (1, 2):
        seen = rows[index] | {"Sprinkler": "off"}
        best = model.mpe(seen)
        assert {name: filled[name][index] for name in model.variables} == best.assignment | seen
        assert filled.log_probability[index] == pytest.approx(best.log_probability)


def test_programs_are_explained_by_the_choices_that_fire():
    best = netpoly.Program("0.6::a. 0.5::b :- a. query(b).").mpe()
    assert best.assignment["b"] == "false"
    assert (math.exp(best.log_probability), len(best.choices)) == pytest.approx((0.4, 1))
    cycle = netpoly.Program("0.3::a. 0.2::b. 0.6::a :- b. 0.7::b :- a.")
    assert math.exp(cycle.mpe({"a": True, "b": True}).log_probability) == pytest.approx(0.1008)


def test_queries_on_random_programs_equal_their_worlds():
    for seed in range(40):
        ground = random_program(np.random.default_rng(seed))
        worlds = Worlds(ground, [0, 1, 2])
        if worlds.undefined:
            continue
        program = netpoly.Program(program_text(ground) + "query(a0). query(a1).")
        held = worlds.probability({2: True}) > 0.3
        seen = {"a2": held}
        truths = (True, False)
        table = np.array(
            [[worlds.probability({0: x, 1: y, 2: held}) for y in truths] for x in truths]
        )
        assert_allclose(program.joint(None, seen).values, table / table.sum(), atol=1e-12)
        assert math.exp(program.map(None, seen).log_probability) == pytest.approx(table.max())
        assert program.retract(seen)["a2"]["true"] == pytest.approx(worlds.probability({2: True}))
        # Grounding may drop choices that cannot matter, which only raises the value.
        best = program.mpe(seen).log_probability
        assert worlds.mpe({2: held}) * (1 - 1e-9) <= math.exp(best) <= table.max() * (1 + 1e-9)
        assert program.mpe(seen, via="maxsat").log_probability == pytest.approx(best)


def chain_rule(network, world):
    total = 0.0
    for name in network.variables:
        family = (*network.parents(name), name)
        total += math.log(
            network.table(name)[tuple(network.states(n).index(world[n]) for n in family)]
        )
    return total


@needs_shared
@pytest.mark.parametrize("path", sorted(DATA.glob("networks/*.bif*")), ids=lambda path: path.name)
def test_reference_explanations(path):
    network = netpoly.load(path)
    expected = path.parent / "expected" / f"{path.name.split('.')[0]}.json"
    for case in json.loads(expected.read_text())["cases"]:
        best = network.mpe(case["evidence"])
        assert best.log_probability == pytest.approx(case["mpe_log_probability"], abs=1e-6)
        score = chain_rule(network, best.assignment | case["evidence"])
        assert score == pytest.approx(best.log_probability, abs=1e-9)
