import itertools
import subprocess
import sys

import pytest

import netpoly
from netpoly.display import text
from tests.report.pages import (
    bars,
    cards,
    links,
    nodes,
    page_of,
    parse,
    random_network,
    tables,
    words,
)
from tests.support import EXAMPLES, run, run_json

GARDEN = EXAMPLES / "garden.bif"
LAWN = r"""
0.2::rain. 0.5::broken. 0.4::timer.
0.9::wet :- rain.
wet :- timer, \+ broken.
query(rain).
"""


def arcs(tree):
    names = [lines[0] for _, lines in nodes(tree)]
    return {(names[source], names[target]) for source, target in links(tree)}


def test_a_network_is_drawn_with_its_arcs_posteriors_and_evidence(tmp_path):
    garden = netpoly.load(GARDEN)
    given = {"evidence": {"Lawn": "wet"}, "soft": {"Slugs": [3, 1]}, "do": {"Sprinkler": "off"}}
    page = page_of(garden, tmp_path, "Soil", **given)
    marked = {"Soil": "query", "Lawn": "observed", "Slugs": "soft", "Sprinkler": "forced"}
    assert cards(page) == dict.fromkeys(garden.variables, "") | marked
    for name, posterior in garden.infer(garden.variables, **given).items():
        assert bars(page)[name] == pytest.approx(posterior, rel=1e-5)
    uncut = [name for name in garden.variables if name != "Sprinkler"]
    assert arcs(page) == {(parent, name) for name in uncut for parent in garden.parents(name)}


def test_findings_and_parameters_are_ranked_for_the_asked_state(tmp_path):
    network = netpoly.Network().add("Rain", ["yes", "no"], [0.2, 0.8])
    network.add("Wet", ["yes", "no"], [[0.9, 0.1], [0.1, 0.9]], ["Rain"])
    network.add("Coin", ["heads", "tails"], [0.5, 0.5])
    page = page_of(network, tmp_path, {"Rain": "no"}, {"Coin": "heads", "Wet": "yes"})
    assert "Pr(Rain=no | evidence) = 0.308" in words(page)  # 0.08 / 0.26
    assert tables(page)["Finding"] == [
        ["Wet=yes", "0.800", "-0.492", ""],
        ["Coin=heads", "0.308", "0", ""],
    ]
    # 0.18 * 0.8, 0.9 * 0.1 and 0.08 * 0.2, over 0.26 squared; one of each pair of complements
    assert [row[2].lstrip("+-") for row in tables(page)["Parameter"]] == ["2.13", "1.33", "0.237"]


def test_without_a_query_the_most_moved_variable_is_studied(tmp_path):
    page = page_of(netpoly.load(GARDEN), tmp_path, evidence={"Slugs": "many"})
    assert "What matters for Pr(Soil=" in words(page)
    assert "that the evidence moves most" in words(page)


def test_a_program_is_drawn_with_its_rules(tmp_path):
    page = page_of(netpoly.Program(LAWN), tmp_path, evidence={"wet": True})
    rule, chance = "a rule that needs all of its arrows", "0.9::wet :- rain."
    assert arcs(page) == {
        ("rain", chance),
        (chance, "wet"),
        ("timer", rule),
        ("broken", rule),
        (rule, "wet"),
    }
    assert len(page.findall(".//*[@data-ends]/path[@stroke-dasharray]")) == 1
    wet = 1 - 0.82 * 0.8
    assert bars(page)["rain"]["true"] == pytest.approx(0.2 * (1 - 0.1 * 0.8) / wet, rel=1e-5)
    assert bars(page)["broken"]["true"] == pytest.approx(0.5 * 0.18 / wet, rel=1e-5)


def test_cycles_and_goals_with_variables(tmp_path):
    program = netpoly.Program(
        "0.5::e(a,b). 0.5::e(b,a). 0.5::e(a,a). p(X,Y) :- e(X,Y). p(X,Y) :- e(X,Z), p(Z,Y)."
        " 0.5::loop. loop :- loop."
    )
    page = page_of(program, tmp_path, ["p(a,X)", "loop"])
    queries = {name for name, role in cards(page).items() if role == "query"}
    assert queries == {"p(a,a)", "p(a,b)", "loop"}
    assert bars(page)["p(a,a)"] == {"true": 0.625}


def test_a_markov_network_has_lines_and_a_partition_function(tmp_path):
    page = page_of(netpoly.load(EXAMPLES / "ring.uai"), tmp_path)
    assert [len(link) for link in page.findall(".//*[@data-ends]")] == [1] * 4
    assert "partition function" in words(page)


def test_a_large_network_shows_the_part_around_the_query(tmp_path):
    network, evidence = random_network(400), {"Variable190": "yes", "Variable3": "no"}
    page = page_of(network, tmp_path, "Variable200", evidence)
    drawn = bars(page)
    assert {"Variable200", "Variable190", *network.parents("Variable200")} <= set(drawn)
    assert f"{len(drawn)} of 400 variables, and 1 of 2 findings" in words(page)
    for name, posterior in network.infer(list(drawn), evidence).items():
        assert drawn[name] == pytest.approx(posterior, rel=1e-5)
    badges = [int(t.text) for t in page.iter("text") if words(t).startswith("+")]
    ends = [
        (p in drawn, name in drawn) for name in network.variables for p in network.parents(name)
    ]
    assert sum(badges) == sum(parent != child for parent, child in ends)
    assert len(cards(page_of(network, tmp_path, max_nodes=400))) == 400


