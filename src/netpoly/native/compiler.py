"""Turns a plain Python function, and the functions that it calls, into object code with Numba.

A kernel allocates nothing and raises nothing, so its code needs no runtime but the C library.
"""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_getattr_generic,
    models,
    register_jitable,
    register_model,
)

from netpoly import collector
from netpoly.native.arguments import Layout
from netpoly.native.dependencies import callees


class _Unfinished(JITCodeLibrary):  # type: ignore[misc]
    """A function's code, for linking only.

    Numba would optimise each function with all that it calls, and make machine code of that. Doing
    so once for the whole kernel takes a fraction of the time.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """Numba hands it the function's Python environment, which no machine code here reads."""
        return SimpleNamespace(set_env=lambda *_: None)


class _Pipeline(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _library: None, *others: Any) -> None:
        library = _Unfinished(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)


# No fastmath: -inf is a legal log probability. Division by zero gives inf, as in NumPy.
_OPTIONS = {"error_model": "numpy", "pipeline_class": _Pipeline}
_registered: set[Callable[..., Any]] = set()


class _Record(types.Type):  # type: ignore[misc]
    """A named tuple passed by reference, which keeps calls between small functions cheap."""

    def __init__(self, fields: tuple[tuple[str, Layout], ...]) -> None:
        self.positions = {name: position for position, (name, _) in enumerate(fields)}
        self.members = {name: _numba_type(layout) for name, layout in fields}
        super().__init__(f"Record{abs(hash(fields)):x}")


register_model(_Record)(models.OpaqueModel)


@infer_getattr
class _RecordAttribute(AttributeTemplate):  # type: ignore[misc]
    key = _Record

    def generic_resolve(self, record: _Record, name: str) -> Any:
        return record.members.get(name)


def _load_field(context: Any, builder: Any, record: _Record, address: Any, name: str) -> Any:
    word = ir.IntType(64)
    field = builder.gep(builder.bitcast(address, word.as_pointer()), [word(record.positions[name])])
    kind = context.get_value_type(record.members[name])
    value = builder.load(builder.bitcast(field, kind.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


lower_getattr_generic(_Record)(_load_field)


def _numba_type(layout: Layout) -> Any:
    if isinstance(layout, tuple):
        return _Record(layout)
    scalar = {"int": types.int64, "float": types.float64}.get(layout)
    return scalar or types.CPointer(numba.from_dtype(np.dtype(layout)))


def _register_callees(function: Callable[..., Any]) -> None:
    """Let compiled code call every function of the package that this one can reach."""
    for callee in callees(function):
        if callee not in _registered:
            _registered.add(callee)
            register_jitable(**_OPTIONS, forceinline=hasattr(callee, "is_inlined"))(callee)


def compile_object(
    function: Callable[..., Any], layouts: tuple[Layout, ...], machine: Any, symbol: str
) -> bytes:
    """Return object code that exports the function, with a C signature, as `symbol`."""
    _register_callees(function)
    signature = types.float64(*map(_numba_type, layouts))
    # NUMBA_DISABLE_JIT is for debugging a user's own functions, and would stop ours compiling.
    was_disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
    try:
        with collector.paused():
            compiled = numba.cfunc(signature, **_OPTIONS)(function)
    finally:
        numba.config.DISABLE_JIT = was_disabled
    module = llvm.parse_assembly(compiled.inspect_llvm())
    _cut_off_runtime(module)
    for value in (*module.functions, *module.global_variables):
        if value.name == compiled.native_name:
            value.name = symbol
        elif not value.is_declaration and not value.name.startswith("llvm."):
            value.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    code: bytes = machine.emit_object(module)
    return code


def _cut_off_runtime(module: Any) -> None:
    """Define what Numba's code needs from Numba and Python, so that a process without them links.

    All of it serves to report an exception, which in a kernel is a bug, so it stops the process.
    """
    stubs = ir.Module()
    stubs.triple, stubs.data_layout = module.triple, module.data_layout
    nothing = ir.FunctionType(ir.VoidType(), [])
    trap = ir.Function(stubs, nothing, "llvm.trap")
    functions = {function.name for function in module.functions}
    for value in (*module.functions, *module.global_variables):
        if not (value.is_declaration and value.name.startswith(("numba", "NRT", "Py", "_Py"))):
            continue
        if value.name in functions:
            builder = ir.IRBuilder(ir.Function(stubs, nothing, value.name).append_basic_block())
            builder.call(trap, [])
            builder.unreachable()
        else:
            ir.GlobalVariable(stubs, ir.IntType(8), value.name).initializer = ir.IntType(8)(0)
    module.link_in(llvm.parse_assembly(str(stubs)))
