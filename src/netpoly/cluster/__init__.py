"""Inference, scoring and learning over partitions, on dask.distributed."""

from __future__ import annotations

from typing import Any, TypeAlias

Scheduler: TypeAlias = Any
"""A `dask.distributed.Client`, or the address of a scheduler."""
