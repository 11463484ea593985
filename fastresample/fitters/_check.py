"""Compare a fast path with the estimator itself, before a run relies on it.

The paths guard each split against their own rounding. This guards against the rest: a path that
does something else than the installed scikit-learn.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, islice
from typing import TYPE_CHECKING

import numpy as np

from fastresample._core._predictions import Output
from fastresample._core._rng import draws_undone
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Array, Floats2, Ints
from fastresample._core._warnings import WarningLog, collect_warnings
from fastresample._sklearn import untested_version
from fastresample.fitters._estimators import offered_outputs
from fastresample.fitters._fast import PreparedPaths
from fastresample.fitters._fast_path import Mismatch, NoFastPath
from fastresample.fitters._generic import GenericFitter
from fastresample.fitters._protocol import Fitted, Request
from fastresample.metrics._metric import Metric
from fastresample.splitters._block import Block
from fastresample.splitters._plan import Plan

if TYPE_CHECKING:
    from fastresample.fitters._model import Model

_MOST_ROWS, _ROWS_PER_COLUMN = 4000, 20
"""The larger limit holds for each side of a checked split."""
_QUERY_ROWS = 200
_TRIED_SPLITS, _JUDGED_SPLITS = 4, 10
_RETRIALS = 8
_OWN_FOLDS = 5
_FEWEST_TEST_ROWS = 10
_SEEDS = 4
_EXACT, _ALIKE = 1e-8, 1e-6
_SHARE_OF_HALF_WIDTH = 0.1

Trial = tuple[Block, RowSets]
"""One split, and the rows to predict."""


@dataclass(frozen=True)
class Yardstick:
    """What a run measures, and on which splits."""

    metrics: Mapping[str, Metric] = field(default_factory=dict)
    plan: Plan | None = None
    """None if the run draws many sets of splits. Plain folds then stand for them."""


def check_paths(
    model: Model, paths: PreparedPaths, families: Sequence[Sequence[int]], yardstick: Yardstick
) -> WarningLog:
    """Check one candidate of each family that its path vouches for. Gives the fits' warnings."""
    task, is_exact = paths.task, model.engine.kind == "exact"
    output = _finest_output(model, task, is_exact)
    request = replace(model.request, outputs=frozenset([output]), raise_errors=False)
    first_path = model._routes[families[0][0]][0]
    if is_exact or first_path.hands_back_by_row:
        yardstick = replace(yardstick, plan=None)
        trials = whole_trials(task, first_path.hands_back_by_row)
    else:
        trials = _split_trials(task, yardstick.plan)
    unchecked, fits, warned = list(families), [], WarningLog()
    for trial in trials:
        with collect_warnings(), draws_undone(not model.is_compiled):
            fits = paths.predict(*trial, request, are_ranked=False)
        for members in unchecked.copy():
            at = next((at for at in members if not fits[at].failed[0]), None)
            if at is not None:
                unchecked.remove(members)
                alone = replace(
                    model, candidates=[model.candidates[at]], _routes=[model._routes[at]],
                    _prepared=None,
                )  # fmt: skip
                with collect_warnings() as log:
                    _compare(alone, task, trial, request, fits[at], yardstick)
                warned.merge(log)
        if not unchecked:
            break
    if fits and unchecked and (len(unchecked) == len(families) or untested_version()):
        raise NoFastPath(next(iter(fits[unchecked[0][0]].reasons)))
    return warned


def _finest_output(model: Model, task: Task, is_exact: bool) -> Output:
    """Log-odds show a difference that the probabilities of rare events hide."""
    is_classification = task.truth.is_classification
    offered = set.intersection(
        *(offered_outputs(each, is_classification) for each in model.candidates)
    )
    scores: list[Output] = ["probabilities", "decisions"]
    ranked: list[Output] = ["values", *(scores if is_exact else scores[::-1])]
    return next((output for output in ranked if output in offered), "labels")


