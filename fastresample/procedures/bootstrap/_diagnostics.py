"""The calibration curve and the rows' instability, from every sample's predictions."""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._defined import defined_means
from fastresample._core._predictions import take
from fastresample._core._truth import class_code, weights_of
from fastresample._core._types import Array, Floats
from fastresample.engine._reducing import Tally
from fastresample.procedures.bootstrap._kept import Kept
from fastresample.procedures.bootstrap._records import (
    CalibrationCurve,
    Instability,
    SamplePredictions,
)
from fastresample.stats._lowess import lowess

_N_POINTS, _N_TRIMMED = 50, 4
"""As in R's rms, the curve leaves out so many of the predictions at each end."""
_ENTRIES_AT_ONCE = 1 << 20


class _Predicted(NamedTuple):
    """One number per row: the probability of a class, or a value."""

    outcomes: Floats
    own: Floats
    by_sample: Array
    label: str | None


def _predicted(tally: Tally, kept: Kept, model: int, pos_label: Any) -> _Predicted:
    truth, name = tally.scoring.truth, tally.names[model]
    if truth.is_classification:
        if "probabilities" not in kept.own:
            raise ValueError(
                f"{name} has no predict_proba, so it predicts no risks; wrap it in "
                "CalibratedClassifierCV, or use another model."
            )
        code = class_code(truth, pos_label)
        own, by_sample = (each["probabilities"][..., code] for each in (kept.own, kept.by_sample))
        label = str(truth.classes.tolist()[code])
        return _Predicted((truth.codes == code).astype(float), own, by_sample, label)
    if pos_label is not None:
        raise ValueError(f"pos_label={pos_label!r} has no meaning in regression; leave it out.")
    if truth.values.shape[1] != 1 or "values" not in kept.own:
        raise ValueError(
            f"This needs one predicted number per row, which {name} does not give; "
            "validate each column of y on its own."
        )
    own, by_sample = (each["values"][..., 0] for each in (kept.own, kept.by_sample))
    return _Predicted(truth.values[:, 0], own, by_sample, None)


def sample_predictions(tally: Tally, model: int) -> SamplePredictions:
    kept = Kept.of(tally, model)
    n_rows, sound = kept.copies.shape[1], take(kept.by_sample, kept.samples)
    return SamplePredictions._of(
        tally.scoring.truth,
        kept.samples.repeat(n_rows),
        np.tile(np.arange(n_rows), kept.samples.size),
        {output: array.reshape(-1, *array.shape[2:]) for output, array in sound.items()},
        kept.copies[kept.samples].ravel().astype(np.int64),
    )


def calibration_curve(tally: Tally, model: int, pos_label: Any, level: float) -> CalibrationCurve:
    """A sample's optimism is its curve on itself less its curve on all rows.

    The apparent curve lies off the true one as a sample's does, so the percentiles of the
    optimism give the band. Those of the samples' own curves would hug the diagonal.
    """
    kept = Kept.of(tally, model)
    outcomes, own, by_sample, label = _predicted(tally, kept, model, pos_label)
    weights = weights_of(tally.scoring.truth.weights, np.arange(own.size))
    points = _points(own[weights > 0])

    def curves(predicted: Floats, *masses: Array) -> list[Floats]:
        order = predicted.argsort()
        return [lowess(predicted[order], outcomes[order], each[order], points) for each in masses]

    (apparent,) = curves(own, weights)
    optimism = np.transpose([
        np.subtract(*curves(by_sample[at], weights * kept.copies[at], weights))
        for at in kept.samples
    ])  # fmt: skip
    corrected = apparent - defined_means(optimism)
    margins = np.array([_margin(each, level) for each in optimism])
    found = np.array([apparent, corrected, corrected - margins, corrected + margins])
    apparent, corrected, low, high = found if label is None else found.clip(0, 1)
    return CalibrationCurve(
        points, apparent, corrected, low, high, _mean_error(own, weights, points, corrected),
        level, kept.samples.size, tally.names[model], label,
        np.quantile(own[weights > 0], np.arange(1, 10) / 10),
    )  # fmt: skip


def _points(predicted: Floats) -> Floats:
    """The quantiles put points among small risks, where even steps leave few."""
    ordered = np.sort(predicted)
    if ordered.size > 2 * _N_TRIMMED + 2:
        ordered = ordered[_N_TRIMMED:-_N_TRIMMED]
    quantiles = np.quantile(ordered, np.arange(1, _N_POINTS) / _N_POINTS)
    return np.union1d(np.linspace(ordered[0], ordered[-1], _N_POINTS), quantiles)


def _margin(optimism: Floats, level: float) -> float:
    """The longer tail serves both sides, since few events make the wrong one look short."""
    defined, tail = optimism[~np.isnan(optimism)], (1 - level) / 2
    if defined.size < 2:
        return np.nan
    ends = np.quantile(defined, [tail, 1 - tail], method="weibull")
    return float(np.abs(ends - defined.mean()).max())


def _mean_error(own: Floats, weights: Floats, points: Floats, curve: Floats) -> float:
    """Over the rows that the curve reaches."""
    errors = np.abs(np.interp(own, points, curve, np.nan, np.nan) - own)
    counts = ~np.isnan(errors) & (weights > 0)
    return float(np.average(errors[counts], weights=weights[counts])) if counts.any() else np.nan


def instability(tally: Tally, model: int, pos_label: Any, level: float) -> Instability:
    kept = Kept.of(tally, model)
    _, own, by_sample, label = _predicted(tally, kept, model, pos_label)
    distances, low, high, changes = np.empty((4, own.size))
    step, has_labels = max(1, _ENTRIES_AT_ONCE // kept.samples.size), "labels" in kept.own
    for rows in (slice(start, start + step) for start in range(0, own.size, step)):
        predicted = by_sample[kept.samples, rows]
        distances[rows] = np.abs(predicted - own[rows]).mean(axis=0)
        low[rows], high[rows] = np.quantile(predicted, [(1 - level) / 2, (1 + level) / 2], axis=0)
        if has_labels:
            labels = kept.by_sample["labels"][kept.samples, rows]
            changes[rows] = np.mean(labels != kept.own["labels"][rows], axis=0)
    return Instability(
        own.copy(), distances, low, high, changes if has_labels else None,
        level, kept.samples.size, tally.names[model], label,
    )  # fmt: skip
