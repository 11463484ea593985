"""Null scores by scikit-learn alone, on the permutations that a run draws."""

import numpy as np
from sklearn.model_selection import cross_val_score

from fastresample._core._task import make_task
from fastresample.procedures.permutation._shuffles import Shuffler

SEED = 3


def orders(y, count, groups=None, shuffle="auto", seed=SEED):
    """By permutation, the row whose target each row takes."""
    codes = np.unique(np.asarray(y), axis=0, return_inverse=True)[1].ravel()
    task = make_task(np.zeros((len(y), 1)), codes, is_classification=False, groups=groups)
    return Shuffler.of(shuffle, task, seed).orders(range(count))


def looped(model, X, y, count, cv, scoring, groups=None):
    """The estimate, then the null scores."""
    targets = [np.asarray(y)[order] for order in (slice(None), *orders(y, count, groups))]
    options = {"cv": cv, "scoring": scoring, "groups": groups, "error_score": "raise"}
    return np.array([cross_val_score(model, X, own, **options).mean() for own in targets])


def all_scores(result, *metric, **model):
    return np.r_[result.estimate(*metric, **model), result.null_scores(*metric, **model)]
