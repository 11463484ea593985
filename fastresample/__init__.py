"""Fast cross-validation and bootstrap for scikit-learn models. Start with `evaluate`."""

from fastresample import _old_pickles, compat, errors, metrics, plot, sources, stats
from fastresample.inference._pairwise import PairwiseComparisons
from fastresample.inference._records import Comparison, CurveBand, Interval
from fastresample.procedures.benchmark._benchmark import benchmark
from fastresample.procedures.benchmark._suite import Benchmark
from fastresample.procedures.bootstrap._bootstrap_validate import bootstrap_validate
from fastresample.procedures.bootstrap._validation import BootstrapValidation
from fastresample.procedures.evaluate._evaluate import evaluate
from fastresample.procedures.evaluate._evaluation import Evaluation
from fastresample.procedures.fixed._evaluate_predictions import evaluate_predictions
from fastresample.procedures.fixed._prediction_evaluation import PredictionEvaluation
from fastresample.procedures.intervals._error_interval import error_interval
from fastresample.procedures.permutation._permutation_test import permutation_test
from fastresample.procedures.studies._bias_variance import bias_variance
from fastresample.procedures.studies._simulate import simulate
from fastresample.procedures.studies._simulation import Simulation
from fastresample.procedures.studies._terms import BiasVariance
from fastresample.procedures.tuning._curves import learning_curve, validation_curve
from fastresample.procedures.tuning._grid_search import GridSearch
from fastresample.procedures.tuning._stepwise_search import StepwiseSearch
from fastresample.splitters._bootstrap import Bootstrap
from fastresample.splitters._holdout import Holdout
from fastresample.splitters._kfold import KFold
from fastresample.splitters._leave_one_out import LeaveOneOut
from fastresample.splitters._rolling_origin import RollingOrigin
from fastresample.storage._saving import load

__version__ = "0.1.0"

_old_pickles.install()

__all__ = [
    "Benchmark",
    "BiasVariance",
    "Bootstrap",
    "BootstrapValidation",
    "Comparison",
    "CurveBand",
    "Evaluation",
    "GridSearch",
    "Holdout",
    "Interval",
    "KFold",
    "LeaveOneOut",
    "PairwiseComparisons",
    "PredictionEvaluation",
    "RollingOrigin",
    "Simulation",
    "StepwiseSearch",
    "benchmark",
    "bias_variance",
    "bootstrap_validate",
    "compat",
    "error_interval",
    "errors",
    "evaluate",
    "evaluate_predictions",
    "learning_curve",
    "load",
    "metrics",
    "permutation_test",
    "plot",
    "simulate",
    "sources",
    "stats",
    "validation_curve",
]
