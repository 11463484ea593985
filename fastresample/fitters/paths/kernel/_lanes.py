"""The vector instructions that only kernel methods need. See `_core._simd`."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from fastresample._core._simd import (
    _ALIKE,
    _LANES,
    _LINE,
    LANES,
    LINE,
    _address,
    _compiles_to,
    _emit_load,
    _emit_maximum,
    _emit_splat,
    _emit_splat_at,
    _fused,
    _LanesType,
    _picked,
)
from fastresample._core._types import Array, ArraySpec

PANEL = 2 * LANES
OutSingles: TypeAlias = Annotated[NDArray[np.float32], ArraySpec("float32", 1, True)]

_PANEL = _LanesType(PANEL)
_SINGLES = ir.VectorType(ir.FloatType(), LINE)
_POWER_SERIES = (
    1.0, 0.6931471805599462, 0.24022650695910075, 0.05550410866465167, 0.009618129107618665,
    0.0013333558200794592, 0.00015403530424776529, 1.5252672924850737e-05, 1.3215451633221434e-06,
    1.0205905413765595e-07, 7.070977866508139e-09,
)  # fmt: skip
"""Of 2ʳ for |r| ≤ 1/2, to 1e-15: it interpolates (2ʳ - 1) / r at ten Chebyshev nodes."""


def in_lines(size: int) -> int:
    """The least multiple of `LINE` that holds `size` numbers."""
    return -(-size // LINE) * LINE


def _emit_load_singles(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _address(context, builder, signature, arguments, _SINGLES)
    return builder.fpext(builder.load(address, align=4, typ=_SINGLES), _LINE.vector)


def _emit_store_singles(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _address(context, builder, signature, arguments, _SINGLES)
    builder.store(builder.fptrunc(arguments[2], _SINGLES), address, align=4)
    return context.get_dummy_value()


def _emit_rounded(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = arguments[0].type
    singles = builder.fptrunc(arguments[0], ir.VectorType(ir.FloatType(), kind.count))
    return builder.fpext(singles, kind)


def _emit_power_of_two(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = arguments[0].type
    integers = ir.VectorType(ir.IntType(64), vector.count)
    # Adding this rounds to an integer, which it leaves in the lowest bits.
    rounder = vector([1.5 * 2.0**52] * vector.count)
    biased = _fused(builder, *arguments, rounder)
    rest = _fused(builder, *arguments, builder.fsub(rounder, biased))
    value = vector([_POWER_SERIES[-1]] * vector.count)
    for term in _POWER_SERIES[-2::-1]:
        value = _fused(builder, value, rest, vector([term] * vector.count))
    exponent = builder.shl(builder.bitcast(biased, integers), integers([52] * vector.count))
    return builder.bitcast(builder.add(builder.bitcast(value, integers), exponent), vector)


def _emit_is_any_less(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.IntType(arguments[0].type.count)
    bits = builder.bitcast(builder.fcmp_ordered("<", *arguments), kind)
    return builder.icmp_unsigned("!=", bits, kind(0))


def _folded_to(count: int, builder: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) >= count:
        halves = [_picked(builder, vector, vector, range(at, at + half)) for at in (0, half)]
        vector = _emit_maximum(None, builder, None, halves)
    return vector


def _emit_folded_maximum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _folded_to(LANES, builder, arguments[0])


def _emit_largest(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_element(_folded_to(1, builder, arguments[0]), ir.IntType(32)(0))


def _emit_where_less(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])


def _emit_last_equal(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("==", *arguments), ir.IntType(LINE))
    after = builder.zext(builder.ctlz(bits, ir.IntType(1)(0)), ir.IntType(64))
    return builder.sub(after.type(LINE - 1), after)


@_compiles_to(_emit_load, _PANEL, types.Array, types.Integer)
def load_panel(array: Array, position: int) -> Any:
    return array.reshape(-1)[position + np.arange(PANEL)]


@_compiles_to(_emit_splat, _PANEL, types.Float)
def splat_panel(value: float) -> Any:
    return np.full(PANEL, value)


@_compiles_to(_emit_splat_at, _PANEL, types.Array, types.Integer)
def splat_panel_at(array: Array, position: int) -> Any:
    return np.full(PANEL, array.flat[position])


@_compiles_to(_emit_load_singles, _LINE, types.Array, types.Integer)
def load_singles(array: Array, position: int) -> Any:
    """A line of a float32 array."""
    return array[position + np.arange(LINE)].astype(np.float64)


@_compiles_to(_emit_store_singles, types.none, types.Array, types.Integer, _LanesType)
def store_singles(array: Array, position: int, line: Any) -> None:
    array[position + np.arange(LINE)] = line


@_compiles_to(_emit_rounded, _ALIKE, _LanesType)
def rounded_to_single(lanes: Any) -> Any:
    return lanes.astype(np.float32).astype(np.float64)


@_compiles_to(_emit_power_of_two, _ALIKE, _LanesType, _LanesType)
def power_of_two(a: Any, b: Any) -> Any:
    """Of their product, which must lie within ±1000. It takes half the work of `exponential`."""
    return np.exp2(a * b)


@_compiles_to(_emit_is_any_less, types.boolean, _LanesType, _LanesType)
def is_any_less(a: Any, b: Any) -> bool:
    return bool((a < b).any())


@_compiles_to(_emit_folded_maximum, _LANES, _LanesType)
def folded_maximum(line: Any) -> Any:
    return line.reshape(-1, LANES).max(axis=0)


@_compiles_to(_emit_largest, types.float64, _LanesType)
def largest(lanes: Any) -> float:
    return float(lanes.max())


@_compiles_to(_emit_where_less, _ALIKE, *[_LanesType] * 4)
def where_less(a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return np.where(a < b, then, otherwise)


@_compiles_to(_emit_last_equal, types.int64, _LanesType, _LanesType)
def last_equal(a: Any, b: Any) -> int:
    """The last lane in which two lines agree, or -1."""
    return int(np.flatnonzero(a == b).max(initial=-1))
