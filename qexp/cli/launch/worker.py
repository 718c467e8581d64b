"""A sweep's jobs as a queue of files, and the worker that empties it.

Each worker takes the next job when it is free, so its imports serve many jobs, slow jobs hold up
no others, and a worker that dies or never starts costs at most the job that it had taken.
"""

import json
import os
import pickle
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hydra.core.utils import JobRuntime, run_job, setup_globals
from hydra.types import HydraContext
from omegaconf import DictConfig

from qexp.cli.config.jobs import with_environment
from qexp.cli.running.execution import PlannedJob, Runner, hydra_task
from qexp.errors import UserError
from qexp.tracking.identity import code_hash
from qexp.tracking.outbox import Outbox
from qexp.tracking.outcome import CODE

# Libraries read these as they load.
THREAD_LIMITS = ["QEXP_THREADS", *(f"{pool}_NUM_THREADS" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA"))]
_SECRETS = "QEXP_JOB_SECRETS"


def run_in_hydra(
    planned: PlannedJob,
    config: DictConfig | None,
    context: HydraContext | None,
    runner: Runner,
    outbox: Outbox,
) -> None:
    """Run a job of a sweep. Given its `config`, Hydra makes its folder and log, and calls the callbacks."""
    if config is None or context is None:
        runner.execute(planned, outbox)
    else:
        task = hydra_task(lambda folder: runner.execute(planned, outbox, folder)[0])
        run_job(task, config, "hydra.sweep.dir", "hydra.sweep.subdir", context)


@dataclass(frozen=True)
class Queue:
    """All that a worker needs, on any machine that shares the working directory."""

    folder: Path
    outbox: Outbox
    config_folders: Sequence[Path]
    directory: Path
    import_paths: Sequence[str]
    context: bytes | None
    """Hydra's pickled context, if it is to run the jobs. Its callbacks can be loaded only with the paths."""

    def fill(self, jobs: Iterable[tuple[PlannedJob, DictConfig | None]]) -> dict[str, str]:
        """Queue the jobs in this order, each with any configuration for Hydra.

        Returns:
            The environment that the workers need. It carries the secrets, which no file may hold.
        """
        for state in "waiting", "taken":
            (self.folder / state).mkdir()
        distinct: list[list] = []
        for number, (planned, config) in enumerate(jobs):
            if (secrets := list(planned.secrets.items())) not in distinct:
                distinct.append(secrets)
            item = (
                replace(planned, secrets={}, cell=None),
                config,
                distinct.index(secrets) if secrets else None,
            )
            (self.folder / "waiting" / f"{number:06}").write_bytes(pickle.dumps(item))
        return {_SECRETS: json.dumps(distinct)}

    def jobs(self, state: str) -> list[Path]:
        """Those that are `waiting`, or `taken` and not finished."""
        return sorted((self.folder / state).iterdir())

    def drain(self) -> None:
        """Run jobs until none is waiting."""
        with self._runner() as runner:
            for waiting in self.jobs("waiting"):
                try:
                    taken = waiting.rename(self.folder / "taken" / waiting.name)
                except FileNotFoundError:  # another worker has it
                    continue
                self._run(taken, runner)

    def retry(self, taken: Path) -> None:
        """Run a job that a worker took and did not finish."""
        with self._runner() as runner:
            self._run(taken, runner)

    def _runner(self) -> Runner:
        os.chdir(self.directory)
        sys.path += [path for path in self.import_paths if path not in sys.path]
        setup_globals()
        JobRuntime.instance().set("name", "qexp")
        return Runner(self.config_folders)

    def _run(self, taken: Path, runner: Runner) -> None:
        planned, config, secrets = pickle.loads(taken.read_bytes())
        if secrets is not None and _SECRETS not in os.environ:
            planned.outcome.error = (
                "This launcher does not pass on the environment, which carries the secrets."
            )
        elif secrets is not None:
            planned.secrets = {
                tuple(place): pair for place, pair in json.loads(os.environ[_SECRETS])[secrets]
            }
        # A task may start hours after its job was keyed, and imports the code as it is then.
        try:
            own_code = runner.user_code.whole(with_environment(planned.job, planned.secrets))
            if (planned.outcome.tags[CODE], planned.own_code) != (code_hash(), own_code):
                planned.outcome.error = "The code changed while the sweep ran: run the command again."
        except UserError as error:
            planned.outcome.error = str(error)
        context = pickle.loads(self.context) if self.context else None
        run_in_hydra(planned, config, context, runner, self.outbox)
        taken.unlink()
