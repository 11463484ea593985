"""Holdout and repeated subsampling."""

import math
import numbers
from typing import Any

import numpy as np

from fastresample._core._checks import check_count
from fastresample._core._jit import kernel
from fastresample._core._rng import RandomState, random_below, random_bits
from fastresample._core._rows import RowSets
from fastresample._core._types import Ints, OutInts
from fastresample.splitters._base import Splitter, check_random_state, check_stratify
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design, Plan, describe_repeats


class Holdout(Splitter):
    """A random test set; with repeats, subsampling (Monte Carlo cross-validation).

    Parameters
    ----------
    test_size : float or int
        A share, rounded up, or a count: of the rows, or of the groups if there are any.
    n_repeats : int
        Independent splits. Raising it leaves the earlier ones unchanged.
    stratify : bool or array-like
        As in `KFold`. A stratum's quota is rounded at random, so every row has the
        same chance of being tested, however rare its class.
    random_state : int, optional
        By default, the seed of the procedure that uses the splitter.

    Examples
    --------
    >>> [(len(train), len(test)) for train, test in Holdout(0.07).split(range(100))]
    [(93, 7)]
    """

    def __init__(
        self,
        test_size: float = 1 / 3,
        *,
        n_repeats: int = 1,
        stratify: Any = False,
        random_state: RandomState = None,
    ) -> None:
        given: Any = test_size
        if isinstance(given, numbers.Integral):
            check_count("test_size", given)
        elif not isinstance(given, numbers.Real) or not 0 < test_size < 1:
            raise ValueError(
                f"test_size={test_size!r} is not valid; use a share between 0 and 1, or a count."
            )
        self.test_size = test_size
        self.n_repeats = check_count("n_repeats", n_repeats)
        self.stratify = check_stratify(stratify)
        self.random_state = check_random_state(random_state)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of repeats."""
        return self.n_repeats

    def _plan(self, layout: Layout, key: int) -> Plan:
        n_units = len(layout.units)
        # 0.07 * 100 is a little over 7 in floating point.
        share_as_count = math.ceil(float(self.test_size) * n_units * (1 - 1e-12))
        n_test = int(self.test_size) if self.test_size >= 1 else share_as_count
        if n_test >= n_units:
            raise ValueError(
                f"test_size={self.test_size} leaves none of the {n_units} {layout.unit_name} "
                "for training; use a smaller test_size."
            )
        return _Subsamples(self, layout, key, n_test)


class _Subsamples(Plan):
    def __init__(self, splitter: Holdout, layout: Layout, key: int, n_test: int) -> None:
        self._key, self._n_test = key, n_test
        self._universe, self._unit_of_row = layout.universe, layout.unit_of_row
        self._strata = layout.strata(splitter.stratify)
        self.test_size = int(np.sort(layout.units.sizes)[-n_test:].sum())  # At most.
        unit = "groups" if layout.is_grouped else "rows"
        name = describe_repeats(splitter.n_repeats, f"holdout of {n_test:,} {unit}")
        strata = layout.given_strata(splitter.stratify)
        self.design = Design("subsampling", splitter.n_repeats, 1, name, strata=strata)

    def block(self, start: int, stop: int) -> Block:
        rows = np.empty((stop - start) * self.test_size + 1, np.int64)
        offsets = np.zeros(stop - start + 1, np.int64)
        strata = self._strata
        _draw(
            self._key, start, self._n_test, strata.rows, strata.offsets,
            self._unit_of_row, rows, offsets,
        )  # fmt: skip
        return Block.of_tests(start, self._universe, RowSets(rows[: offsets[-1]], offsets))


@kernel
def _draw(
    key: int,
    first: int,
    n_test: int,
    by_stratum: Ints,
    stratum_offsets: Ints,
    unit_of_row: Ints,
    rows: OutInts,
    offsets: OutInts,
) -> None:
    """`rows` has one spare element, so that writing them needs no branch."""
    n_units = by_stratum.size
    order = np.empty(n_units, np.int64)
    tested_by = np.full(n_units, -1)
    n_written = 0
    for split in range(offsets.size - 1):
        stream = random_bits(key, first + split)
        for i in range(n_units):
            order[i] = by_stratum[i]
        # Systematic rounding: each quota is right on average, and they sum to n_test.
        phase = random_below(stream, n_units, n_units)
        for stratum in range(stratum_offsets.size - 1):
            start, stop = stratum_offsets[stratum], stratum_offsets[stratum + 1]
            quota = (stop * n_test + phase) // n_units - (start * n_test + phase) // n_units
            for i in range(start, start + quota):
                j = i + random_below(stream, i, stop - i)
                tested_by[order[j]] = split
                order[j] = order[i]
        for row in range(unit_of_row.size):
            rows[n_written] = row
            n_written += tested_by[unit_of_row[row]] == split
        offsets[split + 1] = n_written
