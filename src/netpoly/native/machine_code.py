"""Kernels as machine code, kept on disk and called through ctypes.

Importing Numba and loading from its cache takes longer than most jobs do. So Numba only compiles,
once; every later process loads the object code with llvmlite, in a few hundredths of a second.
"""

from __future__ import annotations

import ctypes
import math
import os
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from netpoly.anytime import time_left, uncounted
from netpoly.costs import INTERPRETED_SHARE, LINK_SECONDS, LOAD_SECONDS
from netpoly.errors import Error
from netpoly.files.temporaries import temporary_path
from netpoly.native.arguments import Layout, interpretable, layout_of, to_words
from netpoly.native.dependencies import cache_key

_NOTICEABLE_SECONDS = 2
_LEDGER = "time-without"
_ENTRY_SYMBOL = "netpoly_kernel"
_lock = threading.Lock()
_is_eager = ContextVar("is_eager", default=False)


@contextmanager
def always_compiled() -> Iterator[None]:
    """Within the block, every kernel pays."""
    token = _is_eager.set(True)
    try:
        yield
    finally:
        _is_eager.reset(token)


def cache_folder() -> Path:
    """Return where compiled kernels are kept."""
    import platformdirs

    return Path(os.environ.get("NETPOLY_CACHE_DIR") or platformdirs.user_cache_dir("netpoly"))


@cache
def can_run_machine_code() -> bool:
    """Return whether the system lets this process make memory executable."""
    try:
        import llvmlite.binding as llvm

        llvm.check_jit_execution()
    except (OSError, MemoryError):  # the second is from ctypes, when llvmlite makes its callbacks
        return False
    return True


