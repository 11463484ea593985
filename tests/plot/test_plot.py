"""What the plots draw is what the results hold."""

import io
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.datasets import make_classification
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import fastresample as fr
from fastresample import plot
from fastresample.plot import _canvas, _layouts, _ranks, _scores, _text

matplotlib.use("agg")

X, CODES = make_classification(80, 5, weights=[0.65], flip_y=0.2, random_state=0)
LABELS = np.array(["_no", "$yes^$"])
Y, POSITIVE = LABELS[CODES], "$yes^$"
SOURCE = fr.sources.Linear(3)
X_NUMERIC, Y_NUMERIC = SOURCE(40, np.random.default_rng(0))
CHANCES = 1 / (1 + np.exp(1 - 2 * CODES - np.random.default_rng(1).normal(size=80)))
WEIGHTS = np.arange(80) % 4
# The default font lacks the hiragana, which another of matplotlib's own fonts has.
AWKWARD = ["_hidden", r"$\bad{$", "<b>x</b> & 5%", "Модель の"]
LONG = "Pipeline(StandardScaler, PolynomialFeatures(degree=3), Ridge(alpha={}))"
NAMES = [*AWKWARD, *(LONG.format(i) for i in range(2)), *"abcd"]


def new_axes():
    return Figure().subplots()


def classified(names, **options):
    models = {name: GaussianNB(var_smoothing=0.3 * i + 1e-9) for i, name in enumerate(names)}
    defaults = {
        "cv": fr.KFold(4, n_repeats=6, stratify=True),
        "scoring": ["accuracy", "roc_auc", "average_precision", "brier"],
        "keep": "predictions",
    }
    options = defaults | options
    return fr.evaluate(models, X, Y, pos_label=POSITIVE, engine="fast", random_state=0, **options)


def ridge_curve(values, name="alpha"):
    return fr.validation_curve(
        Ridge(), X_NUMERIC, Y_NUMERIC, param_name=name, param_range=values, cv=4, random_state=0
    )


@pytest.fixture(autouse=True)
def close_figures():
    pyplot.close("all")
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def pair():
    return classified("ab")


@pytest.fixture(scope="module")
def ten():
    return classified(NAMES)


@pytest.fixture(scope="module")
def fixed():
    return fr.evaluate_predictions(
        CODES, y_score=CHANCES, threshold=0.5, sample_weight=WEIGHTS, n_resamples=100,
        scoring=["roc_auc", "average_precision", "brier"], random_state=0,
    )  # fmt: skip


@pytest.fixture(scope="module")
def study():
    methods = {name: fr.KFold(2 + i) for i, name in enumerate(NAMES[:-1])} | {"d": "apparent"}
    return fr.simulate(
        Ridge(), SOURCE, methods=methods, n_samples=20, n_simulations=8, random_state=0
    )


def decomposed(models, n_samples=15):
    return fr.bias_variance(models, SOURCE, n_samples=n_samples, n_simulations=6, random_state=0)


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label().startswith(label))
    return found


def assert_band(band, x, low, high):
    points = band.get_paths()[0].vertices
    for place in np.unique(x):
        heights = points[points[:, 0] == place, 1]
        expected = low[x == place].min(), high[x == place].max()
        assert (heights.min(), heights.max()) == pytest.approx(expected)
    assert set(points[:, 0]) == set(x)


def box_numbers(ax, row):
    """The ends of the whiskers, the quartiles and the median."""
    parts = [
        each for each in ax.lines if each.get_marker() != "D" and each.get_color() != "#808080"
    ]
    own = [part.get_xdata() for part in parts if abs(np.mean(part.get_ydata()) - row) < 0.1]
    return np.unique(np.concatenate(own))


def diamonds(ax):
    return next(each for each in ax.lines if each.get_marker() == "D").get_xdata()


def texts(items):
    return [item.get_text() for item in items]


def title(ax):
    return " ".join(ax.get_title().split())


