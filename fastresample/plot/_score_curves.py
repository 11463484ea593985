"""Train and test scores against a parameter, or against the training size."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fastresample._core._checks import listing
from fastresample.plot import _inputs
from fastresample.plot._canvas import GREY, SPREAD_BAND, add_legend, free_style, shade
from fastresample.plot._layouts import parameter_axis
from fastresample.plot._text import explain, label_axes, wrapped
from fastresample.procedures.tuning._score_curve import ScoreCurve

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIDES: dict[str, dict[str, Any]] = {
    "test": {"linestyle": "-"},
    "train": {"linestyle": "--", "linewidth": 1, "markerfacecolor": "none"},
}


def validation_curve(
    result: ScoreCurve | Mapping[str, ScoreCurve],
    metric: str | None = None,
    *,
    band: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean train and test scores against a parameter.

    The band is one standard deviation of the scores each way: a spread, not a confidence
    band. The axis is logarithmic where that spaces the values more evenly.

    Parameters
    ----------
    result : ScoreCurve, or dict of them by model
    metric : str, optional
        May be left out when there is only one.
    band : bool, optional
        By default, bands are drawn for up to three models.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import numpy as np
    >>> import fastresample as fr
    >>> from sklearn.linear_model import Ridge
    >>> X, y = fr.sources.Linear(2)(30, np.random.default_rng(0))
    >>> curve = fr.validation_curve(
    ...     Ridge(), X, y, param_name="alpha", param_range=[0.1, 1, 10], random_state=0
    ... )
    >>> fr.plot.validation_curve(curve).get_xscale()
    'log'
    """
    curves = _inputs.by_name(result, ScoreCurve, "validation_curve")
    parameters = list(dict.fromkeys(curve.name for curve in curves.values()))
    if len(parameters) > 1:
        raise ValueError(
            f"The curves vary different parameters, {listing(parameters)}; "
            "draw each on axes of its own."
        )
    return _draw(curves, parameters[0], metric, band, ax)


def learning_curve(
    result: ScoreCurve | Mapping[str, ScoreCurve],
    metric: str | None = None,
    *,
    band: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean train and test scores against the training size.

    Arguments and bands are as in `validation_curve`.

    Examples
    --------
    >>> import numpy as np
    >>> import fastresample as fr
    >>> from sklearn.linear_model import Ridge
    >>> X, y = fr.sources.Linear(2)(30, np.random.default_rng(0))
    >>> curve = fr.learning_curve(Ridge(), X, y, train_sizes=[10, 20], random_state=0)
    >>> fr.plot.learning_curve(curve).get_xlabel()
    'Training rows'
    """
    curves = _inputs.by_name(result, ScoreCurve, "learning_curve")
    for curve in curves.values():
        if curve.name != "train_size":
            raise ValueError(
                f"result varies {curve.name!r}, not the training size; "
                "draw it with plot.validation_curve."
            )
    return _draw(curves, "Training rows", metric, band, ax)


def _draw(
    curves: dict[Any, ScoreCurve], x_label: str, metric: Any, band: Any, ax: Axes | None
) -> Axes:
    # The first curve names the metric, so that all share the y axis.
    metric = _inputs.chosen_name("metric", metric, next(iter(curves.values())).metrics)
    has_spread = max(curve.scores(metric).shape[1] for curve in curves.values()) > 1
    has_bands = _inputs.wants_bands(band, len(curves)) and has_spread
    is_own, is_lone, artists = ax is None, list(curves) == [""], []
    ax, places = parameter_axis(ax, [value for curve in curves.values() for value in curve.values])
    ends = np.cumsum([len(curve.values) for curve in curves.values()])
    for (name, curve), x in zip(curves.items(), np.split(places, ends[:-1]), strict=True):
        order, style = x.argsort(kind="stable"), free_style(ax, 0, marked=True)
        for side, dashes in _SIDES.items():
            if is_lone and side == "train":
                style = free_style(ax, 0, marked=True)
            mean, std = curve.estimate(metric, on=side)[order], curve.std(metric, on=side)[order]
            label = side if is_lone else wrapped(name) + ", train" * (side == "train")
            line = ax.plot(x[order], mean, label=label, markersize=4, **style, **dashes)
            artists += line if is_lone or side == "test" else []
            if has_bands:
                with np.errstate(invalid="ignore"):
                    shade(ax, x[order], mean - std, mean + std, style["color"])
    if not is_lone:
        for side, dashes in _SIDES.items():
            artists += ax.plot([], [], color=GREY, label=side, **dashes)
    label_axes(ax, x_label, metric)
    if has_bands:
        explain(ax, "Mean of the resampled scores.", SPREAD_BAND)
    add_legend(ax, artists, is_own)
    return ax
