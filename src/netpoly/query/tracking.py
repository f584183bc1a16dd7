"""A dynamic network followed through one sequence: filtering, smoothing and prediction.

Filtering passes a belief through the circuit of one step. Smoothing passes another back, unless
that belief is large for the step, and one pass over the unrolled network is quicker.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from netpoly import costs, limits
from netpoly.arrays import FloatArray, StateArray, int_array, offsets_of, ranges
from netpoly.circuit import Job, Pass
from netpoly.errors import ImpossibleEvidence, InputError, LimitExceeded, check_number, listed, warn
from netpoly.graph import UNOBSERVED
from netpoly.network import Definition
from netpoly.network.sequences import Sequences, read_sequences
from netpoly.network.unrolling import Copier, unroll
from netpoly.query.batch import Posteriors
from netpoly.query.case import Case, Circuits
from netpoly.query.names import ByName
from netpoly.query.stepping import Step, carried
from netpoly.rows import CaseTable
from netpoly.settings import Settings

_LOG_FAINT = -340.0  # two likelihoods above this have a product that a double holds
_LOG_NEGLIGIBLE = math.log(1e-25)

_Span = tuple[Step, StateArray]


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
    carries = _carried_states(network, names)
    late = [n for n, s in zip(timeline.final, found.final[0], strict=True) if s >= 0 or n in names]
    if smooth:
        is_stepwise = not late and _is_quicker_by_steps(network, carries)
        arrays = None
        if is_stepwise and 32 * steps * carries <= settings.memory_budget:
            arrays = _smoothed(_spans(network, found, names, steps, settings), table)
        arrays = arrays or _unrolled(network, found, names, steps, settings)
    elif late:
        raise InputError(f"{late[0]!r} depends on the last step, so it needs smoothing")
    else:
        _, gains, blocks = zip(
            *_forward(_spans(network, found, names, steps, settings), table, True), strict=True
        )
        arrays = np.cumsum(np.concatenate(gains)), np.concatenate(blocks)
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


def _carried_states(network: Definition, asked: Sequence[str]) -> int:
    places = carried(network, max(network.require_timeline().settled, 1), asked)
    return math.prod(network.shape(name for name, _ in places))


def _is_quicker_by_steps(network: Definition, carries: int) -> bool:
    nodes = len(network.require_timeline().repeated)
    by_node, by_entry = costs.UNROLLING_WORK
    unrolling = by_node * nodes + by_entry * len(network.parameters)
    return carries <= limits.MAX_CARRIED_STATES and carries * (carries + 10 * nodes) <= unrolling


def _spans(
    network: Definition, found: Sequences, names: list[str], steps: int, settings: Settings
) -> Iterator[_Span]:
    """Yield runs of steps that share a circuit, with their cells."""
    cells = np.full((steps, found.steps.shape[1]), UNOBSERVED, np.int16)
    cells[: len(found.steps)] = found.steps
    settled = max(network.require_timeline().settled, 1)
    for step in range(min(settled + 1, steps)):
        places = [name for name, _ in carried(network, step, names)]
        if (count := math.prod(network.shape(places))) > limits.MAX_CARRIED_STATES:
            raise LimitExceeded(
                f"filtering carries {count} joint states of {listed([*dict.fromkeys(places)])} "
                f"from step to step, over the limit of {limits.MAX_CARRIED_STATES}; "
                "smoothing the rows up to a step gives that step's answer"
            )
        own = Step(network, step, names, settings)
        rows = cells[step:] if step == settled else cells[step : step + 1]
        rows = np.hstack([found.static, rows]) if step == 0 else rows
        for span in own.spans(rows):
            settings.progress("table", step + span.start, steps)
            yield own, rows[span]


def _forward(
    spans: Iterable[_Span], table: CaseTable, filters: bool
) -> Iterator[tuple[FloatArray, FloatArray, FloatArray]]:
    """Yield log-evidence and, if it `filters`, posteriors; or else the beliefs before the steps."""
    log_belief, done = np.zeros(1), 0
    for step, cells in spans:
        moves = step.moves(cells, filters)
        pasts, log_belief = moves.forward(log_belief)
        gains, posteriors = moves.filtered(pasts)
        if np.isnan(log_belief).any():
            cause = "impossible evidence: this step cannot follow those before it"
            raise ImpossibleEvidence(cause, table.position(done + int(np.argmin(gains > -np.inf))))
        done += len(cells)
        yield log_belief, gains, posteriors if filters else pasts


def _smoothed(ahead: Iterable[_Span], table: CaseTable) -> tuple[FloatArray, FloatArray] | None:
    """Return None if past and future conflict by more than plain likelihoods can hold."""
    spans, blocks = list(ahead), []
    lasts, gains, all_pasts = zip(*_forward(spans, table, False), strict=True)
    log_future = np.zeros(len(lasts[-1]))
    for (step, cells), pasts in zip(spans[::-1], all_pasts[::-1], strict=True):
        futures, log_future = step.moves(cells).backward(log_future)
        if _conflict(pasts[0], log_future) or _conflict(pasts[1:], futures[: len(pasts) - 1]):
            return None
        blocks.append(step.posteriors(cells, _plain(pasts), _plain(futures)))
    posteriors = np.concatenate(blocks[::-1])
    return np.full(len(posteriors), np.concatenate(gains).sum()), posteriors


def _plain(logs: FloatArray) -> FloatArray:
    return np.exp(logs, out=np.zeros(logs.shape), where=logs > _LOG_FAINT)


def _conflict(pasts: FloatArray, futures: FloatArray) -> bool:
    """Return whether a state matters although the past or the future alone all but rules it out."""
    if not pasts.size:
        return False
    both = pasts + futures
    matters = both > both.max(axis=-1, keepdims=True) + _LOG_NEGLIGIBLE
    return bool((matters & (np.minimum(pasts, futures) <= _LOG_FAINT)).any())