def test_boxes_show_the_scores(pair, fixed):
    ax = plot.scores(pair, "brier", model=["b", "a"], ax=new_axes())
    assert texts(ax.get_yticklabels()) == ["b", "a"]
    for row, name in enumerate("ba"):
        scores = pair.scores("brier", model=name)
        assert_allclose(box_numbers(ax, row), np.percentile(scores, [0, 25, 50, 75, 100]))
        assert diamonds(ax)[row] == pytest.approx(scores.mean())
    assert "over 24 splits, not a confidence interval" in title(ax)
    ax = plot.scores(fixed, fr.metrics.roc_auc, ax=new_axes())
    assert_allclose(diamonds(ax), metrics.roc_auc_score(CODES, CHANCES, sample_weight=WEIGHTS))
    assert "100 bootstrap resamples" in title(ax)


def test_a_box_counts_the_scores_that_it_leaves_out():
    with pytest.warns(fr.errors.UndefinedScoreWarning):
        result = classified("a", cv=fr.KFold(30), scoring="roc_auc")
    label = plot.scores(result, ax=new_axes()).get_yticklabels()[0].get_text()
    assert label == f"a\n({30 - result.n_undefined()} of 30 finite)"


def test_infinite_scores_are_counted_and_leave_no_estimate_to_draw():
    def loss(y_true, y_pred):
        return np.inf if Y_NUMERIC.max() in y_true else y_pred.mean()

    metric = fr.metrics.make_metric(loss, needs="values", better="lower")
    cv = fr.KFold(4, n_repeats=3)
    result = fr.evaluate(Ridge(), X_NUMERIC, Y_NUMERIC, cv=cv, scoring=metric, random_state=0)
    assert "(9 of 12 finite)" in rendered(plot.scores(result, ax=new_axes()))
    assert np.isinf(plot.running_estimate(result, ax=new_axes()).lines[0].get_ydata()).all()


def test_a_single_holdout_has_no_spread_to_show():
    result = classified("a", cv=fr.Holdout())
    ax = plot.scores(result, "accuracy", ax=new_axes())
    assert (len(ax.patches), list(diamonds(ax))) == (0, [result.estimate("accuracy")])
    ax = plot.pr_curve(result, ax=new_axes())
    assert (len(ax.collections), title(ax)) == (0, "")
    assert_allclose(
        line(ax, "chance").get_ydata(), np.mean(result.predictions().y_true == POSITIVE)
    )


def test_bootstrap_estimates_stand_at_their_methods():
    models = {"a": Ridge(), "b": Ridge(9)}
    result = fr.bootstrap_validate(
        models, X_NUMERIC, Y_NUMERIC, cv=fr.Bootstrap(30), random_state=0
    )
    ax = plot.scores(result, ax=new_axes())
    methods = texts(ax.get_yticklabels())
    for name in models:
        drawn = {methods[round(row)]: x for x, row in line(ax, name).get_xydata()}
        assert drawn == {method: result.estimate(model=name, method=method) for method in methods}


@pytest.mark.parametrize("pooled", [False, True])
def test_the_running_estimate_is_that_of_shorter_runs(pooled):
    runs = [classified("a", cv=fr.KFold(4, n_repeats=n), pooled=pooled) for n in (2, 3, 4)]
    ax = plot.running_estimate(runs[-1], "brier", ax=new_axes())
    estimates = np.array([run.estimate("brier") for run in runs])
    errors = np.array([run.mc_error("brier") for run in runs])
    assert_allclose(line(ax, "a").get_xydata()[1:], np.c_[2:5, estimates])
    assert_band(ax.collections[0], np.arange(2, 5), estimates - errors, estimates + errors)
    assert "Monte Carlo error, not a confidence band" in title(ax)


def test_a_long_run_is_thinned_but_ends_at_its_estimate():
    cv = fr.KFold(2, n_repeats=5000)
    result = fr.evaluate(Ridge(), X_NUMERIC, Y_NUMERIC, cv=cv, random_state=0)
    points = plot.running_estimate(result, ax=new_axes()).lines[0].get_xydata()
    assert len(points) <= 2000
    assert_allclose(points[-1], [5000, result.estimate()])


