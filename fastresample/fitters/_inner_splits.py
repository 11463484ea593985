"""Estimators that split their training set again: keep groups and copies whole there.

What they need travels inside their `cv` parameter. That survives cloning, and passes
through pipelines whether or not metadata routing is on.
"""

import numbers
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from sklearn.frozen import FrozenEstimator

from fastresample._core._task import Task
from fastresample._core._types import Array, Floats, Ints
from fastresample._core._warnings import warn
from fastresample.errors import ResamplingWarning
from fastresample.fitters._routing import declines_weights
from fastresample.splitters._block import Block
from fastresample.splitters._resolve import _KNOWN

Choice: TypeAlias = dict[str, Any]
"""What a search chose, as numbers, text and lists of them."""

# By name, so that their modules need not be imported.
_HAND_ON_ALL_ROWS = (
    "ColumnTransformer", "FeatureUnion", "MultiOutputRegressor", "OneVsRestClassifier",
    "Pipeline", "SelectFromModel", "TransformedTargetRegressor", "VotingClassifier",
    "VotingRegressor",
)  # fmt: skip
_REMEDY = "Use fastresample.GridSearch or cv=fastresample.KFold(5), on its own or in a Pipeline"


class OwnSearch:
    """Marks our searches, which honour all of `InnerSplits`."""

    estimator: Any

    def _choice(self) -> Choice:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class InnerSplits:
    """A `cv`, with what the outer run knows about the rows that it is going to split."""

    cv: Any
    groups: Array | None
    fit_weights: Floats | None = None
    score_weights: Floats | None = None
    pos_label: Any = None

    def __repr__(self) -> str:
        return f"InnerSplits({self.cv!r})"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> Any:
        return self.cv.get_n_splits(X, y, self.groups)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        assert self.groups is not None
        for train, test in self.cv.split(X, y, self.groups):
            if np.isin(self.groups[test], self.groups[train]).any():
                warn_of_leak(f"cv={type(self.cv).__name__}")
            yield train, test


def inner_groups(task: Task, train: Ints) -> Array | None:
    """Labels of the training rows that must stay together: groups, or else copies of a row."""
    if task.groups.size:
        return (task.groups if task.given_groups is None else task.given_groups)[train]
    return train if np.bincount(train).max(initial=0) > 1 else None


def can_use_groups(cv: Any) -> bool:
    is_splitter = hasattr(cv, "split") and not isinstance(cv, str)
    return is_splitter and _KNOWN.get(type(cv), ("", True))[1]


def warn_of_leak(culprit: str, remedy: str = _REMEDY) -> None:
    warn(
        f"{culprit} splits its training set again, and puts rows of one group, or copies of one "
        "row in a bootstrap sample, on both sides; what it chooses is then overfitted. "
        f"{remedy}.",
        ResamplingWarning,
    )


def warn_of_leaks(name: str, task: Task, block: Block, splits: Ints) -> None:
    """As real fits on these splits would, of an estimator whose `cv` cannot use groups."""
    if not task.groups.size and inner_groups(task, block.universe) is None:
        splits = splits[~block.is_complement[splits]]
    for split in splits.tolist():
        if inner_groups(task, block.train_of(split)) is not None:
            warn_of_leak(name)


def holds_own_search(estimator: Any) -> bool:
    return any(isinstance(part, OwnSearch) for part in parts_of(estimator).values())


def splitting_parts(estimator: Any) -> dict[str, bool]:
    """The parts with a `cv`, by parameter name, and whether each sees the rows as they came.

    Those inside one of our searches are left to that search, and frozen ones are not fitted.
    """
    parts, found = parts_of(estimator), {}
    for name, part in parts.items():
        if not hasattr(part, "fit") or "cv" not in getattr(part, "__dict__", ()):
            continue
        steps = name.split("__") if name else []
        around = [parts.get("__".join(steps[:depth])) for depth in range(len(steps))]
        is_prefit = isinstance(part.cv, str)
        if not is_prefit and not any(
            isinstance(each, OwnSearch | FrozenEstimator) for each in around
        ):
            found[name] = all(_hands_on_all_rows(each) for each in around)
    return found


