"""`TransformedTargetRegressor`: a step that changes y, and leaves its inverse for the end."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastresample._core._truth import regression_truth
from fastresample._core._types import Floats2
from fastresample.fitters._fast_path import NoFastPath
from fastresample.fitters.steps._expand import gives_floats
from fastresample.fitters.steps._reading import as_numbers
from fastresample.fitters.steps._real import Real
from fastresample.fitters.steps._splits import Splits
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._tables import FLOAT, Joined, Numbers, Table, Unsupported, Values
from fastresample.fitters.steps._writing import write_rows


class Target(Step):
    """`params` holds a pair of NumPy ufuncs, or a scaler's step, or the reason for neither."""

    def apply(self, table: Table) -> Table:
        table = _with_one_set_of_rows(table)
        splits, y = table.splits, table.splits.setting.task.y
        if reason := self.params.get("reason"):
            raise Unsupported(reason)
        if splits.truth.is_classification or splits.own_targets is not None:
            raise Unsupported("its target is no plain column of numbers")
        if "scaler" in self.params and (y.dtype == FLOAT or y.dtype.kind in "iu"):
            return self._scaled(table)
        if "scaler" in self.params or not gives_floats(self.params["func"], y.dtype):
            raise Unsupported("it does not compute its target as float64")
        function, inverse, old = (
            self.params["func"],
            self.params["inverse_func"],
            splits.truth.values,
        )
        new = splits.lasting((self.key, id(old)), lambda: (old, function(old)))[1]
        is_sound = splits.lasting(
            (self.key, id(old), "checked"),
            lambda: np.isfinite(new).all() and np.allclose(old, inverse(new), 1e-6, 1e-9),
        )
        if not is_sound:
            raise Unsupported("its function gives values that its inverse does not undo")
        own = replace(splits, truth=regression_truth(new), inverses=(*splits.inverses, inverse))
        return replace(table, splits=own)

    def _scaled(self, table: Table) -> Table:
        splits, y = table.splits, table.splits.truth.values
        values = splits.lasting(("target", id(y)), lambda: Values.of(y))
        scaled = self.params["scaler"](Numbers.of(values, splits))
        if scaled.values is not values:
            raise Unsupported("its scaler clips")
        shift, factor = (own.repeat(splits.query.sizes, 0) for own in (scaled.shift, scaled.factor))
        stacked = write_rows(scaled, splits.stack.rows, scaled.width)
        own = _with_own_targets(splits, stacked, lambda predicted: predicted / factor + shift)
        return replace(table, splits=own, **table.history(scaled))


class RealTarget(Real):
    """Its estimator is a `TransformedTargetRegressor` around a `StandIn`."""

    def apply(self, table: Table) -> Table:
        table = _with_one_set_of_rows(table)
        splits = table.splits
        own = splits.stack.splits
        train, values = own.block.train_of(0), np.zeros(own.truth.values.shape)
        try:
            model = self.fit(own, np.zeros((len(values), 1)), train)
            values[train] = np.reshape(model.regressor_.y_, (train.size, values.shape[1]))
        except NoFastPath:
            raise
        except Exception as error:
            raise NoFastPath(f"its {self} raised {type(error).__name__}") from error
        if not np.isfinite(values).all() or model.regressor_.y_.dtype != FLOAT:
            raise NoFastPath(f"its {self} gives targets that are no finite float64")

        def inverse(predicted: Floats2) -> Floats2:
            try:
                return np.reshape(model.transformer_.inverse_transform(predicted), predicted.shape)
            except Exception:
                return np.full(predicted.shape, np.nan)  # Which hands the split back.

        return replace(table, splits=_with_own_targets(splits, values, inverse))


def _with_own_targets(
    splits: Splits, values: Floats2, inverse: Callable[[Floats2], Floats2]
) -> Splits:
    """`values` is by row of the stack."""
    inverses = (*splits.inverses, inverse)
    if splits.is_shared:
        return replace(splits, own_targets=values, inverses=inverses)
    return replace(splits, truth=regression_truth(values), inverses=inverses)


def _with_one_set_of_rows(table: Table) -> Table:
    return as_numbers(table) if isinstance(table, Joined) else table
