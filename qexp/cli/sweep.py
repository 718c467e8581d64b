"""Runs the jobs that the store lacks, logs them, and says how they went."""

import sys

from qexp import progress
from qexp.cli import terminal
from qexp.cli.composition import Composer
from qexp.cli.grid import Grid
from qexp.cli.jobs import Job, execute, load_data
from qexp.cli.planning import as_text, plan
from qexp.data.overview import describe
from qexp.errors import UserError, require
from qexp.tracking.courier import Courier
from qexp.tracking.entry import Entry
from qexp.tracking.outbox import own_outbox
from qexp.tracking.store import Store


def run_grid(grid: Grid, composer: Composer) -> int:
    """Returns 0, or 2 if every failure is one that the user can mend, or else 1."""
    tasks, launcher = grid.cells[0].settings["launch"]["tasks"], grid.cells[0].choices["hydra/launcher"]
    require(isinstance(tasks, int) and tasks >= 1, f"launch.tasks={tasks}: give 1 or more.")
    with progress.display(terminal.errors):
        jobs = plan(grid, composer)
    if all(job.entry.error for job in jobs):
        raise UserError("\n".join(dict.fromkeys(str(job.entry.error) for job in jobs)))
    store = Store(create=True)
    experiments = dict.fromkeys(job.entry.experiment for job in jobs)
    done = {name: store.finished(name) if grid.sweep else {} for name in experiments}
    for name in experiments:
        store.experiment_id(name)
        if grid.sweep:
            store.plan(name, {key: [as_text(value) for value in values] for key, values in grid.axes.items()})
    todo = [job for job in jobs if job.entry.key not in done[job.entry.experiment]]
    _describe_data(todo)
    if grid.sweep:
        terminal.say(f"{len(jobs)} jobs: {len(jobs) - len(todo)} already finished, {len(todo)} to run.")

    trouble = None
    with (
        progress.display(terminal.errors),
        own_outbox() as outbox,
        terminal.counter(len(todo), grid.sweep) as count,
    ):
        courier = Courier(store, outbox, count)
        with courier.running():
            if launcher == "basic":
                for job in todo:
                    execute(job, outbox)
            elif todo:
                from qexp.cli.launching import launch

                ready = [f"resources={launcher}"] * (launcher in composer.options("resources"))
                trouble = launch(todo, outbox, composer, [*ready, *grid.hydra], tasks)

    def outcome(job: Job) -> Entry:
        if run := done[job.entry.experiment].get(job.entry.key):
            shown = len(jobs) <= terminal.MOST_ROWS
            return job.entry.model_copy(update={"summary": store.summary(run) if shown else None})
        lost = {"error": f"It did not finish; run the command again. {trouble or ''}", "mendable": False}
        return courier.entries.get(job.entry.key) or job.entry.model_copy(update=lost)

    entries = [outcome(job) for job in jobs]
    failures = [entry for entry in entries if entry.error]
    if grid.sweep:
        terminal.show_sweep(entries)
    elif not failures:
        terminal.show_run(entries[0], courier.run_ids.get(entries[0].key))
    terminal.show_failures(failures, grid.sweep)
    if courier.failure:
        raise UserError(
            f"{courier.failure} The finished jobs are kept, and the next qexp command here logs them."
        )
    return 0 if not failures else 2 if all(entry.mendable for entry in failures) else 1


def _describe_data(jobs: list[Job]) -> None:
    sources = {job.entry.tags["data_hash"]: job for job in jobs if job.entry.error is None}
    for job in sources.values():
        name = job.entry.params.get("dataset.path", job.entry.params["dataset"])
        terminal.say(f"Data: {name}", *(f"  {line}" for line in describe(load_data(job.settings))))
    sys.stdout.flush()
