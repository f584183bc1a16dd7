"""Programs that are each large in one way. The first four have `hidden/1`, `seen/1` and `goal`."""

from __future__ import annotations

from random import Random


def markov(size: int) -> str:
    return f"""
        step(T) :- between(1, {size}, T).
        t(0.5)::hidden(0).
        t(0.8)::hidden(T) :- step(T), S is T-1, hidden(S).
        t(0.3)::hidden(T) :- step(T), S is T-1, \\+ hidden(S).
        t(0.9)::seen(T) :- step(T), hidden(T).
        t(0.2)::seen(T) :- step(T).
        goal :- hidden({size}).
        query(goal).
    """


def people(size: int) -> str:
    """People who share one cause, and whose clauses have one number for all of them."""
    return f"""
        person(P) :- between(1, {size}, P).
        t(0.3)::outbreak.
        t(0.02)::hidden(P) :- person(P).
        t(0.01)::hidden(P) :- person(P), outbreak.
        t(0.7)::seen(P) :- hidden(P).
        t(0.1)::seen(P) :- person(P).
        t({2 / size})::goal :- hidden(_P).
        query(goal).
    """


def ground_rules(size: int) -> str:
    """A tree with no variables, and a number of its own in each clause."""
    rng, lines = Random(0), ["t(0.9)::hidden(1)."]
    for n in range(2, size + 1):
        parent, chances = rng.randrange(1, n), [rng.randint(10, 90) / 100 for _ in range(3)]
        lines.append(f"t({chances[0]})::hidden({n}) :- hidden({parent}).")
        lines.append(f"t({chances[1]})::hidden({n}).")
        lines.append(f"t({chances[2]})::seen({n}) :- hidden({n}).")
    return "\n".join([*lines, f"goal :- hidden({size}).", "query(goal)."])


def ring(size: int) -> str:
    """An illness that spreads both ways round a ring."""
    return f"""
        person(P) :- between(1, {size}, P).
        next(P, Q) :- person(P), Q is P mod {size} + 1.
        t(0.1)::hidden(P) :- person(P).
        t(0.3)::hidden(P) :- (next(P, Q); next(Q, P)), hidden(Q).
        t(0.7)::seen(P) :- hidden(P).
        goal :- hidden({size}).
        query(goal).
    """


def selection(size: int) -> str:
    return f"""
        :- use_module(library(lists)).
        drawn(X) :- numlist(1, {size}, L), select_uniform(one, L, X, _).
        query(drawn(_)).
    """


def lists(size: int) -> str:
    return f"""
        :- use_module(library(lists)).
        0.999::holds(_).
        all([]).
        all([X|Xs]) :- holds(X), all(Xs).
        goal :- numlist(1, {size}, L), reverse(L, R), append(L, R, B), sort(B, S), all(S).
        query(goal).
    """


def counting(size: int) -> str:
    return f"""
        0.4::heads(C) :- between(1, {size}, C).
        count(N) :- findall(C, heads(C), L), length(L, N).
        query(count(_)).
    """


def decisions(size: int) -> str:
    """Customers in a line, each of whom may be called and may pass the word on."""
    return f"""
        person(P) :- between(1, {size}, P).
        ?::called(P) :- person(P).
        0.4::buys(P) :- called(P).
        0.3::buys(P) :- person(P), Q is P-1, called(Q).
        utility(buys(P), 5) :- person(P).
        utility(called(P), -2) :- person(P).
    """


def abduction(size: int) -> str:
    """Symptoms in a line, each with two of the faults as causes."""
    lines = [f"abducible fault({n}).\n0.1 :- fault({n})." for n in range(size + 1)]
    lines += ["shown(N):0.9 :- fault(N).", "shown(N):0.8 :- M is N-1, fault(M)."]
    lines += ["upto(0).", "upto(N) :- N > 0, shown(N), M is N-1, upto(M)."]
    return "\n".join([*lines, f"goal :- upto({size})."])


def houses(rooms: int, count: int) -> str:
    """A learning file: a room is damp by a leak in it or in the one above."""
    rng = Random(0)
    lines = [
        ":- sc.\n:- begin_in.",
        "damp(R):0.5 :- leak(R).\ndamp(R):0.5 :- under(R,O), leak(O).\ndamp(R):0.5 :- room(R).",
        ":- end_in.\noutput(damp/1). input_cw(room/1). input_cw(leak/1). input_cw(under/2).",
        "modeh(*, damp(+place)). modeb(*, room(+place)). modeb(*, leak(+place)).",
        "modeb(*, under(+place, -place)).",
    ]
    for house in range(count):
        leaks = [rng.random() < 0.3 for _ in range(rooms)]
        lines.append(f"begin(model(h{house})).")
        for room, leaks_here in enumerate(leaks):
            above = rng.randrange(rooms)
            lines.append(f"room(r{room}). under(r{room},r{above}).")
            lines += [f"leak(r{room})."] * leaks_here
            chance = 0.9 if leaks_here else 0.6 if leaks[above] else 0.05
            lines += [f"damp(r{room})."] * (rng.random() < chance)
        lines.append(f"end(model(h{house})).")
    return "\n".join(lines)
