"""What people try first, on data as it comes. The oracle is a plain scikit-learn loop."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fastresample as fr

N_PATIENTS, N_ROWS = 50, 150
FEATURES = ["age", "marker", "ward"]


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    patient = rng.permutation(np.arange(N_ROWS) % N_PATIENTS)
    risk = rng.normal(size=N_PATIENTS)[patient]
    columns = {
        "patient": [f"P{number}" for number in patient],
        "age": np.round(60 + 8 * risk).astype(int),
        "marker": np.where(rng.random(N_ROWS) < 0.2, np.nan, risk + rng.normal(size=N_ROWS)),
        "ward": rng.choice(["north", "süd", "day clinic", None], N_ROWS),
        "outcome": np.where(risk + rng.normal(size=N_ROWS) > 0.3, "relapse", "well"),
        "weight": rng.uniform(0.5, 3, N_PATIENTS)[patient],
    }
    # As after a concat: the index repeats, and is out of order.
    return pd.DataFrame(columns, index=rng.integers(40, size=N_ROWS))


def logit(unknown="ignore"):
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age", "marker"]),
        (OneHotEncoder(handle_unknown=unknown), ["ward"]),
    )
    return make_pipeline(columns, LogisticRegression(tol=1e-10, max_iter=1000))


def plain_scores(model, X, y, splits, weights=None, weight_keyword="sample_weight"):
    """By metric, one score per split. The positive label, "relapse", is the first class."""
    scores = {"recall": [], "roc_auc": [], "brier": []}
    for train, test in splits:
        options = {} if weights is None else {weight_keyword: weights[train]}
        fitted = clone(model).fit(X.iloc[train], y.iloc[train], **options)
        truth, rows = y.iloc[test] == "relapse", X.iloc[test]
        labels, risks = fitted.predict(rows) == "relapse", fitted.predict_proba(rows)[:, 0]
        weighted = {"sample_weight": None if weights is None else weights[test]}
        scores["recall"].append(metrics.recall_score(truth, labels, **weighted))
        scores["roc_auc"].append(metrics.roc_auc_score(truth, risks, **weighted))
        scores["brier"].append(metrics.brier_score_loss(truth, risks, **weighted))
    return scores


def assert_same_scores(model, X, y, cv, expected, **options):
    result = fr.evaluate(model, X, y, cv=cv, scoring=list(expected), pos_label="relapse", **options)
    for metric, scores in expected.items():
        assert result.scores(metric) == pytest.approx(scores, abs=1e-6)
    assert list(result.classes) == ["relapse", "well"]
    return result


def as_polars(frame):
    cells = frame.astype(object).where(frame.notna(), None)
    return pl.DataFrame(cells.to_dict("list"))


def with_categories(frame):
    return frame.astype({"ward": "category", "outcome": "category"})


def with_nullable_types(frame):
    return frame.astype({"age": "Int64", "marker": "Float64", "outcome": "string"})


@pytest.mark.parametrize("convert", [pd.DataFrame, with_categories, with_nullable_types, as_polars])
def test_a_messy_frame_goes_through_a_column_transformer(visits, convert):
    cv = fr.KFold(3, stratify=True, random_state=0)
    X, y = visits[FEATURES], visits["outcome"]
    expected = plain_scores(logit(), X, y, cv.split(X, y))
    frame = convert(visits)
    assert_same_scores(logit(), frame[FEATURES], frame["outcome"], cv, expected)


def test_first_mistakes_are_explained(visits):
    X, y = visits[FEATURES], visits["outcome"]
    with pytest.raises(ValueError, match=r"'relapse'.*pos_label"):
        fr.evaluate(logit(), X, y, scoring="recall")
    with pytest.raises(ValueError, match="missing"):
        fr.evaluate(logit(), X, y.mask(np.arange(N_ROWS) == 7))
    with pytest.raises(ValueError, match="could not convert string to float"):
        fr.evaluate(LogisticRegression(), X, y)
    with pytest.raises(ValueError, match="NaN"):
        fr.evaluate(LogisticRegression(), X[["age", "marker"]], y)


def test_a_category_seen_once_fails_only_its_own_split(visits):
    visits.iloc[0, visits.columns.get_loc("ward")] = "annex"
    with pytest.warns(fr.errors.FitFailedWarning, match="annex"):
        result = fr.evaluate(
            logit(unknown="error"), visits[FEATURES], visits["outcome"], cv=3, random_state=0
        )
    assert np.isnan(result.scores()).sum() == 1


def test_lightgbm_gets_its_categories_missing_values_and_weights(visits):
    lightgbm = pytest.importorskip("lightgbm")
    model = lightgbm.LGBMClassifier(
        n_estimators=10, min_child_samples=5, n_jobs=1, verbose=-1, random_state=0
    )
    X, y, weights = with_categories(visits)[FEATURES], visits["outcome"], visits["weight"]
    cv = fr.KFold(3, stratify=True, random_state=0)
    expected = plain_scores(model, X, y, cv.split(X, y), weights.to_numpy())
    assert_same_scores(model, X, y, cv, expected, sample_weight=weights)


def test_an_unseeded_lightgbm_is_replayed_by_the_seed_of_the_run(visits):
    lightgbm = pytest.importorskip("lightgbm")
    model = lightgbm.LGBMRegressor(
        n_estimators=5, subsample=0.6, subsample_freq=1, min_child_samples=5, n_jobs=1, verbose=-1
    )
    X, y = visits[["marker", "weight"]], visits["age"]
    cv = fr.KFold(3, random_state=0)
    first, again, other = (
        fr.evaluate(model, X, y, cv=cv, random_state=seed).scores().tolist() for seed in (1, 1, 2)
    )
    assert first == again != other


def test_grouped_patients_with_weights(visits):
    X, y, patients, weights = (visits[key] for key in (FEATURES, "outcome", "patient", "weight"))
    cv = fr.KFold(3, n_repeats=2, stratify=True, random_state=0)
    splits = list(cv.split(X, y, patients))
    for train, test in splits:
        assert set(patients.iloc[train]).isdisjoint(patients.iloc[test])
    keyword = "logisticregression__sample_weight"
    expected = plain_scores(logit(), X, y, splits, weights.to_numpy(), keyword)
    result = assert_same_scores(logit(), X, y, cv, expected, groups=patients, sample_weight=weights)
    interval = result.interval("brier")
    assert interval.low < np.mean(expected["brier"]) < interval.high
