import numpy as np
from path_cases import Case
from sklearn.linear_model import LogisticRegression

TIGHT = {"solver": "newton-cholesky", "tol": 1e-12}


def case(thorough=False, may_fall_back=(), **params):
    return Case(LogisticRegression(**params), 1e-6, TIGHT, thorough, may_fall_back)


CASES = [
    case(thorough=True, may_fall_back=["outlier"]),
    case(C=np.inf),
    case(C=0.01, solver="newton-cg"),
    case(C=300, fit_intercept=False),
    case(class_weight="balanced"),
    case(class_weight={0: 3, 1: 0.5}, fit_intercept=False),
]
