"""ProbLog's evidence files: `evidence` clauses, with a line of dashes between examples."""

from __future__ import annotations

from typing import NamedTuple

from netpoly import files
from netpoly.errors import Error, InputError, Position
from netpoly.logic.rewriting import literal
from netpoly.logic.syntax.reader import SEPARATOR, Sentence, parse_sentences
from netpoly.logic.syntax.writer import brief
from netpoly.logic.terms import Term, is_callable, is_ground

_TRUTH = {"true": True, "false": False, "none": None}
_Statement = tuple[Term, bool | None]


class Observation(NamedTuple):
    """A ground atom, its truth, and where that is said."""

    atom: Term
    truth: bool
    position: Position


def read_examples(path: files.PathLike) -> list[list[Observation]]:
    """Return the observations of each example that has any."""
    text, file = files.read_text(path), str(path)
    examples: list[list[Observation]] = [[]]
    for (atom, truth), line in _by_line(text) or _by_sentence(text, file):
        if atom == SEPARATOR:
            examples.append([])
        elif truth is not None:
            examples[-1].append(Observation(atom, truth, Position(file, line)))
    if not any(examples):
        raise InputError("there are no examples: the file has no evidence", Position(file))
    return [example for example in examples if example]


def _by_sentence(text: str, file: str) -> list[tuple[_Statement, int | None]]:
    return [(_statement(s), s.position.line) for s in parse_sentences(text, file, separators=True)]


def _by_line(text: str) -> list[tuple[_Statement, int | None]] | None:
    """Parse each distinct line once, as most repeat. Returns None unless each stands alone."""
    lines = text.split("\n")
    try:
        parsed = {line: _by_sentence(line, "") for line in dict.fromkeys(lines)}
    except Error:
        return None
    return [(said, n) for n, line in enumerate(lines, start=1) for said, _ in parsed[line]]


def _statement(sentence: Sentence) -> _Statement:
    if sentence.term == SEPARATOR:
        return SEPARATOR, None
    match sentence.term:
        case ("evidence" | "observe", atom):
            truth: bool | None = True
        case ("evidence", atom, str(value)) if value in _TRUTH:
            truth = _TRUTH[value]
        case other:
            found = brief(other, sentence.variables)
            cause = f"expected evidence(ATOM, true), evidence(ATOM, false) or ---, not {found}"
            raise InputError(cause, sentence.position)
    atom, is_positive = literal(atom, True)
    if not (is_callable(atom) and is_ground(atom)):
        cause = f"evidence must be an atom without variables, not {brief(atom, sentence.variables)}"
        raise InputError(cause, sentence.position)
    return atom, None if truth is None else truth == is_positive
