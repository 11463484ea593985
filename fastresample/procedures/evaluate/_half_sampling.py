"""The further fits of ``inference="refit"``."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from fastresample import metrics
from fastresample._core._defined import defined_means
from fastresample._core._rng import derive_seed
from fastresample._core._task import Task
from fastresample._core._warnings import collect_warnings
from fastresample.engine._reducing import Tally
from fastresample.fitters._model import Model
from fastresample.metrics._counted import is_form_of
from fastresample.metrics._scorers import ModelScorer
from fastresample.metrics._timings import Timing, timed_columns
from fastresample.procedures._further_fits import lenient, wants_fits
from fastresample.procedures._own_score import is_own_sum
from fastresample.splitters._half_samples import FEWEST_UNITS, N_HALVINGS, HalfSamples, run_length
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design, Plan

Run = Callable[[Task, Plan, Sequence[Model], Tally], None]


def wants_halves(inference: str, design: Design, n_splits: int, task: Task) -> bool:
    if design.scheme not in ("kfold", "subsampling") or n_splits < 2:
        return False
    return wants_fits(inference, 4 * N_HALVINGS * run_length(design, _n_units(task)), n_splits)


def _n_units(task: Task) -> int:
    return int(task.groups.max()) + 1 if task.groups.size else task.n_rows


def _obstacle(tally: Tally, task: Task) -> str | None:
    if (n_units := _n_units(task)) < FEWEST_UNITS:
        return f"it needs {FEWEST_UNITS} {'groups' if task.groups.size else 'rows'}, not {n_units}"
    if tally.n_test_rows + tally.n_train_rows < 0.9 * tally.n_splits * task.n_rows:
        return "it needs splits that use all the rows"
    return None


def _tested_share(tally: Tally, task: Task) -> float:
    """Of the units, in the first split. More repeats must not change the halves of a checkpoint."""
    if "first splits" not in tally.sums:
        return tally.n_test_rows / (tally.n_test_rows + tally.n_train_rows)
    rows = tally.sums["first splits"][0].test[0]
    return float(np.unique(task.groups[rows] if task.groups.size else rows).size / _n_units(task))


def _test_size(tally: Tally) -> float:
    return tally.n_test_rows / tally.n_splits


def add_halves(
    tally: Tally, task: Task, design: Design, models: Sequence[Model], seed: int, run: Run
) -> None:
    """Or the reason why not. A fit that fails only costs its halving, and warnings are dropped."""
    if obstacle := _obstacle(tally, task):
        tally.sums["why no halves"] = f"Half-sampling is not possible: {obstacle}."
        return
    share = _tested_share(tally, task)
    plan = HalfSamples(Layout.of(task), design, share, derive_seed(seed, "half samples"))
    scoring = tally.scoring
    # A metric of sets depends on their size.
    is_whole = scoring.is_pooled and design.scheme == "kfold"
    n_pooled = plan.run_length if is_whole else 1 + plan.goes_in_pairs
    scorers = [each for each in scoring.metrics.values() if isinstance(each, ModelScorer)]
    if not all(isinstance(each, Timing) for each in scorers):
        n_pooled = 1
    scoring = replace(
        scoring, is_pooled=n_pooled > 1, splits_per_repeat=n_pooled, raise_errors=False,
        design=None, is_brief=True,
    )  # fmt: skip
    halves = Tally.of_scores(scoring, len(models))
    with collect_warnings():
        run(task, plan, lenient(models), halves)
    scores = halves.sides["test"].stream.all_kept()
    by_run = scores.reshape(N_HALVINGS, 2, 2, -1, *scores.shape[1:])
    # A sum over test sets of half the size is half as large.
    sizes = [
        1 + (is_whole or n_pooled < 1 + plan.goes_in_pairs) * is_form_of(metric, metrics.sse)
        for metric in scoring.metrics.values()
    ]
    means = defined_means(np.moveaxis(by_run, 3, -1)) * sizes
    for (model, each), (column, metric) in product(
        enumerate(models), enumerate(scoring.metrics.values())
    ):
        if is_own_sum(metric, each.candidates[0]):
            means[..., model, column] *= _test_size(tally) / _test_size(halves)
    for model, fault in halves.failures.first_faults.items():
        if 2 * np.isfinite(means[..., model, :]).all(axis=(1, 2)).sum(axis=0).min() < N_HALVINGS:
            tally.sums["why no halves"] = (
                f"Half-sampling is not possible: on half the rows, {tally.names[model]} fails "
                f"with {fault.error}: {fault.message[:300]}"
            )
    means[..., timed_columns(scoring.metrics)] = np.nan  # Half the rows take another time.
    tally.sums |= {("halves", model): means[..., model, :] for model in range(len(models))}
