"""From a linear classifier's decision values to the outputs that were asked for."""

import numpy as np

from fastresample._jit import kernel
from fastresample._predictions import Predictions
from fastresample._types import Floats2, OutFloats2


def write_outputs(decisions: Floats2, into: Predictions) -> None:
    """`decisions` has a column for each class, or for two classes that of the second."""
    if "decisions" in into:
        into["decisions"][:] = decisions
    if "labels" in into:
        into["labels"][:] = decisions[:, 0] > 0 if decisions.shape[1] == 1 else decisions.argmax(1)
    if "probabilities" in into:
        _softmax(decisions, into["probabilities"])


@kernel
def _softmax(decisions: Floats2, probabilities: OutFloats2) -> None:
    """In scikit-learn's order of operations, so that the same values round to 0 and 1."""
    n_columns = decisions.shape[1]
    for entry in range(decisions.shape[0]):
        if n_columns == 1:
            second = 1 / (1 + np.exp(-decisions[entry, 0]))
            probabilities[entry, 0], probabilities[entry, 1] = 1 - second, second
            continue
        highest, total = -np.inf, 0.0
        for k in range(n_columns):
            highest = max(highest, decisions[entry, k])
        for k in range(n_columns):
            probabilities[entry, k] = np.exp(decisions[entry, k] - highest)
            total += probabilities[entry, k]
        for k in range(n_columns):
            probabilities[entry, k] /= total
