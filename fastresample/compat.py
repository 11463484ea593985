"""scikit-learn's cross-validation functions, with its results, on our fast paths.

Change the import and nothing else. Each function takes scikit-learn's arguments and `engine`:

- ``"exact"``: exact fast paths, whose numbers are scikit-learn's to 1e-8.
- ``"auto"``: equivalent paths too, which may differ by solver tolerance, ties and unseeded draws.
- ``"fast"``: a fast path, or an error that says why there is none.
- ``"generic"``: scikit-learn alone.

Whatever a fast path cannot vouch for, be it one split or the whole call, scikit-learn does itself.
"""

from typing import Any

import numpy as np

from fastresample.procedures.compat import _permutation, _validation

__all__ = ["cross_val_predict", "cross_val_score", "cross_validate", "permutation_test_score"]


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: float | str = np.nan,
    engine: str = "exact",
) -> Any:
    """Score a model on each split, as ``sklearn.model_selection.cross_validate`` does.

    Parameters
    ----------
    engine : {"exact", "auto", "fast", "generic"}
        Which fast paths may be used. All other arguments are scikit-learn's.

    Returns
    -------
    dict
        Arrays with one item per split. Splits that a fast path did together have
        equal shares of its ``fit_time`` and ``score_time``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> result = cross_validate(Ridge(0.1), *load_diabetes(return_X_y=True), scoring=["r2"])
    >>> result["test_r2"].round(2).tolist()
    [0.41, 0.52, 0.49, 0.44, 0.54]
    """
    return _validation.cross_validate(_without_engine(locals()), engine)


def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: float | str = np.nan,
    engine: str = "exact",
) -> Any:
    """Give one score per split, as ``sklearn.model_selection.cross_val_score`` does.

    Parameters
    ----------
    engine : {"exact", "auto", "fast", "generic"}
        Which fast paths may be used. All other arguments are scikit-learn's.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> cross_val_score(Ridge(0.1), *load_diabetes(return_X_y=True)).round(2).tolist()
    [0.41, 0.52, 0.49, 0.44, 0.54]
    """
    return _validation.cross_val_score(_without_engine(locals()), engine)


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str | None = "2*n_jobs",
    method: str = "predict",
    engine: str = "exact",
) -> Any:
    """Predict each row while it is held out, as ``sklearn.model_selection.cross_val_predict`` does.

    Parameters
    ----------
    engine : {"exact", "auto", "fast", "generic"}
        Which fast paths may be used. All other arguments are scikit-learn's.

    Returns
    -------
    numpy.ndarray
        What `method` gives, in the order of the rows.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> cross_val_predict(Ridge(0.1), *load_diabetes(return_X_y=True)).shape
    (442,)
    """
    return _validation.cross_val_predict(_without_engine(locals()), engine)


def permutation_test_score(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = None,
    n_permutations: int = 100,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: int = 0,
    scoring: Any = None,
    params: dict[str, Any] | None = None,
    engine: str = "exact",
) -> Any:
    """Test a score against shuffled targets, as scikit-learn's function of this name does.

    Parameters
    ----------
    engine : {"exact", "auto", "fast", "generic"}
        Which fast paths may be used. All other arguments are scikit-learn's.

    Returns
    -------
    score : float
        The mean score with the targets as given.
    permutation_scores : numpy.ndarray
        The mean score after each shuffle.
    pvalue : float

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> float(permutation_test_score(Ridge(0.1), X, y, n_permutations=99)[2])
    0.01
    """
    return _permutation.permutation_test_score(_without_engine(locals()), engine)


def _without_engine(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name != "engine"}
