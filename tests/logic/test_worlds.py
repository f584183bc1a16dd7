"""Worlds that are drawn from the ground rules, against enumeration."""

import math
from collections import Counter
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from netpoly import ImpossibleEvidence, InputError, LimitExceeded, Program, costs, limits
from netpoly.anytime import Clock
from netpoly.native.machine_code import Kernel, always_compiled
from netpoly.query.approximate import inference
from netpoly.query.approximate.by_worlds import WorldCounts
from netpoly.query.approximate.tangles import require_plannable
from netpoly.query.worlds import sampler
from tests.logic.worlds import Worlds, program_text, random_program

COMPLETE = "{p}::e(X,Y) :- between(1,{n},X), between(1,{n},Y), X \\= Y. r(1). r(Y) :- r(X), e(X,Y)."
GAME = """
0.5::move(a,b); 0.5::move(b,a). 0.4::move(b,c); 0.3::move(c,b). 0.5::move(c,d). 0.5::move(a,d).
win(X) :- move(X,Y), \\+ win(Y).
"""


def drawn(case, seed=0, work=2e6):
    counts = WorldCounts(case, seed)
    with Clock() as clock, always_compiled():
        counts.draw(work, clock)
    return counts.bracket()


def test_bounds_cover_enumeration_with_cycles_negation_and_every_kind_of_evidence():
    seen = Counter()
    for seed in range(150):
        rng = np.random.default_rng(seed)
        ground = random_program(rng, 6, 8, 6, 0.15, 1 + seed % 3)
        do = {4: seed % 8 == 0} if seed % 4 == 0 else {}
        hard = {5: bool(seed % 2)} if seed % 3 else {}
        soft = {int(a): rng.choice([0, 0.5, 1, 3], 2) for a in rng.integers(6, size=seed % 5 // 2)}
        truth = Worlds(ground, do=do)
        weighed = [
            (p * math.prod(row[int(a not in model)] for a, row in soft.items()), model)
            for p, model in truth.worlds.values()
            if all((atom in model) == held for atom, held in hard.items())
        ]
        total = sum(weight for weight, _ in weighed)
        given = [{f"a{atom}": v for atom, v in each.items()} for each in (hard, soft, do)]
        try:
            found = drawn(Program(program_text(ground)).case(ground.atoms, *given), seed)
        except ImpossibleEvidence:
            assert total == 0 or truth.undefined
        except InputError as error:
            assert "cannot intervene" in str(error) or "nothing" in str(error) or truth.undefined
            seen["refused"] += 1
        else:
            if truth.undefined:  # only in worlds that the evidence rules out, or that are rare
                seen["missed"] += 1
            elif total == 0:
                assert (found.log_low, found.effective_draws) == (-math.inf, 0)
            else:
                true = np.array([sum(w for w, m in weighed if a in m) / total for a in range(6)])
                assert (found.lows[::2] - 1e-12 <= true).all()
                assert (true <= found.highs[::2] + 1e-12).all()
                assert found.log_low - 1e-12 <= math.log(total) <= found.log_high + 1e-12
                seen["narrow"] += (found.highs - found.lows).max() < 0.05
    assert seen["narrow"] > 40
    assert seen["missed"] < seen["refused"] / 5


def test_a_cycle_through_negation_that_leaves_nothing_undefined(monkeypatch):
    monkeypatch.setattr(sampler, "_ROWS_BETWEEN_LOOKS", 5)  # so that the kernel often pauses
    program = Program(GAME)
    case, exact = program.case("win(_)"), program.infer("win(_)")
    found = drawn(case)
    for place, name in enumerate(case.query):
        assert found.lows[2 * place] < exact[name]["true"] < found.highs[2 * place]
    assert (found.highs - found.lows).max() < 0.1


def test_a_world_that_leaves_an_atom_undefined_is_an_error():
    with pytest.raises(InputError, match=r"<text>:1:\d+: .* leaves [pq] undefined"):
        drawn(Program("0.01::a. p :- a, \\+ q. q :- \\+ p.").case("p"))


def test_the_seed_fixes_the_draws_whether_or_not_kernels_are_compiled(monkeypatch):
    case = Program(GAME).case("win(_)", soft={"win(a)": [1, 2]})
    first, other = drawn(case, 1, 2e5), drawn(case, 2, 2e5)
    monkeypatch.setattr(Kernel, "pays", lambda *_: False)
    assert drawn(case, 1, 2e5).values.tolist() == first.values.tolist() != other.values.tolist()


def test_evidence_on_facts_loses_no_world_however_rare():
    program = Program(
        "0.001::f(X) :- between(1,50,X). gap :- between(1,40,X), \\+ f(X). all :- \\+ gap. "
        "0.3::a; 0.1::b. q :- b, all."
    )
    found = drawn(program.case("q", {"all": True, "a": False}, {"f(50)": [1e6, 1]}))
    assert found.effective_draws == found.draws
    assert found.lows[0] < 1 / 7 < found.highs[0] < found.lows[0] + 0.1
    assert found.log_evidence == pytest.approx(math.log(0.001**40 * 0.7 * (1000 + 0.999)))


def test_rare_evidence_widens_the_interval():
    program = Program("1.0e-12::a. 3.0e-12::b. c :- a ; b.")
    found = drawn(program.case("a", {"c": True}))
    assert (found.lows[0], found.highs[0]) == (0, 1)
    assert found.log_low < math.log(4e-12) < found.log_high < -5


def test_a_tangled_cycle_is_refused_with_advice_and_yet_sampled(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNFOLDED_RULES", 1000)
    program = Program(COMPLETE.format(p=0.02, n=40), compiler="elimination")
    with pytest.raises(LimitExceeded, match=r"too tangled.*--approximate"):
        program.infer("r(2)")
    rows = program.configured(compiler="auto").sample(4000, ["e(1,2)", "r(2)"], {"r(2)": True})
    assert set(rows["r(2)"]) == {"true"}
    assert np.mean(rows["e(1,2)"] == "true") == pytest.approx(0.02 / reached(40, 0.02), abs=0.04)


def test_approximate_answers_a_cycle_that_cannot_be_lowered(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNFOLDED_RULES", 1000)
    monkeypatch.setattr(costs, "APPROXIMATE_SHARE", 0.001)  # so that no clock ends the draws
    program = Program(COMPLETE.format(p=0.03, n=40), compiler="elimination")
    ask = partial(program.infer, "r(2)", approximate=True, time_limit=100)
    first, true = ask(seed=1), reached(40, 0.03)
    low, high = first.bounds["r(2)"]["true"]
    assert not first.exact
    assert high - 0.03 < low < true < high
    assert first.log_evidence_bounds == (0, 0)
    assert ask(seed=1) == first != ask(seed=2)


def test_rare_evidence_goes_to_mini_buckets_where_there_is_a_graph(monkeypatch):
    monkeypatch.setattr(inference, "_exactly", lambda *_: None)
    monkeypatch.setattr(costs, "APPROXIMATE_SHARE", 0.001)
    program = Program("1.0e-12::a. 3.0e-12::b. c :- a ; b.")
    found = program.infer("a", {"c": True}, approximate=True, time_limit=100)
    assert found.bounds["a"]["true"] == pytest.approx((0.25, 0.25))


def test_a_tangled_graph_is_not_planned_without_time():
    edges = "0.2::e(X,Y) :- between(1,15,X), between(1,15,Y), X < Y. "
    rule = "t :- e(A,B), e(B,C), e(A,C), e(C,D), e(B,D), e(A,D). "
    program = Program(edges + rule + "0.5::s(X,Y) :- e(X,Y).")
    tangled, plain = (program.case(goal).lowered.graph for goal in ("t", "s(_,_)"))
    assert require_plannable(tangled) is tangled
    with Clock(0):
        assert require_plannable(plain) is plain
        with pytest.raises(LimitExceeded, match="too tangled"):
            require_plannable(tangled)


def reached(n, p):
    """The chance that one node reaches a given other in a complete graph, by Gilbert's sums."""
    whole, p = {1: 1}, Fraction(str(p))

    def exactly(k, nodes):
        return math.comb(nodes - 1, k - 1) * whole[k] * (1 - p) ** (k * (nodes - k))

    for m in range(2, n + 1):
        whole[m] = 1 - sum(exactly(k, m) for k in range(1, m))
    return float(sum((k - 1) * exactly(k, n) for k in range(1, n + 1)) / (n - 1))
