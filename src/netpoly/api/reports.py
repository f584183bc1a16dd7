"""A model's methods for pages and notebook display."""

from __future__ import annotations

from netpoly.api.base import ModelBase


class Reports(ModelBase):
    """Methods for pages and notebook display."""
