"""Builds the object that a `_target_` names, checking its arguments against its signature."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pkgutil import resolve_name
from typing import Any, get_origin, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from qexp.errors import UserError, unknown

_LENIENT = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def build(node: Any, where: str) -> Any:
    """The node, with each mapping that has a `_target_` replaced by its object. `where` is its key."""
    if isinstance(node, list):
        return [build(item, where) for item in node]
    if not isinstance(node, dict):
        return node
    arguments = {name: build(value, f"{where}.{name}") for name, value in node.items() if name != "_target_"}
    return call(locate(node["_target_"]), arguments, f"{where}.") if "_target_" in node else arguments


@cache
def locate(target: str) -> Callable[..., Any]:
    """The class or function with this dotted name."""
    try:
        return resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"_target_ '{target}' cannot be imported: {error}. Is its module in --config-dir?"
        ) from None


def call(target: Callable[..., Any], arguments: dict[str, Any], prefix: str) -> Any:
    """Call the target with each argument converted to its annotated type."""
    signature = _signature(target)
    open_ended = any(parameter.kind == parameter.VAR_KEYWORD for parameter in signature.parameters.values())
    for name in arguments:
        if name not in signature.parameters and not open_ended:
            raise unknown("setting", prefix + name, (prefix + known for known in signature.parameters))
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise UserError(f"{prefix.rstrip('.')}: {error}. Add it to its YAML file.") from None
    return target(
        **{name: converted(target, name, value, prefix + name) for name, value in arguments.items()}
    )


def converted(target: Callable[..., Any], name: str, value: Any, key: str) -> Any:
    """A plain value as the type of the target's parameter. An object is left alone."""
    adapter, hint = _adapter(target, name)
    if adapter is None or not isinstance(value, str | int | float | list | dict | None):
        return value
    try:
        return adapter.validate_python(
            [value] if get_origin(hint) is tuple and isinstance(value, str | int | float) else value
        )
    except ValidationError as error:
        expected = error.errors()[0]["msg"].split(", unable")[0].replace("Input should be", "give")
        raise UserError(f"{key}={'null' if value is None else value} is not valid: {expected}.") from None


_signature = cache(inspect.signature)


@cache
def _adapter(target: Callable[..., Any], name: str) -> tuple[TypeAdapter | None, Any]:
    with suppress(
        NameError, KeyError, PydanticUserError
    ):  # no annotation, or one that is not for plain values
        hint = get_type_hints(target.__init__ if inspect.isclass(target) else target)[name]
        return TypeAdapter(hint, config=_LENIENT), hint
    return None, None
