"""Decisions and abduction in programs, against trying every setting in every world."""

import itertools
import math
import random

import pytest

import netpoly
from netpoly import ImpossibleEvidence, InputError, LimitExceeded, Program, costs
from tests.support import DATA, EXAMPLES, needs_shared, run, run_json


def random_rules(rng, inputs, count=5):
    """Rules for g0, g1, ..., which may form positive cycles, over some inputs and three coins."""
    coins = {f"c{i}": rng.choice([0.1, 0.5, 0.75]) for i in range(3)}
    rules = []
    for number in [*range(count), *rng.choices(range(count), k=3)]:
        body = [
            (atom, rng.random() < 0.7) for atom in rng.sample([*inputs, *coins], rng.randint(1, 2))
        ]
        body += [(f"g{rng.randrange(count)}", True)] * (rng.random() < 0.3)
        rules.append((f"g{number}", body))
    text = [f"{p}::{coin}." for coin, p in coins.items()]
    text += [f"{head} :- {', '.join(map(spelt, body))}." for head, body in rules]
    return coins, rules, "\n".join(text) + "\n"


def spelt(literal):
    return literal[0] if literal[1] else f"\\+ {literal[0]}"


def worlds(coins, rules, chosen):
    """Each world's probability, and the atoms that are true in it."""
    for sides in itertools.product([True, False], repeat=len(coins)):
        true = {*chosen, *itertools.compress(coins, sides)}
        for _ in rules:
            true |= {head for head, body in rules if all((a in true) == s for a, s in body)}
        yield math.prod(p if s else 1 - p for p, s in zip(coins.values(), sides, strict=True)), true


def subsets(atoms):
    return [set(c) for size in range(len(atoms) + 1) for c in itertools.combinations(atoms, size)]


@pytest.fixture(params=["tables", "map"])
def search(request, monkeypatch):
    if request.param == "map":
        monkeypatch.setattr(costs, "FEW_DECISION_ROWS", 0)
        monkeypatch.setattr(costs, "DECISION_TABLE_WORK", 0)


@pytest.mark.parametrize("seed", range(30))
def test_decisions_are_the_best(seed, search):
    rng = random.Random(seed)
    switches, heads = ["a", "b", "c", "d"], ["x", "y", "z"]
    coins, rules, text = random_rules(rng, switches + heads)
    goals = rng.sample([*switches, *heads, *(f"g{i}" for i in range(5))], 7)
    utilities = [((goal, rng.random() < 0.8), rng.randint(-9, 9)) for goal in goals]
    text += "?::a. ? :: b. ?::c. ?::d. ?::x; ?::y; ?::z.\n"
    text += "".join(f"utility({spelt(goal)}, {value}).\n" for goal, value in utilities)
    evidence = {rng.choice(["c0", "g0", "g1"]): rng.random() < 0.5} if seed % 3 == 0 else {}

    def value(chosen):
        kept = [
            (p, t)
            for p, t in worlds(coins, rules, chosen)
            if all((a in t) == s for a, s in evidence.items())
        ]
        total = sum(p * v for p, t in kept for (atom, sign), v in utilities if (atom in t) == sign)
        return total / sum(p for p, _ in kept) if kept else -math.inf

    expected = max(value({*some, head}) for some in subsets(switches) for head in heads)
    if expected == -math.inf:
        with pytest.raises(ImpossibleEvidence):
            Program(text).decide(evidence)
        return
    best = Program(text).decide(evidence)
    chosen = {atom for atom in switches + heads if best.choice(atom) == "true"}
    assert best.expected_utility == pytest.approx(expected, abs=1e-10) == value(chosen)
    assert len(chosen.intersection(heads)) == 1
    assert all(value(chosen - {atom}) < expected - 1e-9 for atom in chosen.intersection(switches))


@pytest.mark.parametrize("seed", range(20))
def test_an_explanation_is_the_likeliest_and_has_nothing_to_spare(seed, search):
    rng = random.Random(seed)
    atoms = ["a", "b", "c", "d", "e"]
    coins, rules, text = random_rules(rng, atoms)
    (first, second), (third, fourth) = rng.sample(atoms, 2), rng.sample([*atoms, "g1", "c0"], 2)
    text += "".join(f"abducible {atom}.\n" for atom in atoms)
    text += f":- {first}, {second}.\n0.25 :- {third}, \\+ {fourth}.\n"

    def probability(chosen):
        return sum(
            p
            * ("g0" in t and not {first, second} <= t)
            * (0.75 if third in t and fourth not in t else 1)
            for p, t in worlds(coins, rules, chosen)
        )

    best = Program(text).abduce("g0")
    chosen, expected = set(best.explanation), max(map(probability, subsets(atoms)))
    assert best.probability == pytest.approx(expected) == probability(chosen)
    assert all(probability(chosen - {atom}) < expected - 1e-9 for atom in chosen)


@pytest.mark.parametrize(
    "body", ["findall(X, d(X), [1])", "once(d(X)), X = 2", "(d(1) -> fail ; d(2))"]
)
def test_a_decision_counts_inside_a_findall_or_a_condition(body):
    program = Program(f"?::d(X) :- between(1, 2, X). q :- {body}. utility(q, 2).")
    best = program.decide()
    assert best.expected_utility == pytest.approx(2)
    assert sorted(best.choice(atom) for atom in ("d(1)", "d(2)")) == ["false", "true"]
    with pytest.raises(InputError, match="is not set"):
        program.infer("q")


