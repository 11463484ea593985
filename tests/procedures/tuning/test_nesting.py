import pickle
from typing import ClassVar

import numpy as np
import pytest
import sklearn
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import BaggingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

import fastresample as fr
from fastresample._core._task import make_task
from fastresample.errors import FitFailedWarning, ResamplingWarning
from fastresample.procedures._setup import prepare_model
from fastresample.reducers._choices import ChoiceLog
from fastresample.splitters._resolve import make_plan

pytestmark = pytest.mark.paths

ALPHAS = {"alpha": [0.1, 3, 10, 30]}
NEIGHBOURS = {"n_neighbors": [1, 7, 15]}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(48, 5))
Y = X[:, 0] + 1.5 * RNG.normal(size=48)
LABELS = np.where(Y > 0, "yes", "no")
GROUPS, WEIGHTS = np.arange(48) // 3, RNG.uniform(0.1, 2, 48)


def fast_and_generic(search, y, **options):
    options = {"cv": 3, "random_state": 0, "train_scores": True, **options}
    fast, real = (fr.evaluate(search, X, y, engine=e, **options) for e in ("auto", "generic"))
    assert fast.choices() == real.choices()
    for on in ("test", "train"):
        np.testing.assert_allclose(fast.scores(on=on), real.scores(on=on), 1e-8)
    return fast.engines[type(search).__name__]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"groups": GROUPS, "sample_weight": WEIGHTS, "score_weight": WEIGHTS[::-1]},
        {"cv": fr.Bootstrap(3), "scoring": "gaussian_deviance"},
        {"cv": sk.ShuffleSplit(3, test_size=0.3)},
    ],
)
@pytest.mark.parametrize(
    "search",
    [
        fr.GridSearch(Ridge(), ALPHAS),
        fr.GridSearch(Ridge(), ALPHAS, cv=fr.LeaveOneOut(), rule="one_se"),
        fr.GridSearch(Ridge(), ALPHAS, cv=fr.Holdout(), scoring="mae", random_state=1),
        fr.StepwiseSearch(Ridge(), cv=fr.KFold(3, n_repeats=2)),
        fr.StepwiseSearch(LinearRegression(), criterion="aic", direction="backward"),
    ],
)
def test_the_fast_path_does_what_the_search_itself_does(search, options):
    engine = fast_and_generic(search, Y, **options)
    assert (engine.kind, engine.n_fallbacks) == ("exact", 0)


@pytest.mark.parametrize("cv", [3, fr.Bootstrap(3)])
def test_classifiers_likewise(cv):
    grid = fr.GridSearch(KNeighborsClassifier(), NEIGHBOURS, scoring="recall")
    stepwise = fr.StepwiseSearch(KNeighborsClassifier(), n_features_to_select=2)
    for search in (grid, stepwise):
        assert fast_and_generic(search, LABELS, cv=cv, pos_label="no").kind == "exact"


@pytest.mark.parametrize(
    ("search", "y"),
    [
        (sk.GridSearchCV(Ridge(), ALPHAS, cv=3), Y),
        (sk.GridSearchCV(KNeighborsClassifier(), NEIGHBOURS, cv=3), LABELS),
        (
            sk.GridSearchCV(
                Ridge(), ALPHAS, cv=2, scoring=["r2", "neg_max_error"], refit="neg_max_error"
            ),
            Y,
        ),
    ],
)
def test_scikit_learns_search_takes_the_same_path(search, y):
    cv, scoring = sk.KFold(3), "r2" if y is Y else "accuracy"
    ours = fr.evaluate(search, X, y, cv=cv, scoring=scoring)
    theirs = sk.cross_validate(search, X, y, cv=cv, scoring=scoring, return_estimator=True)
    assert ours.engines["GridSearchCV"].kind == "exact"
    assert ours.choices() == [fitted.best_params_ for fitted in theirs["estimator"]]
    np.testing.assert_allclose(ours.scores(), theirs["test_score"], 1e-8)


@pytest.mark.parametrize(
    ("model", "grid"),
    [(Ridge(), ALPHAS), (make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 10, 30]})],
)
def test_scikit_learns_search_gets_groups_and_weights(model, grid):
    search = sk.GridSearchCV(model, grid, cv=sk.GroupKFold(2, shuffle=True))
    engine = fast_and_generic(search, Y, groups=GROUPS, sample_weight=WEIGHTS)
    assert (engine.kind, engine.n_fallbacks) == ("exact", 0)


