"""Probabilistic logic programs as models."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack
from weakref import WeakSet

from netpoly.api.arguments import Lesson, asked_of, fold_names, inquiry_of, pairs_of
from netpoly.api.model import Model
from netpoly.errors import InputError, warn, wrong_kind
from netpoly.files import PathLike, path_of, read_text, using_charset
from netpoly.files.extensions import PROGRAM_EXTENSIONS
from netpoly.graph import Lowered
from netpoly.graph.states import state_index
from netpoly.logic.listing import ground_text
from netpoly.logic.lowering import STATES
from netpoly.logic.program import ParsedProgram, read_program
from netpoly.logic.questions import stated_utilities
from netpoly.logic.source import ProgramSource
from netpoly.logic.syntax.writer import term_text
from netpoly.query.case import Case, Circuits, Inquiry
from netpoly.query.posterior import posterior
from netpoly.query.summary import summary
from netpoly.settings import Settings, SettingsKeywords

if TYPE_CHECKING:
    from netpoly.api.arguments import Asked, DialectName, Findings, Likelihoods, Query
    from netpoly.arrays import FloatArray
    from netpoly.formats.saved.npc import StoredProgram
    from netpoly.learn.task import LearningTask
    from netpoly.logic.decisions import Problem
    from netpoly.network import Definition
    from netpoly.query.decisions.strategy import Abduction, Strategy
    from netpoly.report.question import Question
    from netpoly.report.structure import NodesAndLinks
    from netpoly.rows import CaseTable

_SPELT_RIGHTLY: WeakSet[Lowered] = WeakSet()
"""Lowered programs whose evidence needs no note whatever its states, so as to check them once."""


class Program(Model):
    """A ProbLog or cplint program. Its variables are ground goals, each `true` or `false`.

    Args:
        text: The program.
        dialect: "problog" or "cplint"; by default the text decides.
        settings: How to compile and run.
        name: What messages call the text.
        folder: Where `consult` looks; by default the working directory.
        files: The texts that `consult` may read, by name, in place of a folder.
        charset: The encoding of consulted files that are not Unicode.
        keywords: Single settings, such as `threads`, `max_memory` or `compiler`.

    Raises:
        InputError: The text is no program, or a setting is wrong.

    >>> Program("0.5::a. 0.5::b. c :- a ; b.", threads=1).infer("c")["c"]["true"]
    0.75
    """

    source: ProgramSource

    def __init__(
        self,
        text: str,
        dialect: DialectName | None = None,
        settings: Settings | None = None,
        *,
        name: str = "<text>",
        folder: PathLike | None = None,
        files: Mapping[str, str] | None = None,
        charset: str | None = None,
        **keywords: Unpack[SettingsKeywords],
    ) -> None:
        super().__init__(settings, keywords)
        if not isinstance(text, str) or (text.endswith(PROGRAM_EXTENSIONS) and "%" not in text):
            raise wrong_kind("a program", "its text (netpoly.load reads a file)", text)
        with using_charset(charset):
            parsed = read_program(text, name, dialect, folder=folder, files=files)
        self.source = ProgramSource(parsed, _conditional, self.settings)

    @classmethod
    def from_file(
        cls,
        path: PathLike,
        dialect: DialectName | None = None,
        settings: Settings | None = None,
        *,
        charset: str | None = None,
        **keywords: Unpack[SettingsKeywords],
    ) -> Self:
        """Read a program, whatever its extension, and the neighbouring files that it consults.

        Args:
            path: The file.
            dialect, settings, charset, keywords: As in `Program`.

        Returns:
            The program.

        Raises:
            InputError: A file is missing or is no program, or a setting is wrong.

        >>> from pathlib import Path
        >>> _ = Path("rain.txt").write_text("0.2::rain.")
        >>> Program.from_file("rain.txt")
        <Program rain.txt: 1 clauses, problog>
        """
        with using_charset(charset):
            folder, text = path_of(path).parent, read_text(path)
            return cls(text, dialect, settings, name=str(path), folder=folder, **keywords)

    def __repr__(self) -> str:
        parsed = self.parsed
        return f"<Program {parsed.text.name}: {len(parsed.clauses)} clauses, {parsed.dialect}>"

    def _repr_html_(self) -> str:
        """Show the clauses. Nothing is grounded."""
        from netpoly.display import notebook

        clauses, facts = self.parsed.clauses, {"dialect": str(self.parsed.dialect)}
        rows = [(str(clause),) for clause in clauses[: notebook.ROWS_SHOWN]]
        return notebook.table(["clause"], rows, facts, total=len(clauses))

    @property
    def parsed(self) -> ParsedProgram:
        """The clauses, sections and settings."""
        return self.source.parsed

    def states(self, name: str) -> tuple[str, ...]:
        self.source.term(str(name))
        return STATES

    def ground(self, query: Query = None, evidence: Findings = None, do: Findings = None) -> str:
        inquiry = self._settled(inquiry_of(query, evidence, None, do))
        if inquiry.soft:
            raise InputError(f"a ground program needs one state for {inquiry.soft[0][0]!r}")
        findings = [(name, state_index(name, STATES, s) == 0) for name, s in inquiry.evidence]
        grounding, queries = self.source.ground(inquiry.scope)
        warn(*self.source.evidence_notes(findings, grounding.underivable, dict(inquiry.do)))
        observed = [(self.source.term(name), value) for name, value in findings]
        return ground_text(grounding, len(queries), [*self.source.evidence, *observed])

    def decide(
        self,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        information: bool | str | Iterable[str] = False,
        before: str | None = None,
    ) -> Strategy:
        from netpoly.logic.decisions import decision_problem
        from netpoly.query.decisions.programs import decide

        if information or before is not None:
            raise InputError(
                "a program's decisions see nothing, so only a network values information"
            )
        inquiry = self._with_decisions_set(inquiry_of((), evidence, soft, do))
        problem = decision_problem(self.source, inquiry.scope)
        return decide(self._case_of(problem, inquiry), problem)

    def abduce(
        self,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
    ) -> Abduction:
        """Return the abducibles that make a goal likeliest to hold with no constraint broken.

        Args:
            query: A ground goal, or several that must all hold; by default the program's queries.
            evidence, soft, do: As in `decide`.

        Returns:
            An `Abduction`, whose `explanation` has no atom to spare, and its `probability`.

        Raises:
            InputError: There is no abducible or no goal, or a name or a state is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> text = "abducible rain. abducible hose. 0.9::wet :- rain. 0.5::wet :- hose."
        >>> Program(text + " :- rain, hose.").abduce("wet").explanation
        ['rain']
        """
        from netpoly.logic.decisions import abduction_problem
        from netpoly.query.decisions.programs import abduce

        inquiry = self._with_decisions_set(inquiry_of(query, evidence, soft, do))
        problem = abduction_problem(self.source, inquiry.scope)
        return abduce(self._case_of(problem, inquiry), problem)

    def info(self) -> dict[str, object]:
        if not self._is_open():
            return super().info()
        return summary(self._checked(Inquiry((*self.source.goals, *self._valued_goals()))))

    def _valued_goals(self) -> list[str]:
        return [term_text(goal) for goal, _ in stated_utilities(self.parsed, self.source.instances)]

    def _question(
        self, query: Asked, evidence: Findings, soft: Likelihoods, do: Findings, title: str | None
    ) -> Question:
        """Decisions that are not set are drawn as the best strategy makes them."""
        if not self.parsed.decisions or not (valued := self._valued_goals()):
            return super()._question(query, evidence, soft, do, title)
        from netpoly.logic.decisions import open_decisions

        asked = asked_of(query) or asked_of(self.source.goals or valued)
        evidence, do = pairs_of(evidence), pairs_of(do, "do")  # an iterator is read only once
        given = self._with_decisions_set(
            inquiry_of([name for name, _ in asked], evidence, soft, do)
        )
        best = {}
        if open_decisions(self.source, given.scope):
            strategy = self.decide(evidence, soft, do)
            best = {name: strategy.choice(name) for name in strategy.policy}
        question = super()._question(asked, [*evidence, *best.items()], soft, do, title)
        return replace(question, policy=list(best))

    def _structure(self, inquiry: Inquiry) -> NodesAndLinks:
        from netpoly.report.ground_structure import program_structure

        return program_structure(self.source.lower(inquiry.scope).grounding)

    def _for_rows(self, inquiry: Inquiry, table: CaseTable) -> Inquiry:
        if self._is_open():
            made = dict(self._with_decisions_set(inquiry).do)
            for name in table.names:
                switches = self._with_decisions_set(Inquiry(evidence=[(name, True)])).do
                if self.source.resolve(name) not in made and dict(switches).keys() - made.keys():
                    raise InputError(
                        f"a column cannot set {name}: a program's decisions and abducibles are "
                        "given as evidence, once for all rows"
                    )
        return super()._for_rows(inquiry, table)

    def _case_of(self, problem: Problem, inquiry: Inquiry) -> Case:
        goals = tuple(dict.fromkeys(payoff.goal for payoff in problem.payoffs))
        switches = [switch for own in problem.switches for switch in own]
        return self._checked(inquiry._replace(query=goals, columns=switches))

    def _is_open(self) -> bool:
        return bool(self.parsed.decisions or self.parsed.abducibles)

    def _with_decisions_set(self, inquiry: Inquiry) -> Inquiry:
        if not self._is_open():
            return inquiry
        from netpoly.logic.decisions import decisions_made

        term = self.source.term
        seen = [(term(name), state_index(name, STATES, s) == 0) for name, s in inquiry.evidence]
        made = decisions_made(self.source, [*self.source.evidence, *seen])
        return inquiry._replace(do=[*inquiry.do, *made])

    def _settled(self, inquiry: Inquiry) -> Inquiry:
        if self._is_open():
            from netpoly.logic.decisions import require_made

            inquiry = self._with_decisions_set(inquiry)
            require_made(self.source, inquiry.scope)
        return inquiry

    def _refuse_open(self, what: str) -> None:
        for clause in self.parsed.chosen:
            raise InputError(
                f"a program with decisions or abducibles cannot {what}", clause.position
            )

    def _use(self, circuits: Circuits) -> None:
        super()._use(circuits)
        self.source = self.source.with_conditional(_conditional, circuits.settings)

    def _put(self, inquiry: Inquiry) -> Case:
        return self._checked(self._settled(inquiry))

    def _checked(self, inquiry: Inquiry) -> Case:
        """Also warn of evidence that looks misspelt."""
        case = inquiry.put(self.source, self._circuits)
        if case.lowered not in _SPELT_RIGHTLY:
            underivable = self.source.lower(inquiry.scope).grounding.underivable
            notes = partial(
                self.source.evidence_notes, underivable=underivable, do=dict(inquiry.do)
            )
            others = [(name, None) for name in (*case.soft, *case.columns)]
            both_ways = [(name, truth) for name in case.observed for truth in (True, False)]
            if notes([*both_ways, *others]):
                findings = [(name, state == 0) for name, state in case.observed.items()]
                warn(*notes([*findings, *others]))
            elif not others:
                _SPELT_RIGHTLY.add(case.lowered)
        return case

    def _task(self, lesson: Lesson) -> LearningTask:
        from netpoly.learn.mega.sources import has_mega_examples
        from netpoly.learn.programs import InterpretationTask
        from netpoly.learn.relational.task import MegaExampleTask
        from netpoly.logic.learned.fixing import fixed_text

        self._refuse_open("be learned or scored")
        data, weights, folds, objective, learning, fixed, sequence = lesson
        if sequence is not None:
            raise InputError("only a dynamic network has sequences, and this is a program")
        source = self._with_numbers(fixed_text(self.parsed, fixed)).source if fixed else self.source
        if not has_mega_examples(source.parsed, data):
            lesson.require_plain()
            return InterpretationTask(source, data, weights, self.settings, learning)
        if weights is not None:
            raise InputError("weights are a column of a table; a mega-example has prob(W)")
        return MegaExampleTask(source, data, fold_names(folds), objective, self.settings, learning)

    def _learned(self, task: Any, values: FloatArray) -> Self:
        return self._with_numbers(task.text(values))

    def _with_numbers(self, text: str) -> Self:
        """Return this program with a text in which only annotations differ."""
        parsed = self.parsed
        dialect: Any = parsed.dialect
        twin = type(self)(text, dialect, self.settings, name=parsed.text.name, files=parsed.files)
        twin.source.build_on(self.source)
        return twin

    def _stored(self) -> StoredProgram:
        from netpoly.formats.saved.npc import StoredProgram

        parsed, text = self.parsed, self.parsed.text
        return StoredProgram(Path(text.name).name, text.content, parsed.dialect, parsed.files)

    def _as_network(self) -> Definition:
        from netpoly.formats.translation import program_to_network

        self._refuse_open("become a network")
        return program_to_network(self.source)

    def _own_evidence(self) -> list[tuple[str, str]]:
        from netpoly.logic.syntax.writer import term_key

        return [(term_key(goal), str(truth).lower()) for goal, truth in self.source.evidence]

    def _as_program(self, given: Inquiry) -> str:
        if given.evidence or given.do:
            warn("with evidence, what is written is the ground program of the queries")
            return self.ground(None, given.evidence, given.do)
        if self.parsed.files:
            warn(f"the program needs these files beside it: {', '.join(self.parsed.files)}")
        return self.parsed.saved_text()

    def _title(self) -> str:
        name = self.parsed.text.name
        return "Program" if name == "<text>" else Path(name).name


def _conditional(settings: Settings, lowered: Lowered, keys: tuple[str, ...]) -> list[float]:
    """Answer a query that a clause asks."""
    found = posterior(Inquiry(keys).resolve(lowered, Circuits(settings)))
    return [found[key]["true"] for key in keys]
