"""Structured, multilabel and absent targets, against scikit-learn's own loops."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import get_scorer, hamming_loss, make_scorer, silhouette_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr

RNG, N = np.random.default_rng(0), 60
X = RNG.normal(size=(N, 3))
LABELS = (X + RNG.normal(size=(N, 3)) > 0).astype(int)
SURVIVAL = np.empty(N, [("event", bool), ("time", float)])
SURVIVAL["event"], SURVIVAL["time"] = RNG.random(N) < 0.7, RNG.exponential(np.exp(-X[:, 0]))
CV = fr.KFold(3, random_state=0)


def concordance(y, risk):
    is_pair = y["event"][:, None] & (y["time"][:, None] < y["time"])
    return (risk[:, None] > risk)[is_pair].mean()


class Hazard(BaseEstimator):
    """Ridge regression of the log time, among the rows with an event."""

    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, y):
        seen = np.asarray(X)[y["event"]]
        gram = seen.T @ seen + self.alpha * np.eye(seen.shape[1])
        self.coef_ = np.linalg.solve(gram, -seen.T @ np.log(y["time"][y["event"]]))
        return self

    def predict(self, X):
        return np.asarray(X) @ self.coef_

    def score(self, X, y):
        return concordance(y, self.predict(X))


class Centre(BaseEstimator):
    """Its methods have no place for y."""

    def fit(self, X):
        self.mean_ = X.mean(axis=0)
        return self

    def score(self, X):
        return -np.abs(X - self.mean_).mean()


NEIGHBOURS, ONE_EACH = KNeighborsClassifier(3), OneVsRestClassifier(GaussianNB())
SHUFFLED = pd.DataFrame(LABELS, index=RNG.permutation(N), columns=list("abc"))
CASES = {
    "survival": (Hazard(), SURVIVAL, {"alpha": [0.1, 100]}),
    "records": (
        make_pipeline(StandardScaler(), Hazard()),
        SURVIVAL.view(np.recarray),
        {"hazard__alpha": [0.1, 100]},
    ),
    "multilabel": (NEIGHBOURS, LABELS, {"n_neighbors": [1, 7]}),
    "pandas": (RidgeClassifier(), SHUFFLED, {"alpha": [1, 100]}),
    "sparse": (ONE_EACH, scipy.sparse.coo_matrix(LABELS), {"estimator__var_smoothing": [0, 9]}),
    "none": (KernelDensity(), None, {"bandwidth": [0.1, 1]}),
}
each_case = pytest.mark.parametrize(("model", "y", "grid"), CASES.values(), ids=CASES)


def dense(y):
    """scikit-learn's own loops refuse a sparse y."""
    return y.toarray() if scipy.sparse.issparse(y) else y


@each_case
def test_evaluate_saves_and_resumes(model, y, grid, tmp_path):
    expected = sk.cross_validate(model, X, dense(y), cv=CV, return_train_score=True)
    for _ in range(2):
        result = fr.evaluate(model, X, y, cv=CV, train_scores=True, checkpoint=tmp_path / "run")
    result.save(tmp_path / "result")
    for each in (result, fr.load(tmp_path / "result")):
        assert each.scores("score") == pytest.approx(expected["test_score"], rel=1e-12)
        assert each.scores(on="train") == pytest.approx(expected["train_score"], rel=1e-12)
        assert each.interval().low < each.estimate() < each.interval().high
        assert str(each) == str(result)
    (engine,) = result.engines.values()
    assert (engine.kind, engine.reason[:5]) == ("generic", "y is ")
    ours = fr.compat.cross_val_score(model, X, dense(y), cv=CV)
    assert ours.tolist() == expected["test_score"].tolist()


