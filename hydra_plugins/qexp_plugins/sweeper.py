"""The sweeper that resumes."""

from typing import TYPE_CHECKING, Any, cast

from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

if TYPE_CHECKING:
    from qexp.cli.launch.launching import Launch


class ResumingSweeper(Sweeper):
    """Sweeps every combination of the values, and launches the jobs that the store has not finished.

    Args:
        params: The axes of a study, which a command line's words replace.
    """

    def __init__(self, params: Any = None) -> None:
        self.params = params

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self.task = cast("Launch", task_function)
        self.task.begin(hydra_context, config)

    def sweep(self, arguments: list[str]) -> Any:
        """Run the jobs, which were planned from the words as they were typed, with their secrets."""
        self.task.run_planned()
