"""Lowered ground programs against their possible worlds."""

import itertools
import math
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from netpoly import costs, limits
from netpoly.circuit import Job, Pass
from netpoly.compile.planner import PlannedCircuit
from netpoly.errors import InputError, LimitExceeded
from netpoly.graph import ZERO, Choice, Evidence, Table
from netpoly.graph.factors import scope_of
from netpoly.logic.ground_program import CERTAIN, Rule
from netpoly.logic.lowering import (
    lower_ground,
    sweep_order,
)
from tests.logic.worlds import Builder, Worlds, random_program, random_weights
from tests.oracle import slot_of

NO_GATES = [(costs, "NARROW_NEIGHBOURS", -1), (costs, "NARROW_FEEDBACK", -1)]
NO_DIAGRAMS = [(costs, "MOST_SWEEP_WORDS", -1), (costs, "MOST_TRUTH_CASES", -1)]
METHODS = {
    "default": [],
    "no tables": [(costs, "CELLS_PER_RULE", 0)],
    "digits": [(costs, "MANY_READERS", 3)],
    "frontier": NO_GATES,
    "short runs": [*NO_GATES, (costs, "DIAGRAM_TABLE_WORK", -1000)],
    "annealed": [*NO_GATES, (costs, "SWEEP_ATTEMPTS", ((0, 0.0), (2**20, 1e-5)))],
    "down a tree": [*NO_GATES, (sweep_order, "_search", lambda *_: None)],
    "minimized": [*NO_GATES, (costs, "MINIMIZING_WORK", 0)],
    "factored": [
        (costs, "CELLS_PER_RULE", 0),
        (costs, "FEWEST_FACTORED", 1),
        (costs, "BODIES_PER_TEST", 0),
        (costs, "FACTORING_GAIN", 0),
    ],
    "truth table": [*NO_GATES, (costs, "MOST_SWEEP_WORDS", -1)],
    "late gates": [*NO_GATES, *NO_DIAGRAMS],
    "unfolding": [(costs, "NARROW_NEIGHBOURS", -1), (costs, "NARROW_FEEDBACK", 100)],
}


@pytest.fixture(params=METHODS)
def method(request, monkeypatch):
    for setting in METHODS[request.param]:
        monkeypatch.setattr(*setting)


def assignments(graph):
    """Each assignment of non-zero weight with its slots, by joining the factors one by one."""
    partial, known, remaining = [({}, [])], set(), list(graph.factors)
    while remaining:
        open_states = [math.prod(graph.sizes[list(set(scope_of(f)) - known)]) for f in remaining]
        factor = remaining.pop(int(np.argmin(open_states)))
        assert len(set(scope_of(factor))) == len(scope_of(factor))
        new = [variable for variable in scope_of(factor) if variable not in known]
        known.update(new)
        extended = []
        for world, slots in partial:
            for states in itertools.product(*(range(graph.sizes[v]) for v in new)):
                longer = world | dict(zip(new, states, strict=True))
                slot = slot_of(factor, longer, graph.sizes)
                if graph.parameters[slot]:
                    extended.append((longer, [*slots, slot]))
        partial = extended
    assert len(known) == len(graph.sizes)
    return partial


