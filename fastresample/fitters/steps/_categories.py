"""`OneHotEncoder` and `OrdinalEncoder`. Both only say where each level goes in a split."""

import numbers
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from fastresample._core._types import Array, Bools, Ints, Ints2
from fastresample.fitters._rules import FLAG, IGNORED, Rule, Rules
from fastresample.fitters.steps._encoding import is_pandas_gap
from fastresample.fitters.steps._reading import as_labels
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._sums import added_up, count_levels, training_levels
from fastresample.fitters.steps._tables import (
    Labels,
    Numbers,
    Table,
    Unsupported,
    Values,
    Vocabulary,
)

_UNKNOWN = "found unknown categories, which its training rows lack"


def _dtype_of(least_bytes_of_integers: int) -> Rule:
    def accepts(given: Any) -> bool:
        kind, size = np.dtype(given).kind, np.dtype(given).itemsize
        return size >= 4 if kind == "f" else kind in "iu" and size >= least_bytes_of_integers

    return Rule(accepts, "float64, float32 or an integer type")


_SHARED = ("categories", "handle_unknown", "min_frequency", "max_categories")


class _Learnt(NamedTuple):
    """All by split."""

    categories: Vocabulary
    of_level: Ints2
    """Each level's category, or -1."""
    exists: Array
    places: Ints2
    """By category, among its column's outputs, or -1. Infrequent ones share the last."""
    n_places: Ints2
    has_infrequent: Array
    """Both by column."""

    def by_level(self, by_category: Array, otherwise: Any) -> Array:
        found = np.take_along_axis(by_category, self.of_level, axis=1)
        return np.where(self.of_level < 0, otherwise, found)


class _Encode(Step):
    def _learn(self, table: Labels, counts_nan: bool) -> _Learnt:
        splits, params, is_given = table.splits, self.params, self.params["categories"] != "auto"
        key = table.vocabulary, self.key
        categories, of_label, is_pandas = splits.fixed(key, lambda: self._categories(table))
        if is_pandas[table.lookup[0]].any():
            raise Unsupported("its labels include pandas.NA")
        of_level, starts = of_label[table.lookup], categories.starts
        counts = added_up(training_levels(table.codes, splits)[:, 0], of_level, starts[-1])
        sizes = np.diff(starts)
        exists = np.repeat(table.kept, sizes, axis=1) & ((counts > 0) | is_given)
        is_frequent = is_counted = exists if counts_nan else exists & ~categories.is_nan
        if (least := params["min_frequency"]) is not None:
            is_count = isinstance(least, numbers.Integral)
            is_frequent = is_counted & (counts >= least * (is_count or splits.n_train[:, None]))
        if (most := params["max_categories"]) is not None:
            is_frequent = is_frequent.copy()
            for column in np.flatnonzero(sizes >= most).tolist():
                span = slice(starts[column], starts[column + 1])
                ranked = np.where(is_counted[:, span], counts[:, span], -1).argsort(kind="stable")
                is_top = ranked.argsort() > sizes[column] - most
                is_frequent[:, span] &= is_top | (is_frequent[:, span].sum(1) < most)[:, None]
        n_frequent = np.add.reduceat(is_frequent, starts[:-1], axis=1, dtype=np.int64)
        is_rare = is_counted & ~is_frequent
        has_rare = np.logical_or.reduceat(is_rare, starts[:-1], axis=1)
        before = np.repeat(n_frequent.cumsum(axis=1) - n_frequent, sizes, axis=1)
        others = np.where(is_rare, np.repeat(n_frequent, sizes, axis=1), -1)
        places = np.where(is_frequent, is_frequent.cumsum(axis=1) - 1 - before, others)
        return _Learnt(categories, of_level, exists, places, n_frequent + has_rare, has_rare)

    def _categories(self, table: Labels) -> tuple[Vocabulary, Ints, Bools]:
        """And by label: its category or -1, and whether it is pandas' gap."""
        words, given = table.vocabulary, self.params["categories"]
        is_pandas = np.array([is_pandas_gap(label) for label in words.labels])
        if given == "auto":
            return words, np.arange(is_pandas.size), is_pandas
        if len(given) != len(words.by_column):
            raise Unsupported("it has categories for another number of columns")
        categories = Vocabulary([*map(_listed, given, words.by_column)])
        of_label = []
        for start, own, labels in zip(
            categories.starts, categories.by_column, words.by_column, strict=False
        ):
            known = {label: start + at for at, label in enumerate(own)}
            of_label += [known.get(label, -1) for label in labels]
        return categories, np.array(of_label), is_pandas

    def _meets_unknown(self, table: Labels, learnt: _Learnt) -> Bools:
        splits, by_level = table.splits, np.diff(table.codes.starts)
        is_unknown = ~learnt.by_level(learnt.exists, False) & np.repeat(
            table.kept, by_level, axis=1
        )
        if is_unknown.any():
            counts = count_levels(table.codes, splits.query) + training_levels(table.codes, splits)
            is_unknown &= counts[:, 0] > 0
        found: Bools = is_unknown.any(axis=1)
        return found

    def _numbers(self, table: Labels, n_slots: Ints, **fields: Any) -> Numbers:
        shape, n_rows = (len(table.splits), n_slots.sum()), len(table.codes.array)
        nothing = table.splits.fixed(
            ("no values", n_rows), lambda: Values.of(np.empty((n_rows, 0)))
        )
        own = Numbers.of(
            nothing, table.splits, codes=table.codes,
            coded_by=np.repeat(np.arange(n_slots.size), n_slots), fill=np.full(shape, np.nan),
            shift=np.zeros(shape), factor=np.ones(shape), is_open=np.zeros(shape[1], bool),
            dtype=np.dtype(self.params["dtype"]), is_mapped=True, is_discrete=True,
            **fields, **table.history(),
        )  # fmt: skip
        listed = self.params["categories"], self.params.get("drop")
        has_lists = not all(isinstance(each, str | None) for each in listed)
        return self.doubt(own, "lacks a column that it lists", ~table.kept.all(axis=1) & has_lists)


