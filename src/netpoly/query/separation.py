"""Independence that the structure alone guarantees, whatever the parameters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from netpoly.graph import Choice, Factor, Gate, Graph, Lowered, Table


def d_separated(
    graph: Graph, first: Collection[int], second: Collection[int], given: Collection[int]
) -> bool:
    """Tell whether `given` blocks every path in the moral graph of the ancestors of all three.

    Potentials always count, so in a Markov network this is plain separation.
    """
    potentials = [f.scope for f in graph.factors if isinstance(f, Table) and not f.conditional]
    defining = {
        scope_of(f)[-1]: scope_of(f)
        for f in graph.factors
        if not isinstance(f, Table) or f.conditional
    }
    ancestors = {*first, *second, *given, *(v for scope in potentials for v in scope)}
    pending = list(ancestors)
    while pending:
        parents = set(defining.get(pending.pop(), ())) - ancestors
        ancestors |= parents
        pending += parents
    scopes = [*potentials, *(scope for child, scope in defining.items() if child in ancestors)]
    blocked = set(given)
    return _reach(scopes, set(first) - blocked, blocked).isdisjoint(set(second) - blocked)


def markov_blanket(lowered: Lowered, name: str) -> list[str]:
    """Return the names that shield one variable from all other names, in the model's order."""
    own = lowered.variables[name]
    others = set(lowered.variables.values()) - {own}
    reached = _reach([scope_of(factor) for factor in lowered.graph.factors], {own}, others) - {own}
    return [other for other, variable in lowered.variables.items() if variable in reached]


def scope_of(factor: Factor) -> tuple[int, ...]:
    """Return a factor's variables, ending with the one that it defines."""
    if isinstance(factor, Gate):
        return (*(literal.variable for literal in factor.inputs), factor.output)
    if isinstance(factor, Choice):
        return (*(literal.variable for literal in factor.guard), factor.variable)
    return factor.scope


def _reach(scopes: Sequence[Iterable[int]], start: set[int], stops: set[int]) -> set[int]:
    """Return the variables that shared scopes lead to. A walk ends at any of `stops`."""
    around = defaultdict(list)
    for index, scope in enumerate(scopes):
        for variable in scope:
            around[variable].append(index)
    reached, pending, crossed = set(start), list(start), set[int]()
    while pending:
        for index in around[pending.pop()]:
            if index not in crossed:
                crossed.add(index)
                new = set(scopes[index]) - reached
                reached |= new
                pending += new - stops
    return reached