def _compare(
    model: Model, task: Task, trial: Trial, request: Request, fast: Fitted, yardstick: Yardstick
) -> None:
    (output,), ((path, recipe),) = request.outputs, model._routes

    def predict_really(seed: int) -> Array:
        fitter = GenericFitter(model.candidates, task, replace(request, seed=seed))
        (real,) = fitter.predict(trial[0], [trial[1]])
        if real.faults:
            raise NoFastPath(f"a trial fit raised {real.faults[0].error}")
        return real.predictions[0][output]

    ours, theirs = fast.predictions[0][output], predict_really(request.seed)
    gaps, is_exact = np.abs(ours - theirs), model.engine.kind == "exact"
    share = path.usual_gap(recipe, task.n_rows)
    if (gaps <= _tolerance(output, theirs, task, trial[1].rows, is_exact, share)).all():
        return
    if is_exact:
        raise Mismatch(f"in a trial fit it differs from the fast path by {gaps.max():.2g}")
    if path.is_random(recipe):
        others = [predict_really(request.seed + step) for step in range(1, _SEEDS)]
        if _is_among(ours, [theirs, *others]):
            return
    _compare_scores(model, task, yardstick)


def _tolerance(
    output: Output, real: Array, task: Task, rows: Ints, is_exact: bool, share: float
) -> Array:
    """What rounding explains, and no metric can show."""
    if output == "values" and is_exact:
        spread = task.truth.values.std(axis=0)
        return np.where(spread > 0, spread, 1) * _EXACT
    if output == "values":
        return np.asarray(share * np.abs(real - task.truth.values[rows]).mean(axis=0))
    if output == "decisions":
        scale = _EXACT * (1 + np.abs(real)) if is_exact else _ALIKE * np.minimum(1, real.std(0))
        return np.asarray(scale)
    return np.array(_EXACT)


def _is_among(ours: Array, reals: Sequence[Array]) -> bool:
    """Whether a random learner's predictions lie about as far from real ones as those do."""
    between = max(np.mean((a - b) ** 2) for a, b in combinations(reals, 2))
    return bool(np.mean([(ours - real) ** 2 for real in reals]) <= 1.5 * between)