def check(program, wanted, do=None):
    """Compare both kinds of graph with the worlds. Return whether the program is total."""
    truth = Worlds(program, wanted, do)
    if do:
        rules = [rule for rule in program.rules if rule.head not in do]
        program = replace(program, rules=rules + [Rule(atom) for atom in do if do[atom]])
    if truth.undefined:
        for worlds in (False, True):
            with pytest.raises(InputError, match="undefined") as caught:
                lower_ground(program, wanted, worlds=worlds)
            assert any(program.atoms[atom] in caught.value.cause for atom in truth.undefined)
        return False
    expected = defaultdict(float)
    for probability, model in truth.worlds.values():
        expected[tuple(atom in model for atom in wanted)] += probability
    for worlds in (False, True):
        lowered = lower_ground(program, wanted, worlds=worlds)
        assert len(set(lowered.variables.values())) == len(wanted)
        joint, found = defaultdict(float), []
        for world, slots in assignments(lowered.graph):
            weight = lowered.graph.parameters[slots].prod()
            joint[tuple(world[lowered.variables[atom]] == 0 for atom in wanted)] += weight
            if worlds:
                fired = tuple(lowered.fired(world).items())
                found.append(fired)
                assert weight == pytest.approx(truth.worlds[fired][0], rel=1e-9)
                used = [(program.choices[c].distribution, outcome) for c, outcome in fired]
                assert sorted(filter(None, map(lowered.outcome_of, slots))) == sorted(used)
        assert joint == pytest.approx(expected, rel=1e-9)
    assert sorted(found) == sorted(truth.worlds)
    return True


def some_atoms(rng, program):
    return rng.permutation(len(program.atoms))[: rng.integers(1, len(program.atoms) + 1)].tolist()


@pytest.mark.parametrize(("negation", "longest"), [(0, 1), (0, 3), (0.2, 1), (0.2, 3)])
def test_random_programs(method, negation, longest):
    totals = []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        program = random_program(rng, 5, 7, 5, negation=negation, longest=longest)
        do = {0: bool(seed % 2)} if seed % 5 == 0 else None
        totals.append(check(program, some_atoms(rng, program), do))
    assert any(totals)
    assert all(totals) == (negation == 0)


def test_choices_that_several_bodies_share(method):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        program = random_program(rng, 5, 6, 4, negation=0.1)
        drawn = [rule for rule in program.rules if rule.choice != CERTAIN]
        rules = [
            rule if rng.random() < 0.5 else drawn[rng.integers(len(drawn))]._replace(**change)
            for rule in program.rules
            for change in [{"head": rule.head, "body": rule.body[: rng.integers(4)]}]
        ]
        check(replace(program, rules=rules), some_atoms(rng, program))


def test_random_reachability(method):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        builder = Builder()
        builder.choice({"n0": 0.7, "n3": 0.2})
        for edge in range(7):
            one, other = (f"n{node}" for node in rng.choice(5, size=2, replace=False))
            if edge % 3:
                builder.choice({f"e{edge}": 0.1 + edge / 10})
                builder.rule(one, other, f"e{edge}")
                builder.rule(other, one, f"e{edge}")
            else:
                builder.choice({one: 0.6}, other)
        program = builder.build()
        assert check(program, some_atoms(rng, program))


def test_several_cycles_over_the_same_edges(method):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        builder = Builder()
        for edge in range(6):
            one, other = rng.choice(4, size=2, replace=False)
            builder.choice({f"e{edge}": 0.2 + edge / 10})
            for target in "ab":
                builder.rule(f"{target}{one}", f"e{edge}", f"{target}{other}")
                builder.rule(f"{target}{other}", f"e{edge}", f"{target}{one}")
        builder.choice({"a0": 0.9})
        builder.choice({"b1": 0.8}, "a2")
        assert check(builder.build(), [builder.atom("a3"), builder.atom("b3")])


def test_random_rules_over_exclusive_atoms():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        builder = Builder()
        builder.choice(list(zip(["x0", "x1", "x2"], random_weights(rng, 3), strict=True)))
        builder.choice({"y": 0.4})
        for head, parent in ("zx", "wz"):
            for state, side in itertools.product(range(3), ["y", "~y"]):
                body = [f"{parent}{state}", side][: 1 + (rng.random() < 0.95)]
                heads = [f"{head}{state}" for state in rng.integers(3, size=2)]
                if rng.random() < 0.3:
                    builder.choice(list(zip(heads, random_weights(rng, 2), strict=True)), *body)
                elif rng.random() < 0.9:
                    builder.rule(heads[0], *body)
        program = builder.build()
        assert check(program, some_atoms(rng, program))


