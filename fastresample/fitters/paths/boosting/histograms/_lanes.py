"""The four-lane instructions that only histograms need. See `_core._simd`."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fastresample._core._simd import _LANES, _address, _compiles_to, _LanesType, _picked
from fastresample._core._types import Array


def _emit_load_term(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.VectorType(ir.FloatType(), 2)
    pair = builder.load(_address(context, builder, signature, arguments, kind), align=4, typ=kind)
    return builder.fpext(_picked(builder, pair, kind([1.0, 0.0]), range(4)), _LANES.vector)


def _emit_as_singles(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    singles = builder.fptrunc(arguments[0], ir.VectorType(ir.FloatType(), 4))
    return builder.fpext(singles, _LANES.vector)


def _emit_store_terms(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.VectorType(ir.FloatType(), 8)
    pairs = _picked(builder, arguments[2], arguments[3], [0, 4, 1, 5, 2, 6, 3, 7])
    address = _address(context, builder, signature, arguments, kind)
    builder.store(builder.fptrunc(pairs, kind), address, align=4)
    return context.get_dummy_value()


def _emit_lane(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_element(*arguments)


def _emit_transposed(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    evens, odds = (
        [_picked(builder, arguments[at], arguments[at + 1], pick) for at in (0, 2)]
        for pick in ([0, 4, 2, 6], [1, 5, 3, 7])
    )
    picks = (evens, [0, 1, 4, 5]), (odds, [0, 1, 4, 5]), (evens, [2, 3, 6, 7])
    vectors = [_picked(builder, low, high, pick) for (low, high), pick in picks]
    return context.make_tuple(builder, signature.return_type, vectors)


def _emit_minimum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)


def _emit_where_at_least(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    a, b, value = arguments
    return builder.select(builder.fcmp_ordered(">=", a, b), value, value.type(None))


@_compiles_to(_emit_load_term, _LANES, types.Array, types.Integer)
def load_term(singles: Array, position: int) -> Any:
    """Two float32 numbers, then 1 and 0."""
    return np.array([singles.flat[position], singles.flat[position + 1], 1, 0], np.float64)


@_compiles_to(_emit_store_terms, types.none, types.Array, types.Integer, _LanesType, _LanesType)
def store_terms(singles: Array, position: int, a: Any, b: Any) -> None:
    """Four pairs of float32 numbers."""
    singles.reshape(-1)[position + np.arange(8)] = np.column_stack([a, b]).ravel()


@_compiles_to(_emit_as_singles, _LANES, _LanesType)
def as_singles(lanes: Any) -> Any:
    """Rounded to float32."""
    return lanes.astype(np.float32).astype(np.float64)


@_compiles_to(_emit_lane, types.float64, _LanesType, types.Integer)
def lane(lanes: Any, number: int) -> Any:
    return lanes[number]


@_compiles_to(_emit_transposed, types.UniTuple(_LANES, 3), *[_LanesType] * 4)
def transposed(a: Any, b: Any, c: Any, d: Any) -> Any:
    """The arguments' first lanes, their second lanes and their third."""
    return tuple(np.transpose([a, b, c, d])[:3])


@_compiles_to(_emit_minimum, _LANES, _LanesType, _LanesType)
def minimum(a: Any, b: Any) -> Any:
    return np.where(a < b, a, b)


@_compiles_to(_emit_where_at_least, _LANES, _LanesType, _LanesType, _LanesType)
def where_at_least(a: Any, b: Any, value: Any) -> Any:
    """`value` where a ≥ b, and else 0."""
    return np.where(a >= b, value, 0.0)
