"""A program's text made sense of: its sections, directives, settings and clauses."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from netpoly import files as disk
from netpoly import limits
from netpoly.collector import paused
from netpoly.errors import Error, InputError, LimitExceeded, misreading
from netpoly.files.extensions import PROGRAM_EXTENSIONS
from netpoly.logic import dialects
from netpoly.logic.choosing import ABDUCIBLE, needs_choosing, with_choices
from netpoly.logic.clauses import VIOLATED, Clause, Kind, make_clause
from netpoly.logic.database import QUESTIONS, Database
from netpoly.logic.engine.code import CONTROL
from netpoly.logic.facts import Facts
from netpoly.logic.modules import add_imports, renamed_imports, require_distinct
from netpoly.logic.options import Dialect, GroundingOptions
from netpoly.logic.outside import Outside
from netpoly.logic.rewriting import (
    goals_in,
    with_aggregate,
    with_switch_draws,
    without_negative_heads,
)
from netpoly.logic.syntax.operators import Operators
from netpoly.logic.syntax.reader import Run, Sentence, Unreadable, sentences
from netpoly.logic.syntax.tokens import Text
from netpoly.logic.syntax.writer import brief, indicator_text
from netpoly.logic.terms import (
    Indicator,
    String,
    Term,
    compound,
    indicator,
    is_callable,
    list_items,
    operands,
    variable,
)

_SECTIONS = ("lpad", "plp", "in", "bg")
_OUTPUT = frozenset(["write", "writeln", "writenl", "debugprint", "nl"])
_IGNORED = frozenset(
    [
        "pita",
        "mc",
        "sc",
        "action",
        "mcaction",
        "nocache",
        "discontiguous",
        "table",
        "multifile",
        "op",
        "style_check",
        "set_prolog_flag",
        "use_rendering",
        "encoding",
        *_OUTPUT,
    ]
)
_UNSUPPORTED_HEADS = {
    ("-->", 2): "a grammar rule (-->)",
    ("~", 2): "a continuous variable or distributional clause (~)",
}
_CLAUSE_SYNTAX = {(":-", 2), ("<-", 2), ("::", 2)}
_NEGATIONS = {("\\+", 1), ("not", 1)}
_SWITCHES = ("depth_bound", "single_var", "prism_memoization")
_COUNTS = ("depth", "max_steps")
_DEFAULT_DEPTH = 5


@dataclass(eq=False)
class ParsedProgram:
    """What a program's files say.

    Attributes:
        has_scopes: Whether it loads ProbLog's library(scope).
        parts: The clauses of the model in file order, some of them in runs of facts.
        size: The number of those clauses.
        theory: In a learning file, the clauses of `in`; `background` has those of `bg`.
        outside: What a cplint file has outside of its sections, directives included.
        prolog: The predicates there that the model calls.
        settings: What `set_pita`, `set_sc` and the like state.
        files: The text of each consulted file, by its path from the program's folder.
        declared: Predicates that are known without having clauses.
        switches: The `set_sw` directives, as clauses.
        decisions: The clauses with `?::`.
        modules: The files that declare themselves modules.
        imports: A rule for each `p/1 as q`, with whether `p` is a library's.
    """

    text: Text
    dialect: Dialect
    operators: Operators
    is_learning: bool = False
    has_sections: bool = False
    has_scopes: bool = False
    parts: list[Clause | Facts] = field(default_factory=list)
    size: int = 0
    theory: list[Clause] = field(default_factory=list)
    background: list[Clause] = field(default_factory=list)
    outside: list[Sentence] = field(default_factory=list)
    prolog: list[Indicator] = field(default_factory=list)
    settings: dict[str, Term] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    declared: list[Indicator] = field(default_factory=list)
    switches: list[Clause] = field(default_factory=list)
    decisions: list[Clause] = field(default_factory=list)
    abducibles: list[Clause] = field(default_factory=list)
    modules: list[Text] = field(default_factory=list)
    imports: list[tuple[Clause, bool]] = field(default_factory=list)

    @property
    def chosen(self) -> list[Clause]:
        """The decisions and the abducibles."""
        return self.decisions + self.abducibles

    @cached_property
    def clauses(self) -> list[Clause]:
        """The model, in file order."""
        with paused():
            runs = (part.clauses if isinstance(part, Facts) else (part,) for part in self.parts)
            return [clause for run in runs for clause in run]

    @property
    def stated_theory(self) -> list[Clause]:
        """The clauses that learning is about: those of a learning file's `in`, or else all."""
        return self.theory if self.is_learning else self.clauses

    def refuse_misread(self, names: str) -> None:
        """Raise InputError if only a presumed encoding, here or there, keeps some names apart."""
        if not names.isascii():
            own = "\n".join([self.text.content, *self.files.values()])
            if hint := misreading(names, [own]) or misreading(own, [names]):
                raise InputError(f"a name of the question or the data is not in the program{hint}")

    def saved_text(self) -> str:
        """Return the text, with its dialect stated if it would be taken for the other one."""
        with paused():
            is_plain = dialects.detect(_read(self.text, Operators())) is self.dialect
        return self.text.content if is_plain else dialects.stated(self.text.content, self.dialect)

    @cached_property
    def options(self) -> GroundingOptions:
        """How to ground it for inference."""
        stated = self.settings
        is_bounded = stated.get("depth_bound") == "true"
        return GroundingOptions(
            dialect=self.dialect,
            depth=stated.get("depth", _DEFAULT_DEPTH) if is_bounded else None,
            single_var=stated.get("single_var") == "true",
            unknown_fails=self.is_learning or stated.get("unknown") == "fail",
            unbounded=QUESTIONS | {("values", 2), *self.prolog},
            max_steps=stated.get("max_steps"),
        )

    @cached_property
    def database(self) -> Database:
        """Its clauses, ready for grounding."""
        with paused():
            database = Database(self.parts)
            _check_heads(database)
            clauses = None
            if needs_choosing(database) or self.decisions:
                stated = database.predicates.get(ABDUCIBLE)
                self.abducibles = [c for _, _, c, _ in (stated.entries if stated else ()) if c]
                database = Database(clauses := list(with_choices(self.clauses)))
            has_switches = ("values", 2) in database and ("msw", 2) not in database
            has_negations = not _NEGATIONS.isdisjoint(database.predicates)
            if has_switches or has_negations:
                clauses = clauses or self.clauses
                if has_switches:
                    memoized = self.settings.get("prism_memoization") == "true"
                    clauses = [with_switch_draws(clause, memoized) for clause in clauses]
                    clauses += self.switches
                if has_negations:
                    clauses = list(without_negative_heads(clauses))
                database = Database(clauses)
                database.declare(("$set_sw", 2))
        if self.has_scopes:
            name, goal = variable(0), variable(1)
            head, body = compound(":", name, goal), compound("$scoped", name, goal)
            database.add(Clause((head,), (), body, ("_", "_")))
        if self.modules:
            require_distinct([*self.clauses, *[rule for rule, _ in self.imports]], self.modules)
        if self.imports:
            add_imports(database, self.imports)
        for predicate in self.declared:
            database.declare(predicate)
        if not self.is_learning:
            self.prolog = Outside(self.outside, database).link()
        return database


