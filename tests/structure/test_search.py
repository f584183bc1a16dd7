"""Scores, searches and equivalence classes, against known values and enumeration."""

import math
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product

import numpy as np
import pytest

import netpoly
from netpoly import costs, limits
from netpoly.learn.structure import annealing, exact, search
from netpoly.learn.structure import families as families_module
from netpoly.learn.structure.constraints import Constraints
from netpoly.learn.structure.equivalence import class_marks, reversible_arcs
from netpoly.learn.structure.families import TIE
from netpoly.learn.structure.merging import Scored, merged
from netpoly.learn.structure.sample import Sample
from netpoly.learn.structure.scores import Criterion, log_gamma
from netpoly.learn.structure.trees import _best_branching
from netpoly.native.machine_code import always_compiled
from tests.structure.tables import (
    best_score,
    columns_of,
    families_of,
    random_network,
    sample_of,
    score_of,
    skeleton,
)

ROWS = ["000", "000", "001", "011", "100", "111", "112", "112"]
EIGHT = {name: [row[place] for row in ROWS] for place, name in enumerate("ABC")}
SCORES = ["bic", "bdeu", "k2"]


@pytest.fixture(autouse=True)
def compiled():
    with always_compiled():
        yield


@pytest.mark.parametrize("seed", range(3))
def test_a_search_that_begins_on_drawn_cases_ends_at_the_best_graph(seed, monkeypatch):
    monkeypatch.setattr(families_module, "_ROWS_TO_MERGE", 1000)
    monkeypatch.setattr(search, "_MANY_ROWS", 1000)
    monkeypatch.setattr(search, "_DRAWN_CASES", 500)
    sample = sample_of(random_network(seed, 9), 4000)
    criterion = Criterion("bic", sample.weight)
    families = families_of(sample, criterion)
    found = search._searched_thoroughly(families, np.random.default_rng(seed), None)
    best = score_of(sample, criterion, exact.best_graph(families))
    assert score_of(sample, criterion, found) == pytest.approx(best)


def is_acyclic(dag):
    try:
        TopologicalSorter(dict(enumerate(dag))).prepare()
    except CycleError:
        return False
    return True


@pytest.mark.parametrize(
    ("family", "values"),
    [
        ((0, ()), (-6.584898, -6.841860, -6.445720)),
        ((1, (0,)), (-6.578123, -7.239773, -5.991465)),
        ((2, (1,)), (-9.180812, -9.694139, -8.594154)),
        ((1, (0, 2)), (-7.624619, -6.253009, -5.375278)),
    ],
)
def test_families_have_their_known_scores(family, values):
    codes = np.array(list(EIGHT.values())).astype(np.int16)
    sample = Sample(tuple("ABC"), tuple(map(tuple, ("01", "01", "012"))), codes, np.ones(8))
    for name, value in zip(SCORES, values, strict=True):
        criterion, (child, parents) = Criterion.parse(name, 8.0, 0.0), family
        counted = families_of(sample, criterion).scores([family])[0, -1] + TIE * len(parents)
        direct = criterion.of_family(sample.counts((*parents, child)))
        assert [counted, direct] == pytest.approx([value] * 2, abs=1e-6)


@pytest.mark.parametrize(
    ("arcs", "likelihood", "values"),
    [
        (["A->B->C"], -15.065788, (-22.343833, -23.775772, -21.031339)),
        (["C->B->A"], -15.065788, (-22.343833, -23.775772, -21.095877)),
        (["A->B", "C->B"], -15.589036, (-24.946523, -24.437667, -21.955598)),
    ],
)
def test_graphs_have_their_known_scores(arcs, likelihood, values):
    fixed = {"require": arcs, "forbid": ["A->C", "C->A"], "prior": 0}
    for name, value in zip(SCORES, values, strict=True):
        found = netpoly.discover(EIGHT, score=name, arc_penalty=0, **fixed)
        assert (found.score, found.log_likelihood) == pytest.approx((value, likelihood), abs=1e-6)
    assert netpoly.discover(EIGHT, **fixed).score == pytest.approx(values[0] - 2 * math.log(3))


def test_log_gamma_agrees_with_the_library():
    points = np.geomspace(1e-9, 1e12, 200)
    assert log_gamma(points) == pytest.approx(list(map(math.lgamma, points)), rel=1e-12, abs=1e-10)


