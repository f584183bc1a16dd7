"""What the readers of networks share: numbers, limits, and knowing where each part came from."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from netpoly import limits
from netpoly.arrays import FloatArray
from netpoly.errors import Error, InputError, LimitExceeded, Position
from netpoly.network import (
    Conditional,
    Definition,
    NoisyMax,
    Part,
    Potential,
    Utility,
    Variable,
    checks,
)

RESIDUE = 1e-5
"""How far below zero an entry is still taken for zero: one minus a sum of rounded numbers."""

_SHOWN = 40
_TINY = re.compile(r"-(?<=[eE]-)\d{3}")
_MANY_ZEROS = "0" * 200  # with fewer, only an exponent of three digits makes a number too small
_POINT = re.compile(r"\(?\s*+([^\s,()]++)[\s,]++([^\s,()]++)\s*+\)?")


class Draft:
    """A network as it is read. An error raised within `reading()` gets the current `place`.

    A place is a number that `locate` turns into a position: an offset, a line or a word's index.
    """

    def __init__(self, locate: Callable[[int], Position]) -> None:
        self.place = 0
        self.name = ""
        self.steps: int | None = None
        self.variables: dict[str, Variable] = {}
        self._locate = locate
        self._factors: list[Part] = []
        self._places: dict[int, int] = {}
        self._row_places: dict[int, Callable[[int], int]] = {}
        self._entries = 0

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Give a position to errors that have none."""
        try:
            yield
        except Error as error:
            if isinstance(error, checks.InvalidPart):
                self.place = self._places.get(id(error.part), self.place)
                if error.row is not None and id(error.part) in self._row_places:
                    self.place = self._row_places[id(error.part)](error.row)
            error.position = error.position or self._locate(self.place)
            raise

    def declare(self, variable: Variable) -> None:
        """Add a variable that stands at the current place."""
        checks.check_variable(variable, self.variables)
        self._spend(len(variable.states))
        self.variables[variable.name] = variable
        self._places[id(variable)] = self.place

    def reserve(self, names: Sequence[str]) -> tuple[int, ...]:
        """Return the shape of a full table over some variables, if the limits allow one more."""
        if len(names) > 1 and names[-1] in names[:-1]:
            raise InputError(f"the network has a cycle: {names[-1]!r} is its own parent")
        shape = checks.shape_of(names, self.variables)
        checks.check_table_size(f"the table of {names[-1]!r}" if names else "a table", shape)
        self._spend(math.prod(shape))
        return shape

    def utility(self, named: Variable, parents: tuple[str, ...], words: Sequence[str]) -> Utility:
        """Return a utility to `add`, whose name, label and position were read as a variable's."""
        checks.shape_of(parents, self.variables)
        values = parse_table(words, self.reserve(parents), f"the utility {named.name!r}")
        return Utility(named.name, parents, values, named.label, named.position)

    def add(self, factor: Part, row_place: Callable[[int], int] | None = None) -> None:
        """Add a factor that stands at the current place. `row_place` is only called on a fault."""
        self._factors.append(factor)
        self._places[id(factor)] = self.place
        if row_place:
            self._row_places[id(factor)] = row_place

    def finish(self, markov: bool = False) -> Definition:
        """Return the checked network."""
        if not self.variables:
            raise InputError("the file declares no variables")
        clear_residues(self._factors)
        definition = Definition(
            self.variables.values(), self._factors, self.name, markov, self.steps
        )
        for name in list(definition.placeholders)[:1]:  # a refusal names the first
            node = id(definition.nodes[name])
            place = self._row_places[node](0) if node in self._row_places else self._places[node]
            definition.placeholders[name] = self._locate(place)
        return definition

    def _spend(self, entries: int) -> None:
        self._entries += entries
        if self._entries > limits.MAX_NETWORK_ENTRIES:
            raise LimitExceeded(
                f"the network needs at least {self._entries} table entries and states, "
                f"over the limit of {limits.MAX_NETWORK_ENTRIES}"
            )


def clear_residues(factors: Sequence[Part]) -> None:
    """Overwrite with zero each entry that only rounding has made negative."""
    weighted = [f for f in factors if isinstance(f, Conditional | NoisyMax | Potential)]
    if weighted and np.concatenate([factor.values for factor in weighted], axis=None).min() < 0:
        for factor in weighted:
            values = factor.values
            lowest = -RESIDUE * (values.max() if isinstance(factor, Potential) else 1)
            values[(values < 0) & (values >= lowest)] = 0


def parse_table(words: Sequence[str], shape: Sequence[int], what: str) -> FloatArray:
    """Return the numbers of a table in the given shape, the last axis changing fastest."""
    values = parse_numbers(words)
    if len(values) != math.prod(shape):
        cause = f"{what} has {len(values)} numbers where {math.prod(shape)} are needed"
        are_split = len(values) == 2 * math.prod(shape) and all(map(str.isdecimal, words))
        raise InputError(cause + "; write decimals with a point" * are_split)
    return values.reshape(shape)


def parse_numbers(words: Sequence[str]) -> FloatArray:
    """Return decimal numbers as doubles."""
    text = " ".join(words)
    try:
        values = np.array(words, dtype=np.float64)
        if _is_read_as_written(text):
            return values
    except ValueError:
        pass
    return np.array([_parse_number(word) for word in words])


def parse_text(text: str) -> FloatArray:
    """Return the numbers of a long text, or none if any word needs `parse_numbers` to look."""
    with suppress(ValueError):
        if _is_read_as_written(text):
            return np.loadtxt([text.replace("\n", " ")], comments=None, ndmin=1)
    return np.empty(0)


def _is_read_as_written(text: str) -> bool:
    """Python also reads "1_0" as ten, and rounds to zero what no double can hold."""
    return "_" not in text and _MANY_ZEROS not in text and not ("-" in text and _TINY.search(text))


def _parse_number(word: str) -> float:
    try:
        value = float(word.replace("_", "?"))
    except ValueError:
        hint = "; write decimals with a point" if "," in word else ""
        raise InputError(f"expected a number, found {shorten(word)}{hint}") from None
    if value == 0 and word.lower().partition("e")[0].strip("+-0."):
        raise InputError(f"the number {shorten(word)} is too small for double precision")
    return value


def parse_count(word: str, what: str) -> int:
    """Return a whole number that is not negative."""
    if not (word.isascii() and word.isdigit() and len(word) < _SHOWN):
        raise InputError(f"expected {what}, a whole number; found {shorten(word)}")
    return int(word)


def parse_point(text: str) -> tuple[float, float] | None:
    """Return a layout position written "(x, y)" or "(x y)". A broken one is only left out."""
    match = _POINT.fullmatch(text.strip())
    try:
        return as_point([float(match[1]), float(match[2])]) if match else None
    except ValueError:
        return None


def as_point(numbers: Sequence[float]) -> tuple[float, float] | None:
    """Return a layout position, if the numbers make one that a drawing could have."""
    if len(numbers) == 2 and all(abs(number) < 2**31 for number in numbers):
        return numbers[0], numbers[1]
    return None


def shorten(text: str) -> str:
    """Return a piece of a user's file, quoted and cut to fit a message."""
    return repr(text if len(text) <= _SHOWN else text[:_SHOWN] + "...")
