"""Runs the jobs that the store lacks, logs them, and says how they went."""

import sys
from collections.abc import Callable, Sequence

from qexp import progress
from qexp.cli import terminal
from qexp.cli.composition import Composer
from qexp.cli.grid import Grid
from qexp.cli.jobs import Job, execute, load_data
from qexp.cli.launching import launch, tidy
from qexp.cli.planning import as_text, plan
from qexp.cli.signals import interruptible
from qexp.data.overview import describe
from qexp.errors import UserError, require
from qexp.tracking.courier import Courier
from qexp.tracking.entry import Entry
from qexp.tracking.outbox import SWEPT, Outbox, own_outbox
from qexp.tracking.store import Store


def run_grid(grid: Grid, composer: Composer) -> int:
    """Returns 0, or 2 if every failure is one that the user can mend, or else 1."""
    with interruptible() as check:
        tasks = grid.cells[0].settings["launch"]["tasks"]
        require(isinstance(tasks, int) and tasks >= 1, f"launch.tasks={tasks}: give 1 or more.")
        with progress.display(terminal.errors):
            jobs = plan(grid, composer)
        if all(job.entry.error for job in jobs):
            raise UserError("\n".join(dict.fromkeys(str(job.entry.error) for job in jobs)))
        store = Store(create=True)
        done = _finished(jobs, grid, store)
        todo = [job for job in jobs if _identity(job.entry) not in done]
        _describe_data(todo)
        if grid.sweep:
            terminal.say(f"{len(jobs)} jobs: {len(done)} already finished, {len(todo)} to run.")
        with (
            progress.display(terminal.errors),
            own_outbox() as outbox,
            terminal.counter(len(todo), grid.sweep) as count,
        ):
            courier = Courier(store, outbox, count)
            with courier.running():
                trouble = _run(todo, outbox, grid, composer, tasks, check)
    lost = {"error": f"It did not finish. {trouble}\nRun the command again to retry.", "mendable": False}
    known = done | courier.entries
    entries = [known.get(_identity(job.entry)) or job.entry.model_copy(update=lost) for job in jobs]
    return _conclude(entries, courier, grid.sweep)


def _identity(entry: Entry) -> tuple[str, str]:
    return entry.experiment, entry.key


def _finished(jobs: Sequence[Job], grid: Grid, store: Store) -> dict[tuple[str, str], Entry]:
    """The jobs that a sweep skips, with their results if the terminal will show them."""
    done = {}
    for name in dict.fromkeys(job.entry.experiment for job in jobs):
        store.experiment_id(name)
        if not grid.sweep:
            continue
        store.plan(
            name, [{key: list(map(as_text, axis)) for key, axis in part.items()} for part in grid.planned]
        )
        entries = [job.entry for job in jobs if job.entry.experiment == name]
        runs = store.finished(name, [entry.key for entry in entries])
        for entry in entries:
            entry.tags[SWEPT] = "true"
            if entry.key in runs:
                entry.summary = store.summary(runs[entry.key]) if len(jobs) <= terminal.MOST_ROWS else None
                done[_identity(entry)] = entry
    return done


def _run(
    jobs: Sequence[Job], outbox: Outbox, grid: Grid, composer: Composer, tasks: int, check: Callable[[], None]
) -> str:
    """Returns why a job may not have posted its result."""
    launcher = grid.cells[0].choices["hydra/launcher"]
    launched = [job for job in jobs if launcher != "basic" and not job.entry.error]
    for job_id in tidy():
        terminal.say(
            f"Slurm job {job_id} of an earlier command still runs, and later commands here log its "
            f"results. `scancel {job_id}` stops it."
        )
    for job in jobs:
        if launcher == "basic" or job.entry.error:
            check()
            execute(job, outbox)
    check()
    return launch(launched, outbox, composer, launcher, grid.hydra, tasks) if launched else ""


def _conclude(entries: Sequence[Entry], courier: Courier, sweep: bool) -> int:
    failures = [entry for entry in entries if entry.error]
    if sweep:
        terminal.show_sweep(entries)
    elif not failures:
        terminal.show_run(entries[0], courier.run_ids.get(_identity(entries[0])))
    terminal.show_failures(failures, sweep)
    if courier.failure:
        raise UserError(
            f"{courier.failure} The finished jobs are kept, and the next qexp command here logs them."
        )
    return 0 if not failures else 2 if all(entry.mendable for entry in failures) else 1


def _describe_data(jobs: Sequence[Job]) -> None:
    sources = {job.entry.tags["data_hash"]: job for job in jobs if job.entry.error is None}
    for job in sources.values():
        name = job.entry.params.get("dataset.path", job.entry.params["dataset"])
        terminal.say(f"Data: {name}", *(f"  {line}" for line in describe(load_data(job.settings))))
    sys.stdout.flush()
