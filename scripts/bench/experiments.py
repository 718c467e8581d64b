"""The command line's jobs, planned or run in this process."""

from qexp.cli.config.grid import expand
from qexp.cli.config.jobs import describe_cell
from qexp.cli.config.request import read_request
from qexp.cli.parts.building import build_experiment
from qexp.cli.running.execution import PlannedJob, Runner, load_data
from qexp.cli.running.planning import Planner, compose_job
from qexp.evaluation.result import Result


def jobs(*words: str) -> list[PlannedJob]:
    """The jobs of `qexp -m WORDS`, with their keys. Planning reads their data anew."""
    request = read_request(words, sweep=True)
    grids = expand(request)
    with Runner() as runner:
        return Planner(runner).plan_all([describe_cell(cell, request) for cell in grids.cells], grids.axes)


def experiment(*words: str) -> Result:
    """Read the data, and fit and score one job, without logging it."""
    job = compose_job(*words)
    return build_experiment(job).run(load_data(job))
