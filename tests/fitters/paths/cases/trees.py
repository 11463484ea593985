"""Shallow trees with large leaves, in which two columns seldom cut a node equally well."""

from dataclasses import replace

from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.fitters.paths.cases import Case

SHALLOW = {"max_depth": 2, "min_samples_leaf": 6}
STUMP = {"max_depth": 1, "min_samples_leaf": 10}
BY_ENTROPY = {"max_depth": 1, "min_samples_leaf": 8, "criterion": "entropy"}
UNDRAWN = {"n_estimators": 2, "bootstrap": False, "max_features": None}

_UNSEEDED = [
    Case(DecisionTreeClassifier(**BY_ENTROPY), thorough=True),
    Case(DecisionTreeClassifier(**STUMP)),
    Case(DecisionTreeClassifier(class_weight="balanced", **STUMP)),
    Case(DecisionTreeRegressor(**SHALLOW), thorough=True),
    Case(DecisionTreeRegressor(min_samples_split=0.4, min_samples_leaf=0.1)),
    Case(DecisionTreeRegressor(min_weight_fraction_leaf=0.15)),
    Case(DecisionTreeRegressor(min_impurity_decrease=0.2, min_samples_leaf=5)),
    Case(RandomForestClassifier(**UNDRAWN, **BY_ENTROPY), thorough=True),
    Case(RandomForestClassifier(class_weight="balanced_subsample", **UNDRAWN, **STUMP)),
    Case(RandomForestRegressor(**UNDRAWN, **SHALLOW), thorough=True),
]
_SEEDED = [
    Case(
        DecisionTreeClassifier(
            random_state=1, max_features=2, max_leaf_nodes=3, min_samples_leaf=10
        )
    ),
    Case(RandomForestRegressor(2, random_state=1, max_features=2, **STUMP)),
    Case(ExtraTreesClassifier(2, random_state=1, **STUMP), thorough=True),
    Case(ExtraTreesRegressor(2, random_state=1, **SHALLOW), thorough=True),
]
CASES = [replace(case, refit_with={"random_state": 0}) for case in _UNSEEDED] + _SEEDED
