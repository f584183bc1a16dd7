"""Learning keeps what an expert's numbers mean: the default method, `model:N` and `fixed`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly import InputError, Network, Program
from tests.support import EXAMPLES, run, run_json

GARDEN, MORNINGS = EXAMPLES / "garden.bif", EXAMPLES / "mornings.csv"
SIGNS, YES_NO = ["A", "B", "C"], ["yes", "no"]
TELLING, EVEN, BLANK = [[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5]] * 2, [[-1, -1]] * 2


def illness(prior=(0.3, 0.7), tables=(TELLING,) * 3):
    network = Network().add("Ill", YES_NO, prior)
    for name, table in zip(SIGNS, tables, strict=True):
        network.add(name, YES_NO, table, ["Ill"])
    return network


def program(cause, links, leaks):
    rules = (
        f"{link}::{s} :- ill. {leak}::{s}."
        for s, link, leak in zip("abc", links, leaks, strict=True)
    )
    return Program(f"{cause}::ill. {' '.join(rules)}")


WHOLE = illness().sample(2000, seed=1).to_frame()
SEEN = WHOLE[SIGNS]
ATOMS = (SEEN == "yes").rename(columns=str.lower)
BEST = illness().fit(SEEN, "em").log_likelihood


@pytest.mark.parametrize("seed", range(4))
def test_an_experts_numbers_are_the_one_start(seed):
    fit = illness().fit(SEEN, seed=seed)
    assert (fit.method, fit.log_likelihood) == ("em", BEST)
    assert fit.trace[0].log_likelihood == pytest.approx(illness().score(SEEN).log_likelihood)
    assert_allclose(fit.model.table("A"), TELLING, atol=0.05)


@pytest.mark.parametrize(
    ("network", "options", "method"),
    [
        (illness(), {"init": "random"}, "ib"),
        (illness([0.5, 0.5], [EVEN] * 3), {}, "ib"),
        (illness([0.3, 0.7], [[[0.3, 0.7]] * 2] * 3), {}, "ib"),
        (illness([0, 0], [BLANK] * 3), {}, "ib"),
        (Network.from_edges([("Ill", name) for name in SIGNS], SEEN, {"Ill": 2}), {}, "ib"),
        (illness([0.5, 0.5], [EVEN] * 3), {"method": "em"}, "em"),
        (illness([0.3, 0.7], [EVEN] * 3), {}, "em"),
        (illness([0, 0], [TELLING, BLANK, EVEN]), {}, "em"),
    ],
)
def test_the_bottleneck_is_for_networks_with_nothing_to_keep(network, options, method):
    fit = network.fit(SEEN, **options)
    assert (fit.method, fit.log_likelihood) == (method, pytest.approx(BEST, abs=0.01))


def test_in_a_mixture_only_placeholders_start_at_random():
    network = illness([0.5, 0.5], [TELLING, BLANK, EVEN])
    one, other = (network.fit(SEEN, max_iter=0, seed=seed).model for seed in (0, 1))
    assert [np.allclose(one.table(n), other.table(n)) for n in ["Ill", *SIGNS]] == [1, 1, 0, 1]


@pytest.mark.parametrize(
    ("cause", "links", "leaks", "method"),
    [
        ("t(_)", ["t(_)"] * 3, ["t(_)"] * 3, "ib"),
        ("0.1", ["0.1"] * 3, ["0.1"] * 3, "ib"),
        ("t(0.5)", ["t(_)"] * 3, ["0.2"] * 3, "ib"),
        ("0.3", ["0.9"] * 3, ["0.2"] * 3, "em"),
        ("t(_)", ["t(0.9)"] * 3, ["t(_)"] * 3, "em"),
    ],
)
def test_the_bottleneck_is_for_programs_with_nothing_to_keep(cause, links, leaks, method):
    assert program(cause, links, leaks).fit(ATOMS, restarts=1).method == method


def test_hidden_states_that_start_alike_are_told_apart():
    """A new hidden parent that changes no probability is a saddle of the likelihood."""
    network = Network().add("Ill", YES_NO, [0.4, 0.6]).add("D", YES_NO, [0.3, 0.7])
    for name in SIGNS:
        network.add(name, YES_NO, [[[0.6, 0.4], [0.3, 0.7]]] * 2, ["Ill", "D"])
    fit = network.fit(SEEN.assign(D=np.resize(YES_NO, len(SEEN))))
    assert fit.method == "em"
    assert fit.log_likelihood > BEST + len(SEEN) * np.log(0.5)
    assert np.diff([step.log_likelihood for step in fit.trace]).min() > -1e-9


def test_a_model_prior_is_worth_so_many_of_its_own_examples():
    network = illness()
    worlds = pd.MultiIndex.from_product([YES_NO] * 4, names=network.variables).to_frame(index=False)
    worlds["n"] = 100 * np.exp(network.infer_many(worlds).log_evidence)
    few = WHOLE[:20].astype(str).assign(n=1.0)
    pooled = network.fit(pd.concat([few, worlds]), weights="n")
    fit = network.fit(few, weights="n", prior="model:100")
    assert_allclose(fit.to_frame()["value"], pooled.to_frame()["value"])


@pytest.mark.parametrize("method", ["em", "rib"])
def test_a_model_prior_counts_a_clause_where_its_body_holds(method):
    model = Program("0.2::a. v(1). v(2). 0.6::b(X) :- a, v(X).")
    rows = [{"a": True, "b(1)": True, "b(2)": True}] * 2
    expected = [(2 + 2) / (10 + 2), (10 * 0.2 * 2 * 0.6 + 4) / (10 * 0.2 * 2 + 4)]
    assert_allclose(np.ravel(model.fit(rows, method, prior="model:10").parameters), expected)


def test_a_model_prior_leaves_out_what_has_no_numbers():
    fit = illness(tables=[BLANK, TELLING, TELLING]).fit(WHOLE, prior="model:1e9")
    assert_allclose(fit.model.table("A"), illness().fit(WHOLE).model.table("A"))
    assert_allclose(fit.model.table("B"), TELLING, atol=1e-5)
    with pytest.raises(InputError, match="has none"):
        Program("t(_)::a.").fit(ATOMS[["a"]], prior="model:10")


@pytest.mark.parametrize("options", [{}, {"method": "ib"}, {"init": "random", "prior": 5}])
def test_a_fixed_table_stays(options):
    network = illness([0.35, 0.65])
    fit = network.fit(SEEN, fixed=["Ill", "A"], restarts=2, **options)
    kept = [np.array_equal(fit.model.table(n), network.table(n)) for n in network.variables]
    assert kept == [True, True, False, False]
    assert set(fit.to_frame()["variable"]) == {"B", "C"}
    assert fit.model.score(SEEN).log_likelihood == pytest.approx(fit.log_likelihood)


@pytest.mark.parametrize("method", ["em", "ib", "rib"])
@pytest.mark.parametrize("name", ["ill", "ill/0"])
def test_a_fixed_clause_is_one_that_was_written_so(method, name):
    rest = ["t(0.8)"] * 3, ["t(0.1)"] * 3
    fit = program("t(0.35)", *rest).fit(ATOMS, method, fixed=name, restarts=1)
    written = program("p(0.35)", *rest).fit(ATOMS, method, restarts=1)
    assert fit.parameters == written.parameters
    assert fit.model.infer("ill")["ill"]["true"] == pytest.approx(0.35)


def test_one_head_of_a_disjunction_can_be_fixed():
    rows = {"c(x)": [True, False, False, False], "c(y)": [False, True, True, False]}
    fit = Program("1/10::c(x); 0.3::c(y).").fit(rows, fixed=["c(x)"])
    assert_allclose(fit.parameters, [[0.1, 0.6]])


@pytest.mark.parametrize(
    ("model", "fixed", "message"),
    [
        (illness(), ["Il"], "did you mean 'Ill'"),
        (illness(), ["Ill", *SIGNS], "nothing to learn"),
        (illness([0, 0]), ["Ill"], "no numbers to keep"),
        (Program("t(0.2)::ill. t(_)::a."), ["il"], "did you mean 'ill'"),
        (Program("t(0.2)::ill. t(_)::a."), ["a"], "number to keep"),
        (Program("t(0.2)::ill. 0.3::a."), ["ill"], "nothing to learn"),
    ],
)
def test_what_cannot_be_fixed(model, fixed, message):
    with pytest.raises(InputError, match=message):
        model.fit(SEEN, fixed=fixed)


def test_the_command_takes_both(tmp_path):
    saved, garden = tmp_path / "learned.bif", netpoly.load(GARDEN)
    found = run_json("learn", GARDEN, MORNINGS, "--fix", "Rain", "--prior", "model:50", "-o", saved)
    fit = garden.fit(MORNINGS, fixed="Rain", prior="model:50")
    assert found["log_likelihood"] == fit.log_likelihood
    assert_allclose(netpoly.load(saved).table("Rain"), garden.table("Rain"))


@pytest.mark.parametrize("blank", [-1, 0])
def test_placeholders_can_be_learned_and_nothing_else(blank, tmp_path):
    model, data = tmp_path / "blank.bif", tmp_path / "rows.csv"
    model.write_text(
        "variable A { type discrete [2] {x, y}; }\nvariable B { type discrete [2] {x, y}; }\n"
        "probability (A) { table 0.5, 0.5; }\n"
        f"probability (B | A) {{ (x) {blank}, {blank}; (y) {blank}, {blank}; }}\n"
    )
    data.write_text("A,B\nx,x\nx,x\nx,y\n")
    network = pickle.loads(pickle.dumps(netpoly.load(model)))
    assert_allclose(network.fit(data).model.table("B"), [[2 / 3, 1 / 3], [0.5, 0.5]])
    for use in (network.infer, network.mpe, network.to_pgmpy, lambda: network.table("B")):
        with pytest.raises(InputError, match="'B' is a placeholder"):
            use()
    refused = [
        ["infer"],
        ["infer", "-q", "A"],
        ["mpe"],
        ["sample", "-n", 1],
        ["info"],
        ["score", data],
    ]
    refused += [
        ["convert", tmp_path / f"out.{kind}"] for kind in ("net", "uai", "pl", "npc", "xdsl")
    ]
    refused += [["report", "-o", tmp_path / "page.html"]]
    for command, *rest in refused:
        result = run(command, model, *rest)
        assert (result.exit_code, result.stdout) == (2, "")
        assert "blank.bif:4" in result.stderr or command == "convert"
        assert "'B' is a placeholder" in result.stderr
    run_json("learn", model, data, "-o", model)
    assert run_json("infer", model)["marginals"]["B"]["x"] == pytest.approx(2 / 3)


def test_fixing_a_table_of_bare_edges_says_that_it_stays_uniform(recwarn):
    rows = {"A": ["x", "x", "x", "y"], "B": ["u", "v", "v", "u"]}
    bare = netpoly.Network.from_edges([("A", "B")], rows)
    bare.fit(rows).model.fit(rows, fixed="A")
    assert not recwarn
    with pytest.warns(netpoly.DataWarning, match="stay uniform: A"):
        assert bare.fit(rows, fixed="A").model.table("A").tolist() == [0.5, 0.5]


def test_a_table_is_fixed_by_its_display_name():
    network = netpoly.Network().add("A", ["y", "n"], [0.3, 0.7], label="An alarm")
    network = network.add("B", ["y", "n"], [0.5, 0.5])
    learned = network.fit({"A": ["y"] * 4, "B": ["y"] * 3 + ["n"]}, fixed="An alarm").model
    assert learned.infer()["A"]["y"] == pytest.approx(0.3)
    assert learned.infer()["B"]["y"] == pytest.approx(0.75)
