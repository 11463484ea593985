"""Few rounds, and leaves small enough that sixty rows grow real trees."""

from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from tests.fitters.paths.cases import Case

SMALL = {"max_iter": 2, "min_samples_leaf": 4, "max_leaf_nodes": 5}
ONE_TARGET = {"many": "several columns"}

CASES = [
    Case(HistGradientBoostingClassifier(**SMALL), thorough=True),
    Case(HistGradientBoostingClassifier(class_weight="balanced", max_bins=16, **SMALL)),
    Case(HistGradientBoostingClassifier(max_features=0.5, random_state=0, **SMALL)),
    Case(HistGradientBoostingRegressor(**SMALL), thorough=True, falls_back=ONE_TARGET),
    Case(HistGradientBoostingRegressor("quantile", quantile=0.3, **SMALL), falls_back=ONE_TARGET),
]
