"""The splits of each permutation.

The test is exact only if shuffled targets are treated as the real ones were. Folds that were
stratified on the real classes would be uneven in shuffled ones, which lowers the null scores.
So a splitter that reads y draws again for each permutation, from the same seed.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Floats, Ints
from fastresample._core._warnings import collect_warnings, warn
from fastresample.engine._resampling import blocks_of
from fastresample.errors import ResamplingWarning
from fastresample.procedures.permutation._shuffles import Shuffler, goes_with_class
from fastresample.splitters._block import Block
from fastresample.splitters._plan import Plan
from fastresample.splitters._resolve import make_plan, may_read_target

_MOST_LISTED_ROWS = 1 << 28
_JUDGED_SPLITS, _JUDGED_PERMUTATIONS = 20, 60


def reusable(cv: Any) -> Any:
    """Splits that may come only once, as a list."""
    if hasattr(cv, "split") or isinstance(cv, Sized) or not isinstance(cv, Iterable):
        return cv
    pairs, n_rows = [], 0
    for pair in cv:
        pairs.append(copy.deepcopy(pair))  # A generator may refill the arrays that it yielded.
        n_rows += 64 + (sum(map(np.size, pair)) if isinstance(pair, tuple | list) else 0)
        if n_rows > _MOST_LISTED_ROWS:
            raise ValueError(
                f"cv yields over {_MOST_LISTED_ROWS:,} row positions, which every permutation "
                "would need again; pass a splitter, or fewer splits."
            )
    if not pairs:
        raise ValueError("cv gave no splits; if it is a generator, it may be used up.")
    return pairs


@dataclass(frozen=True)
class Redrawer:
    cv: Any
    seed: int
    moves_strata: bool
    """Whether the splitter's own array of strata was made from y."""
    is_fixed: bool
    """Whether all permutations have the same splits."""

    @classmethod
    def of(cls, cv: Any, task: Task, seed: int) -> Redrawer:
        strata = _own_strata(cv)
        moves_strata = strata is not None and _is_made_from_y(strata, task)
        return cls(cv, seed, moves_strata, not (moves_strata or may_read_target(cv, task)))

    def plan(self, task: Task, order: Ints | None = None) -> Plan:
        """`task` has its targets in `order`, unless they are the real ones."""
        cv = self.cv
        if self.moves_strata and order is not None:
            cv = copy.copy(cv)
            cv.stratify = cv.stratify[order]
        elif not self.is_fixed:
            cv = copy.deepcopy(cv)  # Its state must not pass from one permutation to the next.
        return make_plan(cv, task, self.seed)

    def warn_if_balanced(self, task: Task, plan: Plan, shuffler: Shuffler) -> None:
        """Of fixed splits that someone else has stratified on the real classes."""
        strata, codes = _own_strata(self.cv), task.truth.codes
        is_given = strata is not None or plan.design.scheme == "custom"
        if not (self.is_fixed and codes.size and (is_given or isinstance(self.cv, Iterable))):
            return
        tests = RowSets.joined([each.test for each in islice(plan.peek(), _JUDGED_SPLITS)])
        gaps = _class_gaps(tests, codes)
        # Stratifying leaves each stratum less than a row from its share.
        if np.abs(gaps).max() >= (1 if strata is None else np.unique(strata).size / 2):
            return
        orders = (shuffler.orders(range(at, at + 1))[0] for at in range(_JUDGED_PERMUTATIONS))
        shuffled = [np.square(_class_gaps(tests, codes[order])).sum() for order in orders]
        if np.quantile(shuffled, 0.05) > np.square(gaps).sum() + 1e-9:
            warn(
                "The splits of cv seem to be stratified on y, and cannot be drawn again for each "
                "permutation, so the p-value may be too small. Pass a splitter that reads y "
                "itself, such as KFold(stratify=True).",
                ResamplingWarning,
            )


def quiet_blocks(plan: Plan, size: int) -> Iterator[Block]:
    """Without the splitter's warnings, which the splits of the real targets have given."""
    blocks = blocks_of(plan, size)
    if plan.is_random_access:
        yield from blocks
    while not plan.is_random_access:
        with collect_warnings():
            block = next(blocks, None)
        if block is None:
            return
        yield block


def _own_strata(cv: Any) -> Any:
    strata = getattr(cv, "stratify", None)
    return strata if isinstance(strata, np.ndarray) else None


def _is_made_from_y(strata: Any, task: Task) -> bool:
    """As classes are that were renamed or merged, and bins of a numeric target."""
    if strata.shape != (task.n_rows,):
        return False
    if task.truth.is_classification:
        return goes_with_class(strata, task)
    n_strata = np.unique(strata).size
    in_order = (strata[np.lexsort((strata, column))] for column in task.truth.values.T)
    return n_strata > 1 and any(np.count_nonzero(s[1:] != s[:-1]) < n_strata for s in in_order)


def _class_gaps(tests: RowSets, codes: Ints) -> Floats:
    """Test sets × classes: the rows by which each count is off its share."""
    shares = np.bincount(codes) / codes.size
    cells = tests.set_numbers() * shares.size + codes[tests.rows]
    counts = np.bincount(cells, minlength=len(tests) * shares.size).reshape(len(tests), -1)
    gaps: Floats = counts - np.outer(tests.sizes, shares)
    return gaps
