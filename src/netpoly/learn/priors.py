"""Dirichlet priors, from the ways in which users state them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence, Sized
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.errors import InputError, suggestion

Prior: TypeAlias = float | str | Sequence[Any] | Mapping[Any, Any] | FloatArray
"""A pseudo-count; "bdeu:N"; counts for each table or clause, in order or by name; or one count for
each parameter."""


class Block(NamedTuple):
    """The slots of one table or clause, in the shape in which users see them."""

    name: str
    first: int
    shape: tuple[int, ...]

    @property
    def slots(self) -> slice:
        """Its part of the parameter vector."""
        return slice(self.first, self.first + math.prod(self.shape))


def pseudo_counts(prior: Prior, blocks: Sequence[Block], slots: int) -> FloatArray:
    """Return a pseudo-count for every slot."""
    counts = np.zeros(slots)
    for block, stated in _by_block(prior, blocks):
        try:
            numbers = np.asarray(stated, dtype=np.float64)
            if numbers.size == math.prod(block.shape):
                numbers = numbers.reshape(block.shape)
            counts[block.slots] = np.broadcast_to(numbers, block.shape).ravel()
        except (TypeError, ValueError):
            raise InputError(
                f"the prior of {block.name!r} must be a number, or numbers of shape {block.shape}"
            ) from None
    if not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError("the pseudo-counts of a prior must be finite and not negative")
    return counts


def _by_block(prior: Prior, blocks: Sequence[Block]) -> list[tuple[Block, Any]]:
    if isinstance(prior, str):
        kind, _, number = prior.strip().lower().rpartition(":")
        try:
            count = float(number)
            divided = {"": False, "bdeu": True}[kind]
        except (ValueError, KeyError):
            raise InputError(f"a prior is a number or bdeu:N, not {prior!r}") from None
        return [(block, count / math.prod(block.shape) if divided else count) for block in blocks]
    if isinstance(prior, Mapping):
        named = {block.name: block for block in blocks}
        for name in map(str, prior):
            if name not in named:
                raise InputError(
                    f"the prior names {name!r}, which is not learned{suggestion(name, named)}"
                )
        return [(named[str(name)], stated) for name, stated in prior.items()]
    if not isinstance(prior, Sized):
        return [(block, prior) for block in blocks]
    entries = list(prior)
    if len(entries) == len(blocks):
        return list(zip(blocks, entries, strict=True))
    sizes = [math.prod(block.shape) for block in blocks]
    if len(entries) != sum(sizes):
        raise InputError(
            f"the prior has {len(entries)} entries; expected one for each of the {sum(sizes)} "
            f"parameters, or for each of the {len(blocks)} tables or clauses"
        )
    ends = np.cumsum(sizes).tolist()
    return [
        (b, entries[end - size : end]) for b, size, end in zip(blocks, sizes, ends, strict=True)
    ]
