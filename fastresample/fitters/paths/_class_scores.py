"""From a linear classifier's decision values to the outputs that were asked for."""

import numpy as np
import scipy.special

from fastresample._core._jit import kernel
from fastresample._core._predictions import Predictions
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Array, Floats2, Ints, OutFloats2, OutInts
from fastresample.fitters._verdicts import CLOSE_CALL, HUGE_SCORES, TRUSTED
from fastresample.fitters.paths._gram import MAX_AMPLIFICATION

ROUNDING = 1e-9
"""The relative error that an exact path's guards leave in its scores."""
_DECISIVE_MARGIN = 40.0
"""A lead in log-odds that rounds the winner's probability to 1."""


def write_outputs(decisions: Floats2, into: Predictions) -> None:
    """`decisions` has a column for each class, or for two classes that of the second."""
    if "decisions" in into:
        into["decisions"][:] = decisions
    if "labels" in into:
        into["labels"][:] = decisions[:, 0] > 0 if decisions.shape[1] == 1 else decisions.argmax(1)
    if "probabilities" in into:
        (_expit if decisions.shape[1] == 1 else _softmax)(decisions, into["probabilities"])


def round_as_single(decisions: Floats2, probabilities: OutFloats2) -> None:
    """In float32 they reach 0 and 1 much sooner, which ties rows and moves the log loss."""
    scores = decisions.astype(np.float32)
    if scores.shape[1] == 1:
        _expit(scores, probabilities)
    else:
        probabilities[:] = scipy.special.softmax(scores, axis=1)


def _expit(decisions: Array, probabilities: OutFloats2) -> None:
    second = scipy.special.expit(decisions[:, 0])
    probabilities[:, 0], probabilities[:, 1] = 1 - second, second


@kernel
def _softmax(decisions: Floats2, probabilities: OutFloats2) -> None:
    """In scikit-learn's order of operations, so that the same values round to 0 and 1."""
    keep_loops_plain()
    n_columns = decisions.shape[1]
    for entry in range(decisions.shape[0]):
        highest, total = -np.inf, 0.0
        for k in range(n_columns):
            highest = max(highest, decisions[entry, k])
        for k in range(n_columns):
            probabilities[entry, k] = np.exp(decisions[entry, k] - highest)
            total += probabilities[entry, k]
        for k in range(n_columns):
            probabilities[entry, k] /= total


@kernel
def doubt_close_calls(scores: Floats2, offsets: Ints, error: float, codes: OutInts) -> None:
    """Distrust a split in which a relative `error` could choose a label.

    So too if the scores are so large that their rounding shows in the probabilities.
    A single column is compared with zero. A split that is already in doubt keeps its code.
    """
    keep_loops_plain()
    n_columns = scores.shape[1]
    for split in range(codes.size):
        for entry in range(offsets[split], offsets[split + 1]):
            is_finite = True
            best, second = 0.0 if n_columns == 1 else -np.inf, -np.inf
            for k in range(n_columns):
                score = scores[entry, k]
                is_finite &= score < np.inf
                best, second = max(best, score), max(second, min(best, score))
            is_clear = best - second > error * (1 + abs(best))
            is_swamped = abs(best) > MAX_AMPLIFICATION and best - second < _DECISIVE_MARGIN
            if codes[split] == TRUSTED and (is_swamped or not is_finite or not is_clear):
                codes[split] = HUGE_SCORES if is_swamped or not is_finite else CLOSE_CALL
