from sklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor

from tests.fitters.paths.cases import Case

HAS_L1 = "l1_ratio" in PoissonRegressor().get_params()


def case(model, thorough=False, **falls_back):
    # With an offset, rounding moves scikit-learn's own answer.
    falls_back |= {"many": "y as a vector", "outlier": "scale X"}
    return Case(model, 1e-6, thorough=thorough, falls_back=falls_back, skips=["offset"])


CASES = [
    case(PoissonRegressor(), thorough=True),
    case(GammaRegressor(), thorough=True, float32="rounding decides"),
    case(TweedieRegressor(), thorough=True, float32="rounding decides"),
    case(PoissonRegressor(alpha=0, max_iter=3, fit_intercept=False)),
    case(TweedieRegressor(power=1.5, alpha=0.01, tol=0.01)),
    case(TweedieRegressor(power=3, alpha=0.1)),
    case(TweedieRegressor(power=0.5, alpha=0.1)),
    case(TweedieRegressor(power=1.2, alpha=0.01, solver="newton-cholesky")),
    case(TweedieRegressor(solver="newton-cholesky", max_iter=1)),
    *(case(GammaRegressor(alpha=0.02, l1_ratio=0.7)) for _ in range(HAS_L1)),
]
