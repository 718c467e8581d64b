"""What the store needs of the place that holds its runs. The names are MLflow's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from qexp.errors import UserError


class StoreError(UserError):
    """The store cannot be reached, or refuses a request."""


@dataclass(frozen=True)
class Experiment:
    """A named group of runs."""

    experiment_id: str
    name: str
    lifecycle_stage: str
    tags: Mapping[str, str]


@dataclass(frozen=True)
class RunInfo:
    """Which run it is, and where its files are."""

    run_id: str
    run_name: str
    experiment_id: str
    status: str
    start_time: int
    artifact_uri: str


@dataclass(frozen=True)
class RunData:
    """A run's settings and tags, and each metric's last value."""

    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    """A stored run."""

    info: RunInfo
    data: RunData = field(default_factory=RunData)


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A run to be stored.

    Attributes:
        token: 32 hex digits, which are the same if it is stored again after a failure.
        points: (name, value, step) for each metric.
    """

    token: str
    name: str
    status: str
    started: int
    ended: int
    files: Path
    params: Mapping[str, str] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    points: Sequence[tuple[str, float, int]] = ()


class Backend(Protocol):
    """Its methods fail with one of `errors`."""

    errors: tuple[type[Exception], ...]

    def experiments(self) -> list[Experiment]:
        """All of them, deleted ones too."""

    def create_experiment(self, name: str) -> str:
        """Its id, also if another command has just made it."""

    def tag_experiment(self, experiment_id: str, name: str, value: str) -> None:
        """Set a tag."""

    def runs(self, experiment_id: str, keys: Collection[str] | None) -> list[Run]:
        """Oldest first, at least the runs with these keys, and their `qexp.` tags.

        For None, every job's run, and its parameters too.
        """

    def newest(self, prefix: str) -> list[Run]:
        """The last two finished jobs whose ids start with these hex digits, the later first."""

    def add(self, experiment_id: str, draft: Draft) -> str:
        """Store a run, which gets its status only when it is whole, and return its id."""

    def delete(self, run_id: str) -> None:
        """Move a run to MLflow's bin."""