def test_many_decisions_that_each_touch_a_few():
    best = Program("""
        site(N) :- between(1, 200, N).
        ?::open(N) :- site(N).
        served(N) :- site(N), between(-1, 1, D), M is N + D, open(M).
        utility(open(N), -2) :- site(N).
        utility(served(N), 1) :- site(N).
    """).decide()
    assert best.expected_utility == pytest.approx(66)


def test_one_goal_that_many_abducibles_bear_on():
    best = Program("""
        abducible cause(N) :- between(1, 40, N).
        0.1::effect :- between(1, 40, N), cause(N), N mod 2 =:= 0.
        0.5 :- between(1, 40, N), cause(N), N > 20.
    """).abduce("effect")
    assert best.explanation == [f"cause({n})" for n in range(2, 21, 2)]
    assert best.probability == pytest.approx(1 - 0.9**10)


def test_to_observe_a_decision_is_to_make_it():
    program = Program("?::go. ?::a; ?::b. 0.5::win :- go, a. utility(win, 10). go => -3.")
    result = program.infer("win", {"go": True, "a": True})
    assert (result["win"]["true"], result.log_evidence) == pytest.approx((0.5, 0))
    best = program.decide({"b": True})
    assert (best.policy, best.expected_utility) == ({"go": [{"given": {}, "choice": "false"}]}, 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["infer", "samples.pl", "-q", "buys(di)"], "samples.pl:5:1: the decision sample("),
        (["infer", "samples.pl", "-q", "buys(di)", "-e", "sample(di)"], "`decide`"),
        (["ground", "samples.pl", "-q", "buys(di)"], "`decide`"),
        (["convert", "samples.pl", "out.bif"], "cannot become a network"),
        (["decide", "samples.pl", "--information"], "only a network"),
        (["abduce", "samples.pl", "-q", "buys(di)"], "no `abducible"),
        (["infer", "leak.pl"], "`abduce`"),
        (["decide", "leak.pl"], "`abduce`"),
        (["abduce", "leak.pl"], "needs a goal"),
        (["decide", "damp.pl"], "no utility"),
    ],
)
def test_refusals(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(arguments[0], EXAMPLES / arguments[1], *arguments[2:])
    assert result.exit_code == 2 and cause in result.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("?::a; 0.5::b.", "cannot mix"),
        ("?::a. utility(a, X / 2).", "a finite number"),
        ("?::a. utility(a, much).", "finite number"),
        ("?::a. 0.5::utility(a, 1).", "depends on a choice"),
        ("?::a. a => b.", "needs a number"),
        ("?::a. b :- subquery(a, P), P > 0. utility(b, 1).", "subquery"),
        ("a. b. :- a, b.", "directive"),
        ("a. 0.5 :- a.", "cannot be the head"),
    ],
)
def test_faults_are_named(text, cause):
    with pytest.raises(InputError, match=cause):
        Program(text).decide()


@pytest.mark.parametrize("suffix", [".pl", ".npc"])
def test_such_programs_survive_saving(suffix, tmp_path):
    for name, ask in ("samples.pl", Program.decide), ("leak.pl", lambda p: p.abduce("puddle")):
        before = netpoly.load(EXAMPLES / name)
        before.save(tmp_path / f"saved{suffix}")
        assert ask(netpoly.load(tmp_path / f"saved{suffix}")).to_dict() == ask(before).to_dict()


@needs_shared
@pytest.mark.parametrize(
    ("name", "value", "atoms"),
    [
        ("dt_umbrella", 43, "umbrella"),
        ("dt_weather", 77, "decide_u(rainy)"),
        ("dt_winning", 17.25, "play1"),
        ("dt_viral", 3.21, "marketed(theo) marketed(guy) marketed(ingo) marketed(martijn)"),
        ("abd1", 0.72, "c e"),
        ("abd1cons1", 0.6, "e"),
        ("abd1cons2", 0.648, "c e"),
        ("abd2", 0.72, "c d f"),
        ("abd3", 0.72, "c d f"),
    ],
)
def test_cplints_examples(name, value, atoms):
    path = DATA / "cplint" / f"{name}.pl"
    if name.startswith("abd"):
        found = tuple(run_json("abduce", path, "-q", "a").values())
    else:
        best = run_json("decide", path)
        true = [atom for atom, (row,) in best["policy"].items() if row["choice"] == "true"]
        found = best["expected_utility"], true
    assert found == (pytest.approx(value, abs=1e-3), atoms.split())


@pytest.mark.parametrize("penalty", [1e3, 1e18, 1e30, 1e300])
def test_a_huge_penalty_does_not_drown_the_other_utilities(penalty, monkeypatch):
    program = Program(f"""
        ?::a. ?::b. ?::c. ?::d. ?::e. bad :- a, b. x :- b, c. y :- c, d. z :- d, \\+e.
        utility(bad, -{penalty}). utility(a, 0.25).
        utility(x, 0.3). utility(y, 0.2). utility(z, 0.1).
    """)
    assert program.decide().expected_utility == pytest.approx(0.6)
    monkeypatch.setattr(costs, "FEW_DECISION_ROWS", 0)
    monkeypatch.setattr(costs, "DECISION_TABLE_WORK", 0)
    if penalty < 1e9:
        assert program.decide().expected_utility == pytest.approx(0.6)
    else:
        with pytest.raises(LimitExceeded, match="drowns the others"):
            program.decide()


def test_utilities_that_overflow_are_refused():
    diagram = netpoly.Network().add_decision("D", ["a", "b"])
    diagram.add_utility("U", [1e308, 0], "D").add_utility("V", [1e308, 0], "D")
    for model in diagram, Program("?::a. ?::b. utility(a, 1e308). utility(b, 1e308)."):
        with pytest.raises(InputError, match="too large to add up"):
            model.decide()
