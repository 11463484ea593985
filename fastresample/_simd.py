"""Instructions that Numba does not offer kernels, above all four-lane arithmetic.

LLVM vectorises long loops well, but not the short, register-blocked ones of
small matrices. Each function below is its own plain definition, which runs when
the JIT is off, and compiles to vector instructions. `position` counts
elements from the start of a C-contiguous float64 array and is not checked:
pad rows with `padded`.
"""

import inspect
import math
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
_LARGEST_EXPONENT = 300.0
"""Beyond it, products of two exponentials would overflow, or be subnormal and slow."""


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
        function.emit = emit  # type: ignore[attr-defined]  # For the cache's digest.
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


def _emit_high_product(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
    return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))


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


def _instruction(name: str) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: getattr(builder, name)(*arguments)


def _fused(builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f64")
    return builder.call(fused, operands)


def _emit_multiply_add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _fused(builder, *arguments)


def _emit_maximum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *arguments), arguments[1], arguments[0])


def _emit_exponential(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """2ᵏ exp(r) with |r| ≤ ln 2 / 2, where 13 terms of the series reach full precision."""

    def constant(value: float) -> Any:
        return ir.Constant(_VECTOR, [value] * LANES)

    x = arguments[0]
    for side, bound in (("<", constant(-_LARGEST_EXPONENT)), (">", constant(_LARGEST_EXPONENT))):
        x = builder.select(builder.fcmp_ordered(side, x, bound), bound, x)
    # Adding this rounds to an integer, and leaves the exponent field of 2ᵏ in the lowest bits.
    rounder = constant(1.5 * 2.0**52 + 1023)
    biased = _fused(builder, x, constant(1 / math.log(2)), rounder)
    k = builder.fsub(biased, rounder)
    for part_of_log_two in (6.93147180369123816490e-01, 1.90821492927058770002e-10):
        x = _fused(builder, k, constant(-part_of_log_two), x)
    # Even and odd terms apart, so that each chain of dependent steps is half as long.
    square, even, odd = builder.fmul(x, x), *(constant(1 / math.factorial(n)) for n in (12, 13))
    for power in range(10, -1, -2):
        even = _fused(builder, even, square, constant(1 / math.factorial(power)))
        odd = _fused(builder, odd, square, constant(1 / math.factorial(power + 1)))
    integers = ir.VectorType(ir.IntType(64), LANES)
    bits = builder.shl(builder.bitcast(biased, integers), ir.Constant(integers, [52] * LANES))
    return builder.fmul(_fused(builder, odd, x, even), builder.bitcast(bits, _VECTOR))


def _emit_lane_sums(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    def folded(a: Any, b: Any, *picks: list[int]) -> Any:
        masks = (ir.Constant(ir.VectorType(ir.IntType(32), LANES), pick) for pick in picks)
        return builder.fadd(*(builder.shuffle_vector(a, b, mask) for mask in masks))

    low, high = (folded(*arguments[i : i + 2], [0, 4, 2, 6], [1, 5, 3, 7]) for i in (0, 2))
    return folded(low, high, [0, 1, 4, 5], [2, 3, 6, 7])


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


@_compiles_to(_instruction("fmul"), _LANES, _LanesType, _LanesType)
def multiply(a: Any, b: Any) -> Any:
    return a * b


@_compiles_to(_emit_multiply_add, _LANES, _LanesType, _LanesType, _LanesType)
def multiply_add(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


@_compiles_to(_emit_lane_sum, types.float64, _LanesType)
def lane_sum(lanes: Any) -> float:
    return float(lanes.sum())


@_compiles_to(_emit_lane_sums, _LANES, _LanesType, _LanesType, _LanesType, _LanesType)
def lane_sums(a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sum of each argument, in a lane of its own."""
    return np.array([a.sum(), b.sum(), c.sum(), d.sum()])


@_compiles_to(_instruction("fadd"), _LANES, _LanesType, _LanesType)
def add(a: Any, b: Any) -> Any:
    return a + b


@_compiles_to(_instruction("fsub"), _LANES, _LanesType, _LanesType)
def subtract(a: Any, b: Any) -> Any:
    return a - b


@_compiles_to(_instruction("fdiv"), _LANES, _LanesType, _LanesType)
def divide(a: Any, b: Any) -> Any:
    return a / b


@_compiles_to(_emit_maximum, _LANES, _LanesType, _LanesType)
def maximum(a: Any, b: Any) -> Any:
    return np.where(a < b, b, a)


@_compiles_to(_emit_exponential, _LANES, _LanesType)
def exponential(lanes: Any) -> Any:
    """Of arguments clipped to ±300."""
    return np.exp(np.clip(lanes, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))


@_compiles_to(_emit_high_product, types.uint64, types.uint64, types.uint64)
def high_product(a: Any, b: Any) -> Any:
    """The upper half of the 128-bit product of two uint64, which is one instruction."""
    return np.uint64(int(a) * int(b) >> 64)
