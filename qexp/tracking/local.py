"""An SQLite store, through its tables.

MLflow makes the tables and reads them. Its client would add two seconds to each command, take 50 ms
to log a run, and load every metric of every run to list them. Here a run is one transaction.
"""

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from qexp.tracking.backend import Draft, Experiment, Run, RunInfo
from qexp.tracking.files import upload
from qexp.tracking.outbox import RESULT_ID
from qexp.tracking.outcome import CODE, ERROR, KEY

_INFO = "run_uuid, name, CAST(experiment_id AS TEXT), status, start_time, artifact_uri"
_JOBS = f"FROM tags CROSS JOIN runs USING (run_uuid) WHERE key = '{KEY}' AND lifecycle_stage = 'active'"
_EACH = "(SELECT value FROM json_each(?))"


class Local:
    """A `Backend` whose runs' files are in `mlruns` beside the database."""

    errors: tuple[type[Exception], ...] = (sqlite3.Error, OSError)

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._root = self._path.parent / "mlruns"
        self._follow_move()

    def experiments(self) -> list[Experiment]:
        with self._open() as database:
            tags = defaultdict[int, dict[str, str]](dict)
            for number, key, value in database.execute(
                "SELECT experiment_id, key, value FROM experiment_tags"
            ):
                tags[number][key] = value
            rows = database.execute("SELECT experiment_id, name, lifecycle_stage FROM experiments")
            return [Experiment(str(number), name, stage, tags[number]) for number, name, stage in rows]

    def create_experiment(self, name: str) -> str:
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            named = database.execute("SELECT experiment_id FROM experiments WHERE name = ?", [name])
            if found := named.fetchone():
                return str(found[0])
            (last,) = database.execute("SELECT max(experiment_id) FROM experiments").fetchone()
            number, now = str((last or 0) + 1), time.time_ns() // 10**6
            (self._root / number).mkdir(parents=True, exist_ok=True)
            columns = (
                "experiment_id, name, artifact_location, lifecycle_stage, creation_time, last_update_time"
            )
            row = number, name, (self._root / number).as_uri(), "active", now, now
            _insert(database, "experiments", columns, [row])
        return number

    def tag_experiment(self, experiment_id: str, name: str, value: str) -> None:
        with self._open() as database:
            database.execute(
                "REPLACE INTO experiment_tags (experiment_id, key, value) VALUES (?, ?, ?)",
                [experiment_id, name, value],
            )

    def runs(self, experiment_id: str, keys: Collection[str] | None) -> list[Run]:
        query, values = f"SELECT {_INFO} {_JOBS} AND experiment_id = ?", [experiment_id]
        if keys is not None:
            query, values = f"{query} AND value IN {_EACH}", [*values, json.dumps(list(keys))]
        tables = {"tags": f"AND key IN {KEY, CODE, ERROR, RESULT_ID}"} | (
            {"params": ""} if keys is None else {}
        )
        return self._read(f"{query} ORDER BY start_time", values, tables)

    def newest(self, prefix: str) -> list[Run]:
        query = f"SELECT {_INFO} {_JOBS} AND status = 'FINISHED' AND run_uuid LIKE ? ORDER BY end_time DESC"
        tables = dict.fromkeys(["tags", "params", "latest_metrics"], "")
        return self._read(f"{query} LIMIT 2", [f"{prefix}%"], tables)

    def add(self, experiment_id: str, draft: Draft) -> str:
        run, tags = draft.token, {**draft.tags, "mlflow.runName": draft.name}
        points = [(run, name, value, step, draft.ended, False) for name, value, step in draft.points]
        last = {point[1]: point for point in sorted(points, key=lambda point: point[3])}
        with self._open() as database:
            if database.execute("SELECT 1 FROM runs WHERE run_uuid = ?", [run]).fetchone():
                return run
            (home,) = database.execute(
                "SELECT artifact_location FROM experiments WHERE experiment_id = ?", [experiment_id]
            ).fetchone()
            row = {
                "run_uuid": run,
                "name": draft.name,
                "experiment_id": experiment_id,
                "status": draft.status,
                "start_time": draft.started,
                "end_time": draft.ended,
                "artifact_uri": f"{home}/{run}/artifacts",
                "lifecycle_stage": "active",
                "user_id": "unknown",
                "source_type": "UNKNOWN",
            }
            upload(draft.files, str(row["artifact_uri"]))
            _insert(database, "runs", ", ".join(row), [tuple(row.values())])
            for table, pairs in ("params", draft.params), ("tags", tags):
                _insert(database, table, "run_uuid, key, value", [(run, *pair) for pair in pairs.items()])
            for table, rows in ("metrics", dict.fromkeys(points)), ("latest_metrics", last.values()):
                _insert(database, table, "run_uuid, key, value, step, timestamp, is_nan", list(rows))
        return run

    def delete(self, run_id: str) -> None:
        with self._open() as database:
            database.execute(
                "UPDATE runs SET lifecycle_stage = 'deleted', deleted_time = ? WHERE run_uuid = ?",
                [time.time_ns() // 10**6, run_id],
            )

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        uri = f"{self._path.as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, uri=True, timeout=20)) as database, database:
            yield database

    def _read(self, query: str, values: Sequence[str], tables: dict[str, str]) -> list[Run]:
        """The query's runs, with those rows of each table that meet its condition."""
        with self._open() as database:
            runs = {row[0]: Run(RunInfo(*row)) for row in database.execute(query, values)}
            for table, condition in tables.items():
                for run, key, value in database.execute(
                    f"SELECT run_uuid, key, value FROM {table} WHERE run_uuid IN {_EACH} {condition}",
                    [json.dumps(list(runs))],
                ):
                    getattr(runs[run].data, table.removeprefix("latest_"))[key] = value
        return list(runs.values())

    def _follow_move(self) -> None:
        """MLflow records absolute paths, which go stale when the folder is moved or copied."""
        with self._open() as database:
            for number, old in database.execute(
                "SELECT experiment_id, artifact_location FROM experiments"
            ).fetchall():
                home = self._root / str(number)
                if old == home.as_uri() or not (old.endswith(f"/mlruns/{number}") and home.is_dir()):
                    continue
                with suppress(sqlite3.OperationalError):  # a read-only copy goes on using the original's
                    database.execute(
                        "UPDATE runs SET artifact_uri = ? || '/' || run_uuid || '/artifacts' "
                        "WHERE experiment_id = ?",
                        [home.as_uri(), number],
                    )
                    database.execute(
                        "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                        [home.as_uri(), number],
                    )


def _insert(database: sqlite3.Connection, table: str, columns: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Many rows to a statement, since after each this thread waits for a running job to yield the GIL."""
    marks = f"({', '.join('?' for _ in columns.split(','))})"
    for start in range(0, len(rows), 1000):
        batch = rows[start : start + 1000]
        values = [value for row in batch for value in row]
        database.execute(f"INSERT INTO {table} ({columns}) VALUES {', '.join([marks] * len(batch))}", values)