@each_case
def test_searches_and_curves(model, y, grid):
    theirs = sk.GridSearchCV(model, grid, cv=CV).fit(X, y)
    ours, means = fr.GridSearch(model, grid, cv=CV), theirs.cv_results_["mean_test_score"]
    assert ours.fit(X, y).best_params_ == theirs.best_params_
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert ours.score(X, y) == theirs.score(X, y)
    nested = sk.cross_val_score(theirs, X, dense(y), cv=CV)
    for search in (ours, theirs):
        assert fr.evaluate(search, X, y, cv=CV).scores() == pytest.approx(nested)
    ((name, values),) = grid.items()
    curve = fr.validation_curve(model, X, y, param_name=name, param_range=values, cv=CV)
    assert curve.estimate() == pytest.approx(means)
    growing = fr.learning_curve(model, X, y, train_sizes=[0.5, 1.0], cv=CV)
    whole = sk.cross_val_score(model, X, dense(y), cv=CV)
    assert growing.estimate()[1] == pytest.approx(whole.mean())
    with pytest.raises(ValueError, match="not kept for a scorer"):
        _ = ours.corrected_score_


@each_case
def test_bootstrap_validation(model, y, grid, tmp_path):
    samples, whole = RNG.integers(N, size=(4, N)), y.tocsr() if scipy.sparse.issparse(y) else y

    def data(rows):
        return X[rows], None if y is None else sklearn.utils._safe_indexing(whole, rows)

    fits = [clone(model).fit(*data(rows)) for rows in samples]
    gaps = [
        fit.score(*data(rows)) - fit.score(X, y) for fit, rows in zip(fits, samples, strict=True)
    ]
    fr.bootstrap_validate(model, X, y, cv=list(samples)).save(tmp_path / "result")
    result = fr.load(tmp_path / "result")
    expected = clone(model).fit(X, y).score(X, y) - np.mean(gaps)
    assert result.estimate(method="optimism") == pytest.approx(expected)
    with pytest.raises(ValueError, match="no-information rate; use method='optimism'"):
        result.estimate()


@each_case
def test_suites(model, y, grid, tmp_path):
    expected = sk.cross_val_score(model, X, dense(y), cv=CV).mean()
    data = {"given": (X, y), "loaded": lambda: (X, y)}
    for _ in range(2):
        suite = fr.benchmark(model, data, cv=CV, checkpoint=tmp_path / "run")
        assert suite.metric == "score"
        assert suite.table.values.ravel() == pytest.approx([expected] * 2)


def test_a_suite_mixes_kinds_of_target_and_keeps_the_metrics_that_suit():
    data = {"one": (X, LABELS[:, 0]), "many": (X, LABELS)}
    with pytest.warns(fr.errors.FitFailedWarning, match="'mcc' needs one label"):
        suite = fr.benchmark(NEIGHBOURS, data, cv=CV, scoring=["f1_macro", "mcc"])
    expected = [
        sk.cross_val_score(NEIGHBOURS, *each, cv=CV, scoring="f1_macro") for each in data.values()
    ]
    assert suite.table.values.ravel() == pytest.approx(np.mean(expected, axis=1))
    assert np.isnan(suite.by("mcc").table.values.ravel()).tolist() == [False, True]


def test_an_unsuited_metric_leaves_the_intervals_of_the_others():
    options = {"cv": fr.RollingOrigin(25, test_size=2), "random_state": 0}
    with pytest.warns(fr.errors.FitFailedWarning):
        suite = fr.benchmark(NEIGHBOURS, {"a": (X, LABELS)}, scoring=["mcc", "accuracy"], **options)
    expected = fr.evaluate(NEIGHBOURS, X, LABELS, scoring="accuracy", **options).interval()
    assert suite["a"].interval("accuracy").high == expected.high > expected.estimate


def test_a_scorer_of_the_model_has_the_interval_of_its_scores_over_time():
    y, cv = X[:, 0] + LABELS[:, 1], fr.RollingOrigin(12, test_size=4)
    own = fr.evaluate(Ridge(), X, y, cv=cv, scoring=lambda m, X, y: m.score(X, y)).interval()
    stored = fr.evaluate(Ridge(), X, y, cv=cv, scoring=get_scorer("r2")).interval()
    assert (own.low, own.high) == pytest.approx((stored.low, stored.high))


