"""A job's model with its learner from another library, and the ratio that we aim for."""

import importlib
from contextlib import suppress
from functools import partial

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import Pipeline

IN_INTELEX = {
    "RandomForestClassifier": "ensemble",
    "RandomForestRegressor": "ensemble",
    "ExtraTreesRegressor": "ensemble",
    "SVC": "svm",
    "SVR": "svm",
}


def rivals_of(model):
    learner = model[-1] if isinstance(model, Pipeline) else model
    name, found = type(learner).__name__, {}
    if name in IN_INTELEX:
        with suppress(ImportError):  # It exists only for x86-64.
            kind = getattr(importlib.import_module(f"sklearnex.{IN_INTELEX[name]}"), name)
            found["scikit-learn-intelex"] = kind(**learner.get_params() | {"n_jobs": 1}), 1
    if isinstance(learner, HistGradientBoostingClassifier):
        # Its other defaults are alike: 100 trees of 31 leaves, 20 rows a leaf, a rate of 0.1.
        found["LightGBM"] = LGBMClassifier(n_jobs=1, verbose=-1), 2
    return {rival: (ending_in(model, own), target) for rival, (own, target) in found.items()}


def ending_in(model, learner):
    if not isinstance(model, Pipeline):
        return learner
    return clone(model).set_params(**{model.steps[-1][0]: learner})


def pls_by_ikpls(model, X, y, folds):
    """Its own loop over the same folds, with the algorithm that shares cross-products."""
    fast = importlib.import_module("ikpls.fast_cross_validation.numpy").PLS(algorithm=2)
    X, y, labels = X.to_numpy(), y.to_numpy()[:, None], np.empty(len(y), int)
    for number, (_, test) in enumerate(folds.split(X)):
        labels[test] = number

    def scores(truth, by_components):
        error = np.mean((truth - by_components[-1]) ** 2)
        return np.sqrt(error), 1 - error / truth.var()

    return partial(fast.cross_validate, X, y, model.n_components, labels, scores, None, 1, 0)
