from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Discriminant
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.naive_bayes import GaussianNB

from tests.fitters.paths.cases import Case

SINGULAR = {"constant": "constant", "wide": "ill-conditioned"}
BINARY = {"falls_back": {"many": "priors has 2 values"}}
UNWEIGHTED = {"falls_back": dict.fromkeys(["weights", "zero_weights"], "weighted quantiles")}

CASES = [
    Case(Discriminant(), thorough=True, falls_back=SINGULAR),
    Case(Discriminant(priors=[0.2, 0.8], n_components=1, store_covariance=True), **BINARY),
    Case(Discriminant(priors=[0.2, 0.7, 0.1]), needs=["many"]),
    Case(Discriminant(solver="lsqr")),
    Case(Discriminant(solver="eigen")),
    Case(Discriminant(solver="eigen", shrinkage=1.0)),
    Case(
        Discriminant(solver="lsqr", shrinkage=0.3),
        thorough=True,
        falls_back={"constant": "constant", "outlier": "ill-conditioned"},
    ),
    Case(GaussianNB(), thorough=True),
    Case(GaussianNB(var_smoothing=0.3)),
    Case(GaussianNB(priors=[0.2, 0.8], var_smoothing=0), **BINARY),
    Case(DummyClassifier(), thorough=True),
    Case(DummyClassifier(strategy="most_frequent")),
    Case(DummyClassifier(strategy="constant", constant=1)),
    Case(DummyRegressor(), thorough=True),
    Case(DummyRegressor(strategy="median"), **UNWEIGHTED),
    Case(DummyRegressor(strategy="quantile", quantile=0.2), **UNWEIGHTED),
    Case(
        DummyRegressor(strategy="constant", constant=2.5),
        falls_back={"many": "one value per target"},
    ),
]
