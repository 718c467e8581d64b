"""`qexp.run`: the command line's job, from Python."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from qexp.cli.config.jobs import Described, describe_cell
from qexp.cli.config.request import Request, read_request
from qexp.cli.flags import parse_flags
from qexp.cli.running.invocation import Invocation
from qexp.detector.detector import Detector
from qexp.errors import UserError, require
from qexp.evaluation.summary import Summary
from qexp.job import Job
from qexp.tracking.fields import metric_points
from qexp.tracking.latest import begin_command


@dataclass(frozen=True, repr=False)
class FinishedRun:
    """What one job gave.

    Attributes:
        run_id: Its MLflow run.
        job: Its settings.
        metrics: Its MLflow metrics, such as `test_f1`; of a curve, the last point.
        summary: Each metric with its interval and folds, the references, and the notes.
        scores: One row for each test row, with its `fold`, `label`, `score` and `prediction`.
        detector: The fitted detector; None where the run saves none, as under `protocol=paper`.
    """

    run_id: str
    job: Job
    metrics: dict[str, float]
    summary: Summary
    scores: pd.DataFrame
    detector: Detector | None

    def __repr__(self) -> str:
        tested = ", ".join(
            f"{name}={value:.3f}" for name, value in self.metrics.items() if name.startswith("test_")
        )
        return f"FinishedRun({self.run_id[:8]}: {tested})"


def run(*words: str, config_dir: str | os.PathLike[str] | None = None) -> FinishedRun:
    """Run one job as `qexp WORDS` would, log it to the same store, and return its result.

    Args:
        words: The command line's words, each `KEY=VALUE` as its own argument.
        config_dir: A folder of your own models, data sets and overlays, as for `--config-dir`.

    Raises:
        UserError: A setting or the data is at fault. It is a `ValueError`.
        OpenQuestions: A `UserError` that lists what qexp needs to know about the data, and the words for each
            answer.
        RuntimeError: The job failed in any other way. The message holds the traceback.

    Example:
        >>> import contextlib, tempfile, qexp
        >>> with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        ...     finished = qexp.run("model=logistic", "dataset.rows=200")
        >>> len(finished.scores), finished.metrics["test_roc_auc"] > 0.5
        (200, True)
    """
    flags = parse_flags(words)
    require(
        not (flags.cfg or flags.info or flags.hydra_help or flags.shell_completion or flags.dry_run),
        "qexp.run runs a job: give --cfg, --info and the like on the command line.",
    )
    folders = [*flags.config_dir, *([Path(config_dir)] if config_dir else [])]
    begin_command()
    request = read_request(flags.overrides, folders=folders, config_name=flags.config_name)
    require(
        not (flags.multirun or request.sweep or request.hydra_words),
        "qexp.run runs one job, in this process: call it in a loop, or use the command line for a sweep, a "
        "study or a hydra setting.",
    )
    return run_described(request, describe_cell(request.cell(request.words), request))


def run_described(
    request: Request, described: Described, tags: Sequence[tuple[str, str]] = ()
) -> FinishedRun:
    """Run and log a job, with these further tags, and print nothing but its progress and costs."""
    with Invocation(request, quiet=True) as invocation:
        planned = invocation.plan_one(described)
        planned.outcome.tags.update(tags)
        outcome, result = invocation.run_here(planned)
    if result is None or outcome.summary is None:
        raise UserError(outcome.error) if outcome.user_error else RuntimeError(outcome.error)
    invocation.require_logged()
    return FinishedRun(
        run_id=invocation.run_ids[outcome.identity],
        job=planned.job,
        metrics={name: value for name, value, _ in metric_points(outcome.summary)},
        summary=outcome.summary,
        scores=result.tables()["scores"],
        detector=result.detector,
    )
