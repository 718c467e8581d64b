"""A Numba simulator for many rows through one small circuit; docs/engines.md explains it."""

from qexp.engines.batched.engine import BatchedEngine

__all__ = ["BatchedEngine"]
