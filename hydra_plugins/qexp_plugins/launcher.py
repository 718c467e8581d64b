"""The launcher that survives crashes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

if TYPE_CHECKING:
    from qexp.cli.launch.launching import Launch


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
        self.task = cast("Launch", task_function)
        self.task.begin(hydra_context, config)

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        """Run a batch for any sweeper."""
        return self.task.run_batch(job_overrides, initial_job_idx)
