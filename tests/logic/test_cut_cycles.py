import math

import numpy as np
import pytest

import netpoly
from netpoly import costs
from netpoly.anytime import Clock
from netpoly.logic import lowered
from netpoly.query import cycles
from tests.logic.worlds import Worlds, program_text, random_program

COMPLETE = (
    "0.3::e(X,Y) :- between(1,16,X), between(1,16,Y), X \\= Y. "
    "r(1). r(Y) :- r(X), e(X,Y). query(r(16))."
)


@pytest.fixture
def never_lowered(monkeypatch):
    """Refuse every graph whose cycles are not cut open."""

    def refuse(_):
        raise netpoly.LimitExceeded("too wide")

    monkeypatch.setattr(cycles, "require_plannable", refuse)
    monkeypatch.setattr(costs, "SMALL_CYCLES_WORK", 1)


@pytest.fixture
def every_cycle(monkeypatch):
    monkeypatch.setattr(lowered, "is_meshed", lambda _, component: component.cyclic)


def cases(count):
    """Yield programs with evidence, and the probability of each world that agrees with it."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        ground = random_program(rng, rules=9, negation=0.1, longest=2)
        if not (worlds := Worlds(ground, [0, 1, 2])).undefined:
            program = netpoly.Program(program_text(ground) + "query(a0).")
            seen = {1: True, 2: bool(rng.random() < 0.7)}
            yield program, {f"a{atom}": held for atom, held in seen.items()}, worlds.given(seen)


@pytest.mark.filterwarnings("ignore::netpoly.DataWarning")
def test_cycles_cut_open_give_the_mpe_of_enumeration(every_cycle, never_lowered):
    cut = 0
    for program, seen, worlds in cases(60):
        cut += program.case(None, seen, worlds=True).lowered.relaxed() is not None
        if not worlds:
            with pytest.raises(netpoly.ImpossibleEvidence):
                program.mpe(seen)
            continue
        best = program.mpe(seen)
        assert best.exact
        assert math.exp(best.log_probability) == pytest.approx(max(worlds.values()))
        fired = math.prod(choice["probability"] for choice in best.choices)
        assert fired == pytest.approx(max(worlds.values()))
    assert cut > 20


@pytest.mark.filterwarnings("ignore::netpoly.DataWarning")
def test_ordered_atoms_give_only_true_worlds(every_cycle):
    found = 0
    for program, seen, worlds in cases(60):
        case = program.case(None, seen, worlds=True)
        if relaxed := case.lowered.relaxed():
            search = cycles._CycleSearch(case, relaxed, Clock())
            search._search_ordered(1e9)
            if (value := math.exp(search.world().best.log_value)) > 0:
                found += 1
                assert any(value == pytest.approx(each) for each in worlds.values())
    assert found > 10


def test_a_graph_too_wide_to_lower_has_its_mpe_proved(never_lowered):
    program = netpoly.Program(COMPLETE)
    nothing = program.mpe()
    assert nothing.exact
    assert nothing.log_probability == pytest.approx(len(nothing.choices) * math.log(0.7))
    detour = program.mpe({"r(16)": True, "e(1,16)": False}, soft={"e(1,2)": [1.1, 1]})
    assert detour.exact
    assert {each["head"] for each in detour.choices} == {None, "e(1,2)", "e(2,16)"}


def test_a_threshold_is_decided_on_true_worlds(every_cycle):
    program = netpoly.Program("0.25::s. 0.5::t. a :- s. a :- b. b :- a. b :- t, s. query(b).")
    verdicts = [program.mpe({"a": True}, above=p).above for p in (0.1, "1/8", 0.2)]
    assert verdicts == [True, False, False]


def test_its_map_in_limited_time_is_the_commonest_setting(never_lowered):
    with pytest.warns(netpoly.DataWarning, match="could not be summed out"):
        best = netpoly.Program(COMPLETE).map("r(16)", time_limit=1)
    assert (best.assignment, best.log_bound) == ({"r(16)": "true"}, 0)
    assert -math.inf < best.log_probability < 0


@pytest.mark.filterwarnings("ignore::netpoly.DataWarning")
def test_a_map_is_sought_until_there_is_a_world_or_none(every_cycle, never_lowered, monkeypatch):
    monkeypatch.setattr(cycles._CycleSearch, "find_any", lambda _: None)
    for program, seen, worlds in cases(15):
        if worlds:
            best = program.map("a0", seen, time_limit=60)
            assert 0 < math.exp(best.log_probability) <= sum(worlds.values()) + 1e-12
        else:
            with pytest.raises(netpoly.ImpossibleEvidence):
                program.map("a0", seen, time_limit=60)


def test_grounding_stops_soon_after_the_limit(monkeypatch):
    monkeypatch.setattr(costs, "PREPARING_SECONDS", 0)
    with pytest.raises(netpoly.LimitExceeded, match=r"time limit.*grounded"):
        netpoly.Program(COMPLETE).mpe(time_limit=0)
