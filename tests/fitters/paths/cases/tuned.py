from sklearn.linear_model import ElasticNetCV, LassoCV, LogisticRegressionCV, RidgeCV
from sklearn.model_selection import KFold, ShuffleSplit

from fastresample._sklearn import LOGISTIC_CV_IS_REWRITTEN
from tests.fitters.paths.cases import Case

ALPHAS = [30, 0.3, 3, 10]
ONE_TARGET = {"many": "one target"}
SINGLE = {"float32": "pass float64"} if LOGISTIC_CV_IS_REWRITTEN else {}
SHUFFLED = KFold(2, shuffle=True, random_state=0)


def logistic_cv(grid=10, scoring="accuracy", **params):
    """Without the warnings of any version."""
    if "alphas" in LogisticRegressionCV().get_params():
        return LogisticRegressionCV(alphas=grid, scoring=scoring, **params)
    quiet = {"l1_ratios": (0,), "use_legacy_attributes": False}
    return LogisticRegressionCV(Cs=grid, scoring=scoring, **quiet, **params)


CASES = [
    Case(RidgeCV(ALPHAS), thorough=True, falls_back={"outlier": "ill-conditioned"}),
    Case(RidgeCV(ALPHAS, fit_intercept=False, alpha_per_target=True)),
    Case(RidgeCV(ALPHAS, cv=3)),
    Case(RidgeCV(ALPHAS, cv=SHUFFLED, scoring="neg_root_mean_squared_error")),
    Case(LassoCV(alphas=4, cv=2), thorough=True, falls_back=ONE_TARGET),
    Case(LassoCV(alphas=5, cv=2, positive=True, fit_intercept=False), falls_back=ONE_TARGET),
    Case(LassoCV(alphas=[0.1, 1], selection="random", random_state=0), falls_back=ONE_TARGET),
    Case(ElasticNetCV(alphas=3, l1_ratio=[0.2, 1], cv=2), thorough=True, falls_back=ONE_TARGET),
    Case(ElasticNetCV(alphas=4, cv=ShuffleSplit(2, random_state=0)), falls_back=ONE_TARGET),
    Case(
        logistic_cv([0.3, 3], cv=2, scoring="neg_log_loss"),
        1e-6,
        thorough=True,
        falls_back={"missing_class": "or a class", "outlier": "stalls", **SINGLE},
        skips=["offset"],
    ),
    Case(logistic_cv(3, cv=2, class_weight="balanced"), 1e-6),
]
