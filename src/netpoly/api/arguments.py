"""The forms that a model's arguments may take, and the one form in which they go on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

from netpoly.errors import ImpossibleEvidence, InputError, wrong_kind
from netpoly.files import PathLike
from netpoly.query.case import AnyOf, Case, Inquiry

if TYPE_CHECKING:
    from fractions import Fraction

    from netpoly.rows import CaseTable


class _Frame(Protocol):
    @property
    def columns(self) -> Any: ...


class _Stream(Protocol):
    def __arrow_c_stream__(self) -> Any: ...


Data: TypeAlias = (
    "PathLike | Sequence[PathLike] | Iterable[Mapping[Any, Any]] | Mapping[Any, Any]"
    " | _Frame | _Stream | CaseTable"
)
Query: TypeAlias = str | Iterable[str] | None
Findings: TypeAlias = Mapping[str, object] | Iterable[tuple[str, object]] | None
Likelihoods: TypeAlias = Mapping[str, Sequence[float] | Mapping[Any, float]] | None
Asked: TypeAlias = str | Mapping[str, object] | Iterable[str | tuple[str, object]] | None
"""Variables or goals, each with or without a state."""
Threshold: TypeAlias = "float | str | Fraction"
"""A float counts as the decimal that it prints as. A text may be a decimal, or like "1/3"."""
Folds: TypeAlias = str | Iterable[object] | None
DialectName: TypeAlias = Literal["problog", "cplint"]


class RowCells(list[tuple[str, Any]]):
    """The findings in a frame's row. Its `header` may also have columns that are no variables."""

    def __init__(self, cells: Iterable[tuple[str, Any]], header: Sequence[str]) -> None:
        super().__init__(cells)
        self.header = header


class Lesson(NamedTuple):
    """The examples that `fit` or `score` was given, and how to read them."""

    data: Any
    weights: str | None
    folds: Folds
    objective: str
    learning: bool
    fixed: Sequence[str] = ()
    sequence: str | None = None

    def require_plain(self) -> None:
        """Refuse what only mega-examples have."""
        if self.data is None:
            raise InputError("no examples were given, and the model's own file has none")
        if self.folds is not None:
            raise InputError("only mega-examples have folds; these examples are not in that form")
        if self.objective not in ("auto", "joint"):
            raise InputError(f"the objective of these examples is 'joint', not {self.objective!r}")


def inquiry_of(
    query: Query,
    evidence: Findings,
    soft: Likelihoods,
    do: Findings,
    columns: Sequence[str] = (),
    worlds: bool = False,
    parameters: bool = False,
) -> Inquiry:
    """Return the arguments of a question, checked."""
    seen, likelihoods = pairs_of(evidence), pairs_of(soft, "soft", "[4, 1]")
    for _, state in seen:
        if type(state) is not str and type(state) is not bool:
            single, sets = _states_and_sets(seen)
            seen = RowCells(single, seen.header) if isinstance(seen, RowCells) else single
            likelihoods += sets
            break
    forced = pairs_of(do, "do")
    return Inquiry(goals_of(query), seen, likelihoods, forced, columns, worlds, parameters)


def _states_and_sets(
    findings: list[tuple[str, Any]],
) -> tuple[list[tuple[str, object]], list[tuple[str, AnyOf]]]:
    """Return the findings of one state, and those of several. Missing cells are left out."""
    single, sets = [], []
    for name, value in findings:
        is_one = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
        if isinstance(value, Mapping):
            raise InputError(f"the evidence on {name!r} is a mapping; likelihoods go in soft=")
        states = [value] if is_one or not isinstance(value, Iterable) else list(value)
        if not states:
            raise ImpossibleEvidence(f"impossible evidence: it leaves {name!r} no state")
        if len(states) > 1:
            sets.append((name, AnyOf(tuple(states))))
        elif not _is_missing(states[0]):
            single.append((name, states[0]))
    return single, sets


def _is_missing(cell: Any) -> bool:
    """pandas' NA is neither equal nor unequal to itself."""
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def names_of(names: object) -> tuple[str, ...]:
    """Return one name, or several, as texts. A UAI file's names are often given as numbers."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        return (str(names),)
    return tuple(map(str, names))


def fold_names(folds: Folds) -> list[str] | None:
    """Return the names of some folds, which one text lists with commas."""
    listed = folds.split(",") if isinstance(folds, str) else folds
    return None if listed is None else [name.strip() for name in names_of(listed)]


def goals_of(query: object) -> tuple[str, ...] | None:
    """Return the names in a query, or None for the model's default."""
    if isinstance(query, dict):
        raise InputError("a query is a list of names; pass observations as evidence={...}")
    return None if query is None else names_of(query)


def columns_of(case: Case, query: Query) -> list[str]:
    """Return the asked names or, by default, the usual ones together with the observed."""
    if query is not None:
        return case.query
    return list(dict.fromkeys([*case.lowered.answers(None, []), *case.findings]))


def pairs_of(findings: Any, what: str = "evidence", example: str = '"x"') -> list[tuple[str, Any]]:
    """Return findings as pairs of name and value."""
    if findings is None:
        return []
    if type(findings) is not dict and what == "evidence" and (row := _row_of(findings)) is not None:
        return row
    if hasattr(findings, "items"):  # a pandas Series is no Mapping
        return [(str(name), value) for name, value in findings.items()]
    pairs = list(findings) if isinstance(findings, Iterable) else [findings]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise wrong_kind(what, f'given by name, such as {{"X": {example}}}', findings)
    return [(str(name), value) for name, value in pairs]


def _row_of(findings: Any) -> RowCells | None:
    """Return the cells of a series, a named tuple, or a frame with one row."""
    if isinstance(findings, RowCells):
        return findings
    if hasattr(findings, "_asdict"):
        skipped = findings._fields[:1] == ("Index",)  # which itertuples puts first
        pairs = [*findings._asdict().items()][skipped:]
    elif hasattr(type(findings), "columns") and len(findings) != 1:
        raise InputError(
            f"a frame of evidence must have one row, not {len(findings)}; for many, use infer_many"
        )
    elif hasattr(findings, "items") and not isinstance(findings, Mapping):
        pairs = [*findings.items()]
    elif hasattr(type(findings), "columns"):
        import pyarrow

        pairs = [*pyarrow.table(findings).to_pydict().items()]
    else:
        return None
    return RowCells([(str(name), cell) for name, cell in pairs], [str(name) for name, _ in pairs])


def event_of(query: str | Findings) -> list[tuple[str, object]]:
    """Return the states that a query asks for. A goal alone is asked to be true."""
    return [(query, True)] if isinstance(query, str) else pairs_of(query, "the query")


def asked_of(query: Asked) -> list[tuple[str, object]]:
    """Return each name in a query with its state, or with None."""
    if isinstance(query, str | Mapping) or not isinstance(query, Iterable):
        query = [(query, None)] if isinstance(query, str) else pairs_of(query, "the query")
    return pairs_of([(item, None) if isinstance(item, str) else item for item in query], "a query")


def fraction_of(threshold: Threshold) -> Fraction:
    """Return a threshold exactly."""
    from fractions import Fraction
    from numbers import Number

    from netpoly.formats.boolean.dimacs import parse_weight

    if not isinstance(threshold, str | Number):
        raise wrong_kind("the threshold", 'a number, or a text such as "1/3"', threshold)
    return threshold if isinstance(threshold, Fraction) else parse_weight(str(threshold))
