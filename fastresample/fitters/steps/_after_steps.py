"""Take a block through all candidates' steps, a few splits at a time, and to their learners."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastresample._core._rows import RowSets
from fastresample._core._types import Bools, Ints
from fastresample._core._warnings import warn_times
from fastresample.fitters._fast_path import NoFastPath
from fastresample.fitters.steps._learner import Answers, Learner
from fastresample.fitters.steps._settle import final_numbers
from fastresample.fitters.steps._splits import Setting, Splits
from fastresample.fitters.steps._tables import Numbers, Raw, Unsupported
from fastresample.splitters._block import Block

_NUMBERS_AT_ONCE = 1 << 20
_FIRST_ROWS = 1 << 12
"""Of the first splits, which show how many numbers the steps make of each."""


class AfterSteps:
    def __init__(self, learners: Sequence[Learner], setting: Setting) -> None:
        self._learners, self._setting = learners, setting
        key = "splits at once", *(each.steps.key for each in learners)
        self._step: dict[bool, int] = setting.task.readings.setdefault(key, {True: 0, False: 0})
        """How many splits fit the budget, with shared rows and apart. It changes no result."""

    def predict(
        self, block: Block, query: RowSets, answers: Sequence[Answers], keeps_warnings: bool
    ) -> None:
        """With `keeps_warnings`, a split on which a step would warn is left to the estimator."""
        splits = Splits.of(self._setting, block, query)
        has_real_steps = self._setting.has_real_steps
        pairs = list(zip(self._learners, answers, strict=True))
        apart = self._run(replace(splits, may_share=not has_real_steps), pairs, keeps_warnings)
        for pair, places in zip(pairs, apart, strict=True):
            if places.size:
                self._run(replace(splits.select(places), may_share=False), [pair], keeps_warnings)

    def _run(
        self, splits: Splits, pairs: Sequence[tuple[Learner, Answers]], keeps_warnings: bool
    ) -> list[Ints]:
        """By learner, the places of the splits that are to run again, apart."""
        apart: list[list[Ints]] = [[splits.places[:0]] for _ in pairs]
        start = 0
        while start < len(splits):
            step = self._step[splits.may_share] or 1 + _FIRST_ROWS // self._setting.task.n_rows
            stop = min(len(splits), start + (1 if self._setting.has_real_steps else step))
            part = replace(splits.select(np.arange(start, stop)), scratch={})
            table, most = Raw.of(part), 1
            try:
                for (learner, answers), own in zip(pairs, apart, strict=True):
                    own.append(part.places[_through(learner, table, answers, keeps_warnings)])
                    most = max(most, part.forget_if_large())
            finally:
                part.scratch.clear()  # Its tables refer to it, and would wait for the collector.
            self._step[splits.may_share], start = max(1, _NUMBERS_AT_ONCE * len(part) // most), stop
        return [np.concatenate(own) for own in apart]


def _through(learner: Learner, given: Raw, answers: Answers, keeps_warnings: bool) -> Bools:
    """Gives the splits that are set apart."""
    splits = given.splits
    is_apart, is_wanted = np.zeros(len(splits), bool), np.ones(len(splits), bool)
    try:
        table = learner.ready(final_numbers(learner.steps, learner.steps(given)))
    except (NoFastPath, Unsupported) as obstacle:
        why = "" if isinstance(obstacle, NoFastPath) else "a step is not compiled for it, as "
        answers.doubt(splits.places, f"{why}{obstacle}")
        return is_apart
    splits.scratch[learner] = table
    for note in table.notes:
        is_apart |= note.splits & (note.kind == "apart")
    for kind, text, noted in table.notes:
        if kind == "doubt" or (kind == "warning" and keeps_warnings):
            answers.doubt(splits.places[noted & ~is_apart], text.rstrip("."))
            is_wanted &= ~noted
    is_wanted &= ~is_apart
    learner.predict(table, is_wanted, answers)
    if table.splits.inverses:
        _invert(table, is_wanted, answers)
    for kind, text, noted in table.notes:
        places = splits.places[noted & is_wanted].tolist() if kind == "warning" else []
        if n_fits := sum(place not in own for own in answers.reasons for place in places):
            warn_times(text, UserWarning, n_fits)
    return is_apart


def _invert(table: Numbers, is_wanted: Bools, answers: Answers) -> None:
    """Take the predictions back to the scale of y."""
    splits = table.splits
    numbers = splits.query.set_numbers()
    for predictions, reasons in zip(answers.into, answers.reasons, strict=True):
        if "values" not in predictions or not numbers.size:
            continue
        values = predictions["values"][splits.entries]
        for inverse in reversed(splits.inverses):
            with np.errstate(all="ignore"):
                values = inverse(values)
        is_finite = np.isfinite(values).all(axis=1)
        is_good = is_wanted[numbers] & is_finite
        predictions["values"][splits.entries] = np.where(is_good[:, None], values, 0.0)
        for place in splits.places[numbers[is_wanted[numbers] & ~is_finite]].tolist():
            reasons.setdefault(place, "the inverse of the target's transform is not finite")