@pytest.mark.parametrize(
    "y",
    [LABELS.tolist(), SHUFFLED.astype("Int64"), SHUFFLED.astype(bool), pl.DataFrame(LABELS)],
    ids=["list", "nullable", "boolean", "polars"],
)
def test_scikit_learns_names_and_scorers(y):
    scoring = {name: name for name in ("accuracy", "f1_macro", "roc_auc", "average_precision")}
    scoring["hamming"] = make_scorer(hamming_loss, greater_is_better=False)
    expected = sk.cross_validate(ONE_EACH, X, LABELS, cv=CV, scoring=scoring)
    result = fr.evaluate(ONE_EACH, X, y, cv=CV, scoring=scoring)
    for name in scoring:
        assert result.scores(name) == pytest.approx(expected[f"test_{name}"])


def test_users_scorers():
    found = fr.evaluate(
        Hazard(), X, SURVIVAL, cv=CV, scoring=[make_scorer(concordance), "fit_time"]
    )
    assert found.scores("concordance") == pytest.approx(
        sk.cross_val_score(Hazard(), X, SURVIVAL, cv=CV)
    )
    model = KMeans(2, n_init=1, random_state=0)
    scoring = {
        "two": lambda model, X: silhouette_score(X, model.predict(X)),
        "three": lambda model, X, y: float(y is None),
    }
    result = fr.evaluate(model, X, cv=CV, scoring=scoring, keep="models")
    expected = sk.cross_val_score(model, X, cv=CV, scoring=scoring["two"])
    assert result.scores("two") == pytest.approx(expected)
    assert result.estimate("three") == 1
    assert len(result.models()) == 3
    assert fr.benchmark(model, {"a": (X, None)}, cv=CV, scoring=scoring).table["a", "KMeans"] > 0


def test_a_missing_y_is_left_out_of_the_calls():
    assert fr.evaluate(Centre(), X, cv=CV).scores() == pytest.approx(
        sk.cross_val_score(Centre(), X, cv=CV)
    )


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([fr.KFold(3), fr.Bootstrap(3), fr.RollingOrigin(2)]))
def test_targets_stay_with_their_rows_and_groups_whole(seed, cv):
    y = np.empty(N, [("row", int), ("note", object)])
    y["row"] = rows = np.random.default_rng(seed).permutation(N)
    frame, groups = pd.DataFrame({"row": rows}, index=rows[::-1]), np.arange(N) // 3

    class Echo(BaseEstimator):
        def fit(self, X, y):
            assert X["row"].tolist() == y["row"].tolist()
            self.seen_ = set(groups[np.isin(rows, y["row"])])
            return self

        def score(self, X, y):
            is_new = self.seen_.isdisjoint(groups[np.isin(rows, y["row"])])
            return is_new and X["row"].tolist() == y["row"].tolist()

    grouped = {} if isinstance(cv, fr.RollingOrigin) else {"groups": groups}
    options = {"cv": cv if grouped else fr.RollingOrigin(2, test_size=9), "random_state": seed}
    assert fr.evaluate(Echo(), frame, y, on_error="raise", **options, **grouped).estimate() == 1


def test_weights_reach_the_own_score():
    weights, model = RNG.uniform(size=N), RidgeClassifier()
    expected = [
        clone(model).fit(X[a], LABELS[a], weights[a]).score(X[b], LABELS[b], weights[b])
        for a, b in CV.split(X)
    ]
    weighted = fr.evaluate(model, X, LABELS, cv=CV, sample_weight=weights)
    assert weighted.scores() == pytest.approx(expected)
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        routed = fr.evaluate(model, X, LABELS, cv=CV, params={"sample_weight": weights})
    assert routed.scores() == pytest.approx(expected)


def test_strata_intervals_and_columns():
    cv = fr.KFold(3, stratify=SURVIVAL["event"], random_state=0)
    expected = sk.cross_val_score(Hazard(), X, SURVIVAL, cv=cv)
    assert fr.evaluate(Hazard(), X, SURVIVAL, cv=cv).scores() == pytest.approx(expected)
    interval = fr.error_interval(Centre(), X, random_state=0)
    assert interval.low < -np.sqrt(2 / np.pi) < interval.high  # The mean of |N(0, 1)|.
    search = fr.StepwiseSearch(Hazard(), n_features_to_select=1, cv=CV).fit(X, SURVIVAL)
    assert search.best_params_ == {"features": [0]}