def _listed(given: Any, labels: list[Any]) -> list[Any]:
    """One column's categories, if they are what scikit-learn's cast to its dtype would give."""
    own = [np.nan if each != each else each for each in np.array(given, object).tolist()]
    plain = [each for each in (*own, *labels) if each is not None and each is not np.nan]
    are_text = all(isinstance(each, str) for each in plain)
    are_whole = not are_text and all(isinstance(x, numbers.Real) and x % 1 == 0 for x in plain)
    is_sorted = are_whole and all(a < b or b is np.nan for a, b in pairwise(own))
    is_listed_once = own and len(set(own)) == len(own) and np.nan not in own[:-1]
    if not (is_listed_once and (are_text or is_sorted)):
        raise Unsupported("its categories are neither distinct text nor ascending whole numbers")
    return own


class OneHot(_Encode):
    rules: ClassVar[Mapping[type, Rules]] = {
        OneHotEncoder: {
            **dict.fromkeys((*_SHARED, "drop", "feature_name_combiner"), IGNORED),
            "dtype": _dtype_of(1),
            "sparse_output": FLAG,
        }
    }

    def apply(self, table: Table) -> Table:
        labels, handling = as_labels(table), self.params["handle_unknown"]
        learnt, by_level = self._learn(labels, True), np.diff(labels.codes.starts)
        places = learnt.by_level(learnt.places, -1)
        if handling in ("infrequent_if_exist", "warn"):
            last = np.where(learnt.has_infrequent, learnt.n_places - 1, -1)
            places = np.where(places < 0, np.repeat(last, by_level, axis=1), places)
        n_slots = np.diff(learnt.categories.starts)
        n_slots = np.minimum(n_slots, self.params["max_categories"] or n_slots)
        firsts = n_slots.cumsum() - n_slots
        own_places = np.arange(n_slots.sum()) - np.repeat(firsts, n_slots)
        dropped, cannot_drop = self._dropped(learnt)
        kept = own_places < np.repeat(learnt.n_places, n_slots, axis=1)
        kept &= own_places != np.repeat(dropped, n_slots, axis=1)
        own = self._numbers(
            labels, n_slots, slots=np.where(places < 0, -1, places + np.repeat(firsts, by_level)),
            amounts=np.ones(places.shape), kept=kept,
            is_sparse=np.full(len(kept), self.params["sparse_output"]),
        )  # fmt: skip
        own = self.doubt(own, "is to drop a category that is absent or infrequent", cannot_drop)
        if handling == "error":
            return self.doubt(own, _UNKNOWN, self._meets_unknown(labels, learnt))
        if handling == "warn" or self.params["drop"] is not None:
            return self.warn(own, _UNKNOWN, self._meets_unknown(labels, learnt))
        return own

    def _dropped(self, learnt: _Learnt) -> tuple[Ints2, Bools]:
        """By split: the place in each column, or -1, and whether scikit-learn would refuse."""
        drop, n_places, words = self.params["drop"], learnt.n_places, learnt.categories
        if drop is None or isinstance(drop, str):
            drops = (drop == "first") | ((drop == "if_binary") & (n_places == 2))
            return np.where(drops, 0, -1), np.zeros(len(n_places), bool)
        try:
            pairs = zip(words.by_column, np.array(drop, object).tolist(), strict=True)
            own = [labels.index(np.nan if label != label else label) for labels, label in pairs]
        except ValueError as error:
            raise Unsupported("it is to drop a category that no row has") from error
        places = learnt.places[:, words.starts[:-1] + own]
        return places, ((places < 0) | (learnt.has_infrequent & (places == n_places - 1))).any(1)


