"""The check of a path against the estimator, and what follows scikit-learn's version."""

import functools
import inspect
import warnings

import numpy as np
import pytest
import sklearn
from scipy.special import expit
from sklearn.base import clone, is_classifier
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    ElasticNet,
    ElasticNetCV,
    GammaRegressor,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
    RidgeCV,
    TweedieRegressor,
)
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.metaestimators import available_if

import fastresample as fr
from fastresample import compat
from fastresample.fitters import _parameters
from fastresample.fitters._paths import PATHS
from tests.fitters.paths.cases.logistic import STRENGTH, logistic
from tests.fitters.paths.cases.tuned import logistic_cv

pytestmark = pytest.mark.paths

CANCER, DIABETES = load_breast_cancer(return_X_y=True), load_diabetes(return_X_y=True)
DEFAULTS = [
    LinearRegression(), Ridge(), Lasso(), ElasticNet(), LogisticRegression(),
    LinearDiscriminantAnalysis(), GaussianNB(), DummyClassifier(), DummyRegressor(),
    KNeighborsClassifier(), KNeighborsRegressor(), DecisionTreeClassifier(),
    DecisionTreeRegressor(), RandomForestClassifier(3), RandomForestRegressor(3),
    HistGradientBoostingClassifier(max_iter=3), HistGradientBoostingRegressor(max_iter=3),
    ExtraTreesClassifier(3), ExtraTreesRegressor(3), GradientBoostingClassifier(n_estimators=3),
    GradientBoostingRegressor(n_estimators=3), SVC(), SVR(), KernelRidge(), PLSRegression(),
    RidgeClassifier(), RidgeCV(), LassoCV(alphas=5), ElasticNetCV(alphas=5),
    logistic_cv(3, "neg_log_loss"), PoissonRegressor(), GammaRegressor(), TweedieRegressor(),
]  # fmt: skip
FUTURE = "1.99.0"


def engine_of(result):
    (engine,) = result.engines.values()
    return engine


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def evaluate(model, **options):
    data = CANCER if is_classifier(model) else DIABETES
    return fr.evaluate(model, *data, random_state=0, **options)


def after_fit(monkeypatch, kind, change):
    """Let `change(model, X)` follow every real fit."""
    fit = kind.fit

    @functools.wraps(fit)
    def changed(self, X, *rest, **named):
        fit(self, X, *rest, **named)
        change(self, X)
        return self

    monkeypatch.setattr(kind, "fit", changed)


def add_parameter(monkeypatch, kind, name, default):
    start, signature = kind.__init__, inspect.signature(kind.__init__)

    def __init__(self, *given, **named):
        setattr(self, name, named.pop(name, default))
        start(self, *given, **named)

    added = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
    __init__.__signature__ = signature.replace(parameters=[*signature.parameters.values(), added])
    monkeypatch.setattr(kind, "__init__", __init__)
    monkeypatch.setattr(_parameters, "_PARAMETER_NAMES", {})


def halve(model, X):
    model.coef_ = model.coef_ / 2


@pytest.fixture
def future(monkeypatch):
    monkeypatch.setattr(sklearn, "__version__", FUTURE)


def test_the_defaults_cover_every_path():
    assert {type(model).__name__ for model in DEFAULTS} == set(PATHS)


@pytest.mark.parametrize("is_future", [False, True], ids=["installed", "future"])
@pytest.mark.parametrize("steps", [[], [MinMaxScaler()]], ids=["scaled", "after_steps"])
@pytest.mark.parametrize("model", DEFAULTS, ids=repr)
def test_no_default_model_falls_back(model, steps, is_future, request):
    if is_future:
        request.getfixturevalue("future")
    X, y = CANCER if is_classifier(model) else DIABETES
    pipeline = make_pipeline(*steps, StandardScaler(), model)
    result = fr.evaluate(pipeline, X[:400, :8], y[:400], cv=20, random_state=0)
    assert engine_of(result).kind != "generic", engine_of(result).reason
    assert engine_of(result).n_fallbacks == 0


