"""Opens MLflow's client, and leaves MLflow's settings in the rest of the process as they were."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from qexp.errors import UserError, require
from qexp.tracking.location import Location, sqlite_uri
from qexp.tracking.locked_folders import workspace_lock
from qexp.tracking.schema import check_schema

if TYPE_CHECKING:
    from mlflow import MlflowClient

_DEFAULTS = {
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow's own seven retries take four minutes. The outbox retries instead, while jobs go on.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
}


class StoreError(UserError):
    """The store cannot be reached, or refuses a request."""


@contextmanager
def client_settings(location: Location | None = None) -> Iterator[None]:
    """MLflow is imported, quiet and without telemetry during the block. Blocks may be nested.

    MLflow takes these settings only from the environment, so they are put there and taken out again.
    """
    location = location or Location.current()
    defaults = dict(_DEFAULTS)
    if location.file:
        # A pooled connection would go on using a file that has been deleted or replaced.
        defaults["MLFLOW_SQLALCHEMYSTORE_POOLCLASS"] = "NullPool"
    wanted = {name: os.environ.get(name, value) for name, value in defaults.items()}
    wanted |= {"MLFLOW_DISABLE_TELEMETRY": "true"} | _credentials(location)
    with ExitStack() as undo:
        for name, value in wanted.items():
            if name not in os.environ:
                undo.callback(os.environ.pop, name, None)
            elif os.environ[name] != value:
                undo.callback(os.environ.update, {name: os.environ[name]})
            else:
                continue
            os.environ[name] = value
        _import_mlflow()
        logger = logging.getLogger("mlflow")
        if "MLFLOW_LOGGING_LEVEL" not in os.environ and logger.level != logging.CRITICAL:
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)  # it logs a traceback for each error that it raises
        yield


@contextmanager
def store_errors(location: Location) -> Iterator[None]:
    """Whatever goes wrong in the block becomes a `StoreError`, which shows no password."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # each of MLflow's stores and plug-ins raises its own kinds
        cause = " ".join(location.redacted(str(error)).split())[:300]
        remedy = (
            "that it is a writable MLflow store" if location.file else "the server and MLFLOW_TRACKING_URI"
        )
        place = location.file or location.shown
        raise StoreError(f"The store at {place} failed: {cause}\nCheck {remedy}.") from None


def client_uri(location: Location) -> str:
    """The URI for MLflow. An HTTP password goes apart from it, since MLflow quotes URIs in its errors."""
    uri = location.uri
    if path := location.file:
        _, mark, options = uri.partition("?")
        return sqlite_uri(path) + mark + options
    if _credentials(location):
        parts = urlsplit(uri)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    if uri.startswith("postgresql://") and not find_spec("psycopg"):  # SQLAlchemy's default driver
        return uri.replace("postgresql", "postgresql+psycopg2", 1)
    return uri


def open_client(uri: str, location: Location) -> "MlflowClient":
    """A client, with a new database's tables made and an older database left as it is.

    Args:
        uri: The `client_uri` of the location, or the URI of a copy of its file.
        location: The store.
    """
    from mlflow import MlflowClient

    if not location.is_database:
        return MlflowClient(uri)
    require(
        "psycopg2" not in uri.partition(":")[0] or find_spec("psycopg2"),
        f"{location.shown} needs a driver: pip install '.[cluster]'.",
    )
    if location.file:
        check_schema(uri, location.shown)
        return MlflowClient(uri)
    # Commands that make a database's tables at the same time break each other.
    with workspace_lock("store", location.workspace):
        check_schema(uri, location.shown)
        return MlflowClient(uri)


def all_pages(search: Callable[..., Any], *arguments: Any, **options: Any) -> Iterator[Any]:
    """Everything that one of the client's searches finds, which it gives a thousand at a time."""
    token = None
    while True:
        page = search(*arguments, page_token=token, **options)
        yield from page
        if not (token := page.token):
            return


def _import_mlflow() -> None:
    fresh = "mlflow" not in sys.modules
    import_module("mlflow")
    # MLflow imports Polars where it is installed, after which Ctrl-C would no longer end a wait.
    if fresh and sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)


def _credentials(location: Location) -> dict[str, str]:
    uri = location.uri
    if not uri.startswith("http") or not (parts := urlsplit(uri)).password:
        return {}
    return {
        "MLFLOW_TRACKING_USERNAME": unquote(parts.username or ""),
        "MLFLOW_TRACKING_PASSWORD": unquote(parts.password),
    }
