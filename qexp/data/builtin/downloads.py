"""Files of the named data sets: found in the data folder, or downloaded once and checked."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from qexp import progress
from qexp.atomic import atomic
from qexp.cache import file_key
from qexp.environment import cache_folder, data_folder, offline
from qexp.errors import UserError, require

PAUSES = 1.0, 3.0  # seconds before each further attempt at a transfer
T = TypeVar("T")


def places(name: str) -> tuple[Path, Path]:
    """Where a named file may lie: the data folder, then the cache, which stands in for a read-only one."""
    return data_folder() / name, cache_folder() / "data" / name


def find(*names: str) -> Path | None:
    """The first of these files that is present."""
    return next((place for name in names for place in places(name) if os.access(place, os.F_OK)), None)


def destination(name: str) -> Path:
    """The first of `places` that can be written."""
    for place in places(name):
        nearest = next(parent for parent in place.absolute().parents if parent.exists())
        if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
            return place
    raise UserError(f"Cannot write {places(name)[0]}. Set QEXP_DATA to a folder that you can write to.")


def require_online(name: str, origin: str) -> None:
    """Refuse to download a missing file while `QEXP_OFFLINE` is set."""
    require(
        not offline(),
        f"{places(name)[0]} is missing and QEXP_OFFLINE forbids downloading it. Unset QEXP_OFFLINE, set "
        f"QEXP_DATA to a folder that holds {name}, or copy it from {origin}",
    )


@dataclass(frozen=True, kw_only=True)
class Download:
    """A published file.

    Attributes:
        name: Its path inside the data folder.
        url: Where it is published.
        sha256: The hash of its content.
    """

    name: str
    url: str
    sha256: str

    def find(self) -> Path | None:
        """The local copy, unchecked, if there is one."""
        return find(self.name)

    def fetch(self) -> Path:
        """The local copy, checked against the hash, and downloaded first if there is none."""
        path = self.find() or self._download()
        try:
            found = file_key(path)
        except OSError as error:
            raise UserError(
                f"Cannot read {path}: {error.strerror}. Check that it is a readable file."
            ) from error
        require(
            found == self.sha256,
            f"{path} is damaged or was edited: its checksum is not the published file's. Move it away and "
            f"run again to download it, or replace it with {self.url}",
        )
        return path

    def _download(self) -> Path:
        require_online(self.name, self.url)
        import pooch

        pooch.get_logger().setLevel("WARNING")
        target = destination(self.name)
        remedy = f"Run again, or save the file yourself as {target}."
        try:
            # Each process has a draft of its own, so workers that download at once need no lock.
            with progress.bar(f"Downloading {self.name}", None), atomic(target) as draft:
                retrying(lambda: pooch.retrieve(self.url, f"sha256:{self.sha256}", draft.name, draft.parent))
        except OSError as error:  # the errors of `requests` are among these
            raise UserError(f"Could not download {self.url} ({reason(error)}). {remedy}") from error
        except ValueError as error:
            raise UserError(f"The download of {self.url} has the wrong checksum. {remedy}") from error
        return target


def retrying(transfer: Callable[[], T]) -> T:
    """The result of a transfer, which is tried again if it drops, but not if the server refuses it."""
    for pause in PAUSES:
        try:
            return transfer()
        except Exception as error:  # the clients' errors share no base class
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status in range(400, 500) and status not in (408, 429):
                raise
        time.sleep(pause)
    return transfer()


def reason(error: Exception) -> str:
    """A few words on a failed transfer; the messages of HTTP libraries run to many lines."""
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP status {response.status_code}"
    return getattr(error, "strerror", None) or type(error).__name__
