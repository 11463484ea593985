"""scikit-learn's scorers as metrics."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from fastresample import _sklearn
from fastresample._core._checks import listing
from fastresample._core._features import take_rows
from fastresample._core._predictions import Output, Predictions
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth, regression_truth
from fastresample._core._types import NO_FLOATS, Floats, Ints
from fastresample._core._warnings import collect_warnings
from fastresample.metrics._custom import can_call, flat_if_single, score_each_set, takes_argument
from fastresample.metrics._metric import Metric, Needs

_OUTPUT_OF_METHOD: dict[str, Output] = {
    "predict_proba": "probabilities",
    "decision_function": "decisions",
}
_MOST_TRIAL_CLASSES = 500  # A trial's predictions grow with the square of this.


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ModelScorer(Metric):
    """A callable that needs the fitted model itself, so only the generic fitter serves it."""

    _scorer: Any

    def _check(self, truth: Truth) -> None:
        super()._check(truth)
        if callable(self._scorer) and not truth.is_passed_through:
            _check_signature(self._scorer, self.name, has_y=True)


class _StoredScorer(Metric):
    """A scorer that reads stored predictions."""

    def _check(self, truth: Truth) -> None:
        super()._check(truth)
        if (truth.classes != np.sort(truth.classes)).any():
            raise ValueError(
                f"labels=[{listing(truth.classes)}] is not sorted, as scikit-learn's scorers "
                "need; sort it, and the columns of y_score with it."
            )
        self._try_out(truth)

    def _try_out(self, truth: Truth) -> None:
        """Run scikit-learn's function on a made-up sample, to learn if it suits such a target."""
        assert isinstance(self._kernel, _Replay)
        if not self._kernel.is_scikit_learns or truth.classes.size > _MOST_TRIAL_CLASSES:
            return
        sample, predicted = _made_up(truth)
        if self._output(predicted) is None:
            return  # The check of the model says what it lacks.
        rows = RowSets.single(np.arange(max(sample.codes.size, len(sample.values))))
        try:
            with collect_warnings():
                self._score(sample, rows, predicted)
        except (TypeError, ValueError) as error:
            kind = f"{truth.classes.size} classes" if truth.is_classification else "a regression"
            raise ValueError(
                f"scoring={self.name!r} cannot score {kind}; choose another metric, or change "
                f"its arguments. scikit-learn says: {error}"
            ) from error


def _made_up(truth: Truth) -> tuple[Truth, Predictions]:
    """A few rows of the same kind as `truth`, and good predictions for them."""
    if not truth.is_classification:
        values = np.tile([[1.5], [2.5], [3.5]], truth.values.shape[1])
        return regression_truth(values), {"values": values + 0.25}
    codes = np.tile(np.arange(truth.classes.size), 2)
    table = np.eye(truth.classes.size)[codes]
    decisions = table[:, 1:] - 0.5 if truth.classes.size == 2 else table
    sample = replace(truth, codes=codes, values=truth.values[:0], weights=NO_FLOATS)
    return sample, {"labels": codes, "probabilities": table, "decisions": decisions}


def metric_of_scorer(
    scorer: Callable[..., Any],
    name: str,
    is_classification: bool,
    of_positive: bool = False,
    has_y: bool = True,
) -> Metric:
    """With `of_positive`, the scorer sees the labels as 1 for the positive class and else 0."""
    methods = _sklearn.response_methods(scorer)
    plain: Needs = "labels" if is_classification else "values"
    takes_weights = takes_argument(_sklearn.score_function(scorer) or scorer, "sample_weight")
    traits: dict[str, Any] = {"name": name, "better": "higher", "_takes_weights": takes_weights}
    if not methods or not set(methods) <= {"predict", *_OUTPUT_OF_METHOD}:
        _check_signature(scorer, name, has_y)
        return ModelScorer(needs=plain, _scorer=scorer, _is_compiled=False, **traits)

    predict: Output = "labels" if is_classification else "values"
    reads = tuple(_OUTPUT_OF_METHOD.get(method, predict) for method in methods)
    needs: Needs = plain
    if "predict" not in methods:
        needs = "scores" if "decisions" in reads else "probabilities"
    return _StoredScorer(
        needs=needs,
        is_binary=of_positive,
        needs_pos_label=of_positive,
        _kernel=_Replay(scorer, of_positive),
        _reads=reads,
        _is_compiled=False,
        **traits,
    )


