"""The job that the primitives return."""

from typing import Any
from uuid import uuid4

from qiskit.primitives import BasePrimitiveJob
from qiskit.providers import JobStatus


class FinishedJob(BasePrimitiveJob):
    """A job whose work is done already. That is quicker than a thread, and safe from later edits."""

    def __init__(self, result: Any) -> None:
        super().__init__(str(uuid4()))
        self._result = result

    def result(self) -> Any:
        return self._result

    def status(self) -> JobStatus:
        return JobStatus.DONE

    def done(self) -> bool:
        return True

    def running(self) -> bool:
        return False

    def cancelled(self) -> bool:
        return False

    def in_final_state(self) -> bool:
        return True

    def cancel(self) -> bool:
        return False
