"""Asks whether undated logs ran side by side, which their rows cannot settle."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qexp.data.dataset import YEAR_1971, Dataset, times_of
from qexp.evaluation.audit.probe import ROWS, sampled, trial
from qexp.evaluation.splitting.alignment import aligned_times
from qexp.evaluation.splitting.blocks import Blocks
from qexp.evaluation.splitting.layout import come_in_turn, partition_of
from qexp.evaluation.splitting.likeness import crossed, drifts, labels_of, measurements
from qexp.questions import Answer, Question

_SAMPLED_MACHINES = 10


def side_by_side_questions(data: Dataset, *, anomaly: bool) -> list[Question]:
    """If a model could look a row up in another machine's log, from the same moment.

    That takes sensors that drift, and labels that change along a log and are told apart. Without labels it
    takes false alarms that clearly depend on the answer.
    """
    said = data.side_by_side is not None or data.dated or data.ordered is False
    if said or data.lines is None or data.recording is not None or not np.ptp(data.lines):
        return []
    machines = pd.factorize(data.lines)[0]
    if len(data) > ROWS:
        kept = np.flatnonzero(machines % (machines.max() // _SAMPLED_MACHINES + 1) == 0)
        data, machines = data.take(kept), pd.factorize(machines[kept])[0]
    values, labels = measurements(data), labels_of(data)
    strata, moments = crossed(machines, labels), aligned_times(values, machines, times_of(data))
    if not drifts(values, strata, moments):
        return []
    # A sample keeps the rows of one moment together.
    rows = sampled(data, np.flatnonzero(moments % np.ceil(len(data) / ROWS) == 0), anomaly=anomaly)
    apart = data.take(rows)
    partition = partition_of(apart, apart.X, labels[rows])
    if isinstance(partition, Blocks) and not come_in_turn(machines[rows], partition.times):
        return []  # the periods are kept apart as it is
    dates = 2 * YEAR_1971 + moments[rows] - moments.min()
    found = trial(apart, replace(apart, time=dates), anomaly=anomaly)
    labels_change = strata.max() > machines.max()
    if not (found.falls or (not anomaly and labels_change and found.detects)):
        return []
    finding = (
        "The machines' logs have no dates. If they ran side by side, a model could look a row up in another "
        f"machine's log. A small model has {found.worded('if they did not', 'if they did')}."
    )
    if not found.falls:
        finding += " A model that remembers more rows could gain more than this one does."
    answers = (
        Answer("If they shared their weather, load or events", ("dataset.side_by_side=true",)),
        Answer("If each ran in a time or place of its own", ("dataset.side_by_side=false",)),
    )
    return [Question(finding, answers)]
