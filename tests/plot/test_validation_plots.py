"""The plots of a bootstrap validation draw what its curve and its instability hold."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression, Ridge

import fastresample as fr

matplotlib.use("agg")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2500, 2))
KEPT = {"cv": fr.Bootstrap(10), "keep": "predictions", "random_state": 0}
PLOTS = {"calibration_curve": fr.plot.calibration, "instability": fr.plot.instability}


@pytest.fixture(autouse=True)
def closed_figures():
    pyplot.close("all")
    yield
    pyplot.close("all")


def validated(intercept, slope):
    y = RNG.random(2500) < 1 / (1 + np.exp(-intercept - slope * X[:, 0]))
    models = {r"$\bad{$": LogisticRegression(), "_plain": LogisticRegression(fit_intercept=True)}
    return fr.bootstrap_validate(models, X, y, scoring="brier", **KEPT)


def test_the_lines_and_bars_are_the_results():
    result = fr.bootstrap_validate(Ridge(), X[:90], X[:90, 0] + X[90:180, 1], **KEPT)
    curve, ax = result.calibration_curve(), fr.plot.calibration(result)
    assert_allclose(ax.lines[0].get_data(), [curve.predicted, curve.corrected])
    assert_allclose(ax.lines[1].get_ydata(), curve.apparent)
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == (curve.low.min(), curve.high.max())
    rows = result.instability()
    bars = np.array(fr.plot.instability(rows).collections[0].get_segments())
    assert_allclose(bars[:, :, 1].T, np.array([rows.low, rows.high])[:, rows.predicted.argsort()])


@pytest.mark.parametrize("name", PLOTS)
def test_small_risks_fill_the_axes(name):
    small, skewed = validated(-4, 0.2), validated(-5, 2.5)
    ax = PLOTS[name](small)
    ax.figure.canvas.draw()
    assert max(*ax.get_xlim(), *ax.get_ylim()) < 0.15
    assert ax.get_legend().get_texts()[0].get_text().startswith(r"$\bad{$")
    ax = PLOTS[name](getattr(skewed, name)(model="_plain"))
    ax.figure.canvas.draw()
    across = (ax.transData + ax.transAxes.inverted()).transform([0.04, 0.04])
    assert across.min() > 0.2
    assert "Square-root axes" in ax.get_title()
    before = ax.get_xlim()[1]
    assert PLOTS[name](small, model="_plain", ax=ax).get_xlim()[1] == pytest.approx(before)


def test_a_subgroups_calibration_is_that_of_its_rows():
    y = X[:, 0] + X[::-1, 1] > 0
    result = fr.evaluate(LogisticRegression(), X, y, cv=3, keep="predictions", random_state=0)
    held_out, is_late = result.predictions(), np.arange(2500) >= 2000
    own = is_late[held_out.row]
    shares, _ = calibration_curve(
        held_out.y_true[own], held_out.probabilities[own, 1], n_bins=4, strategy="uniform"
    )
    ax = fr.plot.calibration(result.subgroups(is_late)[True], n_bins=4, strategy="uniform")
    assert_allclose(ax.lines[0].get_ydata(), shares)


@pytest.mark.parametrize("name", PLOTS)
def test_bad_input_leaves_no_figure(name):
    with pytest.raises(TypeError, match="bootstrap_validate"):
        PLOTS[name]([1, 2])
    with pytest.raises(ValueError, match="keep='predictions'"):
        PLOTS[name](fr.bootstrap_validate(Ridge(), X, X[:, 0] ** 2, cv=fr.Bootstrap(3)))
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("name", ["calibration", "roc_curve", "running_estimate", "scores"])
def test_subgroups_on_one_plot_are_told_apart(name, tmp_path):
    models, y = {"m": LogisticRegression()}, X[:200, 0] + X[200:400, 1] > 0
    options = {**KEPT, "cv": fr.KFold(2, n_repeats=2), "scoring": "roc_auc"}
    by_sex = fr.evaluate(models, X[:200], y, **options).subgroups(["men", "women"] * 100)
    by_sex["women"].subgroups(["young"] * 100 + ["old"] * 100)["old"].save(tmp_path / "old")
    ax = getattr(fr.plot, name)(by_sex["men"])
    getattr(fr.plot, name)(fr.load(tmp_path / "old"), ax=ax)
    texts = ax.get_yticklabels() if name == "scores" else ax.get_legend().get_texts()
    shown = [text.get_text().partition(" (")[0] for text in texts]
    assert [own for own in shown if own.startswith("m")] == ["m, men", "m, women, old"]