def test_the_engine_finds_the_counts_of_the_choices_that_fire(method):
    for seed in range(12):
        program = random_program(np.random.default_rng(seed), 6, 10, 6, 0.08, 1 + seed % 2)
        truth = Worlds(program, [0, 1])
        if truth.undefined:
            continue
        lowered = lower_ground(program, [0, 1], worlds=True)
        held = truth.probability({0: True}) > 0.3
        evidence = Evidence.single({lowered.variables[0]: int(not held)})
        found = PlannedCircuit(lowered.graph).run(Job(Pass.COUNTS, evidence)).parameters
        expected = truth.counts({0: held})
        slots = range(2, len(found))
        assert found[2:] == pytest.approx(
            [expected[lowered.outcome_of(s)] for s in slots], abs=1e-9
        )


def best_weight(builder, held):
    lowered = lower_ground(builder.build(), map(builder.atom, "ab"), worlds=True)
    return max(
        lowered.graph.parameters[slots].prod()
        for world, slots in assignments(lowered.graph)
        if all(world[lowered.variables[builder.atom(name)]] == 0 for name in held)
    )


def test_a_cycle_guards_its_choices_by_the_final_model(method):
    builder = Builder()
    builder.choice({"a": 0.3})
    builder.choice({"b": 0.2})
    builder.choice({"a": 0.6}, "b")
    builder.choice({"b": 0.7}, "a")
    assert best_weight(builder, "ab") == pytest.approx(0.1008)


def test_an_undefined_atom_is_named_with_its_line():
    builder = Builder()
    builder.choice({"weekend": 0.5})
    builder.rule("crowded", "weekend", "popular")
    builder.rule("popular", "pleasant")
    builder.rule("pleasant", "~crowded")
    with pytest.raises(InputError, match=r"^test.pl:3: .* popular, pleasant, crowded undefined"):
        lower_ground(builder.build(), [builder.atom("popular")], worlds=False)
    assert check(builder.build(), [builder.atom("weekend")])
    assert check(builder.build(), [builder.atom("popular")], {builder.atom("weekend"): False})


@pytest.mark.parametrize(("weights", "total"), [((0.4, 0.6), True), ((0.4, 0.5), False)])
def test_only_worlds_of_positive_probability_must_be_defined(weights, total):
    builder = Builder()
    builder.choice({"left": weights[0], "right": weights[1]})
    builder.rule("a", "~b", "~left")
    builder.rule("b", "~a", "~right")
    assert check(builder.build(), [builder.atom("a"), builder.atom("b")]) == total


def markov_chain(steps, states):
    builder = Builder()
    share = Fraction(1, states)
    builder.choice({f"s0_{state}": share for state in range(states)})
    for step, before in itertools.product(range(1, steps), range(states)):
        heads = {f"s{step}_{state}": share for state in range(states)}
        builder.choice(heads, f"s{step - 1}_{before}", tie=before)
    return builder


@pytest.mark.parametrize("worlds", [False, True])
def test_exclusive_atoms_are_one_variable(worlds):
    builder = markov_chain(6, 20)
    graph = lower_ground(builder.build(), map(builder.atom, ["s0_0", "s5_0"]), worlds=worlds).graph
    assert sorted(graph.sizes.tolist())[-5:] == [20 + worlds] * 5
    assert len(graph.factors) <= 8


def test_inheritance_is_one_table_for_each_gene():
    builder = Builder()
    builder.choice({"pick0": 0.5, "pick1": 0.5})
    for side in "01":
        builder.choice({f"{side}a": 0.3, f"{side}b": 0.1, f"{side}o": 0.6})
        for allele in "abo":
            builder.rule(allele, f"pick{side}", side + allele)
    wanted = map(builder.atom, ["a", "b", "o", "0a", "1a"])
    graph = lower_ground(builder.build(), wanted, worlds=False).graph
    assert sorted(graph.sizes.tolist()) == [2] * 5 + [3] * 3


