"""Fewer and narrower gates for the same rules: factoring bodies, and inlining what is read once.

- Aliases share a variable: `a :- b.` alone, or atoms of a cycle that imply each other with
  certainty.
- Equal gates are made once: two atoms with the same bodies.
- A gate that one of its own kind reads, and nothing else, is inlined: `a :- b, c. b :- d, e.` is
  one AND of three.
- An atom's bodies are factored: the 225 instances of `p :- a(X), b(Y), X < Y, c(U), d(V), U < V`
  over six values become an AND of two ORs.

Factoring splits the goals of a clause into groups whose instances combine freely, and otherwise
takes out the first goal. A rule with a choice of its own is not factored, nor are bodies that are
fewer than twice the distinct atoms in them.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Container, Sequence
from typing import TypeAlias

from netpoly import costs
from netpoly.graph.walks import connected_groups
from netpoly.logic.lowering.net import Junction, Net, Test, parents_of

Body: TypeAlias = tuple[Test, ...]
"""Tests that must all hold, in the order in which a clause has them."""

_LONGEST_FACTORED = 12  # factoring takes the cube of a body's length for each rule


def factored(net: Net, bodies: Sequence[Body]) -> list[Test]:
    """Return tests of which one holds if and only if one of some bodies does.

    A clause's instances are a join, so they repeat each other in the columns of its goals.
    """
    by_length: dict[int, list[Body]] = {}
    for body in dict.fromkeys(bodies):
        by_length.setdefault(len(body), []).append(body)
    tests: list[Test] = []
    for length, alike in by_length.items():
        distinct = len({test for body in alike for test in body})
        gains = length <= _LONGEST_FACTORED and len(alike) >= costs.BODIES_PER_TEST * distinct
        tests += map(net.conjoin, _smaller(net, alike) if gains else alike)
    return tests


def _smaller(net: Net, bodies: Sequence[Body]) -> Sequence[Body]:
    """Return the bodies factored, unless they relate variables of many states and shrink little.

    Such constraints, as that no two queens attack, are far easier to search as they are written.
    """
    before = len(net.definitions)
    factors = _factors(net, bodies)
    inputs = sum([len(parents_of(gate)) for gate in net.definitions[before:]])
    has_shrunk = costs.FACTORING_GAIN * inputs <= len(bodies) * len(bodies[0])
    has_booleans = any(net.sizes[variable] <= 2 for variable, _ in bodies[0])
    return [factors] if has_shrunk or has_booleans or len(factors) > 1 else bodies


def _factors(net: Net, bodies: Sequence[Body]) -> Body:
    """Return one body that holds where any of some distinct ones of the same length does."""
    if len(bodies) == 1:
        return bodies[0]
    parts = _cross_product(bodies)
    if len(parts) > 1:
        return tuple([test for part in parts for test in _factors(net, part)])
    by_first: dict[Test, list[Body]] = {}
    for body in bodies:
        by_first.setdefault(body[0], []).append(body[1:])
    by_rest: dict[Body, list[Test]] = {}
    for first, rests in by_first.items():
        by_rest.setdefault(_factors(net, rests), []).append(first)
    terms = [net.conjoin([net.disjoin(firsts), *rest]) for rest, firsts in by_rest.items()]
    return (net.disjoin(terms),)


def _cross_product(bodies: Sequence[Body]) -> list[Sequence[Body]]:
    """Return lists of shorter bodies whose combinations are the given ones, or else just those."""
    columns = list(zip(*bodies, strict=True))
    counts = [len(set(column)) for column in columns]
    ties: list[list[int]] = [[] for _ in columns]
    for tie, (one, other) in enumerate(itertools.combinations(range(len(columns)), 2)):
        pairs = counts[one] * counts[other]
        if pairs > len(bodies) or pairs > len(set(zip(columns[one], columns[other], strict=True))):
            ties[one].append(tie)
            ties[other].append(tie)
    groups = connected_groups(ties)
    if len(groups) == 1:
        return [bodies]
    parts: list[Sequence[Body]] = [
        list(dict.fromkeys(zip(*[columns[place] for place in group], strict=True)))
        for group in groups
    ]
    return parts if math.prod(map(len, parts)) == len(bodies) else [bodies]


def inline_junctions(net: Net, live: Sequence[int], roots: Sequence[int]) -> bool:
    """Merge each junction that only one of its own kind reads into that one. Return whether any.

    The wider gate is later split in the way that suits the graph, and not as the clauses were.
    """
    readers = Counter(parent for v in live for parent in parents_of(net.definitions[v]))
    readers.update(roots)
    private = {v for v in live if readers[v] == 1 and isinstance(net.definitions[v], Junction)}
    merged: set[int] = set()
    for variable in reversed(live):
        junction = net.definitions[variable]
        if variable in merged or not isinstance(junction, Junction):
            continue
        if any(read in private for read, _ in junction.tests):
            net.definitions[variable] = _inlined(net, junction, private, merged)
    return bool(merged)


def _inlined(net: Net, junction: Junction, private: Container[int], merged: set[int]) -> Junction:
    """Gather tests that must all hold: for a disjunction to fail, those are the negated ones."""
    conjunction = junction.conjunction
    if len(junction.tests) == 1 and isinstance(
        only := net.definitions[junction.tests[0][0]], Junction
    ):
        conjunction = only.conjunction == (junction.tests[0][1] == 1)
    waiting = [test if conjunction else net.negate(test) for test in junction.tests]
    tests, taken = [], []
    while waiting:
        variable, mask = test = waiting.pop()
        inner = net.definitions[variable]
        if variable in private and isinstance(inner, Junction) and inner.conjunction == (mask == 1):
            waiting += inner.tests if inner.conjunction else map(net.negate, inner.tests)
            taken.append(variable)
        else:
            tests.append(test)
    cube = net.cube(tests)
    if not cube:
        return junction
    merged.update(taken)
    return Junction(cube if conjunction else tuple(map(net.negate, cube)), conjunction)
