"""Explicit four-lane arithmetic for kernels.

LLVM vectorises long loops well, but not the short, register-blocked ones of
small matrices. Each function below is its own plain definition, which runs when
the JIT is off, and compiles to one vector instruction. `position` counts
elements from the start of a C-contiguous float64 array and is not checked:
pad rows with `padded`.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from fastresample._types import Array

LANES = 4

F = TypeVar("F", bound=Callable[..., Any])

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType()


def padded(width: int) -> int:
    """The least multiple of `LANES` that holds `width` numbers."""
    return -(-width // LANES) * LANES


def _compiles_to(emit: Callable[..., Any], returns: Any, *takes: Any) -> Callable[[F], F]:
    def register(function: F) -> F:
        def typer(*arguments: Any) -> Any:
            return returns

        typer.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
        type_callable(function)(lambda context: typer)
        lower_builtin(function, *takes)(emit)
        return function

    return register


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    position = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [position]), _VECTOR.as_pointer())


def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=8, typ=_VECTOR)


def _emit_store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)
    return context.get_dummy_value()


def _spread(builder: Any, value: Any) -> Any:
    vector = ir.Constant(_VECTOR, ir.Undefined)
    for lane in range(LANES):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


def _emit_splat(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _spread(builder, context.cast(builder, arguments[0], signature.args[0], types.float64))


def _emit_splat_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _address(context, builder, signature, arguments)
    scalar = builder.bitcast(address, ir.DoubleType().as_pointer())
    return _spread(builder, builder.load(scalar, typ=ir.DoubleType()))


def _emit_multiply(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fmul(*arguments)


def _emit_multiply_add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f64")
    return builder.call(fused, arguments)


def _emit_lane_sum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    a, b, c, d = (builder.extract_element(arguments[0], ir.IntType(32)(i)) for i in range(LANES))
    return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))


@_compiles_to(_emit_load, _LANES, types.Array, types.Integer)
def load(array: Array, position: int) -> Any:
    return array.reshape(-1)[position : position + LANES].copy()


@_compiles_to(_emit_store, types.none, types.Array, types.Integer, _LanesType)
def store(array: Array, position: int, lanes: Any) -> None:
    array.reshape(-1)[position : position + LANES] = lanes


@_compiles_to(_emit_splat, _LANES, types.Float)
def splat(value: float) -> Any:
    """`value` in every lane."""
    return np.full(LANES, value)


@_compiles_to(_emit_splat_at, _LANES, types.Array, types.Integer)
def splat_at(array: Array, position: int) -> Any:
    """The element at `position` in every lane."""
    return np.full(LANES, array.flat[position])


@_compiles_to(_emit_multiply, _LANES, _LanesType, _LanesType)
def multiply(a: Any, b: Any) -> Any:
    return a * b


@_compiles_to(_emit_multiply_add, _LANES, _LanesType, _LanesType, _LanesType)
def multiply_add(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


@_compiles_to(_emit_lane_sum, types.float64, _LanesType)
def lane_sum(lanes: Any) -> float:
    return float(lanes.sum())
