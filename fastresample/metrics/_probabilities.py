"""Proper scoring rules for class probabilities."""

from functools import partial

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth
from fastresample._core._types import Floats, Floats2, Ints, OutFloats
from fastresample.metrics._metric import declare

CLIP = 2.0**-52
"""Probabilities are kept this far from 0 and 1 before a logarithm is taken."""


def _log_losses(factor: float, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    losses = np.empty(sets.rows.size)
    _negative_logs(factor, truth.codes, sets.rows, predicted["probabilities"], losses)
    return losses


def _brier_losses(truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    losses = np.empty(sets.rows.size)
    _squared_distances(truth.codes, sets.rows, predicted["probabilities"], losses)
    return losses


@kernel
def _negative_logs(
    factor: float, codes: Ints, rows: Ints, probabilities: Floats2, losses: OutFloats
) -> None:
    for entry in range(rows.size):
        given = probabilities[entry, codes[rows[entry]]]
        losses[entry] = -factor * np.log(min(max(given, CLIP), 1 - CLIP))


@kernel
def _squared_distances(codes: Ints, rows: Ints, probabilities: Floats2, losses: OutFloats) -> None:
    n_classes = probabilities.shape[1]
    for entry in range(rows.size):
        total = 0.0
        for k in range(n_classes):
            total += (probabilities[entry, k] - (k == codes[rows[entry]])) ** 2
        losses[entry] = total / 2 if n_classes == 2 else total


_rule = partial(declare, needs="probabilities", better="lower", is_row_mean=True, is_proper=True)

brier = _rule(
    "brier",
    "Squared error of the probability; with more than two classes, summed over them.",
    bounds=(0, 2),
    _row_kernel=_brier_losses,
)
log_loss = _rule(
    "log_loss",
    "Minus the mean log-likelihood, with probabilities clipped at 2⁻⁵².",
    bounds=(0, np.inf),
    _row_kernel=partial(_log_losses, 1.0),
)
deviance = _rule(
    "deviance",
    "Minus twice the mean log-likelihood.",
    bounds=(0, np.inf),
    _row_kernel=partial(_log_losses, 2.0),
)
