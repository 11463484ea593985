"""Choose between a fast path and the generic fitter, as the `engine` argument asks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastresample._predictions import Output
from fastresample._rows import RowSets
from fastresample._task import Task
from fastresample._warnings import collect_warnings
from fastresample.fitters._after_steps import AfterSteps
from fastresample.fitters._derived import LabelsAsValues, ResidualSpread
from fastresample.fitters._estimators import offered_outputs
from fastresample.fitters._fast import FastFitter, PreparedPaths, Route
from fastresample.fitters._fast_path import NoFastPath
from fastresample.fitters._generic import GenericFitter
from fastresample.fitters._protocol import Fitter, Request
from fastresample.fitters._reasons import Reasons, commonest
from fastresample.fitters._registry import find_path
from fastresample.splitters._block import Block

ENGINE_MODES = ("auto", "exact", "fast", "generic")

_CHECKED_ROWS = 200
_RETRIALS = 8
_FEWEST_FITS_AFTER_STEPS = 20
"""The check fits a pipeline's earlier steps once more, and they may be most of its cost."""


@dataclass(frozen=True)
class Engine:
    """How a model was fitted.

    Attributes
    ----------
    kind : {"exact", "equivalent", "generic"}
        A fast path that gives the estimator's own scores to 1e-8; one that solves the
        same problem, up to solver tolerance, ties and unseeded draws; or the estimator.
    reason : str
        How the fast path works, or why none was used. Further lines give the commonest
        reasons for which it handed splits back, with their counts.
    n_fallbacks : int
        Splits that the fast path handed to the estimator itself.
    """

    kind: Literal["exact", "equivalent", "generic"]
    reason: str
    n_fallbacks: int = 0

    def _after(self, n_fallbacks: int, reasons: Reasons) -> Engine:
        """As a result gives it, once the splits have run."""
        lines = [self.reason, *commonest(reasons, n_fallbacks)]
        return Engine(self.kind, "\n".join(lines), n_fallbacks)


