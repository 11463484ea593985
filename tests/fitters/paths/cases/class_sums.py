from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Discriminant
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.naive_bayes import GaussianNB

from tests.fitters.paths.cases import Case

SINGULAR = ("constant", "duplicated", "wide")
# Priors for two classes do not suit three.
BINARY = {"may_fall_back": ["many"]}
UNWEIGHTED = {"may_fall_back": ["weights", "zero_weights"]}

CASES = [
    Case(Discriminant(), thorough=True, may_fall_back=SINGULAR),
    Case(Discriminant(priors=[0.2, 0.8], n_components=1, store_covariance=True), **BINARY),
    Case(Discriminant(priors=[0.2, 0.7, 0.1]), may_fall_back=["plain", "zero_weights"]),
    Case(Discriminant(solver="lsqr")),
    Case(Discriminant(solver="eigen")),
    Case(Discriminant(solver="eigen", shrinkage=1.0)),
    Case(
        Discriminant(solver="lsqr", shrinkage=0.3),
        thorough=True,
        may_fall_back=["constant", "outlier"],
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
    Case(DummyRegressor(strategy="constant", constant=2.5), may_fall_back=["many"]),
]
