"""The best world, setting or policy."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING

from netpoly.anytime import Clock
from netpoly.api import arguments
from netpoly.api.arguments import Findings, Likelihoods, Query
from netpoly.api.methods.core import Core

if TYPE_CHECKING:
    from netpoly.api.arguments import Threshold
    from netpoly.query.decisions.strategy import Strategy
    from netpoly.query.explanation import Explanation, MaxMarginals, Via


class Maximizing(Core):
    """The methods of a `Model` that find a best world, setting or policy."""

    def mpe(
        self,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        query: Query = None,
        via: Via = "circuit",
        above: Threshold | None = None,
        time_limit: float | None = None,
    ) -> Explanation:
        """Return the most probable world: of a program, that of the choices that fire.

        Args:
            evidence, soft, do: As in `infer`.
            query: The variables to report. In a program they also stand in for its own queries,
                which decide what is grounded.
            via: "circuit" or "maxsat".
            above: Also decide whether its probability is greater than this.
            time_limit: Stop searching after so many seconds. The result then says if it is `exact`.

        Returns:
            An `Explanation`, with the `assignment` and its `log_probability`.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.mpe({"wet": True}, query=["rain", "hose"]).assignment
        {'rain': 'false', 'hose': 'true'}
        """
        from netpoly.query.explanation import Explanation, most_probable_explanation, prepared

        if via == "circuit" and above is None and time_limit is None:
            shortcut, parameters = self._shortcut(soft, do)
            pasts = self._circuits.pasts
            if shortcut and (found := shortcut.mpe(parameters, query, evidence, pasts)):
                return Explanation(*found, found[1])
        threshold = None if above is None else arguments.fraction_of(above)
        clock = Clock(time_limit, self.settings.progress)
        case = prepared(lambda: self.case(query, evidence, soft, do, worlds=True), clock)
        return most_probable_explanation(case, via, threshold, clock)

    def max_marginals(
        self,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        families: bool = False,
    ) -> MaxMarginals:
        """Return the log-probability of the best world with each state.

        Args:
            query, evidence, soft, do: As in `infer`.
            families: Add the same for each setting of a variable and its parents.

        Returns:
            `MaxMarginals`, in which `result["X"]["x"]` is a log-probability.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> round(model.max_marginals("rain", {"wet": True})["rain"]["true"], 3)
        -2.303
        """
        from netpoly.query.explanation import max_marginals

        return max_marginals(self.case(query, evidence, soft, do, worlds=True), families)

    def map(
        self,
        query: Query,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        above: Threshold | None = None,
        time_limit: float | None = None,
    ) -> Explanation:
        """Return the most probable setting of some variables, with all others summed out.

        Args:
            query, evidence, soft, do: As in `infer`.
            above: Also decide whether its probability is greater than this.
            time_limit: Stop searching after so many seconds. The result then says if it is `exact`.

        Returns:
            An `Explanation`, with the `assignment` and its `log_probability`.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.map("hose", {"wet": True}).assignment
        {'hose': 'true'}
        """
        from netpoly.query.explanation import marginal_map, prepared

        threshold = None if above is None else arguments.fraction_of(above)
        clock = Clock(time_limit, self.settings.progress)
        worlds = above is not None
        case = prepared(lambda: self.case(query, evidence, soft, do, worlds=worlds), clock)
        return marginal_map(case, threshold, clock)

    @abstractmethod
    def decide(
        self,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        information: bool | str | Iterable[str] = False,
        before: str | None = None,
    ) -> Strategy:
        """Return the policies of greatest expected utility.

        A decision of a network remembers all earlier ones, and what they saw. Of equally good
        choices it takes the first, and a program's decision is then `false`.

        Args:
            evidence, soft, do: As in `infer`, and known before any decision is made. Evidence on a
                decision makes it.
            information: In a network, the variables whose value of perfect information to add, or
                True for all that can be seen before some decision.
            before: The decision before which they would be seen; by default the earliest.

        Returns:
            A `Strategy`, with the `expected_utility` and the `policy`.

        Raises:
            InputError: There is no utility, two decisions have no order, a finding depends on a
                decision that is not made, or a name or a state is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("?::go. 0.5::win :- go. utility(win, 10). utility(go, -3).")
        >>> model.decide().choice("go"), round(model.decide().expected_utility, 3)
        ('true', 2.0)
        """
