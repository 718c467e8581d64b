"""The settings with which the audit's questions are answered."""

from qexp.data.dataset import Dataset
from qexp.data.tabular.names import setting
from qexp.questions import Answer


def listing(option: str, *names: str) -> tuple[str]:
    """The word that gives these columns to an option that takes a list."""
    return (setting(f"dataset.{option}", list(names)),)


def as_machines(data: Dataset, name: str) -> Answer:
    """That this column's values stay on one side of every split, as those of any other keys do."""
    words = listing("group", *data.keys, name) if data.keys else (setting("dataset.group", name),)
    return Answer("If they name machines, lots or other groups", words)
