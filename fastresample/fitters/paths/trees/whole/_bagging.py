"""Grow a forest's trees (Breiman, 2001; Geurts et al., 2006), and add up their predictions."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, kernel, uncounted
from fastresample._core._simd import LANES, keep_loops_plain, splat, store
from fastresample._core._types import Bools, Floats, Floats2, Ints, OutFloats, OutFloats2, OutInts
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.trees._cuts import GINI, VARIANCE
from fastresample.fitters.paths.trees.whole._grower import grower
from fastresample.fitters.paths.trees.whole._records import (
    COUNT,
    SQUARES,
    SUMS,
    WEIGHT,
    Cuts,
    Limits,
    Room,
    Tree,
    leaf_of,
)
from fastresample.fitters.paths.trees.whole._streams import (
    WORDS,
    Twister,
    next_seed,
    next_uniform,
    refill,
    reseed,
    rewind,
    tempered,
)
from fastresample.fitters.paths.trees.whole._table import Table


@grouped
class Bag(NamedTuple):
    """One training set, and how each tree draws from it."""

    rows: Ints
    weights: Floats
    """By entry."""
    chances: Floats
    """By entry and summed up, or empty if they are even."""
    n_draws: int
    """0 for no bootstrap."""
    is_forest: bool
    codes: Ints
    """By row, if each tree balances the classes that it drew. Otherwise empty."""
    targets: Floats2
    """By row; for classes, their codes."""
    drawn: OutInts
    by_class: OutFloats
    forest_stream: Twister
    tree_stream: Twister


@borrowing
def _draw(bag: Bag) -> None:
    drawn, chances, twister, n_entries = bag.drawn, bag.chances, bag.tree_stream, bag.rows.size
    mask = n_drawn = 0
    while mask < n_entries - 1:
        mask = 2 * mask + 1
    while n_drawn < bag.n_draws and not chances.size:
        position = refill(twister)
        while position < WORDS and n_drawn < bag.n_draws:
            entry = tempered(twister[np.uint64(position)]) & mask
            drawn[np.uint64(entry)] += 1  # It has room for the draws that are rejected.
            n_drawn, position = n_drawn + (entry < n_entries), position + 1
        twister[WORDS] = position
    for _ in range(bag.n_draws - n_drawn):
        point, entry, size = next_uniform(twister), 0, n_entries
        while size > 1:
            half = size // 2
            entry += half * (chances[np.uint64(entry + half - 1)] <= point)
            size -= half
        drawn[np.uint64(entry)] += 1


@uncounted
def _tally(bag: Bag, has_many_classes: bool, tallies: OutFloats2) -> None:
    keep_loops_plain()
    rows, drawn, codes, by_class, targets = (
        bag.rows,
        bag.drawn,
        bag.codes,
        bag.by_class,
        bag.targets,
    )
    for entry in range(rows.size):
        drawn[entry] = 0 if bag.n_draws else 1
    _draw(bag)
    n_present = 0
    if codes.size:
        for j in range(by_class.size):
            by_class[j] = 0.0
        for entry in range(rows.size):
            code = codes[rows[entry]]
            n_present += drawn[entry] > 0 and by_class[code] == 0
            by_class[code] += drawn[entry]
    for at in range(0, tallies.size, LANES):
        store(tallies, at, splat(0.0))
    for entry in range(rows.size):
        row, weight = np.uint64(rows[entry]), drawn[entry] * bag.weights[entry]
        if codes.size and weight:
            weight *= bag.n_draws / (n_present * by_class[codes[row]])
        tallies[row, COUNT] += weight > 0
        tallies[row, WEIGHT] += weight
        if has_many_classes:
            tallies[row, SUMS] = targets[row, 0]
            continue
        tallies[row, SUMS] += weight * targets[row, 0]
        tallies[row, SQUARES] += weight * targets[row, 0] * targets[row, 0]
        for j in range(1, targets.shape[1]):
            tallies[row, SUMS + j] += weight * targets[row, j]
            tallies[row, SQUARES] += weight * targets[row, j] * targets[row, j]


def _tree_adder(is_single: bool, is_random: bool) -> Any:
    grow = grower(is_single, is_random)

    @kernel
    def add_whole_trees(
        halt: Bools,
        table: Table,
        limits: Limits,
        bag: Bag,
        n_trees: int,
        query: Ints,
        sums: OutFloats2,
        tallies: OutFloats2,
        tree: Tree,
        cuts: Cuts,
        room: Room,
    ) -> None:
        """A sample without any weight leaves NaN in `sums`."""
        keep_loops_plain()
        totals, values = tree.totals, table.values
        for _ in range(n_trees):
            if halt[0]:
                return
            seed = next_seed(bag.forest_stream)
            if bag.is_forest:  # The sample and the tree each start a stream from the one seed.
                reseed(bag.tree_stream, seed)
                seed = next_seed(bag.tree_stream)
                rewind(bag.tree_stream)
            _tally(bag, limits.impurity != VARIANCE and not is_single, tallies)
            grow(halt, table, limits, tallies, tree, cuts, room, seed, query)
            for entry in range(query.size):
                leaf = leaf_of(tree, values, query[entry], tree.reached[entry])
                weight = totals[leaf, WEIGHT]
                if is_single and limits.impurity == GINI:
                    sums[entry, 0] += (weight - totals[leaf, SUMS]) / weight
                    sums[entry, 1] += totals[leaf, SUMS] / weight
                else:
                    for j in range(limits.n_targets):
                        sums[entry, j] += totals[leaf, SUMS + j] / weight

    return add_whole_trees


WHOLE_TREE_ADDERS = {flags: _tree_adder(*flags) for flags in product((False, True), repeat=2)}
"""By whether the target is single, and whether cuts are random."""
