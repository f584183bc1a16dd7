"""Probabilities and draws, for one case."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Literal, overload

from netpoly.api import arguments
from netpoly.api.arguments import Findings, Likelihoods, Query, inquiry_of
from netpoly.api.methods.core import Core
from netpoly.errors import InputError
from netpoly.query.posterior import Posterior, posterior

if TYPE_CHECKING:
    from netpoly.api.arguments import Threshold
    from netpoly.query.approximate.estimate import Estimate
    from netpoly.query.assignments import Assignments
    from netpoly.query.joint import Joint
    from netpoly.query.randomized import Decider


class Inference(Core):
    """The methods of a `Model` that give probabilities or draws for one case."""

    @overload
    def infer(
        self,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        approximate: Literal[True],
        time_limit: float | None = None,
        seed: int | None = None,
    ) -> Estimate: ...

    @overload
    def infer(
        self,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        approximate: bool = False,
        time_limit: float | None = None,
        seed: int | None = None,
    ) -> Posterior: ...

    def infer(
        self,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        approximate: bool = False,
        time_limit: float | None = None,
        seed: int | None = None,
    ) -> Posterior:
        """Return posterior marginals and the log-probability of the evidence, exact by default.

        Args:
            query: A name or several. By default every unobserved variable of a network, or a
                program's own queries. A goal with variables stands for all of its answers.
            evidence: The observed states by name: `{"X": "x"}`, or `{"goal": True}`.
            soft: A likelihood for each state of some variables: `{"X": [4, 1]}`.
            do: The states that an intervention forces, by name.
            approximate: Accept estimates, with bounds, if no exact answer fits the time and memory.
            time_limit: With `approximate`, the seconds to take; 10 by default.
            seed: With `approximate`, what fixes the draws; 0 by default.

        Returns:
            A `Posterior`, in which `result["X"]["x"]` is a probability. With `approximate` it is
            an `Estimate`, which also has `exact`, `bounds` and `log_evidence_bounds`.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> round(model.infer("rain", {"wet": True})["rain"]["true"], 3)
        0.333
        """
        if approximate:
            from netpoly.query.approximate.inference import estimate

            return estimate(self.case(query, evidence, soft, do), time_limit, seed)
        if time_limit is not None or seed is not None:
            raise InputError("time_limit and seed need approximate=True")
        shortcut, parameters = self._shortcut(soft, do)
        found = shortcut.infer(parameters, query, evidence) if shortcut else None
        return (
            posterior(self._put(inquiry_of(query, evidence, soft, do))) if found is None else found
        )

    def joint(
        self, query: Query, evidence: Findings = None, soft: Likelihoods = None, do: Findings = None
    ) -> Joint:
        """Return the joint posterior of a few variables.

        Args:
            query, evidence, soft, do: As in `infer`.

        Returns:
            A `Joint`, in which `result["x", "y"]` is a probability.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> round(model.joint(["rain", "hose"], {"wet": True})[True, False], 3)
        0.167
        """
        from netpoly.query.joint import Joint, joint

        shortcut, parameters = self._shortcut(soft, do)
        found = shortcut and shortcut.joint(parameters, query, evidence)
        return Joint(*found) if found else joint(self.case(query, evidence, soft, do))

    def families(
        self,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
    ) -> dict[str, Joint]:
        """Return the joint posterior of each variable, observed or not, with its parents.

        Args:
            query, evidence, soft, do: As in `infer`.

        Returns:
            A `Joint` for each variable, whose last axis is that variable's.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> list(model.families(["wet", "rain", "hose"])["wet"].states)
        ['rain', 'hose', 'wet']
        """
        from netpoly.query.joint import family_marginals

        case = self.case(query, evidence, soft, do)
        return family_marginals(case, arguments.columns_of(case, query))

    def retract(
        self, evidence: Findings = None, soft: Likelihoods = None, do: Findings = None
    ) -> Posterior:
        """Return the posterior of each observed variable given all the other findings.

        Args:
            evidence, soft, do: As in `infer`.

        Returns:
            A `Posterior` over the variables that have hard or soft evidence.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> round(model.retract({"wet": True, "rain": False})["wet"]["true"], 3)
        0.5
        """
        from netpoly.query.findings import retraction

        return retraction(self.case((), evidence, soft, do))

    def above(
        self,
        threshold: Threshold,
        query: str | Findings = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
    ) -> bool:
        """Decide exactly whether Pr(query | e), or with no query Pr(e), is above a threshold.

        Args:
            threshold: A number, taken as the decimal that it prints as, or a text like "1/3".
            query: States by name, which must all hold, or a goal of a program.
            evidence, soft, do: As in `infer`.

        Returns:
            Whether the probability is strictly greater.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.above("1/3", "rain", {"wet": True}), model.above(0.33, "rain", {"wet": True})
        (False, True)
        """
        from netpoly.query.thresholds import decide_probability

        bound, event = arguments.fraction_of(threshold), arguments.event_of(query)
        inquiry = inquiry_of([name for name, _ in event], evidence, soft, do)
        case, exact_case = self._put(inquiry), partial(self._put, inquiry._replace(worlds=True))
        return decide_probability(case, case.event(event), bound, exact_case)

    def decider(
        self,
        threshold: Threshold,
        query: str | Findings,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
    ) -> Decider:
        """Return the randomised algorithm for the question that `above` answers.

        Args:
            threshold, query: As in `above`.
            evidence, soft, do: As in `infer`.

        Returns:
            A `Decider`, which has its chance of `acceptance` and can be `run`.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.decider(0.5, "wet").acceptance
        Fraction(3, 5)
        """
        from netpoly.query.randomized import Decider

        bound, event = arguments.fraction_of(threshold), arguments.event_of(query)
        case = self.case([name for name, _ in event], evidence, soft, do, worlds=True)
        return Decider(case, case.event(event), bound)

    def sample(
        self,
        n: int,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        seed: int = 0,
    ) -> Assignments:
        """Return exact, independent draws given the evidence.

        Args:
            n: How many.
            query: The columns; by default every variable, or a program's queries and evidence.
            evidence, soft, do: As in `infer`.
            seed: The same seed gives the same rows.

        Returns:
            `Assignments`, in which `result["X"]` names a state for each draw.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.sample(3, "hose", {"wet": True, "rain": False})["hose"].tolist()
        ['true', 'true', 'true']
        """
        from netpoly.query.assignments import Assignments

        return Assignments.concatenate(self.sample_chunks(n, query, evidence, soft, do, seed=seed))

    def sample_chunks(
        self,
        n: int,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        seed: int = 0,
    ) -> Iterator[Assignments]:
        """Yield the rows of `sample` some thousands at a time.

        Args:
            n, query, evidence, soft, do, seed: As in `sample`.

        Returns:
            An iterator of `Assignments`, which draws as it goes.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> sum(len(chunk) for chunk in model.sample_chunks(50_000, "wet"))
        50000
        """
        from netpoly.query.sampling import sample

        case = self.case(query, evidence, soft, do)
        return sample(case, arguments.columns_of(case, query), n, seed)
