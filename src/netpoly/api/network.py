"""Bayesian and Markov networks, influence diagrams and dynamic networks, as users hold them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeAlias, Unpack

from netpoly.api.arguments import Lesson, RowCells, goals_of, inquiry_of, names_of
from netpoly.api.model import Model
from netpoly.arrays import FloatArray
from netpoly.circuit import Job, Pass
from netpoly.errors import InputError, warn, wrong_kind
from netpoly.files import using_charset
from netpoly.graph import Evidence, Lowered
from netpoly.network import Definition, Utility, Variable
from netpoly.network.lowering import spelt
from netpoly.query.case import Inquiry
from netpoly.query.names import ByName
from netpoly.query.summary import summary
from netpoly.settings import Settings, SettingsKeywords

if TYPE_CHECKING:
    from netpoly.api.arguments import Asked, Data, Findings, Likelihoods, Query
    from netpoly.learn.task import LearningTask
    from netpoly.network.builder import Builder
    from netpoly.network.from_edges import Edges, Hidden
    from netpoly.query.batch import Posteriors
    from netpoly.query.conditionals import LabelledTable
    from netpoly.query.decisions.strategy import Strategy
    from netpoly.report.question import Question
    from netpoly.report.structure import NodesAndLinks

Names: TypeAlias = str | Iterable[object]


class Network(Model):
    """A Bayesian or Markov network: read one with `netpoly.load`, or build one, parents first.

    With decisions and utilities it is an influence diagram. With a parent such as `Rain[t-1]` it is
    a dynamic network.

    Args:
        definition: A network as checked data; by default an empty one.
        settings: How to compile and run.
        keywords: Single settings, such as `threads`, `max_memory` or `compiler`.

    Raises:
        InputError: The first argument is no `Definition`, or a setting is wrong.

    >>> network = Network()
    >>> _ = network.add("Rain", ["yes", "no"], [0.2, 0.8])
    >>> _ = network.add("Wet", ["yes", "no"], {"yes": [0.9, 0.1], "no": [0.1, 0.9]}, ["Rain"])
    >>> round(network.infer("Wet")["Wet"]["yes"], 2)
    0.26
    """

    _parts: Definition | Builder

    def __init__(
        self,
        definition: Definition | None = None,
        settings: Settings | None = None,
        **keywords: Unpack[SettingsKeywords],
    ) -> None:
        super().__init__(settings, keywords)
        if not isinstance(definition, Definition | None):
            raise InputError(
                f"Network() takes a Definition or nothing, not {definition!r:.60}; use "
                "Network.from_edges(edges, data) for edges, netpoly.load(path) for a file, or add()"
            )
        self._parts = definition or Definition()

    @property
    def source(self) -> Definition:  # type: ignore[override]
        """The checked, unchanging definition of the network as it is now."""
        if not isinstance(self._parts, Definition):
            self._parts = self._parts.finish()
        return self._parts

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _parts=self.source)
        return twin

    def __repr__(self) -> str:
        if not isinstance(self._parts, Definition) and self._parts.waiting:
            return "<Network: dynamic, unfinished>"
        source = self.source
        kinds = ["dynamic"] * bool(source.timeline) + ["influence diagram"] * source.is_diagram
        kind = "Markov" if source.markov else " ".join(kinds) or "Bayesian"
        return f"<Network: {kind}, {len(self.variables)} variables>"

    def _repr_html_(self) -> str:
        """Show the arcs. Nothing is compiled."""
        from netpoly.display import notebook

        structure = self._structure(Inquiry())
        part = structure.around(structure.hub())
        omission = part.omission("the best-connected variable")
        article = "An" if structure.kind.startswith("i") else "A"
        return notebook.figure(
            part.draw(), f"{article} {structure.kind} of {structure.size}. {omission}"
        )

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the variables, in the order of declaration."""
        return tuple(self.source.vocabulary())

    @property
    def decisions(self) -> tuple[str, ...]:
        """The variables that are decisions, the earlier ones first."""
        return self.source.decisions

    @property
    def utilities(self) -> tuple[str, ...]:
        """The names of the utilities, which have `parents` and a `table` but are no variables."""
        return tuple(self.source.utilities)

    @property
    def domains(self) -> Mapping[str, tuple[str, ...]]:
        return ByName(self.source.vocabulary().items(), partial(spelt, self.source.display_names))

    @property
    def edges(self) -> tuple[tuple[str, str], ...]:
        """The arcs as (parent, child), those into utilities last. A Markov network has none."""
        source, children = self.source, (*self.variables, *self.utilities)
        return tuple((parent, name) for name in children for parent in source.parents(name))

    def states(self, name: str) -> tuple[str, ...]:
        known = self._parts.variables.get(str(name))  # no need to check a network being built
        return (known or self.source.variable(self._name(name))).states

    def parents(self, name: str) -> tuple[str, ...]:
        """Return a variable's parents.

        Args:
            name: The variable.

        Returns:
            Their names, in the order of its table's axes. In a Markov network there are none.

        Raises:
            InputError: There is no such variable.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> _ = network.add("Wet", ["yes", "no"], [[0.9, 0.1], [0.1, 0.9]], parents="Rain")
        >>> network.parents("Wet")
        ('Rain',)
        """
        return self.source.parents(self._name(name))

    def children(self, name: str) -> tuple[str, ...]:
        """Return the variables that have this one as a parent.

        Args:
            name: The variable.

        Returns:
            Their names, in the order of declaration.

        Raises:
            InputError: There is no such variable.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> _ = network.add("Wet", ["yes", "no"], [[0.9, 0.1], [0.1, 0.9]], parents="Rain")
        >>> network.children("Rain")
        ('Wet',)
        """
        return tuple(self.source.children.get(self._name(name), ()))

    def table(self, name: str) -> FloatArray:
        """Return Pr(variable | parents).

        Args:
            name: The variable.

        Returns:
            An array with an axis for each parent, and a last for the variable's states.

        Raises:
            InputError: There is no such variable, or this is a Markov network.
            LimitExceeded: A noisy-max node is too large to write out.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> _ = network.add("Wet", ["yes", "no"], [[0.9, 0.1], [0.1, 0.9]], parents="Rain")
        >>> network.table("Wet").tolist()
        [[0.9, 0.1], [0.1, 0.9]]
        """
        return self.source.table(self._name(name))

    def labelled_table(self, name: str) -> LabelledTable:
        """Return Pr(variable | parents) with the names of the parents and the states.

        Args:
            name: The variable.

        Returns:
            A `LabelledTable`. It and its `to_frame()` are tables that `with_table` takes.

        Raises:
            InputError: There is no such variable, or this is a Markov network.
            LimitExceeded: The table is too large to list.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> _ = network.add("Wet", ["yes", "no"], [[0.9, 0.1], [0.1, 0.9]], parents="Rain")
        >>> network.labelled_table("Wet")["no"]["yes"]
        0.1
        """
        from netpoly.query.conditionals import labelled_table

        return labelled_table(self.source, self._name(name), self.settings)

    def with_table(self, name: str, table: Any, parents: Names | None = None) -> Self:
        """Return the network with another table for a variable.

        If only numbers change, the new network shares this one's plans.

        Args:
            name: The variable.
            table: As in `add`, or a `LabelledTable`.
            parents: Other parents, in the order of the table's axes; by default the same.

        Returns:
            A new network. This one stays as it is.

        Raises:
            InputError: A name or the table is wrong, or the parents would make a cycle.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> network.with_table("Rain", [0.5, 0.5]).table("Rain").tolist()
        [0.5, 0.5]
        """
        from netpoly.network.editing import with_table
        from netpoly.query.conditionals import LabelledTable

        table = table.to_frame() if isinstance(table, LabelledTable) else table
        names = None if parents is None else names_of(parents)
        return type(self)(with_table(self.source, str(name), table, names), self.settings)

    def with_edge(self, parent: str, child: str) -> Self:
        """Return the network with one more arc. No probability changes.

        Args:
            parent: It becomes the last parent, with the same rows for each of its states.
            child: The variable whose table grows.

        Returns:
            A new network. This one stays as it is.

        Raises:
            InputError: A name is wrong, or the arc is there already or would make a cycle.
            LimitExceeded: The table would be too large.

        >>> network = Network().add("A", ["on", "off"], [0.2, 0.8]).add("B", ["on"], [1])
        >>> network.with_edge("A", "B").edges
        (('A', 'B'),)
        """
        from netpoly.network.editing import with_edge

        return type(self)(with_edge(self.source, str(parent), str(child)), self.settings)

    def without_edge(self, parent: str, child: str) -> Self:
        """Return the network with one arc less.

        Args:
            parent: The arc's start.
            child: Its table is averaged over the parent's distribution given the other parents.
                Where their setting is impossible, it is averaged over the parent's marginal.

        Returns:
            A new network. This one stays as it is.

        Raises:
            InputError: There is no such arc.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> _ = network.add("Wet", ["yes", "no"], [[0.9, 0.1], [0.1, 0.9]], parents="Rain")
        >>> network.without_edge("Rain", "Wet").table("Wet").round(2).tolist()
        [0.26, 0.74]
        """
        from netpoly.network.editing import without_edge

        edited = without_edge(self.source, str(parent), str(child), self._distribution)
        return type(self)(edited, self.settings)

    def without(self, name: str) -> Self:
        """Return the network with one variable less.

        Args:
            name: The variable. Each of its children loses it as in `without_edge`, and gains no
                other parent.

        Returns:
            A new network. This one stays as it is.

        Raises:
            InputError: There is no such variable.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> _ = network.add("Wet", ["yes", "no"], [[0.9, 0.1], [0.1, 0.9]], parents="Rain")
        >>> network.without("Rain").variables
        ('Wet',)
        """
        from netpoly.network.editing import without

        return type(self)(without(self.source, str(name), self._distribution), self.settings)

    @classmethod
    def from_edges(
        cls,
        edges: Edges,
        data: Data,
        hidden: Hidden | None = None,
        *,
        weights: str | None = None,
        seed: int = 0,
        charset: str | None = None,
        **settings: Unpack[SettingsKeywords],
    ) -> Self:
        """Return a network to `fit`, whose states are the values in the columns of a table.

        A `DataWarning` counts the missing cells.

        Args:
            edges: Pairs of parent and child, or text with a line `A -> B` for each.
            data: A table, as `fit` takes it.
            hidden: The number of states, or their names, of each variable that has no column; or
                "auto", to learn the number.
            weights, seed: As in `fit`, for learning such a number.
            charset: The encoding of a file that is not Unicode.
            settings: Any attributes of `Settings`.

        Returns:
            A network with uniform tables or, after "auto", with those that were found.

        Raises:
            InputError: The edges form a cycle, or a variable has no column and is not hidden.
            LimitExceeded: A table would be too large.

        >>> rows = [{"Rain": "yes", "Lawn": "wet"}, {"Rain": "no", "Lawn": "dry"}]
        >>> Network.from_edges([("Rain", "Lawn")], rows).states("Lawn")
        ('dry', 'wet')
        """
        from netpoly.formats.edges import parse_edges
        from netpoly.network.from_edges import from_edges

        if not isinstance(edges, Iterable):
            raise wrong_kind("edges", 'pairs, such as [("A", "B")]', edges)
        if not isinstance(hidden or {}, Mapping):
            raise wrong_kind("hidden", 'numbers of states by name, such as {"H": 2}', hidden)
        edges = parse_edges(edges) if isinstance(edges, str) else edges
        chosen = Settings.of(None, settings)
        with using_charset(charset):
            definition, notes = from_edges(edges, data, hidden or {})
            if unsized := [name for name, size in (hidden or {}).items() if isinstance(size, str)]:
                from netpoly.learn.structure.sizing import with_best_states

                definition = with_best_states(definition, unsized, data, weights, seed, chosen)
        warn(*notes)
        return cls(definition, chosen)

    @classmethod
    def from_pgmpy(cls, model: Any) -> Self:
        """Copy a model of pgmpy's.

        Args:
            model: A DiscreteBayesianNetwork or DiscreteMarkovNetwork.

        Returns:
            The same network, with its names and states as text.

        Raises:
            InputError: The object is of another kind, or its tables are wrong.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> Network.from_pgmpy(network.to_pgmpy()).states("Rain")
        ('yes', 'no')
        """
        from netpoly.formats.networks import peers

        return cls(peers.from_pgmpy(model))

    @classmethod
    def from_pyagrum(cls, model: Any) -> Self:
        """Copy a model of pyAgrum's.

        Args:
            model: A BayesNet, MarkovRandomField or InfluenceDiagram.

        Returns:
            The same network, with its names and states as text.

        Raises:
            InputError: The object is of another kind, or its tables are wrong.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> Network.from_pyagrum(network.to_pyagrum()).states("Rain")
        ('yes', 'no')
        """
        from netpoly.formats.networks import peers

        return cls(peers.from_pyagrum(model))

    def to_pgmpy(self) -> Any:
        """Return a copy as pgmpy's object.

        Returns:
            A DiscreteBayesianNetwork or DiscreteMarkovNetwork.

        Raises:
            InputError: pgmpy is not installed.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> type(network.to_pgmpy()).__name__
        'DiscreteBayesianNetwork'
        """
        from netpoly.formats.networks import peers

        return peers.to_pgmpy(self.source)

    def to_pyagrum(self) -> Any:
        """Return a copy as pyAgrum's object.

        Returns:
            A BayesNet, MarkovRandomField or InfluenceDiagram.

        Raises:
            InputError: pyAgrum is not installed.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> type(network.to_pyagrum()).__name__
        'BayesNet'
        """
        from netpoly.formats.networks import peers

        return peers.to_pyagrum(self.source)

    def add(
        self,
        name: str,
        states: Names,
        table: Any,
        parents: Names = (),
        *,
        label: str | None = None,
        position: tuple[float, float] | None = None,
        initial: Any = None,
        static: bool = False,
    ) -> Self:
        """Add a variable with its table.

        Args:
            name: The new variable.
            states: The names of its states.
            table: An array with an axis for each parent and a last for the states; or a list of
                rows, the last parent changing fastest; or a mapping from the parents' states to
                rows. Fractions stay exact.
            parents: Variables that were added before. `X[t-1]` is X a step earlier, and makes the
                network dynamic; X may be this variable, or one that is added later.
            label: A longer name, for people.
            position: Where an editor draws it.
            initial: The table of the first steps, which lack some earlier parent. It is over the
                parents in the same step, or one row for all of their states.
            static: That in a dynamic network the variable exists once, and not in every step.

        Returns:
            This network, so that calls can be chained.

        Raises:
            InputError: The name is taken, a parent is unknown, or the table has the wrong shape or
                a row that does not sum to 1. The network stays as it was.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> _ = network.add("Wet", ["yes", "no"], [[0.9, 0.1], [0.1, 0.9]], parents="Rain")
        >>> network.variables
        ('Rain', 'Wet')
        """
        variable = _variable(name, states)._replace(label=label, position=position)
        variable = variable._replace(repeats=False) if static else variable
        self._builder().add_table(variable, names_of(parents), table, initial)
        return self

    def add_deterministic(
        self,
        name: str,
        states: Names,
        function: Callable[..., object] | Mapping[Any, object],
        parents: Names = (),
        *,
        initial: Any = None,
    ) -> Self:
        """Add a variable whose state follows from those of its parents.

        Args:
            name: The new variable.
            states: The names of its states.
            function: Takes the parents' states and returns a state; or a mapping that does so.
            parents, initial: As in `add`.

        Returns:
            This network, so that calls can be chained.

        Raises:
            InputError: The name is taken, a parent is unknown, or a result is not a state.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> sky = {"yes": "grey", "no": "blue"}
        >>> _ = network.add_deterministic("Sky", ["grey", "blue"], sky, "Rain")
        >>> network.table("Sky").tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        self._builder().add_function(_variable(name, states), names_of(parents), function, initial)
        return self

    def add_noisy_max(
        self,
        name: str,
        states: Names,
        causes: Mapping[str, Mapping[Any, Any]],
        leak: Any = None,
        *,
        initial: Any = None,
    ) -> Self:
        """Add a noisy-max or noisy-or node.

        Args:
            name: The new variable.
            states: Its states, from the strongest to "no effect".
            causes: For each parent, and each of its states but the one without effect, the
                distribution that this cause alone would give. With two states, one number will do.
            leak: The same when no cause is present; by default there is then no effect.
            initial: As in `add`.

        Returns:
            This network, so that calls can be chained.

        Raises:
            InputError: The name is taken, a parent is unknown, or a distribution is wrong.

        >>> network = Network().add("Rain", ["yes", "no"], [0.2, 0.8])
        >>> _ = network.add_noisy_max("Wet", ["yes", "no"], {"Rain": {"yes": 0.8}}, leak=0.5)
        >>> network.table("Wet").round(3).tolist()
        [[0.9, 0.1], [0.5, 0.5]]
        """
        self._builder().add_noisy_max(_variable(name, states), causes, leak, initial)
        return self

    def add_decision(
        self,
        name: str,
        states: Names,
        parents: Names = (),
        *,
        label: str | None = None,
        position: tuple[float, float] | None = None,
    ) -> Self:
        """Add a variable whose state is chosen.

        Args:
            name: The new decision.
            states: The names of its choices.
            parents: What is known when it is made. It also remembers all earlier decisions, and
                what they knew.
            label, position: As in `add`.

        Returns:
            This network, so that calls can be chained.

        Raises:
            InputError: The name is taken, or a parent is unknown. The network stays as it was.

        >>> network = Network().add("Forecast", ["wet", "dry"], [0.3, 0.7])
        >>> network.add_decision("Umbrella", ["take", "leave"], "Forecast").decisions
        ('Umbrella',)
        """
        variable = _variable(name, states)._replace(label=label, position=position)
        self._builder().add_decision(variable, names_of(parents))
        return self

    def add_utility(
        self,
        name: str,
        values: Any,
        parents: Names = (),
        *,
        label: str | None = None,
        position: tuple[float, float] | None = None,
    ) -> Self:
        """Add a payoff. All of a network's utilities add up.

        Args:
            name: The new utility.
            values: A number for each setting of the parents: an array with an axis for each, a
                flat list with the last parent changing fastest, or a mapping by their states.
            parents: Variables or decisions that were added before.
            label, position: As in `add`.

        Returns:
            This network, so that calls can be chained.

        Raises:
            InputError: The name is taken, a parent is unknown, or the values have the wrong shape
                or are not finite. The network stays as it was.

        >>> network = Network().add_decision("Umbrella", ["take", "leave"])
        >>> network.add_utility("Burden", {"take": -2, "leave": 0}, "Umbrella").table("Burden")
        array([-2.,  0.])
        """
        self._builder().add_utility(Utility(str(name), names_of(parents), values, label, position))
        return self

    def add_variable(self, name: str, states: Names) -> Self:
        """Add a variable of a Markov network.

        Args:
            name: The new variable.
            states: The names of its states.

        Returns:
            This network, so that calls can be chained.

        Raises:
            InputError: The name is taken, or the states are not distinct.

        >>> Network().add_variable("A", ["on", "off"]).add_potential("A", [3, 1])
        <Network: Markov, 1 variables>
        """
        self._builder().add_variable(_variable(name, states))
        return self

    def add_potential(self, scope: Names, values: Any) -> Self:
        """Add a factor of a Markov network.

        Args:
            scope: Variables that were added before.
            values: Numbers that are not negative, with an axis for each of them.

        Returns:
            This network, so that calls can be chained.

        Raises:
            InputError: A variable is unknown, the numbers are wrong, or the network has tables.

        >>> network = Network().add_variable("A", ["on", "off"]).add_potential("A", [3, 1])
        >>> round(network.infer()["A"]["on"], 3)
        0.75
        """
        self._builder().add_potential(names_of(scope), values)
        return self

    def decide(
        self,
        evidence: Findings = None,
        soft: Likelihoods = None,
        do: Findings = None,
        *,
        information: bool | str | Iterable[str] = False,
        before: str | None = None,
    ) -> Strategy:
        from netpoly.query.decisions.diagrams import decide

        source, inquiry = self.source, self._settled(inquiry_of((), evidence, soft, do))
        forced = source.interventions(inquiry.do)
        case = inquiry.resolve(source.lower_open(forced), self._circuits)
        wanted = information if isinstance(information, bool) else names_of(information)
        return decide(source, case, forced, wanted, before)

    def unroll(self, steps: int | None = None) -> Self:
        """Return a dynamic network written out for some steps, which share their tables.

        Args:
            steps: How many; by default the number that the network's file states.

        Returns:
            An ordinary network, with `X[0]` to `X[steps-1]` for each variable that is not static.

        Raises:
            InputError: The network is not dynamic, or `steps` is not 1 or more.
            LimitExceeded: There would be too many variables or table entries.

        >>> rows, network = [[0.7, 0.3], [0.3, 0.7]], Network()
        >>> _ = network.add("Rain", ["yes", "no"], rows, parents=["Rain[t-1]"], initial=[0.5, 0.5])
        >>> round(network.unroll(3).infer("Rain[2]", {"Rain[0]": "yes"})["Rain[2]"]["yes"], 2)
        0.58
        """
        from netpoly.network.unrolling import unroll

        source = self.source
        return type(self)(unroll(source, source.steps if steps is None else steps), self.settings)

    def track(
        self,
        rows: Data,
        query: Query = None,
        *,
        smooth: bool = False,
        ahead: int = 0,
        charset: str | None = None,
    ) -> Posteriors:
        """Follow a dynamic network through one sequence, in time that is linear in its length.

        Args:
            rows: A table as in `infer_many`, with a row for each step and columns without steps.
            query: The variables, named without steps; by default all.
            smooth: Let every step see all the rows, and not only those up to its own.
            ahead: How many steps after the last row to predict.
            charset: The encoding of a file that is not Unicode.

        Returns:
            `Posteriors`, in which `result["X"]` has a row for each step. Its `log_evidence` is
            that of the rows which the step sees.

        Raises:
            InputError: The network is not dynamic, or a name, a cell or the table is wrong.
            ImpossibleEvidence: The sequence has probability 0.
            LimitExceeded: The job needs more memory or work than is allowed.

        >>> rows, network = [[0.7, 0.3], [0.3, 0.7]], Network()
        >>> _ = network.add("Rain", ["yes", "no"], rows, parents=["Rain[t-1]"], initial=[0.5, 0.5])
        >>> network.track([{"Rain": None}, {"Rain": "yes"}], ahead=1)["Rain"][:, 0].round(2)
        array([0.5, 1. , 0.7])
        """
        from netpoly.query.batch import open_rows
        from netpoly.query.tracking import track

        names = goals_of(query)
        with using_charset(charset):
            table = open_rows(self.source, rows, names, keep_others=True)
            return track(self.source, table, names, smooth, ahead, self.settings)

    def info(self) -> dict[str, object]:
        source = self.source
        if source.timeline:
            steps = source.steps or source.timeline.settled + 1
            warn(f"the network is dynamic, and these figures are for {steps} steps")
            return self.unroll(steps).info()
        return summary(Inquiry().resolve(source.lower_open(), self._circuits))

    def _name(self, written: object) -> str:
        return self.source.name_of(str(written))

    def _distribution(self, name: str, given: Sequence[str]) -> FloatArray:
        from netpoly.query.conditionals import conditional

        return conditional(Inquiry().resolve(self.source.lower_open(), self._circuits), name, given)

    def _builder(self) -> Builder:
        from netpoly.network.builder import Builder

        if isinstance(self._parts, Definition):
            self._parts = Builder(self._parts)
        return self._parts

    def _settled(self, inquiry: Inquiry) -> Inquiry:
        """To observe a decision is to make it, which says nothing about what it could see."""
        source = self.source
        if isinstance(inquiry.evidence, RowCells):
            from netpoly.api.frame_rows import findings_of

            findings = findings_of(inquiry.evidence, self.domains, inquiry.query or ())
            inquiry = inquiry._replace(evidence=findings)
        if not source.decisions:
            return inquiry
        made = [each for each in inquiry.evidence if source.name_of(each[0]) in source.decisions]
        return inquiry._replace(do=[*inquiry.do, *made])

    def _task(self, lesson: Lesson) -> LearningTask:
        from netpoly.learn.networks import NetworkTask

        if lesson.learning and self.source.markov:
            raise InputError("learning needs a Bayesian network, and this is a Markov network")
        lesson.require_plain()
        if not lesson.learning:
            self.source.require_numbers()
        taught = self.source, lesson.data, lesson.weights, lesson.fixed
        if self.source.timeline or lesson.sequence is not None:
            from netpoly.learn.sequences import SequenceTask

            return SequenceTask(*taught, lesson.sequence, self.settings, lesson.learning)
        return NetworkTask(*taught)

    def _learned(self, task: Any, values: FloatArray) -> Self:
        return type(self)(task.definition.with_parameters(values), self.settings)

    def _plain(self) -> tuple[Lowered, FloatArray] | None:
        source = self.source
        return (
            None
            if self._is_open() or source.placeholders
            else (source.structure, source.parameters)
        )

    def _is_open(self) -> bool:
        return bool(self.source.decisions or self.source.timeline)

    def _log_partition(self) -> float:
        if not self.source.markov:
            return 0.0
        return float(self.case().circuit.run(Job(Pass.VALUE, Evidence.single())).log_value[0])

    def _stored(self) -> Definition:
        return self.source

    def _as_network(self) -> Definition:
        return self.source

    def _as_program(self, given: Inquiry) -> str:
        from netpoly.api.saving import with_findings
        from netpoly.formats.translation import network_to_program

        return network_to_program(*with_findings(self.source, given))

    def _question(
        self, query: Asked, evidence: Findings, soft: Likelihoods, do: Findings, title: str | None
    ) -> Question:
        """A diagram is drawn with the best policy in place of the decisions that are not set."""
        source = self.source
        if not source.is_diagram:
            return super()._question(query, evidence, soft, do, title)
        given = self._settled(inquiry_of(None, evidence, soft, do))
        seen = [each for each in given.evidence if source.name_of(each[0]) not in source.decisions]
        likelihoods: Any = given.soft
        network, made = self, source.interventions(given.do)
        if left := [name for name in source.decisions if name not in made]:
            rules = self.decide(seen, likelihoods, given.do).rules()
            network = type(self)(source.with_nodes(rules), self.settings)
        question = Model._question(network, query, seen, likelihoods, given.do, title)
        drawn = partial(self._structure, given)
        return replace(question, structure=drawn, diagram=source, policy=left)

    def _structure(self, inquiry: Inquiry) -> NodesAndLinks:
        from netpoly.report.structure import network_structure

        return network_structure(self.source, self.source.interventions(inquiry.do))

    def _title(self) -> str:
        return "Network" if self.source.name in ("", "unknown") else self.source.name


def _variable(name: str, states: Names) -> Variable:
    if not isinstance(states, Iterable):
        raise wrong_kind(f"the states of {name!r}", 'their names, such as ["yes", "no"]', states)
    return Variable(str(name), names_of(states))
