"""Measures what a small model leans on, and asks where only the user can say whether it may."""

from qexp.data.dataset import Dataset
from qexp.questions import Question


def open_questions(data: Dataset, *, anomaly: bool) -> list[Question]:
    """Everything to ask before a job runs on these rows, beginning with what reading them left open.

    Args:
        anomaly: Whether the model learns from the normal rows alone.
    """
    return list(data.questions)
