"""From cells to planned jobs: checked, named, and keyed by everything that decides their numbers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from qexp import progress
from qexp.cli import terminal
from qexp.cli.asking import keeping
from qexp.cli.config.jobs import Described, describe_cell, with_environment, with_secrets
from qexp.cli.config.request import read_request
from qexp.cli.parts.building import build_experiment, unused_sections
from qexp.cli.running.connections import unconnected
from qexp.cli.running.execution import Failure, PlannedJob, Runner
from qexp.evaluation.audit import open_questions
from qexp.job import Job
from qexp.questions import OpenQuestions, Question
from qexp.tracking.identity import code_hash, digest, library_versions
from qexp.tracking.outcome import CODE, Outcome

CONFIG_FOLDERS = "qexp.config_dirs"
"""The tag that lists a run's `--config-dir` folders, so that `qexp rerun` finds the user's code."""


@dataclass(frozen=True)
class _Check:
    """What building a job's parts shows. It is the same for every seed."""

    unused: Sequence[str] = ()
    anomaly: bool = False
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
        self._audited: set[tuple[str, bool]] = set()
        self._tags = {CODE: code_hash(), "qexp.version": version("qexp")}
        self._tags |= {f"version.{name}": number for name, number in library_versions().items()}
        if runner.folders:
            self._tags[CONFIG_FOLDERS] = json.dumps([_portable(folder) for folder in runner.folders])

    def plan_all(self, jobs: Sequence[Described], axes: Sequence[str] = ()) -> list[PlannedJob]:
        """Each job with its key, or with the error in its settings or its data.

        Args:
            axes: The keys that tell the jobs apart.

        Raises:
            OpenQuestions: With all that must be answered about the data of any job.
        """
        questions: list[Question] = []
        several = len({repr(described.job.dataset) for described in jobs}) > 1
        with progress.display(terminal.errors):
            # Every setting is checked before any data is read.
            planned = [self.plan(described, axes) for described in jobs]
            for described, each in zip(jobs, planned, strict=True):
                for question in self._read_data(each, self._check(described).anomaly):
                    about = f"{_data_name(each.outcome.params)}: " if several else ""
                    asked = replace(question, finding=about + question.finding)
                    questions.append(keeping(asked, {"dataset": each.job.dataset}))
                settings = [each.job.model_dump(), described.from_environment]
                data_hash = each.outcome.tags.get("data_hash", "")
                each.outcome.key = digest(settings, data_hash, each.own_code, code_hash())
        if questions:
            raise OpenQuestions(questions)
        return planned

    def plan(self, described: Described, axes: Sequence[str] = ()) -> PlannedJob:
        """The job with its name and parameters, or with the error in its settings. It has no key yet."""
        check = self._check(described)
        job = _without(described.job, check.unused)
        # A variable is stored by its name, so a short hash keeps apart the runs that it gave other values.
        hashes = {
            f"{name}.environment": digest(node)[:8] for name, node in described.from_environment.items()
        }
        hashes |= {f"{section}.code": code for section, code in check.code_by_section.items()}
        params = job.choices | {
            key: as_text(value)
            for key, value in (described.shown | hashes).items()
            if key.partition(".")[0] not in check.unused
        }
        outcome = Outcome(
            experiment=described.experiment,
            name=run_name(params, axes),
            key="",
            params=params,
            tags=self._tags,
        )
        if check.failure:
            check.failure.mark(outcome)
        return PlannedJob(job, outcome, described.secrets, check.own_code, described.cell, check.unused)

    def _read_data(self, planned: PlannedJob, anomaly: bool) -> Sequence[Question]:
        """Mark the job with its data's hash or error. Returns the questions that no earlier job raised."""
        source = planned.source
        questions: Sequence[Question] = ()
        if planned.outcome.error is not None:
            return questions
        if (source, anomaly) not in self._audited:
            self._audited.add((source, anomaly))
            try:
                data = self._runner.data(planned)
                self._data_hashes[source] = data.digest
                questions = open_questions(data, anomaly=anomaly)
            except Exception as error:  # it fails only the jobs on this data
                self._data_hashes[source] = Failure.of(error, planned.secrets)
                questions = error.questions if isinstance(error, OpenQuestions) else ()
        if isinstance(found := self._data_hashes[source], str):
            planned.outcome.tags["data_hash"] = found
        else:
            found.mark(planned.outcome)
        return questions

    def _check(self, described: Described) -> _Check:
        key = repr([value for name, value in described.job if name != "seed"])
        if key not in self._checks:
            try:
                experiment = build_experiment(unconnected(with_secrets(described.job, described.secrets)))
                unused, code = unused_sections(experiment), self._runner.user_code
                job = _without(with_environment(described.job, described.secrets), unused)
                anomaly = experiment.model.task == "anomaly"
                self._checks[key] = _Check(unused, anomaly, code.by_section(job), code.whole(job))
            except Exception as error:  # it fails only the jobs with these settings
                self._checks[key] = _Check(failure=Failure.of(error, described.secrets))
        return self._checks[key]


def compose_job(*words: str, folders: Sequence[Path] = ()) -> Job:
    """The job that these words of a command line describe. `folders` are those of `--config-dir`.

    Example:
        >>> compose_job("model=logistic", "seed=3").seed
        3
    """
    planned = plan_words(words, folders)
    return with_secrets(planned.job, planned.secrets)


def plan_words(words: Sequence[str], folders: Sequence[Path] = ()) -> PlannedJob:
    """As `compose_job`, with the secrets kept apart from the job."""
    request = read_request(words, folders=folders)
    with Runner(request.composer.folders) as runner:
        return Planner(runner).plan(describe_cell(request.cell(request.words), request))


def as_text(value: Any) -> str:
    """A setting as MLflow shows it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def run_name(params: dict[str, str], axes: Sequence[str]) -> str:
    """What tells the job from the rest of its sweep, and then its model and data.

    Example:
        >>> run_name({"model": "qnn", "dataset": "cwru", "model.layers": "2"}, ["model.layers"])
        'layers=2 qnn on cwru'
    """
    model, data = params.get("model", "model"), _data_name(params)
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


def _data_name(params: dict[str, str]) -> str:
    return Path(params["dataset.path"]).name if "dataset.path" in params else params.get("dataset", "data")


def _without(job: Job, unused: Sequence[str]) -> Job:
    """The job with its unused sections emptied, so that jobs which differ only there are one job."""
    emptied = {section: {"name": "raw"} if section == "encoding" else {} for section in unused}
    return job.model_copy(update=emptied | {"choices": job.choices | dict.fromkeys(unused, "none")})


def _portable(folder: Path) -> str:
    return (folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder).as_posix()
