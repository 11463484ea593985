"""The work and the sums of bootstrap validation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth
from fastresample._core._types import Floats
from fastresample.engine._batch import Scores
from fastresample.engine._outcome import Outcome
from fastresample.engine._reducing import Tally
from fastresample.engine._scorer import Scoring, row_losses
from fastresample.fitters._protocol import Fault, Fitted, Fitter
from fastresample.fitters._reasons import add_by_model
from fastresample.metrics._metric import Metric
from fastresample.metrics._no_information import no_information
from fastresample.metrics._row_losses import has_row_losses
from fastresample.metrics._scorers import ModelScorer
from fastresample.procedures.bootstrap._kept import kept_parts
from fastresample.reducers._choices import ChoiceLog
from fastresample.reducers._row_means import RowMeans
from fastresample.splitters._block import Block
from fastresample.splitters._resamples import check_drawn_with_replacement
from fastresample.stats._point632 import point632, point632_plus

METHODS = ("apparent", "oob", "loo_bootstrap", ".632", ".632+", "optimism")
MOST_SCORES_KEPT = 10_000
"""The samples whose own scores the shifted interval reads. More would hardly move its limits."""


@dataclass(frozen=True)
class BootstrapWork:
    scoring: Scoring
    predicts_train: bool = True
    """Without it there is no optimism, and only out-of-bag rows are predicted."""
    keep: str = "summary"

    def empty_tally(self, names: list[str]) -> Tally:
        tally = Tally.empty(names, self.scoring, "summary", ("oob", "optimism"))
        return replace(tally, choices=[ChoiceLog([]) for _ in names])

    def finish(self, tally: Tally) -> None:
        tally.finish()
        for key, parts in tally.sums.items():
            if isinstance(parts, list):
                tally.sums[key] = np.concatenate(parts)
        # A checkpoint of an earlier release, or of keep="summary", lacks those of its samples.
        n_wanted = min(tally.n_splits, MOST_SCORES_KEPT)
        if self.keep == "summary" or len(tally.sums.get("own scores", ())) < n_wanted:
            tally.sums.pop("own scores", None)

    def __call__(self, block: Block, fitters: Sequence[Fitter]) -> Outcome:
        check_drawn_with_replacement(block)
        whole = Block.whole(block.universe)
        whole_fits = [_fit_on_all_rows(whole, fitter) for fitter in fitters if block.first == 0]
        queries = [block.test]
        if self.predicts_train:
            queries += [block.train, RowSets.tiled(block.universe, len(block))]
        fits = [predict_sets(self.scoring, fitter, block, queries, True) for fitter in fitters]
        outcome = Outcome.of(block, fits)
        out_of_bag, *others = (
            self.scoring.score_query(sets, fits, query, block.first, outcome)
            for query, sets in enumerate(queries)
        )
        outcome.scores["oob"] = out_of_bag
        if self.predicts_train:
            on_sample, on_data = others
            with np.errstate(invalid="ignore"):
                gaps = on_sample.values - on_data.values
            outcome.scores["optimism"] = Scores(gaps, on_sample.is_error | on_data.is_error)
            if self.keep != "summary" and (n_wanted := MOST_SCORES_KEPT - block.first) > 0:
                both = np.stack([on_sample.values, gaps], axis=-1)
                outcome.parts["own scores"] = [both[:n_wanted]]
        if self.keep == "predictions":
            outcome.parts |= kept_parts(self.scoring.truth, block, fits, whole_fits)
        by_cell = out_of_bag.values.reshape(len(block), -1).T
        for cell, (fit, metric) in enumerate(product(fits, self.scoring.metrics.values())):
            outcome.parts["rows", cell] = means = RowMeans.empty(block.universe.size)
            losses = held_out_losses(
                metric, self.scoring.truth, block.test, fit.predictions[0], by_cell[cell]
            )
            means.update(block.test.rows, losses)
        if whole_fits:
            self._score_all_rows(whole, whole_fits, outcome)
        return outcome

    def _score_all_rows(self, whole: Block, fits: list[Fitted], outcome: Outcome) -> None:
        own = Outcome.of(whole, fits)
        scores = self.scoring.score_query(RowSets.single(whole.universe), fits, 0, -1, own)
        chance = np.full_like(scores.values[0], np.nan)
        for model, fit in enumerate(fits):
            for column, (name, metric) in enumerate(self.scoring.metrics.items()):
                if why_no_point632_plus(metric) or scores.is_error[0, model, column]:
                    continue
                try:
                    value = no_information(metric, self.scoring.truth, fit.predictions[0])
                except Exception as error:
                    if metric._is_compiled or self.scoring.raise_errors:
                        raise
                    own.faults.append((model, Fault.of(-1, name, error)))
                else:
                    chance[model, column] = value
        outcome.faults += own.faults
        add_by_model(outcome.reasons, own.reasons)
        outcome.parts |= {"apparent": scores.values[0], "no_information": chance}


def _fit_on_all_rows(whole: Block, fitter: Fitter) -> Fitted:
    fit = fitter.predict(whole, [RowSets.single(whole.universe)])[0]
    if fit.failed[0]:
        error = fit.faults[-1].exception
        assert error is not None
        error.add_note("The fit on all rows failed, and bootstrap validation starts from it.")
        raise error
    return fit


def why_no_point632_plus(metric: Metric) -> str | None:
    if isinstance(metric, ModelScorer):
        return "it scores a fitted model, which gives no no-information rate"
    return "neither higher nor lower is better" if metric.better is None else None


def predict_sets(
    scoring: Scoring, fitter: Fitter, block: Block, queries: list[RowSets], has_all_rows: bool
) -> Fitted:
    """Predictions of all rows hold those of every query, but a scorer needs each.

    `has_all_rows` says that the last query is all rows, for every split.
    """
    needs_each = any(isinstance(each, ModelScorer) for each in scoring.metrics.values())
    if len(queries) == 1 or needs_each:
        return fitter.predict(block, queries)[0]
    all_rows = queries[-1] if has_all_rows else RowSets.tiled(block.universe, len(block))
    fit = fitter.predict(block, [all_rows])[0]
    (whole,), fit.predictions = fit.predictions, []
    for sets in queries:
        if sets is all_rows:
            fit.predictions.append(whole)
        else:
            entries = sets.set_numbers() * block.universe.size + sets.rows
            fit.predictions.append({key: own.take(entries, axis=0) for key, own in whole.items()})
    return fit


def held_out_losses(
    metric: Metric, truth: Truth, sets: RowSets, predicted: Predictions, scores: Floats
) -> Floats:
    """Where a metric has no row losses, each row takes the score of its set."""
    if has_row_losses(metric, truth):
        return row_losses(metric, truth, sets, predicted, ~np.isnan(scores))
    return np.repeat(scores, sets.sizes)


def estimates(tally: Tally, cell: int) -> dict[str, float]:
    """By method, with the no-information rate. A *cell* is a model and a metric, by model first."""
    truth, (model, column) = tally.scoring.truth, divmod(cell, len(tally.scoring.metrics))
    metric = list(tally.scoring.metrics.values())[column]
    apparent, chance = (float(tally.sums[key].flat[cell]) for key in ("apparent", "no_information"))
    held_out = tally.sums["rows", cell].value(truth.weights)
    out_of_bag, optimism = (
        tally.sides[on].stream.summary(model, column).mean for on in ("oob", "optimism")
    )
    values = combined(metric, truth, apparent, out_of_bag, held_out, optimism, chance)
    return {**dict(zip(METHODS, values, strict=True)), "no_information": chance}


def combined(
    metric: Metric,
    truth: Truth,
    apparent: float,
    out_of_bag: float,
    held_out: float,
    optimism: float,
    chance: float,
) -> tuple[float, ...]:
    """In the order of `METHODS`. `held_out` is the mean over rows of `held_out_losses`."""
    power = 1
    if has_row_losses(metric, truth):
        held_out = float(metric._score_of_mean(held_out))
        power = 2 if metric._from_mean is np.sqrt else 1  # RMSE goes through MSE.
    sign = -1 if metric.better == "higher" else 1
    losses = [(sign * score) ** power for score in (apparent, held_out, chance)]
    blends = point632(*losses[:2]), point632_plus(*losses)
    plain, plus = (sign * (math.sqrt(loss) if power == 2 else loss) for loss in blends)
    return apparent, out_of_bag, held_out, plain, plus, apparent - optimism
