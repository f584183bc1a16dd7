"""A model's methods for learning and scoring."""

from __future__ import annotations

from netpoly.api.base import ModelBase


class Learning(ModelBase):
    """Methods for learning and scoring."""
