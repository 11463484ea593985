"""The scores of an evaluation: how they spread, and how their mean settles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fastresample._core._types import Floats
from fastresample.plot import _inputs
from fastresample.plot._canvas import add_legend, axes, free_style, shade
from fastresample.plot._layouts import BOX_PARTS, box_rows, named_rows
from fastresample.plot._null_scores import null_scores
from fastresample.plot._text import explain, label_axes, wrapped
from fastresample.procedures.bootstrap._bootstrapping import METHODS, estimates
from fastresample.procedures.bootstrap._validation import BootstrapValidation
from fastresample.procedures.evaluate._evaluation import Evaluation
from fastresample.procedures.fixed._prediction_evaluation import PredictionEvaluation
from fastresample.procedures.permutation._result import PermutationTest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 2000
_MOST_REPEATS_ON_LINEAR_SCALE = 50


def scores(
    result: Evaluation | PredictionEvaluation | BootstrapValidation | PermutationTest,
    metric: str | None = None,
    *,
    model: str | Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a box of each model's scores, with a diamond at its estimate.

    The boxes show a spread, not a confidence interval. A `BootstrapValidation` keeps no
    single scores, so its methods' estimates are drawn side by side. Of a permutation test,
    it draws a histogram of the null scores, with a line at the estimate.

    Parameters
    ----------
    result : Evaluation, PredictionEvaluation, BootstrapValidation or PermutationTest
    metric : str, optional
        May be left out when there is only one.
    model : str or list of str, optional
        By default, all.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> import fastresample as fr
    >>> result = fr.evaluate_predictions([1, 2, 4], [1, 3, 3], scoring="mae", random_state=0)
    >>> fr.plot.scores(result).get_xlabel()
    'mae (lower is better)'
    """
    if isinstance(result, PermutationTest):
        return null_scores(result, metric, model, ax)
    makers = "evaluate, evaluate_predictions, bootstrap_validate or permutation_test"
    _inputs.check_result(result, _inputs.Evaluated | BootstrapValidation, makers)
    if isinstance(result, BootstrapValidation):
        return _bootstrap_estimates(result, metric, model, ax)
    names, metrics, _ = _inputs.contents(result)
    metric = _inputs.chosen_name("metric", metric, metrics)
    models = list(_inputs.chosen_models(names, model))
    samples = [result.scores(metric, model=name) for name in models]
    shown = [_inputs.shown_name(result, name) for name in models]
    ax = box_rows(ax, shown, samples, [result.estimate(metric, model=name) for name in models]).ax
    label_axes(ax, _inputs.metric_label(metric, metrics[metric]))
    if samples[0].size == 1:
        explain(ax, "One score for each model, so there is no spread to show.")
    else:
        spread = f"Spread over {samples[0].size:,} {_inputs.scored_unit(result)}"
        explain(ax, f"{spread}, not a confidence interval.", f"{BOX_PARTS} Diamond: estimate.")
    return ax


def running_estimate(
    result: Evaluation,
    metric: str | None = None,
    *,
    model: str | Sequence[str] | None = None,
    band: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the estimate after each repeat, with a band of one Monte Carlo error each way.

    It shows whether more repeats would change the estimate. It says nothing of how the
    estimate would change with other data.

    Parameters
    ----------
    result : Evaluation
        Of two or more repeats.
    metric, model, ax
        As in `scores`.
    band : bool, optional
        By default, bands are drawn for up to three models.

    Examples
    --------
    >>> import numpy as np
    >>> import fastresample as fr
    >>> from sklearn.linear_model import Ridge
    >>> X, y = fr.sources.Linear(2)(30, np.random.default_rng(0))
    >>> result = fr.evaluate(Ridge(), X, y, cv=fr.KFold(5, n_repeats=20), random_state=0)
    >>> fr.plot.running_estimate(result).get_xlabel()
    'Repeats'
    """
    _inputs.check_result(result, Evaluation, "evaluate")
    names, metrics, _ = _inputs.contents(result)
    metric = _inputs.chosen_name("metric", metric, metrics)
    models = _inputs.chosen_models(names, model)
    has_bands = _inputs.wants_bands(band, len(models))
    samples = [result.scores(metric, model=name) for name in models]
    per_repeat = result._side("test").stream.repeats.splits_per_repeat
    n_repeats = samples[0].size // per_repeat
    if n_repeats < 2:
        raise ValueError(
            f"A running estimate needs 2 or more repeats, but {result._design.description} has "
            "one; use a splitter such as KFold(10, n_repeats=100)."
        )
    repeats = np.arange(1, n_repeats + 1)
    if n_repeats > _MOST_POINTS:
        repeats = np.unique(np.geomspace(1, n_repeats, _MOST_POINTS).round().astype(int))

    is_own, ax, lines = ax is None, axes(ax), []
    for (name, position), sample in zip(models.items(), samples, strict=True):
        by_repeat = sample[: n_repeats * per_repeat].reshape(n_repeats, per_repeat)
        estimate, error = (part[repeats - 1] for part in _running(by_repeat))
        style, label = free_style(ax, position), wrapped(_inputs.shown_name(result, name))
        lines += ax.plot(repeats, estimate, label=label, **style)
        if has_bands:
            shade(ax, repeats, estimate - error, estimate + error, style["color"])
    if n_repeats > _MOST_REPEATS_ON_LINEAR_SCALE:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.tick_params(axis="x", which="minor", labelbottom=False)
    else:
        ax.locator_params(axis="x", integer=True)
    label_axes(ax, "Repeats", _inputs.metric_label(metric, metrics[metric]))
    explain(ax, "The estimate after each repeat.")
    if has_bands:
        explain(ax, "Band: ± 1 Monte Carlo error, not a confidence band.")
    add_legend(ax, lines, is_own)
    return ax


def _running(by_repeat: Floats) -> tuple[Floats, Floats]:
    """`Evaluation.estimate` and `Evaluation.mc_error`, had the run ended after each repeat."""
    with np.errstate(invalid="ignore", divide="ignore"):
        counts = np.count_nonzero(~np.isnan(by_repeat), axis=1)
        totals = np.nansum(by_repeat, axis=1)
        means, n = totals / counts, np.cumsum(counts > 0)
        # Measured from the first mean, the sums of squares do not cancel.
        gaps = np.where(counts > 0, means - means[np.argmax(counts > 0)], 0.0)
        squares = np.cumsum(gaps**2) - np.cumsum(gaps) ** 2 / n
        return totals.cumsum() / counts.cumsum(), np.sqrt(squares.clip(0) / (n * (n - 1)))


def _bootstrap_estimates(
    result: BootstrapValidation,
    metric: str | None,
    model: str | Sequence[str] | None,
    ax: Axes | None,
) -> Axes:
    metrics = {name: traits for _, _, name, traits in result._cells()}
    metric = _inputs.chosen_name("metric", metric, metrics)
    models = _inputs.chosen_models(result._tally.names, model)
    is_own, ax, marks = ax is None, named_rows(ax, METHODS), []
    for number, (name, position) in enumerate(models.items()):
        found = estimates(result._tally, result._cell(name, metric))
        rows = np.arange(len(METHODS)) + 0.6 * ((number + 0.5) / len(models) - 0.5)
        style = {"linestyle": "", "markersize": 5, **free_style(ax, position, marked=True)}
        marks += ax.plot([found[m] for m in METHODS], rows, label=wrapped(name), **style)
    label_axes(ax, _inputs.metric_label(metric, metrics[metric]))
    explain(ax, f"Each method's estimate from {result.n_splits:,} bootstrap samples.")
    add_legend(ax, marks, is_own)
    return ax
