"""Cuts, conditions and findall, against a plain Prolog that runs in each world."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest

import netpoly
from netpoly import Program
from netpoly.logic.syntax.reader import parse_term
from netpoly.logic.terms import Var
from tests.support import truths

FIRST_PROOF = "0.3::w(sun). 0.5::w(rain). w(sun). today(W) :- w(W), !. query(today(_))."
VALUES = "abc"
CUT = object()


class Prolog:
    """Depth-first resolution for predicates of one argument, whose answers are all ground.

    A generator of solutions ends with CUT if it has passed a cut.
    """

    def __init__(self, clauses):
        self.clauses = clauses

    def call(self, name, value):
        for head, body in self.clauses:
            own = head[1]
            if head[0] != name or (value and not isinstance(own, Var) and own != value):
                continue
            for env in self.solve(body, {own: value} if value and isinstance(own, Var) else {}):
                if env is CUT:
                    return
                yield env.get(own, own)

    def opaque(self, goal, env):
        return (each for each in self.solve(goal, env) if each is not CUT)

    def solve(self, goal, env):  # noqa: C901
        match goal:
            case "true":
                yield env
            case "!":
                yield from (env, CUT)
            case (",", left, right):
                for first in self.solve(left, env):
                    for second in [CUT] if first is CUT else self.solve(right, first):
                        yield second
                        if second is CUT:
                            return
            case (";", ("->", condition, then), otherwise):
                first = next(self.opaque(condition, env), None)
                yield from self.solve(otherwise, env) if first is None else self.solve(then, first)
            case (";", left, right):
                for each in itertools.chain(self.solve(left, env), self.solve(right, env)):
                    yield each
                    if each is CUT:
                        return
            case ("once", inner):
                yield from itertools.islice(self.opaque(inner, env), 1)
            case ("\\+", inner):
                yield from [env] if next(self.opaque(inner, env), None) is None else []
            case ("\\==", left, right):
                yield from [env] if env.get(left, left) != env.get(right, right) else []
            case (name, Var() as free) if free not in env:
                yield from ({**env, free: value} for value in self.call(name, None))
            case (name, bound):
                yield from (env for _ in self.call(name, env.get(bound, bound)))


def random_clauses(rng):
    """Pairs of a probability or None, and a clause. Each predicate calls earlier ones."""

    def goal(names, depth, argument=None):
        def part(argument=None):
            return goal(names, depth - 1, argument)

        kind = rng.integers(10) if depth else 0
        forms = {
            3: lambda: f"({part(argument)}, {part()})",
            4: lambda: f"({part(argument)} ; {part(argument)})",
            5: lambda: f"({part()} -> {part(argument)} ; {part(argument)})",
            6: lambda: f"once({part(argument)})",
            7: lambda: f"({part(argument)}, !)",
            8: lambda: f"({part(argument)}, \\+ {part()})",
            9: lambda: f"({part(argument)}, X \\== a)",
        }
        if kind in forms:
            return forms[kind]()
        return f"{rng.choice(names)}({argument or rng.choice(list('XYYab'))})"

    chances = rng.permutation([0.2, 0.3, 0.5, 0.6, 0.9, None, None, None])
    clauses = [(p, f"{'fg'[i % 2]}({rng.choice(list(VALUES))})") for i, p in enumerate(chances)]
    for level, name in enumerate("pqr"):
        for _ in range(rng.integers(1, 4)):
            own = rng.choice(["X", "X", "X", *VALUES])
            rule = f"{name}({own}) :- {goal(list('fgpq'[: level + 2]), 2, 'X')}"
            clauses.append((None, rule) if rng.random() < 0.85 else (0.4, f"{name}(b)"))
    return clauses


def worlds(clauses):
    terms = [parse_term(text if ":-" in text else f"{text} :- true")[1:] for _, text in clauses]
    options = [[(1, True)] if p is None else [(p, True), (1 - p, False)] for p, _ in clauses]
    for world in itertools.product(*options):
        kept = itertools.compress(terms, (holds for _, holds in world))
        yield math.prod(p for p, _ in world), list(kept)


def program_of(clauses, more=""):
    return Program("".join(f"{f'{p}::' if p else ''}{text}.\n" for p, text in clauses) + more)


def assert_same(found, expected):
    for key in {*found, *expected}:
        assert found.get(key, 0) == pytest.approx(expected[key], abs=1e-9), key


@pytest.mark.parametrize("seed", range(80))
def test_random_programs_answer_as_prolog_does_in_each_world(seed):
    clauses = random_clauses(np.random.default_rng(seed))
    free, bound = Counter(), Counter()
    for probability, kept in worlds(clauses):
        for name in "pqr":
            free.update({f"{name}({v})": probability for v in Prolog(kept).call(name, None)})
            held = [value for value in VALUES if any(Prolog(kept).call(name, value))]
            bound.update({f"{name}({value})": probability for value in held})
    program, goals = program_of(clauses), ["r(_)", "p(_)", "q(_)"]
    assert_same(truths(program, goals), free)
    assert_same(truths(Program(program.ground(goals))), free)
    assert_same(truths(program, [f"{name}({v})" for name in "rpq" for v in VALUES]), bound)


@pytest.mark.parametrize("seed", range(20))
def test_findall_lists_the_proofs_that_cuts_leave(seed):
    clauses = random_clauses(np.random.default_rng(seed))
    expected = Counter()
    for probability, kept in worlds(clauses):
        expected[f"all([{','.join(Prolog(kept).call('p', None))}])"] += probability
    assert_same(truths(program_of(clauses, "all(L) :- findall(X,p(X),L)."), "all(_)"), expected)


@pytest.mark.parametrize("seed", range(30))
def test_an_intervention_is_the_program_with_that_fact_settled_in_its_place(seed):
    rng = np.random.default_rng(seed)
    clauses = random_clauses(rng)
    (_, held), (_, denied) = clauses[2], clauses[rng.choice([1, 3, 5])]
    edited = [(None if text == held else p, text) for p, text in clauses if text != denied]
    expected = Counter()
    for probability, kept in worlds(edited):
        expected.update({f"r({value})": probability for value in Prolog(kept).call("r", None)})
    assert_same(truths(program_of(clauses), "r(_)", do={held: True, denied: False}), expected)


def test_an_uncertain_first_proof_is_not_hidden_by_a_certain_last_one(tmp_path):
    expected = pytest.approx({"today(sun)": 0.65, "today(rain)": 0.35})
    program = Program(FIRST_PROOF)
    assert truths(program) == expected
    program.save(tmp_path / "today.bif")
    assert truths(netpoly.load(tmp_path / "today.bif"), ["today(sun)", "today(rain)"]) == expected


def test_the_first_of_many_uncertain_answers_takes_linear_room():
    program = Program("0.01::u(X) :- between(1,300,X). first(X) :- u(X), !.")
    assert len(program.ground("first(_)")) < 300 * 200
    assert truths(program, "first(_)")["first(300)"] == pytest.approx(0.01 * 0.99**299)


@pytest.mark.parametrize(
    "clauses",
    [
        "0.5::s(1). 0.5::s(2). s(3).",
        "0.5::s(X) :- between(1,2,X). s(3).",
        "0.5::s(1). 0.5::s(2). s(3) :- !. s(2).",
    ],
)
def test_an_intervention_leaves_an_answer_in_its_place(clauses):
    program = Program(f"{clauses} all(L) :- findall(X,s(X),L). first(X) :- s(X), !.")
    found = truths(program, ["all(_)", "first(_)"], do={"s(2)": True, "s(0)": True})
    expected = {"all([1,2,3,0])": 0.5, "all([2,3,0])": 0.5, "first(1)": 0.5, "first(2)": 0.5}
    assert found == pytest.approx(expected)
