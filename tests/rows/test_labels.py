"""Whatever carries labels is matched by them, and a mistyped label is never passed over."""

import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import netpoly
from netpoly import InputError
from netpoly.query import assignments
from tests.rows.models import PROGRAM, clinic
from tests.support import run

YES_NO = ["yes", "no"]
LEVELS = ["low", "mid", "high"]
TABLE = np.array([[[1, 9], [2, 8], [3, 7]], [[4, 6], [7, 3], [8, 2]]]) / 10
CASES = pd.DataFrame(
    [
        (YES_NO[a], LEVELS[b], YES_NO[c])
        for a, b, c in np.ndindex(TABLE.shape)
        for _ in range(round(10 * TABLE[a, b, c]))
    ],
    columns=["A", "B", "C"],
)
CROSSTAB = pd.crosstab([CASES.A, CASES.B], CASES.C, normalize="index")
LONG = CROSSTAB.stack().rename("p").reset_index()


def parents():
    network = netpoly.Network().configured(executor="numpy")
    return network.add("A", YES_NO, [0.3, 0.7]).add("B", LEVELS, [0.2, 0.3, 0.5])


@pytest.mark.parametrize(
    "soft",
    [
        pd.Series({"high": 3, "none": 1, "mild": 2}),
        {"mild": 2, "high": 3, "none": 1},
        pd.DataFrame([{"high": 3, "none": 1, "mild": 2}]),
        pd.Series(["high"] * 3 + ["none", "mild", "mild"], name="Fever").value_counts(),
        pl.DataFrame({"Fever": ["high", "none", "mild"], "weight": [3, 1, 2]}),
        pl.Series([1, 2, 3]),
    ],
)
def test_soft_evidence(soft):
    model, expected = clinic(), 0.2 * 2.5 / (0.2 * 2.5 + 0.8 * 1.1)
    assert model.infer("Flu", soft={"Fever": soft})["Flu"]["yes"] == pytest.approx(expected)
    assert model.infer_many([{}], soft={"Fever": soft})["Flu"][0, 0] == pytest.approx(expected)


def test_soft_evidence_on_an_atom():
    answer = netpoly.Program("0.5::a.").infer("a", soft={"a": pd.Series({False: 1, True: 4})})
    assert answer["a"]["true"] == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("soft", "message"),
    [
        (pd.Series({"yes": 1}), "missing the entry for Flu=no"),
        ({"yes": 1, "nope": 2}, "no state 'nope'"),
        (pd.Series([1, 2]), "matched by its labels, and 'Flu' has no state '0'"),
        (pd.Series([1, 2, 3], ["yes", "no", "no"]), "Flu=no twice"),
    ],
)
def test_labels_that_do_not_fit(soft, message):
    with pytest.raises(InputError, match=message):
        clinic().infer(soft={"Flu": soft})


TABLES = {
    "crosstab": CROSSTAB,
    "parents swapped": CROSSTAB.swaplevel(),
    "transposed": CROSSTAB.T,
    "two levels of columns": CROSSTAB.unstack("A"),
    "unnamed": CROSSTAB.rename_axis(index=[None, None], columns=None),
    "series": CASES.groupby(["B", "A"]).C.value_counts(normalize=True),
    "parents in columns": CROSSTAB.reset_index(),
    "long": LONG,
    "polars": pl.from_pandas(CROSSTAB.reset_index()),
    "arrow": pa.table(LONG),
    "dict of dicts": CROSSTAB.to_dict("index"),
    "dict of cells": CROSSTAB.stack().to_dict(),
    "dict of frames": {a: CROSSTAB.loc[a] for a in ("no", "yes")},
    "list of series": [CROSSTAB.loc[a, b] for a in YES_NO for b in LEVELS],
}


@pytest.mark.parametrize("kind", TABLES)
def test_tables_and_potentials(kind):
    assert_allclose(parents().add("C", YES_NO, TABLES[kind], ["A", "B"]).table("C"), TABLE)
    markov = netpoly.Network().add_variable("A", YES_NO).add_variable("B", LEVELS)
    markov.add_variable("C", YES_NO).add_potential(["A", "B", "C"], TABLES[kind])
    assert_allclose(markov.source.factors[0].values, TABLE)


