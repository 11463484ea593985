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

TWO_CLASSES = {"many": "two classes"}
CASES += [
    case(solver="liblinear", falls_back=TWO_CLASSES, class_weight="balanced"),
    case(solver="liblinear", falls_back=TWO_CLASSES, max_iter=2, fit_intercept=False),
    case(solver="liblinear", falls_back=TWO_CLASSES, l1_ratio=1, random_state=0),
    case(
        C=20, solver="liblinear", falls_back=TWO_CLASSES, l1_ratio=1, max_iter=3,
        intercept_scaling=3, class_weight={0: 2}, random_state=np.random.RandomState(1),
    ),
    case(solver="saga", max_iter=4, class_weight="balanced", random_state=0),
    case(C=0.3, solver="saga", l1_ratio=0.5, tol=0.1, fit_intercept=False, random_state=1),
]  # fmt: skip
if STRENGTH == "alpha":
    CASES += [
        case(l1_ratio=1, C=0.5),
        case(l1_ratio=0.3, solver="newton-cd-gram", fit_intercept=False, max_iter=2),
        case(solver="newton-cd", falls_back=TWO_CLASSES, class_weight="balanced"),
    ]
