"""The UAI competitions' format for Bayesian and Markov networks, and its evidence files."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import islice

import numpy as np

from netpoly.arrays import BoolArray, FloatArray
from netpoly.errors import InputError, Position, warn
from netpoly.files import PathLike
from netpoly.formats.networks.draft import (
    RESIDUE,
    Draft,
    clear_residues,
    parse_count,
    parse_numbers,
    parse_text,
    shorten,
)
from netpoly.formats.networks.scanner import Scanner
from netpoly.formats.networks.writing import format_rows, table_rows
from netpoly.graph.intervals import intervals_of
from netpoly.network import Conditional, Definition, Potential, Variable, checks

_FIRST_WORDS = 4096


class _Words:
    """A file as a stream of words, and a Draft whose places are their indices.

    Most words are entries of tables. Those are parsed at once, and only a fault makes them strings.
    """

    def __init__(self, path: PathLike) -> None:
        self._scanner = Scanner(path)
        self._scanner.blank(r"#[^\n]*", "#")
        self._words: list[str] = []
        self._is_split = False
        self.taken = 0
        self.draft = Draft(self.position)

    def position(self, index: int) -> Position:
        text = self._scanner.text
        word = next(islice(re.finditer(r"\S+", text), index, None), None)
        return self._scanner.position(word.start() if word else len(text.rstrip()))

    def between(self, first: int, end: int) -> list[str]:
        """Return some words, or fewer where the file ends."""
        if end > len(self._words) and not self._is_split:
            most = min(4 * end + _FIRST_WORDS, len(self._scanner.text))
            self._words = self._scanner.text.split(None, most)
            self._is_split = len(self._words) <= most
            del self._words[most:]
        return self._words[first:end]

    def take(self, count: int, what: str) -> list[str]:
        words = self.between(self.taken, self.taken + count)
        if len(words) < count:
            self.draft.place = len(self._words)
            raise InputError(f"the file ends where {what} should be")
        self.draft.place = self.taken
        self.taken += count
        return words

    def table(self, size: int) -> FloatArray | None:
        """Take a size and so many numbers, if that is what comes next."""
        numbers, first = self._numbers, self.taken + 1
        if first + size > len(numbers) or numbers.item(self.taken) != size:
            return None
        self.draft.place, self.taken = first, first + size
        return numbers[first : self.taken]

    @cached_property
    def _numbers(self) -> FloatArray:
        """Every word's number, with 0 for the first; none at all if one needs a closer look."""
        return parse_text("0 " + self._scanner.text.split(None, 1)[1])

    def count(self, what: str) -> int:
        return parse_count(self.take(1, what)[0], what)

    def one_of(self, options: Sequence[str], what: str) -> str:
        index = self.count(what)
        if index >= len(options):
            raise InputError(f"{what} must be below {len(options)}, not {index}")
        return options[index]

    def finish(self) -> None:
        if self.taken != len(self._numbers) and self.between(self.taken, self.taken + 1):
            raise InputError(f"expected the end of the file; found {shorten(*self.take(1, ''))}")


def read(path: PathLike) -> Definition:
    """Read a network, whose variables and states are named 0, 1, ..."""
    words = _Words(path)
    draft = words.draft
    with draft.reading(), np.errstate(over="ignore", invalid="ignore"):  # such sums are refused
        (kind,) = words.take(1, "BAYES or MARKOV")
        if kind.upper() not in ("BAYES", "MARKOV"):
            raise InputError(f"expected BAYES or MARKOV; found {shorten(kind)}")
        markov = kind.upper() == "MARKOV"
        numerals = cache(_numerals)
        for number in range(words.count("the number of variables")):
            size = words.count(f"the size of variable {number}")
            checks.check_state_count(str(number), size)
            draft.declare(Variable(str(number), numerals(size)))
        names = list(draft.variables)
        count = words.count("the number of functions")
        functions, folded = [], []
        for scope, shape in [_read_scope(words, names, markov) for _ in range(count)]:
            function = Potential(scope, _read_values(words, scope, shape))
            if markov:
                draft.add(function)
            else:
                functions.append(function)
                folded += _add_conditional(words, function)
        words.finish()
        checked = draft.finish(markov)
        if not folded:
            return checked
        _note_folded_evidence(words.position(folded[0]), len(folded))
        clear_residues(functions)
        # Tables that do not sum to one cannot be pruned or intervened on, just like potentials.
        return Definition(checked.variables.values(), functions, markov=True)


def _add_conditional(words: _Words, function: Potential) -> list[int]:
    """Add a table to be checked, and return the places of its rows that hold evidence.

    Uniform rows stand in for those, so that every other rule of a Bayesian network is applied.
    """
    (*parents, child), values = function
    draft = words.draft
    first, size = draft.place, values.shape[-1]
    folded = []
    sums = np.add.reduce(values, axis=-1, keepdims=True)
    if sums.min() < 1 - RESIDUE:
        short = _holds_evidence(values, sums, words.between(first, first + values.size))
        values = np.where(short, 1 / size, values)
        folded = [first + row * size for row in np.flatnonzero(short).tolist()]
    draft.add(Conditional(child, tuple(parents), values), lambda row: first + row * size)
    return folded


