"""Finding the equal rows of a table of states."""

from __future__ import annotations

import numpy as np

from netpoly.arrays import IntArray, StateArray
from netpoly.graph.evidence import UNOBSERVED

_MOST_CODES = 2**62


def merge_rows(states: StateArray) -> tuple[IntArray, IntArray]:
    """Return one row of each kind, and for every row the number of its kind.

    Each row is read as one integer with a digit a column, which sorts far faster than the row
    itself. Before the integers would overflow they are replaced by their ranks.
    """
    codes = np.zeros(len(states), dtype=np.int64)
    bound = 1
    for column, top in zip(states.T, states.max(axis=0, initial=0).tolist(), strict=True):
        base = top - UNOBSERVED + 1
        if bound * base > _MOST_CODES:
            distinct, codes = np.unique(codes, return_inverse=True)
            bound = len(distinct)
            if bound == len(states):
                break
        codes *= base
        codes += column
        bound *= base
    distinct, kinds = np.unique(codes, return_inverse=True)
    members = np.empty(len(distinct), dtype=np.int64)
    members[kinds] = np.arange(len(states))
    return members, kinds
