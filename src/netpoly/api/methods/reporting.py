"""A model as a page or a picture."""

from __future__ import annotations

import copy
from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING

from netpoly.api import arguments
from netpoly.api.arguments import Findings, Likelihoods, inquiry_of, pairs_of
from netpoly.api.methods.inference import Inference
from netpoly.files import PathLike, extension, write_text

if TYPE_CHECKING:
    from netpoly.api.arguments import Asked
    from netpoly.query.case import Inquiry
    from netpoly.report.picture import Picture
    from netpoly.report.question import Question
    from netpoly.report.structure import NodesAndLinks


class Reporting(Inference):
    """The methods of a `Model` that draw it, and the hooks that they need."""

    def report(
        self,
        path: PathLike,
        query: Asked = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        circuit: bool = False,
        max_nodes: int | None = None,
        title: str | None = None,
        live: bool = True,
    ) -> None:
        """Write one self-contained HTML page: posteriors, what matters to them, and the plan.

        Args:
            path: The page, which ends in `.html`; or the drawing alone, as `.svg` or `.dot`.
            query: What the page centres on. `{"X": "x"}` also says for which state findings and
                parameters are ranked; by default the most probable, and `true` in a program.
            evidence, soft, do: As in `infer`.
            circuit: Draw the arithmetic circuit instead, with each node's value and derivative.
            max_nodes: The most variables or atoms to draw; by default all of up to 60, and else
                30. The numbers always come from the whole model.
            title: The heading; by default the model's name.
            live: Put the compiled model in the page, so that a click on a state observes it. If it
                is too large for that, the page and a `DataWarning` say so.

        Returns:
            Nothing.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.report("rain.html", "rain", {"wet": True})
        """
        from netpoly.display.saving import PAGE_EXTENSIONS, PICTURE_EXTENSIONS, check_page_path
        from netpoly.report.circuit_page import circuit_page
        from netpoly.report.model_page import model_page
        from netpoly.report.scene import Scene

        check_page_path(path, PAGE_EXTENSIONS if circuit else PAGE_EXTENSIONS + PICTURE_EXTENSIONS)
        if extension(path) in PICTURE_EXTENSIONS:
            self.draw(query, evidence, soft, do, max_nodes=max_nodes, title=title).save(path)
            return
        question = self._question(query, evidence, soft, do, title)
        page = circuit_page(question) if circuit else model_page(Scene(question, max_nodes), live)
        write_text(path, page)

    def draw(
        self,
        query: Asked = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        max_nodes: int | None = None,
        title: str | None = None,
    ) -> Picture:
        """Return the model's graph with its posteriors, which a notebook shows inline.

        Args:
            query, max_nodes, title: As in `report`.
            evidence, soft, do: As in `infer`.

        Returns:
            A `Picture`, with the texts `svg` and `dot`, and `save(path)`.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.draw("rain", {"wet": True}).save("rain.svg")
        """
        from netpoly.report.picture import Picture
        from netpoly.report.scene import Scene

        question = copy.copy(self)._question(query, evidence, soft, do, title)
        return Picture(Scene(question, max_nodes))

    def _question(
        self, query: Asked, evidence: Findings, soft: Likelihoods, do: Findings, title: str | None
    ) -> Question:
        from netpoly.report.question import Question

        asked, evidence, do = arguments.asked_of(query), pairs_of(evidence), pairs_of(do, "do")
        settled = self._settled(inquiry_of([name for name, _ in asked] or None, evidence, soft, do))
        return Question(
            str(title or self._title()),
            asked,
            do,
            case_for=partial(self.case, evidence=evidence, soft=soft, do=do),
            infer=partial(self.infer, evidence=evidence, soft=soft, do=do),
            prior=partial(self.infer, do=do),
            structure=partial(self._structure, settled),
            observes_decision=len(settled.do) > len(do),
        )

    @abstractmethod
    def _structure(self, inquiry: Inquiry) -> NodesAndLinks:
        """Return the nodes and links on which a settled question is drawn."""

    @abstractmethod
    def _title(self) -> str:
        """Return the heading of the model's page."""
