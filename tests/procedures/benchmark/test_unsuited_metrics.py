"""A cell of a benchmark keeps the metrics that suit it."""

import numpy as np
import pytest
from sklearn import model_selection as sk
from sklearn.datasets import load_iris
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import fastresample as fr
from fastresample.errors import FitFailedWarning

X, Y = load_iris(return_X_y=True)
DATA = {"three": (X, Y), "two": (X[50:], Y[50:])}
MODELS = {"bayes": GaussianNB(), "ridge": RidgeClassifier()}
CV = sk.StratifiedKFold(5)


def expected(dataset, model, scoring):
    return sk.cross_val_score(MODELS[model], *DATA[dataset], cv=CV, scoring=scoring).mean()


@pytest.mark.parametrize("options", [{}, {"train_scores": True, "keep": "predictions"}])
def test_the_other_scores_remain(options, tmp_path):
    scoring = ["roc_auc", "accuracy", "neg_log_loss"]
    lacking = {"three": {"roc_auc"}, "ridge": {"neg_log_loss"}}
    for _ in ("run", "resume"):
        with pytest.warns(FitFailedWarning, match="3 of 4 cells lack a metric.*two classes"):
            result = fr.benchmark(
                MODELS, DATA, cv=CV, scoring=scoring, checkpoint=tmp_path / "run", **options
            )
    result.save(tmp_path / "saved")
    for each in (result, fr.load(tmp_path / "saved")):
        for row in each.summary("pandas").itertuples():
            is_lacking = row.metric in lacking.get(row.dataset, set()) | lacking.get(
                row.model, set()
            )
            right = np.nan if is_lacking else expected(row.dataset, row.model, row.metric)
            assert row.estimate == pytest.approx(right, nan_ok=True)
            assert row.n_failed == 5 * is_lacking
        assert len(each.failures) == 4
        assert [f.metric for f in each["two"].failures] == ["neg_log_loss"]
        assert "0.9" in str(each.by("accuracy"))
        assert "Left out" in str(each.pairwise)
        assert "failed" in str(each["three"])
        assert "stratified" not in str(each["three"])


def test_a_data_set_without_the_positive_label():
    data = {"has": (X[:100], Y[:100]), "two": DATA["two"]}
    with pytest.warns(FitFailedWarning, match="pos_label=0"):
        result = fr.benchmark(MODELS, data, cv=CV, scoring=["accuracy", "recall"], pos_label=0)
    assert result.table["two", "ridge"] == pytest.approx(expected("two", "ridge", "accuracy"))
    assert np.isnan(result.by("recall").table.values).tolist() == [[False] * 2, [True] * 2]


@pytest.mark.parametrize("options", [{"cv": CV, "pooled": True}, {"cv": fr.Holdout()}])
def test_a_metric_that_suits_no_cell(options):
    with pytest.warns(FitFailedWarning):
        result = fr.benchmark(MODELS, {"three": (X, Y)}, scoring=["roc_auc", "error"], **options)
    assert "No rank test" in str(result)
    assert result["three"].interval("error", model="ridge").high > 0


def test_a_cell_with_no_metric_fails_and_errors_can_be_raised():
    with pytest.warns(FitFailedWarning, match="2 of 4 cells failed"):
        assert list(fr.benchmark(MODELS, DATA, scoring="roc_auc")) == ["two"]
    with pytest.raises(ValueError, match="two classes"):
        fr.benchmark(MODELS, DATA, scoring=["accuracy", "roc_auc"], on_error="raise")
