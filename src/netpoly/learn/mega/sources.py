"""Which file holds which part of a learning problem.

All of it may be in MODEL. Or MODEL has the theory and DATA is a whole learning file, whose own
theory is then ignored. Or DATA has only examples, and the declarations are in MODEL or, as RIB
splits its problems, in a `.l` file.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from netpoly import files
from netpoly.errors import InputError
from netpoly.files.extensions import PROGRAM_EXTENSIONS
from netpoly.learn.mega.declarations import is_declaration
from netpoly.logic.clauses import Clause
from netpoly.logic.program import ParsedProgram, load_program
from netpoly.logic.syntax.reader import Sentence, read_file
from netpoly.logic.terms import Term

_SPLIT = (".cpl", ".kb", ".l")
_MARKS = re.compile(r"^\s*(?:begin\(\s*model\(|output\(.*/|:-\s*sc\s*\.)", re.MULTILINE)


class Sources(NamedTuple):
    """The parts of a problem. `sentences` are declarations, examples, folds and keyed rules.

    Of the program's theory they have only the `heads`, which tell what names the data may use.
    """

    heads: Sequence[Term]
    background: Sequence[Clause]
    sentences: Sequence[Sentence]
    settings: Mapping[str, Term]
    file: str


def has_mega_examples(program: ParsedProgram, data: object | None) -> bool:
    """Return whether the examples for a program are mega-examples. `data` may be a path or None."""
    if data is None:
        return program.is_learning or _companion(program.text.name, ".kb") is not None
    if not isinstance(data, str | os.PathLike):
        return False
    if files.extension(data) in (".kb", ".l"):
        return True
    if files.extension(data) not in (*PROGRAM_EXTENSIONS, ".txt"):
        return False
    text = files.read_text(data)
    return _MARKS.search(text) is not None or (program.is_learning and "evidence(" not in text)


def gather(program: ParsedProgram, data: files.PathLike | None) -> Sources:
    """Read the examples for a program, and what goes with them."""
    name = program.text.name
    heads = [head for clause in program.stated_theory for head in clause.heads]
    own = Sources(heads, program.background, program.outside, program.settings, name)
    if data is None and program.is_learning:
        return own
    path = Path(name if data is None else data)
    if data is None or files.extension(path) == ".l":
        examples = _companion(path, ".kb")
        if examples is None:
            raise InputError(f"there is no file of examples, ending in .kb, beside {path}")
        sentences = [*(() if data is None else read_file(path)), *read_file(examples)]
        path = examples
    elif files.extension(path) != ".kb" and (other := load_program(path)).is_learning:
        sentences = list(other.outside)
        own = own._replace(background=own.background or other.background)
    else:
        sentences = list(read_file(path))
    if sentences:
        program.refuse_misread(sentences[-1].text.content)
    if not _declares_outputs(sentences):
        sentences = [*_declarations(own, path), *sentences]
    return own._replace(
        sentences=sentences, settings={**_stated(sentences), **own.settings}, file=str(path)
    )


def _declarations(own: Sources, data: Path) -> list[Sentence]:
    """Return the declarations for a file that has none, with the keyed rules beside them."""
    if _declares_outputs(own.sentences):
        return [s for s in own.sentences if is_declaration(s.term) or _is_keyed_rule(s.term)]
    path = _companion(own.file, ".l") or _companion(data, ".l")
    return [] if path is None else list(read_file(path))


def _declares_outputs(sentences: Sequence[Sentence]) -> bool:
    return any(is_declaration(s.term, "output") for s in sentences)


def _is_keyed_rule(term: Term) -> bool:
    match term:
        case (":-", ("fold", _, _), _):
            return False
        case (":-", _, _):
            return True
    return False


def _stated(sentences: Sequence[Sentence]) -> dict[str, Term]:
    settings: dict[str, Term] = {}
    for sentence in sentences:
        match sentence.term:
            case (":-", ("set_sc" | "set", str(key), value)):
                settings[key] = value
    return settings


def _companion(path: files.PathLike, extension: str) -> Path | None:
    """Return another file of a split problem, if `path` is one and that file exists."""
    if files.extension(path) not in _SPLIT:
        return None
    plain = Path(path).with_name(Path(path).name.removesuffix(".gz")).with_suffix(extension)
    return next((p for p in (plain, plain.with_name(f"{plain.name}.gz")) if p.is_file()), None)