def mean_density(model, X):
    return model.score_samples(X).mean()


def test_an_own_score_that_sums_over_rows_is_compared_at_one_size():
    options = {"cv": fr.Bootstrap(5), "random_state": 0}
    summed = fr.bootstrap_validate(KernelDensity(), X, **options)
    mean = fr.bootstrap_validate(KernelDensity(), X, scoring=mean_density, **options)
    for method in ("apparent", "oob", ".632", "optimism"):
        assert summed.estimate(method=method) == pytest.approx(N * mean.estimate(method=method))
    options = {"cv": 5, "inference": "refit", "random_state": 0}
    summed = fr.evaluate(KernelDensity(), X, **options).interval()
    mean = fr.evaluate(KernelDensity(), X, scoring=mean_density, **options).interval()
    assert summed.method == "half_sampling"
    assert (summed.low, summed.high) == pytest.approx((12 * mean.low, 12 * mean.high))


def changed(y, field):
    y = y.copy()
    y[field][3] = not y[field][3]
    return y


@pytest.mark.parametrize(
    ("model", "y", "other"),
    [
        (Hazard(), SURVIVAL, changed(SURVIVAL, "event")),
        (Hazard(), SURVIVAL, SURVIVAL.astype([("event", bool), ("days", float)])),
        (NEIGHBOURS, LABELS, LABELS[::-1]),
        (ONE_EACH, scipy.sparse.csr_array(LABELS), scipy.sparse.csr_array(LABELS[::-1])),
        (KernelDensity(), None, SURVIVAL),
    ],
)
def test_a_checkpoint_refuses_another_target(model, y, other, tmp_path):
    fr.evaluate(model, X, y, cv=CV, checkpoint=tmp_path / "run")
    with pytest.raises(ValueError, match="differs in 'y'"):
        fr.evaluate(model, X, other, cv=CV, checkpoint=tmp_path / "run")


GAPPY = SURVIVAL.copy()
GAPPY["time"][4] = np.nan
MANY = {"estimator": NEIGHBOURS, "y": LABELS}
ABSENT = {"estimator": PCA(), "y": None}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": SURVIVAL[:5]}, "y has 5 rows but X has 60"),
        ({"y": GAPPY}, r"y\['time'\] is missing at row 4"),
        ({"cv": fr.KFold(stratify=True)}, "single target, but y is a structured array"),
        ({"cv": sk.StratifiedKFold()}, "one label per row, but y is a structured array"),
        ({"cv": fr.LeaveOneOut()}, r"cannot be pooled over splits; pass pooled=False\.$"),
        ({"scoring": "rmse"}, "'rmse' needs one label or plain numbers .* structured array"),
        ({"scoring": "r2"}, "'r2' needs one label or plain numbers .* structured array"),
        ({"scoring": fr.metrics.make_metric(concordance)}, "structured array.*make_scorer"),
        ({"keep": "predictions"}, "no kept predictions for a y that is structured"),
        ({"engine": "fast"}, "engine='fast' is not possible.*y is a structured array"),
        ({"pos_label": 1}, "no meaning where y is a structured array"),
        ({"score_weight": np.ones(N)}, "score takes no sample_weight"),
        (MANY | {"cv": fr.KFold(stratify=True)}, "stratify=True needs a single target"),
        (MANY | {"scoring": "brier"}, "'brier' needs one label .* y is multilabel"),
        (MANY | {"scoring": "f1"}, "'f1' cannot score a y that is multilabel"),
        (MANY | {"y": np.where(LABELS, 1, np.nan)}, "y is NaN at row"),
        (ABSENT | {"cv": fr.KFold(stratify=True)}, "stratify=True needs y"),
        (ABSENT | {"scoring": "accuracy"}, "compares with y, but y is None"),
        (ABSENT | {"estimator": StandardScaler()}, "StandardScaler has no score method"),
        (ABSENT | {"estimator": make_pipeline(PCA(), Ridge())}, "Pipeline needs a target"),
    ],
)
def test_what_cannot_serve_names_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        fr.evaluate(**{"estimator": Hazard(), "X": X, "y": SURVIVAL} | options)


