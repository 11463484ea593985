"""Times as metrics, on a clock that only the models move."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr
from fastresample.engine import _resampling
from fastresample.metrics import _timings

RNG = np.random.default_rng(0)
X = RNG.normal(size=(42, 2))
Y = X[:, 0] + RNG.normal(size=42)
TIMES = ["fit_time", "predict_time"]
CLOCK = SimpleNamespace(now=0.0, n_predictions=0)


@pytest.fixture
def clock(monkeypatch):
    CLOCK.now, CLOCK.n_predictions = 0.0, 0
    monkeypatch.setattr(_timings, "time", SimpleNamespace(perf_counter=lambda: CLOCK.now))


class Costly(RegressorMixin, BaseEstimator):
    """A row costs `cost` seconds to fit, and half a second to predict. Cloning is slow too."""

    def __init__(self, cost=1.0, fails_without=None):
        self.cost, self.fails_without = cost, fails_without
        CLOCK.now += 1000

    def fit(self, X, y, sample_weight=None):
        if self.fails_without is not None and self.fails_without not in y:
            raise RuntimeError("no fit")
        CLOCK.now += self.cost * len(X)
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        CLOCK.now, CLOCK.n_predictions = CLOCK.now + len(X) / 2, CLOCK.n_predictions + 1
        return np.full(len(X), self.mean_)


class CostlyClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        CLOCK.now += len(X)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        CLOCK.now += len(X) / 2
        return X[:, 0] > 0

    def decision_function(self, X):
        CLOCK.now += 1000
        return X[:, 0]


class CostlyStep(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        CLOCK.now += 100
        return self

    def transform(self, X):
        CLOCK.now += 10
        return X


def test_only_fit_and_predict_are_on_the_clock(clock):
    cv = fr.KFold(4, random_state=0)
    result = fr.evaluate(Costly(), X, Y, cv=cv, scoring=[*TIMES, "mse"], train_scores=True)
    n_train, n_test = np.array([[len(side) for side in pair] for pair in cv.split(X)]).T
    assert result.scores("fit_time").tolist() == n_train.tolist()
    assert result.scores("predict_time").tolist() == (n_test / 2).tolist()
    assert result.scores("fit_time", on="train").tolist() == n_train.tolist()
    assert result.scores("predict_time", on="train").tolist() == (n_train / 2).tolist()
    assert CLOCK.n_predictions == 8
    assert result.estimate("mse") == fr.evaluate(Costly(), X, Y, cv=cv, scoring="mse").estimate()


def test_a_classifier_is_timed_on_predict_and_needs_no_caution(clock):
    result = fr.evaluate(CostlyClassifier(), X, Y > 0, cv=2, scoring=["roc_auc", *TIMES])
    assert [result.estimate(name) for name in TIMES] == [21, 10.5]
    assert "stratified splits hide" not in str(result)


def test_a_search_pays_for_every_step_of_every_candidate(clock):
    pipeline = make_pipeline(CostlyStep(), Costly())
    curve = fr.validation_curve(
        pipeline, X, Y, param_name="costly__cost", param_range=[1, 3], cv=2, scoring=TIMES
    )
    assert curve.estimate("fit_time").tolist() == [110 + 21, 110 + 63]
    assert curve.estimate("predict_time").tolist() == [20.5, 20.5]
    search = fr.GridSearch(pipeline, {"costly__cost": [3, 1, 2]}, cv=2, scoring="fit_time")
    assert (search.fit(X, Y).best_index_, search.best_score_) == (1, 131)


def test_time_against_training_size(clock):
    curve = fr.learning_curve(Costly(), X, Y, train_sizes=[5, 20], cv=2, scoring="fit_time")
    assert curve.estimate().tolist() == [5, 20]


@pytest.mark.parametrize("block_bytes", [1, 1 << 22])
def test_a_pooled_repeat_gets_the_mean_of_its_splits(clock, monkeypatch, tmp_path, block_bytes):
    monkeypatch.setattr(_resampling, "BLOCK_BYTES", block_bytes)
    options = {"cv": fr.KFold(4, n_repeats=2), "pooled": True, "random_state": 0}
    for _ in range(2):
        CLOCK.now, CLOCK.n_predictions = 0.0, 0  # The model's fingerprint reads them.
        result = fr.evaluate(
            Costly(), X, Y, scoring=["r2", *TIMES], checkpoint=tmp_path / "run", **options
        )
        assert result.scores("fit_time").tolist() == [31.5, 31.5]
        assert result.scores("predict_time").tolist() == [5.25, 5.25]
    assert CLOCK.n_predictions == 0
    assert result.estimate("r2") == fr.evaluate(Costly(), X, Y, scoring="r2", **options).estimate()


def test_leave_one_out(clock):
    result = fr.evaluate(Costly(), X, Y, cv=fr.LeaveOneOut(), scoring=["mse", "fit_time"])
    assert result.estimate("fit_time") == 41
    assert "Inference on fit_time needs k-fold" in " ".join(str(result).split())
    assert result.rescore("mae").estimate() > 0


def test_a_failed_fit_has_no_time(clock):
    with pytest.warns(fr.errors.FitFailedWarning):
        result = fr.evaluate(Costly(fails_without=Y[0]), X, Y, cv=3, scoring=TIMES)
    assert np.isnan(result.scores("fit_time")).sum() == 1
    assert (result.estimate("fit_time"), result.n_undefined("fit_time")) == (28, 0)


def test_half_sampling_leaves_times_out_and_other_metrics_as_they_were(clock):
    options = {"cv": 2, "inference": "refit", "random_state": 0}
    both = fr.evaluate(Costly(), X, Y, scoring=["r2", "fit_time"], **options)
    alone = fr.evaluate(Costly(), X, Y, scoring="r2", **options).interval()
    assert (both.interval("r2").low, both.interval("r2").method) == (alone.low, "half_sampling")
    assert "fit_time" in str(both)
    with pytest.raises(ValueError, match="fit_time on half the rows"):
        both.interval("fit_time", method="half_sampling")


def test_a_suite_ranks_the_quickest_first(clock, tmp_path):
    models = {"slow": Costly(2), "quick": Costly(1)}
    data = {"all": (X, Y), "half": (X[:20], Y[:20])}
    fr.benchmark(models, data, cv=2, scoring=["mse", "fit_time"]).save(tmp_path / "suite")
    by_time = fr.load(tmp_path / "suite").by("fit_time")
    assert by_time.table.values.tolist() == [[42, 21], [20, 10]]
    assert by_time.ranks == {"slow": 2, "quick": 1}


def test_weights_and_routing_do_not_concern_times(clock):
    weights = np.arange(42.0)
    assert fr.evaluate(Costly(), X, Y, cv=2, scoring="fit_time", sample_weight=weights).std() == 0
    with sklearn.config_context(enable_metadata_routing=True):
        model, params = Costly().set_fit_request(sample_weight=True), {"sample_weight": weights}
        assert fr.evaluate(model, X, Y, cv=2, scoring="fit_time", params=params).estimate() == 21


@pytest.mark.parametrize(
    "model",
    [Ridge(), make_pipeline(StandardScaler(), Ridge()), fr.GridSearch(Ridge(), {"alpha": [1, 2]})],
    ids=["plain", "pipeline", "search"],
)
def test_the_real_estimator_runs_and_says_why(model):
    result = fr.evaluate({"m": model}, X, Y, cv=3, scoring={"seconds": "fit_time", "e": "mse"})
    assert result.engines["m"].kind == "generic"
    assert "'seconds' times the estimator itself" in result.engines["m"].reason
    assert (result.scores("seconds") > 0).all()
    with pytest.raises(ValueError, match=r"engine='fast' is not possible.*'predict_time' times"):
        fr.evaluate(model, X, Y, scoring="predict_time", engine="fast")


def test_a_single_holdout_saves_and_has_no_interval(tmp_path):
    result = fr.evaluate(Ridge(), X, Y, cv=fr.Holdout(), scoring="fit_time")
    result.save(tmp_path / "result")
    for each in (result, fr.load(tmp_path / "result"), pickle.loads(pickle.dumps(result))):
        assert str(each) == str(result)
        with pytest.raises(ValueError, match="One split gives a single fit_time"):
            each.interval()


def test_traits():
    for name in TIMES:
        metric = fr.metrics.get(name)
        assert (metric.needs, metric.better, metric.bounds) == ("time", "lower", (0, np.inf))
        with pytest.raises(TypeError, match="times a model"):
            metric(Y, Y)


REFUSALS = {
    "no model to time": lambda **k: fr.evaluate_predictions(Y, Y, **k),
    "corrects scores": lambda **k: fr.bootstrap_validate(Ridge(), X, Y, **k),
    "bounds an error": lambda **k: fr.error_interval(Ridge(), X, Y, **k),
    "true score": lambda **k: fr.simulate(
        Ridge(), fr.sources.Linear(2), methods={"cv": 2}, n_samples=10, **k
    ),
    "rescore fits nothing": lambda scoring: fr.evaluate(
        Costly(), X, Y, cv=2, keep="predictions"
    ).rescore(scoring),
    "PCA has no such method": lambda **k: fr.evaluate(PCA(), X, **k),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_where_a_time_makes_no_sense(cause):
    with pytest.raises(ValueError, match=f"scoring='predict_time' .*{cause}"):
        REFUSALS[cause](scoring="predict_time")


def test_a_permutation_test_refuses_a_time():
    with pytest.raises(ValueError, match="is a time"):
        fr.permutation_test(Ridge(), np.eye(20), np.arange(20.0), scoring="fit_time")
