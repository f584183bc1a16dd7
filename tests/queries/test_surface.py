"""What a user of the library meets: names, docstrings, types, results and wrong arguments."""

import doctest
import inspect
import io
import json
import pickle
import subprocess
import sys
import textwrap
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import netpoly
from netpoly import InputError, Network, Program
from netpoly.api.methods.core import Core
from tests.support import EXAMPLES, ROOT, run_json

GARDEN = EXAMPLES / "garden.bif"
EDGES = "0.5::e(a,b). 0.25::e(b,c). p(a,c) :- e(a,b), e(b,c). query(p(a,c)). query(e(a,b))."
PUBLIC = [*(getattr(netpoly, name) for name in netpoly.__all__), *netpoly.Model.__bases__, Core]
MODULES = sorted({"netpoly", *(each.__module__ for each in PUBLIC)})
EXAMPLES_SHOWN = [
    test
    for module in MODULES
    for test in doctest.DocTestFinder().find(import_module(module))
    if test.examples
]
METHODS = {
    f"{kind.__name__}.{name}": method
    for kind in (Network, Program)
    for name, method in inspect.getmembers(kind, inspect.isroutine)
    if name[0] != "_"
} | {"load": netpoly.load}


@pytest.mark.parametrize("test", EXAMPLES_SHOWN, ids=lambda test: test.name)
def test_the_examples_in_docstrings_run(test, tmp_path, monkeypatch):
    for peer in ("pgmpy", "pyagrum"):
        if peer in test.name and not find_spec(peer):
            pytest.skip(f"{peer} is not installed")
    monkeypatch.chdir(tmp_path)
    assert not doctest.DocTestRunner().run(test).failed


@pytest.mark.parametrize("name", METHODS)
def test_help_gives_arguments_results_errors_and_an_example(name):
    text = inspect.getdoc(METHODS[name])
    described = text.partition("Args:")[2].partition("Returns:")[0].replace(",", ":")
    parameters = set(inspect.signature(METHODS[name]).parameters) - {"self"}
    assert {each for each in parameters if f" {each}:" not in described} == set()
    assert [part for part in ("Returns:", "Raises:", ">>> ") if part not in text] == []


def test_importing_the_package_imports_no_engine():
    code = "import sys, netpoly; assert 'numpy' not in sys.modules; assert netpoly.Fit"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_type_checker_rejects_wrong_options_and_knows_the_results(tmp_path):
    api = pytest.importorskip("mypy.api")
    names = "".join(f"netpoly.{name}\n" for name in netpoly.__all__)
    lines = textwrap.dedent("""\
        import netpoly
        model: netpoly.Model = netpoly.load("garden.bif", threads=1)
        result: netpoly.Posteriors = model.infer_many([{"Lawn": "wet"}], "Rain")
        fit: netpoly.Fit[netpoly.Model] = model.fit("rows.csv", method="em")
        model.infer_many({"Lawn": ["wet"]}), model.states("Rain")
        model.save("m.bif")
        model.fit("rows.csv", method="emm")  # wrong
        model.fit("rows.csv", init="modle")  # wrong
        model.infer_many(42)  # wrong
        model.mpe(via="sat")  # wrong
        model.configured(threds=2)  # wrong
        netpoly.Program("a.", "prolog")  # wrong
        netpoly.Network(compiler="join")  # wrong
        netpoly.Posterio  # wrong
        """)
    (tmp_path / "use.py").write_text(lines + names)
    cache = [
        "--cache-dir",
        str(ROOT / ".mypy_cache"),
        "--config-file",
        str(ROOT / "pyproject.toml"),
    ]
    report = api.run([*cache, "--follow-imports=silent", str(tmp_path / "use.py")])[0]
    found = {
        int(line.split("use.py:")[1].split(":")[0])
        for line in report.splitlines()
        if ": error:" in line
    }
    assert found == {n for n, line in enumerate(lines.splitlines(), 1) if "# wrong" in line}


LOOK_UPS = {
    "infer": lambda model: model.infer(),
    "marginals": lambda model: model.infer().marginals,
    "retract": lambda model: model.retract({"p(a,c)": False}),
    "families": lambda model: model.families(),
    "influence": lambda model: model.influence(None, {"e(b,c)": True}).findings[0].without,
    "mpe": lambda model: model.mpe().assignment,
    "map": lambda model: model.map("p(a,c)").assignment,
    "max_marginals": lambda model: model.max_marginals(),
    "max_families": lambda model: model.max_marginals(families=True).families,
    "joint": lambda model: model.joint("p(a,c)").states,
    "infer_many": lambda model: model.infer_many([{"e(b,c)": True}]),
    "mpe_many": lambda model: model.mpe_many([{"e(b,c)": True}]),
    "sample": lambda model: model.sample(3),
}