def load_program(path: disk.PathLike) -> ParsedProgram:
    """Read a program from a file."""
    return read_program(disk.read_text(path), str(path), folder=Path(path).parent)


def read_program(
    content: str,
    name: str = "<text>",
    dialect: str | None = None,
    *,
    folder: disk.PathLike | None = None,
    files: Mapping[str, str] | None = None,
) -> ParsedProgram:
    """Read a program from text. It consults from `files` if given, and otherwise from `folder`."""
    given = None if dialect is None else dialects.named(dialect)
    text, operators = Text(name, content), Operators()
    with paused():
        read = _read(text, operators)
        chosen = given or dialects.detect(read)
        program = ParsedProgram(text, chosen, operators)
        program.is_learning = chosen is Dialect.CPLINT and dialects.is_learning(read)
        _Loader(program, Path(folder or ""), files).load(read, [posixpath.basename(name)])
        _ = program.database
        del read
    return program


def _read(text: Text, operators: Operators) -> list[Sentence]:
    read: list[Sentence] = []
    try:
        read.extend(sentences(text, operators, whole=True))
    finally:  # a library that brings its own syntax explains a syntax error best
        dialects.refuse_libraries(read)
    return read


def _check_heads(database: Database) -> None:
    for key, predicate in database.predicates.items():
        if key not in _UNSUPPORTED_HEADS and key not in _CLAUSE_SYNTAX and key not in CONTROL:
            continue
        clause = predicate.entry(0)[2]
        position = clause.position if clause else None
        if key in _UNSUPPORTED_HEADS:
            raise InputError(f"{_UNSUPPORTED_HEADS[key]} is not supported", position)
        if key in _CLAUSE_SYNTAX:
            raise InputError(f"a head cannot hold {key[0]}; write p::head :- body", position)
        if key in CONTROL and key not in _NEGATIONS:
            hint = "; is a full stop typed as a comma?" if key == (",", 2) else ""
            cause = f"{indicator_text(key)} is built in and cannot be defined{hint}"
            raise InputError(cause, position)


