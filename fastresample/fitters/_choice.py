"""Choose between a fast path and the generic fitter, as the `engine` argument asks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastresample._core._predictions import Output
from fastresample._core._targets import kind_of_target
from fastresample._core._task import Task
from fastresample._core._warnings import WarningLog, warn_once
from fastresample._sklearn import untested_version, version_warning
from fastresample.fitters._check import Yardstick, check_paths
from fastresample.fitters._deprecations import probe_warnings
from fastresample.fitters._fast import PreparedPaths, Route, families_of
from fastresample.fitters._fast_path import CostOfVersion, Mismatch, NoFastPath
from fastresample.fitters._model import Engine, Model
from fastresample.fitters._protocol import Request
from fastresample.fitters._registry import find_path
from fastresample.fitters._settling import check_steps, settled_routes
from fastresample.fitters.steps._settle import describe, real_steps
from fastresample.metrics._timings import Stopwatch

ENGINE_MODES = ("auto", "exact", "fast", "generic")

_FEWEST_FITS_WITH_REAL_STEPS = 20
"""The choice and the check fit them a few times more, and they may be most of the cost."""
_TOO_FEW = "too few fits to repay the fast path's check, which engine='fast' skips"
NOT_EXACT = "its fast path is equivalent, not exact; engine='auto' allows it"
_NO_REAL_STEPS = "a step that is refitted may warn, fail or draw numbers on any split"


def choose_engine(
    name: str,
    candidates: Sequence[Any],
    task: Task,
    request: Request,
    derived: frozenset[Output],
    mode: str,
    n_splits: int | None,
    yardstick: Yardstick | None = None,
) -> Model:
    plain = Model(candidates, request, derived, Engine("generic", ""))
    try:
        return _on_paths(plain, task, mode, n_splits, yardstick or Yardstick())
    except NoFastPath as obstacle:
        return replace(plain, engine=generic_engine(obstacle, mode, name))


def generic_engine(obstacle: Exception, mode: str, name: str | None = None) -> Engine:
    """What runs for want of a path, unless `mode` insists on one."""
    if mode == "fast":
        raise ValueError(
            f"engine='fast' is not possible{f' for {name}' if name else ''}: "
            f"{str(obstacle).rstrip('.')}. Use engine='auto'."
        ) from None
    if isinstance(obstacle, CostOfVersion):
        warn_once(version_warning(), UserWarning)
    return Engine("generic", str(obstacle))


def _on_paths(
    plain: Model, task: Task, mode: str, n_splits: int | None, yardstick: Yardstick
) -> Model:
    """Or raise `NoFastPath`."""
    try:
        n_fits = (
            math.inf if n_splits is None or mode == "fast" else n_splits * len(plain.candidates)
        )
        why_not_real = _TOO_FEW if n_fits < _FEWEST_FITS_WITH_REAL_STEPS else None
        model = _routed(plain, task, mode, why_not_real)
        _refuse_if_slower(model, task, mode)
        if n_fits < max(_fewest_fits(route, task) for route in model._routes):
            raise NoFastPath(_TOO_FEW)
        warned = _try_out(model, task, mode, yardstick)
    except Exception as error:
        # A new version may drop a parameter, or give it a default that the path cannot read.
        version, is_known = untested_version(), type(error) in (NoFastPath, CostOfVersion)
        if version is None or is_known:
            raise
        what = error if isinstance(error, Mismatch) else f"its fast path raised {error!r}"
        raise CostOfVersion(f"on scikit-learn {version}, {what}") from error
    warned.pass_on_deprecations()
    return model


def compiled_model(
    estimator: Any, task: Task, request: Request, mode: str, yardstick: Yardstick
) -> Model:
    """For a caller that compares an exact path with real fits itself. Or raise `NoFastPath`."""
    plain = Model([estimator], request, frozenset(), Engine("generic", ""))
    model = _routed(plain, task, "fast", _NO_REAL_STEPS)
    _refuse_if_slower(model, task, mode)
    is_loose = mode != "fast" and model.engine.kind != "exact"
    if is_loose:
        _routed(model, task, mode, _NO_REAL_STEPS)  # This mode may refuse what the other allows.
    if untested_version() or (is_loose and not model._draws):
        return _on_paths(model, task, mode, None, yardstick)
    return model


def with_candidates(model: Model, candidates: Sequence[Any], task: Task) -> Model:
    """Others of the kind that `model` was checked for, as exact as it is. Or raise `NoFastPath`."""
    mode = "exact" if model.engine.kind == "exact" else "auto"
    return _routed(replace(model, candidates=candidates, _prepared=None), task, mode, None)


def check_needs_no_real_fits(task: Task, request: Request) -> None:
    """Raise what rules out every path, whatever the estimator."""
    for name, scorer in request.scorers.items():
        if isinstance(scorer, Stopwatch):
            raise NoFastPath(f"{name!r} times the estimator itself, so nothing may stand in for it")
    if task.truth.is_passed_through:
        raise NoFastPath(f"y is {kind_of_target(task.y)}, which only the estimator itself can take")


def _routed(model: Model, task: Task, mode: str, why_not_real: str | None) -> Model:
    if mode == "generic":
        raise NoFastPath("engine='generic' was asked for")
    check_needs_no_real_fits(task, model.request)
    routes, request = [find_path(each, task) for each in model.candidates], model.request
    if request.keep_models:
        raise NoFastPath("keep='models' needs real fits; keep='predictions' does not")
    if request.scorers:
        raise NoFastPath(
            f"the scorer {next(iter(request.scorers))!r} needs the fitted model; "
            "a metric from make_metric does not"
        )
    for path, recipe in routes:
        if obstacle := path.output_obstacle(recipe, request.outputs):
            raise NoFastPath(obstacle)
        is_seeded = recipe.params.get("random_state") is not None
        if mode != "fast" and is_seeded and path.is_random(recipe):
            raise NoFastPath(
                "a fixed random_state asks for scikit-learn's own draws; leave it None "
                "and seed the run instead"
            )
    if mode == "exact" and not all(path.is_exact_on(recipe, task) for path, recipe in routes):
        raise NoFastPath(NOT_EXACT)
    routes = settled_routes(model.candidates, routes, task, request.seed, why_not_real)
    is_exact = all(path.is_exact_on(own, task) for path, own in routes)
    readers = [
        (path, own) for path, own in routes
        if not path.casts_to_float32
        and (task.matrix.is_low_precision if own.steps is None else own.is_single)
    ]  # fmt: skip
    if mode != "fast" and any(path.exactness(recipe) == "exact" for path, recipe in readers):
        raise NoFastPath("X is float32, whose rounding the fast path lacks; pass float64")
    is_exact &= not readers and not any(own.is_rounded for _, own in routes)
    if mode == "exact" and not is_exact:
        raise NoFastPath(NOT_EXACT)
    engine = Engine("exact" if is_exact else "equivalent", _method(routes))
    return replace(model, engine=engine, _routes=routes)


def _method(routes: Sequence[Route]) -> str:
    method, chains = routes[0][0].method, [own.steps for _, own in routes if own.steps]
    leaves = [leaf for chain in chains for leaf in chain.leaves()]
    refitted = dict.fromkeys(describe(real) for chain in chains for real in real_steps(chain))
    is_any_compiled = len(leaves) > sum(len(real_steps(chain)) for chain in chains)
    return "; ".join([method + ", after compiled steps" * is_any_compiled, *refitted])


def _refuse_if_slower(model: Model, task: Task, mode: str) -> None:
    for path, recipe in model._routes if mode != "fast" else ():
        if reason := path.why_slower(recipe, task):
            raise NoFastPath(reason)


def _fewest_fits(route: Route, task: Task) -> int:
    path, recipe = route
    if recipe.steps is not None:
        return 4
    return 0 if path.is_random(recipe) else path.fewest_fits(recipe, task)


def _try_out(model: Model, task: Task, mode: str, yardstick: Yardstick) -> WarningLog:
    """Check the paths that need it. Gives the warnings that the real fits would raise."""
    warned, checked, kinds = WarningLog(), [], set()
    for members in families_of(model._routes):
        candidate, (path, recipe) = model.candidates[members[0]], model._routes[members[0]]
        if recipe.steps is not None:
            # Those that differ only in their steps' parameters run the same code.
            kind = repr(replace(recipe, steps=None)), repr([*recipe.steps.leaves()])
            if kind in kinds:
                continue
            kinds.add(kind)
        is_checked = untested_version() or not (mode == "fast" or path.is_random(recipe))
        own = task if recipe.steps is None else replace(task, X=np.zeros((task.n_rows, 1)))
        trial = path.trial(recipe, own) if is_checked else None
        if is_checked and trial is None:
            checked.append(members)
            continue
        if recipe.steps is not None:
            check_steps(candidate, recipe, task, model.request.seed)
            candidate, recipe = recipe.estimator_type(**recipe.params), replace(recipe, steps=None)
        if trial is None:
            warned.merge(probe_warnings(candidate, recipe, own))
        else:
            warned.merge(_check_trial(model, (path, trial[0]), trial[1]))
    if checked or mode != "fast":
        model._prepared = PreparedPaths(model._routes, task, model.request.seed)
        if checked:
            warned.merge(check_paths(model, model._prepared, checked, yardstick))
    return warned


def _check_trial(model: Model, route: Route, task: Task) -> WarningLog:
    estimator = route[1].estimator_type(**route[1].params)
    alone = Model([estimator], model.request, frozenset(), Engine("exact", ""), [route])
    return check_paths(alone, PreparedPaths([route], task, model.request.seed), [[0]], Yardstick())
