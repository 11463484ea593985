"""Every sample's predictions, the calibration curve and instability, against plain loops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import fastresample as fr
from fastresample.engine import _limits, _resampling
from fastresample.errors import FitFailedWarning
from fastresample.stats._lowess import lowess
from tests.procedures.bootstrap.test_bootstrap_validate import Mean, regression
from tests.storage.stored_calls import FOLDER

X, VALUES = regression(80)
Y = np.where(VALUES > 0.5, "ill", "well")
CV = fr.Bootstrap(12, random_state=0)
SAMPLES = [rows for rows, _ in CV.split(X)]
KEPT = {"cv": CV, "keep": "predictions", "random_state": 0}


def plain_lowess(x, y, points):
    """Local lines at knots a hundredth of the range apart, as R's lowess(iter=0) has them."""
    knots, extent = [x.min()], np.ptp(x)
    while knots[-1] < x.max():
        later = x[x > knots[-1]]
        knots.append(max(later[later <= knots[-1] + 0.01 * extent], default=later.min()))
    fitted = []
    for knot in knots:
        gaps = np.abs(x - knot)
        radius = np.sort(gaps)[min(max(2 * x.size // 3, 2), x.size) - 1]
        weights = np.where(gaps <= 0.999 * radius, (1 - (gaps / (radius or 1)) ** 3) ** 3, 0)
        weights[gaps <= 0.001 * radius] = 1
        spread = np.average((x - np.average(x, weights=weights)) ** 2, weights=weights)
        degree = int(np.sqrt(spread) > 0.001 * extent > 0)
        fitted.append(np.polyfit(x - knot, y, degree, w=np.sqrt(weights))[-1])
    return np.interp(points, knots, fitted, np.nan, np.nan)


@pytest.fixture(scope="module")
def result():
    models = {"smooth": GaussianNB(var_smoothing=1), "bayes": GaussianNB()}
    return fr.bootstrap_validate(models, X, Y, pos_label="ill", **KEPT)


@pytest.fixture(scope="module")
def risks():
    """Of the fit on all rows, and then of each sample."""
    fits = (GaussianNB().fit(X[rows], Y[rows]) for rows in [np.arange(80), *SAMPLES])
    return np.array([fit.predict_proba(X)[:, 0] for fit in fits])


@given(st.integers(0, 10**6), st.integers(1, 150), st.sampled_from([1, 2, 9]))
def test_lowess_takes_whole_weights_as_copies(seed, n_rows, digits):
    rng = np.random.default_rng(seed)
    x, y = np.sort(rng.beta(0.5, 3, n_rows).round(digits)), rng.normal(size=n_rows)
    copies, points = rng.poisson(1, n_rows) + (np.arange(n_rows) == 0), np.linspace(0, 0.7, 30)
    expected = plain_lowess(x.repeat(copies), y.repeat(copies), points)
    assert_allclose(lowess(x, y, copies, points), expected, atol=1e-8)


def test_predictions_are_those_of_each_sample(result, risks):
    found = result.predictions(model="bayes")
    assert_allclose(found.probabilities[:, 0].reshape(-1, 80), risks[1:], atol=1e-9)
    assert_array_equal(
        found.copies.reshape(-1, 80), [np.bincount(s, minlength=80) for s in SAMPLES]
    )
    assert_array_equal([found.split, found.row], np.divmod(np.arange(12 * 80), 80))
    assert_array_equal(found.y_true, Y[found.row])
    assert_array_equal(found.y_pred == "ill", risks[1:].ravel() > 0.5)
    assert found.to_frame("polars").columns[:4] == ["split", "row", "copies", "y_true"]


def test_the_curve_is_the_apparent_one_less_its_optimism(result, risks):
    curve, events = result.calibration_curve(model="bayes"), (Y == "ill").astype(float)
    points = curve.predicted
    assert_allclose(points[[0, -1]], np.sort(risks[0])[[4, -5]])
    apparent = plain_lowess(risks[0], events, points)
    optimism = [
        plain_lowess(own[rows], events[rows], points) - plain_lowess(own, events, points)
        for own, rows in zip(risks[1:], SAMPLES, strict=True)
    ]
    corrected = apparent - np.nanmean(optimism, axis=0)
    assert_allclose(curve.apparent, apparent.clip(0, 1), atol=1e-7)
    assert_allclose(curve.corrected, corrected.clip(0, 1), atol=1e-7)
    # Of twelve samples, the outer percentiles are the extremes.
    margin = np.nanmax(np.abs(optimism - np.nanmean(optimism, axis=0)), axis=0)
    assert_allclose(
        [curve.low, curve.high], np.clip([corrected - margin, corrected + margin], 0, 1), atol=1e-7
    )
    errors = np.interp(risks[0], points, corrected.clip(0, 1)) - risks[0]
    inside = np.argsort(risks[0])[4:-4]
    assert curve.mean_absolute_error == pytest.approx(np.abs(errors[inside]).mean(), abs=1e-7)


def test_on_noise_the_correction_flattens_the_curve():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 20)), rng.normal(size=300)
    options = {"cv": fr.Bootstrap(40), "keep": "predictions", "random_state": 0}
    curve = fr.bootstrap_validate(Ridge(), X, y, **options).calibration_curve()
    slopes = [np.polyfit(curve.predicted, own, 1)[0] for own in (curve.apparent, curve.corrected)]
    assert slopes[0] == pytest.approx(1, abs=0.2)
    assert slopes[1] < 0.6


def test_scoring_weights_weight_the_curve():
    weights = np.arange(80) % 3
    result = fr.bootstrap_validate(Ridge(), X, VALUES, score_weight=weights, **KEPT)
    curve, own = result.calibration_curve(), Ridge().fit(X, VALUES).predict(X)
    expected = plain_lowess(own.repeat(weights), VALUES.repeat(weights), curve.predicted)
    assert_allclose(curve.apparent, expected, atol=1e-7)


def test_instability_is_the_distance_to_the_models_own_predictions(result, risks):
    found = result.instability(model="bayes", confidence_level=0.8)
    assert_allclose(found.predicted, risks[0], atol=1e-9)
    assert_allclose(found.mean_absolute_difference, np.abs(risks - risks[0]).sum(0) / 12, atol=1e-9)
    assert_allclose([found.low, found.high], np.percentile(risks[1:], [10, 90], axis=0), atol=1e-9)
    assert_allclose(found.label_changes, np.mean((risks[1:] > 0.5) != (risks[0] > 0.5), axis=0))
    other = result.instability(model="bayes", pos_label="well")
    assert_allclose(other.predicted, 1 - risks[0], atol=1e-9)
    assert len(found.to_frame()) == 80


def test_failed_samples_are_left_out():
    with pytest.warns(FitFailedWarning):
        result = fr.bootstrap_validate(Mean(X[0, 0]), X, VALUES, **KEPT)
    sound = [number for number, rows in enumerate(SAMPLES) if 0 in rows]
    gaps = [abs(VALUES[SAMPLES[number]].mean() - VALUES.mean()) for number in sound]
    assert np.unique(result.predictions().split).tolist() == sound
    assert_allclose(result.instability().mean_absolute_difference, np.mean(gaps))
    assert f"{len(sound)} bootstrap samples" in str(result.calibration_curve())


def test_blocks_checkpoints_and_saving_change_nothing(result, tmp_path, monkeypatch):
    monkeypatch.setattr(_resampling, "BLOCK_BYTES", 1)
    options = KEPT | {"pos_label": "ill", "checkpoint": tmp_path / "run"}
    shorter = options | {"cv": fr.Bootstrap(5, random_state=0)}
    fr.bootstrap_validate({"bayes": GaussianNB()}, X, Y, **shorter)
    fr.bootstrap_validate({"bayes": GaussianNB()}, X, Y, **options).save(tmp_path / "result")
    for name in ("predictions", "calibration_curve", "instability"):
        expected = getattr(result, name)(model="bayes")
        getattr(fr.load(tmp_path / "result"), name)().save(tmp_path / name)
        assert fr.load(tmp_path / name).to_frame().equals(expected.to_frame())
        assert str(fr.load(tmp_path / name)) == str(expected)
        stored = fr.load(FOLDER / "version2" / "validation" / f"{name}.result")
        assert_allclose(
            *(each.to_frame().select_dtypes("number") for each in (stored, expected)), atol=1e-7
        )
    with pytest.raises(ValueError, match="differs in 'keep'"):
        fr.bootstrap_validate({"bayes": GaussianNB()}, X, Y, **options | {"keep": "scores"})


def test_too_many_predictions_are_refused_before_any_fit(monkeypatch):
    with pytest.raises(ValueError, match=r"about 67 GiB .* limit of 16 GiB; keep='scores' would"):
        fr.bootstrap_validate(Mean(99.0), X, VALUES, cv=fr.Bootstrap(10**8), keep="predictions")
    monkeypatch.setattr(_limits, "MAX_KEPT_BYTES", 5 * 80 * 9)
    with pytest.raises(ValueError, match="over the limit"):
        fr.bootstrap_validate(Mean(), X, VALUES, cv=iter(SAMPLES), keep="predictions")


@pytest.mark.parametrize("name", ["calibration_curve", "instability"])
@pytest.mark.parametrize(
    ("model", "y", "keep", "message"),
    [
        (Ridge(), VALUES, "scores", "run with keep='predictions'"),
        (RidgeClassifier(), Y, "predictions", "has no predict_proba"),
        (Ridge(), X[:, :2] + VALUES[:, None], "predictions", "one predicted number per row"),
        (GaussianNB(), np.arange(80) % 3, "predictions", "pos_label=None does not name a class"),
    ],
)
def test_what_has_no_such_numbers_says_why(name, model, y, keep, message):
    with pytest.raises(ValueError, match=message):
        getattr(fr.bootstrap_validate(model, X, y, cv=CV, keep=keep), name)()
