"""Records of the array-level functions print and convert as results do; tables keep to 80."""

import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge

import fastresample as fr
from fastresample._core._table import wrap

X, Y = load_diabetes(return_X_y=True)
SCORES = np.random.default_rng(0).random((40, 3))
LABELS = SCORES[:, 1] > 0.5


def widest_line(printed):
    lines = str(printed).splitlines()
    return max(sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) for line in lines)


@pytest.mark.parametrize("backend", ["pandas", "polars"])
@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: fr.metrics.roc_curve(LABELS, SCORES[:, 0]), "tpr"),
        (lambda: fr.metrics.pr_curve(LABELS, SCORES[:, 0]), "precision"),
        (lambda: fr.stats.corrected_t(SCORES[:, 0], test_to_train=0.1), "low"),
        (lambda: fr.stats.friedman(SCORES, better="lower"), "n_datasets"),
    ],
)
def test_records_print_and_convert(make, name, backend):
    record = make()
    assert widest_line(record) <= 80
    assert "<table>" in record._repr_html_()
    assert (record.to_frame(backend)[name].to_numpy() == getattr(record, name)).all()


def test_the_frame_of_a_rank_test_holds_the_ranks():
    frame = fr.stats.friedman(SCORES, better="lower").to_frame("pandas")
    expected = (SCORES.argsort(axis=1).argsort(axis=1) + 1).mean(axis=0)
    assert frame["mean_rank"].tolist() == pytest.approx(expected)


def test_long_numbers_continue_below():
    result = fr.bootstrap_validate(Ridge(), X, Y * 1e5, scoring="neg_mean_squared_error")
    assert widest_line(result) <= 80
    assert all(name in str(result) for name in ("apparent", "loo_bootstrap", "optimism"))


def test_wide_characters_count_twice():
    models = {f"岭回归模型甲{i}": Ridge(i + 1) for i in range(6)}
    result = fr.benchmark(models, {"a": (X, Y), "b": (X[:200], Y[:200])}, cv=3)
    assert widest_line(result) <= 80
    assert all(name in str(result) for name in models)


@pytest.mark.parametrize("model", ["Ridge", "HistGradientBoostingRegressor", "a b " * 30])
def test_names_stay_whole(model):
    names = ["neg_root_mean_squared_error", "neg_mean_absolute_percentage_error", "r2"]
    models, options = {model: Ridge(), "LinearDiscriminantAnalysis": Ridge(2)}, {"scoring": names}
    for result in (
        fr.evaluate(models, X, Y, cv=fr.KFold(3, n_repeats=2), train_scores=True, **options),
        fr.bootstrap_validate(models, X, Y, cv=fr.Bootstrap(5), **options),
        fr.evaluate_predictions(Y, dict.fromkeys(models, Y + 1), n_resamples=50, **options),
    ):
        assert widest_line(result) <= 80
        table = replace(result._table(), title="", notes=())
        cells = {word for row in (table.header, *table.rows) for word in " ".join(row).split()}
        assert cells <= set(table.text().replace("model,", "model").split())


def test_only_a_word_longer_than_a_line_is_broken():
    assert wrap("  one two_three four", 11) == ["  one", "two_three", "four"]
    assert wrap("neg_mean_squared_error", 14) == ["neg_mean_", "squared_error"]
    assert wrap("RandomForestClassifier", 14) == ["RandomForest", "Classifier"]
    assert wrap("岭回归模型", 4) == ["岭回", "归模", "型"]
