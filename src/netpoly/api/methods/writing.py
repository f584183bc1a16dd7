"""A model as a file or a text."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Literal

from netpoly.api.arguments import Findings, Likelihoods, Query, inquiry_of
from netpoly.api.methods.core import Core
from netpoly.errors import InputError
from netpoly.files import PathLike, write_text
from netpoly.query.case import Inquiry

if TYPE_CHECKING:
    from netpoly.formats.saved.npc import StoredProgram
    from netpoly.network import Definition


class Writing(Core):
    """The methods of a `Model` that write it out, and the hooks that they need."""

    def save(
        self,
        path: PathLike,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        encoding: Literal[1, 2] = 1,
    ) -> None:
        """Write the model in the format that an extension names, or leave the file as it was.

        A `DataWarning` says what the file could not keep.

        Args:
            path: A network such as `.bif`, a program such as `.pl`, a saved circuit (`.npc`), or a
                Boolean form (`.cnf`, `.wcnf`, `.nnf`, `.ac`). Add `.gz` to compress.
            evidence, soft, do: As in `infer`. They go into the file.
            encoding: Which weighted CNF encoding a `.cnf` or `.nnf` file uses.

        Returns:
            Nothing.

        Raises:
            InputError: The format is unknown or cannot hold the model or the findings, or the file
                cannot be written.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> import netpoly
        >>> netpoly.Program("0.2::rain. query(rain).").save("rain.bif")
        >>> netpoly.load("rain.bif").states("rain")
        ('true', 'false')
        """
        from netpoly.api import saving
        from netpoly.formats.catalog import form_of

        given = inquiry_of(None, evidence, soft, do, worlds=True)
        match form_of(path, given.evidence, given.soft, given.do):
            case "boolean":
                saving.save_boolean(self._put(given), path, encoding)
            case "circuit":
                saving.save_circuit(self._stored(), None if self._is_open() else self.case(), path)
            case "program":
                write_text(path, self._as_program(given))
            case "network":
                saving.save_network(self._as_network(), path, given, self._own_evidence())

    def ground(self, query: Query = None, evidence: Findings = None, do: Findings = None) -> str:
        """Return the ground program of a question.

        Args:
            query, evidence, do: As in `infer`.

        Returns:
            The text of a ProbLog program with the same answers.

        Raises:
            InputError: A name or a state is wrong, a goal cannot be solved, or this is a network.
            LimitExceeded: The grounding is over a limit.

        >>> from netpoly import Program
        >>> print(Program("0.2::wet(X) :- day(X). day(1). day(2).").ground("wet(2)").strip())
        0.2::wet(2).
        query(wet(2)).
        """
        raise InputError("only a program can be grounded; convert a network to .pl instead")

    def _own_evidence(self) -> list[tuple[str, str]]:
        """Return the findings that the model itself states, as `_as_network` names them."""
        return []

    @abstractmethod
    def _stored(self) -> Definition | StoredProgram:
        """Return what a saved circuit keeps of the model."""

    @abstractmethod
    def _as_network(self) -> Definition:
        """Return the model as a network."""

    @abstractmethod
    def _as_program(self, given: Inquiry) -> str:
        """Return the text of the model as a program, with evidence and interventions."""
