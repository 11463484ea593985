from sklearn.linear_model import RidgeClassifier

from tests.fitters.paths.cases import Case

AWKWARD = {"outlier": "ill-conditioned", "missing_class": "lacks a class"}

CASES = [
    Case(RidgeClassifier(class_weight="balanced"), thorough=True, falls_back=AWKWARD),
    Case(RidgeClassifier()),
    Case(RidgeClassifier(30, class_weight={0: 3, 1: 0.5}, fit_intercept=False)),
]
