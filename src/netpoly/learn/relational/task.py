"""Mega-examples as a learning problem: the choice of objective, and what to tell the user."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from netpoly import files, limits
from netpoly.arrays import FloatArray
from netpoly.collector import paused
from netpoly.display.text import counted
from netpoly.errors import ImpossibleEvidence, InputError, LimitExceeded, Position, check_choice
from netpoly.learn.likelihood.ground import GroundExamples
from netpoly.learn.likelihood.problem import Problem
from netpoly.learn.mega.dataset import MegaExample, head_predicates
from netpoly.learn.mega.examples import MegaExamples
from netpoly.learn.mega.folds import select
from netpoly.learn.mega.labels import Labeller
from netpoly.learn.options import OBJECTIVES
from netpoly.learn.programs import ProgramTask
from netpoly.learn.relational.likelihood import Likelihood, spelled
from netpoly.learn.relational.symmetry import Symmetry
from netpoly.learn.relational.terms import Collector, by_context
from netpoly.learn.relational.theory import Theory
from netpoly.learn.task import Summary
from netpoly.logic.source import ProgramSource
from netpoly.logic.syntax.writer import indicator_text
from netpoly.settings import Settings

Result = TypeVar("Result")

_LABELS_CLASH = "under single_var some example's labels cannot hold together"


class MegaExampleTask(ProgramTask):
    """A program and the relational examples of cplint: a file of them, or some that are read."""

    tolerates_impossible = True

    def __init__(
        self,
        source: ProgramSource,
        data: MegaExamples | files.PathLike | None,
        folds: Sequence[str] | None,
        objective: str,
        settings: Settings,
        learning: bool,
    ) -> None:
        super().__init__(source, learning)
        check_choice("objective", objective, OBJECTIVES)
        program = source.parsed
        if not program.stated_theory:
            raise InputError("the program has no clauses", Position(program.text.name))
        examples = data if isinstance(data, MegaExamples) else MegaExamples(program, data, folds)
        self._examples, self._dataset = examples, examples.dataset
        self._settings = settings
        self._objective = objective  # "auto" until `problem` or `ground_examples` has settled it
        self._why_not_joint: str | None = None
        self._theory: Theory
        self._likelihood: Likelihood

    def problem(self) -> Problem:
        return self._settled(self._problem_of, with_formulas=True)

    def ground_examples(self) -> Sequence[GroundExamples]:
        """Return the examples for RIB, for which `joint` needs no circuit to fit."""
        if self._objective == "auto" and self._dataset.settings.single_var and self._labels_clash():
            self._objective, self._why_not_joint = "atoms", _LABELS_CLASH
        # What an earlier problem found, such as the underivable targets, still holds.
        reader = copy.copy(self) if hasattr(self, "_likelihood") else self
        return reader._settled(lambda likelihood: likelihood.examples, with_formulas=False)

    def areas(self, values: FloatArray) -> dict[str, float | None]:
        return dict(zip(("auc_roc", "auc_pr"), self._likelihood.areas(values), strict=True))

    def summary(self) -> Summary:
        underivable = sum(entry.tally.count for entry in self._likelihood.underivable)
        return Summary(
            objective=self._objective,
            examples=len(self._examples.labelled),
            hidden=self._hidden(),
            details=self._examples.details(underivable),
            notes=[*self._examples.notes, *self._theory_notes(underivable)],
            restarts=self._dataset.settings.restarts,
        )

    def _hidden(self) -> list[str]:
        """The predicates that the targets depend on, and that are neither targets nor inputs."""
        roles = self._dataset.declarations.roles
        derived = head_predicates(c for c in self._theory.clauses if c.annotations)
        seen = {*self._dataset.declarations.outputs, *self._theory.read, *roles["input_cw"]}
        return sorted(map(indicator_text, derived - seen))

    def _theory_notes(self, underivable: int) -> list[str]:
        notes, depth = [], self._dataset.settings.depths[self._objective]
        bound = f", with a depth bound of {depth}" if depth else ""
        if self._why_not_joint:
            notes.append(f"the objective is atoms{bound}, since {self._why_not_joint}")
        if self._likelihood.underivable:
            target, label, tally = self._likelihood.underivable[0]
            notes.append(
                f"no parameters can give {counted(underivable, 'target atom')} the label in the "
                f"data{bound}, such as {spelled(target, label)} in {tally.example.origin.label}; "
                "these are left out of the likelihood"
            )
        notes += [
            f"{name}/{arity} is false in every body, since no clause derives it; to read it from "
            f"the examples, declare input_cw({name}/{arity})"
            for name, arity in self._theory.unread
        ]
        return notes

    def _problem_of(self, likelihood: Likelihood) -> Problem:
        weight = sum(example.weight for example, _ in self._examples.labelled)
        return likelihood.problem(weight, bool(self._hidden()))

    def _labels_clash(self) -> bool:
        """Return whether a circuit that fits shows an example's labels to be impossible jointly."""
        trial = copy.copy(self)
        try:
            with suppress(LimitExceeded):
                trial._problem_of(trial._collect("joint", with_formulas=True))
        except ImpossibleEvidence:
            return True
        return False

    def _settled(self, use: Callable[[Likelihood], Result], with_formulas: bool) -> Result:
        if self._objective == "auto":
            try:
                result = use(self._collect("joint", with_formulas))
            except LimitExceeded as error:
                self._why_not_joint = f"the joint one does not fit: {error.cause}"
            except ImpossibleEvidence:
                if not self._dataset.settings.single_var:
                    raise
                self._why_not_joint = _LABELS_CLASH
            else:
                self._objective = "joint"
                return result
            self._objective = "atoms"
        return use(self._collect(self._objective, with_formulas))

    def _collect(self, objective: str, with_formulas: bool) -> Likelihood:
        program, depth = self.source.parsed, self._dataset.settings.depths[objective]
        theory = Theory(program.stated_theory, self._dataset, depth, program.dialect)
        collector = Collector(theory, self.clauses, with_formulas)
        symmetry = Symmetry(theory)
        with paused():
            if self._objective == "auto":
                self._try_grounding(theory)
            contexts = by_context(theory, self._examples.labelled)
            for done, labellings in enumerate(contexts):
                self._settings.progress("grounding", done, len(contexts))
                if objective == "atoms":
                    collector.add_atoms(labellings, symmetry)
                else:
                    collector.add_joint(labellings)
        likelihood = Likelihood(collector.terms, self.clauses.parameters(), self._settings)
        self._theory, self._likelihood = theory, likelihood
        return likelihood

    def _try_grounding(self, theory: Theory) -> None:
        """Give up early on recursion that only `atoms` would cut short.

        The trial is on the file's largest example, whatever its fold, so that `learn` and `score`
        decide alike.
        """
        depths = self._dataset.settings.depths
        if depths["atoms"] == depths["joint"] or not theory.is_recursive:
            return
        largest = max(select(self._dataset, None), key=_size)
        targets = list(Labeller(self._dataset).labels(largest))
        try:
            theory.ground(largest, targets, limits.MAX_TRIAL_STEPS)
        except LimitExceeded:
            raise LimitExceeded(
                f"with no depth bound, grounding {largest.origin.label} is over the limit of "
                f"{limits.MAX_TRIAL_STEPS:,} steps"
            ) from None


def _size(example: MegaExample) -> int:
    return sum(map(len, example.facts.values()))
