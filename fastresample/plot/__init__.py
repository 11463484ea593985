"""Draw results with matplotlib, which the ``plot`` extra installs.

Every function takes an optional ``ax`` and returns the axes that it drew on. The title
says what the bands, boxes or bars are.
"""

from fastresample.plot._calibration import calibration
from fastresample.plot._confusion import confusion_matrix
from fastresample.plot._curves import pr_curve, roc_curve
from fastresample.plot._ranks import critical_difference
from fastresample.plot._score_curves import learning_curve, validation_curve
from fastresample.plot._scores import running_estimate, scores
from fastresample.plot._studies import bias_variance, simulation
from fastresample.plot._validation import instability

__all__ = [
    "bias_variance",
    "calibration",
    "confusion_matrix",
    "critical_difference",
    "instability",
    "learning_curve",
    "pr_curve",
    "roc_curve",
    "running_estimate",
    "scores",
    "simulation",
    "validation_curve",
]
