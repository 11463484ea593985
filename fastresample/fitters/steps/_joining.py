"""Tables side by side, and some of a table's columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastresample._core._types import Array, Ints
from fastresample._sklearn import index_columns
from fastresample.fitters.steps._tables import (
    Codes,
    Joined,
    Labels,
    Numbers,
    Raw,
    Source,
    Table,
    Unsupported,
    Values,
    Vocabulary,
)


def join_numbers(parts: Sequence[Numbers]) -> Numbers:
    if len(parts) == 1:
        return parts[0]
    if not all(part.splits.is_shared for part in parts):
        parts = [part.stacked() for part in parts]
    splits = parts[0].splits
    dense = tuple(part.values for part in parts if part.values.array.size) or (parts[0].values,)
    coded = tuple(part.codes for part in parts if part.is_coded) or (parts[0].codes,)
    values = dense[0] if len(dense) == 1 else splits.fixed(dense, lambda: _joined_values(dense))
    codes = coded[0] if len(coded) == 1 else splits.fixed(coded, lambda: _joined_codes(coded))
    n_coded = [part.codes.array.shape[1] for part in parts]
    by_column = ("amounts", "fill", "shift", "factor", "kept", "is_open")
    return Numbers(
        splits=splits, values=values, codes=codes,
        coded_by=_numbered_on([part.coded_by for part in parts], n_coded),
        slots=_numbered_on([part.slots for part in parts], [part.width for part in parts]),
        is_sparse=np.any([part.is_sparse for part in parts], axis=0),
        dtype=np.result_type(*(part.dtype for part in parts)),
        is_mapped=any(part.is_mapped for part in parts),
        is_scaled=any(part.is_scaled for part in parts),
        is_discrete=all(part.is_discrete for part in parts),
        **{name: _side_by_side(parts, name) for name in by_column}, **parts[0].history(*parts),
    )  # fmt: skip


def join_labels(parts: Sequence[Labels]) -> Labels:
    if len(parts) == 1:
        return parts[0]
    if len({part.splits.is_shared for part in parts}) > 1:
        raise Unsupported("some of its columns differ from split to split")
    splits, coded = parts[0].splits, tuple(part.codes for part in parts)
    words = tuple(part.vocabulary for part in parts)
    by_column = [column for each in words for column in each.by_column]
    return Labels(
        splits=splits, codes=splits.fixed(coded, lambda: _joined_codes(coded)),
        vocabulary=splits.fixed(words, lambda: Vocabulary(by_column)),
        lookup=_numbered_on([part.lookup for part in parts], [len(own.labels) for own in words]),
        is_imputed=_side_by_side(parts, "is_imputed"), kept=_side_by_side(parts, "kept"),
        **parts[0].history(*parts),
    )  # fmt: skip


def width_of(table: Table) -> int:
    """With the columns that a split may lack."""
    if isinstance(table, Joined):
        return sum(map(width_of, table.parts))
    if isinstance(table, Raw):
        return int(table.source.data.shape[1])
    assert isinstance(table, Labels | Numbers)
    return int(table.kept.shape[1])


def take_columns(table: Table, columns: Ints) -> Table:
    """By their places in a split that lacks none."""
    splits, key = table.splits, columns.tobytes()
    if isinstance(table, Raw):
        data, listed = table.source.data, columns.tolist()
        source = splits.fixed((table.source, key), lambda: Source(index_columns(data, listed)))
        return replace(table, source=source)
    if isinstance(table, Joined):
        starts = np.cumsum([0, *map(width_of, table.parts)])
        owners = starts.searchsorted(columns, "right") - 1
        runs = np.split(np.arange(columns.size), 1 + np.flatnonzero(np.diff(owners)))
        parts = [
            take_columns(table.parts[owners[run[0]]], columns[run] - starts[owners[run[0]]])
            for run in runs
        ]
        whole = [take_columns(part, columns[:0]) for part in table.parts if _may_lack(part)]
        return replace(table, parts=tuple(parts), **table.history(*whole))
    assert isinstance(table, Labels | Numbers)
    if isinstance(table, Numbers) and table.is_coded:
        raise Unsupported("it picks columns by position after an encoder")
    whole_table = table.doubting(
        "a step drops a column that a later one counts", ~table.kept.all(1)
    )
    if not columns.size:
        return whole_table
    if isinstance(whole_table, Labels):
        return _take_labels(whole_table, columns)
    assert isinstance(whole_table, Numbers)
    given = whole_table.values
    values = splits.fixed((given, key), lambda: Values.of(given.array[:, columns]))
    by_column = ("coded_by", "fill", "shift", "factor", "kept", "is_open")
    own = {name: getattr(table, name).take(columns, axis=-1) for name in by_column}
    return replace(whole_table, values=values, **own)


def _may_lack(table: Table) -> bool:
    return not isinstance(table, Raw)


def _take_labels(table: Labels, columns: Ints) -> Labels:
    old, words = table.codes, table.vocabulary
    sizes = np.diff(old.starts)[columns]
    levels = np.concatenate([np.arange(old.starts[at], old.starts[at + 1]) for at in columns])

    def take() -> tuple[Codes, Vocabulary]:
        starts = np.cumsum([0, *sizes])
        array = old.array.take(columns, axis=1) + (starts[:-1] - old.starts[columns])
        return Codes(array, starts), Vocabulary([words.by_column[at] for at in columns])

    codes, vocabulary = table.splits.fixed((old, words, columns.tobytes()), take)
    moves = np.repeat(vocabulary.starts[:-1] - words.starts[columns], sizes)
    return replace(
        table, codes=codes, vocabulary=vocabulary, lookup=table.lookup.take(levels, axis=1) + moves,
        is_imputed=table.is_imputed[levels], kept=table.kept.take(columns, axis=1),
    )  # fmt: skip


def _joined_values(parts: Sequence[Values]) -> Values:
    return Values(_side_by_side(parts, "array"), _side_by_side(parts, "has_gaps"))


def _joined_codes(parts: Sequence[Codes]) -> Codes:
    sizes = [part.starts[-1] for part in parts]
    starts = _numbered_on([part.starts[:-1] for part in parts], sizes)
    return Codes(_numbered_on([part.array for part in parts], sizes), np.append(starts, sum(sizes)))


def _side_by_side(parts: Sequence[Any], name: str) -> Any:
    return np.ascontiguousarray(np.concatenate([getattr(part, name) for part in parts], axis=-1))


def _numbered_on(parts: Sequence[Array], sizes: Sequence[int]) -> Array:
    """Side by side, with each part's numbers following those before it. -1 stays."""
    firsts = np.cumsum([0, *sizes[:-1]])
    moved = [np.where(own < 0, -1, own + first) for own, first in zip(parts, firsts, strict=True)]
    return np.concatenate(moved, axis=-1)