def test_a_root_numbered_states_and_fractions():
    shares = pd.Series([1, 0, 0, 0, None]).value_counts(normalize=True)
    assert netpoly.Network().add("N", [1, 0], shares).table("N").tolist() == [0.25, 0.75]
    exact = netpoly.Network().add("A", YES_NO, {"no": Fraction(2, 3), "yes": Fraction(1, 3)})
    assert exact.source.factors[0].values.tolist() == [Fraction(1, 3), Fraction(2, 3)]


def test_unnamed_axes_are_told_apart_by_their_labels():
    frame = CROSSTAB.loc["yes"].rename_axis(index=None, columns=None)
    assert_allclose(parents().add("C", YES_NO, frame.T, ["B"]).table("C"), TABLE[0])


@pytest.mark.parametrize(
    ("table", "given", "message"),
    [
        (CROSSTAB.iloc[1:], ["A", "B"], "missing the entry for A=no, B=high, C=yes"),
        (CROSSTAB.loc["yes"], ["A", "B"], "a level of labels for each of A, B, C"),
        (CROSSTAB.loc["yes"], ["A"], "has labels for 'B'"),
        (pd.DataFrame(TABLE[0]), ["B"], "no state '0'"),
        (pl.DataFrame({"no": [0.1, 0.2], "yes": [0.9, 0.8]}), ["A"], "pass a list or an array"),
    ],
)
def test_tables_that_do_not_fit(table, given, message):
    with pytest.raises(InputError, match=message):
        parents().add("C", YES_NO, table, given)


