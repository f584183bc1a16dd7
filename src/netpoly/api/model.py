"""The methods that networks and programs share.

Each puts its question with `case`, and hands that to one function of `netpoly.query` or
`netpoly.learn`, which it imports when called, to keep start-up short.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, overload

from netpoly.anytime import Clock
from netpoly.api import arguments
from netpoly.api.arguments import (
    Findings,
    Lesson,
    Likelihoods,
    Query,
    goals_of,
    inquiry_of,
    pairs_of,
)
from netpoly.errors import InputError, warn
from netpoly.files import PathLike, extension, using_charset, write_text
from netpoly.files.overwriting import refuse_replacing
from netpoly.graph import Lowered, Source
from netpoly.query.case import Case, Circuits, Inquiry
from netpoly.query.posterior import Posterior, posterior
from netpoly.query.shortcut import Shortcut
from netpoly.query.summary import summary
from netpoly.settings import Settings, SettingsKeywords

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from netpoly.api.arguments import Asked, Data, Folds, Threshold
    from netpoly.arrays import FloatArray
    from netpoly.cluster import Scheduler
    from netpoly.formats.saved.npc import StoredProgram
    from netpoly.learn.likelihood.gradients import Gradients
    from netpoly.learn.options import Init, Method, Objective
    from netpoly.learn.parameters.priors import Prior
    from netpoly.learn.results import Fit, Score
    from netpoly.learn.run import Run
    from netpoly.learn.task import LearningTask
    from netpoly.network import Definition
    from netpoly.query.approximate.estimate import Estimate
    from netpoly.query.assignments import Assignments
    from netpoly.query.batch import Posteriors, Tally
    from netpoly.query.decisions.strategy import Strategy
    from netpoly.query.diagnosis import Diagnosis
    from netpoly.query.explanation import Explanation, MaxMarginals, Via
    from netpoly.query.findings import Influence
    from netpoly.query.information import ArcStrengths
    from netpoly.query.joint import Joint
    from netpoly.query.prediction import Unknown
    from netpoly.query.randomized import Decider
    from netpoly.query.sensitivity import Sensitivity
    from netpoly.report.picture import Picture
    from netpoly.report.question import Question
    from netpoly.rows import CaseTable


class Model(ABC):
    """A `Network` or a `Program`. It compiles on first use and keeps its circuits.

    Attributes:
        source: The network's definition, or the program's clauses, which give the graphs.
    """

    source: Source

    def __init__(self, settings: Settings | None, keywords: SettingsKeywords) -> None:
        self._circuits = Circuits(Settings.of(settings, keywords))

    @property
    def settings(self) -> Settings:
        """How the model compiles and runs. `configured` gives a model with other settings."""
        return self._circuits.settings

    def configured(self, **settings: Unpack[SettingsKeywords]) -> Self:
        """Return the same model with other settings. None of them changes an answer.

        Args:
            settings: Any attributes of `Settings`, such as `threads`, `max_memory` or `compiler`.

        Returns:
            A new model. This one keeps its settings.

        Raises:
            InputError: There is no such setting, or its value is wrong.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.configured(threads=1, max_memory="1G").settings.threads
        1
        """
        model = copy.copy(self)
        model._use(Circuits(Settings.of(self.settings, settings), self._circuits.planner))
        return model

    @property
    def domains(self) -> Mapping[str, tuple[str, ...]] | None:
        """The states of each variable, or None for a program, in which any goal is a variable."""
        return None

    @abstractmethod
    def states(self, name: str) -> tuple[str, ...]:
        """Return the names of a variable's states.

        Args:
            name: A variable of a network, or an atom or goal of a program.

        Returns:
            The states in the order that soft evidence and tables use.

        Raises:
            InputError: The name is no variable, atom or goal.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.states("rain")
        ('true', 'false')
        """

    def info(self) -> dict[str, object]:
        """Return the model's size, and the plan for its marginals. Nothing large is allocated.

        Returns:
            What `netpoly info --json` prints: among others `variables`, `width`, `work`,
            `memory`, `route`, `executor` and `reason`.

        Raises:
            InputError: A program cannot be grounded.
            LimitExceeded: Its grounding is over a limit.

        >>> from netpoly import Program
        >>> Program("0.2::rain. query(rain).").info()["route"]
        'tables'
        """
        return summary(self.case())

    def case(
        self,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        columns: Sequence[str] = (),
        worlds: bool = False,
        parameters: bool = False,
    ) -> Case:
        """Put a question in the form that the lower layers take.

        Args:
            query, evidence, soft, do: As in `infer`.
            columns: Further names that rows may observe.
            worlds: Keep each world and each parameter of a program, as explanations need.
            parameters: The same, with a slot for every parameter of the model, in its one order.

        Returns:
            The `lowered` model with its `graph`, the encoded `evidence`, and the `circuit`.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence gives a variable two states.
            LimitExceeded: A program's grounding is over a limit.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> case = model.case("rain", {"wet": True})
        >>> case.query, case.observed
        (['rain'], {'wet': 0})
        """
        return self._put(inquiry_of(query, evidence, soft, do, columns, worlds, parameters))

    # One case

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
        return family_marginals(case, _columns(case, query))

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

    def influence(
        self,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
    ) -> Influence:
        """Rank the findings by how far each one moves the posteriors of a query.

        Args:
            query, evidence, soft, do: As in `infer`.

        Returns:
            An `Influence`, with the `posterior` and the ranked `findings`.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> found = model.influence("rain", {"wet": True, "hose": False})
        >>> [(each.variable, round(each.change, 3)) for each in found.findings]
        [('wet', 0.8), ('hose', 0.667)]
        """
        from netpoly.query.findings import influence

        return influence(self.case(query, evidence, soft, do))

    def diagnose(
        self,
        query: Asked,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        among: Query = None,
        costs: Mapping[str, float] | None = None,
    ) -> Diagnosis:
        """Rank the tests to do next, weigh each finding, and measure the findings' conflict.

        Args:
            query: One variable or ground goal. `{"X": "x"}` also says on which state the findings'
                effects are measured; by default the most probable, and `true` in a program.
            evidence, soft, do: As in `infer`.
            among: The tests. By default every unobserved variable, or a program's own queries.
            costs: What some tests cost; the others cost 1. The ranking is then by information
                per cost.

        Returns:
            A `Diagnosis`, with the ranked `tests` and `findings`, and the `conflict`.

        Raises:
            InputError: A name, a state, a cost or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> found = model.diagnose("rain", {"wet": True}, among="hose")
        >>> round(found.tests[0].information, 3), round(found.findings[0].effect, 3)
        (0.22, 0.133)
        """
        from netpoly.query.diagnosis import diagnose, prices_of

        asked = arguments.asked_of(query)
        if len(asked) != 1 or query is None:
            raise InputError("a diagnosis is about one query, such as X or X=x")
        [(name, state)] = asked
        priced = prices_of(pairs_of(costs, "costs", "20"), lambda test: self.case(test).query)
        case = self.case(among, evidence, soft, do, columns=[name])
        state = "true" if state is None and self.domains is None else state
        return diagnose(case, state, None if costs is None else dict(priced))

    def arc_strengths(
        self,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
    ) -> ArcStrengths:
        """Rank the arcs by what a parent tells of its child, beyond the child's other parents.

        Args:
            query: The children. By default all variables, or a program's own queries.
            evidence, soft, do: As in `infer`.

        Returns:
            `ArcStrengths`, whose `arcs` have the conditional mutual information in nats.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> [arc.parent for arc in model.arc_strengths(["wet", "rain", "hose"]).arcs]
        ['hose', 'rain']
        """
        from netpoly.query.information import arc_strengths

        return arc_strengths(self.families(query, evidence, soft, do))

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

    def sensitivity(
        self,
        query: str | Findings,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
    ) -> Sensitivity:
        """Return the derivative of one posterior in every parameter.

        Args:
            query: One state, as `{"X": "x"}`, or a goal of a program.
            evidence, soft, do: As in `infer`.

        Returns:
            A `Sensitivity`, with the `probability`, and the `parameters` from the steepest down.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> [(p["head"], round(p["derivative"], 3)) for p in model.sensitivity("wet").parameters]
        [('hose', 0.8), ('rain', 0.5)]
        """
        from netpoly.query.sensitivity import sensitivity

        event = arguments.event_of(query)
        if len(event) != 1:
            raise InputError("sensitivity takes one query with its state, such as X=x")
        case = self.case(event[0][0], evidence, soft, do, worlds=True)
        return sensitivity(case, *case.event(event).popitem())

    def d_separated(
        self,
        first: str | Iterable[str],
        second: str | Iterable[str],
        given: str | Iterable[str] = (),
        do: Findings = None,
    ) -> bool:
        """Tell whether the structure makes two sets of variables independent, given a third.

        Args:
            first, second, given: Each a name or several.
            do: As in `infer`.

        Returns:
            True if they are independent whatever the parameters.

        Raises:
            InputError: A name, a state or another argument is wrong.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.d_separated("rain", "hose"), model.d_separated("rain", "hose", given="wet")
        (True, False)
        """
        from netpoly.query.separation import d_separated

        sets = [goals_of(names) or () for names in (first, second, given)]
        case = self.case([name for names in sets for name in names], do=do, worlds=True)
        numbers = (case.variables(case.lowered.answers(names, [])).tolist() for names in sets)
        return d_separated(case.lowered.graph, *numbers)

    def markov_blanket(self, name: str, do: Findings = None) -> list[str]:
        """Return the variables that shield one from all the rest.

        Args:
            name: A variable or atom. In a program, the rest are the atoms of its own queries and
                evidence.
            do: As in `infer`.

        Returns:
            Their names, in the model's order.

        Raises:
            InputError: A name, a state or another argument is wrong.

        >>> from netpoly import Program
        >>> Program("0.2::rain. wet :- rain. query(wet).").markov_blanket("rain")
        ['wet']
        """
        from netpoly.query.separation import markov_blanket

        case = self.case(do=do, columns=[str(name)], worlds=True)
        return markov_blanket(case.lowered, *case.columns)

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

    # Many cases

    def infer_many(
        self,
        rows: Data,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        client: Scheduler | None = None,
        charset: str | None = None,
    ) -> Posteriors:
        """Return exact posteriors and the log-evidence for each row of a table.

        Args:
            rows: A data frame, a list of dicts, a dict of columns, a file, or a folder or glob of
                files, with a column for each observed variable.
            query: By default all of a network's variables, which are certain in the rows that
                observe them, or a program's own queries.
            evidence, soft, do: As in `infer`. They hold in every row.
            client: A Dask client or a scheduler's address, whose workers share the partitions.
            charset: The encoding of a file that is not Unicode.

        Returns:
            `Posteriors`, in which `result["X"]` has the shape (rows, states). An impossible row
            has NaN there, and a `log_evidence` of minus infinity.

        Raises:
            InputError: A name, a cell or the table is wrong.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.infer_many([{"wet": True}, {"wet": False}, {}], "rain")["rain"][:, 0].round(3)
        array([0.333, 0.   , 0.2  ])
        """
        from netpoly.query.batch import Posteriors, table_marginals

        table, inquiry = self._over(rows, charset, inquiry_of(query, evidence, soft, do))
        case = self._put(inquiry)
        if client is None:
            arrays = table_marginals(case, table)
        else:
            from netpoly.cluster.inference import gather_marginals

            arrays = gather_marginals(client, table, self.source, inquiry, self.settings)
        return Posteriors(*arrays, case.states(case.query), table.like)

    def infer_to_file(
        self,
        rows: Data,
        path: PathLike | None,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        only: Asked = None,
        client: Scheduler | None = None,
        charset: str | None = None,
    ) -> Tally:
        """Write what `infer_many` returns to a file, in batches, and count the rows.

        Args:
            rows, query, evidence, soft, do, client, charset: As in `infer_many`.
            path: A CSV, TSV, Parquet or xlsx file, or None for CSV on standard output.
            only: The pairs of name and state that get a column; by default all that are asked.
                A name alone stands for all of its states.

        Returns:
            A `Tally` of the `rows`, and of those that are `impossible`.

        Raises:
            InputError: A name, a cell or the table is wrong, or the file cannot be written.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.infer_to_file([{"wet": True}, {"wet": False}], "posteriors.csv", "rain")
        Tally(rows=2, impossible=0, first_impossible=None)
        """
        from netpoly.query.batch import write_posteriors, written_columns

        table, inquiry = self._over(rows, charset, inquiry_of(query, evidence, soft, do))
        refuse_replacing(table.paths, path)
        case = self._put(inquiry)
        columns = written_columns(case, None if only is None else arguments.asked_of(only))
        if client is None:
            return write_posteriors(case, table, path, columns, self.settings.progress)
        from netpoly.cluster.inference import write_on_workers

        return write_on_workers(client, table, self.source, inquiry, self.settings, path, columns)

    def predict(
        self,
        rows: Data,
        target: str,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        probabilities: bool = False,
        unknown: Unknown = "error",
        charset: str | None = None,
    ) -> Any:
        """Return the likeliest state of one variable in each row of a table.

        Args:
            rows, evidence, soft, do, charset: As in `infer_many`.
            target: The variable. Its own column, if there is one, is never evidence.
            probabilities: Return a frame, in which a column `Y=y` for each state follows.
            unknown: "missing" treats a value that is no state as unobserved, with a warning.

        Returns:
            The states' names, as a series of the input's own library and with its index. An
            impossible row has none.

        Raises:
            InputError: A name, a cell or the table is wrong.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.predict([{"wet": True, "hose": False}, {"wet": True}], "rain").tolist()
        ['true', 'false']
        """
        from netpoly.query.prediction import open_cases, predictions

        with using_charset(charset):
            table = open_cases(self.source, rows, str(target), unknown, ())
        case = self.case(target, evidence, soft, do, columns=table.names)
        return predictions(case, table, probabilities)

    def predict_to_file(
        self,
        rows: Data,
        path: PathLike | None,
        target: str,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        keep: str | Iterable[object] = (),
        unknown: Unknown = "error",
        charset: str | None = None,
    ) -> Tally:
        """Write what `predict` returns with `probabilities` to a file, in batches.

        Args:
            rows, target, evidence, soft, do, unknown, charset: As in `predict`.
            path: As in `infer_to_file`.
            keep: Columns to copy first, such as an identifier. The target's own is `Y_actual`.

        Returns:
            A `Tally` of the `rows`, and of those that are `impossible`.

        Raises:
            InputError: A name, a cell or the table is wrong, or the file cannot be written.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.predict_to_file([{"day": 1, "wet": True}], "rain.csv", "rain", keep="day")
        Tally(rows=1, impossible=0, first_impossible=None)
        """
        from netpoly.query.prediction import open_cases, write_predictions

        with using_charset(charset):
            table = open_cases(self.source, rows, str(target), unknown, goals_of(keep) or ())
        refuse_replacing(table.paths, path)
        case = self.case(target, evidence, soft, do, columns=table.names)
        return write_predictions(case, table, path)

    def mpe_many(
        self,
        rows: Data,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        charset: str | None = None,
    ) -> Assignments:
        """Fill in the empty cells of each row of a table from the row's MPE.

        Args:
            rows, evidence, soft, do, charset: As in `infer_many`.
            query: Further variables to fill in; by default all, or a program's own queries.

        Returns:
            `Assignments`, in which `result["X"]` names a state for each row. An impossible row
            stays as it was, with a `log_probability` of minus infinity.

        Raises:
            InputError: A name, a cell or the table is wrong.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.mpe_many([{"wet": True}, {"wet": False}], "hose")["hose"].tolist()
        ['true', 'false']
        """
        from netpoly.query.assignments import Assignments

        table, inquiry = self._over(rows, charset, inquiry_of(query, evidence, soft, do))
        return Assignments.concatenate(self._explain(table, inquiry), table.like)

    def mpe_chunks(
        self,
        rows: Data,
        query: Query = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        charset: str | None = None,
    ) -> Iterator[Assignments]:
        """Yield the rows of `mpe_many` some thousands at a time.

        Args:
            rows, query, evidence, soft, do, charset: As in `mpe_many`.

        Returns:
            An iterator of `Assignments`, which reads the table as it goes.

        Raises:
            InputError: A name, a cell or the table is wrong.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> [len(chunk) for chunk in model.mpe_chunks([{"wet": True}] * 3, "hose")]
        [3]
        """
        return self._explain(*self._over(rows, charset, inquiry_of(query, evidence, soft, do)))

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
        return sample(case, _columns(case, query), n, seed)

    def gradients(
        self,
        rows: Data,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        values: ArrayLike | None = None,
        by_row: bool = False,
        charset: str | None = None,
    ) -> Gradients:
        """Return the log-likelihood of a table's rows, and its gradient in the parameters.

        The parameters have one order, whatever the table: a network's tables as declared, or a
        program's clauses as written, each with its chance of no head and then those of its heads.

        Args:
            rows, evidence, soft, do, charset: As in `infer_many`.
            values: Parameters in place of the model's own, in the order of the result's `values`.
            by_row: Keep the gradient of each row, and not only their sum.

        Returns:
            `Gradients`, with the `log_likelihood` of each row and the `total` gradient.

        Raises:
            InputError: A name, a cell or the table is wrong.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> found = model.gradients([{"hose": True}])
        >>> found.values.tolist(), found.total.tolist()
        ([0.8, 0.2, 0.5, 0.5], [0.0, 0.0, 0.0, 2.0])
        """
        from netpoly.learn.likelihood.gradients import gradients

        table, inquiry = self._over(rows, charset, inquiry_of((), evidence, soft, do))
        return gradients(self._put(inquiry._replace(parameters=True)), table, values, by_row)

    # Learning

    def fit(
        self,
        data: Data | None = None,
        method: Method = "auto",
        *,
        init: Init = "model",
        restarts: int | None = None,
        prior: Prior = 0,
        fixed: str | Iterable[object] = (),
        seed: int = 0,
        max_iter: int = 500,
        tol: float | None = None,
        polish: bool = True,
        early_stop: bool = False,
        weights: str | None = None,
        sequence: str | None = None,
        folds: Folds = None,
        objective: Objective = "auto",
        client: Scheduler | None = None,
        charset: str | None = None,
    ) -> Fit[Self]:
        """Learn the parameters from examples. This model is unchanged; `fit.model` is the new one.

        Ctrl-C ends the search early and returns the best model so far.

        Args:
            data: A table (a frame, a list of dicts or a path), or for a program also an evidence
                file or mega-examples; None if those are in the program's own file.
            method: "em"; "ib", the Information Bottleneck on the circuit; "rib", its approximate
                form for programs, which needs no circuit; or "auto": "em" from the model's own
                numbers, but "ib" if something is hidden and there are none to keep.
            init: "model" or "random": where the first start is. Further ones are random.
            restarts: The number of starts; by default 1, or 4 for "ib".
            prior: A pseudo-count for every outcome; "bdeu:N"; "model:N", which is worth N examples
                of the model's own distribution; counts by variable, in a mapping; or a sequence
                of one for each parameter, in the order of `fit.to_frame()`.
            fixed: The variables whose tables stay as they are or, in a program, the predicates
                or heads whose probabilities do.
            seed: Fixes the random starts.
            max_iter: The most passes of exact EM in one start.
            tol: EM stops when about this much is left to gain, in nats per example; by default,
                when little is left in total. With 0, it makes `max_iter` passes of plain EM.
            polish: Whether "rib" ends with exact EM.
            early_stop: Whether "rib" stops once the information is near its bound.
            weights: The column that holds each row's weight.
            sequence: For a dynamic network, the column that names the sequence of which each row
                is the next step.
            folds: The folds of mega-examples to use; by default all.
            objective: "joint", "atoms" (mega-examples only) or "auto".
            client: A Dask client, or a scheduler's address, whose workers keep the rows.
            charset: The encoding of a file that is not Unicode.

        Returns:
            A `Fit`, with the learned `model`, its `log_likelihood` and the `trace` of the search.

        Raises:
            InputError: An option or the data is wrong, or the model has nothing to learn.
            ImpossibleEvidence: An example has probability 0 under the starting numbers.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> fit = Program("t(_)::rain.").fit([{"rain": True}] + [{"rain": False}] * 3)
        >>> round(fit.model.infer("rain")["rain"]["true"], 3)
        0.25
        """
        from netpoly.learn.options import Options
        from netpoly.learn.results import Fit

        options = Options(method, init, restarts, seed, max_iter, tol, polish, early_stop)
        with using_charset(charset):
            task = self._task(
                Lesson(data, weights, folds, objective, True, goals_of(fixed) or (), sequence)
            )
            run = self._run(task, client)
            outcome = run.learn(options, prior)
        fit = Fit(task, run.summary(), outcome, run.weight, partial(self._learned, task))
        warn(*fit.notes)
        return fit

    def score(
        self,
        data: Data | None = None,
        *,
        weights: str | None = None,
        sequence: str | None = None,
        folds: Folds = None,
        objective: Objective = "auto",
        client: Scheduler | None = None,
        charset: str | None = None,
        target: str | None = None,
        unknown: Unknown = "error",
        cv: int | None = None,
        prior: Prior | None = None,
        seed: int = 0,
    ) -> Score:
        """Measure how well the model explains some examples, or predicts a target.

        Args:
            data, weights, sequence, folds, objective, client, charset: As in `fit`.
            target: A variable to predict in each row of a table, from the other columns.
            unknown: As in `predict`.
            cv: Learn the tables again in each of so many folds, and score the rows left out. The
                arcs and states stay; `netpoly.discover(cv=)` learns those in each fold too.
            prior, seed: For those folds, as in `fit`. The prior is by default 0.5.

        Returns:
            A `Score`, with the `log_likelihood`; given a target, `accuracy`, `log_loss` and
            `confusion`; and for mega-examples, `auc_roc` and `auc_pr`.

        Raises:
            InputError: An option or the data is wrong.
            ImpossibleEvidence: A row has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> round(model.score([{"wet": True}, {"wet": False}]).log_likelihood, 3)
        -1.427
        """
        with using_charset(charset):
            lesson = Lesson(data, weights, folds, objective, False, sequence=sequence)
            if target is None and cv is None and unknown == "error":
                score = self._run(self._task(lesson), client).score()
            elif client is not None or sequence is not None:
                raise InputError(
                    "a target or folds are for plain rows, with no scheduler or sequence"
                )
            else:
                from netpoly.api.predicting import score_rows

                score = score_rows(self, lesson, target, unknown, cv, prior, seed)
        warn(*score.notes)
        total = score.examples * self._log_partition()
        return replace(score, log_likelihood=score.log_likelihood - total)

    # Files

    def save(
        self,
        path: PathLike,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        encoding: Literal[1, 2] = 1,
    ) -> None:
        """Write the model in the format that an extension names, or leave the file as it was.

        A `DataWarning` says what the file could not keep.

        Args:
            path: A network such as `.bif`, a program such as `.pl`, a saved circuit (`.npc`), or a
                Boolean form (`.cnf`, `.wcnf`, `.nnf`, `.ac`). Add `.gz` to compress.
            evidence, soft, do: As in `infer`. They go into the file.
            encoding: Which weighted CNF encoding a `.cnf` or `.nnf` file uses.

        Returns:
            Nothing.

        Raises:
            InputError: The format is unknown or cannot hold the model or the findings, or the file
                cannot be written.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> import netpoly
        >>> netpoly.Program("0.2::rain. query(rain).").save("rain.bif")
        >>> netpoly.load("rain.bif").states("rain")
        ('true', 'false')
        """
        from netpoly.api import saving
        from netpoly.formats.catalog import form_of

        given = inquiry_of(None, evidence, soft, do, worlds=True)
        match form_of(path, given.evidence, given.soft, given.do):
            case "boolean":
                saving.save_boolean(self._put(given), path, encoding)
            case "circuit":
                saving.save_circuit(self._stored(), None if self._is_open() else self.case(), path)
            case "program":
                write_text(path, self._as_program(given))
            case "network":
                saving.save_network(self._as_network(), path, given)

    def ground(self, query: Query = None, evidence: Findings = None, do: Findings = None) -> str:
        """Return the ground program of a question.

        Args:
            query, evidence, do: As in `infer`.

        Returns:
            The text of a ProbLog program with the same answers.

        Raises:
            InputError: A name or a state is wrong, a goal cannot be solved, or this is a network.
            LimitExceeded: The grounding is over a limit.

        >>> from netpoly import Program
        >>> print(Program("0.2::wet(X) :- day(X). day(1). day(2).").ground("wet(2)").strip())
        0.2::wet(2).
        query(wet(2)).
        """
        raise InputError("only a program can be grounded; convert a network to .pl instead")

    def report(
        self,
        path: PathLike,
        query: Asked = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        circuit: bool = False,
        max_nodes: int | None = None,
        title: str | None = None,
        live: bool = True,
    ) -> None:
        """Write one self-contained HTML page: posteriors, what matters to them, and the plan.

        Args:
            path: The page, which ends in `.html`; or the drawing alone, as `.svg` or `.dot`.
            query: What the page centres on. `{"X": "x"}` also says for which state findings and
                parameters are ranked; by default the most probable, and `true` in a program.
            evidence, soft, do: As in `infer`.
            circuit: Draw the arithmetic circuit instead, with each node's value and derivative.
            max_nodes: The most variables or atoms to draw; by default all of up to 60, and else
                30. The numbers always come from the whole model.
            title: The heading; by default the model's name.
            live: Put the compiled model in the page, so that a click on a state observes it. If it
                is too large for that, the page and a `DataWarning` say so.

        Returns:
            Nothing.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.report("rain.html", "rain", {"wet": True})
        """
        from netpoly.display.saving import PAGE_EXTENSIONS, PICTURE_EXTENSIONS, check_page_path
        from netpoly.report.circuit_page import circuit_page
        from netpoly.report.model_page import model_page
        from netpoly.report.scene import Scene

        check_page_path(path, PAGE_EXTENSIONS if circuit else PAGE_EXTENSIONS + PICTURE_EXTENSIONS)
        if extension(path) in PICTURE_EXTENSIONS:
            self.draw(query, evidence, soft, do, max_nodes=max_nodes, title=title).save(path)
            return
        question = self._question(query, evidence, soft, do, title)
        page = circuit_page(question) if circuit else model_page(Scene(question, max_nodes), live)
        write_text(path, page)

    def draw(
        self,
        query: Asked = None,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        max_nodes: int | None = None,
        title: str | None = None,
    ) -> Picture:
        """Return the model's graph with its posteriors, which a notebook shows inline.

        Args:
            query, max_nodes, title: As in `report`.
            evidence, soft, do: As in `infer`.

        Returns:
            A `Picture`, with the texts `svg` and `dot`, and `save(path)`.

        Raises:
            InputError: A name, a state or another argument is wrong.
            ImpossibleEvidence: The evidence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> from netpoly import Program
        >>> model = Program("0.2::rain. 0.5::hose. wet :- rain ; hose.")
        >>> model.draw("rain", {"wet": True}).save("rain.svg")
        """
        from netpoly.report.picture import Picture
        from netpoly.report.scene import Scene

        question = copy.copy(self)._question(query, evidence, soft, do, title)
        return Picture(Scene(question, max_nodes))

    def _question(
        self, query: Asked, evidence: Findings, soft: Likelihoods, do: Findings, title: str | None
    ) -> Question:
        from netpoly.report.question import Question

        asked, evidence, do = arguments.asked_of(query), pairs_of(evidence), pairs_of(do, "do")
        settled = self._settled(inquiry_of([name for name, _ in asked] or None, evidence, soft, do))
        return Question(
            str(title or self._title()),
            asked,
            do,
            case_for=partial(self.case, evidence=evidence, soft=soft, do=do),
            infer=partial(self.infer, evidence=evidence, soft=soft, do=do),
            prior=partial(self.infer, do=do),
            observes_decision=len(settled.do) > len(do),
        )

    def _over(self, rows: Data, charset: str | None, inquiry: Inquiry) -> tuple[CaseTable, Inquiry]:
        """Open a table, and add its columns to a question."""
        from netpoly.query.batch import open_rows

        with using_charset(charset):
            table = open_rows(self.source, rows, inquiry.query)
        return table, self._settled(inquiry._replace(columns=table.names))

    def _explain(self, table: CaseTable, inquiry: Inquiry) -> Iterator[Assignments]:
        from netpoly.query.explanation import explain_rows

        case = self._put(inquiry._replace(worlds=True))
        return explain_rows(case, table, _columns(case, inquiry.query))

    def _run(self, task: LearningTask, client: Scheduler | None) -> Run:
        from netpoly.learn.run import Run

        if client is None:
            return Run(task, self.settings)
        from netpoly.cluster.learning import distributed_examples

        return Run(task, self.settings, partial(distributed_examples, client))

    # The hooks of a kind of model, besides `source` and `states`

    def _shortcut(self, soft: Likelihoods, do: Findings) -> tuple[Shortcut | None, Any]:
        """Return the short way for a question, if there is one, and the parameters for it."""
        circuits, source = self._circuits, self.source
        if soft is not None or do is not None:
            return None, None
        if circuits.shortcut[0] is not source:
            circuits.shortcut = source, None, None
            if not circuits.settings.one_off and (plain := self._plain()):
                lowered, parameters = plain
                shortcut = lowered.graph.derived.get(
                    (Shortcut, circuits.settings, circuits.planner),
                    lambda: Shortcut(lowered, circuits.of(lowered).standbys),
                )
                circuits.shortcut = source, shortcut, parameters
        return circuits.shortcut[1:]

    def _plain(self) -> tuple[Lowered, FloatArray] | None:
        """Return a lowering whose structure serves every plain question, and the numbers for it."""
        return None

    def _use(self, circuits: Circuits) -> None:
        """Take on other circuits, and their settings."""
        self._circuits = circuits

    def _put(self, inquiry: Inquiry) -> Case:
        """Resolve a question. Every method comes through here."""
        return self._settled(inquiry).put(self.source, self._circuits)

    def _settled(self, inquiry: Inquiry) -> Inquiry:
        """Return a question in which the decisions that it observes are interventions."""
        return inquiry

    def _is_open(self) -> bool:
        """Say whether it has no marginals until decisions are set, or steps are counted."""
        return False

    def _log_partition(self) -> float:
        """Return the log of the total weight of the worlds."""
        return 0.0

    @abstractmethod
    def _task(self, lesson: Lesson) -> LearningTask:
        """Return the model together with examples, to learn from or to score."""

    @abstractmethod
    def _learned(self, task: Any, values: FloatArray) -> Self:
        """Return the model with the values that were found for a task of its own."""

    @abstractmethod
    def _stored(self) -> Definition | StoredProgram:
        """Return what a saved circuit keeps of the model."""

    @abstractmethod
    def _as_network(self) -> Definition:
        """Return the model as a network."""

    @abstractmethod
    def _as_program(self, given: Inquiry) -> str:
        """Return the text of the model as a program, with evidence and interventions."""

    @abstractmethod
    def _title(self) -> str:
        """Return the heading of the model's page."""


def _columns(case: Case, query: Query) -> list[str]:
    """Return the asked names or, by default, the usual ones together with the observed."""
    if query is not None:
        return case.query
    return list(dict.fromkeys([*case.lowered.answers(None, []), *case.findings]))
