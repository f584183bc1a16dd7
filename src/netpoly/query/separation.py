"""Independence that the structure alone guarantees, whatever the parameters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Sequence

from netpoly.graph import Graph, Lowered, Table
from netpoly.graph.factors import scope_of
from netpoly.graph.walks import reached


class _Links:
    """Which variables share a factor. It is kept, so that a question costs only its own walk."""

    def __init__(self, graph: Graph) -> None:
        self.scopes = [scope_of(factor) for factor in graph.factors]
        self.defining: dict[int, int] = {}
        self.potentials: list[int] = []
        self._around = defaultdict(list)
        for index, (factor, scope) in enumerate(zip(graph.factors, self.scopes, strict=True)):
            if isinstance(factor, Table) and not factor.conditional:
                self.potentials.append(index)
            else:
                self.defining[scope[-1]] = index
            for variable in scope:
                self._around[variable].append(index)

    @staticmethod
    def of(graph: Graph) -> _Links:
        links: _Links = graph.derived.get(__name__, lambda: _Links(graph))
        return links

    def family(self, variable: int) -> Sequence[int]:
        return self.scopes[self.defining[variable]] if variable in self.defining else ()

    def reach(
        self, start: Iterable[int], stops: Callable[[int], bool], factors: Container[int]
    ) -> set[int]:
        """Return the variables that some factors lead to. A walk ends wherever it `stops`."""
        crossed: set[int] = set()

        def neighbours(variable: int) -> list[int]:
            around = () if stops(variable) else self._around.get(variable, ())
            new = [index for index in around if index in factors and index not in crossed]
            crossed.update(new)
            return [other for index in new for other in self.scopes[index]]

        return set(reached(start, neighbours))


def d_separated(
    graph: Graph, first: Collection[int], second: Collection[int], given: Collection[int]
) -> bool:
    """Tell whether `given` blocks every path in the moral graph of the ancestors of all three.

    Potentials always count, so in a Markov network this is plain separation.
    """
    links, blocked = _Links.of(graph), set(given)
    named = [*first, *second, *given, *(v for i in links.potentials for v in links.scopes[i])]
    ancestors = reached(named, links.family)
    factors = {*links.potentials, *(links.defining[v] for v in ancestors if v in links.defining)}
    connected = links.reach(set(first) - blocked, blocked.__contains__, factors)
    return connected.isdisjoint(set(second) - blocked)


def markov_blanket(lowered: Lowered, name: str) -> list[str]:
    """Return the names that shield one variable from all other names, in the model's order."""
    own, links = lowered.variables[name], _Links.of(lowered.graph)
    named = lowered.named
    near = links.reach([own], lambda v: v != own and v in named, range(len(links.scopes)))
    return [other for _, other in sorted(named[v] for v in near - {own} if v in named)]
