"""Any estimator on any kind of data, against scikit-learn's own loop."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk
from sklearn import model_selection as selection
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import fastresample as fr
from tests.plain_models import ClassShares, Majority, MeanOnly, Recorder

X, Y = make_classification(60, 5, flip_y=0.2, random_state=0)
CV = selection.KFold(3, shuffle=True, random_state=0)
ROWS = np.arange(12.0)[:, None]


def agrees(model, X, y, scoring, cv=CV, **options):
    result = fr.evaluate(model, X, y, cv=cv, scoring=scoring, engine="generic", **options)
    expected = selection.cross_validate(model, X, y, cv=cv, scoring=scoring, error_score="raise")
    for name in scoring:
        np.testing.assert_allclose(
            result.scores(name), expected[f"test_{name}"], 1e-8, err_msg=name
        )


def test_every_scikit_learn_name_keeps_its_value():
    names = [n for n in sk.get_scorer_names() if "samples" not in n and "top_k" not in n]
    for_counts = [name for name in names if "poisson" in name or "gamma" in name]
    y = Y.copy()
    y[::7] = 1 - y[::7]
    cv = selection.KFold(2)
    # MAPE is undefined at a target of zero.
    for_counts.append("neg_mean_absolute_percentage_error")
    agrees(LogisticRegression(), X, y, [name for name in names if name not in for_counts], cv)
    agrees(Ridge(), X, Y + 5.0, for_counts, cv)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(2, 4))
def test_weighted_scores_with_ties_and_a_missing_class(seed, n_classes):
    rng = np.random.default_rng(seed)
    features = rng.integers(0, 3, (45, 2)) * [1e-3, 1e6]
    y, w = rng.permutation(np.r_[n_classes, np.arange(44) % n_classes]), rng.uniform(0.5, 2, 45)
    labels, model = np.arange(n_classes + 1), DecisionTreeClassifier(max_depth=2, random_state=0)
    names = ["accuracy", "f1_macro", "log_loss", "brier"]
    result = fr.evaluate(
        model, features, y, cv=CV, scoring=names, sample_weight=w, engine="generic"
    )
    total = 0
    for split, (train, test) in enumerate(CV.split(features)):
        model.fit(features[train], y[train], sample_weight=w[train])
        predicted, table = model.predict(features[test]), np.zeros((15, labels.size))
        table[:, model.classes_] = model.predict_proba(features[test])
        expected = [
            sk.accuracy_score(y[test], predicted, sample_weight=w[test]),
            sk.f1_score(y[test], predicted, sample_weight=w[test], average="macro"),
            sk.log_loss(y[test], table, sample_weight=w[test], labels=labels),
            sk.brier_score_loss(y[test], table, sample_weight=w[test], labels=labels),
        ]
        assert [result.scores(name)[split] for name in names] == pytest.approx(expected, 1e-8)
        total += sk.confusion_matrix(y[test], predicted, sample_weight=w[test], labels=labels)
    np.testing.assert_allclose(result.confusion_matrix(), total)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_with_text_categories_and_gaps(library):
    columns = {
        "note": np.where(X[:, 0] > 0, "good fine day", "bad day").tolist(),
        "kind": np.where(X[:, 1] > 0, "a", "b").tolist(),
        "size": np.where(X[:, 2] > 1, np.nan, X[:, 3]),
    }
    if library is pd:
        frame = pd.DataFrame(columns, index=np.arange(60)[::-1]).astype({"kind": "category"})
    else:
        frame = pl.DataFrame(columns, schema_overrides={"kind": pl.Categorical})
    steps = (CountVectorizer(), "note"), (OneHotEncoder(), ["kind"]), (SimpleImputer(), ["size"])
    model = make_pipeline(make_column_transformer(*steps), LogisticRegression())
    agrees(model, frame, library.Series(np.array(["no", "yes"])[Y]), ["accuracy", "roc_auc"])


@pytest.mark.parametrize(
    ("model", "features"),
    [
        (LogisticRegression(), scipy.sparse.coo_matrix(X)),
        (LogisticRegression(), scipy.sparse.csc_array(X)),
        (LogisticRegression(), X.tolist()),
        (SVC(kernel="precomputed"), X @ X.T),
        (make_pipeline(KNeighborsClassifier(metric="precomputed")), sk.pairwise_distances(X)),
        (DecisionTreeClassifier(random_state=0), np.where(X > 1, np.nan, X)),
        (make_pipeline(CountVectorizer(), MultinomialNB()), [f"w{v:.0f}x" for v in X[:, 0]]),
        (StackingClassifier([("nb", GaussianNB())], cv=2), X),
    ],
)
def test_kinds_of_features(model, features):
    agrees(model, features, Y, ["accuracy", "roc_auc"])


def test_several_outputs():
    features, y = make_regression(40, 4, n_targets=3, noise=5, random_state=0)
    agrees(Ridge(), features, pd.DataFrame(y), ["r2", "neg_root_mean_squared_error"])


def test_many_classes_and_scorer_objects():
    features, y = make_classification(60, 5, n_informative=3, n_classes=3, random_state=0)
    scoring = {
        "roc_auc_ovr": "roc_auc_ovr",
        "top": sk.get_scorer("top_k_accuracy"),
        "f2": sk.make_scorer(sk.fbeta_score, beta=2, average="macro"),
        "own": lambda model, X, y: model.coef_[0, 0] + len(y),
    }
    agrees(LogisticRegression(), features, np.array(list("cab"))[y], scoring)


@pytest.mark.parametrize("model", [RidgeClassifier(), GaussianNB()])
def test_pos_label_picks_the_class(model):
    names = ["precision", "average_precision", "roc_auc", "jaccard"]
    result = fr.evaluate(model, X, np.array(["b", "a"])[Y], cv=CV, scoring=names, pos_label="a")
    expected = selection.cross_validate(model, X, Y, cv=CV, scoring=names)
    for name in names:
        np.testing.assert_allclose(result.scores(name), expected[f"test_{name}"], rtol=1e-8)


def test_objects_with_only_fit_and_predict():
    model = MeanOnly()
    result = fr.evaluate(model, ROWS[:4], [1, 2, 3, 4], cv=fr.LeaveOneOut(), scoring="r2")
    assert result.estimate() == pytest.approx(-7 / 9)
    assert not vars(model)
    assert fr.evaluate(Majority(), ROWS, list("aaab") * 3, cv=3).estimate("accuracy") == 0.75
    assert fr.evaluate(Majority(), ROWS, [0, 0, 0, 1] * 3, cv=3).estimate("accuracy") == 0.75


def test_average_precision_of_many_classes_through_its_scorer():
    scorer, y = sk.get_scorer("average_precision"), np.arange(60) % 3
    result = fr.evaluate(GaussianNB(), X, y, cv=CV, scoring=scorer, engine="generic")
    expected = selection.cross_val_score(GaussianNB(), X, y, cv=CV, scoring=scorer)
    np.testing.assert_allclose(result.scores(), expected, 1e-8)


def test_a_step_that_works_in_place_spoils_no_later_prediction():
    scoring = ["accuracy", "log_loss", "roc_auc", lambda model, X, y: model.score(X, y)]
    models = {
        copy: make_pipeline(StandardScaler(copy=copy), LogisticRegression())
        for copy in (True, False)
    }
    result = fr.evaluate(models, 5 * X + 3, Y, cv=CV, scoring=scoring, engine="generic")
    copied, in_place = result.summary()["estimate"].to_numpy().reshape(2, -1)
    np.testing.assert_allclose(in_place, copied, 1e-8)


def test_decisions_by_pairs_are_not_read_as_classes():
    model = make_pipeline(StandardScaler(), SVC(decision_function_shape="ovo"))
    agrees(model, X, Y, ["roc_auc"])
    agrees(model, X, np.arange(60) % 4, ["accuracy"], keep="predictions")
    with pytest.raises(ValueError, match="use decision_function_shape='ovr'"):
        fr.evaluate(model, X, np.arange(60) % 3, scoring="roc_auc_ovr")


def test_probability_columns_follow_the_task():
    cv, y = fr.KFold(3, shuffle=False), [0, 0, 1, 1, 2, 2]
    result = fr.evaluate(ClassShares(), ROWS[:6], y, cv=cv, keep="predictions")
    expected = [[0, 0.5, 0.5], [0.5, 0, 0.5], [0.5, 0.5, 0]]
    assert result.predictions().probabilities[::2].tolist() == expected
    split = [([0, 1, 2, 3], [4, 5])]
    result = fr.evaluate(ClassShares(), ROWS[:6], [0, 1, 2, 2, 0, 1], cv=split, scoring="log_loss")
    assert result.estimate() == pytest.approx(np.log(4))


def test_decisions_of_a_model_that_saw_two_of_three_classes():
    y = np.repeat([0, 1, 2], 4)
    split = [([0, 1, 8, 9], [2, 3, 4, 10, 11])]
    result = fr.evaluate(RidgeClassifier(), ROWS, y, cv=split, scoring="roc_auc_ovr")
    assert result.estimate() == pytest.approx((1 + 0.5 + 1) / 3)


def test_each_method_is_called_once_per_split(monkeypatch):
    calls = []
    for method in ("predict", "predict_proba"):
        real = getattr(ClassShares, method)
        monkeypatch.setattr(ClassShares, method, lambda s, X, f=real: calls.append(f) or f(s, X))
    scoring = [
        "accuracy",
        "balanced_accuracy",
        "roc_auc",
        "log_loss",
        "d2_brier_score",
        "rand_score",
    ]
    fr.evaluate(ClassShares(), X, Y, cv=4, scoring=scoring)
    assert sorted(map(calls.count, set(calls))) == [4, 4]


def test_weights_reach_the_fit_and_the_score():
    data = {"X": ROWS[:3], "y": [1, 3, 0], "cv": [([2], [0, 1])], "scoring": "mse"}
    assert fr.evaluate(Recorder(), **data, sample_weight=[3, 1, 1]).estimate() == 3
    assert (
        fr.evaluate(Recorder(), **data, sample_weight=[3, 1, 1], score_weight=[1] * 3).estimate()
        == 5
    )


def test_bootstrap_copies_keep_their_weights_and_params():
    model, y = make_pipeline(StandardScaler(), Recorder()), ROWS[:, 0]
    params = {"recorder__extra": list(-y), "recorder__constant": "twelve chars"}
    result = fr.evaluate(
        model, ROWS, y, cv=fr.Bootstrap(3), sample_weight=y + 1, params=params,
        keep="models", random_state=0,
    )  # fmt: skip
    for fitted in (pipeline[-1] for pipeline in result.models()):
        assert len(set(fitted.y_)) < len(fitted.y_) == 12
        assert fitted.weights_.tolist() == (fitted.y_ + 1).tolist()
        assert (fitted.extra_, fitted.constant_) == ((-fitted.y_).tolist(), "twelve chars")


@pytest.mark.parametrize("model", [BayesianRidge(), Ridge()])
def test_gaussian_deviance(model):
    features, y = make_regression(40, 3, noise=5, random_state=0)
    cv, expected = fr.KFold(4, random_state=0), []
    for train, test in cv.split(features):
        model.fit(features[train], y[train])
        if isinstance(model, BayesianRidge):
            std = model.predict(features[test], return_std=True)[1]
        else:
            std = np.sqrt(np.mean((model.predict(features[train]) - y[train]) ** 2))
        expected.append(-2 * stats.norm.logpdf(y[test], model.predict(features[test]), std).mean())
    result = fr.evaluate(model, features, y, cv=cv, scoring="gaussian_deviance")
    np.testing.assert_allclose(result.scores(), expected, rtol=1e-8)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda y: y[:, None],
        lambda y: pd.DataFrame({"y": y}),
        lambda y: pd.Series(y, dtype="category"),
        lambda y: pd.Series(y, dtype="Int64"),
        lambda y: pl.Series(y.astype(str)).cast(pl.Categorical),
    ],
)
def test_any_container_of_targets(wrap):
    with warnings.catch_warnings(action="error"):
        scores = [
            fr.evaluate(GaussianNB(), X, y, cv=3, random_state=0).scores() for y in (Y, wrap(Y))
        ]
    np.testing.assert_array_equal(*scores)
