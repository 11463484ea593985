"""Whether a tie that scikit-learn's rounding settles could matter. See `trees._ties` for why."""

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Ints
from fastresample.fitters.paths._rank_sort import Singles2
from fastresample.fitters.paths.trees.whole._records import (
    CHILD,
    MOST_RIVALS,
    NO_GAPS,
    Tree,
    child_for,
    goes_left,
)


@kernel
def rivals_differ(tree: Tree, values: Singles2, rows: Ints, n_trained: int) -> bool:
    """Whether a rival parts its node's `rows` otherwise. The first of them trained the tree."""
    keep_loops_plain()
    nodes, rivals = tree.nodes, tree.rivals
    for k in range(tree.counts[1]):
        node, column = np.uint64(rivals[k, 0]), np.uint64(rivals[k, 1])
        bound, side, above = rivals[k, 2], rivals[k, 3], np.inf
        n_reached = n_alike = 0
        for i in range(rows.size if nodes[node, CHILD] else 0):
            row, at = np.uint64(rows[i]), np.uint64(0)
            while at < node and nodes[at, CHILD]:
                at = child_for(tree, values, at, row)
            if at != node:
                continue
            value = values[row, column]
            if i < n_trained and bound < value < above:
                above = np.float64(value)
            if value != value and side == NO_GAPS:
                return True
            is_left = goes_left(value, bound if i < n_trained else bound / 2 + above / 2, side == 1)
            n_reached += 1
            n_alike += is_left == (child_for(tree, values, node, row) == nodes[node, CHILD])
        if 0 < n_alike < n_reached:
            return True
    return bool(tree.counts[1] == MOST_RIVALS)
