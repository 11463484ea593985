from sklearn.linear_model import ElasticNet, Lasso

from fastresample._sklearn import DESCENT_HAS_RIDGE_GAP
from tests.fitters.paths.cases import Case

CASES = [
    Case(Lasso(0.1), thorough=True),
    Case(Lasso(0.001, fit_intercept=False, precompute=True)),
    Case(Lasso(0.05, positive=True, selection="random", random_state=0)),
    Case(Lasso(100)),
    Case(Lasso(0.001, max_iter=2)),
    Case(Lasso(0.01, tol=0.1)),
    Case(ElasticNet(0.2), thorough=True),
    Case(ElasticNet(0.5, l1_ratio=0, positive=DESCENT_HAS_RIDGE_GAP)),  # Else it has no path.
    Case(ElasticNet(0.1, l1_ratio=0.9, fit_intercept=False)),
]
