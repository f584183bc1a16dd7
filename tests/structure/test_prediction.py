"""Predictions, their measures, and cross-validation."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import netpoly
from netpoly import DataWarning, ImpossibleEvidence, InputError
from netpoly.learn.validation import folds
from tests.support import EXAMPLES, run, run_json

GARDEN = EXAMPLES / "garden.bif"
ROWS = {"Lawn": ["wet", "dry", None], "Sprinkler": ["off", "off", "on"], "Rain": ["no", "?!", None]}


def test_the_target_is_never_evidence_and_the_result_is_like_the_input():
    model, frame = netpoly.load(GARDEN), pd.DataFrame(ROWS, index=[7, 3, 5])
    labels = model.predict(frame, "Rain")
    assert labels.to_dict() == {7: "yes", 3: "no", 5: "no"} and labels.name == "Rain"
    assert model.predict(pl.DataFrame(ROWS), "Rain").to_list() == labels.tolist()
    assert model.predict(pa.table(ROWS), "Rain").to_pylist() == labels.tolist()
    expected = model.infer_many(frame.drop(columns="Rain"), "Rain")["Rain"]
    full = model.predict(frame, "Rain", probabilities=True)
    assert full[["Rain=yes", "Rain=no"]].to_numpy() == pytest.approx(expected)
    assert model.predict(frame[["Rain"]], "Rain").tolist() == ["no"] * 3


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_the_command_keeps_columns_and_names_an_unseen_value(extension, tmp_path):
    frame = pd.DataFrame(ROWS).assign(id=["=a", "007", "c"], Lawn=["wet", "damp", None])
    path = tmp_path / f"rows.{extension}"
    getattr(frame, f"to_{extension}")(path, index=False)
    command = ("predict", GARDEN, "--data", path, "-q", "Rain")
    refused = run(*command)
    assert refused.exit_code == 2
    assert "'Lawn' has no state 'damp'" in refused.stderr and "--unknown missing" in refused.stderr
    result = run(
        *command, "--unknown", "missing", "--keep", "id", "--keep", "lawn", "--keep", "Rain"
    )
    written = pd.read_csv(io.StringIO(result.stdout), dtype=str)
    assert list(written) == ["id", "Lawn", "Rain_actual", "Rain", "Rain=yes", "Rain=no"]
    assert written["id"].tolist() == ["'=a", "007", "c"] and written["Lawn"][1] == "damp"
    alone = netpoly.load(GARDEN).infer("Rain", {"Sprinkler": "off"})["Rain"]["yes"]
    assert float(written["Rain=yes"][1]) == pytest.approx(alone) and "1 in 'Lawn'" in result.stderr
    assert "no column 'di' to keep" in run(*command, "--keep", "di").stderr


@pytest.mark.parametrize("labels", [[2, 10], [False, True], [0.5, 2.0], ["1", "2"], ["01", "02"]])
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_labels_are_of_the_kind_that_they_were(labels, make, tmp_path):
    def listed(series):
        return series.to_pylist() if make is pa.table else series.to_list()

    columns = {"X": ["a", "b"] * 4, "Y": labels * 4}
    model = netpoly.Network.from_edges("X -> Y", columns).fit(columns).model
    assert repr(listed(model.predict(make(columns), "Y"))) == repr(columns["Y"])
    assert repr(listed(model.predict(make(columns), "Y", probabilities=True)["Y"])) == repr(
        labels * 4
    )
    model.predict_to_file(make(columns), tmp_path / "out.parquet", "Y")
    assert repr(pl.read_parquet(tmp_path / "out.parquet")["Y"].to_list()) == repr(columns["Y"])
    alone = listed(model.predict(make({"X": ["a", "b"]}), "Y"))
    assert repr(alone) == repr([1, 2] if labels == ["1", "2"] else labels)


def test_an_atom_is_predicted_as_its_column_spells_it():
    model = netpoly.Program("0.5::a. b :- a.")
    for column in ([False, False], [0, 0]):
        labels = model.predict({"a": [True, False], "b": column}, "b").tolist()
        assert repr(labels) == repr([type(column[0])(truth) for truth in (1, 0)])


def test_an_impossible_row_has_no_prediction_and_no_score():
    model = netpoly.Program("0.5::a. b :- a. 0.4::c.")
    rows = [{"a": True, "b": True, "c": True}, {"a": True, "b": False, "c": True}]
    with pytest.warns(DataWarning, match="row 2"):
        assert model.predict(rows, "c").isna().tolist() == [False, True]
    with pytest.raises(ImpossibleEvidence, match="row 2"):
        model.score(rows, target="c")


def test_the_measures_agree_with_scikit_learn():
    metrics = pytest.importorskip("sklearn.metrics")
    model = netpoly.load(GARDEN)
    frame = model.sample(400, ["Season", "Lawn", "Roses", "Rain"]).to_frame().astype(object)
    frame.loc[::7, "Rain"] = None
    frame["w"] = np.arange(400) % 3 + 0.5
    score, known = model.score(frame, target="Rain", weights="w"), frame.dropna()
    chances = model.infer_many(known[["Season", "Lawn", "Roses"]], "Rain")["Rain"][:, 0]
    truth, weights = known["Rain"] == "yes", {"sample_weight": known["w"]}
    assert score.accuracy == pytest.approx(metrics.accuracy_score(truth, chances > 0.5, **weights))
    assert score.log_loss == pytest.approx(metrics.log_loss(truth, chances, **weights))
    assert score.auc_roc == pytest.approx(
        metrics.roc_auc_score(truth, chances.round(11), **weights)
    )
    assert score.confusion["yes"]["no"] == known["w"][truth & (chances < 0.5)].sum()
    assert score.log_likelihood == pytest.approx(model.score(frame, weights="w").log_likelihood)
    assert "auc_roc" not in model.score(frame, target="Season", weights="w").to_dict()
    with pytest.raises(InputError, match="no column for the target 'Soil'"):
        model.score(frame, target="Soil", weights="w")


def test_folds_share_out_every_row_and_every_class():
    classes = np.array([0] * 10 + [1] * 5 + [-1] * 2, np.int16)
    parts = list(folds(classes, 5, seed=3))
    assert sorted(np.concatenate([tested for _, tested in parts])) == list(range(17))
    for taught, tested in parts:
        assert sorted([*taught, *tested]) == list(range(17))
        assert np.bincount(classes[tested] + 1)[1:].tolist() == [2, 1]


def test_cross_validation_learns_nothing_from_the_rows_that_it_tests():
    rng = np.random.default_rng(0)
    noise = {f"x{n}": rng.random(80) for n in range(60)} | {"Y": np.arange(80) % 2}
    found = netpoly.discover(noise, "Y", structure="naive", cv=4)
    assert found.model.score(noise, target="Y").accuracy > 0.9
    assert found.validation.accuracy < 0.65
    assert sum(sum(row.values()) for row in found.to_dict()["confusion"].values()) == 80


def test_score_refits_the_tables_in_each_fold(tmp_path):
    netpoly.Network().add("A", ["x", "y"], [0.5, 0.5]).save(tmp_path / "m.bif")
    (tmp_path / "rows.csv").write_text("A\nx\nx\nx\ny\n")
    options = ("--target", "A", "--cv", 4, "--prior", 1)
    score = run_json("score", tmp_path / "m.bif", tmp_path / "rows.csv", *options)
    assert score["log_loss"] == pytest.approx(-np.log(0.6**3 * 0.2) / 4)
    assert score["confusion"] == {"x": {"x": 3, "y": 0}, "y": {"x": 1, "y": 0}}


def test_a_target_gets_the_arcs_that_only_a_prediction_needs():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=400)
    hints = {
        f"x{n}": np.where(rng.random(400) < 0.22, y, rng.integers(4, size=400)) for n in range(14)
    }
    columns = hints | {"noise": rng.integers(4, size=400), "Y": y}
    plain, aimed = netpoly.discover(columns), netpoly.discover(columns, "Y")
    assert len(aimed.edges) >= len(plain.edges) + 4
    assert all("noise" not in edge for edge in aimed.edges)
