"""scikit-learn's permutation test, with the fits on shuffled targets done by a fast path."""

import numbers
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection as sk
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state

from fastresample._core._rows import RowSets
from fastresample._core._task import encode_groups
from fastresample._core._types import Floats, Ints
from fastresample._sklearn import WARNS_OF_CONSTANT_GROUPS, index_rows
from fastresample.procedures.compat._real import HandBack, Trial, draw, fit_and_apply, splitter_of
from fastresample.procedures.compat._scores import is_share_of_hits
from fastresample.procedures.compat._shortcut import Call, Shortcut, find_shortcut, mapped_job
from fastresample.procedures.compat._splits import DrawnSplits, Resumed
from fastresample.procedures.compat._validation import obstacle_of_single
from fastresample.scheduling._scheduler import run_job

_FEWEST_PERMUTATIONS = 10
_MOST_CLASSES_TO_RECUR = 4
_ROWS_PER_BATCH = 1 << 21


class _Shuffle(NamedTuple):
    order: Ints
    splits: DrawnSplits
    seed: int


def permutation_test_score(call: Call, engine: str) -> Any:
    shortcut = find_shortcut(call, engine, _obstacle(call))
    if shortcut is None:
        return sk.permutation_test_score(**call)
    splitter, n_rows = splitter_of(call), shortcut.task.n_rows
    splits = DrawnSplits(draw(call, splitter, call["y"]), n_rows)
    try:
        score = _observed_score(call, shortcut, splits)
    except HandBack:
        score = None
    if score is None:
        return sk.permutation_test_score(**{**call, "cv": Resumed(splits, splitter)})
    scores: list[float] = []
    for batch in _batches(call, shortcut, splitter, splits):
        scores += _shuffled_scores(call, shortcut, batch, score)
    shuffled = np.array(scores)
    return score, shuffled, (np.sum(shuffled >= score) + 1.0) / (shuffled.size + 1)


def _obstacle(call: Call) -> str | None:
    count, state = call["n_permutations"], call["random_state"]
    if not isinstance(count, numbers.Integral) or int(count) < _FEWEST_PERMUTATIONS:
        return f"n_permutations={count!r} is not an integer of at least {_FEWEST_PERMUTATIONS}"
    is_seed = isinstance(state, numbers.Integral) and 0 <= int(state) < 2**32
    if not (is_seed or state is None or isinstance(state, np.random.RandomState)):
        return f"random_state={state!r} is not valid"
    if (groups := call["groups"]) is not None:
        try:
            codes, y = encode_groups(groups, len(call["y"])), np.asarray(call["y"])
        except (TypeError, ValueError) as error:
            return str(error)
        if np.ndim(groups) != 1 or (isinstance(groups, list | tuple) and type(groups[0]) is str):
            return "groups is not a flat array"  # scikit-learn then compares them in its own way.
        firsts = np.unique(codes, return_index=True)[1]
        if WARNS_OF_CONSTANT_GROUPS and np.array_equal(y, y[firsts][codes]):
            return "y is constant within each group, so shuffling changes nothing"
    return obstacle_of_single(call["scoring"])


def _observed_score(call: Call, shortcut: Shortcut, splits: DrawnSplits) -> Any:
    """From real fits, which also test the fast path."""
    if not shortcut.repays(splits):
        raise HandBack
    trial, work = Trial(), ((call["y"], pair) for pair in splits)
    real = np.array(trial(_real_scores, call, work, 1))
    done = None if trial.has_trouble else shortcut.run(splits)
    if done is None or 2 * done.is_sure.sum() < len(splits):
        raise HandBack
    if not shortcut.agrees(done.values[done.is_sure, 0], real[done.is_sure]):
        raise HandBack
    trial.release()
    return np.mean(real)


def _real_scores(call: Call, work: Any, n_jobs: int | None) -> list[Any]:
    return fit_and_apply(call, work, check_scoring(call["estimator"], call["scoring"]), n_jobs)