def noisy_or(causes, prior):
    builder = Builder()
    for cause in range(causes):
        builder.choice({f"c{cause}": prior}, tie="prior")
        builder.choice({"effect": 0.9}, f"c{cause}", tie="link")
    return builder


def test_unasked_causes_merge_without_losing_a_tiny_probability():
    builder = noisy_or(1000, 1e-30)
    graph = lower_ground(builder.build(), [builder.atom("effect")], worlds=False).graph
    (effect,) = graph.factors
    assert graph.parameters[effect.slots[0]] == pytest.approx(9e-28, rel=1e-12, abs=0)


def test_merging_stops_short_of_underflow():
    builder = noisy_or(2000, 0.5)
    graph = lower_ground(builder.build(), [builder.atom("effect")], worlds=False).graph
    absent = [graph.parameters[f.slots[1]] for f in graph.factors if isinstance(f, Choice)]
    assert len(absent) < 5
    assert np.log(absent).sum() == pytest.approx(2000 * math.log(0.55))


def test_structure_ignores_probabilities_and_numbering():
    def lowered(names, weights):
        builder = Builder()
        for name in names:
            builder.atom(name)
        builder.choice({"a": weights[0], "b": weights[1]})
        builder.choice({"c": weights[2]}, "a")
        builder.choice({"b": weights[2]}, "c", "~a")
        return lower_ground(builder.build(), map(builder.atom, "cb"), worlds=True)

    one, other = lowered("abc", (0.2, 0.3, 0.4)), lowered("cab", (0, 1, 1))
    assert repr(one.graph.factors) == repr(other.graph.factors)
    assert list(one.slots(1)) == [5, 6]
    assert one.exact_parameters()[2:5] == [Fraction(1, 2), Fraction(1, 5), Fraction(3, 10)]
    assert one.outcome_of(ZERO) is None


def test_a_long_ring_needs_no_recursion_and_few_factors():
    builder = Builder()
    builder.choice({"n0": 0.5})
    for node in range(3000):
        builder.choice({f"n{(node + 1) % 3000}": 0.9}, f"n{node}", tie="arc")
    graph = lower_ground(builder.build(), [builder.atom("n2999")], worlds=True).graph
    assert len(graph.factors) < 4 * 3000


def test_a_long_diagram_does_not_underflow():
    builder = Builder()
    builder.choice({"n0": 0.5})
    for node, step in itertools.product(range(40), (1, 2, 3)):
        builder.choice({f"e{node}_{step}": 1e-30}, tie="edge")
        builder.rule(f"n{node + step}", f"n{node}", f"e{node}_{step}")
        builder.rule(f"n{node}", f"n{node + step}", f"e{node}_{step}")
    last = builder.atom("n42")
    lowered = lower_ground(builder.build(), [last], worlds=False)
    assert any(isinstance(f, Table) and not f.conditional for f in lowered.graph.factors)
    job = Job(Pass.VALUE, Evidence.single({lowered.variables[last]: 0}))
    (log_value,) = PlannedCircuit(lowered.graph).run(job).log_value
    assert log_value == pytest.approx(math.log(0.5) + 14 * math.log(1e-30), rel=1e-12)


def test_a_hopeless_cycle_is_refused_by_name(monkeypatch):
    for setting in [*NO_DIAGRAMS, (limits, "MAX_UNFOLDED_RULES", 10)]:
        monkeypatch.setattr(*setting)
    builder = Builder()
    builder.choice({"n0": 0.5})
    for one, other in itertools.permutations(range(5), 2):
        builder.choice({f"n{one}": 0.5}, f"n{other}")
    with pytest.raises(LimitExceeded, match=r"among n1, .*limit of 10 rules"):
        lower_ground(builder.build(), [builder.atom("n1")], worlds=False)
