"""Edits of a network. Each returns a new one, and leaves the old one as it was."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.errors import InputError, listed
from netpoly.graph.walks import reached
from netpoly.network import checks
from netpoly.network.builder import Builder
from netpoly.network.definition import Definition
from netpoly.network.nodes import (
    Conditional,
    Decision,
    Deterministic,
    Earlier,
    Node,
    NoisyMax,
    Numbers,
    Utility,
    Variable,
    certain,
    split_causes,
    tabulate_noisy_max,
)
from netpoly.network.timeline import at_lag, at_step, split_lag

Distribution: TypeAlias = Callable[[str, Sequence[str]], FloatArray]
"""Gives Pr(a variable | some others), with an axis for each of those and a last for itself."""

Child: TypeAlias = Conditional | Deterministic | NoisyMax | Decision | Utility
"""A part that may have parents."""


def with_table(
    network: Definition, name: str, table: Any, parents: Sequence[str] | None
) -> Definition:
    """Return the network with another table for a part, and perhaps with other parents."""
    old = _child(network, name)
    name, names = _name(old), []
    for written in old.parents if parents is None else parents:
        network, parent = _parent(network, written, name)
        names.append(parent)
    checks.shape_of(names, network.variables)
    new = _checked_table(network, old, table, tuple(names))
    is_alike = isinstance(old, Conditional) and new.parents == old.parents and not old.tied
    if is_alike and isinstance(new, Conditional) and not network.placeholders:
        return _with_numbers(network, new)
    return _replaced(network, old, new)


def with_edge(network: Definition, parent: str, child: str) -> Definition:
    """Return the network with a further, last parent of a part, which has no effect on it."""
    old = _child(network, child)
    network, parent = _parent(network, parent, _name(old))
    if parent in old.parents:
        raise InputError(f"the network has the edge {parent} -> {_name(old)} already")
    return _replaced(network, old, _widened(network, old, parent))


def _replaced(network: Definition, old: Child, new: Child) -> Definition:
    """The steps that lack one of the new parents keep the old table."""
    timeline = network.timeline
    if timeline and _name(old) in timeline.repeated and not isinstance(old, Decision | Utility):
        start = max(timeline.repeated[old.child])
        if timeline.longest_lag(new.parents) > start:
            opening = network.variables[old.child]._replace(name=at_step(old.child, start))
            opening = opening._replace(label=None, position=None)
            return _edited(network, [new, old._replace(child=opening.name)], [opening])
    return _edited(network, [new])


def without_edge(network: Definition, parent: str, child: str, given: Distribution) -> Definition:
    """Return the network with a part's tables averaged over one of its parents."""
    old = _child(network, child)
    network, parent = _parent(network, parent, None)
    parts = [_child(network, name) for name in _tables_of(network, _name(old))]
    new = [_averaged(network, part, parent, given) for part in parts if parent in part.parents]
    if not new:
        others = f"the parents {listed(old.parents)}" if old.parents else "no parents"
        raise InputError(f"there is no edge {parent} -> {_name(old)}, which has {others}")
    return _edited(network, new)


def without(network: Definition, name: str, given: Distribution) -> Definition:
    """Return the network less a variable or utility, with each child's table averaged over it."""
    name, timeline = _name(_child(network, name)), network.timeline
    earlier = [
        n for n, (source, _) in (timeline.lags if timeline else {}).items() if source == name
    ]
    gone, new = {*_tables_of(network, name), *earlier}, []
    for old in network.factors:
        if isinstance(old, Child) and _name(old) not in gone and gone.intersection(old.parents):
            part = old
            for parent in gone.intersection(old.parents):
                part = _averaged(network, part, parent, given)
            new.append(part)
    return _edited(network, new, gone=gone)


def _child(network: Definition, written: str) -> Child:
    if network.markov:
        raise InputError("a Markov network has potentials, and no tables or arcs to edit")
    name = network.name_of(written)
    part = network.utilities.get(name) or network.nodes[name]
    if isinstance(part, Earlier):
        raise InputError(f"{name!r} is an earlier step's value; edit {split_lag(name)[0]!r}")
    return part


def _name(part: Node | Utility) -> str:
    return part.name if isinstance(part, Utility) else part.child


def _parent(network: Definition, written: str, child: str | None) -> tuple[Definition, str]:
    """Return a parent's name, and the network with a stand-in for it if it is a new `X[t-1]`."""
    source, lag = split_lag(written)
    if network.timeline and source in network.timeline.repeated:
        written = at_lag(source, lag)
        if written not in network.variables:
            stand_in = Variable(written, network.variables[source].states, repeats=True)
            variables = [*network.variables.values(), stand_in]
            parts = [*network.factors, Earlier(written)]
            network = Definition(variables, parts, network.name, steps=network.steps)
    name = network.name_of(written)
    if name in network.utilities:
        raise InputError(f"{name!r} is a utility, and can be no parent")
    if name == child:
        raise InputError(f"the network would have a cycle: {child!r} cannot be its own parent")
    return network, name


def _tables_of(network: Definition, name: str) -> list[str]:
    """A variable of a dynamic network also has the tables of its first steps."""
    repeated = network.timeline.repeated if network.timeline else {}
    return list(repeated[name].values()) if name in repeated else [name]


def _checked_table(network: Definition, old: Child, table: Any, parents: tuple[str, ...]) -> Child:
    """Read a table as `add` does, in a network of just its family, in which time plays no part."""
    builder = Builder(Definition())
    for parent in parents:
        builder.add_variable(network.variables[parent]._replace(repeats=None))
    if isinstance(old, Utility):
        builder.add_utility(old._replace(parents=parents, values=table))
    else:
        builder.add_table(network.variables[old.child]._replace(repeats=None), parents, table)
    new = builder.factors[-1]
    assert isinstance(new, Conditional | Utility)
    if isinstance(new, Conditional):  # the builder lets a table of zeros pass as blank
        checks.rescaled([new], network.variables)
    return new


