"""Sets a detector's threshold anew from recent healthy rows, and leaves its model as it is."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.dataset import Dataset
from qexp.data.reading.joining import concatenated
from qexp.data.tabular.names import shorten, some
from qexp.detector.decisions import fault_scores
from qexp.detector.detector import Detector
from qexp.detector.persistence import past_among
from qexp.detector.thresholds import HeldOut, Threshold, periods
from qexp.errors import require
from qexp.preprocessing.screen import Screened
from qexp.preprocessing.views import Oddness
from qexp.preprocessing.wild_cells import WildCell, mend_wild_cells
from qexp.wording import counted, percent

DEFAULT_RATE, FEWEST_ROWS = 0.05, 20


def recalibrated(
    detector: Detector, healthy: Iterable[Dataset], asked: Threshold | None
) -> tuple[Detector, list[str]]:
    """The detector with a threshold for these rows, and notes for the user.

    Wild cells are left out, as in training. The boundary beyond which a row always raises an alarm widens
    to take the rows in.

    Args:
        detector: One of two classes.
        healthy: The rows, a chunk at a time.
        asked: The rate of false alarms or of false events; by default the one that it was set for.
    """
    require(
        len(detector.classes) == 2,
        "A detector of over two classes predicts the likeliest, and has no threshold.",
    )
    old, transform, log = detector.decision, detector.transform, None
    if detector.follows_a_log:
        log = concatenated(list(healthy))
        log = log.take(np.argsort(np.asarray(log.machines), kind="stable"))
        values, oddness, notes = _of_a_log(detector, log)
    else:
        (values, notes), oddness = _of_other_rows(detector, healthy), None
    kept = np.flatnonzero(~np.isnan(values[:, transform.used]).all(axis=1))
    require(
        len(kept) >= FEWEST_ROWS,
        f"A threshold needs at least {FEWEST_ROWS} healthy rows, and there are {len(kept)}.",
    )
    outputs, view = detector.view(values, oddness)
    held = HeldOut(outputs[kept], view.residual[kept], np.zeros_like(kept), kept, view.over_time[kept])
    if transform.boundary and transform.watched is not None:
        inputs = transform.watched_inputs(values[kept], transform.watched)
        transform = replace(transform, boundary=transform.boundary.widened(inputs))

    rate = None if old.false_events else old.rate or DEFAULT_RATE
    rule = replace(
        asked or Threshold(false_alarm_rate=rate, false_events=old.false_events), margin=old.margin
    )
    past = None if log is None else past_among(kept, np.asarray(log.ages))
    groups = None if log is None else periods(len(kept))
    decision, said = rule.decide(held, groups, persistence=old.persistence, past=past)
    usual = decision.rate or 0
    if rule.false_events:
        (decision, doubt), said = rule.for_events(decision, held, past, detector.reader.seconds_apart()), []
        require(doubt is None, str(doubt))
    elif decision.over_time_limit and (high := decision.over_time_limit) > 1:
        # These rows are past the views' own margin, so it no longer allows for the rows after them.
        decision = replace(decision, over_time_limit=high * decision.margin)

    scores = fault_scores(old.with_residual(held.scores, held.residual))
    high_level = (scores if past is None else old.lasting(scores, past)) > (old.threshold or 0)
    before = float(np.mean(high_level | (held.over_time > (old.over_time_limit or np.inf))))
    if before > 5 * usual:
        said.append(
            f"{percent(before)} of these rows scored above the old threshold. All now count as healthy, "
            "so if some were faulty, the new detector will miss such faults."
        )
    return replace(detector, transform=transform, decision=decision), [*notes, *said]


def _of_a_log(detector: Detector, log: Dataset) -> tuple[Floats, Oddness | None, list[str]]:
    """Its readings are mended before any mean or window can spread a wild one."""
    X, wild = mend_wild_cells(log.X, np.zeros(len(log), int), normal_only=True)
    memory = detector.memory()
    screened = detector.screened(replace(log, X=X), memory)
    notes = _wild_notes(wild)
    if faults := [f"'{shorten(sensor)}' ({fault})" for sensor, fault in screened.faults]:
        notes.append(f"These rows have faults of the data: {some(faults, 3)}.")
    return *detector.inputs(screened, memory)[1:], notes


def _of_other_rows(detector: Detector, chunks: Iterable[Dataset]) -> tuple[Floats, list[str]]:
    tables = [detector.inputs(Screened(chunk), detector.memory())[0] for chunk in chunks]
    categories = dict.fromkeys(tables[0].select_dtypes("category"), "category")
    table = pd.concat(tables, ignore_index=True).astype(categories)
    table, wild = mend_wild_cells(table, np.zeros(len(table), int), normal_only=True)
    return detector.transform.columns.matrix(table), _wild_notes(wild)


def _wild_notes(cells: Sequence[WildCell]) -> list[str]:
    named = dict.fromkeys(f"{cell.value:g} in '{shorten(cell.column)}'" for cell in cells)
    return (
        [f"{counted(len(cells), 'wild cell')} did not set the threshold: {some(named, 3)}."] if cells else []
    )
