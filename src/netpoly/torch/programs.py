"""A program wired as a layer: its inputs are the heads of choices, and its answers are atoms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from netpoly import costs
from netpoly.api.program import Program
from netpoly.arrays import FloatArray
from netpoly.collector import paused
from netpoly.errors import InputError
from netpoly.graph import Scope
from netpoly.learn.clause_slots import ClauseParameters
from netpoly.learn.slots import LOCAL
from netpoly.logic import neural
from netpoly.logic.engine.tables import Answer
from netpoly.logic.ground_program import GroundProgram
from netpoly.logic.grounder import Grounding
from netpoly.logic.learned.marks import Entry
from netpoly.logic.learned.writing import learned_text
from netpoly.logic.lowering import GroundGraph, lower_ground
from netpoly.logic.lowering.net import Test
from netpoly.logic.neural import Outcome
from netpoly.logic.source import ProgramSource
from netpoly.logic.syntax.writer import term_key
from netpoly.logic.terms import is_ground, order_key
from netpoly.torch.wiring import Learning, Wiring


def wire_program(
    program: Program, query: Sequence[str] | None, inputs: Sequence[str], learn: bool
) -> Wiring:
    """Ground and lower a program. By default it is asked its own queries."""
    for clause in program.parsed.chosen:
        raise InputError("a program with decisions or abducibles is no layer", clause.position)
    with paused():
        source = ProgramSource(neural.with_stand_ins(program.parsed), _refuse, program.settings)
        goals = tuple(source.goals if query is None else query)
        observed = tuple(term_key(goal) for goal, _ in source.evidence)
        scope = Scope((*goals, *inputs), observed, worlds=learn)
        grounding, _ = source.ground(scope, learning=True)
        found = iter(grounding.answers)
        answers = dict(each for goal in goals for each in _answers(goal, next(found), grounding))
        columns = {name: _columns(name, next(found), grounding) for name in inputs}
        seen = zip(source.evidence, grounding.answers[-len(observed) :], strict=False)
        given = [atom if held else ~atom for (_, held), own in seen for _, atom in own]
        outcomes = [outcome for own in columns.values() for outcome, _ in own]
        choices = Counter(choice for choice, _ in dict.fromkeys(outcomes))
        _check_covered(grounding.program, outcomes, choices)
        _check_the_rest(program, grounding, choices, learn)
        ground, heads = neural.opened(grounding.program, choices)
        conditions = _conditions(ground, list(answers.values()))
        read = (max(each, ~each) for literals in (given, *conditions) for each in literals)
        wanted, memory = [*heads.values(), *read], program.settings.memory_budget
        lowered = lower_ground(ground, wanted, worlds=learn, shared=True, memory=memory)
        tests = {outcome: _test(lowered, atom) for outcome, atom in heads.items()}
        chances = {c: ground.distributions[ground.choices[c].distribution] for c in choices}
        return Wiring(
            lowered.graph,
            inputs={name: tuple(key for _, key in own) for name, own in columns.items()},
            entries=[(v, mask.bit_length() - 1) for v, mask in map(tests.__getitem__, outcomes)],
            rests={  # "no head" is a choice's last state
                tests[Outcome(choice, 1)][0]: count
                for choice, count in choices.items()
                if not neural.is_exhaustive(chances[choice])
            },
            answers=list(map(term_key, answers)),
            conditions=[[_test(lowered, each) for each in literals] for literals in conditions],
            given=[_test(lowered, literal) for literal in given],
            log_scale=None
            if given
            else -np.log([float(each.probabilities[0]) for each in chances.values()]).sum(),
            learning=_learning(program, ground, lowered) if learn else None,
        )


def _refuse(_settings: object, _lowered: object, keys: tuple[str, ...]) -> list[float]:
    """Its answer would follow neither the inputs nor what is learned."""
    raise InputError(f"a layer cannot have a query inside a clause, here that of {keys[0]}")


def _answers(goal: str, found: list[Answer], grounding: Grounding) -> list[Answer]:
    """Return a goal's instances in the standard order of terms, so that a sum is its own column."""
    if not is_ground(found[0][0]) and found[0][0] in grounding.underivable:
        raise InputError(f"{goal!r} has no answer in any world")
    return sorted(found, key=lambda answer: order_key(answer[0]))


