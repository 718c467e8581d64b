"""The command line's jobs, planned or run in this process."""

from qexp.cli.building import build_experiment
from qexp.cli.composition import Composer
from qexp.cli.execution import PlannedJob, load_data
from qexp.cli.grid import expand
from qexp.cli.planning import plan
from qexp.errors import require
from qexp.evaluation.result import Result

_COMPOSER = Composer([])


def jobs(*words: str) -> list[PlannedJob]:
    """The jobs of `qexp -m WORDS`. Planning reads their data anew."""
    return plan(expand(_COMPOSER, words, sweep=True), _COMPOSER)


def experiment(*words: str) -> Result:
    """Read the data, and fit and score one job, without logging it."""
    (job,) = jobs(*words)
    require(job.outcome.error is None, str(job.outcome.error))
    return build_experiment(job.job).run(load_data(job.job))
