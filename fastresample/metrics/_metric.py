"""A metric: traits for the engine to read, and a kernel that scores many row sets."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np

from fastresample._core._checks import listing
from fastresample._core._jit import kernel
from fastresample._core._predictions import Output, Predictions
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth
from fastresample._core._types import Floats, Ints, OutFloats
from fastresample.metrics import _arguments

Needs: TypeAlias = Literal["labels", "scores", "probabilities", "values", "mean_and_std", "time"]
Better: TypeAlias = Literal["higher", "lower"] | None

SetKernel: TypeAlias = Callable[[Truth, RowSets, Predictions], Floats]
"""Gives one number per row set, or for row losses one per entry."""

_READS: dict[Needs, tuple[Output, ...]] = {
    "labels": ("labels",),
    "scores": ("decisions", "probabilities"),
    "probabilities": ("probabilities",),
    "values": ("values",),
    "mean_and_std": ("std",),
    "time": (),
}
_OPPOSITE: dict[Better, Better] = {"higher": "lower", "lower": "higher", None: None}


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    """A measure of predictions. Call it, or pass it as `scoring`.

    Every metric takes the truth, the predictions and these keywords:

    - ``index``: rows to score; a repeated row counts each time. A flat array gives
      a float; a matrix or a list of arrays gives one score per row of it.
    - ``sample_weight``: one non-negative weight per row.
    - ``pos_label`` and ``labels``, for classes: the positive label, and all classes
      in the order of the probability columns.

    An undefined score is NaN. Build your own with `make_metric`.

    Attributes
    ----------
    name : str
    needs : {"labels", "scores", "probabilities", "values", "mean_and_std", "time"}
        What the model must predict. A metric of time reads the clock instead.
    better : {"higher", "lower", None}
        None for a diagnostic whose ideal lies inside its range.
    bounds : tuple of float
    is_row_mean : bool
        Whether the score is a weighted mean of one number per row.
    is_proper : bool
        Whether it is a proper scoring rule: best, in expectation, at the true distribution.
    is_binary : bool
        Whether it is defined for two classes only.
    needs_pos_label : bool
        Whether its value depends on which class is positive.
    """

    name: str
    needs: Needs
    better: Better
    bounds: tuple[float, float] = (-np.inf, np.inf)
    is_row_mean: bool = False
    is_proper: bool = False
    is_binary: bool = False
    needs_pos_label: bool = False

    _kernel: SetKernel | None = None
    """If None, the score is `_from_mean` of the mean of `_row_kernel`."""
    _row_kernel: SetKernel | None = None
    """Row losses whose mean determines the score of a single output."""
    _from_mean: Callable[[Any], Any] | None = None
    """A monotone map from that mean to the score, such as RMSE's root."""
    _reads: tuple[Output, ...] = ()
    """The outputs that can serve it, in order of preference."""
    _is_compiled: bool = True
    """False if it calls Python once per set, and so may raise and holds the GIL."""
    _takes_weights: bool = True
    _curve: Literal["roc", "pr"] | None = None
    """The curve of which it is the area."""
    _sign: int = 1
    _scale: float = 1.0
    """Multiplies the mean of the row losses, to make it stand for a sum."""
    _origin: str | None = None
    """The built-in metric that this is, or was derived from."""
    _doc: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if not self._reads:
            object.__setattr__(self, "_reads", _READS[self.needs])
        if self._doc:
            object.__setattr__(self, "__doc__", self._doc)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        # By reference, so that in a worker process too its kernels are the built-in one's own.
        if self._origin is None:
            return super().__reduce_ex__(protocol)
        base = vars(BUILT_IN[self._origin])
        own = {item.name: getattr(self, item.name) for item in fields(self)}
        return _derived, (self._origin, {k: v for k, v in own.items() if v is not base[k]})

    def __repr__(self) -> str:
        return f"Metric({self.name!r}, needs={self.needs!r}, better={self.better!r})"

    def __call__(self, y_true: Any, y_pred: Any, *more: Any, **options: Any) -> Any:
        raise TypeError(f"{self.name} is a scorer of fitted models; pass it as scoring.")

    def _output(self, available: Collection[Output]) -> Output | None:
        """The output that this metric reads of those that a model gives."""
        return next((output for output in self._reads if output in available), None)

    def _check(self, truth: Truth) -> None:
        """Refuse a target that the metric cannot score."""
        if self.is_binary and truth.classes.size > 2:
            raise ValueError(
                f"{self.name} is for two classes, but y has {truth.classes.size} labels: "
                f"{listing(truth.classes)}. Merge labels that mean the same, "
                "or use a metric for many classes, such as 'f1_macro' or 'roc_auc_ovr'."
            )
        if truth.weights.size and not self._takes_weights:
            raise ValueError(
                f"{self.name} takes no sample_weight, so it cannot weight the score; "
                "give it that argument, or leave the weights out."
            )
        if self.needs_pos_label and not truth.positive_is_known:
            raise ValueError(
                f"{self.name} depends on which of the labels {listing(truth.classes)} is "
                "positive; name it with pos_label."
            )

    def _score(self, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
        """One score per set."""
        if self._kernel is not None:
            scores = self._kernel(truth, sets, predicted)
            return scores if self._sign > 0 else -scores
        means = weighted_means(self._row_losses(truth, sets, predicted), truth, sets)
        return self._score_of_mean(means)  # type: ignore[no-any-return]

    def _row_losses(self, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
        """One loss per entry, before `_score_of_mean`."""
        assert self._row_kernel is not None
        return self._row_kernel(truth, sets, predicted)

    def _score_of_mean(self, mean_loss: Any) -> Any:
        score = mean_loss if self._from_mean is None else self._from_mean(mean_loss)
        factor = self._sign * self._scale
        return score if factor == 1 else factor * score

    def _slope(self, mean_loss: Any) -> Any:
        """Of `_score_of_mean`. Without any loss there are no gaps for it to scale."""
        if self._from_mean is None:
            return self._sign * self._scale
        at = np.where(mean_loss > 0, mean_loss, 1)
        rise = self._score_of_mean(at * (1 + 1e-5)) - self._score_of_mean(at * (1 - 1e-5))
        return rise / (2 * 1e-5 * at)

    def _negated(self, name: str) -> Metric:
        low, high = self.bounds
        better = _OPPOSITE[self.better]
        return replace(self, name=name, better=better, bounds=(-high, -low + 0), _sign=-self._sign)

    def _score_fixed(self, truth: Truth, predicted: Predictions, index: Any) -> Any:
        """Score predictions that have one item per row."""
        self._check(truth)
        sets, by_entry, is_single = _arguments.selected(truth, predicted, index)
        scores = self._score(truth, sets, by_entry)
        return float(scores[0]) if is_single else scores


class LabelMetric(Metric):
    def __call__(
        self,
        y_true: Any,
        y_pred: Any,
        *,
        index: Any = None,
        sample_weight: Any = None,
        pos_label: Any = None,
        labels: Any = None,
    ) -> Any:
        checked = _arguments.of_labels(y_true, y_pred, sample_weight, pos_label, labels)
        return self._score_fixed(*checked, index)


class ScoreMetric(Metric):
    def __call__(
        self,
        y_true: Any,
        y_score: Any,
        *,
        index: Any = None,
        sample_weight: Any = None,
        pos_label: Any = None,
        labels: Any = None,
    ) -> Any:
        read = _arguments.of_scores if self.needs == "scores" else _arguments.of_probabilities
        return self._score_fixed(*read(y_true, y_score, sample_weight, pos_label, labels), index)


class ValueMetric(Metric):
    def __call__(
        self, y_true: Any, y_pred: Any, *, index: Any = None, sample_weight: Any = None
    ) -> Any:
        return self._score_fixed(*_arguments.of_values(y_true, y_pred, sample_weight), index)


class GaussianMetric(Metric):
    def __call__(
        self, y_true: Any, y_pred: Any, y_std: Any, *, index: Any = None, sample_weight: Any = None
    ) -> Any:
        truth, predicted = _arguments.of_values(y_true, y_pred, sample_weight)
        predicted["std"] = _arguments.standard_deviations(y_std, len(truth.values))
        return self._score_fixed(truth, predicted, index)

    def _check(self, truth: Truth) -> None:
        super()._check(truth)
        if truth.values.shape[1] > 1:
            raise ValueError(
                f"{self.name} is for one target, but y has {truth.values.shape[1]} columns; "
                "score each column on its own."
            )


CLASS_BY_NEEDS: dict[Needs, type[Metric]] = {
    "labels": LabelMetric,
    "scores": ScoreMetric,
    "probabilities": ScoreMetric,
    "values": ValueMetric,
    "mean_and_std": GaussianMetric,
}

BUILT_IN: dict[str, Metric] = {}


def declare(name: str, doc: str, *, needs: Needs, **traits: Any) -> Metric:
    """Make a built-in metric and register it by name."""
    BUILT_IN[name] = CLASS_BY_NEEDS[needs](name=name, needs=needs, _origin=name, _doc=doc, **traits)
    return BUILT_IN[name]


def _derived(origin: str, changes: dict[str, Any]) -> Metric:
    return replace(BUILT_IN[origin], **changes) if changes else BUILT_IN[origin]


def weighted_means(losses: Floats, truth: Truth, sets: RowSets) -> Floats:
    """The mean of each set's entries; NaN where they weigh nothing."""
    means = np.empty(len(sets))
    _weighted_means(losses, truth.weights, sets.rows, sets.offsets, means)
    return means


@kernel
def _weighted_means(
    losses: Floats, weights: Floats, rows: Ints, offsets: Ints, means: OutFloats
) -> None:
    for number in range(means.size):
        start, stop = offsets[number], offsets[number + 1]
        total, mass = 0.0, 0.0
        if weights.size == 0:
            mass = float(stop - start)
            for entry in range(start, stop):
                total += losses[entry]
        else:
            for entry in range(start, stop):
                weight = weights[rows[entry]]
                if weight > 0:  # A row without weight is absent, even if its loss is undefined.
                    total += weight * losses[entry]
                    mass += weight
        means[number] = total / mass if mass > 0 else np.nan
