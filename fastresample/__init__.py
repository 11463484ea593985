"""Fast cross-validation and bootstrap for scikit-learn models. Start with `evaluate`."""

from fastresample import compat, errors, metrics, plot, sources, stats
from fastresample.procedures._benchmark import benchmark
from fastresample.procedures._bias_variance import bias_variance
from fastresample.procedures._bootstrap_validate import bootstrap_validate
from fastresample.procedures._error_interval import error_interval
from fastresample.procedures._evaluate import evaluate
from fastresample.procedures._evaluate_predictions import evaluate_predictions
from fastresample.procedures._grid_search import GridSearch
from fastresample.procedures._score_curves import learning_curve, validation_curve
from fastresample.procedures._simulate import simulate
from fastresample.procedures._stepwise_search import StepwiseSearch
from fastresample.results._benchmark import Benchmark
from fastresample.results._bias_variance import BiasVariance
from fastresample.results._evaluation import Evaluation
from fastresample.results._pairwise import PairwiseComparisons
from fastresample.results._prediction_evaluation import PredictionEvaluation
from fastresample.results._records import Comparison, CurveBand, Interval
from fastresample.results._saving import load
from fastresample.results._simulation import Simulation
from fastresample.results._validation import BootstrapValidation
from fastresample.splitters._bootstrap import Bootstrap
from fastresample.splitters._holdout import Holdout
from fastresample.splitters._kfold import KFold
from fastresample.splitters._leave_one_out import LeaveOneOut
from fastresample.splitters._rolling_origin import RollingOrigin

__version__ = "0.1.0"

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
    "plot",
    "simulate",
    "sources",
    "stats",
    "validation_curve",
]
