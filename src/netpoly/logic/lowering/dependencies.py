"""Which atoms depend on which: relevance, and strongly connected components."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from netpoly.graph.walks import Component, reached, strong_components
from netpoly.logic.ground_program import CERTAIN, GroundProgram, Rule

Rules: TypeAlias = Mapping[int, Sequence[Rule]]
"""The rules of each atom."""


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


def relevant_rules(program: GroundProgram, wanted: Iterable[int]) -> dict[int, Sequence[Rule]]:
    """Return the rules of every atom that the wanted ones depend on."""
    return {atom: program.rules_by_head[atom] for atom in _reads(program, wanted)}


def _reads(program: GroundProgram, wanted: Iterable[int]) -> dict[int, list[int]]:
    """Return what each atom reads that the wanted ones depend on, the nearest first."""
    rules, reads = program.rules_by_head, {}

    def read(atom: int) -> list[int]:
        own = reads[atom] = body_atoms(rules[atom])
        return own

    reached(wanted, read)
    return reads


def dependencies(program: GroundProgram, wanted: Iterable[int]) -> tuple[Rules, list[Component]]:
    """Return the rules that some atoms depend on, and their components. Both are kept."""

    def find() -> tuple[Rules, list[Component]]:
        reads = _reads(program, atoms)
        rules = dict(zip(reads, map(program.rules_by_head.__getitem__, reads), strict=True))
        return rules, strong_components(reads)

    atoms = tuple(dict.fromkeys(wanted))
    found: tuple[Rules, list[Component]] = program.derived.get(atoms, find)
    return found


def body_atoms(rules: Iterable[Rule]) -> list[int]:
    """Return the atom of every literal in some rules."""
    return [literal if literal >= 0 else ~literal for rule in rules for literal in rule.body]


def hidden_links(rules: Rules, wanted: Iterable[int]) -> set[int]:
    """Return the uncertain facts that are read once, by an atom that no evidence can make false.

    Such an atom is itself read only beside such a fact, as a node on the way to another is. One
    that can be made false must stay a gate, which then falls apart into its inputs.
    """
    every, shown = [rule for own in rules.values() for rule in own], set(wanted)
    reads = Counter(body_atoms(every))
    facts = {
        head
        for head, body, choice, _ in every
        if not body and choice != CERTAIN and reads[head] == 1 == len(rules[head])
    } - shown
    for rule in every:
        is_noisy = not facts.isdisjoint(rule.body)
        shown.update([max(b, ~b) for b in rule.body if b < 0 or not is_noisy])
    return facts.intersection(b for rule in every if rule.head not in shown for b in rule.body)


def components_of(rules: Rules) -> list[Component]:
    """Return the components of the atoms that have an entry, each after those that it reads."""
    return strong_components({atom: body_atoms(own) for atom, own in rules.items()})
