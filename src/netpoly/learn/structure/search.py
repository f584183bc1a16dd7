"""From complete rows to a graph, by the method that was asked for."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from netpoly.errors import InputError
from netpoly.learn.structure import exact
from netpoly.learn.structure.annealing import BRIEF, COOL, THOROUGH, Annealer
from netpoly.learn.structure.constraints import Constraints
from netpoly.learn.structure.families import Families
from netpoly.learn.structure.interactions import interaction_hints
from netpoly.learn.structure.sample import Dag, Sample
from netpoly.learn.structure.scores import Criterion
from netpoly.learn.structure.targeting import with_predictive_arcs
from netpoly.learn.structure.trees import best_tree
from netpoly.learn.structure.width import narrowed
from netpoly.learn.structure.wishes import Wishes
from netpoly.settings import Settings

_MANY_VARIABLES = 100
_MANY_ROWS, _DRAWN_CASES = 100_000, 25_000


@dataclass(frozen=True, eq=False)
class Searcher:
    """Finds graphs over some variables.

    Attributes:
        target: The class of a classifier, and the root of a tree.
    """

    wishes: Wishes
    criterion: Criterion
    constraints: Constraints
    target: int
    settings: Settings

    @classmethod
    def of(cls, sample: Sample, wishes: Wishes, settings: Settings) -> Searcher:
        """Resolve a user's wishes against a sample's variables."""
        names = sample.names
        forbid = [arc for arc in wishes.forbid if set(arc) <= {"*", *names}]  # others are left out
        constraints = Constraints.of(names, wishes.require, forbid, wishes.max_parents)
        target = 0 if wishes.target is None else names.index(wishes.target)
        if wishes.structure in ("tan", "naive"):
            arcs = constraints.allowed & (np.arange(len(names)) == target)
            constraints = constraints.requiring(arcs, names)
        if wishes.max_width is not None:  # no wider family could stay
            most = max(wishes.max_width, *map(len, constraints.required))
            constraints = replace(constraints, max_parents=min(most, constraints.max_parents))
        if wishes.structure == "tan" and constraints.required[target]:
            raise InputError(
                f"under the structure 'tan' the target {names[target]!r} has no parents"
            )
        return cls(
            wishes, wishes.criterion(sample.weight, len(names)), constraints, target, settings
        )

    def graph(
        self,
        complete: Sample,
        rng: np.random.Generator,
        start: Dag | None = None,
        *,
        brief: bool = False,
    ) -> Dag:
        """Return the best graph found within the width. A search begins at `start`."""
        structure, max_width = self.wishes.structure, self.wishes.max_width
        is_tree = structure in ("tree", "tan")
        criterion = Criterion("bic", 1.0) if is_tree else self.criterion  # the plain likelihood
        families = Families(complete, criterion, self.constraints, self.settings)
        if structure == "naive":
            dag = self.constraints.required
        elif is_tree:
            dag = self._tree(families)
        elif structure == "exact" or exact.is_quick(families):
            dag = exact.best_graph(families)
        elif brief:
            dag = Annealer(families, rng).search(BRIEF, start)
        else:
            dag = _searched_thoroughly(families, rng, start)
        if structure == "search" and self.wishes.target is not None:
            dag = with_predictive_arcs(complete, dag, self.target, self.constraints)
        if is_tree:  # no other arcs may come in while it is narrowed
            allowed = np.array([np.isin(np.arange(len(dag)), parents) for parents in dag])
            families.constraints = replace(self.constraints, allowed=allowed)
        return narrowed(families, dag, max_width, brief=brief)

    def _tree(self, families: Families) -> Dag:
        required = self.constraints.required
        if self.wishes.structure == "tree":
            return best_tree(families, [()] * len(required), self.target)
        given = [(self.target,) if self.target in parents else () for parents in required]
        return best_tree(families, given, int(self.target == 0), outside=self.target)


def _searched_thoroughly(families: Families, rng: np.random.Generator, start: Dag | None) -> Dag:
    """Among many variables, cheap chance arcs hold the order fast, so first search without them."""
    hints, criterion = interaction_hints(families, rng), families.criterion
    if start is None and len(families.sample) > _MANY_ROWS:
        start = _searched_thoroughly(_on_drawn_cases(families, rng), rng, None)
        return Annealer(families, rng).search(COOL, start, hints)
    usual = math.log(len(families))
    if start is None and len(families) > _MANY_VARIABLES and criterion.arc_penalty < usual:
        families.criterion = criterion._replace(arc_penalty=usual)  # the kept sums serve both
        start = Annealer(families, rng).search(THOROUGH, None, hints)
        families.criterion = criterion
        return Annealer(families, rng).search(BRIEF, start, hints)
    return Annealer(families, rng).search(THOROUGH, start, hints)


def _on_drawn_cases(families: Families, rng: np.random.Generator) -> Families:
    """A hot search counts large sets for orders that do not last, and few cases serve for that."""
    whole = families.sample
    counts = rng.multinomial(_DRAWN_CASES, whole.weights / whole.weight)
    sample = whole.weighted(counts.astype(np.float64) * min(1.0, whole.weight / _DRAWN_CASES))
    criterion = families.criterion._replace(cases=sample.weight)
    return Families(sample, criterion, families.constraints, families.settings)
