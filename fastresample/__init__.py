"""Fast cross-validation and bootstrap for scikit-learn models. Start with `evaluate`."""

from fastresample import errors, metrics
from fastresample.procedures._evaluate import evaluate
from fastresample.results._evaluation import Evaluation
from fastresample.results._records import Comparison, Interval
from fastresample.splitters._bootstrap import Bootstrap
from fastresample.splitters._holdout import Holdout
from fastresample.splitters._kfold import KFold
from fastresample.splitters._leave_one_out import LeaveOneOut
from fastresample.splitters._rolling_origin import RollingOrigin

__version__ = "0.1.0"

__all__ = [
    "Bootstrap",
    "Comparison",
    "Evaluation",
    "Holdout",
    "Interval",
    "KFold",
    "LeaveOneOut",
    "RollingOrigin",
    "errors",
    "evaluate",
    "metrics",
]
