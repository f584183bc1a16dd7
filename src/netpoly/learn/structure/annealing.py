"""The search for a graph: annealed orders, over lists of parent sets that grow as they are used.

1. One pass over the rows counts a set of variables against all the others at once. Its sums are
   kept, and passes are shared among threads.
2. Each variable has a list of scored parent sets, which grows by the best additions to the sets in
   use.
3. A sweep moves each variable to a place that is drawn by its score, at a falling temperature.
   Shorter runs, with some variables pinned to the ends, turn chains round. Every result is merged
   into the best graph so far, family by family.
4. That is repeated four times, from lower temperatures. It ends once seven runs in a row gain
   nothing, or one for every ten columns if that is more. With up to 25 columns it does so only if
   no run has bettered the first.
5. With over 100 columns and a low arc penalty, all this is done at the default one, and a short
   search goes on from there: chance arcs would hold the order fast.
6. With over 100,000 rows, all this is done on 25,000 drawn cases, and a cool search on all
   the rows goes on from there.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netpoly import costs
from netpoly.arrays import FloatArray, IntArray, int_array
from netpoly.learn.structure import lists, sweeps
from netpoly.learn.structure.families import TIE, Families
from netpoly.learn.structure.lists import ASKED, CHOOSING, GROWING, NOBODY, OFFERS, READY, REVISING
from netpoly.learn.structure.merging import Scored, merged, parents_first
from netpoly.learn.structure.sample import Dag, Family
from netpoly.native.arguments import Bound
from netpoly.native.machine_code import Kernel

_price = Kernel(lists.price, compile_seconds=2)
_sweep = Kernel(sweeps.sweep, compile_seconds=1.5)

_GREEDY = [1e-6] * 6
_PATIENCE = 7  # runs in a row that gain nothing
_VARIABLES_PER_RUN = 10  # or a run for so many: a large graph has more places in which to be stuck
_WARM = 5.0
_FEW_VARIABLES = 25  # on which full effort costs little
_SWEEPS_PER_PRICING = 4
_PINNED_SHARE = 0.2
_EXPANSIONS_AT_ONCE = 2**9
_EXPANSIONS_PER_VARIABLE, _SETS_PER_EXPANSION = 500, 4


class Effort(NamedTuple):
    """How long to search. After the first round it may end early, unless rounds are cheap.

    Attributes:
        heats: For each round, the first temperature as a share of the number of cases.
        sweeps: In which a round cools to 1.
        repairs: How often a round then pins some variables to the ends of the order.
    """

    heats: tuple[float, ...]
    sweeps: int
    repairs: int


THOROUGH = Effort((0.02, 0.005, 0.0012, 0.0003), 40, 6)
BRIEF = Effort((0.005,), 24, 2)
COOL = Effort((0.0003,), 16, 6)


class Annealer:
    """One search. What it draws comes from `rng` alone, so threads change nothing."""

    def __init__(self, families: Families, rng: np.random.Generator) -> None:
        self._families, self._rng, count = families, rng, len(families)
        room = _EXPANSIONS_PER_VARIABLE * (count + 20)
        self._lists = lists.new_lists(count, _SETS_PER_EXPANSION * room)
        self._table = lists.new_expansions(count, room)
        self._order = sweeps.Order(np.arange(count), np.empty(count), np.empty(count, np.int64))
        self._bound = Bound(self._lists), Bound(self._table), Bound(self._order)
        self._sets: dict[int, Family] = {}
        self._is_small = count <= _FEW_VARIABLES
        required = families.constraints.required
        self._has_parent = np.array(list(map(bool, required)))
        self._has_child = np.isin(np.arange(count), [p for own in required for p in own])

    def search(
        self, effort: Effort, start: Dag | None = None, hints: Sequence[tuple[int, Family]] = ()
    ) -> Dag:
        """Return the best graph found, which is no worse than `start` if that is allowed.

        `hints` are further families, from which greedy growth is worth trying.
        """
        required, progress = self._families.constraints.required, self._families.settings.progress
        seconds = costs.INTERPRETED_MOVE_SECONDS * len(required) ** 2 * len(effort.heats)
        seconds *= effort.sweeps + 20 * effort.repairs
        self._price, self._sweep = (k if k.pays(seconds) else k.interpret for k in (_price, _sweep))
        admits = self._families.constraints.admits
        start = start or required
        self._follow(start if all(map(admits, range(len(start)), start)) else required)
        self._grow(REVISING, [*enumerate(required), *enumerate(start), *hints])
        best, fruitless, is_easy = self._graph(), 0, True
        patience = max(_PATIENCE, len(required) // _VARIABLES_PER_RUN)
        for done, heat in enumerate(effort.heats):
            progress("structure", done, len(effort.heats))
            hottest = max(2.0, heat * self._families.criterion.cases)
            for run in range(1 + effort.repairs):
                self._follow(best.parents)
                if run:
                    self._anneal(_cooling(2.0, 8), *self._pin())
                self._anneal(
                    (_cooling(2.0, 6) if run else _cooling(hottest, effort.sweeps)) + _GREEDY
                )
                before, best = sum(best.scores), merged(best, self._graph())
                fruitless = 0 if sum(best.scores) > before + TIE else fruitless + 1
                is_easy &= fruitless > 0 or done == run == 0
                if done and fruitless >= patience and (is_easy or not self._is_small):
                    return best.parents
        return best.parents

    def _follow(self, dag: Dag) -> None:
        """Take on a random order that a graph agrees with."""
        self._arrange(int_array(parents_first(dag, self._rng.permutation(len(dag)).tolist())))

    def _arrange(self, variables: IntArray) -> None:
        self._order.variables[:] = variables
        self._lists.ranks[variables] = np.arange(len(variables))
        self._price(*self._bound[:2], int_array(), 0, CHOOSING, NOBODY)

    def _pin(self) -> tuple[int, int]:
        """Move some variables to the ends, which turns chains round. Return the places between."""
        variables = self._order.variables
        lots = self._rng.random(len(variables))
        early = (lots < _PINNED_SHARE / 2) & ~self._has_parent[variables]
        late = (lots > 1 - _PINNED_SHARE / 2) & ~self._has_child[variables]
        self._arrange(np.concatenate([variables[part] for part in (early, ~early & ~late, late)]))
        return int(early.sum()), len(variables) - int(late.sum())

    def _anneal(self, temperatures: list[float], low: int = 0, high: int | None = None) -> None:
        """Move every variable between two places once at each temperature."""
        free = self._order.variables[low:high].copy()
        movers = self._rng.permuted(np.tile(free, (len(temperatures), 1)), axis=1).ravel()
        moves = movers, self._rng.random(len(movers)), np.repeat(temperatures, len(free))
        step = max(1, _SWEEPS_PER_PRICING * len(free))
        for first in range(0, len(movers), step):
            some = [array[first : first + step] for array in moves]
            self._sweep(*self._bound[::2], *some, len(some[0]), low, low + len(free))
            is_passing = high is not None or some[2][-1] > _WARM  # and so not worth much counting
            self._grow(GROWING if is_passing and not self._is_small else REVISING)

    def _grow(self, depth: int, seeds: Sequence[tuple[int, Family]] = ()) -> None:
        """Expand some families and the order's own, until that lists nothing more."""
        pairs = int_array([(child, self._unlisted(parents)) for child, parents in seeds])
        counters = self._table.counters
        while True:
            listed = self._price(*self._bound[:2], pairs, len(pairs), depth, NOBODY)
            if counters[ASKED] == counters[READY] and not listed:
                return
            while (first := counters[READY]) < counters[ASKED]:
                counters[READY] = min(counters[ASKED], first + _EXPANSIONS_AT_ONCE)
                self._score(slice(first, counters[READY]))

    def _unlisted(self, parents: Family) -> int:
        """Return the number of a new set that is in no list."""
        sets, new = self._lists, int(self._lists.used[0])
        sets.members[new, : len(parents)], sets.lengths[new] = parents, len(parents)
        sets.used[0] += 1
        return new

    def _score(self, asked: slice) -> None:
        """Fill in the offers of some expansions."""
        table = self._table
        columns = (
            array[asked].tolist() for array in (table.children, table.members, table.lengths)
        )
        families = [(v, tuple(sorted(own[:n]))) for v, own, n in zip(*columns, strict=True)]
        scores = self._families.scores(families)
        own, additions = scores[:, -1:], _best_columns(scores[:, :-1], OFFERS - 1)
        better = np.take_along_axis(scores, additions, axis=1)
        offers = slice(1, 1 + additions.shape[1])
        table.additions[asked] = NOBODY
        table.additions[asked, offers] = np.where(better > own, additions, NOBODY)
        table.scores[asked, :1], table.scores[asked, offers] = own, better

    def _graph(self) -> Scored:
        """Return the best graph that the lists have for the order."""
        sets, chosen = self._lists, self._lists.chosen.tolist()
        for new in set(chosen).difference(self._sets):
            self._sets[new] = tuple(sorted(sets.members[new, : sets.lengths[new]].tolist()))
        return Scored([self._sets[each] for each in chosen], sets.scores[chosen].tolist())


def _cooling(hottest: float, sweeps: int) -> list[float]:
    return [hottest ** (left / max(sweeps - 1, 1)) for left in reversed(range(sweeps))]


def _best_columns(scores: FloatArray, most: int) -> IntArray:
    """Return the columns of each row's highest scores, best first, and tied ones in order."""
    ranked = -scores.round(7)
    if scores.shape[1] <= 4 * most:
        return np.argsort(ranked, axis=1, kind="stable")[:, :most]
    some = np.sort(np.argpartition(ranked, most, axis=1)[:, :most], axis=1)
    order = np.argsort(np.take_along_axis(ranked, some, axis=1), axis=1, kind="stable")
    return np.take_along_axis(some, order, axis=1)
