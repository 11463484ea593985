"""Give the parts of an estimator that have no seed one from the run's."""

import numbers
from dataclasses import dataclass
from typing import Any

from sklearn.model_selection import check_cv
from sklearn.preprocessing import TargetEncoder

from fastresample._core._rng import derive_seed
from fastresample._sklearn import UNSET


def fit_seed(seed: int, number: int, position: int) -> int:
    """For split `number`, the seed of an estimator's unseeded part at `position`."""
    return derive_seed(seed, "fit", number, position) % 2**31


def is_unseeded(part: Any) -> bool:
    return getattr(part, "random_state", 0) is None or _is_seeded_by_its_cv(part)


def set_seed(part: Any, seed: int) -> None:
    if _is_seeded_by_its_cv(part):
        part.cv = _ShuffledFolds(part.cv, part.target_type != "continuous", seed)
    # Other libraries' set_params does more than scikit-learn's, which only sets the attribute.
    elif type(part).__module__.startswith("sklearn.") or not hasattr(part, "set_params"):
        part.random_state = seed
    elif "random_state" in part.get_params(deep=False):
        part.set_params(random_state=seed)


def _is_seeded_by_its_cv(part: Any) -> bool:
    """Once its `random_state` is deprecated, a number of folds shuffles with NumPy's state."""
    return (
        isinstance(part, TargetEncoder)
        and getattr(part, "random_state", UNSET) == UNSET
        and isinstance(part.cv, numbers.Integral)
        and bool(getattr(part, "shuffle", True))
    )


@dataclass(frozen=True)
class _ShuffledFolds:
    """The encoder's own folds, which are stratified or not by the target that reaches it."""

    n_splits: int
    may_stratify: bool
    seed: int

    def get_n_splits(self, *_: Any) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any) -> Any:
        options = {"classifier": self.may_stratify, "shuffle": True, "random_state": self.seed}
        return check_cv(self.n_splits, y, **options).split(X, y)
