"""KEY=VALUE words: reading one as a person types it, and spelling one so that Hydra reads the same.

Hydra's grammar reads numbers, lists, mappings and sweeps. It cannot read `Torque [Nm]` or `a,b.csv`, and it
turns the label `007` into 7, so the value of a setting that holds text is taken as typed.
"""

import re
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override as HydraOverride
from hydra.core.override_parser.types import Quote, QuotedString, RangeSweep
from hydra.errors import HydraException

from qexp.cli.config.secrets import find_secrets, is_secret, masked
from qexp.cli.config.settings import value_at
from qexp.errors import UserError, require
from qexp.job import Settings

MOST_JOBS = 100_000

_QUOTED = r"""(['"])(?:\\\1|(?!\1).)*\1"""
_SWEEP_FUNCTION = re.compile(r"(choice|range|interval|sort|shuffle|tag|int|float)\(.*\)")


@dataclass(frozen=True)
class Override:
    """One key with one value or, in a sweep, several.

    Attributes:
        values: Empty for an `interval(...)`, from which only a sweeper such as Optuna can draw.
        prefix: Hydra's `+` or `++` to add a key, `~` to remove one, or nothing.
        sweep: The values in Hydra's grammar, if the word is a sweep.
    """

    key: str
    values: tuple[Any, ...]
    prefix: str = ""
    sweep: str | None = None


def split_word(word: str) -> tuple[str, str, str | None]:
    """The prefix, the key and the text of the value, which only `~KEY` may lack."""
    found = re.fullmatch(r"(\+{0,2}|~)([\w.@/-]+)(?:=(.*))?", word, re.DOTALL)
    if not found or (found[3] is None and found[1] != "~"):
        raise UserError(f"'{word}' is not KEY=VALUE. Put quotes round a value with spaces; see qexp --help.")
    return found[1], found[2], found[3]


def parse_override(
    word: str, *, sweep: bool, settings: Settings | None = None, loader: ConfigLoader | None = None
) -> Override:
    """Read one word of a command line, or one axis of a study.

    Args:
        sweep: Whether the word may give several values.
        settings: The defaults, which show whether the key holds text.
        loader: Finds the choices for `glob(*)`.

    Example:
        >>> parse_override("dataset.drop=[Air [K],007]", sweep=False).values
        (['Air [K]', '007'],)
        >>> parse_override("seed=range(3)", sweep=True).values
        (0, 1, 2)
    """
    prefix, key, text = split_word(word)
    if text is None:
        return Override(key, (None,), prefix)
    if _holds_text(key, text, settings):
        return _as_typed(prefix, key, text, sweep, settings)
    try:
        (parsed,) = OverridesParser.create(loader).parse_overrides([word])
    except HydraException:
        structured = text.startswith(("[", "{", "'", '"')) or _SWEEP_FUNCTION.fullmatch(text)
        if not structured and isinstance(value_at(settings, key), str | None):
            return _as_typed(prefix, key, text, sweep, settings)
        raise UserError(
            f"The value of {key} cannot be read. Check its brackets, and put text in quotes: \"{key}='...'\"."
        ) from None
    if not parsed.is_sweep_override():
        return Override(key, (parsed.value(),), prefix)
    require(
        sweep, f"{key} is given several values: add -m to sweep over them. A list is written in [brackets]."
    )
    values = _swept_values(parsed)
    if any(isinstance(value, dict) and find_secrets(value, key) for value in values):
        text = ",".join(spell(key, value) for value in values)
    return Override(key, values, prefix, text)


def spell(key: str, value: Any) -> str:
    """A key's value in Hydra's grammar, with `***` for any secret.

    Example:
        >>> spell("dataset.drop", ["Air [K]", "007", "speed"])
        "['Air [K]','007',speed]"
    """
    return _spelled(masked(value, find_secrets(value, key)))


def is_path(key: str) -> bool:
    """Whether the key's name says that it holds a path, as `dataset.test_path` and `model.file` do."""
    return bool(re.search(r"(^|[._])(path|file|folder|dir)$", key))


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ",".join(map(_spelled, value)) + "]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{_spelled(item)}" for name, item in value.items()) + "}"
    if not isinstance(value, str):
        return "null" if value is None else str(value)
    if re.fullmatch(r"(?!(null|true|false|inf|nan)$)[a-z_][\w./-]*", value, re.ASCII | re.IGNORECASE):
        return value
    return QuotedString(value, Quote.single).with_quotes()