def test_a_result_names_what_it_lacks(tmp_path):
    fr.evaluate(ONE_EACH, X, LABELS, cv=fr.Holdout(), scoring="roc_auc").save(tmp_path / "result")
    result = fr.load(tmp_path / "result")
    for ask in (result.predictions, result.confusion_matrix, result.roc_curve):
        with pytest.raises(ValueError, match="for a y that is structured, multilabel or None"):
            ask()
    with pytest.raises(ValueError, match="no predictions to resample"):
        result.interval()
    assert result.classes is None
    assert "No interval" in str(result)


@each_case
def test_studies_and_fixed_predictions_name_the_cause(model, y, grid):
    def source(n, rng):
        rows = rng.integers(N, size=n)
        is_plain = y is None or scipy.sparse.issparse(y)
        return X[rows], y if is_plain else np.asarray(y)[rows]

    cause = "y(_true)? (is (None|multilabel|a structured|a sparse)|has shape)"
    with pytest.raises(ValueError, match=cause):
        fr.simulate(model, source, methods={"cv": 2}, n_samples=20)
    with pytest.raises(ValueError, match=cause):
        fr.bias_variance(model, source, n_samples=20)
    with pytest.raises(ValueError, match=cause):
        fr.evaluate_predictions(y, LABELS, scoring="accuracy")


@pytest.mark.survival
@pytest.mark.filterwarnings("ignore:.*The copy keyword")  # Its encoder, in version 0.27.
def test_scikit_survival():
    pytest.importorskip("sksurv", reason="scikit-survival is not installed")
    from sksurv.datasets import load_whas500
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.metrics import as_concordance_index_ipcw_scorer
    from sksurv.preprocessing import OneHotEncoder

    table, y = load_whas500()
    cox = make_pipeline(OneHotEncoder(), CoxPHSurvivalAnalysis(alpha=0.1))
    forest = RandomSurvivalForest(5, max_depth=3, random_state=0)
    models = {
        "cox": cox,
        "forest": make_pipeline(OneHotEncoder(), forest),
        "weighted": as_concordance_index_ipcw_scorer(cox, tau=1000),
    }
    result = fr.evaluate(models, table, y, cv=CV)
    suite = fr.benchmark(models, {"whas": lambda: (table, y)}, cv=CV)
    for name, model in models.items():
        expected = sk.cross_val_score(model, table, y, cv=CV)
        assert result.scores(model=name) == pytest.approx(expected)
        assert suite.table["whas", name] == pytest.approx(expected.mean())
    grid = {"coxphsurvivalanalysis__alpha": [0.1, 1000]}
    theirs = sk.GridSearchCV(cox, grid, cv=CV).fit(table, y)
    assert fr.GridSearch(cox, grid, cv=CV).fit(table, y).best_params_ == theirs.best_params_
    validation = fr.bootstrap_validate(cox, table, y, cv=fr.Bootstrap(5), random_state=0)
    assert validation.estimate(method="apparent") == clone(cox).fit(table, y).score(table, y)


@each_case
@pytest.mark.parametrize("groups", [None, np.arange(N) // 5], ids=["rows", "within_groups"])
def test_a_permutation_test_shuffles_whole_rows_of_y(model, y, grid, groups):
    options = {"cv": 3, "n_permutations": 19, "groups": groups, "random_state": 0}
    if y is None:
        with pytest.raises(ValueError, match="y is None"):
            fr.permutation_test(model, X, y, **options)
        return
    seen = []

    def scorer(fitted, X, y):
        seen.extend(map(tuple, np.asarray(dense(y)).tolist()))
        return fitted.score(X, y)

    result = fr.permutation_test(model, X, y, scoring=scorer, **options)
    assert sorted(seen) == sorted([*map(tuple, np.asarray(dense(y)).tolist())] * 20)
    assert result.null_scores().mean() < result.estimate()
    assert result.null_scores().std() > 0
