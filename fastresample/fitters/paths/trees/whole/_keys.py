"""Eight sorting keys side by side, as uint32: each is a bin, followed by a byte of its own.

As in `_simd`, each function is its own plain definition, and positions are not checked.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fastresample._core._simd import _address, _compiles_to, _picked, _spread
from fastresample._core._types import Array
from fastresample.fitters.paths.trees.whole._eights import _EIGHT, EIGHT

FEW_ROWS = 128
"""The most that are sorted."""
BLOCK = 8
"""So many rows' keys are sorted in registers."""
MOST_BINS = 1 << 23

_KEY, _WHOLE = ir.IntType(32), ir.IntType(64)
_KEYS, _PAIR = ir.VectorType(_KEY, EIGHT), ir.VectorType(ir.DoubleType(), 2)
_HIGHEST = 2**31 - 1
_BYTE_WIDTH = ir.Constant(_KEYS, [8] * EIGHT)


def _merges(run: int, size: int) -> list[tuple[int, int]]:
    """The pairs to order, so that sorted runs of this length become twice as long."""
    pairs, reach = [], run
    while reach:
        for start in range(reach % run, size - reach, 2 * reach):
            lows = range(start, min(start + reach, size - reach))
            pairs += [(low, low + reach) for low in lows if low ^ (low + reach) < 2 * run]
        reach //= 2
    return pairs


def _network(size: int) -> list[tuple[int, int]]:
    """Odd-even mergesort (Batcher, 1968)."""
    return [pair for power in range((size - 1).bit_length()) for pair in _merges(2**power, size)]


