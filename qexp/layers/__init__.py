"""A circuit as a PyTorch layer or a JAX function. Each library is imported only when its name is used."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qexp.layers.for_jax import jax_function
    from qexp.layers.for_torch import TorchLayer

__all__ = ["TorchLayer", "jax_function"]

_LIBRARIES = {"TorchLayer": "torch", "jax_function": "jax"}


def __getattr__(name: str) -> Any:
    if name not in _LIBRARIES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    library = _LIBRARIES[name]
    if find_spec(library) is None:
        raise ImportError(f"qexp.layers.{name} needs {library}: install it with `pip install {library}`.")
    return getattr(import_module(f"{__name__}.for_{library}"), name)
