"""Turn the `cv` argument into a plan of bootstrap samples, or refuse it."""

import numbers
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np

from fastresample._core._checks import check_indices
from fastresample._core._task import Task
from fastresample.splitters._block import Block
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Plan
from fastresample.splitters._resolve import make_plan

_REMEDY = "use cv=Bootstrap(200) or arrays of rows drawn with replacement, or call evaluate"


def make_bootstrap_plan(cv: Any, task: Task, seed: int) -> Plan:
    """As `make_plan`, but an explicit resample may also be given without its test rows."""
    if isinstance(cv, numbers.Number):
        raise ValueError(f"cv={cv!r} would mean folds, not bootstrap samples; {_REMEDY}.")
    if isinstance(cv, Iterable) and not hasattr(cv, "split"):
        pairs = _with_out_of_bag(cv, Layout.of(task))
        cv = list(pairs) if isinstance(cv, Sized) else pairs
    plan = make_plan(cv, task, seed)
    if plan.design.scheme not in ("bootstrap", "custom"):
        raise ValueError(f"cv gives {plan.design.description}, not bootstrap samples; {_REMEDY}.")
    return plan


def check_drawn_with_replacement(block: Block) -> None:
    """A bootstrap sample can miss a row only by holding another twice."""
    lacks_copies = block.is_complement & (block.test.sizes > 0)
    if lacks_copies.any():
        raise ValueError(
            f"Split {block.first + lacks_copies.argmax()} of cv leaves rows out but repeats none, "
            f"so it is not a bootstrap sample; {_REMEDY}."
        )


def _with_out_of_bag(resamples: Iterable[Any], layout: Layout) -> Iterator[Any]:
    for number, given in enumerate(resamples):
        if not isinstance(given, Sized) or not isinstance(given, Iterable):
            raise ValueError(f"Resample {number} of cv is {given!r:.60}; {_REMEDY}.")
        if isinstance(next(iter(given), None), Sized):  # Already a pair.
            yield given
        else:
            sample = check_indices(f"Resample {number} of cv", given, layout.n_rows)
            is_drawn = np.zeros(layout.n_rows, bool)
            is_drawn[layout.unit_of_row[sample]] = True
            yield sample, np.flatnonzero(~is_drawn[layout.unit_of_row])
