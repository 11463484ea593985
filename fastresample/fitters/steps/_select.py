"""Selectors of columns. A split is in doubt if rounding could change what they keep."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np
from sklearn.feature_selection import (
    SelectKBest,
    SelectPercentile,
    VarianceThreshold,
    chi2,
    f_classif,
    f_regression,
    r_regression,
)

from fastresample._core._types import Array, Floats2, Ints
from fastresample.fitters._rules import IGNORED, Rule, Rules
from fastresample.fitters.steps._order import extremes
from fastresample.fitters.steps._reading import as_numbers
from fastresample.fitters.steps._splits import remembered
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._sums import Grouping, centred_sums, moments
from fastresample.fitters.steps._tables import Numbers, Table, Unsupported, Values
from fastresample.fitters.steps._writing import written_out

_ROUNDING = 1e-13
"""Of scikit-learn's sums of squares, and of ours."""
_NO_SCORE = -1e300
_SCORES = Rule(
    lambda given: any(given is own for own in (f_classif, f_regression, r_regression, chi2)),
    "f_classif, f_regression, r_regression or chi2",
)


def _in_double(table: Table) -> Numbers:
    own = as_numbers(table)
    if own.dtype == np.float32 or own.is_rounded:
        raise Unsupported("float32 rounding could change what it selects")
    return own


class SelectByScore(Step):
    rules: ClassVar[Mapping[type, Rules]] = {
        SelectKBest: {"score_func": _SCORES, "k": IGNORED},
        SelectPercentile: {"score_func": _SCORES, "percentile": IGNORED},
    }

    def apply(self, table: Table) -> Table:
        key = table, self.params["score_func"], self.place
        own, scores, errors = remembered(table.splits.scratch, key, lambda: self._scored(table))
        own, counts = self._counted(own)
        ordered, splits = np.sort(scores, axis=1), np.arange(len(scores))
        is_kept = scores >= ordered[splits, -np.maximum(counts, 1), None]
        weakest = np.where(is_kept, scores - errors, np.inf).min(axis=1)
        strongest = np.where(is_kept, -np.inf, scores + errors).max(axis=1)
        own = replace(own.masked(is_kept), is_discrete=True)
        is_clear = (weakest > strongest) & (own.n_kept == counts)
        own = self.doubt(own, "finds a tie for its last place", ~is_clear & (counts > 0))
        own = self.doubt(own, "keeps no column", counts == 0)
        most = int(self._counts(np.array([own.width]))[0]) + (self.kind is SelectPercentile)
        is_few = 0 < 2 * most <= own.width and not own.is_coded
        return written_out(own, most) if is_few else own

    def _counts(self, widths: Ints) -> Array:
        """Of a percentile, with the fraction that tells whether it lies just short of a score."""
        if self.kind is SelectKBest:
            return widths if self.params["k"] == "all" else np.minimum(widths, self.params["k"])
        share = self.params["percentile"]
        return widths if share == 100 else widths - 1 - (widths - 1) * ((100 - share) / 100)

    def _counted(self, table: Numbers) -> tuple[Numbers, Ints]:
        exact = self._counts(table.n_kept)
        counts = np.ceil(exact).astype(np.int64).clip(0)
        is_close = (exact % 1 > 0) & (exact % 1 < 1e-9)
        table = self.doubt(table, "has its percentile a rounding away from a score", is_close)
        if self.kind is SelectKBest and self.params["k"] != "all":
            what = f"has k={self.params['k']}, which is greater than n_features, and keeps all"
            table = self.warn(table, what, counts < self.params["k"])
        return table, counts

    def _scored(self, table: Table) -> tuple[Numbers, Floats2, Floats2]:
        """Numbers that rise with the scores, and by how much scikit-learn's may differ."""
        own, function = self.complete(_in_double(table)).with_targets(), self.params["score_func"]
        truth, n_train = own.splits.truth, own.splits.n_train[:, None]
        _, means, variances = moments(own)
        is_flat, squares = variances == 0, variances * n_train
        errors = _ROUNDING * (1 + means * means / variances)
        if function in (f_regression, r_regression):
            scores, cancellation = _correlations(own, means, squares)
            scores, errors = (
                scores**2 if function is f_regression else scores,
                errors * cancellation,
            )
            no_score = 0.0
        elif not truth.is_classification:
            raise Unsupported(f"{function.__name__} is given a continuous target")
        else:
            sums, sizes = centred_sums(
                own, Grouping("classes", truth.codes, truth.classes.size), means
            )
            scores = np.einsum("skj,skj,sk->sj", sums, sums, np.where(sizes > 0, 1 / sizes, 0.0))
            scores, no_score = scores / (means if function is chi2 else squares), _NO_SCORE
            n_classes = np.count_nonzero(sizes, axis=1)
            is_odd = (n_classes < 2) | (n_classes == n_train[:, 0])
            own = self.doubt(own, "has too few classes or rows", is_odd)
        if function is chi2:
            is_flat &= means == 0
            errors = _ROUNDING * (scores + n_train * means)
            own = self.doubt_columns(own, "is given negative values", extremes(own)[0] < 0)
        else:
            is_lost = ~(np.abs(scores) + errors < 1) & ~is_flat
            own = self.doubt_columns(own, "meets a score that rounding decides", is_lost)
        if (is_flat := is_flat & own.kept).any():
            # Only whole numbers sum to exactly no spread.
            is_whole = (means % 1 == 0) & (own.shift % 1 == 0) & (np.abs(means) < 2**16)
            own = self.doubt_columns(own, "meets a constant fraction", is_flat & ~is_whole)
            if function is f_classif:
                own = self.warn(own, "finds features that are constant", is_flat.any(axis=1))
            elif function is not chi2:  # It divides a rounding by zero, unless the constant is 0.
                own = self.doubt_columns(own, "meets a constant column", is_flat & (means != 0))
            scores[is_flat], errors[is_flat] = no_score, 0.0
        if own.is_mapped and not own.kept.all():
            scores[~own.kept], errors[~own.kept] = -np.inf, 0.0
        return own, scores, errors


def _correlations(table: Numbers, means: Floats2, squares: Floats2) -> tuple[Floats2, Floats2]:
    """With the target, and by what factor the target's size magnifies their rounding."""
    splits, y = table.splits, table.splits.truth.values
    if y.shape[1:] != (1,):
        raise Unsupported("its target is not one column of numbers")
    key = "target", id(y)
    targets = splits.lasting(key, lambda: Values.of(y))
    spread = moments(Numbers.of(targets, splits, is_discrete=False)).variances
    sums, _ = centred_sums(table, Grouping(key, weights=targets.array[:, 0]), means)
    scale = np.sqrt(squares * spread * splits.n_train[:, None])
    return sums[:, 0] / scale, 1 + np.abs(y).max() / np.sqrt(spread)


class SelectVarying(Step):
    rules: ClassVar[Mapping[type, Rules]] = {VarianceThreshold: {"threshold": IGNORED}}

    def apply(self, table: Table) -> Table:
        own, least = _in_double(table), self.params["threshold"]
        _, means, variances = moments(own)
        noise = 1e3 * _ROUNDING * variances + (_ROUNDING * means) ** 2
        is_flat = (variances == 0) & ~own.is_open
        is_clear = is_flat | (np.abs(variances - least) > noise)
        own = self.doubt_columns(own, "meets a variance at its threshold", ~is_clear)
        own = own.masked(variances > least)
        return self.doubt(own, "keeps no column", own.n_kept == 0)
