"""Hands jobs to a Hydra launcher, several to a task so that each worker's imports serve many."""

import os
import sys
import threading
import time
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig
from pydantic import TypeAdapter

from qexp.cli.composition import Composer
from qexp.cli.jobs import Job, execute
from qexp.errors import UserError
from qexp.tracking.location import WORKSPACE
from qexp.tracking.outbox import Outbox

_JOBS = TypeAdapter(list[Job])


def launch(
    jobs: Sequence[Job], outbox: Outbox, composer: Composer, words: Sequence[str], tasks: int
) -> str | None:
    """Run the jobs; each posts its own result. Returns why the launcher failed, if it did."""
    WORKSPACE.mkdir(exist_ok=True)
    folder, tasks = Path(mkdtemp(prefix="launch-", dir=WORKSPACE)), min(tasks, len(jobs))
    for task in range(tasks):  # dealt in turn, because neighbouring jobs take about as long
        (folder / f"{task}.json").write_bytes(_JOBS.dump_json(list(jobs[task::tasks])))
    quiet = ["hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null"]
    setup_globals()
    try:
        overrides = [*quiet, f"hydra.sweep.dir={WORKSPACE.name}/{folder.name}", *words]
        config = composer.loader.load_configuration("config", overrides, RunMode.MULTIRUN)
        HydraConfig.instance().set_config(config)
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=HydraContext(composer.loader, Callbacks(config)),
            task_function=partial(_run_task, folder.absolute(), outbox, list(sys.path), os.getpid()),
            config=config,
        )
    except HydraException as error:
        raise UserError(f"The launcher cannot be set up: {' '.join(str(error).split())}") from None
    try:
        for returned in launcher.launch([[f"+task={task}"] for task in range(tasks)], initial_job_idx=0):
            _ = returned.return_value
    except Exception as error:  # a worker was killed or a task cancelled; what finished is already posted
        return f"{type(error).__name__}: {str(error).strip().splitlines()[0]} (logs: {folder})"
    rmtree(folder, ignore_errors=True)
    return None


def _run_task(folder: Path, outbox: Outbox, paths: list[str], coordinator: int, config: DictConfig) -> None:
    sys.path += [path for path in paths if path not in sys.path]
    if os.getpid() != coordinator:
        # Slurm and joblib each say what share of the cores is this worker's.
        os.environ["QEXP_THREADS"] = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get(
            "OMP_NUM_THREADS", "1"
        )
    if os.getppid() == coordinator:
        _end_with(coordinator)
    for job in _JOBS.validate_json((folder / f"{config.task}.json").read_bytes()):
        execute(job, outbox)


@cache
def _end_with(parent: int) -> None:
    """joblib's workers would otherwise outlive a killed command by minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
