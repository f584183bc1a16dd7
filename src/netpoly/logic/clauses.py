"""Clauses: heads, their annotations and a body, in either dialect's notation."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from netpoly.errors import Error, InputError, Position
from netpoly.logic.arithmetic import EXACT, evaluate
from netpoly.logic.options import Dialect
from netpoly.logic.syntax.parser import Span
from netpoly.logic.syntax.reader import Sentence, parse_sentence
from netpoly.logic.syntax.tokens import Text, number
from netpoly.logic.syntax.writer import brief, term_text
from netpoly.logic.terms import (
    CONS,
    Term,
    Var,
    compound,
    is_callable,
    is_ground,
    list_items,
    operands,
    substitute,
    variables_of,
)

Probability: TypeAlias = float | Fraction

SUM_TOLERANCE = 1e-5
"""Heads may sum to this much over 1, as six of 0.166667 do. cplint allows the same."""

VIOLATED = "$violated"
"""The head that abduction's constraints get: `:- body`, and `0.1 :- body`, which may not bind."""

_ANNOTATION_PRIORITY = 599
CONTINUOUS = frozenset(
    [
        "beta",
        "binomial",
        "dirichlet",
        "exponential",
        "gamma",
        "gaussian",
        "geometric",
        "multinomial",
        "negative_binomial",
        "normal",
        "pascal",
        "poisson",
        "uniform_dens",
        "user",
    ]
)


class Kind(Enum):
    """What an annotation is."""

    PLAIN = auto()
    """A number or a constant expression: `0.3`, `1/6`."""
    TUNABLE = auto()
    """`t(_)`, `t(0.4)`, `t(_,X)` or `t([a=0.1,_=0.4],X)`: to be learned."""
    FIXED = auto()
    """`p(0.5)`: not to be learned."""
    COMPUTED = auto()
    """An expression in the clause's variables."""
    DISCRETE = auto()
    """`uniform(X,Values)` or `discrete(X,Pairs)`: one head for each value of X."""
    CHOSEN = auto()
    """`?`: a decision. `choosing` rewrites it before any grounding."""
    NEURAL = auto()
    """`nn(net,[X])` or, with a head for each value, `nn(net,[X],Y,Values)`: a layer's input."""


class Annotation(NamedTuple):
    """The probability of a head.

    Attributes:
        value: The number, if it is known from the text alone.
        key: The terms after the first in `t(_,X,Y)`.
        term: The annotation as written, but with `value` in place of a list of values by key.
            That of `nn` is the whole `nn(...)::head`.
        by_key: The number for each key in such a list. Other keys have `value`.
    """

    kind: Kind
    value: Probability | None
    key: tuple[Term, ...] = ()
    term: Term = None
    by_key: Mapping[Term, Probability] | None = None


@dataclass(slots=True, eq=False)
class Clause:
    """A rule or fact. A certain one has one head and no annotations.

    Attributes:
        variables: The name of each variable, by index.
        index: Its place in its program. Copies with one index share their choices.
        code: The engine's compiled form, made on first use.
    """

    heads: tuple[Term, ...]
    annotations: tuple[Annotation, ...] = ()
    body: Term = "true"
    variables: tuple[str, ...] = ()
    index: int = -1
    text: Text | None = None
    start: int = 0
    end: int = 0
    code: Any = field(default=None, init=False, repr=False)

    @property
    def position(self) -> Position | None:
        """Where the clause starts."""
        return self.text.position(self.start) if self.text else None

    def __str__(self) -> str:
        names = self.variables
        heads = [term_text(head, names, _ANNOTATION_PRIORITY) for head in self.heads]
        for i, (kind, value, _, term, _) in enumerate(self.annotations):
            written = term_text(float(value or 0) if term is None else term, names)
            written = "?" if kind is Kind.CHOSEN else written
            heads[i] = (
                f"{heads[i]}:{written}" if kind is Kind.DISCRETE else f"{written}::{heads[i]}"
            )
            if kind is Kind.NEURAL:
                heads = [written]
                break
        body = "" if self.body == "true" else f" :- {term_text(self.body, names)}"
        if self.heads == (VIOLATED,):
            return f"{heads[0].rpartition('::')[0]}{body}.".lstrip()
        return f"{'; '.join(heads)}{body}."

    def annotation_spans(self) -> list[tuple[int, int]]:
        """Return where in `text.content` each annotation starts and ends."""
        if self.text is None or not self.annotations:
            return []
        sentence = parse_sentence(self.text.content[self.start : self.end])
        spans = []
        for head in operands(_split(sentence.term)[0], ";"):
            span = (sentence.spans or {})[id(head)]
            start, end = span[:2] if head[0] == "::" else span[2:]
            spans.append((self.start + start, self.start + end))
        return spans


