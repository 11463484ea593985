"""Estimators and scorers receive what `cross_validate` would hand them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_iris
from sklearn.ensemble import IsolationForest, StackingClassifier
from sklearn.feature_selection import RFE, RFECV
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score, brier_score_loss, make_scorer, roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor, RegressorChain
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC

import fastresample as fr

N = 60
RNG = np.random.default_rng(0)
SHOP = RNG.permutation(N) % 3
FRAME = pd.DataFrame({"a": RNG.normal(size=N), "shop": SHOP}, index=RNG.permutation(N))
Y = pd.Series(FRAME["a"] + np.array([0, 5, -3])[SHOP] + RNG.normal(size=N), name="sales")
WEIGHTS = RNG.uniform(0.1, 5, N)
CV = sk.KFold(3, shuffle=True, random_state=0)
IRIS = load_iris(return_X_y=True)


def agrees(model, X, y, scoring="r2", cv=CV, **options):
    result = fr.evaluate(model, X, y, cv=cv, scoring=scoring, on_error="raise", **options)
    expected = sk.cross_val_score(model, X, y, cv=cv, scoring=scoring, error_score="raise")
    np.testing.assert_allclose(result.scores(), expected, 1e-8)
    return result


class ShopMeans(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.means_ = pd.Series(y).groupby(X["shop"]).mean()
        return self

    def transform(self, X):
        return np.c_[X["a"], X["shop"].map(self.means_)]


BY_SHOP = make_pipeline(ShopMeans(), Ridge())


@pytest.mark.parametrize("options", [{"engine": "generic"}, {"engine": "fast"}, {"n_jobs": 2}])
def test_a_series_keeps_its_index(options):
    assert agrees(BY_SHOP, FRAME, Y, **options).estimate() > 0.85


def test_a_series_keeps_its_index_in_a_nested_search():
    grid = {"ridge__alpha": [0.1, 100]}
    theirs = agrees(sk.GridSearchCV(BY_SHOP, grid, cv=CV), FRAME, Y)
    ours = fr.GridSearch(BY_SHOP, grid, cv=CV, scoring="r2")
    for engine in ("auto", "generic"):
        result = fr.evaluate(ours, FRAME, Y, cv=CV, scoring="r2", engine=engine)
        np.testing.assert_allclose(result.scores(), theirs.scores(), 1e-8)


@pytest.mark.parametrize("y", [Y, pl.Series(Y.to_numpy()), pd.DataFrame({"p": Y, "q": -Y})])
def test_scorers_get_the_kind_of_target(y):
    for scorer in (
        lambda model, X, own: float(type(own) is type(y)),
        make_scorer(lambda own, predicted: float(type(own) is type(y))),
    ):
        assert agrees(Ridge(), FRAME, y, scorer).estimate() == 1


def test_a_scorer_may_look_rows_up_on_the_fast_path(tmp_path):
    cost = pd.Series(WEIGHTS, Y.index)
    scorer = make_scorer(lambda y, predicted: (abs(y - predicted) * cost[y.index]).mean())
    result = agrees(Ridge(), FRAME, Y, scorer, engine="fast")
    result.save(tmp_path / "result")
    assert fr.load(tmp_path / "result").estimate() == result.estimate()


def test_a_series_keeps_its_index_in_a_simulation():
    class OfArrays(ShopMeans):
        def fit(self, X, y):
            return super().fit(X, pd.Series(np.asarray(y), X.index))

    models = {"aligns": BY_SHOP, "plain": make_pipeline(OfArrays(), Ridge())}
    source, options = fr.sources.Empirical(FRAME, Y), {"n_samples": 30, "random_state": 0}
    study = fr.simulate(models, source, methods={"cv": CV}, n_simulations=2, **options)
    for read in (study.true_scores, study.estimates):
        np.testing.assert_allclose(read(model="aligns"), read(model="plain"), 1e-8)
    parts = fr.bias_variance(models, source, X_test=FRAME, y_test=Y, n_simulations=3, **options)
    aligns, plain = parts.summary().select_dtypes("number").to_numpy()
    np.testing.assert_allclose(aligns, plain, 1e-8)


def test_a_splitter_gets_the_series():
    class ByLabel(sk.BaseCrossValidator):
        def get_n_splits(self, X=None, y=None, groups=None):
            return 2

        def _iter_test_masks(self, X, y, groups):
            return [y.index < 20, y.index >= 20]

    agrees(Ridge(), FRAME, Y, cv=ByLabel())


def test_numbers_in_an_object_series_are_still_labels():
    boxed, plain = (
        fr.evaluate(GaussianNB(), FRAME, y, cv=CV).scores()
        for y in (pd.Series(SHOP, dtype=object), SHOP)
    )
    np.testing.assert_array_equal(boxed, plain)


def joined(frame):
    return frame[["a"]].join(pd.get_dummies(frame["shop"], prefix="shop", dtype=float))


@pytest.mark.parametrize("engine", ["generic", "fast"])
@pytest.mark.parametrize("is_searched", [False, True])
def test_a_step_may_join_frames_under_the_bootstrap(engine, is_searched):
    def estimate(step, X):
        model = make_pipeline(FunctionTransformer(step), Ridge())
        if is_searched:
            model = fr.GridSearch(model, {"ridge__alpha": [0.1, 10]}, cv=2)
        cv = fr.Bootstrap(3)
        return fr.bootstrap_validate(model, X, Y, cv=cv, engine=engine, random_state=0).estimate()

    assert estimate(joined, FRAME) == pytest.approx(estimate(None, joined(FRAME)), 1e-8)


def test_a_step_may_look_rows_up_under_the_bootstrap():
    model = make_pipeline(FunctionTransformer(lambda X: FRAME.reindex(X.index)), Ridge())
    cv = list(fr.Bootstrap(3, random_state=0).split(FRAME))
    agrees(model, FRAME[["shop"]], Y, cv=cv)


@pytest.mark.parametrize("engine", ["generic", "fast"])
@pytest.mark.parametrize(
    "step",
    [
        lambda X: joined(X).join(FRAME[["a"]].add_suffix("2") ** 2).fillna(0),
        lambda X: joined(X).assign(parity=lambda own: own.index % 2),
    ],
)
def test_new_labels_are_not_forced_on_a_step_that_reads_them(step, engine):
    model = make_pipeline(FunctionTransformer(step), Ridge())
    with pytest.raises(ValueError, match="predicts otherwise with new ones"):
        fr.evaluate(model, FRAME, Y, cv=fr.Bootstrap(3), engine=engine)


def test_a_failure_under_the_bootstrap_keeps_its_cause():
    model = make_pipeline(FunctionTransformer(lambda X: FRAME.loc[X.index]), Ridge(-1))
    with pytest.raises(ValueError, match="'alpha' parameter"):
        fr.evaluate(model, FRAME, Y, cv=fr.Bootstrap(2))


SCALED = make_pipeline(StandardScaler(), Ridge())


@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (TransformedTargetRegressor(SCALED, transformer=StandardScaler()), "ridge__sample_weight"),
        (TransformedTargetRegressor(), "sample_weight"),
        (
            make_pipeline(TransformedTargetRegressor(SCALED)),
            "transformedtargetregressor__ridge__sample_weight",
        ),
        (RFE(SCALED, importance_getter="named_steps.ridge.coef_"), "ridge__sample_weight"),
        (MultiOutputRegressor(SCALED), "ridge__sample_weight"),
        (RegressorChain(SCALED), "ridge__sample_weight"),
    ],
)
def test_weights_pass_through_wrappers(model, keyword):
    X, y = FRAME.to_numpy(), Y.to_numpy()
    y = np.c_[y, y**2] if isinstance(model, MultiOutputRegressor | RegressorChain) else y
    weights = {"sample_weight": WEIGHTS, "score_weight": np.ones(N)}
    result = fr.evaluate(model, X, y, cv=CV, scoring="r2", **weights)
    expected = sk.cross_val_score(model, X, y, cv=CV, params={keyword: WEIGHTS})
    np.testing.assert_allclose(result.scores(), expected, 1e-8)


BY_PAIRS = SVC(kernel="linear", decision_function_shape="ovo")


@pytest.mark.parametrize(
    "model",
    [
        RFE(BY_PAIRS),
        make_pipeline(StandardScaler(), RFECV(BY_PAIRS)),
        SelfTrainingClassifier(BY_PAIRS),
        StackingClassifier([("bayes", GaussianNB())], BY_PAIRS),
        sk.GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}),
        fr.GridSearch(make_pipeline(SVC()), {"svc": [SVC(), BY_PAIRS]}),
    ],
)
def test_decisions_by_pairs_are_found_inside_wrappers(model):
    with pytest.raises(ValueError, match="use decision_function_shape='ovr'"):
        fr.evaluate(model, *IRIS, scoring="roc_auc_ovr")


def test_a_wrapper_with_decisions_of_its_own_is_scored():
    ovo, ovr = (
        fr.evaluate(OneVsRestClassifier(each), *IRIS, cv=CV, scoring="roc_auc_ovr").estimate()
        for each in (BY_PAIRS, clone(BY_PAIRS).set_params(decision_function_shape="ovr"))
    )
    assert ovo == ovr


@pytest.mark.parametrize("keep", ["scores", "models"])
@pytest.mark.parametrize("names", [np.arange(3), np.array(list("abc"))])
@pytest.mark.parametrize(
    "model",
    [
        KMeans(5, random_state=0),
        make_pipeline(StandardScaler(), GaussianMixture(4, random_state=0)),
        IsolationForest(n_estimators=3, random_state=0),
    ],
)
def test_clusters_need_not_be_classes(model, names, keep):
    result = agrees(model, IRIS[0], names[IRIS[1]], "adjusted_rand_score", keep=keep)
    assert "adjusted_rand_score" in str(result)


def test_clusters_in_a_simulation():
    model, source = KMeans(5, random_state=0), fr.sources.Empirical(*IRIS)
    study = fr.simulate(
        model, source, n_samples=40, n_simulations=2, methods={"cv": CV},
        scoring="adjusted_rand_score", random_state=0,
    )  # fmt: skip
    drawn = study.replay(0, source)
    expected = adjusted_rand_score(IRIS[1], clone(model).fit(drawn.X).predict(IRIS[0]))
    assert study.true_scores()[0] == pytest.approx(expected, 1e-8)


def test_the_number_of_clusters_can_be_searched():
    given = KMeans(random_state=0), {"n_clusters": [2, 3, 5]}
    ours = fr.GridSearch(*given, cv=CV, scoring="adjusted_rand_score")
    theirs = sk.GridSearchCV(*given, cv=CV, scoring="adjusted_rand_score")
    assert ours.fit(*IRIS).best_score_ == pytest.approx(theirs.fit(*IRIS).best_score_, 1e-8)
    agrees(ours, *IRIS, "adjusted_rand_score")


FOLD = np.where(np.arange(N) < 20, -1, np.arange(N) % 2)
PARTLY = np.where(FOLD < 0, -1, (Y + RNG.normal(0, 3, N) > 0).to_numpy())
LABELLED_ONLY = sk.PredefinedSplit(FOLD)
SELF_TRAINING = SelfTrainingClassifier(GaussianNB())


@pytest.mark.parametrize("as_generator", [False, True])
def test_unlabelled_rows_are_not_a_class(as_generator):
    X, cv = FRAME.to_numpy(), LABELLED_ONLY.split() if as_generator else LABELLED_ONLY
    scoring = {"brier": brier_score_loss, "roc_auc": roc_auc_score}
    result = fr.evaluate(
        SELF_TRAINING, X, PARTLY, cv=cv, scoring=list(scoring), train_scores=as_generator
    )
    assert result.classes.tolist() == [0, 1]
    for split, (train, test) in enumerate(LABELLED_ONLY.split()):
        model = clone(SELF_TRAINING).fit(X[train], PARTLY[train])
        sides = {"test": test, "train": train[PARTLY[train] >= 0]}
        for name, function in scoring.items():
            for on in list(sides)[: 1 + as_generator]:
                expected = function(PARTLY[sides[on]], model.predict_proba(X[sides[on]])[:, 1])
                assert result.scores(name, on=on)[split] == pytest.approx(expected, 1e-8)


def test_unlabelled_rows_in_a_search_and_a_curve():
    options = {"cv": LABELLED_ONLY, "scoring": "neg_brier_score"}
    grid, X = {"threshold": [0.6, 0.9]}, FRAME.to_numpy()
    theirs = sk.GridSearchCV(SELF_TRAINING, grid, **options).fit(X, PARTLY)
    ours = fr.GridSearch(SELF_TRAINING, grid, **options).fit(X, PARTLY)
    assert ours.best_score_ == pytest.approx(theirs.best_score_, 1e-8)
    curve = fr.validation_curve(
        SELF_TRAINING, X, PARTLY, param_name="threshold", param_range=grid["threshold"], **options
    )
    np.testing.assert_allclose(curve.estimate(), theirs.cv_results_["mean_test_score"], 1e-8)


def test_minus_one_stays_a_class_for_a_model_that_learns_it():
    result = agrees(GaussianNB(), FRAME, PARTLY, "accuracy", LABELLED_ONLY)
    assert result.classes.tolist() == [-1, 0, 1]
