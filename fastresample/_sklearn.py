"""All that depends on scikit-learn's version or on its private attributes.

To support a new version, compare the sources of each estimator that has a path, describe what
changed here, and raise `NEWEST_TESTED`.
"""

import re
from collections.abc import Mapping
from typing import Any

import sklearn

NEWEST_TESTED = (1, 10)
UNSET = "deprecated"
"""The default of a parameter that is on its way out."""


def _version() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", sklearn.__version__)[:3]))


VERSION = _version()

DISCRIMINANT_SVD_SUBTRACTS_CLASSES = VERSION < (1, 9, 1)
"""Whether that solver divides the pooled scatter by rows minus classes, and not by rows."""
DESCENT_HAS_RIDGE_GAP = VERSION >= (1, 9)
"""Whether coordinate descent without an L1 penalty has a duality gap that can close."""


def untested_version() -> str | None:
    """The installed version, if it is newer than those that the paths were compared with."""
    return str(sklearn.__version__) if _version()[:2] > NEWEST_TESTED else None


def logistic_strength(params: Mapping[str, Any]) -> float | None:
    """The weight of the penalty on `LogisticRegression`'s summed loss; None if it is given twice.

    From 1.10 on it is `alpha`, though `C` still works, and `penalty` is gone.
    """
    C, alpha = params.get("C", UNSET), params.get("alpha", 1.0)
    if params.get("penalty", UNSET) is None:
        return 0.0
    if C == UNSET:
        return float(alpha)
    return 1 / float(C) if alpha == 1 else None


def logistic_solver(params: Mapping[str, Any]) -> str:
    """Without an L1 penalty."""
    return "lbfgs" if params["solver"] == "auto" else str(params["solver"])


def has_callbacks(estimator: Any) -> bool:
    return hasattr(estimator, "_skl_callbacks")