def _columns(name: str, found: list[Answer], grounding: Grounding) -> list[tuple[Outcome, str]]:
    """Return an input's atoms by their clauses, then by instance, and then as the heads stand."""
    program = grounding.program
    atoms = _answers(name, found, grounding)
    columns = [(neural.outcome_of(program, atom), term_key(term)) for term, atom in atoms]
    ranks = {choice: rank for rank, ((choice, _), _) in reversed(list(enumerate(columns)))}

    def place(column: tuple[Outcome, str]) -> tuple[int, int, int]:
        choice, head = column[0]
        clause = program.distributions[program.choices[choice].distribution].clause
        return clause, ranks[choice], head

    return sorted(columns, key=place)


def _check_covered(
    program: GroundProgram, outcomes: Collection[Outcome], counts: Counter[int]
) -> None:
    """Refuse a choice of which only some heads are inputs."""
    for choice, count in counts.items():
        distribution, heads = program.choices[choice]
        if count < len(heads):
            lacking = next(h for n, h in enumerate(heads, 1) if (choice, n) not in outcomes)
            raise InputError(
                f"all heads of a clause are inputs or none is, and {lacking} is left out",
                program.distributions[distribution].position,
            )


def _check_the_rest(
    program: Program, grounding: Grounding, inputs: Collection[int], learn: bool
) -> None:
    """Refuse a choice that gets its numbers from nowhere."""
    parts = program.parsed.parts
    networks = {part.index for part in parts if neural.is_neural(part)}
    others = [each for n, each in enumerate(grounding.program.choices) if n not in inputs]
    for distribution, heads in others:
        if (clause := grounding.clauses[distribution]).index in networks:
            cause = f"{heads[0]} gets its probability from nn(...), but is not among the inputs"
            raise InputError(cause, clause.position)
    if not learn:
        replace(grounding, clauses=[grounding.clauses[d] for d, _ in others]).with_values()


def _conditions(program: GroundProgram, atoms: Sequence[int]) -> list[list[int]]:
    """Return literals for each answer. Many answers may be conjunctions of the same few."""
    if len(atoms) >= costs.MANY_ANSWERS:
        unfolded = [neural.conjunction(program, atom) for atom in atoms]
        if 2 * len(set().union(*unfolded)) <= len(atoms):
            return unfolded
    return [[atom] for atom in atoms]


def _test(lowered: GroundGraph, literal: int) -> Test:
    atom = max(literal, ~literal)
    variable, mask = lowered.variables[atom], lowered.masks.get(atom, 1)
    return variable, mask if literal >= 0 else mask ^ (1 << lowered.graph.sizes.item(variable)) - 1


def _learning(program: Program, ground: GroundProgram, lowered: GroundGraph) -> Learning:
    clauses = ClauseParameters(program.parsed)
    slots = np.full(len(lowered.graph.parameters), LOCAL)
    for distribution, first in enumerate(clauses.first_slots(ground).tolist()):
        if first != LOCAL:
            own = lowered.slots(distribution)
            slots[own] = first + np.arange(len(own))
    parameters = clauses.parameters()
    places = [(entry.clause.index, entry.key, entry.first) for entry in clauses.entries()]
    return Learning(parameters, slots, partial(_learned, program, places))


def _learned(
    program: Program, places: Sequence[tuple[int, str, int]], values: FloatArray
) -> Program:
    """Clauses go by their index, since a program that is unpickled reads them afresh."""
    clauses = {clause.index: clause for clause in program.parsed.clauses}
    entries = [Entry(clauses[index], key, first) for index, key, first in places]
    return program._with_numbers(learned_text(program.parsed, entries, values))
