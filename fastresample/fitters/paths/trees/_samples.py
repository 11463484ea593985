"""What each tree is grown on: its rows' sizes and weights, after balancing and the bootstrap."""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, kernel
from fastresample._core._rng import random_below, random_bits
from fastresample._core._simd import keep_loops_plain
from fastresample._core._truth import weight_of
from fastresample._core._types import Bools, Floats, Ints, OutFloats, OutFloats2, OutInts, OutInts2
from fastresample.fitters.paths._grouped import grouped

UNBALANCED, BY_COUNT, BY_WEIGHT, BY_DRAW, NEEDS_ALL_CLASSES = range(5)
"""How classes are weighted: not per split; inversely to their rows, their weight or their
draws in each tree; or by a dict that scikit-learn may refuse if a class is missing."""

MAY_BE_REFUSED, TIED_CUTS = 1, 2
"""The codes of the reasons for a real fit."""


@grouped
class Training(NamedTuple):
    rows: Ints
    offsets: Ints
    codes: Ints
    """By row."""
    weights: OutFloats
    """By entry, or empty if all are 1. Summed up within each split if the draws follow them."""
    balance: int
    draws_by_weight: bool
    by_class: OutFloats
    """Room for a number for each."""


@grouped
class Draws(NamedTuple):
    seed: int
    first_split: int
    first_tree: int
    n_trees: int
    n_draws: Ints
    """By split; 0 for no bootstrap."""


@grouped
class Samples(NamedTuple):
    """By tree, and the last two by row as well."""

    splits: OutInts
    keys: OutInts
    """For the tree's draws of columns."""
    sizes: OutInts2
    """Each copy that has any weight counts once towards the least sizes."""
    weights: OutFloats2


@borrowing
def _even_share(by_class: Floats) -> tuple[int, float]:
    n_present, total = 0, 0.0
    for amount in by_class:
        n_present += amount > 0
        total += amount
    return n_present, total / n_present if n_present else np.nan


@kernel
def weigh_entries(row_weights: Floats, training: Training, verdicts: OutInts) -> None:
    """Fill the entries' weights, and mark the splits on which scikit-learn may raise."""
    rows, offsets, codes, weights, balance, draws_by_weight, by_class = training
    is_balanced = balance in (BY_COUNT, BY_WEIGHT)
    for split in range(verdicts.size):
        by_class.fill(0.0)
        for entry in range(offsets[split], offsets[split + 1]):
            weights[entry] = weight_of(row_weights, rows[entry])
            if is_balanced or balance == NEEDS_ALL_CLASSES:
                by_class[codes[rows[entry]]] += weights[entry] if balance == BY_WEIGHT else 1.0
        (n_present, even), total = _even_share(by_class), 0.0
        for entry in range(offsets[split], offsets[split + 1]):
            if is_balanced:
                weights[entry] *= even / by_class[codes[rows[entry]]]
            total += weights[entry]
            if draws_by_weight:
                weights[entry] = total
        if not 1e-50 < total < 1e50 or (balance == NEEDS_ALL_CLASSES and n_present < by_class.size):
            verdicts[split] = MAY_BE_REFUSED


@kernel
def draw_samples(
    halt: Bools, training: Training, draws: Draws, first: int, drawn: OutInts, samples: Samples
) -> None:
    """Add to the zeros of `samples`. `first` is its first tree, counted through all splits.

    `drawn` has a zero for each entry of the largest split, and is left so.
    """
    keep_loops_plain()
    rows, offsets, codes, entry_weights, balance, draws_by_weight, by_class = training
    seed, first_split, first_tree, n_trees, n_draws = draws
    splits, keys, sizes, weights = samples
    for at in range(splits.size):
        if halt[0]:
            return
        split, tree = (first + at) // n_trees, first_tree + (first + at) % n_trees
        start, size, n_own = offsets[split], offsets[split + 1] - offsets[split], n_draws[split]
        split_key = random_bits(seed, first_split + split)
        splits[at], keys[at] = split, np.int64(random_bits(split_key, 2 * tree + 1))
        key = random_bits(split_key, 2 * tree)
        for draw in range(n_own if size else 0):
            if draws_by_weight:
                drawn[_by_chance(random_bits(key, draw), entry_weights, start, size)] += 1
            else:
                drawn[random_below(key, draw, size)] += 1
        even = 0.0
        if balance == BY_DRAW:  # Each class gets an even share of the draws.
            by_class.fill(0.0)
            for entry in range(size):
                by_class[codes[rows[start + entry]]] += drawn[entry]
            even = _even_share(by_class)[1]
        for entry in range(size):
            row, weight = np.uint64(rows[start + entry]), float(drawn[entry]) if n_own else 1.0
            if not draws_by_weight:
                weight *= weight_of(entry_weights, start + entry)
            if balance == BY_DRAW and weight:
                weight *= even / by_class[codes[row]]
            sizes[at, row] += weight > 0
            weights[at, row] += weight
            drawn[entry] = 0


@borrowing
def _by_chance(bits: Any, cumulative: Floats, start: int, size: int) -> int:
    """One of `size` entries, whose chances are the steps of `cumulative` from `start` on."""
    point, entry = (bits >> np.uint64(12)) * 2.0**-52 * cumulative[start + size - 1], 0
    while size > 1:
        half = size // 2
        entry += half * (cumulative[start + entry + half - 1] <= point)
        size -= half
    return entry