@pytest.mark.parametrize("score", [*SCORES, "bdeu:7"])
@pytest.mark.parametrize("weights", ["ones", "quarters", "any"])
def test_one_pass_scores_every_further_parent(score, weights):
    rng = np.random.default_rng(1)
    given = {"ones": None, "quarters": rng.integers(1, 9, 900) / 4, "any": rng.random(900) + 0.01}
    sample = sample_of(random_network(2, 14, most_states=6), 900, weights=given[weights])
    criterion = Criterion.parse(score, sample.weight, 0.7)
    asked = [(3, ()), (0, (5,)), (9, (1, 2, 12))]
    for (child, own), row in zip(asked, families_of(sample, criterion).scores(asked), strict=True):
        for other in range(15):
            parents = (*own, other) if other < 14 else own
            expected = -np.inf
            if other not in (child, *own):
                expected = criterion.of_family(sample.counts((*parents, child)))
            assert row[other] == pytest.approx(expected - TIE * len(parents), abs=1e-6)


@pytest.mark.parametrize("seed", range(9))
def test_both_methods_find_the_best_graph_under_constraints(seed):
    sample = sample_of(random_network(seed, 5), 150, weights=np.arange(150) % 3 + 0.5)
    criterion = Criterion.parse(SCORES[seed % 3], sample.weight, seed % 2)
    constraints = Constraints.none(5)
    if seed >= 3:
        arcs = [("v4", "v0"), ("v0", "v2")][: seed // 3], [("v1", "*"), ("v2", "v3")]
        constraints = Constraints.of(sample.names, *arcs, max_parents=2)
    families = families_of(sample, criterion, constraints)
    searched = annealing.Annealer(families, np.random.default_rng(seed)).search(annealing.THOROUGH)
    best = best_score(sample, criterion, constraints)
    for dag in (exact.best_graph(families), searched):
        assert is_acyclic(dag) and all(map(constraints.admits, range(5), dag))
        assert score_of(sample, criterion, dag) == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_reaches_the_optimum_of_sixteen_columns(seed):
    columns = columns_of(random_network(seed, 16), 600, seed)
    found, proven = (netpoly.discover(columns, structure=s, threads=1) for s in ("search", "exact"))
    assert found.score == pytest.approx(proven.score, abs=1e-3)


def test_plain_python_and_threads_give_the_same_graph(monkeypatch):
    sample = sample_of(random_network(5, 8), 200)
    criterion = Criterion("bic", 200.0)

    def graphs(threads):
        families = families_of(sample, criterion, settings=netpoly.Settings(threads=threads))
        searcher = annealing.Annealer(families, np.random.default_rng(0))
        return searcher.search(annealing.BRIEF), exact.best_graph(families)

    expected = graphs(1)
    monkeypatch.setattr(costs, "CHUNK_SECONDS", 1e-6)
    assert graphs(3) == expected
    monkeypatch.setattr(families_module.Kernel, "pays", lambda *_: False)
    assert graphs(1) == expected


def test_an_exclusive_or_is_found_among_many_columns():
    bits = np.random.default_rng(0).integers(2, size=(40, 1500))
    bits[31] = bits[7] ^ bits[22]
    found = netpoly.discover({f"b{i}": column for i, column in enumerate(bits)})
    assert {name for edge in found.edges for name in edge} == {"b7", "b22", "b31"}
    assert len(found.edges) == 2 and not found.undirected


def test_a_search_of_many_columns_scores_at_least_the_truth():
    network = random_network(3, 45)
    columns = columns_of(network, 3000)
    absent = [arc for arc in product(columns, repeat=2) if arc not in network.edges]
    truth = netpoly.discover(columns, require=network.edges, forbid=absent, arc_penalty=0)
    assert set(truth.edges) == set(network.edges)
    assert netpoly.discover(columns, arc_penalty=0).score >= truth.score


def test_a_merger_has_no_cycle_and_beats_both():
    rng, known = np.random.default_rng(0), {}

    def graph():
        order = rng.permutation(9).tolist()
        parents = {
            v: tuple(sorted(p for p in order[:i] if rng.random() < 0.3))
            for i, v in enumerate(order)
        }
        dag = [parents[v] for v in range(9)]
        return Scored(dag, [known.setdefault(family, rng.normal()) for family in enumerate(dag)])

    for first, second in ((graph(), graph()) for _ in range(200)):
        both = merged(first, second)
        assert is_acyclic(both.parents)
        assert both.scores == [known[family] for family in enumerate(both.parents)]
        assert sum(both.scores) >= max(sum(first.scores), sum(second.scores)) - 1e-6


def test_the_graphs_on_four_variables_form_their_known_classes():
    pairs, classes = list(combinations(range(4), 2)), {}
    for ways in product((0, 1, -1), repeat=6):
        arcs = {pair[::way] for pair, way in zip(pairs, ways, strict=True) if way}
        dag = [tuple(sorted(p for p, child in arcs if child == v)) for v in range(4)]
        if is_acyclic(dag):
            classes.setdefault(frozenset(class_marks(dag).items()), []).append((arcs, dag))
    assert (sum(map(len, classes.values())), len(classes)) == (543, 185)
    for members in classes.values():
        compelled = set.intersection(*(arcs for arcs, _ in members))
        assert all(reversible_arcs(dag) == arcs - compelled for arcs, dag in members)


def test_the_best_branching_is_the_best_of_all():
    rng = np.random.default_rng(0)
    choices = [c for c in product(range(5), repeat=4) if is_acyclic([(p,) for p in c])]
    for _ in range(100):
        gains = np.where(rng.random((4, 5)) < 0.2, -np.inf, rng.integers(9, size=(4, 5)))
        gains[:, -1] = -1
        best = tuple(_best_branching(gains.copy()).tolist())
        assert best in choices
        assert gains[range(4), best].sum() == max(gains[range(4), c].sum() for c in choices)


def test_trees_and_classifiers_have_their_shapes():
    columns = columns_of(random_network(4, 7), 800)
    others = set(columns) - {"v3"}
    naive, tan, tree = (
        netpoly.discover(columns, "v3", structure=s, prior=0) for s in ("naive", "tan", "tree")
    )
    assert set(naive.edges) == {("v3", name) for name in others}
    assert set(naive.edges) < set(tan.edges) and len(tan.edges) == 6 + 5
    assert sorted(child for _, child in tree.edges) == sorted(others)
    chain = "->".join(columns)
    bound = netpoly.discover(columns, structure="tree", require=chain, prior=0)
    assert len(bound.edges) == 6 and bound.log_likelihood < tree.log_likelihood
    banned = [tree.edges[0], tree.edges[0][::-1]]
    without = netpoly.discover(columns, structure="tree", forbid=banned)
    assert len(skeleton(without.edges) - skeleton(tree.edges)) == 1


@pytest.mark.parametrize("width", [0, 1, 2, 3])
def test_a_width_is_kept(width):
    columns = columns_of(random_network(7, 26, most_parents=4, most_states=2), 3000)
    found = netpoly.discover(columns, max_width=width)
    assert found.model.info()["width"] == width
    assert width != 1 or found.score >= netpoly.discover(columns, structure="tree").score - 1e-3


def test_by_default_the_cliques_are_bounded(monkeypatch):
    columns = columns_of(random_network(7, 26, most_parents=4, most_states=2), 3000)
    free = netpoly.discover(columns)
    monkeypatch.setattr(limits, "MAX_LEARNED_CELLS", 200)
    assert netpoly.discover(columns).model.info()["width"] < free.model.info()["width"]


def test_the_bootstrap_tells_sure_arcs_from_doubtful_ones():
    rng = np.random.default_rng(0)
    a, b, noise = rng.integers(2, size=(3, 400))
    columns = {"A": a, "B": b, "C": (a + b + (rng.random(400) < 0.1)) % 3, "D": noise}
    found = netpoly.discover(columns, bootstrap=20, threads=1)
    sure = {(s.parent, s.child): s.direction for s in found.strengths if s.strength > 0.5}
    assert set(sure) == set(found.edges) == {("A", "C"), ("B", "C")} and min(sure.values()) > 0.8
    assert netpoly.discover(columns, bootstrap=20, threads=3).strengths == found.strengths


def test_among_many_variables_free_arcs_only_improve_on_the_default_graph():
    rng = np.random.default_rng(0)
    cells = np.cumsum(rng.random((104, 400)) < 0.2, axis=0) % 2  # a chain of noisy copies
    rows = {f"x{v}": cells[v] for v in rng.permutation(104)}
    usual, free = (netpoly.discover(rows, arc_penalty=a, threads=1) for a in (None, 0))
    assert len(free.edges) > len(usual.edges)
    assert free.score > usual.score + len(usual.edges) * np.log(104)
