"""Bottom clauses: all that the modes can say about one true target atom."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, product
from random import Random

from netpoly import limits
from netpoly.learn.rules.bias import Bias, Mode
from netpoly.learn.rules.literals import Literal, match, matches
from netpoly.learn.rules.relations import Relations, Row
from netpoly.logic.terms import Term

Step = tuple[Literal, ...]
"""What one refinement appends: a literal, and perhaps those of a lookahead."""

_LOOKAHEAD_STEPS = 50  # the matches of one lookahead differ mostly in the names of their variables


class Bottom:
    """A bottom clause. Each of its variables stands for one term of one type.

    Attributes:
        head: The variable at each place of the head that holds one.
        inputs: For each literal, the variables that must be bound before it, by each of its modes.
        touching: The literals in which each variable occurs.
        openers: The literals that need no input, in groups that differ only in their variables.
    """

    def __init__(
        self, relations: Relations, bias: Bias, rng: Random, example: int, head: Mode, target: Row
    ) -> None:
        self._relations, self._bias, self._rng, self._example = relations, bias, rng, example
        self._variables: dict[tuple[int, Term], int] = {}
        self._known: dict[Term, dict[int, int]] = defaultdict(dict)  # each term's depth, by type
        self._recalled: dict[tuple[Mode, Row], list[Row]] = {}
        self._steps: dict[Literal, list[Step]] = {}
        self._head = self._literal(head, target, 0)
        self.head = tuple(self._head.variables)
        self.inputs: dict[Literal, list[list[int]]] = {}
        self.touching: dict[int, list[Literal]] = defaultdict(list)
        self.openers: dict[Literal, list[Literal]] = defaultdict(list)

    def saturate(self, modes: Sequence[Mode]) -> None:
        """Call each mode on all known terms, in several passes. Its outputs are known at once."""
        bounds = self._bias.bounds
        for _ in range(bounds.d or bounds.maxdepth_var):
            before = len(self.inputs)
            for mode in modes:
                for row in self._some(list(self._answers(mode)), limits.MAX_BOTTOM_LITERALS):
                    self._add(mode, row)
            if len(self.inputs) == before:
                break

    def steps(self, literal: Literal) -> list[Step]:
        """Return the ways in which a literal may be appended."""
        if literal not in self._steps:
            steps: list[Step] = []
            is_free = True
            for first, others, is_required in self._bias.lookaheads:
                if (values := match(first, literal, {})) is not None:
                    is_free &= not is_required
                    ways = matches(others, [x for x in self.inputs if x != literal], values)
                    steps += [(literal, *way) for way in islice(ways, _LOOKAHEAD_STEPS)]
            self._steps[literal] = [(literal,)] * is_free + steps
        return self._steps[literal]

    def _add(self, mode: Mode, row: Row) -> None:
        """Add the literal of an answer, unless an output would be too deep for any clause."""
        places = list(zip(row, mode.signs, mode.kinds, strict=True))
        known = self._known
        depth = 1 + max((known[kind][a] for a, sign, kind in places if sign == "+"), default=0)
        is_new = any(sign == "-" and a not in known[kind] for a, sign, kind in places)
        if is_new and depth >= self._bias.bounds.maxdepth_var:
            return
        literal = self._literal(mode, row, depth)
        if literal == self._head:
            return
        if literal not in self.inputs:
            self.inputs[literal] = []
            for each in dict.fromkeys(literal.variables):
                self.touching[each].append(literal)
        inputs = [a for a, sign in zip(literal.arguments, mode.signs, strict=True) if sign == "+"]
        if inputs not in self.inputs[literal]:
            self.inputs[literal].append(inputs)
            if not inputs:
                self.openers[literal.renamed({})].append(literal)

    def _literal(self, mode: Mode, row: Row, depth: int) -> Literal:
        arguments = []
        for code, sign, kind in zip(row, mode.signs, mode.kinds, strict=True):
            if sign:
                self._known[kind][code] = min(depth, self._known[kind].get(code, depth))
            numbers = self._variables
            is_variable = sign in ("+", "-")
            arguments.append(
                numbers.setdefault((code, kind), len(numbers)) if is_variable else code
            )
        return Literal(mode.name, tuple(arguments), mode.negated)

    def _answers(self, mode: Mode) -> Iterator[Row]:
        """Yield the answers that are kept of each call, which are the same in every pass."""
        for inputs, rows in self._calls(mode):
            if (mode, inputs) not in self._recalled:
                self._recalled[mode, inputs] = self._some(rows, mode.recall)
            yield from self._recalled[mode, inputs]

    def _calls(self, mode: Mode) -> Iterator[tuple[Row, list[Row]]]:
        """Yield the inputs and the answers of each call that the known terms allow."""
        relations = self._relations
        domains = {
            place: self._known[kind] if sign else {relations.constants.code(kind): 0}
            for place, (sign, kind) in enumerate(zip(mode.signs, mode.kinds, strict=True))
            if sign not in ("-", "-#")
        }
        is_listed = relations.is_listed(mode.predicate)
        listed: dict[Row, list[Row]] = defaultdict(list)
        for row in relations.facts(mode.predicate)[self._example] if is_listed else ():
            if all(row[place] in domain for place, domain in domains.items()):
                listed[tuple(row[place] for place in domains)].append(row)
        if is_listed and not mode.negated:
            yield from listed.items()
            return
        for values in islice(product(*domains.values()), limits.MAX_BOTTOM_LITERALS):
            given = dict(zip(domains, values, strict=True))
            call = Literal(mode.name, tuple(given.get(i, i) for i in range(len(mode.signs))))
            rows = (
                listed[values] if is_listed else relations.answers(self._example, call.renamed({}))
            )
            yield values, [values] * (not rows) if mode.negated else rows

    def _some(self, rows: list[Row], most: int | None) -> list[Row]:
        return rows if most is None or len(rows) <= most else self._rng.sample(rows, most)