@given(st.lists(st.tuples(*[st.sampled_from([np.nan, 0.0, 0.25, 3.0])] * 2), min_size=2))
def test_running_sums_skip_undefined_scores_and_survive_an_offset(repeats):
    table = np.array(repeats)
    estimates, errors = _scores._running(table + 1e7)
    for n in range(1, len(table) + 1):
        defined = [row[~np.isnan(row)] for row in table[:n] if not np.isnan(row).all()]
        means = [row.mean() for row in defined]
        mean = np.concatenate(defined).mean() if means else np.nan
        error = np.std(means, ddof=1) / len(means) ** 0.5 if len(means) > 1 else np.nan
        assert_allclose([estimates[n - 1] - 1e7, errors[n - 1]], [mean, error], atol=1e-7)


@pytest.mark.parametrize("normalize", [False, True])
def test_the_confusion_matrix_has_true_classes_in_rows(pair, normalize):
    ax = plot.confusion_matrix(pair, model="b", normalize=normalize, ax=new_axes())
    held_out, labels = pair.predictions(model="b"), texts(ax.get_yticklabels())
    expected = metrics.confusion_matrix(
        held_out.y_true, held_out.y_pred, labels=labels, normalize="true" if normalize else None
    )
    assert texts(ax.get_xticklabels()) == labels
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Predicted class", "True class")
    assert_allclose(ax.images[0].get_array(), expected)
    assert len(ax.texts) == 4
    for cell in ax.texts:
        assert float(cell.get_text()) == round(expected[cell.get_position()[::-1]], 2)


def test_many_classes_get_a_colour_bar_and_an_absent_class_no_shares():
    y = np.arange(100, 170)
    result = fr.evaluate_predictions(y, y + 1, scoring="accuracy", n_resamples=10, random_state=0)
    ax = plot.confusion_matrix(result, normalize=True, ax=new_axes())
    assert (len(ax.texts), len(ax.figure.axes)) == (0, 2)
    assert texts(ax.get_yticklabels()) == [str(100 + place) for place in ax.get_yticks()]
    assert ax.images[0].get_array().mask.all(axis=1).tolist() == [False] * 70 + [True]


@pytest.mark.parametrize(
    ("kind", "parts", "area"),
    [("roc", ("fpr", "tpr"), "roc_auc"), ("pr", ("recall", "precision"), "average_precision")],
)
def test_a_mean_curve_has_a_spread_that_says_so(pair, kind, parts, area):
    ax = getattr(plot, f"{kind}_curve")(pair, ax=new_axes())
    for name, band in zip("ab", ax.collections, strict=True):
        curve = getattr(pair, f"{kind}_curve")(model=name)
        x, y = (getattr(curve, part) for part in parts)
        assert_array_equal(line(ax, name).get_xydata(), np.c_[x, y])
        assert f"{pair.estimate(area, model=name):.3f}" in line(ax, name).get_label()
        assert_band(band, x, (y - curve.std).clip(0, 1), (y + curve.std).clip(0, 1))
    assert title(ax).count("a spread, not a confidence band") == 1
    assert POSITIVE in ax.get_ylabel()


@pytest.mark.parametrize(
    ("kind", "area"), [("roc", metrics.roc_auc_score), ("pr", metrics.average_precision_score)]
)
def test_an_exact_curve_encloses_its_score_and_has_confidence_limits(fixed, kind, area):
    ax = getattr(plot, f"{kind}_curve")(fixed, confidence_level=0.8, ax=new_axes())
    x, y = line(ax, "model").get_path().vertices.T
    assert np.trapezoid(y, x) == pytest.approx(area(CODES, CHANCES, sample_weight=WEIGHTS))
    limits = getattr(fixed, f"{kind}_band")(confidence_level=0.8)
    assert_band(ax.collections[0], limits.x, limits.low, limits.high)
    assert title(ax) == "Band: pointwise 80% bootstrap confidence limits."
    share = np.average(CODES, weights=WEIGHTS)
    assert_allclose(line(ax, "chance").get_ydata(), [0, 1] if kind == "roc" else share)


def test_bare_curves_are_drawn_and_an_undefined_one_says_so():
    curves = {
        "full": fr.metrics.roc_curve(CODES, CHANCES),
        "one class": fr.metrics.roc_curve(CODES, CHANCES, index=np.flatnonzero(CODES)),
    }
    ax = plot.roc_curve(curves, ax=new_axes())
    assert_array_equal(line(ax, "full").get_ydata(), curves["full"].tpr)
    assert texts(ax.get_legend().get_texts()) == ["full", "one class: undefined", "chance"]