# What sorts keys by ordering pairs also sorts sorted blocks by merging pairs.
_NETWORKS = [_network(size) for size in range(FEW_ROWS // BLOCK + 1)]
MERGED_BLOCKS = np.concatenate(_NETWORKS[2:]).astype(np.uint8)
MERGES_END = np.cumsum([len(own) for own in _NETWORKS])
"""By number of blocks. Its pairs begin where those of one block less end."""


def _array(context: Any, builder: Any, signature: Any, arguments: Any, at: int) -> Any:
    return context.make_array(signature.args[at])(context, builder, arguments[at])


def _emit_write_keys(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    bins, columns = (_array(context, builder, signature, arguments, at) for at in (2, 4))
    n_rows, keys = builder.extract_value(bins.shape, 1), ir.Constant(_KEYS, ir.Undefined)
    for lane in range(EIGHT):
        listed = builder.gep(columns.data, [builder.add(arguments[5], _WHOLE(lane))])
        column = builder.gep(bins.data, [builder.mul(builder.load(listed, typ=_WHOLE), n_rows)])
        own = builder.load(builder.gep(column, [arguments[3]]), typ=_KEY)
        keys = builder.insert_element(keys, own, _KEY(lane))
    byte = _spread(builder, builder.trunc(arguments[6], _KEY), _KEYS)
    address = _address(context, builder, signature, arguments, _KEYS)
    builder.store(builder.or_(builder.shl(keys, _BYTE_WIDTH), byte), address, align=4)
    return context.get_dummy_value()


def _places(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Of each row's keys, in the blocks that begin at the arguments after the first."""
    firsts = (
        _address(context, builder, signature, (arguments[0], at), _KEYS) for at in arguments[1:]
    )
    return [
        builder.gep(first, [_WHOLE(row)], source_etype=_KEYS)
        for first in firsts
        for row in range(BLOCK)
    ]


def _emit_pad(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    for place in _places(context, builder, signature, arguments):
        builder.store(ir.Constant(_KEYS, [_HIGHEST] * EIGHT), place, align=4)
    return context.get_dummy_value()


def _emit_sort(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    places = _places(context, builder, signature, arguments)
    rows = [builder.load(place, align=4, typ=_KEYS) for place in places]
    for low, high in _network(BLOCK) if len(rows) == BLOCK else _merges(BLOCK, 2 * BLOCK):
        a, b = rows[low], rows[high]
        is_lower = builder.icmp_signed("<", a, b)
        rows[low], rows[high] = builder.select(is_lower, a, b), builder.select(is_lower, b, a)
    for keys, place in zip(rows, places, strict=True):
        builder.store(keys, place, align=4)
    return context.get_dummy_value()


def _emit_bins(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    keys = builder.load(_address(context, builder, signature, arguments, _KEYS), align=4, typ=_KEYS)
    return builder.sitofp(builder.lshr(keys, _BYTE_WIDTH), _EIGHT.vector)


def _of_pairs(context: Any, builder: Any, signature: Any, arguments: Any, which: int) -> Any:
    """Firsts and seconds load the same pairs, which LLVM then does once."""
    first = _address(context, builder, signature, arguments, ir.DoubleType())
    keys, parts = _array(context, builder, signature, arguments, 2).data, []
    for lane in (0, 2, 1, 3, 4, 6, 5, 7):
        key = builder.load(builder.gep(keys, [builder.add(arguments[3], _WHOLE(lane))]), typ=_KEY)
        address = builder.gep(first, [builder.zext(builder.and_(key, _KEY(255)), _WHOLE)])
        parts.append(builder.load(builder.bitcast(address, _PAIR.as_pointer()), align=8, typ=_PAIR))
    for pick in (range(4), [which, which + 4, which + 2, which + 6], range(EIGHT)):
        parts = [_picked(builder, a, b, pick) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _emit_firsts(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _of_pairs(context, builder, signature, arguments, 0)


def _emit_seconds(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _of_pairs(context, builder, signature, arguments, 1)


@_compiles_to(_emit_write_keys, types.none, *[types.Array, types.int64] * 3, types.int64)
def write_keys(
    keys: Array, position: int, bins: Array, row: int, columns: Array, first: int, byte: int
) -> None:
    """Those of a row in ``columns[first:first + 8]``."""
    keys[position + np.arange(EIGHT)] = bins[columns[first + np.arange(EIGHT)], row] << 8 | byte


@_compiles_to(_emit_pad, types.none, types.Array, types.int64)
def pad_keys(keys: Array, position: int) -> None:
    """Write a block of keys that sort last."""
    keys[position + np.arange(BLOCK * EIGHT)] = _HIGHEST


@_compiles_to(_emit_sort, types.none, types.Array, types.int64)
def sort_block(keys: Array, position: int) -> None:
    """Each of its lanes."""
    places = position + np.arange(BLOCK * EIGHT).reshape(BLOCK, EIGHT)
    keys[places] = np.sort(keys[places], axis=0)


@_compiles_to(_emit_sort, types.none, types.Array, types.int64, types.int64)
def merge_blocks(keys: Array, low: int, high: int) -> None:
    """Two sorted ones. That at `low` gets each lane's lower keys."""
    places = np.add.outer([low, high], np.arange(BLOCK * EIGHT)).reshape(-1, EIGHT)
    keys[places] = np.sort(keys[places], axis=0)


@_compiles_to(_emit_bins, _EIGHT, types.Array, types.Integer)
def bins_of_keys(keys: Array, position: int) -> Any:
    return (keys[position + np.arange(EIGHT)] >> 8).astype(float)


@_compiles_to(_emit_firsts, _EIGHT, types.Array, types.Integer, types.Array, types.int64)
def firsts_at_keys(pairs: Array, position: int, keys: Array, first: int) -> Any:
    """The elements so far beyond `position` as the keys' bytes say."""
    return pairs[position + (keys[first + np.arange(EIGHT)] & 255)]


@_compiles_to(_emit_seconds, _EIGHT, types.Array, types.Integer, types.Array, types.int64)
def seconds_at_keys(pairs: Array, position: int, keys: Array, first: int) -> Any:
    """The elements after those."""
    return pairs[position + 1 + (keys[first + np.arange(EIGHT)] & 255)]
