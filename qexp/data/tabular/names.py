"""Matches names and values however they are spelled."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

_TRUTH = {"yes": "1", "true": "1", "no": "0", "false": "0"}
_NUMBER = re.compile(r"[+-]?\d{1,30}([.,]\d{0,30})?(e[+-]?\d{1,2})?")
_UNIT, _WORD, _CAMEL = map(re.compile, (r"[(\[].*", r"[^\W\d_]+", r"(?<=[a-z])(?=[A-Z])"))
_INVISIBLE = re.compile("[\x00\u200b\ufeff]")


def tidy(text: object) -> str:
    """The text with its accents composed and without stray spaces."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", str(text))).split())


def name_key(name: object) -> str:
    """What is left of a column name without case, spaces and underscores."""
    key = _folded(str(name))
    return (key.removeprefix("#") or key).replace(" ", "").replace("_", "")


def value_key(value: object) -> str:
    """One spelling for each label or category: `1`, `1.0`, `yes` and ` TRUE ` all give `1`."""
    key = _folded(str(value))
    if _NUMBER.fullmatch(key):
        return format(Decimal(key.replace(",", ".")).normalize() + 0, "f")
    key = key.removesuffix(".") or key
    return _TRUTH.get(key, key)


def words(name: str) -> list[str]:
    """The words of a name in lower case, without a unit in brackets."""
    if name.isdecimal():  # as are the thousands of columns of a matrix
        return []
    bare = _UNIT.sub("", unicodedata.normalize("NFKC", name))
    return _WORD.findall(_CAMEL.sub(" ", bare).casefold())


def column_names(header: Iterable[object]) -> list[str]:
    """Distinct names: a blank one becomes its index, and a repeat gets `(2)`."""
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for index, cell in enumerate(header):
        name = stem = tidy("" if cell is None else cell) or str(index)
        while name in names:
            seen[stem] += 1
            name = f"{stem} ({seen[stem] + 1})"
        names[name] = None
    return list(names)


def listed(option: str | Iterable[str] | None) -> tuple[str, ...]:
    """An option that takes one value or a list, as a tuple."""
    if option is None:
        return ()
    return (str(option),) if isinstance(option, str | int | float) else tuple(map(str, option))


def some(names: Iterable[object], limit: int = 8) -> str:
    """The first few names, and how many more there are."""
    names = list(names)
    shown = ", ".join(shorten(str(name)) for name in names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def shorten(text: str, limit: int = 60) -> str:
    """A cell as one short line that is safe to print."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:limit])
    return shown + ("..." if len(text) > limit else "")


def typed(name: str) -> str:
    """A column's name as it is typed on the command line."""
    name = shorten(name, limit=200)
    return name if name.replace("_", "").isalnum() else f'"{name}"'


def setting(key: str, value: str | list[str]) -> str:
    """An option with a name or a list of names, as it is typed on the command line."""
    return f"{key}={typed(value)}" if isinstance(value, str) else f"{key}=[{','.join(map(typed, value))}]"


@lru_cache(maxsize=4096)  # each live row asks for the same names
def _folded(text: str) -> str:
    return tidy(unicodedata.normalize("NFKC", text)).casefold()
