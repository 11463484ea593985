"""Vectors of eight lanes that can be compared, so that eight columns are searched at once.

As in `_simd`, each function is its own plain definition, and positions are not checked.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import type_callable

from fastresample._core import _simd
from fastresample._core._simd import _compiles_to, _LanesType
from fastresample._core._types import Array

EIGHT = 8
_EIGHT = _LanesType(EIGHT)

for _operation in (operator.add, operator.sub, operator.mul, operator.truediv):
    type_callable(_operation)(lambda _: lambda a, b: a if a == b == _EIGHT else None)


def _emit_gather(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    single, whole = ir.FloatType(), ir.IntType(64)
    first = _simd._address(context, builder, signature, arguments, single)
    steps = context.make_array(signature.args[2])(context, builder, arguments[2]).data
    steps = builder.gep(steps, [arguments[3]])
    lanes = ir.Constant(ir.VectorType(single, EIGHT), ir.Undefined)
    for lane in range(EIGHT):
        step = builder.load(builder.gep(steps, [whole(lane)]), typ=whole)
        value = builder.load(builder.gep(first, [step]), typ=single)
        lanes = builder.insert_element(lanes, value, ir.IntType(32)(lane))
    return builder.fpext(lanes, _EIGHT.vector)


def _emit_singles(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.VectorType(ir.FloatType(), EIGHT)
    address = _simd._address(context, builder, signature, arguments, kind)
    return builder.fpext(builder.load(address, align=4, typ=kind), _EIGHT.vector)


def _odd_lanes(builder: Any, arguments: Any, pick: list[int]) -> Any:
    low, high = (
        _simd._picked(builder, arguments[i], arguments[i + 1], [1, 5, 3, 7]) for i in (0, 2)
    )
    return _simd._picked(builder, low, high, pick)


def _emit_second_lanes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _odd_lanes(builder, arguments, [0, 1, 4, 5])


def _emit_third_lanes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    low, high = (_simd._picked(builder, arguments[i], arguments[i + 1], [2, 6]) for i in (0, 2))
    return _simd._picked(builder, low, high, range(4))


def _emit_fourth_lanes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _odd_lanes(builder, arguments, [2, 3, 6, 7])


def _emit_if_at_most(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<=", *arguments[:2]), *arguments[2:])


def _emit_if_set(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.VectorType(ir.IntType(64), EIGHT)
    data = context.make_array(signature.args[1])(context, builder, arguments[1]).data
    address = builder.bitcast(builder.gep(data, [arguments[2]]), kind.as_pointer())
    masks = builder.load(address, align=8, typ=kind)
    shared = builder.and_(_simd._spread(builder, arguments[0], kind), masks)
    zeros, ones = (ir.Constant(_EIGHT.vector, [value] * EIGHT) for value in (0.0, 1.0))
    return builder.select(builder.icmp_unsigned("==", shared, masks), ones, zeros)


@_compiles_to(_simd._emit_load, _EIGHT, types.Array, types.Integer)
def load_eight(array: Array, position: int) -> Any:
    return array.reshape(-1)[int(position) + np.arange(EIGHT)]


@_compiles_to(_simd._emit_splat, _EIGHT, types.Float)
def eight(value: float) -> Any:
    return np.full(EIGHT, value)


@_compiles_to(_simd._emit_splat_at, _EIGHT, types.Array, types.Integer)
def eight_at(array: Array, position: int) -> Any:
    return np.full(EIGHT, array.flat[position])


@_compiles_to(_emit_gather, _EIGHT, types.Array, types.Integer, types.Array, types.int64)
def gather(singles: Array, position: int, steps: Array, first: int) -> Any:
    """The float32 elements that lie ``steps[first:first + 8]`` past `position`."""
    return singles.reshape(-1)[int(position) + steps[first + np.arange(EIGHT)]].astype(float)


@_compiles_to(_emit_singles, _EIGHT, types.Array, types.Integer)
def load_singles(singles: Array, position: int) -> Any:
    """The memory after the array must be readable."""
    return singles.take(int(position) + np.arange(EIGHT), mode="clip").astype(float)


@_compiles_to(_emit_second_lanes, _simd._LANES, *[_LanesType] * 4)
def second_lanes(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Of vectors of four."""
    return np.array([a[1], b[1], c[1], d[1]])


@_compiles_to(_emit_third_lanes, _simd._LANES, *[_LanesType] * 4)
def third_lanes(a: Any, b: Any, c: Any, d: Any) -> Any:
    return np.array([a[2], b[2], c[2], d[2]])


@_compiles_to(_emit_fourth_lanes, _simd._LANES, *[_LanesType] * 4)
def fourth_lanes(a: Any, b: Any, c: Any, d: Any) -> Any:
    return np.array([a[3], b[3], c[3], d[3]])


@_compiles_to(_emit_if_at_most, _simd._ALIKE, *[_LanesType] * 4)
def if_at_most(a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return np.where(a <= b, then, otherwise)


@_compiles_to(_emit_if_set, _EIGHT, types.uint64, types.Array, types.int64)
def one_if_set(word: Any, masks: Array, first: int) -> Any:
    """In the lanes whose bit, of ``masks[first:first + 8]``, the word has. The others are 0."""
    own = masks[first + np.arange(EIGHT)]
    return np.where(word & own == own, 1.0, 0.0)
