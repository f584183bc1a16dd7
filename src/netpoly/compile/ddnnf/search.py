"""The kernel of the compiler: an exhaustive search whose trace is the circuit.

A *frame* compiles one component. It decides a variable, and each of its two branches is the product
of the literals that follow, the variables left free and the components left over.

A conflict refutes the branch of the latest decision. If that was the first branch, the frame is
*forced*: it has one branch only, under the literal that the conflict taught, and is no decision.

A learned clause follows from the whole formula, not from one component, so it can cut off models
of a component while another one has none. That branch is then bound to be refuted. Forgetting all
that was cached within a refuted branch therefore keeps the cache sound.
"""

from __future__ import annotations

from typing import NamedTuple

from netpoly.arrays import Buffer
from netpoly.circuit.nodes import PRODUCT
from netpoly.compile.ddnnf.cache import KEY_BYTES_PER_MEMBER, Cache, forget, look_up, rehash
from netpoly.compile.ddnnf.components import VARIABLE, Components, Items, split
from netpoly.compile.ddnnf.propagation import (
    ASSERTED,
    CLAUSES,
    LEVEL,
    NONE,
    TRAIL,
    WORK,
    Solver,
    assign,
    entail,
    learn,
    propagate,
    undo,
    watch_all,
)

PAUSED, NEEDS_ROOM, FINISHED, UNSATISFIABLE = range(4)
DEPTH, OPERANDS, NODES, CONFLICT, DECISIONS, STARTED = range(6)
COUNTERS = 6

FIRST, SECOND, FORCED = range(3)
(
    PHASE,
    COMPONENT,
    DECISION,
    FIRST_RESULT,
    NEXT_CHILD,  # the components of the branch lie on the stack from FIRST_CHILD to END_CHILD
    FIRST_CHILD,
    END_CHILD,
    ENTRY,
    TRAIL_MARK,  # the heights of four stacks when the branch began
    OPERAND_MARK,
    CACHE_MARK,
    NODE_MARK,
) = range(12)
FRAME_FIELDS = 12

_STEP_WORK = 16  # what a step costs, whatever its size
_ACTIVITY_WEIGHT = 10.0


class Output(NamedTuple):
    """The circuit so far. Its first inner node is the constant true, which products leave out.

    Attributes:
        literal_nodes: By literal, its node.
        free_nodes: By variable, the node that stands for it where it is free.
        names: By variable, the label of a decision on it; NONE if one branch will do.
    """

    leaves: int
    room: int
    edge_room: int
    labels: Buffer
    offsets: Buffer
    children: Buffer
    literal_nodes: Buffer
    free_nodes: Buffer
    names: Buffer


class Search(NamedTuple):
    """All the state of a compilation, so that it can stop and go on at any step.

    Attributes:
        priorities: By variable, what it adds to its occurrences and activity to be decided next.
        operands: A stack of the nodes that the open branches will multiply.
    """

    clause_room: int
    literal_room: int
    counters: Buffer
    frames: Buffer
    operands: Buffer
    priorities: Buffer
    solver: Solver
    items: Items
    parts: Components
    cache: Cache
    output: Output


def resume(search: Search, until: int, relink: int) -> float:
    """Take steps until some total of work, and say why it stopped. `relink` if arrays changed."""
    counters, frames, solver = search.counters, search.frames, search.solver
    if relink:
        watch_all(solver)
        rehash(search.cache)
    while solver.counters[WORK] < until:
        if not _has_room(search):
            return NEEDS_ROOM
        solver.counters[WORK] += _STEP_WORK
        frame = counters[DEPTH] * FRAME_FIELDS
        if not counters[STARTED]:
            counters[STARTED], begins = 1, entail(solver) == NONE
        elif counters[CONFLICT] != NONE:
            if solver.counters[LEVEL] == 0:
                return UNSATISFIABLE
            begins = _refute(search)
        elif frames[frame + NEXT_CHILD] < frames[frame + END_CHILD]:
            begins = _enter(search, frame)
        elif frame == 0:
            _add_node(search, PRODUCT, 0)
            return FINISHED
        else:
            begins = _end_branch(search, frame)
        if begins:
            _begin_branch(search, counters[DEPTH] * FRAME_FIELDS)
    return PAUSED


def _has_room(search: Search) -> bool:
    """Return whether the arrays that grow have room for the largest possible step."""
    solver, parts, cache, output = search.solver, search.parts, search.cache, search.output
    largest, nodes, clauses = search.items.size, search.counters[NODES], solver.counters[CLAUSES]
    top = search.frames[search.counters[DEPTH] * FRAME_FIELDS + END_CHILD]
    return bool(
        parts.starts[top] + largest < parts.room
        and cache.size[0] < cache.room
        and cache.starts[cache.size[0]] + KEY_BYTES_PER_MEMBER * (largest + 1) < cache.key_room
        and nodes + 2 < output.room
        and output.offsets[nodes] + solver.variables + 2 < output.edge_room
        and clauses < search.clause_room
        and solver.starts[clauses] + solver.variables < search.literal_room
    )


