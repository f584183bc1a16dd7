"""The terms of the likelihood of some mega-examples, with equal terms merged.

Under `atoms` each target is a term. Under `joint` a term is a group of targets that share no
choice with the others, so that the terms of an example multiply to its joint probability.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from netpoly.learn.clause_slots import ClauseParameters
from netpoly.learn.mega.dataset import MegaExample
from netpoly.learn.mega.labels import Labels
from netpoly.learn.relational.closed_form import ClosedForms
from netpoly.learn.relational.entangled import Disentangler
from netpoly.learn.relational.formulas import Formulas
from netpoly.learn.relational.shapes import IndexedProgram, TargetShape
from netpoly.learn.relational.symmetry import Symmetry
from netpoly.learn.relational.theory import Theory
from netpoly.logic.terms import Term


@dataclass(slots=True)
class Occurrences:
    """How often something occurs and with what weight, and its first occurrence."""

    weight: float
    count: int
    example: MegaExample
    targets: Sequence[Term] = ()


def add_tally(
    tallies: dict[Any, Occurrences], key: Hashable, tally: Occurrences, targets: Sequence[Term]
) -> None:
    """Add a tally to the one under a key."""
    known = tallies.get(key)
    if known is None:
        tallies[key] = Occurrences(tally.weight, tally.count, tally.example, targets)
    else:
        known.weight += tally.weight
        known.count += tally.count


Rows = dict[tuple[bool, ...], Occurrences]


class ShapeRows(NamedTuple):
    """The labels that the targets of one shape were seen with."""

    shape: TargetShape
    rows: Rows


@dataclass
class CollectedTerms:
    """Single targets that have a formula, by formula and label, and the rest by shape."""

    formulas: Formulas = field(default_factory=Formulas)
    closed: dict[tuple[int, bool], Occurrences] = field(default_factory=dict)
    shapes: dict[Hashable, ShapeRows] = field(default_factory=dict)


Labelling = tuple[tuple[Term, bool], ...]


def by_context(
    theory: Theory, examples: Sequence[tuple[MegaExample, Labels]]
) -> list[dict[Labelling, Occurrences]]:
    """Group the examples that one grounding serves, and merge those with equal labels."""
    contexts: dict[Hashable, dict[Labelling, Occurrences]] = {}
    for example, labels in examples:
        if labels and example.weight:
            labellings = contexts.setdefault(theory.context(example), {})
            add_tally(
                labellings, tuple(labels.items()), Occurrences(example.weight, 1, example), ()
            )
    return list(contexts.values())


class Collector:
    """Grounds examples, a context at a time, and keeps only their terms.

    Without `with_formulas`, every target that is not certain goes into a shape, as RIB needs.
    """

    def __init__(self, theory: Theory, clauses: ClauseParameters, with_formulas: bool) -> None:
        self.terms = CollectedTerms()
        self._theory, self._clauses, self._with_formulas = theory, clauses, with_formulas
        self._disentangler = Disentangler(self.terms.formulas)

    def add_atoms(self, labellings: dict[Labelling, Occurrences], symmetry: Symmetry) -> None:
        """Add a term for each target of a context."""
        example, targets = _first_example(labellings), _targets(labellings)
        stand_ins = dict(zip(targets, symmetry.representatives(example, targets), strict=True))
        rows: dict[Term, Rows] = defaultdict(dict)
        for labelling, tally in labellings.items():
            for target, label in labelling:
                add_tally(rows[stand_ins[target]], (label,), tally, (target,))
        atoms, forms = self._ground(example, list(rows))
        for target, atom in atoms.items():
            self._add(forms, [atom], rows[target])

    def add_joint(self, labellings: dict[Labelling, Occurrences]) -> None:
        """Add a term for each independent group of targets in each labelling of a context."""
        atoms, forms = self._ground(_first_example(labellings), _targets(labellings))
        by_targets: dict[tuple[Term, ...], list[tuple[Labels, Occurrences]]] = defaultdict(list)
        for labelling, tally in labellings.items():
            labels = dict(labelling)
            by_targets[tuple(sorted(labels, key=atoms.__getitem__))].append((labels, tally))
        for targets, labelled in by_targets.items():
            for group in forms.program.independent_groups([atoms[target] for target in targets]):
                names = [targets[index] for index in group]
                rows: Rows = {}
                for labels, tally in labelled:
                    add_tally(rows, tuple(labels[name] for name in names), tally, names)
                self._add(forms, [atoms[name] for name in names], rows)

    def _ground(
        self, example: MegaExample, targets: list[Term]
    ) -> tuple[dict[Term, int], ClosedForms]:
        ground, atoms = self._theory.ground(example, targets)
        program = IndexedProgram(ground, self._clauses.first_slots(ground))
        return dict(zip(targets, atoms, strict=True)), ClosedForms(program, self._disentangler)

    def _add(self, forms: ClosedForms, targets: list[int], rows: Rows) -> None:
        program = forms.program
        if len(targets) == 1 and (self._with_formulas or program.is_certain(targets[0])):
            formula = forms.formula(targets[0])
            if formula is not None:
                for (label,), tally in rows.items():
                    add_tally(self.terms.closed, (formula, label), tally, tally.targets)
                return
        cut = program.cut(targets)
        if cut.key not in self.terms.shapes:
            self.terms.shapes[cut.key] = ShapeRows(program.shape(cut), {})
        for labels, tally in rows.items():
            add_tally(self.terms.shapes[cut.key].rows, labels, tally, tally.targets)


def _first_example(labellings: dict[Labelling, Occurrences]) -> MegaExample:
    return next(iter(labellings.values())).example


def _targets(labellings: dict[Labelling, Occurrences]) -> list[Term]:
    return list(dict.fromkeys(target for labelling in labellings for target, _ in labelling))