def _compare_scores(model: Model, task: Task, yardstick: Yardstick) -> None:
    """Raise unless each metric differs by less than a tenth of its interval's half-width."""
    plan = yardstick.plan
    blocks = list(_splits(task, plan))
    if len(blocks) < 3 or min(block.test.rows.size for block in blocks) < _FEWEST_TEST_ROWS:
        blocks = list(_splits(task, None))
    blocks = [_thinned(block, task) for block in blocks]
    n_real = min(_TRIED_SPLITS, max(1, ((plan and plan.design.n_splits) or 1 << 62) // 5))
    model = replace(model, request=replace(model.request, raise_errors=False))
    _refuse_if_mostly_handed_back(model, task, blocks[:_TRIED_SPLITS])
    try:
        ours = _scores(model, task, blocks, yardstick)
        theirs = _scores(replace(model, _routes=()), task, blocks[:n_real], yardstick)
    except Exception as error:  # The run will meet it again, and report it.
        raise NoFastPath(f"a trial score raised {type(error).__name__}") from error
    # All rows pin a score down better than one test set. No interval is narrower than this.
    tested = np.mean([block.test.rows.size for block in blocks]) / task.n_rows
    half_widths = 1.96 * np.nanstd(ours, axis=0, ddof=1) * np.sqrt(tested)
    gaps = np.nanmean(np.abs(ours[:n_real] - theirs), axis=0)
    if not yardstick.metrics:
        raise Mismatch("in a trial fit its fast path predicts otherwise")
    for name, gap, half_width in zip(yardstick.metrics, gaps, half_widths, strict=True):
        if not gap <= _SHARE_OF_HALF_WIDTH * half_width:
            raise Mismatch(
                f"on trial splits it differs from the fast path by {gap:.2g} in {name}, "
                f"where the interval reaches about {half_width:.2g} either way"
            )


def _refuse_if_mostly_handed_back(model: Model, task: Task, blocks: Sequence[Block]) -> None:
    """Scoring them would take real fits, and the run would then gain nothing."""
    paths, reasons = model.paths(task, model.request.seed), []
    for block in blocks:
        with draws_undone(not model.is_compiled):
            (fitted,) = paths.predict(block, block.test, model.request, are_ranked=False)
        reasons += list(fitted.reasons)[: int(fitted.failed[0])]
    if 2 * len(reasons) > len(blocks):
        raise NoFastPath(reasons[0])


def _scores(model: Model, task: Task, blocks: Sequence[Block], yardstick: Yardstick) -> Floats2:
    """Splits × metrics."""
    fitter, scores = model.fitter(task), np.full((len(blocks), len(yardstick.metrics)), np.nan)
    for block, row in zip(blocks, scores, strict=True):
        (fitted,) = fitter.predict(block, [block.test])
        for column, metric in enumerate(() if fitted.failed[0] else yardstick.metrics.values()):
            (row[column],) = metric._score(task.truth, block.test, fitted.predictions[0])
    return scores


def whole_trials(task: Task, hands_back_by_row: bool) -> Iterator[Trial]:
    """The fit on all rows; then, where a row can spoil that, some that hold a few rows out."""
    universe = np.arange(task.n_rows)
    rows = _spaced(universe, _QUERY_ROWS)
    if not hands_back_by_row and (sample := _sample(universe, task)) is not universe:
        yield Block.whole(sample), RowSets.single(rows)
    yield Block.whole(universe), RowSets.single(rows)
    for start in range(min(_RETRIALS, rows.size) if hands_back_by_row else 0):
        held_out = RowSets.single(rows[start::_RETRIALS].copy())
        yield Block.of_tests(-1, universe, held_out), held_out


def _split_trials(task: Task, plan: Plan | None) -> Iterator[Trial]:
    """The run's first splits. A thinned one may be in doubt where the whole one is not."""
    others = _spaced(np.arange(task.n_rows), _QUERY_ROWS // 4)  # A test set may be a single row.
    blocks: Iterable[Block] = _splits(task, plan)
    if plan is not None and not plan.is_random_access:
        blocks = list(blocks)  # Now, while the user still hears what is wrong with them.
    for number, block in enumerate(islice(blocks, _TRIED_SPLITS)):
        query = RowSets.single(np.concatenate([_spaced(block.test.rows, _QUERY_ROWS), others]))
        thinned = _thinned(block, task)
        yield (thinned if number < _TRIED_SPLITS - 1 else block), query


def _splits(task: Task, plan: Plan | None) -> Iterator[Block]:
    if plan is not None:
        return islice(plan.peek(), _JUDGED_SPLITS)
    universe, codes = np.arange(task.n_rows), task.truth.codes
    dealt = codes.argsort(kind="stable") if codes.size else universe
    folds = (np.sort(dealt[fold::_OWN_FOLDS]) for fold in range(min(_OWN_FOLDS, task.n_rows)))
    return (Block.of_tests(-1, universe, RowSets.single(fold)) for fold in folds)


def _thinned(block: Block, task: Task) -> Block:
    if task.n_rows <= _MOST_ROWS:
        return block
    train, test = _sample(block.train_of(0), task), _sample(block.test.rows, task)
    universe = np.union1d(train, test)
    return Block.of_pairs(block.first, universe, RowSets.single(train), RowSets.single(test))


def _sample(rows: Ints, task: Task) -> Ints:
    """Evenly spaced within each class, so that a rare one keeps all its rows."""
    limit = max(_MOST_ROWS, _ROWS_PER_COLUMN * (*getattr(task.X, "shape", ()), 0, 0)[1])
    if rows.size <= limit:
        return rows
    if not task.truth.is_classification:
        return _spaced(rows, limit)
    classes = RowSets.by_code(task.truth.codes[rows])
    share = max(_QUERY_ROWS, limit // len(classes))
    kept = [_spaced(classes.rows[span], share) for span in classes.spans()]
    return rows[np.sort(np.concatenate(kept))]


def _spaced(rows: Ints, most: int) -> Ints:
    return rows[:: max(1, -(-rows.size // most))].copy()