def _enter(search: Search, parent: int) -> bool:
    """Take a branch's next component from the cache, or give it a frame and return True."""
    frames, solver = search.frames, search.solver
    component = frames[parent + NEXT_CHILD]
    frames[parent + NEXT_CHILD] += 1
    node = look_up(search.cache, search.items, search.parts, component)
    if node != NONE:
        _push(search, node)
        return False
    search.counters[DEPTH] += 1
    frame = parent + FRAME_FIELDS
    frames[frame + COMPONENT] = component
    frames[frame + FIRST_CHILD] = frames[parent + END_CHILD]
    frames[frame + ENTRY] = search.cache.size[0] - 1
    frames[frame + TRAIL_MARK] = solver.counters[TRAIL]
    frames[frame + OPERAND_MARK] = search.counters[OPERANDS]
    variable = _choose(search, component)
    if solver.units[variable] != NONE:
        frames[frame + PHASE], frames[frame + DECISION] = FORCED, solver.units[variable]
    else:
        frames[frame + PHASE], frames[frame + DECISION] = FIRST, solver.phases[variable]
        solver.counters[LEVEL] += 1
        search.counters[DECISIONS] += 1
    assign(solver, frames[frame + DECISION], NONE)
    return True


def _choose(search: Search, component: int) -> int:
    """Return a variable of a component whose value is entailed, or else the best to decide."""
    items, parts, solver = search.items, search.parts, search.solver
    best, highest = NONE, 0.0
    for index in range(parts.starts[component], parts.starts[component + 1]):
        if items.kinds[parts.members[index]] != VARIABLE:
            continue
        variable: int = items.literals[items.starts[parts.members[index]]] >> 1
        if solver.units[variable] != NONE:
            return variable
        score = search.priorities[variable] + parts.occurrences[variable]
        score += _ACTIVITY_WEIGHT * solver.activity[variable]
        if best == NONE or score > highest:
            best, highest = variable, score
    return best


def _begin_branch(search: Search, frame: int) -> None:
    """Propagate, and then find the literals, free variables and components of the branch."""
    frames, solver, parts, output = search.frames, search.solver, search.parts, search.output
    frames[frame + CACHE_MARK] = search.cache.size[0]
    frames[frame + NODE_MARK] = search.counters[NODES]
    frames[frame + NEXT_CHILD] = frames[frame + END_CHILD] = frames[frame + FIRST_CHILD]
    search.counters[CONFLICT] = propagate(solver)
    if search.counters[CONFLICT] != NONE:
        return
    component, top = frames[frame + COMPONENT], frames[frame + FIRST_CHILD]
    frames[frame + END_CHILD] = split(solver, search.items, parts, component, top)
    for index in range(parts.loose[0]):
        variable = parts.loose[index + 1]
        value = solver.values[2 * variable + 1]
        literal_node = output.literal_nodes[2 * variable + (value > 0)]
        _push(search, output.free_nodes[variable] if value == 0 else literal_node)


def _end_branch(search: Search, frame: int) -> bool:
    """Multiply out a branch. Return True if the frame has another, and else leave the frame."""
    frames, solver = search.frames, search.solver
    mark, phase = frames[frame + OPERAND_MARK], frames[frame + PHASE]
    node = search.output.leaves
    if search.counters[OPERANDS] == mark + 1:
        node = search.operands[mark]
    elif search.counters[OPERANDS] > mark:
        node = _add_node(search, PRODUCT, mark)
    search.counters[OPERANDS] = mark
    undo(solver, frames[frame + TRAIL_MARK])
    name = search.output.names[frames[frame + DECISION] >> 1]
    if phase == FIRST and name != NONE:
        frames[frame + PHASE], frames[frame + FIRST_RESULT] = SECOND, node
        assign(solver, frames[frame + DECISION] ^ 1, NONE)
        return True
    if phase == SECOND:
        search.operands[mark], search.operands[mark + 1] = frames[frame + FIRST_RESULT], node
        search.counters[OPERANDS] = mark + 2
        node = _add_node(search, name, mark)
    if phase != FORCED:
        solver.counters[LEVEL] -= 1
    _leave(search, frame, node)
    return False


def _refute(search: Search) -> bool:
    """Learn from a conflict and drop the branch that it refutes. Return True if another begins."""
    counters, frames, solver = search.counters, search.frames, search.solver
    reason = learn(solver, counters[CONFLICT])
    while frames[counters[DEPTH] * FRAME_FIELDS + PHASE] == FORCED:
        counters[DEPTH] -= 1
    frame = counters[DEPTH] * FRAME_FIELDS
    undo(solver, frames[frame + TRAIL_MARK])
    forget(search.cache, frames[frame + CACHE_MARK])
    counters[NODES], counters[OPERANDS] = frames[frame + NODE_MARK], frames[frame + OPERAND_MARK]
    counters[CONFLICT] = NONE
    solver.counters[LEVEL] -= 1
    if frames[frame + PHASE] == SECOND:
        _leave(search, frame, frames[frame + FIRST_RESULT])
        return False
    frames[frame + PHASE] = FORCED
    assign(solver, solver.counters[ASSERTED], reason)
    return True


def _leave(search: Search, frame: int, node: int) -> None:
    search.cache.nodes[search.frames[frame + ENTRY]] = node
    search.counters[DEPTH] -= 1
    search.counters[OPERANDS] = search.frames[frame + OPERAND_MARK]
    _push(search, node)


def _push(search: Search, node: int) -> None:
    if node != search.output.leaves:
        search.operands[search.counters[OPERANDS]] = node
        search.counters[OPERANDS] += 1


def _add_node(search: Search, label: int, mark: int) -> int:
    """Return a new node whose children are the operands above a mark."""
    output = search.output
    inner: int = search.counters[NODES]
    shift = output.offsets[inner] - mark
    for index in range(mark, search.counters[OPERANDS]):
        output.children[shift + index] = search.operands[index]
    output.labels[inner] = label
    output.offsets[inner + 1] = shift + search.counters[OPERANDS]
    search.counters[NODES] += 1
    return output.leaves + inner
