"""Whether a fast path vouches for each split, and if not, why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastresample._core._types import Array, Bools, Ints
from fastresample._core._warnings import warn_times

# A verdict is a code by split. A path's own doubts count up from 1; the shared checks' count down.
TRUSTED, CLOSE_CALL, HUGE_SCORES, TIED_RANKS = 0, -1, -2, -3
UNCONVERGED = -4
"""Trusted too, but the estimator would warn that it ran out of iterations."""
ADRIFT = -5
UNCONVERGED_DOUBT = "its solver runs out of iterations, at a place that rounding decides; scale X"
_SHARED = {
    ADRIFT: UNCONVERGED_DOUBT,
    CLOSE_CALL: "two classes score so nearly alike for some row that rounding chooses its label",
    HUGE_SCORES: "the class scores are so large that their rounding shows; scale X",
    TIED_RANKS: "different rows score alike, so that rounding decides their order",
}


class Doubts(NamedTuple):
    """A verdict that also tells which predictions of an untrusted split need the estimator."""

    by_split: Bools | Ints
    is_needed: Bools
    """By query entry."""


Verdicts: TypeAlias = Sequence[Bools | Ints | Doubts]
"""By recipe. Booleans say which splits are trusted."""


def as_codes(verdict: Array) -> Ints:
    """A boolean verdict gives its untrusted splits the path's first doubt."""
    return (~verdict).astype(np.int64) if verdict.dtype == bool else verdict


def warn_of_unconverged(codes: Ints, kind: type, params: Mapping[str, Any]) -> None:
    """As the estimator would have. Those splits then count as trusted."""
    is_unconverged = codes == UNCONVERGED
    codes[is_unconverged] = TRUSTED
    warn_as_estimator(int(np.count_nonzero(is_unconverged)), kind, params)


def warn_as_estimator(n_unconverged: int, kind: type, params: Mapping[str, Any]) -> None:
    if n_unconverged:
        message = (
            f"{kind.__name__} did not converge in max_iter="
            f"{params['max_iter']} iterations; raise max_iter, or scale X."
        )
        warn_times(message, ConvergenceWarning, n_unconverged)


def in_words(codes: Ints, own_doubts: Sequence[str]) -> dict[int, str]:
    """The reason for each split that is not trusted."""
    splits = np.flatnonzero(codes)
    return {
        split: own_doubts[code - 1] if code > 0 else _SHARED[code]
        for split, code in zip(splits.tolist(), codes[splits].tolist(), strict=True)
    }