def scorer_of(metric: Metric) -> Any:
    """The scorer that a metric was made of, or None."""
    if isinstance(metric, ModelScorer):
        return metric._scorer if callable(metric._scorer) else None
    return metric._kernel.scorer if isinstance(metric._kernel, _Replay) else None


def on_fitted_model(metric: Metric) -> ModelScorer:
    """A scorer's metric, to be called on the model itself."""
    return ModelScorer(
        name=metric.name, needs=metric.needs, better=metric.better, _scorer=scorer_of(metric),
        _is_compiled=False, _takes_weights=metric._takes_weights,
    )  # fmt: skip


def name_of_scorer(scorer: Any) -> str:
    function = _sklearn.score_function(scorer) or scorer
    name = str(getattr(function, "__name__", type(function).__name__))
    return f"neg_{name}" if _sklearn.is_negated(scorer) else name


def is_scikit_learns(scorer: Any) -> bool:
    return str(getattr(_sklearn.score_function(scorer), "__module__", "")).startswith("sklearn.")


def check_scores_itself(name: str, scorer: Any, y: Any, kind: str) -> None:
    """Refuse one of scikit-learn's metrics of labels if it cannot score y as its own prediction."""
    if is_scikit_learns(scorer) and _sklearn.response_methods(scorer) == ("predict",):
        try:
            with collect_warnings():
                scorer(_Regressor({"values": y}), None, y)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"scoring={name!r} cannot score a y that is {kind}; choose another metric, such "
                f"as 'f1_macro'. scikit-learn says: {error}"
            ) from error


def _check_signature(scorer: Callable[..., Any], name: str, has_y: bool) -> None:
    if not can_call(scorer, 3) and (has_y or not can_call(scorer, 2)):
        raise TypeError(
            f"scoring={name} cannot be called as (estimator, X, y); wrap a function of "
            "(y_true, y_pred) in fastresample.metrics.make_metric."
        )


@dataclass(frozen=True)
class _Replay:
    """Runs a scorer on a stand-in for the model, which answers with stored predictions."""

    scorer: Callable[..., Any]
    of_positive: bool

    @property
    def is_scikit_learns(self) -> bool:
        return is_scikit_learns(self.scorer)

    def __call__(self, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
        # Only the user's own function can tell a series from an array, which is quicker.
        classes, given = truth.classes, None if self.is_scikit_learns else truth.given
        if self.of_positive:
            classes = (np.arange(classes.size) == truth.positive).astype(int)

        def score(rows: Ints, own: Predictions, **weights: Floats) -> Any:
            if truth.is_classification:
                stand_in, y_true = _Classifier(own, classes), classes[truth.codes[rows]]
            else:
                stand_in, y_true = _Regressor(own), flat_if_single(truth.values[rows])
            y_true = y_true if given is None else take_rows(given, rows)
            return self.scorer(stand_in, rows, y_true, **weights)

        return score_each_set(score, truth, sets, predicted)


class _Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, predicted: Predictions) -> None:
        self.predicted = predicted

    def predict(self, X: Any) -> Any:
        return flat_if_single(self.predicted["values"])


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, predicted: Predictions, classes: Any) -> None:
        self.predicted, self.classes_ = predicted, classes

    def __getattr__(self, method: str) -> Any:
        # A scorer takes the first method that exists, so only stored outputs may have one.
        output = "labels" if method == "predict" else _OUTPUT_OF_METHOD.get(method)
        if output is None or output not in self.predicted:
            raise AttributeError(method)
        stored = self.predicted[output]

        def answer(X: Any) -> Any:
            return self.classes_[stored] if output == "labels" else flat_if_single(stored)

        answer.__name__ = method
        return answer
