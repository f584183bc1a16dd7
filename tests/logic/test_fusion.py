"""A list that is made only as far as it is read gives the answers of the whole lists."""

import itertools
from collections import Counter

import numpy as np
import pytest

from netpoly import Program
from netpoly.logic.fusion import fused
from netpoly.logic.options import Shortcut
from netpoly.logic.program import read_program
from tests.logic.test_order import assert_same
from tests.logic.test_shortcuts import probabilities
from tests.support import truths

CHOICES = "0.3::d(1,0); 0.5::d(1,1). 0.4::d(2,1); 0.6::d(2,2). d(3,0). d(4,1). 0.5::u(1). "
MAKERS = [
    "make([],[]). make([I|Is],[D|Ds]) :- d(I,D), make(Is,Ds).",
    "make([],[]). make([I|Is],[D|Ds]) :- make(Is,Ds), d(I,D).",
    "make([I],[D]) :- d(I,D). make([I,J|Is],[D,E|Ds]) :- d(I,D), d(J,E), make(Is,Ds). "
    "make([],[1]).",
    "make([],[]). make([I|Is],[D|Ds]) :- d(I,D), more(Is,Ds). "
    "more(Is,Ds) :- make(Is,Ds). more([I|Is],Ds) :- \\+ d(I,0), make(Is,Ds).",
    "make(Is,Ds) :- maplist(d,Is,Ds).",
    "make([],[]) :- u(1). make([I|Is],[D|Ds]) :- d(I,D), make(Is,Ds). make([2|_],[_]).",
    "make([],[]). make([1|Is],[0|Ds]) :- (K = 4 ; Is = [_]), make([3,K],Ds). "
    "make([I|Is],[I|Ds]) :- d(I,_), make(Is,Ds).",
]
READING = [
    "take([],0).",
    "take([X],X).",
    "take([1|_],one).",
    "take([X,Y],s(X,Y)) :- u(1).",
    "take([X|T],R) :- take(T,Q), (var(X) -> R = free ; Q = 0 -> R = X ; R = Q).",
    "take([X,Y|T],R) :- X \\== Y, take([Y|T],R).",
    "take([X,X|T],R) :- take([0|T],R).",
    "take([2|T],R) :- \\+ u(1), other(T,R).",
    "take(L,R) :- other([_|L],R), ground(R).",
    "take([0,_,X|T],R) :- (var(R) -> Q = X ; Q = R), take(T,Q), R = Q.",
    "take([X|T],X) :- T = [_].",
]
OTHERS = """
other([],none). other([X|T],R) :- other(T,_), (nonvar(X) -> R = X ; R = free).
both([],[],0). both([],[_|_],long). both([X|S],[Y|T],R) :- both(S,T,Q), (X == Y -> R = Q ; R = no).
one(Is,R) :- make(Is,L), take(L,R).
two(R) :- make([1,2],A), make([3,2],B), both(A,[1|B],R).
loose(I,R) :- make([I,3],L), u(1), take([1|L],R).
distinct(L) :- all(R, one([2,4],R), L).
first(R) :- one([1,2],R), !.
"""
GOALS = ["one([1,2,3,4],_)", "one([3,1,2],1)", "one([],_)", "two(_)", "loose(_,_)", "loose(2,1)"]


@pytest.mark.parametrize("seed", range(14))
def test_random_makers_and_readers_answer_as_with_whole_lists(seed):
    rng = np.random.default_rng(seed)
    chosen = rng.choice(READING[: -1 if seed % 5 else None], size=4, replace=False)
    reading = " ".join(["take([],nil).", *chosen, "take([_|T],R) :- take(T,R)." * (seed % 3 == 0)])
    text = " ".join([CHOICES, MAKERS[seed % len(MAKERS)], reading, OTHERS])
    clause = fused(read_program(text).database).predicates["one", 2].entry(0)[2]
    assert ("take_reading_1" in str(clause)) == (READING[-1] not in chosen)
    for goal in [*GOALS, "distinct(_)", "first(_)"]:
        expected = probabilities(text, Shortcut.NONE, [goal])
        for shortcuts in Shortcut.FUSION, Shortcut.ALL:
            assert probabilities(text, shortcuts, [goal]) == pytest.approx(expected, abs=1e-9), goal


DIGITS = "0.2::digit(I,0); 0.3::digit(I,1); 0.5::digit(I,2). "


def sums(count):
    chances = np.array([1.0])
    for _ in range(count):
        chances = np.convolve(chances, [0.2, 0.3, 0.5])
    return chances


def test_the_sum_of_a_long_uncertain_list_needs_no_list():
    rule = "total(S) :- numlist(1,20,Images), maplist(digit,Images,L), sum_list(L,S)."
    expected = {f"total({total})": chance for total, chance in enumerate(sums(20))}
    assert truths(Program(DIGITS + rule), "total(_)") == pytest.approx(expected, rel=1e-9)


def test_two_lists_are_read_side_by_side():
    program = Program(f"""{DIGITS}
    digits([],[]). digits([I|Is],[D|Ds]) :- digit(I,D), digits(Is,Ds).
    above([X|_],[Y|_]) :- X > Y. above([X|S],[X|T]) :- above(S,T).
    wins :- numlist(1,20,As), numlist(21,40,Bs), digits(As,A), digits(Bs,B), above(A,B).
    """)
    tie = (0.2**2 + 0.3**2 + 0.5**2) ** 20
    assert truths(program, "wins") == pytest.approx({"wins": (1 - tie) / 2})


@pytest.mark.parametrize(
    "rule",
    [
        "0.5::q :- make([1,2],L), other(L,_).",  # each list has a choice of its own
        "q :- make([1,2],L), other(L,_), !.",
        "q :- make([1,2],L), other(L,_), L = [_|_].",
        "q :- make([1,2],L), \\+ other(L,1).",
        "q :- append([1],[2],L), other(L,_).",  # nothing is uncertain
    ],
)
def test_a_list_stays_whole_where_it_counts(rule):
    database = read_program(" ".join([CHOICES, MAKERS[0], OTHERS.splitlines()[1], rule])).database
    assert fused(database) is database


def test_interventions_reach_the_lists():
    program = Program(f"{CHOICES} {MAKERS[0]} q(S) :- make([1,2],L), sum_list(L,S).")
    expected = Counter()
    for (x, p), (y, q) in itertools.product([(0, 0.3), (1, 0.5)], [(2, 0.6)]):
        expected[f"q({x + y})"] += p * q
    for do in {"make([2],[1])": False}, {"d(2,1)": False}:
        assert_same(truths(program, "q(_)", do=do), expected)


def test_a_maker_that_calls_its_caller_is_solved_as_written():
    text = """0.5::a. 0.4::b. s(1) :- a. s(2) :- b, q.
    make([],[]). make([_|Is],[D|Ds]) :- s(D), make(Is,Ds).
    even([]). even([2|T]) :- even(T).
    q :- a. q :- make([x,y],L), even(L). r :- make([x],L), even(L)."""
    assert truths(Program(text), ["q", "r"]) == pytest.approx({"q": 0.5, "r": 0.2})