def test_rare_events_do_not_blind_the_check(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 2))
    y = rng.random(20_000) < expit(-5.5 + 0.4 * X[:, 0])
    after_fit(monkeypatch, LogisticRegression, lambda model, X: model.coef_.__imul__([-1, 1]))
    engine = engine_of(fr.evaluate(logistic(), X, y, cv=5, scoring="roc_auc", random_state=0))
    assert engine.kind == "generic"
    assert "in roc_auc" in engine.reason


def test_the_check_judges_by_the_runs_own_metrics(monkeypatch):
    after_fit(monkeypatch, LogisticRegression, halve)
    kinds = [engine_of(evaluate(scaled(logistic()), scoring=s)).kind for s in ("roc_auc", "brier")]
    assert kinds == ["equivalent", "generic"]


@pytest.mark.parametrize(("shift", "kind"), [(0.0005, "equivalent"), (0.05, "generic")])
def test_the_check_judges_by_the_interval_and_not_by_the_spread_of_y(monkeypatch, shift, kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    y = 100 * X.sum(axis=1) + 0.05 * rng.normal(size=500)
    after_fit(
        monkeypatch, Lasso, lambda model, X: setattr(model, "intercept_", model.intercept_ + shift)
    )
    assert engine_of(fr.evaluate(Lasso(0.01), X, y, random_state=0)).kind == kind


def test_the_check_fits_a_split_of_the_run_and_leaves_it_to_the_run(monkeypatch):
    (X, y), fitted = DIABETES, []
    after_fit(monkeypatch, Lasso, lambda model, X: fitted.append(X))
    splits = list(KFold(6, shuffle=True, random_state=0).split(X))
    result = fr.evaluate(Lasso(0.1), X, y, cv=iter(splits))
    np.testing.assert_array_equal(fitted, [X[splits[0][0]]])
    assert result.scores() == pytest.approx(fr.evaluate(Lasso(0.1), X, y, cv=splits).scores())


@pytest.mark.parametrize("model", [logistic(), Lasso(0.1), Ridge(), GaussianNB()], ids=repr)
def test_the_check_fits_few_rows_of_a_large_table(monkeypatch, model):
    rng, sizes = np.random.default_rng(0), []
    X = rng.normal(size=(60_000, 3))
    y = X[:, 0] + rng.normal(size=len(X))
    after_fit(monkeypatch, type(model), lambda model, X: sizes.append(len(X)))
    result = fr.evaluate(model, X, y > 4 if is_classifier(model) else y, cv=5, random_state=0)
    assert engine_of(result).kind != "generic"
    assert 0 < sum(sizes) <= 4000


@pytest.mark.parametrize("is_wrong", [False, True])
@pytest.mark.parametrize("lacks", [["predict_proba"], ["predict_proba", "decision_function"]])
def test_the_check_reads_whatever_the_estimator_offers(monkeypatch, lacks, is_wrong):
    def predict(self, X):
        return self.classes_[1 * ((X @ self.coef_[0] + self.intercept_ > 0) != is_wrong)]

    def decide(self, X):
        return (X @ self.coef_[0] + self.intercept_) * (-1 if is_wrong else 1)

    for name, method in [("predict", predict), ("decision_function", decide)]:
        monkeypatch.setattr(LogisticRegression, name, method)
    for name in lacks:
        monkeypatch.setattr(LogisticRegression, name, available_if(lambda _: False)(decide))
    assert engine_of(evaluate(scaled(logistic()))).kind == ("generic" if is_wrong else "equivalent")


def test_a_new_parameter_at_its_default_keeps_the_path(monkeypatch, future):
    add_parameter(monkeypatch, Ridge, "novelty", None)
    assert engine_of(evaluate(Ridge())).kind == "exact"
    with pytest.warns(UserWarning, match=FUTURE):
        assert "novelty" in engine_of(evaluate(Ridge(novelty=3))).reason


def test_one_warning_names_the_version_that_costs_paths(monkeypatch, future):
    after_fit(monkeypatch, Ridge, halve)
    after_fit(monkeypatch, Lasso, halve)
    models = {"ridge": Ridge(), "lasso": Lasso(0.1), "plain": LinearRegression()}
    models["search"] = fr.GridSearch(Ridge(), {"alpha": [0.1, 1]}, cv=3)
    with pytest.warns(UserWarning, match=FUTURE) as caught:
        result = fr.evaluate(models, *DIABETES, cv=5, random_state=0)
    assert len(caught) == 1
    assert [e.kind for e in result.engines.values()] == ["generic", "generic", "exact", "generic"]
    with pytest.raises(ValueError, match=FUTURE):
        evaluate(Ridge(), engine="fast")
    with pytest.warns(UserWarning, match=FUTURE):
        compat.cross_val_score(Ridge(), *DIABETES)


def test_a_version_is_not_blamed_for_a_model_without_a_path(future):
    assert "positive=True" in engine_of(evaluate(Ridge(positive=True))).reason


def test_a_random_path_is_checked_on_a_new_version(monkeypatch, future):
    def inflate(model, X):
        for tree in model.estimators_:
            tree.tree_.value[:] *= 1.3

    after_fit(monkeypatch, RandomForestRegressor, inflate)
    with pytest.warns(UserWarning, match=FUTURE):
        assert engine_of(evaluate(RandomForestRegressor(10), cv=3)).kind == "generic"


def deprecate(model, X):
    warnings.warn("This way of fitting is going.", FutureWarning, stacklevel=1)


@pytest.mark.parametrize("engine", ["auto", "fast"])
@pytest.mark.parametrize("steps", [[], [MinMaxScaler()]], ids=["alone", "after_steps"])
@pytest.mark.parametrize("model", [Ridge(), Lasso(0.1), RandomForestRegressor(3)], ids=repr)
def test_a_deprecation_reaches_the_user_once(monkeypatch, model, steps, engine):
    after_fit(monkeypatch, type(model), deprecate)
    models = {name: make_pipeline(*steps, clone(model)) for name in "ab"}
    with pytest.warns(FutureWarning, match="is going") as caught:
        result = fr.evaluate(models, *DIABETES, cv=20, engine=engine, random_state=0)
    assert len(caught) == 1
    assert all(each.kind != "generic" for each in result.engines.values())


def test_a_deprecation_comes_once_though_splits_are_handed_back(monkeypatch):
    after_fit(monkeypatch, LogisticRegression, deprecate)
    X, y = np.random.default_rng(0).integers(2, size=(60, 2)), np.arange(60) % 2
    with pytest.warns(FutureWarning, match="is going") as caught:
        result = fr.evaluate(logistic(), X, y, cv=fr.KFold(5, n_repeats=20), random_state=0)
    assert len(caught) == 1
    assert engine_of(result).n_fallbacks > 0


def test_a_deprecation_does_not_cost_compat_its_path(monkeypatch):
    after_fit(monkeypatch, Ridge, deprecate)
    with pytest.warns(FutureWarning, match="is going") as caught:
        compat.cross_val_score(Ridge(), *DIABETES, cv=20)
    assert len(caught) == 1


@pytest.mark.skipif(STRENGTH == "C", reason="C is deprecated from scikit-learn 1.10 on")
def test_a_search_over_a_deprecated_parameter_stays_fast():
    search = GridSearchCV(scaled(LogisticRegression()), {"logisticregression__C": [0.1, 1]})
    with pytest.warns(FutureWarning) as caught:
        result = evaluate(search, cv=3)
    assert len(caught) == 1
    assert engine_of(result).kind == "equivalent"


@pytest.mark.parametrize("owner", ["step", "search"])
def test_callbacks_fire_for_each_fit(owner):
    callback, fits = pytest.importorskip("sklearn.callback"), []

    class Counted(callback.FitCallback):
        def setup(self, estimator, context):
            fits.append(estimator)

        def ignore(self, estimator, context):
            pass

        on_fit_task_begin = on_fit_task_end = teardown = ignore

    step = logistic(solver="lbfgs")
    search = GridSearchCV(scaled(step), {"logisticregression__tol": [1e-4]}, cv=2)
    {"step": step, "search": search}[owner].set_callbacks(Counted())
    result = evaluate(scaled(step) if owner == "step" else search, cv=5)
    assert "callbacks" in engine_of(result).reason
    assert len(fits) == 5
