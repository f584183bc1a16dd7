"""Closed forms, against the enumeration of possible worlds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from netpoly.arrays import int_array, offsets_of
from netpoly.graph import FIRST_SLOT
from netpoly.learn.likelihood.expectation import Measure, Request
from netpoly.learn.relational.closed_form import ClosedForms
from netpoly.learn.relational.entangled import Disentangler
from netpoly.learn.relational.formulas import Formulas, FormulaTerms
from netpoly.learn.relational.shapes import IndexedProgram
from netpoly.learn.slots import LOCAL
from tests.logic.worlds import Builder, Worlds, random_program


class Closed:
    """The formulas of a program, with a slot for each outcome unless it is `fixed`."""

    def __init__(self, program, fixed=False):
        rows = [[1 - sum(d.probabilities), *d.probabilities] for d in program.distributions]
        self.first = FIRST_SLOT + offsets_of([len(row) for row in rows])[:-1]
        self.values = np.array([0, 1, *(p for row in rows for p in row)], dtype=float)
        self.formulas = Formulas()
        self.program = IndexedProgram(program, np.where(fixed, LOCAL, self.first))
        self.forms = ClosedForms(self.program, Disentangler(self.formulas))

    def totals(self, atom, label, gamma=1.0, values=None):
        observed = int_array([self.forms.formula(atom) ^ (not label)])
        terms = FormulaTerms(self.formulas.compiled(), observed, np.ones(1))
        values = self.values if values is None else values
        return terms.run([Request(Measure.COUNTS, values, np.empty(0), gamma)])[0]


@pytest.mark.parametrize("seed", range(60))
def test_formulas_give_the_probabilities_of_the_worlds(seed):
    rng = np.random.default_rng(seed)
    program = random_program(rng, rules=6, negation=0.3, cyclic=False)
    closed, worlds = Closed(program, fixed=seed % 3 == 0), Worlds(program)
    for atom in rng.permutation(len(program.atoms)).tolist():
        for label in (False, True):
            probability = np.exp(closed.totals(atom, label).log_value)
            assert probability == pytest.approx(worlds.probability({atom: label}), abs=1e-12)


@pytest.mark.parametrize("gamma", [1.0, 0.4])
@pytest.mark.parametrize("seed", range(15))
def test_counts_are_derivatives_in_the_log_parameters(seed, gamma):
    rng = np.random.default_rng(seed)
    closed = Closed(random_program(rng, rules=6, negation=0.3, cyclic=False))
    values, way = rng.uniform(0.1, 1, size=(2, len(closed.values)))
    for atom in range(6):
        totals = closed.totals(atom, atom % 2, gamma, values)
        if totals.log_value > -np.inf:
            up, down = (
                closed.totals(atom, atom % 2, gamma, values * np.exp(step * way)).log_value
                for step in (1e-6, -1e-6)
            )
            assert gamma * totals.counts @ way == pytest.approx((up - down) / 2e-6, abs=1e-7)


def tree():
    builder = Builder()
    builder.choice({"top": 0.3, "other": 0.2}, "left", "~right")
    builder.choice({"top": 0.4})
    for _ in range(3):
        builder.choice({"left": 0.25}, tie="left")
    builder.choice({"right": 0.6}, "low")
    builder.choice({"low": 0.5})
    return builder.build()


@pytest.mark.parametrize("label", [False, True])
def test_counts_are_guarded_where_no_choice_is_shared(label):
    closed = Closed(tree())
    expected = np.zeros(len(closed.values))
    for (distribution, outcome), count in Worlds(tree(), [0]).counts({0: label}).items():
        expected[closed.first[distribution] + outcome] = count
    assert_allclose(closed.totals(0, label).counts, expected, atol=1e-12)


def test_tempering_raises_each_world_to_gamma():
    expected = sum(p**0.3 for p in Worlds(tree(), [0]).given({0: True}).values())
    assert np.exp(Closed(tree()).totals(0, True, 0.3).log_value) == pytest.approx(expected)


def test_nothing_underflows():
    builder = Builder()
    for side in "ab":
        for index in range(500):
            builder.choice({f"{side}{index}": 0.01}, tie="small")
        builder.rule("either", *(f"{side}{index}" for index in range(500)))
    totals = Closed(builder.build()).totals(builder.atom("either"), True)
    assert totals.log_value == pytest.approx(np.log(2) + 500 * np.log(0.01))
    assert_allclose(totals.counts[FIRST_SLOT:], [495, 505])


def test_events_that_are_drawn_alike_have_one_formula():
    builder = Builder()
    for head, ties in (("a", "xyy"), ("b", "yxy"), ("c", "xxy")):
        for tie in ties:
            builder.choice({head: 0.5}, tie=tie)
    a, b, c = map(Closed(builder.build()).forms.formula, range(3))
    assert a == b != c


def test_cycles_long_chains_and_dense_sharing_have_no_formula():
    builder = Builder()
    builder.choice({"loop": 0.5}, "back")
    builder.rule("back", "loop")
    builder.choice({"back": 0.5})
    builder.choice({"step0": 0.5})
    for step in range(2000):
        builder.choice({f"step{step + 1}": 0.5}, f"step{step}")
    for i in range(30):
        builder.choice({f"cause{i}": 0.5})
        for j in range(i):
            builder.choice({"dense": 0.5}, f"cause{i}", f"cause{j}")
    forms = Closed(builder.build()).forms
    assert [forms.formula(builder.atom(name)) for name in ("loop", "step2000", "dense")] == [
        None
    ] * 3
    assert forms.formula(builder.atom("step3")) is not None


@pytest.mark.parametrize("seed", range(20))
def test_independent_groups_multiply_to_the_joint(seed):
    rng = np.random.default_rng(seed)
    program = random_program(rng, atoms=7, rules=2, negation=0.3, cyclic=False)
    indexed, worlds = Closed(program).program, Worlds(program)
    _, model = next(iter(worlds.worlds.values()))
    product = 1.0
    for group in indexed.independent_groups(range(7)):
        part = indexed.shape(indexed.cut(group)).ground
        product *= Worlds(part).probability({i: atom in model for i, atom in enumerate(group)})
    assert product == pytest.approx(worlds.probability({a: a in model for a in range(7)}))
