"""One split's fit: its draws, its validation rows, its bins and its first prediction."""

import copy
import math
import platform
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.special
from sklearn.model_selection import train_test_split
from sklearn.utils import check_random_state

from fastresample._core._interrupts import haltable
from fastresample._core._simd import LANES, aligned_empty
from fastresample._core._truth import of_rows
from fastresample._core._types import EPSILON, Floats, Floats2, Floats3, Ints
from fastresample.fitters._own_validation import ROWS_TO_STOP_EARLY
from fastresample.fitters.paths.boosting.histograms import _losses as losses
from fastresample.fitters.paths.boosting.histograms._bins import (
    MOST_ROWS_BINNED,
    Binned,
    bin_columns,
    sample_for_bins,
)
from fastresample.fitters.paths.boosting.histograms._cuts import Limits
from fastresample.fitters.paths.boosting.histograms._draws import NO_STREAM, new_stream
from fastresample.fitters.paths.boosting.histograms._growth import Rounds, boost
from fastresample.fitters.paths.boosting.histograms._lists import list_rows
from fastresample.fitters.paths.boosting.histograms._reasons import (
    OVERFLOW,
    OWN_SCORER,
    REFUSED,
    TOO_LARGE,
    Doubt,
)
from fastresample.fitters.paths.boosting.histograms._sums import (
    GAIN,
    HISTOGRAMS,
    MOST_BINS,
    READ_AHEAD,
    ROWS_AT_ONCE,
    WAY,
    Room,
)

LOSSES = {
    "squared_error": losses.SQUARED,
    "absolute_error": losses.ABSOLUTE,
    "quantile": losses.QUANTILE,
    "poisson": losses.POISSON,
    "gamma": losses.GAMMA,
}
_MOST_HISTOGRAM_BYTES = 1 << 29
_MOST_ROWS = 1 << 24
"""scikit-learn counts the root's rows in float32."""
_NO_LIMIT = 1 << 40
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"
"""scikit-learn leaves the order of tied categories to the C library's sort."""


class Split(NamedTuple):
    X: Floats2
    n_categorical: int
    """These columns come first."""
    train: Ints
    query: Ints
    y: Floats
    """By training entry, as are the weights. Classes count from 0, and none is left out."""
    weights: Floats
    n_classes: int


def stops_early(params: Mapping[str, Any], n_train: int) -> bool:
    given = params["early_stopping"]
    return n_train > ROWS_TO_STOP_EARLY if given == "auto" else bool(given)


def draws_at_random(params: Mapping[str, Any], n_train: int) -> bool:
    holds_out = stops_early(params, n_train) and params["validation_fraction"] is not None
    return bool(holds_out or params["max_features"] < 1 or n_train > MOST_ROWS_BINNED)


def staged_scores(split: Split, params: Mapping[str, Any], state: Any, stages: Ints) -> Floats3:
    """Raw predictions, as stages × query rows × trees of a round. Or raise `Doubt`.

    `state` stands for the estimator's `random_state`.
    """
    n_known, n_columns = split.train.size, split.X.shape[1]
    patience = int(params["n_iter_no_change"]) * stops_early(params, n_known)
    if patience and params["scoring"] != "loss":
        raise Doubt(OWN_SCORER)
    row_seed, column_seed = _seeds(state) if draws_at_random(params, n_known) else (0, 0)
    _check_targets(split, params["loss"])
    n_train = n_known
    if patience and params["validation_fraction"] is not None:
        split, n_train = _validation_last(split, params["validation_fraction"], row_seed)
    targets = _targets(split, params, n_train)
    limits = _limits(params, n_columns)
    binned = bin_columns(
        split.X, np.concatenate([split.train, split.query]), n_train, n_known, split.n_categorical,
        sample_for_bins(n_train, split.weights[:n_train], row_seed), limits.max_bins,
    )  # fmt: skip
    patience *= patience <= int(stages[-1])
    watched = n_train if n_train < n_known else 0, n_known
    rounds = Rounds(stages, patience, float(params["tol"]), *watched, np.empty((patience + 1, 2)))
    stream = new_stream(column_seed) if limits.n_tried < n_columns else NO_STREAM
    staged = np.empty((stages.size, split.query.size, len(targets.raw)))
    room, verdict = _room(binned, limits, len(targets.raw)), np.zeros(1, np.int64)
    n_steps = 4 * n_train * n_columns + 2 * room.heap.size * int(binned.starts[-1])
    haltable(boost, n_steps * len(targets.raw) * int(stages[-1]))(
        binned, list_rows(binned), limits, targets, rounds, stream, room, staged, verdict
    )
    if verdict[0] or not np.isfinite(staged).all():
        raise Doubt(verdict[0] or OVERFLOW)
    return staged


def _seeds(state: Any) -> tuple[int, int]:
    """For the rows and for the columns."""
    draws = check_random_state(copy.deepcopy(state))
    rows, columns = (int(draws.randint(2**32 - 1, dtype="u8")) for _ in range(2))
    return rows, columns


