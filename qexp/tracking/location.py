"""Where runs are stored, and keeping that place's password out of what we show."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

DATABASE = Path("mlflow.db")
WORKSPACE = Path(".qexp")


def is_local() -> bool:
    """Whether the store is `mlflow.db` in the working directory."""
    return not os.environ.get("MLFLOW_TRACKING_URI")


def sqlite_uri(path: Path) -> str:
    """The URI of a database file; unquoted, a `?` in its path would name another file."""
    return "sqlite:///" + re.sub(r"[?%]", lambda found: quote(found[0]), path.absolute().as_posix())


def tracking_uri() -> str:
    """`MLFLOW_TRACKING_URI`, else `mlflow.db` in the working directory."""
    return sqlite_uri(DATABASE) if is_local() else os.environ["MLFLOW_TRACKING_URI"]


def redacted(text: str) -> str:
    """The text without the tracking URI's password."""
    found = re.search(r"://[^:/]*:(.+)@|[?&]password=([^&]+)", tracking_uri())
    secret = found and (found[1] or found[2])
    for spelling in (secret, unquote(secret), quote(unquote(secret), safe="")) if secret else ():
        text = text.replace(spelling, "***")
    return text
