"""RIB as users run it."""

import importlib
from dataclasses import replace

import numpy as np
import pytest

import netpoly
from benchmarks.rib import contagion
from netpoly.learn.options import Options
from netpoly.learn.parameters.rib import run_rib
from netpoly.learn.parameters.rib.continuation import first_q
from netpoly.learn.parameters.rib.network import choice_network
from netpoly.logic.ground_program import CERTAIN, Rule
from netpoly.settings import Settings
from tests.logic.worlds import Builder
from tests.rib.programs import Clause, field_of, parameters_of, shape_of
from tests.support import SHARED, needs_shared

pytestmark = pytest.mark.filterwarnings("ignore::netpoly.DataWarning")

ALARM = "t(_)::burglary. t(_)::alarm :- burglary. t(_)::call :- alarm. 0.1::call."
ROWS = [
    {"burglary": burglary, "call": call}
    for burglary, call, count in ((1, 1, 6), (1, 0, 3), (0, 1, 2), (0, 0, 19))
    for _ in range(count)
]


def rough(text, rows, **options):
    return netpoly.Program(text).fit(rows, "rib", polish=False, **options)


@needs_shared
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 11])
def test_the_bars_on_five_rules(tmp_path, monkeypatch, seed):
    monkeypatch.syspath_prepend(SHARED / "tools")
    files = importlib.import_module("hidden_problems").generate("five_rules", seed)
    data = tmp_path / "train.csv"
    data.write_text(files["train.csv"])
    best = netpoly.Program(files["truth.pl"]).fit(data, "em").log_likelihood
    assert (best - rough(files["start.pl"], data).log_likelihood) / 1000 <= 0.15
    polished = netpoly.Program(files["start.pl"]).fit(data, "rib")
    assert (best - polished.log_likelihood) / 1000 <= 0.02


def test_the_trace_runs_from_no_information_at_gamma_0_to_gamma_1():
    trace = rough(ALARM, ROWS).trace
    gammas = np.array([step.gamma for step in trace])
    assert (gammas[0], gammas[-1]) == (0, 1)
    assert (np.diff(gammas)[:-1] >= 0.005 - 1e-12).all()
    assert (np.diff(gammas) <= 0.1 + 1e-12).all()
    assert 0 <= trace[0].information < 0.02 < 0.5 < trace[-1].information


def test_the_seed_fixes_the_result():
    results = [rough(ALARM, ROWS, seed=seed).log_likelihood for seed in (1, 1, 2)]
    assert results[0] == results[1] != results[2]


def test_the_optional_stop_comes_when_the_information_nears_its_bound():
    rows = [{"a": True}, {"a": False}]
    assert rough("t(_)::a.", rows).trace[-1].gamma == 1
    *_, before, last = rough("t(_)::a.", rows, early_stop=True).trace
    assert last.gamma < 1
    assert before.information <= 0.9 * np.log(2) < last.information


def test_shapes_share_their_parameters():
    parameters = parameters_of([1])
    one = shape_of([Clause(0, (0,))], parameters, [[0], [1]], [30, 10])
    two = shape_of([Clause(0, (0,)), Clause(0, (1,))], parameters, [[0, 1], [1, 0]], [10, 10])
    outcome = run_rib([one, two], parameters, Options(), Settings())
    assert outcome.values[-1] == pytest.approx(30 / 80, abs=0.01)


def test_the_start_divides_an_atom_among_its_clauses_unless_values_are_given():
    class Quiet:
        standard_normal = staticmethod(np.zeros)

    parameters = parameters_of([1, 2])
    shape = shape_of([Clause(0, (0,)), Clause(1, (0, 1))], parameters, [[1, -1]], [1])
    layout = field_of([shape], parameters, []).layout
    assert first_q(layout, parameters, Quiet) == pytest.approx(
        [3 / 4, 1 / 4, 1 / 2, 1 / 6, 1 / 3, 1 / 2, 1 / 2]
    )
    given = replace(parameters, unset=np.zeros_like(parameters.unset))
    assert first_q(layout, given, Quiet)[:-2] == pytest.approx(parameters.values[2:])


def test_bodies_are_cleaned_and_a_shared_choice_gets_an_atom():
    builder = Builder()
    builder.choice({"a": 0.5}, "b", "b")
    builder.choice({"b": 0.5}, "a", "~a")
    builder.choice({"c": 0.5}, "a")
    builder.rules.append(Rule(builder.atom("c"), (builder.atom("b"),), choice=2, outcome=1))
    network = choice_network(builder.build())
    assert network.atoms == 4
    assert network.clauses == [
        (0, (1,), {0: {1}}),
        (CERTAIN, (0, 3), {2: {1}}),
        (CERTAIN, (1, 3), {2: {1}}),
        (2, (), {3: {1}}),
    ]


def test_a_cycle_is_refused_and_named():
    with pytest.raises(netpoly.InputError, match=r"<text>:\d.* cycle (a -> b -> a|b -> a -> b)"):
        rough("t(_)::a.\nt(_)::b :- a.\nt(_)::a :- b.", [{"a": True}])


def test_tables_over_the_memory_limit_are_refused():
    with pytest.raises(netpoly.LimitExceeded, match="memory limit"):
        netpoly.Program(ALARM).configured(max_memory=1000).fit(ROWS, "rib")


def test_an_interruption_keeps_the_values_so_far():
    def progress(stage, done, total):
        if stage == "RIB" and done > 0.3:
            raise KeyboardInterrupt

    fit = netpoly.Program(ALARM).configured(progress=progress).fit(ROWS, "rib")
    assert fit.interrupted
    assert 0.3 < fit.trace[-1].gamma < 1


def test_a_program_too_wide_to_compile(tmp_path):
    text, rows = contagion(people=20, rows=60)
    table = tmp_path / "wide.csv"
    table.write_text(rows)
    # The limit is tiny so that a small program is over it; the benchmark has a truly wide one.
    program = netpoly.Program(text).configured(max_work=10, compiler="jointree")
    with pytest.raises(netpoly.LimitExceeded):
        program.fit(table, "em")
    fit = program.fit(table, "rib")
    assert fit.log_likelihood is None
    assert fit.parameters == [pytest.approx([p], abs=0.12) for p in (0.1, 0.25)]
