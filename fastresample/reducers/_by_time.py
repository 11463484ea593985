"""Sums over the stretch of time that has been tested."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastresample._core._stored import stored
from fastresample._core._types import Array


@stored("sums_by_time")
@dataclass
class SumsByTime:
    """A window is often a sliver of the series, and a checkpoint holds one of these for each."""

    first: int
    sums: Array
    """Times from `first` on × anything."""

    def merge(self, other: SumsByTime) -> None:
        first = min(self.first, other.first)
        stop = max(each.first + len(each.sums) for each in (self, other))
        sums = np.zeros((stop - first, *self.sums.shape[1:]))
        for each in (self, other):
            sums[each.first - first :][: len(each.sums)] += each.sums
        self.first, self.sums = first, sums