def _edited(
    network: Definition,
    new: Iterable[Child],
    added: Iterable[Variable] = (),
    gone: Collection[str] = (),
) -> Definition:
    """Stand-ins that no part reads any more go too."""
    by_name = {**network.nodes, **network.utilities, **{_name(part): part for part in new}}
    read = {parent for name, part in by_name.items() if name not in gone for parent in part.parents}
    kept = {
        name: part
        for name, part in by_name.items()
        if name not in gone and (name in read or not isinstance(part, Earlier))
    }
    variables = [each for each in (*network.variables.values(), *added) if each.name in kept]
    try:
        return Definition(variables, kept.values(), network.name, steps=network.steps)
    except checks.InvalidPart as error:
        raise InputError(f"after this edit {error.cause}") from None


def _with_numbers(network: Definition, node: Conditional) -> Definition:
    """Share the plans. The other tables stay as they were written, fractions included."""
    weighted = list(network.weighted)
    weighted[network.weighted_index[node.child]] = node
    blocks = [network.parameters[: network.starts[0]], *(factor.values for factor in weighted)]
    twin = network.with_parameters(
        np.concatenate(blocks, axis=None, dtype=np.float64, casting="unsafe")
    )
    twin.weighted, twin.nodes = tuple(weighted), {**network.nodes, node.child: node}
    return twin


def _widened(network: Definition, part: Child, parent: str) -> Child:
    parents, [count] = (*part.parents, parent), network.shape([parent])
    if isinstance(part, Decision):
        return part._replace(parents=parents)
    if isinstance(part, NoisyMax):
        size = part.values.shape[1]
        no_effect = np.tile(certain(size - 1, size), (count - 1, 1))
        if part.child in network.placeholders:
            no_effect[:] = part.values.item(0)
        values = np.concatenate([part.values[:-1], no_effect, part.values[-1:]])
        return part._replace(parents=parents, values=values, absent=(*part.absent, count - 1))
    own = [] if isinstance(part, Utility) else [part.child]
    checks.check_table_size(checks.describe(part), network.shape([*parents, *own]))
    axis = len(part.parents)
    return _with_array(part, parents, np.expand_dims(_array(part), axis).repeat(count, axis))


def _array(part: Conditional | Deterministic | Utility) -> Numbers:
    return part.outcomes if isinstance(part, Deterministic) else part.values


def _with_array(
    part: Conditional | Deterministic | Utility, parents: tuple[str, ...], array: Any
) -> Child:
    if isinstance(part, Deterministic):
        return part._replace(parents=parents, outcomes=array)
    return part._replace(parents=parents, values=array)


def _averaged(network: Definition, part: Child, parent: str, given: Distribution) -> Child:
    axis = part.parents.index(parent)
    others = part.parents[:axis] + part.parents[axis + 1 :]
    if isinstance(part, Decision):
        return part._replace(parents=others)
    if not isinstance(part, NoisyMax) and (_array(part) == _array(part).take([0], axis)).all():
        return _with_array(part, others, _array(part).take([0], axis).squeeze(axis))
    if _name(part) in network.placeholders:
        return Conditional(_name(part), others, np.zeros(network.shape([*others, _name(part)])))
    _require_distribution(network, _name(part), parent, others)
    if isinstance(part, NoisyMax) and not _share_ancestors(network, [parent], others):
        return _into_leak(network, part, axis, given(parent, ()))
    shares, table = given(parent, others), network.table(_name(part))
    if isinstance(part, Utility):
        values = np.asarray((shares * np.moveaxis(table, axis, -1)).sum(axis=-1))
        return part._replace(parents=others, values=values)
    return Conditional(
        part.child, others, (shares[..., None] * np.moveaxis(table, axis, -2)).sum(-2)
    )


def _require_distribution(
    network: Definition, child: str, parent: str, others: Sequence[str]
) -> None:
    """Refuse a parent that has no one distribution. A decision among the others counts as made."""
    if network.timeline:
        cause = "in a dynamic network its distribution changes from step to step"
    else:
        decisions = set(network.decisions)
        above = reached([parent, *others], lambda n: () if n in decisions else network.parents(n))
        if not (undecided := [name for name in above if name in decisions and name not in others]):
            return
        cause = f"its distribution hangs on the decision {undecided[0]!r}"
    raise InputError(
        f"the table of {child!r} cannot be averaged over {parent!r}: {cause}; "
        "give the new table to with_table, with the parents that stay"
    )


def _share_ancestors(network: Definition, first: Sequence[str], second: Sequence[str]) -> bool:
    return not reached(first, network.parents).keys().isdisjoint(reached(second, network.parents))


def _into_leak(network: Definition, node: NoisyMax, axis: int, shares: FloatArray) -> NoisyMax:
    """A cause that is independent of the others joins the leak, so no full table is needed."""
    rows, sizes = network.rows(node.child), network.shape(node.parents)
    no_effect = certain(rows.shape[1] - 1, rows.shape[1])
    causes = split_causes(rows, sizes, node.absent, no_effect)
    leak = shares @ tabulate_noisy_max([causes[axis], causes[-1]])
    first = sum(sizes[:axis]) - axis
    return node._replace(
        parents=node.parents[:axis] + node.parents[axis + 1 :],
        values=np.vstack([rows[:first], rows[first + sizes[axis] - 1 : -1], leak]),
        absent=node.absent[:axis] + node.absent[axis + 1 :],
    )
