"""A model under a question: the part of it to draw, and a card for each of its variables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from netpoly import limits
from netpoly.display.shapes import Card, StateBar, bars_of
from netpoly.errors import InputError, LimitExceeded, check_number, listed
from netpoly.query.joint import joint
from netpoly.query.posterior import Posterior
from netpoly.report.question import Question
from netpoly.report.structure import Excerpt

Marginals: TypeAlias = Mapping[str, Mapping[str, float]]


class Scene:
    """What pages and pictures share.

    Attributes:
        queries: What was asked for, or a program's own queries.
        roles: What a card is marked as, for the names that are asked for or given.
    """

    def __init__(self, question: Question, max_nodes: int | None) -> None:
        check_number("max_nodes", 1 if max_nodes is None else max_nodes, 1)
        if max_nodes is not None and max_nodes > limits.MAX_DRAWN_NODES:
            raise LimitExceeded(
                f"over the limit of {limits.MAX_DRAWN_NODES} variables in a drawing"
            )
        self.question, self.max_nodes = question, max_nodes
        case = question.case  # a question that is wrong is refused before anything is drawn
        self.structure = question.structure()
        self.is_network = not self.structure.has_atoms
        self.queries = case.query if question.asked or not self.is_network else []
        if not self.structure.nodes:
            wanted = "the network has no variables" if self.is_network else "give a query"
            raise InputError(f"there is nothing to draw: {wanted}")
        self.roles = dict.fromkeys(self.queries, "query")
        self.roles |= {finding.name: finding.role for finding in reversed(question.findings)}

    @cached_property
    def answers(self) -> Posterior:
        """The posteriors of the queries."""
        return self.question.infer(self.question.goals if self.queries else [])

    def view(self, reaching: Sequence[str] = (), most: int | None = None) -> View:
        """Choose the queries, the way to some findings, and then what is near."""
        given = [finding.name for finding in self.question.findings]
        centre, described = self.queries, "the query"
        if not centre:
            centre, described = given, "the evidence"
        if not centre:
            centre, described = self.structure.hub(), "the best-connected variable"
        part = self.structure.around(centre, self.max_nodes or most, reaching)
        omission = part.omission(described, set(given))
        return self._view(
            part, [f"{omission} All numbers come from the whole model."] * bool(omission)
        )

    def whole(self) -> View:
        """Return all of the model, however large."""
        return self._view(Excerpt(self.structure, range(len(self.structure.nodes))), [])

    def bars(
        self,
        posterior: Mapping[str, float],
        prior: Mapping[str, float] | None = None,
        keeps_zeros: bool = False,
    ) -> list[StateBar]:
        """Return a variable's bars. An atom needs only the one for `true`."""
        return bars_of(posterior, prior, keeps_zeros)[: None if self.is_network else 1]

    def is_utility(self, name: str) -> bool:
        """Return whether a node is a utility, which has an expected value in place of states."""
        return self.structure.card(name).form == "utility"

    def expected(self, utility: str) -> str:
        """Return the words for a utility's expected value, if that is within reach."""
        assert self.question.diagram is not None
        parents, values = (
            self.question.diagram.parents(utility),
            self.question.diagram.table(utility),
        )
        with suppress(LimitExceeded):
            shares = joint(self.question.case_for(parents)).values if parents else 1.0
            return f"expected {(shares * values).sum():.6g}"
        return ""

    def _view(self, part: Excerpt, notes: list[str]) -> View:
        posteriors = answers = self.answers
        try:
            if answers:
                self.question.require_room()
            posteriors = self.question.infer([n for n in part.names if not self.is_utility(n)])
        except (LimitExceeded, InputError) as error:
            # A query may be within reach, or well defined, where the atoms around it are not.
            if not answers:
                raise
            notes.append(f"Only the queries have bars. The others were refused: {error}.")
        if policy := self.question.policy:
            notes.append(
                f"The numbers are under the best policy for {listed(policy)}, which "
                "`netpoly decide` prints."
            )
        return View(self, part, posteriors, self._priors(list(posteriors)), notes)

    def _priors(self, names: list[str]) -> Marginals:
        """There are none under evidence that always counts: a program's own, or a decision."""
        case = self.question.case
        is_fixed = case.lowered.evidence or self.question.observes_decision
        with suppress(LimitExceeded):
            if (case.observed or case.soft) and not is_fixed:
                return self.question.prior(names)
        return {}


@dataclass(frozen=True)
class View:
    """A part of a scene with its numbers. The `notes` say what it lacks."""

    scene: Scene
    part: Excerpt
    posteriors: Marginals
    priors: Marginals
    notes: list[str]

    def card(self, name: str, keeps_zeros: bool = False) -> Card:
        """Return the card of a variable or atom."""
        if self.scene.is_utility(name):
            return replace(self.scene.structure.card(name), remark=self.scene.expected(name))
        role = self.scene.roles.get(name, "")
        prior = None if role in ("observed", "forced") else self.priors.get(name)
        bars = self.scene.bars(self.posteriors.get(name, {}), prior, keeps_zeros)
        return replace(self.scene.structure.card(name), bars=bars, role=role)
