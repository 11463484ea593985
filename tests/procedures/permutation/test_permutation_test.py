"""The p-value, failures, refusals, and the running and keeping of a permutation test."""

import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.semi_supervised import LabelSpreading

import fastresample as fr
from fastresample.errors import FitFailedWarning, UndefinedScoreWarning
from tests.plain_models import Moody
from tests.procedures.permutation.plain_loop import SEED, orders
from tests.storage.stored_calls import FOLDER, PERMUTATION_TEST
from tests.unruly_models import Logged, logged

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3))
Y = X[:, 0] + RNG.normal(0, 0.5, 40)
GROUPS = np.arange(40) // 4


def run(model=None, X=X, y=Y, **options):
    options = {"cv": 4, "n_permutations": 19, "random_state": SEED, **options}
    return fr.permutation_test(Ridge() if model is None else model, X, y, **options)


def test_losses_and_scores_count_in_their_own_direction():
    metrics = ["mse", "neg_mean_squared_error", "r2"]
    strong, weak = run(scoring=metrics), run(X=X[:, 1:], scoring=metrics, n_permutations=99)
    assert [strong.pvalue(metric) for metric in metrics] == [1 / 20] * 3
    n_lower = np.count_nonzero(weak.null_scores("mse") <= weak.estimate("mse"))
    n_higher = np.count_nonzero(weak.null_scores("r2") >= weak.estimate("r2"))
    assert 0 < n_lower < 99
    assert [weak.pvalue(each) * 100 for each in metrics] == pytest.approx(
        [n_lower + 1, n_lower + 1, n_higher + 1]
    )


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_a_permutation_that_gives_the_real_targets_back_is_a_tie(scale):
    groups = np.arange(40) // 10
    y = scale * np.array([0.1, 0.7, 0.2, 1.9])[groups]
    result = run(X=np.c_[y / scale, X], y=y, groups=groups, n_permutations=200)
    n_same = np.count_nonzero((y[orders(y, 200, groups)] == y).all(axis=1))
    assert n_same > 0
    assert result.pvalue() == (1 + n_same) / 201


class Picky(RegressorMixin, BaseEstimator):
    """Fails unless its first target is below 0."""

    def fit(self, X, y):
        if y[0] >= 0:
            raise ArithmeticError("too high")
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_permutations_without_a_score_are_left_out_of_both_counts():
    y, cv = np.r_[-1, Y[1:]], [(np.arange(30), np.arange(30, 40))]
    with pytest.warns(FitFailedWarning, match="too high"), pytest.warns(UndefinedScoreWarning):
        result = run({"picky": Picky(), "ridge": Ridge()}, y=y, cv=cv)
    fails, null = y[orders(y, 19)[:, 0]] >= 0, result.null_scores(model="picky")
    assert_array_equal(np.isnan(null), fails)
    assert [each.split for each in result.failures] == np.flatnonzero(fails).tolist()
    n_better = np.count_nonzero(null <= result.estimate(model="picky"))
    assert result.pvalue(model="picky") == (1 + n_better) / (1 + np.count_nonzero(~fails))
    assert result.summary("pandas")["n_permutations"].tolist() == [19 - fails.sum(), 19]
    with pytest.raises(ArithmeticError) as raised:
        run(Picky(), y=y, cv=cv, on_error="raise")
    assert f"Raised in permutation {fails.argmax()}." in raised.value.__notes__


def test_failed_splits_are_left_out_as_evaluate_does():
    y, model = np.arange(40.0), Moody(7)
    with pytest.warns(FitFailedWarning):
        result = run(model, y=y, n_permutations=2)
    with pytest.warns(FitFailedWarning):
        plain = [fr.evaluate(model, X, own, cv=4, random_state=SEED) for own in y[orders(y, 2)]]
    assert_allclose(result.null_scores(), [each.estimate() for each in plain])
    assert [each.split for each in result.failures] == [-1, 0, 1]
    with pytest.raises(ArithmeticError, match="no -1"):
        run(Moody(-1), y=y)