@contextmanager
def inner_splits(model: Any, names: Mapping[str, bool], task: Task, train: Ints) -> Iterator[None]:
    """While a fresh `model` is fitted, its `splitting_parts` know of `train`, or a warning says
    that they leak. Afterwards they forget, since the model may be refitted on other rows."""
    parts = parts_of(model) if names else {}
    given = {name: parts[name].cv for name in names}
    if names:
        _bind(parts, names, task, train)
    yield
    for name, cv in given.items():
        parts[name].cv = cv


def _bind(parts: Mapping[str, Any], names: Mapping[str, bool], task: Task, train: Ints) -> None:
    groups, truth = inner_groups(task, train), task.truth
    is_told = any(name.endswith("groups") for name in task.params)
    for name, sees_all_rows in names.items():
        part = parts[name]
        if isinstance(part, OwnSearch):
            # The outer run has the workers, the progress bar and the checkpoint.
            vars(part).update(n_jobs=1, progress=False, checkpoint=None)
        if sees_all_rows and isinstance(part, OwnSearch):
            vars(part)["cv"] = InnerSplits(
                vars(part)["cv"],
                groups,
                task.fit_weights[train]
                if task.fit_weights.size and not declines_weights(part)
                else None,
                truth.weights[train] if truth.weights.size else None,
                truth.classes[truth.positive] if truth.positive_is_known else None,
            )
        elif groups is None or (is_told and can_use_groups(part.cv)):
            continue
        elif sees_all_rows and can_use_groups(part.cv):
            part.cv = InnerSplits(part.cv, groups)
        else:
            warn_of_leak(type(part).__name__)


def choice_of(model: Any, names: Mapping[str, bool]) -> Choice | None:
    """What the searches among the `splitting_parts` of a fitted `model` chose."""
    parts, choice = parts_of(model), {}
    for name in names:
        part, own = parts.get(name), {}
        if isinstance(part, OwnSearch):
            own = part._choice() if hasattr(part, "best_estimator_") else {}
        elif hasattr(part, "best_params_"):
            own = plain_params(vars(part).get("best_params_", {}))
        elif hasattr(part, "support_"):
            own = {"features": np.flatnonzero(getattr(part, "support_", ())).tolist()}
        choice.update({f"{name}__{key}" if name else key: value for key, value in own.items()})
    return choice or None


def plain_params(params: Mapping[str, Any]) -> Choice:
    """With other objects than numbers and text as their repr, so that results hold no models."""
    return {name: _plain(value) for name, value in params.items()}


def describe(choice: Choice) -> str:
    pairs = (
        f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in choice.items()
    )
    return ", ".join(pairs) or "the estimator as given"


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, numbers.Real | str | None) else " ".join(repr(value).split())


def estimators_in_grid(search: Any) -> Iterator[Any]:
    """The estimators that a search tries as values, which `get_params` does not reach."""
    attributes = getattr(search, "__dict__", {})
    return _estimators_in([attributes.get("param_grid"), attributes.get("param_distributions")])


def values_in_grid(search: Any, parameter: str) -> list[Any]:
    """What a search lists for parameters of this name, at any depth."""
    attributes = getattr(search, "__dict__", {})
    grid = attributes.get("param_grid", attributes.get("param_distributions"))
    return [
        value
        for part in (grid if isinstance(grid, list | tuple) else [grid])
        if isinstance(part, Mapping)
        for name, values in part.items()
        if str(name).rpartition("__")[2] == parameter and isinstance(values, Iterable)
        for value in values
    ]


def _estimators_in(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _estimators_in(item)
    elif hasattr(value, "fit") and not isinstance(value, type):
        yield value


def parts_of(estimator: Any) -> dict[str, Any]:
    """By parameter name; an estimator in a foreign search's grid is named by its position."""
    nested = estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}
    parts = {"": estimator, **nested}
    for name, part in list(parts.items()):
        if hasattr(part, "fit") and not isinstance(part, OwnSearch):
            for position, tried in enumerate(estimators_in_grid(part)):
                for inner, each in parts_of(tried).items():
                    parts["__".join(filter(None, (name, str(position), inner)))] = each
    return parts


def is_one_of(estimator: Any, names: Collection[str]) -> bool:
    """Whether it is of one of these classes of scikit-learn, or of a subclass."""
    kinds = type(estimator).__mro__
    return any(kind.__module__.startswith("sklearn.") and kind.__name__ in names for kind in kinds)


def _hands_on_all_rows(wrapper: Any) -> bool:
    kind = type(wrapper)
    return kind.__module__.startswith("sklearn.") and kind.__name__ in _HAND_ON_ALL_ROWS
