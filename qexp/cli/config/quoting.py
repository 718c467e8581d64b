"""Quotes a word of the command line, so that Hydra reads what the person meant.

Hydra's grammar cannot read `Torque [Nm]` or `a,b.csv`, and it turns the label `007` into 7. So the value of a
setting that holds a path, a name or a label is put in quotes before Hydra parses it.
"""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from qexp.cli.config.secrets import concealed, is_secret
from qexp.cli.config.settings import value_at
from qexp.errors import UserError, require
from qexp.job import Settings

_QUOTED = r"""(['"])(?:\\\1|(?!\1).)*\1"""
_SWEEP_FUNCTION = re.compile(r"(choice|range|interval|sort|shuffle|tag|int|float)\(.*\)")
_PATH_KEY = re.compile(r"(^|[._])(path|file|folder|dir)$")


def quoted(word: str, *, sweep: bool = False, settings: Settings | None = None) -> str:
    """The word as Hydra must be given it.

    Args:
        sweep: Whether a comma may part several values.
        settings: The defaults, which show whether the key holds text.

    Example:
        >>> quoted("dataset.drop=[Air [K],007]"), quoted("seed=range(3)", sweep=True)
        ("dataset.drop=['Air [K]','007']", 'seed=range(3)')
    """
    prefix, key, text = split_word(word)
    if text is None:
        return word
    if not _holds_text(key, text, settings):
        try:
            several = parsed(word).is_sweep_override()
        except HydraException:
            require(
                not text.startswith(("[", "{", "'", '"')) and not _SWEEP_FUNCTION.fullmatch(text),
                f"The value of {key} cannot be read. Check its brackets, and put text in quotes: "
                f"\"{key}='...'\".",
            )
        else:
            remedy = "give one" if is_hydras(word) else "add -m to sweep over them"
            require(
                sweep or not several,
                f"{key} is given several values: {remedy}. A list is written in [brackets].",
            )
            return word
    parts = _swept_parts(key, text) if sweep else [text]
    return f"{prefix}{key}=" + ",".join(spell(_as_typed(key, part, settings)) for part in parts)


@cache
def parsed(word: str) -> Override:
    """Hydra's reading of a word that is already quoted."""
    return OverridesParser.create().parse_overrides([word])[0]


def value_of(word: str) -> Any:
    """The one value of a word as it was typed.

    Example:
        >>> value_of("dataset.gaps=[-999,n/a]"), value_of("threshold.percentile=99")
        (['-999', 'n/a'], 99)
    """
    return parsed(quoted(word)).value()


def spell(value: Any) -> str:
    """A value in Hydra's grammar."""
    if isinstance(value, list):
        return "[" + ",".join(map(spell, value)) + "]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{spell(item)}" for name, item in value.items()) + "}"
    if not isinstance(value, str):
        return "null" if value is None else str(value)
    if re.fullmatch(r"(?!(null|true|false|inf|nan)$)[a-z_][\w./-]*", value, re.ASCII | re.IGNORECASE):
        return value
    return QuotedString(value, Quote.single).with_quotes()


@cache
def split_word(word: str) -> tuple[str, str, str | None]:
    """The prefix, the key and the text of the value, which only `~KEY` may lack."""
    found = re.fullmatch(r"(\+{0,2}|~)([\w.@/-]+)(?:=(.*))?", word, re.DOTALL | re.ASCII)
    if not found or (found[3] is None and found[1] != "~"):
        raise UserError(
            f"'{concealed(word)}' is not KEY=VALUE. Put quotes round a value with spaces; see qexp --help."
        )
    return found[1], found[2], found[3]


def key_of(word: str) -> str:
    """What the word sets."""
    return split_word(word)[1]


def is_hydras(word: str) -> bool:
    """Whether the word sets something of Hydra's own."""
    return key_of(word).startswith(("hydra.", "hydra/"))


def without_spaces(axis: str) -> str:
    """A study's axis as a command line would give it. There, text with a comma and a space is one value."""
    return axis if _exists(axis) else ",".join(part.strip() for part in _split(axis))


def _holds_text(key: str, text: str, settings: Settings | None) -> bool:
    """Paths, secrets and the experiment's name do. So does a data set's setting, unless it is a number."""
    if text.startswith("{") and text.endswith("}") and ":" in text:
        return False
    if _PATH_KEY.search(key) or is_secret(key) or key == "experiment":
        return True
    if key.startswith("hydra.sweeper.params."):  # the axis is kept as text, for the sweeper to read
        return True
    if not key.startswith("dataset.") or _SWEEP_FUNCTION.fullmatch(text):
        return False
    default = value_at(settings, key)
    # qexp's readers turn text into the type that they need, which a user's function may not do.
    if str(value_at(settings, "dataset._target_") or "qexp.").startswith("qexp."):
        return not isinstance(default, int | float)
    return isinstance(default, str) and default != "???"


def _swept_parts(key: str, text: str) -> list[str]:
    """In a sweep a comma parts values, unless it is evidently within one."""
    parts = _split(text)
    if is_secret(key) or not all(parts):
        whole = True
    elif _PATH_KEY.search(key):
        whole = _exists(text) or not any(_exists(_bare(part)) or "${" in part for part in parts)
    else:
        whole = any(part.startswith(" ") for part in parts)
    return [text] if whole else parts


def _as_typed(key: str, text: str, settings: Settings | None) -> Any:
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
    return str(parsed(f"text={text}").value()) if re.fullmatch(_QUOTED, text, re.DOTALL) else text


def _exists(text: str) -> bool:
    try:
        return Path(text).expanduser().exists()
    except (OSError, RuntimeError):  # too long for a name, or `~` before no known user
        return False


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


def unswept(words: Iterable[str]) -> list[str]:
    """The words that give one value each."""
    return [word for word in words if not parsed(word).is_sweep_override()]
