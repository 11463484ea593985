"""Add stages to an ensemble. Each tree moves the training and query rows, and is then dropped."""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing, kernel
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Bools, OutFloats2
from fastresample.fitters.paths.boosting.gradient._losses import (
    Fit,
    robust_step,
    smooth_step,
    write_robust_gradients,
    write_smooth_gradients,
)
from fastresample.fitters.paths.trees.whole._grower import grower
from fastresample.fitters.paths.trees.whole._records import (
    CHILD,
    COUNT,
    SQUARES,
    START,
    STOP,
    SUMS,
    WEIGHT,
    Cuts,
    Limits,
    Room,
    Tree,
    leaf_of,
)
from fastresample.fitters.paths.trees.whole._streams import Twister, next_seed, next_uniform
from fastresample.fitters.paths.trees.whole._table import Table


@borrowing
def _subsample(fit: Fit, twister: Twister) -> None:
    """By selection sampling (Knuth's Algorithm S), as scikit-learn does."""
    for i in range(fit.n_trained):
        fit.counts[np.uint64(fit.followed[i])] = 0.0
    n_wanted = fit.n_in_bag
    for entry in range(fit.train.size):
        row = np.uint64(fit.train[entry])
        is_in = next_uniform(twister) * (fit.train.size - entry) < n_wanted
        fit.counts[row] += is_in & (fit.row_weights[row] > 0)
        n_wanted -= is_in


def _stage_adder(is_robust: bool) -> Any:
    grow = grower(True, False)
    write_gradients = write_robust_gradients if is_robust else write_smooth_gradients
    step_in = robust_step if is_robust else smooth_step

    @kernel
    def add_stages(
        halt: Bools,
        table: Table,
        limits: Limits,
        fit: Fit,
        twister: Twister,
        n_stages: int,
        tallies: OutFloats2,
        tree: Tree,
        cuts: Cuts,
        room: Room,
    ) -> None:
        """A sample without any weight leaves NaN in `fit.raw`."""
        keep_loops_plain()
        nodes, raw, steps, followed = tree.nodes, fit.raw, fit.steps, fit.followed
        unasked = followed[:0]  # Walking a shallow tree is as quick as following it.
        for _ in range(n_stages):
            if fit.n_in_bag:
                _subsample(fit, twister)
            reach = write_gradients(fit)
            for k in range(len(raw)):
                for i in range(fit.n_trained):
                    row = np.uint64(followed[i])
                    count, gradient = fit.counts[row], fit.gradients[k, row]
                    weight = count * fit.row_weights[row]
                    tallies[row, COUNT], tallies[row, WEIGHT] = count, weight
                    tallies[row, SUMS] = weight * gradient
                    tallies[row, SQUARES] = weight * gradient * gradient
                grow(halt, table, limits, tallies, tree, cuts, room, next_seed(twister), unasked)
                if halt[0] or not tree.totals[0, WEIGHT] > 0:
                    raw[0, followed[0]] = np.nan
                    return
                room.pending[0], n_pending = 0, 1
                while n_pending:
                    n_pending -= 1
                    node = room.pending[n_pending]
                    child = nodes[node, CHILD]
                    if child:
                        room.pending[n_pending], room.pending[n_pending + 1] = child, child + 1
                        n_pending += 2
                        continue
                    steps[node] = step = fit.rate * step_in(fit, tree, tallies, node, k, reach)
                    for i in range(nodes[node, START], nodes[node, STOP]):
                        raw[k, tree.rows[np.uint64(i)]] += step
                for i in range(followed.size):
                    row = np.uint64(followed[i])
                    if not tallies[row, COUNT]:
                        raw[k, row] += steps[leaf_of(tree, table.values, row, 0)]

    return add_stages


STAGE_ADDERS = _stage_adder(is_robust=False), _stage_adder(is_robust=True)
