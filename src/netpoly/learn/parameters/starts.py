"""A whole run of exact EM or circuit IB-EM: its starts, and the choice of the best."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.learn.likelihood.examples import Examples, log_likelihood
from netpoly.learn.options import Options, Outcome
from netpoly.learn.parameters.bottleneck import Bottleneck
from netpoly.learn.parameters.em import Start
from netpoly.learn.slots import Parameters
from netpoly.progress import Progress, silent

IB_STARTS = 4
ENOUGH = 1e-4
"""The total gain, in nats, that is not worth going on for."""

_ENOUGH_TO_COMPARE = 1e-4  # nats per example; of several starts, only the best goes further
_SOME_COUNT = 1e-3
_TIED_DIGITS = 9
_NUDGE = 0.1  # the share of a random draw
_CLEARLY = 100  # times what is enough; for less, equal numbers stay equal


def fit(
    parameters: Parameters,
    examples: Examples,
    options: Options,
    progress: Progress = silent,
    values: FloatArray | None = None,
) -> Outcome:
    """Learn from the model's own values, or from `values`, and then from random ones.

    The first start is always plain EM, so the bottleneck never does worse than that. Ctrl-C ends
    the search, and the best values so far are returned.
    """
    is_kept = parameters.meaningful and options.init == "model"
    bottleneck = options.method == "ib" or (
        options.method == "auto" and examples.has_hidden and not is_kept
    )
    learner = Bottleneck(parameters, examples, options, progress)
    count = (options.restarts or IB_STARTS) + 1 if bottleneck else options.restarts or 1
    starts = _starts(parameters, options, count, learner.uniform, values)
    first, *others = starts
    origin = first.values
    enough = ENOUGH if options.tol is None else options.tol * examples.weight
    roughly = max(enough, _ENOUGH_TO_COMPARE * examples.weight) if others else enough
    interrupted = False
    try:
        learner.converge([first], roughly)
        if first.checkpoint.log_likelihood == -np.inf:
            examples.refuse_impossible(first.values)
        if others and options.max_iter:
            if bottleneck:
                learner.anneal(others)
            learner.converge(others, roughly)
        elif examples.has_hidden and first.converged:
            starts += _untied(first, origin, parameters, learner, enough)
        best = _best(starts)
        if roughly > enough:
            learner.accelerate([best], enough)
        _tidy(best, parameters, examples, learner)
    except KeyboardInterrupt:
        if first.checkpoint.log_likelihood == -np.inf:
            raise
        interrupted = True
    best = _best(starts)
    trace = best.trace
    if bottleneck and best is first:
        trace = _best(others).trace + trace
    return Outcome(
        values=best.checkpoint.values,
        log_likelihood=best.checkpoint.log_likelihood,
        method="ib" if bottleneck else "em",
        iterations=trace[-1].iteration,
        converged=best.converged and not interrupted,
        trace=trace,
        untouched=parameters.untouched(best.counts),
        interrupted=interrupted,
    )


def _starts(
    parameters: Parameters,
    options: Options,
    count: int,
    marginals: FloatArray,
    values: FloatArray | None,
) -> list[Start]:
    """Return the first start and then random ones, which keep its zeros."""
    rngs = [np.random.default_rng([options.seed, number]) for number in range(count)]
    first = parameters.start(rngs[0], options.init == "random") if values is None else values
    movable = parameters.free & (first > 0)
    return [
        Start(number, parameters.draw(rng, first, movable) if number else first, rng, marginals)
        for number, rng in enumerate(rngs)
    ]


def _untied(
    start: Start, origin: FloatArray, parameters: Parameters, learner: Bottleneck, enough: float
) -> list[Start]:
    """Return a start that goes on from a saddle, if this one stopped on one.

    Hidden causes or states that start with the same numbers stay alike under EM, however much
    telling them apart would gain. So numbers that began and ended equal get a nudge.
    """
    slots = np.flatnonzero(parameters.free & (start.counts > _SOME_COUNT) & (start.values < 1))
    paths = origin[slots] + 1j * start.values[slots].round(_TIED_DIGITS)
    _, kinds, sizes = np.unique(paths, return_inverse=True, return_counts=True)
    tied = np.zeros(len(origin))
    tied[slots[sizes[kinds] > 1]] = 1
    among = (parameters.totals(tied) > 0) & parameters.free & (start.values > 0)
    values = start.values + _NUDGE * (
        parameters.draw(start.rng, start.values, among) - start.values
    )
    if np.allclose(values, start.values):
        return []
    onward = Start(start.number, values, start.rng, start.marginals)
    onward.iterations, onward.passes = start.iterations + 1, start.passes + 1
    learner.converge([onward], enough)
    if onward.checkpoint.objective < start.checkpoint.objective + _CLEARLY * enough:
        return []
    saddle = start.checkpoint.log_likelihood
    rest = [step for step in onward.trace if (step.log_likelihood or 0.0) >= saddle]
    onward.trace = start.trace + (rest or onward.trace[-1:])
    return [onward]


def _best(starts: Sequence[Start]) -> Start:
    """Return the start with the best objective. Rounding alone does not displace an earlier one."""
    top = max(start.checkpoint.objective for start in starts)
    return next(start for start in starts if start.checkpoint.objective >= top - 1e-12 * abs(top))


def _tidy(start: Start, parameters: Parameters, examples: Examples, learner: Bottleneck) -> None:
    """Give back the model's own values to what nothing bore on, and complete the last step."""
    idle = parameters.untouched(start.counts + parameters.prior)
    if (start.values != parameters.values)[idle].any():
        start.values = np.where(idle, parameters.values, start.values)
        total = log_likelihood(examples, start.values)
        start.checkpoint = start.checkpoint._replace(values=start.values, log_likelihood=total)
    start.trace[-1] = start.trace[-1]._replace(
        log_likelihood=start.checkpoint.log_likelihood,
        information=learner.information([start], 1.0)[0],
    )
