from path_cases import Case
from sklearn.linear_model import ElasticNet, Lasso

TIGHT = {"tol": 1e-13, "max_iter": 100_000}

CASES = [
    Case(Lasso(0.1), 1e-6, TIGHT, thorough=True, may_fall_back=["duplicated"]),
    Case(Lasso(0.001, fit_intercept=False, precompute=True), 1e-6, TIGHT),
    Case(Lasso(0.05, positive=True, selection="random", random_state=0), 1e-6, TIGHT),
    Case(Lasso(100), 1e-6, TIGHT),
    Case(ElasticNet(0.2), 1e-6, TIGHT, thorough=True),
    Case(ElasticNet(0.5, l1_ratio=0, positive=True), 1e-6, {"tol": 1e-13}),
    Case(ElasticNet(0.1, l1_ratio=0.9, fit_intercept=False), 1e-6, TIGHT),
]
