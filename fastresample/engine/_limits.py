"""Stated limits, far above real use, so that a slip of the finger fails at once."""

import math
from collections.abc import Sequence

from fastresample._core._predictions import output_shape
from fastresample._core._task import Task
from fastresample._core._truth import Truth
from fastresample.engine._scorer import Scoring
from fastresample.fitters._model import Model
from fastresample.splitters._plan import Plan

MAX_UNITS = 10**10
MAX_KEPT_BYTES = 16 * 2**30
_LEAST_BYTES_PER_MODEL = 2048


def check_n_units(n_units: int | None, unit: str) -> None:
    if n_units is not None and n_units > MAX_UNITS:
        raise ValueError(
            f"The run has {n_units:,} {unit}s, over the limit of {MAX_UNITS:,}; ask for fewer."
        )


def check_kept(
    keep: str, task: Task, plan: Plan, models: Sequence[Model], scoring: Scoring, train_scores: bool
) -> None:
    """Refuse a `keep` level whose results would not fit, and name the highest that would."""
    n_splits = plan.design.n_splits or 0
    scores_per_split = float(len(models) * len(scoring.metrics) * (1 + train_scores))
    if scoring.is_pooled:
        scores_per_split /= scoring.splits_per_repeat or 1
    shapes = (output_shape(output, task.truth) for model in models for output in model.outputs)
    per_split = {"summary": 0.0, "scores": 8 * scores_per_split}
    per_row = 8 * (1 + sum(map(math.prod, shapes)))
    per_split["predictions"] = per_split["scores"] + plan.test_size * per_row
    per_split["models"] = per_split["predictions"] + len(models) * _LEAST_BYTES_PER_MODEL
    _check_bytes(keep, per_split, n_splits, "splits")


def check_kept_numbers(keep: str, n_simulations: int, numbers_each: int) -> None:
    check_n_units(n_simulations, "simulation")
    _check_bytes(keep, {"summary": 0, "scores": 8 * numbers_each}, n_simulations, "simulations")


def check_kept_samples(n_samples: int | None, truth: Truth, n_rows: int, n_models: int) -> None:
    """Of bootstrap validation, which predicts all rows with each sample."""
    width = truth.classes.size + 2 if truth.is_classification else truth.values.shape[1]
    per_sample = {"scores": 0.0, "predictions": n_rows * (8.0 * width * n_models + 1)}
    _check_bytes("predictions", per_sample, n_samples or 0, f"samples of {n_rows:,} rows")


def check_candidate_scores(n_splits: int | None, scores_per_split: int) -> None:
    """Searches and curves keep every score."""
    size = 8 * (n_splits or 0) * scores_per_split
    if size > MAX_KEPT_BYTES:
        raise ValueError(
            f"The candidates' scores on {n_splits:,} splits would take {size / 2**30:,.0f} GiB, "
            f"over the limit of {MAX_KEPT_BYTES // 2**30} GiB; use fewer repeats or candidates."
        )


def check_permutations(n_permutations: int, n_splits: int | None, scores_each: int) -> None:
    check_n_units(n_permutations * (n_splits or 1), "split")
    if (size := 8 * n_permutations * scores_each) > MAX_KEPT_BYTES:
        raise ValueError(
            f"The scores of n_permutations={n_permutations:,} would take {size / 2**30:,.0f} GiB, "
            f"over the limit of {MAX_KEPT_BYTES // 2**30} GiB; ask for fewer."
        )


def _check_bytes(keep: str, per_split: dict[str, float], n_splits: int, units: str) -> None:
    if per_split[keep] * n_splits > MAX_KEPT_BYTES:
        fitting = [level for level, size in per_split.items() if size * n_splits <= MAX_KEPT_BYTES]
        raise ValueError(
            f"keep={keep!r} would hold about {per_split[keep] * n_splits / 2**30:,.0f} GiB for "
            f"{n_splits:,} {units}, over the limit of {MAX_KEPT_BYTES // 2**30} GiB; "
            f"keep={fitting[-1]!r} would fit."
        )
