"""From a raw table to a fitted network: the steps in order, and the same inside each fold."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netpoly.learn.options import Options, Outcome
from netpoly.learn.results import Score
from netpoly.learn.structure.fitting import Fitter
from netpoly.learn.structure.missing import Found, find_graph
from netpoly.learn.structure.sample import Sample
from netpoly.learn.structure.search import Searcher
from netpoly.learn.structure.survey import Survey
from netpoly.learn.structure.wishes import Wishes
from netpoly.learn.validation import Trial, folds
from netpoly.progress import silent
from netpoly.query.case import Circuits, Inquiry
from netpoly.settings import Settings

_ENOUGH = 1e-5  # nats per example that the last EM may leave


class Learned(NamedTuple):
    """A graph, what found it, and the parameters that fit it."""

    found: Found
    searcher: Searcher
    fitter: Fitter
    outcome: Outcome


def learn(sample: Sample, wishes: Wishes, settings: Settings) -> Learned:
    """Find a graph, with hidden variables if they are wished for, and fit it."""
    rng, searcher = np.random.default_rng([wishes.seed, 0]), Searcher.of(sample, wishes, settings)
    found = find_graph(sample, searcher, rng)
    if wishes.hidden:
        from netpoly.learn.structure.hidden import with_hidden_variables

        found, searcher = with_hidden_variables(found, searcher, rng)
    fitter = Fitter(found.network(), found.sample, settings)
    outcome = fitter.fit(wishes.prior, Options("em", seed=wishes.seed, tol=_ENOUGH))
    return Learned(found, searcher, fitter, outcome)


def cross_validated(survey: Survey, count: int, settings: Settings) -> Score:
    """Score each fold's rows by bins, a graph and tables that were learned without them."""
    survey, wishes = survey.with_target_cut(), survey.wishes
    quiet, trial = replace(settings, progress=silent), Trial(wishes.target)
    asked = () if wishes.target is None else (wishes.target,)
    for done, (taught, tested) in enumerate(folds(survey.classes(), count, wishes.seed)):
        settings.progress("folds", done, count)
        sample = survey.sample(taught)
        learned = learn(sample.take(taught), wishes, quiet)
        if learned.outcome.interrupted:
            raise KeyboardInterrupt
        network = learned.fitter.network.with_parameters(learned.outcome.values)
        case = Inquiry(asked, columns=sample.names).put(network, Circuits(quiet))
        trial.add(case, sample.codes.T[tested], sample.weights[tested], tested)
    return trial.score(folds=count)
