"""What every method of a model starts from: its settings, and a question put as a `Case`."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack

from netpoly.api.arguments import Findings, Likelihoods, Query, inquiry_of
from netpoly.graph import Lowered, Source
from netpoly.query.case import Case, Circuits, Inquiry
from netpoly.query.shortcut import Shortcut
from netpoly.query.summary import summary
from netpoly.settings import Settings, SettingsKeywords

if TYPE_CHECKING:
    from netpoly.arrays import FloatArray
    from netpoly.rows import CaseTable


class Core(ABC):
    """The settings and circuits of a model, and the hooks by which its kind resolves a question."""

    source: Source

    def __init__(self, settings: Settings | None, keywords: SettingsKeywords) -> None:
        self._circuits = Circuits(Settings.of(settings, keywords))

    @property
    def settings(self) -> Settings:
        """How the model compiles and runs. `configured` gives a model with other settings."""
        return self._circuits.settings

    def configured(self, **settings: Unpack[SettingsKeywords]) -> Self:
        """Return the same model with other settings. None of them changes an answer.

        Args:
            settings: Any attributes of `Settings`, such as `threads`, `max_memory` or `compiler`.

        Returns:
            A new model. This one keeps its settings.

        Raises:
            InputError: There is no such setting, or its value is wrong.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.configured(threads=1, max_memory="1G").settings.threads
        1
        """
        model = copy.copy(self)
        model._use(Circuits(Settings.of(self.settings, settings), self._circuits.planner))
        return model

    @property
    def domains(self) -> Mapping[str, tuple[str, ...]] | None:
        """The states of each variable, or None for a program, in which any goal is a variable."""
        return None

    @abstractmethod
    def states(self, name: str) -> tuple[str, ...]:
        """Return the names of a variable's states.

        Args:
            name: A variable of a network, or an atom or goal of a program.

        Returns:
            The states in the order that soft evidence and tables use.

        Raises:
            InputError: The name is no variable, atom or goal.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.states("rain")
        ('true', 'false')
        """

    def info(self) -> dict[str, object]:
        """Return the model's size, and the plan for its marginals. Nothing large is allocated.

        Returns:
            What `netpoly info --json` prints: among others `variables`, `width`, `work`,
            `memory`, `route`, `executor` and `reason`.

        Raises:
            InputError: A program cannot be grounded.
            LimitExceeded: Its grounding is over a limit.

        >>> from netpoly import Program
        >>> Program("0.2::rain. query(rain).").info()["route"]
        'tables'
        """
        return summary(self.case())

    def case(
        self,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        columns: Sequence[str] = (),
        worlds: bool = False,
        parameters: bool = False,
    ) -> Case:
        """Put a question in the form that the lower layers take.

        Args:
            query, evidence, soft, do: As in `infer`.
            columns: Further names that rows may observe.
            worlds: Keep each world and each parameter of a program, as explanations need.
            parameters: The same, with a slot for every parameter of the model, in its one order.

        Returns:
            The `lowered` model with its `graph`, the encoded `evidence`, and the `circuit`.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence gives a variable two states.
            LimitExceeded: A program's grounding is over a limit.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> case = model.case("rain", {"wet": True})
        >>> case.query, case.observed
        (['rain'], {'wet': 0})
        """
        return self._put(inquiry_of(query, evidence, soft, do, columns, worlds, parameters))

    def _shortcut(self, soft: Likelihoods, do: Findings) -> tuple[Shortcut | None, Any]:
        """Return the short way for a question, if there is one, and the parameters for it."""
        circuits, source = self._circuits, self.source
        if soft is not None or do is not None:
            return None, None
        if circuits.shortcut[0] is not source:
            circuits.shortcut = source, None, None
            if not circuits.settings.one_off and (plain := self._plain()):
                lowered, parameters = plain
                shortcut = lowered.graph.derived.get(
                    (Shortcut, circuits.settings, circuits.planner),
                    lambda: Shortcut(lowered, circuits.of(lowered).standbys),
                )
                circuits.shortcut = source, shortcut, parameters
        return circuits.shortcut[1:]

    def _plain(self) -> tuple[Lowered, FloatArray] | None:
        """Return a lowering whose structure serves every plain question, and the numbers for it."""
        return None

    def _use(self, circuits: Circuits) -> None:
        """Take on other circuits, and their settings."""
        self._circuits = circuits

    def _put(self, inquiry: Inquiry) -> Case:
        """Resolve a question. Every method comes through here."""
        return self._settled(inquiry).put(self.source, self._circuits)

    def _for_rows(self, inquiry: Inquiry, table: CaseTable) -> Inquiry:
        """Return a question that is put to each row of a table."""
        return self._settled(inquiry._replace(columns=table.names, is_batch=True))

    def _settled(self, inquiry: Inquiry) -> Inquiry:
        """Return a question in which the decisions that it observes are interventions."""
        return inquiry

    def _is_open(self) -> bool:
        """Say whether it has no marginals until decisions are set, or steps are counted."""
        return False
