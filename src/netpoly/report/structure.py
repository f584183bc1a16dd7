"""A model as nodes and links, and the part of it that is small enough to draw."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from netpoly import limits
from netpoly.display.layout import Drawing, Link, lay_out
from netpoly.display.shapes import Card, Connector
from netpoly.display.text import counted
from netpoly.graph.walks import reached
from netpoly.network.checked import CheckedNetwork

_NAMES_IN_WHOLE, _NAMES_IN_PART = 60, 30  # by default; a part has to be taken in at a glance
_DIAGRAM = "A square card is a decision, a dashed arc what it sees, and a hexagon a utility."
_LINKS_PER_VARIABLE = 4
_JUNCTIONS_PER_VARIABLE = 2


@dataclass(frozen=True, eq=False)
class NodesAndLinks:
    """Named nodes, which are variables or atoms, and junctions.

    Attributes:
        kind: What the model is.
        noun: What one of its named nodes is.
        size: What it has, in words.
        reading: How to read its drawing, where arrows do not say it all.
        cards: The cards of the named nodes that have a display name or a hint.
    """

    kind: str
    noun: str
    size: str
    nodes: Sequence[str | Connector]
    links: Sequence[Link]
    reading: str = ""
    cards: Mapping[str, Card] = field(default_factory=dict)

    @property
    def has_atoms(self) -> bool:
        """Whether it is a program's, whose own queries are asked, and shown only as `true`."""
        return self.noun == "atom"

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The number of each named node."""
        return {node: number for number, node in enumerate(self.nodes) if isinstance(node, str)}

    @cached_property
    def neighbours(self) -> list[list[int]]:
        """For each node, those that link to it and then those to which it links."""
        neighbours: list[list[int]] = [[] for _ in self.nodes]
        for link in self.links:
            neighbours[link.target].append(link.source)
        for link in self.links:
            neighbours[link.source].append(link.target)
        return neighbours

    def degree(self, name: str) -> int:
        """Return how many neighbours a named node has."""
        return len(self.neighbours[self.numbers[name]])

    def card(self, name: str) -> Card:
        """Return the card of a named node, with no numbers on it."""
        return self.cards.get(name) or Card(name)

    def hub(self) -> list[str]:
        """Return the name with the most neighbours, if there is any name."""
        return [max(self.numbers, key=self.degree)] if self.numbers else []

    def around(
        self, centre: Iterable[str], most: int | None = None, reaching: Iterable[str] = ()
    ) -> Excerpt:
        """Return the part with up to `most` names that lies nearest to some names.

        Up to half of it goes to those names, and to the shortest paths from them to the first
        names of `reaching`.
        """
        most = most or (_NAMES_IN_WHOLE if len(self.numbers) <= _NAMES_IN_WHOLE else _NAMES_IN_PART)
        starts = self._numbered(centre)[: most // 2 + 1]
        came_from = reached(starts, self.neighbours.__getitem__)
        wanted = dict.fromkeys(starts)
        for node in self._numbered(reaching):
            path: list[int] = []
            while node in came_from and node not in wanted and len(path) <= most:
                path.append(node)
                node = came_from[node]
            if len(wanted) + len(path) <= most // 2:
                wanted.update(dict.fromkeys(reversed(path)))
        wanted.update(dict.fromkeys(came_from))
        if len(self.numbers) <= most:
            wanted.update(dict.fromkeys(range(len(self.nodes))))
        return Excerpt(self, self._first(wanted, most))

    def _numbered(self, names: Iterable[str]) -> list[int]:
        return [self.numbers[name] for name in names if name in self.numbers]

    def _first(self, wanted: Iterable[int], most: int) -> list[int]:
        """Take nodes until there are too many names, junctions or links."""
        chosen: set[int] = set()
        names = links = 0
        most_links = min(_LINKS_PER_VARIABLE * max(most, _NAMES_IN_PART), limits.MAX_DRAWN_LINKS)
        for node in wanted:
            names += isinstance(self.nodes[node], str)
            links += sum(neighbour in chosen for neighbour in self.neighbours[node])
            junctions = len(chosen) + 1 - names
            if names > most or junctions > _JUNCTIONS_PER_VARIABLE * most or links > most_links:
                break
            chosen.add(node)
        return sorted(chosen)


@dataclass(frozen=True)
class Excerpt:
    """Some nodes of a structure, by number."""

    structure: NodesAndLinks
    chosen: Sequence[int]

    @cached_property
    def names(self) -> list[str]:
        """Those that have names."""
        nodes = map(self.structure.nodes.__getitem__, self.chosen)
        return [node for node in nodes if isinstance(node, str)]

    def omission(self, centre: str, findings: Collection[str] = ()) -> str:
        """Say what is left out, if anything is."""
        structure = self.structure
        if len(self.chosen) == len(structure.nodes):
            return ""
        total = len(structure.numbers)
        drawn = sum(name in findings for name in self.names)
        given = f", and {drawn:,} of {counted(len(findings), 'finding')}" if findings else ""
        return (
            f"This is the part around {centre}: {len(self.names):,} of "
            f"{counted(total, structure.noun)}{given}. A badge such as +3 counts a node's "
            "neighbours that are left out."
        )

    def draw(self, card: Callable[[str], Card] | None = None) -> Drawing:
        """Lay the part out, with a card for each name."""
        return lay_out(*self.shapes(card or self.structure.card))

    def shapes(self, card: Callable[[str], Card]) -> tuple[list[Card | Connector], list[Link]]:
        """Return the part's nodes, and the links among them."""
        structure = self.structure
        places = {node: place for place, node in enumerate(self.chosen)}
        shapes: list[Card | Connector] = []
        for number in self.chosen:
            node = structure.nodes[number]
            shape = card(node) if isinstance(node, str) else node
            undrawn = len(set(structure.neighbours[number]).difference(places))
            shapes.append(replace(shape, undrawn=undrawn))
        links = [
            Link(places[source], places[target], style)
            for source, target, style in structure.links
            if source in places and target in places
        ]
        return shapes, links


