import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastresample as fr


@pytest.mark.parametrize("method", ["CC", "MI_LOGT", "MI_T"])
def test_measures_match_rsimsum(reference, method):
    table, values = reference.table("misim"), reference.values("mcse_misim")[method]
    b, se = (table[column][table["method"] == method] for column in ("b", "se"))

    def against(truth):
        return fr.stats.monte_carlo_performance(b, truth, standard_errors=se)

    found, misses = against(0.5), against(0).coverage
    measures = {
        "bias": found.bias,
        "empse": found.sd,
        "mse": found.mse,
        "modelse": found.model_se,
        "cover": found.coverage,
        "becover": against(b.mean()).coverage,
        "power": type(misses)(1 - misses.value, misses.mc_error),
    }
    assert found.n == values["nsim"]["est"]
    for name, measure in measures.items():
        own = {"est": measure.value, "mcse": measure.mc_error}
        assert own == pytest.approx(values[name], **reference.tolerance("mcse_misim")), name


@given(st.integers(0, 99), st.integers(4, 600), st.sampled_from([0, 1e6]))
def test_measures_match_their_definitions(seed, n, offset):
    truth, noise = np.random.default_rng(seed).normal(size=(2, n))
    truth, estimates = truth + offset, truth + noise + offset + 3
    given = np.r_[np.nan, estimates, np.inf]
    found = fr.stats.monte_carlo_performance(
        given, np.r_[0, truth, 0], low=given - 3, high=given + 1
    )
    errors = estimates - truth
    assert found.n == n
    assert found.bias.value == pytest.approx(errors.mean())
    assert found.bias.mc_error == pytest.approx(errors.std(ddof=1) / n**0.5)
    assert found.sd.value == pytest.approx(estimates.std(ddof=1))
    assert found.rmse.value == pytest.approx(np.mean(errors**2) ** 0.5)
    assert found.mse.mc_error == pytest.approx((errors**2).std(ddof=1) / n**0.5)
    assert found.correlation.value == pytest.approx(np.corrcoef(truth, estimates)[0, 1])
    assert found.coverage.value == pytest.approx(np.mean((errors >= -1) & (errors <= 3)))
    assert found.width.value == pytest.approx(4)


def test_errors_of_correlation_and_rmse_match_their_spread():
    draws = np.random.default_rng(0).gamma(4, size=(300, 2, 400))
    studies = [fr.stats.monte_carlo_performance(a + b, a) for a, b in draws]
    for name in ("correlation", "rmse"):
        values, errors = np.transpose([list(vars(getattr(s, name)).values()) for s in studies])
        assert errors.mean() == pytest.approx(values.std(), rel=0.15)


def test_what_does_not_apply_is_nan():
    found = fr.stats.monte_carlo_performance([0.1, 0.7, 0.3], 0.3)
    assert np.isnan([found.correlation.value, found.coverage.value, found.model_se.value]).all()
    single = fr.stats.monte_carlo_performance([2.0], 1, low=[1], high=[1])
    assert (single.bias.value, single.coverage.value) == (1, 1)
    assert np.isnan([single.bias.mc_error, single.sd.value]).all()
    none = fr.stats.monte_carlo_performance([np.nan], 1)
    assert none.n == 0
    assert np.isnan([none.bias.value, none.sd.value, none.rmse.value]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": [1, 2, 3]}, "truth has 3 rows"),
        ({"low": [0, 0]}, "both limits"),
        ({"low": [0, 2], "high": [1, 1]}, "simulation 1"),
        ({"standard_errors": [1, -1]}, "standard_errors holds -1"),
        ({"estimates": []}, "estimates has shape"),
        ({"truth": "high"}, "give numbers"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        fr.stats.monte_carlo_performance(**{"estimates": [1, 2], "truth": 0, **options})
