"""The memory that the sliced executor's kernels work on.

A *source* is a table or, numbered after the tables, one of a batch's vectors of likelihoods.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netpoly.arrays import Buffer, IntArray, offsets_of
from netpoly.circuit.tape.nest import Nest, new_nest
from netpoly.circuit.tape.search import OrderSpace, new_search
from netpoly.graph.greedy import Scopes
from netpoly.graph.tables import Tables

WORD_BITS = 6
"""A mask of states has 2**WORD_BITS of them in each word."""

SMALL_TERMS = 48
"""Up to this many terms, a contraction runs from a stored list. The arena has as much to spare."""

SHAPE_SLOTS = 1024

NEEDED, HOLDS_TARGET, WEIGHED = 1, 2, 4
"""Of a tensor: its adjoint is computed; a marginal is read from it; that adjoint is a posterior."""


class Packed(NamedTuple):
    """The arrays of `Tables`, and where each variable's states and each table's masks start."""

    variable_count: int
    table_count: int
    sizes: Buffer
    state_offsets: Buffer
    scope_offsets: Buffer
    scopes: Buffer
    entry_offsets: Buffer
    defining: Buffer
    children: Buffer
    mask_offsets: Buffer


class Strategy(NamedTuple):
    """How rows are planned. See `improve_order` for the attempts."""

    order: Buffer
    stages: Buffer
    attempt_limit: int
    settled_work: float  # the order was searched well for rows with this much work
    work_limit: float
    entry_limit: float


class RowSet(NamedTuple):
    """A task, and the arrays of its result. A stride of 0 gives every row the same values."""

    goes_down: int  # this and the next three are the traits of the pass
    is_summed: int
    is_derivative: int
    picks: int
    maximize: int
    prunes: int
    shrinks: int
    reads_entries: int
    log_floor: float  # a row above this is right even if something underflowed
    row_count: int
    column_count: int
    columns: Buffer
    cells: Buffer  # column by column
    entries: Buffer
    entry_stride: int
    largest_entries: Buffer
    soft_count: int
    differentiated_count: int  # the first likelihoods, whose derivatives are asked
    soft_variables: Buffer
    soft_offsets: Buffer
    likelihoods: Buffer
    likelihood_stride: int
    target_count: int
    targets: Buffer
    state_count: int
    maximized: Buffer
    weights: Buffer
    log_values: Buffer
    assignments: Buffer


class Domains(NamedTuple):
    """The states still possible: `counts[v]` of them, listed from `states[state_offsets[v]]`."""

    counts: Buffer
    states: Buffer
    prior_counts: Buffer  # the same before any evidence
    prior_states: Buffer
    clock: Buffer  # one item: it ticks at each revision of a table
    changed_at: Buffer
    revised_at: Buffer
    has_zeros: Buffer
    masks: Buffer  # for each row of a table, the last variable's states that are not zero
    supported: Buffer  # one mask
    is_relevant: Buffer
    stack: Buffer


class Loops(NamedTuple):
    """Room for one contraction: offset triples for its results, and for the terms of each."""

    nest: Nest
    outputs: Buffer
    terms: Buffer
    shapes: Buffer  # by slot: the shape of a small contraction, or 0
    shape_terms: Buffer


class Scratch(NamedTuple):
    """What one thread overwrites for each row."""

    is_prepared: Buffer  # whether the masks and prior domains fit the batch, and the bounds
    tally: Buffer  # the last row's work, entries and settled factor, and the work of all rows
    domains: Domains
    scopes: Scopes  # of the leaves, without the variables that are down to one state
    sources: Buffer  # by leaf
    search: OrderSpace
    loops: Loops
    table_bounds: Buffer  # two each, as `bounds`
    strides: Buffer  # by variable
    read_from: Buffer  # for one leaf: where each run of entries starts in its source
    written_to: Buffer  # and in its tensor
    positions: Buffer  # where in its source each entry of each leaf comes from
    starts: Buffer  # by tensor, in the arena
    adjoint_starts: Buffer
    alive: Buffer  # where the large tensors lie that are still to be used
    bounds: Buffer  # by tensor, two each: below and above its values that are not zero
    adjoint_bounds: Buffer
    log_scales: Buffer  # by tensor: what its values were divided by
    is_lossy: Buffer  # one item: whether a value was too small to keep beside the others
    is_needed: Buffer  # by tensor: NEEDED and the flags beside it
    holder: Buffer  # by variable: the tensor to read its marginal from
    holder_cost: Buffer
    chosen: Buffer  # by rank: the place of the best state in its domain


ROW_WORK, ROW_ENTRIES, ROW_LOG_FACTOR, TOTAL_WORK = range(4)


def model_of(tables: Tables) -> Packed:
    """Describe some tables to the kernels."""
    has_scope = np.diff(tables.scope_offsets) > 0
    last_sizes = np.ones(len(tables), np.int64)
    last_sizes[has_scope] = tables.sizes[tables.scopes[tables.scope_offsets[1:][has_scope] - 1]]
    words = (np.diff(tables.entry_offsets) // last_sizes) * (((last_sizes - 1) >> WORD_BITS) + 1)
    return Packed(
        variable_count=len(tables.sizes),
        table_count=len(tables),
        sizes=tables.sizes,
        state_offsets=offsets_of(tables.sizes),
        scope_offsets=tables.scope_offsets,
        scopes=tables.scopes,
        entry_offsets=tables.entry_offsets,
        defining=tables.defining,
        children=tables.children,
        mask_offsets=offsets_of(words),
    )


def new_workspace(model: Packed, late: Buffer) -> Scratch:
    """Allocate for any row, with a likelihood on every variable if need be."""
    variables, states = model.variable_count, int(model.state_offsets[-1])
    scope_offsets = np.append(model.scope_offsets, len(model.scopes) + 1 + np.arange(variables))
    search = new_search(variables, scope_offsets)
    tensors = len(search.layout.sizes)
    largest_table = int(np.diff(model.entry_offsets).max(initial=1))
    longest = max(1024, int(model.sizes.max(initial=1)))

    def integers(count: int = variables) -> IntArray:
        return np.empty(count, np.int64)

    domains = Domains(
        counts=integers(),
        states=integers(states + 1),  # a scalar's one entry is read through the first
        prior_counts=integers(),
        prior_states=integers(states),
        clock=integers(1),
        changed_at=integers(),
        revised_at=integers(model.table_count),
        has_zeros=integers(model.table_count),
        masks=integers(model.mask_offsets[-1]),
        supported=integers((longest >> WORD_BITS) + 1),
        is_relevant=integers(model.table_count),
        stack=integers(model.table_count),
    )
    return Scratch(
        is_prepared=np.zeros(2, np.int64),
        tally=np.zeros(4),
        domains=domains,
        scopes=Scopes(
            variables,
            domains.counts,
            late,
            integers(len(scope_offsets)),
            integers(scope_offsets[-1]),
        ),
        sources=integers(len(scope_offsets)),
        search=search,
        loops=Loops(
            nest=new_nest(),
            outputs=np.zeros(3 * longest, np.int64),
            terms=np.zeros(3 * longest, np.int64),
            shapes=np.zeros(SHAPE_SLOTS, np.int64),
            shape_terms=np.empty(SHAPE_SLOTS * 3 * SMALL_TERMS, np.uint8),
        ),
        table_bounds=np.empty(2 * model.table_count),
        strides=integers(),
        read_from=integers(largest_table),
        written_to=integers(largest_table),
        positions=integers(model.entry_offsets[-1] + states),
        starts=integers(tensors + 1),
        adjoint_starts=integers(tensors),
        alive=np.empty(4 * tensors + 4),
        bounds=np.empty(2 * tensors),
        adjoint_bounds=np.empty(2 * tensors),
        log_scales=np.empty(tensors),
        is_lossy=integers(1),
        is_needed=integers(tensors),
        holder=integers(),
        holder_cost=np.empty(variables),
        chosen=integers(),
    )
