"""Creates the local store so that neither a race nor a kill leaves it broken."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow
from filelock import FileLock

from qexp.atomic import atomic
from qexp.environment import cache_folder
from qexp.tracking.location import sqlite_uri


def create_database(path: Path) -> None:
    """Put an empty MLflow database at this path, unless there is one."""
    if path.exists():
        return
    with FileLock(path.with_name(f".{path.name}.lock")):
        if not path.exists():
            with atomic(path) as draft:
                _build(draft)
    path.with_name(f".{path.name}.lock").unlink(missing_ok=True)


def _build(path: Path) -> None:
    """MLflow's migrations take seconds, so their result is kept in the cache and copied."""
    template = cache_folder() / f"mlflow-{mlflow.__version__}.db"
    if template.exists():
        shutil.copyfile(template, path)
        return
    mlflow.MlflowClient(sqlite_uri(path)).search_experiments()
    with closing(sqlite3.connect(path)) as database, database:
        # It names this working directory, and MLflow makes it again in whichever opens the copy.
        database.execute("DELETE FROM experiments")
    try:
        with atomic(template) as draft:
            shutil.copyfile(path, draft)
    except OSError:
        pass  # a cache that cannot be written only costs time
