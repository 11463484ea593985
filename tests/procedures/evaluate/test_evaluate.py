"""Splits, failures and bad input, as `evaluate` handles them."""

import numpy as np
import pytest
from sklearn import model_selection as sk
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC

import fastresample as fr
from fastresample.errors import FitFailedWarning, ResamplingWarning, UndefinedScoreWarning
from tests.plain_models import ClassShares, Moody, Noise, Recorder

Y = np.arange(20.0)
X = np.c_[Y, np.sin(Y)]
LABELS = np.arange(20) % 2


def test_an_integer_cv_honours_groups():
    x = np.array([0, 1, 2, 3, 0, 1, 2, 3])
    assert fr.evaluate(KNeighborsClassifier(1), x[:, None], x % 2, cv=4, groups=x).estimate() == 0


def test_an_integer_cv_is_stratified_and_shuffled():
    held_out = fr.evaluate(ClassShares(), X, Y >= 15, cv=5, keep="predictions").predictions()
    assert held_out.y_true.reshape(5, 4).sum(axis=1).tolist() == [1] * 5
    assert held_out.row[~held_out.y_true].tolist() != list(range(15))


@pytest.mark.parametrize("engine", ["fast", "generic"])
def test_a_bootstrap_sample_may_leave_no_row_out(engine):
    with pytest.warns(UndefinedScoreWarning) as caught:
        result = fr.evaluate(
            Ridge(), X[:3], Y[:3], cv=fr.Bootstrap(90), engine=engine, random_state=0
        )
    n_full = sum(test.size == 0 for _, test in fr.Bootstrap(90, random_state=0).split(X[:3]))
    assert len(caught) == 1
    assert 10 < n_full == result.n_undefined() == np.isnan(result.scores()).sum() < 30
    assert result.estimate() == pytest.approx(np.nanmean(result.scores()))
    assert "undefined" in str(result)


def test_models_share_the_splits_of_an_unseeded_splitter():
    cv = sk.KFold(4, shuffle=True)
    result = fr.evaluate({"a": Ridge(), "b": Recorder()}, X, Y, cv=cv, keep="predictions")
    replay = fr.evaluate(Ridge(), X, Y, cv=cv, keep="predictions", random_state=result.random_state)
    rows = [result.predictions(model=name).row.tolist() for name in "ab"]
    assert rows[0] == rows[1] == replay.predictions().row.tolist()
    assert cv.random_state is None


class Halves:
    def split(self, X, y, groups):
        yield np.flatnonzero(groups == "a"), np.flatnonzero(groups == "b")


@pytest.mark.parametrize(
    "cv",
    [sk.GroupKFold(2), sk.LeaveOneGroupOut(), sk.GroupShuffleSplit(4, random_state=0), Halves()],
)
def test_foreign_splitters_get_the_groups(cv):
    groups = np.array(list("ab") * 10)
    result = fr.evaluate(Ridge(), X, Y, cv=cv, groups=groups, scoring="r2", pooled=False)
    expected = sk.cross_val_score(Ridge(), X, Y, cv=list(cv.split(X, Y, groups)))
    np.testing.assert_allclose(result.scores(), expected, rtol=1e-8)


@pytest.mark.parametrize("pooled", [False, True])
def test_a_generator_of_splits(pooled):
    splits = list(sk.KFold(5).split(X))
    lazy, listed = (
        fr.evaluate(Ridge(), X, Y, cv=cv, pooled=pooled) for cv in (iter(splits), splits)
    )
    assert lazy.n_splits == 5
    np.testing.assert_array_equal(lazy.scores(), listed.scores())


def test_overlapping_splits_warn():
    with pytest.warns(ResamplingWarning, match="tests row 3, which it also trains on"):
        fr.evaluate(Ridge(), X, Y, cv=[([1, 2, 3], [3, 4])])


def test_pooled_auc_over_leave_one_out_warns():
    with pytest.warns(ResamplingWarning, match="biased low"):
        result = fr.evaluate(
            ClassShares(), X[:4], [0, 0, 1, 1], cv=fr.LeaveOneOut(), scoring="roc_auc"
        )
    assert result.scores().tolist() == [0]


def test_unseeded_estimators_get_a_seed_per_split():
    model = Noise()
    first, second = (fr.evaluate(model, X, 0 * Y, random_state=seed).scores() for seed in (0, 1))
    assert len({*first, *second}) == 20
    assert model.random_state is None
    assert len(set(fr.evaluate(Noise(3), X, 0 * Y).scores())) == 1


