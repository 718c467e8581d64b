"""An outcome as MLflow's parameters, tags and metrics, within its limits: one bad name fails a whole run."""

import math
import re
from collections.abc import Iterator

import numpy as np

from qexp.evaluation.summary import Scorecard, Summary
from qexp.tracking.location import Location
from qexp.tracking.outcome import ERROR, KEY, Outcome

LONGEST_TAG = 5000
_LOSS_POINTS = 200
_PLAIN_METRICS = (
    "rows",
    "positives",
    "fit_seconds",
    "engine_disagreement",
    "training_score",
    "validation_score",
)


def run_params(outcome: Outcome) -> dict[str, str]:
    """The job's settings."""
    return {re.sub(r"[^\w. -]|^\.", "_", name)[:250]: value[:6000] for name, value in outcome.params.items()}


def run_tags(outcome: Outcome, location: Location) -> dict[str, str]:
    """The outcome's own tags, its key, and its description or its error."""
    tags = outcome.tags | {KEY: outcome.key}
    if outcome.error:
        tags[ERROR] = location.redacted(outcome.error)[-LONGEST_TAG:]
    if outcome.summary and (description := _description(outcome.summary)):
        tags["mlflow.note.content"] = description
    return {name: value[:LONGEST_TAG] for name, value in tags.items()}


def metric_points(summary: Summary) -> list[tuple[str, float, int]]:
    """(name, value, step) for every metric. An undefined one is left out."""
    return [
        (re.sub(r"[^\w./ -]", "_", name), float(value), int(step))
        for name, value, step in _points(summary)
        if value is not None and math.isfinite(value)
    ]


def _points(summary: Summary) -> Iterator[tuple[str, float | None, int]]:
    for name, estimate in summary.model.metrics.items():
        yield f"test_{name}", estimate.mean, 0
        yield f"interval/{name}_low", estimate.low, 0
        yield f"interval/{name}_high", estimate.high, 0
        yield from ((f"folds/{name}", value, fold) for fold, value in enumerate(estimate.folds))
    for name in _PLAIN_METRICS:
        yield name, getattr(summary, name), 0
    yield from ((name, count, 0) for name, count in summary.resources.items())
    for name, card in summary.references.items():
        yield from _means(name, card, 0)
    for name, scores in summary.alarms.items():
        prefix = "alarms" if name == "model" else f"{name}/alarms"
        yield from ((f"{prefix}/{metric}", value, 0) for metric, value in scores)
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
            for step in np.unique(np.linspace(0, longest - 1, _LOSS_POINTS, dtype=int))
        )


def _means(prefix: str, card: Scorecard, step: int) -> Iterator[tuple[str, float, int]]:
    return ((f"{prefix}/{name}", estimate.mean, step) for name, estimate in card.metrics.items())


def _description(summary: Summary) -> str:
    """The verdict and then the notes. MLflow shows it as Markdown, and a column's name must stay text."""
    text = "\n\n".join([" ".join(summary.verdict), *summary.notes]).strip()
    escaped = re.sub(r"[\\`*\[\]]|\b_|_\b", lambda found: f"\\{found[0]}", text)
    return escaped.replace("&", "&amp;").replace("<", "&lt;")
