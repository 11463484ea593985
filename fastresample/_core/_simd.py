"""Instructions that Numba does not offer kernels, above all four-lane arithmetic.

LLVM vectorises long loops well, but not the short, register-blocked ones of
small matrices. Each function below is its own plain definition, which runs when
the JIT is off, and compiles to vector instructions. `position` counts
elements from the start of a C-contiguous float64 array and is not checked:
pad rows with `padded`. Vectors of one length also take ``+``, ``-``, ``*`` and ``/``.
"""

import inspect
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from fastresample._core._types import Array

LANES = 4
LINE = 8 * LANES
"""The lanes of a long vector. It takes several of the widest registers that there are, whose
work overlaps."""
CACHE_LINE = 8

F = TypeVar("F", bound=Callable[..., Any])

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_LARGEST_EXPONENT = 300.0
"""Beyond it, products of two exponentials would overflow, or be subnormal and slow."""


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.vector = ir.VectorType(ir.DoubleType(), count)
        super().__init__(name=f"Lanes{count}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


_LANES, _LINE = _LanesType(LANES), _LanesType(LINE)
_ALIKE = None
"""In the place of a result's type: that of the first argument."""


def padded(width: int) -> int:
    """The least multiple of `LANES` that holds `width` numbers."""
    return -(-width // LANES) * LANES


def aligned_empty(*shape: int) -> Array:
    """It begins at a cache line, since loads across lines take longer."""
    room = np.empty(math.prod(shape) + CACHE_LINE)
    start = -(room.ctypes.data // 8) % CACHE_LINE
    return room[start : start + room.size - CACHE_LINE].reshape(shape)


def _compiles_to(emit: Callable[..., Any], returns: Any, *takes: Any) -> Callable[[F], F]:
    def register(function: F) -> F:
        def typer(*arguments: Any) -> Any:
            return arguments[0] if returns is _ALIKE else returns

        typer.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
        type_callable(function)(lambda context: typer)
        lower_builtin(function, *takes)(emit)
        function.emit = emit  # type: ignore[attr-defined]  # For the cache's digest.
        return function

    return register


def _address(
    context: Any, builder: Any, signature: Any, arguments: Any, kind: Any = _VECTOR
) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    position = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [position]), kind.as_pointer())


def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.return_type.vector
    return builder.load(_address(context, builder, signature, arguments, kind), align=8, typ=kind)


def _emit_store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _address(context, builder, signature, arguments, arguments[2].type)
    builder.store(arguments[2], address, align=8)
    return context.get_dummy_value()


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, integer = _address(context, builder, signature, arguments), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [address.type, integer, integer, integer])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, integer(0), integer(3), integer(1)])  # Data, to be read soon.
    return context.get_dummy_value()


def _emit_high_product(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
    return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))