class Kernel:
    """An entry point into compiled code. A call releases the interpreter lock, and gives a float.

    Args:
        function: A change to it, or to a function or constant that it uses, has it compiled afresh.
        compile_seconds: About how long compiling takes.
    """

    def __init__(self, function: Callable[..., Any], compile_seconds: float) -> None:
        self._function = function
        self._compile_seconds = compile_seconds
        self._loaded: dict[str, Callable[..., float]] = {}
        self._seconds_without, self._is_cached = 0.0, False

    def __call__(self, *arguments: Any) -> float:
        signature, words, _kept_alive = to_words(arguments)
        function = self._loaded.get(signature) or self._load(signature, arguments)
        if any(map(float.__instancecheck__, arguments)):  # those go in registers of their own
            pairs = zip(arguments, words, strict=True)
            return function(*[value if isinstance(value, float) else word for value, word in pairs])
        return function(*words)

    def bind(self, *arguments: Any) -> Callable[[], float]:
        """Return a call with these arguments, none of them a float, that converts nothing."""
        signature, words, kept = to_words(arguments)
        function = self._loaded.get(signature) or self._load(signature, arguments)
        call = partial(function, *map(ctypes.c_int64, words))
        call.alive = arguments, kept  # type: ignore[attr-defined]
        return call

    def interpret(self, *arguments: Any) -> float:
        """Run the same source as plain Python, which it can if it uses no intrinsics."""
        return float(self._function(*map(interpretable, arguments)))

    def run(self, seconds_interpreted: float, *arguments: Any) -> float:
        """Run compiled or interpreted, whichever ends sooner."""
        return (self if self.pays(seconds_interpreted) else self.interpret)(*arguments)

    @property
    def is_loaded(self) -> bool:
        """Whether this process has run the kernel compiled."""
        return bool(self._loaded)

    def pays(self, seconds_without: float) -> bool:
        """Return whether to use the kernel for a job that would take this long without it.

        Time spent without it adds up, across processes too, until it reaches the kernel's price.
        So no job waits for a compiler that it could outrun, and no user stays slow for long.
        """
        if self.price(seconds_without) <= min(seconds_without, self._compile_seconds):
            return True
        self.forgo(seconds_without)
        return False

    def price(self, at_stake: float) -> float:
        """Return the seconds until it could run, less those that were lost for want of it.

        With less `at_stake` than loading takes, the disk is not searched and loading is assumed.
        Where machine code may not run, the price is infinite.
        """
        if self._loaded or _is_eager.get():
            return 0.0
        lost = self._seconds_without
        loading = max((LINK_SECONDS if _host.cache_info().currsize else LOAD_SECONDS) - lost, 0.0)
        if at_stake < loading:
            return loading
        if at_stake > max(INTERPRETED_SHARE * time_left(), LOAD_SECONDS) and can_run_machine_code():
            return loading  # compiling stops the clock
        price = self._compile_seconds - lost
        with suppress(OSError):  # no ledger yet, or a folder that cannot be searched
            self._is_cached = self._is_cached or any(self._folder.glob("*.o"))
            if self._is_cached:
                price = loading
            else:
                ticks = (self._folder / _LEDGER).stat().st_size
                price = min(price, self._compile_seconds - ticks * LOAD_SECONDS)
        return max(price, 0.0) if at_stake < price or can_run_machine_code() else math.inf

    @property
    def delay(self) -> float:
        """The seconds until it could run, in a process that loads other kernels anyway."""
        price = self.price(LOAD_SECONDS)
        return price if price > LOAD_SECONDS else min(price, LINK_SECONDS)

    def forgo(self, seconds: float) -> None:
        """Note time that was lost for want of the kernel: on disk, a byte for each tick."""
        self._seconds_without += seconds
        if seconds >= LOAD_SECONDS:
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                with (self._folder / _LEDGER).open("ab") as ledger:
                    ledger.write(bytes(int(min(seconds, self._compile_seconds) / LOAD_SECONDS)))

    @cached_property
    def _folder(self) -> Path:
        return cache_folder() / f"{self._function.__name__}-{cache_key(self._function)}"

    def _load(self, signature: str, arguments: tuple[Any, ...]) -> Callable[..., float]:
        if not can_run_machine_code():
            raise Error(
                "this job needs a compiled kernel, but the system denies executable memory, as "
                "SELinux or systemd's MemoryDenyWriteExecute can"
            )
        with _lock:
            if signature not in self._loaded:
                layouts = tuple(map(layout_of, arguments))
                self._loaded[signature] = _link(self._object_code(layouts), layouts)
        return self._loaded[signature]

    def _object_code(self, layouts: tuple[Layout, ...]) -> bytes:
        path = self._folder / f"{zlib.crc32(repr((layouts, _host())).encode()):08x}.o"
        with suppress(OSError, zlib.error):  # zlib's checksum catches a damaged file
            return zlib.decompress(path.read_bytes())
        if self._compile_seconds > _NOTICEABLE_SECONDS and sys.stderr and sys.stderr.isatty():
            print("netpoly: compiling a kernel for this processor, once", file=sys.stderr)
        with uncounted():
            from netpoly.native.compiler import compile_object

            code = compile_object(self._function, layouts, _target_machine(), _ENTRY_SYMBOL)
        # With nowhere to write, each process compiles for itself.
        with suppress(OSError), temporary_path(self._folder, "part") as temporary:
            self._folder.mkdir(parents=True, exist_ok=True)
            temporary.write_bytes(zlib.compress(code, 1))
            temporary.replace(path)
        return code


@cache
def _host() -> tuple[str, str, str]:
    """Return the triple, name and features of this processor."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _target_machine() -> Any:
    import llvmlite.binding as llvm

    triple, name, features = _host()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(name, features, opt=3, codemodel="jitdefault", jit=True)


def _link(code: bytes, layouts: tuple[Layout, ...]) -> Callable[..., float]:
    import llvmlite.binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    kinds = [ctypes.c_double if layout == "float" else ctypes.c_int64 for layout in layouts]
    function: Any = ctypes.CFUNCTYPE(ctypes.c_double, *kinds)(
        engine.get_function_address(_ENTRY_SYMBOL)
    )
    function.engine = engine  # which owns the code
    return function  # type: ignore[no-any-return]
