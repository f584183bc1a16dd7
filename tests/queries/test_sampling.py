import numpy as np
import pytest
from scipy import stats

import netpoly
from netpoly.query import sampling
from tests.queries.models import engines, examples, garden


def check_fit(rows, probabilities):
    counts = np.zeros(probabilities.shape)
    np.add.at(counts, tuple(rows.codes.T), 1)
    assert not counts[probabilities == 0].any()
    expected = probabilities / probabilities.sum() * len(rows)
    common = expected >= 5
    rare = expected[~common].sum()
    statistic = ((counts - expected)[common] ** 2 / expected[common]).sum()
    statistic += (counts[~common].sum() - rare) ** 2 / max(rare, 5)
    assert stats.chi2.sf(statistic, common.sum()) > 1e-4


@engines
def test_samples_fit_the_prior_and_the_posterior(engine):
    for example in examples(16, engine):
        prior = example.oracle.weights(example.model.case().evidence)
        check_fit(example.model.sample(5000), example.joint(example.names, weights=prior))
        check_fit(example.model.sample(5000, **example.given), example.joint(example.names))


def test_many_states_with_zeros_at_both_ends():
    weights = np.array([0, 0, *range(1, 18), 0, 5, 0, 0]) / 158
    check_fit(netpoly.Network().add("X", range(23), weights).sample(20000), weights)


def test_a_cyclic_program_is_sampled_from_its_least_models():
    program = netpoly.Program("0.3::a. 0.2::b. 0.6::a :- b. 0.7::b :- a. query(a). query(b).")
    both = 0.06 + 0.3 * 0.8 * 0.7 + 0.7 * 0.2 * 0.6
    check_fit(program.sample(5000), np.array([[both, 0.072], [0.056, 0.56]]))


@pytest.mark.parametrize("evidence", [{}, {"Lawn": "wet"}])
def test_a_seed_fixes_the_rows_and_chunks_differ(evidence, monkeypatch):
    monkeypatch.setattr(sampling, "_CHUNK_ROWS", 100)
    first, again, other = (garden().sample(250, None, evidence, seed=s).codes for s in (1, 1, 2))
    assert first.shape == (250, 8)
    assert (first == again).all()
    assert (first != other).any()
    assert (first[:100] != first[100:200]).any()
    assert garden().sample(0, None, evidence).codes.shape == (0, 8)
