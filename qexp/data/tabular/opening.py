"""The messages for a file that is missing or damaged."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from qexp.data.tabular.names import shorten
from qexp.errors import UserError, require

DAMAGE = OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException


def existing(path: str | Path) -> Path:
    """The path of a file that is there."""
    path = Path(path).expanduser()
    require(path.exists(), f"There is no file '{path}'. Check the path.")
    require(
        path.is_file(), f"'{path}' is not a file. Name one file; dataset=recordings and images take folders."
    )
    return path


def not_text(origin: str) -> str:
    """The message for a binary file in an unknown format."""
    return f"{origin} is not text, nor in a format that qexp knows. Save it as CSV, or set dataset.encoding."


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what the libraries raise on a damaged file into a message."""
    try:
        yield
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError) and error.encoding == "utf-8" and b"\0" in error.object:
            raise UserError(not_text(path.name)) from None
        raise UserError(
            f"{path.name} is not text in one encoding ({error}). Save it as UTF-8, or set dataset.encoding."
        ) from None
    except (*DAMAGE, NotImplementedError) as error:
        raise UserError(
            f"Cannot read {path.name}: {shorten(str(error), 150)}. Is it whole, and a table?"
        ) from None