@pytest.mark.parametrize("strategy", ["quantile", "uniform"])
@pytest.mark.parametrize("label", [None, "_no"])
def test_calibration_is_scikit_learns(pair, strategy, label):
    options = {"n_bins": 7, "strategy": strategy}
    ax = plot.calibration(pair, pos_label=label, ax=new_axes(), **options)
    held_out, label = pair.predictions(model="b"), label or POSITIVE
    chances = held_out.probabilities[:, list(pair.classes).index(label)]
    observed, predicted = calibration_curve(held_out.y_true == label, chances, **options)
    assert_allclose(line(ax, "b").get_xydata(), np.c_[predicted, observed])
    assert ax.get_xlabel().endswith(label)


def test_calibration_counts_weights_as_copies(fixed):
    ax = plot.calibration(fixed, strategy="uniform", ax=new_axes())
    copies = CODES.repeat(WEIGHTS), CHANCES.repeat(WEIGHTS)
    expected = calibration_curve(*copies, n_bins=10, strategy="uniform")
    assert_allclose(ax.lines[0].get_xydata().T[::-1], expected)


def test_a_validation_curve_is_drawn_in_order():
    curve, order = ridge_curve([10, 0.1, 100, 1]), [1, 3, 0, 2]
    ax = plot.validation_curve(curve, ax=new_axes())
    x = np.array([0.1, 1, 10, 100])
    for side, band in zip(("test", "train"), ax.collections, strict=True):
        mean, std = curve.estimate(on=side)[order], curve.std(on=side)[order]
        assert_array_equal(line(ax, side).get_xydata(), np.c_[x, mean])
        assert_band(band, x, mean - std, mean + std)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_xscale()) == ("alpha", "rmse", "log")
    assert "not a confidence band" in title(ax)


def test_learning_curves_keep_their_own_sizes():
    curves = {
        name: fr.learning_curve(Ridge(), X_NUMERIC, Y_NUMERIC, train_sizes=sizes, random_state=0)
        for name, sizes in {"a": [10, 30], "b": [8, 16, 24]}.items()
    }
    ax = plot.learning_curve(curves, band=False, ax=new_axes())
    drawn = {each.get_label(): each.get_xydata() for each in ax.lines}
    for name, curve in curves.items():
        assert_array_equal(drawn[name], np.c_[curve.values, curve.estimate()])
        assert_array_equal(drawn[f"{name}, train"][:, 1], curve.estimate(on="train"))
    assert not ax.collections


@pytest.mark.parametrize(
    ("values", "scale", "places", "ticks"),
    [
        ([1, 25, 50, 75, 100], "linear", [1, 25, 50, 75, 100], None),
        ([-1, 0, 1], "linear", [-1, 0, 1], None),
        ([1, 4, 16, 64], "log", [1, 4, 16, 64], None),
        ([10, 0, 0.1, 1], "linear", [3, 0, 1, 2], ["0", "0.1", "1", "10"]),
        ([2, None, 2, np.inf], "linear", [0, 1, 0, 2], ["2", "None", "inf"]),
        ([True, False], "linear", [0, 1], ["True", "False"]),
    ],
)
def test_every_value_of_a_parameter_has_a_place(values, scale, places, ticks):
    ax, found = _layouts.parameter_axis(new_axes(), values)
    assert (ax.get_xscale(), found.tolist()) == (scale, places)
    assert ticks is None or texts(ax.get_xticklabels()) == ticks


def test_bias_and_variance_over_models_and_over_results():
    result = decomposed({alpha: Ridge(alpha) for alpha in (30, 0.5, 4)})
    by_size = {n: decomposed(Ridge(), n) for n in (10, 20)}
    cases = [
        (result, {alpha: result.terms(model=alpha) for alpha in (0.5, 4, 30)}),
        (by_size, {n: each.terms() for n, each in by_size.items()}),
    ]
    parts = {"total": "total", "variance": "variance", "bias²": "bias2", "noise": "noise"}
    for given_result, terms in cases:
        ax, x = plot.bias_variance(given_result, ax=new_axes()), np.array(list(terms))
        for (label, part), band in zip(parts.items(), ax.collections, strict=True):
            found = [getattr(each, part) for each in terms.values()]
            value, error = np.array([(each.value, each.mc_error) for each in found]).T
            assert_array_equal(line(ax, label).get_xydata(), np.c_[x, value])
            assert_band(band, x, value - error, value + error)


