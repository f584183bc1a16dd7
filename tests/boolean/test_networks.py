"""The Boolean route from end to end."""

import json

import numpy as np
import pytest
from pytest import approx

import netpoly
from benchmarks.wide import grid_network, possible_world
from tests.support import DATA, needs_shared

QUICK = ["alarm", "child", "hailfinder", "hepar2", "insurance", "pathfinder", "water", "win95pts"]


def assert_same(posterior, log_evidence, marginals):
    assert posterior.log_evidence == approx(log_evidence, abs=1e-6)
    for name, distribution in marginals.items():
        assert posterior[name] == approx(distribution, abs=1e-6)


@needs_shared
@pytest.mark.parametrize("name", QUICK)
def test_the_reference_networks(name):
    (path,) = (DATA / "networks").glob(f"{name}.bif*")
    network = netpoly.load(path, compiler="ddnnf")
    for case in json.loads((DATA / "networks" / "expected" / f"{name}.json").read_text())["cases"]:
        assert_same(
            network.infer(evidence=case["evidence"]), case["log_evidence"], case["marginals"]
        )
        best = network.mpe(evidence=case["evidence"])
        assert best.log_probability == approx(case["mpe_log_probability"], abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_grid_agrees_with_tables(seed):
    network = grid_network(9, seed)
    evidence = dict(list(possible_world(network, seed).items())[8::12])
    expected = network.configured(compiler="elimination").infer(evidence=evidence)
    posterior = network.configured(compiler="ddnnf").infer(evidence=evidence)
    assert_same(posterior, expected.log_evidence, {name: expected[name] for name in expected})


def test_a_grid_too_wide_for_tables_is_answered_under_auto():
    network = grid_network(30, seed=1).configured(max_memory="4G")
    rng, draws, values = np.random.default_rng(0), 20_000, {}
    for name in network.variables:
        chance = network.table(name)[(*(values[parent] for parent in network.parents(name)), 1)]
        values[name] = (rng.random(draws) < chance).astype(np.int8)
    prior = network.infer()
    assert [prior[name]["1"] for name in values] == approx(np.mean([*values.values()], 1), abs=0.02)
    # Bayes' rule ties three compilations together, to the last digits.
    first, last = [name for name in values if 0.2 < prior[name]["1"] < 0.8][-2:]
    forward, backward = network.infer(evidence={first: "1"}), network.infer(evidence={last: "1"})
    assert np.exp(backward.log_evidence) == approx(prior[last]["1"], rel=1e-10)
    joint = forward[last]["1"] * prior[first]["1"]
    assert backward[first]["1"] * prior[last]["1"] == approx(joint, rel=1e-10)
