"""Intervals and tests on plain arrays. The results' methods use the same code.

>>> test = corrected_t([0.02, 0.01, 0.03, 0.00, 0.04], test_to_train=1 / 4)
>>> round(test.estimate, 3), round(test.pvalue, 2)
(0.02, 0.13)
"""

from fastresample.stats._bootstrap_limits import bootstrap_interval, bootstrap_test
from fastresample.stats._corrected_t import bayesian_t, corrected_t
from fastresample.stats._delong import delong
from fastresample.stats._five_by_two import five_by_two_f, five_by_two_t
from fastresample.stats._holm import holm
from fastresample.stats._monte_carlo import monte_carlo_performance
from fastresample.stats._proportions import mcnemar, wilson
from fastresample.stats._ranks import friedman, pairwise_wilcoxon
from fastresample.stats._record import Inference, Probabilities
from fastresample.stats._wald import wald

__all__ = [
    "Inference",
    "Probabilities",
    "bayesian_t",
    "bootstrap_interval",
    "bootstrap_test",
    "corrected_t",
    "delong",
    "five_by_two_f",
    "five_by_two_t",
    "friedman",
    "holm",
    "mcnemar",
    "monte_carlo_performance",
    "pairwise_wilcoxon",
    "wald",
    "wilson",
]