@pytest.mark.parametrize("method", LOOK_UPS)
def test_every_result_takes_the_spellings_that_the_model_takes(method):
    made = LOOK_UPS[method](Program(EDGES))
    for result in (made, pickle.loads(pickle.dumps(made))):
        assert repr(result[" p( a, 'c' )"]) == repr(result["p(a,c)"])
        assert "p(a, c)" in result
        for wrong in ("p(a,d)", "p(a,", 7):
            assert wrong not in result
            with pytest.raises(KeyError, match=r"is not in this result, which has .*p\(a,c\)"):
                result[wrong]


def test_states_and_numbered_variables_follow_the_same_rule():
    network = Network().add(0, [0, 1], [0.25, 0.75]).add("B", ["true", "false"], [0.5, 0.5])
    assert network.infer(0)[0][1] == network.infer().get(0)["1"] == pytest.approx(0.75)
    assert network.joint([0, "B"])[1, True] == pytest.approx(0.375)
    assert network.sample(2)[0].shape == (2,)
    with pytest.raises(KeyError, match="did you mean 'true'"):
        network.infer()["B"]["ture"]
    with pytest.raises(KeyError, match="one state for each of 0, B"):
        network.joint([0, "B"])[1]


def test_commands_print_what_to_dict_gives():
    model, seen, given = netpoly.load(GARDEN), {"Lawn": "wet"}, (GARDEN, "-e", "Lawn=wet")
    best, study = model.mpe(seen, above=0.01), model.sensitivity({"Rain": "yes"}, seen)
    both = model.infer("Rain", seen).to_dict() | model.joint("Rain", seen).to_dict()
    rows = EXAMPLES / "mornings.csv"

    def rounded(found):
        text = json.dumps(found).replace("-Infinity", "null")
        return json.loads(text, parse_float=lambda number: round(float(number), 9))

    for arguments, found in {
        ("infer", *given, "-q", "Rain", "--joint"): both,
        ("mpe", *given, "--above", "0.01"): best.to_dict(),
        ("map", *given, "-q", "Rain"): model.map("Rain", seen).to_dict(),
        ("mpe", *given, "--families"): model.mpe(seen).to_dict()
        | model.max_marginals(None, seen, families=True).to_dict(),
        ("sensitivity", *given, "-q", "Rain=yes", "--target", "0.7", "--top", "1"): study.to_dict(
            0.7, 1
        ),
        ("score", GARDEN, rows): model.score(rows).to_dict(),
    }.items():
        assert rounded(run_json(*arguments)) == rounded(found)


def test_results_without_a_command_are_plain_data_too():
    model, rows = Program(EDGES), [{"e(b,c)": True}, {}]
    many = model.infer_many(rows).to_dict()
    assert many["marginals"]["p(a,c)"]["true"] == pytest.approx([0.5, 0.125])
    ranked = model.influence("p(a,c)", rows[0]).to_dict()["findings"]
    assert ranked[0]["without"]["marginals"]["p(a,c)"]["true"] == pytest.approx(0.125)
    for result in (model.gradients(rows), model.mpe_many(rows), model.decider(0.5, "p(a,c)")):
        assert json.loads(json.dumps(result.to_dict())) == result.to_dict() != {}


def season():
    return Network().add("S", ["a", "b", "c"], [0.2, 0.3, 0.5]).add("T", ["x", "y"], [0.5, 0.5])