def make_clause(sentence: Sentence, dialect: Dialect, term: Term = None, index: int = -1) -> Clause:
    """Return the clause that a sentence, or a term inside it, spells."""
    start, end = sentence.start, sentence.end
    span: Span | None
    if term is None:
        term = sentence.term
    elif span := (sentence.spans or {}).get(id(term)):
        start, end = span.start, span.end
    head, body = _split(term)
    try:
        if _is_neural(head):
            heads = _neural_heads(head, body)
            annotations = (Annotation(Kind.NEURAL, None, (), head),) * len(heads)
        else:
            heads, annotations = _annotated_heads(head, dialect, sentence.variables)
    except Error as error:
        error.position = sentence.text.position(start)
        raise
    return Clause(heads, annotations, body, sentence.variables, index, sentence.text, start, end)


def written_heads(term: Term) -> list[Term]:
    """Return the heads of a clause's term, with their annotations still on."""
    return operands(_split(term)[0], ";")


def probability(expression: Term, dialect: Dialect) -> Probability:
    """Return the value of a ground expression, which must lie between 0 and 1."""
    value: Probability = evaluate(expression, (), EXACT[dialect])
    if not -1e-12 <= value <= 1 + SUM_TOLERANCE:  # a computed 1 - 0.9 - 0.1 is just under 0
        raise InputError(f"the probability {brief(expression)} is not between 0 and 1")
    return min(max(value if isinstance(value, float) else Fraction(value), 0.0), 1.0)


def check_sum(probabilities: Sequence[Probability]) -> None:
    """Refuse the probabilities of a clause's heads if they sum to more than 1."""
    total = math.fsum(probabilities)
    if total > 1 + SUM_TOLERANCE:
        raise InputError(f"the probabilities of the heads sum to {total:.10g}, which is above 1")


def _split(term: Term) -> tuple[Term, Term]:
    """Return the head and body."""
    if isinstance(term, tuple):
        if term[0] == "map_query" and len(term) == 2:
            return _split(term[1])
        if term[0] in (":-", "<-") and len(term) == 3:
            return term[1], term[2]
    return term, "true"


def _is_neural(head: Term) -> bool:
    match head:
        case ("::", ("nn", *_), atom):
            return is_callable(atom)
    return False


def _neural_heads(written: Term, body: Term) -> tuple[Term, ...]:
    """Return the heads among which a network of DeepProbLog's `nn(...)::head` chooses."""
    _, annotation, head = written
    match annotation:
        case ("nn", _, _):
            return (head,)
        case ("nn", _, _, Var() as output, listed):
            values = list_items(listed) if is_ground(listed) else None
            if not values or len(set(values)) < len(values):
                raise InputError(f"nn needs a list of distinct ground values, not {brief(listed)}")
            if output not in variables_of(head) or output in variables_of(body):
                raise InputError("the output of nn must be in the head, and not in the body")
            return tuple(substitute(head, {output: value}) for value in values)
    raise InputError("expected nn(Net,Inputs) or nn(Net,Inputs,Y,Values); tensors are no terms")


def _annotated_heads(
    term: Term, dialect: Dialect, names: Sequence[str]
) -> tuple[tuple[Term, ...], tuple[Annotation, ...]]:
    if not (isinstance(term, tuple) and term[0] == ";"):
        head, annotation = _annotated_head(term, dialect, names)
        return (head,), (annotation,) if annotation else ()
    heads, annotations = [], []
    for written in operands(term, ";"):
        head, annotation = _annotated_head(written, dialect, names)
        if annotation is None:
            raise InputError(f"the head {brief(head, names)} of a disjunction has no probability")
        if annotation.kind is Kind.DISCRETE:
            raise InputError("a head with uniform or discrete must be its clause's only head")
        heads.append(head)
        annotations.append(annotation)
    check_sum([annotation.value or 0 for annotation in annotations])
    keys = {annotation.key for annotation in annotations if annotation.key}
    if len(keys) > 1 and any(annotation.by_key for annotation in annotations):
        raise InputError("where a head lists probabilities by key, all heads need the same key")
    return tuple(heads), tuple(annotations)


