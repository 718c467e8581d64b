"""The sweeper that resumes."""

from typing import TYPE_CHECKING, Any, cast

from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

if TYPE_CHECKING:
    from hydra_plugins.qexp_plugins.launcher import QueueLauncher
    from qexp.cli.application import Application


class ResumingSweeper(Sweeper):
    """Sweeps every combination of the values, and launches the jobs that the store has not finished.

    Args:
        params: The axes of a study, which a command line's words replace.
    """

    def __init__(self, params: Any = None) -> None:
        self.params = params

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self.hydra_context, self.config = hydra_context, config
        self.application = cast("Application", task_function)
        self.launcher = Plugins.instance().instantiate_launcher(
            hydra_context=hydra_context, task_function=task_function, config=config
        )

    def sweep(self, arguments: list[str]) -> Any:
        """Run the sweep. The application has the `arguments` as they were typed, with their secrets."""
        from qexp.cli.config.grid import expand

        plan = expand(self.application.request, self.params)
        invocation = self.application.invocation()
        jobs = invocation.plan_sweep(plan)
        cast("QueueLauncher", self.launcher).run(invocation.unfinished(jobs))
