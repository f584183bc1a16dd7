"""One pass of EM or of the bottleneck, against worked values and against enumeration."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly import costs
from netpoly.errors import ImpossibleEvidence
from netpoly.graph import UNOBSERVED, Evidence
from netpoly.graph.merging import merge_rows
from netpoly.learn.likelihood.examples import LocalExamples, log_likelihood
from netpoly.learn.likelihood.expectation import Measure, Request
from netpoly.learn.likelihood.problem import Group, Problem
from netpoly.learn.options import Options
from netpoly.learn.parameters.bottleneck import SMOOTHING, Bottleneck
from netpoly.learn.parameters.em import Start
from netpoly.learn.programs import InterpretationTask
from netpoly.learn.slots import LOCAL, Parameters
from netpoly.progress import silent
from netpoly.settings import Settings
from tests.oracle import Enumeration, random_graph

FIVE_RULES = """
0.4::x1; 0.3::x2.
0.1::x2; 0.2::x3.
0.6::x4; 0.4::x5 :- x1.
0.4::x5 :- x2, x3.
0.3::x6; 0.2::x7 :- x2, x5.
"""
ROWS = [
    {f"x{i}": i in true for i in (1, 2, 3, 4, 6, 7)} | {"w": weight}
    for true, weight in (({1, 2, 6}, 1), ({2, 3}, 2), ((), 1))
]


def five_rules(rows=ROWS):
    source = netpoly.Program(FIVE_RULES).source
    problem = InterpretationTask(source, rows, "w", Settings(), True).problem()
    return problem.parameters, LocalExamples(problem, Settings())


def start_of(values, learner, number=0):
    return Start(number, values, np.random.default_rng(number), learner.uniform)


def test_one_em_pass_of_five_rules():
    fit = netpoly.Program(FIVE_RULES).fit(ROWS, "em", weights="w", max_iter=1)
    assert fit.trace[0].log_likelihood / 4 == pytest.approx(-3.243224, abs=1e-6)
    expected = [[0.25, 0.5], [0.25, 0.5], [0, 1], [0.25], [2 / 3, 0]]
    for heads, values in zip(fit.parameters, expected, strict=True):
        assert_allclose(heads, values, atol=1e-6)


@pytest.mark.parametrize(
    ("row", "probability", "posterior", "z", "q"),
    [(0, 0.0048, 1, 0.048990, 1), (1, 0.048, 0.25, 0.211624, 0.366025), (2, 0.21, 0, 0.324037, 0)],
)
def test_each_row_of_five_rules(row, probability, posterior, z, q):
    parameters, examples = five_rules([ROWS[row] | {"w": 1}])
    uniform = np.full(2, 0.5)
    exact, tempered = examples.run(
        [
            Request(Measure.INFORMATION, parameters.values, uniform),
            Request(Measure.COUNTS, parameters.values, uniform, 0.5),
        ]
    )
    found = [
        np.exp(exact.log_value),
        exact.states[0],
        np.exp(tempered.log_value),
        tempered.states[0],
    ]
    assert_allclose(found, [probability, posterior, z, q], atol=1e-6)


def test_one_bottleneck_pass_of_five_rules():
    parameters, examples = five_rules()
    learner = Bottleneck(parameters, examples, Options(), silent)
    start = start_of(parameters.values, learner)
    learner.tempered_pass([start], 0.5, smoothing=0)
    expected = [0.25, 0.25, 0.5] * 2 + [0, 0, 1, 0.633975, 0.366025, 0.422650, 0.577350, 0]
    assert_allclose(start.values[2:], expected, atol=1e-6)
    assert start.marginals[0] == pytest.approx(0.433013, abs=1e-6)


def random_problem(seed, rows=12, zeros=0.2):
    """Rows drawn from a random graph. Each leaf is seen in some row, so none is pruned."""
    rng = np.random.default_rng(seed)
    graph = random_graph(rng, variables=7, zeros=zeros)
    enumeration = Enumeration(graph)
    prior = enumeration.weights(Evidence.single())
    worlds = enumeration.worlds[rng.choice(len(prior), size=rows, p=prior / prior.sum())]
    read = {v for f in graph.factors for v in (f.scope[:-1] if hasattr(f, "scope") else [])}
    hidden = [v for v in sorted(read) if rng.random() < 0.4]
    columns = np.array([v for v in range(7) if v not in hidden])
    states = worlds[:, columns].astype(np.int16)
    states[1:][rng.random((rows - 1, len(columns))) < rng.choice([0, 0.5], len(columns))] = (
        UNOBSERVED
    )
    count = len(graph.parameters)
    free = np.arange(count) >= 2
    parameters = Parameters(
        graph.distributions, graph.parameters, free, np.zeros(count, bool), 0.5 * free * (not zeros)
    )
    weights = rng.integers(1, 4, size=rows).astype(float)
    names = {variable: variable for variable in hidden}
    group = Group(graph, np.arange(count), Evidence(columns, states), weights, names)
    return Problem(parameters, [group], weights.sum()), enumeration, rng


def enumerated(group, enumeration, values, marginals, gamma):
    """log Z, counts and hidden posteriors, summed over the rows."""
    sizes = group.graph.sizes[list(group.hidden)]
    factors = np.split(marginals ** (1 - gamma), np.cumsum(sizes))[:-1]
    evidence = replace(
        group.evidence, soft={v: f[None] for v, f in zip(group.hidden, factors, strict=True)}
    )
    log_value, counts, states = 0, np.zeros(len(values)), np.zeros(len(marginals))
    for row, weight in enumerate(group.weights):
        terms = enumeration.weights(evidence, row, values**gamma)
        log_value += weight * np.log(terms.sum())
        terms *= weight / terms.sum()
        np.add.at(counts, enumeration.slots, terms[:, None])
        states += np.concatenate([[], *(enumeration.joint(terms, [v]) for v in group.hidden)])
    return log_value, counts, states


@pytest.mark.parametrize("job_cost", [0, 10**9], ids=["apart", "packed"])
@pytest.mark.parametrize("seed", range(40))
def test_a_pass_equals_enumeration(seed, job_cost, monkeypatch):
    monkeypatch.setattr(costs, "PASS_ENTRIES", job_cost)
    problem, enumeration, rng = random_problem(seed)
    compiler = ("auto", "elimination", "jointree", "ddnnf")[seed % 4]
    examples = LocalExamples(problem, Settings(compiler=compiler))
    values, marginals = problem.parameters.values, rng.random(examples.hidden_sizes.sum()) + 0.1
    for gamma in (1.0, 0.4):
        (totals,) = examples.run([Request(Measure.COUNTS, values, marginals, gamma)])
        log_value, counts, states = enumerated(
            problem.groups[0], enumeration, values, marginals, gamma
        )
        assert totals.log_value == pytest.approx(log_value, abs=1e-10)
        assert_allclose(totals.counts[2:], counts[2:], atol=1e-10)
    assert_allclose(totals.states, states, atol=1e-10)


@pytest.mark.parametrize("seed", range(10))
def test_groups_repeats_and_local_slots_change_nothing(seed):
    problem, _, rng = random_problem(seed)
    (group,) = problem.groups
    local = rng.random(len(group.slots)) < 0.3
    repeats = np.repeat(np.arange(len(group.weights)), group.weights.astype(int))
    repeated = replace(group, evidence=group.evidence.take(repeats), weights=np.ones(len(repeats)))
    request = [Request(Measure.COUNTS, problem.parameters.values, np.empty(0))]

    def totals(*groups):
        return LocalExamples(replace(problem, groups=groups), Settings()).run(request)[0]

    whole = totals(group)
    for other in (
        totals(repeated),
        totals(*[replace(group, weights=group.weights / 3)] * 3),
        totals(replace(group, slots=np.where(local, LOCAL, group.slots))),
    ):
        assert other.log_value == pytest.approx(whole.log_value, abs=1e-10)
        assert_allclose(other.counts[2:][~local[2:]], whole.counts[2:][~local[2:]], atol=1e-10)


@pytest.mark.parametrize("seed", range(10))
def test_objectives_never_fall_and_starts_are_independent(seed):
    problem, _, rng = random_problem(seed, zeros=0)
    parameters, examples = problem.parameters, LocalExamples(problem, Settings())
    learner = Bottleneck(parameters, examples, Options(tol=0, max_iter=8), silent)
    drawn = parameters.start(rng, random=True)
    start, twin, other = (start_of(v, learner) for v in (drawn, drawn, parameters.values))
    gamma, sizes = 0.6, np.repeat(examples.hidden_sizes, examples.hidden_sizes)
    objectives = []
    for _ in range(8):
        spread = (np.log(start.marginals) / sizes).sum() * problem.examples
        rest = gamma * parameters.log_prior(start.values)
        rest += (1 - gamma) * SMOOTHING / (1 - SMOOTHING) * spread
        objectives.append(learner.tempered_pass([start], gamma)[0].log_value + rest)
        learner.tempered_pass([other, twin], gamma)
    assert np.diff(objectives).min() > -1e-10
    assert_allclose(twin.values, start.values, atol=1e-10)

    objectives = []
    for _ in range(8):
        rest = parameters.log_prior(start.values)
        objectives.append(learner.tempered_pass([start], 1.0)[0].log_value + rest)
    assert np.diff(objectives).min() > -1e-10
    learner.converge([twin], 0)
    assert_allclose(twin.values, start.values, atol=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_the_first_impossible_row_is_named(seed):
    problem, enumeration, rng = random_problem(seed, zeros=0.4)
    (group,) = problem.groups
    columns = group.evidence.variables
    noise = rng.integers(group.graph.sizes[columns], size=(6, len(columns))).astype(np.int16)
    evidence = Evidence(columns, np.vstack([group.evidence.states, noise]))
    group = replace(group, evidence=evidence, weights=np.ones(len(evidence)))
    examples = LocalExamples(replace(problem, groups=[group]), Settings())
    values = np.array([enumeration.weights(evidence, row).sum() for row in range(len(evidence))])
    if values.all():
        assert log_likelihood(examples, group.graph.parameters) == pytest.approx(
            np.log(values).sum()
        )
    else:
        with pytest.raises(ImpossibleEvidence, match=f"row {values.argmin() + 1} "):
            log_likelihood(examples, group.graph.parameters)


@pytest.mark.parametrize("columns", [0, 3, 200])
def test_merging_finds_exactly_the_equal_rows(columns):
    rng = np.random.default_rng(columns)
    distinct = rng.integers(-1, 3, size=(40, columns), dtype=np.int16)
    distinct[:20, : columns // 2] = 0
    states = distinct[rng.integers(40, size=300)]
    members, kinds = merge_rows(states)
    assert (states[members][kinds] == states).all()
    assert len(members) == len({row.tobytes() for row in states})
