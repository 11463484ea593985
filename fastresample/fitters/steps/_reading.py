"""Any table as the kind that a step wants."""

import numbers
from dataclasses import replace
from typing import Any

import numpy as np

from fastresample._core._types import Array, Ints
from fastresample.fitters.steps._encoding import (
    FLOAT_TYPES,
    check_distinct,
    checked,
    columns_of,
    encode_labels,
    encode_numbers,
    in_order,
)
from fastresample.fitters.steps._joining import join_labels, join_numbers
from fastresample.fitters.steps._tables import (
    FLOAT,
    OBJECT,
    Codes,
    Joined,
    Labels,
    Numbers,
    Raw,
    Table,
    Unsupported,
    Values,
    Vocabulary,
)


def as_numbers(table: Table) -> Numbers:
    """With the dtype that it had, if that is one of numbers."""
    if isinstance(table, Numbers):
        return table
    if isinstance(table, Joined):
        joined = join_numbers([as_numbers(part) for part in table.parts])
        dtype = FLOAT if table.dtype.kind in "Ob" else table.dtype
        return replace(joined, dtype=dtype, **table.history(joined))
    if isinstance(table, Labels):
        return _numbers_of_labels(table)
    assert isinstance(table, Raw)
    data = table.source.data

    def encode() -> tuple[Values, Any]:
        array = checked(data, FLOAT_TYPES)
        return encode_numbers(array), array.dtype

    values, dtype = table.splits.fixed((table.source, "floats"), encode)
    is_mapped = not table.splits.is_shared
    return Numbers.of(values, table.splits, dtype=dtype, is_mapped=is_mapped, **table.history())


def as_floats(table: Table) -> Numbers:
    """For a step that computes."""
    own = as_numbers(table)
    if own.dtype == np.float32:
        return replace(own, is_rounded=True)
    return own if own.dtype == FLOAT else replace(own, dtype=FLOAT)


def as_given(table: Table) -> Numbers | Labels:
    """Labels if scikit-learn would hold it in an array of objects."""
    if not isinstance(table, Raw):
        is_boxed = isinstance(table, Labels) or getattr(table, "dtype", None) == OBJECT
        return as_labels(table) if is_boxed else as_numbers(table)
    data = table.source.data

    def encode() -> tuple[Any, Any]:
        array = checked(data, None)
        if array.dtype == OBJECT:
            return encode_labels(list(array.T))
        return encode_numbers(array), array.dtype

    first, second = table.splits.fixed((table.source, "given"), encode)
    if isinstance(first, Codes):
        return _labels(first, second, table)
    is_mapped = not table.splits.is_shared
    return Numbers.of(first, table.splits, dtype=second, is_mapped=is_mapped, **table.history())


def as_labels(table: Table) -> Labels:
    if isinstance(table, Labels):
        return table
    if isinstance(table, Joined):
        joined = join_labels([as_labels(part) for part in table.parts])
        return replace(joined, **table.history(joined))
    if isinstance(table, Numbers):
        return _labels_of_numbers(table)
    assert isinstance(table, Raw)
    key, data = (table.source, "labels"), table.source.data
    return _labels(*table.splits.fixed(key, lambda: encode_labels(columns_of(data))), table)


def with_label(table: Labels, label: Any) -> tuple[Labels, Ints]:
    """Each column gains `label`, unless it has it. Also gives its number there."""

    def extend() -> tuple[Vocabulary, Ints, Ints]:
        old = table.vocabulary.by_column
        new = Vocabulary([in_order(list(dict.fromkeys([*own, label]))) for own in old])
        places = [{each: at for at, each in enumerate(own)} for own in new.by_column]
        columns = list(zip(new.starts, places, old, strict=False))
        moved = [start + place[each] for start, place, own in columns for each in own]
        return new, np.array(moved), np.array([start + own[label] for start, own, _ in columns])

    vocabulary, moved, added = table.splits.fixed((table.vocabulary, repr(label)), extend)
    return replace(table, vocabulary=vocabulary, lookup=moved[table.lookup]), added


def _labels(codes: Codes, vocabulary: Vocabulary, source: Table) -> Labels:
    n_splits, n_levels = len(source.splits), codes.starts[-1]
    return Labels(
        splits=source.splits, codes=codes, vocabulary=vocabulary,
        lookup=np.tile(np.arange(n_levels), (n_splits, 1)), is_imputed=np.zeros(n_levels, bool),
        kept=np.ones((n_splits, codes.array.shape[1]), bool), **source.history(),
    )  # fmt: skip


def _labels_of_numbers(table: Numbers) -> Labels:
    if table.is_scaled or table.is_coded:
        raise Unsupported("its labels are scaled or encoded already")

    def encode() -> tuple[Codes, Vocabulary]:
        check_distinct(table.values)
        return encode_labels(list(table.values.array.T))

    own = _labels(*table.splits.fixed((table.values, "labels"), encode), table)
    starts, is_strange = own.vocabulary.starts, np.zeros(len(table.splits), bool)
    for column in np.flatnonzero(table.values.has_gaps & ~table.is_open).tolist():
        levels, fill = np.array(own.vocabulary.by_column[column]), table.fill[:, column]
        if np.isnan(levels[-1]):
            places, gap = levels.searchsorted(fill), starts[column + 1] - 1
            own.lookup[:, gap], own.is_imputed[gap] = starts[column] + places, True
            is_strange |= (levels[places] != fill) & table.kept[:, column]
    own = replace(own, kept=table.kept)
    return own.doubting("an imputed value is none of its column's categories", is_strange)


def _numbers_of_labels(table: Labels) -> Numbers:
    vocabulary, codes, gaps = table.vocabulary, table.codes, np.flatnonzero(table.is_imputed)

    def decode() -> tuple[Array, Values]:
        if not all(isinstance(label, numbers.Real) for label in vocabulary.labels):
            raise Unsupported("it is given text")
        by_label = np.array(vocabulary.labels, np.float64)
        if np.isinf(by_label).any():
            raise Unsupported("it is given infinite values")
        by_level = np.where(table.is_imputed, np.nan, by_label[table.lookup[0]])
        return by_label, Values.of(by_level[codes.array])

    by_label, values = table.splits.fixed((codes, vocabulary, gaps.tobytes()), decode)
    fill, columns = np.full(table.kept.shape, np.nan), codes.starts.searchsorted(gaps, "right") - 1
    fill[:, columns] = by_label[table.lookup[:, gaps]]
    is_open = values.has_gaps.copy()
    is_open[columns] = False
    return Numbers.of(
        values, table.splits, fill=fill, kept=table.kept, is_open=is_open,
        is_mapped=bool(gaps.size) or not table.splits.is_shared, **table.history(),
    )  # fmt: skip
