"""What a splitter may know of the data: its size, groups and strata."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastresample._core._checks import as_array, as_vector, check_length
from fastresample._core._rows import RowSets, narrowed
from fastresample._core._targets import is_unreadable, kind_of_target
from fastresample._core._task import Task
from fastresample._core._types import Array, Ints

_MAX_BINS = 10
_ROWS_PER_BIN = 10


@dataclass(frozen=True, eq=False)
class Layout:
    """A *unit* is what moves as a whole: a group, or without groups a row."""

    n_rows: int
    groups: Ints
    """Codes from 0 without gaps, or empty."""
    y: Any = None
    class_codes: Ints | None = None
    is_regression: bool = False
    """If False and there are no `class_codes`, numbers in y may be classes or not."""
    given_groups: Array | None = None

    @classmethod
    def of(cls, task: Task) -> Layout:
        codes = task.truth.codes if task.truth.is_classification else None
        return cls(task.n_rows, task.groups, task.y, codes, codes is None, task.given_groups)

    @property
    def is_grouped(self) -> bool:
        return self.groups.size > 0

    @cached_property
    def universe(self) -> Ints:
        return np.arange(self.n_rows)

    @property
    def unit_of_row(self) -> Ints:
        return self.groups if self.is_grouped else self.universe

    @cached_property
    def units(self) -> RowSets:
        """The rows of each unit."""
        if self.is_grouped:
            return RowSets.by_code(self.groups)
        return RowSets(self.universe, np.arange(self.n_rows + 1))

    @property
    def unit_name(self) -> str:
        return "distinct groups" if self.is_grouped else "rows"

    def check_two_units(self, splitter: str) -> None:
        if (n_units := len(self.units)) < 2:
            raise ValueError(f"{splitter} needs at least 2 {self.unit_name}, but got {n_units}.")

    def row_strata(self, stratify: Any) -> Ints:
        """Each row's stratum, numbered by first appearance, so that names do not matter."""
        if stratify is False:
            return np.zeros(self.n_rows, np.int64)
        if stratify is not True:
            labels = as_vector("stratify", stratify)
            check_length("stratify", labels.size, "X", self.n_rows)
            if labels.dtype.kind == "f":
                labels = _strata_of(labels, may_be_classes=True)
        elif self.class_codes is not None:
            labels = narrowed(self.class_codes)
        else:
            labels = _strata_of(self._single_target(), may_be_classes=not self.is_regression)
        _, first_rows, codes = np.unique(labels, return_index=True, return_inverse=True)
        return first_rows.argsort().argsort()[codes]

    def given_strata(self, stratify: Any) -> Ints | None:
        return None if stratify is False else self.row_strata(stratify)

    def strata(self, stratify: Any) -> RowSets:
        """The units of each stratum.

        A group that mixes strata joins the one of which it holds the largest share,
        so the groups that carry a rare class are spread out.
        """
        if stratify is False:
            return RowSets.single(np.arange(len(self.units)))
        strata = self.row_strata(stratify)
        if self.is_grouped:
            totals = np.bincount(strata)
            cells, counts = np.unique(self.groups * totals.size + strata, return_counts=True)
            group, stratum = np.divmod(cells, totals.size)
            order = np.lexsort((-counts / totals[stratum], group))
            strata = stratum[order[np.unique(group, return_index=True)[1]]]
        return RowSets.by_code(strata)

    def _single_target(self) -> Array:
        if self.y is None:
            raise ValueError("stratify=True needs y; pass it, or give stratify an array.")
        if is_unreadable(self.y):
            raise ValueError(
                f"stratify=True needs a single target, but y is {kind_of_target(self.y)}; give "
                "stratify an array with one label per row, such as whether it had the event."
            )
        y = as_array("y", self.y)
        if y.ndim != 1:
            raise ValueError(
                f"stratify=True needs a single target, but y has shape {y.shape}; "
                "give stratify an array with one label per row."
            )
        check_length("y", y.size, "X", self.n_rows)
        return y


def _strata_of(values: Array, may_be_classes: bool) -> Array:
    """Quantile bins, unless the values repeat enough to be strata themselves.

    A row alone in its stratum would never change folds, nor be left out of a bootstrap
    sample. So what counts is how many values occur once, not how often the rest repeat.
    """
    if values.dtype.kind not in "fiu":
        return values
    counts = np.unique(values, return_counts=True)[1]
    n_lone = np.count_nonzero(counts == 1)
    are_few = counts.size <= _MAX_BINS and counts.size * 2 <= values.size
    are_classes = may_be_classes and (are_few or n_lone * 4 <= counts.size)
    return values if are_classes or (are_few and n_lone == 0) else _quantile_bins(values)


def _quantile_bins(values: Array) -> Array:
    n_bins = min(_MAX_BINS, max(2, values.size // _ROWS_PER_BIN))
    bins = np.quantile(values, np.arange(1, n_bins) / n_bins).searchsorted(values)
    # Ties at an edge can leave a bin with a few rows only; it joins the one before.
    sizes = np.bincount(bins)
    stands_alone = sizes >= min(_ROWS_PER_BIN, values.size // n_bins) / 2
    merged: Array = np.maximum(stands_alone.cumsum(), 1)[bins]
    return merged
