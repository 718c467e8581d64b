"""Has Hydra build the object that a `_target_` names, and checks the arguments against its signature."""

import inspect
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_origin, get_type_hints

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from qexp.cli.config.settings import expectation
from qexp.errors import UserError, require, unknown

HYDRA_KEYS = {"_partial_", "_args_", "_recursive_", "_convert_"}
_LENIENT = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def build(node: Any, where: str) -> Any:
    """The node as Hydra instantiates it, with each argument checked on the way. `where` is its key."""
    if not isinstance(node, dict) or not node:
        return node
    try:
        return instantiate({"_convert_": "all"} | _checked(node, where, check=True))
    except InstantiationException as error:
        if error.__cause__ and f"{__name__}._called" in str(error):  # a checked target's own error
            raise error.__cause__ from error.__cause__.__cause__
        raise UserError(f"{where} cannot be built: {' '.join(str(error).split())}") from None


def _checked(node: Any, where: str, *, check: bool) -> Any:
    """The node with each `_target_` behind `_called`. Hydra alone builds what uses its other special keys."""
    if isinstance(node, list):
        return [_checked(item, where, check=check) for item in node]
    if not isinstance(node, dict):
        # Hydra would fill in such text a second time, and take a built object apart.
        plain_text = isinstance(node, str) and "${" not in node and node != "???"
        plain = plain_text or isinstance(node, int | float | None)
        return node if plain else {"_target_": _given, "give": lambda: node}
    check = check and not node.keys() & HYDRA_KEYS
    arguments = {name: _checked(value, f"{where}.{name}", check=check) for name, value in node.items()}
    if not check or "_target_" not in node:
        return arguments
    require(isinstance(node["_target_"], str), f"{where}._target_ must be the dotted name of a class.")
    return {"_target_": _called, "target": arguments.pop("_target_"), "arguments": arguments, "where": where}


def _called(target: str, arguments: dict[str, Any], where: str) -> Any:
    return call(locate(target), arguments, f"{where}.")


def _given(give: Callable[[], Any]) -> Any:
    return give()


def make_importable(folders: Sequence[Path]) -> None:
    """Let a `_target_` name a module in these folders, or in the working directory."""
    added = [str(folder.absolute()) for folder in (*folders, Path())]
    sys.path.extend(folder for folder in added if folder not in sys.path)


@cache
def locate(target: str) -> Callable[..., Any]:
    """The class or function with this dotted name."""
    try:
        found = resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        missing = getattr(error, "name", None) if isinstance(error, ImportError) else None
        if isinstance(error, ImportError) and missing and not f"{target}.".startswith(f"{missing}."):
            remedy = f"Install or repair {missing.partition('.')[0]}, which its module imports."
        else:
            remedy = "Check its spelling, and that its module is installed or in --config-dir."
        raise UserError(f"_target_ '{target}' cannot be imported: {error}. {remedy}") from None
    except SyntaxError as error:
        raise UserError(f"_target_ '{target}' cannot be imported: {error}. Mend that line.") from None
    require(callable(found), f"_target_ '{target}' is no class or function: give the dotted name of one.")
    return found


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
    given = value
    if get_origin(hint) is tuple and isinstance(value, str | int | float):
        given = [value]
    elif hint in (str, str | None) and isinstance(value, list) and key.startswith("dataset."):
        given = "[" + ",".join(map(str, value)) + "]"  # a name such as [kW], which was read as a list
    try:
        return adapter.validate_python(given)
    except ValidationError as error:
        shown = "null" if value is None else value
        raise UserError(f"{key}={shown} is not valid: {expectation(error)}.") from None


_signature = cache(inspect.signature)


@cache
def _adapter(target: Callable[..., Any], name: str) -> tuple[TypeAdapter | None, Any]:
    # There may be no annotation, or one that is not for plain values.
    with suppress(NameError, KeyError, PydanticUserError):
        hint = get_type_hints(target.__init__ if inspect.isclass(target) else target)[name]
        return TypeAdapter(hint, config=_LENIENT), hint
    return None, None
