"""Short vectors of float64 for Numba, as generic LLVM operations that compile for any processor.

Numba has no vector maths library, and its vectoriser gives up on the short loops of a small network.

Kernels take a marker, `lanes`, whose length says how many orbits they run side by side. With `SINGLE` a vector
holds four units of one orbit; with `BUNDLE` it holds one unit of sixteen orbits. The same source serves both.
Offsets count float64 values from the start of a contiguous array, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

type Vector = Any
type Lanes = tuple[int, ...]

SINGLE: Lanes = (0,)
BUNDLE: Lanes = (0,) * 16
TILE = 32  # eight AVX2 registers: enough independent sums to keep the multipliers busy
# The values in one register. A loop that holds many sums takes a bundle this many orbits at a time.
REGISTER = 8 if "+avx512f" in codegen.get_host_cpu_features() else 4

_DOUBLE, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)


def vector_size(orbits: int) -> int:
    return max(4, orbits)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, size: int) -> None:
        self.size = size
        super().__init__(f"Vector{size}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(_DOUBLE, kind.size))


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_INT32, len(order)), order))


def _repeat(builder: Any, value: Any, size: int) -> Any:
    if not isinstance(value.type, ir.VectorType):
        value = builder.insert_element(ir.Constant(ir.VectorType(_DOUBLE, 1), None), value, _INT32(0))
    return _shuffle(builder, value, [lane % value.type.count for lane in range(size)])


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, size: int) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), ir.VectorType(_DOUBLE, size).as_pointer())


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    signature = ir.FunctionType(kind, [kind] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"{name}.v{kind.count}f64"), values)


def _bits(builder: Any, value: Any, shift: int) -> Any:
    kind = ir.VectorType(_INT64, value.type.count)
    return builder.shl(builder.bitcast(value, kind), ir.Constant(kind, [shift] * kind.count))


def _widest(*kinds: Any) -> Any:
    return max((kind for kind in kinds if isinstance(kind, _VectorType)), key=lambda kind: kind.size, default=None)


def _elementwise(target: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Teach Numba `target` on vectors. Scalars and shorter vectors are repeated to the widest argument's size."""
    typers = {1: lambda a: _widest(a), 2: lambda a, b: _widest(a, b), 3: lambda a, b, c: _widest(a, b, c)}
    type_callable(target)(lambda _: typers.get(arity, lambda a, b, c, d: _widest(a, b, c, d)))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_repeat(builder, value, signature.return_type.size) for value in values))

    for vectors in range(1, 2**arity):
        lower_builtin(target, *(_VectorType if vectors >> at & 1 else types.Float for at in range(arity)))(lower)


def _operation(arity: int, emit: Callable[..., Any]) -> Any:
    def compiled_only() -> None:
        raise NotImplementedError("Vector operations exist only inside kernels.")

    _elementwise(compiled_only, arity, emit)
    return compiled_only


_elementwise(operator.add, 2, lambda builder, a, b: builder.fadd(a, b))
_elementwise(operator.sub, 2, lambda builder, a, b: builder.fsub(a, b))
_elementwise(operator.mul, 2, lambda builder, a, b: builder.fmul(a, b))
_elementwise(operator.truediv, 2, lambda builder, a, b: builder.fdiv(a, b))
_elementwise(operator.neg, 1, lambda builder, a: builder.fneg(a))

magnitude = _operation(1, lambda builder, a: _call(builder, "llvm.fabs", a))
with_sign_of = _operation(2, lambda builder, a, b: _call(builder, "llvm.copysign", a, b))
# a * b + c, rounded once.
fma = _operation(3, lambda builder, a, b, c: _call(builder, "llvm.fma", a, b, c))
# c where a > b, otherwise d (so d where either is NaN).
if_above = _operation(4, lambda builder, a, b, c, d: builder.select(builder.fcmp_ordered(">", a, b), c, d))
# The number whose exponent field is a's lowest bits.
from_exponent_bits = _operation(1, lambda builder, a: builder.bitcast(_bits(builder, a, 52), a.type))
# a, negated where b's lowest bit is set.
negate_if_odd = _operation(
    2, lambda builder, a, b: builder.bitcast(builder.xor(_bits(builder, a, 0), _bits(builder, b, 63)), a.type)
)


