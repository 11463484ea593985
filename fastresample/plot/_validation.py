"""What a bootstrap validation's kept predictions show: calibration, and instability."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from fastresample._core._table import percent
from fastresample._core._types import Array
from fastresample.plot import _inputs
from fastresample.plot._canvas import add_legend, axes, free_style, guide, shade
from fastresample.plot._text import explain, label_axes, wrapped
from fastresample.procedures.bootstrap._records import CalibrationCurve, Instability
from fastresample.procedures.bootstrap._validation import BootstrapValidation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Record = TypeVar("_Record", CalibrationCurve, Instability)

_MOST_BARS = 2000
_CROWDED = 1 / 8
"""If half of the risks lie in this share of the axis, it gets a square-root scale."""


def instability(
    result: BootstrapValidation | Instability,
    *,
    model: str | Sequence[str] | None = None,
    pos_label: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw, for each row, the range of the bootstrap samples' predictions against the model's own.

    The axes span the predictions. Where small risks would be crowded, they are on a square-root
    scale. Of more than 2,000 rows, so many are drawn, evenly by rank.

    Parameters
    ----------
    result : BootstrapValidation, or the result of its ``instability``
        From `bootstrap_validate` with ``keep="predictions"``.
    model : str or list of str, optional
        By default, all.
    pos_label : optional
        The class to draw against the rest. Of two, by default the run's positive one.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = fr.bootstrap_validate(Ridge(), X, y, keep="predictions", random_state=0)
    >>> fr.plot.instability(result).get_xlabel()
    'Predicted value'
    """
    makers = "bootstrap_validate, or of its instability"
    _inputs.check_result(result, BootstrapValidation | Instability, makers)
    records = _records(result, Instability, "instability", model, pos_label)
    is_own, ax, marks, across, up = ax is None, axes(ax, 5.2, 5.0), [], [], []
    for position, each in records.items():
        order, style = each.predicted.argsort(), free_style(ax, position)
        rows = order[
            np.linspace(0, order.size - 1, min(order.size, _MOST_BARS)).round().astype(int)
        ]
        x, low, high = each.predicted[rows], each.low[rows], each.high[rows]
        alpha = float(np.clip(120 / rows.size, 0.2, 0.8))
        ax.vlines(x, low, high, color=style["color"], alpha=alpha, linewidth=0.8)
        marks += ax.plot([], [], label=wrapped(each.model), **style)
        across.append(x)
        up += [low, high]
    middle = max(float(np.median(x)) for x in across)
    label_axes(ax, _predicted(each), "Predicted by the bootstrap samples")
    share = percent(each.confidence_level)
    explain(ax, f"Bars: the middle {share} of each row's {each.n_samples:,} predictions.")
    same = _fit_axes(ax, across, up, None if each.label is None else middle, "the model's own")
    add_legend(ax, [*marks, same], is_own, "upper left")
    return ax


def smooth_calibration(result: Any, model: Any, pos_label: Any, ax: Axes | None) -> Axes:
    records = _records(result, CalibrationCurve, "calibration_curve", model, pos_label)
    is_own, ax, lines, across, up = ax is None, axes(ax, 5.2, 5.0), [], [], []
    has_bands = _inputs.wants_bands(None, len(records))
    for position, each in records.items():
        style, x = free_style(ax, position), each.predicted
        colour, name = style["color"], "" if len(records) == 1 and is_own else f"{each.model}, "
        lines += ax.plot(x, each.corrected, label=wrapped(f"{name}corrected"), **style)
        thin = {"color": colour, "linestyle": (0, (4, 2)), "linewidth": 0.9}
        lines += ax.plot(x, each.apparent, label=wrapped(f"{name}apparent"), **thin)
        if has_bands:
            shade(ax, x, each.low, each.high, colour)
        ax.vlines(each._deciles, 0, 0.025, colour, linewidth=1, transform=ax.get_xaxis_transform())
        across.append(x)
        up += [each.apparent, each.corrected, *([each.low, each.high] if has_bands else [])]
    middle = max(float(np.median(own._deciles)) for own in records.values())
    label_axes(ax, _predicted(each), "Observed mean" if each.label is None else "Observed share")
    band = f"Band: pointwise {percent(each.confidence_level)} limits. " * has_bands
    explain(
        ax,
        f"Lowess curves, corrected by {each.n_samples:,} bootstrap samples.",
        f"{band}Ticks: deciles of the predictions.",
    )
    perfect = _fit_axes(
        ax, across, up, None if each.label is None else middle, "perfect calibration"
    )
    add_legend(ax, [*lines, perfect], is_own, "upper left")
    return ax


def _records(
    result: Any, kind: type[_Record], method: str, model: Any, pos_label: Any
) -> dict[int, _Record]:
    """By the model's position, which decides its colour."""
    if isinstance(result, kind):
        _inputs.chosen_models([result.model], model)
        if pos_label is not None and str(pos_label) != result.label:
            raise ValueError(
                f"This result is not of pos_label={pos_label!r}; pass that to {method}."
            )
        return {0: result}
    models = _inputs.chosen_models(result._tally.names, model)
    make = getattr(result, method)
    return {at: make(model=name, pos_label=pos_label) for name, at in models.items()}


def _predicted(record: CalibrationCurve | Instability) -> str:
    return "Predicted value" if record.label is None else f"Predicted probability of {record.label}"


def _fit_axes(
    ax: Axes, across: list[Array], up: list[Array], middle_risk: float | None, diagonal: str
) -> Any:
    """Give both axes one span, which holds what they showed before. Gives their diagonal."""
    earlier = [line.get_xdata() for line in ax.lines if line.get_gid() == "diagonal"]
    values = np.concatenate([*across, *up, *map(np.asarray, earlier)])
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if middle_risk is not None and low < high / 3:
        low = 0.0
    line = guide(ax, [low, high], [low, high], diagonal)
    line.set_gid("diagonal")
    is_root = ax.get_xscale() == "function" or (
        middle_risk is not None and middle_risk < _CROWDED * high
    )
    ends = np.sqrt([low, high]) if is_root else np.array([low, high])
    ends += np.array([-0.03, 0.03]) * (np.ptp(ends) or abs(high) or 1)
    if is_root:
        ends = _square(ends)
        for set_scale, axis in ((ax.set_xscale, ax.xaxis), (ax.set_yscale, ax.yaxis)):
            set_scale("function", functions=(_root, _square))
            axis.set_ticks(ticks := _root_ticks(high), [f"{tick:g}" for tick in ticks])
        explain(ax, "Square-root axes.")
    ax.set(xlim=ends, ylim=ends)
    return line


def _root(values: Array) -> Array:
    return np.asarray(np.sign(values) * np.sqrt(np.abs(values)))


def _square(values: Array) -> Array:
    return np.asarray(values * np.abs(values))


def _root_ticks(high: float) -> list[float]:
    """Round numbers, as many as leave room for their labels."""
    ticks: list[float] = []
    room = np.sqrt(high) / 9
    for power in range(0, -16, -1):
        for tick in (digit * 10.0**power for digit in (5, 2, 1)):
            is_clear = not ticks or np.sqrt(ticks[-1]) - np.sqrt(tick) >= 0.8 * room
            if room**2 * 0.8 <= tick <= 1.05 * high and is_clear:
                ticks.append(tick)
    return [0.0, *reversed(ticks)]
