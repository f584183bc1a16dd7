"""Evidence as people type it on a command line or save it in a file."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Mapping, Sequence
from typing import TypedDict

from netpoly.errors import InputError, LimitExceeded, suggestion
from netpoly.graph.intervals import NUMBER, intervals_of
from netpoly.graph.states import state_index

Known = Mapping[str, Sequence[str]] | None
"""A model's `domains`."""

_TRUTH = re.compile(r"(.+?)\s*=\s*(true|false)", re.IGNORECASE | re.DOTALL)


class Given(TypedDict):
    """The keywords that every query method takes: `model.infer(query, **given)`."""

    evidence: list[tuple[str, object]]
    soft: dict[str, list[float]]
    do: list[tuple[str, object]]


def split_observation(text: str, known: Known) -> tuple[str, object]:
    """Return the name and state of `X=x`, or the name and all the other states of `X!=x`."""
    name, state = split_finding(text, known)
    denied = _without_mark(name)
    if known is None:
        # A goal may end in a cut, but then a comma or the like stands before it.
        is_denial = denied != name and (denied[-1:].isalnum() or denied.endswith((")", "'", "_")))
        return (denied, "false" if state == "true" else "true") if is_denial else (name, state)
    if denied == name or name in known:
        return name, state
    if denied not in known:
        return denied, state  # for the model to refuse, with the nearest name
    states = list(known[denied])
    del states[state_index(denied, states, state)]
    return denied, states


def split_finding(text: str, known: Known) -> tuple[str, str]:
    """Return the name and state of `X=x`, where either may hold a `=` of its own."""
    text = text.strip()
    if known is None:
        truth = _TRUTH.fullmatch(text)
        return (truth[1], truth[2].lower()) if truth else (text, "true")
    splits = [(text[: m.start()].strip(), text[m.end() :].strip()) for m in re.finditer("=", text)]
    named = [(name, state) for name, state in splits if name in known]
    whole = [(name, state) for name, state in named if state in known[name]]
    denials = [split for split in splits if _without_mark(split[0]) in known]
    if len(whole) > 1:
        readings = " or ".join(f"state {state!r} of {name!r}" for name, state in whole)
        raise InputError(f"{text!r} may mean {readings}; give it in a JSON evidence file")
    if text in known and not whole:
        raise InputError(f"{text!r} needs a state, as in {text}={known[text][0]}")
    if not splits:
        raise InputError(f"expected VARIABLE=STATE, not {text!r}{suggestion(text, known)}")
    name, state = (whole or named or denials or splits)[0]
    return name, _amount_read(state, known.get(name) or known.get(_without_mark(name), ()))


def _amount_read(text: str, states: Sequence[str]) -> str:
    """Return the interval that holds an amount such as `$701.72`, as in a table; else the text."""
    if text in states or NUMBER.fullmatch(text) or not intervals_of(tuple(states)):
        return text
    from netpoly.rows.cells import match_state

    return states[index] if (index := match_state(text, states)) >= 0 else text


def _without_mark(name: str) -> str:
    return name.removesuffix("!").rstrip()


def split_query(text: str, known: Known) -> tuple[str, str | None]:
    """Return the name in a query that is written `X` or `X=x`, and its state or None."""
    is_name = not _TRUTH.fullmatch(text.strip()) if known is None else text in known
    if is_name or "=" not in text:
        return text, None
    name, state = split_finding(text, known)
    if known is not None and name in known:
        state_index(name, known[name], state)
    return name, state


def read_likelihoods(texts: Sequence[str]) -> dict[str, list[float]]:
    """Return the soft evidence of some texts `X=l1,l2`."""
    likelihoods: dict[str, list[float]] = {}
    for text in texts:
        name, _, numbers = (part.strip() for part in text.rpartition("="))
        try:
            weights = [float(number) for number in numbers.split(",")]
        except ValueError:
            name = ""
        if not name:
            raise InputError(f"--soft takes a name and numbers, as in X=0.8,0.2; got {text!r}")
        earlier = likelihoods.get(name, [1.0] * len(weights))
        if len(earlier) != len(weights):
            raise InputError(
                f"--soft gives {name!r} both {len(earlier)} and {len(weights)} numbers"
            )
        likelihoods[name] = [_both(name, *pair) for pair in zip(earlier, weights, strict=True)]
    return likelihoods


def _both(name: str, first: float, second: float) -> float:
    """Multiply independent reports. A negative number is kept, for the query to refuse."""
    if min(first, second) < 0:
        return min(first, second)
    product = first * second
    is_ordinary = all(0 < factor < math.inf and factor != 1 for factor in (first, second))
    if is_ordinary and not sys.float_info.min <= product < math.inf:
        raise LimitExceeded(
            f"the product of the --soft reports on {name!r} is past the limit of floating point, "
            "1e-308 to 1e308; combine them into one"
        )
    return product
