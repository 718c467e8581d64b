"""How the kernels are compiled and cached."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from zlib import crc32

from numba import njit

F = TypeVar("F", bound=Callable)

_SOURCES = crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """An entry point: compiled on first use, run without the GIL, and cached on disk where possible."""
    # Numba watches only the kernel's own file, and would miss a change to a part in another one.
    function.__qualname__ += f"_{_SOURCES:08x}"
    try:
        return njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # No cache folder is writable.
        return njit(nogil=True, **_OPTIONS)(function)


def allocator(function: F) -> F:
    """A piece of a kernel that allocates arrays."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def part(function: F) -> F:
    """A piece of a kernel that allocates nothing, and so is spared the atomic reference counts."""
    return njit(_nrt=False, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
