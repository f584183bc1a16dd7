"""Finding the clauses of a program in its mega-examples."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from netpoly.api.arguments import fold_names
from netpoly.api.program import Program
from netpoly.collector import paused
from netpoly.errors import InputError, Position, check_number, warn
from netpoly.files import PathLike, using_charset
from netpoly.formats.catalog import form_of
from netpoly.learn.mega.examples import MegaExamples
from netpoly.learn.mega.sources import has_mega_examples
from netpoly.learn.rules.result import Rules
from netpoly.learn.rules.search import Search
from netpoly.settings import Settings, SettingsKeywords

if TYPE_CHECKING:
    from netpoly.api.arguments import Folds


def discover_rules(
    data: Any,
    folds: Folds,
    seed: int,
    output: PathLike | None,
    charset: str | None,
    keywords: SettingsKeywords,
) -> Rules[Program]:
    """Search for the clauses that a learning file's modes allow. Its own theory is not used."""
    check_number("seed", seed)
    if output is not None and form_of(output) not in ("program", "circuit"):
        raise InputError("only a program can hold clauses; save them in a file such as rules.pl")
    problem = data if isinstance(data, Program) else Program.from_file(data, charset=charset)
    settings = Settings.of(problem.settings, keywords)
    if not has_mega_examples(problem.parsed, None):
        raise InputError(
            "clauses are learned from a learning file of cplint's, which has `:- sc.`, mode "
            "declarations and examples; this is a plain program",
            Position(problem.parsed.text.name),
        )

    def read(text: str) -> Program:
        return Program(text, "cplint", settings)

    with paused(), using_charset(charset):
        examples = MegaExamples(problem.parsed, None, fold_names(folds))
        search = Search(examples, lambda text: read(text).source, settings)
    found = Rules(search, search.run(int(seed)), read)
    warn(*found.notes)
    return found
