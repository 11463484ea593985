"""Estimators and metrics that crash, hang or keep a log, for tests with worker processes."""

import os
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


class Unruly(RegressorMixin, BaseEstimator):
    """Predicts the mean, but misbehaves when it trains without the target `needs`.

    With `once`, a path, only the first such fit anywhere does.
    """

    def __init__(self, needs=None, act="exit", once=None):
        self.needs, self.act, self.once = needs, act, once

    def fit(self, X, y):
        print("a model's chatter must not confuse anyone")
        if self.needs is not None and self.needs not in y and _is_first(self.once):
            if self.act == "exit":
                os._exit(3)
            time.sleep(600)
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


class Logged(RegressorMixin, BaseEstimator):
    """A random model that appends its process id to the file `log` on every fit."""

    def __init__(self, log=None, seconds=0, random_state=None):
        self.log, self.seconds, self.random_state = log, seconds, random_state

    def fit(self, X, y):
        with open(self.log, "a") as file:
            print(os.getpid(), file=file)
        time.sleep(self.seconds)
        self.mean_ = np.random.default_rng(self.random_state).normal(np.mean(y))
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def logged(log):
    """The process id of each fit so far."""
    return [int(line) for line in Path(log).read_text().split()] if Path(log).exists() else []


def deadly_metric(y_true, y_pred):
    if 7 in y_true:
        os._exit(3)
    return np.mean(np.abs(y_true - y_pred))


def hang_without_seven(X):
    if len(X) > 10 and 7 not in X:
        time.sleep(600)
    return X


def _is_first(marker):
    if marker is None:
        return True
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
