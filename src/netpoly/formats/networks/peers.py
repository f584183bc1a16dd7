"""Networks to and from the objects of pgmpy and pyAgrum, neither of which is a dependency."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.errors import InputError
from netpoly.network import (
    Conditional,
    Decision,
    Definition,
    Node,
    Part,
    Potential,
    Utility,
    Variable,
)


def from_pgmpy(model: Any) -> Definition:
    """Return a DiscreteBayesianNetwork or a DiscreteMarkovNetwork. Names become text."""
    markov = hasattr(model, "factors")
    factors = getattr(model, "factors" if markov else "cpds", None)
    if factors is None or not all(hasattr(factor, "state_names") for factor in factors):
        raise _wrong_kind(model, "pgmpy's DiscreteBayesianNetwork or DiscreteMarkovNetwork")
    states: dict[object, list[object]] = {}
    for factor in factors:
        for variable in factor.variables if markov else factor.variables[:1]:
            states.setdefault(variable, factor.state_names[variable])
    for node in model.nodes:
        if node not in states:
            raise InputError(f"the pgmpy model has no {'factor' if markov else 'CPD'} for {node!r}")
    converted: list[Node | Potential] = []
    for factor in factors:
        names, values = tuple(map(str, factor.variables)), _aligned(factor, states)
        if markov:
            converted.append(Potential(names, values))
        elif set(factor.variables[1:]) != set(model.predecessors(factor.variables[0])):
            raise InputError(f"the CPD of {names[0]!r} does not match its parents in the graph")
        else:
            converted.append(Conditional(names[0], names[1:], np.moveaxis(values, 0, -1)))
    variables = [Variable(str(node), tuple(map(str, states[node]))) for node in model.nodes]
    return Definition(variables, converted, str(model.name), markov)


def _aligned(factor: Any, states: dict[object, list[object]]) -> FloatArray:
    """Return a factor's values by the states' names, since each factor has its own order."""
    values: FloatArray = np.array(factor.values, dtype=np.float64)
    for axis, variable in enumerate(factor.variables):
        own, wanted = factor.state_names[variable], states.get(variable, [])
        if len(own) != len(wanted) or set(own) != set(wanted):
            raise InputError(f"the factors disagree on the states of {variable!r}: {own}, {wanted}")
        if own != wanted:
            values = values.take([own.index(state) for state in wanted], axis)
    return values


def to_pgmpy(definition: Definition) -> Any:
    """Return a DiscreteBayesianNetwork or a DiscreteMarkovNetwork."""
    definition.require_plain("a model of pgmpy's")
    models, discrete = _peer("pgmpy.models"), _peer("pgmpy.factors.discrete")

    def states(names: Sequence[str]) -> dict[str, list[str]]:
        return {name: list(definition.variables[name].states) for name in names}

    model = (
        models.DiscreteMarkovNetwork if definition.markov else models.DiscreteBayesianNetwork
    )()
    model.add_nodes_from(list(definition.variables))
    if definition.markov:
        for scope, values in _merged_potentials(definition):
            model.add_edges_from([(a, b) for i, a in enumerate(scope) for b in scope[:i]])
            factor = discrete.DiscreteFactor(list(scope), values.shape, values, states(scope))
            model.add_factors(factor)
        return model
    for name in definition.order:
        parents, table = definition.parents(name), definition.table(name)
        *sizes, size = table.shape
        model.add_edges_from([(parent, name) for parent in parents])
        columns = table.reshape(-1, size).T
        known = states((name, *parents))
        # `add_cpds` would look through all the earlier tables for one to replace.
        model.cpds.append(discrete.TabularCPD(name, size, columns, list(parents), sizes, known))
    return model


def from_pyagrum(model: Any) -> Definition:
    """Return a BayesNet, a MarkovRandomField or an InfluenceDiagram."""
    markov, is_diagram = hasattr(model, "factors"), hasattr(model, "utility")
    if not hasattr(model, "idFromName"):
        raise _wrong_kind(model, "pyAgrum's BayesNet, MarkovRandomField or InfluenceDiagram")
    variables, parts = [], list[Part]()
    for node in sorted(model.nodes()):
        variable = model.variable(node)
        name, label = variable.name(), variable.description()
        label = None if label in ("", name) else label
        if is_diagram and model.isUtilityNode(node):
            scope, values = _table_of(model.utility(node))
            parts.append(Utility(name, scope[:-1], values[..., 0], label))
            continue
        variables.append(Variable(name, variable.labels(), label))
        if is_diagram and model.isDecisionNode(node):
            seen = map(model.variable, sorted(model.parents(node)))
            parts.append(Decision(name, tuple(parent.name() for parent in seen)))
        elif not markov:
            scope, values = _table_of(model.cpt(node))
            parts.append(Conditional(name, scope[:-1], values))
    if markov:
        parts += [Potential(*_table_of(model.factor(each))) for each in model.factors()]
    title = "" if is_diagram else model.propertyWithDefault("name", "")
    return Definition(variables, parts, title, markov)


def _table_of(tensor: Any) -> tuple[tuple[str, ...], FloatArray]:
    """A tensor's array has its axes in the reverse order of its names, so a child comes last."""
    return tuple(reversed(tensor.names)), np.array(tensor.toarray(), dtype=np.float64)


