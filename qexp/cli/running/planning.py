"""From cells to planned jobs: checked, named, and keyed by everything that decides their numbers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from qexp.cli.config.jobs import Described, describe_cell, with_secrets
from qexp.cli.config.request import Cell, read_request
from qexp.cli.parts.building import build_experiment, unused_sections
from qexp.cli.parts.objects import make_importable
from qexp.cli.running.connections import unconnected
from qexp.cli.running.execution import Failure, PlannedJob, Runner
from qexp.job import Job
from qexp.tracking.identity import code_hash, library_versions, run_key
from qexp.tracking.outcome import CODE, Outcome

CONFIG_FOLDERS = "qexp.config_dirs"
"""The tag that lists a run's `--config-dir` folders, so that `qexp rerun` finds the user's code."""


@dataclass(frozen=True)
class _Check:
    """What building a job's parts shows. It is the same for every seed."""

    unused: Sequence[str] = ()
    code_by_section: dict[str, str] = field(default_factory=dict)
    own_code: str = ""
    failure: Failure | None = None


class Planner:
    """Plans the jobs of one command. What jobs have in common is worked out once.

    Args:
        runner: Reads the data, and keeps it for the jobs.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._checks: dict[str, _Check] = {}
        self._data_hashes: dict[str, str | Failure] = {}
        self._tags = {CODE: code_hash(), "qexp.version": version("qexp")}
        self._tags |= {f"version.{name}": number for name, number in library_versions().items()}
        if runner.folders:
            self._tags[CONFIG_FOLDERS] = json.dumps([_portable(folder) for folder in runner.folders])

    def plan(self, described: Described, axes: Sequence[str] = (), cell: Cell | None = None) -> PlannedJob:
        """The job with its name and parameters, or with the error in its settings. It has no key yet.

        Args:
            axes: The keys that tell it from the rest of its sweep.
        """
        check = self._check(described)
        job = _without(described.job, check.unused)
        shown = {
            key: value for key, value in described.shown.items() if key.partition(".")[0] not in check.unused
        }
        shown |= {f"{section}.code": code for section, code in check.code_by_section.items()}
        params = job.choices | {key: as_text(value) for key, value in shown.items()}
        outcome = Outcome(
            experiment=described.experiment,
            name=run_name(params, axes),
            key="",
            params=params,
            tags=self._tags,
        )
        if check.failure:
            check.failure.mark(outcome)
        return PlannedJob(job, outcome, described.secrets, check.own_code, cell, check.unused)

    def add_key(self, planned: PlannedJob) -> None:
        """Read the job's data, and complete its outcome with the key or with the data's error."""
        job, outcome = planned.job, planned.outcome
        if outcome.error is None:
            source = repr((job.dataset, job.preprocessing.get("features")))
            if source not in self._data_hashes:
                try:
                    self._data_hashes[source] = self._runner.data(planned).digest
                except Exception as error:  # it fails only the jobs on this data
                    self._data_hashes[source] = Failure.of(error, planned.secrets)
            if isinstance(found := self._data_hashes[source], str):
                outcome.tags["data_hash"] = found
            else:
                found.mark(outcome)
        outcome.key = run_key(job.model_dump(), outcome.tags.get("data_hash", ""), planned.own_code)

    def _check(self, described: Described) -> _Check:
        key = repr([value for name, value in described.job if name != "seed"])
        if key not in self._checks:
            try:
                unused = unused_sections(
                    build_experiment(unconnected(with_secrets(described.job, described.secrets)))
                )
                job, code = _without(described.job, unused), self._runner.user_code
                self._checks[key] = _Check(unused, code.by_section(job), code.whole(job))
            except Exception as error:  # it fails only the jobs with these settings
                self._checks[key] = _Check(failure=Failure.of(error, described.secrets))
        return self._checks[key]


def compose_job(*words: str, folders: Sequence[Path] = ()) -> Job:
    """The job that these words of a command line describe. `folders` are those of `--config-dir`.

    Example:
        >>> compose_job("model=logistic", "seed=3").seed
        3
    """
    request = read_request(words, folders=folders)
    make_importable(folders)
    with Runner(request.composer.folders) as runner:
        planned = Planner(runner).plan(describe_cell(request.only_cell(), request.composer))
    return with_secrets(planned.job, planned.secrets)


def as_text(value: Any) -> str:
    """A setting as MLflow shows it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def run_name(params: dict[str, str], axes: Sequence[str]) -> str:
    """What tells the job from the rest of its sweep, and then its model and data.

    Example:
        >>> run_name({"model": "qnn", "dataset": "cwru", "model.layers": "2"}, ["model.layers"])
        'layers=2 qnn on cwru'
    """
    model = params.get("model", "model")
    data = Path(params["dataset.path"]).name if "dataset.path" in params else params.get("dataset", "data")
    paper = params.get("protocol") == "paper"
    named = {"model", "dataset", "dataset.path", *(["protocol"] if paper else [])}
    others = [f"{key.removeprefix('model.')}={params[key]}" for key in axes if key in params.keys() - named]
    data_differs = "dataset" in axes or "dataset.path" in axes
    if "model" in axes:
        parts = [model, "on", data, *others] if data_differs else [model, *others, "on", data]
    else:
        parts = [data, *others, "with", model] if data_differs else [*others, model, "on", data]
    ending = " (paper protocol: leaks)" if paper else ""
    return " ".join(parts)[:200] + ending


def _without(job: Job, unused: Sequence[str]) -> Job:
    """The job with its unused sections emptied, so that jobs which differ only there are one job."""
    emptied = {section: {"name": "raw"} if section == "encoding" else {} for section in unused}
    return job.model_copy(update=emptied | {"choices": job.choices | dict.fromkeys(unused, "none")})


def _portable(folder: Path) -> str:
    return (folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder).as_posix()