def _only_prints(directive: Sentence) -> bool:
    """Return whether a directive is there for its output, in a file that changes no clause."""
    names = {indicator(goal)[0] for goal in goals_in(directive.term[1])}
    return bool(names & _OUTPUT) and not re.search("assert|retract", directive.text.content)


class _Loader:
    """Takes sentences in order, and puts each where it belongs."""

    def __init__(
        self, program: ParsedProgram, folder: Path, files: Mapping[str, str] | None
    ) -> None:
        self._program = program
        self._folder = folder
        self._files = files
        self._section: str | None = None
        self._skipping = False

    def load(self, read: list[Sentence], chain: list[str]) -> None:
        """Take one file's sentences. `chain` names it, after the files that consulted it."""
        program = self._program
        program.has_sections |= program.is_learning or any(
            name in ("begin_lpad", "begin_plp")
            for sentence in read
            if sentence.spans is not None
            for name in dialects.directive_names(sentence)
        )
        for sentence in read:
            term = sentence.term
            is_outside = program.has_sections and self._section is None
            if type(sentence) is Run:
                self._run(sentence, is_outside)
            elif isinstance(sentence, Unreadable):
                self._unreadable(sentence, is_outside and not dialects.has_examples(read))
            elif isinstance(term, tuple) and len(term) == 2 and term[0] in (":-", "?-"):
                self._directive(sentence, chain, is_outside)
            elif is_outside:
                self._outside(sentence)
            elif not self._skipping:
                self._add(sentence, None, self._section)

    def _unreadable(self, sentence: Unreadable, is_optional: bool) -> None:
        if is_optional and not self._program.is_learning:
            self._program.outside.append(sentence)
        elif sentence.error and not self._skipping:
            raise sentence.error

    def _run(self, run: Run, is_outside: bool) -> None:
        program = self._program
        if is_outside:
            program.outside += run.sentences()
        elif self._skipping:
            pass
        elif self._section in ("in", "bg"):
            for sentence in run.sentences():
                self._add(sentence, None, self._section)
        else:
            make_clause(run, program.dialect)  # which refuses the other dialect's notation
            program.parts.append(facts := Facts(run, program.size))
            program.size += len(facts)

    def _add(self, sentence: Sentence, term: Term, section: str | None) -> None:
        program = self._program
        clause = make_clause(sentence, program.dialect, term, program.size)
        if sentence.variables:
            clause = with_aggregate(clause)
        program.parts.append(clause)
        program.size += 1
        if clause.annotations and any(each.kind is Kind.CHOSEN for each in clause.annotations):
            program.decisions.append(clause)
        if section == "in":
            program.theory.append(clause)
        elif section == "bg":
            program.background.append(clause)

    def _outside(self, sentence: Sentence) -> None:
        if self._program.is_learning and sentence.spans is not None:
            for section in "in", "bg":
                if (listed := dialects.listed_clauses(sentence.term, section)) is not None:
                    for term in listed:
                        self._add(sentence, term, section)
                    return
        self._program.outside.append(sentence)

    def _directive(self, sentence: Sentence, chain: list[str], is_outside: bool) -> None:
        if is_outside:
            self._program.outside.append(sentence)
        try:
            for goal in operands(sentence.term[1], ","):
                is_done = self._structure(goal) or self._skipping or self._setting(goal, sentence)
                if not (is_done or is_outside or self._command(goal, sentence, chain)):
                    if not _only_prints(sentence):
                        self._add(sentence, (":-", VIOLATED, sentence.term[1]), self._section)
                    break
        except Error as error:
            error.position = error.position or sentence.position
            raise

    def _structure(self, goal: Term) -> bool:
        """Follow a directive that opens or closes a section or a conditional block."""
        match goal:
            case str() if goal.startswith("begin_") and goal[6:] in _SECTIONS:
                self._section = goal[6:]
            case str() if goal.startswith("end_") and goal[4:] in _SECTIONS:
                self._section = None
            case ("if", ("current_predicate", ("/", "use_rendering", 1))):
                self._skipping = True
            case "else" | "endif":
                self._skipping = False
            case _:
                return False
        return True

    def _setting(self, goal: Term, sentence: Sentence) -> bool:
        match goal:
            case ("set_pita" | "set_sc" | "set_mc" | "set" | "set_netpoly", str(key), value):
                if key in _SWITCHES and value not in ("true", "false"):
                    raise InputError(f"the setting {key} is true or false, not {brief(value)}")
                if key in _COUNTS and (type(value) is not int or value < 0):
                    raise InputError(f"the setting {key} is a whole number, not {brief(value)}")
                self._program.settings[key] = value
            case ("unknown", "fail" | "error" as value) | ("set_prolog_flag", "unknown", value):
                self._program.settings["unknown"] = value
            case ("set_sw", switch, probabilities):
                term = ("$set_sw", switch, probabilities)
                self._program.switches.append(make_clause(sentence, Dialect.CPLINT, term))
            case _:
                return False
        return True

    def _command(self, goal: Term, sentence: Sentence, chain: list[str]) -> bool:
        """Follow a directive. One that is unknown can only be a constraint."""
        self._program.imports += renamed_imports(goal, sentence)
        match goal:
            case ("module", *_):
                self._program.modules.append(sentence.text)
            case ("use_module" | "ensure_loaded", ("library", name), *_):
                self._program.has_scopes |= name == "scope"
            case ("consult" | "include" | "ensure_loaded" | "use_module", names, *_):
                for name in list_items(names) or [names]:
                    self._consult(name, chain)
            case ("[|]", _, _):
                self._command(("consult", goal), sentence, chain)
            case ("dynamic", predicates):
                for predicate in list_items(predicates) or operands(predicates, ","):
                    self._declare(predicate)
            case _ if not is_callable(goal) or indicator(goal)[0] not in _IGNORED:
                return False
        return True

    def _declare(self, predicate: Term) -> None:
        match predicate:
            case ("/", str(name), int(arity)):
                self._program.declared.append((name, arity))
            case _:
                raise InputError(f"dynamic needs name/arity, not {brief(predicate)}")

    def _consult(self, written: Term, chain: list[str]) -> None:
        name = written.text if type(written) is String else written
        if not isinstance(name, str) or "\0" in name:
            raise InputError(f"{brief(written)} is not the name of a file")
        if disk.extension(name) == ".py":
            raise InputError(f"Python modules ({name}) are not supported: a program is only data")
        name += "" if disk.extension(name) in PROGRAM_EXTENSIONS else ".pl"
        name = posixpath.normpath(posixpath.join(posixpath.dirname(chain[-1]), name))
        if name in self._program.files or name in chain:
            return
        if len(chain) > limits.MAX_PROGRAM_NESTING:
            raise LimitExceeded(f"over the limit of {limits.MAX_PROGRAM_NESTING} nested consults")
        path = self._folder / name
        if not (path.is_file() if self._files is None else name in self._files):
            raise InputError(f"cannot consult {name}: there is no such file")
        content = disk.read_text(path) if self._files is None else self._files[name]
        self._program.files[name] = content
        self.load(_read(Text(str(path), content), self._program.operators), [*chain, name])
