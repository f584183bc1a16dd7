"""Which atoms depend on which: relevance, and strongly connected components."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from netpoly.logic.ground_program import GroundProgram, Rule

Rules: TypeAlias = Mapping[int, Sequence[Rule]]
"""The rules of each atom."""

_FINISHED = 2**62


class Component(NamedTuple):
    """Atoms that all depend on each other. A lone atom is cyclic if it reads itself."""

    atoms: list[int]
    cyclic: bool


class Stratified(NamedTuple):
    """A program in which no cycle passes through a negation.

    Attributes:
        rules: Those of fixed atoms matter only in that their choices fire.
        fixed: Atoms that have one value in all worlds.
        guesses: New atoms without rules, each constrained to equal the atom that it maps to.
        components: Of all other atoms, each after those that it reads.
    """

    rules: Rules
    fixed: Mapping[int, bool]
    guesses: Mapping[int, int]
    components: Sequence[Component]


def relevant_rules(
    program: GroundProgram, wanted: Iterable[int], fixed: Container[int] = ()
) -> dict[int, Sequence[Rule]]:
    """Return the rules of every atom that the wanted ones depend on; `fixed` atoms get none."""
    by_head: dict[int, list[Rule]] = {}
    for rule in program.rules:
        by_head.setdefault(rule.head, []).append(rule)
    relevant: dict[int, Sequence[Rule]] = {}
    queue = list(wanted)
    for atom in queue:
        if atom not in relevant:
            rules = relevant[atom] = () if atom in fixed else by_head.get(atom, ())
            queue += body_atoms(rules)
    return relevant


def body_atoms(rules: Iterable[Rule]) -> list[int]:
    """Return the atom of every literal in some rules."""
    return [literal if literal >= 0 else ~literal for rule in rules for literal in rule.body]


def components_of(rules: Rules) -> list[Component]:
    """Return the components of the atoms that have an entry, each after those that it reads."""
    return strong_components({atom: body_atoms(own) for atom, own in rules.items()})


def strong_components(reads: Mapping[int, Collection[int]]) -> list[Component]:
    """Run Tarjan's algorithm, without recursion. Reads of anything but the keys are ignored."""
    components = []
    low: dict[int, int] = {}
    unfinished: list[int] = []
    for root in reads:
        if root in low:
            continue
        low[root] = 0
        unfinished.append(root)
        path: list[tuple[int, int, Iterator[int]]] = [(root, 0, iter(reads[root]))]
        while path:
            node, depth, remaining = path[-1]
            for other in remaining:
                if other in low:
                    if low[other] < low[node]:
                        low[node] = low[other]
                elif other in reads:
                    low[other] = len(unfinished)
                    path.append((other, len(unfinished), iter(reads[other])))
                    unfinished.append(other)
                    break
            else:
                path.pop()
                if low[node] == depth:
                    members = unfinished[depth:]
                    del unfinished[depth:]
                    for member in members:
                        low[member] = _FINISHED
                    components.append(Component(members, len(members) > 1 or node in reads[node]))
                else:
                    low[path[-1][0]] = min(low[path[-1][0]], low[node])
    return components
