"""What qexp does with a database before or beside MLflow's client. It writes to no table."""

import os
import shlex
import sqlite3
import subprocess
import sys
from collections.abc import Collection
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import FileLock

from qexp.cache import Cache, content_key
from qexp.errors import require
from qexp.tracking.location import sqlite_uri
from qexp.tracking.outcome import KEY

if TYPE_CHECKING:
    from mlflow.entities import Run

_REVISION = "SELECT version_num FROM alembic_version"
# The revisions of MLflow's schema that `_FINISHED` has been tested on.
KNOWN_REVISIONS = {"a8f7c2d654e9"}
_FINISHED = """
SELECT value, run_uuid, experiment_id, name, user_id, start_time, end_time, artifact_uri
FROM runs CROSS JOIN tags USING (run_uuid)
WHERE experiment_id IN ({})
AND status = 'FINISHED' AND lifecycle_stage = 'active' AND key = ?
ORDER BY start_time
"""


def create_database(path: Path) -> None:
    """Put an empty MLflow database at this path, unless there is one. A race or a kill cannot break it."""
    if _exists(path):
        return
    content = _empty_database()
    lock, draft = (path.with_name(f".{path.name}.{kind}") for kind in ("lock", "draft"))
    with FileLock(lock):
        if not _exists(path):
            draft.write_bytes(content)
            draft.replace(path)
    with suppress(OSError):  # Windows cannot remove a file that another command has open
        lock.unlink()


def check_schema(uri: str, shown: str) -> None:
    """Refuse a database that the client would migrate, after which its owner's MLflow could not open it."""
    from sqlalchemy import NullPool, create_engine, inspect

    # This also fails at once on a wrong password, which MLflow would retry for 100 seconds.
    with create_engine(uri, poolclass=NullPool).connect() as connection:
        tables = inspect(connection).get_table_names()
        found = connection.exec_driver_sql(_REVISION).scalar() if "alembic_version" in tables else None
    if found is None and not uri.startswith("sqlite") and "experiments" not in tables:
        return  # a new database on a server
    require(found, f"{shown} is not an MLflow store: name another in MLFLOW_TRACKING_URI.")
    require(
        found == _own_revision(),
        f"{shown} was made by a version of MLflow other than this one, {version('mlflow')}. Name "
        f"another store in MLFLOW_TRACKING_URI.\nOr, if it is older, back it up and run: mlflow db upgrade "
        f"{shlex.quote(shown)}",
    )


def finished_runs(path: Path, experiment_ids: Collection[str], keys: Collection[str]) -> "list[Run] | None":
    """The finished runs with these keys, oldest first, holding no data but the key.

    The client would load every metric of every run, which takes most of a large sweep's resume.

    Returns:
        None if the database's schema is not one that the query is known to fit.
    """
    from mlflow.entities import Run, RunData, RunInfo, RunTag

    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=20)) as database:
        if database.execute(_REVISION).fetchone()[0] not in KNOWN_REVISIONS:
            return None
        query = _FINISHED.format(",".join("?" * len(experiment_ids)))
        rows = database.execute(query, [*map(int, experiment_ids), KEY]).fetchall()
    wanted = set(keys)
    return [
        Run(
            RunInfo(run_id, str(experiment), user, "FINISHED", start, end, "active", uri, run_name=name),
            RunData(metrics=[], params=[], tags=[RunTag(KEY, key)]),
        )
        for key, run_id, experiment, name, user, start, end, uri in rows
        if key in wanted
    ]


def _exists(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _own_revision() -> str:
    """That of the schema which the installed MLflow makes."""
    with TemporaryDirectory() as scratch:
        (path := Path(scratch, "empty.db")).write_bytes(_empty_database())
        with closing(sqlite3.connect(path)) as empty:
            return empty.execute(_REVISION).fetchone()[0]


def _empty_database() -> bytes:
    """MLflow's migrations take seconds, so their result is cached."""
    content = Cache.named("empty-databases").fill(
        content_key(version("mlflow").encode()), _migrate, wait=True
    )
    assert content
    return content


def _migrate() -> bytes:
    """Unlike the client, this command adds no default experiment, which would name the working directory."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "empty.db")
        done = subprocess.run(
            [sys.executable, "-m", "mlflow", "db", "upgrade", sqlite_uri(path)],
            cwd=scratch,
            env=os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"},
            capture_output=True,
            text=True,
        )
        require(done.returncode == 0, f"MLflow could not make a database: {done.stderr.strip()[-300:]}")
        return path.read_bytes()
