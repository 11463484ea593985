"""What the scaler learns from each training set, against `StandardScaler`."""

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from fastresample._core._rows import RowSets
from fastresample.fitters.steps._scaler import Scaler, ScalerFitter

pytestmark = pytest.mark.paths


@pytest.mark.parametrize("n_passes", [1, 2])
@pytest.mark.parametrize("scales", [False, True])
@pytest.mark.parametrize("centres", [False, True])
def test_each_training_set_with_its_copies(centres, scales, n_passes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 5)) * [1, 1e-6, 0, 0, 50] + [1e3, 0, 0.3, 0, -2]
    X[7, 3] = 1  # Constant in the last set only.
    sets = [np.arange(90), np.r_[7, rng.integers(90, size=70)], np.arange(10, 45)]
    learnt = ScalerFitter(Scaler(centres, scales), X, n_passes).fit(RowSets.of(sets))
    for rows, shift, scale in zip(sets, learnt.shift, learnt.scale, strict=True):
        real = StandardScaler(with_mean=centres, with_std=scales).fit(X[rows])
        np.testing.assert_allclose((X - shift) / scale, real.transform(X), atol=1e-11)


def test_a_spread_at_the_scalers_limit_is_in_doubt():
    X = 1 + np.outer(np.tile([-1, 1], 50), [10, 100, 1000]) * 2.0**-52
    learnt = ScalerFitter(Scaler(True, True), X).fit(RowSets.single(np.arange(100)))
    np.testing.assert_allclose(learnt.scale, [[1, np.nan, 1000 * 2.0**-52]])
