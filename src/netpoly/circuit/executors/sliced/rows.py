"""The sliced executor's entry point: for each row, shrink, plan, evaluate and read."""

from __future__ import annotations

import math

from netpoly.arrays import Buffer
from netpoly.circuit.executors.sliced.domains import observe, prepare_domains
from netpoly.circuit.executors.sliced.gather import bound_tables
from netpoly.circuit.executors.sliced.passes import downward, upward
from netpoly.circuit.executors.sliced.placement import place_tensors
from netpoly.circuit.executors.sliced.readings import (
    add_counts,
    add_marginals,
    mark_needed,
    write_assignment,
    write_derivatives,
)
from netpoly.circuit.executors.sliced.records import (
    ROW_ENTRIES,
    ROW_LOG_FACTOR,
    ROW_WORK,
    TOTAL_WORK,
    Packed,
    RowSet,
    Scratch,
    Strategy,
)
from netpoly.circuit.tape.layout import lay_out
from netpoly.circuit.tape.search import improve_order
from netpoly.costs import ROW_ORDER_WORK
from netpoly.native.vectors import advance

_SMALL_FACTOR = 1e-280


def run_rows(
    model: Packed,
    strategy: Strategy,
    batch: RowSet,
    space: Scratch,
    arena: Buffer,
    capacity: int,
    first: int,
    end: int,
    by_state: Buffer,
    by_entry: Buffer,
) -> int:
    """Run the rows from `first` to `end`, and return `end`, or a row that needs a larger arena.

    A row over the strategy's limits is left as it is.
    """
    if not space.is_prepared[0]:
        prepare_domains(model, batch, space.domains, space.read_from)
    if not space.is_prepared[1]:
        bound_tables(model, batch, space)
    space.is_prepared[0] = space.is_prepared[1] = 1
    for row in range(first, end):
        for state in range(0 if batch.is_summed or batch.is_derivative else batch.state_count):
            by_state[row * batch.state_count + state] = 0.0
        if not observe(model, batch, row, space.domains, space.read_from):
            batch.log_values[row] = -math.inf
            continue
        leaves = _select_leaves(model, batch, row, space)
        _plan(model, strategy, batch, space, leaves)
        entries = space.tally[ROW_ENTRIES]
        if entries <= strategy.entry_limit and space.tally[ROW_WORK] <= strategy.work_limit:
            if entries > capacity:
                return row
            _answer(model, batch, row, space, leaves, arena, by_state, by_entry)
        space.tally[TOTAL_WORK] += space.tally[ROW_WORK]
    return end


def _select_leaves(model: Packed, batch: RowSet, row: int, space: Scratch) -> int:
    """Make a leaf of each relevant table and each likelihood, and return how many there are.

    A table that is down to one entry only scales f, so it is tallied instead, unless it is read.
    """
    scopes, counts = space.scopes, space.domains.counts
    leaves = axes = scopes.offsets[0] = 0
    log_factor, factor = 0.0, 1.0
    for table in range(model.table_count):
        if not space.domains.is_relevant[table]:
            continue
        position = 0
        for index in range(model.scope_offsets[table], model.scope_offsets[table + 1]):
            variable = scopes.variables[axes] = model.scopes[index]
            axes += int(counts[variable] > 1)
            state = space.domains.states[model.state_offsets[variable]]
            position = position * model.sizes[variable] + state
        if axes > scopes.offsets[leaves] or batch.reads_entries:
            space.sources[leaves] = table
            leaves += 1
            scopes.offsets[leaves] = axes
            continue
        entry = batch.entries[row * batch.entry_stride + model.entry_offsets[table] + position]
        if _SMALL_FACTOR < factor * entry < 1 / _SMALL_FACTOR:
            factor *= entry
        else:
            log_factor, factor = log_factor + math.log(factor) + math.log(entry), 1.0
    space.tally[ROW_LOG_FACTOR] = log_factor + math.log(factor)
    for index in range(batch.soft_count):
        if counts[batch.soft_variables[index]] > 1:
            scopes.variables[axes] = batch.soft_variables[index]
            axes += 1
        space.sources[leaves] = model.table_count + index
        leaves += 1
        scopes.offsets[leaves] = axes
    return leaves


def _plan(model: Packed, strategy: Strategy, batch: RowSet, space: Scratch, leaves: int) -> None:
    """Lay out the row's tape, place its tensors, and tally its work and its arena."""
    scopes, search, layout = space.scopes, space.search, space.search.layout
    work = lay_out(scopes, leaves, strategy.order, strategy.stages, batch.maximized, layout)
    attempt_work = ROW_ORDER_WORK * (scopes.offsets[leaves] + scopes.variable_count / 8)
    if strategy.attempt_limit > 0 and attempt_work < work <= strategy.settled_work:
        for rank in range(scopes.variable_count):
            search.best[rank] = strategy.order[rank]
        limit = strategy.attempt_limit
        work = improve_order(scopes, leaves, batch.maximized, search, work, 0, limit, attempt_work)
    if batch.goes_down and work < math.inf:
        mark_needed(model, batch, space, leaves)
    space.tally[ROW_WORK] = work
    space.tally[ROW_ENTRIES] = place_tensors(batch, space, leaves) if work < math.inf else math.inf


def _answer(
    model: Packed,
    batch: RowSet,
    row: int,
    space: Scratch,
    leaves: int,
    values: Buffer,
    by_state: Buffer,
    by_entry: Buffer,
) -> None:
    adjoints = advance(values, space.starts[space.search.layout.tensor_count[0]])
    in_logs = _evaluate(model, batch, row, space, leaves, values, adjoints)
    if batch.log_values[row] == -math.inf or not (batch.goes_down or batch.picks):
        return
    if batch.picks:
        output = advance(batch.assignments, row * batch.target_count)
        write_assignment(model, batch, space, leaves, values, in_logs, output)
        return
    weight = batch.weights[row] if batch.is_summed else 1.0
    by_state = advance(by_state, 0 if batch.is_summed else row * batch.state_count)
    if batch.is_derivative:
        by_entry = advance(by_entry, row * model.entry_offsets[model.table_count])
        write_derivatives(
            model, batch, space, leaves, values, adjoints, in_logs, by_state, by_entry
        )
        return
    add_marginals(model, batch, space, values, adjoints, in_logs, weight, by_state)
    if batch.reads_entries:
        add_counts(model, space, leaves, values, adjoints, in_logs, weight, by_entry)


def _evaluate(
    model: Packed,
    batch: RowSet,
    row: int,
    space: Scratch,
    leaves: int,
    values: Buffer,
    adjoints: Buffer,
) -> int:
    """Make the passes, again in log space if underflow may matter. Return whether it did."""
    for in_logs in range(2):
        log_value = upward(model, batch, row, space, leaves, values, in_logs)
        log_value = batch.log_values[row] = log_value + space.tally[ROW_LOG_FACTOR]
        if log_value > -math.inf and batch.goes_down:
            downward(space, leaves, values, adjoints, batch.maximize, in_logs)
        if log_value > batch.log_floor or not (space.is_lossy[0] or math.isnan(log_value)):
            return in_logs
    return 1
