"""Is a probability greater than p? Floating point answers, unless it is too close to call."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np

from netpoly.arrays import IntArray
from netpoly.circuit import Job, Pass
from netpoly.errors import InputError, LimitExceeded
from netpoly.query.branching import Best
from netpoly.query.case import Case
from netpoly.query.exact import ExactPolynomial, log_error


def decide_probability(
    case: Case, event: Mapping[str, int], threshold: Fraction, exact_case: Callable[[], Case]
) -> bool:
    """Decide Pr(event | e) > p (D-MAR) or, with an empty event, Pr(e) > p (D-PR).

    `exact_case` gives the same case lowered with `worlds`. Only a near tie calls it.
    """
    _check(case, threshold, conditional=bool(event))
    log_evidence = case.log_evidence()
    if not event:
        verdict = _clear_verdict(log_evidence, threshold, log_error(log_evidence))
        if verdict is not None:
            return verdict
        exact = exact_case()
        return ExactPolynomial(exact).value(fixed_states(exact), None, log_evidence) > threshold
    both = with_event(case, event)
    if both is None or threshold == 1:
        return False
    log_both = float(case.circuit.run(Job(Pass.VALUE, both.evidence)).log_value[0])
    error = log_error(log_both) + log_error(log_evidence)
    verdict = _clear_verdict(log_both - log_evidence, threshold, error)
    if verdict is not None:
        return verdict
    exact = exact_case()
    value = ExactPolynomial(exact).value
    numerator = value(fixed_states(replace(exact, observed=both.observed)), None, log_both)
    return numerator > threshold * value(fixed_states(exact), None, log_evidence)


def decide_maximum(
    case: Case, targets: IntArray, best: Best, threshold: Fraction
) -> tuple[Best, bool]:
    """Decide whether some setting of the targets has Pr(setting, e) > p (D-MPE and D-MAP).

    If one has, the setting returned is such a one, even where rounding preferred another.
    """
    _check(case, threshold, conditional=False)
    error = log_error(best.log_value)
    if _clear_verdict(best.log_value, threshold, error):
        return best, True
    if _clear_verdict(best.log_bound, threshold, error) is False:
        return best, False
    value, observed = ExactPolynomial(case).value, fixed_states(case)
    setting = dict(zip(targets.tolist(), best.states.tolist(), strict=True))
    if value(observed | setting, None, best.log_value) > threshold:
        return best, True
    if best.log_bound > best.log_value:
        raise LimitExceeded(
            "the time limit or Ctrl-C came before a decision: the best log-probability is between "
            f"{best.log_value:.9g} and {best.log_bound:.9g}"
        )
    if value(observed, targets, best.log_value) <= threshold:
        return best, False
    for variable in (v for v in setting if v not in observed):
        states = range(case.lowered.graph.sizes[variable])
        observed[variable] = next(
            state
            for state in sorted(states, key=lambda state: state != setting[variable])
            if value(observed | {variable: state}, targets) > threshold
        )
    return best._replace(states=np.array([observed[v] for v in setting], dtype=np.int16)), True


def is_tied(best: Best, threshold: Fraction) -> bool:
    """Return whether a proved maximum is within rounding of a threshold."""
    is_proved = best.log_value == best.log_bound and threshold >= 0
    return (
        is_proved and _clear_verdict(best.log_value, threshold, log_error(best.log_value)) is None
    )


def with_event(case: Case, event: Mapping[str, int]) -> Case | None:
    """Return the case with some more states observed, or None if they contradict it."""
    if any(case.observed.get(name, state) != state for name, state in event.items()):
        return None
    return replace(case, observed={**case.observed, **event})


def fixed_states(case: Case) -> dict[int, int]:
    """Return the observed states by graph variable."""
    return {case.lowered.variables[name]: state for name, state in case.observed.items()}


def _check(case: Case, threshold: Fraction, conditional: bool) -> None:
    is_weight = bool(case.soft) or not len(case.lowered.graph.distributions)
    if threshold < 0 or (threshold > 1 and (conditional or not is_weight)):
        raise InputError("the threshold must be a probability from 0 to 1")


def _clear_verdict(log_value: float, threshold: Fraction, error: float) -> bool | None:
    """Compare, or return None if rounding might have decided. No pass rounds a value to zero."""
    if threshold == 0 or log_value == -math.inf:
        return log_value > -math.inf
    gap = log_value - (math.log(threshold.numerator) - math.log(threshold.denominator))
    return gap > 0 if abs(gap) > error else None
