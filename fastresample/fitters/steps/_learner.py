"""A path behind the steps. It reads their table if it can, and else is given the numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from fastresample._core._predictions import Predictions, take
from fastresample._core._rng import derive_seed
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._threads import ONE_BLAS_THREAD
from fastresample._core._truth import of_rows
from fastresample._core._types import NO_FLOATS, Array, Bools, Floats, Floats2, Ints
from fastresample.fitters._fast_path import FastPath, NoFastPath, Recipe
from fastresample.fitters._verdicts import Verdicts, fallbacks
from fastresample.fitters.steps._last_digits import (
    ON_A_THRESHOLD,
    brackets,
    midway_moves,
    sides_score_alike,
)
from fastresample.fitters.steps._rescale import Standardise
from fastresample.fitters.steps._settle import all_rows, final_numbers, real_steps
from fastresample.fitters.steps._splits import Setting, Splits
from fastresample.fitters.steps._step import has_gaps
from fastresample.fitters.steps._tables import Numbers, Unsupported
from fastresample.fitters.steps._writing import can_be_dense, hash_query, write_rows, written_out
from fastresample.splitters._block import Block

_CELLS_AT_ONCE = 1 << 19


class Answers:
    """A family's predictions on a block, and by recipe the reason for each split in doubt."""

    def __init__(self, into: Sequence[Predictions], are_ranked: bool) -> None:
        self.into, self.are_ranked = into, are_ranked
        self.reasons: list[dict[int, str]] = [{} for _ in into]

    def doubt(self, places: Ints, reason: str) -> None:
        for own in self.reasons:
            for place in places.tolist():
                own.setdefault(place, reason)

    def blank(self, splits: Splits) -> list[Predictions]:
        return [take(own, splits.entries) for own in self.into]