ROWS = [{"Rain": "yes"}]
MISTAKES = [
    (lambda _: Network([("A", "B")]), "from_edges"),
    (lambda _: Network("garden.bif"), "netpoly.load"),
    (lambda _: Network(threds=1), "did you mean 'threads'"),
    (lambda _: Network(None, {"threads": 1}), "netpoly.Settings"),
    (lambda _: Program(Path("a.pl")), "its text"),
    (lambda _: Program("routes.pl"), "netpoly.load"),
    (lambda _: Program("a.", "prolog"), "problog"),
    (lambda _: Program("a.", 1), "problog"),
    (lambda _: Program("a.").infer(42), "not an atom or a goal"),
    (lambda _: Program.from_file(io.StringIO("a.")), "its path"),
    (lambda _: netpoly.load(42), "its path"),
    (lambda _: netpoly.load(GARDEN, memory="1G"), "did you mean 'max_memory'"),
    (lambda _: season().add("R", ["y", "n"], np.full((2, 3), 0.5), "S"), "a row over the states"),
    (lambda _: season().add("R", ["y", "n"], [[0.9, 0.2], [0.1, 0.8]], "T"), "a row over the"),
    (lambda _: season().add("R", 2, [0.5, 0.5]), "their names"),
    (lambda _: season().add_noisy_max("R", ["y", "n"], ["T"]), "a mapping"),
    (lambda _: Network.from_edges(42, ROWS), "pairs"),
    (lambda _: Network.from_edges([("H", "Rain")], ROWS, hidden=["H"]), "hidden"),
    (lambda m: m.configured(threds=2), "did you mean 'threads'"),
    (lambda m: m.configured(threads="2"), "a whole number"),
    (lambda m: m.configured(max_work="lots"), "a number"),
    (lambda m: m.configured(progress=True), "a function"),
    (lambda m: m.infer({"Lawn": "wet"}), "evidence="),
    (lambda m: m.infer("Rain", "Lawn=wet"), "by name"),
    (lambda m: m.infer("Rain", 42), "by name"),
    (lambda m: m.infer("Rain", ("Lawn", "wet")), "by name"),
    (lambda m: m.infer("Rain", soft=[4, 1]), r"\[4, 1\]}"),
    (lambda m: m.infer(42), "unknown variable"),
    (lambda m: m.infer_many(42), "a list of dicts"),
    (lambda m: m.infer_many({"Lawn": "wet"}), "column"),
    (lambda m: m.infer_to_file(ROWS, 42), "its path"),
    (lambda m: m.infer_to_file(ROWS, None, "Lawn", only=[("Lawn", "damp")]), "no state"),
    (lambda m: m.infer_to_file(ROWS, None, "Lawn", only=["Soil"]), "not in the query"),
    (lambda m: m.mpe(via="sat"), "circuit, maxsat"),
    (lambda m: m.map("Rain", time_limit="1s"), "a number"),
    (lambda m: m.above({"Rain": "yes"}, 0.5), "threshold must be a number"),
    (lambda m: m.sensitivity("Rain"), "it has yes, no"),
    (lambda m: m.sensitivity({"Rain": "yes"}).changes("half"), "a probability"),
    (lambda m: m.sample("Rain"), "a whole number"),
    (lambda m: m.sample(2.5), "a whole number"),
    (lambda m: m.sample(2, seed=None), "a whole number"),
    (lambda m: m.gradients(ROWS, values="x"), "a number for each"),
    (lambda m: m.fit(ROWS, "emm"), "did you mean 'em'"),
    (lambda m: m.fit(ROWS, restarts="3"), "a whole number"),
    (lambda m: m.fit(ROWS, tol="small"), "a number"),
    (lambda m: m.fit(ROWS, prior=None), "prior"),
    (lambda m: m.fit(42), "a list of dicts"),
    (lambda m: m.save(io.StringIO()), "its path"),
    (lambda m: m.save("m.cnf", encoding=3), "1, 2"),
    (lambda m: m.report(42), "its path"),
    (lambda m: m.report("page.html", max_nodes="3"), "a whole number"),
    (lambda m: m.infer_many(ROWS, charset=8), "charset"),
]


@pytest.mark.parametrize(("call", "expected"), MISTAKES)
def test_a_wrong_argument_is_told_what_was_expected(call, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=expected):
        call(netpoly.load(GARDEN))


def test_settings_go_by_keyword_and_outlast_a_fit():
    program = Program("t(_)::a.", threads=1)
    assert program.fit([{"a": True}]).model.settings.threads == 1
    network = Network(settings=netpoly.Settings(max_memory="1G"), threads=1)
    assert network.settings == netpoly.Settings(max_memory="1G", threads=1)
    assert network.configured(threads=2).settings.threads == 2 != network.settings.threads


def test_only_a_network_has_domains_and_only_a_program_is_grounded():
    network = netpoly.Network().add("Rain", ["yes", "no"], [0.2, 0.8])
    assert network.domains == {"Rain": ("yes", "no")}
    assert netpoly.Program("0.2::rain.").domains is None
    with pytest.raises(netpoly.InputError, match="only a program can be grounded"):
        network.ground()