def _emit_keep_loops_plain(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.function.attributes.add("optsize")
    return context.get_dummy_value()


def _picked(builder: Any, a: Any, b: Any, lanes: Sequence[int]) -> Any:
    """Those of `b` are numbered on from those of `a`."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(a, b, mask)


def _spread(builder: Any, value: Any, kind: Any) -> Any:
    first = builder.insert_element(ir.Constant(kind, ir.Undefined), value, ir.IntType(32)(0))
    return _picked(builder, first, first, [0] * kind.count)


def _emit_splat(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value = context.cast(builder, arguments[0], signature.args[0], types.float64)
    return _spread(builder, value, signature.return_type.vector)


def _emit_splat_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _address(context, builder, signature, arguments, ir.DoubleType())
    value = builder.load(address, typ=ir.DoubleType())
    return _spread(builder, value, signature.return_type.vector)


def _folding(name: str) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while (half := vector.type.count // 2) >= LANES:
            halves = (_picked(builder, vector, vector, range(at, at + half)) for at in (0, half))
            vector = getattr(builder, name)(*halves)
        return vector

    return emit


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: a if a == b and a in (_LANES, _LINE) else None)
    lower_builtin(operation, _LanesType, _LanesType)(
        lambda context, builder, signature, arguments: getattr(builder, instruction)(*arguments)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _fused(builder: Any, *operands: Any) -> Any:
    vector = operands[0].type
    kind, name = ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{vector.count}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _emit_multiply_add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _fused(builder, *arguments)


def _emit_maximum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *arguments), arguments[1], arguments[0])


def _emit_filled(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered("==", arguments[0], arguments[0]), *arguments)


def _emit_exponential(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """2ᵏ exp(r) with |r| ≤ ln 2 / 2, where 13 terms of the series reach full precision."""
    x, vector, count = arguments[0], arguments[0].type, arguments[0].type.count

    def constant(value: float) -> Any:
        return ir.Constant(vector, [value] * count)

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
    integers = ir.VectorType(ir.IntType(64), count)
    bits = builder.shl(builder.bitcast(biased, integers), ir.Constant(integers, [52] * count))
    return builder.fmul(_fused(builder, odd, x, even), builder.bitcast(bits, vector))


def _emit_logarithm(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """k ln 2 + 2 artanh((m - 1) / (m + 1)) for 2ᵏ m with m² within a factor 2 of 1."""
    vector, count = arguments[0].type, arguments[0].type.count
    integers = ir.VectorType(ir.IntType(64), count)

    def constant(value: float) -> Any:
        return ir.Constant(vector, [value] * count)

    def bits_of(value: float) -> Any:
        return ir.Constant(integers, [int(np.float64(value).view(np.int64))] * count)

    shift, bits = ir.Constant(integers, [52] * count), builder.bitcast(arguments[0], integers)
    k_bits = builder.lshr(builder.sub(bits, bits_of(math.sqrt(0.5))), shift)
    m = builder.bitcast(builder.sub(bits, builder.shl(k_bits, shift)), vector)
    k = builder.bitcast(builder.or_(k_bits, bits_of(2.0**52)), vector)
    k = builder.fsub(k, constant(2.0**52))
    ratio = builder.fdiv(builder.fsub(m, constant(1)), builder.fadd(m, constant(1)))
    square = builder.fmul(ratio, ratio)
    fourth, even, odd = builder.fmul(square, square), constant(2 / 17), constant(2 / 19)
    for power in range(13, 0, -4):
        even = _fused(builder, even, fourth, constant(2 / power))
        odd = _fused(builder, odd, fourth, constant(2 / (power + 2)))
    whole = builder.fmul(k, constant(math.log(2)))
    return _fused(builder, _fused(builder, odd, square, even), ratio, whole)


def _emit_lane_sums(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    def folded(a: Any, b: Any, *picks: list[int]) -> Any:
        return builder.fadd(*(_picked(builder, a, b, pick) for pick in picks))

    low, high = (folded(*arguments[i : i + 2], [0, 4, 2, 6], [1, 5, 3, 7]) for i in (0, 2))
    return folded(low, high, [0, 1, 4, 5], [2, 3, 6, 7])


def _emit_store_columns(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = _address(context, builder, signature, arguments, ir.DoubleType())
    stride = context.cast(builder, arguments[2], signature.args[2], types.intp)
    for lane in range(LANES):
        odd, half = lane % 2, lane // 2 * 2
        pick = [odd, odd + 4, odd + 2, odd + 6]
        low, high = (_picked(builder, arguments[i], arguments[i + 1], pick) for i in (3, 5))
        line = builder.gep(first, [builder.mul(stride, stride.type(lane))])
        column = _picked(builder, low, high, [half, half + 1, half + 4, half + 5])
        builder.store(column, builder.bitcast(line, _VECTOR.as_pointer()), align=8)
    return context.get_dummy_value()


def _indexed(context: Any, builder: Any, signature: Any, arguments: Any, spacing: int) -> Any:
    """By lane of a line, its element's address."""
    first, whole = _address(context, builder, signature, arguments, ir.DoubleType()), ir.IntType(64)
    data = context.make_array(signature.args[2])(context, builder, arguments[2]).data
    indices = builder.gep(
        data, [context.cast(builder, arguments[3], signature.args[3], types.intp)]
    )
    for lane in range(LINE):
        index = builder.zext(builder.load(builder.gep(indices, [whole(lane)])), whole)
        offset = builder.add(builder.mul(index, whole(spacing)), whole(lane % spacing))
        yield ir.IntType(32)(lane), builder.gep(first, [offset])


def _emit_gather_line(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    line = ir.Constant(_LINE.vector, ir.Undefined)
    for lane, address in _indexed(context, builder, signature, arguments, 1):
        line = builder.insert_element(line, builder.load(address, typ=ir.DoubleType()), lane)
    return line


def _emit_scatter_line(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    for lane, address in _indexed(context, builder, signature, arguments, LANES):
        own = builder.extract_element(arguments[4], lane)
        builder.store(builder.fadd(builder.load(address, typ=ir.DoubleType()), own), address)
    return context.get_dummy_value()


def _emit_lane_sum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    a, b, c, d = (builder.extract_element(arguments[0], ir.IntType(32)(i)) for i in range(LANES))
    return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))


@_compiles_to(_emit_keep_loops_plain, types.none)
def keep_loops_plain() -> None:
    """Stop LLVM from unrolling and vectorising the caller's loops, which is slow to compile.

    For loops that are short, seldom run, or written in lanes already.
    """


@_compiles_to(_emit_load, _LANES, types.Array, types.Integer)
def load(array: Array, position: int) -> Any:
    return array.reshape(-1)[position + np.arange(LANES)]  # A slice would pass the end quietly.


@_compiles_to(_emit_store, types.none, types.Array, types.Integer, _LanesType)
def store(array: Array, position: int, lanes: Any) -> None:
    array.reshape(-1)[position : position + lanes.size] = lanes


@_compiles_to(
    _emit_store_columns, types.none, types.Array, types.Integer, types.Integer, *[_LanesType] * 4
)
def store_columns(array: Array, position: int, stride: int, a: Any, b: Any, c: Any, d: Any) -> None:
    """Store the arguments' first lanes, then `stride` further on their second lanes, and so on."""
    for lane, column in enumerate(np.transpose([a, b, c, d])):
        store(array, position + lane * stride, column)


@_compiles_to(_emit_prefetch, types.none, types.Array, types.Integer)
def prefetch(array: Array, position: int) -> None:
    """Ask for a cache line ahead of its use. The position may lie outside the array."""


@_compiles_to(_emit_splat, _LANES, types.Float)
def splat(value: float) -> Any:
    """`value` in every lane."""
    return np.full(LANES, value)


@_compiles_to(_emit_splat_at, _LANES, types.Array, types.Integer)
def splat_at(array: Array, position: int) -> Any:
    """The element at `position` in every lane."""
    return np.full(LANES, array.flat[position])


@_compiles_to(_emit_load, _LINE, types.Array, types.Integer)
def load_line(array: Array, position: int) -> Any:
    return array.reshape(-1)[position + np.arange(LINE)]


@_compiles_to(_emit_gather_line, _LINE, *[types.Array, types.Integer] * 2)
def gather_line(array: Array, position: int, indices: Array, first: int) -> Any:
    """The elements so far beyond `position` as the unsigned `indices` say, from `first` on."""
    return array.reshape(-1)[position + indices.reshape(-1)[first + np.arange(LINE)].astype(int)]


@_compiles_to(_emit_scatter_line, types.none, *[types.Array, types.Integer] * 2, _LanesType)
def scatter_line(array: Array, position: int, indices: Array, first: int, line: Any) -> None:
    """Add to the sums that `gather_line` would read, if each took `LANES` elements.

    A sum is kept in parts, so that an index which comes again soon need not wait for itself.
    """
    places = LANES * indices.reshape(-1)[first + np.arange(LINE)].astype(int)
    np.add.at(array.reshape(-1), position + places + np.arange(LINE) % LANES, line)


@_compiles_to(_emit_splat, _LINE, types.Float)
def splat_line(value: float) -> Any:
    return np.full(LINE, value)


@_compiles_to(_emit_splat_at, _LINE, types.Array, types.Integer)
def splat_line_at(array: Array, position: int) -> Any:
    return np.full(LINE, array.flat[position])


@_compiles_to(_folding("fadd"), _LANES, _LanesType)
def folded_sum(line: Any) -> Any:
    return line.reshape(-1, LANES).sum(axis=0)


@_compiles_to(_folding("fmul"), _LANES, _LanesType)
def folded_product(line: Any) -> Any:
    return line.reshape(-1, LANES).prod(axis=0)


@_compiles_to(_emit_multiply_add, _ALIKE, _LanesType, _LanesType, _LanesType)
def multiply_add(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


@_compiles_to(_emit_lane_sum, types.float64, _LanesType)
def lane_sum(lanes: Any) -> float:
    return float(lanes.sum())


@_compiles_to(_emit_lane_sums, _LANES, _LanesType, _LanesType, _LanesType, _LanesType)
def lane_sums(a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sum of each argument, in a lane of its own."""
    return np.array([a.sum(), b.sum(), c.sum(), d.sum()])


@_compiles_to(_emit_maximum, _ALIKE, _LanesType, _LanesType)
def maximum(a: Any, b: Any) -> Any:
    return np.where(a < b, b, a)


@_compiles_to(_emit_filled, _ALIKE, _LanesType, _LanesType)
def filled(lanes: Any, fills: Any) -> Any:
    """With `fills` in the place of NaN."""
    return np.where(lanes == lanes, lanes, fills)


@_compiles_to(_emit_exponential, _ALIKE, _LanesType)
def exponential(lanes: Any) -> Any:
    """Of the argument clipped to ±300."""
    return np.exp(np.clip(lanes, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))


@_compiles_to(_emit_logarithm, _ALIKE, _LanesType)
def logarithm(lanes: Any) -> Any:
    """Of finite arguments of at least 1."""
    return np.log(lanes)


@_compiles_to(_emit_high_product, types.uint64, types.uint64, types.uint64)
def high_product(a: Any, b: Any) -> Any:
    """The upper half of the 128-bit product of two uint64, which is one instruction."""
    return np.uint64(int(a) * int(b) >> 64)
