import math

import pytest

import netpoly
from tests.report.pages import links, nodes, page_of, random_network, tables
from tests.support import EXAMPLES, run

CYCLE = "0.3::a. 0.4::b. 0.5::p :- q. q :- p. p :- a. q :- b. 0.2::x; 0.5::y :- p. query(x)."
QUESTIONS = [
    (netpoly.load(EXAMPLES / "garden.bif"), {"evidence": {"Lawn": "wet"}, "do": {"Aphids": "no"}}),
    (netpoly.load(EXAMPLES / "fever.xdsl"), {}),
    (netpoly.load(EXAMPLES / "ring.uai"), {}),
    (netpoly.Program(CYCLE), {"evidence": {"q": True}}),
    (netpoly.Program("a. query(a)."), {}),
    *((random_network(5, seed), {"soft": {"Variable4": [2, 0.5]}}) for seed in range(3)),
]


@pytest.mark.parametrize(("model", "given"), QUESTIONS)
def test_the_drawn_numbers_follow_from_the_drawn_edges(tmp_path, model, given):
    page = page_of(model, tmp_path, circuit=True, **given)
    roles = [role for role, _ in nodes(page)]
    values, derivatives = ([float(n[1][i].split()[1]) for n in nodes(page)] for i in (1, 2))
    handed = [1.0] + [0.0] * (len(roles) - 1)
    for node, role in enumerate(roles):
        inputs = [source for source, target in links(page) if target == node]
        assert bool(inputs) == (role in ("sum", "product"))
        if inputs:
            combine = sum if role == "sum" else math.prod
            assert values[node] == pytest.approx(combine(values[i] for i in inputs), rel=3e-3)
        for place, child in enumerate(inputs):
            others = inputs[:place] + inputs[place + 1 :] if role == "product" else []
            handed[child] += derivatives[node] * math.prod(values[i] for i in others)
    assert derivatives == pytest.approx(handed, rel=3e-3)

    posterior = model.infer(**given)
    assert values[0] == pytest.approx(math.exp(posterior.log_evidence), rel=1e-3)
    read = {row[0]: float(row[-1]) for row in tables(page)["State"]}
    for name, state, probability in posterior.listing().rows:
        assert read[f"{name}={state}"] == pytest.approx(probability, rel=1e-3)


def test_a_query_keeps_only_its_ancestors(tmp_path):
    page = page_of(random_network(400), tmp_path, "Variable1", circuit=True)
    assert [role for role, _ in nodes(page)].count("parameter") == 2 + 4


@pytest.mark.parametrize("size", [40, 400])
def test_a_large_circuit_is_refused(tmp_path, size):
    random_network(size).save(tmp_path / "large.bif")
    result = run("report", tmp_path / "large.bif", "--circuit", "-o", tmp_path / "page.html")
    assert result.exit_code == 4
    assert "over the limit of 500 nodes in a drawing" in result.stderr
    assert not (tmp_path / "page.html").exists()
