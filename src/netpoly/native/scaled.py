"""LLVM instructions for vectors in which each lane has an exponent of its own.

A lane is a mantissa times two to a whole power, which a second vector of doubles holds. No product
of such numbers underflows or overflows, and since only powers of two are moved between the halves,
they round as doubles do. They are not negative.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir

_FRACTION_BITS, _BIAS, _INFINITE_FIELD = 52, 1023, 2047
_INTEGER = 2.0**_FRACTION_BITS  # a double this large has a whole number in its lowest bits
_ZERO_POWER = -(2.0**60)


def kind_of(width: int) -> Any:
    """Return the type of so many mantissas, and then their powers."""
    return ir.LiteralStructType([ir.VectorType(ir.DoubleType(), width)] * 2)


def from_plain(builder: Any, vector: Any) -> Any:
    """Return some doubles as scaled numbers."""
    return balanced(builder, _joined(builder, vector, vector.type(0.0)))


def to_plain(builder: Any, number: Any) -> Any:
    """Return the nearest doubles, but 0 for those under about 1e-307."""
    mantissa, power = _halves(builder, balanced(builder, number))
    most = power.type(float(_INFINITE_FIELD - _BIAS))
    power = builder.select(builder.fcmp_ordered("<", power, most), power, most)
    return builder.fmul(mantissa, _power_of_two(builder, power))


def balanced(builder: Any, number: Any) -> Any:
    """Return the same with each mantissa from 2 to 4, and with a zero's power below all others."""
    mantissa, power = _halves(builder, number)
    bits = _bits_of(mantissa)
    field = builder.lshr(builder.bitcast(mantissa, bits), bits(_FRACTION_BITS))
    is_subnormal = builder.icmp_signed("==", field, bits(0))
    field = builder.select(is_subnormal, bits(1), field)
    factor = builder.shl(builder.sub(bits(_INFINITE_FIELD), field), bits(_FRACTION_BITS))
    whole = builder.or_(field, builder.bitcast(power.type(_INTEGER), bits))
    moved = builder.fsub(builder.bitcast(whole, power.type), power.type(_INTEGER + _BIAS + 1))
    is_zero = builder.fcmp_ordered("==", mantissa, mantissa.type(0.0))
    return _joined(
        builder,
        builder.fmul(mantissa, builder.bitcast(factor, mantissa.type)),
        builder.select(is_zero, power.type(_ZERO_POWER), builder.fadd(power, moved)),
    )


def add(builder: Any, first: Any, second: Any) -> Any:
    """Return a sum, on the scale of the larger power."""
    (x, x_power), (y, y_power) = _halves(builder, first), _halves(builder, second)
    power = builder.select(builder.fcmp_ordered(">", x_power, y_power), x_power, y_power)
    x = builder.fmul(x, _power_of_two(builder, builder.fsub(x_power, power)))
    y = builder.fmul(y, _power_of_two(builder, builder.fsub(y_power, power)), flags=("contract",))
    return _joined(builder, builder.fadd(x, y, flags=("contract",)), power)


def multiply(builder: Any, first: Any, second: Any) -> Any:
    """Return a product."""
    (x, x_power), (y, y_power) = _halves(builder, first), _halves(builder, second)
    return _joined(builder, builder.fmul(x, y), builder.fadd(x_power, y_power))


def divide(builder: Any, first: Any, second: Any) -> Any:
    """Return a quotient."""
    (x, x_power), (y, y_power) = _halves(builder, first), _halves(builder, second)
    return _joined(builder, builder.fdiv(x, y), builder.fsub(x_power, y_power))


def _power_of_two(builder: Any, power: Any) -> Any:
    """It is 0 where no normal double is so small."""
    least, bits = power.type(float(-_BIAS)), _bits_of(power)
    power = builder.select(builder.fcmp_ordered(">", power, least), power, least)
    field = builder.bitcast(builder.fadd(power, power.type(_INTEGER + _BIAS)), bits)
    return builder.bitcast(builder.shl(field, bits(_FRACTION_BITS)), power.type)


def _bits_of(vector: Any) -> Any:
    return ir.VectorType(ir.IntType(64), vector.type.count)


def _halves(builder: Any, number: Any) -> tuple[Any, Any]:
    return builder.extract_value(number, 0), builder.extract_value(number, 1)


def _joined(builder: Any, mantissa: Any, power: Any) -> Any:
    empty = kind_of(mantissa.type.count)(ir.Undefined)
    return builder.insert_value(builder.insert_value(empty, mantissa, 0), power, 1)
