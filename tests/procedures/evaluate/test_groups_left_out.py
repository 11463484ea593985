"""Leaving one group out names the groups, and advice keeps to the question asked."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as sk
from sklearn.linear_model import Ridge
from sklearn.metrics import accuracy_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import fastresample as fr
from fastresample.errors import FitFailedWarning, ResamplingWarning, UndefinedScoreWarning

SITES = np.repeat(["west", "<east>", "north", "south"], [10, 10, 30, 10])
X = np.random.default_rng(0).normal(size=(60, 2))
Y = np.where(SITES == "south", 0, np.arange(60) % 2)
BY_SITE = {"cv": fr.LeaveOneOut(), "groups": SITES, "pooled": False}


@pytest.mark.parametrize("backend", ["pandas", "polars"])
@pytest.mark.parametrize("cv", [fr.LeaveOneOut(), sk.LeaveOneGroupOut()])
@pytest.mark.parametrize("groups", [SITES, pd.Series(SITES, dtype="category")])
def test_scores_carry_their_sites(backend, cv, groups, tmp_path):
    expected = {
        site: accuracy_score(Y[own], GaussianNB().fit(X[~own], Y[~own]).predict(X[own]))
        for site in np.unique(SITES).tolist()
        for own in [site == SITES]
    }
    result = fr.evaluate(GaussianNB(), X, Y, cv=cv, groups=groups, pooled=False)
    result.save(tmp_path / "saved")
    pooled = fr.evaluate(GaussianNB(), X, Y, cv=cv, groups=groups)
    assert "group" not in pooled.to_frame(backend).columns
    suite = fr.benchmark(GaussianNB(), {"a": (X, Y, groups)}, cv=cv, pooled=False)
    rescored = pooled.rescore("accuracy", pooled=False)
    for each in (result, fr.load(tmp_path / "saved"), rescored, suite["a"]):
        frame = each.to_frame(backend)
        assert dict(zip(frame["group"], frame["score"], strict=True)) == pytest.approx(expected)
        assert f"north: {expected['north']:.4f}" in " ".join(str(each).split())
    assert "&lt;east&gt;" in result._repr_html_()


def test_an_undefined_score_names_its_site():
    with pytest.warns(UndefinedScoreWarning, match="no score for 'south'") as caught:
        fr.evaluate(GaussianNB(), X, Y, scoring="roc_auc", **BY_SITE)
    assert "stratified" not in str(caught[0].message)
    with pytest.warns(ResamplingWarning, match="each group on its own") as caught:
        fr.evaluate(GaussianNB(), X, Y, scoring="roc_auc", cv=fr.LeaveOneOut(), groups=SITES)
    assert "stratified" not in str(caught[0].message)


def test_a_failure_names_its_site():
    with pytest.warns(FitFailedWarning, match=r"split 1 \(group north\)"):
        fr.evaluate(KNeighborsClassifier(35), X, Y, engine="generic", **BY_SITE)


def test_a_pooled_metric_that_fails_names_no_site():
    broken = fr.metrics.make_metric(lambda y, p: 1 / 0, name="broken")
    with pytest.warns(FitFailedWarning, match="on split 0, raised ZeroDivisionError"):
        fr.evaluate(Ridge(), X, Y, cv=fr.LeaveOneOut(), groups=SITES, scoring=["mae", broken])


@pytest.mark.parametrize("unit", ["M", "s", "ns"])
def test_groups_can_be_dates(unit):
    months = np.unique(SITES, return_inverse=True)[1].astype("M8[M]").astype(f"M8[{unit}]")
    with pytest.warns(UndefinedScoreWarning, match="no score for '1970-03(-01)?'"):
        result = fr.evaluate(GaussianNB(), X, Y, scoring="roc_auc", **BY_SITE | {"groups": months})
    for backend in ("pandas", "polars"):
        assert (result.to_frame(backend)["group"].to_numpy() == np.unique(months)).all()


def test_searches_give_the_same_advice():
    options = {"cv": fr.LeaveOneOut(), "scoring": "roc_auc", "pooled": False}
    grid = fr.GridSearch(GaussianNB(), {"var_smoothing": [0.1, 1]}, **options)
    for search in (grid, fr.StepwiseSearch(GaussianNB(), **options)):
        with pytest.warns(UndefinedScoreWarning, match="A metric that every group can have"):
            search.fit(X, Y, groups=SITES)


@pytest.mark.parametrize(
    ("model", "cv", "scoring", "advice"),
    [
        (GaussianNB(), fr.RollingOrigin(5), "roc_auc", "Larger test sets"),
        (GaussianNB(), fr.KFold(6, shuffle=False), "roc_auc", "Larger or stratified"),
        (GaussianNB(), fr.LeaveOneOut(), "roc_auc", "pooled=True scores all rows"),
        (Ridge(), fr.KFold(40), "r2", "Larger test sets"),
    ],
)
def test_advice_suits_the_design(model, cv, scoring, advice):
    with pytest.warns(UndefinedScoreWarning, match=advice):
        fr.evaluate(model, X, Y, cv=cv, scoring=scoring, pooled=False)