def _annotated_head(
    head: Term, dialect: Dialect, names: Sequence[str]
) -> tuple[Term, Annotation | None]:
    written = None
    if isinstance(head, tuple) and len(head) == 3:
        if head[0] == "::":
            _, written, head = head
        elif head[0] == ":" and (dialect is Dialect.CPLINT or isinstance(head[2], int | float)):
            if dialect is not Dialect.CPLINT:
                raise InputError("head:probability is cplint's notation; ProbLog's is p::head")
            _, head, written = head
        elif head[0] == ":" and isinstance(head[1], float):
            raise InputError("probability:head needs two colons, as in 0.5::a")
    elif isinstance(head, tuple) and len(head) == 2 and head[0] == "?::":  # which is one token
        written, head = "?", head[1]
    if not isinstance(head, (tuple, str)):
        if written is None and type(head) is float and 0 <= head <= 1:
            return VIOLATED, _plain(head)
        raise InputError(f"{brief(head, names)} cannot be the head of a clause")
    if written is None:
        return head, None
    return head, _annotation(written, dialect)


@lru_cache(maxsize=4096)
def stated_chance(spelling: str | None) -> tuple[Annotation, ...]:
    """Return the annotations of a fact whose probability, if it has one, is written as a number."""
    return (_annotation(number(spelling), Dialect.PROBLOG),) if spelling else ()


@lru_cache(maxsize=4096)
def _plain(value: float) -> Annotation:
    checked = value if 0 <= value <= 1 else probability(value, Dialect.PROBLOG)
    return Annotation(Kind.PLAIN, checked, (), value)


def _annotation(term: Term, dialect: Dialect) -> Annotation:
    if type(term) is float:
        return _plain(term)
    match term:
        case ("t", (name, _, _) as listed, *key) if name == CONS and key:
            return _by_key(listed, tuple(key), dialect)
        case ("t", start, *key):
            value = None if type(start) is Var else probability(start, dialect)
            return Annotation(Kind.TUNABLE, value, tuple(key), term)
        case ("p", fixed) if is_ground(fixed):
            return Annotation(Kind.FIXED, probability(fixed, dialect), (), term)
        case ("uniform" | "discrete" | "finite", Var(), _):
            return Annotation(Kind.DISCRETE, None, (), term)
        case "?":
            return Annotation(Kind.CHOSEN, None, (), term)
        case ("nn", _, _, *_):
            raise InputError("a head with nn must be its clause's only head, as in nn(...)::head")
        case (name, _, _, *_) if name in CONTINUOUS or name == "uniform":
            raise InputError(f"continuous and infinite distributions ({name}) are not supported")
    if is_ground(term):
        return Annotation(Kind.PLAIN, probability(term, dialect), (), term)
    return Annotation(Kind.COMPUTED, None, (), term)


def _by_key(listed: Term, key: tuple[Term, ...], dialect: Dialect) -> Annotation:
    """Read `t([a=0.1,b=0.2,_=0.4],X)`."""
    *items, last = list_items(listed) or [None]
    match last:
        case ("=", Var(), other):
            value = probability(other, dialect)
        case _:
            raise InputError("a list of probabilities by key must end with _=Probability")
    values: dict[Term, Probability] = {}
    for item in items:
        match item:
            case ("=", own, _) if own in values:
                raise InputError(f"the key {brief(own)} has two probabilities")
            case ("=", own, _) if len(key) > 1 and len(list_items(own) or ()) != len(key):
                raise InputError(f"the key {brief(own)} must be a list of {len(key)} values")
            case ("=", own, number) if is_ground(own):
                values[own] = probability(number, dialect)
            case _:
                raise InputError(f"expected Key=Probability with no variable, not {brief(item)}")
    return Annotation(Kind.TUNABLE, value, key, compound("t", other, *key), values)
