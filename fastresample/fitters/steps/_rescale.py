"""The scalers of columns. Each only changes the shifts and factors of a split's map."""

import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import scipy.special
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from fastresample._core._types import Floats2
from fastresample.fitters._rules import FLAG, Rule, Rules
from fastresample.fitters.steps._order import extremes, quantiles
from fastresample.fitters.steps._reading import as_floats
from fastresample.fitters.steps._scaler import MARGIN_OF_SHARED_SUMS, Scaler
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._sums import moments
from fastresample.fitters.steps._tables import Numbers, Table, Values
from fastresample.fitters.steps._writing import written_out

UNSURE_SCALE = "meets a column that is empty, or constant but for rounding"


def _range_within(least: float, most: float) -> Rule:
    def accepts(given: Any) -> bool:
        are_numbers = len(given) == 2 and all(isinstance(end, numbers.Real) for end in given)
        return are_numbers and bool(least <= given[0] < given[1] <= most)

    return Rule(accepts, "two ascending numbers")


class Standardise(Step):
    rules: ClassVar[Mapping[type, Rules]] = {
        StandardScaler: {"copy": FLAG, "with_mean": FLAG, "with_std": FLAG}
    }

    @classmethod
    def of(cls, scaler: Scaler) -> "Standardise":
        return cls(StandardScaler, "", {"with_mean": scaler.centres, "with_std": scaler.scales})

    @property
    def scaler(self) -> Scaler:
        return Scaler(bool(self.params["with_mean"]), bool(self.params["with_std"]))

    def apply(self, table: Table) -> Table:
        own = self.dense(as_floats(table)) if self.scaler.centres else as_floats(table)
        if not self.scaler:
            return own
        _, means, variances = moments(own)
        n_train = own.splits.n_train.astype(float)
        learnt = self.scaler.learn(n_train, means, variances, MARGIN_OF_SHARED_SUMS)
        factors = 1 / learnt.scale
        return self.doubt_columns(own.rescaled(learnt.shift, factors), UNSURE_SCALE, ~(factors > 0))


class ByRange(Step):
    rules: ClassVar[Mapping[type, Rules]] = {
        MinMaxScaler: {"feature_range": _range_within(-1e100, 1e100), "copy": FLAG, "clip": FLAG},
        MaxAbsScaler: {"copy": FLAG, "clip": FLAG},
    }

    def apply(self, table: Table) -> Table:
        own = self.dense(as_floats(table)) if self.kind is MinMaxScaler else as_floats(table)
        least, most = extremes(own)
        bottom, top = self.params.get("feature_range", (-1, 1))
        if self.kind is MinMaxScaler:
            own, spans = _usable(self, own, most - least, most)
            own = own.rescaled(least - bottom * spans / (top - bottom), (top - bottom) / spans)
        else:
            own, spans = _usable(self, own, np.maximum(most, -least), 0 * most)
            own = own.rescaled(0.0, 1 / spans)
        if not self.params.get("clip"):
            return own
        own = written_out(own)
        return replace(own, values=Values(own.values.array.clip(bottom, top), own.values.has_gaps))


class ByQuantiles(Step):
    rules: ClassVar[Mapping[type, Rules]] = {
        RobustScaler: {
            "with_centering": FLAG,
            "with_scaling": FLAG,
            "quantile_range": _range_within(0, 100),
            "copy": FLAG,
            "unit_variance": FLAG,
        }
    }

    def apply(self, table: Table) -> Table:
        centres, ends = self.params["with_centering"], np.divide(self.params["quantile_range"], 100)
        own = self.dense(as_floats(table)) if centres else as_floats(table)
        low, middle, high = np.moveaxis(quantiles(own, (ends[0], 0.5, ends[1])), 2, 0)
        own, spans = _usable(self, own, high - low, high)
        if not self.params["with_scaling"]:
            spans = np.ones_like(spans)
        elif self.params["unit_variance"]:
            spans = spans / np.diff(scipy.special.ndtri(ends))
            own = self.doubt_columns(own, "divides by zero", spans == 0)
        return own.rescaled(middle if centres else 0.0, 1 / spans)


def _usable(step: Step, table: Numbers, spans: Floats2, sizes: Floats2) -> tuple[Numbers, Floats2]:
    """A span of a few roundings counts as none. `sizes` are those of its ends."""
    limit = 10 * np.finfo(table.dtype).eps
    noise = 1e3 * np.finfo(np.float64).eps * (np.abs(sizes) + np.abs(table.shift) * table.factor)
    is_clear = (spans == 0) | ((np.abs(spans - limit) > noise + limit / 2) & (spans < np.inf))
    table = step.doubt_columns(table, UNSURE_SCALE, ~is_clear)
    return table, np.ascontiguousarray(np.where(spans < limit, 1.0, spans))