def test_unknown_noise_is_not_drawn_apart_from_bias():
    source = fr.sources.Empirical(X_NUMERIC, Y_NUMERIC)
    result = fr.bias_variance(Ridge(), source, n_samples=20, n_simulations=4, random_state=0)
    legend = plot.bias_variance(result, ax=new_axes()).get_legend()
    assert texts(legend.get_texts()) == ["total", "variance", "bias² + noise"]
    with pytest.raises(ValueError, match="different terms"):
        plot.bias_variance({1: result, 2: decomposed(Ridge())})


@pytest.mark.parametrize("target", ["fitted", "expected"])
def test_a_simulation_shows_each_methods_errors(study, target):
    ax, truth = plot.simulation(study, target=target, ax=new_axes()), study.true_scores()
    for row, method in enumerate(NAMES):
        errors = study.estimates(method) - (truth if target == "fitted" else truth.mean())
        assert_allclose(box_numbers(ax, row), np.percentile(errors, [0, 25, 50, 75, 100]))
        assert diamonds(ax)[row] == pytest.approx(errors.mean())


def test_a_simulation_shows_a_measure_with_its_error(study):
    ax = plot.simulation(study, "rmse", ax=new_axes())
    for method, bar in zip(NAMES, ax.collections[0].get_segments(), strict=True):
        rmse = study.performance(method).rmse
        assert_allclose(bar[:, 0], [rmse.value - rmse.mc_error, rmse.value + rmse.mc_error])
    ax = plot.simulation(study, "coverage", ax=new_axes())
    assert ax.get_yticklabels()[-1].get_text() == "d\n(not available)"
    assert list(ax.lines[-1].get_xdata()) == [0.95, 0.95]


def test_each_name_is_joined_to_its_mean_rank():
    datasets = {i: SOURCE(20, np.random.default_rng(i)) for i in range(6)}
    models = {"heavy": Ridge(1e4), "light": Ridge(0.5), "medium": Ridge(20)}
    result = fr.benchmark(models, datasets, cv=4, random_state=0)
    ax = plot.critical_difference(result, ax=new_axes())
    starts = {tuple(each.get_xydata()[-1]): each.get_xdata()[0] for each in ax.lines[:3]}
    assert {text.get_text().split()[0]: starts[text.xy] for text in ax.texts[:3]} == result.ranks
    assert np.ptp(ax.lines[-1].get_xdata()) == pytest.approx(result.friedman.critical_difference)
    bars = [list(each.get_xdata()) for each in ax.lines[3:-1]]
    light, medium, heavy = (result.ranks[name] for name in ("light", "medium", "heavy"))
    assert bars == [[light, medium], [medium, heavy]]


@given(st.lists(st.integers(2, 20), min_size=2, max_size=10), st.integers(1, 12))
def test_bars_join_exactly_the_models_that_do_not_differ(halves, limit):
    ranks = np.sort(halves) / 2
    bars = [set(bar) for bar in _ranks._alike(ranks, limit / 2)]
    for a, b in combinations(ranks, 2):
        assert any({a, b} <= bar for bar in bars) == (b - a < limit / 2)
    assert not any(a <= b or b <= a for a, b in combinations(bars, 2))


def rendered(ax):
    """The lines of text in the picture. A bad formula or a missing letter would raise here."""
    picture = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture, format="svg")
    root = ElementTree.fromstring(picture.getvalue())
    return [item.text or "" for item in root.iter("{http://www.w3.org/2000/svg}text")]


DRAWINGS = {
    "scores": lambda ten, study: plot.scores(ten, "brier"),
    "running": lambda ten, study: plot.running_estimate(ten, "brier"),
    "roc": lambda ten, study: plot.roc_curve(ten),
    "calibration": lambda ten, study: plot.calibration(ten),
    "simulation": lambda ten, study: plot.simulation(study, "bias"),
    "confusion": lambda ten, study: plot.confusion_matrix(
        fr.evaluate_predictions(NAMES[:6], NAMES[:6], scoring="accuracy", n_resamples=10)
    ),
    "validation": lambda ten, study: plot.validation_curve(
        dict.fromkeys(NAMES, ridge_curve([1, 2]))
    ),
    "bias": lambda ten, study: plot.bias_variance(dict.fromkeys(NAMES, decomposed(Ridge()))),
    "ranks": lambda ten, study: plot.critical_difference(
        fr.stats.friedman({name: [i, i, -i] for i, name in enumerate(NAMES)}, better="lower")
    ),
}


