"""Where runs are stored, and keeping that place's password out of what we show."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

DATABASE = Path("mlflow.db")
WORKSPACE = Path(".qexp")

# Up to the last `@`, because people paste passwords with `@`, `/` or `#` in them unquoted.
_PASSWORD = re.compile(r"^[\w+]+://[^:/]*:(?!.*[?&]password=)(.+)@|[?&]password=([^&]+)")


def tracking_uri() -> str:
    """`MLFLOW_TRACKING_URI` with its password properly quoted, else `mlflow.db` in the working directory."""
    return _with_password(quote(unquote(_password()), safe=""))


def shown_uri() -> str:
    """The tracking URI without its password."""
    return _with_password("***")


def database() -> Path | None:
    """The store's file, if it is an SQLite database."""
    found = re.fullmatch(r"sqlite:///([^?]+)", _given())
    return Path(unquote(found[1])) if found else None


def sqlite_uri(path: Path) -> str:
    """The URI of a database file; unquoted, a `?` in its path would name another file."""
    return "sqlite:///" + re.sub(r"[?%]", lambda found: quote(found[0]), path.absolute().as_posix())


def redacted(text: str) -> str:
    """The text without the tracking URI's password."""
    given = _password()
    spellings = {given, unquote(given), quote(unquote(given), safe="")} - {""}
    for spelling in sorted(spellings, key=len, reverse=True):
        text = text.replace(spelling, "***")
    return text


def _given() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(DATABASE)


def _password() -> str:
    found = _PASSWORD.search(_given())
    return found[1] or found[2] if found else ""


def _with_password(password: str) -> str:
    uri = _given()
    if found := _PASSWORD.search(uri):
        start, end = found.span(1 if found[1] else 2)
        return uri[:start] + password + uri[end:]
    return uri
