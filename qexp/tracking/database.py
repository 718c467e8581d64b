"""Creates an SQLite store so that neither a race nor a kill leaves it broken."""

import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from qexp.cache import Cache, content_key
from qexp.tracking.location import sqlite_uri
from qexp.tracking.outcome import KEY

# MLflow's default experiment names this working directory, and MLflow makes it again in any other.
_FINISH = f"""
DELETE FROM experiments;
CREATE INDEX index_tags_qexp_key ON tags (key, value) WHERE key = '{KEY}';
VACUUM;
"""


def create_database(path: Path) -> None:
    """Put an empty MLflow database at this path, unless there is one."""
    if _exists(path):
        return
    # MLflow's migrations take seconds, so their result is cached.
    key = content_key(f"{version('mlflow')}{_FINISH}".encode())
    content = Cache.named("empty-stores").fill(key, _migrated, wait=True)
    assert content
    lock, draft = (path.with_name(f".{path.name}.{kind}") for kind in ("lock", "draft"))
    with FileLock(lock):
        if not _exists(path):
            draft.write_bytes(content)
            draft.replace(path)
        lock.unlink(missing_ok=True)


def _exists(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _migrated() -> bytes:
    from mlflow import MlflowClient

    with TemporaryDirectory() as scratch:
        path = Path(scratch, "empty.db")
        MlflowClient(sqlite_uri(path))
        with closing(sqlite3.connect(path)) as database:
            database.executescript(_FINISH)
        return path.read_bytes()
