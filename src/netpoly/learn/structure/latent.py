"""A graph with hidden variables, over rows in which they are drawn; and the edits to it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import count

import numpy as np

from netpoly.arrays import FloatArray
from netpoly.graph import UNOBSERVED
from netpoly.learn.structure.completion import completed, drawn, with_copies
from netpoly.learn.structure.fitting import counted_tables, normalised
from netpoly.learn.structure.missing import Found
from netpoly.learn.structure.mixture import Mixture
from netpoly.learn.structure.sample import Dag, Family, Sample
from netpoly.learn.structure.state_search import best_states
from netpoly.network.from_edges import numbered_states
from netpoly.rows.cells import fold
from netpoly.settings import Settings


def children_of(dag: Dag, parent: int) -> dict[int, Family]:
    """Return each child of a variable, with its other parents."""
    return {v: tuple(p for p in own if p != parent) for v, own in enumerate(dag) if parent in own}


def redrawn(found: Found, rng: np.random.Generator, settings: Settings) -> Found:
    """Return the same network, with all that is unobserved drawn afresh in copies of every row."""
    network = found.network()
    copies = with_copies(found.sample, np.ones(len(found.sample), dtype=np.bool_))
    return found._replace(complete=completed(copies, found.dag, network, rng, settings))


def with_cause(
    found: Found, children: Mapping[int, Family], counts: FloatArray, rng: np.random.Generator
) -> Found:
    """Add a hidden root, given the other parents of its children and the counts of its mixture."""
    sample, new = found.sample, len(found.dag)
    taken = set(map(fold, sample.names))
    name = next(name for number in count(1) if fold(name := f"Hidden{number}") not in taken)
    dag = [(*children[v], new) if v in children else own for v, own in enumerate(found.dag)]

    def widened(rows: Sample) -> Sample:
        codes = np.vstack([rows.codes, np.full((1, len(rows)), UNOBSERVED, np.int16)])
        return Sample((*rows.names, name), (*rows.states, ()), codes, rows.weights)

    larger = Found(widened(sample), widened(found.complete), [*dag, ()], [*found.tables, counts])
    return _with_counts(larger, new, counts, rng)


def resized(found: Found, hidden: int, rng: np.random.Generator) -> Found:
    """Search for the states of one hidden variable, with all else as it is drawn."""
    complete, parents, children = found.complete, found.dag[hidden], children_of(found.dag, hidden)
    near = sorted({*parents, *children, *(p for own in children.values() for p in own)})
    rows = complete.only(near).merged()

    def among_near(variables: Family) -> Family:
        return tuple(map(near.index, variables))

    others = {near.index(child): among_near(own) for child, own in children.items()}
    scopes = [parents, *((*own, child) for child, own in children.items())]
    size = complete.sizes[hidden]
    start = np.vstack([complete.counts((*scope, hidden)).reshape(-1, size) for scope in scopes])
    guess = best_states(Mixture(rows, among_near(parents), others), start, rng)
    return _with_counts(found, hidden, guess.counts, rng)


def _with_counts(found: Found, hidden: int, counts: FloatArray, rng: np.random.Generator) -> Found:
    """Give a hidden variable the states and tables of a mixture's counts, commonest first."""
    children, tables = children_of(found.dag, hidden), list(found.tables)
    mixture = Mixture(found.complete, found.dag[hidden], children)
    counts = counts[:, np.argsort(-counts[: mixture.own].sum(axis=0), kind="stable")]
    blocks = zip(np.split(counts, mixture.offsets[1:-1]), mixture.shapes, strict=True)
    for variable, (block, shape) in zip((hidden, *children), blocks, strict=True):
        axis = (*found.dag[variable], variable).index(hidden)
        tables[variable] = normalised(np.moveaxis(block.reshape(*shape, -1), -1, axis))
    states, codes = list(found.sample.states), found.complete.codes.copy()
    states[hidden] = numbered_states(counts.shape[1])
    codes[hidden] = drawn(mixture.expect(mixture.logs_of(counts))[1], rng)
    complete = replace(found.complete, states=tuple(states), codes=codes)
    return Found(replace(found.sample, states=tuple(states)), complete, found.dag, tables)


def without(found: Found, hidden: int) -> Found:
    """Remove a hidden variable and its arcs."""
    kept = [variable for variable in range(len(found.dag)) if variable != hidden]
    dag = [tuple(kept.index(p) for p in found.dag[v] if p != hidden) for v in kept]
    complete = found.complete.only(kept)
    return Found(found.sample.only(kept), complete, dag, counted_tables(complete, dag))
