"""Each training set's weight, means and sums of squares, by class.

A fold's come from undoing the merge of its test rows into the universe (Chan, Golub and
LeVeque). Where that would cancel too many digits, the training rows are summed instead.
"""

from typing import NamedTuple

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._truth import weight_of
from fastresample._core._types import Bools, Floats, Floats2, Ints, OutBools, OutFloats2, OutFloats3
from fastresample.fitters.paths._blocks import ByUniverse, defining_rows
from fastresample.fitters.paths._grouped import grouped
from fastresample.splitters._block import Block

_MOST_CANCELLATION = 1e3


@grouped
class Moments(NamedTuple):
    """By split, class and column. All are zero for a class without weight."""

    mass: OutFloats2
    means: OutFloats3
    squares: OutFloats3
    """About the means."""


class ClassMoments:
    def __init__(self, X: Floats2, codes: Ints, n_classes: int, weights: Floats) -> None:
        self._X, self._codes, self._n_classes, self._weights = X, codes, n_classes, weights
        self._whole = ByUniverse[Moments]()

    def of(self, block: Block) -> Moments:
        moments = self._sum(defining_rows(block))
        if block.is_complement.any():
            whole = self._whole.get(block.universe, lambda rows: self._sum(RowSets.single(rows)))
            has_cancelled = np.zeros(len(block), bool)
            _take_from_whole(block.is_complement, whole, moments, has_cancelled)
            for split in np.flatnonzero(has_cancelled).tolist():
                direct = self._sum(block.part(split, split + 1).train)
                for array, own in zip(moments, direct, strict=True):
                    array[split] = own[0]
        return moments

    def _sum(self, sets: RowSets) -> Moments:
        shape = len(sets), self._n_classes, self._X.shape[1]
        moments = Moments(np.zeros(shape[:2]), np.zeros(shape), np.zeros(shape))
        errors = np.empty(shape[1:])
        _two_passes(self._X, self._codes, self._weights, sets.rows, sets.offsets, errors, moments)
        return moments


@kernel
def _two_passes(
    X: Floats2,
    codes: Ints,
    weights: Floats,
    rows: Ints,
    offsets: Ints,
    errors: OutFloats2,
    moments: Moments,
) -> None:
    """The second pass also corrects the first, so that a constant column has no spread."""
    mass, means, squares = moments
    n_classes, p = errors.shape
    for split in range(mass.shape[0]):
        for entry in range(offsets[split], offsets[split + 1]):
            row = rows[entry]
            k, weight = codes[row], weight_of(weights, row)
            mass[split, k] += weight
            for j in range(p):
                means[split, k, j] += weight * X[row, j]
        for k in range(n_classes):
            for j in range(p):
                means[split, k, j] /= mass[split, k] if mass[split, k] > 0 else 1.0
                errors[k, j] = 0.0
        for entry in range(offsets[split], offsets[split + 1]):
            row = rows[entry]
            k, weight = codes[row], weight_of(weights, row)
            for j in range(p):
                gap = X[row, j] - means[split, k, j]
                errors[k, j] += weight * gap
                squares[split, k, j] += weight * gap * gap
        for k in range(n_classes):
            for j in range(p if mass[split, k] > 0 else 0):
                correction = errors[k, j] / mass[split, k]
                means[split, k, j] += correction
                squares[split, k, j] = max(0.0, squares[split, k, j] - correction * errors[k, j])


@kernel
def _take_from_whole(
    is_complement: Bools, of_all: Moments, moments: Moments, has_cancelled: OutBools
) -> None:
    whole_mass, whole_means, whole_squares = of_all
    mass, means, squares = moments
    for split in range(is_complement.size):
        is_sound = True
        for k in range(mass.shape[1] if is_complement[split] else 0):
            whole, held_out = whole_mass[0, k], mass[split, k]
            rest = mass[split, k] = whole - held_out
            is_sound &= rest * _MOST_CANCELLATION >= whole
            ratio = held_out / rest if rest > 0 else 0.0
            for j in range(means.shape[2]):
                gap = whole_means[0, k, j] - means[split, k, j]
                left = whole_squares[0, k, j] - squares[split, k, j] - whole * ratio * gap * gap
                is_sound &= left * _MOST_CANCELLATION >= whole_squares[0, k, j]
                means[split, k, j], squares[split, k, j] = whole_means[0, k, j] + ratio * gap, left
        has_cancelled[split] = not is_sound