def test_no_estimator_is_fitted_per_split(monkeypatch):
    fit, calls = Ridge.fit, []
    monkeypatch.setattr(Ridge, "fit", lambda *data: calls.append(1) or fit(*data))
    for search in (fr.GridSearch(Ridge(), ALPHAS), sk.GridSearchCV(Ridge(), ALPHAS)):
        fr.evaluate(search, X, Y)
        fr.error_interval(search, X, Y, scoring="mse", method="corrected_t")
    fr.bootstrap_validate(fr.StepwiseSearch(Ridge()), X, Y, cv=fr.Bootstrap(5))
    assert len(calls) == 5


class Spy(RegressorMixin, BaseEstimator):
    """The first column of X tells it each row's group and weight."""

    seen: ClassVar[list] = []

    def __init__(self, alpha=0):
        self.alpha = alpha

    def fit(self, X, y, sample_weight=None):
        self.units_, self.is_weighted_ = X[:, 0], np.array_equal(sample_weight, X[:, 0])
        return self

    def predict(self, X):
        self.seen.append((np.isin(X[:, 0], self.units_).any(), self.is_weighted_))
        return np.zeros(len(X))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("is_grouped", [True, False])
@pytest.mark.parametrize(
    "model",
    [
        fr.GridSearch(Spy(), {"alpha": [0]}, cv=2),
        make_pipeline(FunctionTransformer(), fr.GridSearch(Spy(), {"alpha": [0]}, cv=2)),
        make_pipeline(fr.StepwiseSearch(Spy(), cv=2), Spy()),
        fr.GridSearch(
            make_pipeline(fr.StepwiseSearch(Spy(), cv=2), Spy()), {"spy__alpha": [0]}, cv=2
        ),
        make_pipeline(
            FunctionTransformer(), sk.GridSearchCV(Spy(), {"alpha": [0]}, cv=sk.GroupKFold(2))
        ),
    ],
)
def test_groups_copies_and_weights_reach_generic_inner_splits(model, is_grouped, routing):
    units = 1.0 + (GROUPS if is_grouped else np.arange(48))
    options = {"cv": 2, "groups": units} if is_grouped else {"cv": fr.Bootstrap(2)}
    Spy.seen.clear()
    with sklearn.config_context(enable_metadata_routing=routing):
        weights = None if routing else units
        fr.evaluate(model, units[:, None], Y, sample_weight=weights, on_error="raise", **options)
    assert len(Spy.seen) >= 6
    assert set(Spy.seen) == {(False, not routing)}


@pytest.mark.parametrize("options", [{"cv": 2, "groups": GROUPS}, {"cv": fr.Bootstrap(2)}])
@pytest.mark.parametrize(
    "model",
    [
        sk.GridSearchCV(Ridge(), ALPHAS, cv=2),
        make_pipeline(StandardScaler(), RidgeCV()),
        BaggingRegressor(fr.GridSearch(Ridge(), ALPHAS), n_estimators=1),
        sk.GridSearchCV(make_pipeline(Ridge()), {"ridge": [RidgeCV()]}, cv=sk.GroupKFold(2)),
        sk.RandomizedSearchCV(
            make_pipeline(Ridge()),
            [{"ridge": [make_pipeline(StandardScaler(), RidgeCV())]}],
            n_iter=1,
            cv=sk.GroupKFold(2),
        ),
        fr.GridSearch(make_pipeline(Ridge()), {"ridge": [Ridge(), RidgeCV()]}, cv=sk.GroupKFold(2)),
    ],
)
def test_a_leak_is_warned_of(model, options):
    with pytest.warns(ResamplingWarning, match="on both sides"):
        fr.evaluate(model, X, Y, random_state=0, **options)


def test_a_grid_of_plain_estimators_is_no_leak():
    grid = {"ridge": [Ridge(), FrozenEstimator(RidgeCV().fit(X, Y))]}
    search = sk.GridSearchCV(make_pipeline(Ridge()), grid, cv=sk.GroupKFold(2))
    result = fr.evaluate(search, X, Y, cv=2, groups=GROUPS, random_state=0)
    assert [set(choice) for choice in result.choices()] == [{"ridge"}] * 2


class OfKind(RegressorMixin, BaseEstimator):
    def __init__(self, kind=None):
        self.kind = kind

    def fit(self, X, y):
        self.model_ = self.kind().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


