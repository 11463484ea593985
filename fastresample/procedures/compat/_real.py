"""Real fits for the splits that a shortcut leaves, with scikit-learn's own warnings."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed

from fastresample._core._types import Ints
from fastresample._core._warnings import DEPRECATIONS
from fastresample._sklearn import index_rows
from fastresample.procedures.compat._shortcut import Call
from fastresample.procedures.compat._splits import Pair


class HandBack(Exception):
    """scikit-learn must do the whole call, on the splits that were drawn."""


class Trial:
    """Real work whose warnings are held until it is certain that it will not be done again."""

    def __init__(self) -> None:
        self.held: list[warnings.WarningMessage] = []

    @property
    def has_trouble(self) -> bool:
        """Whether other splits may warn in their own ways. A deprecation is the same for all."""
        return not all(issubclass(each.category, DEPRECATIONS) for each in self.held)

    def __call__(self, function: Callable[..., Any], /, *given: Any, **named: Any) -> Any:
        with warnings.catch_warnings(record=True) as caught:  # The user's filters still apply.
            try:
                result = function(*given, **named)
            except Exception as error:  # What follows a failure depends on all other splits.
                raise HandBack from error
        self.held += caught
        return result

    def release(self) -> None:
        for each in self.held:
            warnings.showwarning(each.message, each.category, each.filename, each.lineno)


def splitter_of(call: Call) -> Any:
    return check_cv(call["cv"], call["y"], classifier=is_classifier(call["estimator"]))


def draw(call: Call, splitter: Any, y: Any) -> Any:
    return splitter.split(*indexable(call["X"], y), groups=call["groups"])


def fit_and_apply(
    call: Call, work: Iterable[tuple[Any, Pair]], apply: Callable[..., Any], n_jobs: int | None
) -> list[Any]:
    """``apply(model, X, y)`` on the test rows, for each target and split in `work`."""
    pool = Parallel(n_jobs=n_jobs, pre_dispatch=call.get("pre_dispatch", "2*n_jobs"))
    fixed = apply, call["estimator"], call["X"], call["params"] or {}
    results: list[Any] = pool(delayed(_fit_and_apply)(*fixed, y, *pair) for y, pair in work)
    return results


def _fit_and_apply(
    apply: Callable[..., Any], estimator: Any, X: Any, params: Call, y: Any, train: Ints, test: Ints
) -> Any:
    # The only fit argument that a shortcut admits is one weight per row, or None.
    weights = {key: index_rows(row, train) for key, row in params.items() if row is not None}
    model = clone(estimator).fit(index_rows(X, train), index_rows(y, train), **weights)
    return apply(model, index_rows(X, test), index_rows(y, test))