class Ordinal(_Encode):
    rules: ClassVar[Mapping[type, Rules]] = {
        OrdinalEncoder: {
            **dict.fromkeys((*_SHARED, "unknown_value", "encoded_missing_value"), IGNORED),
            "dtype": _dtype_of(4),
        }
    }

    def apply(self, table: Table) -> Table:
        labels, unknown = as_labels(table), self.params["unknown_value"]
        learnt, missing = self._learn(labels, False), self.params["encoded_missing_value"]
        if (unknown is None) != (self.params["handle_unknown"] == "error"):
            raise Unsupported("its unknown_value does not suit handle_unknown")
        unknown, is_gap = -1 if unknown is None else unknown, learnt.categories.is_nan
        by_category = np.where(learnt.exists, np.where(is_gap, missing, learnt.places), unknown)
        amounts = learnt.by_level(by_category, unknown).astype(float)
        columns = np.repeat(np.arange(labels.kept.shape[1]), np.diff(labels.codes.starts))
        own = self._numbers(
            labels, np.ones(labels.kept.shape[1], np.int64), kept=labels.kept, amounts=amounts,
            slots=np.tile(columns, (len(amounts), 1)),
        )  # fmt: skip
        if self.params["handle_unknown"] == "error":
            own = self.doubt(own, _UNKNOWN, self._meets_unknown(labels, learnt))
        has_gaps = np.logical_or.reduceat(learnt.exists & is_gap, learnt.categories.starts[:-1], 1)
        is_taken = (unknown >= 0) & (unknown < learnt.n_places)
        is_taken |= has_gaps & (missing >= 0) & (missing < learnt.n_places)
        own = self.doubt_columns(own, "has a category where its special value is", is_taken)
        gives_gaps = learnt.by_level(np.tile(is_gap & (missing != missing), (len(amounts), 1)), 0)
        is_open = np.logical_or.reduceat(
            gives_gaps[0] & ~labels.is_imputed, labels.codes.starts[:-1]
        )
        is_open |= unknown != unknown
        if own.dtype.kind != "f" and (
            is_open.any() or (own.dtype.kind == "u" and amounts.min() < 0)
        ):
            raise Unsupported("its dtype cannot hold its special values")
        return _with_gaps(own, is_open) if is_open.any() else own


def _with_gaps(table: Numbers, is_open: Bools) -> Numbers:
    """Coded columns cannot have any."""
    rows, splits = table.splits.stack
    levels = table.codes.array[rows.rows] + rows.set_numbers()[:, None] * table.amounts.shape[1]
    return table.holding(Values(table.amounts.take(levels), is_open), splits, kept=table.kept)
