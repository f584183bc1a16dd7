"""Fitting a model to examples, and scoring it on them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from netpoly.api.arguments import Lesson, goals_of
from netpoly.api.methods.core import Core
from netpoly.errors import InputError, warn
from netpoly.files import using_charset

if TYPE_CHECKING:
    from netpoly.api.arguments import Data, Folds
    from netpoly.arrays import FloatArray
    from netpoly.cluster import Scheduler
    from netpoly.learn.options import Init, Method, Objective
    from netpoly.learn.parameters.priors import Prior
    from netpoly.learn.results import Fit, Score
    from netpoly.learn.run import Run
    from netpoly.learn.task import LearningTask
    from netpoly.query.prediction import Unknown


class Learning(Core):
    """The methods of a `Model` that take examples, and the hooks that they need."""

    def fit(
        self,
        data: Data | None = None,
        method: Method = "auto",
        *,
        init: Init = "model",
        restarts: int | None = None,
        prior: Prior = 0,
        fixed: str | Iterable[object] = (),
        seed: int = 0,
        max_iter: int = 500,
        tol: float | None = None,
        polish: bool = True,
        early_stop: bool = False,
        weights: str | None = None,
        sequence: str | None = None,
        folds: Folds = None,
        objective: Objective = "auto",
        client: Scheduler | None = None,
        charset: str | None = None,
    ) -> Fit[Self]:
        """Learn the parameters from examples. This model is unchanged; `fit.model` is the new one.

        Ctrl-C ends the search early and returns the best model so far.

        Args:
            data: A table (a frame, a list of dicts or a path), or for a program also an evidence
                file or mega-examples; None if those are in the program's own file.
            method: "em"; "ib", the Information Bottleneck on the circuit; "rib", its approximate
                form for programs, which needs no circuit; or "auto": "em" from the model's own
                numbers, but "ib" if something is hidden and there are none to keep.
            init: "model" or "random": where the first start is. Further ones are random.
            restarts: The number of starts; by default 1, or 4 for "ib".
            prior: A pseudo-count for every outcome; "bdeu:N"; "model:N", which is worth N examples
                of the model's own distribution; counts by variable, in a mapping; or a sequence
                of one for each parameter, in the order of `fit.to_frame()`.
            fixed: The variables whose tables stay as they are or, in a program, the predicates
                or heads whose probabilities do.
            seed: Fixes the random starts.
            max_iter: The most passes of exact EM in one start.
            tol: EM stops when about this much is left to gain, in nats per example; by default,
                when little is left in total. With 0, it makes `max_iter` passes of plain EM.
            polish: Whether "rib" ends with exact EM.
            early_stop: Whether "rib" stops once the information is near its bound.
            weights: The column that holds each row's weight.
            sequence: For a dynamic network, the column that names the sequence of which each row
                is the next step.
            folds: The folds of mega-examples to use; by default all.
            objective: "joint", "atoms" (mega-examples only) or "auto".
            client: A Dask client, or a scheduler's address, whose workers keep the rows.
            charset: The encoding of a file that is not Unicode.

        Returns:
            A `Fit`, with the learned `model`, its `log_likelihood` and the `trace` of the search.

        Raises:
            InputError: An option or the data is wrong, or the model has nothing to learn.
            ImpossibleEvidence: An example has probability 0 under the starting numbers.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> fit = Program("t(_)::rain.").fit([{"rain": True}] + [{"rain": False}] * 3)
        >>> round(fit.model.infer("rain")["rain"]["true"], 3)
        0.25
        """
        from netpoly.learn.options import Options
        from netpoly.learn.results import Fit

        options = Options(method, init, restarts, seed, max_iter, tol, polish, early_stop)
        with using_charset(charset):
            task = self._task(
                Lesson(data, weights, folds, objective, True, goals_of(fixed) or (), sequence)
            )
            run = self._run(task, client)
            outcome = run.learn(options, prior)
        fit = Fit(task, run.summary(), outcome, run.weight, partial(self._learned, task))
        warn(*fit.notes)
        return fit

    def score(
        self,
        data: Data | None = None,
        *,
        weights: str | None = None,
        sequence: str | None = None,
        folds: Folds = None,
        objective: Objective = "auto",
        client: Scheduler | None = None,
        charset: str | None = None,
        target: str | None = None,
        unknown: Unknown = "error",
        cv: int | None = None,
        prior: Prior | None = None,
        seed: int = 0,
    ) -> Score:
        """Measure how well the model explains some examples, or predicts a target.

        Args:
            data, weights, sequence, folds, objective, client, charset: As in `fit`.
            target: A variable to predict in each row of a table, from the other columns.
            unknown: As in `predict`.
            cv: Learn the tables again in each of so many folds, and score the rows left out. The
                arcs and states stay; `netpoly.discover(cv=)` learns those in each fold too.
            prior, seed: For those folds, as in `fit`. The prior is by default 0.5.

        Returns:
            A `Score`, with the `log_likelihood`; given a target, `accuracy`, `log_loss` and
            `confusion`; and for mega-examples, `auc_roc` and `auc_pr`.

        Raises:
            InputError: An option or the data is wrong.
            ImpossibleEvidence: A row has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> round(model.score([{"wet": True}, {"wet": False}]).log_likelihood, 3)
        -1.427
        """
        if prior is not None and cv is None:
            raise InputError("a prior is for the tables that cv learns again; give cv too")
        with using_charset(charset):
            lesson = Lesson(data, weights, folds, objective, False, sequence=sequence)
            if target is None and cv is None and unknown == "error":
                score = self._run(self._task(lesson), client).score()
            elif client is not None or sequence is not None:
                raise InputError(
                    "a target or folds are for plain rows, with no scheduler or sequence"
                )
            else:
                from netpoly.api.methods.scoring import score_rows

                score = score_rows(self, self.fit, lesson, target, unknown, cv, prior, seed)
        warn(*score.notes)
        total = score.examples * self._log_partition()
        return replace(score, log_likelihood=score.log_likelihood - total)

    def _run(self, task: LearningTask, client: Scheduler | None) -> Run:
        from netpoly.learn.run import Run

        if client is None:
            return Run(task, self.settings)
        from netpoly.cluster.learning import distributed_examples

        return Run(task, self.settings, partial(distributed_examples, client))

    def _log_partition(self) -> float:
        """Return the log of the total weight of the worlds."""
        return 0.0

    @abstractmethod
    def _task(self, lesson: Lesson) -> LearningTask:
        """Return the model together with examples, to learn from or to score."""

    @abstractmethod
    def _learned(self, task: Any, values: FloatArray) -> Self:
        """Return the model with the values that were found for a task of its own."""
