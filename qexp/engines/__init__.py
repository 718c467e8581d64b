"""Engines turn a circuit's angles into outcome probabilities."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qexp.engines.aer import AerEngine
    from qexp.engines.base import Engine
    from qexp.engines.batched import BatchedEngine
    from qexp.engines.sampler import SamplerEngine

__all__ = ["AerEngine", "BatchedEngine", "Engine", "SamplerEngine"]

_MODULES = {"AerEngine": "aer", "BatchedEngine": "batched", "Engine": "base", "SamplerEngine": "sampler"}


@cache
def __getattr__(name: str) -> type:
    """Import an engine when it is asked for, since Numba and Aer each take a while to load."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
