"""Sets a detector's threshold anew from recent healthy rows, and leaves its model as it is."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from qexp.data.dataset import Dataset
from qexp.detector.decisions import fault_scores
from qexp.detector.detector import Detector
from qexp.detector.persistence import past_among
from qexp.detector.thresholds import HeldOut, Threshold, periods
from qexp.errors import require

DEFAULT_RATE, FEWEST_ROWS = 0.05, 20


def recalibrated(
    detector: Detector, healthy: Iterable[Dataset], rate: float | None
) -> tuple[Detector, list[str]]:
    """The detector with a threshold for these rows, and notes for the user.

    The boundary beyond which a row always raises an alarm widens to take them in.

    Args:
        detector: One of two classes.
        healthy: The rows, a chunk at a time.
        rate: The share of such rows that may raise an alarm; by default the one that it was set for.
    """
    require(
        len(detector.classes) == 2,
        "A detector of over two classes predicts the likeliest, and has no threshold.",
    )
    transform, parts, ages, machines = detector.transform, [], [], []
    memory = detector.memory()
    for chunk in healthy:
        _, values, oddness = detector.inputs(chunk, memory)
        kept = np.flatnonzero(~np.isnan(values[:, transform.used]).all(axis=1))
        if not len(kept):
            continue
        (outputs, view), nothing = detector.view(values, oddness), np.zeros(len(kept), int)
        parts.append(HeldOut(outputs[kept], view.residual[kept], nothing, nothing, view.over_time[kept]))
        ages.append(nothing if chunk.ages is None else chunk.ages[kept])
        machines.append(nothing if chunk.machines is None else chunk.machines[kept])
        if transform.boundary and transform.watched is not None:
            inputs = transform.watched_inputs(values[kept], transform.watched)
            transform = replace(transform, boundary=transform.boundary.widened(inputs))
    rows = sum(len(part.labels) for part in parts)
    require(
        rows >= FEWEST_ROWS, f"A threshold needs at least {FEWEST_ROWS} healthy rows, and there are {rows}."
    )

    order = np.argsort(np.concatenate(machines), kind="stable")
    rule = Threshold(
        false_alarm_rate=rate or detector.decision.rate or DEFAULT_RATE, margin=detector.decision.margin
    )
    held, persistence = HeldOut.joined(parts).take(order), detector.decision.persistence
    if detector.follows_a_log:
        past = past_among(np.arange(rows), np.concatenate(ages)[order])
        decision, notes = rule.decide(held, periods(rows), persistence=persistence, past=past)
    else:
        decision, notes = rule.decide(held)
    assert detector.threshold is not None  # a detector of two classes has one
    before = np.mean(
        fault_scores(detector.decision.with_residual(held.scores, held.residual)) > detector.threshold
    )
    if before > 5 * (decision.rate or 0):
        notes.append(
            f"{100 * before:.0f} % of these rows scored above the old threshold. All now count as healthy, "
            "so if some were faulty, the new detector will miss such faults."
        )
    if decision.over_time_limit and (high := decision.over_time_limit) > 1:
        # These rows are past the views' own margin, so it no longer allows for the rows after them.
        decision = replace(decision, over_time_limit=high * decision.margin)
    return replace(detector, transform=transform, decision=decision), notes