@pytest.mark.parametrize("name", DRAWINGS)
def test_awkward_names_stay_text_and_inside_the_figure(name, ten, study):
    ax = DRAWINGS[name](ten, study)
    lines = rendered(ax)
    for awkward in AWKWARD:
        assert any(text.startswith(awkward) for text in lines)
    box, (width, height) = ax.figure.get_tightbbox(), ax.figure.get_size_inches()
    assert min(box.x0, box.y0, width - box.x1, height - box.y1) > -0.02
    assert min(ax.get_position().size * (width, height)) > 2


def test_names_in_titles_and_axis_labels_stay_text(ten):
    ax = plot.confusion_matrix(ten, model=AWKWARD[1], ax=new_axes())
    assert any(text.startswith(AWKWARD[1]) for text in rendered(ax))
    result = classified("a", scoring={AWKWARD[1]: "accuracy"})
    assert f"{AWKWARD[1]} (higher is better)" in rendered(plot.scores(result, ax=new_axes()))


def test_long_names_keep_both_ends_and_control_characters_show():
    assert _text.wrapped("a" * 99 + "z" * 99).replace("\n", "") == "a" * 44 + "…" + "z" * 45
    assert _text.wrapped("a\x00\nb") == r"a\x00\nb"


def test_ten_models_differ_in_style_and_keep_it_when_picked(ten):
    ax = plot.roc_curve(ten, ax=new_axes())
    styles = [(each.get_color(), each.get_linestyle()) for each in ax.lines[:10]]
    assert (len(set(styles)), len(ax.collections)) == (10, 0)
    picked = plot.roc_curve(ten, model=NAMES[7], ax=new_axes()).lines[0]
    assert (picked.get_color(), picked.get_linestyle()) == styles[7]
    assert len(plot.roc_curve(ten, band=True, ax=new_axes()).collections) == 10
    marked = plot.calibration(ten, ax=new_axes()).lines[:10]
    assert len({(each.get_color(), each.get_marker()) for each in marked}) == 10


def test_colours_stay_apart_without_red_or_green_cones():
    # Viénot's projection for dichromats, in linear RGB: red and green collapse to one channel.
    linear = np.array([to_rgb(colour) for colour in _canvas.COLOURS]) ** 2.2
    for mix in ([0.112, 0.888, 0], [0.293, 0.707, 0]):
        seen = np.c_[linear @ mix, linear[:, 2]] ** (1 / 2.2)
        assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 0.1


def test_a_second_plot_adds_to_the_given_axes(pair, fixed):
    ax = new_axes()
    ax.set_title("Mine")
    assert plot.roc_curve(pair, ax=ax) is plot.roc_curve(fixed, ax=ax) is ax
    names = [text.split()[0] for text in texts(ax.get_legend().get_texts())]
    assert names == ["a", "b", "chance", "model"]
    assert len({line(ax, name).get_color() for name in ("a", "b", "model")}) == 3
    assert all(part in title(ax) for part in ("Mine", "a spread", "confidence limits"))
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize("name", plot.__all__)
def test_another_object_is_refused(name):
    with pytest.raises(TypeError, match="of type list; pass the result of"):
        getattr(plot, name)([1, 2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: plot.scores(r), "several metrics"),
        (lambda r: plot.scores(r, "brier", model="c"), "model='c' is not in"),
        (lambda r: plot.roc_curve(r, model=[]), "is empty"),
        (lambda r: plot.roc_curve({}), "empty dict"),
        (lambda r: plot.roc_curve(r, band="yes"), "band='yes'"),
        (lambda r: plot.pr_curve(r, confidence_level=95), "confidence_level=95"),
        (lambda r: plot.confusion_matrix(r), "several models"),
        (lambda r: plot.confusion_matrix(r, model="a", normalize="true"), "normalize='true'"),
        (lambda r: plot.calibration(r, n_bins=10**9), "at most 1000"),
        (lambda r: plot.calibration(r, strategy="even"), "strategy='even'"),
        (lambda r: plot.calibration(r, pos_label=1), "pos_label=1"),
        (lambda r: plot.calibration(classified("a", keep="scores")), "keep='predictions'"),
        (lambda r: plot.calibration(fr.evaluate_predictions(Y, Y, scoring="error")), "'brier'"),
        (
            lambda r: plot.calibration(fr.evaluate(RidgeClassifier(), X, Y, cv=fr.Holdout())),
            "predict_proba",
        ),
        (lambda r: plot.scores(classified("a", keep="summary"), "brier"), "keep='scores'"),
        (lambda r: plot.running_estimate(classified("a", cv=4), "brier"), "2 or more repeats"),
        (lambda r: plot.learning_curve(ridge_curve([1])), "plot.validation_curve"),
        (
            lambda r: plot.validation_curve({1: ridge_curve([1]), 2: ridge_curve([0.1], "tol")}),
            "different parameters",
        ),
    ],
)
def test_bad_input_is_refused_before_a_figure_opens(pair, call, message):
    with pytest.raises(ValueError, match=message):
        call(pair)
    assert pyplot.get_fignums() == []


