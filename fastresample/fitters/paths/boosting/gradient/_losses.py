"""Each loss's negative gradient, and the step that it takes in a leaf (Friedman, 2001)."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import LANES, exponential, keep_loops_plain, load, splat, store
from fastresample._core._types import Floats, Floats2, Ints, OutFloats, OutFloats2
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.trees.whole._records import START, STOP, SUMS, WEIGHT, Tree

SQUARED, BINOMIAL, MULTINOMIAL, EXPONENTIAL, ABSOLUTE, QUANTILE, HUBER = range(7)

_LEAST_CURVATURE = 1e-150


@grouped
class Fit(NamedTuple):
    """One split's ensemble, as far as it is grown."""

    loss: int
    alpha: float
    rate: float
    n_in_bag: int
    """0 for no subsampling."""
    train: Ints
    followed: Ints
    """The distinct training rows, and then the other query rows."""
    n_trained: int
    y: Floats
    """By row, as is all that follows. Classes are codes. It and `raw` are padded to lanes."""
    row_weights: Floats
    counts: OutFloats
    """The row's copies in this stage's sample, if they have any weight."""
    raw: OutFloats2
    """Trees of a stage × rows."""
    gradients: OutFloats2
    sample: OutFloats2
    """Room for values and their weights."""
    steps: OutFloats
    """By node."""


@uncounted
def percentile(sample: OutFloats2, size: int, share: float) -> Any:
    """The least value up to which that share of the weight lies, by Hoare's selection."""
    keep_loops_plain()
    start, stop, below, total = 0, size, 0.0, 0.0
    for i in range(size):
        total += sample[1, i]
    wanted = 100 * share / 100 * total  # As it rounds on its way through a percentage.
    while True:
        pivot, front = sample[0, (start + stop) // 2], start
        less = equal = 0.0
        for i in range(start, stop):
            less += sample[1, i] * (sample[0, i] < pivot)
            equal += sample[1, i] * (sample[0, i] == pivot)
        is_lower = below + less >= wanted
        if not is_lower and below + less + equal >= wanted:
            return pivot
        for i in range(start, stop):
            value = sample[0, i]
            sample[0, front], sample[1, front] = value, sample[1, i]
            front += value < pivot if is_lower else value > pivot
        if front == start:
            return pivot
        stop, below = front, below if is_lower else below + less + equal


@borrowing
def write_smooth_gradients(fit: Fit) -> float:
    keep_loops_plain()
    raw, gradients, y = fit.raw, fit.gradients, fit.y
    if fit.loss in (SQUARED, BINOMIAL):
        one = splat(1.0)
        for at in range(0, y.size, LANES):
            if fit.loss == SQUARED:
                store(gradients, at, load(y, at) - load(raw, at))
            else:
                root = exponential(splat(-0.5) * load(raw, at))  # For twice its range.
                own, ratio = load(y, at), root * root
                store(gradients, at, (own * ratio - (one - own)) / (one + ratio))
        return 0.0
    for i in range(fit.n_trained):
        row = np.uint64(fit.followed[i])
        if fit.loss == EXPONENTIAL:
            odds = math.exp(raw[0, row])
            gradients[0, row] = y[row] / odds - (1 - y[row]) * odds
        else:
            highest, total = -np.inf, 0.0
            for k in range(len(raw)):
                highest = max(highest, raw[k, row])
            for k in range(len(raw)):
                gradients[k, row] = math.exp(raw[k, row] - highest)
                total += gradients[k, row]
            for k in range(len(raw)):
                gradients[k, row] = (y[row] == k) - gradients[k, row] / total
    return 0.0


@borrowing
def smooth_step(fit: Fit, tree: Tree, tallies: Floats2, leaf: int, k: int, reach: float) -> Any:
    """One of Newton's."""
    keep_loops_plain()
    slope, weight, curvature = tree.totals[leaf, SUMS], tree.totals[leaf, WEIGHT], 0.0
    if fit.loss == SQUARED:
        return slope / weight
    for i in range(tree.nodes[leaf, START], tree.nodes[leaf, STOP]):
        row = tree.rows[np.uint64(i)]
        gradient = fit.gradients[np.uint64(k), row]
        chance = (fit.y[row] == (k if fit.loss == MULTINOMIAL else 1)) - gradient
        own = abs(gradient) if fit.loss == EXPONENTIAL else chance * (1 - chance)
        curvature += tallies[row, WEIGHT] * own
    if fit.loss == MULTINOMIAL:
        slope *= (len(fit.raw) - 1) / len(fit.raw)
    return slope / curvature if abs(curvature) > _LEAST_CURVATURE * weight else 0.0


@borrowing
def write_robust_gradients(fit: Fit) -> Any:
    """Gives the residual at which Huber's loss turns straight. All training rows have a say."""
    keep_loops_plain()
    raw, gradients, y, reach = fit.raw, fit.gradients, fit.y, 0.0
    if fit.loss == HUBER:
        for entry in range(fit.train.size):
            row = fit.train[entry]
            fit.sample[0, entry] = abs(y[row] - raw[0, row])
            fit.sample[1, entry] = fit.row_weights[row]
        reach = percentile(fit.sample, fit.train.size, fit.alpha)
    for i in range(fit.n_trained):
        row = fit.followed[i]
        residual = y[row] - raw[0, row]
        if fit.loss == HUBER:
            gradients[0, row] = max(-reach, min(reach, residual))
        elif fit.loss == QUANTILE:
            gradients[0, row] = fit.alpha if residual >= 0 else fit.alpha - 1
        else:
            gradients[0, row] = 1.0 if residual >= 0 else -1.0
    return reach


@borrowing
def robust_step(fit: Fit, tree: Tree, tallies: Floats2, leaf: int, k: int, reach: float) -> Any:
    keep_loops_plain()
    start, size = tree.nodes[leaf, START], tree.nodes[leaf, STOP] - tree.nodes[leaf, START]
    for i in range(size):
        row = tree.rows[start + i]
        fit.sample[0, i], fit.sample[1, i] = fit.y[row] - fit.raw[0, row], tallies[row, WEIGHT]
    centre = percentile(fit.sample, size, fit.alpha if fit.loss == QUANTILE else 0.5)
    pull = 0.0
    for i in range(size if fit.loss == HUBER else 0):
        row = tree.rows[start + i]
        residual = fit.y[row] - fit.raw[0, row] - centre
        pull += tallies[row, WEIGHT] * max(-reach, min(reach, residual))
    return centre + pull / tree.totals[leaf, WEIGHT]
