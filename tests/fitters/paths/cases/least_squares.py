from sklearn.linear_model import LinearRegression, Ridge

from fastresample._sklearn import LEAST_SQUARES_CUTS_AT_TOL
from tests.fitters.paths.cases import Case

SINGULAR = ("constant_in_training", "outlier")

if not LEAST_SQUARES_CUTS_AT_TOL:  # Rounding then decides whether a direction is dropped.
    SINGULAR = [*SINGULAR, "duplicated"]

CASES = [
    Case(LinearRegression(), thorough=True, falls_back=dict.fromkeys(SINGULAR, "ill-conditioned")),
    Case(LinearRegression(fit_intercept=False)),
    Case(Ridge(), thorough=True, falls_back={"outlier": "ill-conditioned"}),
    Case(Ridge(30, fit_intercept=False)),
    Case(Ridge(0.01, solver="svd")),
]
