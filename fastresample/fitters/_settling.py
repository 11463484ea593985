"""Fit the candidates' steps to the data in hand, and check those that no other check covers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastresample._core._task import Task
from fastresample.fitters._check import whole_trials
from fastresample.fitters._fast import Route, families_of
from fastresample.fitters._fast_path import NoFastPath, Recipe
from fastresample.fitters.steps._learner import Learner
from fastresample.fitters.steps._parse import steps_of
from fastresample.fitters.steps._settle import Settler, all_rows, real_steps
from fastresample.fitters.steps._structure import Chain


def settled_routes(
    candidates: Sequence[Any],
    routes: Sequence[Route],
    task: Task,
    seed: int,
    why_not_real: str | None,
) -> list[Route]:
    """With the steps that will run, and what they give. Or raise `NoFastPath`."""
    settled, everyone = list(routes), None
    for members in families_of(routes) if any(own.steps for _, own in routes) else ():
        path, first = routes[members[0]]
        if first.steps is None:
            continue
        everyone = everyone or all_rows(task, seed, has_real_steps=True)
        settler = Settler(candidates[members[0]], why_not_real)
        steps, table = settler.settle(first.steps, everyone, path.reads_dtypes(first))
        is_single, is_inexact = table.dtype == np.float32, table.is_inexact or bool(first.scaler)
        is_rounded = (is_single and bool(first.scaler)) or (is_inexact and path.minds_last_digits)
        traits: dict[str, Any] = {
            "steps": steps, "is_sparse": bool(table.is_sparse[0]), "is_single": is_single,
            "is_rounded": table.is_rounded or is_rounded or path.loses_digits_on(first, table),
        }  # fmt: skip
        recipes = [replace(routes[member][1], **traits) for member in members]
        if obstacle := Learner(path, recipes, everyone.splits.setting).obstacle(table):
            raise NoFastPath(obstacle)
        is_read = table.is_mapped and path.takes_table(recipes[0], table)
        for member, recipe in zip(members, recipes, strict=True):
            settled[member] = path, replace(recipe, is_read=is_read)
        everyone.splits.forget_if_large()
    if everyone is not None:
        everyone.splits.scratch.clear()
    return settled


def check_steps(candidate: Any, recipe: Recipe, task: Task, seed: int) -> None:
    """Raise unless the compiled steps give what the real ones do."""
    steps = steps_of(candidate)
    parsed = Chain.of(steps[:-1] if recipe.scaler else steps)
    assert recipe.steps is not None
    if len(real_steps(recipe.steps)) < len([*recipe.steps.leaves()]):
        settler = Settler(candidate, None)
        any(
            settler.check(parsed, recipe.steps, task, seed, own)
            for own in whole_trials(task, False)
        )
