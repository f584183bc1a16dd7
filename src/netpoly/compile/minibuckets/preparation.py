"""Compiles the kernels of mini-buckets now, rather than when a job first needs them."""

from __future__ import annotations

import numpy as np

from netpoly.arrays import int_array
from netpoly.compile.minibuckets.bound import BucketBound
from netpoly.compile.minibuckets.partition import Buckets, Partition
from netpoly.compile.minibuckets.sampler import Sampler
from netpoly.graph import ONE, Table
from netpoly.graph.tables import Tables


def prepare_bucket_kernels() -> None:
    """Draw the one variable of a tiny model."""
    tables = Tables.pack(int_array([2]), [Table((0,), np.full(2, ONE))], np.arange(2.0))
    bound = BucketBound(Partition(Buckets(tables, int_array([0]), barren=1), 1), np.zeros(2))
    Sampler(bound, 1, False, np.random.default_rng(0)).draw()
