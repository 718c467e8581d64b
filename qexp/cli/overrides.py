"""KEY=VALUE words. Hydra's grammar parses them, except for paths, columns and labels, which stay as typed."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from qexp.errors import UserError, require

_PATHS = {"dataset.path", "dataset.label_path"}
_TEXTS = {"experiment", *(f"dataset.{key}" for key in ("label", "group", "time", "sheet", "separator"))}
_LISTS = {
    f"dataset.{key}" for key in ("positive", "negative", "drop", "keep", "categorical", "channels", "gaps")
}
_QUOTED = r"""(['"])(?:(?!\1).)*\1"""


@dataclass(frozen=True)
class Override:
    """One key with one value or, in a sweep, several.

    Attributes:
        prefix: Hydra's `+` or `++` to add a key, `~` to remove one, or nothing.
    """

    key: str
    values: tuple[Any, ...]
    prefix: str = ""


def parse_override(word: str, *, sweep: bool, loader: ConfigLoader | None = None) -> Override:
    """Parse one word of a command line, or one axis of a study. `glob(*)` needs the `loader`."""
    found = re.fullmatch(r"(\+{0,2}|~)([\w.@/-]+)(?:=(.*))?", word, re.DOTALL)
    if not found or (found[3] is None and found[1] != "~"):
        raise UserError(f"'{word}' is not KEY=VALUE. Put quotes round a value with spaces; see qexp --help.")
    prefix, key, text = found.groups()
    if text is not None and key in _PATHS | _TEXTS | _LISTS:
        return Override(key, tuple(_as_typed(key, part) for part in _choices(key, text, sweep)), prefix)
    try:
        parsed = OverridesParser.create(loader).parse_override(word)
    except HydraException:
        raise UserError(
            f"The value in '{word}' cannot be read. Put text in quotes, as in \"{key}='...'\"."
        ) from None
    if not parsed.is_sweep_override():
        return Override(key, (parsed.value(),), prefix)
    require(
        sweep, f"'{word}' gives several values: add -m to sweep over them. A list is written in [brackets]."
    )
    require(parsed.is_discrete_sweep(), f"List the values of '{word}'.")
    return Override(key, tuple(getattr(value, "text", value) for value in parsed.sweep_iterator()), prefix)


def _choices(key: str, text: str, sweep: bool) -> list[str]:
    """In a sweep a comma parts values, unless it is evidently within a name."""
    parts = _split(text) if sweep and key != "dataset.separator" else [text]
    if key in _PATHS:
        whole = Path(text).expanduser().exists() or not any(
            Path(_bare(p)).expanduser().exists() for p in parts
        )
    else:
        whole = any(part.startswith(" ") for part in parts)
    return [text] if whole else parts


def _as_typed(key: str, text: str) -> Any:
    if text == "null":
        return None
    if key in _LISTS and text.startswith("[") and text.endswith("]"):
        return [_bare(part.strip()) for part in _split(text[1:-1]) if part.strip()]
    return _bare(text)


def _bare(text: str) -> str:
    """Without its quotes, and with no meaning to OmegaConf."""
    return (text[1:-1] if re.fullmatch(_QUOTED, text) else text).replace("${", r"\${")


def _split(text: str) -> list[str]:
    """Cut at the commas that are outside quotes and brackets."""
    parts, depth = [""], 0
    for found in re.finditer(rf"(?<![^\s,\[]){_QUOTED}|.", text, re.DOTALL):
        depth += (found[0] in "([{") - (found[0] in ")]}" and depth > 0)
        if found[0] == "," and not depth:
            parts.append("")
        else:
            parts[-1] += found[0]
    return parts
