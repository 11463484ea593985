"""Intervals and tests for a subgroup, whose scores are pooled over each repeat.

A subgroup has too few rows in a fold for the spread of the folds' scores to serve. Its rows, or
groups, are resampled instead, with their held-out predictions fixed.
"""

import math
from collections.abc import Sequence

import numpy as np

from fastresample._core._defined import defined_means
from fastresample._core._predictions import take
from fastresample._core._rng import derive_seed
from fastresample._core._types import Array, Ints
from fastresample.engine._batch import Batch
from fastresample.engine._reducing import Tally
from fastresample.inference._first_splits import scorer_of_counts
from fastresample.inference._methods import Use
from fastresample.inference._of_splits import Contrast, why_too_few
from fastresample.inference._resampled import ResampledInference
from fastresample.inference._variances import of_subgroup
from fastresample.splitters._bootstrap import Bootstrap, BootstrapPlan
from fastresample.splitters._layout import Layout
from fastresample.stats._corrected_t import StudentT
from fastresample.stats._record import NoValidMethod

_N_RESAMPLES, _TESTS_PER_ROW = 400, 5
_MOST_ENTRIES, _COUNTS_AT_ONCE = 1 << 16, 1 << 20


def resampled_scores(tally: Tally, batch: Batch, groups: Ints, n_rows: int, seed: int) -> Array:
    """Resamples × models × metrics, each a mean over the first repeats."""
    scoring, scores = tally.scoring, tally.sides["test"].stream.all_kept()
    repeats = batch.test.pooled(scoring.splits_per_repeat or len(batch))
    # Many rows vary little from repeat to repeat, so testing each once is enough for them.
    n_entries = max(n_rows, min(_TESTS_PER_ROW * n_rows, _MOST_ENTRIES))
    layout, scorers = Layout(n_rows, groups), {}
    for model, own in enumerate(batch.predictions):
        for column, metric in enumerate(scoring.metrics.values()):
            defined = np.flatnonzero(~np.isnan(scores[:, model, column]))
            used = defined[: repeats.sizes[defined].cumsum().searchsorted(n_entries) + 1]
            scorers[model, column] = [
                scorer_of_counts(
                    metric,
                    scoring.truth.of_rows(repeats[at]),
                    take(own, repeats.span(at)),
                    layout.unit_of_row[repeats[at]],
                )
                for at in used
            ]
    plan = BootstrapPlan(Bootstrap(_N_RESAMPLES), layout, derive_seed(seed, "subgroup"))
    found, step = np.full((_N_RESAMPLES, *scores.shape[1:]), np.nan), _COUNTS_AT_ONCE // n_rows + 1
    for start in range(0, _N_RESAMPLES, step):
        counts = plan.counts(start, min(start + step, _N_RESAMPLES))
        for cell, own_scorers in scorers.items():
            if own_scorers:
                by_repeat = np.transpose([score(counts) for score in own_scorers])
                found[start : start + step, *cell] = defined_means(by_repeat)
    return found


class SubgroupInference(ResampledInference):
    def _resolved(self, method: str, use: Use, column: int, models: Sequence[int]) -> str:
        stream, (name, _) = self._stream, self._metric(column)
        for model in models:
            if not stream.summary(model, column).n and self.tally.sides["test"].n_undefined(
                model, column
            ):
                raise NoValidMethod(
                    f"The subgroup is too small for {name}: {why_small(self.tally)}."
                )
        return super()._resolved(method, use, column, models)

    def _why_not(self, method: str, column: int) -> str | None:
        if reason := why_too_few(self.tally.scoring.truth, self.groups):
            return reason
        if method in ("corrected_t", "half_sampling", "5x2cv_t", "5x2cv_f"):
            return f"method={method!r} does not serve a subgroup; use method='auto'."
        if method == "adjusted_t" and "resampled" in self.tally.sums:
            return None
        return super()._why_not(method, column)

    def _student_t(self, method: str, what: Contrast) -> tuple[StudentT, int]:
        if method != "adjusted_t":
            return super()._student_t(method, what)
        first, *second = (self.tally.sums["resampled"][:, at, what.column] for at in what.models)
        with np.errstate(invalid="ignore"):
            values = first - sum(second)
        values = values[np.isfinite(values)]
        if 2 * values.size < _N_RESAMPLES:
            raise NoValidMethod(
                f"The subgroup is too small for {self._metric(what.column)[0]}: most resamples of "
                "its rows have no finite score."
            )
        stream, (a, b, column) = self._stream, what
        scores = stream.summary(a, column) if b is None else stream.difference(a, b, column)
        if not math.isfinite(scores.mean):
            raise NoValidMethod("The adjusted t needs finite scores on the same repeats.")
        spread = self.splits.spread(what, scores, is_by_split=False)
        is_kfold = self.design.scheme == "kfold"
        return of_subgroup(spread, float(values.var(ddof=1)), is_kfold), self.splits.n_units


def why_small(tally: Tally) -> str:
    truth = tally.scoring.truth
    n_rows = tally.sums["subgroup"]["rows"].size
    rows = f"{n_rows:,} row{'s' * (n_rows != 1)}"
    if not tally.n_test_rows:
        return f"no split tests its {rows}"
    if truth.is_classification and np.unique(truth.codes).size == 1:
        return f"it has {rows} of one class"
    return f"it has {rows}"
