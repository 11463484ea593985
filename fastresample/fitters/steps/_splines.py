"""`SplineTransformer`: B-splines by the recursion of Cox and de Boor."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np
from sklearn.preprocessing import SplineTransformer

from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Floats2, Floats3, Ints, OutFloats, OutFloats2
from fastresample.fitters._rules import COUNT, FLAG, IGNORED, Rules, one_of
from fastresample.fitters.steps._order import quantiles
from fastresample.fitters.steps._reading import as_floats
from fastresample.fitters.steps._splits import Splits
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._tables import Numbers, Table, Unsupported, Values
from fastresample.fitters.steps._writing import write_rows, written_out
from fastresample.splitters._block import Block

_CONSTANT, _LINEAR, _CONTINUE, _PERIODIC = range(4)
_BEYOND = {
    "constant": _CONSTANT, "error": _CONSTANT, "linear": _LINEAR, "continue": _CONTINUE,
    "periodic": _PERIODIC,
}  # fmt: skip
_LEAST_STEP = 1e-6
"""Between knots, relative to their size. Below it, their rounding shows."""


class Splines(Step):
    rules: ClassVar[Mapping[type, Rules]] = {
        SplineTransformer: {
            **dict.fromkeys(("n_knots", "knots", "order", "handle_missing"), IGNORED),
            "degree": COUNT,
            "extrapolation": one_of(*_BEYOND),
            "include_bias": FLAG,
            "sparse_output": one_of(False),
        }
    }

    def apply(self, table: Table) -> Table:
        own = self.dense(as_floats(table))
        own = own if self.params["handle_missing"] == "zeros" else self.complete(own)
        own = written_out(own) if own.is_mapped else own
        knots, splits = self._knots(own), own.splits
        own = self._judged(own, knots)
        if splits.is_shared and splits.may_share:
            # As a rule, a training set has the extremes of all rows, and so their knots.
            usual, values = splits.fixed((own.values, self.key), lambda: self._of_all_rows(own))
            own = own.noting("apart", "", (knots != usual).any(axis=(1, 2)))
        else:
            rows, splits = splits.stack
            values = self._basis(own.values, rows, knots)
        n_splines = values.array.shape[1] // own.width
        return own.holding(
            values, splits, kept=np.repeat(own.kept, n_splines, axis=1), is_inexact=True
        )

    def _knots(self, table: Numbers) -> Floats3:
        """By split and column, from the first to the last inside the data."""
        given, shares = self.params["knots"], np.linspace(0, 1, self.params["n_knots"])
        if not isinstance(given, str):
            knots = np.asarray(given, float).T
            if knots.ndim != 2 or len(knots) != table.width or knots.shape[1] < 2:
                raise Unsupported("its knots do not suit its columns")
            return np.tile(knots, (len(table.splits), 1, 1))
        if given == "quantile":
            return quantiles(table, shares)
        ends = quantiles(table, (0, 1))
        return np.linspace(ends[:, :, 0], ends[:, :, 1], shares.size, axis=2)

    def _judged(self, table: Numbers, knots: Floats3) -> Numbers:
        degree, beyond = self.params["degree"], self.params["extrapolation"]
        if (beyond == "linear" and degree < 2) or (
            beyond == "periodic" and degree >= knots.shape[2]
        ):
            raise Unsupported(f"it has degree={degree} with extrapolation={beyond!r}")
        is_spread = np.diff(knots).min(axis=2) > _LEAST_STEP * np.abs(knots).max(axis=2)
        table = self.doubt_columns(table, "has knots that coincide", ~is_spread)
        if not isinstance(self.params["knots"], str):
            table = self.doubt(table, "lacks a column that it has knots for", ~table.kept.all(1))
        if beyond != "error":
            return table
        rows = table.splits.stack.rows
        cells = write_rows(table, rows, table.width, closes_up=False)
        least, most = (own.reduceat(cells, rows.offsets[:-1]) for own in (np.fmin, np.fmax))
        is_beyond = (least < knots[:, :, 0]) | (most > knots[:, :, -1])
        return self.doubt_columns(table, "meets values beyond its knots", is_beyond)

    def _of_all_rows(self, table: Numbers) -> tuple[Floats3, Values]:
        everyone = RowSets.single(np.arange(len(table.values.array)))
        setting = replace(table.splits.setting, memory={})
        knots = self._knots(
            Numbers.of(table.values, Splits.of(setting, Block.whole(everyone.rows), everyone))
        )
        return knots, self._basis(table.values, everyone, knots)

    def _basis(self, values: Values, rows: RowSets, inner: Floats3) -> Values:
        degree, beyond = self.params["degree"], _BEYOND[self.params["extrapolation"]]
        first, last, steps = inner[:, :, :1], inner[:, :, -1:], np.arange(1, degree + 1)
        if beyond == _PERIODIC:
            n_splines, period = inner.shape[2] - 1, last - first
            outer = inner[:, :, -degree - 1 : -1] - period, inner[:, :, 1 : degree + 1] + period
        else:
            n_splines = inner.shape[2] + degree - 1
            below, above = inner[:, :, 1:2] - first, last - inner[:, :, -2:-1]
            outer = first - steps[::-1] * below, last + steps * above
        knots = np.ascontiguousarray(np.concatenate([outer[0], inner, outer[1]], axis=2))
        width = inner.shape[1] * (n_splines - (not self.params["include_bias"]))
        out = np.zeros((rows.rows.size, width))
        room = np.empty(degree + 1), np.empty((degree + 1, knots.shape[2]))
        _evaluate(values.array, rows.rows, rows.offsets, knots, n_splines, beyond, *room, out)
        return Values(out, np.zeros(width, bool))


@kernel
def _evaluate(
    values: Floats2,
    rows: Ints,
    offsets: Ints,
    knots: Floats3,
    n_splines: int,
    beyond: int,
    basis: OutFloats,
    per_span: OutFloats2,
    out: OutFloats2,
) -> None:
    """Add each cell's splines to `out`, which has no place for a last one that is left out."""
    keep_loops_plain()
    degree, n_knots, n_kept = basis.size - 1, knots.shape[2], out.shape[1] // values.shape[1]
    for split in range(len(knots)):
        for column in range(values.shape[1]):
            t = knots[split, column]
            first, last = t[degree], t[n_knots - degree - 1]
            for order in range(1, degree + 1):
                for i in range(n_knots - order):
                    per_span[order, i] = 1 / (t[i + order] - t[i])
            for entry in range(offsets[split], offsets[split + 1] if first < last else 0):
                x = given = values[np.uint64(rows[entry]), column]
                if x != x:
                    continue
                if beyond == _PERIODIC:
                    x = first + (x - first) % (last - first)
                elif beyond != _CONTINUE:
                    x = min(max(x, first), last)
                piece, excess = degree, given - x if beyond == _LINEAR else 0.0
                for i in range(degree + 1, n_knots - degree - 1):
                    piece += x >= t[i]
                basis[0] = 1.0
                for order in range(1, degree + 1):
                    # The slope of a spline is that of the last step, times the degree.
                    carried, moved = 0.0, x + degree * excess * (order == degree)
                    for k in range(order):
                        knot = np.uint64(piece - order + 1 + k)
                        share = basis[k] * per_span[order, knot]
                        basis[k] = carried + (t[knot + np.uint64(order)] - moved) * share
                        carried = (moved - t[knot]) * share
                    basis[order] = carried
                for k in range(degree + 1):
                    spline = piece - degree + k
                    spline -= n_splines * (spline >= n_splines)
                    if spline < n_kept:
                        out[entry, np.uint64(column * n_kept + spline)] += basis[k]
