"""All pairs of models in one table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from fastresample._core._checks import listing
from fastresample._core._frames import Backend, make_frame
from fastresample._core._stored import stored
from fastresample._core._table import Table, limits, number, percent
from fastresample.inference._records import Comparison
from fastresample.stats._holm import holm
from fastresample.storage._saving import Tabular

_FIELDS = ("difference", "low", "high", "statistic", "pvalue", "method", "n")


@stored("pairwise_comparisons")
@dataclass(frozen=True, repr=False)
class PairwiseComparisons(Tabular):
    """Every pair of models, compared. Only the p-values are adjusted, not the limits.

    Attributes
    ----------
    pairs : tuple of (str, str)
    comparisons : tuple of Comparison
        For each pair (a, b), a minus b.
    adjusted_pvalues : tuple of float
        By Holm's method, over all pairs.
    """

    pairs: tuple[tuple[str, str], ...]
    comparisons: tuple[Comparison, ...]
    adjusted_pvalues: tuple[float, ...]
    _metric: str

    def to_frame(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per pair."""
        columns: dict[str, Any] = {"a": [a for a, _ in self.pairs], "b": [b for _, b in self.pairs]}
        columns |= {name: [getattr(each, name) for each in self.comparisons] for name in _FIELDS}
        return make_frame({**columns, "adjusted_pvalue": list(self.adjusted_pvalues)}, backend)

    def _table(self) -> Table:
        first = self.comparisons[0]
        interval = f"{percent(first._confidence_level)} interval"
        parts = zip(self.pairs, self.comparisons, self.adjusted_pvalues, strict=True)
        rows = [
            [a, b, number(c.difference), limits(c.low, c.high), number(c.pvalue, 2), number(p, 2)]
            for (a, b), c, p in parts
        ]
        return Table(
            f"Comparisons of {self._metric}, a - b, by {first.method}",
            ["a", "b", "difference", interval, "p-value", "Holm"],
            rows,
            2,
            ["Holm: the p-value adjusted for all pairs. The intervals are not adjusted."],
        )


def compare_all_pairs(
    compare: Callable[..., Comparison],
    models: Sequence[str],
    metric: Any,
    method: str,
    confidence_level: float,
) -> PairwiseComparisons:
    if len(models) < 2:
        raise ValueError(f"There is only the model {listing(models)}; pass a dict of two or more.")
    pairs = tuple(combinations(models, 2))
    options = {"metric": metric, "method": method, "confidence_level": confidence_level}
    comparisons = tuple(compare(a, b, **options) for a, b in pairs)
    adjusted = tuple(holm([each.pvalue for each in comparisons]).tolist())
    name = comparisons[0]._subject.removesuffix(f": {models[0]} - {models[1]}")
    return PairwiseComparisons(pairs, comparisons, adjusted, name)