def to_pyagrum(definition: Definition) -> Any:
    """Return a BayesNet, a MarkovRandomField or an InfluenceDiagram."""
    definition.require_plain("a model of pyAgrum's", diagrams=True)
    agrum = _peer("pyagrum")
    kind = agrum.MarkovRandomField if definition.markov else agrum.BayesNet
    model = agrum.InfluenceDiagram() if definition.is_diagram else kind(definition.name)
    for name, states, label, *_ in definition.variables.values():
        add = model.addDecisionNode if name in definition.decisions else model.add
        add(agrum.LabelizedVariable(name, label or name, list(states)))
    for name, utility in definition.utilities.items():
        model.addUtilityNode(agrum.LabelizedVariable(name, utility.label or name, 1))
    if definition.markov:
        for scope, values in _merged_potentials(definition):
            model.addFactor(list(scope))
            _fill(model.factor(list(scope)), scope, values)
    for name in (*definition.nodes, *definition.utilities):
        parents = definition.parents(name)
        table = None if name in definition.decisions else definition.table(name)
        for parent in reversed(parents):
            model.addArc(parent, name)
        if name in definition.utilities:
            _fill(model.utility(name), (*parents, name), definition.table(name)[..., None])
        elif table is not None:
            _fill(model.cpt(name), (*parents, name), table)
    return model


def _fill(tensor: Any, scope: tuple[str, ...], values: FloatArray) -> None:
    axes = [scope.index(name) for name in reversed(tensor.names)]
    tensor.fillWith(values.transpose(axes).ravel().tolist())


def _merged_potentials(definition: Definition) -> list[Potential]:
    """Return one potential for each set of variables, which is all that the peers can hold.

    They also need every variable to be in a factor, and every factor to have a variable.
    """
    merged: dict[frozenset[str], Potential] = {}
    covered = {name for potential in definition.potentials for name in potential.scope}
    idle = [name for name in definition.variables if name not in covered]
    ones = [Potential((name,), np.ones(definition.shape([name]))) for name in idle]
    for scope, written in (*definition.potentials, *ones):
        values = written.astype(np.float64)
        if not scope:
            scope = (next(iter(definition.variables)),)
            values = np.full(definition.shape(scope), values)
        if earlier := merged.get(frozenset(scope)):
            values = earlier.values * values.transpose([scope.index(x) for x in earlier.scope])
            scope = earlier.scope
        merged[frozenset(scope)] = Potential(scope, values)
    return list(merged.values())


def _peer(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise InputError(f"this conversion needs {package}; run: pip install {package}") from None


def _wrong_kind(model: object, expected: str) -> InputError:
    return InputError(f"expected {expected}, not {type(model).__name__}")
