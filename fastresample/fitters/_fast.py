"""The fitter that runs fast paths, and hands their doubtful splits to the real estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastresample._predictions import allocate, take
from fastresample._rng import derive_seed
from fastresample._rows import RowSets, interleave
from fastresample._task import Task
from fastresample._threads import ONE_BLAS_THREAD
from fastresample.fitters._fast_path import FastPath, Recipe
from fastresample.fitters._generic import Refitter
from fastresample.fitters._protocol import Fitted, Request
from fastresample.splitters._block import Block

Route = tuple[type[FastPath], Recipe]


class PreparedPaths:
    """One instance of a path for each family of candidates that can share work."""

    def __init__(self, routes: Sequence[Route], task: Task, seed: int) -> None:
        families: dict[Any, list[int]] = {}
        for candidate, (path, recipe) in enumerate(routes):
            fixed = [(key, repr(v)) for key, v in recipe.params.items() if key not in path.swept]
            family = (recipe.estimator_type, recipe.centres, recipe.scales, *fixed)
            families.setdefault(family, []).append(candidate)
        self.task, self.n_candidates = task, len(routes)
        self.families: list[tuple[FastPath, list[int]]] = []
        with ONE_BLAS_THREAD, np.errstate(all="ignore"):
            for members in families.values():
                recipes = [routes[member][1] for member in members]
                path = routes[members[0]][0]
                self.families.append((path(recipes, task, derive_seed(seed, "fast")), members))

    def predict(self, block: Block, query: RowSets, request: Request) -> list[Fitted]:
        """Here ``failed`` marks the splits that a path does not vouch for."""
        results: list[Any] = [None] * self.n_candidates
        # Overflow and division by zero are caught by the paths' guards.
        with ONE_BLAS_THREAD, np.errstate(all="ignore"):
            for path, members in self.families:
                into = [
                    allocate(request.outputs, query.rows.size, self.task.truth) for _ in members
                ]
                verdicts = path.predict(block, query, into)
                for member, predictions, is_trusted in zip(members, into, verdicts, strict=True):
                    results[member] = Fitted([predictions], ~is_trusted)
        return results


class FastFitter:
    def __init__(self, candidates: Sequence[Any], paths: PreparedPaths, request: Request) -> None:
        self._candidates, self._paths, self._request = candidates, paths, request
        self._refitters: dict[int, Refitter] = {}

    def predict(self, block: Block, queries: Sequence[RowSets]) -> list[Fitted]:
        if len(queries) == 1:
            results = self._paths.predict(block, queries[0], self._request)
        else:
            united, places = interleave(queries)
            results = self._paths.predict(block, united, self._request)
            for fitted in results:
                fitted.predictions = [take(fitted.predictions[0], entries) for entries in places]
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
        fitted.n_fallbacks = len(doubtful)
        with ONE_BLAS_THREAD:
            for split in doubtful:
                self._refitters[candidate].run(block, split, queries, fitted)
