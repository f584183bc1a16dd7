"""The MPE of a network whose noisy-max nodes are too wide for their effects to be summed out.

Given its parents, such a node is in a state with probability `A (1 - exp(-t))`. A is a product with
a term for each parent, and the *strength* t is a sum. So a chain of links can carry t past the
parents, each of which multiplies in what it adds. A link has only a few levels, and rounds t down.
That overstates what later parents add, so the MPE of the chains is a bound. The levels of that
MPE are then made exact, and the search is repeated until its answer needs no new ones.

Where the chains leave narrow tables, as those of one node do, a pass finds that MPE for many rows.
For one row it also bounds each state of each parent. Those that cannot beat the best world so far
are ruled out, which leaves the room for finer levels. Tangents rule out more: log(1 - exp(-t)) is
concave, so each is a bound, with just one term for each parent.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from netpoly import costs
from netpoly.arrays import FloatArray, StateArray, int_array, offsets_of
from netpoly.circuit import Job, Pass, Result
from netpoly.circuit.task import blank_result, fill_rows, likelihoods
from netpoly.compile.planner import PlannedCircuit
from netpoly.compile.routes.bounding import Bounding
from netpoly.errors import LimitExceeded
from netpoly.graph import UNOBSERVED, Evidence, Factor, Gate, Graph, Table
from netpoly.graph.factors import scope_of
from netpoly.settings import Settings

_ROUNDING = 1e-9  # of a log value, or of 1
_FAINTEST, _SUREST = 1e-300, 30.0  # strengths beyond these are not told apart
_ENTRY_BYTES = 64  # a value and its slot, with the copies that planning makes

_Level: TypeAlias = tuple[int, float]
"""A state of the node, and the strength so far."""

_Tables: TypeAlias = Iterator[tuple[tuple[int, ...], FloatArray]]


class _Cause(NamedTuple):
    """A parent, or with no scope the leak. Its terms are by its own state, and by the node's."""

    scope: tuple[int, ...]
    factors: list[list[float]]
    strengths: list[list[float]]


class _Chain:
    """One node, of which the evidence allows some states."""

    def __init__(self, node: int, states: list[int], causes: list[_Cause]) -> None:
        self._node, self._states, self._causes = node, states, causes
        self._exact: list[set[_Level]] = [set() for _ in causes]
        self._kept: list[list[_Level]] = []

    @property
    def parents(self) -> list[int]:
        return [variable for cause in self._causes for variable in cause.scope]

    def make_exact(self, world: Sequence[int]) -> bool:
        """Keep the levels that a world passes through, and return whether the tables lacked any."""
        levels = [(world[self._node], strength) for strength in accumulate(self._added(world))]
        for exact, level in zip(self._exact, levels, strict=True):
            exact.add(level)
        return any(_below(kept, own) != own for kept, own in zip(self._kept, levels, strict=False))

    def log_excess(self, world: Sequence[int]) -> float:
        """Return by how much the tables overstate a possible world."""
        state, strength, log_chance = world[self._node], 0.0, 0.0
        for added, kept in zip(self._added(world), self._kept, strict=True):
            log_chance += math.log(_chance(strength + added)) - math.log(_chance(strength))
            _, strength = _below(kept, (state, strength + added))
        return log_chance - math.log(_chance(self.strength(world)))

    def narrow(self, allowed: Mapping[int, list[bool]]) -> None:
        """Rule out states of parents. Those that are then known come first, and round nothing."""
        for cause in self._causes:
            for own, is_allowed in enumerate(allowed[cause.scope[0]] if cause.scope else ()):
                cause.factors[own] = [factor * is_allowed for factor in cause.factors[own]]
        causes = sorted(self._causes, key=lambda cause: sum(map(any, cause.factors)) > 1)
        if causes != self._causes:
            self._causes, self._exact = causes, [set() for _ in causes]

    @property
    def entries(self) -> int:
        """About how many its tables have."""
        counts = [len(exact) + costs.EXACT_LEVELS for exact in self._exact]
        links = zip(counts, self._causes[1:], counts[1:], strict=False)
        return sum(before * len(cause.factors) * after for before, cause, after in links)

    def tables(self, sizes: list[int], spacing: float) -> _Tables:
        """Yield its scopes with their values, adding its links to `sizes`."""
        link, levels = self._node, [(state, 0.0) for state in range(sizes[self._node])]
        self._kept.clear()
        for cause, exact in zip(self._causes, self._exact, strict=True):
            arcs = [
                (place, own, (state, strength + added[state]), factors[state] / _chance(strength))
                for place, (state, strength) in enumerate(levels)
                for own, (factors, added) in enumerate(zip(*cause[1:], strict=True))
                if state in self._states and factors[state]
            ]
            following = _kept_levels({arc[2] for arc in arcs}, exact, spacing) or [(-1, 0.0)]
            values = np.zeros((len(levels), len(cause.factors), len(following)))
            for place, own, level, value in arcs:
                values[place, own, bisect_right(following, level) - 1] = value * _chance(level[1])
            yield (link, *cause.scope, len(sizes)), values if cause.scope else values[:, 0]
            link, levels = len(sizes), following
            sizes.append(len(levels))
            self._kept.append(levels)
        yield (link,), np.array([strength > 0 for _, strength in levels], np.float64)

    def strength(self, world: Sequence[int]) -> float:
        """Return what all the causes of a world add up to."""
        return sum(self._added(world))

    def tangent(self, at: float) -> _Tables:
        """Yield the tables of the tangent at some strength, which need no links."""
        slope, start = _line(at)
        yield (), np.array(math.exp(start))
        for scope, factors, strengths in self._causes:
            values = np.array(factors) * np.exp(np.minimum(slope * np.array(strengths), -start))
            yield (*scope, self._node), values if scope else values[0]

    def tangent_excess(self, at: float, world: Sequence[int]) -> float:
        """Return by how much those overstate a world."""
        (slope, start), added = _line(at), self._added(world)
        log_chance = math.log(_chance(sum(added))) if any(added) else -math.inf
        return start + sum(min(slope * each, -start) for each in added) - log_chance

    def _added(self, world: Sequence[int]) -> list[float]:
        state = world[self._node]
        return [c.strengths[world[c.scope[0]] if c.scope else 0][state] for c in self._causes]


