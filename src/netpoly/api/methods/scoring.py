"""What `Model.score` does when it is given a target or folds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from netpoly.errors import InputError
from netpoly.learn.data.tables import column_notes, open_examples, row_weights
from netpoly.learn.results import Score
from netpoly.learn.validation import Trial, folds
from netpoly.query.batch import require_decided
from netpoly.query.case import Inquiry
from netpoly.query.prediction import note_unknown, reading

if TYPE_CHECKING:
    from netpoly.api.arguments import Lesson
    from netpoly.api.methods.core import Core
    from netpoly.learn.parameters.priors import Prior
    from netpoly.learn.results import Fit


def score_rows(
    model: Core,
    refit: Callable[..., Fit[Any]],
    lesson: Lesson,
    target: str | None,
    unknown: str,
    cv: int | None,
    prior: Prior | None,
    seed: int,
) -> Score:
    """Score a model's predictions for a table, or those of its refits in `cv` folds."""
    lesson.require_plain()
    asked = () if target is None else (model.source.resolve(str(target)),)
    table = open_examples(
        lesson.data, model.source.vocabulary(), lesson.weights, reading=reading(unknown)
    )
    inquiry = model._for_rows(Inquiry(asked), table)
    case, trial = model._put(inquiry), Trial(target, table.position)
    if set(asked) & set(case.lowered.unset):
        raise InputError(f"{target!r} is a decision, which is chosen and cannot be predicted")
    batch = table.read(case.lowered)
    require_decided(case, table, batch.evidence)
    codes, counts = batch.evidence.states, row_weights(batch)
    if not counts.any():
        raise InputError("there are no examples: the data has no rows, or none with a weight")
    notes = column_notes(table, ())
    note_unknown(table)
    if cv is None:
        trial.add(case, codes, counts, np.arange(len(codes)))
        return replace(trial.score(), notes=notes)
    from netpoly.learn.structure.fitting import table_of
    from netpoly.learn.structure.sample import Sample
    from netpoly.learn.structure.scores import SMOOTHING

    sample = Sample(table.names, tuple(map(case.lowered.states, case.columns)), codes.T, counts)
    classes = codes[:, [name in case.query for name in case.columns]].sum(axis=1, dtype=np.int16)
    for taught, tested in folds(classes, cv, seed):
        rows, column = table_of(sample.take(taught))
        fit = refit(rows, prior=SMOOTHING if prior is None else prior, seed=seed, weights=column)
        if fit.interrupted:
            raise KeyboardInterrupt
        trial.add(fit.model._put(inquiry), codes[tested], counts[tested], tested)
    return replace(trial.score(folds=cv), notes=notes)
