"""`SimpleImputer`."""

import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.impute import SimpleImputer

from fastresample._core._types import Array, Bools, Floats2, Ints, Ints2
from fastresample.fitters._rules import FLAG, IGNORED, Rule, Rules, one_of
from fastresample.fitters.steps._encoding import encode_labels, is_pandas_gap
from fastresample.fitters.steps._joining import join_numbers
from fastresample.fitters.steps._order import quantiles_of
from fastresample.fitters.steps._reading import as_floats, as_given, with_label
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._sums import added_up, observed_moments, training_levels
from fastresample.fitters.steps._tables import (
    FLOAT,
    OBJECT,
    Joined,
    Labels,
    Numbers,
    Table,
    Unsupported,
    Values,
)

_SKIPS = "is skipping features without any observed values"


def _is_nan(given: Any) -> bool:
    return isinstance(given, numbers.Real) and given != given


def _is_plain(given: Any) -> bool:
    return (
        given is None
        or isinstance(given, str)
        or (isinstance(given, numbers.Real) and given == given)
    )


class Impute(Step):
    rules: ClassVar[Mapping[type, Rules]] = {
        SimpleImputer: {
            "missing_values": IGNORED,
            "strategy": one_of("mean", "median", "most_frequent", "constant"),
            "fill_value": Rule(_is_plain, "None, text or a number"),
            "copy": FLAG,
            "add_indicator": FLAG,
            "keep_empty_features": FLAG,
        }
    }

    def apply(self, table: Table) -> Table:
        own = as_floats(table) if self.params["strategy"] in ("mean", "median") else as_given(table)
        return self._of_labels(own) if isinstance(own, Labels) else self._of_numbers(own)

    def _of_numbers(self, table: Numbers) -> Numbers:
        table = self._with_nan_for_gaps(self.dense(table))
        constant = self._constant(table.dtype)
        if not (columns := np.flatnonzero(table.is_open[table.dense_columns])).size:
            return table
        splits, values, places = table.splits, table.values, table.dense_columns[columns]
        n_known = observed_moments(values, splits).counts[:, columns]
        is_empty, lacks_some = n_known == 0, n_known < splits.n_train[:, None]
        if self.params["strategy"] == "constant":
            filled = self._with_constant(table, columns, constant)
            if not self.params["keep_empty_features"]:
                filled = self.doubt(filled, _SKIPS, is_empty.any(axis=1))
        else:
            fill, is_kept = table.fill.copy(), np.ones_like(table.kept)
            learnt, is_unsure = self._learn(table, columns)
            fill[:, places] = np.where(is_empty, table.shift[:, places], learnt)  # That maps to 0.
            is_kept[:, places] = ~is_empty | self.params["keep_empty_features"]
            filled = replace(table, fill=fill, is_open=np.zeros(table.width, bool)).masked(is_kept)
            filled = self.warn(filled, _SKIPS, (table.kept & ~is_kept).any(axis=1))
            if self.params["strategy"] == "mean":
                filled = replace(filled, is_inexact=True)
            rounds = "averages a constant column, so that rounding makes it vary"
            filled = self.doubt(filled, rounds, is_unsure.any(axis=1))
        if not self.params["add_indicator"]:
            return filled
        key = values, "gaps", columns.tobytes()
        gaps = splits.fixed(key, lambda: Values.of(np.isnan(values.array[:, columns])))
        flags = table.holding(gaps, splits).masked(lacks_some & table.kept[:, places])
        return join_numbers([filled, flags])

    def _with_nan_for_gaps(self, table: Numbers) -> Numbers:
        marker = self.params["missing_values"]
        if _is_nan(marker) or is_pandas_gap(marker):
            return table
        is_exact = not table.is_mapped and table.dtype != np.float32
        if not (isinstance(marker, numbers.Real) and is_exact) or table.is_open.any():
            raise Unsupported(f"missing_values={marker!r} does not suit its columns")
        array = table.values.array
        values = table.splits.fixed(
            (table.values, "marked", float(marker)),
            lambda: Values.of(np.where(array == marker, np.nan, array)),
        )
        return replace(table, values=values, is_open=values.has_gaps)

    def _constant(self, dtype: Any) -> float:
        given = self.params["fill_value"]
        if given is None or self.params["strategy"] != "constant":
            return 0.0
        if not (np.can_cast(type(given), dtype, "same_kind") and np.isfinite(given)):
            raise Unsupported(f"fill_value={given!r} does not suit its columns")
        return float(np.array(given).astype(dtype))

    def _with_constant(self, table: Numbers, columns: Ints, constant: float) -> Numbers:
        is_open, old = np.zeros(table.width, bool), table.values
        if table.is_scaled or columns.size < old.has_gaps.sum():
            fill = np.where(table.is_open, constant / table.factor + table.shift, table.fill)
            return replace(table, fill=fill, is_open=is_open)
        # In the columns themselves, so that later steps that learn nothing still run once.
        key = old, "filled", constant
        values = table.splits.fixed(key, lambda: Values.of(np.nan_to_num(old.array, nan=constant)))
        return replace(table, values=values, is_open=is_open)

    def _learn(self, table: Numbers, columns: Ints) -> tuple[Floats2, Array]:
        """The fills, which a map of the column carries along, and those in doubt."""
        splits, values, strategy = table.splits, table.values, self.params["strategy"]
        is_unsure = np.zeros((len(splits), columns.size), bool)
        if strategy == "median":
            no_fill = np.full(is_unsure.shape, np.nan)
            return quantiles_of(values, splits, columns, [0.5], no_fill)[:, :, 0], is_unsure
        if strategy == "mean":
            _, means, variances = (own[:, columns] for own in observed_moments(values, splits))
            return means, (variances == 0) & (means * 1024 % 1 != 0)
        key = values, "levels", columns.tobytes()
        codes, words = splits.fixed(key, lambda: encode_labels(list(values.array.T[columns])))
        counts = training_levels(codes, splits)[:, 0] * ~words.is_nan
        levels = splits.fixed((words, "values"), lambda: np.array(words.labels))
        return levels[_commonest(counts, words.starts)[0]], is_unsure

    def _of_labels(self, table: Labels) -> Table:
        splits, is_constant = table.splits, self.params["strategy"] == "constant"
        constant = (
            "missing_value" if self.params["fill_value"] is None else self.params["fill_value"]
        )
        is_gap = splits.fixed((table.vocabulary, self.key), lambda: self._gaps(table))
        is_imputed = is_gap[table.lookup[0]] & ~table.is_imputed
        if not is_imputed.any():
            return table
        starts, levels = table.vocabulary.starts, training_levels(table.codes, splits)[:, 0]
        counts = added_up(levels, table.lookup, is_gap.size) * ~is_gap
        chosen, most = _commonest(counts, starts)
        lacks_some = np.add.reduceat(levels * is_imputed, table.codes.starts[:-1], axis=1) > 0
        is_empty, filled = (most == 0) & table.kept, table
        if is_constant:
            filled, added = with_label(table, constant)
            chosen = np.broadcast_to(added, chosen.shape)
        elif None in table.vocabulary.labels and not is_gap[table.vocabulary.labels.index(None)]:
            filled = self._doubt_ties_with_gaps(table, counts, most)
        by_level = np.repeat(chosen, np.diff(table.codes.starts), axis=1)
        lookup = np.where(is_imputed, by_level, filled.lookup)
        filled = replace(filled, lookup=lookup, is_imputed=table.is_imputed | is_imputed)
        if not self.params["keep_empty_features"]:
            filled = replace(filled, kept=table.kept & ~is_empty)
            filled = self.warn(filled, _SKIPS, is_empty.any(axis=1))
        elif not is_constant:
            filled = self.doubt(filled, "fills a column of labels with 0", is_empty.any(axis=1))
        if not self.params["add_indicator"]:
            return filled
        columns = np.flatnonzero(np.logical_or.reduceat(is_imputed, table.codes.starts[:-1]))
        key = table.codes, "gaps", is_imputed.tobytes()
        gaps = splits.fixed(key, lambda: Values.of(is_imputed[table.codes.array[:, columns]]))
        flags = Numbers.of(gaps, splits, dtype=FLOAT).masked((lacks_some & table.kept)[:, columns])
        return Joined(splits=splits, parts=(filled, flags), dtype=OBJECT, **filled.history())

    def _gaps(self, table: Labels) -> Bools:
        """By label."""
        marker, words = self.params["missing_values"], table.vocabulary
        is_pandas = np.array([is_pandas_gap(label) for label in words.labels])
        if is_pandas_gap(marker):
            is_marked = is_pandas | np.array([label is None for label in words.labels])
        elif is_pandas.any() or (words.is_nan.any() and not _is_nan(marker)):
            raise Unsupported(f"its columns have gaps other than missing_values={marker!r}")
        else:
            is_marked = np.array([label == marker for label in words.labels])
        return np.asarray(words.is_nan | is_marked)

    def _doubt_ties_with_gaps(self, table: Labels, counts: Floats2, most: Floats2) -> Labels:
        """None counts as a label, but has no place in their order."""
        words = table.vocabulary
        is_top = counts == np.repeat(most, np.diff(words.starts), axis=1)
        has_none = np.logical_or.reduceat([own is None for own in words.labels], words.starts[:-1])
        is_tied = np.add.reduceat(is_top, words.starts[:-1], axis=1, dtype=int) > 1
        return self.doubt(table, "finds a tie in a column with None", (is_tied & has_none).any(1))


def _commonest(counts: Floats2, starts: Ints) -> tuple[Ints2, Floats2]:
    """By split and column: the first label of the highest count, and that count."""
    n_labels = counts.shape[1]
    best = np.maximum.reduceat(counts * n_labels + np.arange(n_labels)[::-1], starts[:-1], axis=1)
    most, rest = np.divmod(best.astype(np.int64), n_labels)
    return n_labels - 1 - rest, most