def test_a_nested_splitter_is_seeded():
    search = sk.GridSearchCV(Ridge(), {"alpha": [1]}, cv=sk.KFold(2, shuffle=True))
    runs = [fr.evaluate(search, X, Y, cv=2, keep="models", random_state=0) for _ in range(2)]
    first, second = ([model.best_score_ for model in run.models()] for run in runs)
    assert first == second


@pytest.mark.parametrize(
    ("reaction", "error"), [("raise", "ArithmeticError"), ("nan", "ValueError")]
)
def test_failures_are_recorded(reaction, error):
    models = {"moody": Moody(7, reaction), "ridge": Ridge()}
    with pytest.warns(FitFailedWarning, match="3 of the fits of moody") as caught:
        result = fr.evaluate(models, X, Y, cv=fr.KFold(4, n_repeats=3), keep="predictions")
    scores = result.scores(model="moody")
    assert len(caught) == 1
    assert [failure.split for failure in result.failures] == np.flatnonzero(
        np.isnan(scores)
    ).tolist()
    assert {(failure.model, failure.error) for failure in result.failures} == {("moody", error)}
    assert result.n_undefined(model="moody") == 0
    assert result.compare("moody", "ridge").n == 9
    assert 7 not in result.predictions(model="moody").row
    assert "failed" in str(result)


def test_a_failure_spoils_its_pooled_repeat():
    with pytest.warns(FitFailedWarning):
        result = fr.evaluate(Moody(7), X, Y, cv=fr.LeaveOneOut())
    assert np.isnan(result.scores()).tolist() == [True]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (Moody(7), {"on_error": "raise"}),
        (Moody(-1), {"cv": 3}),
        (Moody(-1), {"cv": fr.KFold(10, n_repeats=10**6)}),
    ],
)
def test_the_cause_is_raised(model, options):
    with pytest.raises(ArithmeticError, match="no "):
        fr.evaluate(model, X, Y, **options)


def picky(y_true, y_pred):
    if 7 in y_true:
        raise KeyError("seven")
    return y_true - y_pred


@pytest.mark.parametrize(
    "metric",
    [
        fr.metrics.make_metric(picky, per_row=True),
        fr.metrics.make_metric(lambda y, p: picky(y, p).mean()),
        lambda model, X, y: picky(y, model.predict(X)).mean(),
    ],
)
def test_one_metric_raising_leaves_the_other(metric):
    with pytest.warns(FitFailedWarning, match="KeyError"):
        result = fr.evaluate(Ridge(), X, Y, cv=4, scoring={"picky": metric, "mse": "mse"})
    assert np.isnan(result.scores("picky")).sum() == 1
    assert np.isfinite(result.scores("mse")).all()
    assert [failure.metric for failure in result.failures] == ["picky"]


def test_a_metric_that_works_in_place_harms_no_other():
    eraser = fr.metrics.make_metric(lambda y, p: (y.fill(0), p.fill(0), 0)[2])
    both = fr.evaluate(Ridge(), X, Y, scoring=[eraser, "mse"], random_state=0)
    assert (
        both.estimate("mse") == fr.evaluate(Ridge(), X, Y, scoring="mse", random_state=0).estimate()
    )


class Holder:
    def __init__(self):
        self.inner, self.itself = Noise(), self

    def fit(self, X, y):
        self.inner.fit(X, y)

    def predict(self, X):
        return self.inner.predict(X)


@pytest.mark.parametrize("in_grid", [True, False])
def test_estimators_that_get_params_misses_are_seeded(in_grid):
    holder = Holder()
    search = sk.GridSearchCV(Pipeline([("last", Ridge())]), [{"last": [holder.inner]}], cv=2)
    model = search if in_grid else holder
    first, again = (fr.evaluate(model, X, Y, cv=2, random_state=0).scores() for _ in range(2))
    assert first.tolist() == again.tolist()
    assert holder.inner.random_state is None


def test_a_frozen_step_is_left_alone():
    reducer = PCA(1).fit(X)
    frozen = FrozenEstimator(reducer)
    fr.evaluate(make_pipeline(frozen, Ridge()), X, Y, cv=2)
    assert reducer.random_state is None
    assert frozen.random_state is None