def test_noisy_max_and_functions():
    def table(effects, leak):
        return parents().add_noisy_max("C", YES_NO, {"B": effects}, leak).table("C")

    expected = table({"mid": [0.4, 0.6], "high": [0.9, 0.1]}, [0.01, 0.99])
    frame = pd.DataFrame({"no": [0.1, 0.6], "yes": [0.9, 0.4]}, ["high", "mid"])
    for effects in (frame, frame.T, frame.stack(), frame["yes"], frame.to_dict("index")):
        assert_allclose(table(effects, pd.Series({"no": 0.99, "yes": 0.01})), expected)
    function = pd.Series({"no": "high", "yes": "low"})
    made = parents().add_deterministic("D", LEVELS, function, ["A"])
    assert made.table("D").tolist() == [[1, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize("kind", TABLES)
def test_priors(kind):
    model = parents().add("C", YES_NO, np.full(TABLE.shape, 0.5), ["A", "B"])
    prior = {"C": TABLES[kind], "A": pd.Series({"no": 3, "yes": 0})}
    learned = model.fit([{"A": "yes", "B": "low", "C": "yes"}], prior=prior).model
    expected = TABLE.copy()
    expected[0, 0] = [0.55, 0.45]
    assert_allclose(learned.table("C"), expected)
    assert_allclose(learned.table("A"), [0.25, 0.75])


def test_a_prior_of_one_row_or_of_all_variables():
    model, rows = parents().add("C", YES_NO, TABLE[:, 0], ["A"]), CASES[:1]
    for row in ({"no": 3, "yes": 1}, pd.Series({"no": 3, "yes": 1})):
        learned = model.fit(rows, prior={"C": row}).model
        assert_allclose(learned.table("C"), [[0.4, 0.6], [0.25, 0.75]])
    fit = model.fit(rows, prior=pd.Series({"C": 0, "B": 0, "A": 2}))
    assert_allclose(fit.model.table("A"), [0.6, 0.4])
    shuffled = fit.to_frame()["start"].sort_values()
    assert_allclose(model.fit(rows, prior=shuffled).model.table("A"), [0.65, 0.35])
    with pytest.raises(InputError, match="prior of 'A' is missing the entry for A=yes"):
        model.fit(rows, prior={"A": pd.Series({"no": 1})})


def test_explanations_keep_the_index_and_the_kind_of_frame(monkeypatch):
    monkeypatch.setattr(assignments, "BATCH_ROWS", 2)
    columns = {"Fever": ["high", "none", "mild"]}
    frame = pd.DataFrame(columns, pd.Index(["c", "a", "b"], name="who"))
    chunks = [chunk.to_frame() for chunk in clinic().mpe_chunks(frame)]
    explained, inferred = clinic().mpe_many(frame), clinic().infer_many(frame)
    from_series = clinic().mpe_many(dict(frame))
    frame.index = [0, 1, 2]  # a later change to the frame is none to the results
    for result in (explained.to_frame(), pd.concat(chunks), from_series.to_frame()):
        assert result["Flu"].to_dict() == {"c": "yes", "a": "no", "b": "no"}
        assert result.index.name == "who"
    assert inferred.to_frame().loc["c", "Flu=yes"] == pytest.approx(1)
    for make in (pl.DataFrame, pa.table):
        assert type(clinic().mpe_many(make(columns)).to_frame()) is type(make(columns))


def test_series_that_do_not_line_up_are_refused():
    flu = pd.Series({"ann": "yes", "bo": "no"})
    with pytest.raises(InputError, match="different indexes"):
        clinic().infer_many({"Flu": flu, "Home": flu[::-1]})


@pytest.mark.parametrize(
    "rows",
    [
        [{"Fever": "high"}, {"Fevre": "mild"}],
        [{"Fevr": "high"}, {"Fever": "mild"}],
        [{"Flu": "no"}] * 3000 + [{"Flu": "no", "Fvr": "mild"}],
        {"Fever": ["high", None], "Fevr": [None, "mild"]},
        {"Flu": ["no"] * 3001, "Fvr": [None] * 3000 + ["mild"]},
        pd.DataFrame({"Flu": "no", "Fvr": [None] * 3000 + ["mild"]}),
    ],
)
def test_a_misspelt_key_is_refused_in_any_row(rows):
    for method in (clinic().infer_many, clinic().mpe_many):
        with pytest.raises(InputError, match="did you mean 'Fever'"):
            method(rows)


def test_a_queried_key_that_some_dicts_misspell_is_refused():
    with pytest.raises(InputError, match="did you mean 'Fever'"):
        clinic().infer_many([{"Fever": "high"}, {"Fevre": "mild"}], "Fever")


def test_a_misspelt_column_of_a_file_may_start_late(tmp_path):
    (tmp_path / "t.csv").write_text("Flu,Fvr\n" + "no,NA\n" * 3000 + "no,mild\n")
    with pytest.raises(InputError, match="did you mean 'Fever'"):
        clinic().infer_many(tmp_path / "t.csv")


def test_a_key_beside_its_lookalike_is_another_column():
    rows = [{"Flu": "yes", "Flu2": "no"}, {"Flu2": "no", "id": 4}]
    assert_allclose(clinic().infer_many(rows)["Flu"][:, 0], [1, 0.2])


def test_a_misspelt_column_is_found_among_many_like_names():
    network = netpoly.Network()
    for digits in itertools.permutations("12345"):
        network.add("Probe" + "".join(digits), ["on", "off"], [0.5, 0.5])
    with pytest.raises(netpoly.InputError, match="did you mean 'Probe53142'"):
        network.infer_many({"Probe12345": ["on"], "Prob53142": ["7"]})


def test_a_queried_variable_needs_no_column(tmp_path):
    frame = pd.DataFrame({"Fever": ["high"], "Flu_true": ["no"]})
    assert clinic().infer_many(frame, iter(["Flu"]))["Flu"][0, 0] == pytest.approx(1)
    assert clinic().mpe_many(frame, "Flu")["Flu"].tolist() == ["yes"]
    with pytest.raises(InputError, match="did you mean 'Flu'"):
        clinic().infer_many(frame, "Home")
    clinic().save(tmp_path / "m.bif")
    frame.to_csv(tmp_path / "t.csv")
    for command, query in (("infer", "Flu=yes"), ("mpe", "Flu")):
        result = run(command, tmp_path / "m.bif", "--data", tmp_path / "t.csv", "-q", query)
        assert result.exit_code == 0
    program = netpoly.Program(PROGRAM)
    assert program.infer_many([{"edge(a,c)": 1, "paths": 1}])["path(a,c)"][0, 0] == pytest.approx(1)
    with pytest.raises(InputError, match="did you mean 'path"):
        program.infer_many([{"edge(a,c)": 1, "pth(a,b)": 1}])


def test_rows_that_bear_on_no_choice_have_the_empty_explanation():
    assert netpoly.Program("0.3::a.").mpe_many([{}]).log_probability.tolist() == [0]
