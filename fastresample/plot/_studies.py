"""The results of simulation studies."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from fastresample._core._checks import check_choice
from fastresample._core._table import percent
from fastresample._core._types import Floats
from fastresample.plot import _inputs
from fastresample.plot._canvas import GREY, add_legend, free_style, shade
from fastresample.plot._layouts import BOX_PARTS, box_rows, mark_rows, parameter_axis
from fastresample.plot._text import explain, label_axes, retract, wrapped
from fastresample.procedures.studies._simulation import _TARGETS, Simulation
from fastresample.procedures.studies._study_sums import describe_sample
from fastresample.procedures.studies._terms import BiasVariance, Terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_MEASURES = {
    "error": "Estimate − true {metric}",
    "bias": "Bias of the estimated {metric}",
    "sd": "SD of the estimated {metric}",
    "rmse": "RMSE of the estimated {metric}",
    "correlation": "Correlation of the estimated and the true {metric}",
    "coverage": "Coverage of {level} intervals for {metric}",
    "width": "Width of {level} intervals for {metric}",
    "data_variance": "Variance of the estimated {metric} due to the data",
    "split_variance": "Variance of the estimated {metric} due to the splits",
}
_SUBJECT_OF: WeakKeyDictionary[Line2D, str] = WeakKeyDictionary()
"""How the title names the marks of the first plot on some axes."""


def bias_variance(
    result: BiasVariance | Mapping[Any, BiasVariance],
    *,
    param_name: str | None = None,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw noise, bias, variance and their total over a parameter.

    Bands are one Monte Carlo error each way.

    Parameters
    ----------
    result : BiasVariance, or dict of them
        The names of one result's models are the parameter's values, as after
        ``bias_variance({k: KNeighborsRegressor(k) for k in (1, 5, 25)}, ...)``.
        Of a dict, the keys are; that suits ``n_samples``.
    param_name : str, optional
        The label of the x axis.
    model : str, optional
        For a dict of results that hold several models, the one to draw.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.linear_model import Ridge
    >>> models = {alpha: Ridge(alpha) for alpha in (1, 10, 100)}
    >>> study = fr.bias_variance(
    ...     models, fr.sources.Linear(2), n_samples=20, n_simulations=10, random_state=0
    ... )
    >>> [line.get_label() for line in fr.plot.bias_variance(study, param_name="alpha").lines]
    ['total', 'variance', 'bias²', 'noise']
    """
    values, terms = _terms_by_value(result, model)
    shown = [each._shown() for each in terms]
    if len({tuple(each) for each in shown}) > 1:
        raise ValueError(
            "The results split their losses into different terms; draw those of one loss and "
            "one kind of source together."
        )
    is_own, lines = ax is None, []
    ax, places = parameter_axis(ax, values)
    order = places.argsort(kind="stable")
    for position, name in enumerate(reversed(shown[0])):
        value, error = np.array([(shown[i][name].value, shown[i][name].mc_error) for i in order]).T
        style = free_style(ax, position, marked=True)
        lines += ax.plot(places[order], value, label=name, markersize=4, **style)
        shade(ax, places[order], value - error, value + error, style["color"])
    label_axes(ax, param_name or "", f"Expected {terms[0].loss} loss")
    explain(ax, "Band: ± 1 Monte Carlo error, the noise of the simulation.")
    add_legend(ax, lines, is_own)
    return ax


