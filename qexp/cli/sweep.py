"""Runs the jobs that the store lacks, logs them, and says how they went."""

import sys
from collections.abc import Callable, Sequence

from qexp import progress
from qexp.cli import scoreboard, terminal
from qexp.cli.composition import Composer
from qexp.cli.execution import PlannedJob, execute, load_data
from qexp.cli.grid import SweepPlan
from qexp.cli.launching import launch, tidy
from qexp.cli.planning import as_text, plan
from qexp.cli.signals import interruptible
from qexp.data.overview import describe
from qexp.errors import UserError, require
from qexp.tracking.outbox import SWEPT, Outbox, own_outbox
from qexp.tracking.outcome import Outcome
from qexp.tracking.store import Store
from qexp.tracking.uploader import Uploader


def run_grid(grid: SweepPlan, composer: Composer) -> int:
    """Returns 0, or 2 if every failure is one that the user can mend, or else 1."""
    with interruptible() as check:
        tasks = grid.cells[0].settings["launch"]["tasks"]
        require(isinstance(tasks, int) and tasks >= 1, f"launch.tasks={tasks}: give 1 or more.")
        with progress.display(terminal.errors):
            jobs = plan(grid, composer)
        if all(planned.outcome.error for planned in jobs):
            raise UserError("\n".join(dict.fromkeys(str(planned.outcome.error) for planned in jobs)))
        store = Store(create=True)
        done = _finished(jobs, grid, store)
        todo = [planned for planned in jobs if _identity(planned.outcome) not in done]
        _describe_data(todo)
        if grid.sweep:
            terminal.say(f"{len(jobs)} jobs: {len(done)} already finished, {len(todo)} to run.")
        with (
            progress.display(terminal.errors),
            own_outbox() as outbox,
            terminal.counter(len(todo), grid.sweep) as count,
        ):
            uploader = Uploader(store, outbox, count)
            with uploader.running():
                trouble = _run(todo, outbox, grid, composer, tasks, check)
    lost = {"error": f"It did not finish. {trouble}\nRun the command again to retry.", "user_error": False}
    known = done | uploader.outcomes
    outcomes = [
        known.get(_identity(planned.outcome)) or planned.outcome.model_copy(update=lost) for planned in jobs
    ]
    return _conclude(outcomes, uploader, grid.sweep)


def _identity(outcome: Outcome) -> tuple[str, str]:
    return outcome.experiment, outcome.key


def _finished(jobs: Sequence[PlannedJob], grid: SweepPlan, store: Store) -> dict[tuple[str, str], Outcome]:
    """The jobs that a sweep skips, with their results if the terminal will show them."""
    done = {}
    for name in dict.fromkeys(planned.outcome.experiment for planned in jobs):
        store.experiment_id(name)
        if not grid.sweep:
            continue
        store.plan(
            name, [{key: list(map(as_text, axis)) for key, axis in part.items()} for part in grid.planned]
        )
        outcomes = [planned.outcome for planned in jobs if planned.outcome.experiment == name]
        runs = store.finished(name, [outcome.key for outcome in outcomes])
        for outcome in outcomes:
            outcome.tags[SWEPT] = "true"
            if outcome.key in runs:
                outcome.summary = (
                    store.summary(runs[outcome.key]) if len(jobs) <= scoreboard.MOST_ROWS else None
                )
                done[_identity(outcome)] = outcome
    return done


def _run(
    jobs: Sequence[PlannedJob],
    outbox: Outbox,
    grid: SweepPlan,
    composer: Composer,
    tasks: int,
    check: Callable[[], None],
) -> str:
    """Returns why a job may not have posted its result."""
    launcher = grid.cells[0].choices["hydra/launcher"]
    launched = [planned for planned in jobs if launcher != "basic" and not planned.outcome.error]
    for job_id in tidy():
        terminal.say(
            f"Slurm job {job_id} of an earlier command still runs, and later commands here log its "
            f"results. `scancel {job_id}` stops it."
        )
    for planned in jobs:
        if launcher == "basic" or planned.outcome.error:
            check()
            execute(planned, outbox)
    check()
    return launch(launched, outbox, composer, launcher, grid.hydra, tasks) if launched else ""


def _conclude(outcomes: Sequence[Outcome], uploader: Uploader, sweep: bool) -> int:
    failures = [outcome for outcome in outcomes if outcome.error]
    if sweep:
        scoreboard.show_sweep(outcomes)
    elif not failures:
        scoreboard.show_run(outcomes[0], uploader.run_ids.get(_identity(outcomes[0])))
    scoreboard.show_failures(failures, sweep)
    if uploader.failure:
        raise UserError(
            f"{uploader.failure} The finished jobs are kept, and the next qexp command here logs them."
        )
    return 0 if not failures else 2 if all(outcome.user_error for outcome in failures) else 1


def _describe_data(jobs: Sequence[PlannedJob]) -> None:
    sources = {
        planned.outcome.tags["data_hash"]: planned for planned in jobs if planned.outcome.error is None
    }
    for planned in sources.values():
        name = planned.outcome.params.get("dataset.path", planned.outcome.params["dataset"])
        terminal.say(f"Data: {name}", *(f"  {line}" for line in describe(load_data(planned.job))))
    sys.stdout.flush()
