"""Which queries are far cheaper to answer apart than on one graph, or than jointly."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from netpoly import costs
from netpoly.graph.walks import Component, strong_components
from netpoly.logic.ground_program import GroundProgram
from netpoly.logic.lowering.dependencies import Rules, Stratified, body_atoms, dependencies


def query_groups(
    program: GroundProgram, queries: Sequence[int], observed: Sequence[int]
) -> list[list[int]]:
    """Group queries by the cycles they need, among those that share many inputs with others.

    Reachability to each of several targets is the usual case: one cycle for each target, all over
    the same edges. Alone, a cycle sums out its inputs. Together, their sizes multiply.
    """
    if len(queries) < 2:
        return [list(queries)]
    rules, components = dependencies(program, [*queries, *observed])
    if sum(component.cyclic for component in components) < 2:
        return [list(queries)]
    reads = [{*body_atoms(rule for atom in c.nodes for rule in rules[atom])} for c in components]
    inputs = {n: reads[n].difference(c.nodes) for n, c in enumerate(components) if c.cyclic}
    readers = Counter(atom for own in inputs.values() for atom in own)
    tangled = [
        n for n, own in inputs.items() if sum(readers[a] > 1 for a in own) >= costs.TANGLED_INPUTS
    ]
    if len(tangled) < 2:
        return [list(queries)]
    bits = {number: 1 << bit for bit, number in enumerate(tangled)}
    needs: dict[int, int] = {}
    for number, component in enumerate(components):
        needed = bits.get(number, 0)
        for atom in reads[number]:
            needed |= needs.get(atom, 0)
        needs.update(dict.fromkeys(component.nodes, needed))
    needed_anyway = 0
    for atom in observed:
        needed_anyway |= needs[atom]
    groups: dict[int, list[int]] = {}
    for atom in queries:
        groups.setdefault(needs[atom] | needed_anyway, []).append(atom)
    return list(groups.values())


def lie_below(program: GroundProgram, wanted: Iterable[int], some: Iterable[int]) -> bool:
    """Return whether the other wanted atoms depend on all of some but facts, and on no cycle."""
    rules, components = dependencies(program, wanted)
    if any(component.cyclic for component in components):
        return False
    read = set(chain.from_iterable(rule.body for own in rules.values() for rule in own))
    return all(atom in read or ~atom in read or not body_atoms(rules[atom]) for atom in some)


def is_meshed(rules: Rules, component: Component) -> bool:
    """Return whether a cycle has so many links that its atoms' joint distribution is costly."""
    if len(component.nodes) < costs.MESHED_ATOMS:
        return False
    inside = set(component.nodes)
    links = {frozenset((a, b)) for a in inside for b in body_atoms(rules[a]) if b in inside}
    return len(links) > len(inside) + costs.NARROW_NEIGHBOURS


def with_fringes(program: Stratified) -> Stratified:
    """Add to a lone meshed cycle the atoms that feed several of its own, or that several feed.

    Those are the sources and sinks of a graph. With them inside, the cycle's inputs are independent
    and nothing reads two of its atoms, so one diagram gives every marginal.
    """
    rules = program.rules
    meshed = [component for component in program.components if is_meshed(rules, component)]
    if len(meshed) != 1:
        return program
    inside = set(meshed[0].nodes)
    for component in program.components:
        read = {b for atom in component.nodes for b in body_atoms(rules[atom]) if b in inside}
        if len(read) > 1 or (read and len(rules[component.nodes[0]]) > 1):
            inside.update(component.nodes)
    exits = [rule for atom in inside for rule in rules[atom] if inside.isdisjoint(rule.body)]
    shared = Counter(literal for rule in exits for literal in rule.body if literal >= 0)
    inside.update(atom for atom, count in shared.items() if count > 1)
    reads = {a: body_atoms(rules[a]) for c in program.components for a in c.nodes}
    anchor = meshed[0].nodes[0]
    reads[anchor] += inside
    for atom in inside:
        reads[atom].append(anchor)
    components = strong_components(reads)
    joined = next(set(each.nodes) for each in components if anchor in each.nodes)
    bodies = [rule.body for atom in joined for rule in rules[atom]]
    if any(len(joined.intersection(b)) > 1 or any(~x in joined for x in b) for b in bodies):
        return program
    return program._replace(components=components)
