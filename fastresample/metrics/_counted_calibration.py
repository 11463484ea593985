"""Calibration on resamples: a few Newton steps from the fit to all rows."""

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._predictions import Predictions
from fastresample._core._truth import Truth
from fastresample._core._types import Array, Floats, Ints, Ints2, OutFloats
from fastresample.metrics._calibration import logits_of
from fastresample.metrics._counted_ranking import Counted, Masses

_MAX_STEPS = 10
_MIN_ROWS = 200
"""Fewer are cheap to fit from the start, and are often separable."""


def counted_calibration(
    fit_slope: bool, general: Counted, truth: Truth, predicted: Predictions, units: Ints
) -> Counted:
    """`general` is the safeguarded fit, which takes over wherever plain steps do not settle."""
    everything = np.ones((1, units.max() + 1), np.int64)
    if units.size < _MIN_ROWS or np.isnan(estimate := general(everything)[0]):
        return general
    logits, masses = logits_of(truth, predicted), Masses(truth, units)
    signs = np.where(truth.codes == truth.positive, 1.0, -1.0)
    start = np.array([estimate, 1.0])
    if fit_slope:
        logits -= np.average(logits, weights=masses.weights)
        start = np.array([0.0, estimate])
        if not _settle(False, logits, signs, masses.weights, start):
            return general

    def score(counts: Ints2) -> Array:
        scores = np.empty(len(counts))
        for number, own in enumerate(counts):
            line = start.copy()
            is_settled = _settle(fit_slope, logits, signs, masses(own), line)
            scores[number] = line[int(fit_slope)] if is_settled else general(own[None])[0]
        return scores

    return score


@kernel
def _settle(
    fit_slope: bool, logits: Floats, signs: Floats, masses: Floats, line: OutFloats
) -> bool:
    """Move `line`, a level and a slope, to the optimum; say whether it got there."""
    for _ in range(_MAX_STEPS):
        level, slope = line[0], line[1]
        g0 = g1 = h00 = h01 = h11 = 0.0
        for i in range(logits.size):
            x = logits[i]
            miss = 1 / (1 + np.exp(signs[i] * (level + slope * x)))
            residual, curvature = masses[i] * signs[i] * miss, masses[i] * miss * (1 - miss)
            g0, g1 = g0 + residual, g1 + residual * x
            h00, h01, h11 = h00 + curvature, h01 + curvature * x, h11 + curvature * x * x
        spread = h11 - h01 * h01 / h00
        if fit_slope and not spread > 1e-6 * h11:
            return False
        slope_step = (g1 - g0 * h01 / h00) / spread if fit_slope else 0.0
        level_step = (g0 - h01 * slope_step) / h00
        line[0], line[1] = level + level_step, slope + slope_step
        if abs(level_step) + abs(slope_step) < 1e-6:  # What remains is about its square.
            return True
    return False
