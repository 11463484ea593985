"""A job's model with its learner from another library, and the ratio that we aim for."""

import importlib
from contextlib import suppress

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
