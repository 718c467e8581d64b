"""Runs a queue's workers as one Slurm job array.

Hydra's plug-in gives the settings and submitit submits. The waiting is ours, because theirs stops at
the first failed task, cancels nothing on Ctrl-C, and never ends on a cluster without accounting.
"""

import os
import shutil
import signal
import subprocess
import time
from dataclasses import fields
from pathlib import Path
from typing import Any

from hydra.core.utils import env_override

from qexp.cli.launch.worker import THREAD_LIMITS, Queue
from qexp.errors import UserError, require

_LOGS = "logs"
_USUAL_GIGABYTES = 4
# What a site or a user sets for `sbatch` itself, and `clean_env` would take away too.
_FOR_SBATCH = ("SBATCH_", "SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT")


def run(queue: Queue, settings: dict[str, Any], tasks: int) -> str:
    """Submit the tasks and wait for them all. Returns why a job may be unfinished."""
    require(
        shutil.which("sbatch"), "There is no sbatch here: use a Slurm login node, or hydra/launcher=joblib."
    )
    require(
        "%" not in str(queue.folder),
        f"Slurm reads the % in {queue.directory} as a pattern: run from a folder without one.",
    )
    try:
        _submit(queue, slurm_options(settings), tasks)
        pause = 0.5
        while running_job(queue.folder):
            if not queue.jobs("waiting"):
                _cancel(queue.folder, "--state=PENDING")
            time.sleep(pause := min(pause * 1.02, 15))  # a shared controller should not be asked often
    except BaseException:
        _cancel(queue.folder)
        raise
    return "Its Slurm task was cancelled, or ran out of time or memory."


def running_job(folder: Path) -> str | None:
    """The id of the launch's array, unless Slurm says that it has ended."""
    job = _submitted(folder)
    if not job or not shutil.which("squeue"):
        return job
    asked = subprocess.run(
        ["squeue", "--noheader", "--jobs", job], capture_output=True, text=True, check=False
    )
    ended = "Invalid job id" in asked.stderr if asked.returncode else not asked.stdout.strip()
    return None if ended else job


def _cancel(folder: Path, *options: str) -> None:
    if job := _submitted(folder):
        subprocess.run(["scancel", *options, job], capture_output=True, check=False)


def _submitted(folder: Path) -> str | None:
    """submitit names its script after the job."""
    return next((path.name.partition("_")[0] for path in (folder / _LOGS).glob("[0-9]*_submission.sh")), None)


def slurm_options(settings: dict[str, Any]) -> dict[str, Any]:
    """The `hydra.launcher` settings as submitit names them."""
    from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf

    require(
        not settings["max_num_timeout"],
        "hydra.launcher.max_num_timeout does not apply: run the command again to resume the sweep.",
    )
    general = {field.name for field in fields(BaseQueueConf)}
    options = {
        name if name in general else f"slurm_{name}": value
        for name, value in settings.items()
        if name not in ("submitit_folder", "max_num_timeout")
    }
    # Slurm takes one of --mem, --mem-per-cpu and --mem-per-gpu.
    asked = [name for name in ("mem_gb", "mem_per_cpu", "mem_per_gpu") if settings[name] is not None]
    more = settings["additional_parameters"]
    asked += [name for name in more if name.replace("-", "_") in ("mem", "mem_per_cpu", "mem_per_gpu")]
    require(len(asked) <= 1, f"Slurm takes one memory setting: give only one of {' and '.join(asked)}.")
    if not asked:
        options["mem_gb"] = _USUAL_GIGABYTES
    limits = [f"export {name}=${{SLURM_CPUS_PER_TASK:-1}}" for name in THREAD_LIMITS]
    return options | {"slurm_setup": [*limits, *(settings["setup"] or [])]}


def _submit(queue: Queue, options: dict[str, Any], tasks: int) -> None:
    import submitit

    executor = submitit.AutoExecutor(queue.folder / _LOGS, cluster="slurm")
    executor.update_parameters(**options)
    kept = {name: value for name, value in os.environ.items() if name.startswith(_FOR_SBATCH)}
    try:
        # Inside an allocation, its own SLURM_* variables would pass to the tasks.
        with submitit.helpers.clean_env(), env_override(kept):
            executor.map_array(_task, [queue] * tasks)
    except submitit.core.utils.FailedJobError as error:
        cause = " ".join(str(error).split())
        raise UserError(f"Slurm refused the tasks: {cause}\nCheck the hydra.launcher settings.") from None


def _task(queue: Queue) -> None:
    # submitit ignores the first, which scancel sends, and would turn the second into a failed job.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    queue.drain()
