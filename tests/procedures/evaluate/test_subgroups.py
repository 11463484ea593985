"""Subgroups against scikit-learn's metrics on their rows, and against theory."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics as skm
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

import fastresample as fr
from fastresample.errors import FitFailedWarning, ResamplingWarning, UndefinedScoreWarning
from tests.procedures.bootstrap.test_bootstrap_validate import Mean, regression

X, VALUES = regression(150)
Y = (VALUES > 0).astype(int)
SITES = np.array(["north", "east", "south"])[np.arange(150) % 3]
CV = fr.KFold(5, n_repeats=2, random_state=0)
KEPT = {"keep": "predictions", "random_state": 0}


@pytest.fixture(scope="module")
def result():
    models = {"bayes": GaussianNB(), "smooth": GaussianNB(var_smoothing=1)}
    return fr.evaluate(models, X, Y, cv=CV, scoring=["roc_auc", "brier", "accuracy"], **KEPT)


def rows_of(subgroups):
    return {
        label: np.unique(each.predictions(model="bayes").row).tolist()
        for label, each in subgroups.items()
    }


def test_scores_are_those_of_the_rows_in_each_repeat(result):
    splits, subgroups = list(CV.split(X)), result.subgroups(SITES)
    assert list(subgroups) == ["east", "north", "south"]
    risks = [
        cross_val_predict(GaussianNB(), X, Y, cv=own, method="predict_proba")[:, 1]
        for own in (splits[:5], splits[5:])
    ]
    for site, each in subgroups.items():
        rows = np.flatnonzero(site == SITES)
        for name, score in (("roc_auc", skm.roc_auc_score), ("brier", skm.brier_score_loss)):
            expected = [score(Y[rows], own[rows]) for own in risks]
            assert_allclose(each.scores(name, model="bayes"), expected)
            found = each.interval(name, model="bayes")
            assert found.low < found.estimate == pytest.approx(np.mean(expected)) != found.high
        held_out = each.predictions(model="bayes")
        assert_array_equal(np.unique(held_out.row), rows)
        assert_array_equal(held_out.y_true, Y[held_out.row])
        assert f"Subgroup {site} (50 of 150 rows)" in str(each)
    matrices = [each.confusion_matrix(model="bayes") for each in subgroups.values()]
    assert_array_equal(sum(matrices), result.confusion_matrix(model="bayes"))


@given(st.integers(0, 10**6), st.integers(1, 12))
def test_weighted_losses_of_subgroups_add_up_to_the_whole(seed, n_labels):
    rng = np.random.default_rng(seed)
    labels, weights = rng.integers(n_labels, size=150), rng.random(150)
    options = {"scoring": "mse", "pooled": True, "score_weight": weights}
    whole = fr.evaluate(Ridge(), X, VALUES, cv=CV, engine="fast", **options, **KEPT)
    parts = whole.subgroups(labels).items()
    total = sum(weights[labels == label].sum() * each.estimate() for label, each in parts)
    assert total / weights.sum() == pytest.approx(whole.estimate())


@pytest.mark.parametrize("copies", [1, 4])
def test_the_width_is_that_of_a_mean_of_independent_rows_or_groups(copies):
    y = np.random.default_rng(0).normal(size=800)
    groups = np.arange(800).repeat(copies)
    whole = fr.evaluate(
        DummyRegressor(strategy="constant", constant=0), y[groups, None], y[groups], cv=CV,
        groups=groups if copies > 1 else None, scoring="mae", **KEPT,
    )  # fmt: skip
    found = whole.subgroups(groups < 200)[True].interval()
    error = np.sqrt(1.3 * np.abs(y[:200]).var() / 200)
    assert found.high - found.low == pytest.approx(3.92 * error, rel=0.1)


def test_comparisons_are_paired(result):
    north = result.subgroups(SITES)["north"]
    found, own = north.compare("bayes", "smooth", metric="roc_auc"), north.summary().loc[0]
    assert found.difference == pytest.approx(
        own.estimate - north.estimate("roc_auc", model="smooth")
    )
    assert 0 < found.high - found.low < (own.high - own.low) / 2
    assert north.compare("bayes", "bayes", metric="brier").pvalue == 1
    with pytest.raises(ValueError, match="does not serve a subgroup"):
        north.interval("brier", model="bayes", method="corrected_t")


def test_a_small_subgroup_says_so_and_costs_the_others_nothing(result):
    labels = SITES.copy()
    labels[np.flatnonzero((Y == 1) & (SITES == "east"))[:3]] = "tiny"
    with pytest.warns(UndefinedScoreWarning, match=r"tiny has no roc_auc \(it has 3 rows of one"):
        subgroups = result.subgroups(labels)
    tiny = subgroups["tiny"]
    assert np.isnan(tiny.estimate("roc_auc", model="bayes"))
    assert np.isfinite(tiny.estimate("brier", model="bayes"))
    assert "too small for roc_auc" in str(tiny)
    with pytest.raises(ValueError, match="too small for roc_auc"):
        tiny.interval("roc_auc", model="bayes")
    assert subgroups["north"].summary().equals(result.subgroups(SITES)["north"].summary())


def test_a_metric_that_raises_on_one_subgroup_spares_the_rest():
    def picky(y, predicted):
        return np.abs(y - predicted)[9]

    scoring = ["mse", fr.metrics.make_metric(picky, needs="values")]
    whole = fr.evaluate(Ridge(), X, VALUES, cv=3, scoring=scoring, on_error="raise", **KEPT)
    with pytest.warns(FitFailedWarning, match="raised in the subgroups 'True'"):
        subgroups = whole.subgroups(np.arange(150) < 5)
    assert np.isfinite(
        [subgroups[True].estimate("mse"), subgroups[False].interval("picky").low]
    ).all()


@pytest.mark.parametrize(
    "form",
    [
        list,
        lambda sites: pd.Series(sites, index=np.arange(150)[::-1]),
        lambda sites: pd.Series(sites, index=["same"] * 150, dtype="string"),
        lambda sites: pd.Categorical(sites, ["east", "unused", "north", "south"]),
        lambda sites: pd.DataFrame({"site": sites}),
        lambda sites: sites[:, None],
        pl.Series,
        lambda sites: pl.Series(sites).cast(pl.Categorical),
        lambda sites: pl.DataFrame({"site": sites}),
    ],
)
def test_every_form_of_labels(result, form):
    expected = [(site, np.flatnonzero(site == SITES).tolist()) for site in sorted(set(SITES))]
    assert list(rows_of(result.subgroups(form(SITES))).items()) == expected


def test_bands_and_categories_keep_their_labels_and_order(result):
    bands = pd.cut(pd.Series(X[:, 2]), [-9, 0, 9])
    assert (
        rows_of(result.subgroups(bands))[pd.Interval(0, 9)] == np.flatnonzero(X[:, 2] > 0).tolist()
    )
    order = ["south", "east", "north"]
    for labels in (pd.Categorical(SITES, order), pl.Series(SITES).cast(pl.Enum(order))):
        assert list(result.subgroups(labels)) == order
    days = np.datetime64("2020-01-01", "ns") + (np.arange(150) % 2).astype("m8[D]")
    assert list(result.subgroups(days)) == list(days[:2])


@pytest.mark.parametrize(
    "labels",
    [
        [None, *[1] * 149],
        np.r_[np.nan, np.ones(149)],
        np.ma.masked_equal(np.arange(150).clip(0, 1), 0),
        pd.Series([None, *[1] * 149], dtype="Int64"),
        pd.Categorical([None, *[1] * 149]),
        pl.Series([None, *[1] * 149]),
    ],
)
def test_rows_without_a_label_are_left_out_with_a_warning(result, labels):
    with pytest.warns(ResamplingWarning, match="missing for 1 of 150 rows"):
        assert rows_of(result.subgroups(labels)) == {1: list(range(1, 150))}


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (SITES[1:], "149 rows but the data has 150"),
        (X[:, 0], "cut a measurement into bands"),
        (X, r"shape \(150, 3\)"),
        (X.tolist(), "one label per row"),
        ("site", "is not an array"),
        ([None] * 150, "missing for every row"),
    ],
)
def test_bad_labels(result, labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        result.subgroups(labels)


@pytest.mark.parametrize(
    ("cv", "method"),
    [
        (fr.Holdout(0.5), "bca"),
        (fr.Holdout(n_repeats=8), "adjusted_t"),
        (fr.LeaveOneOut(), "adjusted_t"),
        (fr.RollingOrigin(4), "hac"),
        (fr.Bootstrap(4), None),
    ],
)
def test_every_design(cv, method):
    whole = fr.evaluate(Ridge(), X, VALUES, cv=cv, scoring="rmse", **KEPT)
    east, held_out = whole.subgroups(SITES)["east"], whole.predictions().to_frame("pandas")
    own = held_out[SITES[held_out.row] == "east"]
    repeats = own.split // (whole.n_splits // whole.n_repeats)
    assert_allclose(east.scores(), ((own.y_true - own.y_pred) ** 2).groupby(repeats).mean() ** 0.5)
    assert east.summary("polars")["method"][0] == method


def test_rows_that_no_split_tests():
    whole = fr.evaluate(Ridge(), X, VALUES, cv=fr.RollingOrigin(4), **KEPT)
    with pytest.warns(UndefinedScoreWarning, match="no split tests its 10 rows"):
        assert "too small for rmse" in str(whole.subgroups(np.arange(150) < 10)[True])


def test_sites_that_were_left_out_are_judged_by_their_rows():
    options = {"cv": fr.LeaveOneOut(), "groups": SITES, "pooled": False, **KEPT}
    with pytest.warns(FitFailedWarning):
        whole = fr.evaluate(Mean(X[0, 0]), X, VALUES, **options)
    subgroups = whole.subgroups(SITES)
    assert_allclose([each.estimate() for each in subgroups.values()], whole.scores())
    assert subgroups["east"].interval().low < whole.scores()[0] < subgroups["east"].interval().high
    assert "failed" in str(subgroups["north"])
    assert "failed" not in str(subgroups["east"])


def test_a_subgroup_saves_rescores_and_divides_again(result, tmp_path):
    north = result.subgroups(SITES)["north"]
    north.save(tmp_path / "north")
    result.save(tmp_path / "whole")
    loaded = fr.load(tmp_path / "north")
    assert str(loaded) == str(north) == str(fr.load(tmp_path / "whole").subgroups(SITES)["north"])
    expected = result.rescore("log_loss").subgroups(SITES)["north"]
    assert loaded.rescore("log_loss").summary().equals(expected.summary())
    again = loaded.subgroups(np.arange(150) < 75)[True]
    direct = result.subgroups((SITES == "north") & (np.arange(150) < 75))[True]
    assert again.summary().equals(direct.summary())


def test_what_kept_predictions_cannot_give():
    with pytest.raises(ValueError, match="keep='predictions'"):
        fr.evaluate(Ridge(), X, VALUES, cv=2).subgroups(SITES)
    scoring = {"own": lambda model, X, y: model.score(X, y), "mse": "mse"}
    whole = fr.evaluate(Ridge(), X, VALUES, cv=2, scoring=scoring, **KEPT)
    with pytest.warns(ResamplingWarning, match="Subgroups have no 'own'"):
        assert whole.subgroups(SITES)["east"].summary()["metric"].tolist() == ["mse"]


def test_times_are_left_out_with_their_own_cause(tmp_path):
    timed = fr.evaluate(Ridge(), X, VALUES, cv=CV, scoring=["fit_time", "mse"], **KEPT)
    plain = fr.evaluate(Ridge(), X, VALUES, cv=CV, scoring="mse", **KEPT).subgroups(SITES)
    timed.save(tmp_path / "timed")
    for whole in (timed, fr.load(tmp_path / "timed")):
        with pytest.warns(ResamplingWarning, match="no 'fit_time': a time belongs[^.]*.$"):
            assert_allclose(whole.subgroups(SITES)["east"].scores(), plain["east"].scores())
    with pytest.raises(ValueError, match=r"a time belongs .* Call rescore first"):
        fr.evaluate(Ridge(), X, VALUES, cv=2, scoring="predict_time", **KEPT).subgroups(SITES)
