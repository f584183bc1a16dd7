"""Raw pointers for kernels.

Indexing a pointer checks no bounds, wraps no negative index and counts no references, and a record
of pointers is cheap to pass on. The caller must keep the arrays alive.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator of the same name, with a type."""
    return cast(Callable[..., Any], _intrinsic(definition))


def _pointer_type(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return types.CPointer(kind.dtype)
    if isinstance(kind, types.BaseNamedTuple):
        return types.BaseTuple.from_types([_pointer_type(k) for k in kind], kind.instance_class)
    return kind


def _pointer_value(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, builder, value).data
    if isinstance(kind, types.BaseNamedTuple):
        members = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        values = [_pointer_value(context, builder, *member) for member in members]
        return context.make_tuple(builder, _pointer_type(kind), values)
    return value


@intrinsic
def pointers(typing_context: Any, record: Any) -> Any:
    """Return a pointer to an array's data, or a named tuple with a pointer for each array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _pointer_value(context, builder, record, arguments[0])

    return _pointer_type(record)(record), generate


@intrinsic
def advance(typing_context: Any, pointer: Any, count: Any) -> Any:
    """Return the pointer `count` elements further on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return pointer(pointer, types.int64), generate
