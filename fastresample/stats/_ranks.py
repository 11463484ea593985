"""Rank tests for several models on several data sets, after Demšar (2006)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import scipy.stats

from fastresample._core._checks import check_choice, check_confidence_level, listing
from fastresample._core._frames import Backend, make_frame
from fastresample._core._stored import stored
from fastresample._core._table import Printed, Table, number, percent
from fastresample._core._types import Floats, Floats2
from fastresample.stats._holm import holm

_ROUNDING = 1e-12
"""Scores that agree to this share of their size are tied."""
_FEWEST_FOR_NORMAL = 10


class Named(NamedTuple):
    """Scores by data set and model, with NaN for a missing one."""

    values: Floats2
    datasets: tuple[Any, ...]
    models: tuple[Any, ...]


@dataclass(frozen=True, repr=False)
class FriedmanTest(Printed):
    """Whether any of the models ranks differently from the others.

    Attributes
    ----------
    statistic, pvalue : float
        Friedman's chi-squared, corrected for ties as in SciPy and R.
    uncorrected_statistic : float
        Without that correction, as Demšar has it.
    iman_davenport, iman_davenport_pvalue : float
        The less conservative F form of the uncorrected statistic. It is infinite if all data
        sets agree on the order. Neither p-value is less than the chance of such agreement.
    critical_difference : float
        Nemenyi's: two mean ranks this far apart differ at `confidence_level`.
    confidence_level : float
    mean_ranks : dict
        By model; 1 is best.
    n_datasets : int
        How many were used.
    left_out : tuple
        The data sets that lack a score: their names, or else their positions.
    """

    statistic: float
    pvalue: float
    uncorrected_statistic: float
    iman_davenport: float
    iman_davenport_pvalue: float
    critical_difference: float
    confidence_level: float
    mean_ranks: dict[Any, float]
    n_datasets: int
    left_out: tuple[Any, ...]

    def to_frame(self, backend: Backend = None) -> Any:
        """A pandas or polars frame: each model's mean rank, beside the test's numbers."""
        ranks = {"model": list(self.mean_ranks), "mean_rank": list(self.mean_ranks.values())}
        shared = {name: [value] * len(self.mean_ranks) for name, value in self._scalars().items()}
        return make_frame(ranks | shared, backend)

    def _notes(self) -> list[str]:
        f_form = (
            f"Iman-Davenport: F {number(self.iman_davenport, 3)}, p"
            if math.isfinite(self.iman_davenport)
            else "All agree on the order, which has p"
        )
        notes = [
            f"Friedman on {self.n_datasets} data sets: chi² {number(self.statistic, 3)}, "
            f"p {number(self.pvalue, 2)}. {f_form} {number(self.iman_davenport_pvalue, 2)}.",
            f"Nemenyi: mean ranks {number(self.critical_difference, 3)} apart differ at "
            f"{percent(self.confidence_level)} confidence.",
        ]
        least = _least_pvalue(self.n_datasets, len(self.mean_ranks))
        if least > 1 - self.confidence_level:
            notes[1] = f"So few data sets can give no p under {number(least, 2)}; add more."
        if self.left_out:
            notes.append(f"Left out for a missing score: {listing(self.left_out, 20)}.")
        return notes

    def _table(self) -> Table:
        rows = [[str(name), number(rank, 3)] for name, rank in self.mean_ranks.items()]
        return Table("Rank test", ["model", "mean rank"], rows, 1, self._notes())


@stored("wilcoxon_test")
class WilcoxonTest(NamedTuple):
    """Wilcoxon's signed-rank test of model `a` against model `b`.

    Attributes
    ----------
    a, b
        The models' names, or else their positions.
    wins, ties, losses : int
        The data sets on which `a` is better, equal and worse.
    statistic : float
        The sum of the ranks of the wins.
    pvalue, adjusted_pvalue : float
        Two-sided; alone, and with Holm's correction over all pairs.
    left_out : tuple
        The data sets on which either lacks a score.
    """

    a: Any
    b: Any
    wins: int
    ties: int
    losses: int
    statistic: float
    pvalue: float
    adjusted_pvalue: float
    left_out: tuple[Any, ...]


def friedman(
    table: Any, *, better: Literal["higher", "lower"], confidence_level: float = 0.95
) -> FriedmanTest:
    """Mean ranks, Friedman's and Iman and Davenport's tests, and Nemenyi's critical difference.

    Parameters
    ----------
    table : array, frame, or dict of columns
        A row per data set and a column per model. The data sets are named by a pandas index or
        one text column. Those with a NaN are left out, and named in the result.
    better : {"higher", "lower"}
        Which scores get rank 1.
    confidence_level : float
        Of the critical difference.

    Returns
    -------
    FriedmanTest

    Examples
    --------
    >>> errors = {"a": [0.1, 0.2, 0.1, 0.3], "b": [0.2, 0.3, 0.4, 0.2], "c": [0.3, 0.4, 0.5, 0.6]}
    >>> test = friedman(errors, better="lower")
    >>> test.mean_ranks, round(test.pvalue, 3)
    ({'a': 1.25, 'b': 1.75, 'c': 3.0}, 0.039)
    """
    level, named = check_confidence_level(confidence_level), _read(table)
    ranks, left_out = complete_ranks(named, better)
    n, k = ranks.shape
    if n < 2:
        lacking = f" ({listing(left_out)} lack some)" if left_out else ""
        raise ValueError(f"table has {n} data sets with all scores{lacking}; give at least 2.")
    # Midranks are multiples of a half, so these sums are exact and so are the tests for zero.
    centred = ranks - (k + 1) / 2
    between, within = float((centred.sum(axis=0) ** 2).sum()), float((centred**2).sum())
    at_agreement = n * n * k * (k * k - 1) / 12
    statistic = (k - 1) * between / within if within else 0.0
    f = (n - 1) * between / (at_agreement - between) if between < at_agreement else math.inf
    least = _least_pvalue(n, k)
    q = float(scipy.stats.studentized_range.ppf(level, k, np.inf))
    return FriedmanTest(
        statistic,
        max(float(scipy.stats.chi2.sf(statistic, k - 1)), least),
        n * (k - 1) * between / at_agreement,
        f,
        max(float(scipy.stats.f.sf(f, k - 1, (k - 1) * (n - 1))), least),
        q * math.sqrt(k * (k + 1) / (12 * n)),
        level,
        dict(zip(named.models, ranks.mean(axis=0).tolist(), strict=True)),
        n,
        left_out,
    )


def _least_pvalue(n_datasets: int, n_models: int) -> float:
    """The chance that all data sets agree on the order, if no model is better."""
    return math.exp((1 - n_datasets) * math.lgamma(n_models + 1))


def pairwise_wilcoxon(
    table: Any, *, better: Literal["higher", "lower"]
) -> dict[tuple[Any, Any], WilcoxonTest]:
    """Wilcoxon's signed-rank test for each pair of models, with Holm's correction.

    Zero differences are dropped. The p-value is exact for up to 50 data sets; with ties or
    zeros, for up to 13, or fewer than 10 differences. Otherwise it is the normal
    approximation, corrected for ties and not for continuity.

    Parameters
    ----------
    table : array, frame, or dict of columns
        As in `friedman`. A pair uses the data sets on which both have a score. Differences
        are ranked across data sets, so the scores should share a scale.
    better : {"higher", "lower"}

    Returns
    -------
    dict of WilcoxonTest
        By pair ``(a, b)``, in the order of the columns.

    Examples
    --------
    >>> errors = {"a": [1, 2, 3, 4, 5, 6], "b": [2, 4, 6, 8, 10, 12]}
    >>> test = pairwise_wilcoxon(errors, better="lower")["a", "b"]
    >>> test.wins, test.pvalue
    (6, 0.03125)
    """
    named = _read(table)
    losses = _as_losses(named.values, better)
    tests = [_signed_rank(named, losses, *pair) for pair in combinations(range(losses.shape[1]), 2)]
    adjusted = holm([test.pvalue for test in tests]).tolist()
    return {
        (test.a, test.b): test._replace(adjusted_pvalue=pvalue)
        for test, pvalue in zip(tests, adjusted, strict=True)
    }


def complete_ranks(named: Named, better: Any) -> tuple[Floats2, tuple[Any, ...]]:
    """The ranks within each data set that has all scores, and the names of the others."""
    losses = _as_losses(named.values, better)
    is_lacking = np.isnan(losses).any(axis=1)
    ranks = [_midranks(row, np.abs(row)) for row in losses[~is_lacking]]
    left_out = tuple(named.datasets[row] for row in np.flatnonzero(is_lacking))
    return np.reshape(ranks, (len(ranks), losses.shape[1])), left_out


def _signed_rank(named: Named, losses: Floats2, a: int, b: int) -> WilcoxonTest:
    is_lacking = np.isnan(losses[:, [a, b]]).any(axis=1)
    first, second = losses[~is_lacking, a], losses[~is_lacking, b]
    sizes = np.maximum(np.abs(first), np.abs(second))
    differs = ~_are_tied(first, second, sizes)
    gains = second[differs] - first[differs]
    # SciPy gets ranks, so that rounding in the differences cannot break their ties.
    signed = np.sign(gains) * _midranks(np.abs(gains), sizes[differs])
    n_ties, wins = first.size - gains.size, int((gains > 0).sum())
    pvalue = 1.0 if first.size else math.nan
    if gains.size:
        zeros = np.zeros(n_ties if gains.size >= _FEWEST_FOR_NORMAL else 0)
        pvalue = float(scipy.stats.wilcoxon(np.r_[signed, zeros]).pvalue)
    return WilcoxonTest(
        named.models[a], named.models[b], wins, n_ties, gains.size - wins,
        float(signed[signed > 0].sum()), pvalue, math.nan,
        tuple(named.datasets[row] for row in np.flatnonzero(is_lacking)),
    )  # fmt: skip


def _are_tied(first: Floats, second: Floats, sizes: Floats) -> Any:
    with np.errstate(invalid="ignore"):
        gaps = np.abs(first - second)
    return (first == second) | ((gaps <= _ROUNDING * sizes) & np.isfinite(gaps))


def _midranks(values: Floats, sizes: Floats) -> Floats:
    """`sizes` are those of the numbers that each value was computed from."""
    order = values.argsort()
    ascending, sizes = values[order], sizes[order]
    is_step = ~_are_tied(ascending[:-1], ascending[1:], np.maximum(sizes[:-1], sizes[1:]))
    levels = np.zeros(values.size)
    levels[order[1:]] = is_step.cumsum()
    return np.asarray(scipy.stats.rankdata(levels), float)


def _as_losses(values: Floats2, better: Any) -> Floats2:
    check_choice("better", better, ("higher", "lower"))
    return values if better == "lower" else -values


def _read(table: Any) -> Named:
    datasets, models = getattr(table, "datasets", None), getattr(table, "models", None)
    values: Any = table.values if isinstance(table, Named) else table
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        datasets, models = nw.maybe_get_index(frame), list(frame.columns)
        labels = [
            name for name, kind in frame.schema.items() if kind in (nw.String, nw.Categorical)
        ]
        if len(labels) == 1:
            datasets = frame.get_column(labels[0]).to_list()
            models.remove(labels[0])
        values = {name: frame.get_column(name).to_numpy() for name in models}
    is_by_column = isinstance(values, Mapping)
    if is_by_column:
        models, values = list(values), list(values.values())
    try:
        array: Floats2 = np.ma.filled(np.ma.asarray(values, float), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "table is not a table of numbers; give a row per data set and a column per model, "
            "with NaN for a missing score."
        ) from error
    array = array.T if is_by_column else array
    if array.ndim != 2 or array.shape[0] < 1 or array.shape[1] < 2:
        raise ValueError(
            f"table has shape {array.shape}; give a row per data set, and a column for each of "
            "at least 2 models."
        )
    return Named(
        array,
        tuple(range(array.shape[0]) if datasets is None else datasets),
        tuple(range(array.shape[1]) if models is None else models),
    )
