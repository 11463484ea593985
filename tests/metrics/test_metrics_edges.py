"""Small inputs with known answers, and bad ones."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fastresample as fr

M = fr.metrics


def test_labels_give_the_order_of_the_columns():
    loss = M.log_loss(["b", "a"], [[0.9, 0.1], [0.2, 0.8]], labels=["b", "a"])
    assert loss == pytest.approx(0.164252, abs=1e-6)


def test_a_flat_score_belongs_to_the_greater_label_in_any_order():
    assert M.brier(["b", "a"], [1, 0], labels=["b", "a"]) == 0
    assert M.roc_auc(["b", "a"], [1, 0], labels=["b", "a"]) == 1
    assert M.brier(["b", "a"], [1, 0], pos_label="a") == 1
    assert M.roc_auc(["b", "a"], [1, 0], pos_label="a") == 0


@pytest.mark.parametrize(("y", "pos_label"), [([1, 1], None), ([1.0, 1.0], 1), (["x", "x"], "x")])
def test_one_class(y, pos_label):
    assert M.brier(y, [0.9, 0.7], pos_label=pos_label) == pytest.approx(0.05)
    assert np.isnan(M.roc_auc(y, [0.9, 0.7], pos_label=pos_label))
    assert M.recall(y, y, pos_label=pos_label) == 1


def test_only_negatives():
    for y, pos_label in (([0, 0], None), ([-1, -1], None), (["no", "no"], "yes")):
        assert M.brier(y, [0.1, 0.3], pos_label=pos_label) == pytest.approx(0.05)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_log_loss_is_clipped_alike_in_any_float_type(dtype):
    assert M.log_loss([0, 1], np.ones(2, dtype)) == pytest.approx(18.021827, abs=1e-6)


@pytest.mark.parametrize("pair", [("no", "yes"), (-1, 1), (False, True), (1, 2), (0.0, 1.0)])
def test_auc_under_any_labels(pair):
    assert M.roc_auc(np.repeat(pair, 2), [0.1, 0.6, 0.4, 0.9]) == 0.75


def test_auc_with_ties_in_any_order():
    y, scores = np.array([1, 0, 1, 0]), np.array([0.5, 0.5, 0.9, 0.1])
    for order in ([0, 1, 2, 3], [1, 0, 3, 2], [3, 2, 1, 0]):
        assert M.roc_auc(y[order], scores[order]) == 0.875


def test_auc_is_never_flipped():
    assert M.roc_auc([0, 0, 1, 1], [0.9, 0.4, 0.5, 0.1]) == 0.25


def test_classes_come_from_all_rows():
    y = [0, 1, 1, 1]
    assert M.confusion_matrix(y, y, index=[1, 2, 3]).tolist() == [[0, 0], [0, 3]]
    assert M.f1_macro([0, 1, 1], [0, 1, 1], labels=[0, 1, 2]) == 1


def test_zero_is_not_undefined():
    assert M.f1([0, 1], [1, 0]) == 0
    undefined = [
        M.precision([0, 1], [0, 0]),
        M.f1([0, 0], [0, 0]),
        M.mcc([0, 1], [1, 1]),
        M.r2([0.1] * 7, np.arange(7)),
        M.mape([0, 1], [1, 1]),
        M.calibration_slope([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.8]),
        M.mse([], []),
    ]
    assert np.isnan(undefined).all()


def test_mcc_does_not_overflow():
    counts = [90_000, 90_000, 10_000, 10_000]
    y, predicted = (np.repeat(v, counts).astype(np.int8) for v in ([1, 0, 0, 1], [1, 0, 1, 0]))
    assert M.mcc(y, predicted) == pytest.approx(0.8, abs=1e-12)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda y: np.array(y)[:, None],
        lambda y: np.array(y, object),
        lambda y: np.array(y)[::-1].copy()[::-1],
        lambda y: pd.DataFrame({"y": y}, index=[3, 2, 1, 0]),
        lambda y: pd.Series(y, dtype="category"),
        lambda y: pd.Series(y).convert_dtypes(),
        lambda y: pl.DataFrame({"y": y}),
        pl.Series,
    ],
)
@pytest.mark.parametrize("y", [[0, 0, 1, 1], ["n", "n", "y", "y"], [False, False, True, True]])
def test_any_container(wrap, y):
    assert M.roc_auc(wrap(y), wrap([0.1, 0.6, 0.4, 0.9])) == 0.75


def test_scikit_learn_names_keep_their_sign():
    metric = M.get("neg_root_mean_squared_error")
    assert (metric([0, 0], [3, -3]), metric.better, metric.bounds) == (-3, "higher", (-np.inf, 0))


def test_a_metric_is_the_same_in_a_worker_process():
    assert pickle.loads(pickle.dumps(M.r2)) is M.r2
    negated = pickle.loads(pickle.dumps(M.get("neg_mean_absolute_error")))
    assert negated._row_kernel is M.mae._row_kernel
    assert negated([0], [2]) == -2


def test_own_metrics():
    gap = M.make_metric(lambda y, p, sample_weight=None: np.average(p - y, weights=sample_weight))
    assert gap([1, 2], [2, 6], sample_weight=[3, 1], index=[[0, 1], [1, 1]]).tolist() == [1.75, 4]
    top = M.make_metric(lambda y, p: p[y == "a"].mean(), needs="probabilities", better="higher")
    assert top(["a", "b"], [0.9, 0.3], pos_label="a") == 0.9


def test_a_compiled_function_without_a_signature():
    with pytest.raises(ValueError, match="takes no sample_weight"):
        M.make_metric(max)([1], [3], sample_weight=[1])


THREE = ["Yes", "yes ", "No"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: M.roc_auc([0, 1, 1], [0.1, np.nan, np.nan]), "y_score is NaN at row 1"),
        (lambda: M.mse(np.array([0, 1, np.inf]), [0, 1, 2]), "y_true is inf at row 2"),
        (lambda: M.accuracy(["a", np.nan], ["a", "b"]), "y_true is NaN at row 1"),
        (lambda: M.accuracy(["a", "b"], ["a", None]), "y_pred is None at row 1"),
        (lambda: M.mse(pd.array([1, None], "boolean"), [0, 1]), "y_true is <NA> at row 1"),
        (lambda: M.mse(np.ma.array([1, 2], mask=[0, 1]), [0, 1]), "y_true is masked at row 1"),
        (lambda: M.f1(THREE, THREE, pos_label="Yes"), "'No', 'Yes', 'yes '"),
        (lambda: M.roc_auc(THREE, [0.1, 0.2, 0.3]), "'No', 'Yes', 'yes '"),
        (lambda: M.f1(["a", "b"], ["a", "b"]), "name it with pos_label"),
        (lambda: M.average_precision([1, 2], [0.1, 0.2]), "name it with pos_label"),
        (lambda: M.f1([0, 1], [0, 1], pos_label=2), "pos_label=2 is not among"),
        (lambda: M.accuracy([0, 1], [0.2, 0.7]), "y_pred is continuous"),
        (lambda: M.accuracy([0, 1], ["0", "1"]), "use the same labels"),
        (lambda: M.accuracy([0, 2], [0, 1], labels=[0, 1]), "y_true has the label 2"),
        (lambda: M.accuracy(np.arange(20_000), np.arange(20_000)), "limit of 10000 classes"),
        (lambda: M.mse([0, 1], [0, 1, 2]), "y_pred has 3 rows but y_true has 2"),
        (lambda: M.mse([0, 1], [0, 1], sample_weight=[1, -1]), "sample_weight is -1.0 at row 1"),
        (lambda: M.mse([0, 1], [0, 1], index=[0, 2]), "index holds 2, which is out of range"),
        (lambda: M.mse([0, 1], [0, 1], index=[[0], [1, -1]]), "index holds -1"),
        (lambda: M.mse([0, 1], [0, 1], index=[0.0, 1.0]), "index must hold integers"),
        (lambda: M.mse([0, 1], [0, 1], index=[True, False]), "flatnonzero"),
        (lambda: M.mse([0, 1], [0, 1], index=1), "index must be a flat array"),
        (lambda: M.brier([0, 1], [0.5, 1.5]), "1.5 at row 1"),
        (lambda: M.log_loss([0, 1], [[0.5, 0.5], [0.2, 0.2]]), "at row 1.*sum to 1"),
        (lambda: M.log_loss([0, 2], np.full((2, 3), 1 / 3)), "name all classes with labels"),
        (lambda: M.gaussian_deviance([0], [0], [0]), "y_std is 0.0 at row 0"),
        (lambda: M.get("acuracy"), "Did you mean 'accuracy'"),
        (lambda: M.roc_curve([1, 1], [0, 1]).dominates(M.roc_curve([0, 1], [0, 1])), "undefined"),
        (lambda: M.make_metric(lambda y, p: 0)([0], [0], sample_weight=[1]), "no sample_weight"),
        (lambda: M.make_metric(lambda y, p: 0, per_row=True)([0, 1], [0, 1]), "one loss per row"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
