"""The judge of every test: a graph's polynomial by plain enumeration, and graphs to try it on."""

import itertools

import numpy as np

from netpoly.graph import ONE, UNOBSERVED, ZERO, Choice, Evidence, Gate, Graph, Literal, Table


def slot_of(factor, world, sizes):
    """The slot whose value a factor takes in a world."""
    if isinstance(factor, Table):
        return int(factor.slots[tuple(world[v] for v in factor.scope)])
    if isinstance(factor, Gate):
        levels = [literal.levels[world[literal.variable]] for literal in factor.inputs]
        top = sizes[factor.output] - 1
        level = min(levels, default=top) if factor.conjunction else max(levels, default=0)
        return ONE if world[factor.output] == level else ZERO
    if all(literal.levels[world[literal.variable]] for literal in factor.guard):
        return factor.slots[world[factor.variable]]
    return ONE if world[factor.variable] == 0 else ZERO


class Enumeration:
    """All assignments of a graph that no structural zero rules out, with the slots they use."""

    def __init__(self, graph):
        self.graph = graph
        worlds, slots = [], []
        for world in itertools.product(*map(range, graph.sizes)):
            used = [slot_of(factor, world, graph.sizes) for factor in graph.factors]
            if ZERO not in used:
                worlds.append(world)
                slots.append(used)
        self.worlds = np.array(worlds, dtype=int).reshape(len(worlds), len(graph.sizes))
        self.slots = np.array(slots, dtype=int).reshape(len(worlds), len(graph.factors))

    def likelihoods(self, evidence, row=0, without=None):
        """The product of each world's indicators, leaving out those of the variable `without`."""
        result = np.ones(len(self.worlds))
        for variable, state in zip(evidence.variables, evidence.states[row], strict=True):
            if state != UNOBSERVED and variable != without:
                result *= self.worlds[:, variable] == state
        for variable, table in evidence.soft.items():
            if variable != without:
                result *= table[row % len(table)][self.worlds[:, variable]]
        return result

    def weights(self, evidence, row=0, parameters=None, without=None):
        """Each world's term of the polynomial."""
        parameters = self.graph.parameters if parameters is None else parameters
        return parameters[self.slots].prod(axis=1) * self.likelihoods(evidence, row, without)

    def joint(self, weights, variables, combine=np.add):
        """The weights summed (or combined by `np.maximum`) onto some variables."""
        shape = [int(self.graph.sizes[v]) for v in variables]
        cells = np.zeros(len(self.worlds), dtype=int)
        for variable, size in zip(variables, shape, strict=True):
            cells = cells * size + self.worlds[:, variable]
        result = np.zeros(int(np.prod(shape)))
        combine.at(result, cells, weights)
        return result.reshape(shape)

    def parameter_derivatives(self, evidence, row=0, parameters=None, combine=np.add):
        """The polynomial's derivative in each slot."""
        parameters = self.graph.parameters if parameters is None else parameters
        likelihoods = self.likelihoods(evidence, row)
        result = np.zeros(len(parameters))
        for factor in range(self.slots.shape[1]):
            others = np.delete(parameters[self.slots], factor, axis=1).prod(axis=1)
            combine.at(result, self.slots[:, factor], others * likelihoods)
        return result


def random_graph(rng, variables=6, zeros=0.25, potentials=False):
    """A graph with all three kinds of factor, tied parameters and parameters that are zero."""
    sizes = rng.choice([1, 2, 2, 2, 3, 3, 4], size=variables)
    parameters, starts, drawn = [0.0, 1.0], [], {}

    def distribution(size):
        if size in drawn and rng.random() < 0.2:
            return drawn[size]
        weights = rng.random(size) * (rng.random(size) >= zeros)
        weights[rng.integers(size)] += 0.1
        starts.append(len(parameters))
        parameters.extend(weights / weights.sum())
        drawn[size] = tuple(range(starts[-1], len(parameters)))
        return drawn[size]

    def literals(parents, levels):
        return tuple(
            Literal(p, tuple(rng.integers(levels, size=sizes[p]).tolist())) for p in parents
        )

    factors = []
    for child, size in enumerate(sizes.tolist()):
        kind = rng.random()
        count = min(child, rng.integers(6 if kind < 0.2 else 4))
        parents = rng.choice(child, size=count, replace=False).tolist() if count else []
        if kind < 0.2:
            factors.append(Gate(child, literals(parents, size), bool(rng.integers(2))))
        elif kind < 0.4:
            factors.append(Choice(child, distribution(size), literals(parents, 2)))
        else:
            rows = [distribution(size) for _ in range(int(np.prod(sizes[parents])))]
            factors.append(Table((*parents, child), np.reshape(rows, (*sizes[parents], size))))
    distributions = np.array([*starts, len(parameters)] if starts else [], dtype=np.int64)
    for _ in range(3 if potentials else 0):
        scope = rng.choice(variables, size=rng.integers(min(4, variables)), replace=False).tolist()
        slots = len(parameters) + np.arange(int(np.prod(sizes[scope]))).reshape(sizes[scope])
        parameters.extend(5 * rng.random(slots.size))
        factors.append(Table(tuple(scope), np.asarray(slots), conditional=False))
    return Graph(sizes, tuple(factors), np.array(parameters), distributions)


def random_evidence(rng, graph, rows=1, observed=0.3, soft=False):
    """Rows that observe random states of some variables; they may well be impossible."""
    variables = rng.permutation(len(graph.sizes))[: rng.integers(len(graph.sizes) + 1)]
    states = rng.integers(graph.sizes[variables], size=(rows, len(variables)))
    states[rng.random(states.shape) >= observed] = UNOBSERVED
    likelihoods = {}
    for variable in rng.permutation(len(graph.sizes))[: 2 if soft else 0].tolist():
        shape = (rng.choice([1, rows]), graph.sizes[variable])
        likelihoods[variable] = 2 * rng.random(shape) * (rng.random(shape) > 0.1)
    return Evidence(variables, states.astype(np.int16), likelihoods)
