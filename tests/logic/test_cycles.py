"""Reachability and contagion on graphs too large for `worlds`, against sums over sets of nodes."""

import itertools
import math

import numpy as np
import pytest

from netpoly import LimitExceeded, Program, costs
from netpoly.logic.lowering import loop_diagrams

RULES = "on(X) :- seed(X). on(Y) :- on(X), arc(X,Y).\n"


def random_graph(seed, nodes=9):
    """Arcs one way, both ways alike, and both ways unlike; and the chances of a few seeds."""
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(list(itertools.combinations(range(nodes), 2)))[: rng.integers(12, 19)]
    arcs = {}
    for a, b in map(rng.permutation, pairs):
        arcs[a, b] = rng.integers(1, 10) / 10
        if kind := rng.integers(3):
            arcs[b, a] = arcs[a, b] if kind == 1 else rng.integers(1, 10) / 10
    return arcs, dict.fromkeys(rng.permutation(nodes)[: 1 + seed % 3], 0.6)


def text_of(arcs, seeds):
    facts = [f"{p}::arc({a},{b})." for (a, b), p in arcs.items()]
    return RULES + " ".join(facts + [f"{p}::seed({node})." for node, p in seeds.items()])


def reached_sets(arcs, seeds, nodes=9):
    """The probability that exactly each set is reached: all of it from within, and no more."""
    members = np.arange(2**nodes)[:, None] >> np.arange(nodes) & 1
    logs = np.zeros((nodes, nodes))
    for pair, p in arcs.items():
        logs[pair] = math.log1p(-p)
    missed = members @ logs + [math.log1p(-seeds.get(node, 0)) for node in range(nodes)]
    within = np.ones(2**nodes)
    for whole in range(1, 2**nodes):
        parts = np.flatnonzero(np.arange(whole) & ~whole == 0)
        stops = (missed[parts] * members[whole ^ parts]).sum(axis=1)
        within[whole] = 1 - within[parts] @ np.exp(stops)
    return members, within * np.exp((missed * (1 - members)).sum(axis=1))


@pytest.fixture(autouse=True)
def small_meshes(monkeypatch):
    monkeypatch.setattr(costs, "MESHED_ATOMS", 4)


@pytest.mark.parametrize("seed", range(10))
def test_one_node_all_nodes_and_evidence(seed):
    graph = random_graph(seed)
    members, chances = reached_sets(*graph)
    program, names = Program(text_of(*graph)), [f"on({node})" for node in range(9)]
    expected = chances @ members
    assert [program.infer(name)[name]["true"] for name in names[:4]] == pytest.approx(expected[:4])
    together = program.infer(names)
    assert [together[name]["true"] for name in names] == pytest.approx(expected)
    seen = np.argsort(expected)[-2:]
    given = chances * members[:, seen[0]] * (1 - members[:, seen[1]])
    if given.sum() > 1e-9:
        result = program.infer(names, {names[seen[0]]: True, names[seen[1]]: False})
        assert [result[name]["true"] for name in names] == pytest.approx(
            given @ members / given.sum(), abs=1e-9
        )


def test_what_reads_two_atoms_of_a_cycle_gets_their_joint_distribution():
    graph = random_graph(2)
    members, chances = reached_sets(*graph)
    program = Program(text_of(*graph) + " both(X) :- on(X), Y is X + 1, on(Y).")
    result = program.infer([f"both({node})" for node in range(8)])
    expected = chances @ (members[:, 1:] * members[:, :-1])
    assert [own["true"] for own in result.marginals.values()] == pytest.approx(expected)


def test_a_graph_like_a_tree_is_swept_one_branch_at_a_time():
    """Each node joins a triangle. Going by neighbours would put over 30 in view at once."""
    rng, triangles = np.random.default_rng(0), [(0, 1, 2)]
    pairs = [*itertools.combinations(range(3), 2)]
    for node in range(3, 50):
        triangle = triangles[rng.integers(len(triangles))]
        pairs += [(corner, node) for corner in triangle]
        triangles += [(*side, node) for side in itertools.combinations(triangle, 2)]
    arcs = dict.fromkeys([*pairs, *[pair[::-1] for pair in pairs]], 0.2)
    program = Program(text_of(arcs, dict.fromkeys(range(50), 0.1)))
    names = [f"on({node})" for node in range(0, 50, 5)]
    assert len(program.case([], dict.fromkeys(names, False)).lowered.graph.sizes) < 50


def test_equal_slices_are_swept_once(monkeypatch):
    sweeps, sweep = [], loop_diagrams.frontier_diagram
    monkeypatch.setattr(loop_diagrams, "frontier_diagram", lambda *a: sweeps.append(a) or sweep(*a))
    text = """
    0.2::ill(X,T) :- between(1,5,X), between(1,8,T).
    0.3::ill(X,T) :- between(1,5,X), between(1,5,Y), X \\= Y, ill(Y,T).
    quiet :- \\+ (between(1,8,T), ill(1,T)).
    """
    one = Program(text).infer("ill(1,1)")["ill(1,1)"]["false"]
    sweeps.clear()
    assert Program(text).infer("quiet")["quiet"]["true"] == pytest.approx(one**8)
    assert len(sweeps) == 1


def test_atoms_that_imply_each_other_are_one():
    text = "0.1::on(X) :- between(1,12,X). on(X) :- between(1,12,X), between(1,12,Y), on(Y)."
    program = Program(text)
    assert len(program.case("on(1)").lowered.graph.factors) == 1
    assert program.infer("on(1)")["on(1)"]["false"] == pytest.approx(0.9**12)


def test_lowering_keeps_to_the_memory_limit():
    text = "0.5::f(X) :- between(1,400,X). any :- f(_)."
    with pytest.raises(LimitExceeded, match="memory limit of 256 KiB: lowering 800 rules"):
        Program(text, max_memory="256K", compiler="elimination").infer("any")


def test_a_wide_cycle_on_a_few_shared_choices_is_a_small_table():
    rng = np.random.default_rng(0)
    links = [(x, y, int(rng.integers(4))) for x in range(40) for y in rng.permutation(40)[:3]]
    text = "".join(f"link({x},{y},{zone}). " for x, y, zone in links)
    text += "0.5::on(Z) :- between(0,3,Z). r(0). r(Y) :- r(X), link(X,Y,Z), on(Z)."
    expected = np.zeros(40)
    for on in itertools.product((False, True), repeat=4):
        seen = {0}
        for _ in range(40):
            seen |= {y for x, y, zone in links if x in seen and on[zone]}
        expected[list(seen)] += 1 / 16
    program, goals = Program(text, compiler="elimination"), [f"r({y})" for y in range(40)]
    assert program.case(goals).lowered.graph.sizes.max() <= 16
    assert [each["true"] for each in program.infer(goals).values()] == pytest.approx(expected)
