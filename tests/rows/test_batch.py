import csv
import io
import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly.query import batch
from tests.oracle import Enumeration
from tests.rows.models import PROGRAM, clinic
from tests.support import run, run_json


def every_case(model):
    states = [(None, *model.states(name)) for name in model.variables]
    return pd.DataFrame(itertools.product(*states), columns=model.variables, dtype="category")


def test_every_case_equals_enumeration():
    model = clinic()
    frame = every_case(model)
    rows = model.infer_many(frame)
    enumeration = Enumeration(model.case().lowered.graph)
    assert list(rows) == ["Flu", "Fever", "Home"]
    for row, cells in enumerate(frame.to_dict("records")):
        observed = {name: cell for name, cell in cells.items() if isinstance(cell, str)}
        weights = enumeration.weights(model.case(evidence=observed).evidence)
        assert np.exp(rows.log_evidence[row]) == pytest.approx(weights.sum(), abs=1e-12)
        for variable, name in enumerate(model.variables):
            expected = enumeration.joint(weights, [variable]) / (weights.sum() or np.nan)
            assert_allclose(rows[name][row], expected, atol=1e-12)


@pytest.mark.parametrize(
    "given",
    [
        {"evidence": {"Home": "yes"}},
        {"soft": {"Fever": [1, 2, 3]}},
        {"do": {"Home": "no"}},
        {"evidence": {"Fever": "mild"}, "soft": {"Fever": [1, 2, 3]}},
    ],
)
def test_shared_evidence_holds_in_every_row(given):
    model, cases = clinic(), [{"Fever": "mild"}, {}]
    rows = model.infer_many(cases, "Flu", **given)
    for row, case in enumerate(cases):
        single = model.infer("Flu", **given | {"evidence": given.get("evidence", {}) | case})
        assert rows.log_evidence[row] == pytest.approx(single.log_evidence)
        assert_allclose(rows["Flu"][row], list(single["Flu"].values()))


def test_a_row_that_contradicts_shared_evidence_is_impossible():
    rows = clinic().infer_many({"Fever": ["high", "mild"]}, evidence={"Fever": "mild"})
    assert rows.log_evidence.tolist() == [-np.inf, pytest.approx(np.log(0.14))]


def test_the_result_is_views_and_becomes_a_frame():
    frame = pd.DataFrame({"Fever": ["high", None]}, index=["ann", "bo"])
    rows = clinic().infer_many(frame, ["Flu"])
    assert np.shares_memory(rows["Flu"], rows.probabilities)
    assert "Home" not in rows
    assert "Cough" not in rows
    result = rows.to_frame()
    assert list(result.columns) == ["log_evidence", "Flu=yes", "Flu=no"]
    assert result["Flu=yes"].to_dict() == pytest.approx({"ann": 1, "bo": 0.2})


def test_no_rows_and_no_query():
    assert clinic().infer_many({"Flu": []})["Fever"].shape == (0, 3)
    rows = clinic().infer_many([{"Flu": "yes"}], query=[])
    assert (list(rows), rows.log_evidence[0]) == ([], pytest.approx(np.log(0.2)))


def test_a_programs_columns_are_atoms(tmp_path):
    (tmp_path / "p.pl").write_text(PROGRAM)
    columns = {"id": [1, 2, 3], "edge(a, c)": [0, None, None], "storm": [None, None, True]}
    rows = netpoly.load(tmp_path / "p.pl").infer_many(columns)
    assert list(rows) == ["path(a,c)"]
    assert_allclose(np.exp(rows.log_evidence), [0.4, 0.8, 0])
    assert_allclose(rows["path(a, c)"][:, 0], [0.18, 0.59, np.nan])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clinic().save("m.bif")
    (tmp_path / "in.csv").write_text("id,Flu,Fever\n1,,mild\n\n2,no,high\n3,,\n")
    return tmp_path


def test_the_command_writes_a_row_for_each_row(folder):
    result = run("infer", "m.bif", "--data", "in.csv", "-q", "Flu", "-q", "Home=no")
    header, *rows = csv.reader(io.StringIO(result.stdout))
    assert (result.exit_code, header) == (0, ["log_evidence", "Flu=yes", "Flu=no", "Home=no"])
    assert rows[1] == ["-inf", "", "", ""]
    expected = [[np.log(0.14), 3 / 7, 4 / 7, 0.5], [0, 0.2, 0.8, 0.736]]
    assert_allclose(np.array(rows[::2], dtype=float), expected, atol=1e-12)
    assert "1 of 3 rows is impossible; the first is in.csv:4" in result.stderr
    assert "'id'" in result.stderr


@pytest.mark.parametrize("name", ["out.csv.gz", "out.parquet"])
def test_streaming_equals_one_job(folder, monkeypatch, name):
    frame = every_case(clinic())
    frame.to_parquet("in.parquet")
    monkeypatch.setattr(batch, "BATCH_ROWS", 5)
    report = run_json("infer", "m.bif", "--data", "in.parquet", "-o", name)
    expected = clinic().infer_many(frame).to_frame()
    written = pd.read_csv(name) if "csv" in name else pd.read_parquet(name)
    pd.testing.assert_frame_equal(written, expected, atol=1e-12)
    assert (report["rows"], report["impossible"]) == (36, np.isinf(expected.log_evidence).sum())


def test_a_bad_cell_leaves_the_earlier_output(folder):
    (folder / "out.csv").write_text("earlier")
    (folder / "in.csv").write_text("Flu\nyes\nyep\n")
    result = run("infer", "m.bif", "--data", "in.csv", "-o", "out.csv")
    assert result.exit_code == 2
    assert "in.csv:3: 'Flu' has no state 'yep'" in result.stderr
    assert (folder / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize("data", ["in.csv", "."])
def test_posteriors_never_replace_their_rows(folder, data):
    (folder / "in.csv").write_text("Flu\nyes\n")
    result = run("infer", "m.bif", "--data", data, "-o", folder / "in.csv")
    assert result.exit_code == 2
    assert "is an input" in result.stderr
    with pytest.raises(netpoly.InputError, match="would replace the rows"):
        clinic().infer_to_file(data, "in.csv")
    assert (folder / "in.csv").read_text() == "Flu\nyes\n"


@pytest.mark.parametrize("method", ["infer_many", "mpe_many", "mpe_chunks", "gradients"])
def test_one_warning_lists_the_columns_that_name_nothing(method, recwarn):
    ask = getattr(netpoly.Network().add("Rain", ["yes", "no"], [0.2, 0.8]), method)
    ask({"Rain": ["yes"]})
    ask({"id": [7], "Rain": ["yes"], "town": ["Ely"]})
    assert [(w.category, w.filename, str(w.message)) for w in recwarn] == [
        (netpoly.DataWarning, __file__, "columns that name nothing in the model: 'id', 'town'")
    ]