def test_several_axes_are_refused(pair):
    with pytest.raises(TypeError, match="ax is a ndarray"):
        plot.roc_curve(pair, ax=Figure().subplots(1, 2))


@pytest.mark.parametrize("name", DRAWINGS)
def test_without_matplotlib_the_error_gives_the_command(name, ten, study, monkeypatch):
    for module in [key for key in sys.modules if key.partition(".")[0] == "matplotlib"]:
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        DRAWINGS[name](ten, study)


def test_importing_the_package_does_not_load_matplotlib():
    program = "import sys, fastresample.plot; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize("measure", ["error", "rmse"])
def test_overlaid_simulations_are_told_apart(measure):
    study = fr.simulate(
        {"$m$": Ridge()}, SOURCE, methods={"a": 2, "b": 3}, n_samples=[15, 30, 45],
        n_simulations=5, random_state=0,
    )  # fmt: skip
    ax = plot.simulation(study, measure, n_samples=15)
    assert "$m$ on 15 rows" in title(ax)
    for size in (30, 45):
        plot.simulation(study, measure, n_samples=size, ax=ax)
    labels = [f"$m$ on {size} rows" for size in (15, 30, 45)]
    assert texts(ax.get_legend().get_texts()) == labels
    marks = [line(ax, label) for label in labels]
    assert len({each.get_color() for each in marks}) == 3
    assert len({each.get_ydata()[0] for each in marks}) == 3
    for size, each in zip((15, 30, 45), marks, strict=True):
        found = (study.performance(method, n_samples=size) for method in "ab")
        assert_allclose(
            each.get_xdata(), [getattr(f, measure.replace("error", "bias")).value for f in found]
        )
        assert_array_equal(np.round(each.get_ydata()), [0, 1])


def test_overlaid_boxes_keep_their_names(pair):
    ax = plot.scores(pair, "accuracy", model="b", ax=new_axes())
    plot.scores(pair, "accuracy", model="a", ax=ax)
    assert texts(ax.get_yticklabels()) == ["b", "a"]
    assert box_numbers(ax, 1).min() == pair.scores("accuracy", model="a").min()


def test_calibration_axes_span_the_risks():
    def result(risks, outcomes):
        return fr.evaluate_predictions(outcomes, y_score=risks, scoring="brier", n_resamples=50)

    rng = np.random.default_rng(0)
    risks = 0.3 * rng.random(2000)
    outcomes = rng.random(2000) < risks
    ax = plot.calibration(result(risks, outcomes), ax=new_axes())
    points = ax.lines[0].get_xydata()
    for low, high in (ax.get_xlim(), ax.get_ylim()):
        assert -0.02 < low < 0 < points.max() < high < 0.4
    likely = result(1 - risks, ~outcomes)
    assert 0.6 < plot.calibration(likely, ax=new_axes()).get_xlim()[0] < 0.72
    assert plot.calibration(likely, ax=ax).get_xlim() == (-0.02, 1.02)
