"""A question's marginals on one graph or, where that is far cheaper, on several.

Queries of a program that share choices but little else, such as paths to several targets, have a
joint distribution that costs far more than their marginals.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from netpoly.arrays import FloatArray, offsets_of
from netpoly.circuit import Job, Pass
from netpoly.costs import EASY_WORK, MOST_QUARTERED, WORK_PER_GRAPH
from netpoly.errors import LimitExceeded
from netpoly.query.case import Case

Shared = TypeVar("Shared")


def side_by_side(
    case: Case, answer: Callable[[Case], tuple[Shared, FloatArray]]
) -> tuple[Shared, FloatArray]:
    """Answer each part of a case, and join the answers as if it had been answered whole.

    Args:
        answer: Returns what is the same for every part, such as the log-evidence, and an array
            with the states of the part's query along its last axis.
    """
    case = _apart(case)
    if _is_whole(case):
        return answer(case)
    blocks: dict[str, FloatArray] = {}
    for part in parts(case):
        shared, values = answer(part)
        ends = offsets_of(part.lowered.graph.sizes[part.variables(part.query)])[1:-1]
        blocks.update(zip(part.query, np.split(values, ends, axis=-1), strict=True))
    return shared, np.concatenate([blocks[name] for name in case.query], axis=-1)


def parts(case: Case) -> Iterator[Case]:
    """Yield cases with the same evidence whose queries make up this one's: often just itself.

    Each is made when it is reached, and the graph of the whole only if it may serve.

    Raises:
        LimitExceeded: Judging by the parts so far, all of them need more than `max_work`.
    """
    case = _apart(case)
    lowered, known = case.lowered, case.circuits.splits
    if _is_whole(case):
        yield case
    elif lowered in known:
        yield from map(case.about, known[lowered])
    else:
        queries, done, least, spent = [], 0, 0.0, 0.0
        for group in lowered.query_groups(case.query):
            for part in _affordable(case.about(group)):
                queries.append(part.query)
                if part.lowered is not lowered:  # another route may beat tables, but is not free
                    done += len(part.query)
                    least += part.lowered.lowering_work + min(_work(part), EASY_WORK)
                    _require_work(case, len(case.query) / done, len(queries), least)
                yield _after(part, spent)
                spent += part.lowered.spent_work
        known[lowered] = queries


def work_of_whole(case: Case) -> float:
    """Return what tables take for a query that would be split by that figure, and else 0.

    Raises:
        LimitExceeded: A query that stays together cannot be lowered.
    """
    case = _apart(case)
    if case.lowered in case.circuits.splits:
        return 0.0
    if _is_whole(case):
        case.circuits.of(case.lowered)
        return 0.0
    return _work(case) if len(case.lowered.query_groups(case.query)) == 1 else 0.0


def work_as_one(case: Case) -> float:
    """Return what tables take for a query that cannot be split, and else 0."""
    return _work(_apart(case)) if len(case.query) == 1 else 0.0


def _require_work(case: Case, factor: float, graphs: int, work: float) -> None:
    most = case.circuits.settings.max_work
    if factor * work > max(most, EASY_WORK):
        raise LimitExceeded(
            f"over the work limit of {most:.1e}: the {len(case.query):,} queries are too costly to "
            f"answer together, and apart they need about {round(factor * graphs):,} graphs and "
            f"{factor * work:.1e} multiply-adds; ask for fewer"
        )


def _apart(case: Case) -> Case:
    """With no evidence, a graph need not keep how the names depend on each other."""
    if case.observed or case.soft or case.columns:
        return case
    lowered = case.lowered.apart()
    return case if lowered is case.lowered else replace(case, lowered=lowered)


def _is_whole(case: Case) -> bool:
    """Return whether it is known, without weighing any plan, that one graph serves."""
    if len(case.query) < 2 or not case.lowered.is_separable:
        return True
    return len(case.circuits.splits.get(case.lowered, ())) == 1


def _affordable(case: Case) -> Iterator[Case]:
    """Split a query while its plan costs more than a graph for each name would."""
    names = case.query
    share = _work(case) / len(names) if len(names) > 1 else 0.0
    # Every part repeats the evidence. A table also repeats it for each row, so try a real part.
    sample = names[len(names) // 2 :][:1] if case.columns else []
    if is_costly := share > WORK_PER_GRAPH and not case.lowered.evidence_needs(names):
        is_costly = share > _work(trial := case.about(sample))
        case = _after(case, trial.lowered.spent_work)
    if is_costly:
        case = _after(case, case.lowered.spent_work)
        size = _part_size(len(names)) if case.observed or case.columns else 1
        for start in range(0, len(names), size):
            yield from _affordable(case.about(names[start : start + size]))
    else:
        yield case


def _after(case: Case, work: float) -> Case:
    return replace(case, spent=case.spent + work) if work else case


def _part_size(names: int) -> int:
    """Each part repeats the evidence, but each round of splitting lowers everything again."""
    return max(math.isqrt(names), min(math.ceil(names / 4), MOST_QUARTERED // 4))


def _work(case: Case) -> float:
    targets = case.variables(dict.fromkeys([*case.query, *case.columns]))
    kind = Pass.MARGINALS if len(targets) else Pass.VALUE
    return case.circuit.work(Job(kind, case.evidence, targets))
