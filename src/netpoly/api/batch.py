"""A model's methods for whole tables of cases."""

from __future__ import annotations

from netpoly.api.base import ModelBase


class Batch(ModelBase):
    """Methods for whole tables of cases."""
