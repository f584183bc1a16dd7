"""Withdrawing each of many findings: both ways agree with enumeration, and neither is quadratic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly.compile.planner import PlannedCircuit
from netpoly.query import withdrawal
from tests.queries.models import engines, examples
from tests.queries.test_posteriors import check_retraction, values, without


@pytest.fixture
def by_derivatives(monkeypatch):
    def always(self, query):
        return len(self.variables) > 0

    monkeypatch.setattr(withdrawal.Withdrawals, "_favours_derivatives", always)


@pytest.fixture
def row_by_row(monkeypatch):
    monkeypatch.setattr(withdrawal, "_BATCH_BYTES", 1)


@pytest.fixture
def cells(monkeypatch):
    """The number of findings in each row that is run."""
    counts, run = [], PlannedCircuit.run

    def counted(self, job, **options):
        counts.append(job.evidence.states.size)
        return run(self, job, **options)

    monkeypatch.setattr(PlannedCircuit, "run", counted)
    return counts


def check_influence(example):
    names = example.some(example.rng.integers(1, 7))
    for finding in example.model.influence(names, **example.given).findings:
        weights = without(example, finding.variable)
        assert finding.without.log_evidence == pytest.approx(np.log(weights.sum()), abs=1e-11)
        for name in names:
            expected = example.joint([name], weights=weights) / weights.sum()
            assert_allclose(values(finding.without[name]), expected, rtol=1e-11)


@engines
def test_derivatives_equal_enumeration(engine, by_derivatives):
    for example in examples(40, engine):
        check_influence(example)


def test_batches_of_derivatives(by_derivatives, row_by_row):
    for example in examples(15):
        check_influence(example)


def test_batches_of_rows(row_by_row, monkeypatch):
    def refuse_derivatives(self, job, run=PlannedCircuit.run):
        if job.states_only:
            raise netpoly.LimitExceeded("limit")
        return run(self, job)

    monkeypatch.setattr(PlannedCircuit, "run", refuse_derivatives)
    monkeypatch.setattr(withdrawal.Withdrawals, "_favours_derivatives", lambda *_: True)
    for example in examples(15):
        check_influence(example)
        check_retraction(example)


def test_a_conflict_has_nothing_to_spare(by_derivatives):
    conflicts = 0
    for example in examples(150):
        sizes = example.graph.sizes
        evidence = {
            name: f"s{example.rng.integers(sizes[int(name[1:])])}" for name in example.some(5)
        }

        def is_possible(findings, example=example):
            return example.oracle.weights(example.model.case(evidence=findings).evidence).any()

        if not is_possible(evidence):
            conflicts += 1
            with pytest.raises(netpoly.ImpossibleEvidence) as caught:
                example.model.infer(evidence=evidence)
            conflict = caught.value.conflict
            assert not is_possible(conflict)
            for spared in conflict:
                assert is_possible({k: v for k, v in conflict.items() if k != spared})
    assert conflicts > 20


COUNT = 300
CAUSES = "".join(f"0.01::cause({i}). " for i in range(COUNT)) + "effect :- cause(_)."
NONE_OF_THEM = {f"cause({i})": False for i in range(COUNT)}


def test_many_findings_that_each_rule_out_the_query_take_a_few_rows(cells):
    result = netpoly.Program(CAUSES).influence("effect", NONE_OF_THEM)
    assert result.posterior["effect"]["true"] == 0
    assert_allclose([f.without["effect"]["true"] for f in result.findings], [0.01] * COUNT)
    assert sum(cells) < 10 * COUNT


def test_a_conflict_of_many_findings_takes_a_few_rows(cells):
    with pytest.raises(netpoly.ImpossibleEvidence) as caught:
        netpoly.Program(CAUSES).infer("effect", {**NONE_OF_THEM, "effect": True})
    assert len(caught.value.conflict) == COUNT + 1
    assert sum(cells) < 30 * COUNT


def test_a_report_of_many_findings_takes_a_few_rows(cells, tmp_path):
    netpoly.Program(CAUSES).report(tmp_path / "page.html", "effect", NONE_OF_THEM)
    assert f"And {COUNT - 8} more findings" in (tmp_path / "page.html").read_text()
    assert sum(cells) < 30 * COUNT


def test_a_result_over_the_memory_is_refused_before_any_work(cells):
    model = netpoly.Program(CAUSES).configured(max_memory="10M")
    with pytest.raises(netpoly.LimitExceeded, match="without each of 300 findings"):
        model.influence("cause(_)", NONE_OF_THEM)
    assert cells == []
