from sklearn.linear_model import LinearRegression, Ridge

from tests.fitters.paths.cases import Case

SINGULAR = ("constant", "constant_in_training", "duplicated", "wide", "outlier")

CASES = [
    Case(LinearRegression(), thorough=True, may_fall_back=SINGULAR),
    Case(LinearRegression(fit_intercept=False)),
    Case(Ridge(), thorough=True, may_fall_back=["outlier"]),
    Case(Ridge(30, fit_intercept=False)),
    Case(Ridge(0.01, solver="svd")),
]
