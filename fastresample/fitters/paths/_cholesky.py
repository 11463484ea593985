"""Vectors and positive definite systems inside kernels. Sizes are multiples of `LANES`."""

import numpy as np

from fastresample._core._jit import borrowing, helper
from fastresample._core._simd import (
    LANES,
    keep_loops_plain,
    lane_sum,
    load,
    multiply_add,
    splat,
    splat_at,
    store,
)
from fastresample._core._types import Array, Floats2, OutFloats, OutFloats2


@borrowing
def dot(a: Array, a_at: int, b: Array, b_at: int, size: int) -> float:
    total = splat(0.0)
    for j in range(0, size, LANES):
        total = multiply_add(load(a, a_at + j), load(b, b_at + j), total)
    return lane_sum(total)


@borrowing
def add_multiple(
    factor: float, source: Array, source_at: int, out: Array, out_at: int, size: int
) -> None:
    lanes = splat(factor)
    for j in range(0, size, LANES):
        total = multiply_add(lanes, load(source, source_at + j), load(out, out_at + j))
        store(out, out_at + j, total)


@borrowing
def copy(source: Array, source_at: int, out: Array, out_at: int, size: int) -> None:
    for j in range(0, size, LANES):
        store(out, out_at + j, load(source, source_at + j))


@borrowing
def multiply_lines(
    left: Array,
    left_at: int,
    depth: int,
    right: Array,
    right_at: int,
    out: Array,
    at: int,
    size: int,
) -> None:
    """Four lines of any `depth` times a matrix of depth × size, into four lines of `out`."""
    keep_loops_plain()
    second, third, fourth = left_at + depth, left_at + 2 * depth, left_at + 3 * depth
    for j in range(0, size, 2 * LANES):
        k = min(j + LANES, size - LANES)  # A tile past the edge does its first half twice.
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0.0)
        for i in range(depth):
            u, v = load(right, right_at + i * size + j), load(right, right_at + i * size + k)
            x = splat_at(left, left_at + i)
            a0, a1 = multiply_add(x, u, a0), multiply_add(x, v, a1)
            x = splat_at(left, second + i)
            b0, b1 = multiply_add(x, u, b0), multiply_add(x, v, b1)
            x = splat_at(left, third + i)
            c0, c1 = multiply_add(x, u, c0), multiply_add(x, v, c1)
            x = splat_at(left, fourth + i)
            d0, d1 = multiply_add(x, u, d0), multiply_add(x, v, d1)
        store(out, at + j, a0)
        store(out, at + k, a1)
        store(out, at + size + j, b0)
        store(out, at + size + k, b1)
        store(out, at + 2 * size + j, c0)
        store(out, at + 2 * size + k, c1)
        store(out, at + 3 * size + j, d0)
        store(out, at + 3 * size + k, d1)


@helper
def factorise(matrix: OutFloats2, size: int, least_pivot: float) -> bool:
    """Turn the upper triangle of the leading `size` rows into U, where U'U is the matrix.

    `matrix` has one row more than columns. U's diagonal is moved there, as reciprocals.
    False if a pivot is not above `least_pivot`.
    """
    stride = matrix.shape[1]
    for i in range(0, size, LANES):
        for j in range(i, size, LANES):
            a = b = c = d = splat(0.0)
            for above in range(0, i * stride, stride):
                lanes = load(matrix, above + j)
                a = multiply_add(splat_at(matrix, above + i), lanes, a)
                b = multiply_add(splat_at(matrix, above + i + 1), lanes, b)
                c = multiply_add(splat_at(matrix, above + i + 2), lanes, c)
                d = multiply_add(splat_at(matrix, above + i + 3), lanes, d)
            at = i * stride + j
            store(matrix, at, load(matrix, at) - a)
            store(matrix, at + stride, load(matrix, at + stride) - b)
            store(matrix, at + 2 * stride, load(matrix, at + 2 * stride) - c)
            store(matrix, at + 3 * stride, load(matrix, at + 3 * stride) - d)
        for k in range(i, i + LANES):
            if not matrix[k, k] > least_pivot:
                return False
            per_root = matrix[stride, k] = 1 / np.sqrt(matrix[k, k])
            for j in range(i, k + 1):  # So that whole vectors can be used from the diagonal on.
                matrix[k, j] = 0.0
            for at in range(k * stride + i, k * stride + size, LANES):
                store(matrix, at, splat(per_root) * load(matrix, at))
            for row in range(k + 1, i + LANES):
                add_multiple(
                    -matrix[k, row], matrix, k * stride + i, matrix, row * stride + i, size - i
                )
    return True


@helper
def solve(factor: Floats2, size: int, vector: OutFloats) -> None:
    """Multiply `vector` by the inverse of the matrix that `factorise` was given."""
    stride = factor.shape[1]
    for k in range(size):
        tile, value = k - k % LANES, vector[k] * factor[stride, k]
        add_multiple(-value, factor, k * stride + tile, vector, tile, size - tile)
    for k in range(size - 1, -1, -1):
        tile, per_root = k - k % LANES, factor[stride, k]
        known = dot(factor, k * stride + tile, vector, tile, size - tile)
        vector[k] = (vector[k] * per_root - known) * per_root
