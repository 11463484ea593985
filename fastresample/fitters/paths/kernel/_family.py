"""The fits of a family of support vector machines, from the rows to the verdicts.

The solver's steps are libsvm's unless rounding decides between two pairs. It then stops elsewhere
within `tol` of the optimum, which matters only to a *delicate* fit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastresample._core._predictions import ABSENT_CLASS_DECISION, Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._truth import Truth
from fastresample._core._types import (
    EPSILON,
    NO_FLOATS,
    Array,
    Bools,
    Bools2,
    Floats,
    Floats2,
    Ints,
    Ints2,
)
from fastresample._sklearn import LIBSVM_ROUNDS_AS_WRITTEN
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters._verdicts import CLOSE_CALL, TRUSTED, UNCONVERGED
from fastresample.fitters.paths._blocks import count_by_split
from fastresample.fitters.paths._class_weights import fixed_class_weights
from fastresample.fitters.paths.kernel._records import Fits, Problems
from fastresample.fitters.paths.kernel._shared import Shared
from fastresample.fitters.paths.kernel._smo import BROKEN, OUT_OF_STEPS
from fastresample.fitters.paths.kernel._solver import Solver

REASONS = (
    "rounding decides where its solver stops, and a score could show it; lower tol",
    "the kernel's values overflow, or drown in rounding; scale X",
    "a class has no weight in the training set",
    "rounding decides whether the scaler takes a column to be constant",
    "its probabilities come from a random cross-validation inside the fit",
)
_ADRIFT, _EXTREME, _LACKS_A_CLASS, _UNSURE_SCALE, _NO_PROBABILITIES = range(1, 6)
_ROUNDING = 1e-9
_HARMLESS_CANCELLATION, _MOST_CANCELLATION = 1e3, 1e9
"""With the first, float32 still hides nearly all rounding. With the second it hides none."""
_REACH = 3
"""In units of `tol`: how far apart the decisions of two solutions may lie."""
_CROWDED_SHARE = 0.1
_SAME_SOLUTION = 0.01
"""In units of `tol`."""
_NOTHING_KNOWN = np.empty((0, 0)), NO_FLOATS


class _Splits(NamedTuple):
    train: RowSets
    query: RowSets
    scaling: Floats2
    class_weights: Floats2


class Data(NamedTuple):
    """A regression has one class."""

    X: Floats2
    classes: Ints
    targets: Floats
    weights: Floats
    shared: Shared | None = None

    @classmethod
    def of(cls, X: Floats2, truth: Truth, weights: Floats) -> "Data":
        weights = weights if weights.size else np.ones(len(X))
        if truth.is_classification:
            return cls(X, truth.codes, NO_FLOATS, weights)
        return cls(X, np.zeros(len(X), np.int64), truth.values[:, 0].copy(), weights)

    def problems(self, splits: _Splits) -> Problems:
        (train, query, scaling, class_weights), X, known = splits, self.X, _NOTHING_KNOWN
        if self.shared is not None:
            X, known = self.shared.numbers, (self.shared.products, self.shared.sums)
            scaling = np.tile([0.0, 1.0], (len(train), 1))
        sets = train.rows, train.offsets, query.rows, query.offsets
        by_row = self.classes, self.targets, self.weights
        return Problems(X, *by_row, *sets, scaling.ravel(), class_weights, *known)


class Machines:
    """`is_single` says that the scaler computes in float32."""

    def __init__(
        self, recipes: Sequence[Recipe], task: Task, width: int, is_single: bool = False
    ) -> None:
        self._params, self._is_single = recipes[0].params, is_single
        self._solver = Solver([own.params for own in recipes], width, is_single)
        self._class_weights = fixed_class_weights(self._params, task.truth)
        self._n_classes, self._tol = max(1, task.truth.classes.size), float(self._params["tol"])
        self._takes_other_steps = recipes[0].is_rounded or not LIBSVM_ROUNDS_AS_WRITTEN

    def predict(
        self,
        data: Data,
        train: RowSets,
        query: RowSets,
        scaling: Floats2,
        into: Sequence[Predictions],
    ) -> Ints2:
        """`scaling` holds each split's shifts and scales. Gives the codes by recipe and split."""
        if "probabilities" in into[0]:  # The winner of a nested search may be asked for them.
            return np.full((len(into), len(train)), _NO_PROBABILITIES)
        if self._is_single:
            scaling = scaling.astype(np.float32).astype(np.float64)
        is_seen, class_weights, is_lacking = self._count_classes(data, train)
        splits = _Splits(train, query, scaling, class_weights)
        fits = self._solver.fit(data.problems(splits))
        np.nan_to_num(fits.leads, copy=False, posinf=0.0, neginf=0.0)

        codes = np.where(fits.endings == OUT_OF_STEPS, UNCONVERGED, TRUSTED)
        is_extreme = (fits.endings == BROKEN) | (fits.closest < 0)
        is_extreme |= fits.cancellations > _MOST_CANCELLATION
        # The diagonal of the other kernels is not rounded to float32.
        is_open = (fits.cancellations > _HARMLESS_CANCELLATION) | (self._params["kernel"] != "rbf")
        if (is_open := (is_open | self._takes_other_steps) & ~is_extreme).any():
            # A crowd has so many solutions that a shake often meets the same one by luck.
            is_crowded = is_open & self._are_crowded(fits, query)
            codes[is_crowded] = _ADRIFT
            is_open &= ~is_crowded & self._are_delicate(fits, "labels" in into[0])
            if is_open.any() and not self._takes_other_steps:
                is_open &= self._are_moved(fits, data, splits, np.flatnonzero(is_open.any(axis=0)))
            codes[is_open] = _ADRIFT
        if self._n_classes > 1:
            codes[fits.closest < _ROUNDING] = CLOSE_CALL
        codes[is_extreme] = _EXTREME
        codes[:, is_lacking] = _LACKS_A_CLASS
        codes[:, np.isnan(scaling).any(axis=1)] = _UNSURE_SCALE

        outputs = self._outputs(fits, is_seen, query)
        for place, predictions in zip(self._solver.places, into, strict=True):
            for output in predictions.keys() & outputs.keys():
                predictions[output][:] = outputs[output][place]
        own: Ints2 = codes[self._solver.places]
        return own

    def _count_classes(self, data: Data, train: RowSets) -> tuple[Bools2, Floats2, Bools]:
        """By split: which classes it has, their weights, and whether the estimator may raise."""
        shape = n_splits, n_classes = len(train), self._n_classes
        cells = train.set_numbers() * n_classes + data.classes[train.rows]
        counts = np.bincount(cells, minlength=n_splits * n_classes).reshape(shape)
        is_seen = counts > 0
        n_seen = is_seen.sum(axis=1)
        is_lacking = n_seen < min(2, n_classes)
        if not data.weights.all():
            totals = np.bincount(cells, data.weights[train.rows], counts.size).reshape(shape)
            is_lacking |= (is_seen & (totals == 0)).any(axis=1)
        if isinstance(self._params.get("class_weight"), dict):  # It may then name too many.
            is_lacking |= n_seen < n_classes
        if self._class_weights.size:
            return is_seen, np.tile(self._class_weights, (n_splits, 1)), is_lacking
        return is_seen, train.sizes[:, None] / (n_seen[:, None] * counts), is_lacking

    def _are_crowded(self, fits: Fits, query: RowSets) -> Bools2:
        """By candidate and split: whether many rows lie so close that `tol` decides their order."""
        # Neighbouring entries stand for all pairs. Equal rows stay equal in any solution.
        gaps, is_pair = (
            np.abs(np.diff(fits.leads, axis=1, prepend=0)),
            np.ones(query.rows.size + 1, bool),
        )
        is_pair[query.offsets] = False
        is_near = ((gaps < _REACH * self._tol) & (gaps > 0)).any(axis=2) & is_pair[:-1]
        return np.asarray(count_by_split(is_near, query) > _CROWDED_SHARE * query.sizes)

    def _are_delicate(self, fits: Fits, wants_labels: bool) -> Bools2:
        """By candidate and split: whether another solution within `tol` could score otherwise."""
        reach, is_delicate = _REACH * self._tol, fits.endings == OUT_OF_STEPS
        if self._n_classes == 1:  # Errors may be as small as the margin.
            is_delicate |= np.array([[own.margin < 3 * reach] for own in self._solver.candidates])
        elif wants_labels or self._n_classes > 2:
            is_delicate |= fits.closest < self._tol
        return np.asarray(is_delicate)

    def _are_moved(self, fits: Fits, data: Data, splits: _Splits, wanted: Ints) -> Bools2:
        """By candidate and wanted split: whether a shake in the last digits moves the fit."""
        (query, entries), width = splits.query.select(wanted), data.X.shape[1]
        scaling, class_weights = splits.scaling[wanted], splits.class_weights[wanted]
        if self._is_single:  # It would round a shake of X away.
            class_weights *= 1 + 2 * EPSILON
        else:
            scaling[:, width:] *= 1 + EPSILON * (1 + np.arange(width) % 3)
        shaken = _Splits(splits.train.select(wanted)[0], query, scaling, class_weights)
        others = self._solver.fit(data._replace(shared=None).problems(shaken))
        is_near = np.abs(others.leads - fits.leads[:, entries]) < _SAME_SOLUTION * self._tol
        is_moved = np.zeros(fits.endings.shape, bool)
        is_moved[:, wanted] = count_by_split(~is_near.all(axis=2), query) > 0
        return is_moved

    def _outputs(self, fits: Fits, is_seen: Array, query: RowSets) -> Predictions:
        """By candidate."""
        votes, leads = fits.votes, fits.leads
        if self._n_classes == 1:
            return {"values": leads}
        if self._n_classes == 2:
            return {"labels": votes[..., 1], "decisions": leads[..., 1:]}
        decisions = votes + leads / (3 * (np.abs(leads) + 1))
        if not is_seen.all():
            is_seen = is_seen.repeat(query.sizes, axis=0)
            decisions = np.where(is_seen.sum(axis=1, keepdims=True) == 2, leads, decisions)
            decisions[:, ~is_seen] = ABSENT_CLASS_DECISION
        labels = (decisions if self._params["break_ties"] else votes).argmax(axis=2)
        return {"labels": labels, "decisions": decisions}
