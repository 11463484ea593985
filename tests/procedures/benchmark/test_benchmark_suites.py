import os

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import fastresample as fr
from fastresample.sources import Linear, TwoGaussians
from tests.plain_models import Moody, Noise


def line(seed):
    return Linear(2, 0.3)(30, np.random.default_rng(seed))


DATA = {f"set {seed}": line(seed) for seed in range(4)}
MODELS = {"noise": Noise(), "ridge": Ridge(), "mean": DummyRegressor()}


def suite(models=MODELS, datasets=DATA, **options):
    return fr.benchmark(models, datasets, **{"cv": 3, "random_state": 0, **options})


@pytest.mark.parametrize(
    "options",
    [
        {"cv": fr.KFold(3, n_repeats=2), "keep": "predictions", "train_scores": True},
        {"cv": fr.KFold(3, n_repeats=2), "keep": "summary"},
        {"cv": fr.Holdout()},
        {"cv": ShuffleSplit(3, test_size=0.4), "keep": "models"},
    ],
)
def test_a_data_set_gives_what_evaluate_gives(options):
    X, y = TwoGaussians()(60, np.random.default_rng(0))
    groups = None if isinstance(options["cv"], ShuffleSplit) else np.arange(60) // 2
    models = {"bayes": GaussianNB(), "knn": KNeighborsClassifier(3)}
    options = {**options, "scoring": ["accuracy", "roc_auc"], "random_state": 1}
    found = fr.benchmark(models, {"only": (X, y, groups)}, **options)["only"]
    wanted = fr.evaluate(models, X, y, groups=groups, **options)
    pd.testing.assert_frame_equal(found.summary(), wanted.summary())
    assert repr(found) == repr(wanted)
    assert found.compare(*models, metric="accuracy") == wanted.compare(*models, metric="accuracy")
    np.testing.assert_allclose(*(each.roc_curve(model="knn").tpr for each in (found, wanted)))
    np.testing.assert_array_equal(*(each.confusion_matrix(model="knn") for each in (found, wanted)))
    if options.get("keep") != "summary":
        pd.testing.assert_frame_equal(found.to_frame(), wanted.to_frame())
    if options.get("keep") in ("predictions", "models"):
        assert repr(found.rescore("brier")) == repr(wanted.rescore("brier"))


def test_ranks_and_tests_follow_the_metrics_direction():
    result = suite(scoring=["mse", "neg_mean_squared_error", "r2"])
    assert result.ranks["ridge"] == result.by("r2").ranks["ridge"] == 1
    assert result.ranks == result.by("neg_mean_squared_error").ranks
    assert result.table["set 2", "mean"] == result["set 2"].estimate("mse", model="mean")
    for table in (result.table, result.table.to_frame(), result.table.to_frame("polars")):
        assert vars(result.friedman) == vars(fr.stats.friedman(table, better="lower"))
        assert dict(result.pairwise) == fr.stats.pairwise_wilcoxon(table, better="lower")
    assert (result.pairwise["ridge", "noise"].wins, result.pairwise["noise", "ridge"].wins) == (
        4,
        0,
    )
    assert result.pairwise["ridge", "noise"].statistic == 10
    assert (len(result.summary()), len(result.pairwise.to_frame())) == (36, 3)


def test_loaders_run_once_and_when_due():
    events = []

    class Watching(DummyRegressor):
        def fit(self, X, y):
            events.append("fit")
            return super().fit(X, y)

    loaders = {name: lambda name=name: events.append(name) or line(0) for name in "ab"}
    suite({"one": Watching(), "two": Watching()}, loaders, cv=2)
    assert events == ["a", *["fit"] * 4, "b", *["fit"] * 4]


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_load_and_change_nothing(backend):
    parent = os.getpid()

    def load(seed):
        assert backend == "threading" or os.getpid() != parent
        return line(seed)

    loaders = {f"set {seed}": lambda seed=seed: load(seed) for seed in range(4)}
    with joblib.parallel_config(backend):
        found = suite(datasets=loaders, n_jobs=2)
    np.testing.assert_array_equal(found.table, suite().table)


def test_an_unseeded_splitter_serves_all_models_alike():
    rng = np.random.default_rng(0)

    class Wild:
        def split(self, X, y):
            for _ in range(3):
                yield np.split(rng.permutation(len(y)), 2)

    twins = {"a": Ridge(), "b": Ridge()}
    for cv in (Wild(), Wild().split(*DATA["set 0"])):
        result = suite(twins, cv=cv)
        assert result.ranks == {"a": 1.5, "b": 1.5}
        assert result.pairwise["a", "b"].pvalue == result.friedman.pvalue == 1


def test_failing_cells_are_recorded_and_named():
    X, y = line(9)
    datasets = {**DATA, "holes": (np.where(X > 1, np.nan, X), y), "lost": lambda: 1 / 0}
    with pytest.warns(fr.errors.FitFailedWarning, match="4 of 18 cells"):
        result = suite(datasets=datasets)
    assert [(f.dataset, f.model) for f in result.failures] == [
        ("holes", "ridge"),
        *(("lost", name) for name in MODELS),
    ]
    assert result.friedman.left_out == ("holes", "lost")
    assert "'holes', 'lost'" in repr(result)
    assert result.ranks == suite().ranks
    assert list(result["holes"].engines) == ["noise", "mean"]
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        result["lost"]
    with pytest.raises(KeyError, match="not a data set"):
        result["other"]
    with pytest.raises(ValueError, match="ridge on holes"):
        suite(datasets=datasets, on_error="raise")


def test_a_model_that_always_fails_does_not_take_the_ranks_with_it():
    with pytest.warns(fr.errors.FitFailedWarning, match="4 of 16 cells"):
        result = suite({**MODELS, "broken": Moody()})
    assert result.ranks == suite().ranks


def test_failed_splits_and_warnings_name_their_data_set():
    needs = DATA["set 1"][1][0]
    with pytest.warns(fr.errors.FitFailedWarning, match="On set 1, 1 of the fits of Moody"):
        result = suite(Moody(needs), {"set 1": DATA["set 1"]})
    assert len(result["set 1"].failures) == 1
    assert "No rank test" in repr(result)
    with pytest.warns(RuntimeWarning, match="Moody on set 1: gap"):
        suite(Moody(needs, "warn"), {"set 1": DATA["set 1"]})


def test_many_long_names_fit_the_page():
    result = suite({f"<b>ridge with a penalty of {alpha}": Ridge(alpha) for alpha in range(1, 9)})
    for shown in (result, result.table, result.friedman, result.pairwise):
        assert max(map(len, repr(shown).splitlines())) <= 80
        assert "<b>ridge" not in shown._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"datasets": [line(0)]}, "pass a dict"),
        ({"datasets": {}}, "one or more"),
        ({"datasets": {"a": np.ones(3)}}, r"datasets\['a'\] is a ndarray"),
        ({"datasets": {"a": lambda: None}}, "Every cell failed.*loader returned a NoneType"),
        ({"cv": "ten"}, "cv='ten'"),
        ({"scoring": "msee"}, "Did you mean"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        suite(**options)
