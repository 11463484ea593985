"""From an estimator's parameters to the grower's, and to the candidates that one fit serves."""

import math

import numpy as np

from fastresample._sklearn import TREE_DRAWS_SIDE_OF_GAPS_FIRST
from fastresample.fitters.paths.trees._params import Params, columns_meant, is_count
from fastresample.fitters.paths.trees.whole._records import NEVER, Limits
from fastresample.fitters.paths.trees.whole._table import IRREGULAR, PLAIN, Table

_STEPS_PER_CELL = 4
"""On each level of a tree."""
_CACHED_ROWS = 1 << 13
"""Up to so many, a cell takes a single target one step."""
_USUAL_DEPTH = 24


def limits_of(
    params: Params, impurity: int, n_targets: int, n_rows: int, table: Table, has_exact_sums: bool
) -> Limits:
    least_leaf, least_split = (
        float(given if is_count(given) else math.ceil(given * n_rows))
        for given in (params["min_samples_leaf"], params["min_samples_split"])
    )
    n_columns = len(table.bins)
    n_tried = columns_meant(params["max_features"], n_columns)
    return Limits(
        impurity=impurity,
        n_targets=n_targets,
        max_depth=int(min(params["max_depth"] or 2**31, 2**31)),
        max_features=n_tried,
        max_leaves=int(min(params["max_leaf_nodes"] or 0, 2**31)),
        least_leaf=least_leaf,
        least_split=max(least_split, 2 * least_leaf),
        least_share=float(params["min_weight_fraction_leaf"]),
        least_decrease=float(params["min_impurity_decrease"]),
        decrease_is_summed=False,
        has_exact_sums=has_exact_sums,
        fewest_watched=np.inf,
        most_ties=NEVER,
        draws_side_first=TREE_DRAWS_SIDE_OF_GAPS_FIRST,
        tries_most_in_lanes=bool(2 * n_tried * (table.kinds == PLAIN).sum() > n_columns**2),
        is_regular=not (table.kinds == IRREGULAR).any(),
    )


def steps_of_tree(table: Table, limits: Limits) -> int:
    n_cells = len(table.values) * (limits.max_features + 1) * (1 + limits.n_targets // 4)
    is_quick = limits.n_targets == 1 and len(table.values) <= _CACHED_ROWS
    return (1 if is_quick else _STEPS_PER_CELL) * min(limits.max_depth, _USUAL_DEPTH) * n_cells