@dataclass
class Model:
    """Candidates with their engine decided. It travels to workers, which build the fitter."""

    candidates: Sequence[Any]
    request: Request
    derived: frozenset[Output]
    engine: Engine
    routes: Sequence[Route] = ()
    prepared: PreparedPaths | None = None
    """What the check prepared, so that this process need not do it again."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "prepared": None}

    @property
    def outputs(self) -> frozenset[Output]:
        return self.request.outputs | self.derived

    @property
    def is_compiled(self) -> bool:
        """Whether its fits release the GIL, so that threads can share them."""
        return bool(self.routes) and all(recipe.steps is None for _, recipe in self.routes)

    def fitter(self, task: Task) -> Fitter:
        """For the task that the engine was chosen on, or another of the same kind."""
        fitter: Fitter
        if self.prepared is not None and self.prepared.task is task:
            fitter = FastFitter(self.candidates, self.prepared, self.request)
        elif not self.routes or any(
            recipe.steps is None and (task.matrix.obstacle or path.obstacle(recipe, task))
            for path, recipe in self.routes
        ):
            fitter = GenericFitter(self.candidates, task, self.request)
        else:
            paths = PreparedPaths(self.routes, task, self.request.seed)
            fitter = FastFitter(self.candidates, paths, self.request)
        if "values" in self.derived:
            fitter = LabelsAsValues(fitter, task)
        return ResidualSpread(fitter, task) if "std" in self.derived else fitter


def choose_engine(
    name: str,
    candidates: Sequence[Any],
    task: Task,
    request: Request,
    derived: frozenset[Output],
    mode: str,
    n_splits: int | None,
) -> Model:
    try:
        engine, routes = _fast_routes(candidates, task, request, mode)
        model = Model(candidates, request, derived, engine, routes)
        if mode != "fast":
            fewest = max(_fewest_fits(route, task) for route in routes)
            if n_splits is not None and n_splits * len(candidates) < fewest:
                raise NoFastPath(
                    "too few fits to repay the fast path's check; engine='fast' skips it"
                )
            model.prepared = PreparedPaths(routes, task, request.seed)
            _check_against_estimator(model, model.prepared)
        elif (first := routes[0])[1].steps is not None:
            AfterSteps(first[0], [first[1]], task, request.seed).transform_all()
    except NoFastPath as obstacle:
        if mode == "fast":
            raise ValueError(
                f"engine='fast' is not possible for {name}: {obstacle}. Use engine='auto'."
            ) from None
        return Model(candidates, request, derived, Engine("generic", str(obstacle)))
    return model


def _fast_routes(
    candidates: Sequence[Any], task: Task, request: Request, mode: str
) -> tuple[Engine, list[Route]]:
    if mode == "generic":
        raise NoFastPath("engine='generic' was asked for")
    routes = [find_path(candidate, task) for candidate in candidates]
    if request.keep_models:
        raise NoFastPath("keep='models' needs real fits; keep='predictions' does not")
    if request.scorers:
        raise NoFastPath(
            f"the scorer {next(iter(request.scorers))!r} needs the fitted model; "
            "a metric from make_metric does not"
        )
    is_exact = all(path.exactness(recipe) == "exact" for path, recipe in routes)
    if mode == "exact" and not is_exact:
        raise NoFastPath("its fast path is equivalent, not exact; engine='auto' allows it")
    readers = [(p, each) for p, each in routes if each.steps is None and not p.casts_to_float32]
    if readers and task.matrix.is_low_precision:
        if mode != "fast" and any(path.exactness(recipe) == "exact" for path, recipe in readers):
            raise NoFastPath("X is float32, whose rounding the fast path lacks; pass float64")
        is_exact = False
    for path, recipe in routes:
        is_seeded = recipe.params.get("random_state") is not None
        if mode != "fast" and is_seeded and path.is_random(recipe):
            raise NoFastPath(
                "a fixed random_state asks for scikit-learn's own draws; leave it None "
                "and seed the run instead"
            )
    method = routes[0][0].method
    if any(recipe.steps is not None for _, recipe in routes):
        method += ", in the last step only; the steps before it are refitted"
    return Engine("exact" if is_exact else "equivalent", method), routes


def _fewest_fits(route: Route, task: Task) -> int:
    path, recipe = route
    if recipe.steps is not None:
        return _FEWEST_FITS_AFTER_STEPS
    return 0 if path.is_random(recipe) else path.fewest_fits(recipe, task)


def _check_against_estimator(model: Model, paths: PreparedPaths) -> None:
    """Fit both on all rows, for one candidate of each family, and compare."""
    task = paths.task
    firsts = []
    for path, members in paths.families:
        if isinstance(path, AfterSteps):
            _check_last_step(model, path, members[0])
        else:
            firsts.append(members[0])
    checked = [i for i in firsts if not model.routes[i][0].is_random(model.routes[i][1])]
    if not checked:
        return
    offered = offered_outputs(model.candidates[0], task.truth.is_classification)
    output: Output = "values" if "values" in offered else "probabilities"
    request = replace(model.request, outputs=frozenset([output]), raise_errors=False)
    first_path = model.routes[checked[0]][0]
    for block, query in _trials(task.n_rows, first_path.doubts_single_rows):
        fast = paths.predict(block, query, request, are_ranked=False)
        if not all(fast[candidate].failed[0] for candidate in checked):
            break
    else:
        raise NoFastPath(next(iter(fast[checked[0]].reasons)))
    is_exact = model.engine.kind == "exact"
    if output == "values":
        spread = task.truth.values.std(axis=0)
        tolerance = np.where(spread > 0, spread, 1) * (1e-8 if is_exact else 0.01)
    else:
        tolerance = np.array(1e-8 if is_exact else 0.02)
    for candidate in checked:
        with collect_warnings() as log:
            (real,) = GenericFitter([model.candidates[candidate]], task, request).predict(
                block, [query]
            )
        if real.faults:
            raise NoFastPath(f"fitting it on all rows raised {real.faults[0].error}")
        if log.first(ConvergenceWarning) is not None:
            raise NoFastPath("it does not converge on all rows; scale X or raise max_iter")
        gaps = np.abs(real.predictions[0][output] - fast[candidate].predictions[0][output])
        if not fast[candidate].failed[0] and not (gaps <= tolerance).all():
            raise NoFastPath(
                f"on all rows it differs from the fast path by {gaps.max():.2g}; "
                "scaling X may remove that"
            )


def _check_last_step(model: Model, steps: AfterSteps, candidate: int) -> None:
    """Transform all rows once, and check the path on them as if they were the data."""
    task = steps.transform_all()
    steps.check_gain(task)
    path, recipe = model.routes[candidate]
    if not path.is_random(recipe):
        scaler = StandardScaler(with_mean=recipe.centres, with_std=recipe.scales)
        last = make_pipeline(scaler, recipe.estimator_type(**recipe.params))
        alone = last if recipe.centres or recipe.scales else last[-1]
        inner = replace(model, candidates=[alone], routes=[(path, replace(recipe, steps=None))])
        _check_against_estimator(inner, PreparedPaths(inner.routes, task, model.request.seed))


def _trials(n_rows: int, doubts_single_rows: bool) -> Iterator[tuple[Block, RowSets]]:
    """The fit on all rows; then, where a row can spoil that, some that hold a few rows out."""
    universe = np.arange(n_rows)
    rows = universe[:: -(-n_rows // _CHECKED_ROWS)]
    yield Block.whole(universe), RowSets.single(rows.copy())
    for start in range(min(_RETRIALS, rows.size) if doubts_single_rows else 0):
        held_out = RowSets.single(rows[start::_RETRIALS].copy())
        yield Block.of_tests(-1, universe, held_out), held_out