def _batches(
    call: Call, shortcut: Shortcut, splitter: Any, first: DrawnSplits
) -> Iterator[list[_Shuffle]]:
    """Shuffles and splits are drawn in turns, as they may share one generator."""
    state, n_rows = check_random_state(call["random_state"]), shortcut.task.n_rows
    groups = encode_groups(call["groups"], n_rows)
    members = RowSets.by_code(groups if groups.size else np.zeros(n_rows, np.int64))
    splits_of = _redrawer(call, shortcut, splitter, first)
    batch: list[_Shuffle] = []
    n_held = 0
    for count in range(1, call["n_permutations"] + 1):
        order = np.empty(n_rows, np.int64)
        for span in members.spans():
            order[members.rows[span]] = state.permutation(members.rows[span])
        splits = splits_of(order)
        batch.append(_Shuffle(order, splits, shortcut.model.draw_seed()))
        n_held += n_rows + splits.n_kept_rows
        # Splits that are not plain are unfinished, and must be used before the next are drawn.
        if n_held > _ROWS_PER_BATCH or not splits.is_plain or count == call["n_permutations"]:
            yield batch
            batch, n_held = [], 0


def _redrawer(
    call: Call, shortcut: Shortcut, splitter: Any, first: DrawnSplits
) -> Callable[[Ints], DrawnSplits]:
    """Gives the splits for the targets in some order. Drawing them costs more than the fits do."""
    codes, n_rows = shortcut.task.truth.codes, shortcut.task.n_rows
    by_appearance: dict[bytes, list[Ints]] = {}

    def drawn(order: Ints) -> DrawnSplits:
        return DrawnSplits(draw(call, splitter, index_rows(call["y"], order)), n_rows)

    def stratified(order: Ints) -> DrawnSplits:
        # Unshuffled, the fold of a class's i-th row depends only on the order in which the
        # classes first appear. So one real drawing serves all targets with that order.
        members = RowSets.by_code(codes[order])
        key = members.rows[members.offsets[:-1]].argsort().tobytes()
        if key not in by_appearance:
            places = members.rows.argsort()
            by_appearance[key] = [places[test] for _, test in drawn(order)]
        return DrawnSplits.of_tests(
            [np.sort(members.rows[own]) for own in by_appearance[key]], n_rows
        )

    if _repeats_its_splits(splitter, call["groups"]):
        return lambda order: first
    if type(splitter) is sk.StratifiedKFold and not splitter.shuffle and call["groups"] is None:
        counts = np.bincount(codes)
        # A class with fewer rows than folds warns on every call.
        if 0 < counts.size <= _MOST_CLASSES_TO_RECUR and counts.min() >= splitter.n_splits:
            return stratified
    return drawn


def _repeats_its_splits(splitter: Any, groups: Any) -> bool:
    """Whether it gives the same splits for any target, without a warning."""
    blind = sk.KFold, sk.RepeatedKFold, sk.ShuffleSplit, sk.LeaveOneOut, sk.TimeSeriesSplit
    if type(splitter) not in (blind if groups is None else (sk.GroupKFold, sk.LeaveOneGroupOut)):
        return False
    is_random = hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)
    return not is_random or isinstance(splitter.random_state, numbers.Integral)


def _shuffled_scores(
    call: Call, shortcut: Shortcut, batch: Sequence[_Shuffle], observed: float
) -> list[float]:
    plain = [each for each in batch if each.splits.is_plain]
    by_split: list[Floats] = []
    run_job(mapped_job(partial(_prepare, shortcut), plain, by_split), shortcut.n_workers, False)

    def target(each: _Shuffle) -> Any:
        return index_rows(call["y"], each.order)

    def settle() -> None:
        left = [(i, int(j)) for i, own in enumerate(by_split) for j in np.flatnonzero(own != own)]
        left = [place for place in left if place not in settled]
        if left:
            work = ((target(plain[i]), plain[i].splits[j]) for i, j in left)
            for (i, j), score in zip(left, _real_scores(call, work, call["n_jobs"]), strict=True):
                by_split[i][j] = score
            settled.update(left)

    settled: set[tuple[int, int]] = set()
    settle()
    if shortcut.is_exact and not is_share_of_hits(shortcut.metrics["score"]):
        # The p-value counts ties with the observed score, so there the last bit matters.
        for i, own in enumerate(by_split):
            if abs(own.mean() - observed) <= 1e-8 * max(abs(observed), np.abs(own).max()):
                own[[j for j in range(own.size) if (i, j) not in settled]] = np.nan
        settle()
    for each in batch[len(plain) :]:
        work = ((target(each), pair) for pair in each.splits)
        by_split.append(np.array(_real_scores(call, work, call["n_jobs"])))
    return [float(np.mean(own)) for own in by_split]


def _prepare(shortcut: Shortcut) -> Callable[[_Shuffle], Floats]:
    def score(each: _Shuffle) -> Floats:
        done = shortcut.run_shuffled(*each)
        return np.where(done.is_sure, done.values[:, 0], np.nan)

    return score
