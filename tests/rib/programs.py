"""Ground programs with rows, and RIB's quantities on them by plain enumeration."""

import itertools
from typing import NamedTuple

import numpy as np

from netpoly.graph import FIRST_SLOT, UNOBSERVED
from netpoly.learn.likelihood.ground import GroundExamples
from netpoly.learn.parameters.rib.layout import lay_out
from netpoly.learn.parameters.rib.mean_field import LOG_ZERO, Coupling, MeanField
from netpoly.learn.slots import Parameters
from netpoly.logic.ground_program import Distribution, GroundChoice, GroundProgram, Rule


class Clause(NamedTuple):
    rule: int
    heads: tuple
    body: tuple = ()


def parameters_of(head_counts, prior=0.0):
    sizes = np.array(head_counts) + 1
    values = np.r_[0.0, 1.0, np.repeat(1 / sizes, sizes)]
    free = np.arange(len(values)) >= FIRST_SLOT
    return Parameters(FIRST_SLOT + np.r_[0, np.cumsum(sizes)], values, free, free, prior * free)


def shape_of(clauses, parameters, states, weights):
    """Rows with a state for every atom, over the program of some clauses."""
    states = np.array(states, dtype=np.int16)
    atoms = states.shape[1]
    ground = GroundProgram(
        [f"x{atom + 1}" for atom in range(atoms)],
        [
            Rule(head, clause.body, choice, outcome)
            for choice, clause in enumerate(clauses)
            for outcome, head in enumerate(clause.heads, 1)
        ],
        [GroundChoice(clause.rule, clause.heads) for clause in clauses],
        [
            Distribution(rule, "", (1 / size,) * (size - 1), (), "")
            for rule, size in enumerate(np.diff(parameters.distributions).tolist())
        ],
        [None] * atoms,
    )
    weights = np.array(weights, dtype=float)
    return GroundExamples(ground, parameters.distributions[:-1], np.arange(atoms), states, weights)


def field_of(shapes, parameters, q):
    """The field at a Q, or at a random one if `q` is a generator."""
    layout = lay_out(shapes, len(parameters.values), 2**32)
    if isinstance(q, np.random.Generator):
        q = layout.normalized(0.2 + q.random(len(layout.variables)))
    return MeanField(layout, parameters, Coupling(layout, parameters), np.array(q))


def at(field, q):
    return MeanField(field.layout, field.parameters, field.coupling, q)


HEAD_COUNTS = (1, 2, 2)


def random_clauses(rng, atoms=4):
    """Tied rules, negated literals and repeated heads. Every atom is some clause's head."""
    clauses = []
    for head in [*range(atoms), atoms - 1]:
        rule = int(rng.integers(len(HEAD_COUNTS)))
        others = rng.integers(head, atoms, size=HEAD_COUNTS[rule] - 1).tolist()
        body = [a if rng.random() < 0.6 else ~a for a in range(head) if rng.random() < 0.6]
        clauses.append(Clause(rule, (head, *others), tuple(body)))
    return clauses


def random_states(rng, rows, atoms=4):
    """Distinct rows in sorted order, which is the layout's, with hidden and missing atoms."""
    states = rng.integers(UNOBSERVED, 2, size=(rows, atoms))
    states[:, rng.integers(atoms - 1)] = UNOBSERVED
    return np.unique(states, axis=0)


def enumerate_row(clauses, states, field):
    """Return the joint values of the variables of a layout's only row, their Q and their log P."""
    hidden = [atom for atom, state in enumerate(states) if state == UNOBSERVED]
    worlds = np.array(list(itertools.product(*map(range, field.layout.sizes))))
    logs = []
    for world in worlds.tolist():
        truth = [*states]
        for atom, state in zip(hidden, world[len(clauses) :], strict=True):
            truth[atom] = state
        log, selected = 0.0, set()
        for clause, value in zip(clauses, world, strict=False):
            if all(truth[x] if x >= 0 else not truth[~x] for x in clause.body):
                log += np.log(field.theta[field.parameters.distributions[clause.rule] + value])
            elif value:
                log += LOG_ZERO
            if value:
                selected.add(clause.heads[value - 1])
        wrong = sum(state != (atom in selected) for atom, state in enumerate(truth))
        logs.append(log + LOG_ZERO * wrong)
    return worlds, field.q[field.layout.starts + worlds].prod(axis=1), np.array(logs)