def test_a_foreign_grid_may_hold_classes():
    search, cv = sk.GridSearchCV(OfKind(), {"kind": [Ridge, LinearRegression]}), sk.KFold(2)
    result = fr.evaluate(search, X, Y, cv=cv, scoring="r2")
    np.testing.assert_allclose(result.scores(), sk.cross_val_score(search, X, Y, cv=cv))


def test_a_leaking_foreign_search_is_reproduced_as_it_is():
    search = sk.GridSearchCV(KNeighborsClassifier(), NEIGHBOURS, cv=sk.KFold(3, shuffle=True))
    with pytest.warns(ResamplingWarning, match="on both sides"):
        assert fast_and_generic(search, LABELS, cv=fr.Bootstrap(3)).kind == "exact"


def test_a_grid_search_inside_a_bootstrap_sees_chance_on_noise():
    noise, y = np.random.default_rng(0).normal(size=(200, 5)), np.arange(200) % 2
    search = fr.GridSearch(KNeighborsClassifier(), NEIGHBOURS)
    result = fr.evaluate(search, noise, y, cv=fr.Bootstrap(8), keep="models", random_state=0)
    assert np.mean([model.best_score_ for model in result.models()]) == pytest.approx(0.5, abs=0.08)
    train, _ = next(fr.Bootstrap(random_state=0).split(noise))
    assert search.set_params(random_state=0).fit(noise[train], y[train]).best_score_ > 0.7


