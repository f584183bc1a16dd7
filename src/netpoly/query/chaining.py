"""A belief passed through a run of steps, each a matrix and then a likelihood for every state.

Beliefs come and go as logarithms, so a state that has become ever so unlikely can still come back.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray, IntArray

_FAINT = 1e-280  # a sum above this has lost nothing to underflow
_STEPS_A_SCALING = 4
_FEW_STATES = 16  # up to here, a product is quicker in logarithms than scaling it is


class Moves(NamedTuple):
    """Some steps. Only a single one may hand on more states than it is handed.

    Attributes:
        log_matrices: By kind, by what is handed in, and by what is handed on.
        kinds: The matrix of each step.
        log_likelihoods: By step, and by what is handed on.
    """

    log_matrices: FloatArray
    kinds: IntArray
    log_likelihoods: FloatArray

    def forward(self, log_belief: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the log belief after each step, and the log-evidence that the step adds."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._scaled(log_belief) or self._in_logs(log_belief)

    def backward(self, log_future: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the log likelihood of all later steps after each step, and before the first.

        Each is up to a constant. A state that its own step rules out has none.
        """
        matrices, own = self.log_matrices.transpose(0, 2, 1), self.log_likelihoods
        earlier = shifted(np.zeros(matrices.shape[2]), own)
        found, _ = Moves(matrices, self.kinds[::-1], earlier[::-1]).forward(log_future + own[-1])
        futures = shifted(log_future + own[-1], found)[::-1]
        return futures - np.where(own > -np.inf, own, 0.0), found[-1]

    def _scaled(self, logs: FloatArray) -> tuple[FloatArray, FloatArray] | None:
        """Work in plain numbers, and return None if some state may have been lost by that."""
        matrices, matrix_tops = plain(self.log_matrices.reshape(len(self.log_matrices), -1))
        by_kind = list(matrices.reshape(self.log_matrices.shape))
        found, tops = plain(self.log_likelihoods)
        belief, first_top = plain(logs)
        for step, (row, kind) in enumerate(zip(found, self.kinds.tolist(), strict=True), 1):
            row *= belief.dot(by_kind[kind])
            belief = row if step % _STEPS_A_SCALING else row / row.sum()
        if not found.min() > _FAINT:
            leads = (self.log_matrices > -np.inf).any(axis=0).astype(np.float64)
            reached = shifted(logs > -np.inf, found > 0) @ leads > 0
            if (reached & (self.log_likelihoods > -np.inf) & ~(found > _FAINT)).any():
                return None
        sums = found.sum(axis=1)
        gains = np.diff(log_sums := np.log(sums), prepend=-first_top)
        gains[_STEPS_A_SCALING::_STEPS_A_SCALING] = log_sums[_STEPS_A_SCALING::_STEPS_A_SCALING]
        found /= sums[:, None]
        return np.log(found, out=found), gains + tops + matrix_tops[self.kinds]

    def _in_logs(self, logs: FloatArray) -> tuple[FloatArray, FloatArray]:
        found, gains = self.log_likelihoods.copy(), np.empty(len(self.kinds))
        matrices, tops = plain(self.log_matrices)
        for step, kind in enumerate(self.kinds.tolist()):
            moved = _product(logs, self.log_matrices[kind], matrices[kind], tops[kind])
            logs = found[step]
            logs += moved
            gains[step] = np.logaddexp.reduce(logs)
            logs -= gains[step]
        return found, gains


def _product(
    logs: FloatArray, log_matrix: FloatArray, matrix: FloatArray, tops: FloatArray
) -> FloatArray:
    """Return log(exp(logs) @ exp(log_matrix)). Sums that may have underflowed are made in logs."""
    if len(logs) <= _FEW_STATES:
        found: FloatArray = np.logaddexp.reduce(logs[:, None] + log_matrix)
        return found
    weights, top = plain(logs + tops)
    sums = weights @ matrix
    found = np.log(sums)
    found += top
    if (faint := sums < _FAINT).any():
        terms, term_tops = plain(log_matrix.T[faint] + logs)
        found[faint] = np.log(terms.sum(axis=1)) + term_tops
    return found


def plain(logs: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return numbers whose largest along the last axis is 1, and the logarithms of their scales."""
    tops = logs.max(axis=-1)
    numbers = np.subtract(logs, np.where(tops > -np.inf, tops, 0.0)[..., None], order="C")
    return np.exp(numbers, out=numbers), tops


def shifted(first: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return what comes before each of some rows."""
    return np.vstack([first, rows[:-1]]) if len(rows) > 1 else first[None]