def _check_targets(split: Split, loss: str) -> None:
    lowest = split.y.min()
    if (loss == "gamma" and lowest <= 0) or (
        loss == "poisson" and (lowest < 0 or not split.y.any())
    ):
        raise Doubt(REFUSED)


def _validation_last(split: Split, size: float, seed: int) -> tuple[Split, int]:
    """Also the number of rows before them."""
    strata = split.y if split.n_classes else None
    try:
        parts = train_test_split(
            np.arange(split.train.size), test_size=size, stratify=strata, random_state=seed
        )
    except ValueError:
        raise Doubt(REFUSED) from None
    order = np.concatenate(parts)
    weights = of_rows(split.weights, order)
    return split._replace(train=split.train[order], y=split.y[order], weights=weights), len(
        parts[0]
    )


def _targets(split: Split, params: Mapping[str, Any], n_train: int) -> losses.Targets:
    y, weights = split.y, split.weights
    if not all(0 < part.sum() < np.inf for part in np.split(weights, [n_train]) if part.size):
        raise Doubt(REFUSED)
    n_trees = split.n_classes if split.n_classes > 2 else 1
    loss = LOSSES.get(params["loss"], losses.BINOMIAL if n_trees == 1 else losses.MULTINOMIAL)
    raw = np.zeros((n_trees, y.size + split.query.size))
    has_quantiles = loss in (losses.ABSOLUTE, losses.QUANTILE)
    if not has_quantiles:
        raw += _baseline(loss, n_trees, y[:n_train], weights[:n_train] if weights.size else None)
    return losses.Targets(
        loss,
        float(params["quantile"]) if loss == losses.QUANTILE else 0.5,
        y,
        weights,
        has_quantiles and bool((weights == weights.round()).all() and weights.sum() < 2**53),
        raw,
        np.empty((2, n_train if has_quantiles else n_trees)),
    )


def _baseline(loss: int, n_trees: int, y: Floats, weights: Floats | None) -> Any:
    if loss == losses.MULTINOMIAL:
        shares = [np.average(y == code, weights=weights) for code in range(n_trees)]
        clipped = np.clip(shares, EPSILON, 1 - EPSILON)
        return np.log(clipped / np.exp(np.log(clipped).mean()))[:, None]
    mean, margin = np.average(y, weights=weights), 10 * EPSILON
    if loss == losses.BINOMIAL:
        return scipy.special.logit(min(max(mean, margin), 1 - margin))
    return mean if loss == losses.SQUARED else np.log(max(mean, margin))


def _limits(params: Mapping[str, Any], n_columns: int) -> Limits:
    counts = (params[name] for name in ("max_leaf_nodes", "max_depth", "min_samples_leaf"))
    max_leaves, max_depth, least_rows = (min(int(n or _NO_LIMIT), _NO_LIMIT) for n in counts)
    return Limits(
        max_leaves,
        max_depth,
        least_rows,
        int(params["max_bins"]),
        max(1, math.ceil(float(params["max_features"]) * n_columns)),
        float(params["l2_regularization"]),
        float(params["learning_rate"]),
        not _HAS_GLIBC,
    )


def _room(binned: Binned, limits: Limits, n_trees: int) -> Room:
    (n_columns, n_rows), n_train = binned.by_column.shape, len(binned.words)
    # Beside the two children of a cut, only a leaf with rows for another keeps its histogram.
    most_open = n_train // (2 * limits.least_rows) + 1
    n_leaves = min(limits.max_leaves, 2 ** min(limits.max_depth, 40), most_open)
    size = HISTOGRAMS + ((n_leaves + 1) * int(binned.starts[-1]) + LANES) * LANES
    if 8 * size > _MOST_HISTOGRAM_BYTES or n_train > _MOST_ROWS or n_rows >= 2**32:
        raise Doubt(TOO_LARGE)
    sums = aligned_empty(size)
    sums[:HISTOGRAMS] = 0.0
    n_gathered = min(n_train, ROWS_AT_ONCE) | 16  # Powers of two would clash in the cache.
    return Room(
        sums=sums,
        slopes=np.empty((n_trees, n_train, 2), np.float32),
        gathered_words=np.empty((binned.words.shape[1], n_gathered), np.uint32),
        gathered_slopes=np.empty((n_gathered, 2), np.float32),
        order=np.zeros(n_rows + READ_AHEAD, np.uint32),
        spare=np.empty(n_rows, np.uint32),
        leaf_ints=np.zeros((n_leaves, WAY + 1), np.int64),
        leaf_floats=np.zeros((n_leaves, GAIN + 1)),
        heap=np.empty(n_leaves, np.int64),
        unused=np.empty(n_leaves, np.int64),
        gains=aligned_empty(MOST_BINS),
        categories=np.empty(MOST_BINS, np.int64),
        is_tried=np.ones(n_columns, bool),
        goes_left=np.empty(MOST_BINS, bool),
    )
