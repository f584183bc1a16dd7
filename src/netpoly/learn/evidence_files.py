"""ProbLog's evidence files: `evidence` clauses, with a line of dashes between examples."""

from __future__ import annotations

from typing import NamedTuple

from netpoly import files
from netpoly.errors import InputError, Position
from netpoly.logic.syntax.reader import SEPARATOR, Sentence, read_file
from netpoly.logic.syntax.writer import brief
from netpoly.logic.terms import Term, is_callable, is_ground

_TRUTH = {"true": True, "false": False, "none": None}


class Observation(NamedTuple):
    """A ground atom, its truth, and the clause that says so."""

    atom: Term
    truth: bool
    sentence: Sentence


def read_examples(path: files.PathLike) -> list[list[Observation]]:
    """Return the observations of each example that has any."""
    examples: list[list[Observation]] = [[]]
    for sentence in read_file(path, separators=True):
        if sentence.term == SEPARATOR:
            examples.append([])
            continue
        atom, truth = _observed(sentence)
        if truth is not None:
            examples[-1].append(Observation(atom, truth, sentence))
    if not any(examples):
        raise InputError("there are no examples: the file has no evidence", Position(str(path)))
    return [example for example in examples if example]


def _observed(sentence: Sentence) -> tuple[Term, bool | None]:
    match sentence.term:
        case ("evidence" | "observe", atom):
            truth: bool | None = True
        case ("evidence", atom, str(value)) if value in _TRUTH:
            truth = _TRUTH[value]
        case other:
            found = brief(other, sentence.variables)
            cause = f"expected evidence(ATOM, true), evidence(ATOM, false) or ---, not {found}"
            raise InputError(cause, sentence.position)
    while isinstance(atom, tuple) and len(atom) == 2 and atom[0] in ("\\+", "not"):
        atom, truth = atom[1], None if truth is None else not truth
    if not (is_callable(atom) and is_ground(atom)):
        cause = f"evidence must be an atom without variables, not {brief(atom, sentence.variables)}"
        raise InputError(cause, sentence.position)
    return atom, truth
