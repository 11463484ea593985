"""Collinear columns, such as a factor's indicators beside an intercept.

The answer of least norm, like that of ridge, has no part along a direction in which the training
rows do not vary. So the cross-products may be given any stiffness there: the answer stays, and
the system becomes well conditioned.
"""

from typing import NamedTuple

import numpy as np

from fastresample._core._interrupts import haltable
from fastresample._core._jit import kernel
from fastresample._core._simd import LANES, keep_loops_plain
from fastresample._core._types import Array, Bools, Floats, OutBools2, OutFloats, OutFloats2
from fastresample.fitters.paths._cholesky import add_multiple, dot
from fastresample.fitters.paths._gram import Grams

_LEAST_PIVOT, _ROUNDING = 1e-10, 4e-15
_NEGLIGIBLE = 1e-18
"""A squared share of a dependence that is mere rounding."""


class Stiffened(NamedTuple):
    """All by split."""

    grams: Grams
    ignored: Floats
    """The most that an eigenvalue may be which was taken for zero."""
    largest: Floats
    """The least that the greatest may be."""
    is_involved: Array
    """By column: whether it depends on others."""
    pull: Floats
    """The share of the targets' products that does not cancel along such a direction."""


def stiffened(grams: Grams, p: int, n_targets: int) -> Stiffened:
    own, (n_splits, width) = grams._replace(products=grams.products.copy()), grams.shift.shape
    ignored, pull, is_involved = (
        np.zeros(n_splits),
        np.zeros(n_splits),
        np.zeros((n_splits, p), bool),
    )
    room = np.empty((p + 3, width))
    haltable(_stiffen, n_splits * p**3 // 8)(own, n_targets, room, ignored, is_involved, pull)
    largest = (np.einsum("sjj->sj", grams.products) / grams.variance)[:, :p].max(axis=1, initial=0)
    return Stiffened(own, ignored, largest, is_involved, pull)


@kernel
def _stiffen(
    halt: Bools,
    grams: Grams,
    n_targets: int,
    room: OutFloats2,
    ignored: OutFloats,
    is_involved: OutBools2,
    pull: OutFloats,
) -> None:
    """Eliminate column by column. One that has nothing left depends on those before it.

    `room` is for the rows of the elimination, then the pivots, a direction and its weighted copy.
    """
    keep_loops_plain()
    products, _, magnitude, variance = grams
    p, width = is_involved.shape[1], room.shape[1]
    pivots, direction, weighted = p, p + 1, p + 2
    for split in range(len(products)):
        largest = 0.0
        for k in range(p):
            largest = max(largest, products[split, k, k] / variance[split, k])
            first = k - k % LANES
            for j in range(width):
                room[k, j] = products[split, k, j]
            for i in range(k):
                if room[pivots, i] and room[i, k]:
                    by = -room[i, k] / room[pivots, i]
                    add_multiple(
                        by, room, i * width + first, room, k * width + first, width - first
                    )
            room[pivots, k] = room[k, k] if room[k, k] > _LEAST_PIVOT * magnitude[split, k] else 0.0
            if halt[0]:
                return
        for k in range(p):
            if room[pivots, k]:
                continue
            for j in range(width):
                room[direction, j] = j == k
            size = magnitude[split, k]
            for i in range(k - 1, -1, -1):
                if room[pivots, i]:
                    first = i - i % LANES
                    known = dot(
                        room, i * width + first, room, direction * width + first, width - first
                    )
                    room[direction, i] = -known / room[pivots, i]
                    size += room[direction, i] * room[direction, i] * magnitude[split, i]
            length = spread = 0.0
            n_involved = 0
            for j in range(width):
                part = room[direction, j]
                if j != k and not part * part * magnitude[split, j] > _NEGLIGIBLE * size:
                    part = room[direction, j] = 0.0
                room[weighted, j] = part * variance[split, j] if part else 0.0
                length += part * room[weighted, j]
                n_involved += part != 0
                if part:
                    spread = max(spread, products[split, j, j] / variance[split, j])
            for j in range(p if n_involved > 1 else 0):
                is_involved[split, j] |= room[direction, j] != 0
            ignored[split] = max(ignored[split], (abs(room[k, k]) + _ROUNDING * size) / length)
            for target in range(p, p + n_targets):
                along, scale = 0.0, np.sqrt(size * magnitude[split, target])
                for j in range(k + 1):
                    term = room[direction, j] * products[split, j, target]
                    along, scale = along + term, scale + abs(term)
                pull[split] = max(pull[split], abs(along) / scale if scale else 0.0)
            stiffness = (spread if n_involved > 1 else largest or 1.0) / length
            for j in range(k + 1):
                if room[weighted, j]:
                    by, at = stiffness * room[weighted, j], (split * width + j) * width
                    add_multiple(by, room, weighted * width, products, at, width)
