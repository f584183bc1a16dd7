"""The LLVM instructions behind each operation that `vectors` names and describes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic as _numba_intrinsic
from numba.extending import models, register_model

from netpoly.native import scaled

_DOUBLE, _INDEX = ir.DoubleType(), ir.IntType(32)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width, self.llvm = width, ir.VectorType(_DOUBLE, width)
        super().__init__(f"{type(self).__name__}{width}")

    def widen(self, builder: Any, doubles: Any) -> Any:
        return doubles

    narrow = balance = widen


class _Scaled(_Vector):
    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.llvm = scaled.kind_of(width)

    widen, narrow, balance = map(  # type: ignore[assignment]
        staticmethod, (scaled.from_plain, scaled.to_plain, scaled.balanced)
    )


@register_model(_Scaled)
@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def type_of(intrinsic: Callable[..., Any]) -> Any:
    """Return the type under which Numba knows an intrinsic."""
    cpu_target.typing_context.refresh()  # which learns of those made since it last looked
    return cpu_target.typing_context.resolve_value_type(intrinsic)


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], _numba_intrinsic(definition))


def _emit(build: Callable[..., Any]) -> Callable[..., Any]:
    """Adapt `build(builder, *arguments)` to the way that Numba asks for code."""
    return lambda context, builder, signature, arguments: build(builder, *arguments)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _repeat(builder: Any, scalar: Any, width: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined)
    first = builder.insert_element(empty, scalar, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INDEX, width), None))


def _address(builder: Any, start: Any, offset: Any, kind: Any) -> Any:
    """Scaled numbers take two doubles for each that an offset counts."""
    if isinstance(kind, ir.LiteralStructType):
        offset = builder.add(offset, offset)
    return builder.bitcast(builder.gep(start, [offset]), kind.as_pointer())


def _first_lanes(builder: Any, count: Any, width: int) -> Any:
    lanes = ir.Constant(ir.VectorType(_INDEX, width), list(range(width)))
    return builder.icmp_signed("<", lanes, _repeat(builder, builder.trunc(count, _INDEX), width))


def _masked_load(builder: Any, pointer: Any, count: Any, absent: Any, suffix: str) -> Any:
    kind = absent.type
    address = builder.bitcast(pointer, kind.as_pointer())
    mask = _first_lanes(builder, count, kind.count)
    name = f"llvm.masked.load.v{kind.count}{suffix}.p0"
    return _call(builder, name, kind, address, _INDEX(1), mask, absent)


def splatter(width: int) -> Callable[..., Any]:
    def splat(context: Any, number: Any) -> Any:
        return _Vector(width)(types.float64), _emit(lambda b, x: _repeat(b, x, width))

    return _intrinsic(splat)


@_intrinsic
def spread(context: Any, number: Any, like: Any) -> Any:
    def build(builder: Any, scalar: Any, _: Any) -> Any:
        return like.widen(builder, _repeat(builder, scalar, like.width))

    return like(types.float64, like), _emit(build)


@_intrinsic
def with_exponents(context: Any, vector: Any) -> Any:
    return _Scaled(vector.width)(vector), _emit(scaled.from_plain)


@_intrinsic
def widened(context: Any, vector: Any, like: Any) -> Any:
    return like(vector, like), _emit(lambda b, doubles, _: like.widen(b, doubles))


@_intrinsic
def plain(context: Any, vector: Any) -> Any:
    return _Vector(vector.width)(vector), _emit(vector.narrow)


@_intrinsic
def width_of(context: Any, like: Any) -> Any:
    return types.int64(like), _emit(lambda b, _: ir.IntType(64)(like.width))


@_intrinsic
def load(context: Any, pointer: Any, index: Any, like: Any) -> Any:
    def build(builder: Any, start: Any, offset: Any, _: Any) -> Any:
        return builder.load(_address(builder, start, offset, like.llvm), align=8)

    return like(pointer, types.int64, like), _emit(build)


def partial_loader(width: int) -> Callable[..., Any]:
    vector = _Vector(width)

    def build(builder: Any, pointer: Any, index: Any, count: Any) -> Any:
        zeros = ir.Constant(vector.llvm, None)
        return _masked_load(builder, builder.gep(pointer, [index]), count, zeros, "f64")

    def load_first(context: Any, pointer: Any, index: Any, count: Any) -> Any:
        return vector(pointer, types.int64, types.int64), _emit(build)

    return _intrinsic(load_first)


@_intrinsic
def matches(context: Any, cells: Any, count: Any, state: Any, like: Any) -> Any:
    width, cell = like.width, ir.IntType(16)

    def build(builder: Any, pointer: Any, lanes: Any, wanted: Any, _: Any) -> Any:
        absent = ir.Constant(ir.VectorType(cell, width), [-1] * width)
        found = _masked_load(builder, pointer, lanes, absent, "i16")
        equal = builder.icmp_signed(
            "==", found, _repeat(builder, builder.trunc(wanted, cell), width)
        )
        allowed = builder.or_(equal, builder.icmp_signed("<=", found, absent))
        return like.widen(builder, builder.uitofp(allowed, _Vector(width).llvm))

    return like(cells, types.int64, types.int64, like), _emit(build)


@_intrinsic
def advance(context: Any, pointer: Any, count: Any) -> Any:
    return pointer(pointer, types.int64), _emit(lambda b, address, step: b.gep(address, [step]))


@_intrinsic
def store(context: Any, pointer: Any, index: Any, vector: Any) -> Any:
    def build(builder: Any, start: Any, offset: Any, value: Any) -> None:
        address = _address(builder, start, offset, value.type)
        builder.store(vector.balance(builder, value), address, align=8)

    return types.void(pointer, types.int64, vector), _emit(build)


@_intrinsic
def store_first(context: Any, pointer: Any, index: Any, count: Any, vector: Any) -> Any:
    def build(builder: Any, start: Any, offset: Any, lanes: Any, value: Any) -> None:
        width = value.type.count
        address = _address(builder, start, offset, value.type)
        mask = _first_lanes(builder, lanes, width)
        name = f"llvm.masked.store.v{width}f64.p0"
        _call(builder, name, ir.VoidType(), value, address, _INDEX(1), mask)

    return types.void(pointer, types.int64, types.int64, vector), _emit(build)


def _lanewise(build: Callable[..., Any], build_scaled: Any = None) -> Callable[..., Any]:
    def operation(context: Any, first: Any, second: Any) -> Any:
        return first(first, second), _emit(build_scaled if isinstance(first, _Scaled) else build)

    return _intrinsic(operation)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _smaller_positive(builder: Any, least: Any, other: Any) -> Any:
    positive = builder.fcmp_ordered(">", other, ir.Constant(other.type, None))
    return builder.select(
        builder.and_(positive, builder.fcmp_ordered("<", other, least)), other, least
    )


def _add(builder: Any, first: Any, second: Any) -> Any:
    return builder.fadd(first, second, flags=("contract",))  # so that a product before it fuses


add = _lanewise(_add, scaled.add)
multiply = _lanewise(lambda builder, x, y: builder.fmul(x, y, flags=("contract",)), scaled.multiply)
divide = _lanewise(lambda builder, x, y: builder.fdiv(x, y), scaled.divide)
larger = _lanewise(_larger)
smaller_positive = _lanewise(_smaller_positive)


def _halved(builder: Any, value: Any, combine: Callable[..., Any], width: int) -> Any:
    """Combine a vector's halves until it is no wider than this."""
    while (half := value.type.count // 2) >= width:
        indices = ir.VectorType(_INDEX, half)
        low, high = (
            builder.shuffle_vector(value, value, ir.Constant(indices, list(range(s, s + half))))
            for s in (0, half)
        )
        value = combine(builder, low, high)
    return value


@_intrinsic
def folded(context: Any, vector: Any) -> Any:
    narrow = _Vector(min(vector.width, 4))
    return narrow(vector), _emit(lambda builder, value: _halved(builder, value, _add, 4))


def _across_lanes(combine: Callable[..., Any]) -> Callable[..., Any]:
    def build(builder: Any, value: Any) -> Any:
        return builder.extract_element(_halved(builder, value, combine, 1), _INDEX(0))

    return _intrinsic(lambda context, vector: (types.float64(vector), _emit(build)))


lane_sum = _across_lanes(_add)
lane_max = _across_lanes(_larger)
lane_min_positive = _across_lanes(_smaller_positive)