def _chance(strength: float) -> float:
    """With no strength it is 0. The end of a chain says so, since none could add to that."""
    return -math.expm1(-strength) or 1.0


def _line(at: float) -> tuple[float, float]:
    """Return the slope of the log chance at some strength, and where that tangent starts."""
    at = min(max(at, _FAINTEST), _SUREST)
    return 1 / math.expm1(at), math.log(_chance(at)) - at / math.expm1(at)


def _below(kept: list[_Level], level: _Level) -> _Level:
    return kept[bisect_right(kept, level) - 1]


def _kept_levels(levels: set[_Level], exact: set[_Level], spacing: float) -> list[_Level]:
    """Return, of many levels, the exact ones and the least of each magnitude."""
    if len(levels) <= costs.EXACT_LEVELS:
        return sorted(levels)
    least = {}
    for state, strength in sorted(levels, reverse=True):
        magnitude = strength and (math.log(min(strength, _SUREST)) // spacing + 0.5)
        least[state, magnitude] = state, strength
    return sorted({*least.values(), *(levels & exact)})


class NoisyChains:
    """The search of a job that sums nothing but the effects of some noisy-max nodes.

    Attributes:
        work: What it has spent.
        is_done: Whether the last guess is the best.
    """

    def __init__(self, circuit: PlannedCircuit, job: Job, effects: dict[int, Table]) -> None:
        graph, self._circuit, self._job = circuit.graph, circuit, job
        self._sizes = [1 if v in effects else size for v, size in enumerate(graph.sizes.tolist())]
        self._others: list[Factor] = []
        self._chains: list[_Chain] = []
        seen = _always_observed(job.evidence)

        def place(effect: Table) -> tuple[bool, tuple[int, ...]]:
            """What is known comes first, where no rounding can lose it."""
            return not seen.issuperset(effect.scope[:-1]), effect.scope[:-1]

        for factor in graph.factors:
            if effects.keys().isdisjoint(scope_of(factor)):
                self._others.append(factor)
            elif isinstance(factor, Gate):
                own = sorted((effects[v] for v, _ in factor.inputs), key=place)
                allowed = likelihoods(job.evidence, int_array([factor.output]), graph.sizes)
                causes = [_cause(table, graph.parameters) for table in own]
                states = np.flatnonzero(allowed.any(axis=0)).tolist()
                self._chains.append(_Chain(factor.output, states, causes))
        self._bounding: Bounding | None = None
        self._patience, self._spacing = costs.GRACE_WORK / 4, costs.LEVEL_SPACING
        self._best: tuple[float, list[int]] = -math.inf, []
        self.work, self.is_done = 0.0, False

    def guess(self) -> tuple[StateArray | None, float]:
        """Search a little more, and return the best states of the targets there and a bound."""
        bounding = self._bounding = self._bounding or self._search()
        before = bounding.work
        is_proved = bounding.prove(before + self._patience)
        self.work += max(bounding.work - before, costs.JOB_WORK if is_proved else self._patience)
        self._patience *= 1 if is_proved else 2
        low, high = bounding.log_range
        if low == -math.inf:
            return None, high
        world = bounding.states()
        if self._make_exact(world):
            self._bounding = None
        else:
            self.is_done = is_proved
        return world[self._job.targets], high

    def by_tables(self) -> Result:
        """Return the best setting of each row, or NaN where a few passes do not prove one."""
        job, graph, settings = self._job, self._circuit.graph, self._circuit.settings
        most, spare = min(settings.max_work, costs.SMALL_MAP_WORK), costs.NARROWING_WORK
        room = min(most / 8, settings.memory_budget / _ENTRY_BYTES)
        result, left = blank_result(job, graph.sizes, 0), np.arange(len(job.evidence))
        with suppress(LimitExceeded):
            for passes in range(costs.CHAIN_PASSES):
                if most <= 0 or sum(chain.entries for chain in self._chains) > room:
                    break
                chained = self._chained()
                rows = replace(job.take(left), targets=np.arange(len(chained.sizes)))
                by_tables = replace(settings, compiler="elimination", max_work=most)
                found = (circuit := PlannedCircuit(chained, by_tables)).run(rows)
                pairs = zip(found.log_value, found.assignment, strict=True)
                is_loose = np.array([v > -math.inf and self._make_exact(w) for v, w in pairs])
                result.log_value[left] = np.where(is_loose, np.nan, found.log_value)
                result.assignment[left] = found.assignment[:, job.targets]
                if not len(left := left[is_loose]):
                    break
                if len(job.evidence) == 1:
                    self._refine(circuit, found, room)
                    if passes == costs.PASSES_BEFORE_TANGENTS:
                        self._try_tangents(circuit.settings)
                    spare -= circuit.work(rows) + costs.CHAIN_ENTRY_WORK * len(circuit.tables.slots)
                    most = min(settings.max_work, spare)
                elif passes >= costs.SHARED_CHAIN_PASSES and is_loose.all():
                    break
        self._spacing = costs.LEVEL_SPACING  # a search is slow on large tables
        return result

    def _refine(self, circuit: PlannedCircuit, found: Result, room: float) -> None:
        """Tighten the chains, after a pass that overstated its own world."""
        world = found.assignment[0].tolist()
        log_value = found.log_value[0] - sum(chain.log_excess(world) for chain in self._chains)
        self._best = max(self._best, (log_value, world))
        self._narrow(circuit)
        fitting = math.sqrt(room / len(circuit.tables.slots))
        self._spacing /= min(max(fitting, 1), costs.FINER_LEVELS)

    def _try_tangents(self, settings: Settings) -> None:
        """Move each tangent towards the strength of their MPE, and narrow by the lowest bound."""
        job, chains = replace(self._job, targets=np.arange(len(self._sizes))), self._chains
        points = np.clip([chain.strength(self._best[1]) for chain in chains], _FAINTEST, _SUREST)
        lowest: tuple[float, PlannedCircuit] | None = None
        for step in costs.TANGENT_STEPS:
            pairs = list(zip(chains, points.tolist(), strict=True))
            graph = self._graph(self._sizes, (chain.tangent(at) for chain, at in pairs))
            found = (circuit := PlannedCircuit(graph, settings)).run(job)
            world, bound = found.assignment[0].tolist(), found.log_value[0]
            excess = sum(chain.tangent_excess(at, world) for chain, at in pairs)
            self._best = max(self._best, (bound - excess, world))
            lowest = lowest if lowest and lowest[0] < bound else (bound, circuit)
            points *= step ** np.sign([chain.strength(world) - at for chain, at in pairs])
        if lowest:
            self._narrow(lowest[1])

    def _narrow(self, circuit: PlannedCircuit) -> None:
        """Rule out what cannot beat the best world, even by a circuit that overstates worlds."""
        (least, best), job, sizes = self._best, self._job, circuit.graph.sizes
        parents = int_array(sorted({parent for chain in self._chains for parent in chain.parents}))
        bounds = circuit.run(Job(Pass.DERIVATIVES, job.evidence, parents, True, states_only=True))
        with np.errstate(divide="ignore"):
            logs = bounds.states + np.log(likelihoods(job.evidence, parents, sizes))
        is_open = logs[0] + bounds.log_value[0] >= least - _ROUNDING * max(abs(least), 1)
        flags, spans = is_open.tolist(), pairwise(offsets_of(sizes[parents]).tolist())
        allowed = {v: flags[slice(*span)] for v, span in zip(parents.tolist(), spans, strict=True)}
        for chain in self._chains:
            chain.narrow(allowed)
            chain.make_exact(best)

    def _make_exact(self, world: StateArray) -> bool:
        """Return whether a world's value was rounded, which from now on it will not be."""
        states = world.tolist()
        return sum(chain.make_exact(states) for chain in self._chains) > 0

    def _search(self) -> Bounding:
        chained = self._chained()
        self.work += costs.LINK_WORK * len(chained.factors)
        job = replace(self._job, targets=np.arange(len(chained.sizes)))
        return PlannedCircuit(chained, self._circuit.settings).bounding(job)

    def _chained(self) -> Graph:
        sizes = list(self._sizes)
        return self._graph(sizes, (chain.tables(sizes, self._spacing) for chain in self._chains))

    def _graph(self, sizes: list[int], nodes: Iterable[_Tables]) -> Graph:
        graph, factors = self._circuit.graph, list(self._others)
        parameters, end = [graph.parameters], len(graph.parameters)
        for tables in nodes:
            for scope, values in tables:
                slots = np.arange(end, end := end + values.size).reshape(values.shape)
                factors.append(Table(scope, slots, conditional=False))
                parameters.append(values.ravel())
        return Graph(int_array(sizes), tuple(factors), np.concatenate(parameters), int_array())


def by_chains(circuit: PlannedCircuit, job: Job) -> Result:
    """Return the best setting of each row that light passes over chains prove, and else NaN."""
    result = blank_result(job, circuit.graph.sizes, 0)
    for start in range(0, len(job.evidence), costs.CHAIN_ROWS):
        rows = slice(start, start + costs.CHAIN_ROWS)
        if not (chains := noisy_chains(circuit, job.take(rows))):
            break
        fill_rows(job, result, rows, chains.by_tables())
        if np.isnan(result.log_value[rows]).all():
            break
    return result


def noisy_chains(circuit: PlannedCircuit, job: Job) -> NoisyChains | None:
    """Return the search, or None if the job sums anything else."""
    graph, evidence = circuit.graph, job.evidence
    summed = set(range(len(graph.sizes))).difference(job.targets.tolist())
    summed -= _always_observed(evidence)
    if not summed.isdisjoint([*evidence.variables.tolist(), *evidence.soft]):
        return None
    effects: dict[int, Table] = {}
    readings: Counter[int] = Counter()
    for factor in graph.factors:
        *inputs, output = scope = scope_of(factor) or (-1,)
        if summed.isdisjoint(scope):
            continue
        if isinstance(factor, Table) and len(inputs) <= 1 and summed.isdisjoint(inputs):
            if effects.setdefault(output, factor) is not factor:
                return None
        elif _takes_strongest(factor, graph) and output not in summed and summed.issuperset(inputs):
            readings.update(inputs)
        else:
            return None
    is_plain = effects.keys() == readings.keys() == summed and set(readings.values()) == {1}
    return NoisyChains(circuit, job, effects) if is_plain else None


def _always_observed(evidence: Evidence) -> set[int]:
    return set(evidence.variables[(evidence.states != UNOBSERVED).all(axis=0)].tolist())


def _takes_strongest(factor: Factor, graph: Graph) -> bool:
    if not (isinstance(factor, Gate) and factor.conjunction):
        return False
    return {levels for _, levels in factor.inputs} == {tuple(range(graph.sizes[factor.output]))}


def _cause(effect: Table, parameters: FloatArray) -> _Cause:
    """The node's state is the lowest of its effects': none is lower, and not all are higher."""
    chances = np.atleast_2d(parameters[effect.slots])
    not_lower = np.cumsum(chances[:, ::-1], axis=1)[:, ::-1]
    higher = np.column_stack([not_lower[:, 1:], np.zeros(len(chances))])
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        strengths = np.nan_to_num(np.log1p(chances / higher), posinf=np.inf)
    return _Cause(effect.scope[:-1], not_lower.tolist(), strengths.tolist())
