"""Pipelines from end to end: compiled steps, refitted ones, and the learners after them."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection
from sklearn.base import BaseEstimator, TransformerMixin, clone, is_classifier
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFECV, SelectKBest, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    KBinsDiscretizer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    PolynomialFeatures,
    PowerTransformer,
    RobustScaler,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)
from sklearn.random_projection import GaussianRandomProjection
from sklearn.tree import DecisionTreeRegressor

import fastresample as fr
from fastresample import compat
from fastresample.errors import FitFailedWarning
from fastresample.fitters.paths.neighbours import _neighbours
from fastresample.fitters.steps._impute import Impute
from tests.fitters.steps.cases import NUMBERS, OTHERS, frame, one_hot, ordinal, usual

pytestmark = pytest.mark.paths

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 5))
FRAME = frame(3, 150).drop(columns="seldom")
Y = np.exp(
    X @ [0.3, -0.3, 0.1, 0, 0] + FRAME["size"].to_numpy() / 40 + (FRAME["sex"] == "f").to_numpy()
)
LABELS = np.where(np.median(Y) < Y, "high", "low")
THIRDS = Y.argsort().argsort() * 3 // Y.size
NAMED = FRAME.assign(name=[f"n{row % 140}" for row in range(150)])
SCHEMES = {
    "folds": fr.KFold(5),
    "bootstrap": fr.Bootstrap(4),
    "halves": fr.Holdout(0.5, n_repeats=4),
}


def run(model, X, y, engine, **options):
    scoring = "log_loss" if is_classifier(model) else "rmse"
    options = {"cv": 20, "scoring": scoring, "inference": "quick", "random_state": 0, **options}
    return fr.evaluate({"m": model}, X, y, engine=engine, **options)


def compare(model, X=X, y=Y, rtol=1e-8, most_handed_back=0, **options):
    """The engine of a run whose scores are those of the pipeline itself."""
    before = repr(model)
    ours, real = (run(model, X, y, engine, **options) for engine in ("auto", "generic"))
    for side in ("test", "train") if options.get("train_scores") else ("test",):
        np.testing.assert_allclose(
            ours.scores(on=side), real.scores(on=side), rtol=rtol, atol=1e-10
        )
    assert ours.engines["m"].n_fallbacks <= most_handed_back  # Or the estimator met only itself.
    assert repr(model) == before
    return ours.engines["m"]


LEARNERS = {
    "least squares": (LinearRegression(), Y),
    "through the origin": (LinearRegression(fit_intercept=False), Y),
    "weak ridge": (Ridge(1e-4), np.column_stack([Y, X[:, 0]])),
    "lasso": (Lasso(0.01), Y),
    "elastic net": (ElasticNet(0.01, selection="random", random_state=1), Y),
    "logistic": (LogisticRegression(class_weight="balanced"), LABELS),
    "multinomial": (LogisticRegression(class_weight={0: 2}, fit_intercept=False), THIRDS),
    "Newton": (LogisticRegression(solver="newton-cholesky"), LABELS),
    "discriminant": (LinearDiscriminantAnalysis(), THIRDS),
    "shrunk": (LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.2), THIRDS),
    "Bayes": (GaussianNB(var_smoothing=1e-3), LABELS),
    "neighbours": (KNeighborsRegressor(), Y),
    "dummy": (DummyRegressor(), Y),
    "stump": (DecisionTreeRegressor(max_depth=1), Y),
}


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("name", LEARNERS)
def test_each_learner_takes_full_one_hot_blocks(name, scheme):
    learner, y = LEARNERS[name]
    model = make_pipeline(usual(sparse_threshold=0), learner)
    engine = compare(model, FRAME, y, 1e-7, cv=SCHEMES[scheme], train_scores=True)
    assert engine.reason.endswith("after compiled steps")


@pytest.mark.parametrize(
    "name", ["least squares", "weak ridge", "lasso", "logistic", "discriminant"]
)
@pytest.mark.parametrize(
    "steps",
    [
        lambda: [usual(encoder=ordinal()), StandardScaler()],
        lambda: [usual(encoder=one_hot(drop="first")), MinMaxScaler(clip=True)],
        lambda: [
            make_column_transformer((make_pipeline(SimpleImputer(), MinMaxScaler()), NUMBERS)),
            SelectKBest(f_regression, k=3),
            PolynomialFeatures(include_bias=False),
        ],
        lambda: [
            make_column_transformer(
                (SplineTransformer(3, include_bias=False), ["size"]), (one_hot(), ["sex"])
            )
        ],
    ],
    ids=["ordinal", "clipped", "stacked", "splines"],
)
@pytest.mark.filterwarnings("ignore:.*unknown categories")
def test_learners_read_other_tables_and_weights(steps, name):
    learner, y = LEARNERS[name]
    y = Y if y.ndim > 1 else THIRDS if is_classifier(learner) else y
    weights = {} if name == "discriminant" else {"sample_weight": 1 + np.arange(150) % 3}
    engine = compare(make_pipeline(*steps(), learner), FRAME, y, 1e-7, 2, cv=10, **weights)
    assert engine.kind != "generic"


@pytest.mark.parametrize("table", [FRAME, NAMED], ids=["tall", "wide"])
@pytest.mark.parametrize("scheme", ["folds", "bootstrap"])
@pytest.mark.parametrize(
    ("learner", "y", "rtol"),
    [
        (Ridge(), Y, 1e-4),
        (Ridge(3, fit_intercept=False, tol=0.05), Y, 1e-8),  # Far from the optimum.
        (LinearRegression(tol=0.02), Y, 1e-8),
        (Lasso(0.02), Y, 1e-8),
        (LogisticRegression(), THIRDS, 1e-8),
        (KNeighborsRegressor(), Y, 1e-8),
    ],
)
def test_a_sparse_matrix_has_its_own_solver(learner, y, rtol, scheme, table):
    model = make_pipeline(usual(sparse_threshold=1), MaxAbsScaler(), learner)
    weights = None if isinstance(learner, KNeighborsRegressor) else 1 + np.arange(150) % 2
    engine = compare(model, table, y, rtol, cv=SCHEMES[scheme], sample_weight=weights)
    assert engine.kind == ("exact" if weights is None else "equivalent")


def test_the_exact_engine_leaves_sparse_least_squares_to_the_estimator():
    model = make_pipeline(usual(sparse_threshold=1), Ridge())
    assert "equivalent, not exact" in run(model, FRAME, Y, "exact").engines["m"].reason
    with pytest.raises(TypeError, match=r"[Ss]parse"):
        run(make_pipeline(usual(sparse_threshold=1), GaussianNB()), FRAME, LABELS, "auto")


def test_many_categories_are_never_made_dense():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.normal(size=20_000), "id": rng.integers(1000, size=20_000).astype(str)}
    )
    y = table["x"].to_numpy() + rng.normal(size=20_000)
    for learner, target in ((Ridge(), y), (Lasso(0.001), y), (LogisticRegression(), y > 0)):
        model = make_pipeline(usual(), learner)
        run(model, table[:3000], target[:3000], "auto", cv=4)  # Compiling takes memory too.
        tracemalloc.start()
        engine = run(model, table, target, "auto", cv=4).engines["m"]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (engine.kind, engine.n_fallbacks) == ("equivalent", 0)
        assert peak < 20_000 * 1000 * 8 / 4


@pytest.mark.parametrize(
    ("options", "is_real"),
    [
        ({"func": np.log, "inverse_func": np.exp}, False),
        ({"transformer": RobustScaler()}, False),
        ({"transformer": PowerTransformer()}, True),
        (
            {
                "func": lambda y: y / y.max(),
                "inverse_func": lambda y: 9 * y,
                "check_inverse": False,
            },
            True,
        ),
    ],
)
@pytest.mark.parametrize("is_outermost", [True, False])
def test_a_transformed_target(options, is_real, is_outermost):
    steps = usual(encoder=one_hot(drop="if_binary")), SelectKBest(f_regression, k=4)
    model = make_pipeline(*steps, TransformedTargetRegressor(Lasso(0.02), **options))
    if is_outermost:
        model = TransformedTargetRegressor(make_pipeline(*steps, Lasso(0.02)), **options)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of unknown categories.
        engine = compare(model, FRAME, cv=fr.Bootstrap(20), most_handed_back=1, train_scores=True)
    assert engine.kind == "equivalent"
    assert ("refitted" in engine.reason) == is_real


class Ratio(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.mean_ = X["size"].mean()
        return self

    def transform(self, X):
        return X.assign(ratio=(X["size"] / self.mean_) ** 2)


@pytest.mark.parametrize(
    ("steps", "culprit"),
    [
        ((Ratio(), usual(sparse_threshold=0)), "Ratio"),
        ((usual(PowerTransformer(), sparse_threshold=0),), "PowerTransformer"),
        ((usual(sparse_threshold=1), TruncatedSVD(3), MinMaxScaler()), "TruncatedSVD"),
        ((usual(sparse_threshold=0), GaussianRandomProjection(3)), "GaussianRandomProjection"),
    ],
)
@pytest.mark.filterwarnings("ignore::fastresample.errors.ResamplingWarning")
def test_only_an_unknown_step_is_refitted(steps, culprit, monkeypatch):
    model = make_pipeline(*steps, Ridge())
    engine = compare(model, FRAME, rtol=1e-6, cv=fr.Bootstrap(20), train_scores=True)
    assert engine.reason.count("refitted for real") == 1
    assert f"its step {culprit} " in engine.reason
    fits, fit = [], SimpleImputer.fit
    monkeypatch.setattr(SimpleImputer, "fit", lambda *given: fits.append(1) or fit(*given))
    run(model, FRAME, Y, "auto", cv=40)
    assert 1 <= len(fits) <= 2  # Those of the check.


def test_a_step_that_fits_across_shuffled_folds_gets_the_runs_seed():
    columns = make_column_transformer((TargetEncoder(), ["town"]), (SimpleImputer(), NUMBERS))
    model = make_pipeline(columns, Ridge())
    ours, real = (run(model, FRAME, Y, engine) for engine in ("auto", "generic"))
    assert "TargetEncoder" in ours.engines["m"].reason
    assert ours.engines["m"].kind == "exact"
    np.testing.assert_allclose(ours.scores(), real.scores(), rtol=1e-8)
    kept = fr.evaluate(model, FRAME, Y, cv=2, keep="models", random_state=0)
    assert kept.models()[0][0].transformers[0][1].cv == 5


@pytest.mark.parametrize("options", [{}, {"p": 1}, {"weights": "distance"}, {"n_neighbors": 1}])
@pytest.mark.parametrize("n_more", [0, 60])
def test_neighbours_that_one_split_lists_serve_the_others(options, n_more):
    noise = np.random.default_rng(0).lognormal(size=(150, n_more)) * X[:, :1]
    table = pd.concat(
        [FRAME.drop(columns="town"), pd.DataFrame(noise, FRAME.index).add_prefix("x")], axis=1
    )
    model = make_pipeline(usual(), KNeighborsRegressor(**options))
    assert compare(model, table, cv=fr.KFold(3, n_repeats=6)).kind == "exact"


@pytest.mark.parametrize("listed_per_call", [1, 2000, 1 << 18])
@pytest.mark.parametrize("cv", [fr.KFold(3, n_repeats=6), fr.Bootstrap(12)], ids=["folds", "drawn"])
def test_nearby_lists_and_own_searches_mix_in_one_block(monkeypatch, cv, listed_per_call):
    """The fills move so far that some lists run out, and some splits lack a town."""
    monkeypatch.setattr(_neighbours, "_LISTED_PER_CALL", listed_per_call)
    model = make_pipeline(usual(), KNeighborsRegressor())
    search = fr.GridSearch(model, {"kneighborsregressor__n_neighbors": [1, 4, 9]}, cv=cv)
    table = FRAME.assign(income=FRAME["income"].where(X[:, 0] > 0.5) ** 3)
    ours, real = (
        clone(search).set_params(engine=engine, random_state=0).fit(table, Y).candidates_
        for engine in ("fast", "generic")
    )
    np.testing.assert_allclose(ours.scores, real.scores, rtol=1e-9)


def test_a_step_that_magnifies_rounding_gets_the_real_steps_before_it():
    counts = np.random.default_rng(0).integers(11, size=(150, 3))
    bins = KBinsDiscretizer(5, encode="ordinal", strategy="uniform")
    engine = compare(make_pipeline(StandardScaler(), bins, Ridge()), counts)
    assert "with the steps before it" in engine.reason


def test_steps_that_pass_frames():
    first = make_column_transformer((SimpleImputer(), ["income"]), remainder="passthrough")
    second = make_column_transformer(
        (StandardScaler(), ["simpleimputer__income"]), (one_hot(), OTHERS)
    )
    model = make_pipeline(first, second, Ridge()).set_output(transform="pandas")
    assert compare(model, FRAME).kind == "exact"
    with sklearn.config_context(transform_output="pandas"):
        assert (
            "refitted"
            not in compare(make_pipeline(usual(encoder=one_hot()), Ridge()), FRAME).reason
        )


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (make_pipeline(make_column_transformer((CountVectorizer(), "town")), Ridge()), "sparse"),
        (
            make_pipeline(
                make_column_transformer((MinMaxScaler(), ["size"])), KNNImputer(), Ridge()
            ),
            "KNNImputer",
        ),
        (make_pipeline(usual(), type("Custom", (Pipeline,), {})([("r", Ridge())])), "Custom"),
    ],
)
def test_the_reason_names_what_keeps_a_short_run_generic(model, words):
    engine = compare(model, FRAME, cv=5 if words == "KNNImputer" else 20)
    assert engine.kind == "generic"
    assert words in engine.reason


@pytest.mark.parametrize("engine", ["auto", "fast"])
def test_what_scikit_learn_refuses_gives_no_score(engine):
    for model in (
        make_pipeline(make_column_transformer((StandardScaler(), ["income"])), Ridge()),
        make_pipeline(
            make_column_transformer((SimpleImputer(), "income")), DecisionTreeRegressor()
        ),
        make_pipeline(usual(encoder=OneHotEncoder(drop=["red"])), DecisionTreeRegressor()),
        make_pipeline(usual(MinMaxScaler((1, 0))), Ridge()),
    ):
        with pytest.raises(
            ValueError, match=r"NaN|2-dimensional|should have length|range|not possible"
        ):
            run(model, FRAME, Y, engine)


def test_the_check_covers_the_steps_of_any_learner(monkeypatch):
    monkeypatch.setattr(MinMaxScaler, "transform", lambda self, X: X**3)
    assert "differs from" in compare(make_pipeline(MinMaxScaler(), Ridge())).reason
    tree = make_pipeline(MinMaxScaler(), DecisionTreeRegressor(max_depth=1))
    assert "differ from the compiled" in compare(tree).reason


def test_the_choices_of_an_earlier_step_are_kept():
    model = make_pipeline(RFECV(Ridge(), cv=2), Ridge())
    result = fr.evaluate(model, X[:, :2], X[:, :2].sum(axis=1), cv=20, random_state=0)
    assert result.choices() == [{"rfecv__features": [0, 1]}] * 20


def test_float32():
    single = FRAME.astype({"size": np.float32, "income": np.float32}).drop(
        columns=["children", "year"]
    )
    assert (
        compare(make_pipeline(usual(sparse_threshold=0), Ridge()), single, rtol=1e-5).kind
        == "equivalent"
    )
    assert run(make_pipeline(usual(), Ridge()), single, Y, "exact").engines["m"].kind == "generic"
    assert "float64" in compare(make_pipeline(PCA(3), Ridge()), X.astype(np.float32)).reason
    model = make_pipeline(MinMaxScaler(), LogisticRegression())
    assert compare(model, X.astype(np.float32), LABELS, 1e-4, 2).kind == "equivalent"


def test_a_step_that_fails_on_one_split_is_recorded():
    categories = np.where(np.arange(150) == 7, 9, np.arange(150) % 3)[:, None]
    model = make_pipeline(OneHotEncoder(sparse_output=False), Ridge())
    with pytest.warns(FitFailedWarning, match="unknown categories"):
        result = run(model, categories, Y, "auto")
    assert np.isnan(result.scores()).sum() == result.engines["m"].n_fallbacks == 1
    assert "OneHotEncoder 'onehotencoder' found unknown" in result.engines["m"].reason


def test_a_step_warns_where_it_would():
    table = frame(3, 150)
    model = make_pipeline(usual(sparse_threshold=0), Ridge())
    with pytest.warns(UserWarning, match=r"without any observed values. \[1 time\]"):
        ours = run(model, table, Y, "auto")
    assert ours.engines["m"].n_fallbacks == 0
    with pytest.warns(UserWarning, match="Skipping features") as caught:
        scores = compat.cross_val_score(model, table, Y, cv=6)
    with pytest.warns(UserWarning, match="Skipping features") as expected:
        np.testing.assert_allclose(scores, model_selection.cross_val_score(model, table, Y, cv=6))
    assert [str(own.message) for own in caught] == [str(own.message) for own in expected]


def test_compat_compiles_the_steps():
    model = make_pipeline(usual(sparse_threshold=0), LinearRegression())
    for name in ("cross_val_score", "cross_val_predict"):
        ours = getattr(compat, name)(model, FRAME, Y, cv=6, engine="fast")
        np.testing.assert_allclose(
            ours, getattr(model_selection, name)(model, FRAME, Y, cv=6), 1e-8
        )
    options = {"cv": 3, "n_permutations": 10}
    ours = compat.permutation_test_score(model, FRAME, Y, engine="fast", **options)[1]
    np.testing.assert_allclose(
        ours, model_selection.permutation_test_score(model, FRAME, Y, **options)[1]
    )


GRID = {
    "selectkbest__k": [2, 4],
    "columntransformer__pipeline-1__standardscaler__with_std": [True, False],
}


def test_candidates_share_the_steps_that_they_have_in_common(monkeypatch):
    model = make_pipeline(usual(encoder=ordinal()), SelectKBest(f_regression), Ridge())
    imputed, apply = [], Impute.apply

    def counted(step, table):
        imputed.append(len(table.splits))
        return apply(step, table)

    def search(grid, engine):
        imputed.clear()
        search = fr.GridSearch(model, grid, cv=5, engine=engine, random_state=0)
        return search.fit(FRAME, Y), sum(imputed)

    monkeypatch.setattr(Impute, "apply", counted)
    grid = {**GRID, "ridge__alpha": [1, 100]}
    (ours, n_calls), (real, _) = search(grid, "auto"), search(grid, "generic")
    assert n_calls == search({"selectkbest__k": [2], "ridge__alpha": [1, 100]}, "auto")[1]
    np.testing.assert_allclose(*(own.candidates_.mean for own in (ours, real)), 1e-8)


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss"])
def test_a_nested_search_chooses_alike(scoring):
    model = make_pipeline(usual(encoder=one_hot()), LogisticRegression(max_iter=500))
    name, values = ("alpha" if "alpha" in model[-1].get_params() else "C"), [0.01, 1, 1.0001, 100]
    search = model_selection.GridSearchCV(
        model, {f"logisticregression__{name}": values}, cv=3, scoring=scoring
    )
    ours, real = (run(search, FRAME, LABELS, engine, cv=3) for engine in ("auto", "generic"))
    assert ours.engines["m"].kind == "equivalent"
    assert ours.choices() == real.choices()
    np.testing.assert_allclose(ours.scores(), real.scores(), 1e-5)


@given(
    st.sampled_from(["least squares", "logistic", "neighbours", "lasso"]),
    st.sampled_from([SplineTransformer(3), PCA(0.9), PolynomialFeatures(), MinMaxScaler()]),
    st.integers(0, 1000),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_split_does_not_depend_on_its_block(name, step, seed):
    learner, y = LEARNERS[name]
    numbers = make_pipeline(SimpleImputer(), RobustScaler(), clone(step))
    columns = (numbers, ["size", "income"]), (SplineTransformer(3), ["year"]), (one_hot(), OTHERS)
    model = make_pipeline(make_column_transformer(*columns), learner)
    splits = list(fr.Holdout(0.6, n_repeats=6, random_state=seed).split(FRAME))
    together = run(model, FRAME, y, "fast", cv=splits).scores()
    assert together[3] == run(model, FRAME, y, "fast", cv=splits[3:4]).scores()[0]


def test_threads_give_the_same_scores():
    model = make_pipeline(usual(), KNeighborsClassifier())
    serial, threaded = (
        run(model, FRAME, LABELS, "auto", cv=fr.KFold(5, n_repeats=40), n_jobs=n) for n in (1, 2)
    )
    np.testing.assert_array_equal(serial.scores(), threaded.scores())
