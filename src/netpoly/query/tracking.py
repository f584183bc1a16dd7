"""A dynamic network followed through one sequence: filtering, smoothing and prediction.

Filtering passes a belief through the circuit of one step. Smoothing passes another back, unless
that belief is large for the step, and one pass over the unrolled network is quicker.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from netpoly import costs, limits
from netpoly.arrays import FloatArray, int_array, offsets_of, ranges
from netpoly.circuit import Job, Pass
from netpoly.errors import ImpossibleEvidence, InputError, LimitExceeded, check_number, listed, warn
from netpoly.graph import UNOBSERVED
from netpoly.memo import Memo
from netpoly.network import Definition
from netpoly.network.sequences import Sequences, read_sequences
from netpoly.network.unrolling import Copier, unroll
from netpoly.query.batch import Posteriors
from netpoly.query.case import Case, Circuits
from netpoly.query.following import Passage, backward, forward, spans_of
from netpoly.query.names import ByName
from netpoly.query.stepping import Step, carried, carried_states, distinct_steps
from netpoly.rows import CaseTable
from netpoly.settings import Settings

_KEPT: WeakKeyDictionary[Definition, Memo[list[Step]]] = WeakKeyDictionary()


def track(
    network: Definition,
    table: CaseTable,
    query: Sequence[str] | None,
    smooth: bool,
    ahead: int,
    settings: Settings,
) -> Posteriors:
    """Return posteriors for each row of a table of steps, and for some steps after its end."""
    timeline = network.require_timeline()
    check_number("ahead", ahead, whole=True)
    network.require_numbers()
    usual = (*timeline.static, *timeline.repeated, *(timeline.final if smooth else ()))
    usual = tuple(name for name in usual if name not in network.decisions)
    names = list(dict.fromkeys(usual if query is None else map(network.name_of, query)))
    for name in names:
        if not timeline.has(name):
            raise InputError(f"{name!r} cannot be tracked; name a variable without its step")
    found = read_sequences(network, table, None, is_single=True)
    if found.unused:
        warn(f"columns that name nothing in the model: {listed(list(map(repr, found.unused)))}")
    if not len(found.steps):
        raise InputError("there is nothing to track: the table has no rows")
    if ahead and network.decisions:
        raise InputError("the steps ahead have decisions to make: unroll the network, and `decide`")
    states = ByName({name: network.variables[name].states for name in names})
    steps, width = len(found.steps) + ahead, sum(network.shape(names))
    settings.require_memory(8 * steps * (width + len(timeline.repeated)), "the posteriors need")
    carries = carried_states(network, names)
    late = [n for n, s in zip(timeline.final, found.final[0], strict=True) if s >= 0 or n in names]
    if smooth:
        is_stepwise = not late and _is_quicker_by_steps(network, carries)
        is_stepwise &= 48 * steps * carries <= settings.memory_budget
    elif late:
        raise InputError(f"{late[0]!r} depends on the last step, so it needs smoothing")
    if smooth and not is_stepwise:
        arrays = _unrolled(network, found, names, steps, settings)
    else:
        passages = _forward(network, found, names, steps, table, settings)
        arrays = _smoothed(list(passages)) if smooth else _filtered(passages)
    return Posteriors(*arrays, states, table.like._replace(labels=None) if ahead else table.like)


def _unrolled(
    network: Definition, found: Sequences, names: list[str], steps: int, settings: Settings
) -> tuple[FloatArray, FloatArray]:
    lowered, copier = unroll(network, steps).lower_open(), Copier(network)
    keys = list(lowered.variables)
    observed = {keys[v]: state for v, state in found.evidence(int_array([0]), steps).observed()}
    asked = [copier.name(name, step) for step in range(steps) for name in names]
    case = Case(lowered, Circuits(settings), [], observed, {}, [])
    targets, places = np.unique(case.variables(asked), return_inverse=True)
    result = case.run(Job(Pass.MARGINALS, case.evidence, targets))
    sizes = lowered.graph.sizes[targets]
    entries = ranges(offsets_of(sizes)[places], sizes[places])
    return np.full(steps, result.log_value[0]), result.states[0, entries].reshape(steps, -1)


def _is_quicker_by_steps(network: Definition, carries: int) -> bool:
    nodes = len(network.require_timeline().repeated)
    by_node, by_entry = costs.UNROLLING_WORK
    unrolling = by_node * nodes + by_entry * len(network.parameters)
    return carries <= limits.MAX_CARRIED_STATES and carries * (carries + 10 * nodes) <= unrolling


def _forward(
    network: Definition,
    found: Sequences,
    names: list[str],
    steps: int,
    table: CaseTable,
    settings: Settings,
) -> Iterator[Passage]:
    cells = np.full((steps, found.steps.shape[1]), UNOBSERVED, np.int16)
    cells[: len(found.steps)] = found.steps
    distinct = distinct_steps(network)[:steps]
    for step in distinct:
        places = [name for name, _ in carried(network, step, names)]
        if (count := math.prod(network.shape(places))) > limits.MAX_CARRIED_STATES:
            raise LimitExceeded(
                f"filtering carries {count} joint states of {listed([*dict.fromkeys(places)])} "
                f"from step to step, over the limit of {limits.MAX_CARRIED_STATES}; "
                "smoothing the rows up to a step gives that step's answer"
            )
    circuits = _KEPT.setdefault(network, Memo(2)).get(
        (id(settings), len(distinct), *names),
        lambda: [Step(network, step, names, settings) for step in distinct],
    )
    done = 0
    for passage in forward(spans_of(circuits, found.static[0], cells)):
        settings.progress("table", done, steps)
        if not (is_possible := passage.gains > -np.inf).all():
            cause = "impossible evidence: this step cannot follow those before it"
            raise ImpossibleEvidence(cause, table.position(done + int(is_possible.argmin())))
        done += len(passage.gains)
        yield passage


def _filtered(passages: Iterable[Passage]) -> tuple[FloatArray, FloatArray]:
    answers = ((each.gains, each.posteriors(each.span.step.asked)) for each in passages)
    gains, blocks = zip(*answers, strict=True)
    return np.cumsum(np.concatenate(gains)), np.concatenate(blocks)


def _smoothed(passages: Sequence[Passage]) -> tuple[FloatArray, FloatArray]:
    blocks = [each.posteriors(each.span.step.asked) for each in backward(passages)]
    posteriors = np.concatenate(blocks[::-1])
    return np.full(len(posteriors), sum(each.gains.sum() for each in passages)), posteriors
