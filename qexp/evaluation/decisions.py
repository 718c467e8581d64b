"""From a scorer's output to a fault score and a predicted class."""

from qexp.arrays import Floats, Ints


def fault_scores(scores: Floats) -> Floats:
    """(rows,) the anomaly score, or the share of all classes but the normal one."""
    return scores[:, -1] if scores.shape[1] <= 2 else scores[:, 1:].sum(axis=1)


def decisions(scores: Floats, threshold: float | None) -> Ints:
    """The predicted classes: by the threshold or, with none, the likeliest."""
    return scores.argmax(axis=1) if threshold is None else (fault_scores(scores) > threshold).astype(int)
