"""Populations to draw data sets from, for `simulate` and `bias_variance`.

A source is any callable ``(n, rng) -> (X, y)`` that draws independent rows with the NumPy
generator `rng`. If it also has ``mean(X)`` and ``noise_variance``, noise is told apart from bias.
"""

import math
import numbers
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from fastresample._core._checks import as_array, as_floats, check_count, check_length
from fastresample._core._features import as_labelled, count_rows, sliceable, take_rows
from fastresample._core._types import Array, Floats, Floats2

__all__ = ["Empirical", "Friedman1", "Linear", "Logistic", "TwoGaussians"]


@dataclass(frozen=True)
class _Synthetic(ABC):
    n_features: int

    def __call__(self, n: int, rng: np.random.Generator) -> tuple[Floats2, Array]:
        """Draw `n` rows."""
        rng = np.random.default_rng(rng)
        X = self._draw_features(check_count("n", n), rng)
        return X, self._draw_targets(X, rng)

    def mean(self, X: Any) -> Floats:
        """The mean of y at each row; for classes, the probability of label 1."""
        X = as_floats("X", X)
        X = X[:, None] if X.ndim == 1 else X
        if X.shape[1] != self.n_features:
            raise ValueError(
                f"X has {X.shape[1]} columns, but {self!r} has {self.n_features}; give as many."
            )
        return self._mean(X)

    def _draw_features(self, n: int, rng: np.random.Generator) -> Floats2:
        return rng.standard_normal((n, self.n_features))

    def _diagonal(self, length: float) -> Floats:
        """A vector of this length, with all entries equal."""
        return np.full(self.n_features, length / math.sqrt(self.n_features))

    @abstractmethod
    def _mean(self, X: Floats2) -> Floats: ...

    @abstractmethod
    def _draw_targets(self, X: Floats2, rng: np.random.Generator) -> Array: ...


@dataclass(frozen=True)
class _NormalNoise(_Synthetic):
    noise: float = 1.0

    def __post_init__(self) -> None:
        check_count("n_features", self.n_features)
        _check_size("noise", self.noise)

    @property
    def noise_variance(self) -> float:
        """The variance of y around its mean."""
        return float(self.noise) ** 2

    def _draw_targets(self, X: Floats2, rng: np.random.Generator) -> Array:
        return self._mean(X) + self.noise * rng.standard_normal(len(X))


class _Binary(_Synthetic):
    def noise_variance(self, X: Any) -> Floats:
        """The variance of the label at each row."""
        probability = self.mean(X)
        return probability * (1 - probability)

    def _draw_targets(self, X: Floats2, rng: np.random.Generator) -> Array:
        return (rng.random(len(X)) < self._mean(X)).astype(np.int64)


@dataclass(frozen=True)
class Linear(_NormalNoise):
    """Independent standard normal features, a linear mean of variance 1, and normal noise.

    Parameters
    ----------
    n_features : int
    noise : float
        The standard deviation of the noise.

    Examples
    --------
    >>> X, y = Linear(4, noise=0.0)(50, np.random.default_rng(0))
    >>> X.shape, np.allclose(y, X.sum(axis=1) / 2)
    ((50, 4), True)
    """

    @property
    def coefficients(self) -> Floats:
        """All equal to 1 / sqrt(n_features). There is no intercept."""
        return self._diagonal(1.0)

    def _mean(self, X: Floats2) -> Floats:
        return X @ self.coefficients


@dataclass(frozen=True)
class Friedman1(_NormalNoise):
    """Friedman's first problem: uniform features on [0, 1], of which five matter.

    The mean is ``10 sin(pi x0 x1) + 20 (x2 - 0.5)**2 + 10 x3 + 5 x4``.

    Parameters
    ----------
    n_features : int
        At least 5.
    noise : float
        The standard deviation of the normal noise.

    Examples
    --------
    >>> Friedman1(5).mean([[0.5, 1, 0.5, 0, 1]]).tolist()
    [15.0]
    """

    n_features: int = 10

    def __post_init__(self) -> None:
        check_count("n_features", self.n_features, 5)
        _check_size("noise", self.noise)

    def _draw_features(self, n: int, rng: np.random.Generator) -> Floats2:
        return rng.random((n, self.n_features))

    def _mean(self, X: Floats2) -> Floats:
        wave: Floats = 10 * np.sin(np.pi * X[:, 0] * X[:, 1])
        return wave + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


@dataclass(frozen=True)
class Logistic(_Binary):
    """Independent standard normal features, and labels 0 and 1 from a logistic model.

    Parameters
    ----------
    n_features : int
    signal : float
        The standard deviation of the log-odds. With 0, labels are fair coin flips.

    Examples
    --------
    >>> Logistic(2).mean([[1, -1]]).tolist()
    [0.5]
    """

    n_features: int = 5
    signal: float = 2.0

    def __post_init__(self) -> None:
        check_count("n_features", self.n_features)
        _check_size("signal", self.signal)

    def _mean(self, X: Floats2) -> Floats:
        probability: Floats = expit(X @ self._diagonal(self.signal))
        return probability


@dataclass(frozen=True)
class TwoGaussians(_Binary):
    """Two equally likely normal classes, 0 and 1, with identity covariance.

    Parameters
    ----------
    n_features : int
    separation : float
        The distance between the class means, which lie on the diagonal, either side of the
        origin. The least possible error is Phi(-separation / 2).

    Examples
    --------
    >>> TwoGaussians(1, separation=2).mean([[0], [1]]).round(3).tolist()
    [0.5, 0.881]
    """

    n_features: int = 2
    separation: float = 2.0

    def __post_init__(self) -> None:
        check_count("n_features", self.n_features)
        _check_size("separation", self.separation)

    def _draw_features(self, n: int, rng: np.random.Generator) -> Floats2:
        # Drawing the mixture, then the label given X, has the same joint law.
        sides = rng.integers(2, size=(n, 1)) - 0.5
        return super()._draw_features(n, rng) + sides * self._diagonal(self.separation)

    def _mean(self, X: Floats2) -> Floats:
        probability: Floats = expit(X @ self._diagonal(self.separation))
        return probability


class Empirical:
    """The rows of a data set as the population, drawn with replacement.

    A model's true error is its error on all rows, those that it was trained on included. That
    flatters flexible models unless the samples are much smaller than the data set.

    Parameters
    ----------
    X, y : array-like

    Examples
    --------
    >>> X, y = Empirical([[1], [2], [3]], [10, 20, 30])(5, np.random.default_rng(0))
    >>> [10 * row[0] for row in X] == y.tolist()
    True
    """

    _labelled: Any = None

    def __init__(self, X: Any, y: Any) -> None:
        self._X, self._y = sliceable("X", X), as_array("y", y)
        self._labelled = as_labelled(y, self._y) if hasattr(y, "iloc") else None
        check_length("y", len(self._y), "X", count_rows(self._X))
        if len(self._y) < 2:
            raise ValueError(f"X has {len(self._y)} rows; a population needs at least 2.")

    def __call__(self, n: int, rng: np.random.Generator) -> tuple[Any, Any]:
        """Draw `n` rows."""
        rows = np.random.default_rng(rng).integers(len(self._y), size=check_count("n", n))
        y = self._y if self._labelled is None else self._labelled
        return take_rows(self._X, rows), take_rows(y, rows)

    def __repr__(self) -> str:
        return f"Empirical({len(self._y):,} rows)"


def _check_size(name: str, value: Any) -> None:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name}={value!r} is not valid; use a finite number of zero or more.")
