"""A sweep's jobs as a queue of files, and the worker that empties it.

Each worker takes the next job when it is free, so its imports serve many jobs, slow jobs hold up
no others, and a worker that dies or never starts costs at most the job that it had taken.
"""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qexp.cli.execution import PlannedJob, execute
from qexp.cli.planning import user_code
from qexp.errors import UserError
from qexp.tracking.identity import code_hash
from qexp.tracking.outbox import Outbox
from qexp.tracking.outcome import CODE

# Libraries read these as they load.
THREAD_LIMITS = ["QEXP_THREADS", *(f"{pool}_NUM_THREADS" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA"))]
_USER_CODE = "qexp.user_code"


@dataclass(frozen=True)
class Queue:
    """All that a worker needs, on any machine that shares the working directory."""

    folder: Path
    outbox: Outbox
    config_folders: Sequence[Path]
    directory: Path
    import_paths: Sequence[str]

    def fill(self, jobs: Sequence[PlannedJob]) -> None:
        """Queue the jobs in this order."""
        for state in "waiting", "taken":
            (self.folder / state).mkdir()
        for number, planned in enumerate(jobs):
            planned.outcome.tags[_USER_CODE] = user_code(planned.job, self.config_folders)
            (self.folder / "waiting" / f"{number:06}").write_text(planned.model_dump_json(), encoding="utf-8")

    def jobs(self, state: str) -> list[Path]:
        """Those that are `waiting`, or `taken` and not finished."""
        return sorted((self.folder / state).iterdir())

    def drain(self) -> None:
        """Run jobs until none is waiting."""
        for waiting in self.jobs("waiting"):
            try:
                taken = waiting.rename(self.folder / "taken" / waiting.name)
            except FileNotFoundError:  # another worker has it
                continue
            self.run(taken)

    def run(self, taken: Path) -> None:
        """Run one job that has been taken."""
        os.chdir(self.directory)
        sys.path += [path for path in self.import_paths if path not in sys.path]
        planned = PlannedJob.model_validate_json(taken.read_bytes())
        # A task may start hours after its job was keyed, and imports the code as it is then.
        keyed = planned.outcome.tags[CODE], planned.outcome.tags.pop(_USER_CODE)
        try:
            if keyed != (code_hash(), user_code(planned.job, self.config_folders)):
                planned.outcome.error = "The code changed while the sweep ran: run the command again."
        except UserError as error:
            planned.outcome.error = str(error)
        execute(planned, self.outbox)
        taken.unlink()