def _swept_values(parsed: HydraOverride) -> tuple[Any, ...]:
    if not parsed.is_discrete_sweep():
        return ()
    span = parsed.value()
    if isinstance(span, RangeSweep):  # counted first, since listing a billion values takes gigabytes
        assert span.start is not None and span.stop is not None
        require(span.step, f"The range of {parsed.key_or_group} has a step of 0: give another.")
        count = ceil(min((span.stop - span.start) / span.step, 1e18))
        require(
            count <= MOST_JOBS,
            f"This sweep has {count:,} values of {parsed.key_or_group}: give at most {MOST_JOBS:,} jobs.",
        )
    values = tuple(_unquoted(value) for value in parsed.sweep_iterator())
    require(values, f"'{parsed.input_line}' gives no value to sweep over.")
    return values


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, dict):
        return {name: _unquoted(item) for name, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _holds_text(key: str, text: str, settings: Settings | None) -> bool:
    """Paths, secrets and the experiment's name do. So does a data set's setting, unless it is a number."""
    if text.startswith("{") and text.endswith("}") and ":" in text:
        return False
    if is_path(key) or is_secret(key) or key == "experiment":
        return True
    if not key.startswith("dataset.") or _SWEEP_FUNCTION.fullmatch(text):
        return False
    default = value_at(settings, key)
    # qexp's readers turn text into the type that they need, which a user's function may not do.
    if str(value_at(settings, "dataset._target_") or "qexp.").startswith("qexp."):
        return not isinstance(default, int | float)
    return isinstance(default, str) and default != "???"


def _as_typed(prefix: str, key: str, text: str, sweep: bool, settings: Settings | None) -> Override:
    parts = _choices(key, text) if sweep else [text]
    values = tuple(_typed_value(key, part, settings) for part in parts)
    if len(values) == 1:
        return Override(key, values, prefix)
    return Override(key, values, prefix, ",".join(spell(key, value) for value in values))


def _choices(key: str, text: str) -> list[str]:
    """In a sweep a comma parts values, unless it is evidently within one."""
    parts = _split(text)
    if is_secret(key) or not all(parts):
        whole = True
    elif is_path(key):
        whole = _exists(text) or not any(_exists(_bare(part)) or "${" in part for part in parts)
    else:
        whole = any(part.startswith(" ") for part in parts)
    return [text] if whole else parts


def _typed_value(key: str, text: str, settings: Settings | None) -> Any:
    if text == "null":
        return None
    if key.startswith("dataset.") and text.startswith("[") and text.endswith("]") and not _exists(text):
        return [_literal(_bare(part.strip()), settings) for part in _split(text[1:-1]) if part.strip()]
    return _literal(_bare(text), settings)


def _literal(text: str, settings: Settings | None) -> str:
    """Escape each `${` that neither calls a resolver nor names a setting, as in the column `cost ${USD}`."""
    if settings is None:
        return text
    names = "|".join(map(re.escape, settings))
    return re.sub(rf"(?<!\\)\$\{{(?![\w.]+:|({names})[.}}]|\.)", r"\\${", text)


def _bare(text: str) -> str:
    if re.fullmatch(_QUOTED, text, re.DOTALL):
        return str(OverridesParser.create().parse_override(f"text={text}").value())
    return text


def _exists(text: str) -> bool:
    try:
        return Path(text).expanduser().exists()
    except (OSError, RuntimeError):  # too long for a name, or `~` before no known user
        return False


def without_spaces(axis: str) -> str:
    """A study's axis as a command line would give it. There, text with a comma and a space is one value."""
    return axis if _exists(axis) else ",".join(part.strip() for part in _split(axis))


def _split(text: str) -> list[str]:
    """Cut at the commas that are outside quotes and brackets."""
    parts, depth = [""], 0
    for found in re.finditer(rf"(?<![^\s,\[]){_QUOTED}|.", text, re.DOTALL):
        token = found[0]
        if token in ("(", "[", "{"):
            depth += 1
        elif token in (")", "]", "}") and depth:
            depth -= 1
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return parts