def _loader(count: int, size: int, *kinds: Any) -> Any:
    """Read `count` values at the last two arguments, an array and an offset, and repeat them to `size`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature.args[-2], values[-2], values[-1], count)
        return _repeat(builder, builder.load(address, align=8), size)

    return _VectorType(size)(*kinds, types.intp), emit


def _load(_: Any, lanes: Any, array: Any, offset: Any) -> Any:
    """One vector."""
    return _loader(vector_size(lanes.count), vector_size(lanes.count), lanes, array)


def _spread(_: Any, lanes: Any, array: Any, offset: Any) -> Any:
    """One value of each orbit, in every lane that belongs to that orbit."""
    return _loader(lanes.count, vector_size(lanes.count), lanes, array)


def _load_tile(_: Any, array: Any, offset: Any) -> Any:
    return _loader(TILE, TILE, array)


def _load_scalar(_: Any, array: Any, offset: Any) -> Any:
    """One value, as a vector that widens to whatever it meets."""
    return _loader(1, 1, array)


def _store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], vector.size), align=8)

    return types.void(array, types.intp, vector), emit


def _filled(_: Any, like: Any, value: Any) -> Any:
    """A vector the size of `like` with `value` in every lane."""
    return like(like, types.float64), lambda context, builder, signature, values: _repeat(builder, values[1], like.size)


def _first_unit(_: Any, lanes: Any, vector: Any) -> Any:
    """The first unit's value in each orbit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffle(builder, values[1], list(range(lanes.count)))

    return _VectorType(lanes.count)(lanes, vector), emit


def _unit_sum(_: Any, lanes: Any, vector: Any) -> Any:
    """The sum over the lanes of each orbit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[1]
        while (half := total.type.count // 2) >= lanes.count:
            halves = (_shuffle(builder, total, list(range(start, start + half))) for start in (0, half))
            total = builder.fadd(*halves)
        return total

    return _VectorType(lanes.count)(lanes, vector), emit


def _lane_count(_: Any, vector: Any) -> Any:
    return types.intp(vector), lambda *_: _INT64(vector.size)


def _lane(_: Any, vector: Any, index: Any) -> Any:
    return types.float64(vector, types.intp), lambda _, builder, __, values: builder.extract_element(*values)


def _with_lane(_: Any, vector: Any, value: Any, index: Any) -> Any:
    return vector(vector, types.float64, types.intp), lambda _, builder, __, values: builder.insert_element(*values)


def _any_above(_: Any, vector: Any, bound: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        above = builder.fcmp_ordered(">", values[0], _repeat(builder, values[1], vector.size))
        return cgutils.is_not_null(builder, builder.bitcast(above, ir.IntType(vector.size)))

    return types.boolean(vector, types.float64), emit


def _call_address(_: Any, address: Any, argument: Any) -> Any:
    """Call the C function of one float64 that lies at `address`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.call(builder.inttoptr(values[0], ir.FunctionType(_DOUBLE, [_DOUBLE]).as_pointer()), values[1:])

    return types.float64(types.intp, types.float64), emit


load = intrinsic(_load)
spread = intrinsic(_spread)
load_tile = intrinsic(_load_tile)
load_scalar = intrinsic(_load_scalar)
store = intrinsic(_store)
filled = intrinsic(_filled)
first_unit = intrinsic(_first_unit)
unit_sum = intrinsic(_unit_sum)
lane_count = intrinsic(_lane_count)
lane = intrinsic(_lane)
with_lane = intrinsic(_with_lane)
any_above = intrinsic(_any_above)
call_address = intrinsic(_call_address)
