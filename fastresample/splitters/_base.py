"""What our splitters share: their face to scikit-learn."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from fastresample._core._checks import as_vector
from fastresample._core._features import count_rows, has_rows
from fastresample._core._rng import derive_seed, resolve_seed
from fastresample._core._task import encode_groups
from fastresample._core._types import Ints
from fastresample.splitters._dates import warn_of_unsorted_dates
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Plan

_ENTRIES_PER_BLOCK = 1 << 18


class Splitter(BaseCrossValidator):  # type: ignore[misc]
    # Asks for groups when scikit-learn's metadata routing is on.
    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    @abstractmethod
    def _plan(self, layout: Layout, key: int) -> Plan:
        """Check the splitter against the data, and bind it to a generator's key."""

    def _bind(self, layout: Layout, seed: int) -> Plan:
        """The plan for one data set. `seed` applies unless the splitter has its own."""
        own = getattr(self, "random_state", None)
        return self._plan(layout, derive_seed(seed if own is None else resolve_seed(own), "split"))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield the row positions ``(train, test)`` of each split.

        Parameters
        ----------
        X : array-like
            Only its number of rows is used.
        y : array-like, optional
            Needed for ``stratify=True``.
        groups : array-like, optional
            Rows of one group stay on one side of every split.
        """
        n_rows = count_rows(X)
        plan = self._bind(Layout(n_rows, encode_groups(groups, n_rows), y), resolve_seed(None))
        if plan.design.times is not None:
            warn_of_unsorted_dates(self, X, y)
        return _pairs(plan, max(1, _ENTRIES_PER_BLOCK // n_rows))


def _pairs(plan: Plan, step: int) -> Iterator[tuple[Ints, Ints]]:
    n_splits = plan.design.n_splits or 0
    for start in range(0, n_splits, step):
        block = plan.block(start, min(start + step, n_splits))
        for split in range(len(block)):
            yield block.train[split].copy(), block.test[split].copy()


def check_stratify(stratify: Any) -> Any:
    if isinstance(stratify, bool | np.bool_):
        return bool(stratify)
    if not has_rows(stratify):
        raise ValueError(
            f"stratify={stratify!r} is not valid; use True, False or an array of one label per row."
        )
    return as_vector("stratify", stratify)


def check_random_state(random_state: Any) -> int | None:
    """A generator is drawn from once, so that the splitter repeats its splits."""
    return None if random_state is None else resolve_seed(random_state)
