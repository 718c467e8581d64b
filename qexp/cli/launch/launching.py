"""Runs a sweep's jobs where `hydra/launcher` asks: here, on all cores, on Slurm or elsewhere."""

import os
import pickle
import shutil
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, wait
from dataclasses import replace
from functools import partial
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus, configure_log, env_override
from hydra.types import HydraContext
from joblib.externals.loky import ProcessPoolExecutor
from omegaconf import DictConfig, OmegaConf

from qexp.cli import terminal
from qexp.cli.config.composition import short_errors
from qexp.cli.config.grid import batch
from qexp.cli.config.quoting import key_of, unswept
from qexp.cli.launch import slurm
from qexp.cli.launch.signals import follow, shielding_children
from qexp.cli.launch.worker import THREAD_LIMITS, Queue, run_in_hydra
from qexp.cli.running.execution import PlannedJob
from qexp.cli.running.invocation import Invocation
from qexp.environment import cores
from qexp.errors import UserError, require
from qexp.tracking.location import WORKSPACE
from qexp.tracking.locked_folders import abandoned_folders, new_folder
from qexp.tracking.outbox import Outbox

_LAUNCHES = WORKSPACE / "launch"


class Launch:
    """What Hydra is given as the task of a sweep. qexp's plug-ins call its methods.

    Args:
        words: Those that Hydra was started with.
        planned: The jobs of qexp's own sweeper. Another sweeper chooses its jobs batch by batch.
    """

    def __init__(self, invocation: Invocation, words: Sequence[str], planned: Sequence[PlannedJob]) -> None:
        self._invocation, self._request, self._planned = invocation, invocation.request, planned
        self._name, self._output = self._request.launcher, self._request.wants_output
        self._fixed = {key_of(word) for word in unswept(words)}

    def begin(self, context: HydraContext, config: DictConfig) -> None:
        """Take over the sweep's configuration from Hydra."""
        self._context, self._config = context, self._request.composer.at_one_time(config)
        if self._output:
            folder = Path(config.hydra.sweep.dir)
            folder.mkdir(parents=True, exist_ok=True)
            OmegaConf.save(config, folder / "multirun.yaml")

    def run_planned(self) -> None:
        """Run the planned jobs that the store has not finished."""
        self._invocation.run(self._invocation.unfinished(self._planned), self._run)

    def run_batch(self, jobs: Sequence[Sequence[str]], first_number: int) -> list[JobReturn]:
        """Run the jobs that another sweeper has chosen. Each returns its validation score."""
        self._planned = self._invocation.plan_batch(batch(self._request, jobs, first_number, self._fixed))
        self.run_planned()
        returns = []
        for words, planned in zip(jobs, self._planned, strict=True):
            returned = JobReturn(overrides=list(words), status=JobStatus.COMPLETED)
            try:
                returned.return_value = self._invocation.objective(planned)
            except UserError as error:
                returned.return_value, returned.status = error, JobStatus.FAILED
            returns.append(returned)
        return returns

    def _run(self, jobs: Sequence[PlannedJob], outbox: Outbox) -> str:
        """Run the jobs, each of which posts its own result, and return why any may not have."""
        invocation, queued = self._invocation, []
        for planned in jobs:
            invocation.check()
            if self._name == "basic" or planned.outcome.error:
                run_in_hydra(planned, self._job_config(planned), self._context, invocation.runner, outbox)
                if self._output:  # back from the job's log to the sweep's
                    configure_log(self._config.hydra.hydra_logging, self._config.hydra.verbose)
            else:
                queued.append(planned)
        invocation.check()
        return self._through_queue(queued, outbox) if queued else ""

    def _job_config(self, planned: PlannedJob) -> DictConfig | None:
        """Composing it takes as long as a small fit, so it is done only where Hydra has a use for it."""
        assert planned.cell is not None
        return self._request.hydra_config(planned.cell) if self._output else None

    def _through_queue(self, jobs: Sequence[PlannedJob], outbox: Outbox) -> str:
        tasks = OmegaConf.select(self._config, "launch.tasks")
        require(isinstance(tasks, int) and tasks >= 1, f"launch.tasks={tasks}: give 1 or more.")
        context = pickle.dumps(self._context) if self._output else None
        with new_folder(_LAUNCHES) as folder:
            queue = Queue(folder, outbox, self._request.composer.folders, Path.cwd(), list(sys.path), context)
            unfinished = False
            try:
                with env_override(queue.fill((planned, self._job_config(planned)) for planned in jobs)):
                    if self._name == "joblib":
                        trouble = _on_cores(queue, self._settings(only="n_jobs")["n_jobs"], len(jobs))
                    elif self._name == "submitit_slurm":
                        trouble = slurm.run(queue, self._settings(), min(tasks, len(jobs)))
                    else:
                        trouble = self._through_plugin(queue, min(tasks, len(jobs)))
                unfinished = self._name != "joblib" and bool(queue.jobs("waiting") or queue.jobs("taken"))
            finally:
                if not unfinished:
                    _empty(folder)
        return f"{trouble} Logs: {_LAUNCHES / folder.name}" if unfinished else trouble

    def _settings(self, *, only: str | None = None) -> dict[str, Any]:
        """Those of `hydra.launcher`. One that the workers would ignore is refused."""
        settings: Any = OmegaConf.to_container(self._config.hydra.launcher, resolve=True)
        for word in self._request.hydra_words:
            name = word.partition("=")[0].partition("hydra.launcher.")[2]
            ignored = name == "submitit_folder" or (name and only and name != only)
            require(not ignored, f"hydra.launcher.{name} does not apply to qexp's workers: leave it out.")
        return {name: value for name, value in settings.items() if name != "_target_"}

    def _through_plugin(self, queue: Queue, tasks: int) -> str:
        """The plug-in launches the workers as if they were the jobs, in a configuration with no callbacks."""
        request = self._request
        quiet = ["hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null"]
        logs = f"hydra.sweep.dir='{(_LAUNCHES / queue.folder.name).as_posix()}/logs'"
        studies = [word for word in request.words if key_of(word) == "study"]
        own = [*quiet, logs, "hydra.sweep.subdir=.", "hydra.job.chdir=false"]
        config = request.composer.load([*request.public_words(studies, request.first.settings), *own])
        HydraConfig.instance().set_config(config)
        with short_errors():
            launcher = Plugins.instance().instantiate_launcher(
                hydra_context=replace(self._context, callbacks=type(self._context.callbacks)()),
                task_function=partial(_work, queue),
                config=config,
            )
        try:
            for returned in launcher.launch([[] for _ in range(tasks)], initial_job_idx=0):
                _ = returned.return_value
        except Exception as error:  # what finished is already posted
            return f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[0]}."
        return ""


