"""A model's methods for pages. Each imports what draws when called, to keep start-up short."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, cast

from netpoly.api.base import Findings, Likelihoods, ModelBase, pairs_of
from netpoly.files import PathLike, write_text
from netpoly.network import Definition

if TYPE_CHECKING:
    from netpoly.api.queries import Queries
    from netpoly.logic.source import ProgramSource

Asked: TypeAlias = str | Mapping[str, object] | Iterable[str | tuple[str, object]] | None
"""Variables or goals, each with or without a state."""


class Reports(ModelBase):
    """Methods for pages and notebook display."""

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
    ) -> None:
        """Write one self-contained HTML page: posteriors, what matters to them, and the plan.

        Args:
            query: What the page centres on. `{"X": "x"}` also says for which state findings and
                parameters are ranked; by default the most probable, and `true` in a program.
            circuit: Draw the arithmetic circuit instead, with each node's value and derivative.
            max_nodes: The most variables or atoms to draw; by default all of up to 60, and else
                30. The numbers always come from the whole model.
            title: The heading; by default the model's name.
        """
        from netpoly.display.saving import check_page_path
        from netpoly.report.question import Question

        check_page_path(path)
        evidence, do = pairs_of(evidence), pairs_of(do)
        infer = cast("Queries", self).infer
        question = Question(
            title or self._name(),
            _asked(query),
            do,
            case_for=partial(self.case, evidence=evidence, soft=soft, do=do),
            infer=partial(infer, evidence=evidence, soft=soft, do=do),
            prior=partial(infer, do=do),
        )
        if circuit:
            from netpoly.report.circuit_page import circuit_page

            write_text(path, circuit_page(question))
        else:
            from netpoly.report.model_page import model_page

            write_text(path, model_page(question, max_nodes))

    def _repr_html_(self) -> str:
        """Show a network's arcs or a program's clauses. Nothing is grounded or compiled."""
        from netpoly.display import notebook

        if not isinstance(self.source, Definition):
            parsed = cast("ProgramSource", self.source).parsed
            clauses = [(str(clause),) for clause in parsed.clauses[: notebook.ROWS_SHOWN]]
            facts = {"dialect": str(parsed.dialect)}
            return notebook.table(["clause"], clauses, facts, total=len(parsed.clauses))
        from netpoly.report.structure import network_structure

        structure = network_structure(self.source)
        part = structure.around(structure.hub())
        omission = part.omission("the best-connected variable")
        return notebook.figure(part.draw(), f"A {structure.kind} of {structure.size}. {omission}")

    def _name(self) -> str:
        if isinstance(self.source, Definition):
            return "Network" if self.source.name in ("", "unknown") else self.source.name
        name = cast("ProgramSource", self.source).parsed.text.name
        return "Program" if name == "<text>" else Path(name).name


def _asked(query: Asked) -> list[tuple[str, object]]:
    if isinstance(query, Mapping):
        return list(query.items())
    items = [query] if isinstance(query, str) else query or ()
    return [item if isinstance(item, tuple) else (item, None) for item in items]