def network_structure(definition: CheckedNetwork, forced: Collection[str] = ()) -> NodesAndLinks:
    """Return a network's arcs, but for those into `forced` variables; or its potentials."""
    earlier = definition.timeline.lags if definition.timeline else {}
    cards = {
        name: Card(name, label=definition.variables[name].label or "")
        for name in (*definition.vocabulary(), *earlier)
    }
    for name in definition.decisions:
        cards[name] = replace(cards[name], form="decision")
    for name, utility in definition.utilities.items():
        cards[name] = Card(name, form="utility", label=utility.label or "")
    nodes: list[str | Connector] = list(cards)
    numbers = {name: number for number, name in enumerate(cards)}
    size = counted(len(definition.vocabulary()), "variable")
    if not definition.markov:
        links = [
            Link(numbers[parent], child, "seen" if cards[name].form == "decision" else "arrow")
            for name, child in numbers.items()
            for parent in (() if name in forced else definition.parents(name))
        ]
        kind = "influence diagram" if definition.is_diagram else "Bayesian network"
        kind = f"dynamic {kind}" if definition.timeline else kind
        size += f" and {counted(len(links), 'arc')}"
        reading = _DIAGRAM * definition.is_diagram
        return NodesAndLinks(kind, "variable", size, nodes, links, reading, cards)
    links = []
    for index, potential in enumerate(definition.potentials):
        scope = sorted(numbers[name] for name in potential.scope)
        if len(scope) == 2:
            links.append(Link(scope[0], scope[1], "plain"))
        elif len(scope) > 2:
            links += [Link(variable, len(nodes), "plain") for variable in scope]
            nodes.append(Connector(f"φ{index}", f"potential {index}"))
    size += f" and {counted(len(definition.potentials), 'potential')}"
    reading = "A line is a potential of two variables, and φ one of more."
    unique = list(dict.fromkeys(links))
    return NodesAndLinks("Markov network", "variable", size, nodes, unique, reading, cards)