class Learner:
    def __init__(self, path: type[FastPath], recipes: Sequence[Recipe], setting: Setting) -> None:
        steps = recipes[0].steps
        assert steps is not None
        self.steps, self._path, self._recipes, self._setting = steps, path, recipes, setting
        self._seed = derive_seed(setting.seed, "fast")

    def ready(self, table: Numbers) -> Numbers:
        """With the doubts that the learner's own demands raise."""
        recipe, name = self._recipes[0], self._recipes[0].estimator_type.__name__
        if not self._path.takes_gaps(recipe):
            reason = f"missing values reach {name}; put an imputer before it"
            table = table.doubting(reason, has_gaps(table))
        if recipe.scaler.centres:
            table = table.doubting("StandardScaler is to centre a sparse matrix", table.is_sparse)
        if table.is_sparse.any() and self._path.exactness(recipe) == "exact":
            is_other = self._path.exactness(replace(recipe, is_sparse=True)) != "exact"
            reason = f"the steps give a sparse matrix, for which {name} has another solver"
            table = table.doubting(reason, table.is_sparse & is_other)
        if (table.dtype == np.float32) != recipe.is_single or table.is_rounded > recipe.is_rounded:
            table = table.doubting("the steps give another precision", table.n_kept >= 0)
        table = table.doubting("there are too few training rows", table.splits.n_train < 2)
        return table.doubting("the steps keep no column", table.n_kept == 0)

    def obstacle(self, table: Numbers) -> str | None:
        """For one split, such as that of all rows."""
        table = self.ready(table)
        for note in table.notes:
            if note.kind == "doubt":
                return note.text
        try:
            if not self._reads(table):
                rows = table.splits.block.train
                self._task_of(table.splits, rows.rows, self._written(table, rows), table)
        except NoFastPath as obstacle:
            return str(obstacle)
        return None

    def predict(self, table: Numbers, wanted: Bools, answers: Answers) -> None:
        """Of the `wanted` splits, none of which is in doubt."""
        if (is_usual := self._are_usual(table) & wanted).any():
            self._on_usual_rows(table.splits, is_usual, answers)
        traits = table.is_sparse, table.n_kept, table.splits.n_train < table.n_kept
        for numbers in _alike(wanted & ~is_usual, *traits):
            own = table.select(numbers)
            try:
                if not self._reads(own):
                    self._on_own_rows(own, answers)
                elif (scaled := self._scaled(table, numbers, answers)) is not None:
                    self._on_table(scaled, answers)
            except (NoFastPath, Unsupported) as obstacle:
                answers.doubt(own.splits.places, str(obstacle))

    def _scaled(self, table: Numbers, numbers: Ints, answers: Answers) -> Numbers | None:
        """Those of these splits that a last `StandardScaler` does not doubt, after it."""
        if not (scaler := self._recipes[0].scaler):
            return table.select(numbers)
        scaled = Standardise.of(scaler)(table)
        assert isinstance(scaled, Numbers)
        for note in scaled.notes[len(table.notes) :]:
            answers.doubt(table.splits.places[numbers[note.splits[numbers]]], note.text)
            numbers = numbers[~note.splits[numbers]]
        return scaled.select(numbers) if numbers.size else None

    def _recipes_for(self, table: Numbers) -> list[Recipe]:
        is_sparse = bool(table.is_sparse[0])
        return [
            own if own.is_sparse == is_sparse else replace(own, is_sparse=is_sparse)
            for own in self._recipes
        ]

    def _reads(self, table: Numbers) -> bool:
        recipe = self._recipes_for(table)[0]
        return self._path.takes_table(recipe, table)

    def _on_table(self, table: Numbers, answers: Answers) -> None:
        if table.is_mostly_dropped:
            table = written_out(table, int(table.n_kept[0]))
        elif not table.splits.is_shared:
            table = table.stacked()
        into = answers.blank(table.splits)
        with ONE_BLAS_THREAD, np.errstate(all="ignore"):
            verdicts = self._path.predict_table(self._recipes_for(table), table, into)
            is_ranked = answers.are_ranked and into[0].keys() & {"decisions", "probabilities"}
            minds_ties = is_ranked and table.is_discrete and self._path.minds_ties
            hashes = hash_query(table) if minds_ties else NO_FLOATS
        self._enter(table.splits, table.splits.query, into, verdicts, hashes, answers)

    def _on_own_rows(self, table: Numbers, answers: Answers) -> None:
        """Each split as a data set of its own."""
        step = max(1, _CELLS_AT_ONCE // int(table.splits.n_train.max() * table.n_kept[0]))
        for start in range(0, len(table.splits), step):
            part = table.select(np.arange(start, min(start + step, len(table.splits))))
            rows, splits = part.splits.stack
            X = self._written(part, rows)
            for split, span in enumerate(rows.spans()):
                own = splits.select(np.array([split]))
                try:
                    self._on_split(part.select(np.array([split])), splits, own, X, span, answers)
                except NoFastPath as obstacle:
                    answers.doubt(own.places, str(obstacle))

    def _on_split(
        self, table: Numbers, stack: Splits, own: Splits, X: Floats2, span: slice, answers: Answers
    ) -> None:
        """`span` is that of its rows in the `stack` and in X."""
        X, rows, asked = X[span], np.arange(span.start, span.stop), own.query.rows - span.start
        block = Block.whole(own.block.train.rows - span.start, own.block.first + int(own.places[0]))
        n_train, versions, moves = len(X) - asked.size, [X], None
        if self._minds_last_digits(table) and self._path.minds_last_digits:
            moves = midway_moves(table, X, n_train)
        elif self._minds_last_digits(table):
            versions = brackets(table, X, n_train, self.steps) or versions
        if moves is not None:  # The one fit also predicts those rows on either side.
            moved = np.flatnonzero(moves.any(axis=1))
            sides = (X[n_train + moved] + sign * moves[moved] for sign in (1, -1))
            versions, rows = [np.vstack([X, *sides])], np.append(rows, [rows[n_train + moved]] * 2)
        query, found = RowSets.single(np.append(asked, np.arange(len(X), rows.size))), []
        for task in [self._task_of(stack, rows, each, table) for each in versions]:
            into = [take(each, np.resize(own.entries, query.rows.size)) for each in answers.into]
            with ONE_BLAS_THREAD, np.errstate(all="ignore"):
                path = self._path(self._recipes_for(table), task, self._seed)
                verdicts = path.predict(block, query, into)
            found.append([take(each, slice(asked.size)) for each in into])
            hashes = of_rows(path.row_hashes, asked)
            self._enter(own, RowSets.single(asked), found[-1], verdicts, hashes, answers)
        if len(found) > 1 and not _are_equal(*found):
            raise NoFastPath(ON_A_THRESHOLD)
        for each in into if moves is not None else ():
            if not sides_score_alike(each, task.truth.values, asked, n_train):
                raise NoFastPath(ON_A_THRESHOLD)

    def _minds_last_digits(self, table: Numbers) -> bool:
        is_inexact = table.is_inexact or table.is_rounded or bool(self._recipes[0].scaler)
        return is_inexact and (self._path.casts_to_float32 or self._path.minds_last_digits)

    def _on_usual_rows(self, splits: Splits, is_usual: Bools, answers: Answers) -> None:
        """In runs of consecutive splits, since a random learner's draws follow their numbers."""
        assert self._usual is not None
        numbers = np.flatnonzero(is_usual)
        is_apart = np.diff(splits.places[numbers]) > 1
        for run in np.split(numbers, 1 + np.flatnonzero(is_apart)):
            own = splits.select(run)
            block = replace(own.block, first=own.block.first + int(own.places[0]))
            query = block.test if splits.query is splits.block.test else own.query
            path, into = self._usual[1], answers.blank(own)
            with ONE_BLAS_THREAD, np.errstate(all="ignore"):
                verdicts = path.predict(block, query, into)
            self._enter(own, query, into, verdicts, of_rows(path.row_hashes, query.rows), answers)

    def _enter(
        self,
        splits: Splits,
        query: RowSets,
        into: Sequence[Predictions],
        verdicts: Verdicts,
        hashes: Floats,
        answers: Answers,
    ) -> None:
        for at, (own, verdict) in enumerate(zip(into, verdicts, strict=True)):
            for output, array in own.items():
                answers.into[at][output][splits.entries] = array
            ranked = own if answers.are_ranked else {}
            found = fallbacks(self._path, self._recipes[at], verdict, query, ranked, hashes)
            answers.reasons[at].update({int(splits.places[s]): why for s, why in found.items()})

    def _written(self, table: Numbers, rows: RowSets) -> Floats2:
        name = self._recipes[0].estimator_type.__name__
        if table.is_sparse[0] and not (self._path.fits_sparse_alike and can_be_dense(table)):
            raise NoFastPath(
                f"its steps give a sparse matrix, which {name}'s fast path does not take with "
                "these settings or at this size; sparse_output=False makes it dense"
            )
        return write_rows(table, rows, int(table.n_kept[0]))

    def _task_of(self, splits: Splits, rows: Ints, X: Floats2, table: Numbers) -> Task:
        truth = replace(splits.truth, given=None).of_rows(rows)
        shape = self._setting.task.y.shape[1:]
        y: Array = truth.codes if truth.is_classification else truth.values.reshape(-1, *shape)
        if not (truth.is_classification or splits.inverses):
            y = y.astype(self._setting.task.y.dtype, copy=False)  # Paths mind its precision.
        X = X.astype(np.float32) if table.dtype == np.float32 else X
        task = Task(X, y, truth, fit_weights=of_rows(splits.weights, rows))
        for recipe in self._recipes_for(table):
            if obstacle := self._path.any_obstacle(recipe, task):
                raise NoFastPath(obstacle)
        return task

    def _are_usual(self, table: Numbers) -> Bools:
        """Which splits learnt what all rows teach, and so share one table of numbers."""
        none = np.zeros(len(table.splits), bool)
        if not table.splits.is_shared or self._usual is None:
            return none
        usual = self._usual[0]
        if usual.values is not table.values or usual.kept.shape[1:] != table.kept.shape[1:]:
            return none
        is_usual: Bools = table.is_sparse == usual.is_sparse
        for name in ("slots", "amounts", "fill", "shift", "factor", "kept") * table.is_mapped:
            own, other = getattr(table, name), getattr(usual, name)
            is_usual &= ((own == other) | ((own != own) & (other != other))).all(axis=1)
        return is_usual

    @cached_property
    def _usual(self) -> tuple[Numbers, FastPath] | None:
        if self._recipes[0].is_read or real_steps(self.steps):
            return None
        try:
            everyone = all_rows(self._setting.task, self._setting.seed, False)
            everyone = replace(everyone, splits=replace(everyone.splits, setting=self._setting))
            table = self.ready(final_numbers(self.steps, self.steps(everyone)))
            everyone.splits.scratch.clear()
            is_doubted = any(note.kind == "doubt" for note in table.notes)
            if is_doubted or not table.splits.is_shared or self._minds_last_digits(table):
                return None
            rows = table.splits.block.train
            task = self._task_of(table.splits, rows.rows, self._written(table, rows), table)
        except (NoFastPath, Unsupported):
            return None
        given = self._setting.task
        task = replace(task, groups=given.groups, given_groups=given.given_groups)
        with ONE_BLAS_THREAD, np.errstate(all="ignore"):
            return table, self._path(self._recipes_for(table), task, self._seed)


def _are_equal(first: Sequence[Predictions], second: Sequence[Predictions]) -> bool:
    pairs = zip(first, second, strict=True)
    return all(np.array_equal(one[output], other[output]) for one, other in pairs for output in one)


def _alike(wanted: Bools, *traits: Array) -> Iterator[Ints]:
    """The wanted splits, in groups that agree in each trait."""
    numbers, keys = np.flatnonzero(wanted), np.zeros(wanted.size, np.int64)
    for trait in traits:
        keys = keys * (int(trait.max()) + 1) + trait
    keys = keys[numbers]
    for key in sorted(set(keys.tolist())):
        yield numbers[keys == key]