def simulation(
    result: Simulation,
    measure: str = "error",
    *,
    model: str | None = None,
    metric: str | None = None,
    n_samples: int | None = None,
    source: Any = None,
    target: str = "fitted",
    ax: Axes | None = None,
) -> Axes:
    """Draw a simulation's methods side by side, for one model, source and sample size.

    Further calls on the same axes add others, each in its own colour, with a legend.

    Parameters
    ----------
    result : Simulation
    measure : str
        ``"error"`` draws a box of each method's estimates minus the true score, with a
        diamond at its bias. Any measure of `Simulation.performance`, such as ``"rmse"`` or
        ``"coverage"``, draws its value with a bar of one Monte Carlo error each way.
    model, metric, n_samples, source, target
        As in `Simulation.performance`.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.linear_model import Ridge
    >>> study = fr.simulate(
    ...     Ridge(), fr.sources.Linear(2), methods={"5-fold": fr.KFold(5)},
    ...     n_samples=20, n_simulations=10, random_state=0,
    ... )
    >>> fr.plot.simulation(study, "bias").get_xlabel()
    'Bias of the estimated rmse'
    """
    _inputs.check_result(result, Simulation, "simulate")
    check_choice("measure", measure, _MEASURES)
    methods = result._sums.grid.methods
    metric = _inputs.chosen_name("metric", metric, result._sums.grid.metrics)
    cell: dict[str, Any] = {
        "model": model,
        "metric": metric,
        "n_samples": n_samples,
        "source": source,
    }
    found = [result.performance(method, **cell, target=target) for method in methods]
    if measure == "error":
        truth = result.true_scores(**cell)
        errors = [_errors(result.estimates(method, **cell), truth, target) for method in methods]
        series = box_rows(ax, methods, errors, [each.bias.value for each in found])
        note = f"{BOX_PARTS} Diamond: bias."
    else:
        measures = [getattr(each, measure) for each in found]
        values, bars = np.array([(each.value, each.mc_error) for each in measures]).T
        labels = {
            name: wrapped(name) + "\n(not available)" * math.isnan(value)
            for name, value in zip(methods, values, strict=True)
        }
        series = mark_rows(ax, labels, values, "o")
        heights, colour = series.marks.get_ydata(), series.marks.get_color()
        series.ax.errorbar(values, heights, xerr=bars, fmt="none", color=colour, capsize=3)
        note = "Bar: ± 1 Monte Carlo error."
    ax, grid = series.ax, result._sums.grid
    name = _inputs.chosen_name("model", model, grid.models)
    subject = f"{name} on {describe_sample(*grid.samples[result._sample(source, n_samples)])}"
    series.marks.set_label(wrapped(subject + ", expected score" * (target == "expected")))
    if series.earlier:
        unlisted = series.earlier if ax.get_legend() is None else []
        add_legend(ax, [*unlisted, series.marks], is_own=False)
    ideal = {"error": 0.0, "bias": 0.0, "coverage": result.confidence_level}.get(measure)
    if ideal is not None:
        ax.axvline(ideal, color=GREY, linestyle="--", linewidth=1, zorder=1)
    label_axes(ax, _MEASURES[measure].format(metric=metric, level=percent(result.confidence_level)))
    explain(ax, note, f"Against {_TARGETS[target]} score.")
    count = f"{result.n_simulations:,} simulations."
    if series.earlier:  # The legend names the cells; a line for each would crowd out the plot.
        retract(ax, _SUBJECT_OF.get(series.earlier[0], ""))
        explain(ax, count)
    else:
        _SUBJECT_OF[series.marks] = f"{subject},"
        explain(ax, f"{subject}, {count}")
    return ax


def _terms_by_value(result: Any, model: str | None) -> tuple[list[Any], list[Terms]]:
    studies = _inputs.by_name(result, BiasVariance, "bias_variance")
    if not isinstance(result, BiasVariance):
        return list(studies), [study.terms(model=model) for study in studies.values()]
    names = list(_inputs.chosen_models(result._tally.names, model))
    return [_as_number(name) for name in names], [result.terms(model=name) for name in names]


def _as_number(name: str) -> float | str:
    """A result keeps its models' names as text, so numbers are read back."""
    try:
        value = float(name)
    except ValueError:
        return name
    return value if name in (str(value), f"{value:.0f}") else name


def _errors(estimates: Floats, truth: Floats, target: str) -> Floats:
    """NaN in the simulations that do not count."""
    counts = np.isfinite(estimates) & np.isfinite(truth)
    errors = np.full(estimates.size, np.nan)
    if counts.any():
        aim = truth[counts] if target == "fitted" else truth[counts].mean()
        errors[counts] = estimates[counts] - aim
    return errors
