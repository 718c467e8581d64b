"""What a job hands to the store when it ends."""

from pydantic import BaseModel

from qexp.evaluation.summary import Summary

# A run's files.
SUMMARY, JOB, DETECTOR = "summary.json", "job.json", "detector"
# A run's tags.
KEY, CODE, ERROR = "qexp.key", "qexp.code", "qexp.error"

Identity = tuple[str, str]
"""A job's experiment and key."""


class Outcome(BaseModel):
    """All of a run but its files. One with no `summary` failed.

    Attributes:
        experiment: The name of the MLflow experiment that the run goes into.
        key: Equal for two jobs that give the same numbers.
        started: Milliseconds since the epoch; so too `ended`.
        user_error: Its `error` is one that the user can mend.
    """

    experiment: str
    name: str
    key: str
    params: dict[str, str]
    tags: dict[str, str] = {}
    started: int = 0
    ended: int = 0
    summary: Summary | None = None
    error: str | None = None
    user_error: bool = True

    @property
    def identity(self) -> Identity:
        """What tells its job from every other in a store."""
        return self.experiment, self.key
