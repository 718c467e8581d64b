"""Stores other libraries' fitted estimators, and runs the stored ones in a process of their own.

Their compiled code trusts its arrays, so an edited file could crash or hang whatever runs it.
"""

import weakref
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from pkgutil import resolve_name
from typing import Any

from qexp.errors import UserError, require

_TRUSTED_PACKAGES = ("sklearn.", "pyod.")
_START_SECONDS, _SECONDS_FOR_EACH_ROW = 60, 0.01
_OPENED: list[Any] = []  # in the isolated process: its one estimator


class IsolatedEstimator:
    """A stored estimator.

    Attributes:
        content: Its file, in the skops format.
    """

    def __init__(self, content: bytes) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self.content, self._pool = content, ProcessPoolExecutor(1)
        self._close = weakref.finalize(self, self._pool.shutdown, kill_workers=True)
        self._ask(_START_SECONDS, _open, content)

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(estimator, *arguments)`, which gets time by the length of its arguments."""
        seconds = _START_SECONDS + _SECONDS_FOR_EACH_ROW * sum(map(len, arguments))
        return self._ask(seconds, _call, function, *arguments)

    def _ask(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self._pool.submit(function, *arguments).result(seconds)
        except (BrokenExecutor, TimeoutError):
            self._close()
            raise UserError("The detector's stored estimator crashed or hung: export it again.") from None


def apply(function: Callable[..., Any], estimator: Any, *arguments: Any) -> Any:
    """`function(estimator, *arguments)`, for an estimator of this process or an isolated one."""
    if isinstance(estimator, IsolatedEstimator):
        return estimator.apply(function, *arguments)
    return function(estimator, *arguments)


def dump_estimator(estimator: Any) -> bytes:
    """The estimator's file.

    Raises:
        UserError: If it holds something that could only be stored as code.
    """
    if isinstance(estimator, IsolatedEstimator):
        return estimator.content
    from skops.io import dumps
    from skops.io.exceptions import UnsupportedTypeException

    try:
        content = dumps(estimator)
    except (UnsupportedTypeException, TypeError) as error:
        raise UserError(f"No detector was saved: {error}") from error
    foreign = _extra_types(content)[1]
    require(not foreign, f"No detector was saved: opening it would run the code of {', '.join(foreign)}.")
    return content


def _extra_types(content: bytes) -> tuple[list[str], list[str]]:
    """Of the types that skops does not trust by itself: those that we do, and the others."""
    from skops.io import get_untrusted_types

    names = sorted(get_untrusted_types(data=content))
    trusted = [name for name in names if _is_library_class(name)]
    return trusted, [name for name in names if name not in trusted]


def _is_library_class(name: str) -> bool:
    """A function, or a name that a trusted module merely imports, could do anything."""
    if name == "numpy.dtype":
        return True
    if not name.startswith(_TRUSTED_PACKAGES) or ".externals." in name:
        return False
    found = resolve_name(name)
    return isinstance(found, type) and f"{found.__module__}.{found.__name__}" == name


def _open(content: bytes) -> None:
    from skops.io import loads

    _OPENED.append(loads(content, trusted=_extra_types(content)[0]))


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(_OPENED[0], *arguments)