@pytest.mark.parametrize("design", ["rows", "groups", "bootstrap"])
def test_selection_among_a_thousand_noise_columns_gives_chance(design):
    search = fr.StepwiseSearch(Ridge(), n_features_to_select=4, cv=3)
    accuracy = fr.metrics.make_metric(lambda y, p: y == (p > 0.5), better="higher", per_row=True)
    cv, nested, leaked = fr.Bootstrap(3) if design == "bootstrap" else 3, [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        units = np.arange(50) // (2 if design == "groups" else 1)
        noise = rng.normal(size=(50, 1000))[units] + 0.1 * rng.normal(size=(50, 1000))
        y, groups = (units % 2).astype(float), units if design == "groups" else None
        options = {"cv": cv, "groups": groups, "scoring": accuracy, "random_state": seed}
        nested.append(fr.evaluate(search, noise, y, **options).estimate())
        chosen = search.set_params(random_state=0).fit(noise, y, groups=groups).transform(noise)
        leaked.append(fr.evaluate(Ridge(), chosen, y, **options).estimate())
    # With 25 groups an accuracy has a standard deviation of 0.1, and the mean of five 0.045.
    assert np.mean(nested) == pytest.approx(0.5, abs=0.11)
    assert np.mean(leaked) > 0.8


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_win_that_depends_on_where_the_solver_stops_is_that_of_the_real_fits():
    search = fr.GridSearch(
        LogisticRegression(max_iter=3, fit_intercept=False), {"C": [1e-5, 1e3]}, scoring="log_loss"
    )
    engine = fast_and_generic(search, X[:, 0] + 0.3 * Y > 0, scoring="log_loss")
    assert (engine.kind, engine.n_fallbacks) == ("equivalent", 0)


def test_inner_failures_are_those_of_the_search_itself():
    search = fr.GridSearch(KNeighborsClassifier(), {"n_neighbors": [3, 30]})
    with pytest.warns(FitFailedWarning, match="n_neighbors=30"):
        assert fast_and_generic(search, LABELS).n_fallbacks == 3
    with pytest.raises(ValueError, match="n_splits=40 exceeds the 32 rows"):
        fr.evaluate(fr.GridSearch(Ridge(), ALPHAS, cv=40), X, Y, cv=3)
    with pytest.raises(ValueError, match="no parameter of Ridge"):
        fr.evaluate(fr.GridSearch(Ridge(), {"C": [1]}), X, Y)
    with pytest.raises(ValueError, match=r"^engine=.fast. is not possible(?!.*not possible)"):
        fr.evaluate(sk.GridSearchCV(Ridge(), ALPHAS, refit=len), X, Y, engine="fast")


def test_the_result_shows_the_choices():
    models = {
        "tuned": fr.GridSearch(Ridge(), {"alpha": [1e6, 1]}),
        "piped": make_pipeline(fr.StepwiseSearch(Ridge(), n_features_to_select=1), Ridge()),
        "plain": Ridge(),
    }
    result = pickle.loads(pickle.dumps(fr.evaluate(models, X, X[:, 2], cv=20)))
    assert result.choices(model="tuned") == [{"alpha": 1}] * 20
    assert result.choices(model="piped") == [{"stepwisesearch__features": [2]}] * 20
    with pytest.raises(ValueError, match="plain is no search"):
        result.choices(model="plain")
    brief = fr.evaluate(models["tuned"], X, X[:, 2], cv=3, keep="summary")
    assert "GridSearch chose alpha=1 in 3 of 3 splits." in repr(brief)
    with pytest.raises(ValueError, match="keep='scores'"):
        brief.choices()


def test_a_summary_counts_a_bounded_number_of_choices():
    log = ChoiceLog(None)
    log.update([{"features": [number]} for number in range(3000)])
    assert (len(log.distinct), len(log.positions), log.n_chosen) == (1000, 1000, 3000)


def test_workers_change_no_choice(monkeypatch):
    monkeypatch.setattr("fastresample.scheduling._pacing.Pacer.is_nearly_done", lambda _: False)
    search = fr.GridSearch(Ridge(), ALPHAS, n_jobs=2)
    one, two = (fr.evaluate(search, X, Y, random_state=0, n_jobs=n) for n in (1, 2))
    assert one.choices() == two.choices()
    np.testing.assert_array_equal(one.scores(), two.scores())
    generic = fr.evaluate(search, X, Y, cv=2, keep="models")
    assert [model.n_jobs for model in generic.models()] == [1, 1]
    assert (search.n_jobs, generic.models()[0].cv) == (2, 5)


def test_a_nested_model_survives_the_trip_to_a_worker():
    for search in (fr.GridSearch(Ridge(), ALPHAS, cv=fr.KFold(3)), fr.StepwiseSearch(Ridge())):
        task = make_task(X, Y, is_classification=False)
        model = prepare_model(
            "", [search], task, {"mse": fr.metrics.mse}, seed=0, engine="auto", n_splits=3
        )
        block = make_plan(8, task, 0).block(0, 8)
        here, there = (
            each.fitter(task).predict(block, [block.test])[0]
            for each in (model, pickle.loads(pickle.dumps(model)))
        )
        assert here.choices == there.choices
        np.testing.assert_equal(here.predictions, there.predictions)


def test_steps_before_the_last_are_refitted_in_every_inner_split():
    model = make_pipeline(SelectKBest(f_regression), Ridge())
    search = fr.GridSearch(model, {"selectkbest__k": [1, 4], "ridge__alpha": [1, 30]}, cv=2)
    assert fast_and_generic(search, Y, cv=2).kind == "exact"
    stepwise = fr.StepwiseSearch(make_pipeline(PolynomialFeatures(), Ridge()), cv=2)
    assert fast_and_generic(stepwise.set_params(n_features_to_select=1), Y, cv=2).kind == "exact"


def test_a_frozen_search_is_left_alone():
    search = fr.GridSearch(Ridge(), ALPHAS, n_jobs=2).fit(X, Y)
    fr.evaluate(FrozenEstimator(search), X, Y, cv=2, groups=GROUPS)
    assert search.n_jobs == 2


def test_a_foreign_search_is_asked_only_what_all_its_candidates_can_give():
    grid = {"logisticregression": [KNeighborsClassifier(3)]}
    search = sk.GridSearchCV(make_pipeline(LogisticRegression()), grid, cv=2)
    result = fr.evaluate(search, X, LABELS, cv=sk.KFold(2), scoring="roc_auc", keep="predictions")
    expected = sk.cross_val_score(search, X, LABELS, cv=sk.KFold(2), scoring="roc_auc")
    np.testing.assert_allclose(result.scores(), expected)


def test_a_foreign_search_may_pick_winners_that_rank_in_different_ways():
    grid = {"svc": [SVC(C=1e-3), KNeighborsClassifier(3)]}
    search, cv = sk.GridSearchCV(make_pipeline(SVC()), grid, cv=2), sk.KFold(3)
    result = fr.evaluate(search, X, LABELS, cv=cv, scoring="roc_auc")
    assert {"svc": "KNeighborsClassifier(n_neighbors=3)"} in result.choices()
    expected = sk.cross_val_score(search, X, LABELS, cv=cv, scoring="roc_auc")
    np.testing.assert_allclose(result.scores(), expected)
