"""The classifier, as scikit-learn uses it."""

import doctest

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("sklearn")

from sklearn import datasets
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.utils.estimator_checks import parametrize_with_checks

from netpoly.sklearn import Classifier, classifier


@parametrize_with_checks([Classifier()])
def test_the_estimator_checks_pass(estimator, check):
    check(estimator)


def test_the_example_runs():
    assert not doctest.testmod(classifier).failed


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["wine", "breast_cancer", "digits"])
def test_it_is_no_worse_than_binned_naive_bayes(name):
    data, split = (
        getattr(datasets, f"load_{name}")(return_X_y=True),
        StratifiedKFold(3, shuffle=True, random_state=0),
    )
    plain = make_pipeline(KBinsDiscretizer(5, encode="ordinal"), CategoricalNB(min_categories=5))
    ours, theirs = (cross_val_score(c, *data, cv=split).mean() for c in (Classifier(), plain))
    assert ours >= theirs


def test_frames_may_mix_numbers_categories_and_gaps():
    rng = np.random.default_rng(0)
    size, colour = rng.uniform(0, 90, 300), rng.choice(["red", "blue"], 300)
    labels = np.where(size > 60, "NA", np.where(colour == "red", "a", "A"))
    frame = pd.DataFrame({"size": size, "class": colour, "kind": pd.Categorical(colour)})
    frame.loc[::10, "size"] = np.nan
    fitted = Classifier().fit(frame, labels)
    new = pd.DataFrame({"size": [1, 0, 80, None], "class": ["red", "green", None, "blue"]})
    new["kind"] = pd.Categorical([None, "blue", "pink", "blue"])
    assert fitted.predict(new).tolist() == ["a", "A", "NA", "A"]
    assert fitted.predict(new[:2]).tolist() == ["a", "A"]
    with pytest.raises(ValueError, match="unknown structure"):
        Classifier("forest").fit(frame, labels)


def ages(rows=200):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"Age": rng.uniform(18, 80, rows), "Site": rng.choice(["a", "b"], rows)})
    return frame, frame.Age > 50


def test_options_may_name_a_feature_that_is_constant_in_these_rows():
    frame, old = ages()
    stated = Classifier(bins={"Flag": 3}, require="flag->class", forbid="Flag->Age")
    found = stated.fit(frame.assign(Flag=0), old).predict_proba(frame.assign(Flag=1))
    assert found == pytest.approx(Classifier().fit(frame, old).predict_proba(frame))
    with pytest.raises(ValueError, match="no column 'flag'"):
        stated.fit(frame, old)


@pytest.mark.parametrize("cells", [[1.0, np.nan], ["1", None], ["1", "refused"]])
def test_a_number_is_no_index_and_a_gap_is_summed_out_however_they_are_typed(cells):
    fitted = Classifier().fit(ages()[0][["Age"]], ages()[1])
    expected = [
        fitted.model_.infer("class", given)["class"]["True"] for given in ({"Age": 1.5}, {})
    ]
    assert fitted.predict_proba(pd.DataFrame({"Age": cells}))[:, 1] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["leaf\ncolour", "cafe\u0301", "", "other "])
def test_a_feature_whose_name_is_tidied_still_counts(name):
    features, labels = (
        pd.DataFrame({name: ["brown", "green"] * 10, "other": 1}),
        ["ill", "well"] * 10,
    )
    assert Classifier().fit(features, labels).predict(features).tolist() == labels
