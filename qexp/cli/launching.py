"""Starts the workers that `hydra/launcher` asks for."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from joblib.externals.loky import ProcessPoolExecutor
from omegaconf import DictConfig

from qexp.cli import slurm
from qexp.cli.composition import Composer
from qexp.cli.execution import PlannedJob
from qexp.cli.signals import follow, shielding_children
from qexp.cli.worker import THREAD_LIMITS, Queue
from qexp.environment import cores
from qexp.errors import UserError, require
from qexp.tracking.location import WORKSPACE
from qexp.tracking.locked_folders import abandoned_folders, new_folder
from qexp.tracking.outbox import Outbox

_LAUNCHES = WORKSPACE / "launch"


def launch(
    jobs: Sequence[PlannedJob],
    outbox: Outbox,
    composer: Composer,
    launcher: str,
    words: Sequence[str],
    tasks: int,
) -> str:
    """Run the jobs, each of which posts its own result, and return why any may not have."""
    with new_folder(_LAUNCHES) as folder:
        queue = Queue(folder, outbox, composer.folders, Path.cwd(), list(sys.path))
        unfinished = False
        try:
            queue.fill(jobs)
            config = _configuration(composer, launcher, words, _LAUNCHES / folder.name)
            if launcher == "joblib":
                trouble = _on_cores(queue, config.hydra.launcher.n_jobs, len(jobs))
            elif launcher == "submitit_slurm":
                trouble = slurm.run(queue, config, min(tasks, len(jobs)))
            else:
                trouble = _through_hydra(queue, composer, config, min(tasks, len(jobs)))
            unfinished = launcher != "joblib" and bool(queue.jobs("waiting") or queue.jobs("taken"))
        finally:
            if not unfinished:
                _empty(folder)
    return f"{trouble} Logs: {_LAUNCHES / folder.name}" if unfinished else trouble


def tidy() -> list[str]:
    """Remove what earlier launches left, and return the Slurm jobs of those that still run."""
    running = []
    for folder in abandoned_folders(_LAUNCHES):
        if job := slurm.running_job(folder):
            running.append(job)
        else:
            _empty(folder)
    return running


def _empty(folder: Path) -> None:
    for part in filter(Path.is_dir, folder.iterdir()):
        shutil.rmtree(part, ignore_errors=True)


def _configuration(composer: Composer, launcher: str, words: Sequence[str], folder: Path) -> DictConfig:
    ready = [f"resources={launcher}"] * (launcher in composer.options("resources"))
    quiet = ["hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null"]
    setup_globals()
    try:
        overrides = [*ready, *quiet, f"hydra.sweep.dir={folder.as_posix()}/logs", *words]
        config = composer.loader.load_configuration("config", overrides, RunMode.MULTIRUN)
    except HydraException as error:
        cause = " ".join(
            f"{error} {error.__cause__ or ''}".split("To append")[0].split("full_key")[0].split()
        )
        raise UserError(f"The launcher cannot be set up: {cause}") from None
    HydraConfig.instance().set_config(config)
    return config


def _on_cores(queue: Queue, n_jobs: int, jobs: int) -> str:
    """On joblib's processes. Hydra's plug-in has no way to end them with us, or to go on after one dies."""
    require(n_jobs != 0, "hydra.launcher.n_jobs=0: give the number of workers, or -1 for one on each core.")
    workers = min(jobs, n_jobs if n_jobs > 0 else max(1, cores() + 1 + n_jobs))
    while waiting := queue.jobs("waiting"):
        _in_processes(queue.drain, min(workers, len(waiting)))
        if queue.jobs("waiting") == waiting:
            return "The workers could not start."
    for taken in queue.jobs("taken"):  # one worker's death ends all: alone, only the job at fault dies again
        _in_processes(partial(queue.run, taken), 1)
    return "Its worker crashed or was killed, perhaps for lack of memory."


def _in_processes(work: Callable[[], None], workers: int) -> None:
    share = str(max(1, cores() // workers))
    pool = ProcessPoolExecutor(
        workers, initializer=follow, initargs=[os.getpid()], env=dict.fromkeys(THREAD_LIMITS, share)
    )
    try:
        with shielding_children():
            futures = [pool.submit(work) for _ in range(workers)]
        for future in futures:
            future.result()
    except BrokenExecutor:
        pass  # the queue shows what is left
    finally:
        pool.shutdown(kill_workers=True)


def _through_hydra(queue: Queue, composer: Composer, config: DictConfig, tasks: int) -> str:
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=HydraContext(composer.loader, Callbacks(config)),
        task_function=partial(_hydra_task, queue),
        config=config,
    )
    try:
        for returned in launcher.launch([[f"+task={task}"] for task in range(tasks)], initial_job_idx=0):
            _ = returned.return_value
    except Exception as error:  # what finished is already posted
        return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}."
    return ""


def _hydra_task(queue: Queue, config: DictConfig) -> None:
    os.environ.setdefault("QEXP_THREADS", "1")  # tasks may share a machine
    queue.drain()