def test_an_undefined_estimate_has_no_pvalue():
    with pytest.warns(UndefinedScoreWarning):
        result = run(y=np.ones(40), scoring="r2")
    assert np.isnan(result.pvalue())
    assert "no score" in str(result)
    assert "19 undefined" in str(fr.plot.scores(result, ax=Figure().subplots()).get_legend().texts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shuffle": "blocks"}, "shuffle='blocks' is not valid"),
        ({"shuffle": "groups"}, "needs groups"),
        ({"shuffle": "within_groups"}, "needs groups"),
        ({"shuffle": "groups", "groups": GROUPS + 5}, "y varies in group '5'"),
        ({"shuffle": "within_groups", "groups": GROUPS, "y": GROUPS}, "would change nothing"),
        ({"n_permutations": 0}, "n_permutations=0 is not valid"),
        ({"n_permutations": 10**12}, "over the limit"),
        ({"n_permutations": 2 * 10**9, "scoring": ["mse", "mae"]}, "GiB, over the limit"),
        ({"y": None}, "y is None"),
        ({"cv": iter([])}, "used up"),
        ({"model": GaussianNB(), "y": Y > 0, "scoring": "calibration_slope"}, "neither higher"),
        (
            {
                "model": LabelSpreading(),
                "y": np.where(GROUPS, Y > 0, -1),
                "cv": [(np.arange(30), np.arange(30, 40))],
            },
            "unlabelled rows",
        ),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        run(**options)


@pytest.mark.parametrize(("model", "y"), [(Ridge(), Y), (GaussianNB(), Y > 0)])
def test_neither_workers_nor_the_length_change_a_bit(model, y, monkeypatch):
    serial = run(model, y=y, n_permutations=200).null_scores()
    assert_array_equal(run(model, y=y, n_permutations=70).null_scores(), serial[:70])
    monkeypatch.setattr("fastresample.scheduling._pacing.Pacer.is_nearly_done", lambda _: False)
    assert_array_equal(run(model, y=y, n_permutations=200, n_jobs=2).null_scores(), serial)


def test_processes_give_a_random_model_the_same_seeds(tmp_path):
    serial, parallel = (run(Logged(str(tmp_path / str(n))), n_jobs=n) for n in (1, 2))
    assert_array_equal(parallel.null_scores(), serial.null_scores())
    assert set(logged(tmp_path / "1")).isdisjoint(logged(tmp_path / "2"))


def test_a_checkpoint_is_extended_by_the_new_permutations_alone(tmp_path):
    model, path = Logged(str(tmp_path / "log")), tmp_path / "run"
    stopped = run(model, checkpoint=path, max_time=1e-9)
    assert stopped.null_scores().size == 1
    assert "max_time stopped the run short of 19" in str(stopped)
    resumed = run(model, checkpoint=path, random_state=None)
    assert len(logged(tmp_path / "log")) == 4 * 20
    assert str(resumed) == str(run(model))


def test_shared_fits_resume_to_the_last_bit(tmp_path):
    options = {"groups": GROUPS, "checkpoint": tmp_path / "run"}
    whole = run(groups=GROUPS, n_permutations=150).null_scores()
    for count in (70, 150, 100):
        assert_array_equal(run(n_permutations=count, **options).null_scores(), whole[:count])
    with pytest.raises(ValueError, match=r"belongs to another run.*shuffle"):
        run(shuffle="rows", **options)


@pytest.mark.filterwarnings("ignore:.*started with other versions")
def test_stored_files_still_open(tmp_path):
    folder, today = FOLDER / "version2" / "added", PERMUTATION_TEST(random_state=0)
    path = shutil.copy(folder / "permutation_test.checkpoint", tmp_path)
    resumed = PERMUTATION_TEST(checkpoint=path)
    for old in (fr.load(folder / "permutation_test.result"), resumed):
        assert str(old) == str(today)
        assert_allclose(
            old.null_scores("r2", model="plain"), today.null_scores("r2", model="plain")
        )


def test_it_prints_and_plots_names_as_text():
    result = run({"<b>$x$": Ridge(), "_other": Ridge(99)}, groups=GROUPS)
    assert "19 permutations within groups, 4-fold" in str(result)
    assert "&lt;b&gt;$x$" in result._repr_html_()
    ax = fr.plot.scores(result, ax=Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().texts] == [
        "<b>$x$: p = 0.05",
        "_other: p = 0.05",
    ]
    assert [bars.get_data().values.sum() for bars in ax.patches] == [19, 19]
    assert ax.lines[1].get_xdata()[0] == result.estimate(model="_other")
    with pytest.raises(ValueError, match="several models"):
        result.pvalue()