def spoilt(value):
    return np.where(Y == 3, value, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": Y[:5]}, "y has 5 rows but X has 20"),
        ({"y": spoilt(np.nan)}, "y is NaN at row 3"),
        ({"y": spoilt(np.inf)}, "y is inf at row 3"),
        ({"y": list("ab") * 10}, "y must hold real numbers"),
        ({"y": X[:, :0]}, "y has shape .20, 0., so no columns"),
        ({"y": None}, "y is None, but Ridge needs a target"),
        ({"X": iter(X)}, "has no rows to take"),
        ({"groups": [1, 2]}, "groups has 2 rows"),
        ({"groups": spoilt(np.nan)}, "groups is NaN at row 3"),
        ({"sample_weight": spoilt(-1)}, "sample_weight is -1.0 at row 3"),
        ({"score_weight": 0 * Y}, "score_weight is zero for every row"),
        ({"estimator": KNeighborsRegressor(), "sample_weight": Y}, "pass score_weight"),
        ({"cv": 21}, "n_splits=21 exceeds the 20 rows"),
        ({"cv": 5, "groups": LABELS}, "exceeds the 2 distinct groups"),
        ({"cv": 1}, "cv=1 is too few"),
        ({"cv": "loo"}, "cv='loo' is not valid"),
        ({"cv": fr.KFold}, "pass an instance"),
        ({"cv": []}, "cv is empty"),
        ({"cv": iter([])}, "cv gave no splits"),
        ({"cv": [([0, 1], [20])]}, "test set of split 0 of cv holds 20, which is out of range"),
        ({"cv": [([0], [1]), ([-1], [2])]}, "training set of split 1 of cv holds -1"),
        ({"cv": [([0.0, 1.0], [2])]}, "must hold integers"),
        ({"cv": [([0, [1, 3]], [2])]}, "split 0 of cv mixes rows with lists"),
        ({"cv": [([], [2])]}, "is empty"),
        ({"cv": [[0, 1, 2]]}, "give a pair"),
        ({"cv": sk.KFold(), "groups": LABELS}, "cv=KFold ignores groups"),
        ({"cv": [([0, 1], [2])], "groups": LABELS}, "group of row 2 on both sides"),
        ({"scoring": "rsme"}, "scoring='rsme' is not a metric. Did you mean 'rmse'"),
        ({"scoring": ["mse", "mse"]}, "names 'mse' twice"),
        ({"scoring": []}, "scoring is empty"),
        ({"scoring": "accuracy"}, "needs labels, but Ridge has no"),
        ({"scoring": lambda y, p: 0}, "make_metric"),
        ({"scoring": lambda m, X, y: 0, "pooled": True}, "cannot be pooled"),
        ({"scoring": "roc_curve"}, "not a single number"),
        ({"estimator": RidgeClassifier(), "y": LABELS, "scoring": "brier"}, "no predict_proba"),
        ({"scoring": "jaccard_macro"}, "'jaccard_macro' cannot score a regression"),
        ({"estimator": GaussianNB(), "y": LABELS, "scoring": "f1_samples"}, "cannot score 2 cl"),
        (
            {"estimator": GaussianNB(), "y": Y % 3, "scoring": make_scorer(f1_score)},
            "cannot score 3 classes.*average",
        ),
        ({"estimator": GaussianNB(), "X": range(60), "y": np.arange(60.0) // 2}, "30 distinct fl"),
        ({"estimator": GaussianNB(), "y": Y / 3}, "y is continuous"),
        ({"estimator": GaussianNB(), "X": range(10**5), "y": range(10**5)}, "an ID column"),
        ({"estimator": GaussianNB(), "X": range(50), "y": range(50)}, "an ID column"),
        ({"estimator": GaussianNB(), "y": 0 * Y}, "single label"),
        ({"estimator": GaussianNB(), "y": LABELS + 1, "scoring": "f1"}, "pos_label"),
        (
            {"estimator": GaussianNB(), "y": ["Yes", "yes ", "No", "No"] * 5, "scoring": "roc_auc"},
            "'No', 'Yes', 'yes '",
        ),
        ({"estimator": SVC(kernel="precomputed"), "y": LABELS}, "square matrix"),
        ({"estimator": {"a": GaussianNB(), "b": LinearRegression()}}, "mixes the classifier"),
        ({"estimator": Ridge}, "pass an instance"),
        ({"estimator": [Ridge()]}, "has no fit method"),
        ({"keep": "all"}, "keep='all' is not valid"),
        ({"engine": "numba"}, "engine='numba' is not valid"),
        ({"on_error": "ignore"}, "on_error='ignore' is not valid"),
        ({"n_jobs": 0}, "n_jobs=0 is not valid"),
        ({"random_state": 1.5}, "random_state=1.5 is not a seed"),
    ],
)
def test_bad_input_is_refused_before_any_fit(options, message, monkeypatch):
    monkeypatch.setattr("fastresample.fitters._generic.Refitter.run", None)
    with pytest.raises((ValueError, TypeError), match=message):
        fr.evaluate(**{"estimator": Ridge(), "X": X, "y": Y, "engine": "generic", **options})
