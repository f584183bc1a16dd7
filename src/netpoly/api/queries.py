"""A model's methods for questions about one case."""

from __future__ import annotations

from netpoly.api.base import Findings, Likelihoods, ModelBase, Query
from netpoly.query.posterior import Posterior, posterior


class Queries(ModelBase):
    """Questions about one case."""

    def infer(
        self,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
    ) -> Posterior:
        """Return exact posterior marginals and the log-probability of the evidence."""
        return posterior(self.case(query, evidence, soft, do))
