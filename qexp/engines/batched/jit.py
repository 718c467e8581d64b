"""How the kernels are compiled and cached."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import numba.extending
import numpy as np
from llvmlite import binding
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable)

_ENGINES = Path(__file__).parents[1]


@cache
def _checksum(folder: Path) -> int:
    """Of the modules in a folder that kernels are made of, and of those that define their tables."""
    texts = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return crc32(b"".join(text for text in texts if b"batched.jit import" in text or b"np.dtype(" in text))


@cache
def _processor() -> int:
    """A checksum of what Numba compiles for."""
    asked = numba.config.CPU_NAME, numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    found = (
        binding.get_process_triple(),
        binding.get_host_cpu_name(),
        binding.get_host_cpu_features().flatten(),
    )
    return crc32(repr((asked, found)).encode())


class _ForgivingCache(FunctionCache):
    """A cache only saves time: what it cannot load is compiled, and what it cannot save is still used."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # The disk is full, or a damaged index could not be replaced.
            super().save_overload(sig, data)


def _compile(function: F, **options: Any) -> F:
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(**options)(function)


def kernel(function: F) -> F:
    """An entry point: compiled on first use, run without the GIL, and cached on disk where possible."""
    return _cached(function)


def lean_kernel(function: F) -> F:
    """A `kernel` that is given all its memory. Allocating, and counting references, outlast a small tile."""
    return _cached(function, _nrt=False)


def _cached(function: F, **options: Any) -> F:
    # Numba watches only the kernel's own file, and would miss a change to a part in another one.
    folders = {_ENGINES / "reading", _ENGINES / "batched", Path(function.__code__.co_filename).parent}
    # Processors that shared an index could, starting together, both claim one file for their code.
    function.__qualname__ += f"_{sum(map(_checksum, folders)):08x}_{_processor():08x}"
    compiled: Any = _compile(function, nogil=True, **options)
    with suppress(RuntimeError):  # No cache folder is writable.
        compiled._cache = _ForgivingCache(function)
    return compiled


def undispatched(function: F) -> F:
    """A kernel whose arguments always have the same types, without Numba's look-up, which outlasts a tile.

    Its arrays must be contiguous, as nothing checks that.
    """
    entry = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            # Copies are writable, so that a caller's read-only array compiles no second kernel.
            kinds = (numba.typeof(a[:0].copy() if isinstance(a, np.ndarray) else a) for a in arguments)
            entry = function.compile(tuple(kinds))  # type: ignore[attr-defined]
        return entry(*arguments)

    return call  # type: ignore[return-value]


def intrinsic(definition: Callable) -> Callable:
    """A piece of a kernel written in LLVM. Callers leave out the first argument, the typing context."""
    return numba.extending.intrinsic(definition)


def allocator(function: F) -> F:
    """A piece of a kernel that allocates arrays."""
    return _compile(function, no_cpython_wrapper=True)


def routine(function: F) -> F:
    """As `part`, but compiled once, however many places call it."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inlined(function: F) -> F:
    """A `kernel` that other kernels paste in, since each level of calls compiles all beneath it again."""
    return _cached(function, inline="always")


def part(function: F) -> F:
    """A piece of a kernel that allocates nothing, and so is spared the atomic reference counts."""
    return _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)
