"""Where runs are stored, and keeping that place's password out of what we show."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from qexp.cache import content_key

DATABASE = Path("mlflow.db")
WORKSPACE = Path(".qexp")

# Up to the last `@`, because people paste passwords with `@`, `/` or `#` in them unquoted.
_PASSWORD = re.compile(r"^[\w+]+://[^:/]*:(?!.*[?&]password=)(.+)@|[?&]password=([^&]+)")


@dataclass(frozen=True)
class Location:
    """A store's address and the working directory, fixed once: a job may change directory as it runs.

    Example:
        >>> Location("postgresql://me:secret@host/runs", Path()).shown
        'postgresql://me:***@host/runs'
    """

    given: str = field(repr=False)
    directory: Path

    @classmethod
    def current(cls) -> "Location":
        """`MLFLOW_TRACKING_URI`, or else `mlflow.db` in the working directory."""
        return cls(os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(DATABASE), Path.cwd())

    @property
    def uri(self) -> str:
        """With its password properly quoted."""
        return self._with_password(quote(unquote(self._password), safe=""))

    @property
    def shown(self) -> str:
        """The URI without its password."""
        return self._with_password("***")

    @property
    def file(self) -> Path | None:
        """The store's file, if it is an SQLite database."""
        found = re.match(r"sqlite(?:\+\w+)?:///([^?]+)", self.given)
        return self.directory / unquote(found[1]) if found else None

    @property
    def is_database(self) -> bool:
        """Whether the store is a database that is opened directly, with no MLflow server before it."""
        return re.match(r"(sqlite|postgresql|mysql|mssql)[+:]", self.given) is not None

    @property
    def folder(self) -> Path:
        """What holds `mlruns`: an SQLite file's own folder, or else the working directory."""
        file = self.file
        return file.parent if file else self.directory

    @property
    def workspace(self) -> Path:
        """The folder where commands keep their locks and unlogged results."""
        return self.directory / WORKSPACE

    @property
    def label(self) -> str:
        """Names what the workspace keeps for this store. The default store's is the same after a move."""
        if self.file == self.directory / DATABASE:
            return "local"
        return content_key(json.dumps([self.shown]).encode())[:16]

    def redacted(self, text: str) -> str:
        """The text without the password."""
        plain = unquote(self._password)
        spellings = {self._password, plain, quote(plain, safe="")} - {""}
        for spelling in sorted(spellings, key=len, reverse=True):
            text = text.replace(spelling, "***")
        return text

    @property
    def _password(self) -> str:
        found = _PASSWORD.search(self.given)
        return found[1] or found[2] if found else ""

    def _with_password(self, password: str) -> str:
        if found := _PASSWORD.search(self.given):
            start, end = found.span(1 if found[1] else 2)
            return self.given[:start] + password + self.given[end:]
        return self.given


def sqlite_uri(path: Path) -> str:
    """The URI of a database file; unquoted, a `?` in its path would name another file."""
    return "sqlite:///" + re.sub(r"[?%]", lambda found: quote(found[0]), path.absolute().as_posix())
