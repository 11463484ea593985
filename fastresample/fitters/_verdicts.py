"""Whether a fast path vouches for each split, and if not, why."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._types import Array, Bools, Floats, Ints
from fastresample._core._warnings import warn_times
from fastresample.fitters._tied_ranks import tied_splits

if TYPE_CHECKING:
    from fastresample.fitters._fast_path import FastPath, Recipe

# A verdict is a code by split. A path's own reasons count up from 1; the shared ones count down.
TRUSTED, CLOSE_CALL, HUGE_SCORES, TIED_RANKS = 0, -1, -2, -3
UNCONVERGED = -4
"""Trusted too, but the estimator would warn that it ran out of iterations."""
ADRIFT = -5
ADRIFT_REASON = "its solver runs out of iterations, at a place that rounding decides; scale X"
_SHARED = {
    ADRIFT: ADRIFT_REASON,
    CLOSE_CALL: "two classes score so nearly alike for some row that rounding chooses its label",
    HUGE_SCORES: "the class scores are so large that their rounding shows; scale X",
    TIED_RANKS: "different rows score alike, so that rounding decides their order",
}


class RowVerdict(NamedTuple):
    """A verdict that also tells which predictions of an untrusted split need the estimator."""

    by_split: Bools | Ints
    is_needed: Bools
    """By query entry."""


Verdict: TypeAlias = Bools | Ints | RowVerdict
"""Booleans say which splits are trusted."""
Verdicts: TypeAlias = Sequence[Verdict]
"""By recipe."""


def as_codes(verdict: Array) -> Ints:
    """A boolean verdict gives its untrusted splits the path's first reason."""
    return (~verdict).astype(np.int64) if verdict.dtype == bool else verdict


def warn_as_estimator(n_unconverged: int, recipe: Recipe) -> None:
    if n_unconverged:
        message = (
            f"{recipe.estimator_type.__name__} did not converge in max_iter="
            f"{recipe.params['max_iter']} iterations; raise max_iter, or scale X."
        )
        warn_times(message, ConvergenceWarning, n_unconverged)


def fallbacks(
    path: type[FastPath],
    recipe: Recipe,
    verdict: Verdict,
    query: RowSets,
    ranked: Predictions,
    hashes: Floats,
) -> dict[int, str]:
    """The reason for each split that is not trusted. Also warns where the estimator would have.

    `ranked` holds the scores whose order may matter too, if the entries have `hashes`.
    """
    codes = as_codes(verdict.by_split if isinstance(verdict, RowVerdict) else verdict)
    if codes.any():
        warn_as_estimator(int(np.count_nonzero(codes == UNCONVERGED)), recipe)
        codes[codes == UNCONVERGED] = TRUSTED
    for tied in (
        tied_splits(hashes, query, ranked, path.drops_columns(recipe)) if hashes.size else ()
    ):
        codes[tied[codes[tied] == TRUSTED]] = TIED_RANKS
    splits = np.flatnonzero(codes)
    return {
        split: path.fallback_reasons[code - 1] if code > 0 else _SHARED[code]
        for split, code in zip(splits.tolist(), codes[splits].tolist(), strict=True)
    }
