"""The fitter that runs fast paths, and hands their doubtful splits to the real estimator."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sklearn

from fastresample._core._predictions import Predictions, allocate, take
from fastresample._core._rng import derive_seed
from fastresample._core._rows import RowSets, interleave
from fastresample._core._task import Task
from fastresample._core._threads import ONE_BLAS_THREAD
from fastresample._core._truth import of_rows
from fastresample._core._types import Bools
from fastresample.fitters._fast_path import FastPath, Recipe
from fastresample.fitters._generic import Refitter
from fastresample.fitters._inner_splits import can_use_groups, warn_of_leaks
from fastresample.fitters._own_validation import early_stoppers, warn_if_groups_are_split
from fastresample.fitters._protocol import Fitted, Request
from fastresample.fitters._verdicts import ADRIFT_REASON, RowVerdict, fallbacks, warn_as_estimator
from fastresample.fitters.steps._after_steps import AfterSteps
from fastresample.fitters.steps._learner import Answers, Learner
from fastresample.fitters.steps._settle import real_steps
from fastresample.fitters.steps._splits import Setting
from fastresample.splitters._block import Block

Route = tuple[type[FastPath], Recipe]


@dataclass
class _PartlyFitted(Fitted):
    is_needed: Bools | None = None
    """By entry of the single query: whether the estimator must predict it."""


def _partly_fitted(
    predictions: Predictions, n_splits: int, reasons: Mapping[int, str]
) -> _PartlyFitted:
    fitted = _PartlyFitted([predictions], np.zeros(n_splits, bool))
    if reasons:
        fitted.failed[list(reasons)] = True
        fitted.reasons = dict(Counter(reasons.values()))
    return fitted


class PreparedPaths:
    """One instance of a path for each family of candidates that can share work."""

    def __init__(self, routes: Sequence[Route], task: Task, seed: int) -> None:
        self.task, self.routes = task, routes
        self.families: list[tuple[FastPath | Learner, list[int]]] = []
        setting = Setting(task, seed, any(real_steps(recipe.steps) for _, recipe in routes))
        with ONE_BLAS_THREAD, np.errstate(all="ignore"):
            for members in families_of(routes):
                recipes = [routes[member][1] for member in members]
                path = routes[members[0]][0]
                if recipes[0].steps is None:
                    self.families.append((path(recipes, task, derive_seed(seed, "fast")), members))
                else:
                    self.families.append((Learner(path, recipes, setting), members))
        learners = [own for own, _ in self.families if isinstance(own, Learner)]
        self._after_steps = AfterSteps(learners, setting) if learners else None

    def predict(
        self, block: Block, query: RowSets, request: Request, *, are_ranked: bool = True
    ) -> list[Fitted]:
        """Here ``failed`` marks the splits that a path does not vouch for; ``reasons`` says why.

        `are_ranked` tells whether the order of the rows' scores may matter too.
        """
        results: list[Any] = [None] * len(self.routes)
        stepped: list[tuple[Answers, list[int]]] = []
        for path, members in self.families:
            into = [allocate(request.outputs, query.rows.size, self.task.truth) for _ in members]
            if isinstance(path, Learner):
                stepped.append((Answers(into, are_ranked), members))
                continue
            # Overflow and division by zero are caught by the paths' guards.
            with ONE_BLAS_THREAD, np.errstate(all="ignore"):
                verdicts = path.predict(block, query, into)
            hashes = of_rows(path.row_hashes, query.rows)
            for member, predictions, verdict in zip(members, into, verdicts, strict=True):
                recipe, ranked = self.routes[member][1], predictions if are_ranked else {}
                own = fallbacks(type(path), recipe, verdict, query, ranked, hashes)
                results[member] = _partly_fitted(predictions, len(block), own)
                if isinstance(verdict, RowVerdict):
                    results[member].is_needed = verdict.is_needed
        if self._after_steps is not None:
            answers = [own for own, _ in stepped]
            self._after_steps.predict(block, query, answers, request.keeps_warnings)
        for answer, members in stepped:
            for member, predictions, own in zip(members, answer.into, answer.reasons, strict=True):
                results[member] = _partly_fitted(predictions, len(block), own)
        return results


def families_of(routes: Sequence[Route]) -> list[list[int]]:
    """The positions of the candidates that differ only in what their path sweeps."""
    families: dict[Any, list[int]] = {}
    for candidate, (path, recipe) in enumerate(routes):
        fixed = [(key, repr(v)) for key, v in recipe.params.items() if key not in path.swept]
        family = recipe.estimator_type, recipe.scaler, recipe.steps and recipe.steps.key, *fixed
        families.setdefault(family, []).append(candidate)
    return list(families.values())


class FastFitter:
    def __init__(self, candidates: Sequence[Any], paths: PreparedPaths, request: Request) -> None:
        self._candidates, self._paths, self._request = candidates, paths, request
        self._refitters: dict[int, Refitter] = {}
        self._early_stoppers = {
            at: early_stoppers(candidates[at], paths.task)
            for at, (_, recipe) in enumerate(paths.routes)
            if "validation_fraction" in recipe.params
        }

    def with_drift(self) -> "FastFitter":
        request = replace(self._request, outputs=self._request.outputs | {"drift"})
        return FastFitter(self._candidates, self._paths, request)

    def predict(
        self,
        block: Block,
        queries: Sequence[RowSets],
        find_losers: Callable[[Block, Sequence[Fitted]], Iterable[int]] | None = None,
    ) -> list[Fitted]:
        """`find_losers` names candidates whose doubtful splits are not worth a real fit."""
        if len(queries) == 1:
            results = self._paths.predict(block, queries[0], self._request)
        else:
            united, places = interleave(queries)
            results = self._paths.predict(block, united, self._request)
            for fitted in results:
                fitted.predictions = [take(fitted.predictions[0], entries) for entries in places]
        for candidate, stoppers in self._early_stoppers.items():  # A real fit warns by itself.
            for split in np.flatnonzero(~results[candidate].failed).tolist() if stoppers else ():
                warn_if_groups_are_split(stoppers, self._paths.task, block.train_of(split))
        for fitted, (_, recipe) in zip(results, self._paths.routes, strict=True):
            if "cv" in recipe.params and not can_use_groups(recipe.params["cv"]):
                name = recipe.estimator_type.__name__
                warn_of_leaks(name, self._paths.task, block, np.flatnonzero(~fitted.failed))
        if find_losers is not None and any(fitted.reasons for fitted in results):
            for candidate in find_losers(block, results):
                fitted, recipe = results[candidate], self._paths.routes[candidate][1]
                warn_as_estimator(fitted.reasons.get(ADRIFT_REASON, 0), recipe)
                fitted.failed[:], fitted.reasons = False, {}
        for candidate, fitted in enumerate(results):
            if fitted.failed.any():
                self._fall_back(candidate, block, queries, fitted)
        return results

    def _fall_back(
        self, candidate: int, block: Block, queries: Sequence[RowSets], fitted: Fitted
    ) -> None:
        if candidate not in self._refitters:
            estimator = self._candidates[candidate]
            self._refitters[candidate] = Refitter(estimator, self._paths.task, self._request)
        doubtful = np.flatnonzero(fitted.failed).tolist()
        fitted.failed[:] = False
        refitter = self._refitters[candidate]
        is_needed = fitted.is_needed if isinstance(fitted, _PartlyFitted) else None
        with ONE_BLAS_THREAD:
            for split in doubtful:
                if is_needed is None or len(queries) > 1 or is_needed[queries[0].span(split)].all():
                    refitter.run(block, split, queries, fitted)
                    continue
                span = queries[0].span(split)
                entries = span.start + np.flatnonzero(is_needed[span])
                asked = [RowSets.single(queries[0].rows[entries])]
                own = Fitted.blank(asked, self._request, self._paths.task.truth)
                # The choice of the path has already checked X and the parameters.
                with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
                    refitter.run(block.part(split, split + 1), 0, asked, own)
                for output, array in own.predictions[0].items():
                    fitted.predictions[0][output][entries] = array
                fitted.failed[split] = own.failed[0]
                fitted.faults += own.faults