def _holds_evidence(values: FloatArray, sums: FloatArray, written: list[str]) -> BoolArray:
    """Return which rows sum to less than rounding to the digits that they show can explain."""
    digits = [
        len(word.lower().partition("e")[0].replace(".", "").lstrip("+-0")) for word in written
    ]
    shown = np.reshape(digits, values.shape).max(axis=-1, keepdims=True)
    unit = 10 ** (np.ceil(np.log10(values.max(axis=-1, keepdims=True).clip(RESIDUE))) - shown)
    rounding = np.count_nonzero(values, axis=-1, keepdims=True) * unit / 2
    is_rounded = (1 - sums < rounding * (1 - RESIDUE)) & checks.is_near_one(sums)
    short: BoolArray = (sums < 1 - RESIDUE) & ~is_rounded
    # A negative number is a fault, and a table of zeros a placeholder.
    short &= (values.min(axis=-1, keepdims=True) >= -RESIDUE) & (values.max() > 0)
    return short


def _note_folded_evidence(first: Position, rows: int) -> None:
    others = f", as do {rows - 1} more" if rows > 1 else ""
    warn(
        f"{first}: this row sums to less than one{others}, so evidence is folded in: the tables "
        "are used as written, as the potentials of a Markov network"
    )


def _numerals(size: int) -> tuple[str, ...]:
    return tuple(map(str, range(size)))


def _read_scope(
    words: _Words, names: list[str], markov: bool
) -> tuple[tuple[str, ...], tuple[int, ...]]:
    length = words.count("the size of a scope")
    if not (length or markov):
        raise InputError("a function of a BAYES network needs at least one variable")
    scope = tuple(words.between(words.taken, words.taken + length))
    if len(words.draft.variables.keys() & scope) == length > 0:  # each is its variable's name
        words.take(length, "a scope")
    else:
        scope = tuple([words.one_of(names, "a variable of a scope") for _ in range(length)])
        checks.shape_of(scope, words.draft.variables)
    return scope, words.draft.reserve(scope)


def _read_values(words: _Words, scope: tuple[str, ...], shape: tuple[int, ...]) -> FloatArray:
    if (values := words.table(math.prod(shape))) is not None:
        return values.reshape(shape)
    what = f"the function over ({', '.join(scope)})"
    size = words.count(f"the size of {what}")
    if size != math.prod(shape):
        raise InputError(f"{what} declares {size} numbers where {math.prod(shape)} are needed")
    return parse_numbers(words.take(size, f"the numbers of {what}")).reshape(shape)


def read_evidence(path: PathLike, domains: Mapping[str, Sequence[str]]) -> list[tuple[str, str]]:
    """Return the names and states that an evidence file gives by their numbers.

    The file is a count and that many pairs, or in the older layout the same after a number of
    samples, which must be one. The two differ in the parity of their length.
    """
    words = _Words(path)
    names = list(domains)
    with words.draft.reading():
        if not (length := len(words.between(0, sys.maxsize))):
            return []
        count = words.count("the number of observations")
        if count == 1 and length % 2 == 0:
            count = words.count("the number of observations")
        if length - words.taken != 2 * count:
            raise InputError(
                f"{count} observations need {2 * count} numbers, but "
                f"{length - words.taken} follow; a file must hold just one sample"
            )
        pairs = []
        for _ in range(count):
            name = words.one_of(names, "a variable")
            pairs.append((name, words.one_of(domains[name], f"the state of variable {name}")))
        return pairs


def read_query(path: PathLike, names: Sequence[str]) -> list[str]:
    """Return the variables that the query file of a marginal MAP gives: a count, and numbers."""
    words = _Words(path)
    with words.draft.reading():
        if not (count := words.count("the number of query variables")):
            raise InputError("the file asks for no variable")
        asked = [words.one_of(names, "a query variable") for _ in range(count)]
        words.finish()
        return asked


def format_evidence(definition: Definition, evidence: Sequence[tuple[str, str]]) -> str:
    """Return the evidence file for some names and states."""
    numbers = {name: number for number, name in enumerate(definition.variables)}
    pairs = [f"{numbers[x]} {definition.variables[x].states.index(s)}" for x, s in evidence]
    return " ".join([str(len(pairs)), *pairs]) + "\n"


def write(definition: Definition) -> str:
    """Return a network as UAI, its variables and states numbered in their declared order."""
    variables = definition.variables
    numbers = {name: str(number) for number, name in enumerate(variables)}
    if any(
        numbers[v.name] != v.name or v.states != _numerals(len(v.states))
        for v in variables.values()
    ):
        has_intervals = any(intervals_of(v.states) for v in variables.values())
        warn(
            "UAI holds no names: variables and states are numbered from 0, in their declared order"
            + "; so a number then means a state, and not the interval that holds it" * has_intervals
        )
    functions = [(scope, values.astype(float)) for scope, values in definition.potentials]
    functions += [((*n.parents, x), table_rows(definition, x)) for x, n in definition.nodes.items()]
    lines = ["MARKOV" if definition.markov else "BAYES", str(len(variables))]
    lines += [" ".join(map(str, definition.shape(variables))), str(len(functions))]
    lines += [
        " ".join([str(len(scope)), *map(numbers.__getitem__, scope)]) for scope, _ in functions
    ]
    for scope, values in functions:
        rows = values.reshape(-1, values.shape[-1] if scope else 1)
        lines += ["", str(values.size), *format_rows(rows)]
    return "\n".join([*lines, ""])
