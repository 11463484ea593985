"""The standard error of a resampled estimate, by the adjusted t, half-sampling or HAC.

The weights are those that did best on the tuning half of the cells of docs/coverage.md.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.fft import dct

from fastresample._core._types import Array, Floats
from fastresample.reducers._scores import Summary
from fastresample.stats._corrected_t import StudentT

_SHARED_ROWS = 1.3


class Spread(NamedTuple):
    """What the splits of a run tell of one model's score, or of a difference."""

    scores: Summary
    ratio: float
    """Test rows per training row."""
    repeats: Summary
    """Of the repeats' means."""
    between: float
    """The variance that stratifying hides."""
    n_units: int
    kurtosis: float = math.nan
    """Of the row losses."""
    resolution: float = 0.0
    """For a difference in counts, what one row is worth. Models that never differ may yet."""
    is_difference: bool = False
    has_steps: bool = False
    """Whether the score goes by labels or ranks, which jump with the training set."""

    def t(self, estimate: float, variance: float, df: float, share: float = 1.0) -> StudentT:
        """A variance that a few large losses decide is known to few degrees of freedom.

        `share` is that of the units which each estimate of it saw.
        """
        n_seen = share * self.n_units
        of_tails = max(2 * n_seen / (self.kurtosis - 1), 2) if self.kurtosis > 1 else df
        error = max(math.sqrt(variance), self.resolution)
        return StudentT(estimate, error, min(df, of_tails, self.n_units - 1))


def adjusted_t(spread: Spread, is_kfold: bool) -> StudentT:
    """The corrected t, with the variance between strata and that of whole repeats' means."""
    scores, repeats, n_units = spread.scores, spread.repeats, spread.n_units
    n_distinct, overlap = min(scores.n, n_units), spread.ratio * scores.variance
    of_splits, instability = 0.3 * scores.variance / n_distinct + 1.3 * overlap, repeats.variance
    if spread.is_difference:
        # Two models share much of what varies with the training set. Repeats show only a
        # little of the rest for neighbours, and for trees mostly noise that averages out.
        weight = 1.3 if spread.has_steps and is_kfold else 0.9
        of_splits = 0.5 * scores.variance / n_distinct + weight * overlap
        instability = min(3 * instability, 0.4 * overlap)
    parts = [(of_splits, n_distinct - 1), (spread.between, n_units - 1)]
    if is_kfold and repeats.n > 1:
        parts.append((instability, repeats.n - 1))
    total = sum(variance for variance, _ in parts)
    per_df = sum((variance / total) ** 2 / df for variance, df in parts) if total else 1 / n_units
    return spread.t(scores.mean, total, 1 / per_df)  # Satterthwaite's degrees of freedom.


def of_left_out(wald: StudentT, n_units: int) -> StudentT:
    """The adjusted t of leave-one-out. Each unit also trains the others' models."""
    return StudentT(wald.estimate, wald.standard_error * math.sqrt(1.5), n_units - 1)


def of_subgroup(spread: Spread, of_rows: float, is_kfold: bool) -> StudentT:
    """The adjusted t of a subgroup. `of_rows` is the variance with its predictions fixed.

    Its rows also train each other's models, and the models vary with the other rows.
    """
    n_units, repeats = spread.n_units, spread.repeats
    variance = _SHARED_ROWS * of_rows * n_units / (n_units - 1)
    if repeats.n > 1:  # A holdout's score varies with the rows tested, which `of_rows` has.
        variance += repeats.variance / (1 if is_kfold else repeats.n)
    return spread.t(spread.scores.mean, variance, n_units - 1)


def half_sampling(estimate: float, halves: Array, spread: Spread) -> StudentT:
    """`halves` are halvings × half × run, all defined."""
    gaps, repeats = halves[:, 0] - halves[:, 1], spread.repeats
    # The product of two runs' gaps is free of the noise of splitting; half the rows double it.
    of_data = float(np.mean(gaps[:, 0] * gaps[:, 1])) / 4
    # That is noisy where the splitting is, and may even be negative.
    least = 0.5 * (spread.ratio * spread.scores.variance + spread.between)
    if repeats.n > 1:
        of_splits = repeats.variance / repeats.n
    else:
        of_splits = float(np.mean((halves[..., 0] - halves[..., 1]) ** 2)) / 4
    floor = least if math.isfinite(least) else 0.0
    return spread.t(estimate, max(of_data, floor) + of_splits, len(halves), share=0.5)


class Series(NamedTuple):
    terms: Floats
    """In time order. They add up to the estimate's error, but for a constant."""
    n_times: int
    overlap: float = 1.0
    """How many terms, of overlapping windows, count each time."""

    @property
    def memory(self) -> float:
        """The first autocorrelation, less its bias. That of overlap says nothing of the data."""
        gaps = self.terms - self.terms.mean()
        if self.overlap > 1 or not gaps.any():
            return 0.0
        found = gaps[1:] @ gaps[:-1] / (gaps @ gaps)
        return float(np.clip(found + (1 + 3 * found) / gaps.size, 0, 0.9))

    @property
    def n_independent(self) -> float:
        return self.terms.size / self.overlap * (1 - self.memory) / (1 + self.memory)


def hac(estimate: float, series: Series) -> StudentT:
    """Equal-weighted cosines (Lazarus, Lewis, Stock and Watson, 2018), with three additions."""
    terms, memory = series.terms, series.memory
    most = terms.size - 1 if series.overlap == 1 else terms.size / series.overlap / 2
    n_waves = max(1, int(min(0.4 * series.n_times ** (2 / 3), most)))
    squares = dct(terms, norm="ortho")[1 : n_waves + 1] ** 2
    # Short waves understate a long memory; this would restore that of an AR(1) series.
    angles = np.pi * np.arange(1, n_waves + 1) / terms.size
    squares *= 1 + 2 * memory * (1 - np.cos(angles)) / (1 - memory) ** 2
    gaps = (terms - terms.mean()) ** 2
    excess = max(np.mean((gaps / gaps.mean()) ** 2) - 3, 0) if gaps.any() else 0
    df = max(1 / (1 / n_waves + excess / (2 * series.n_independent)), min(n_waves, 2))
    # The fitted models vary too, which the losses of one history do not show.
    return StudentT(estimate, math.sqrt(1.3 * terms.size * squares.mean()), float(df))


def linked_limits(
    found: StudentT, bounds: tuple[float, float], level: float, n_trials: int
) -> tuple[float, float]:
    """On the logit or log scale that the bounds suggest, since the error shrinks towards them."""
    (least, most), estimate = bounds, found.estimate
    margin = found.limits(level)[1] - estimate
    below, above = estimate - least, most - estimate
    low, high = estimate - margin, estimate + margin
    if 0 < min(below, above) < math.inf:
        factor = math.exp(min(margin * (1 / below + 1 / above), 300))
        if math.isinf(above):
            return least + below / factor, least + below * factor
        if math.isinf(below):
            return most - above * factor, most - above / factor
        low, high = (least + (most - least) / (1 + above / below * f) for f in (factor, 1 / factor))
    return with_reach(low, high, bounds, level, n_trials)


def with_reach(
    low: float, high: float, bounds: tuple[float, float], level: float, n_trials: int
) -> tuple[float, float]:
    """A share near its bound reaches at least as far as none in so many trials would."""
    least, most = bounds
    if math.isinf(most - least):
        return low, high
    reach = (most - least) * (1 - ((1 - level) / 2) ** (1 / n_trials))
    return min(low, most - reach), max(high, least + reach)
