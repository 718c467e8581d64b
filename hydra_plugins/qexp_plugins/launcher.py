"""The launcher that survives crashes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

if TYPE_CHECKING:
    from qexp.cli.application import Application
    from qexp.cli.running.execution import PlannedJob


class QueueLauncher(Launcher):
    """Runs jobs so that each result is kept as soon as it exists, and a job that dies stops no other.

    It stands in front of the launcher that `hydra/launcher` names. That one says where the workers run, and
    the workers take the jobs from a queue.

    Args:
        settings: Those of the launcher behind it.
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = settings

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self.hydra_context, self.config = hydra_context, config
        self.application = cast("Application", task_function)
        self.application.begin_sweep(hydra_context, config)

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        """Run a batch for any sweeper. Each job returns its validation score."""
        cells = self.application.request.batch(job_overrides, initial_job_idx)
        invocation = self.application.invocation()
        jobs = invocation.plan_batch(cells)
        self.run(invocation.unfinished(jobs))
        returns = []
        for overrides, planned in zip(job_overrides, jobs, strict=True):
            returned = JobReturn(overrides=list(overrides), status=JobStatus.COMPLETED)
            try:
                returned.return_value = invocation.objective(planned)
            except ValueError as error:
                returned.return_value, returned.status = error, JobStatus.FAILED
            returns.append(returned)
        return returns

    def run(self, jobs: Sequence["PlannedJob"]) -> None:
        """Run jobs that are already planned, and log each as it ends."""
        from qexp.cli.launch.launching import Launch

        launch = Launch(self.application, self.hydra_context, self.config)
        self.application.invocation().run(jobs, launch.run)
