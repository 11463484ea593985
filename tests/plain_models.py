"""Small estimators for tests. They share no code with fastresample."""

import os
import warnings

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


class MeanOnly:
    """Has only fit and predict."""

    def fit(self, X, y):
        self.mean = np.mean(y, axis=0)

    def predict(self, X):
        return np.full(len(X), self.mean)


class Majority:
    """Has only fit and predict."""

    def fit(self, X, y):
        labels, counts = np.unique(y, return_counts=True)
        self.label = labels[counts.argmax()]

    def predict(self, X):
        return [self.label] * len(X)


class ClassShares(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, counts = np.unique(y, return_counts=True)
        self.shares_ = counts / counts.sum()
        return self

    def predict_proba(self, X):
        return np.tile(self.shares_, (len(X), 1))

    def predict(self, X):
        return np.repeat(self.classes_[self.shares_.argmax()], len(X))


class Recorder(RegressorMixin, BaseEstimator):
    """Predicts zero, and keeps what it was fitted on."""

    def fit(self, X, y, sample_weight=None, extra=None, constant=None):
        self.X_, self.y_, self.weights_ = X, y, sample_weight
        self.extra_, self.constant_, self.pid_ = extra, constant, os.getpid()
        return self

    def predict(self, X):
        return np.zeros(np.shape(X)[0])


class Moody(RegressorMixin, BaseEstimator):
    """Predicts the mean, but raises or warns when it trains without the target `needs`."""

    def __init__(self, needs=None, reaction="raise"):
        self.needs, self.reaction = needs, reaction

    def fit(self, X, y):
        self.mean_ = np.mean(y)
        if self.needs not in y:
            if self.reaction == "raise":
                raise ArithmeticError(f"no {self.needs}")
            if self.reaction == "nan":
                self.mean_ = np.nan
            else:
                warnings.warn(f"gap of {self.mean_:.6f}", RuntimeWarning, stacklevel=1)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


class Noise(RegressorMixin, BaseEstimator):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.level_ = np.random.default_rng(self.random_state).normal()
        return self

    def predict(self, X):
        return np.full(len(X), self.level_)
