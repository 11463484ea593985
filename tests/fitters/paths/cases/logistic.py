import numpy as np
from sklearn.linear_model import LogisticRegression

from tests.fitters.paths.cases import Case

STRENGTH = "alpha" if "alpha" in LogisticRegression().get_params() else "C"
"""The parameter that the installed scikit-learn wants."""


def strength(C):
    return C if STRENGTH == "C" else 1 / C


def logistic(C=1.0, **params):
    return LogisticRegression(**{STRENGTH: strength(C)}, **params)


def case(thorough=False, falls_back=(), skips=(), **params):
    return Case(
        logistic(**params), 1e-6, thorough=thorough, falls_back=dict(falls_back), skips=skips
    )


CASES = [
    # With an offset, rounding moves scikit-learn's own answer. test_own_score.py has that case.
    case(thorough=True, falls_back={"outlier": "scale X"}, skips=["offset"]),
    case(C=np.inf),
    case(max_iter=3),
    case(tol=0.05),
    case(C=0.01, solver="newton-cg"),
    case(solver="newton-cg", max_iter=2, fit_intercept=False),
    case(solver="newton-cholesky", thorough=True, falls_back={"outlier": "scale X"}),
    case(C=np.inf, solver="newton-cholesky", max_iter=2),
    case(C=300, fit_intercept=False),
    case(class_weight="balanced"),
    case(class_weight={0: 3, 1: 0.5}, fit_intercept=False),
]
