"""The error that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches

OUT_OF_MEMORY = "The memory ran out. Allow more, or give fewer rows or columns (dataset.drop)."


class UserError(ValueError):
    """A line or two naming the value and the remedy; the command line shows it with no traceback."""


def require(condition: object, message: str) -> None:
    """Raise `UserError(message)` unless the condition holds."""
    if not condition:
        raise UserError(message)


def unknown(what: str, name: object, choices: Iterable[object]) -> UserError:
    """The error for a name that is not among the choices, with the nearest one."""
    names = [str(choice) for choice in choices]
    nearest = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listing = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return UserError(f"Unknown {what} '{name}'.{hint} Choices: {listing or 'none'}.")
