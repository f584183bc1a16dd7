"""What a posterior depends on: findings, tests, arcs, parameters and structure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from netpoly.api import arguments
from netpoly.api.arguments import Findings, Likelihoods, Query, goals_of, pairs_of
from netpoly.api.methods.inference import Inference
from netpoly.errors import InputError

if TYPE_CHECKING:
    from netpoly.api.arguments import Asked
    from netpoly.query.diagnosis import Diagnosis
    from netpoly.query.findings import Influence
    from netpoly.query.information import ArcStrengths
    from netpoly.query.sensitivity import Sensitivity


class Analysis(Inference):
    """The methods of a `Model` that say what a posterior depends on."""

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
