"""Random networks, and their joint distribution straight from the definitions of their nodes."""

import itertools

import numpy as np

from netpoly.network import Conditional, Definition, Deterministic, NoisyMax, Potential, Variable

AWKWARD = [
    *["<5", ">=7.5", "12+", "Asy/Patch", "01", "1.0", "None", "NA", "=SUM(A1)", "<b>yes", "a&b"],
    *["très", "雨", "two words", "a,b", "a, b", "(1,2]", "{x}", "a;b", "a|b", "50%", "#1", "it's"],
    *["//c", "/*c*/", "back\\slash", "end\\", "table", "default", "property", "variable", "]]>"],
]


def random_rows(rng, shape):
    rows = rng.random(shape) ** 3 * (rng.random(shape) > 0.2)
    rows[..., rng.integers(shape[-1])] += 0.01
    return rows / rows.sum(axis=-1, keepdims=True)


def random_variables(rng, count, names=None, states=None, smallest=1):
    def some(pool, size, prefix):
        if pool:
            return tuple(pool[i] for i in rng.permutation(len(pool))[:size])
        return tuple(f"{prefix}{i}" for i in range(size))

    return [
        Variable(
            name,
            some(states, rng.integers(smallest, 4), "s"),
            label=f'Is "{name}"; {{or}} 5% // <not>?' if rng.random() < 0.5 else None,
            position=tuple(rng.integers(-99, 999, 2) / 2) if rng.random() < 0.5 else None,
        )
        for name in some(names, count, "V")
    ]


def random_network(rng, count=5, **naming):
    """A network with every kind of node, whose declared order is not parents first."""
    variables, nodes = random_variables(rng, count, **naming), []
    for index, (name, states, *_) in enumerate(variables):
        chosen = [variables[i] for i in rng.permutation(index)[: rng.integers(4)]]
        parents, sizes = tuple(v.name for v in chosen), [len(v.states) for v in chosen]
        kind = rng.random()
        if kind < 0.2:
            nodes.append(
                Deterministic(name, parents, np.array(rng.integers(len(states), size=sizes)))
            )
        elif kind < 0.5:
            values = random_rows(rng, (sum(sizes) - len(sizes) + 1, len(states)))
            nodes.append(
                NoisyMax(name, parents, values, tuple(int(rng.integers(s)) for s in sizes))
            )
        else:
            nodes.append(Conditional(name, parents, random_rows(rng, (*sizes, len(states)))))
    return Definition([variables[i] for i in rng.permutation(count)], nodes, "random")


def random_markov(rng, count=4, **naming):
    variables, potentials = random_variables(rng, count, **naming), []
    for _ in range(5):
        chosen = [variables[i] for i in rng.permutation(count)[: rng.integers(4)]]
        values = np.array(0.1 + 5 * rng.random([len(v.states) for v in chosen]))
        potentials.append(Potential(tuple(v.name for v in chosen), values))
    return Definition(variables, potentials, markov=True)


def weight_of(factor, world, definition):
    if isinstance(factor, Potential):
        return factor.values[tuple(world[name] for name in factor.scope)]
    given, state = tuple(world[name] for name in factor.parents), world[factor.child]
    if isinstance(factor, Deterministic):
        return float(factor.outcomes[given] == state)
    if isinstance(factor, Conditional):
        return factor.values[given][state] / factor.values[given].sum()
    rows, active = iter(factor.values), [factor.values[-1]]
    for size, absent, actual in zip(
        definition.shape(factor.parents), factor.absent, given, strict=True
    ):
        by_state = {other: next(rows) for other in range(size) if other != absent}
        active += [by_state[actual]] if actual != absent else []
    draws = itertools.product(range(factor.values.shape[1]), repeat=len(active))
    return sum(
        np.prod([row[effect] for row, effect in zip(active, draw, strict=True)])
        for draw in draws
        if min(draw) == state
    )


def joint(definition, names=None):
    """The weight of every world, with an axis for each of `names`, all variables in any order."""
    names = list(names or definition.variables)
    result = np.zeros(definition.shape(names))
    for states in np.ndindex(result.shape):
        world = dict(zip(names, states, strict=True))
        result[states] = np.prod([weight_of(f, world, definition) for f in definition.factors])
    return result
