"""What `latest` means: the run of the last command that was given in this directory.

The store alone cannot tell. A resumed sweep adds no run, a killed command leaves none, and on a shared
server the newest run may be someone else's.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from qexp.atomic import atomic
from qexp.errors import UserError, require
from qexp.tracking.location import WORKSPACE, Location

if TYPE_CHECKING:
    from mlflow.entities import Run

    from qexp.tracking.connection import Connection

_MOST_CHOICES = 12


@dataclass(frozen=True)
class LastCommand:
    """The jobs that were last planned here.

    Attributes:
        keys: The jobs' keys, by the name of their experiment.
        superseded: A later command began, and stopped before it had planned any job.
    """

    keys: dict[str, list[str]]
    superseded: bool = False


def begin_command() -> None:
    """Say that a command means to run jobs. If it gets no further, `latest` names no earlier run."""
    if WORKSPACE.is_dir():  # otherwise nothing has run here, and a typo must leave no folder behind
        with suppress(OSError):
            _write(replace(last_command() or LastCommand({}), superseded=True))


def record_jobs(jobs: Iterable[tuple[str, str]]) -> None:
    """Remember the (experiment, key) of each of the command's jobs, also those that it will skip."""
    keys: dict[str, list[str]] = {}
    for experiment, key in jobs:
        keys.setdefault(experiment, []).append(key)
    _write(LastCommand(keys))


def last_command() -> LastCommand | None:
    """None if no command here has used this store."""
    try:
        return LastCommand(**json.loads(_path().read_bytes()))
    except (OSError, ValueError):
        return None


def latest_run(connection: "Connection", *, controls: bool) -> "Run":
    """The one run that the last command stands for. Of runs that differ only in their seed, the newest.

    Args:
        connection: The store.
        controls: A command that ran nothing but controls may give one.
    """
    runs, jobs = _last_runs(connection)
    if not runs:
        raise _doubt("the last command left no finished run", recent_runs(connection, _MOST_CHOICES + 1))
    real = [run for run in runs if run.data.params.get("control", "none") == "none"]
    if not real and not controls:
        reason = "the last command ran only a control, whose model is made worse on purpose"
        raise _doubt(reason, recent_runs(connection, _MOST_CHOICES + 1))
    candidates = real or runs
    if len(runs) < jobs:
        raise _doubt("some of the last command's jobs did not finish", candidates)
    first = candidates[0].data.params | {"seed": ""}
    if any(run.data.params | {"seed": ""} != first for run in candidates):
        raise _doubt("the last command ran different jobs", candidates)
    return candidates[0]


def recent_runs(connection: "Connection", count: int) -> list["Run"]:
    """The store's newest finished runs, of which there must be one."""
    runs = connection.newest(count, finished=True)
    require(runs, "The store has no finished run yet: run qexp first.")
    return runs


def _last_runs(connection: "Connection") -> tuple[list["Run"], int]:
    """The last command's finished runs, one for each job and newest first, and its number of jobs."""
    from qexp.tracking.outcome import KEY  # not at the top: commands import this module before their checks

    command = last_command()
    if command is None:  # the runs came from another directory, so the newest stands for a command
        return [run for run in connection.newest(1, finished=False) if run.info.status == "FINISHED"], 1
    if command.superseded:
        return [], 0
    runs: list[Run] = []
    for experiment in connection.experiments():
        found = connection.runs(experiment, command.keys.get(experiment.name, []))
        runs += {run.data.tags[KEY]: run for run in found if run.info.status == "FINISHED"}.values()
    runs.sort(key=lambda run: run.info.end_time, reverse=True)
    return runs, sum(len(set(keys)) for keys in command.keys.values())


def _doubt(reason: str, choices: Sequence["Run"]) -> UserError:
    lines = [f"`latest` is in doubt: {reason}. Give a run's id instead:"]
    for run in choices[:_MOST_CHOICES]:
        name = "".join(letter for letter in run.info.run_name if letter.isprintable())
        lines.append(f"  {run.info.run_id[:8]}  {name}")
    if len(choices) > _MOST_CHOICES:
        lines.append("  `qexp ui` shows the others.")
    return UserError("\n".join(lines))


def _write(command: LastCommand) -> None:
    with atomic(_path()) as draft:
        draft.write_text(json.dumps(asdict(command)), encoding="utf-8")


def _path() -> Path:
    return WORKSPACE / "latest" / f"{Location.current().label}.json"
