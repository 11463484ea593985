"""Metrics over index arrays. `Metric` describes the arguments that they share.

>>> roc_auc([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], index=[[0, 1, 2, 3], [0, 0, 2, 3]]).tolist()
[0.75, 1.0]
"""

from fastresample.metrics._calibration import calibration_intercept, calibration_slope
from fastresample.metrics._confusion import confusion_matrix
from fastresample.metrics._curves import PrecisionRecallCurve, RocCurve, pr_curve, roc_curve
from fastresample.metrics._custom import make_metric
from fastresample.metrics._labels import (
    accuracy,
    balanced_accuracy,
    error,
    f1,
    f1_macro,
    f1_micro,
    f1_weighted,
    fpr,
    kappa,
    mcc,
    npv,
    precision,
    precision_macro,
    precision_micro,
    precision_weighted,
    recall,
    recall_macro,
    recall_micro,
    recall_weighted,
    specificity,
)
from fastresample.metrics._lookup import get
from fastresample.metrics._metric import Metric
from fastresample.metrics._probabilities import brier, deviance, log_loss
from fastresample.metrics._ranking import average_precision, roc_auc, roc_auc_ovr
from fastresample.metrics._values import (
    gaussian_deviance,
    mae,
    mape,
    max_error,
    median_ae,
    mse,
    r2,
    rmse,
    sse,
)

__all__ = [
    "Metric",
    "PrecisionRecallCurve",
    "RocCurve",
    "accuracy",
    "average_precision",
    "balanced_accuracy",
    "brier",
    "calibration_intercept",
    "calibration_slope",
    "confusion_matrix",
    "deviance",
    "error",
    "f1",
    "f1_macro",
    "f1_micro",
    "f1_weighted",
    "fpr",
    "gaussian_deviance",
    "get",
    "kappa",
    "log_loss",
    "mae",
    "make_metric",
    "mape",
    "max_error",
    "mcc",
    "median_ae",
    "mse",
    "npv",
    "pr_curve",
    "precision",
    "precision_macro",
    "precision_micro",
    "precision_weighted",
    "r2",
    "recall",
    "recall_macro",
    "recall_micro",
    "recall_weighted",
    "rmse",
    "roc_auc",
    "roc_auc_ovr",
    "roc_curve",
    "specificity",
    "sse",
]
