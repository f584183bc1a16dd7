"""A classifier whose model is a Bayesian network that `discover` finds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from netpoly.api.discovering import discover
from netpoly.api.network import Network
from netpoly.arrays import FloatArray
from netpoly.errors import InputError, held_notes
from netpoly.graph import UNOBSERVED
from netpoly.graph.intervals import intervals_of
from netpoly.learn.structure.constraints import Arcs, read_arcs
from netpoly.learn.structure.fitting import WEIGHTS
from netpoly.learn.structure.scores import SMOOTHING
from netpoly.learn.structure.wishes import Bins, Structure
from netpoly.query.prediction import open_cases
from netpoly.rows import Column
from netpoly.rows.cells import fold, is_missing, spelling_indexes, state_map, text_of
from netpoly.rows.frames import coded_table, column_of
from netpoly.rows.header import variable_name

_TARGET = "class"


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A Bayesian network classifier for numeric, categorical and missing features.

    Numbers are cut into intervals by the class. A category that training did not meet counts as
    missing, and whatever is missing is summed out exactly.

    Args:
        structure: "search", "exact", "tree", "tan" or "naive", as in `netpoly.discover`.
        bins: As `netpoly.discover` takes them by column, or one choice for all numeric columns.
        criterion: The `score` of `netpoly.discover`.
        arc_penalty, require, forbid, max_parents, max_width, hidden, prior: As there. The columns
            of an array, or of a frame with blank or equal names, are called x0, x1 and so on.
            The target is called "class".
        random_state: The seed of the search.
        n_jobs: The number of threads; by default one, and -1 for one on each core.

    Attributes:
        model_: The `Network`.
        discovery_: The `Discovery`, or None if the class or all of the features were constant.
        classes_: The labels, in the order of the columns of `predict_proba`.

    >>> from netpoly.sklearn import Classifier
    >>> labels = ["low", "low", "high", "high"] * 5
    >>> fitted = Classifier().fit([[0.5], [1.5], [7.0], [9.0]] * 5, labels)
    >>> fitted.predict([[2.0], [8.5]]).tolist(), fitted.model_.states("x0")
    (['low', 'high'], ('(-inf, 4]', '(4, inf)'))
    """

    def __init__(
        self,
        structure: Structure = "search",
        *,
        bins: Bins | Mapping[str, Bins] = "auto",
        criterion: str = "bic",
        arc_penalty: float | None = None,
        require: Arcs = (),
        forbid: Arcs = (),
        max_parents: int | None = None,
        max_width: int | None = None,
        hidden: Any = None,
        prior: float | str = SMOOTHING,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.structure, self.bins, self.criterion = structure, bins, criterion
        self.arc_penalty, self.require, self.forbid = arc_penalty, require, forbid
        self.max_parents, self.max_width, self.hidden = max_parents, max_width, hidden
        self.prior, self.random_state, self.n_jobs = prior, random_state, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # noqa: N803
        """Learn the intervals, the arcs and the tables. A weight is a number of cases."""
        features = self._features(X, reset=True)
        if y is None:
            raise ValueError("Classifier requires y to be passed, but the target y is None")
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(X, y)
        check_classification_targets(y)
        weights = _checked_weights(sample_weight, len(y))
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._target = _TARGET
        while fold(self._target) in map(fold, features):
            self._target += "_"
        self._labels = _state_names(self.classes_)
        varying = {x: cells for x, cells in features.items() if _varies(cells, weights)}
        shares = np.bincount(codes, weights)
        if not varying or np.count_nonzero(shares) < 2:
            self.discovery_ = None
            self.model_ = Network().add(self._target, self._labels, shares / shares.sum())
            return self
        columns = {**varying, self._target: Column(self._labels, codes), WEIGHTS: weights}
        with _as_estimator():
            options = self._options(varying, set(map(fold, features)) - set(map(fold, varying)))
            self.discovery_ = discover(
                coded_table(columns), self._target, weights=WEIGHTS, **options
            )
        self.model_ = self.discovery_.model
        return self

    def _options(self, features: Mapping[str, Any], constant: set[str]) -> dict[str, Any]:
        """Return the options, less those for constant features, which a fold may have."""

        def arcs(given: Arcs, what: str) -> list[tuple[str, str]]:
            return [arc for arc in read_arcs(given, what) if constant.isdisjoint(map(fold, arc))]

        stated = self.bins if isinstance(self.bins, Mapping) else {}
        by_name = {name: own for name, own in stated.items() if fold(str(name)) not in constant}
        usual = "auto" if isinstance(self.bins, Mapping) else self.bins
        bins = {name: usual for name, cells in features.items() if isinstance(cells, np.ndarray)}
        seed = self.random_state
        shared = ("structure", "arc_penalty", "max_parents", "max_width", "hidden", "prior")
        return {name: getattr(self, name) for name in shared} | {
            "require": arcs(self.require, "require"),
            "forbid": arcs(self.forbid, "forbid"),
            "score": self.criterion,
            "bins": {**bins, **by_name, self._target: "none"},
            "seed": seed if isinstance(seed, int) else check_random_state(seed).randint(2**31 - 1),
            "threads": None if (self.n_jobs or 1) < 0 else self.n_jobs or 1,
        }

    def predict_proba(self, X: Any) -> FloatArray:  # noqa: N803
        """Return the posterior of each of `classes_` in each row."""
        check_is_fitted(self)
        features, known = self._features(X, reset=False), self.model_.domains or {}
        rows = len(next(iter(features.values())))
        columns = {x: _as_states(cells, known[x]) for x, cells in features.items() if x in known}
        columns[self._target] = Column((), np.full(rows, -1))  # which gives the table its length
        with _as_estimator():
            table = open_cases(
                self.model_.source, coded_table(columns), self._target, "missing", ()
            )
            posteriors = self.model_.infer_many(table, self._target)
        probabilities = np.zeros((rows, len(self.classes_)))
        places = [self._labels.index(state) for state in posteriors.states[self._target]]
        probabilities[:, places] = posteriors[self._target]
        if np.isnan(probabilities).any():
            raise ValueError("a row is impossible in the fitted network; use a prior above 0")
        return probabilities

    def predict_log_proba(self, X: Any) -> FloatArray:  # noqa: N803
        """Return the logarithms of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Any:  # noqa: N803
        """Return the likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _features(self, table: Any, *, reset: bool) -> dict[str, Any]:
        """Return each column by name: an array if it is numeric, and else a series or a list."""
        is_frame = hasattr(table, "columns") and hasattr(table, "dtypes") and 0 not in table.shape
        lenient = {"dtype": None, "ensure_all_finite": "allow-nan"}
        table = validate_data(self, table, reset=reset, skip_check_array=is_frame, **lenient)
        names = list(map(variable_name, getattr(self, "feature_names_in_", ())))
        if len(set(names) - {""}) < self.n_features_in_:
            names = [f"x{place}" for place in range(self.n_features_in_)]
        by_place = getattr(table, "iloc", table)
        return {name: _typed(by_place[:, place]) for place, name in enumerate(names)}


def _typed(cells: Any) -> Any:
    """Return a column of numbers as an array, and any other as a series or a list."""
    if "cat" in str(cells.dtype).lower() or "enum" in str(cells.dtype).lower():
        return cells
    values = np.asarray(cells)
    if values.dtype.kind in "iuf":
        return values
    listed = values.tolist()
    if values.dtype.kind == "O" and not any(isinstance(cell, str | bool) for cell in listed):
        with suppress(TypeError, ValueError):
            return np.array([text_of(cell) or "nan" for cell in listed], dtype=np.float64)
    return listed


def _varies(cells: Any, weights: FloatArray) -> bool:
    return len(set(column_of(cells).take(np.flatnonzero(weights)).used()) - {""}) > 1


def _as_states(cells: Any, states: tuple[str, ...]) -> Any:
    """Find the interval of each number here: a feature is never the index of a state."""
    if intervals_of(states):
        texts, codes = column_of(cells)
        held = np.maximum(state_map(texts, states).states, UNOBSERVED)
        return Column(states, held[codes + np.int64(1)])
    return cells


def _state_names(classes: Any) -> tuple[str, ...]:
    """Return a name for each class: its label, unless a table would not read all those back."""
    names = tuple(map(text_of, classes.tolist()))
    are_plain = all(
        name == name.strip() and name.isascii() and not is_missing(name) for name in names
    )
    are_plain = are_plain and all(
        len(index) in (0, len(names)) for index in spelling_indexes(names)[:3]
    )
    return names if are_plain else tuple(f"c{number}" for number in range(len(names)))


def _checked_weights(given: Any, rows: int) -> FloatArray:
    if given is None or np.isscalar(given):
        given = np.full(rows, 1.0 if given is None else given)
    weights: FloatArray = check_array(
        given, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,) or (weights < 0).any():
        raise ValueError(f"sample_weight must be {rows} numbers, none of them negative")
    if not weights.any():
        raise ValueError("sample_weight must not be all zero")
    return weights


@contextmanager
def _as_estimator() -> Iterator[None]:
    """Raise what scikit-learn expects. Notes are kept in `discovery_`, and not said."""
    with held_notes():
        try:
            yield
        except InputError as error:
            raise ValueError(str(error)) from error
