"""Cox's (1958) calibration measures: logistic regression of the outcome on the predicted logit."""

from functools import partial

import numpy as np

from fastresample._core._jit import helper, kernel
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth, weights_of
from fastresample._core._types import Bools, Floats, Ints, OutFloats
from fastresample.metrics._metric import declare
from fastresample.metrics._probabilities import CLIP

_MAX_STEPS = 500


def logits_of(truth: Truth, predicted: Predictions) -> Floats:
    probability = predicted["probabilities"][:, truth.positive].clip(CLIP, 1 - CLIP)
    return np.log(probability / (1 - probability))  # type: ignore[no-any-return]


def _calibration(fit_slope: bool, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    outcomes = truth.codes[sets.rows] == truth.positive
    weights = weights_of(truth.weights, sets.rows)
    scores = np.empty(len(sets))
    _fit_each(fit_slope, logits_of(truth, predicted), outcomes, weights, sets.offsets, scores)
    return scores


@helper
def _has_optimum(fit_slope: bool, logits: Floats, outcomes: Bools, weights: Floats) -> bool:
    """Both classes occur and, for a slope, no threshold separates them."""
    lowest, highest = np.full(2, np.inf), np.full(2, -np.inf)
    for i in range(logits.size):
        if weights[i] > 0:
            k = int(outcomes[i])
            lowest[k], highest[k] = min(lowest[k], logits[i]), max(highest[k], logits[i])
    if fit_slope:
        return bool(lowest[0] < highest[1] and lowest[1] < highest[0])
    return bool(lowest[0] < np.inf and lowest[1] < np.inf)


@helper
def _fit(fit_slope: bool, logits: Floats, outcomes: Bools, weights: Floats) -> float:
    """Newton's method, stepping back halfway whenever the likelihood falls."""
    centre = mass = 0.0
    for i in range(logits.size):
        centre += weights[i] * logits[i]
        mass += weights[i]
    centre /= mass
    level, slope = 0.0, 0.0 if fit_slope else 1.0
    level_step = slope_step = 0.0
    best = np.inf
    for _ in range(_MAX_STEPS):
        loss = g0 = g1 = h00 = h01 = h11 = 0.0
        for i in range(logits.size):
            x, sign = logits[i] - centre, 1.0 if outcomes[i] else -1.0
            margin = sign * (level + slope * x)
            tail = np.exp(-abs(margin))
            loss += weights[i] * (np.log1p(tail) + max(-margin, 0.0))
            residual = weights[i] * sign * (tail if margin > 0 else 1.0) / (1 + tail)
            curvature = weights[i] * tail / (1 + tail) ** 2
            g0, g1 = g0 + residual, g1 + residual * x
            h00, h01, h11 = h00 + curvature, h01 + curvature * x, h11 + curvature * x * x
        if loss > best * (1 + 1e-12):
            level_step, slope_step = level_step / 2, slope_step / 2
            level, slope = level - level_step, slope - slope_step
            continue
        best = loss
        slope_step = (g1 - g0 * h01 / h00) / (h11 - h01 * h01 / h00) if fit_slope else 0.0
        level_step = (g0 - h01 * slope_step) / h00
        level, slope = level + level_step, slope + slope_step
        if abs(level_step) <= 1e-9 * (1 + abs(level)) and abs(slope_step) <= 1e-9 * (
            1 + abs(slope)
        ):
            return slope if fit_slope else level - centre
    return np.nan


@kernel
def _fit_each(
    fit_slope: bool,
    logits: Floats,
    outcomes: Bools,
    weights: Floats,
    offsets: Ints,
    scores: OutFloats,
) -> None:
    for number in range(scores.size):
        start, stop = offsets[number], offsets[number + 1]
        x, y, w = logits[start:stop], outcomes[start:stop], weights[start:stop]
        has_optimum = _has_optimum(fit_slope, x, y, w)
        scores[number] = _fit(fit_slope, x, y, w) if has_optimum else np.nan


calibration_slope = declare(
    "calibration_slope",
    "Slope of the outcome's log-odds on the predicted log-odds: ideally 1, lower if overfitted.",
    needs="probabilities",
    better=None,
    is_binary=True,
    _kernel=partial(_calibration, True),
)
calibration_intercept = declare(
    "calibration_intercept",
    "Shift in log-odds, at a slope of 1, that makes the mean prediction right: ideally 0.",
    needs="probabilities",
    better=None,
    is_binary=True,
    needs_pos_label=True,
    _kernel=partial(_calibration, False),
)
