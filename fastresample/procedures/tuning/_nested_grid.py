"""A grid search on each outer training set, through paths that are prepared once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Ints
from fastresample.engine._resampling import ScoreSplits, block_size, blocks_of
from fastresample.fitters._choice import with_candidates
from fastresample.fitters._estimators import offered_outputs
from fastresample.fitters._fast import FastFitter
from fastresample.fitters._inner_splits import Choice, plain_params
from fastresample.fitters._reasons import summed
from fastresample.procedures.tuning import _candidates
from fastresample.procedures.tuning._grid import drawn_grid
from fastresample.procedures.tuning._nested import (
    INNER_FAILURE,
    NO_INNER_SPLITS,
    Chooser,
    Chosen,
    Inner,
    NestedModel,
)
from fastresample.procedures.tuning._selection import (
    Criterion,
    select,
)
from fastresample.procedures.tuning._sparing import Sparing
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Plan

_PREPARED_WINNERS = 16


@dataclass(kw_only=True)
class NestedGrid(NestedModel):
    criterion: Criterion
    choices: Sequence[Choice]
    simplest_first: Ints | None = None

    def chooser(self, task: Task) -> Chooser:
        return _GridChooser(self, task)


@dataclass(kw_only=True)
class NestedDraws(NestedGrid):
    """An unseeded `RandomizedSearchCV`, which has other candidates in each outer split."""

    def chooser(self, task: Task) -> Chooser:
        return partial(self._choose, task)

    def _choose(self, task: Task, inner: Inner) -> Chosen | str:
        try:
            grid = drawn_grid(self.candidates[0], inner.seed)
        except (TypeError, ValueError):
            return INNER_FAILURE
        needed = self.inner.request.outputs | self.request.outputs
        for candidate in grid.candidates:
            if not needed <= offered_outputs(candidate, task.truth.is_classification):
                return "its candidates differ in what they can predict"
        drawn = replace(
            self,
            inner=with_candidates(self.inner, grid.candidates, task),
            choices=[plain_params(setting) for setting in grid.settings],
        )
        return _GridChooser(drawn, task)(inner)


class _GridChooser:
    def __init__(self, model: NestedGrid, task: Task) -> None:
        self._model, self._task = model, task
        self._fitter = model.inner.fitter(task)
        self._rough_fitter = None
        if isinstance(self._fitter, FastFitter) and model.inner.reports_drift:
            self._rough_fitter = self._fitter.with_drift()
        self._truth = model.criterion.truth_of(task)
        self._final_fitter = lru_cache(_PREPARED_WINNERS)(partial(model.final_fitter, task=task))

    def __call__(self, inner: Inner) -> Chosen | str:
        model, task = self._model, self._task
        assert inner.plan is not None
        scoring = model.criterion.scoring(self._truth, inner.plan.design)
        is_one_se = model.simplest_first is not None
        tally = _candidates.empty_tally(scoring, len(model.choices), keep_predictions=is_one_se)
        fitter = self._fitter
        can_spare = model.engine.kind == "equivalent" and not (is_one_se or scoring.is_pooled)
        if can_spare and isinstance(fitter, FastFitter):
            fitter = Sparing(fitter, self._rough_fitter, scoring, inner.plan.design.n_splits)
        work = ScoreSplits.for_tally(tally)
        for block in self._blocks(inner, inner.plan):
            if block is None:
                return NO_INNER_SPLITS
            if model.is_foreign and self._lacks_a_class(block):
                return "an inner split lacks a class"
            tally.add([work(block, [fitter])])
        tally.finish()
        if tally.failures.first_faults:
            return INNER_FAILURE
        # What scikit-learn makes of an undefined score depends on the metric.
        is_undefined = np.isnan(_candidates.scores_of(tally))
        if is_undefined.any() if model.is_foreign else is_undefined.all():
            return "an inner score is undefined"
        _candidates.warn_of_gaps(tally, (), "")
        units = np.zeros(task.n_rows, np.int64)  # Numbered as the search itself would.
        units[inner.train] = Layout.of(inner.task).unit_of_row
        winner = select(
            tally,
            units,
            inner.train.size,
            model.simplest_first,
            inner.seed,
            is_foreign=model.is_foreign,
        ).winner
        return Chosen(
            model.choices[winner], self._final_fitter(winner), summed(*tally.reasons.values())
        )

    def _blocks(self, inner: Inner, plan: Plan) -> Iterator[Block | None]:
        """The inner splits as rows of the outer task; None if they cannot be drawn."""
        try:
            for block in blocks_of(plan, block_size(inner.task, plan, [self._model.inner], False)):
                if inner.splits_copies:  # Then a training set is not all that its test set lacks.
                    block = Block.of_pairs(block.first, block.universe, block.train, block.test)
                yield block.within(inner.train)
        except ValueError:
            yield None

    def _lacks_a_class(self, block: Block) -> bool:
        """scikit-learn cannot score such a split by probabilities, though our metrics can."""
        needs = self._model.criterion.metric.needs
        return needs in ("scores", "probabilities") and not (
            self._has_all_classes(block.test) and self._has_all_classes(block.train)
        )

    def _has_all_classes(self, sets: RowSets) -> bool:
        n_classes = self._truth.classes.size
        cells = sets.set_numbers() * n_classes + self._truth.codes[sets.rows]
        return bool(np.bincount(cells, minlength=len(sets) * n_classes).all())