def tidy() -> None:
    """Remove what earlier launches left, and name the Slurm jobs of those that still run."""
    for folder in abandoned_folders(_LAUNCHES):
        if job := slurm.running_job(folder):
            terminal.say(
                f"Slurm job {job} of an earlier command still runs, and later commands here log its "
                f"results. `scancel {job}` stops it."
            )
        else:
            _empty(folder)


def _empty(folder: Path) -> None:
    for part in filter(Path.is_dir, folder.iterdir()):
        shutil.rmtree(part, ignore_errors=True)


def _on_cores(queue: Queue, n_jobs: int, jobs: int) -> str:
    """On joblib's processes. Hydra's plug-in has no way to end them with us, or to go on after one dies."""
    require(n_jobs != 0, "hydra.launcher.n_jobs=0: give the number of workers, or -1 for one on each core.")
    workers = min(jobs, n_jobs if n_jobs > 0 else max(1, cores() + 1 + n_jobs))
    while waiting := queue.jobs("waiting"):
        _in_processes(queue.drain, min(workers, len(waiting)))
        if queue.jobs("waiting") == waiting:
            return "The workers could not start."
    for taken in queue.jobs("taken"):  # one worker's death ends all: alone, only the job at fault dies again
        _in_processes(partial(queue.retry, taken), 1)
    return "Its worker crashed or was killed, perhaps for lack of memory."


def _in_processes(work: Callable[[], None], workers: int) -> None:
    share = str(max(1, cores() // workers))
    lifeline, our_end = Pipe(duplex=False)
    pool = ProcessPoolExecutor(
        workers, initializer=follow, initargs=[lifeline], env=dict.fromkeys(THREAD_LIMITS, share)
    )
    with lifeline, our_end:
        try:
            with shielding_children():
                futures = [pool.submit(work) for _ in range(workers)]
            # Not one endless wait: some libraries, as they load, set Ctrl-C to restart such a wait.
            while wait(futures, timeout=0.2).not_done:
                pass
            for future in futures:
                future.result()
        except BrokenExecutor:
            pass  # the queue shows what is left
        finally:
            pool.shutdown(kill_workers=True)


def _work(queue: Queue, config: DictConfig) -> None:
    os.environ.setdefault("QEXP_THREADS", "1")  # tasks may share a machine
    queue.drain()
