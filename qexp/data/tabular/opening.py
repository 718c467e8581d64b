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


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what the libraries raise on a damaged file into a message."""
    try:
        yield
    except UnicodeError as error:
        raise UserError(
            f"{path.name} is not text in one encoding ({error}). Save it as UTF-8, or set dataset.encoding."
        ) from None
    except (*DAMAGE, NotImplementedError) as error:
        raise UserError(
            f"Cannot read {path.name}: {shorten(str(error), 150)}. Is it whole, and a table?"
        ) from None
