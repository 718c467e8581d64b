"""The jobs of one command: planned, set against the store, run, logged and reported."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from qexp import progress
from qexp.cli import terminal
from qexp.cli.config.grid import Grids, data_and_models
from qexp.cli.config.jobs import Described, describe_grids
from qexp.cli.config.quoting import key_of, parsed
from qexp.cli.config.request import Request
from qexp.cli.config.secrets import concealed
from qexp.cli.running import scoreboard
from qexp.cli.running.execution import PlannedJob, Runner, objective_of
from qexp.cli.running.planning import Planner, as_text
from qexp.cli.running.quotes import require_budget
from qexp.data.overview import describe
from qexp.errors import UserError, require
from qexp.evaluation.result import Result
from qexp.tracking.latest import record_jobs
from qexp.tracking.outbox import SWEPT, Outbox, own_outbox
from qexp.tracking.outcome import Identity, Outcome
from qexp.tracking.store import Store
from qexp.tracking.uploader import Uploader
from qexp.wording import counted


class Invocation:
    """One command's jobs, which may come in one batch or, from a sweeper such as Optuna, in several.

    Args:
        check: Raises `KeyboardInterrupt` if the user has asked to stop.
        quiet: Print nothing about the data.

    Attributes:
        outcomes: The latest that is known of each job, in the order of planning.
        run_ids: The run that each job became.
    """

    def __init__(
        self, request: Request, *, check: Callable[[], None] = lambda: None, quiet: bool = False
    ) -> None:
        self.request, self.check = request, check
        self.runner = Runner(request.composer.folders)
        self.outcomes: dict[Identity, Outcome] = {}
        self.run_ids: dict[Identity, str] = {}
        self._planner, self._quiet = Planner(self.runner), quiet
        self._stack = ExitStack()
        self._described_data: set[str] = set()
        self._store_failure: UserError | None = None
        self._optimising = request.sweeper not in ("resume", "basic")
        self._in_batches, self._jobs_run = False, 0

    def __enter__(self) -> Self:
        self._stack.enter_context(self.runner)
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    @cached_property
    def store(self) -> Store:
        """Opened when first needed, so that a command which is refused leaves no store behind."""
        return Store(create=True)

    def plan_one(self, described: Described) -> PlannedJob:
        """Plan the job of a command that is no sweep."""
        jobs = self._planned([described], [])
        _require_one_sound(jobs)
        return jobs[0]

    def plan(self, grids: Grids) -> list[PlannedJob]:
        """One job for each distinct cell. One whose settings or data are bad carries its error."""
        jobs = self._planned(describe_grids(grids, self.request), grids.axes)
        _require_one_sound(jobs)
        if self.request.sweep:
            for name in dict.fromkeys(planned.outcome.experiment for planned in jobs):
                by_grid = [
                    [jobs[cell.number] for cell in grid if jobs[cell.number].outcome.experiment == name]
                    for grid in grids.grids
                ]
                self.store.plan(name, [_axes(own) for own in by_grid if own])
        return list({planned.outcome.identity: planned for planned in jobs}.values())

    def ask_first(self) -> None:
        """Raise the open questions of a sweeper that chooses its jobs as it goes, before it runs any."""
        try:
            described = describe_grids(data_and_models(self.request), self.request)
        except UserError:  # as when a value is left to the sweeper. A real fault shows in its first batch
            return
        self._planner.plan_all(described)

    def plan_batch(self, grids: Grids) -> list[PlannedJob]:
        """A job for each cell that another sweeper has chosen."""
        self._in_batches = True
        jobs = self._planned(describe_grids(grids, self.request), grids.axes)
        require(
            not self._optimising or all(planned.job.choices.get("protocol") != "paper" for planned in jobs),
            "protocol=paper has no validation rows, so a sweeper would optimise test scores: use another.",
        )
        return jobs

    def unfinished(self, jobs: Sequence[PlannedJob]) -> list[PlannedJob]:
        """The jobs to run, each once. A sweep skips those that have a finished run."""
        todo = {planned.outcome.identity: planned for planned in jobs}
        total = len(todo)
        for name in dict.fromkeys(experiment for experiment, _ in todo):
            self.store.experiment_id(name)
            if not self.request.sweep:
                continue
            keys = [key for experiment, key in todo if experiment == name]
            runs = self.store.finished(name, keys)
            for key in keys:
                outcome = todo[name, key].outcome
                outcome.tags[SWEPT] = "true"
                if key in runs:
                    del todo[name, key]
                    if self._in_batches or total <= scoreboard.MOST_ROWS:
                        with suppress(UserError):  # a damaged run is shown without its scores
                            outcome.summary = self.store.summary(runs[key])
                    self.outcomes[name, key] = outcome
        self._describe_data(list(todo.values()))
        if not self._quiet and not self._in_batches:
            self._note_unused(jobs)
        if self.request.sweep and not self._in_batches:
            terminal.say(
                f"{counted(total, 'job')}: {total - len(todo)} already finished, {len(todo)} to run."
            )
        return list(todo.values())

    def run(self, jobs: Sequence[PlannedJob], launch: Callable[[Sequence[PlannedJob], Outbox], str]) -> None:
        """Log each result while `launch` runs the jobs. It returns why any may not have posted a result."""
        one_process = self.request.launcher == "basic"
        require_budget(jobs, self.runner, one_process=one_process, more=self._in_batches)
        with self._logging(len(jobs)) as (outbox, uploader):
            trouble = launch(jobs, outbox)
        lost = {
            "error": f"It did not finish. {trouble}\nRun the command again to retry.",
            "user_error": False,
        }
        for planned in jobs:
            if planned.outcome.identity not in uploader.outcomes:
                self.outcomes[planned.outcome.identity] = planned.outcome.model_copy(update=lost)

    def run_here(self, planned: PlannedJob, folder: Path | None = None) -> tuple[Outcome, Result | None]:
        """Run and log one job in this process."""
        require_budget([planned], self.runner, one_process=True, more=False)
        self.unfinished([planned])
        with self._logging(1) as (outbox, _):
            ended = self.runner.execute(planned, outbox, folder)
            self.check()
        return ended

    def objective(self, planned: PlannedJob) -> float | None:
        """What the job returns to a sweeper."""
        score = objective_of(self.outcomes[planned.outcome.identity])
        require(
            score is not None or not self._optimising,
            f"{planned.outcome.name} has no score on validation rows to optimise. That needs labelled faults "
            "among them, and a protocol that sets such rows aside.",
        )
        return score

    def require_logged(self) -> None:
        """Raise the store's error, if any result is still waiting for it."""
        if self._store_failure:
            raise UserError(
                f"{self._store_failure} The finished jobs are kept, and the next qexp command here logs them."
            )

    def conclude(self) -> int:
        """Show the scores. Returns 0, or 2 if every failure is one that the user can mend, or else 1."""
        outcomes = list(self.outcomes.values())
        failures = [outcome for outcome in outcomes if outcome.error]
        if self.request.sweep:
            scoreboard.show_sweep(outcomes)
            if self._optimising:
                scoreboard.show_best(outcomes)
        elif not failures:
            scoreboard.show_run(outcomes[0], self.run_ids.get(outcomes[0].identity))
        scoreboard.show_failures(failures, self.request.sweep)
        self.require_logged()
        if not failures:
            return 0
        return 2 if all(outcome.user_error for outcome in failures) else 1

    def _note_unused(self, jobs: Sequence[PlannedJob]) -> None:
        """Name each group that the command sets and no job uses. A sweep may well set one for only some."""
        for group in dict.fromkeys(key_of(word).partition(".")[0] for word in self.request.words):
            if jobs and all(group in planned.unused for planned in jobs):
                terminal.warn(f"Note: No model here uses the {group} settings, so they change nothing.")

    def _planned(self, described: Sequence[Described], axes: Sequence[str]) -> list[PlannedJob]:
        jobs = self._planner.plan_all(described, axes)
        for planned in jobs:
            self.outcomes.setdefault(planned.outcome.identity, planned.outcome)
        self.check()
        record_jobs(list(self.outcomes))
        return jobs

    @cached_property
    def _outbox(self) -> Outbox:
        return self._stack.enter_context(own_outbox())

    @contextmanager
    def _logging(self, jobs: int) -> Iterator[tuple[Outbox, Uploader]]:
        with progress.display(terminal.errors), ExitStack() as stack:
            count: Callable[[Outcome], None] = lambda outcome: None  # noqa: E731
            if self.request.sweep:
                count = stack.enter_context(terminal.counter(jobs, start=self._jobs_run))
            uploader = Uploader(self.store, self._outbox, count)
            with uploader.running():
                yield self._outbox, uploader
        self._jobs_run += jobs
        self.outcomes |= uploader.outcomes
        self.run_ids |= uploader.run_ids
        self._store_failure = uploader.failure

    def _describe_data(self, jobs: Sequence[PlannedJob]) -> None:
        for planned in [] if self._quiet else jobs:
            outcome = planned.outcome
            if outcome.error is None and outcome.tags["data_hash"] not in self._described_data:
                self._described_data.add(outcome.tags["data_hash"])
                name = outcome.params.get("dataset.path") or outcome.params.get("dataset", "")
                terminal.say(f"Data: {name}", *(f"  {line}" for line in describe(self.runner.data(planned))))
        sys.stdout.flush()


def _axes(jobs: Sequence[PlannedJob]) -> dict[str, list[str]]:
    """The values of each key that a grid's words set, as the runs' parameters spell them."""
    axes: dict[str, dict[str, None]] = {}
    for planned in jobs:
        assert planned.cell is not None
        for word in planned.cell.words:
            if (key := key_of(word)) in planned.outcome.params:
                axes.setdefault(key, {})[as_text(concealed(parsed(word).value(), key))] = None
    if "auto" in axes.get("protocol", ()):  # a run is logged under the one that it used
        del axes["protocol"]
    return {key: list(values) for key, values in axes.items()}


def _require_one_sound(jobs: Sequence[PlannedJob]) -> None:
    if all(planned.outcome.error and planned.outcome.user_error for planned in jobs):
        raise UserError("\n".join(dict.fromkeys(str(planned.outcome.error) for planned in jobs)))
