"""A job as MLflow will show it."""

import math
import re
from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from qexp.evaluation.summary import Scorecard, Summary

SUMMARY, DETECTOR = "summary.json", "detector"
KEY, CODE, ERROR = "qexp.key", "qexp.code", "qexp.error"
LOSS_POINTS = 200


class Outcome(BaseModel):
    """All of a run but its files. One with no `summary` failed.

    Attributes:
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


def metric_points(summary: Summary) -> list[tuple[str, float, int]]:
    """(name, value, step) for every metric. An undefined one is left out."""
    points = [(name, value, step) for name, value, step in _points(summary) if value is not None]
    return [
        (re.sub(r"[^\w./ -]", "_", name), float(v), int(step)) for name, v, step in points if math.isfinite(v)
    ]


def _points(summary: Summary) -> Iterator[tuple[str, float | None, int]]:
    for name, estimate in summary.model.metrics.items():
        yield f"test_{name}", estimate.mean, 0
        yield f"interval/{name}_low", estimate.low, 0
        yield f"interval/{name}_high", estimate.high, 0
        yield from ((f"folds/{name}", value, fold) for fold, value in enumerate(estimate.folds))
    for name in "rows", "positives", "fit_seconds", "engine_disagreement":
        yield name, getattr(summary, name), 0
    yield from ((name, count, 0) for name, count in summary.resources.items())
    for name, card in summary.references.items():
        yield from _means(name, card, 0)
    for percentile, card in summary.percentiles.items():
        yield from _means(f"percentile_{percentile}", card, 0)
    strengths = sorted({point.strength for point in summary.noise})
    yield from (("noise/strength", strength, step) for step, strength in enumerate(strengths))
    for point in summary.noise:
        yield from _means(f"noise/{point.channel}", point, strengths.index(point.strength))
    if summary.losses:  # a fold that stopped early keeps its last loss
        longest = max(map(len, summary.losses))
        mean = np.mean(
            [np.pad(losses, (0, longest - len(losses)), "edge") for losses in summary.losses], axis=0
        )
        yield from (
            ("loss", mean[step], step)
            for step in np.unique(np.linspace(0, longest - 1, LOSS_POINTS, dtype=int))
        )


def _means(prefix: str, card: Scorecard, step: int) -> Iterator[tuple[str, float, int]]:
    return ((f"{prefix}/{name}", estimate.mean, step) for name, estimate in card.metrics.items())