def test_queries_that_do_not_fit_are_listed(tmp_path):
    program = netpoly.Program("0.25::f(X) :- between(1, 100, X). query(f(_)).")
    page = page_of(program, tmp_path)
    listed = {name: value for name, _, value in tables(page)["Query"]}
    assert {*listed, *cards(page)} == {f"f({number})" for number in range(1, 101)}
    assert set(listed.values()) == {"0.250"}


def test_a_query_is_answered_where_its_neighbours_are_over_the_limit(tmp_path):
    network, side = netpoly.Network().add("Root", ["yes", "no"], [0.2, 0.8]), 30
    for i in range(side):
        network.add(f"A{i}", ["yes", "no"], [[0.3, 0.7], [0.6, 0.4]], ["Root"])
    for i, j in itertools.combinations(range(side), 2):
        network.add(f"B{i}_{j}", ["yes", "no"], [[0.3, 0.7]] * 4, [f"A{i}", f"A{j}"])
    with pytest.warns(netpoly.DataWarning, match="the page is still"):
        page = page_of(network.configured(max_memory="1M"), tmp_path, "Root", max_nodes=500)
    assert bars(page)["Root"] == {"yes": 0.2, "no": 0.8}
    assert "Only the queries have bars" in words(page)


def test_the_likeliest_of_many_states_are_drawn(tmp_path):
    network = netpoly.Network().add("N", list("abcdefghij"), [n / 55 for n in range(1, 11)])
    drawn = bars(page_of(network, tmp_path))["N"]
    assert list(drawn) == [*"jihgfed", "(3 more)"]
    assert drawn["(3 more)"] == pytest.approx(6 / 55, rel=1e-5)


@pytest.mark.parametrize(
    ("value", "shown"),
    [(0.0, "0"), (1e-30, "1.0e-30"), (0.25, "0.250"), (0.99999, ">0.999"), (1.0, "1")],
)
def test_rounding_never_makes_a_probability_look_certain(value, shown):
    assert text.probability(value) == shown


def test_evidence_too_improbable_for_a_double_keeps_its_digits():
    assert text.from_log(-2000.0) == "2.577e-869"


def test_the_command_writes_a_page_quietly(tmp_path):
    result = run("report", GARDEN, "-q", "Rain=no", "-e", "Lawn=wet", "-o", tmp_path / "g.html")
    assert (result.exit_code, result.output) == (0, "")
    page = parse((tmp_path / "g.html").read_text(encoding="utf-8"))
    assert page.findtext(".//h1") == "garden.bif"
    assert "Pr(Rain=no | evidence) = 0.430" in words(page)
    assert list(map(words, page.find(".//dl/div"))) == ["route", "tables"]


def test_the_command_names_its_page_in_json(tmp_path):
    page = tmp_path / "g.html"
    assert run_json("report", GARDEN, "-o", page) == {
        "output": str(page),
        "bytes": page.stat().st_size,
    }


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-q", "Rian"], 2, "Rain"),
        (["-q", "Rain=maybe"], 2, "no state 'maybe'"),
        (["-e", "Rain=no", "-e", "Sprinkler=off", "-e", "Lawn=wet"], 3, "impossible evidence"),
        (["--circuit", "-e", "Rain=no", "-e", "Sprinkler=off", "-e", "Lawn=wet"], 3, "impossible"),
        (["--max-nodes", "100000"], 4, "over the limit"),
    ],
)
def test_a_refusal_leaves_the_earlier_page(tmp_path, arguments, status, message):
    (page := tmp_path / "g.html").write_text("earlier")
    result = run("report", GARDEN, *arguments, "-o", page)
    assert (result.exit_code, page.read_text()) == (status, "earlier")
    assert message in result.stderr


def test_a_page_never_replaces_a_model(tmp_path):
    (model := tmp_path / "lawn.pl").write_text(LAWN)
    assert "end its name in .html" in run("report", EXAMPLES / "garden.bif", "-o", model).stderr
    assert model.read_text() == LAWN


def test_a_program_without_queries_asks_for_one(tmp_path):
    with pytest.raises(netpoly.InputError, match="give a query"):
        netpoly.Program("0.5::a.").report(tmp_path / "page.html")


def test_other_commands_import_nothing_that_draws():
    script = f"""
import sys
from netpoly.cli.main import main
for arguments in (["--help"], ["infer", {str(GARDEN)!r}],
                  ["learn", {str(GARDEN)!r}, {str(EXAMPLES / "mornings.csv")!r}]):
    main(arguments, standalone_mode=False)
assert not {{"jinja2", "graphlay"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_sole_query_is_grounded_once_for_its_posterior_and_its_findings(tmp_path, monkeypatch):
    program = netpoly.Program("0.3::a. 0.5::b :- a. 0.1::b. evidence(b). query(a).")
    scopes, ground = [], program.source.ground
    monkeypatch.setattr(program.source, "ground", lambda s: scopes.append(s) or ground(s))
    program.report(tmp_path / "page.html")
    assert sum(s.query in (None, ("a",)) and not s.worlds for s in scopes) == 1


def test_a_program_that_fills_the_memory_is_asked_only_its_own_question(tmp_path):
    text = """0.5::up(0). 0.9::up(T) :- between(1,400,T), S is T-1, up(S).
    0.2::up(T) :- between(1,400,T). evidence(up(400)). query(up(398))."""
    with pytest.warns(netpoly.DataWarning, match="the page is still"):
        page = page_of(netpoly.Program(text, max_memory="2M"), tmp_path)
    assert "a further question needs" in words(page)
