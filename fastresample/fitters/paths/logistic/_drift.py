"""Whether rounding could have led scikit-learn's solver to other predictions than ours.

A solver that takes many ill-conditioned steps magnifies rounding, until its end is a matter of
chance. Its strain bounds that roughly. Where the bound is too wide, the fit is made again on
slightly shaken data, and the two are compared.
"""

from functools import lru_cache

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Floats2, Floats3, Ints, OutInts2
from fastresample.fitters._verdicts import CLOSE_CALL, TRUSTED
from fastresample.fitters.paths.logistic._tiles import TILE_ROWS

DRIFTS = 1
SHAKES = ((1e-14, 0.0), (1e-12, 400.0))
"""Relative sizes, each with the strain from which it is used. Past the second, one repeat may
agree by luck, and SciPy's own rounding is larger."""
SINGLE_ROUNDING = 2.0**-24
DRIFT_IN_A_CONTEST = 1e-6
"""Candidates of a search can score far more nearly alike than an interval is wide."""
DRIFT_IF_REPORTED = 0.02
"""Its caller then sees for itself whether the drift could matter."""
_LEAD = 3.0
"""The least lead of a label, in drifts."""


def bound_drift(strains: Floats2) -> Floats2:
    """In a decision value: the envelope of 1,700 fits on real tables."""
    bounds: Floats2 = 3e-9 * np.exp(strains / 12)
    return bounds


@lru_cache(8)
def shaking(size: float, n_columns: int) -> Floats2:
    """Factors that change a tile's numbers by about this share, as other rounding would."""
    return 1 + size * np.random.RandomState(0).standard_normal((n_columns, TILE_ROWS))


def harmless_drift(n_rows: int) -> float:
    """Per unit of spread. Even all one way, it moves a loss by a hundredth of a half-width."""
    return 0.02 / float(np.sqrt(n_rows))


def largest_gaps(decisions: Floats3, others: Floats3, offsets: Ints) -> Floats2:
    """By split and strength."""
    gaps, is_asked = np.zeros((offsets.size - 1, len(decisions))), np.diff(offsets) > 0
    by_output = np.maximum.reduceat(np.abs(decisions - others), offsets[:-1][is_asked], axis=1)
    gaps[is_asked] = by_output.max(axis=2).T
    return np.where(gaps < np.inf, gaps, np.inf)


@kernel
def judge_drifts(
    decisions: Floats3,
    offsets: Ints,
    drifts: Floats2,
    harmless: float,
    are_labelled: bool,
    codes: OutInts2,
) -> None:
    """`harmless` is infinite if only labels are read. A single column is compared with zero."""
    keep_loops_plain()
    n_outputs = decisions.shape[2]
    for split in range(len(drifts)):
        for level in range(len(decisions)):
            low, high, lead, total = np.inf, -np.inf, np.inf, 0.0
            for entry in range(offsets[split], offsets[split + 1]):
                best, second = 0.0 if n_outputs == 1 else -np.inf, -np.inf
                for k in range(n_outputs):
                    score = decisions[level, entry, k]
                    best, second = max(best, score), max(second, min(best, score))
                    total += score
                low, high, lead = min(low, score), max(high, score), min(lead, best - second)
            drift, spread = drifts[split, level], min(1.0, (high - low) / 4 if high > low else 1.0)
            if not (drift <= harmless * spread and drift + abs(total) < np.inf):
                codes[split, level] = DRIFTS
            elif are_labelled and not lead > _LEAD * drift:
                codes[split, level] = CLOSE_CALL if drift < 1e-8 else DRIFTS
            else:
                codes[split, level] = TRUSTED
