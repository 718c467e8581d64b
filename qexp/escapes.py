"""Keeps a user's text from acting on the terminal that shows it."""

import re

# Control characters other than tab and newline, the marks that reverse the direction of text, and the
# stand-ins for bytes of a file name that are not UTF-8.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    r"""The text with each character that a terminal would obey written as its escape.

    Example:
        >>> print(visible("pump\x1b[2J"))
        pump\x1b[2J
    """
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
