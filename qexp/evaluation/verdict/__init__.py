"""The answer in plain words: is anything detected, which model is best, and what limits the answer."""

from qexp.evaluation.summary import Summary
from qexp.evaluation.verdict.comparison import of_run
from qexp.evaluation.verdict.limits import confounding
from qexp.evaluation.verdict.sentences import sentences


def verdict(summary: Summary) -> list[str]:
    """A few sentences on one run, the most important first."""
    return sentences(of_run(summary))


def is_detected(summary: Summary) -> bool:
    """Whether the verdict is that the faults can be detected."""
    return bool(of_run(summary).detecting) and not confounding(summary)
