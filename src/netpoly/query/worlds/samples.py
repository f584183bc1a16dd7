"""Exact samples of a program that need no lowering: the worlds that its evidence keeps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from netpoly import costs
from netpoly.arrays import StateArray
from netpoly.progress import Progress
from netpoly.query.case import Case
from netpoly.query.worlds.sampler import Worlds, WorldSampler, count, truths

_CHUNK_CELLS = 2**22


def kept_worlds(
    case: Case, names: Sequence[str], rows: int, seed: int
) -> Iterator[StateArray] | None:
    """Return chunks of states by row and name, or None to leave them to a graph.

    That is for rare evidence, and for cycles through negation, which lowering checks in all worlds.
    """
    sampler = WorldSampler(case, names, seed)
    if sampler.has_negative_cycle or sampler.log_scale == -np.inf:
        return None
    blocks = sampler.blocks(rows / sampler.size + 1)
    first = next(blocks)
    if count(first.kept) < costs.LEAST_KEPT_SHARE * sampler.size:
        return None
    return _chunks(chain([first], blocks), rows, case.circuits.settings.progress)


def _chunks(blocks: Iterator[Worlds], rows: int, progress: Progress) -> Iterator[StateArray]:
    done, gathered, pieces = 0, 0, []
    for kept, held, _ in blocks:
        pieces.append(truths(~held).compress(truths(kept), axis=1))
        gathered += pieces[-1].shape[1]
        if done + gathered >= rows or gathered * len(held) >= _CHUNK_CELLS:
            progress("sampling", done, rows)
            yield np.concatenate(pieces, axis=1, dtype=np.int16).T[: rows - done]
            done, gathered, pieces = done + gathered, 0, []
            if done >= rows:
                return
