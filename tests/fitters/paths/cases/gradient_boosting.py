"""Few stages of stumps with large leaves, in which two cuts seldom tie."""

from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from tests.fitters.paths.cases import Case

SMALL = {"n_estimators": 3, "max_depth": 1, "min_samples_leaf": 8, "random_state": 0}

CASES = [
    Case(
        GradientBoostingClassifier(**SMALL),
        thorough=True,
        falls_back={"missing_class": "lack a class"},
    ),
    Case(GradientBoostingRegressor(**SMALL), thorough=True, falls_back={"many": "a vector"}),
]
