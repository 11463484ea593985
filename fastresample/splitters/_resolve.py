"""Turn the `cv` argument into a plan."""

import copy
import inspect
import numbers
from collections.abc import Iterable, Iterator, Sized
from typing import Any

from sklearn import model_selection as sk

from fastresample._core._rng import derive_seed
from fastresample._core._targets import kind_of_target
from fastresample._core._task import Task
from fastresample._sklearn import untested_version
from fastresample.splitters._base import Splitter
from fastresample.splitters._dates import warn_of_unsorted_dates
from fastresample.splitters._foreign import (
    ForeignPlan,
    checked_pairs,
    design_of_list,
    unshuffled_strata,
)
from fastresample.splitters._kfold import KFold
from fastresample.splitters._layout import Layout
from fastresample.splitters._leave_one_out import LeaveOneOut
from fastresample.splitters._plan import Design, Plan, Scheme

# By exact type, since a subclass may split in any way: its scheme, and whether it uses groups.
_KNOWN: dict[type, tuple[Scheme, bool]] = {
    sk.KFold: ("kfold", False),
    sk.StratifiedKFold: ("kfold", False),
    sk.RepeatedKFold: ("kfold", False),
    sk.RepeatedStratifiedKFold: ("kfold", False),
    sk.GroupKFold: ("kfold", True),
    sk.StratifiedGroupKFold: ("kfold", True),
    sk.ShuffleSplit: ("subsampling", False),
    sk.StratifiedShuffleSplit: ("subsampling", False),
    sk.GroupShuffleSplit: ("subsampling", True),
    sk.LeaveOneOut: ("leave_one_out", False),
    sk.LeaveOneGroupOut: ("leave_one_out", True),
    sk.TimeSeriesSplit: ("time", False),
    sk.LeavePOut: ("custom", False),
}
_STRATIFIED = (
    sk.StratifiedKFold,
    sk.RepeatedStratifiedKFold,
    sk.StratifiedGroupKFold,
    sk.StratifiedShuffleSplit,
)


def make_plan(cv: Any, task: Task, seed: int) -> Plan:
    plan = _plan_of(cv, task, seed)
    if plan.design.scheme == "time":
        warn_of_unsorted_dates(cv, task.X, task.target)
    return plan


def may_read_features(cv: Any) -> bool:
    """Whether it needs more of X than its length. One in time order has its dates looked at."""
    return _KNOWN.get(type(cv), ("time",))[0] == "time"


def may_read_target(cv: Any, task: Task) -> bool:
    """Whether another y could give other splits."""
    if isinstance(cv, numbers.Integral):
        return task.truth.is_classification
    if isinstance(cv, Splitter) and type(cv).split is Splitter.split:
        return getattr(cv, "stratify", False) is True
    is_known = type(cv) in (*_KNOWN, sk.PredefinedSplit)
    return isinstance(cv, _STRATIFIED) if is_known else hasattr(cv, "split")


def _plan_of(cv: Any, task: Task, seed: int) -> Plan:
    layout = Layout.of(task)
    if isinstance(cv, numbers.Integral) and not isinstance(cv, bool):
        if int(cv) < 2:
            raise ValueError(f"cv={cv} is too few folds; use at least 2, or Holdout().")
        cv = KFold(int(cv), stratify=task.truth.is_classification)
    if isinstance(cv, type):
        raise TypeError(f"cv is the class {cv.__name__}; pass an instance, {cv.__name__}().")
    if isinstance(cv, Splitter) and type(cv).split is Splitter.split:
        return cv._bind(layout, seed)
    if not isinstance(cv, str | bytes):
        if hasattr(cv, "split"):
            return _plan_of_splitter(cv, task, layout, seed)
        if isinstance(cv, Iterable):
            return _plan_of_pairs(cv, layout)
    raise TypeError(
        f"cv={cv!r} is not valid; use a number of folds, a splitter, "
        "or an iterable of (train, test) pairs."
    )


def _plan_of_splitter(cv: Any, task: Task, layout: Layout, seed: int) -> Plan:
    name = type(cv).__name__
    scheme, uses_groups = _KNOWN.get(type(cv), ("custom", True))
    if layout.is_grouped and not uses_groups:
        raise ValueError(
            f"cv={name} ignores groups, so a group would be on both sides of a split; "
            "use a splitter that honours them, such as fastresample.KFold."
        )
    if isinstance(cv, _STRATIFIED) and task.truth.is_passed_through:
        raise ValueError(
            f"cv={name} needs one label per row, but y is {kind_of_target(task.y)}; use "
            "fastresample.KFold, and give its stratify an array of labels."
        )
    if scheme == "leave_one_out" and layout.is_grouped == uses_groups:
        return LeaveOneOut()._bind(layout, seed)  # The same splits, without n² indices.
    is_dealt = type(cv) is sk.StratifiedKFold and not (cv.shuffle or untested_version())
    codes = task.truth.codes
    if is_dealt and codes.size and (pairs := unshuffled_strata(codes, cv.n_splits)):
        design = Design(scheme, len(pairs), len(pairs), name, strata=layout.given_strata(True))
        return ForeignPlan(iter(pairs), layout, design)

    if hasattr(cv, "random_state"):
        cv = copy.deepcopy(cv)  # Drawing must not advance the caller's generator.
        if cv.random_state is None and getattr(cv, "shuffle", True):
            cv.random_state = derive_seed(seed, "split") % 2**32
    data = [task.X, task.target]
    if layout.is_grouped:
        data.append(task.given_groups)
    elif _requires_groups(cv.split):
        data.append(None)

    # An unknown splitter's count may be only an estimate, so its splits are counted as they come.
    n_splits = int(cv.get_n_splits(*data)) if type(cv) in _KNOWN else None
    per_repeat = n_splits
    if scheme == "subsampling":
        per_repeat = 1
    elif n_splits is not None:
        per_repeat = n_splits // getattr(cv, "n_repeats", 1)
    strata = layout.given_strata(isinstance(cv, _STRATIFIED))
    times = layout.universe if scheme == "time" else None
    design = Design(scheme, n_splits, per_repeat, name, strata=strata, times=times)
    return ForeignPlan(checked_pairs(cv.split(*data), layout), layout, design)


def _requires_groups(split: Any) -> bool:
    parameter = inspect.signature(split).parameters.get("groups")
    return parameter is not None and parameter.default is parameter.empty


def _plan_of_pairs(cv: Iterable[Any], layout: Layout) -> Plan:
    pairs: Iterator[Any] = checked_pairs(cv, layout)
    if not isinstance(cv, Sized):
        return ForeignPlan(pairs, layout, Design("custom", None, None, "given splits"))
    listed = list(pairs)  # Already in memory, so all are checked before any is fitted.
    if not listed:
        raise ValueError("cv is empty; give at least one (train, test) pair.")
    return ForeignPlan(iter(listed), layout, design_of_list(listed, layout))
